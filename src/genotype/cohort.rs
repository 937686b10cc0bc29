//! The analysed samples' view of the genotypes: frequencies, minor alleles and imputed means.

use std::sync::Arc;

use rayon::prelude::*;

use super::column::{Calls, Column, Counts};
use super::matrix::Genotypes;
use super::packed::{self, LOW};

pub struct Cohort {
    genotypes: Arc<Genotypes>,
    /// Code 3 for each analysed sample, and 0 for the others.
    mask: Vec<u32>,
    size: usize,
    /// Of the stored allele, among the analysed samples.
    counts: Vec<Counts>,
}

/// A column as a predictor: copies of the minor allele up to a constant, with the mean for a
/// missing call. The constant does not matter, because every model has an intercept.
#[derive(Clone, Copy)]
pub struct Variant<'a> {
    pub column: Column<'a>,
    /// The value of each code. Code 0 has the value 0, so that sums need only the other entries.
    pub values: [f64; 4],
}

impl Variant<'_> {
    /// Visits each sample whose code is not 0, analysed or not, with its value.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(usize, f64)) {
        self.column.for_each(|sample, code| visit(sample, self.values[usize::from(code)]));
    }

    pub fn is_packed(&self) -> bool {
        matches!(self.column.calls, Calls::Packed(_))
    }

    /// One sample's value. Quick for a packed column.
    #[inline]
    pub fn value(&self, sample: usize) -> f64 {
        let code = match self.column.calls {
            Calls::Packed(words) => usize::from(packed::get(words, sample)),
            Calls::Lists(lists) => {
                let holds = |list: &&[u32]| list.binary_search(&(sample as u32)).is_ok();
                lists.iter().position(holds).map_or(0, |index| index + 1)
            }
        };
        self.values[code]
    }
}

impl Cohort {
    pub fn new(genotypes: Arc<Genotypes>, analysed: &[bool]) -> Self {
        assert_eq!(analysed.len(), genotypes.samples());
        let mut mask = vec![0; packed::words_for(analysed.len())];
        for (sample, &used) in analysed.iter().enumerate() {
            packed::set(&mut mask, sample, 3 * u8::from(used));
        }
        let size = analysed.iter().filter(|&&used| used).count();
        let count = |column: Column| match column.calls {
            _ if size == analysed.len() => column.counts,
            Calls::Packed(words) => packed::count(words.iter().zip(&mask).map(|(a, b)| a & b)),
            Calls::Lists(lists) => {
                let [ones, twos, missing] =
                    lists.map(|list| list.iter().map(|&i| u32::from(analysed[i as usize])).sum());
                Counts { ones, twos, missing }
            }
        };
        let variants = (0..genotypes.variants()).into_par_iter();
        let counts = variants.map(|variant| count(genotypes.column(variant))).collect();
        Self { genotypes, mask, size, counts }
    }

    /// The number of analysed samples.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn analyses(&self, sample: usize) -> bool {
        packed::get(&self.mask, sample) != 0
    }

    pub fn genotypes(&self) -> &Genotypes {
        &self.genotypes
    }

    /// Counts of the stored allele.
    pub fn counts(&self, variant: u32) -> Counts {
        self.counts[variant as usize]
    }

    pub fn mac(&self, variant: u32) -> usize {
        let counts = self.counts(variant);
        counts.copies().min(2 * counts.called(self.size) - counts.copies())
    }

    pub fn maf(&self, variant: u32) -> f64 {
        self.mac(variant) as f64 / (2 * self.counts(variant).called(self.size)).max(1) as f64
    }

    /// At a frequency of exactly one half, ALT is the minor allele.
    pub fn minor_is_alt(&self, variant: u32) -> bool {
        let column = self.genotypes.column(variant as usize);
        self.stores_minor(variant, &column) != column.flipped
    }

    #[inline]
    pub fn variant(&self, variant: u32) -> Variant<'_> {
        let (column, counts) = (self.genotypes.column(variant as usize), self.counts(variant));
        let mean = counts.mean(self.size);
        let sign = if self.stores_minor(variant, &column) { 1.0 } else { -1.0 };
        Variant { column, values: [0.0, sign, 2.0 * sign, mean * sign] }
    }

    /// How many analysed samples carry a minor allele of any of the variants.
    pub fn carriers(&self, variants: &[u32]) -> u32 {
        let (mut seen, mut words) = (vec![0; self.mask.len()], Vec::new());
        for &variant in variants {
            let column = self.genotypes.column(variant as usize);
            let minor = match (column.calls, self.stores_minor(variant, &column)) {
                (Calls::Lists([ones, twos, _]), true) => {
                    for &sample in ones.iter().chain(twos) {
                        packed::set(&mut seen, sample as usize, 1);
                    }
                    continue;
                }
                (Calls::Packed(own), true) => own,
                (_, false) => {
                    column.pack(self.genotypes.samples(), true, &mut words);
                    &words
                }
            };
            seen.iter_mut().zip(minor).for_each(|(seen, word)| *seen |= (word ^ word >> 1) & LOW);
        }
        packed::count(seen.iter().zip(&self.mask).map(|(a, b)| a & b)).ones
    }

    /// A hash of the analysed samples' minor-allele calls: equal for equal columns.
    pub fn fingerprint(&self, variant: u32) -> u64 {
        let mut sum = 0u64;
        self.for_each_minor(variant, |sample, code| {
            sum = sum.wrapping_add(scramble(4 * sample as u64 + u64::from(code)));
        });
        sum
    }

    /// Visits the analysed samples with 1 or 2 copies of the minor allele, or with 3 for no call.
    pub fn for_each_minor(&self, variant: u32, mut visit: impl FnMut(usize, u8)) {
        let mut column = self.genotypes.column(variant as usize);
        let mut words = Vec::new();
        if !self.stores_minor(variant, &column) {
            column.pack(self.genotypes.samples(), true, &mut words);
            column.calls = Calls::Packed(&words);
        }
        column.for_each(|sample, code| {
            if self.analyses(sample) {
                visit(sample, code);
            }
        });
    }

    #[inline]
    fn stores_minor(&self, variant: u32, column: &Column) -> bool {
        let counts = self.counts(variant);
        counts.copies() + usize::from(column.flipped) <= counts.called(self.size)
    }
}

fn scramble(key: u64) -> u64 {
    (0..3).fold(key, |x, _| (x ^ x >> 31).wrapping_mul(0x9E37_79B9_7F4A_7C15))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::column::MISSING;
    use super::super::matrix::tests::{columns, from_codes, seeded};
    use super::*;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn counts_come_from_the_analysed_samples(columns in columns()) {
            let analysed: Vec<bool> = (0..columns[0].len()).map(|i| i % 3 != 1).collect();
            let cohort = Cohort::new(Arc::new(from_codes(&columns)), &analysed);
            let mut carries = vec![false; analysed.len()];
            for (variant, codes) in (0..).zip(&columns) {
                let called = || (0..codes.len()).filter(|&i| analysed[i] && codes[i] != MISSING);
                let alt: usize = called().map(|i| usize::from(codes[i])).sum();
                let reference = 2 * called().count() - alt;
                prop_assert_eq!(cohort.mac(variant), alt.min(reference));
                prop_assert_eq!(cohort.minor_is_alt(variant), alt <= reference);
                let major_code = if alt <= reference { 0 } else { 2 };
                called().for_each(|i| carries[i] |= codes[i] != major_code);
            }
            let all: Vec<u32> = (0..columns.len() as u32).collect();
            prop_assert_eq!(cohort.carriers(&all) as usize, carries.iter().filter(|&&c| c).count());
        }
    }
}
