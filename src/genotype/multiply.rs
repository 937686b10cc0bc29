//! Many packed columns times a few vectors, in single or double precision.

// pulp enables processor features only for code that is inlined into its entry point.
#![allow(clippy::inline_always)]

use std::array::from_fn;
use std::ops::Add;

use bytemuck::{Pod, cast_slice};
#[cfg(target_arch = "x86_64")]
use pulp::x86::{V3, V4};
use pulp::{Arch, Simd, WithSimd};

/// Words whose samples' values stay in the second-level cache while columns pass by.
const TILE: usize = 512;
#[cfg(target_arch = "x86_64")]
const SHIFTS: [u32; 16] = [0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30];

pub trait Real: Pod + Default + Into<f64> + Add<Output = Self> + Send + Sync {
    type Lanes<S: Simd>: Pod;

    fn near(value: f64) -> Self;
    fn mul_add<S: Simd>(simd: S, terms: [Self::Lanes<S>; 3]) -> Self::Lanes<S>;
    fn total<S: Simd>(simd: S, lanes: Self::Lanes<S>) -> f64;
}

impl Real for f64 {
    type Lanes<S: Simd> = S::f64s;

    #[inline(always)]
    fn near(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn mul_add<S: Simd>(simd: S, [a, b, c]: [S::f64s; 3]) -> S::f64s {
        simd.mul_add_e_f64s(a, b, c)
    }

    #[inline(always)]
    fn total<S: Simd>(simd: S, lanes: S::f64s) -> f64 {
        simd.reduce_sum_f64s(lanes)
    }
}

impl Real for f32 {
    type Lanes<S: Simd> = S::f32s;

    #[inline(always)]
    fn near(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn mul_add<S: Simd>(simd: S, [a, b, c]: [S::f32s; 3]) -> S::f32s {
        simd.mul_add_e_f32s(a, b, c)
    }

    #[inline(always)]
    fn total<S: Simd>(simd: S, lanes: S::f32s) -> f64 {
        simd.reduce_sum_f32s(lanes).into()
    }
}

pub struct Packed<'a, T> {
    words: &'a [u32],
    /// The values of the four codes, four times over: a lookup in a register reads up to four bits.
    table: [T; 16],
}

impl<'a, T: Real> Packed<'a, T> {
    pub fn new(words: &'a [u32], values: [f64; 4]) -> Self {
        Self { words, table: from_fn(|code| T::near(values[code % 4])) }
    }
}

/// For each column, its products with up to W padded vectors.
pub fn products<T: Real, const W: usize>(columns: &[Packed<T>], vectors: &[&[T]]) -> Vec<[f64; W]> {
    on(Arch::new(), columns, vectors)
}

fn on<T: Real, const W: usize>(
    arch: Arch,
    columns: &[Packed<T>],
    vectors: &[&[T]],
) -> Vec<[f64; W]> {
    match arch {
        #[cfg(target_arch = "x86_64")]
        Arch::V4(simd) => Simd::vectorize(simd, Kernel { lookup: simd, columns, vectors }),
        #[cfg(target_arch = "x86_64")]
        Arch::V3(simd) => Simd::vectorize(simd, Kernel { lookup: simd, columns, vectors }),
        arch => arch.dispatch(Kernel { lookup: Masks, columns, vectors }),
    }
}

trait Lookup: Copy {
    /// The values of a word's samples.
    fn expand<T: Real>(self, table: &[T; 16], word: u32) -> [T; 16];
}

/// Choices by mask, which the compiler vectorises for any processor.
#[derive(Clone, Copy)]
struct Masks;

impl Lookup for Masks {
    #[inline(always)]
    fn expand<T: Real>(self, &[none, one, two, absent, ..]: &[T; 16], word: u32) -> [T; 16] {
        let mut values = [none; 16];
        for (sample, value) in values.iter_mut().enumerate() {
            let [low, high] = [word & 1 << (2 * sample) != 0, word & 2 << (2 * sample) != 0];
            let [lower, upper] = if low { [one, absent] } else { [none, two] };
            *value = if high { upper } else { lower };
        }
        values
    }
}

#[cfg(target_arch = "x86_64")]
impl Lookup for V4 {
    #[inline(always)]
    fn expand<T: Real>(self, table: &[T; 16], word: u32) -> [T; 16] {
        let (simd, table) = (self.avx512f, cast_slice::<T, [u32; 16]>(table)[0]);
        let (words, mut values) = (simd._mm512_set1_epi32(word.cast_signed()), [T::default(); 16]);
        for (part, target) in
            bytemuck::cast_slice_mut::<T, [u32; 16]>(&mut values).iter_mut().enumerate()
        {
            *target = if size_of::<T>() == 4 {
                let codes = simd._mm512_srlv_epi32(words, pulp::cast(SHIFTS));
                pulp::cast(simd._mm512_permutexvar_ps(codes, pulp::cast(table)))
            } else {
                let shifts: [u64; 8] = from_fn(|lane| SHIFTS[8 * part + lane].into());
                let codes = simd._mm512_srlv_epi64(words, pulp::cast(shifts));
                pulp::cast(simd._mm512_permutexvar_pd(codes, pulp::cast(table)))
            };
        }
        values
    }
}

#[cfg(target_arch = "x86_64")]
impl Lookup for V3 {
    #[inline(always)]
    fn expand<T: Real>(self, table: &[T; 16], word: u32) -> [T; 16] {
        let (simd, table) = (self.avx2, pulp::cast(cast_slice::<T, [u32; 8]>(table)[0]));
        let (words, mut values) = (pulp::cast([word; 8]), [T::default(); 16]);
        for (part, target) in
            bytemuck::cast_slice_mut::<T, [u32; 8]>(&mut values).iter_mut().enumerate()
        {
            let places = if size_of::<T>() == 4 {
                simd._mm256_srlv_epi32(words, pulp::cast(SHIFTS.as_chunks::<8>().0[part]))
            } else {
                // A double is two neighbouring entries of the table.
                let shifts: [u32; 8] = from_fn(|lane| SHIFTS[4 * part + lane / 2]);
                let codes = simd._mm256_srlv_epi32(words, pulp::cast(shifts));
                simd._mm256_or_si256(
                    simd._mm256_add_epi32(codes, codes),
                    pulp::cast([[0u32, 1]; 4]),
                )
            };
            *target = pulp::cast(simd._mm256_permutevar8x32_epi32(table, places));
        }
        values
    }
}

struct Kernel<'a, T, L, const W: usize> {
    lookup: L,
    columns: &'a [Packed<'a, T>],
    vectors: &'a [&'a [T]],
}

impl<T: Real, L: Lookup, const W: usize> WithSimd for Kernel<'_, T, L, W> {
    type Output = Vec<[f64; W]>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        // Each shape keeps enough independent sums in registers to hide the latency of an add.
        match (self.vectors.len(), S::REGISTER_COUNT > 16) {
            (1, _) => self.run::<S, 6, 1>(simd),
            (2, _) => self.run::<S, 4, 2>(simd),
            (3 | 4, true) => self.run::<S, 4, 4>(simd),
            (3 | 4, false) => self.run::<S, 2, 4>(simd),
            (_, true) => self.run::<S, 2, W>(simd),
            (_, false) => self.run::<S, 1, W>(simd),
        }
    }
}

impl<T: Real, L: Lookup, const W: usize> Kernel<'_, T, L, W> {
    /// Takes C columns and V vectors at a time. Where there are fewer, the last is repeated.
    #[inline(always)]
    fn run<S: Simd, const C: usize, const V: usize>(&self, simd: S) -> Vec<[f64; W]> {
        let mut result = vec![[0.0; W]; self.columns.len()];
        let all_steps = self.vectors[0].len() / 16;
        for start in (0..all_steps).step_by(TILE) {
            let steps = (all_steps - start).min(TILE);
            let vectors: [&[[T; 16]]; V] = from_fn(|v| {
                &self.vectors[v.min(self.vectors.len() - 1)].as_chunks().0[start..][..steps]
            });
            for (batch, totals) in self.columns.chunks(C).zip(result.chunks_mut(C)) {
                let columns: [_; C] = from_fn(|c| &batch[c.min(batch.len() - 1)]);
                let words: [_; C] = from_fn(|c| &columns[c].words[start..][..steps]);
                let mut sums = [[<T::Lanes<S> as bytemuck::Zeroable>::zeroed(); V]; C];
                for step in 0..steps {
                    for c in 0..C {
                        let calls = self.lookup.expand(&columns[c].table, words[c][step]);
                        for part in 0..size_of::<[T; 16]>() / size_of::<T::Lanes<S>>() {
                            for v in 0..V {
                                let terms = [
                                    lanes::<T, S>(&calls, part),
                                    lanes::<T, S>(&vectors[v][step], part),
                                    sums[c][v],
                                ];
                                sums[c][v] = T::mul_add(simd, terms);
                            }
                        }
                    }
                }
                for (total, sums) in totals.iter_mut().zip(sums) {
                    for (total, sum) in total.iter_mut().zip(sums) {
                        *total += T::total(simd, sum);
                    }
                }
            }
        }
        result
    }
}

#[inline(always)]
fn lanes<T: Real, S: Simd>(values: &[T; 16], part: usize) -> T::Lanes<S> {
    let size = size_of::<T::Lanes<S>>();
    bytemuck::pod_read_unaligned(&cast_slice(values)[part * size..][..size])
}

#[cfg(test)]
pub mod tests {
    use super::super::packed;
    use super::*;

    /// Every instruction set that this processor has.
    pub fn architectures() -> Vec<Arch> {
        #[cfg(target_arch = "x86_64")]
        let lesser = V3::try_new().map(Arch::V3);
        #[cfg(not(target_arch = "x86_64"))]
        let lesser = None;
        [Arch::new(), Arch::Scalar].into_iter().chain(lesser).collect()
    }

    fn check<T: Real, const W: usize>(within: f64) {
        let (values, length) = ([0.0, -1.0, -2.0, 0.37], 2 * TILE as u32 + 3);
        let words = |j: u32| (1..=length).map(|i| 0x9E37_79B9_u32.wrapping_mul(i * j)).collect();
        let words: Vec<Vec<u32>> = (1..8).map(words).collect();
        let columns: Vec<_> = words.iter().map(|own| Packed::<T>::new(own, values)).collect();
        let wave = |k: u32| (0..16 * length).map(|i| T::near(f64::from(i * k).sin())).collect();
        let vectors: Vec<Vec<T>> = (1..=W as u32).map(wave).collect();
        let vectors: Vec<_> = vectors.iter().map(Vec::as_slice).collect();
        for (arch, count) in architectures().into_iter().flat_map(|a| (1..=W).map(move |k| (a, k)))
        {
            for (own, found) in words.iter().zip(on::<T, W>(arch, &columns, &vectors[..count])) {
                for (vector, found) in vectors[..count].iter().zip(found) {
                    let term =
                        |(i, &x): (usize, &T)| values[usize::from(packed::get(own, i))] * x.into();
                    assert!(
                        (found - vector.iter().enumerate().map(term).sum::<f64>()).abs() < within
                    );
                }
            }
        }
    }

    #[test]
    fn every_kernel_matches_a_plain_loop() {
        check::<f64, 4>(1e-9);
        check::<f32, 8>(1e-2);
    }
}
