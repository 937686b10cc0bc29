//! From one BGEN record's probabilities to dosages. Every function gives None if it is malformed.

use super::cursor::Cursor;
use super::sink::Sink;
use crate::genotype::doses;

/// In a sample's ploidy byte.
const ABSENT: u8 = 0x80;
/// Samples that are checked at once for any other than the usual probabilities.
const STRIDES: [usize; 2] = [256, 16];

/// Layout 1: three probabilities for each sample, which are all 0 for a missing call.
pub fn triples(bytes: &[u8], sink: &mut Sink) -> Option<()> {
    for (sample, triple) in bytes.as_chunks::<6>().0.iter().enumerate() {
        let [none, one, two] = bytemuck::cast::<_, [u16; 3]>(*triple).map(f64::from);
        match none + one + two {
            0.0 => sink.absent(sample),
            total => sink.doses(sample, &[(one + 2.0 * two) / total], Some(2)),
        }
    }
    (bytes.len() == 6 * sink.samples).then_some(())
}

/// Probabilities of `bits` bits each, as whole numbers up to `most`.
#[derive(Clone, Copy)]
struct Probabilities<'a> {
    bytes: &'a [u8],
    bits: usize,
    most: u64,
}

impl Probabilities<'_> {
    #[inline]
    fn get(self, index: usize) -> Option<u64> {
        let (start, shift) = (index * self.bits / 8, index * self.bits % 8);
        let word = match self.bytes.get(start..)?.first_chunk() {
            Some(&word) => u64::from_le_bytes(word),
            None => Cursor(&self.bytes[start..]).integer((shift + self.bits).div_ceil(8))? as u64,
        };
        Some(word >> shift & self.most)
    }
}

/// Layout 2: any ploidy and number of alleles, phased or not.
pub fn packed(bytes: &[u8], sink: &mut Sink) -> Option<()> {
    let mut cursor = Cursor(bytes);
    let stated = (cursor.integer(4)?, cursor.integer(2)?);
    (stated == (sink.samples, sink.alts() + 1)).then_some(())?;
    let (range, ploidies) = (cursor.take(2)?, cursor.take(sink.samples)?);
    let phased = cursor.integer(1).filter(|&flag| flag <= 1)? == 1;
    let bits = cursor.integer(1).filter(|bits| (1..=32).contains(bits))?;
    let values = Probabilities { bytes: cursor.0, bits, most: (1 << bits) - 1 };
    if sink.alts() == 1 && range == [2, 2] {
        return diploid(values, ploidies, phased, sink);
    }
    let (mut next, mut sums, mut copies) = (0, vec![0; sink.alts() + 1], vec![0.0; sink.alts()]);
    for (sample, &byte) in ploidies.iter().enumerate() {
        let ploidy = usize::from(byte & 0x3f);
        if ploidy == 0 {
            sink.absent(sample);
            continue;
        }
        sums.fill(0);
        // Each haplotype of a phased sample is stored as a haploid sample would be.
        let (parts, size) = if phased { (ploidy, 1) } else { (1, ploidy) };
        for _ in 0..parts {
            add_genotypes(values, &mut next, size, &mut sums)?;
        }
        if byte & ABSENT != 0 {
            sink.absent(sample);
        } else {
            copies
                .iter_mut()
                .zip(&sums[1..])
                .for_each(|(x, &sum)| *x = sum as f64 / values.most as f64);
            sink.doses(sample, &copies, Some(ploidy));
        }
    }
    ((next * bits).div_ceil(8) == values.bytes.len()).then_some(())
}

/// Adds to each allele the probabilities of the genotypes that have it, once for each copy. They are
/// stored in colex order, and the last is what the others leave.
fn add_genotypes(
    values: Probabilities,
    next: &mut usize,
    ploidy: usize,
    sums: &mut [u64],
) -> Option<()> {
    let (mut left, mut room) = (values.most, [0u16; 64]);
    let (genotype, last) = (&mut room[..ploidy], sums.len() - 1);
    while usize::from(genotype[0]) < last {
        let probability = values.get(*next)?;
        (*next, left) = (*next + 1, left.checked_sub(probability)?);
        for &allele in &*genotype {
            sums[usize::from(allele)] += probability;
        }
        let place = genotype.iter().take_while(|&&allele| allele == genotype[0]).count() - 1;
        genotype[place] += 1;
        genotype[..place].fill(0);
    }
    sums[last] += ploidy as u64 * left;
    Some(())
}

/// Two alleles and two probabilities for each sample. Most samples are certain of the major allele.
fn diploid(values: Probabilities, ploidies: &[u8], phased: bool, sink: &mut Sink) -> Option<()> {
    let Probabilities { bytes, bits, most } = values;
    (bytes.len() == (2 * bits * sink.samples).div_ceil(8)).then_some(())?;
    // Copies of the first allele, times `most`.
    let first = |sample: usize| {
        let (a, b) = (values.get(2 * sample)?, values.get(2 * sample + 1)?);
        if phased { Some(a + b) } else { (a + b <= most).then_some(2 * a + b) }
    };
    let glimpse = (0..sink.samples).step_by(sink.samples / 16 + 1);
    let balance = glimpse.map(|i| Some(first(i)?.cmp(&most) as i32)).sum::<Option<i32>>()?;
    sink.of_ref = balance < 0;

    let set = |bit: usize| !sink.of_ref && (phased || (bit / bits).is_multiple_of(2));
    let byte = |k: usize| (0..8).fold(0, |byte, bit| byte | u8::from(set(8 * k + bit)) << bit);
    let usual = (0..bits).map(byte).collect::<Vec<u8>>().repeat(STRIDES[0] / 4);
    let is_usual = |start: usize, count: usize| {
        ploidies.get(start..start + count).is_some_and(|own| {
            *own == [2; STRIDES[0]][..count]
                && bytes[start * bits / 4..].starts_with(&usual[..count * bits / 4])
        })
    };
    let unit = (most as f64).recip();
    for outer in (0..sink.samples).step_by(STRIDES[0]).filter(|&i| !is_usual(i, STRIDES[0])) {
        let runs = (outer..sink.samples.min(outer + STRIDES[0])).step_by(STRIDES[1]);
        for start in runs.filter(|&i| !is_usual(i, STRIDES[1])) {
            let (mut found, mut count) = ([(0, 0); STRIDES[1]], 0);
            for (sample, &byte) in (start..).zip(&ploidies[start..]).take(STRIDES[1]) {
                if byte != 2 {
                    (byte == ABSENT | 2).then(|| sink.absent(sample))?;
                    continue;
                }
                let alt = doses::level((2 * most - first(sample)?) as f64 * unit);
                found[count] = (sample as u32, if sink.of_ref { doses::flip(alt) } else { alt });
                count += usize::from(found[count].1 != 0);
            }
            sink.entries[0].extend_from_slice(&found[..count]);
        }
    }
    Some(())
}
