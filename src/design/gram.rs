//! A gene's G'G. Rare variants seldom share carriers, so it is sparse.

use std::cell::RefCell;

use crate::genotype::Variant;

/// Which off-diagonal entries are wanted.
#[derive(Clone, Copy)]
pub enum Pairs {
    None,
    Rare,
    All,
}

#[derive(Default)]
pub struct Gram {
    pub diagonal: Vec<f64>,
    /// `(j, k, value)` with k < j.
    pub pairs: Vec<(u32, u32, f64)>,
}

/// One of a sample's entries, linked to its entry in an earlier column.
struct Link {
    value: f64,
    column: u32,
    previous: u32,
    sample: u32,
}

#[derive(Default)]
struct Scratch {
    /// One more than each sample's latest link. All zero between calls.
    latest: Vec<u32>,
    links: Vec<Link>,
}

thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());

/// The non-zero products among the numbered columns. The cost is one step for each entry, and one
/// for each two entries of the same sample.
pub fn pairs(columns: &[(u32, Variant)], weights: &[f64]) -> Vec<(u32, u32, f64)> {
    let mut pairs = Vec::new();
    let [_, .., (last, _)] = columns else { return pairs };
    SCRATCH.with_borrow_mut(|Scratch { latest, links }| {
        latest.resize(weights.len(), 0);
        let (mut sums, mut touched) = (vec![0.0; *last as usize], Vec::new());
        for &(column, variant) in columns {
            variant.for_each(|sample, value| {
                let previous = latest[sample];
                let mut at = previous;
                while at != 0 {
                    let link = &links[at as usize - 1];
                    let sum = &mut sums[link.column as usize];
                    if *sum == 0.0 {
                        touched.push(link.column);
                    }
                    *sum += weights[sample] * value * link.value;
                    at = link.previous;
                }
                links.push(Link { value, column, previous, sample: sample as u32 });
                latest[sample] = links.len() as u32;
            });
            for other in touched.drain(..) {
                let sum = std::mem::take(&mut sums[other as usize]);
                if sum != 0.0 {
                    pairs.push((column, other, sum));
                }
            }
        }
        links.drain(..).for_each(|link| latest[link.sample as usize] = 0);
    });
    pairs
}

impl Gram {
    pub fn times(&self, vector: &[f64]) -> Vec<f64> {
        let mut result: Vec<f64> = self.diagonal.iter().zip(vector).map(|(d, x)| d * x).collect();
        for &(j, k, value) in &self.pairs {
            result[j as usize] += value * vector[k as usize];
            result[k as usize] += value * vector[j as usize];
        }
        result
    }
}
