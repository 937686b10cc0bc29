//! Vector kernels on packed calls. Vectors are padded to whole words.

// pulp enables processor features only for code that is inlined into its entry point.
#![allow(clippy::inline_always)]

use pulp::{Arch, Simd, WithSimd};

/// The values of the four samples in each byte of packed calls.
#[repr(align(64))]
pub struct Table([[f64; 4]; 256]);

pub static COPIES: Table = Table::new([0.0, 1.0, 2.0, 0.0]);
pub static SQUARES: Table = Table::new([0.0, 1.0, 4.0, 0.0]);
pub static ABSENT: Table = Table::new([0.0, 0.0, 0.0, 1.0]);

impl Table {
    const fn new(values: [f64; 4]) -> Self {
        let mut table = [[0.0; 4]; 256];
        let mut entry = 0;
        while entry < 1024 {
            table[entry / 4][entry % 4] = values[(entry / 4) >> (entry % 4 * 2) & 3];
            entry += 1;
        }
        Self(table)
    }

    /// `sum_i x_i v_i`.
    #[inline]
    pub fn dot(&self, words: &[u32], vector: &[f64]) -> f64 {
        match Arch::new() {
            #[cfg(target_arch = "x86_64")]
            Arch::V4(simd) => Simd::vectorize(simd, Dot { table: (self, simd), words, vector }),
            arch => arch.dispatch(Dot { table: self, words, vector }),
        }
    }

    /// `v_i += scale w_i x_i`. No weights means 1.
    #[inline]
    pub fn add(&self, words: &[u32], scale: f64, weights: Option<&[f64]>, vector: &mut [f64]) {
        match Arch::new() {
            #[cfg(target_arch = "x86_64")]
            Arch::V4(simd) => {
                Simd::vectorize(simd, Add { table: (self, simd), words, scale, weights, vector });
            }
            arch => arch.dispatch(Add { table: self, words, scale, weights, vector }),
        }
    }
}

trait Expand {
    /// The values of a word's samples.
    fn expand(&self, word: u32) -> [f64; 16];
}

impl Expand for &Table {
    #[inline(always)]
    fn expand(&self, word: u32) -> [f64; 16] {
        let row = |shift: u32| self.0[(word >> shift & 0xff) as usize];
        pulp::cast([row(0), row(8), row(16), row(24)])
    }
}

/// AVX-512 looks values up in a register, which is quicker than in memory.
#[cfg(target_arch = "x86_64")]
impl Expand for (&Table, pulp::x86::V4) {
    #[inline(always)]
    fn expand(&self, word: u32) -> [f64; 16] {
        const SHIFTS: [[u64; 8]; 2] =
            [[0, 2, 4, 6, 8, 10, 12, 14], [16, 18, 20, 22, 24, 26, 28, 30]];
        // A lookup reads three bits, so the four values stand twice.
        let (values, simd) = (pulp::cast([self.0.0[0b1110_0100]; 2]), self.1.avx512f);
        let words = simd._mm512_set1_epi32(word.cast_signed());
        let low = simd._mm512_srlv_epi64(words, pulp::cast(SHIFTS[0]));
        let high = simd._mm512_srlv_epi64(words, pulp::cast(SHIFTS[1]));
        pulp::cast([
            simd._mm512_permutexvar_pd(low, values),
            simd._mm512_permutexvar_pd(high, values),
        ])
    }
}

struct Dot<'a, T> {
    table: T,
    words: &'a [u32],
    vector: &'a [f64],
}

impl<T: Expand> Dot<'_, T> {
    #[inline(always)]
    fn word<S: Simd>(&self, simd: S, word: u32, values: &[f64; 16], sums: &mut [S::f64s]) {
        let calls = self.table.expand(word);
        let pairs = S::as_simd_f64s(&calls).0.iter().zip(S::as_simd_f64s(values).0);
        for (sum, (&calls, &values)) in sums.iter_mut().zip(pairs) {
            *sum = simd.mul_add_e_f64s(calls, values, *sum);
        }
    }
}

impl<T: Expand> WithSimd for Dot<'_, T> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        // Two words a step give enough independent sums to hide the latency of an add.
        let [mut even, mut odd] = [[simd.splat_f64s(0.0); 16]; 2];
        let (pairs, last) = self.words.as_chunks::<2>();
        let values = &self.vector.as_chunks::<16>().0[..self.words.len()];
        for (words, values) in pairs.iter().zip(values.as_chunks::<2>().0) {
            self.word(simd, words[0], &values[0], &mut even);
            self.word(simd, words[1], &values[1], &mut odd);
        }
        if let ([word], Some(values)) = (last, values.last()) {
            self.word(simd, *word, values, &mut even);
        }
        let mut total = simd.splat_f64s(0.0);
        for part in 0..size_of::<[f64; 16]>() / size_of::<S::f64s>() {
            total = simd.add_f64s(total, simd.add_f64s(even[part], odd[part]));
        }
        simd.reduce_sum_f64s(total)
    }
}

struct Add<'a, T> {
    table: T,
    words: &'a [u32],
    scale: f64,
    weights: Option<&'a [f64]>,
    vector: &'a mut [f64],
}

impl<T: Expand> WithSimd for Add<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let scale = simd.splat_f64s(self.scale);
        let targets = &mut self.vector.as_chunks_mut::<16>().0[..self.words.len()];
        let weights = self.weights.map(|all| &all.as_chunks::<16>().0[..self.words.len()]);
        for (index, (&word, target)) in self.words.iter().zip(targets).enumerate() {
            let calls = self.table.expand(word);
            let calls = S::as_simd_f64s(&calls).0;
            for (part, target) in S::as_mut_simd_f64s(target).0.iter_mut().enumerate() {
                let factor = match weights {
                    Some(all) => simd.mul_f64s(scale, S::as_simd_f64s(&all[index]).0[part]),
                    None => scale,
                };
                *target = simd.mul_add_e_f64s(calls[part], factor, *target);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::multiply::tests::architectures;
    use super::super::packed;
    use super::*;

    #[test]
    fn every_kernel_matches_a_plain_loop() {
        for count in [1, 6, 7] {
            let words: &[u32] =
                &(1..=count).map(|i| 0x9E37_79B9_u32.wrapping_mul(i)).collect::<Vec<_>>();
            let vector: &[f64] = &(0..16 * count).map(|i| f64::from(i).sin()).collect::<Vec<_>>();
            let (table, scale, call) = (&COPIES, 3.0, |i| f64::from(packed::get(words, i) % 3));
            let plain: f64 = vector.iter().enumerate().map(|(i, value)| call(i) * value).sum();
            // None is whatever the processor chooses.
            for arch in architectures().into_iter().map(Some).chain([None]) {
                let dot = arch
                    .map_or(table.dot(words, vector), |a| a.dispatch(Dot { table, words, vector }));
                assert!((dot - plain).abs() < 1e-12);
                for weights in [None, Some(vector)] {
                    let mut sums = vec![1.0; vector.len()];
                    match arch {
                        None => table.add(words, scale, weights, &mut sums),
                        Some(a) => {
                            a.dispatch(Add { table, words, scale, weights, vector: &mut sums });
                        }
                    }
                    for (i, sum) in sums.iter().enumerate() {
                        let weight = weights.map_or(1.0, |all| all[i]);
                        assert!((sum - 1.0 - scale * weight * call(i)).abs() < 1e-12);
                    }
                }
            }
        }
    }
}
