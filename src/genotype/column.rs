//! One variant's calls.

use super::absent::Absent;
use super::doses::{self, Doses, LEVELS};
use super::packed;

/// The code of a missing call. Codes 0, 1 and 2 are copies of the counted allele.
pub const MISSING: u8 = 3;

/// How many samples have each code other than 0. Every dosage over 0 is among the `ones`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub ones: u32,
    pub twos: u32,
    pub missing: u32,
}

impl Counts {
    pub fn copies(self) -> usize {
        self.ones as usize + 2 * self.twos as usize
    }

    pub fn entries(self) -> usize {
        self.ones as usize + self.twos as usize + self.missing as usize
    }

    pub fn called(self, samples: usize) -> usize {
        samples - self.missing as usize
    }

    /// The counts of the other allele.
    pub fn flip(self, samples: usize) -> Self {
        Self { twos: (samples - self.entries()) as u32, ..self }
    }
}

#[derive(Clone, Copy)]
pub enum Calls<'a> {
    /// The samples with code 1 and with code 2, each in increasing order, and those with no call.
    Lists([&'a [u32]; 2], Absent<'a>),
    /// Two bits a sample, low bits first, padded with zeros.
    Packed(&'a [u32]),
    /// Only where some dosage is not a whole number.
    Doses(Doses<'a>),
}

#[derive(Clone, Copy)]
pub struct Column<'a> {
    pub calls: Calls<'a>,
    pub counts: Counts,
    /// The counted allele is REF, because ALT is the more frequent in the file.
    pub flipped: bool,
}

impl Column<'_> {
    /// Visits each sample whose code is not 0, with its code. A dosage is rounded.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(usize, u8)) {
        match self.calls {
            Calls::Lists(lists, absent) => {
                for (code, samples) in (1..).zip(lists) {
                    for &sample in samples {
                        visit(sample as usize, code);
                    }
                }
                absent.for_each(|sample| visit(sample, MISSING));
            }
            Calls::Packed(words) => packed::for_each(words, visit),
            Calls::Doses(doses) => doses.for_each(|sample, level| {
                if let code @ 1.. = doses::code(level) {
                    visit(sample, code);
                }
            }),
        }
    }

    /// Visits each sample whose level is not 0, with its level.
    #[inline]
    pub fn for_each_level(&self, mut visit: impl FnMut(usize, u16)) {
        match self.calls {
            Calls::Doses(doses) => doses.for_each(visit),
            _ => self.for_each(|sample, code| visit(sample, LEVELS[usize::from(code)])),
        }
    }

    /// The level of ALT in every sample.
    pub fn alt_levels(&self, samples: usize) -> Vec<u16> {
        let of_alt = |level| if self.flipped { doses::flip(level) } else { level };
        let mut levels = vec![of_alt(0); samples];
        self.for_each_level(|sample, level| levels[sample] = of_alt(level));
        levels
    }

    pub fn has_doses(&self) -> bool {
        matches!(self.calls, Calls::Doses(_))
    }

    /// Writes the column in packed form, counting the other allele if `flip`.
    pub fn pack(&self, samples: usize, flip: bool, words: &mut Vec<u32>) {
        words.clear();
        if let Calls::Packed(own) = self.calls {
            words.extend_from_slice(own);
        } else {
            words.resize(packed::words_for(samples), 0);
            self.for_each(|sample, code| packed::set(words, sample, code));
        }
        if flip {
            packed::flip(words, samples);
        }
    }
}
