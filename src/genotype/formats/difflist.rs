//! PGEN's sparse lists of samples, and the byte cursor that reads its records.

const GROUP: usize = 64;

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

    #[inline]
    fn varint(&mut self) -> Option<usize> {
        let mut value = 0;
        for shift in [0, 7, 14, 21, 28] {
            let byte = *self.0.split_off_first()?;
            value |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    /// Visits a list's samples in increasing order, each with its code (0 if it has none).
    #[inline]
    pub fn difflist(
        &mut self,
        samples: usize,
        with_codes: bool,
        mut visit: impl FnMut(usize, u8),
    ) -> Option<()> {
        let length = self.varint().filter(|&length| length <= samples)?;
        let (groups, width) = (length.div_ceil(GROUP), id_width(samples));
        let mut starts = Cursor(self.take(groups * width)?);
        self.take(groups.saturating_sub(1))?;
        let code = self.bits(length, if with_codes { 2 } else { 0 })?;
        let mut sample = 0;
        for index in 0..length {
            let next =
                if index % GROUP == 0 { starts.integer(width)? } else { sample + self.varint()? };
            if next >= samples || (index > 0 && next <= sample) {
                return None;
            }
            sample = next;
            visit(sample, code(index));
        }
        Some(())
    }
}

/// Bytes in a sample number. PLINK sizes it to hold the sample count itself.
fn id_width(samples: usize) -> usize {
    samples.max(1).ilog2() as usize / 8 + 1
}

/// Appends the list of `(sample, code)` entries, which are in increasing order.
pub fn write(entries: &[(u32, u8)], samples: usize, out: &mut Vec<u8>) {
    put_varint(entries.len() as u32, out);
    let (mut gaps, mut sizes) = (Vec::new(), Vec::new());
    for group in entries.chunks(GROUP) {
        out.extend(&group[0].0.to_le_bytes()[..id_width(samples)]);
        let before = gaps.len();
        group.windows(2).for_each(|pair| put_varint(pair[1].0 - pair[0].0, &mut gaps));
        sizes.push((gaps.len() - before).saturating_sub(GROUP - 1) as u8);
    }
    sizes.pop();
    out.extend(sizes);
    out.extend(entries.chunks(4).map(|four| four.iter().rev().fold(0, |byte, e| byte << 2 | e.1)));
    out.extend(gaps);
}

fn put_varint(mut value: u32, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}
