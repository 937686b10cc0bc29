//! Gives any bytes to one decoder, and then uses whatever it accepts.
//!
//! The first byte chooses the decoder. PLINK's take their samples from the next two bytes, their
//! records from the third, and each record's ALTs from those that follow.

#![no_main]

use std::path::Path;
use std::sync::{Arc, LazyLock};

use raresieve::control::Control;
use raresieve::design::{Metric, Null, Pairs};
use raresieve::genotype::formats::{Decoded, Wanted, bed, bgen, pgen, vcf};
use raresieve::genotype::ploidy::{self, Ploidy, Sexes};
use raresieve::genotype::{Cohort, Genotypes, Subset, store};
use raresieve::numeric::linalg::Matrix;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Work on this thread alone makes coverage repeatable.
    static POOL: LazyLock<()> = LazyLock::new(|| {
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    });
    *POOL;
    let path = std::env::temp_dir().join(format!("raresieve-fuzz-{}", std::process::id()));
    if let Some(genotypes) = decode(bytes, &path) {
        exercise(genotypes);
    }
});

fn decode(bytes: &[u8], path: &Path) -> Option<Genotypes> {
    let control = &Control::default();
    let file = |content: &[u8]| std::fs::write(path, content).map(|()| path).unwrap();
    let (&kind, rest) = bytes.split_first()?;
    match kind % 8 {
        kind @ 0..=2 => {
            let wanted = [Wanted::Calls, Wanted::Dosages, Wanted::Sites][usize::from(kind)];
            let (names, decoded) = vcf::read(file(rest), wanted, control).ok()?;
            Some(with_sites(names.len(), decoded))
        }
        3 => bgen::read(file(rest), control).ok().map(|own| with_sites(own.samples, own.decoded)),
        kind @ (4 | 5) => {
            let (&[low, high, records], rest) = rest.split_first_chunk()?;
            let (alts, rest) = rest.split_at_checked(records.into())?;
            let alts: Vec<u32> = alts.iter().map(|&count| count.into()).collect();
            let samples = usize::from(u16::from_le_bytes([low, high])).max(1);
            match kind {
                4 => bed::read(file(rest), samples, alts.len(), control).ok(),
                _ => pgen::read(file(rest), samples, &alts, control).ok(),
            }
        }
        6 => store::open(file(rest), control).ok(),
        _ => {
            // A store of one block, with its length and checksum made right.
            let (head, block) = (rest.get(..16)?, rest.get(24..rest.len() / 4 * 4)?);
            let own = [block.len() as u32 / 4, crc32fast::hash(block)].map(u32::to_le_bytes);
            store::open(file(&[head, own.as_flattened(), block].concat()), control).ok()
        }
    }
}

fn with_sites(samples: usize, mut decoded: Decoded) -> Genotypes {
    let genotypes = decoded.take_genotypes(samples);
    let lines: Vec<_> = str::from_utf8(&decoded.sites).unwrap().split_terminator('\n').collect();
    assert_eq!(lines.len(), genotypes.variants());
    assert!(lines.iter().all(|line| line.split('\t').count() == 9));
    genotypes
}

fn exercise(mut genotypes: Genotypes) {
    let (samples, variants, control) =
        (genotypes.samples(), genotypes.variants(), &Control::default());
    if !(4..=2000).contains(&samples) || variants > 64 {
        return;
    }
    let reversed: Vec<u32> = (1..samples as u32).rev().collect();
    genotypes.take_samples(&reversed, control).unwrap();
    let male: Vec<bool> = (0..samples).map(|sample| sample % 2 == 0).collect();
    for variant in 0..variants {
        ploidy::male_calls(&genotypes.column(variant), &Subset::new(male.clone()));
    }
    let ploidy = Ploidy::ALL.into_iter().cycle().take(variants).collect();
    genotypes.sexes = Some(Arc::new(Sexes { male, ploidy }));
    let conformed = ploidy::conform(&genotypes, samples % 2 == 0, control).unwrap();
    let ids: Vec<u32> = (0..variants as u32).collect();
    for (own, first) in [(genotypes, 0), (conformed, 1)] {
        let cohort =
            Arc::new(Cohort::new(Arc::new(own), (0..samples).map(|i| i >= first).collect()));
        cohort.carriers(&ids, &Subset::new(vec![true; samples]));
        assert!(ids.iter().all(|&id| cohort.maf(id) <= 0.5));
        let ones = vec![1.0; samples];
        let metric = Arc::new(Metric::diagonal_of(&ones));
        Null::new(cohort, metric, Matrix::ones(samples, 1), ones, None).summary(&ids, Pairs::All);
    }
}
