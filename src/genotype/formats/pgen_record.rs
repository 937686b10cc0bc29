//! The hard calls and dosages of one PGEN record. Phase is ignored.

use super::cursor::Cursor;
use super::difflist;
use crate::genotype::column::{Calls, MISSING};
use crate::genotype::doses::{Entry, LEVELS, NO_LEVEL, TWO};
use crate::genotype::packed::{self, LOW};
use crate::genotype::{Absent, Block, Carriers};

/// Record types, in the low three bits.
pub const PLAIN: u8 = 0;
const ONE_BIT: u8 = 1;
const LINKED: u8 = 2;
const LINKED_INVERTED: u8 = 3;
pub const SPARSE: u8 = 4;
/// Flags of further tracks.
const MULTIALLELIC: u8 = 8;
const PHASED: u8 = 0x10;
/// A list names the samples with a dosage, or all have one. With both flags, a bit for each says.
const LISTED_DOSAGES: u8 = 0x20;
pub const EVERY_DOSAGE: u8 = 0x40;
pub const DOSAGES: u8 = LISTED_DOSAGES | EVERY_DOSAGE;

pub struct Records<'a> {
    pub file: &'a [u8],
    pub kinds: Vec<u8>,
    pub starts: Vec<usize>,
}

impl<'a> Records<'a> {
    fn cursor(&self, index: usize) -> Cursor<'a> {
        Cursor(&self.file[self.starts[index]..self.starts[index + 1]])
    }

    fn is_linked(&self, index: usize) -> bool {
        matches!(self.kinds[index] & 7, LINKED | LINKED_INVERTED)
    }
}

pub struct Decoder<'a> {
    records: &'a Records<'a>,
    samples: usize,
    words: Vec<u32>,
    carriers: Carriers,
    /// The latest record that another was stored against, and its calls.
    base: Option<(usize, Vec<u32>)>,
}

impl<'a> Decoder<'a> {
    pub fn new(records: &'a Records<'a>, samples: usize) -> Self {
        let words = vec![0; packed::words_for(samples)];
        Self { records, samples, words, carriers: Carriers::default(), base: None }
    }

    /// Appends a column for each ALT. None if the record is malformed.
    pub fn decode(&mut self, index: usize, alts: usize, block: &mut Block) -> Option<()> {
        let (kind, mut cursor) = (self.records.kinds[index], self.records.cursor(index));
        let has_patches = kind & MULTIALLELIC != 0;
        if has_patches && alts == 1 {
            return None;
        }
        let sparse = kind & 7 == SPARSE;
        self.carriers.clear();
        if sparse {
            self.read_carriers(&mut cursor)?;
        } else {
            self.unpack(index, &mut cursor)?;
        }
        if alts == 1 && kind & DOSAGES == 0 {
            if sparse {
                block.push(&self.carriers);
            } else {
                block.push_packed(&mut self.words);
            }
            return Some(());
        }
        if !sparse {
            packed::for_each(&self.words, |sample, code| self.carriers.add(sample, code));
        }
        if alts > 1 {
            let patches = has_patches.then_some(cursor);
            split(&self.carriers, patches, alts, self.samples)?.iter().for_each(|a| block.push(a));
        } else {
            block.push_levels(&mut self.read_dosages(kind, cursor)?, false);
        }
        Some(())
    }

    /// Missing calls can far outnumber a rare variant's carriers, so their runs are copied whole.
    fn read_carriers(&mut self, cursor: &mut Cursor) -> Option<()> {
        difflist::read_groups(cursor, self.samples, true, |group, codes| {
            let mut codes = codes.iter().rev().fold(0, |all, &byte| all << 8 | u128::from(byte));
            let mut rest = group;
            while !rest.is_empty() {
                let run = rest.len().min(codes.trailing_ones() as usize / 2);
                if run > 0 {
                    self.carriers.add_all(&rest[..run], MISSING);
                } else {
                    self.carriers.add(rest[0] as usize, codes as u8 & 3);
                }
                rest = &rest[run.max(1)..];
                codes = codes.unbounded_shr(2 * run.max(1) as u32);
            }
        })
    }

    /// The dosages, and the hard calls of the samples that have none.
    fn read_dosages(&mut self, kind: u8, mut cursor: Cursor) -> Option<Vec<Entry>> {
        let calls = self.carriers.column();
        if kind & PHASED != 0 {
            // A flag, and a bit for each heterozygote: its phase, or else whether one follows.
            let bits = 1 + calls.counts.ones as usize;
            let bit = cursor.bits(bits, 1)?;
            if bit(0) == 1 {
                cursor.take((1..bits).filter(|&k| bit(k) == 1).count().div_ceil(8))?;
            }
        }
        let mut listed: Vec<usize> = Vec::new();
        match kind & DOSAGES {
            LISTED_DOSAGES => {
                difflist::read(&mut cursor, self.samples, false, |i, _| listed.push(i))?;
            }
            EVERY_DOSAGE => listed.extend(0..self.samples),
            _ => {
                let bit = cursor.bits(self.samples, 1)?;
                listed.extend((0..self.samples).filter(|&sample| bit(sample) == 1));
            }
        }
        let levels = cursor.take(2 * listed.len())?.as_chunks().0.iter();
        let mut entries = Vec::with_capacity(listed.len() + calls.counts.entries());
        self.words.fill(0);
        for (sample, level) in listed.into_iter().zip(levels.map(|&pair| u16::from_le_bytes(pair)))
        {
            (level <= TWO || level == NO_LEVEL).then_some(())?;
            packed::set(&mut self.words, sample, 1);
            entries.extend((level != 0).then_some((sample as u32, level)));
        }
        calls.for_each(|sample, code| {
            if packed::get(&self.words, sample) == 0 {
                entries.push((sample as u32, LEVELS[usize::from(code)]));
            }
        });
        Some(entries)
    }

    /// Decodes the main track into `words`.
    fn unpack(&mut self, index: usize, cursor: &mut Cursor) -> Option<()> {
        let kind = self.records.kinds[index] & 7;
        match kind {
            PLAIN => packed::load(&mut self.words, cursor.take(self.samples.div_ceil(4))?),
            ONE_BIT => self.spread_bits(cursor)?,
            LINKED | LINKED_INVERTED => self.load_base(index)?,
            5 => return None,
            _ => self.words.fill(u32::from(kind - SPARSE) * LOW),
        }
        if kind != PLAIN {
            difflist::read(cursor, self.samples, true, |i, code| {
                packed::set(&mut self.words, i, code);
            })?;
        }
        if kind == LINKED_INVERTED {
            packed::flip(&mut self.words, self.samples);
        }
        packed::clear_padding(&mut self.words, self.samples);
        Some(())
    }

    /// A byte names the two commonest codes, and a bit for each sample chooses between them.
    fn spread_bits(&mut self, cursor: &mut Cursor) -> Option<()> {
        let pair = cursor.integer(1).filter(|pair| matches!(pair, 1..=3 | 5 | 6 | 9))? as u32;
        let (lower, gap) = (pair / 4, pair % 4);
        let expand = |bits: u16| {
            let mut x = u32::from(bits);
            for (shift, mask) in [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, LOW)] {
                x = (x | x << shift) & mask;
            }
            lower * LOW + x * gap
        };
        let (pairs, rest) = cursor.take(self.samples.div_ceil(8))?.as_chunks();
        for (word, &bits) in self.words.iter_mut().zip(pairs) {
            *word = expand(u16::from_le_bytes(bits));
        }
        if let [bits] = rest {
            self.words[pairs.len()] = expand(u16::from(*bits));
        }
        Some(())
    }

    fn load_base(&mut self, index: usize) -> Option<()> {
        let base = (0..index).rev().find(|&earlier| !self.records.is_linked(earlier))?;
        match &self.base {
            Some((known, words)) if *known == base => self.words.copy_from_slice(words),
            _ => {
                self.unpack(base, &mut self.records.cursor(base))?;
                self.base = Some((base, self.words.clone()));
            }
        }
        Some(())
    }
}

/// The carriers of each ALT. The main track reads every ALT as the first, and two patch sets
/// correct its heterozygous and its double-ALT calls.
fn split(
    main: &Carriers,
    patches: Option<Cursor>,
    alts: usize,
    samples: usize,
) -> Option<Vec<Carriers>> {
    let Calls::Lists([ones, twos], Absent::Listed(missing)) = main.column().calls else {
        return None;
    };
    let (mut singles, mut doubles) = (vec![[0, 1]; ones.len()], vec![[1, 1]; twos.len()]);
    if let Some(mut cursor) = patches {
        let formats = cursor.integer(1)?;
        let places = patched(&mut cursor, formats & 15, ones, samples)?;
        let allele = cursor.bits(places.len(), bits_for(alts - 1))?;
        for (k, &place) in places.iter().enumerate() {
            singles[place][1] = usize::from(allele(k)) + 2;
        }
        let places = patched(&mut cursor, formats >> 4, twos, samples)?;
        let values = if alts == 2 { places.len() } else { 2 * places.len() };
        let allele = cursor.bits(values, bits_for(alts))?;
        for (k, &place) in places.iter().enumerate() {
            let pair = if alts == 2 { [allele(k), 1] } else { [allele(2 * k), allele(2 * k + 1)] };
            doubles[place] = pair.map(|value| usize::from(value) + 1);
        }
    }
    let mut carriers = vec![Carriers::default(); alts];
    for (&sample, call) in ones.iter().zip(singles).chain(twos.iter().zip(doubles)) {
        if call.iter().any(|&allele| allele > alts) {
            return None;
        }
        match call {
            [a, b] if a == b => carriers[a - 1].add(sample as usize, 2),
            _ => call
                .iter()
                .filter(|&&a| a > 0)
                .for_each(|a| carriers[a - 1].add(sample as usize, 1)),
        }
    }
    for alt in &mut carriers {
        alt.sort();
        alt.add_all(missing, MISSING);
    }
    Some(carriers)
}

/// The width of a value with so many choices: 0, 1, 2, 4 or 8 bits.
fn bits_for(choices: usize) -> usize {
    [0, 1, 2, 4].into_iter().find(|bits| choices <= 1 << bits).unwrap_or(8)
}

/// The places in `members` of the samples that a patch set changes.
fn patched(
    cursor: &mut Cursor,
    format: usize,
    members: &[u32],
    samples: usize,
) -> Option<Vec<usize>> {
    match format {
        0 => {
            let bit = cursor.bits(members.len(), 1)?;
            Some((0..members.len()).filter(|&place| bit(place) == 1).collect())
        }
        1 => {
            let mut places = Vec::new();
            difflist::read(cursor, samples, false, |i, _| {
                places.push(members.binary_search(&(i as u32)).ok());
            })?;
            places.into_iter().collect()
        }
        15 => Some(Vec::new()),
        _ => None,
    }
}
