//! A run of columns in one buffer: the unit of parallel decoding and of the store.
//!
//! Each column is four header words (flags, ones, twos, missing) and then its lists, its packed
//! words, its samples and their levels, or all levels. Many missing calls take the place of
//! their list as a count of bytes and then gaps. Levels and gaps are padded to whole words. The
//! form depends on the values alone, so every file format gives the same block.

use std::sync::Arc;

use bytemuck::cast_slice;

use super::absent::{self, Absent};
use super::carriers::Carriers;
use super::column::{Calls, Column, Counts};
use super::doses::{self, Doses, Entry, NO_LEVEL, ONE};
use super::packed;

const HEADER: usize = 4;
/// With a value for every sample.
const DENSE: u32 = 1;
const FLIPPED: u32 = 2;
const DOSES: u32 = 4;
const GAPS: u32 = 8;

pub struct Block {
    samples: usize,
    words: Vec<u32>,
    scratch: Vec<u32>,
    carriers: Carriers,
    gaps: Vec<u8>,
}

impl Block {
    pub fn new(samples: usize) -> Self {
        Self {
            samples,
            words: Vec::new(),
            scratch: Vec::new(),
            carriers: Carriers::default(),
            gaps: Vec::new(),
        }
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
            let mut carriers = std::mem::take(&mut self.carriers);
            carriers.clear();
            packed::for_each(words, |sample, code| carriers.add(sample, code));
            self.write(Column { flipped, ..carriers.column() });
            self.carriers = carriers;
        } else {
            self.write(Column { calls: Calls::Packed(words), counts, flipped });
        }
    }

    /// Appends a variant from the distinct samples whose level is not 0, in any order. The levels
    /// are of REF if `of_ref`, and else of ALT.
    pub fn push_levels(&mut self, entries: &mut [Entry], of_ref: bool) {
        let fractional = |&(_, level): &Entry| (level % ONE != 0) & (level != NO_LEVEL);
        if entries.iter().fold(false, |any, entry| any | fractional(entry)) {
            return self.push_doses(entries, of_ref);
        }
        if entries.len() > packed::words_for(self.samples) || of_ref {
            let mut words = std::mem::take(&mut self.scratch);
            words.clear();
            words.resize(packed::words_for(self.samples), 0);
            for &(sample, level) in &*entries {
                words[sample as usize / 16] |= u32::from(level / ONE) << (sample % 16 * 2);
            }
            if of_ref {
                packed::flip(&mut words, self.samples);
            }
            self.push_packed(&mut words);
            self.scratch = words;
        } else {
            let mut carriers = std::mem::take(&mut self.carriers);
            carriers.clear();
            for &(i, level) in &*entries {
                carriers.add(i as usize, (level / ONE) as u8);
            }
            carriers.sort();
            self.push(&carriers);
            self.carriers = carriers;
        }
    }

    fn push_doses(&mut self, entries: &mut [Entry], of_ref: bool) {
        let called = entries.iter().filter(|(_, level)| *level != NO_LEVEL);
        let (count, sum) = called.fold((0, 0), |(n, sum), &(_, x)| (n + 1, sum + u64::from(x)));
        let missing = entries.len() - count;
        let half = (self.samples - missing) as u64 * u64::from(ONE);
        let flipped = if of_ref { sum < half } else { sum > half };
        let (samples, levels): (Vec<u32>, Vec<u16>);
        if flipped == of_ref && self.fits_sparse(entries.len()) {
            entries.sort_unstable();
            (samples, levels) = entries.iter().copied().unzip();
        } else {
            let stored = |level| if flipped == of_ref { level } else { doses::flip(level) };
            let mut all = vec![stored(0); self.samples];
            for &(sample, level) in &*entries {
                all[sample as usize] = stored(level);
            }
            let count = all.iter().filter(|&&level| level != 0).count();
            if !self.fits_sparse(count) {
                all.resize(self.samples.next_multiple_of(16), 0);
                return self.write_doses(Doses::Dense(&all), [count, missing], flipped);
            }
            (samples, levels) = (0..).zip(all).filter(|&(_, level)| level != 0).unzip();
        }
        self.write_doses(Doses::Sparse(&samples, &levels), [levels.len(), missing], flipped);
    }

    fn write_doses(&mut self, doses: Doses, [entries, missing]: [usize; 2], flipped: bool) {
        let counts = Counts { ones: (entries - missing) as u32, twos: 0, missing: missing as u32 };
        self.write(Column { calls: Calls::Doses(doses), counts, flipped });
    }

    /// A copy of exactly the right size. The roomy buffer is left empty to serve the next block.
    pub fn finish(&mut self) -> Arc<[u32]> {
        let words = self.words.as_slice().into();
        self.words.clear();
        words
    }

    fn alt_is_major(&self, counts: Counts) -> bool {
        counts.copies() > counts.called(self.samples)
    }

    fn fits_lists(&self, counts: Counts) -> bool {
        counts.entries() <= packed::words_for(self.samples)
    }

    fn fits_sparse(&self, entries: usize) -> bool {
        entries <= self.samples / 4
    }

    /// Appends a column as it is.
    pub(super) fn write(&mut self, Column { mut calls, counts, flipped }: Column) {
        if let Calls::Lists(lists, Absent::Listed(listed)) = calls
            && let Some(room) = absent::room_for_gaps(listed.len(), self.samples)
        {
            self.gaps.resize(room, 0);
            let used = absent::write_gaps(listed, &mut self.gaps);
            calls = Calls::Lists(lists, Absent::Gaps(&self.gaps[..used]));
        }
        let (form, parts, bytes): (_, [&[u32]; 3], &[u8]) = match calls {
            Calls::Lists([ones, twos], Absent::Listed(listed)) => (0, [ones, twos, listed], &[]),
            Calls::Lists([ones, twos], Absent::Gaps(gaps)) => {
                (GAPS, [ones, twos, &[gaps.len() as u32]], gaps)
            }
            Calls::Packed(words) => (DENSE, [words, &[], &[]], &[]),
            Calls::Doses(Doses::Sparse(samples, levels)) => {
                (DOSES, [samples, &[], &[]], cast_slice(levels))
            }
            Calls::Doses(Doses::Dense(levels)) => (DOSES | DENSE, [&[]; 3], cast_slice(levels)),
        };
        let flags = form | if flipped { FLIPPED } else { 0 };
        self.words.extend([flags, counts.ones, counts.twos, counts.missing]);
        for part in parts {
            self.words.extend_from_slice(part);
        }
        let start = self.words.len();
        self.words.resize(start + bytes.len().div_ceil(4), 0);
        bytemuck::cast_slice_mut(&mut self.words[start..])[..bytes.len()].copy_from_slice(bytes);
    }
}

/// Records in a block: at most 8 MB of packed calls, so that cancelling stays prompt.
pub fn usual_size(samples: usize) -> usize {
    ((1 << 25) / samples.max(1)).clamp(1, 2048)
}

/// The column at the start of `words` and its length in words; None if it cannot be one.
// Scans call it for every variant, and use little of what it returns.
#[allow(clippy::inline_always)]
#[inline(always)]
pub fn column_at(words: &[u32], samples: usize) -> Option<(Column<'_>, usize)> {
    let (&[flags, ones, twos, missing], rest) = words.split_first_chunk::<HEADER>()?;
    let counts = Counts { ones, twos, missing };
    let entries = Some(counts.entries()).filter(|&entries| entries <= samples)?;
    let (calls, length) = match flags & !FLIPPED {
        0 => {
            let (ones, rest) = rest.get(..entries)?.split_at(ones as usize);
            let (twos, missing) = rest.split_at(twos as usize);
            (Calls::Lists([ones, twos], Absent::Listed(missing)), entries)
        }
        GAPS => {
            let (carriers, rest) = rest.split_at_checked(entries - missing as usize)?;
            let (&bytes, rest) = rest.split_first()?;
            let gaps = Absent::Gaps(cast_slice(rest).get(..bytes as usize)?);
            let length = carriers.len() + 1 + bytes.div_ceil(4) as usize;
            (Calls::Lists(carriers.split_at(ones as usize).into(), gaps), length)
        }
        DENSE => {
            let length = packed::words_for(samples);
            (Calls::Packed(rest.get(..length)?), length)
        }
        DOSES => {
            let length = entries + entries.div_ceil(2);
            let (listed, levels) = rest.get(..length)?.split_at(entries);
            (Calls::Doses(Doses::Sparse(listed, &cast_slice(levels)[..entries])), length)
        }
        form if form == DOSES | DENSE => {
            let length = 8 * packed::words_for(samples);
            (Calls::Doses(Doses::Dense(cast_slice(rest.get(..length)?))), length)
        }
        _ => return None,
    };
    Some((Column { calls, counts, flipped: flags & FLIPPED != 0 }, HEADER + length))
}

/// Where each column of a block starts; None if the block ends inside one.
pub fn offsets(words: &[u32], samples: usize) -> Option<Vec<u32>> {
    checked_offsets(words, samples, |_| true)
}

/// Likewise, and None if a column fails the check.
pub fn checked_offsets(
    words: &[u32],
    samples: usize,
    check: impl Fn(&Column) -> bool,
) -> Option<Vec<u32>> {
    let (mut offsets, mut offset) = (Vec::new(), 0);
    while offset < words.len() {
        offsets.push(u32::try_from(offset).ok()?);
        offset += column_at(&words[offset..], samples).filter(|(column, _)| check(column))?.1;
    }
    Some(offsets)
}
