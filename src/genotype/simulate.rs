//! Exome-like genotypes.
//!
//! Neighbouring genes form a region, which puts all haplotypes in a random circular order, like
//! the leaves of a genealogy. A common allele takes an arc from one of a few anchors, so common
//! alleles nest. A rare allele falls within a short arc, its background. Some alleles copy an
//! earlier one of the region, wholly or in part.
//!
//! A family is two parents and then their children, who take one haplotype of each in each region.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, SliceRandom, index};
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::column::MISSING;
use super::{Block, Carriers, Genotypes, packed};
use crate::control::Control;
use crate::error::Result;

const GENES_PER_REGION: usize = 5;
const ANCHORS: usize = 4;
/// The chance of a rare allele count k falls off as k to minus this power.
const SPECTRUM_POWER: f64 = 1.7;
const RARE_MAF: f64 = 0.01;
/// The share of rare alleles, singletons aside, that copy another; and of those, exactly.
const LINKED: f64 = 0.15;
const EQUAL: f64 = 0.15;

pub struct Settings<'a> {
    pub samples: usize,
    pub gene_sizes: &'a [u32],
    /// The number of the first of these genes in the whole cohort. It starts a region.
    pub first_gene: usize,
    pub common_share: f64,
    pub missing_rate: f64,
    /// Under 3, no one is related. Nor are the samples left over after the last family.
    pub family_size: usize,
    pub seed: u64,
}

impl Settings<'_> {
    fn place_in_family(&self, sample: usize) -> Option<usize> {
        let size = self.family_size;
        (size > 2 && sample < self.samples - self.samples % size).then(|| sample % size)
    }

    fn founders(&self) -> impl Iterator<Item = usize> {
        (0..self.samples).filter(|&i| self.place_in_family(i).is_none_or(|k| k < 2))
    }
}

pub fn genotypes(settings: &Settings, control: &Control) -> Result<Genotypes> {
    let largest_rare =
        ((2.0 * RARE_MAF * settings.founders().count() as f64).ceil() as usize).max(2) - 1;
    let spectrum: Vec<f64> = (1..=largest_rare)
        .scan(0.0, |sum, count| {
            *sum += (count as f64).powf(-SPECTRUM_POWER);
            Some(*sum)
        })
        .collect();
    control.begin(settings.gene_sizes.len());
    let regions = settings.gene_sizes.par_chunks(GENES_PER_REGION).enumerate();
    let blocks = regions.map(|(index, sizes)| {
        let mut region = Region::new(
            settings,
            &spectrum,
            (settings.first_gene / GENES_PER_REGION + index) as u64,
        );
        let mut block = Block::new(settings.samples);
        (0..sizes.iter().sum()).for_each(|_: u32| region.push_variant(&mut block));
        control.advance(sizes.len()).map(|()| block.finish())
    });
    Ok(Genotypes::new(settings.samples, blocks.collect::<Result<_>>()?))
}

struct Region<'a> {
    settings: &'a Settings<'a>,
    /// Cumulative weights of the rare allele counts.
    spectrum: &'a [f64],
    rng: Xoshiro256PlusPlus,
    /// The founders' haplotypes in their order. Sample i has `2 i` and `2 i + 1`.
    owners: Vec<u32>,
    /// For each child, a bit for the haplotype that it has of each parent.
    inherited: Vec<u8>,
    /// Haplotypes of the rare alleles so far, singletons aside.
    earlier: Vec<Vec<usize>>,
}

impl<'a> Region<'a> {
    fn new(settings: &'a Settings, spectrum: &'a [f64], index: u64) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(settings.seed.rotate_left(32) ^ index);
        let mut owners: Vec<u32> =
            settings.founders().flat_map(|i| [2 * i as u32, 2 * i as u32 + 1]).collect();
        owners.shuffle(&mut rng);
        let related = if settings.family_size < 3 { 0 } else { settings.samples };
        let inherited = (0..related).map(|_| rng.random()).collect();
        Self { settings, spectrum, rng, owners, inherited, earlier: Vec::new() }
    }

    /// The founder of a haplotype, and the children who have it.
    fn carriers(&self, haplotype: u32) -> impl Iterator<Item = usize> {
        let (founder, side) = (haplotype as usize / 2, haplotype as u8 & 1);
        let parent = self.settings.place_in_family(founder);
        let children =
            parent.map_or(0..0, |k| founder - k + 2..founder - k + self.settings.family_size);
        let have = move |&child: &usize| self.inherited[child] >> parent.unwrap_or(0) & 1 == side;
        std::iter::once(founder).chain(children.filter(have))
    }

    fn push_variant(&mut self, block: &mut Block) {
        let total = self.owners.len();
        let missing = self.missing_samples();
        if self.rng.random_bool(self.settings.common_share) {
            let maf = RARE_MAF * (0.5 / RARE_MAF).powf(self.rng.random());
            let start = self.rng.random_range(0..ANCHORS) * total / ANCHORS;
            let arc = self.owners[start..].iter().chain(&self.owners);
            let mut words = vec![0; packed::words_for(self.settings.samples)];
            let haplotypes = arc.take((maf * total as f64).ceil() as usize);
            haplotypes
                .flat_map(|&h| self.carriers(h))
                .for_each(|i| words[i / 16] += 1 << (i % 16 * 2));
            for sample in missing {
                packed::set(&mut words, sample, MISSING);
            }
            return block.push_packed(&mut words);
        }
        let haplotypes = self.rare_allele();
        let mut samples: Vec<usize> =
            haplotypes.iter().flat_map(|&h| self.carriers(self.owners[h])).collect();
        samples.retain(|sample| missing.binary_search(sample).is_err());
        samples.sort_unstable();
        let mut carriers = Carriers::default();
        samples.chunk_by(PartialEq::eq).for_each(|same| carriers.add(same[0], same.len() as u8));
        for sample in missing {
            carriers.add(sample, MISSING);
        }
        block.push(&carriers);
        if haplotypes.len() > 1 {
            self.earlier.push(haplotypes);
        }
    }

    fn rare_allele(&mut self) -> Vec<usize> {
        let (rng, total) = (&mut self.rng, self.owners.len());
        let draw = rng.random::<f64>() * self.spectrum[self.spectrum.len() - 1];
        let count = self.spectrum.partition_point(|&sum| sum < draw) + 1;
        let linked = count > 1 && rng.random_bool(LINKED);
        if let Some(parent) = self.earlier.choose(rng).filter(|_| linked) {
            let moved = if rng.random_bool(EQUAL) { 0.0 } else { rng.random_range(0.1..0.6) };
            let mut copy = parent.clone();
            for haplotype in &mut copy {
                if rng.random_bool(moved) {
                    *haplotype = rng.random_range(0..total);
                }
            }
            copy.sort_unstable();
            copy.dedup();
            return copy;
        }
        let (start, background) = (rng.random_range(0..total), (total / 10).max(count));
        index::sample(rng, background, count).iter().map(|step| (start + step) % total).collect()
    }

    /// In increasing order, by geometric gaps.
    fn missing_samples(&mut self) -> Vec<usize> {
        let rate = self.settings.missing_rate;
        let (mut samples, mut next) = (Vec::new(), 0usize);
        if rate > 0.0 {
            loop {
                let gap = (-self.rng.random::<f64>()).ln_1p() / (-rate).ln_1p();
                next = next.saturating_add(gap as usize);
                if next >= self.settings.samples {
                    break;
                }
                samples.push(next);
                next += 1;
            }
        }
        samples
    }
}
