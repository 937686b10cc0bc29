//! The text of a plain, gzip or BGZF file, a batch at a time. BGZF is inflated in parallel.

use std::io::Read;

use flate2::bufread::MultiGzDecoder;
use libdeflater::Decompressor;
use rayon::prelude::*;

/// A batch stays in the last-level cache between being inflated and being parsed.
pub const BATCH: usize = 8 << 20;
const MAX_BLOCK: usize = 1 << 16;
const DAMAGED: &str = "the compressed data is truncated or damaged; copy the file again";

pub enum Inflater<'a> {
    Plain(&'a [u8]),
    Gzip(Box<MultiGzDecoder<&'a [u8]>>),
    Bgzf(&'a [u8]),
}

impl<'a> Inflater<'a> {
    pub fn new(file: &'a [u8]) -> Self {
        if block_size(file).is_some() {
            Self::Bgzf(file)
        } else if file.starts_with(&[0x1f, 0x8b]) {
            Self::Gzip(Box::new(MultiGzDecoder::new(file)))
        } else {
            Self::Plain(file)
        }
    }

    /// Bytes of the file that are not yet read.
    pub fn remaining(&self) -> usize {
        match self {
            Self::Plain(rest) | Self::Bgzf(rest) => rest.len(),
            Self::Gzip(decoder) => decoder.get_ref().len(),
        }
    }

    /// Fills most of `out`, which holds a batch. Returns how much, and 0 at the end.
    pub fn fill(&mut self, out: &mut [u8]) -> Result<usize, &'static str> {
        match self {
            Self::Plain(rest) => fill_from(rest, out),
            Self::Gzip(decoder) => fill_from(decoder, out),
            Self::Bgzf(rest) => inflate_blocks(rest, out),
        }
    }
}

fn fill_from(reader: &mut impl Read, out: &mut [u8]) -> Result<usize, &'static str> {
    let mut filled = 0;
    loop {
        match reader.read(&mut out[filled..]).map_err(|_| DAMAGED)? {
            count if count == 0 || filled + count == out.len() => return Ok(filled + count),
            count => filled += count,
        }
    }
}

/// The compressed size of the BGZF block at the start of `bytes`.
fn block_size(bytes: &[u8]) -> Option<usize> {
    let [0x1f, 0x8b, 8, 4, _, _, _, _, _, _, _, _, b'B', b'C', 2, 0, low, high, ..] = *bytes else {
        return None;
    };
    Some(usize::from(u16::from_le_bytes([low, high])) + 1)
}

fn inflate_blocks(rest: &mut &[u8], mut out: &mut [u8]) -> Result<usize, &'static str> {
    let (mut jobs, mut filled) = (Vec::new(), 0);
    while !rest.is_empty() && out.len() >= MAX_BLOCK {
        let block = block_size(rest).and_then(|size| rest.split_off(..size)).ok_or(DAMAGED)?;
        let size = u32::from_le_bytes(*block.last_chunk().ok_or(DAMAGED)?) as usize;
        // A file cut between two blocks is valid gzip. Only the empty last block shows it whole.
        if rest.is_empty() && size > 0 {
            return Err("the BGZF end marker is missing, so the file is truncated; copy it again");
        }
        jobs.push((block, out.split_off_mut(..size).ok_or(DAMAGED)?));
        filled += size;
    }
    jobs.into_par_iter().try_for_each_init(
        Decompressor::new,
        |decompressor, (block, target)| {
            let written = decompressor.gzip_decompress(block, target);
            if written == Ok(target.len()) { Ok(()) } else { Err(DAMAGED) }
        },
    )?;
    Ok(filled)
}
