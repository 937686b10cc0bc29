//! The calls of one allele while a reader collects them.

use super::column::{Calls, Column, Counts, MISSING};

/// Samples by their code. They must be added in increasing order within each code.
#[derive(Clone, Default)]
pub struct Carriers([Vec<u32>; 3]);

impl Carriers {
    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(Vec::clear);
    }

    #[inline]
    pub fn add(&mut self, sample: usize, code: u8) {
        if code > 0 {
            self.0[usize::from(code) - 1].push(sample as u32);
        }
    }

    /// Restores the order after samples were added in any other.
    pub fn sort(&mut self) {
        for samples in &mut self.0 {
            samples.sort_unstable();
        }
    }

    pub fn column(&self) -> Column<'_> {
        let [ones, twos, missing] = self.0.each_ref().map(|samples| samples.len() as u32);
        Column {
            calls: Calls::Lists(self.0.each_ref().map(Vec::as_slice)),
            counts: Counts { ones, twos, missing },
            flipped: false,
        }
    }

    /// Records one sample's call at a site that has a `Carriers` for each ALT. Allele 0 is REF.
    #[inline]
    pub fn add_call(alts: &mut [Self], sample: usize, call: Option<[usize; 2]>) {
        match call {
            None => alts.iter_mut().for_each(|alt| alt.add(sample, MISSING)),
            Some([a, b]) if a == b && a > 0 => alts[a - 1].add(sample, 2),
            Some(alleles) => {
                for allele in alleles.into_iter().filter(|&allele| allele > 0) {
                    alts[allele - 1].add(sample, 1);
                }
            }
        }
    }
}
