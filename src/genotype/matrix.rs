//! All columns of a data set, in memory or mapped from a store.

use std::ops::Range;
use std::sync::Arc;

use memmap2::Mmap;
use rayon::prelude::*;

use super::block::{self, Block};
use super::carriers::Carriers;
use super::column::Column;
use crate::control::Control;
use crate::error::Result;

/// The words of one block.
#[derive(Clone)]
pub(super) enum Words {
    Owned(Arc<[u32]>),
    Mapped(Arc<Mmap>, Range<usize>),
}

impl Words {
    #[inline]
    pub fn get(&self) -> &[u32] {
        match self {
            Self::Owned(words) => words,
            Self::Mapped(map, bytes) => bytemuck::cast_slice(&map[bytes.clone()]),
        }
    }
}

pub struct Genotypes {
    samples: usize,
    pub(super) blocks: Vec<Words>,
    /// The block and offset of each variant.
    places: Vec<(u32, u32)>,
}

impl Genotypes {
    /// From finished blocks.
    pub fn new(samples: usize, blocks: Vec<Arc<[u32]>>) -> Self {
        let words = blocks.into_iter().map(Words::Owned).collect();
        Self::index(samples, words).expect("blocks are built whole")
    }

    /// Builds `count` records in parallel. `fill` appends the columns of a range of them.
    pub fn build(
        samples: usize,
        count: usize,
        control: &Control,
        fill: impl Fn(Range<usize>, &mut Block) -> Result<()> + Sync,
    ) -> Result<Self> {
        // At most 32 MB of packed calls a block, so that cancelling stays prompt.
        let step = ((1 << 27) / samples.max(1)).clamp(1, 2048);
        control.begin(count);
        let blocks = (0..count.div_ceil(step)).into_par_iter().map(|index| {
            let records = index * step..count.min((index + 1) * step);
            let mut block = Block::new(samples);
            fill(records.clone(), &mut block)?;
            control.advance(records.len()).map(|()| block.finish())
        });
        // Collecting first makes the reported fault the earliest, whatever the thread count.
        let blocks: Vec<Result<_>> = blocks.collect();
        Ok(Self::new(samples, blocks.into_iter().collect::<Result<_>>()?))
    }

    /// None if a block is malformed.
    pub(super) fn index(samples: usize, blocks: Vec<Words>) -> Option<Self> {
        let offsets: Vec<_> = blocks
            .par_iter()
            .map(|words| block::offsets(words.get(), samples))
            .collect::<Option<_>>()?;
        let places = (0..)
            .zip(offsets)
            .flat_map(|(block, offsets)| offsets.into_iter().map(move |offset| (block, offset)));
        Some(Self { samples, blocks, places: places.collect() })
    }

    /// Parts with the same samples, side by side. No calls are copied.
    pub fn concatenate(parts: &[&Self]) -> Self {
        let samples = parts[0].samples;
        assert!(parts.iter().all(|part| part.samples == samples));
        let blocks = parts.iter().flat_map(|part| part.blocks.iter().cloned()).collect();
        Self::index(samples, blocks).expect("each part is whole")
    }

    /// A copy with the given distinct samples, in the given order.
    pub fn take_samples(&self, samples: &[u32], control: &Control) -> Result<Self> {
        let mut new_index = vec![None; self.samples];
        for (new, &old) in (0u32..).zip(samples) {
            new_index[old as usize] = Some(new);
        }
        Self::build(samples.len(), self.variants(), control, |variants, block| {
            let (mut carriers, mut words) = (Carriers::default(), Vec::new());
            for column in variants.map(|variant| self.column(variant)) {
                carriers.clear();
                column.for_each(|sample, code| {
                    if let Some(new) = new_index[sample] {
                        carriers.add(new as usize, code);
                    }
                });
                if column.flipped || column.counts.entries() > samples.len() / 64 {
                    carriers.column().pack(samples.len(), column.flipped, &mut words);
                    block.push_packed(&mut words);
                } else {
                    carriers.sort();
                    block.push(&carriers);
                }
            }
            Ok(())
        })
    }

    pub fn samples(&self) -> usize {
        self.samples
    }

    pub fn variants(&self) -> usize {
        self.places.len()
    }

    // Scans call it for every variant, and use little of what it returns.
    #[allow(clippy::inline_always)]
    #[inline(always)]
    pub fn column(&self, variant: usize) -> Column<'_> {
        let (block, offset) = self.places[variant];
        let words = &self.blocks[block as usize].get()[offset as usize..];
        block::column_at(words, self.samples).expect("checked when indexed").0
    }

    /// ALT copies of every sample, with 3 for a missing call.
    pub fn alt_codes(&self, variant: usize) -> Vec<u8> {
        let column = self.column(variant);
        let recode = if column.flipped { [2, 1, 0, 3] } else { [0, 1, 2, 3] };
        let mut codes = vec![recode[0]; self.samples];
        column.for_each(|sample, code| codes[sample] = recode[usize::from(code)]);
        codes
    }
}

#[cfg(test)]
pub mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    pub fn from_codes(columns: &[Vec<u8>]) -> Genotypes {
        let mut block = Block::new(columns[0].len());
        for codes in columns {
            let mut carriers = Carriers::default();
            codes.iter().enumerate().for_each(|(sample, &code)| carriers.add(sample, code));
            block.push(&carriers);
        }
        Genotypes::new(columns[0].len(), vec![block.finish()])
    }

    /// Columns that are rare, common, nearly all ALT or mostly missing.
    pub fn columns() -> impl Strategy<Value = Vec<Vec<u8>>> {
        (1usize..200).prop_flat_map(|samples| {
            let column = (0u8..4, 1u32..60).prop_flat_map(move |(usual, odds)| {
                prop::collection::vec(prop_oneof![odds => Just(usual), 1 => 0u8..4], samples)
            });
            prop::collection::vec(column, 1..12)
        })
    }

    pub fn seeded() -> ProptestConfig {
        ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn calls_survive_either_form(columns in columns()) {
            let genotypes = from_codes(&columns);
            for (variant, codes) in columns.iter().enumerate() {
                prop_assert_eq!(&genotypes.alt_codes(variant), codes);
            }
        }

        #[test]
        fn samples_can_be_reordered_and_dropped(columns in columns()) {
            let order: Vec<u32> = (0..columns[0].len() as u32).rev().step_by(2).collect();
            let taken = from_codes(&columns).take_samples(&order, &Control::default()).unwrap();
            for (variant, codes) in columns.iter().enumerate() {
                let expected: Vec<u8> = order.iter().map(|&old| codes[old as usize]).collect();
                prop_assert_eq!(taken.alt_codes(variant), expected);
            }
        }
    }
}
