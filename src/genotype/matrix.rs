//! All columns of a data set, in memory or mapped from a store.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::block::{self, Block};
use super::column::Column;
use super::ploidy::Sexes;
use crate::control::Control;
use crate::error::Result;
use crate::memory::Words;

#[derive(Clone)]
pub struct Genotypes {
    pub(crate) samples: usize,
    pub(crate) blocks: Vec<Words>,
    /// The block and offset of each variant.
    pub(crate) places: Vec<[u32; 2]>,
    /// Without them, every call is diploid.
    pub sexes: Option<Arc<Sexes>>,
}

impl Genotypes {
    /// From finished blocks.
    pub fn new(samples: usize, blocks: Vec<Words>) -> Self {
        let indexed = blocks.into_par_iter().map(|words| {
            let offsets = block::offsets(words.get(), samples).expect("blocks are built whole");
            if let Words::Mapped(map, bytes) = &words {
                map.release(bytes.clone());
            }
            (words, offsets)
        });
        Self::indexed(samples, indexed.collect())
    }

    /// Builds `count` records in parallel. `fill` appends the columns of a range of them.
    pub fn build(
        samples: usize,
        count: usize,
        control: &Control,
        fill: impl Fn(Range<usize>, &mut Block) -> Result<()> + Sync,
    ) -> Result<Self> {
        let step = block::usual_size(samples);
        control.begin(count);
        let blocks = (0..count.div_ceil(step)).into_par_iter();
        let blocks = blocks.map_init(
            || Block::new(samples),
            |block, index| {
                let records = index * step..count.min((index + 1) * step);
                control.advance(records.len())?;
                fill(records, block).and_then(|()| control.keep(block.finish()))
            },
        );
        // Collecting first makes the reported fault the earliest, whatever the thread count.
        let blocks: Vec<Result<_>> = blocks.collect();
        Ok(Self::new(samples, blocks.into_iter().collect::<Result<_>>()?))
    }

    /// From blocks, and where the columns of each start.
    pub(super) fn indexed(samples: usize, blocks: Vec<(Words, Vec<u32>)>) -> Self {
        let mut places = Vec::with_capacity(blocks.iter().map(|(_, own)| own.len()).sum());
        for (block, (_, offsets)) in (0..).zip(&blocks) {
            places.extend(offsets.iter().map(|&offset| [block, offset]));
        }
        let blocks = blocks.into_iter().map(|(words, _)| words).collect();
        Self { samples, blocks, places, sexes: None }
    }

    /// Parts with the same samples, side by side. No calls are copied.
    pub fn concatenate(parts: &[&Self]) -> Self {
        let samples = parts[0].samples;
        assert!(parts.iter().all(|part| part.samples == samples));
        let mut whole = Self { samples, blocks: Vec::new(), places: Vec::new(), sexes: None };
        for part in parts {
            let first = whole.blocks.len() as u32;
            whole.places.extend(part.places.iter().map(|&[block, offset]| [first + block, offset]));
            whole.blocks.extend_from_slice(&part.blocks);
        }
        whole
    }

    /// A copy with the given distinct samples, in the given order.
    pub fn take_samples(&self, samples: &[u32], control: &Control) -> Result<Self> {
        let mut new_index = vec![None; self.samples];
        for (new, &old) in (0u32..).zip(samples) {
            new_index[old as usize] = Some(new);
        }
        Self::build(samples.len(), self.variants(), control, |variants, block| {
            let mut entries = Vec::new();
            for column in variants.map(|variant| self.column(variant)) {
                entries.clear();
                column.for_each_level(|i, level| entries.extend(new_index[i].map(|k| (k, level))));
                block.push_levels(&mut entries, column.flipped);
            }
            Ok(())
        })
    }

    /// With each `chosen` column replaced by the one that `push` appends. Other blocks are shared.
    pub(super) fn rewrite(
        &self,
        chosen: impl Fn(usize) -> bool + Sync,
        control: &Control,
        push: impl Fn(usize, Column, &mut Block) + Sync,
    ) -> Result<Self> {
        control.begin(self.blocks.len());
        let blocks = self.blocks.par_iter().enumerate().map(|(index, words)| {
            let start = |index| self.places.partition_point(|place| (place[0] as usize) < index);
            let variants = start(index)..start(index + 1);
            control.advance(1)?;
            if !variants.clone().any(&chosen) {
                return Ok((
                    words.clone(),
                    self.places[variants].iter().map(|place| place[1]).collect(),
                ));
            }
            let mut block = Block::new(self.samples);
            for (variant, column) in variants.map(|variant| (variant, self.column(variant))) {
                if chosen(variant) {
                    push(variant, column, &mut block);
                } else {
                    block.write(column);
                }
            }
            let words = block.finish();
            let offsets = block::offsets(&words, self.samples).expect("built whole");
            Ok((control.keep(words)?, offsets))
        });
        let whole = Self::indexed(self.samples, blocks.collect::<Result<_>>()?);
        Ok(Self { sexes: self.sexes.clone(), ..whole })
    }

    pub fn samples(&self) -> usize {
        self.samples
    }

    pub fn variants(&self) -> usize {
        self.places.len()
    }

    // As `column_at` is.
    #[allow(clippy::inline_always)]
    #[inline(always)]
    pub fn column(&self, variant: usize) -> Column<'_> {
        let [block, offset] = self.places[variant];
        let words = &self.blocks[block as usize].get()[offset as usize..];
        block::column_at(words, self.samples).expect("checked when indexed").0
    }
}

#[cfg(test)]
pub mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::doses::{LEVELS, TWO};
    use super::*;

    pub fn from_levels(columns: &[Vec<u16>]) -> Genotypes {
        let mut block = Block::new(columns[0].len());
        for levels in columns {
            let mut entries: Vec<_> = (0..).zip(levels.clone()).filter(|(_, x)| *x != 0).collect();
            block.push_levels(&mut entries, false);
        }
        Genotypes::new(columns[0].len(), vec![Words::Owned(block.finish())])
    }

    /// Hard calls or dosages that are rare, common, nearly all ALT or mostly missing.
    pub fn columns() -> impl Strategy<Value = Vec<Vec<u16>>> {
        prop_oneof![4 => 1usize..200, 1 => 1000usize..2000].prop_flat_map(|samples| {
            let kind = (0usize..4, 1u32..60, any::<bool>());
            let column = kind.prop_flat_map(move |(usual, odds, hard)| {
                let other = (prop_oneof![0usize..4, Just(3)], 0..=TWO)
                    .prop_map(move |(code, x)| if hard || code == 3 { LEVELS[code] } else { x });
                prop::collection::vec(prop_oneof![odds => Just(LEVELS[usual]), 1 => other], samples)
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
        fn calls_survive_every_form(columns in columns()) {
            let genotypes = from_levels(&columns);
            for (variant, levels) in columns.iter().enumerate() {
                prop_assert_eq!(&genotypes.column(variant).alt_levels(levels.len()), levels);
            }
        }

        #[test]
        fn samples_can_be_reordered_and_dropped(columns in columns()) {
            let order: Vec<u32> = (0..columns[0].len() as u32).rev().step_by(2).collect();
            let taken = from_levels(&columns).take_samples(&order, &Control::default()).unwrap();
            for (variant, levels) in columns.iter().enumerate() {
                let expected: Vec<u16> = order.iter().map(|&old| levels[old as usize]).collect();
                prop_assert_eq!(taken.column(variant).alt_levels(order.len()), expected);
            }
        }
    }
}
