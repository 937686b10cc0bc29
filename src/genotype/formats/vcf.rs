//! VCF: the header, and the division of the records among threads.

use std::path::Path;
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memrchr};
use rayon::prelude::*;

use super::inflate::{BATCH, Inflater};
use super::vcf_record::Parser;
use super::{map, release};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::genotype::Genotypes;

/// Text for one task.
const PIECE: usize = 512 << 10;
/// A million samples with a kilobyte each.
const MAX_LINE: usize = 1 << 30;

pub struct Vcf {
    pub samples: Vec<String>,
    /// A tab-separated line for each ALT: chrom, pos, id, ref, alt, filter, ALT count, called alleles.
    pub sites: Vec<u8>,
    pub genotypes: Genotypes,
}

pub fn read(path: &Path, control: &Control) -> Result<Vcf> {
    let map = map(path)?;
    let mut inflater = Inflater::new(&map);
    let mut reader = Reader::default();
    let (mut buffer, mut held) = (Vec::new(), 0);
    control.begin(map.len());
    loop {
        buffer.resize(buffer.len().max(held + BATCH), 0);
        let start = map.len() - inflater.remaining();
        let added = inflater.fill(&mut buffer[held..]).map_err(|cause| Error::file(path, cause))?;
        let last_break = memrchr(b'\n', &buffer[held..held + added]).map(|at| held + at + 1);
        let whole = if added == 0 { held } else { last_break.unwrap_or(0) };
        let outcome = reader.consume(&buffer[..whole]);
        buffer.copy_within(whole..held + added, 0);
        held = held + added - whole;
        outcome
            .and_then(|()| if held > MAX_LINE { Err("is over 1 GiB long".into()) } else { Ok(()) })
            .map_err(|cause| Error::file(path, format!("line {} {cause}", reader.lines + 1)))?;
        let end = map.len() - inflater.remaining();
        release(&map, start..end);
        control.advance(end - start)?;
        if added == 0 {
            break;
        }
    }
    let samples = reader.samples.ok_or_else(|| Error::file(path, "not a VCF: no #CHROM line"))?;
    let genotypes = Genotypes::new(samples.len(), reader.blocks);
    Ok(Vcf { samples, sites: reader.sites, genotypes })
}

#[derive(Default)]
struct Reader {
    /// None until the `#CHROM` line.
    samples: Option<Vec<String>>,
    sites: Vec<u8>,
    blocks: Vec<Arc<[u32]>>,
    /// Lines read without fault.
    lines: usize,
}

impl Reader {
    /// Reads whole lines.
    fn consume(&mut self, mut text: &[u8]) -> std::result::Result<(), String> {
        while self.samples.is_none() && !text.is_empty() {
            self.samples = header_line(take_lines(&mut text, 0))?;
            self.lines += 1;
        }
        let samples = self.samples.as_ref().map_or(0, Vec::len);
        let pieces: Vec<_> =
            std::iter::from_fn(|| (!text.is_empty()).then(|| take_lines(&mut text, PIECE)))
                .collect();
        let parsed: Vec<_> = pieces.into_par_iter().map(|piece| parse(piece, samples)).collect();
        for (parser, lines, outcome) in parsed {
            self.lines += lines;
            outcome?;
            self.sites.extend(parser.sites);
            self.blocks.push(parser.block.finish());
        }
        Ok(())
    }
}

/// Splits off the text up to the first line break after `least` bytes.
fn take_lines<'a>(text: &mut &'a [u8], least: usize) -> &'a [u8] {
    let found = text.get(least..).and_then(|rest| memchr(b'\n', rest));
    let (lines, rest) = text.split_at(found.map_or(text.len(), |at| least + at + 1));
    *text = rest;
    lines
}

/// The sample names, if this is the last line of the header.
fn header_line(line: &[u8]) -> std::result::Result<Option<Vec<String>>, String> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    if line.is_empty() || line.starts_with(b"##") {
        return Ok(None);
    }
    if !line.starts_with(b"#CHROM\t") {
        return Err(
            "is not the tab-separated #CHROM line that must come before a VCF's records".into()
        );
    }
    let names = str::from_utf8(line).map_err(|_| "has sample names that are not UTF-8")?;
    Ok(Some(names.split('\t').skip(9).map(str::to_owned).collect()))
}

/// Also returns the number of lines before the end or the fault.
fn parse(piece: &[u8], samples: usize) -> (Parser, usize, std::result::Result<(), String>) {
    let mut parser = Parser::new(samples);
    let unterminated = (!piece.ends_with(b"\n")).then_some(piece.len());
    let (mut start, mut lines) = (0, 0);
    let outcome = memchr_iter(b'\n', piece).chain(unterminated).try_for_each(|end| {
        let line = piece[start..end].trim_ascii_end();
        if !line.is_empty() {
            parser.record(line)?;
        }
        (start, lines) = (end + 1, lines + 1);
        Ok(())
    });
    (parser, lines, outcome)
}
