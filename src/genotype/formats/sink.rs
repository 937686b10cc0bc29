//! Where the readers of VCF, BCF and BGEN put each record, sample by sample.

use std::io::Write;

use crate::control::Control;
use crate::genotype::doses::{self, Entry, NO_LEVEL, ONE, TWO};
use crate::genotype::{Block, Genotypes, MAX_SAMPLES};
use crate::memory::Words;

/// An allele that is written as unknown.
pub const NO_ALLELE: usize = usize::MAX;
const MAX_ALTS: usize = 10_000;

/// A fault in a record, worded to follow its name.
pub type Outcome<T = ()> = Result<T, String>;

/// Whole records, in the order of the file.
#[derive(Default)]
pub struct Decoded {
    /// A tab-separated line for each ALT: chrom, pos, id, ref, alt, filter, ALT count, called
    /// alleles and consequences.
    pub sites: Vec<u8>,
    /// For each sample, the variants on X at which its call is haploid. Empty if there are none.
    pub haploid: Vec<u32>,
    /// Some dosages on X came with no ploidy, so those of males may run from 0 to 1.
    pub unscaled: bool,
    blocks: Vec<Words>,
    /// How many of them have their place under the memory budget.
    kept: usize,
}

impl Decoded {
    pub fn append(&mut self, later: Self) {
        self.sites.extend(later.sites);
        self.blocks.extend(later.blocks);
        self.unscaled |= later.unscaled;
        self.haploid.resize(self.haploid.len().max(later.haploid.len()), 0);
        self.haploid.iter_mut().zip(later.haploid).for_each(|(sum, count)| *sum += count);
    }

    pub fn keep(&mut self, control: &Control) -> crate::error::Result<()> {
        for block in &mut self.blocks[self.kept..] {
            if let Words::Owned(words) = block {
                *block = control.keep(words.clone())?;
            }
        }
        self.kept = self.blocks.len();
        Ok(())
    }

    pub fn take_genotypes(&mut self, samples: usize) -> Genotypes {
        Genotypes::new(samples, std::mem::take(&mut self.blocks))
    }
}

pub fn check_samples(count: usize) -> Outcome {
    let refusal = || format!("has {count} samples, and the limit is {MAX_SAMPLES}");
    if count > MAX_SAMPLES { Err(refusal()) } else { Ok(()) }
}

/// A field that can stand in a line of `Decoded::sites`.
pub fn text(bytes: &[u8]) -> Outcome<&str> {
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains(['\t', '\n', '\r']));
    text.ok_or_else(|| "has a name that is not UTF-8 text on one line".into())
}

pub struct Site<'a> {
    pub chrom: &'a str,
    pub position: u32,
    pub id: &'a str,
    pub reference: &'a str,
    pub alts: Vec<&'a str>,
    pub filter: &'a str,
}

/// A sample that a reader passes over is homozygous for REF.
pub struct Sink {
    pub samples: usize,
    block: Block,
    decoded: Decoded,
    /// Each ALT's entries in the current record. Later lists are spare.
    pub entries: Vec<Vec<Entry>>,
    /// The entries are of REF, at a site with one ALT.
    pub of_ref: bool,
    missing: Vec<u32>,
    /// For each ALT, its copies as written, less those in `entries`.
    surplus: Vec<f64>,
    called: usize,
    on_x: bool,
    on_y: bool,
}

impl Sink {
    pub fn new(samples: usize) -> Self {
        Self {
            samples,
            block: Block::new(samples),
            decoded: Decoded::default(),
            entries: Vec::new(),
            of_ref: false,
            missing: Vec::new(),
            surplus: Vec::new(),
            called: 0,
            on_x: false,
            on_y: false,
        }
    }

    pub fn begin(&mut self, site: &Site) -> Outcome {
        let alts = site.alts.len();
        if alts > MAX_ALTS {
            return Err(format!("has {alts} ALT alleles, and the limit is {MAX_ALTS}"));
        }
        self.entries.resize(self.entries.len().max(alts), Vec::new());
        self.entries[..alts].iter_mut().for_each(Vec::clear);
        self.missing.clear();
        self.surplus.clear();
        self.surplus.resize(alts, 0.0);
        (self.called, self.of_ref) = (2 * self.samples, false);
        let chrom = site.chrom.trim_start_matches(|c| "chrCHR0".contains(c));
        self.on_x = matches!(chrom, "X" | "x" | "23");
        self.on_y = matches!(chrom, "Y" | "y" | "24");
        Ok(())
    }

    pub fn alts(&self) -> usize {
        self.surplus.len()
    }

    pub fn absent(&mut self, sample: usize) {
        self.called -= 2;
        self.missing.push(sample as u32);
    }

    /// Records a hard call. Allele 0 is REF. None if the site has no such allele.
    ///
    /// A haploid call counts as two copies. So does `1/.` on X and Y; any other half call is
    /// missing, as is one with over two alleles.
    #[inline]
    pub fn call(&mut self, sample: usize, alleles: &[usize]) -> Option<()> {
        match *alleles {
            [a, b] if a.max(b) <= self.alts() => self.pair(sample, a, b),
            _ => self.other_call(sample, alleles)?,
        }
        Some(())
    }

    fn other_call(&mut self, sample: usize, alleles: &[usize]) -> Option<()> {
        for &allele in alleles.iter().filter(|&&allele| allele != NO_ALLELE) {
            self.called += 1;
            if allele > 0 {
                *self.surplus.get_mut(allele - 1)? += 1.0;
            }
        }
        match *alleles {
            [allele] | [allele, NO_ALLELE]
                if allele != NO_ALLELE && (alleles.len() == 1 || self.on_x || self.on_y) =>
            {
                self.note_haploid(sample);
                self.pair(sample, allele, allele);
                if allele > 0 {
                    self.surplus[allele - 1] -= 2.0;
                }
            }
            _ => self.absent(sample),
        }
        Some(())
    }

    #[inline]
    fn pair(&mut self, sample: usize, a: usize, b: usize) {
        let (low, high) = (a.min(b), a.max(b));
        if high > 0 {
            self.entries[high - 1].push((sample as u32, if low == high { TWO } else { ONE }));
        }
        if low > 0 && low < high {
            self.entries[low - 1].push((sample as u32, ONE));
        }
    }

    /// Records the expected copies of each ALT, in a sample with so many alleles if that is known.
    #[inline]
    pub fn doses(&mut self, sample: usize, copies: &[f64], ploidy: Option<usize>) {
        self.decoded.unscaled |= self.on_x && ploidy.is_none();
        let ploidy = ploidy.unwrap_or(2);
        if !matches!(ploidy, 1 | 2) {
            self.surplus.iter_mut().zip(copies).for_each(|(sum, copies)| *sum += copies);
            self.called += ploidy;
            return self.absent(sample);
        }
        if ploidy == 1 {
            self.called += 1;
            self.note_haploid(sample);
        }
        for (alt, &copies) in copies.iter().enumerate() {
            let level = doses::level(if ploidy == 1 { 2.0 * copies } else { copies });
            if level != 0 {
                self.entries[alt].push((sample as u32, level));
            }
            if ploidy == 1 {
                self.surplus[alt] -= f64::from(level) / f64::from(TWO);
            }
        }
    }

    fn note_haploid(&mut self, sample: usize) {
        self.called -= 2;
        if self.on_x {
            self.decoded.haploid.resize(self.samples, 0);
            self.decoded.haploid[sample] += self.alts() as u32;
        }
    }

    /// Ends the record. `consequences` has a text for each ALT, or is empty.
    pub fn end(&mut self, site: &Site, consequences: &[String]) {
        let Site { chrom, position, id, reference, filter, .. } = site;
        for (index, (alt, entries)) in site.alts.iter().zip(&mut self.entries).enumerate() {
            let sum: u64 = entries.iter().map(|&(_, level)| u64::from(level)).sum();
            let (listed, called) = (sum as f64 / f64::from(ONE), self.called);
            let copies =
                if self.of_ref { called as f64 - listed } else { listed + self.surplus[index] };
            entries.extend(self.missing.iter().map(|&sample| (sample, NO_LEVEL)));
            self.block.push_levels(entries, self.of_ref);
            if index > 0 {
                // Else a site with many ALTs would keep its missing calls once for each.
                *entries = Vec::new();
            }
            let effects = consequences.get(index).map_or("", String::as_str);
            writeln!(
                self.decoded.sites,
                "{chrom}\t{position}\t{id}\t{reference}\t{alt}\t{filter}\t{copies}\t{called}\t{effects}"
            )
            .expect("writing to memory");
        }
    }

    /// Hands over the records so far, and keeps its buffers for more.
    pub fn take(&mut self) -> Decoded {
        Decoded {
            blocks: vec![Words::Owned(self.block.finish())],
            ..std::mem::take(&mut self.decoded)
        }
    }
}
