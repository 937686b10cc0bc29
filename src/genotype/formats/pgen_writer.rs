//! Writes simulated genotypes as PGEN, with sparse records for carrier lists.

use std::fs::File;
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::path::Path;

use super::difflist;
use super::pgen::SECTION;
use super::pgen_record::{PLAIN, SPARSE};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::genotype::{Calls, Column, Genotypes};

/// Eight bits a record type, four bytes a record length, and trusted REF alleles.
const LAYOUT: u8 = 0x47;

pub fn write(path: &Path, genotypes: &Genotypes, control: &Control) -> Result<()> {
    let fault = |error| Error::file(path, error);
    let (samples, variants) = (genotypes.samples(), genotypes.variants());
    let mut file = BufWriter::new(File::create(path).map_err(fault)?);
    let mut header = vec![0x6c, 0x1b, 0x10];
    header.extend([variants, samples].into_iter().flat_map(|n| (n as u32).to_le_bytes()));
    header.push(LAYOUT);
    let mut at = (header.len() + 8 * variants.div_ceil(SECTION) + 5 * variants) as u64;
    file.seek(SeekFrom::Start(at)).map_err(fault)?;

    control.begin(variants);
    let mut index = Vec::new();
    for first in (0..variants).step_by(SECTION) {
        header.extend(at.to_le_bytes());
        let mut lengths = Vec::new();
        for variant in first..variants.min(first + SECTION) {
            let (kind, record) = encode(genotypes.column(variant), samples);
            file.write_all(&record).map_err(fault)?;
            index.push(kind);
            lengths.extend((record.len() as u32).to_le_bytes());
            at += record.len() as u64;
            control.advance(1)?;
        }
        index.extend(lengths);
    }
    header.extend(index);
    file.rewind().and_then(|()| file.write_all(&header)).and_then(|()| file.flush()).map_err(fault)
}

fn encode(column: Column, samples: usize) -> (u8, Vec<u8>) {
    if matches!(column.calls, Calls::Lists(..)) && !column.flipped {
        let (mut entries, mut record) = (Vec::new(), Vec::new());
        column.for_each(|sample, code| entries.push((sample as u32, code)));
        entries.sort_unstable();
        difflist::write(&entries, samples, &mut record);
        // PLINK accepts no record that is longer than the plain form, nor a longer list than this.
        if record.len() < samples / 4 && entries.len() <= samples / 8 {
            return (SPARSE, record);
        }
    }
    let mut words = Vec::new();
    column.pack(samples, column.flipped, &mut words);
    (PLAIN, bytemuck::cast_slice(&words)[..samples.div_ceil(4)].to_vec())
}
