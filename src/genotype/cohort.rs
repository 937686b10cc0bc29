//! The analysed samples' view of the genotypes: frequencies, minor alleles and imputed means.

use std::sync::{Arc, OnceLock};

use super::column::Calls;
use super::doses::{self, NO_LEVEL};
use super::matrix::Genotypes;
use super::packed::{self, LOW};
use super::ploidy::Counter;
use super::subset::Subset;
use super::variant::Variant;

/// Variants that are counted together.
const RUN: usize = 256;
/// At a frequency of 1%.
const RARE_MEAN: f64 = 0.02;

pub struct Cohort {
    genotypes: Arc<Genotypes>,
    counter: Counter,
    /// For each variant, or none: if it is rare, a missing call is 0 and not its mean.
    crowded: Vec<bool>,
    /// Found when first needed, so that a worker of a cluster reads only its own variants.
    tallies: Vec<OnceLock<Box<[Tally]>>>,
}

/// One variant among the analysed samples.
#[derive(Clone, Copy)]
#[allow(clippy::struct_excessive_bools, reason = "they are independent")]
struct Tally {
    /// Of the stored allele's copies in the samples with a call.
    mean: f64,
    /// Of those copies, with the mean for a missing call.
    squares: f64,
    minor_copies: f32,
    alleles: u32,
    called: u32,
    stores_minor: bool,
    flipped: bool,
    has_doses: bool,
    unfilled: bool,
}

impl Cohort {
    pub fn new(genotypes: Arc<Genotypes>, analysed: Vec<bool>) -> Self {
        assert_eq!(analysed.len(), genotypes.samples());
        let counter = Counter::new(&genotypes, Subset::new(analysed));
        let tallies = vec![OnceLock::new(); genotypes.variants().div_ceil(RUN)];
        Self { genotypes, counter, crowded: Vec::new(), tallies }
    }

    /// For the variants of very large genes, whose shared missing calls would fill G'G.
    pub fn with_crowded(self, crowded: Vec<bool>) -> Self {
        Self { crowded, ..self }
    }

    #[cold]
    fn count_run(&self, run: usize) -> Box<[Tally]> {
        let Self { genotypes, counter, .. } = self;
        let tally = |variant| {
            let column = genotypes.column(variant);
            let (sums, copies, alleles) = counter.count(variant, &column);
            let (other, mean) =
                (f64::from(alleles) - copies, sums.copies / f64::from(sums.called.max(1)));
            let unfilled =
                self.crowded.get(variant) == Some(&true) && mean < RARE_MEAN && !column.has_doses();
            let filled = if unfilled { 0 } else { self.size() as u32 - sums.called };
            Tally {
                mean,
                unfilled,
                squares: sums.squares + f64::from(filled) * mean * mean,
                minor_copies: copies.min(other) as f32,
                alleles,
                called: sums.called,
                // At a frequency of exactly one half, ALT is the minor allele.
                stores_minor: if column.flipped { copies < other } else { copies <= other },
                flipped: column.flipped,
                has_doses: column.has_doses(),
            }
        };
        (run * RUN..genotypes.variants().min((run + 1) * RUN)).map(tally).collect()
    }

    /// The number of analysed samples.
    pub fn size(&self) -> usize {
        self.counter.everyone.size
    }

    pub fn analyses(&self, sample: usize) -> bool {
        self.counter.everyone.flags[sample]
    }

    pub fn genotypes(&self) -> &Genotypes {
        &self.genotypes
    }

    /// The analysed samples with a call.
    pub fn called(&self, variant: u32) -> u32 {
        self.tally(variant).called
    }

    /// A sum of dosages is rounded.
    pub fn mac(&self, variant: u32) -> usize {
        (f64::from(self.tally(variant).minor_copies) + 0.5) as usize
    }

    pub fn maf(&self, variant: u32) -> f64 {
        let tally = self.tally(variant);
        f64::from(tally.minor_copies) / f64::from(tally.alleles.max(1))
    }

    /// The sum of the squared values of `variant`.
    pub fn squares(&self, variant: u32) -> f64 {
        self.tally(variant).squares
    }

    /// The variance of the dosages over that of certain calls (Li and others 2010). 1 for hard calls.
    pub fn info(&self, variant: u32) -> f64 {
        if !self.tally(variant).has_doses {
            return 1.0;
        }
        let Tally { mean, squares, alleles, called, .. } = *self.tally(variant);
        // A haploid sample's 0 or 2 has twice the variance of a diploid call.
        let certain = mean * (1.0 - mean / 2.0) * (3.0 * f64::from(called) - f64::from(alleles));
        if certain > 0.0 { (squares - self.size() as f64 * mean * mean) / certain } else { 1.0 }
    }

    pub fn minor_is_alt(&self, variant: u32) -> bool {
        self.tally(variant).stores_minor != self.tally(variant).flipped
    }

    // As `Genotypes::column` is.
    #[allow(clippy::inline_always)]
    #[inline(always)]
    pub fn variant(&self, variant: u32) -> Variant<'_> {
        let (column, tally) = (self.genotypes.column(variant as usize), self.tally(variant));
        let sign = if tally.stores_minor { 1.0 } else { -1.0 };
        let variant = Variant { column, values: [0.0, sign, 2.0 * sign, tally.mean * sign] };
        if tally.unfilled { variant.without_missing() } else { variant }
    }

    /// How many analysed samples carry a minor allele of any of the variants, and how many of
    /// those are among some that are analysed.
    pub fn carriers(&self, variants: &[u32], among: &Subset) -> [u32; 2] {
        if let &[variant] = variants
            && !self.variant(variant).is_dense()
        {
            let mut counts = [0; 2];
            self.for_each_carrier(variant, |sample, called| {
                counts = [
                    counts[0] + u32::from(called),
                    counts[1] + u32::from(called & among.flags[sample]),
                ];
            });
            return counts;
        }
        let (mut seen, mut words) = (vec![0; self.counter.everyone.mask.len()], Vec::new());
        for &variant in variants {
            let column = self.genotypes.column(variant as usize);
            let minor = match (column.calls, self.tally(variant).stores_minor) {
                (Calls::Lists([ones, twos], _), true) => {
                    for &sample in ones.iter().chain(twos) {
                        packed::set(&mut seen, sample as usize, 1);
                    }
                    continue;
                }
                (Calls::Packed(own), true) => own,
                (_, stores_minor) => {
                    column.pack(self.genotypes.samples(), !stores_minor, &mut words);
                    &words
                }
            };
            seen.iter_mut().zip(minor).for_each(|(seen, word)| *seen |= (word ^ word >> 1) & LOW);
        }
        [&self.counter.everyone, among]
            .map(|own| packed::count(seen.iter().zip(&own.mask).map(|(a, b)| a & b)).ones)
    }

    /// A hash of the analysed samples' minor-allele calls: equal for equal columns.
    pub fn fingerprint(&self, variant: u32) -> u64 {
        let mut sum = 0u64;
        self.for_each_minor(variant, |sample, level| {
            sum = sum.wrapping_add(scramble((sample as u64) << 16 | u64::from(level)));
        });
        sum
    }

    /// Visits the analysed samples that carry the minor allele (true), and those with no call.
    pub fn for_each_carrier(&self, variant: u32, mut visit: impl FnMut(usize, bool)) {
        self.for_each_minor(variant, |sample, level| {
            if doses::code(level) != 0 {
                visit(sample, level != NO_LEVEL);
            }
        });
    }

    /// Visits the analysed samples whose level of the minor allele is not 0.
    fn for_each_minor(&self, variant: u32, mut visit: impl FnMut(usize, u16)) {
        let mut column = self.genotypes.column(variant as usize);
        let mut analysed = |sample, level| {
            if level != 0 && self.analyses(sample) {
                visit(sample, level);
            }
        };
        if self.tally(variant).stores_minor {
            return column.for_each_level(analysed);
        }
        column.flipped = true;
        let levels = column.alt_levels(self.genotypes.samples());
        levels.into_iter().enumerate().for_each(|(sample, level)| analysed(sample, level));
    }

    #[inline]
    fn tally(&self, variant: u32) -> &Tally {
        let run = variant as usize / RUN;
        &self.tallies[run].get_or_init(|| self.count_run(run))[variant as usize % RUN]
    }
}

fn scramble(key: u64) -> u64 {
    (0..3).fold(key, |x, _| (x ^ x >> 31).wrapping_mul(0x9E37_79B9_7F4A_7C15))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::doses::ONE;
    use super::super::matrix::tests::{columns, from_levels, seeded};
    use super::*;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn counts_come_from_the_analysed_samples(columns in columns()) {
            let analysed: Vec<bool> = (0..columns[0].len()).map(|i| i % 3 != 1).collect();
            let cohort = Cohort::new(Arc::new(from_levels(&columns)), analysed.clone());
            let mut carries = vec![false; analysed.len()];
            for (variant, levels) in (0..).zip(&columns) {
                let called = || (0..levels.len()).filter(|&i| analysed[i] && levels[i] != NO_LEVEL);
                let copies = |i: usize| f64::from(levels[i]) / f64::from(ONE);
                let alt: f64 = called().map(copies).sum();
                let reference = 2.0 * called().count() as f64 - alt;
                prop_assert_eq!(cohort.mac(variant), alt.min(reference).round() as usize);
                prop_assert_eq!(cohort.minor_is_alt(variant), alt <= reference);
                let major = if alt <= reference { 0.0 } else { 2.0 };
                called().for_each(|i| carries[i] |= (copies(i) - major).abs() >= 0.5);
            }
            let all: Vec<u32> = (0..columns.len() as u32).collect();
            let among = Subset::new((0..carries.len()).map(|i| i % 3 == 0).collect());
            let count = |step| carries.iter().step_by(step).filter(|&&c| c).count() as u32;
            prop_assert_eq!(cohort.carriers(&all, &among), [count(1), count(3)]);
        }
    }
}
