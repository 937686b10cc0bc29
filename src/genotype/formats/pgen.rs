//! PLINK 2 `.pgen`: the header, which places every record.

use std::path::Path;

use super::bed;
use super::cursor::Cursor;
use super::pgen_record::{DOSAGES, Decoder, EVERY_DOSAGE, Records};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::genotype::Genotypes;
use crate::memory::Mapped;

/// Records in each section of the header.
pub const SECTION: usize = 1 << 16;
/// PLINK's own limit.
const MAX_ALTS: u32 = 254;

/// `alts` has the number of ALT alleles of each record. Each ALT becomes a column.
pub fn read(path: &Path, samples: usize, alts: &[u32], control: &Control) -> Result<Genotypes> {
    let map = Mapped::open(path)?;
    if map.get(2) == Some(&1) && alts.iter().all(|&count| count == 1) {
        return bed::read(path, samples, alts.len(), control);
    }
    if alts.iter().any(|count| !(1..=MAX_ALTS).contains(count)) {
        return Err(Error::file(path, format!("its .pvar has a site with over {MAX_ALTS} ALTs")));
    }
    let records = locate(&map, samples, alts.len()).map_err(|cause| Error::file(path, cause))?;
    if records.kinds.iter().zip(alts).any(|(kind, &alts)| kind & DOSAGES != 0 && alts > 1) {
        let cause = "has dosages at a site with several ALTs, which PGEN does not yet define";
        return Err(Error::file(path, cause));
    }
    Genotypes::build(samples, alts.len(), control, |range, block| {
        let mut decoder = Decoder::new(&records, samples);
        for index in range.clone() {
            decoder.decode(index, alts[index] as usize, block).ok_or_else(|| {
                let cause = "is damaged, or does not match the .pvar; make the files again";
                Error::file(path, format!("record {} {cause}", index + 1))
            })?;
        }
        map.release(records.starts[range.start]..records.starts[range.end]);
        Ok(())
    })
}

fn locate(file: &[u8], samples: usize, count: usize) -> std::result::Result<Records<'_>, String> {
    let truncated = || "is truncated or damaged; copy or make it again".to_owned();
    let [0x6c, 0x1b, mode, rest @ ..] = file else {
        return Err("not a PLINK .pgen file: its first bytes are wrong".into());
    };
    let mut cursor = Cursor(rest);
    let mut field = |width| cursor.integer(width).ok_or_else(truncated);
    let (stated_records, stated_samples, layout) = (field(4)?, field(4)?, field(1)?);
    if (stated_records, stated_samples) != (count, samples) {
        return Err(format!(
            "has {stated_samples} samples and {stated_records} variants, but its .psam and .pvar \
             list {samples} and {count}. Use the three files that were made together"
        ));
    }
    let (kinds, starts) = match mode {
        0x02..=0x04 => {
            // The later modes add two bytes a sample for the dosage, and two more for its phase.
            let width = samples.div_ceil(4) + 2 * usize::from(mode - 2) * samples;
            let first = 12 + if layout >> 6 == 3 { count.div_ceil(8) } else { 0 };
            let kind = if *mode == 2 { 0 } else { EVERY_DOSAGE };
            (vec![kind; count], (0..=count).map(|index| first + index * width).collect())
        }
        0x10 if layout & 15 < 8 => variable_width(cursor, layout, count).ok_or_else(truncated)?,
        _ => return Err("has an unknown layout; rewrite it with `plink2 --make-pgen`".into()),
    };
    if count > 0 && starts[count] != file.len() {
        return Err(truncated());
    }
    Ok(Records { file, kinds, starts })
}

/// The type of each record, and where each starts and the last ends.
fn variable_width(
    mut cursor: Cursor,
    layout: usize,
    count: usize,
) -> Option<(Vec<u8>, Vec<usize>)> {
    let kind_bits = if layout & 4 == 0 { 4 } else { 8 };
    let mut offsets = Cursor(cursor.take(8 * count.div_ceil(SECTION))?);
    let (mut kinds, mut starts) = (Vec::with_capacity(count), Vec::with_capacity(count + 1));
    let mut at = 0;
    for first in (0..count).step_by(SECTION) {
        let size = SECTION.min(count - first);
        let offset = offsets.integer(8)?;
        if first > 0 && offset != at {
            return None;
        }
        at = offset;
        kinds.extend((0..size).map(cursor.bits(size, kind_bits)?));
        for _ in 0..size {
            starts.push(at);
            at = at.checked_add(cursor.integer((layout & 3) + 1)?)?;
        }
        // Allele counts repeat the .pvar, and provisional-REF flags do not affect calls.
        cursor.take(size * (layout >> 4 & 3))?;
        cursor.take(if layout >> 6 == 3 { size.div_ceil(8) } else { 0 })?;
    }
    starts.push(at);
    Some((kinds, starts))
}
