//! A run of columns in one buffer: the unit of parallel decoding and of the store.
//!
//! Each column is four header words (flags, ones, twos, missing) and then its lists or its packed
//! words. The form depends on the counts alone, so every file format gives the same block.

use std::sync::Arc;

use super::carriers::Carriers;
use super::column::{Calls, Column, Counts};
use super::packed;

const HEADER: usize = 4;
const PACKED: u32 = 1;
const FLIPPED: u32 = 2;

pub struct Block {
    samples: usize,
    words: Vec<u32>,
    scratch: Vec<u32>,
}

impl Block {
    pub fn new(samples: usize) -> Self {
        Self { samples, words: Vec::new(), scratch: Vec::new() }
    }

    /// Appends a variant from its ALT carriers.
    pub fn push(&mut self, alt: &Carriers) {
        let column = alt.column();
        if self.fits_lists(column.counts) && !self.alt_is_major(column.counts) {
            self.write(column);
        } else {
            let mut words = std::mem::take(&mut self.scratch);
            column.pack(self.samples, false, &mut words);
            self.push_packed(&mut words);
            self.scratch = words;
        }
    }

    /// Appends a variant from its packed ALT codes, which it may overwrite.
    pub fn push_packed(&mut self, words: &mut [u32]) {
        packed::clear_padding(words, self.samples);
        let mut counts = packed::count(words.iter().copied());
        let flipped = self.alt_is_major(counts);
        if flipped {
            packed::flip(words, self.samples);
            counts = counts.flip(self.samples);
        }
        if self.fits_lists(counts) {
            let mut carriers = Carriers::default();
            packed::for_each(words, |sample, code| carriers.add(sample, code));
            self.write(Column { flipped, ..carriers.column() });
        } else {
            self.write(Column { calls: Calls::Packed(words), counts, flipped });
        }
    }

    /// A copy of exactly the right size. The roomy buffer goes back to serve the next block.
    pub fn finish(self) -> Arc<[u32]> {
        self.words.into()
    }

    fn alt_is_major(&self, counts: Counts) -> bool {
        counts.copies() > counts.called(self.samples)
    }

    fn fits_lists(&self, counts: Counts) -> bool {
        counts.entries() <= packed::words_for(self.samples)
    }

    fn write(&mut self, Column { calls, counts, flipped }: Column) {
        let (form, parts) = match calls {
            Calls::Lists(lists) => (0, lists),
            Calls::Packed(words) => (PACKED, [words, &[], &[]]),
        };
        let flags = form | if flipped { FLIPPED } else { 0 };
        self.words.extend([flags, counts.ones, counts.twos, counts.missing]);
        for part in parts {
            self.words.extend_from_slice(part);
        }
    }
}

/// The column at the start of `words` and its length in words; None if it cannot be one.
#[inline]
pub fn column_at(words: &[u32], samples: usize) -> Option<(Column<'_>, usize)> {
    let (&[flags, ones, twos, missing], rest) = words.split_first_chunk::<HEADER>()?;
    let counts = Counts { ones, twos, missing };
    if flags > PACKED | FLIPPED || counts.entries() > samples {
        return None;
    }
    let (calls, length) = if flags & PACKED == 0 {
        let (ones, rest) = rest.get(..counts.entries())?.split_at(ones as usize);
        let (twos, missing) = rest.split_at(twos as usize);
        (Calls::Lists([ones, twos, missing]), counts.entries())
    } else {
        let length = packed::words_for(samples);
        (Calls::Packed(rest.get(..length)?), length)
    };
    Some((Column { calls, counts, flipped: flags & FLIPPED != 0 }, HEADER + length))
}

/// Where each column of a block starts; None if the block ends inside one.
pub fn offsets(words: &[u32], samples: usize) -> Option<Vec<u32>> {
    let (mut offsets, mut offset) = (Vec::new(), 0);
    while offset < words.len() {
        offsets.push(u32::try_from(offset).ok()?);
        offset += column_at(&words[offset..], samples)?.1;
    }
    Some(offsets)
}
