//! One column of a regression, whether it holds genotypes or any real numbers.

use crate::genotype::doses::{self, Doses};
use crate::genotype::kernel::{ABSENT, COPIES, SQUARES};
use crate::genotype::{Absent, Calls, Variant};
use crate::numeric::linalg::{Matrix, add_scaled, gather, long_dot};

pub enum Predictor<'a> {
    /// The samples with a 1. Nearly every rare variant is of this kind, so it is kept small.
    Ones(&'a [u32]),
    Calls(Box<Variant<'a>>),
    Sparse(&'a [u32], &'a [f64]),
    Dense(&'a [f64]),
}

impl<'a> From<Variant<'a>> for Predictor<'a> {
    fn from(variant: Variant<'a>) -> Self {
        match variant.column.calls {
            Calls::Lists([ones, []], Absent::Listed([])) if variant.values[1] > 0.0 => {
                Self::Ones(ones)
            }
            _ => Self::Calls(Box::new(variant)),
        }
    }
}

/// A zeroed column that is padded and aligned for the kernels, with `extra` entries at its end.
pub fn sample_vector(samples: usize, extra: usize) -> Matrix {
    Matrix::zeros(samples.next_multiple_of(16) + extra, 1)
}

impl Predictor<'_> {
    /// Whether its cost follows the samples, and not its entries.
    pub fn is_dense(&self) -> bool {
        match self {
            Self::Calls(variant) => match variant.column.calls {
                // Packed, perhaps, only for missing calls that no longer count.
                Calls::Packed(words) => variant.column.counts.entries() > words.len(),
                _ => variant.is_dense(),
            },
            _ => matches!(self, Self::Dense(_)),
        }
    }

    /// Visits at least the samples whose value is not 0.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(usize, f64)) {
        match *self {
            Self::Ones(rows) => rows.iter().for_each(|&row| visit(row as usize, 1.0)),
            Self::Calls(ref variant) => variant.for_each(visit),
            Self::Sparse(rows, values) => {
                rows.iter().zip(values).for_each(|(&row, &value)| visit(row as usize, value));
            }
            Self::Dense(values) => values.iter().enumerate().for_each(|(i, &x)| visit(i, x)),
        }
    }

    /// `sum_i x_i v_i`.
    #[inline]
    pub fn dot(&self, vector: &[f64]) -> f64 {
        match *self {
            Self::Ones(rows @ ([_] | [_, _] | [_, _, _])) => {
                rows.iter().map(|&row| vector[row as usize]).sum()
            }
            _ => self.longer_dot(vector),
        }
    }

    /// Apart, so that callers take in the case of most variants.
    fn longer_dot(&self, vector: &[f64]) -> f64 {
        match *self {
            Self::Ones(rows) => gather(rows, vector),
            Self::Calls(ref variant) => {
                let [_, one, two, mean] = variant.values;
                match variant.column.calls {
                    Calls::Lists([ones, twos], absent) => {
                        let sum = |rows| gather(rows, vector);
                        one * sum(ones) + two * sum(twos) + mean * absent.sum(vector)
                    }
                    Calls::Packed(words) if variant.column.counts.missing == 0 => {
                        one * COPIES.dot(words, vector)
                    }
                    Calls::Packed(words) => {
                        one * COPIES.dot(words, vector) + mean * ABSENT.dot(words, vector)
                    }
                    Calls::Doses(doses) => doses.dot(&variant.values, false, vector),
                }
            }
            Self::Sparse(rows, values) => {
                rows.iter().zip(values).map(|(&row, value)| value * vector[row as usize]).sum()
            }
            Self::Dense(values) => long_dot(values, &vector[..values.len()]),
        }
    }

    /// `sum_i x_i^2 v_i`.
    pub fn square_dot(&self, vector: &[f64]) -> f64 {
        if let Some((words, [.., mean])) = self.packed() {
            let absent = mean.map_or(0.0, |mean| mean * mean * ABSENT.dot(words, vector));
            return SQUARES.dot(words, vector) + absent;
        }
        let mut sum = 0.0;
        self.for_each(|sample, value| sum += value * value * vector[sample]);
        sum
    }

    /// `v_i += scale w_i x_i`. No weights means 1.
    #[inline]
    pub fn add_to(&self, vector: &mut [f64], scale: f64, weights: Option<&[f64]>) {
        match (self, weights) {
            (Self::Ones(rows), None) => rows.iter().for_each(|&row| vector[row as usize] += scale),
            _ => self.other_add_to(vector, scale, weights),
        }
    }

    fn other_add_to(&self, vector: &mut [f64], scale: f64, weights: Option<&[f64]>) {
        if let Some((words, values)) = self.packed() {
            for (table, value) in [&COPIES, &ABSENT].into_iter().zip(values) {
                if let Some(value) = value {
                    table.add(words, scale * value, weights, vector);
                }
            }
            return;
        }
        if let (Self::Calls(variant), None) = (self, weights)
            && let Calls::Doses(Doses::Dense(levels)) = variant.column.calls
        {
            return doses::add(levels, &variant.values, scale, vector);
        }
        match (self, weights) {
            (Self::Dense(values), None) => add_scaled(vector, scale, values),
            (_, None) => self.for_each(|sample, value| vector[sample] += scale * value),
            (_, Some(weights)) => self.for_each(|i, value| vector[i] += scale * value * weights[i]),
        }
    }

    /// The words, the value of one copy, and that of a missing call if there is any.
    #[inline]
    fn packed(&self) -> Option<(&[u32], [Option<f64>; 2])> {
        let Self::Calls(variant) = self else { return None };
        let Calls::Packed(words) = variant.column.calls else { return None };
        let [_, one, _, mean] = variant.values;
        Some((words, [Some(one), (variant.column.counts.missing > 0).then_some(mean)]))
    }
}
