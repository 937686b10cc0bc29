//! Bit operations on packed calls: 16 samples a word.

use super::column::Counts;
use crate::numeric::vectorized;

/// The low bit of every sample.
pub const LOW: u32 = 0x5555_5555;

pub fn words_for(samples: usize) -> usize {
    samples.div_ceil(16)
}

#[inline]
pub fn get(words: &[u32], sample: usize) -> u8 {
    (words[sample / 16] >> (sample % 16 * 2) & 3) as u8
}

#[inline]
pub fn set(words: &mut [u32], sample: usize, code: u8) {
    let shift = sample % 16 * 2;
    let word = &mut words[sample / 16];
    *word = *word & !(3 << shift) | u32::from(code) << shift;
}

/// Fills `words` from the same layout in bytes, which may lack the last word's padding.
pub fn load(words: &mut [u32], bytes: &[u8]) {
    bytemuck::cast_slice_mut(words)[..bytes.len()].copy_from_slice(bytes);
}

pub fn clear_padding(words: &mut [u32], samples: usize) {
    if let (Some(last), used @ 1..) = (words.last_mut(), samples % 16) {
        *last &= (1 << (2 * used)) - 1;
    }
}

/// Swaps codes 0 and 2.
pub fn flip(words: &mut [u32], samples: usize) {
    for word in words.iter_mut() {
        *word ^= (!*word & LOW) << 1;
    }
    clear_padding(words, samples);
}

/// Visits the samples whose code is not 0. Long runs with none pass in a few instructions.
#[inline]
pub fn for_each(words: &[u32], mut visit: impl FnMut(usize, u8)) {
    let mut each = |first: usize, mut marked: u64| {
        while marked != 0 {
            let sample = first * 16 + marked.trailing_zeros() as usize / 2;
            visit(sample, get(words, sample));
            marked &= marked - 1;
        }
    };
    let marks = |word: u32| u64::from((word | word >> 1) & LOW);
    let (runs, rest) = words.as_chunks::<16>();
    for (index, run) in runs.iter().enumerate() {
        if run.iter().fold(0, |any, &word| any | word) != 0 {
            for (place, &[low, high]) in run.as_chunks().0.iter().enumerate() {
                each(16 * index + 2 * place, marks(low) | marks(high) << 32);
            }
        }
    }
    rest.iter().enumerate().for_each(|(place, &word)| each(16 * runs.len() + place, marks(word)));
}

/// Counts the codes in a run of words, with the processor's widest instructions.
pub fn count(words: impl Iterator<Item = u32>) -> Counts {
    vectorized(
        #[inline(always)]
        || {
            let (mut low, mut high, mut both) = (0, 0, 0);
            for word in words {
                low += (word & LOW).count_ones();
                high += (word >> 1 & LOW).count_ones();
                both += (word & word >> 1 & LOW).count_ones();
            }
            Counts { ones: low - both, twos: high - both, missing: both }
        },
    )
}
