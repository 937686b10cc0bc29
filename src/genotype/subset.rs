//! Some of the samples, and a column's sums over them.

use super::column::{Calls, Column, Counts};
use super::doses::{Doses, NO_LEVEL, ONE};
use super::packed;
use crate::numeric::vectorized;

pub struct Subset {
    pub flags: Vec<bool>,
    /// Code 3 for each member, and 0 for the others.
    pub mask: Vec<u32>,
    pub size: usize,
}

/// Of the stored allele, over the members with a call.
#[derive(Clone, Copy)]
pub struct Sums {
    pub copies: f64,
    pub squares: f64,
    pub called: u32,
}

impl Subset {
    pub fn new(flags: Vec<bool>) -> Self {
        let mut mask = vec![0; packed::words_for(flags.len())];
        for (sample, &member) in flags.iter().enumerate() {
            packed::set(&mut mask, sample, 3 * u8::from(member));
        }
        Self { size: flags.iter().filter(|&&member| member).count(), flags, mask }
    }

    #[inline]
    pub fn sums(&self, column: &Column) -> Sums {
        let Counts { ones, twos, missing } = match column.calls {
            Calls::Doses(doses) => return self.dose_sums(doses),
            _ if self.size == self.flags.len() => column.counts,
            Calls::Packed(words) => packed::count(words.iter().zip(&self.mask).map(|(a, b)| a & b)),
            Calls::Lists(lists, absent) => {
                let [ones, twos] =
                    lists.map(|list| list.iter().map(|&i| u32::from(self.flags[i as usize])).sum());
                let mut missing = 0;
                absent.for_each(|sample| missing += u32::from(self.flags[sample]));
                Counts { ones, twos, missing }
            }
        };
        let (ones, twos) = (f64::from(ones), f64::from(twos));
        let called = (self.size as u32).saturating_sub(missing);
        Sums { copies: ones + 2.0 * twos, squares: ones + 4.0 * twos, called }
    }

    /// In whole numbers, so that the order of the samples cannot matter.
    fn dose_sums(&self, doses: Doses) -> Sums {
        let (mut sum, mut squares, mut missing) = (0, 0, 0);
        let mut add = |member: bool, level: u16| {
            let absent = level == NO_LEVEL;
            let level = u32::from(member & !absent) * u32::from(level);
            (sum, squares) = (sum + u64::from(level), squares + u64::from(level * level));
            missing += u32::from(member & absent);
        };
        match doses {
            Doses::Dense(levels) => vectorized(
                #[inline(always)]
                || self.flags.iter().zip(levels).for_each(|(&member, &level)| add(member, level)),
            ),
            Doses::Sparse(..) => doses.for_each(|sample, level| add(self.flags[sample], level)),
        }
        let one = f64::from(ONE);
        let called = (self.size as u32).saturating_sub(missing);
        Sums { copies: sum as f64 / one, squares: squares as f64 / (one * one), called }
    }
}
