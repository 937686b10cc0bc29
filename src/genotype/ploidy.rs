//! Who has one copy of a site. Such a call is stored as 0 or 2, and counts as one allele.

use std::sync::Arc;

use super::column::Column;
use super::doses::{self, Entry, NO_LEVEL, ONE};
use super::matrix::Genotypes;
use super::subset::{Subset, Sums};
use crate::control::Control;
use crate::error::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ploidy {
    Diploid,
    /// Males have one copy.
    X,
    /// Males have one copy, and the others none.
    Y,
    /// Everyone has one copy.
    Haploid,
}

impl Ploidy {
    pub const ALL: [Self; 4] = [Self::Diploid, Self::X, Self::Y, Self::Haploid];
}

pub struct Sexes {
    pub male: Vec<bool>,
    /// For each variant.
    pub ploidy: Vec<Ploidy>,
}

impl Sexes {
    /// From each variant's place in `Ploidy::ALL`.
    pub fn new(male: Vec<bool>, ploidy: &[u8]) -> Self {
        Self { male, ploidy: ploidy.iter().map(|&k| Ploidy::ALL[usize::from(k)]).collect() }
    }
}

/// Counts alleles among some samples.
pub struct Counter {
    pub everyone: Subset,
    males: Subset,
    sexes: Option<Arc<Sexes>>,
}

impl Counter {
    pub fn new(genotypes: &Genotypes, everyone: Subset) -> Self {
        let male: &[_] = genotypes.sexes.as_ref().map_or(&[], |sexes| &sexes.male);
        let males = Subset::new(male.iter().zip(&everyone.flags).map(|(a, b)| a & b).collect());
        Self { everyone, males, sexes: genotypes.sexes.clone() }
    }

    /// The sums, the copies of the stored allele, and the called alleles.
    #[inline]
    pub fn count(&self, variant: usize, column: &Column) -> (Sums, f64, u32) {
        let all = self.everyone.sums(column);
        match self.sexes.as_ref().map(|sexes| sexes.ploidy[variant]) {
            None | Some(Ploidy::Diploid) => (all, all.copies, 2 * all.called),
            Some(Ploidy::Haploid) => (all, all.copies / 2.0, all.called),
            Some(ploidy) => {
                let males = self.males.sums(column);
                if ploidy == Ploidy::Y {
                    return (all, males.copies / 2.0, males.called);
                }
                (all, all.copies - males.copies / 2.0, 2 * all.called - males.called)
            }
        }
    }
}

/// How many males have 0, 1 and 2 copies of ALT, to the nearest whole number.
pub fn male_calls(column: &Column, male: &Subset) -> [u32; 3] {
    let mut counts = [male.size as u32, 0, 0, 0];
    column.for_each(|sample, code| {
        counts[usize::from(code)] += u32::from(male.flags[sample]);
        counts[0] -= u32::from(male.flags[sample]);
    });
    let [none, one, two, _] = counts;
    if column.flipped { [two, one, none] } else { [none, one, two] }
}

/// Makes missing the calls that cannot be: a heterozygous male, and anyone else on Y. With `double`,
/// the males' values run from 0 to 1, and are doubled first.
pub fn conform(genotypes: &Genotypes, double: bool, control: &Control) -> Result<Genotypes> {
    let sexes = genotypes.sexes.as_ref().expect("only with sexes");
    let by_sex = |variant: usize| matches!(sexes.ploidy[variant], Ploidy::X | Ploidy::Y);
    genotypes.rewrite(by_sex, control, |variant, column, block| {
        let only_males = sexes.ploidy[variant] == Ploidy::Y;
        let conformed = |level: u16, male: bool| match level {
            _ if !male && only_males => NO_LEVEL,
            _ if !male || level == NO_LEVEL => level,
            _ if double => 2 * level.min(ONE),
            ONE if !column.has_doses() => NO_LEVEL,
            _ => level,
        };
        let mut entries: Vec<Entry> = Vec::new();
        if double || only_males {
            let levels = column.alt_levels(sexes.male.len()).into_iter().zip(&sexes.male);
            let levels = levels.map(|(level, &male)| conformed(level, male));
            let levels = levels.map(|x| if column.flipped { doses::flip(x) } else { x });
            entries.extend((0..).zip(levels).filter(|&(_, level)| level != 0));
        } else {
            column.for_each_level(|i, x| entries.push((i as u32, conformed(x, sexes.male[i]))));
        }
        block.push_levels(&mut entries, column.flipped);
    })
}
