//! One line of a VCF.

// pulp enables processor features only for code that is inlined into its entry point.
#![allow(clippy::inline_always)]

use memchr::{memchr, memchr_iter, memchr2};

use super::header::{Header, Wanted};
use super::sink::{NO_ALLELE, Outcome, Sink, Site, text};
use crate::numeric::vectorized;

/// Bytes that are searched at once for calls other than `0/0`.
const STRIDE: usize = 64;
/// Writers round each dosage, so one may pass its ploidy by this much.
const ROUNDING: f64 = 0.01;

pub fn read(line: &[u8], header: &Header, sink: &mut Sink) -> Outcome {
    let mut rest = Some(line.trim_ascii_end());
    if rest.is_some_and(<[u8]>::is_empty) {
        return Ok(());
    }
    let short = "has too few fields; is the file truncated?";
    let mut field = || {
        let bytes = rest.ok_or(short)?;
        let tab = memchr(b'\t', bytes);
        rest = tab.map(|tab| &bytes[tab + 1..]);
        Ok::<_, String>(&bytes[..tab.unwrap_or(bytes.len())])
    };
    let (chrom, position, id) = (text(field()?)?, text(field()?)?, text(field()?)?);
    let (reference, alts) = (text(field()?)?, text(field()?)?.split(',').collect());
    let (_quality, filter, info) = (field()?, text(field()?)?, field()?);
    let position =
        position.parse().map_err(|_| format!("has the position '{position}', not a number"))?;
    let site = Site { chrom, position, id, reference, alts, filter };
    sink.begin(&site)?;
    if sink.samples > 0 {
        let place = |format: &str, key| format.split(':').position(|own| own == key);
        let (format, calls) = (text(field()?)?, rest.ok_or(short)?);
        let count = match (place(format, "GT"), place(format, "DS")) {
            (Some(1..), _) => return Err("has GT in its FORMAT, but not first".into()),
            (genotype, Some(place)) if genotype.is_none() || header.wanted == Wanted::Dosages => {
                dosages(calls, genotype.is_some(), place, sink)?
            }
            (Some(_), _) => hard_calls(calls, format == "GT", sink)?,
            (None, _) => {
                (0..sink.samples).for_each(|sample| sink.absent(sample));
                memchr_iter(b'\t', calls).count() + 1
            }
        };
        let expected = sink.samples;
        if count > expected {
            return Err(format!("has more calls than the header's {expected} samples"));
        } else if count < expected {
            return Err(format!(
                "has {count} calls for {expected} samples; is the file truncated?"
            ));
        }
    }
    let layout = header.consequences.as_ref();
    let consequences = layout.and_then(|layout| Some(layout.by_alt(layout.find(info)?, &site)));
    sink.end(&site, &consequences.unwrap_or_default());
    Ok(())
}

/// Returns the number of calls, or any larger number than the samples.
fn hard_calls(mut text: &[u8], bare: bool, sink: &mut Sink) -> Outcome<usize> {
    vectorized(
        #[inline(always)]
        || {
            let (mut sample, mut alleles) = (0, Vec::new());
            while sample < sink.samples {
                let length = match *text {
                    [a @ b'0'..=b'9', b'/' | b'|', b @ b'0'..=b'9', b'\t' | b':', ..] => sink
                        .call(sample, &[a, b].map(|digit| usize::from(digit - b'0')))
                        .map(|()| 3),
                    _ => genotype(text, &mut alleles)
                        .filter(|_| sink.call(sample, &alleles).is_some()),
                };
                text = &text[length.ok_or_else(|| faulty("genotype", text, sample))?..];
                sample += 1 + if bare { pass_bare(&mut text) } else { pass_references(&mut text) };
                let tab = if text.first() == Some(&b'\t') { Some(0) } else { memchr(b'\t', text) };
                let Some(tab) = tab else { return Ok(sample) };
                text = &text[tab + 1..];
            }
            Ok(usize::MAX)
        },
    )
}

/// Passes the homozygous-REF calls that follow, each with its tab before it, and counts them. Most
/// of an exome is these. The last may be left, since what ends it is not known.
#[inline(always)]
fn pass_bare(text: &mut &[u8]) -> usize {
    let Some(&call @ [b'\t', b'0', b'/' | b'|', b'0']) = text.first_chunk() else { return 0 };
    let call = u32::from_le_bytes(call);
    let (mut count, mut rest) = (0, *text);
    while let Some((run, later)) = rest.split_first_chunk::<STRIDE>() {
        let words: [u32; STRIDE / 4] = bytemuck::cast(*run);
        let others =
            (0..).zip(words).fold(0u32, |bits, (k, word)| bits | u32::from(word != call) << k);
        if others != 0 {
            count += others.trailing_zeros() as usize;
            break;
        }
        (count, rest) = (count + STRIDE / 4, later);
    }
    count -= usize::from(count > 0 && text.get(4 * count) != Some(&b'\t'));
    *text = &text[4 * count..];
    count
}

/// Likewise where samples have further fields. It may stop inside those of a sample that it counted.
#[inline(always)]
fn pass_references(text: &mut &[u8]) -> usize {
    let mut count = 0;
    while let Some(run) = text.first_chunk::<{ STRIDE + 4 }>() {
        let (mut tabs, mut others) = (0u8, 0u8);
        for i in 0..STRIDE {
            let tab = run[i] == b'\t';
            let alleles = (run[i + 1] == b'0') & (run[i + 3] == b'0');
            let marks = ((run[i + 2] == b'/') | (run[i + 2] == b'|')) & (run[i + 4] == b':');
            tabs += u8::from(tab);
            others |= u8::from(tab & !(alleles & marks));
        }
        if others != 0 {
            break;
        }
        (count, *text) = (count + usize::from(tabs), &text[STRIDE..]);
    }
    count
}

/// Reads the call that starts `text`, and returns its length in bytes.
fn genotype(text: &[u8], alleles: &mut Vec<usize>) -> Option<usize> {
    alleles.clear();
    // From VCF 4.4 a call may start with a separator.
    let mut at = usize::from(matches!(text.first(), Some(b'/' | b'|')));
    loop {
        let digits = text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        alleles.push(match digits {
            0 if text.get(at) == Some(&b'.') => NO_ALLELE,
            1..=9 => whole_number(&text[at..at + digits]) as usize,
            _ => return None,
        });
        at += digits.max(1);
        match text.get(at) {
            Some(b'/' | b'|') => at += 1,
            None | Some(b'\t' | b':') => return Some(at),
            Some(_) => return None,
        }
    }
}

/// DS is the field at `place`. A sample without it has its GT, if there is one.
fn dosages(text: &[u8], has_genotype: bool, place: usize, sink: &mut Sink) -> Outcome<usize> {
    let (mut alleles, mut copies) = (Vec::new(), Vec::new());
    let (mut start, mut sample) = (0, 0);
    let mut passed: &[u8] = b"\t";
    for end in memchr_iter(b'\t', text).chain([text.len()]) {
        let own = &text[std::mem::replace(&mut start, end + 1)..end];
        if sample == sink.samples {
            return Ok(usize::MAX);
        }
        sample += 1;
        // Most samples repeat one that carries nothing.
        if own == passed {
            continue;
        }
        if has_genotype {
            genotype(own, &mut alleles).ok_or_else(|| faulty("genotype", own, sample - 1))?;
        }
        let dosage = own.split(|&byte| byte == b':').nth(place).unwrap_or(b".");
        if matches!(dosage, b"." | [b'.', b',', ..]) {
            sink.call(sample - 1, &alleles).ok_or_else(|| faulty("genotype", own, sample - 1))?;
            continue;
        }
        copies.clear();
        copies.extend(dosage.split(|&byte| byte == b',').map(decimal));
        if !add_dosage(sink, sample - 1, &copies, &alleles) {
            return Err(faulty("dosage", dosage, sample - 1));
        }
        if copies.iter().all(|&x| x == 0.0) && (!has_genotype || matches!(alleles[..], [_, 0])) {
            passed = own;
        }
    }
    Ok(sample)
}

/// A call that is written tells the ploidy. False if the dosage cannot be one of this site.
#[inline]
pub fn add_dosage(sink: &mut Sink, sample: usize, copies: &[f64], alleles: &[usize]) -> bool {
    let ploidy = match alleles {
        [] | [NO_ALLELE] => None,
        // Some writers give a haploid call a dosage from 0 to 2.
        [_] if copies.iter().any(|&x| x > 1.0 + ROUNDING) => Some(2),
        _ => Some(alleles.len()),
    };
    let possible = 0.0..=ploidy.unwrap_or(2) as f64 + ROUNDING;
    let valid = copies.len() == sink.alts() && copies.iter().all(|x| possible.contains(x));
    if valid {
        sink.doses(sample, copies, ploidy);
    }
    valid
}

/// NaN if it is not a number.
#[inline]
fn decimal(text: &[u8]) -> f64 {
    match text {
        [digit @ b'0'..=b'9'] => f64::from(digit - b'0'),
        [digit @ b'0'..=b'9', b'.', rest @ ..]
            if rest.len() <= 9 && rest.iter().all(u8::is_ascii_digit) =>
        {
            let scale = 10u32.pow(rest.len() as u32);
            f64::from(digit - b'0') + f64::from(whole_number(rest)) / f64::from(scale)
        }
        _ => str::from_utf8(text).ok().and_then(|text| text.parse().ok()).unwrap_or(f64::NAN),
    }
}

fn whole_number(digits: &[u8]) -> u32 {
    digits.iter().fold(0, |number, digit| 10 * number + u32::from(digit - b'0'))
}

fn faulty(kind: &str, text: &[u8], sample: usize) -> String {
    let length = memchr2(b'\t', b':', text).unwrap_or(text.len()).min(20);
    let expected = if kind == "dosage" {
        "not a number from 0 to 2 for each ALT"
    } else {
        "no call of its alleles"
    };
    let shown = String::from_utf8_lossy(&text[..length]);
    format!("has the {kind} '{shown}' for sample {}: {expected}", sample + 1)
}
