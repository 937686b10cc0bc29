//! The GT calls of one VCF record.

use std::io::Write;

use memchr::memchr;

use crate::genotype::{Block, Carriers};

pub struct Parser {
    pub block: Block,
    pub sites: Vec<u8>,
    samples: usize,
    alts: Vec<Carriers>,
    /// How often each allele is written in the current record, REF first.
    written: Vec<usize>,
}

impl Parser {
    pub fn new(samples: usize) -> Self {
        let block = Block::new(samples);
        Self { block, sites: Vec::new(), samples, alts: Vec::new(), written: Vec::new() }
    }

    pub fn record(&mut self, line: &[u8]) -> Result<(), String> {
        let mut fields = line.splitn(10, |&byte| byte == b'\t');
        let mut field = || {
            let bytes = fields.next().ok_or("has too few fields; is the file truncated?")?;
            Ok::<_, String>(bytes)
        };
        let text = |bytes| str::from_utf8(bytes).map_err(|_| "is not UTF-8 text");
        let (chrom, position, id) = (text(field()?)?, text(field()?)?, text(field()?)?);
        let (reference, alts) = (text(field()?)?, text(field()?)?);
        let (_quality, filter, _info) = (field()?, text(field()?)?, field()?);
        let position: u32 =
            position.parse().map_err(|_| format!("has the position '{position}', not a number"))?;

        let count = alts.split(',').count();
        self.alts.resize_with(count, Carriers::default);
        self.alts.iter_mut().for_each(Carriers::clear);
        self.written.clear();
        self.written.resize(count + 1, 0);
        if self.samples > 0 {
            let (format, calls) = (text(field()?)?, field()?);
            if format.split(':').next() == Some("GT") {
                self.calls(calls, is_sex_chromosome(chrom))?;
            } else if format.split(':').any(|key| matches!(key, "DS" | "GT")) {
                return Err("does not start its FORMAT with GT; only hard calls can be read".into());
            } else {
                (0..self.samples).for_each(|i| Carriers::add_call(&mut self.alts, i, None));
            }
        }
        let called: usize = self.written.iter().sum();
        for (index, (alt, carriers)) in alts.split(',').zip(&self.alts).enumerate() {
            self.block.push(carriers);
            let copies = self.written[index + 1];
            writeln!(
                self.sites,
                "{chrom}\t{position}\t{id}\t{reference}\t{alt}\t{filter}\t{copies}\t{called}"
            )
            .expect("writing to memory");
        }
        Ok(())
    }

    fn calls(&mut self, mut text: &[u8], sex_chromosome: bool) -> Result<(), String> {
        let expected = self.samples;
        let mut sample = 0;
        loop {
            let skipped = reference_run(text);
            self.written[0] += 2 * skipped;
            sample += skipped;
            text = &text[4 * skipped..];
            if sample >= expected {
                return Err(format!("has more calls than the header's {expected} samples"));
            }
            let (call, length) = self.call(text, sex_chromosome).ok_or_else(|| {
                let shown = text.split(|byte| b"\t:".contains(byte)).next().unwrap_or_default();
                let shown = String::from_utf8_lossy(&shown[..shown.len().min(20)]);
                format!(
                    "has the genotype '{shown}' for sample {}: no call of its alleles",
                    sample + 1
                )
            })?;
            Carriers::add_call(&mut self.alts, sample, call);
            sample += 1;
            text = &text[length..];
            let next = if text.first() == Some(&b'\t') { Some(0) } else { memchr(b'\t', text) };
            match next {
                Some(tab) => text = &text[tab + 1..],
                None if sample == expected => return Ok(()),
                None => {
                    return Err(format!(
                        "has {sample} calls for {expected} samples; is the file truncated?"
                    ));
                }
            }
        }
    }

    /// The call that starts `text` (None if it is missing) and its length in bytes.
    ///
    /// A haploid call counts as two copies. So does `1/.` on X and Y; elsewhere a half call is
    /// missing, as is one with over two alleles.
    #[inline]
    fn call(&mut self, text: &[u8], sex_chromosome: bool) -> Option<(Option<[usize; 2]>, usize)> {
        let (mut alleles, mut called, mut ploidy) = ([0; 2], 0, 0);
        // From VCF 4.4 a call may start with a separator.
        let mut at = usize::from(matches!(text.first(), Some(b'/' | b'|')));
        loop {
            if text.get(at) == Some(&b'.') {
                at += 1;
            } else {
                let (start, mut allele) = (at, 0usize);
                while let Some(digit @ b'0'..=b'9') = text.get(at) {
                    allele = allele.checked_mul(10)?.checked_add(usize::from(digit - b'0'))?;
                    at += 1;
                }
                *self.written.get_mut(allele).filter(|_| at > start)? += 1;
                alleles[called % 2] = allele;
                called += 1;
            }
            ploidy += 1;
            match text.get(at) {
                Some(b'/' | b'|') => at += 1,
                None | Some(b'\t' | b':') => break,
                Some(_) => return None,
            }
        }
        let call = match (called, ploidy) {
            (2, 2) => Some(alleles),
            (1, 1) => Some([alleles[0]; 2]),
            (1, 2) if sex_chromosome => Some([alleles[0]; 2]),
            _ => None,
        };
        Some((call, at))
    }
}

/// How many bare homozygous-REF calls with one separator start `text`. Most of an exome is these.
#[inline]
fn reference_run(text: &[u8]) -> usize {
    let Some(&call @ [b'0', b'/' | b'|', b'0', b'\t']) = text.first_chunk() else { return 0 };
    let eight: [u8; 32] = bytemuck::cast([call; 8]);
    let long = 8 * text.as_chunks().0.iter().take_while(|&&chunk| chunk == eight).count();
    long + text[4 * long..].as_chunks().0.iter().take_while(|&&chunk| chunk == call).count()
}

fn is_sex_chromosome(chrom: &str) -> bool {
    matches!(chrom.trim_start_matches("chr"), "X" | "Y" | "23" | "24")
}
