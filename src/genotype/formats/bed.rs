//! PLINK 1 `.bed`. ALT is the first allele of the `.bim`.

use std::path::Path;

use crate::control::Control;
use crate::error::{Error, Result};
use crate::genotype::Genotypes;
use crate::genotype::packed::{self, LOW};
use crate::memory::Mapped;

pub fn read(path: &Path, samples: usize, variants: usize, control: &Control) -> Result<Genotypes> {
    let map = Mapped::open(path)?;
    let [0x6c, 0x1b, mode @ (0 | 1), body @ ..] = &map[..] else {
        return Err(Error::file(path, "not a PLINK .bed file: its first bytes are wrong"));
    };
    let by_variant = *mode == 1;
    let (rows, stride) =
        if by_variant { (variants, samples.div_ceil(4)) } else { (samples, variants.div_ceil(4)) };
    if body.len() != rows * stride {
        let cause = format!(
            "has {} bytes, but {samples} samples and {variants} variants need {}. It is \
             truncated, or belongs to other sample and variant files",
            map.len(),
            rows * stride + 3
        );
        return Err(Error::file(path, cause));
    }
    Genotypes::build(samples, variants, control, |range, block| {
        let mut words = vec![0; packed::words_for(samples)];
        for variant in range.clone() {
            if by_variant {
                packed::load(&mut words, &body[variant * stride..][..stride]);
            } else {
                for (sample, row) in body.chunks(stride).enumerate() {
                    packed::set(&mut words, sample, row[variant / 4] >> (variant % 4 * 2) & 3);
                }
            }
            // PLINK's codes 0 to 3 mean two copies, missing, one copy and none.
            for word in &mut words {
                *word = (!*word & LOW << 1) | ((*word ^ *word >> 1) & LOW);
            }
            block.push_packed(&mut words);
        }
        if by_variant {
            map.release(range.start * stride..range.end * stride);
        }
        Ok(())
    })
}
