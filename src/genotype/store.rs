//! The calls file of a store's shard, which is used in place through a memory map.
//!
//! All words are little-endian u32: two of magic, the samples, the variants, and then for each
//! block its length in words, its CRC-32 and its words.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use rayon::prelude::*;

use super::column::Calls;
use super::doses::{Doses, NO_LEVEL, TWO};
use super::matrix::Genotypes;
use super::{Absent, MAX_SAMPLES, block, packed};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::memory::{Mapped, Words};

const MAGIC: &[u8; 8] = b"RSVCALL1";

pub fn write(path: &Path, genotypes: &Genotypes, control: &Control) -> Result<()> {
    let fault = |error| Error::file(path, error);
    let mut file = BufWriter::new(File::create(path).map_err(fault)?);
    let mut put = |bytes: &[u8]| file.write_all(bytes).map_err(fault);
    put(MAGIC)?;
    put(bytemuck::cast_slice(&[genotypes.samples() as u32, genotypes.variants() as u32]))?;
    control.begin(genotypes.blocks.len());
    for words in genotypes.blocks.iter().map(Words::get) {
        let bytes = bytemuck::cast_slice(words);
        put(bytemuck::cast_slice(&[words.len() as u32, crc32fast::hash(bytes)]))?;
        put(bytes)?;
        control.advance(1)?;
    }
    file.flush().and_then(|()| file.get_ref().sync_all()).map_err(fault)
}

pub fn open(path: &Path, control: &Control) -> Result<Genotypes> {
    let damaged = || Error::file(path, "the store is truncated or damaged; import it again");
    let map = Mapped::open(path)?;
    let pair = |at: usize| {
        let bytes = map.get(at..at + 8).ok_or_else(damaged)?;
        Ok(bytemuck::pod_read_unaligned::<[u32; 2]>(bytes))
    };
    if !map.starts_with(MAGIC) {
        return Err(damaged());
    }
    let [samples, variants] = pair(8)?.map(|count| count as usize);
    let (mut blocks, mut checksums, mut at) = (Vec::new(), Vec::new(), 16);
    while at < map.len() {
        let [length, checksum] = pair(at)?;
        let start = at + 8;
        at = start + 4 * length as usize;
        control.advance(0)?;
        blocks.push(Words::Mapped(map.clone(), start..at));
        checksums.push(checksum);
    }
    if at > map.len() || samples > MAX_SAMPLES {
        return Err(damaged());
    }
    control.begin(blocks.len());
    let indexed = blocks.into_par_iter().zip(checksums).map(|(words, checksum)| {
        let intact = crc32fast::hash(bytemuck::cast_slice(words.get())) == checksum;
        let offsets = intact.then(|| sound_offsets(words.get(), samples)).flatten();
        control.advance(1)?;
        Ok((words, offsets.ok_or_else(damaged)?))
    });
    let genotypes = Genotypes::indexed(samples, indexed.collect::<Result<_>>()?);
    Some(genotypes).filter(|own| own.variants() == variants).ok_or_else(damaged)
}

/// None unless every entry is of an existing sample and in range, so that no later lookup can fail.
fn sound_offsets(words: &[u32], samples: usize) -> Option<Vec<u32>> {
    let exist = |list: &[u32]| Absent::Listed(list).are_under(samples);
    let in_range = |levels: &[u16]| {
        levels.iter().fold(true, |all, &level| all & ((level <= TWO) | (level == NO_LEVEL)))
    };
    block::checked_offsets(words, samples, |column| match column.calls {
        Calls::Lists([ones, twos], absent) => {
            exist(ones) && exist(twos) && absent.are_under(samples)
        }
        Calls::Packed(words) => (samples..words.len() * 16).all(|i| packed::get(words, i) == 0),
        Calls::Doses(Doses::Sparse(listed, levels)) => exist(listed) && in_range(levels),
        Calls::Doses(Doses::Dense(levels)) => {
            in_range(levels) && levels[samples..].iter().all(|&level| level == 0)
        }
    })
}
