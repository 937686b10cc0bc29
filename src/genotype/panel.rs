//! Products of genotype columns with a few dense vectors: the inner loop of every scan.

// pulp enables processor features only for code that is inlined into its entry point.
#![allow(clippy::inline_always)]

use std::array::from_fn;

use pulp::{Arch, Simd, WithSimd};

use super::absent::Absent;
use super::column::Calls;
use super::multiply::{self, Packed, Real};
use super::variant::Variant;
use crate::numeric::linalg::{Columns, Matrix, gather};

/// One sample's values, within one cache line.
#[repr(align(32))]
struct Row<T, const W: usize>([T; W]);

/// Vectors over the samples, laid out for both forms of column. W of them share a pass.
pub struct Panel<T = f64, const W: usize = 4> {
    /// One padded vector a column, for packed calls.
    vectors: Columns<T>,
    /// Groups of vectors with a row a sample, so that a carrier costs one load.
    groups: Vec<Vec<Row<T, W>>>,
}

/// Good to six digits, at twice the speed.
pub type RoughPanel = Panel<f32, 8>;

impl<T: Real, const W: usize> Panel<T, W> {
    /// `value(sample, vector)` gives the entries.
    pub fn new(samples: usize, count: usize, value: impl Fn(usize, usize) -> f64) -> Self {
        let entry = |i, k| T::near(if i < samples { value(i, k) } else { 0.0 });
        let vectors = Columns::from_fn(samples.next_multiple_of(16), count, entry);
        let group = |first: usize| {
            let slices: Vec<_> = (first..count).map(|k| vectors.col_as_slice(k)).collect();
            let row = |i| Row(from_fn(|k| slices.get(k).map_or(T::default(), |v: &&[T]| v[i])));
            (0..samples).map(row).collect()
        };
        let groups = (0..count.saturating_sub(1)).step_by(W).map(group).collect();
        Self { vectors, groups }
    }

    /// Padded for the kernels.
    pub fn vectors(&self) -> &Columns<T> {
        &self.vectors
    }

    /// `sum_i x_ij v_ik`, as vectors x variants.
    pub fn products(&self, variants: &[Variant]) -> Matrix {
        self.sums(variants, false)
    }

    /// `sum_i x_ij^2 v_ik`, as vectors x variants.
    pub fn square_products(&self, variants: &[Variant]) -> Matrix {
        self.sums(variants, true)
    }

    fn sums(&self, variants: &[Variant], squared: bool) -> Matrix {
        let packed = variants.iter().filter_map(|variant| match variant.column.calls {
            Calls::Packed(words) => Some(Packed::new(words, values(variant, squared))),
            _ => None,
        });
        let (columns, count): (Vec<_>, _) = (packed.collect(), self.vectors.ncols());
        let mut result = Matrix::zeros(count, variants.len());
        for first in (0..count).step_by(W) {
            let group = first..count.min(first + W);
            let vectors: &[_] = &group.map(|k| self.vectors.col_as_slice(k)).collect::<Vec<_>>();
            let (packed, rows) =
                (multiply::products(&columns, vectors), self.groups.get(first / W));
            let result = &mut result;
            Arch::new().dispatch(Pass { variants, squared, vectors, rows, packed, result, first });
        }
        result
    }
}

#[inline(always)]
fn values(variant: &Variant, squared: bool) -> [f64; 4] {
    let [_, one, two, mean] = variant.values;
    if squared { [0.0, one * one, two * two, mean * mean] } else { variant.values }
}

/// Fills the rows of the result from `first` on, for one group of vectors.
struct Pass<'a, T, const W: usize> {
    variants: &'a [Variant<'a>],
    squared: bool,
    vectors: &'a [&'a [T]],
    /// None for a single vector.
    rows: Option<&'a Vec<Row<T, W>>>,
    /// The sums of the packed columns.
    packed: Vec<[f64; W]>,
    result: &'a mut Matrix,
    first: usize,
}

impl<T: Real, const W: usize> WithSimd for Pass<'_, T, W> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let (mut packed, vectors) = (self.packed.into_iter(), self.vectors);
        for (j, variant) in self.variants.iter().enumerate() {
            let ([_, one, two, mean], mut sums) = (values(variant, self.squared), [0.0; W]);
            match (variant.column.calls, self.rows) {
                (Calls::Packed(_), _) => sums = packed.next().expect("one a packed column"),
                (Calls::Doses(doses), _) => {
                    for (sum, vector) in sums.iter_mut().zip(vectors) {
                        *sum = doses.dot(&variant.values, self.squared, vector);
                    }
                }
                (Calls::Lists([ones, []], Absent::Listed([])), None) => {
                    sums[0] = one * gather(ones, vectors[0]);
                }
                (Calls::Lists([ones, twos], absent), None) => {
                    let v = vectors[0];
                    sums[0] = one * gather(ones, v) + two * gather(twos, v) + mean * absent.sum(v);
                }
                (Calls::Lists([ones, twos], absent), Some(rows)) => {
                    add_times(&mut sums, one, add_rows(rows, ones));
                    if !twos.is_empty() || variant.column.counts.missing > 0 {
                        let mut none = [T::default(); W];
                        absent.for_each(
                            #[inline(always)]
                            |sample| add(&mut none, &rows[sample].0),
                        );
                        add_times(&mut sums, two, add_rows(rows, twos));
                        add_times(&mut sums, mean, none);
                    }
                }
            }
            let target = &mut self.result.col_as_slice_mut(j)[self.first..];
            match target.first_chunk_mut() {
                Some(whole) => *whole = sums,
                None if vectors.len() == 1 => target[0] = sums[0],
                None => target.copy_from_slice(&sums[..vectors.len()]),
            }
        }
    }
}

#[inline(always)]
fn add_times<T: Real, const W: usize>(sums: &mut [f64; W], scale: f64, terms: [T; W]) {
    for k in 0..W {
        sums[k] += scale * terms[k].into();
    }
}

#[inline(always)]
fn add<T: Real, const W: usize>(sums: &mut [T; W], row: &[T; W]) {
    for k in 0..W {
        sums[k] = sums[k] + row[k];
    }
}

#[inline(always)]
fn add_rows<T: Real, const W: usize>(rows: &[Row<T, W>], samples: &[u32]) -> [T; W] {
    let ((pairs, last), [mut even, mut odd]) = (samples.as_chunks(), [[T::default(); W]; 2]);
    for &[a, b] in pairs {
        add(&mut even, &rows[a as usize].0);
        add(&mut odd, &rows[b as usize].0);
    }
    if let &[sample] = last {
        add(&mut even, &rows[sample as usize].0);
    }
    add(&mut even, &odd);
    even
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::prelude::*;

    use super::super::Cohort;
    use super::super::matrix::tests::{columns, from_levels, seeded};
    use super::*;

    fn wave(sample: usize, vector: usize) -> f64 {
        ((sample * (vector + 2)) as f64).sin()
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn products_match_plain_sums(columns in columns(), count in 1usize..10) {
            let samples = columns[0].len();
            let cohort = Cohort::new(Arc::new(from_levels(&columns)), vec![true; samples]);
            let variants: Vec<_> = (0..columns.len() as u32).map(|j| cohort.variant(j)).collect();
            let panel: Panel = Panel::new(samples, count, wave);
            let rough = RoughPanel::new(samples, count, wave);
            for (power, found, within) in [
                (1, panel.products(&variants), 1e-10),
                (2, panel.square_products(&variants), 1e-10),
                (1, rough.products(&variants), 1e-3),
                (2, rough.square_products(&variants), 1e-3),
            ] {
                let expected = Matrix::from_fn(count, variants.len(), |k, j| {
                    (0..samples).map(|i| variants[j].value(i).powi(power) * wave(i, k)).sum()
                });
                prop_assert!((found - expected).norm_max() < within);
            }
        }
    }
}
