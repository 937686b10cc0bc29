//! BGEN 1.1 to 1.3: the header, and the place of each record. The first allele is read as REF.

use std::path::Path;

use libdeflater::Decompressor;
use rayon::prelude::*;

use super::bgen_record;
use super::cursor::Cursor;
use super::sink::{Decoded, Outcome, Sink, Site, check_samples, text};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::genotype::block;
use crate::memory::Mapped;

const DAMAGED: &str = "is truncated or damaged; copy or make the file again";
/// The most that one record's probabilities may take once they are inflated.
const MAX_RECORD: usize = 1 << 30;
const ZLIB: usize = 1;
const ZSTD: usize = 2;

#[derive(Clone, Copy)]
struct Format {
    samples: usize,
    layout: usize,
    compression: usize,
}

pub struct Bgen {
    pub samples: usize,
    /// Empty if the file has none.
    pub names: Vec<String>,
    pub decoded: Decoded,
}

struct Record<'a> {
    site: Site<'a>,
    stored: &'a [u8],
    /// Of the probabilities once they are inflated.
    length: usize,
}

pub fn read(path: &Path, control: &Control) -> Result<Bgen> {
    let map = Mapped::open(path)?;
    let (format, count, names, mut cursor) = header(&map).map_err(|e| Error::file(path, e))?;
    let fault = |index: usize, cause| Error::file(path, format!("record {} {cause}", index + 1));
    let (step, mut decoded) = (block::usual_size(8 * format.samples), Decoded::default());
    // Records are found a wave at a time, so that the file is read once, in order.
    let wave = 16 * step;
    control.begin(count);
    for first in (0..count).step_by(wave) {
        let start = map.len() - cursor.0.len();
        let records = (first..count.min(first + wave))
            .map(|index| Ok((index, record(&mut cursor, format).map_err(|e| fault(index, e))?)));
        let records: Vec<_> = records.collect::<Result<_>>()?;
        let tools = || (Sink::new(format.samples), Inflater::default());
        let parts = records.par_chunks(step).map_init(tools, |(sink, inflater), records| {
            control.advance(records.len())?;
            for (index, record) in records {
                decode(record, format, inflater, sink).map_err(|cause| fault(*index, cause))?;
            }
            Ok(sink.take())
        });
        for part in parts.collect::<Vec<Result<_>>>() {
            decoded.append(part?);
        }
        decoded.keep(control)?;
        map.release(start..map.len() - cursor.0.len());
    }
    if !cursor.0.is_empty() {
        return Err(Error::file(path, format!("has more than the {count} records that it states")));
    }
    Ok(Bgen { samples: format.samples, names, decoded })
}

/// Also gives the number of records, the sample names, and a cursor at the first record.
fn header(file: &[u8]) -> Outcome<(Format, usize, Vec<String>, Cursor<'_>)> {
    let mut cursor = Cursor(file);
    let mut field = || cursor.integer(4).ok_or(DAMAGED);
    let (offset, length, count, samples) = (field()?, field()?, field()?, field()?);
    if !matches!(cursor.take(4), Some(b"bgen" | [0, 0, 0, 0])) {
        return Err("not a BGEN file: its first bytes are wrong".into());
    }
    let free = length.checked_sub(20).and_then(|length| cursor.take(length));
    let flags = free.and_then(|_| cursor.integer(4)).ok_or(DAMAGED)?;
    let format = Format { samples, layout: flags >> 2 & 15, compression: flags & 3 };
    if !matches!(format.layout, 1 | 2) || format.compression > ZSTD {
        return Err("is not BGEN 1.1 to 1.3; convert it with qctool or plink2".into());
    }
    check_samples(samples)?;
    let mut names = Vec::new();
    if flags >> 31 == 1 {
        cursor.integer(4).and(cursor.integer(4)).filter(|&n| n == samples).ok_or(DAMAGED)?;
        for _ in 0..samples {
            names.push(name(&mut cursor, 2)?.to_owned());
        }
    }
    Ok((format, count, names, Cursor(file.get(offset + 4..).ok_or(DAMAGED)?)))
}

/// Text after its length, which takes `width` bytes.
fn name<'a>(cursor: &mut Cursor<'a>, width: usize) -> Outcome<&'a str> {
    text(cursor.integer(width).and_then(|length| cursor.take(length)).ok_or(DAMAGED)?)
}

fn record<'a>(cursor: &mut Cursor<'a>, format: Format) -> Outcome<Record<'a>> {
    let old = format.layout == 1;
    if old && cursor.integer(4) != Some(format.samples) {
        return Err(DAMAGED.into());
    }
    let (id, rsid, chrom) = (name(cursor, 2)?, name(cursor, 2)?, name(cursor, 2)?);
    let position = cursor.integer(4).ok_or(DAMAGED)? as u32;
    let alleles =
        if old { 2 } else { cursor.integer(2).filter(|&count| count > 1).ok_or(DAMAGED)? };
    let reference = name(cursor, 4)?;
    let alts = (1..alleles).map(|_| name(cursor, 4)).collect::<Outcome<_>>()?;
    let id = if matches!(rsid, "" | ".") { id } else { rsid };

    let plain = format.compression == 0;
    let count = if old && plain { Some(6 * format.samples) } else { cursor.integer(4) };
    let mut stored = Cursor(count.and_then(|count| cursor.take(count)).ok_or(DAMAGED)?);
    let length = match (plain, old) {
        (true, _) => stored.0.len(),
        (false, true) => 6 * format.samples,
        (false, false) => stored.integer(4).ok_or(DAMAGED)?,
    };
    if length > MAX_RECORD {
        return Err("is over 1 GiB long, which is the limit".into());
    }
    let site = Site { chrom, position, id, reference, alts, filter: "." };
    Ok(Record { site, stored: stored.0, length })
}

#[derive(Default)]
struct Inflater {
    zlib: Decompressor,
    zstd: zstd::bulk::Decompressor<'static>,
    buffer: Vec<u8>,
}

fn decode(record: &Record, format: Format, inflater: &mut Inflater, sink: &mut Sink) -> Outcome {
    let mut bytes = record.stored;
    if format.compression != 0 {
        if inflater.buffer.len() < record.length {
            // Pages of a new buffer cost nothing until they are filled, whatever length is claimed.
            inflater.buffer = vec![0; record.length];
        }
        let target = &mut inflater.buffer[..record.length];
        let written = match format.compression {
            ZLIB => inflater.zlib.zlib_decompress(bytes, target).ok(),
            _ => inflater.zstd.decompress_to_buffer(bytes, target).ok(),
        };
        bytes =
            written.filter(|&written| written == record.length).map(|_| target).ok_or(DAMAGED)?;
    }
    sink.begin(&record.site)?;
    let read = if format.layout == 1 { bgen_record::triples } else { bgen_record::packed };
    read(bytes, sink).ok_or(DAMAGED)?;
    sink.end(&record.site, &[]);
    Ok(())
}
