//! Dosages. A *level* is a dosage in whole steps of 2^-14, which is PGEN's own precision.

// pulp enables processor features only for code that is inlined into its entry point.
#![allow(clippy::inline_always)]

use super::column::MISSING;
use crate::numeric::vectorized;

/// The level of one copy.
pub const ONE: u16 = 1 << 14;
pub const TWO: u16 = 2 * ONE;
pub const NO_LEVEL: u16 = u16::MAX;
/// The level of each code.
pub const LEVELS: [u16; 4] = [0, ONE, TWO, NO_LEVEL];
const LANES: usize = 16;
const RUN: usize = 256;

/// A sample and its level.
pub type Entry = (u32, u16);

/// Of a dosage from 0 to 2.
#[inline]
pub fn level(copies: f64) -> u16 {
    ((copies * f64::from(ONE) + 0.5) as u16).min(TWO)
}

/// The nearest hard call.
#[inline]
pub fn code(level: u16) -> u8 {
    if level == NO_LEVEL { MISSING } else { ((level + ONE / 2) / ONE) as u8 }
}

/// The level of the other allele.
#[inline]
pub fn flip(level: u16) -> u16 {
    if level == NO_LEVEL { level } else { TWO - level }
}

/// A level as a number, given the values of the codes.
#[inline(always)]
pub fn value(level: u16, values: &[f64; 4]) -> f64 {
    if level == NO_LEVEL { values[3] } else { f64::from(level) * (values[1] / f64::from(ONE)) }
}

#[derive(Clone, Copy)]
pub enum Doses<'a> {
    /// The samples whose level is not 0, in increasing order, and their levels.
    Sparse(&'a [u32], &'a [u16]),
    /// Every sample's level, padded with zeros to a multiple of 16.
    Dense(&'a [u16]),
}

impl Doses<'_> {
    /// Visits each sample whose level is not 0.
    #[inline]
    pub fn for_each(self, mut visit: impl FnMut(usize, u16)) {
        match self {
            Self::Sparse(samples, levels) => {
                samples.iter().zip(levels).for_each(|(&i, &level)| visit(i as usize, level));
            }
            Self::Dense(levels) => {
                let entries = levels.iter().enumerate().filter(|(_, level)| **level != 0);
                entries.for_each(|(sample, &level)| visit(sample, level));
            }
        }
    }

    #[inline]
    pub fn get(self, sample: usize) -> u16 {
        match self {
            Self::Sparse(samples, levels) => {
                samples.binary_search(&(sample as u32)).map_or(0, |place| levels[place])
            }
            Self::Dense(levels) => levels[sample],
        }
    }

    /// `sum_i x_i v_i`, or with `x_i^2`. The vector is padded.
    pub fn dot<T: Copy + Into<f64>>(self, values: &[f64; 4], squared: bool, vector: &[T]) -> f64 {
        let power = |x: f64| if squared { x * x } else { x };
        let levels = match self {
            Self::Sparse(samples, levels) => {
                let term = |(&i, &level): (&u32, _)| {
                    power(value(level, values)) * vector[i as usize].into()
                };
                return samples.iter().zip(levels).map(term).sum();
            }
            Self::Dense(levels) => levels,
        };
        // In short runs, as two plain loops, each of which vectorises.
        vectorized(
            #[inline(always)]
            || {
                let (values, mut run, mut sums) = (*values, [0.0; RUN], [0.0; LANES]);
                for (levels, entries) in levels.chunks(RUN).zip(vector.chunks(RUN)) {
                    for ((term, &level), &entry) in run.iter_mut().zip(levels).zip(entries) {
                        *term = power(value(level, &values)) * entry.into();
                    }
                    for terms in run[..levels.len()].as_chunks::<LANES>().0 {
                        sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
                    }
                }
                sums.iter().sum()
            },
        )
    }
}

/// `v_i += scale x_i` for dense levels.
pub fn add(levels: &[u16], values: &[f64; 4], scale: f64, vector: &mut [f64]) {
    let values = values.map(|value| scale * value);
    vectorized(
        #[inline(always)]
        || vector.iter_mut().zip(levels).for_each(|(sum, &level)| *sum += value(level, &values)),
    );
}
