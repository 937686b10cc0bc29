//! Products of genotype columns with a few dense vectors: the inner loop of every scan.

// pulp enables processor features only for code that is inlined into its entry point.
#![allow(clippy::inline_always)]

use std::array::from_fn;
use std::ops::Range;

use pulp::{Simd, WithSimd};

use super::absent::Absent;
use super::column::Calls;
use super::kernel::{COPIES, SQUARES, Table};
use super::packed;
use super::variant::Variant;
use crate::numeric::linalg::{Matrix, gather};

/// Vectors that share one pass over the calls.
const WIDTH: usize = 4;
/// Samples whose values stay in the second-level cache while columns pass by.
const TILE: usize = 8192;

/// One sample's values, within one cache line.
#[repr(align(32))]
struct Row([f64; WIDTH]);

/// Vectors over the samples, laid out for both forms of column.
pub struct Panel {
    /// One padded vector a column, for packed calls.
    vectors: Matrix,
    /// Groups of vectors with a row a sample, so that a carrier costs one load.
    groups: Vec<Vec<Row>>,
}

impl Panel {
    /// `value(sample, vector)` gives the entries.
    pub fn new(samples: usize, count: usize, value: impl Fn(usize, usize) -> f64) -> Self {
        let padded = packed::words_for(samples) * 16;
        let vectors =
            Matrix::from_fn(padded, count, |i, k| if i < samples { value(i, k) } else { 0.0 });
        let group = |range: Range<usize>| {
            let slices: Vec<_> = range.map(|k| vectors.col_as_slice(k)).collect();
            (0..samples).map(|i| Row(from_fn(|k| slices.get(k).map_or(0.0, |v| v[i])))).collect()
        };
        let groups = Self::ranges(count).filter(|range| range.len() > 1).map(group).collect();
        Self { vectors, groups }
    }

    /// Padded for the kernels.
    pub fn vectors(&self) -> &Matrix {
        &self.vectors
    }

    /// `sum_i x_ij v_ik`, as vectors x variants.
    pub fn products(&self, variants: &[Variant]) -> Matrix {
        self.sums(variants, &COPIES, 1)
    }

    /// Likewise, but the missing calls of carrier lists count for one vector only.
    pub fn rough_products(&self, variants: &[Variant], exact: usize) -> Matrix {
        let mut carriers = variants.to_vec();
        for variant in carriers.iter_mut().filter(|v| matches!(v.column.calls, Calls::Lists(..))) {
            *variant = variant.without_missing();
        }
        let mut products = self.products(&carriers);
        for (j, variant) in variants.iter().enumerate() {
            if let (Calls::Lists(_, absent), 1..) =
                (variant.column.calls, variant.column.counts.missing)
            {
                let sum = absent.sum(self.vectors.col_as_slice(exact));
                products[(exact, j)] += variant.values[3] * sum;
            }
        }
        products
    }

    /// `sum_i x_ij^2 v_ik`, as vectors x variants.
    pub fn square_products(&self, variants: &[Variant]) -> Matrix {
        self.sums(variants, &SQUARES, 2)
    }

    fn ranges(count: usize) -> impl Iterator<Item = Range<usize>> {
        (0..count).step_by(WIDTH).map(move |first| first..count.min(first + WIDTH))
    }

    fn sums(&self, variants: &[Variant], table: &Table, power: i32) -> Matrix {
        let columns: Vec<&[u8]> = variants
            .iter()
            .filter_map(|variant| match variant.column.calls {
                Calls::Packed(words) => Some(bytemuck::cast_slice(words)),
                _ => None,
            })
            .collect();
        let mut result = Matrix::zeros(self.vectors.ncols(), variants.len());
        let missing: Vec<_> = variants.iter().filter_map(packed_missing).collect();
        for range in Self::ranges(self.vectors.ncols()) {
            let vectors: Vec<_> = range.clone().map(|k| self.vectors.col_as_slice(k)).collect();
            let kernel = Kernel { table, columns: &columns, vectors: &vectors };
            let mut packed_sums = pulp::Arch::new().dispatch(kernel).into_iter().zip(&missing);
            for (j, variant) in variants.iter().enumerate() {
                let [_, one, two, mean] =
                    variant.values.map(|x| if power == 1 { x } else { x * x });
                let sums: [f64; WIDTH] = match variant.column.calls {
                    Calls::Lists([ones, []], Absent::Listed([])) => {
                        self.gather(range.start, ones).map(|sum| one * sum)
                    }
                    Calls::Lists([ones, twos], absent) => {
                        let gather = |samples| self.gather(range.start, samples);
                        let (a, b) = (gather(ones), gather(twos));
                        let c = match absent {
                            Absent::Listed(samples) => gather(samples),
                            Absent::Gaps(_) => {
                                from_fn(|k| vectors.get(k).map_or(0.0, |v| absent.sum(v)))
                            }
                        };
                        from_fn(|k| one * a[k] + two * b[k] + mean * c[k])
                    }
                    Calls::Packed(_) => {
                        let (called, missing) = packed_sums.next().expect("one a packed column");
                        let absent = self.gather(range.start, missing);
                        from_fn(|k| one * called[k] + mean * absent[k])
                    }
                    Calls::Doses(doses) => from_fn(|k| {
                        vectors.get(k).map_or(0.0, |v| doses.dot(&variant.values, power == 2, v))
                    }),
                };
                let target = &mut result.col_as_slice_mut(j)[range.clone()];
                target.iter_mut().zip(sums).for_each(|(entry, sum)| *entry = sum);
            }
        }
        result
    }

    /// Sums over the samples, for the group that starts at vector `first`.
    #[inline(always)]
    fn gather(&self, first: usize, samples: &[u32]) -> [f64; WIDTH] {
        let mut sums = [0.0; WIDTH];
        if let Some(rows) = self.groups.get(first / WIDTH) {
            for &sample in samples {
                sums.iter_mut().zip(rows[sample as usize].0).for_each(|(sum, value)| *sum += value);
            }
        } else if !samples.is_empty() {
            sums[0] = gather(samples, self.vectors.col_as_slice(first));
        }
        sums
    }
}

/// The samples with no call, if the column is packed.
fn packed_missing(variant: &Variant) -> Option<Vec<u32>> {
    let Calls::Packed(words) = variant.column.calls else { return None };
    let mut missing = Vec::with_capacity(variant.column.counts.missing as usize);
    if variant.column.counts.missing > 0 {
        packed::for_each_missing(words, |sample| missing.push(sample as u32));
    }
    Some(missing)
}

/// Table values of packed columns times up to `WIDTH` vectors.
struct Kernel<'a> {
    table: &'a Table,
    columns: &'a [&'a [u8]],
    vectors: &'a [&'a [f64]],
}

impl WithSimd for Kernel<'_> {
    type Output = Vec<[f64; WIDTH]>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        // Each shape keeps enough independent sums in registers to hide the latency of an add.
        match self.vectors.len() {
            1 => self.run::<S, 6, 1>(simd),
            2 => self.run::<S, 4, 2>(simd),
            3 => self.run::<S, 3, 3>(simd),
            _ => self.run::<S, 2, 4>(simd),
        }
    }
}

impl Kernel<'_> {
    /// Takes C columns and V vectors at a time, eight samples a step.
    #[inline(always)]
    fn run<S: Simd, const C: usize, const V: usize>(&self, simd: S) -> Vec<[f64; WIDTH]> {
        let mut result = vec![[0.0; WIDTH]; self.columns.len()];
        let all_steps = self.vectors[0].len() / 8;
        for start in (0..all_steps).step_by(TILE / 8) {
            let steps = (all_steps - start).min(TILE / 8);
            let vectors: [&[[f64; 8]]; V] =
                from_fn(|v| &self.vectors[v].as_chunks().0[start..][..steps]);
            for (batch, totals) in self.columns.chunks(C).zip(result.chunks_mut(C)) {
                // A short batch repeats its last column.
                let columns: [&[[u8; 2]]; C] =
                    from_fn(|c| &batch[c.min(batch.len() - 1)].as_chunks().0[start..][..steps]);
                let sums = multiply(simd, self.table, columns, vectors, steps);
                for (total, sums) in totals.iter_mut().zip(sums) {
                    for (total, sum) in total.iter_mut().zip(sums) {
                        *total += simd.reduce_sum_f64s(sum);
                    }
                }
            }
        }
        result
    }
}

#[inline(always)]
fn multiply<S: Simd, const C: usize, const V: usize>(
    simd: S,
    table: &Table,
    columns: [&[[u8; 2]]; C],
    vectors: [&[[f64; 8]]; V],
    steps: usize,
) -> [[S::f64s; V]; C] {
    let mut sums = [[simd.splat_f64s(0.0); V]; C];
    for step in 0..steps {
        for part in 0..size_of::<[f64; 8]>() / size_of::<S::f64s>() {
            for (column, sums) in columns.iter().zip(&mut sums) {
                let [low, high] = column[step];
                let calls = [table.0[usize::from(low)], table.0[usize::from(high)]];
                let calls = S::as_simd_f64s(calls.as_flattened()).0[part];
                for (vector, sum) in vectors.iter().zip(sums) {
                    *sum = simd.mul_add_e_f64s(calls, S::as_simd_f64s(&vector[step]).0[part], *sum);
                }
            }
        }
    }
    sums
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
            let panel = Panel::new(samples, count, wave);
            for (power, found) in [(1, panel.products(&variants)), (2, panel.square_products(&variants))] {
                let expected = Matrix::from_fn(count, variants.len(), |k, j| {
                    (0..samples).map(|i| variants[j].value(i).powi(power) * wave(i, k)).sum()
                });
                prop_assert!((found - expected).norm_max() < 1e-10);
            }
        }
    }

    #[test]
    fn the_vector_kernel_matches_the_scalar_one_across_tiles() {
        let samples = 2 * TILE + 48;
        let bytes: Vec<u8> = (0..samples / 4).map(|i| (i * 37 % 251) as u8).collect();
        let vector: Vec<f64> = (0..samples).map(|i| wave(i, 0)).collect();
        let (columns, vectors) = ([bytes.as_slice()], [vector.as_slice()]);
        let kernel = || Kernel { table: &COPIES, columns: &columns, vectors: &vectors };
        let plain: f64 = (0..samples)
            .map(|i| f64::from((bytes[i / 4] >> (i % 4 * 2) & 3) % 3) * vector[i])
            .sum();
        assert!((pulp::Arch::new().dispatch(kernel())[0][0] - plain).abs() < 1e-9);
        assert!((pulp::Arch::Scalar.dispatch(kernel())[0][0] - plain).abs() < 1e-9);
    }
}
