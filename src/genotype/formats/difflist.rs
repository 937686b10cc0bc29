//! PGEN's sparse lists of samples.

use super::cursor::Cursor;

const GROUP: usize = 64;

/// Visits a list a group at a time: its samples in increasing order, and their packed codes if it
/// has any. None if it is malformed.
#[inline]
pub fn read_groups(
    cursor: &mut Cursor,
    samples: usize,
    with_codes: bool,
    mut visit: impl FnMut(&[u32], &[u8]),
) -> Option<()> {
    let length = varint(cursor).filter(|&length| length <= samples)?;
    let (groups, width) = (length.div_ceil(GROUP), id_width(samples));
    let mut starts = Cursor(cursor.take(groups * width)?);
    cursor.take(groups.saturating_sub(1))?;
    let mut codes = cursor.take(if with_codes { length.div_ceil(4) } else { 0 })?.chunks(GROUP / 4);
    let (mut group, mut least) = ([0; GROUP], 0);
    for first in (0..length).step_by(GROUP) {
        let start = starts.integer(width).filter(|&start| start >= least)?;
        let group = &mut group[..GROUP.min(length - first)];
        least = add_gaps(cursor, start, group).filter(|&last| last < samples)? + 1;
        visit(group, codes.next().unwrap_or_default());
    }
    Some(())
}

/// Visits each sample with its code, which is 0 if the list has none.
#[inline]
pub fn read(
    cursor: &mut Cursor,
    samples: usize,
    with_codes: bool,
    mut visit: impl FnMut(usize, u8),
) -> Option<()> {
    read_groups(cursor, samples, with_codes, |group, codes| {
        for (k, &sample) in group.iter().enumerate() {
            visit(sample as usize, codes.get(k / 4).map_or(0, |byte| byte >> (k % 4 * 2) & 3));
        }
    })
}

/// Fills a group from its first sample and the gaps that follow, and returns the last sample.
///
/// It goes byte by byte with no branch on a gap's length, which no processor could predict.
#[inline]
fn add_gaps(cursor: &mut Cursor, start: usize, group: &mut [u32]) -> Option<usize> {
    group[0] = start as u32;
    let (mut sample, mut place, mut shift, mut used) = (start as u64, 1, 0u32, 0);
    let (mut shifts, mut stalled) = (0, false);
    while place < group.len() {
        let byte = *cursor.0.get(used)?;
        let more = u32::from(byte >> 7);
        sample = sample.wrapping_add(u64::from(byte & 0x7f).wrapping_shl(shift));
        group[place] = sample as u32;
        (shifts, stalled) = (shifts | shift, stalled | (byte == 0));
        shift = shift.wrapping_add(7) & more.wrapping_neg();
        (place, used) = (place + 1 - more as usize, used + 1);
    }
    cursor.take(used)?;
    (shifts < 32 && !stalled).then_some(sample as usize)
}

fn varint(cursor: &mut Cursor) -> Option<usize> {
    let mut value = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = cursor.integer(1)?;
        value |= (byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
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
