//! One record of a BCF.

use super::cursor::Cursor;
use super::header::{Header, Wanted};
use super::sink::{NO_ALLELE, Outcome, Sink, Site, text};
use super::vcf_record::add_dosage;

const DAMAGED: &str = "is damaged; copy or make the file again";
const FLOAT: usize = 5;
const CHARACTER: usize = 7;
/// Samples that are checked at once for calls other than `0/0`.
const STRIDE: usize = 16;

/// A typed vector: one, or one for each sample.
#[derive(Clone, Copy)]
struct Values<'a> {
    kind: usize,
    /// Bytes in a value, and values in a vector.
    width: usize,
    length: usize,
    bytes: &'a [u8],
}

impl<'a> Values<'a> {
    fn read(cursor: &mut Cursor<'a>, vectors: usize) -> Option<Self> {
        let descriptor = cursor.integer(1)?;
        let (kind, mut length) = (descriptor & 15, descriptor >> 4);
        if length == 15 {
            length = integer(cursor)?;
        }
        let width = match kind {
            0 => 0,
            1 | CHARACTER => 1,
            2 => 2,
            3 | FLOAT => 4,
            _ => return None,
        };
        Some(Self { kind, width, length, bytes: cursor.take(width * length * vectors)? })
    }

    /// The bits of each value of one vector.
    fn bits(self, vector: usize) -> impl Iterator<Item = usize> {
        let size = self.width * self.length;
        let mut cursor = Cursor(&self.bytes[vector * size..][..size]);
        std::iter::from_fn(move || cursor.integer(self.width.max(1)))
    }

    /// A string, without its padding.
    fn string(self) -> &'a [u8] {
        self.bytes.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// An allele k is written as `2 (k + 1)` plus a bit for the phase. The least two numbers of the
    /// type mean no value and no more values.
    fn alleles(self, sample: usize, alleles: &mut Vec<usize>) {
        let least = 1 << (8 * self.width).saturating_sub(1);
        let written = self.bits(sample).take_while(|&bits| bits != least + 1);
        alleles.extend(written.map(|x| if x < 2 || x == least { NO_ALLELE } else { x / 2 - 1 }));
    }
}

/// A typed integer that is not negative.
fn integer(cursor: &mut Cursor) -> Option<usize> {
    let kind = cursor.integer(1).filter(|kind| matches!(kind, 0x11..=0x13))?;
    cursor.integer(1 << (kind - 0x11))
}

struct Record<'a> {
    chrom: &'a str,
    position: u32,
    id: &'a [u8],
    alleles: Vec<&'a [u8]>,
    filter: String,
    consequences: Option<&'a [u8]>,
    genotypes: Option<Values<'a>>,
    dosages: Option<Values<'a>>,
}

pub fn read(bytes: &[u8], header: &Header, sink: &mut Sink) -> Outcome {
    let record = locate(bytes, header).ok_or(DAMAGED)?;
    let mut alleles = record.alleles.iter().map(|allele| text(allele));
    let reference = alleles.next().ok_or(DAMAGED)??;
    let alts: Vec<_> = alleles.collect::<Outcome<_>>()?;
    let site = Site {
        chrom: text(record.chrom.as_bytes())?,
        position: record.position,
        id: text(record.id)?,
        reference,
        alts: if alts.is_empty() { vec!["."] } else { alts },
        filter: text(record.filter.as_bytes())?,
    };
    sink.begin(&site)?;
    let outcome = match (record.genotypes, record.dosages) {
        (calls, Some(values)) if calls.is_none() || header.wanted == Wanted::Dosages => {
            dosages(calls, values, sink)
        }
        (Some(calls), _) => hard_calls(calls, sink),
        (None, _) => (0..sink.samples).try_for_each(|sample| sink.call(sample, &[]).ok_or(sample)),
    };
    outcome.map_err(|i| format!("has a call or dosage for sample {} that cannot be", i + 1))?;
    let both = header.consequences.as_ref().zip(record.consequences);
    sink.end(&site, &both.map(|(layout, value)| layout.by_alt(value, &site)).unwrap_or_default());
    Ok(())
}

fn locate<'a>(bytes: &'a [u8], header: &'a Header) -> Option<Record<'a>> {
    let mut own = Cursor(bytes);
    let (length, _) = (own.integer(4)?, own.integer(4)?);
    let mut shared = Cursor(own.take(length)?);
    let chrom = header.contigs.name(shared.integer(4)?)?;
    let position = (shared.integer(4)? as u32).wrapping_add(1);
    shared.take(8)?;
    let (infos, alleles) = (shared.integer(2)?, shared.integer(2)?);
    let (samples, formats) = (shared.integer(3)?, shared.integer(1)?);
    let mut next = || Values::read(&mut shared, 1);
    let id = next()?.string();
    let alleles = (0..alleles).map(|_| next().map(Values::string)).collect::<Option<_>>()?;
    let filters: Vec<_> =
        next()?.bits(0).map(|key| header.keys.name(key)).collect::<Option<_>>()?;

    let mut consequences = None;
    if let Some(layout) = &header.consequences {
        let wanted = header.keys.number(&layout.key);
        for _ in 0..infos {
            let (key, value) = (integer(&mut shared)?, Values::read(&mut shared, 1)?);
            consequences = (Some(key) == wanted).then(|| value.string()).or(consequences);
        }
    }
    let (mut genotypes, mut dosages) = (None, None);
    for _ in 0..if header.wanted == Wanted::Sites { 0 } else { formats } {
        (samples == header.sample_count()).then_some(())?;
        let (key, values) = (integer(&mut own)?, Values::read(&mut own, samples)?);
        match (header.keys.name(key)?, values.kind) {
            ("GT", 1..=3) => genotypes = Some(values),
            ("DS", FLOAT) => dosages = Some(values),
            ("GT" | "DS", 1..) => return None,
            _ => {}
        }
    }
    let filter = filters.join(";");
    Some(Record { chrom, position, id, alleles, filter, consequences, genotypes, dosages })
}

/// Fails with the sample at fault.
fn hard_calls(calls: Values, sink: &mut Sink) -> Result<(), usize> {
    let mut alleles = Vec::new();
    let mut general = |sample: usize, sink: &mut Sink| {
        alleles.clear();
        calls.alleles(sample, &mut alleles);
        sink.call(sample, &alleles).ok_or(sample)
    };
    if (calls.width, calls.length) != (1, 2) {
        return (0..sink.samples).try_for_each(|sample| general(sample, sink));
    }
    let (runs, _) = calls.bytes.as_chunks::<{ 2 * STRIDE }>();
    for (index, run) in runs.iter().enumerate() {
        if run.iter().fold(0, |any, byte| any | (byte ^ 2)) < 2 {
            continue;
        }
        for (sample, &pair) in (index * STRIDE..).zip(run.as_chunks().0) {
            match pair {
                [2..0x80, 2..0x80] => {
                    sink.call(sample, &pair.map(|x| usize::from(x / 2 - 1))).ok_or(sample)?;
                }
                _ => general(sample, sink)?,
            }
        }
    }
    (runs.len() * STRIDE..sink.samples).try_for_each(|sample| general(sample, sink))
}

/// A sample without a dosage has its call, if there is one.
fn dosages(calls: Option<Values>, values: Values, sink: &mut Sink) -> Result<(), usize> {
    let (mut alleles, mut copies) = (Vec::new(), Vec::new());
    (0..sink.samples).try_for_each(|sample| {
        alleles.clear();
        calls.inspect(|calls| calls.alleles(sample, &mut alleles));
        copies.clear();
        // No value and no more values are both NaNs.
        let written = values.bits(sample).map(|bits| f64::from(f32::from_bits(bits as u32)));
        copies.extend(written.take_while(|x| !x.is_nan()));
        let valid = if copies.is_empty() {
            sink.call(sample, &alleles).is_some()
        } else {
            add_dosage(sink, sample, &copies, &alleles)
        };
        valid.then_some(()).ok_or(sample)
    })
}
