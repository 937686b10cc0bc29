//! The byte cursor of the binary formats.

/// Every read gives None past the end, so no file content can cause a panic.
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    pub fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    /// A little-endian integer of `width` bytes.
    #[inline]
    pub fn integer(&mut self, width: usize) -> Option<usize> {
        Some(self.take(width)?.iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte)))
    }

    /// `count` packed values of `width` bits, where the width divides 8 or is 0.
    pub fn bits(&mut self, count: usize, width: usize) -> Option<impl Fn(usize) -> u8 + use<'a>> {
        let bytes = self.take((count * width).div_ceil(8))?;
        let mask = ((1u16 << width) - 1) as u8;
        Some(move |index: usize| {
            bytes.get(index * width / 8).map_or(0, |byte| byte >> (index * width % 8) & mask)
        })
    }
}
