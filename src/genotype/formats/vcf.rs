//! VCF and BCF files: the division of their records among threads.

use std::path::Path;

use memchr::memchr;
use rayon::prelude::*;

use super::cursor::Cursor;
use super::header::{Header, Wanted};
use super::inflate::{BATCH, Inflater};
use super::sink::{Decoded, Outcome, Sink};
use super::{bcf_record, vcf_record};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::memory::Mapped;

/// Bytes for one task.
const PIECE: usize = 1 << 20;
/// A million samples with a kilobyte each.
const MAX_RECORD: usize = 1 << 30;
const BCF_MAGIC: &[u8] = b"BCF\x02";

/// The sample names, and the records.
pub fn read(path: &Path, wanted: Wanted, control: &Control) -> Result<(Vec<String>, Decoded)> {
    let map = Mapped::open(path)?;
    let mut inflater = Inflater::new(&map);
    let mut reader =
        Reader { header: Header::new(wanted), binary: false, decoded: Decoded::default(), done: 0 };
    let (mut buffer, mut held) = (Vec::new(), 0);
    control.begin(map.len());
    loop {
        // A long record doubles the batch, so that it is not searched again and again.
        let needed = held + held.clamp(BATCH, MAX_RECORD / 8);
        if buffer.len() < needed {
            let mut larger = vec![0; needed + BATCH / 4];
            larger[..held].copy_from_slice(&buffer[..held]);
            buffer = larger;
        }
        let start = map.len() - inflater.remaining();
        let added =
            inflater.fill(&mut buffer[held..needed]).map_err(|cause| Error::file(path, cause))?;
        let mut rest = &buffer[..held + added];
        reader.consume(&mut rest, added == 0).map_err(|cause| {
            let unit = if reader.binary { "record" } else { "line" };
            Error::file(path, format!("{unit} {} {cause}", reader.done + 1))
        })?;
        let used = held + added - rest.len();
        held = rest.len();
        buffer.copy_within(used..used + held, 0);
        let end = map.len() - inflater.remaining();
        map.release(start..end);
        reader.decoded.keep(control)?;
        control.advance(end - start)?;
        if added == 0 {
            break;
        }
    }
    let samples = reader.header.samples;
    Ok((samples.ok_or_else(|| Error::file(path, "not a VCF: no #CHROM line"))?, reader.decoded))
}

struct Reader {
    header: Header,
    binary: bool,
    decoded: Decoded,
    /// Lines, or a BCF's records, that were read without fault.
    done: usize,
}

impl Reader {
    /// Takes the whole records from the start of `bytes`.
    fn consume(&mut self, bytes: &mut &[u8], at_end: bool) -> Outcome {
        self.read_header(bytes, at_end)?;
        if self.header.samples.is_some() {
            let next = || if self.binary { take_record(bytes) } else { take_line(bytes, at_end) };
            let records: Vec<&[u8]> = std::iter::from_fn(next).collect();
            self.read_records(&records)?;
        }
        match bytes.len() {
            1.. if at_end => Err("is cut short; copy or make the file again".into()),
            MAX_RECORD.. => Err("is over 1 GiB long, which is the limit".into()),
            _ => Ok(()),
        }
    }

    fn read_header(&mut self, bytes: &mut &[u8], at_end: bool) -> Outcome {
        if self.header.samples.is_none() && self.done == 0 && bytes.starts_with(BCF_MAGIC) {
            self.binary = true;
            let mut cursor = Cursor(bytes);
            let length = cursor.take(BCF_MAGIC.len() + 1).and_then(|_| cursor.integer(4));
            if let Some(text) = length.and_then(|length| cursor.take(length)) {
                let mut lines = text.split(|byte| b"\n\0".contains(byte));
                let whole = lines.try_for_each(|line| self.header.add_line(line));
                whole.map_err(|cause| format!("follows a header line that {cause}"))?;
                self.header.samples.as_ref().ok_or("follows a header with no #CHROM line")?;
                *bytes = cursor.0;
            }
        }
        while !self.binary && self.header.samples.is_none() {
            let Some(line) = take_line(bytes, at_end) else { break };
            self.header.add_line(line)?;
            self.done += 1;
        }
        Ok(())
    }

    fn read_records(&mut self, records: &[&[u8]]) -> Outcome {
        let mut size = 0;
        let pieces = records.split_inclusive(|record| {
            size = size % PIECE + record.len();
            size >= PIECE
        });
        let (header, parse) =
            (&self.header, if self.binary { bcf_record::read } else { vcf_record::read });
        let pieces = pieces.collect::<Vec<_>>().into_par_iter();
        let read = |sink: &mut Sink, piece: &[&[u8]]| {
            let mut numbered = piece.iter().enumerate();
            numbered.try_for_each(|(k, record)| parse(record, header, sink).map_err(|e| (k, e)))?;
            Ok((piece.len(), sink.take()))
        };
        let outcomes: Vec<_> = pieces.map_init(|| Sink::new(header.sample_count()), read).collect();
        for outcome in outcomes {
            let (count, decoded) = outcome.map_err(|(before, cause): (usize, String)| {
                self.done += before;
                cause
            })?;
            self.done += count;
            self.decoded.append(decoded);
        }
        Ok(())
    }
}

/// The last line of a file may lack its line break.
fn take_line<'a>(text: &mut &'a [u8], at_end: bool) -> Option<&'a [u8]> {
    let last = (at_end && !text.is_empty()).then_some(text.len());
    text.split_off(..memchr(b'\n', text).map(|at| at + 1).or(last)?)
}

/// A BCF record starts with the lengths of its two parts.
fn take_record<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let mut cursor = Cursor(bytes);
    bytes.split_off(..8 + cursor.integer(4)? + cursor.integer(4)?)
}
