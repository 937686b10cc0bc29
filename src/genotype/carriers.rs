//! The calls of one allele while a reader collects them.

use super::absent::Absent;
use super::column::{Calls, Column, Counts};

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

    pub fn add_all(&mut self, samples: &[u32], code: u8) {
        self.0[usize::from(code) - 1].extend_from_slice(samples);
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
            calls: Calls::Lists([&self.0[0], &self.0[1]], Absent::Listed(&self.0[2])),
            counts: Counts { ones, twos, missing },
            flipped: false,
        }
    }
}
