//! A gene's G'G. Rare variants seldom share carriers, so it is sparse.

use std::cell::RefCell;

use super::predictor::{Predictor, sample_vector};

/// Which off-diagonal entries are wanted.
#[derive(Clone, Copy)]
pub enum Pairs {
    None,
    Rare,
    /// Of rare variants, with 0 for a missing call. Only the scores of such a summary are exact.
    Rough,
    All,
}

#[derive(Clone, Default)]
pub struct Gram {
    pub diagonal: Vec<f64>,
    /// `(j, k, value)` once for each two columns.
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

/// The non-zero weighted products among the numbered columns, which are in increasing order.
pub fn pairs(columns: &[(u32, &Predictor)], weights: &[f64]) -> Vec<(u32, u32, f64)> {
    let (dense, sparse): (Vec<_>, Vec<_>) = columns.iter().partition(|(_, x)| x.is_dense());
    let mut pairs = sparse_pairs(&sparse, weights);
    if dense.is_empty() || columns.len() == 1 {
        return pairs;
    }
    let mut vector = sample_vector(weights.len(), 0);
    let vector = vector.col_as_slice_mut(0);
    for (place, &(j, column)) in dense.iter().enumerate() {
        vector.fill(0.0);
        column.add_to(vector, 1.0, None);
        vector.iter_mut().zip(weights).for_each(|(value, weight)| *value *= weight);
        let products = sparse.iter().chain(&dense[..place]).map(|&(k, x)| (j, k, x.dot(vector)));
        pairs.extend(products.filter(|&(.., product)| product != 0.0));
    }
    pairs
}

/// The cost is one step for each entry, and one for each two entries of the same sample.
fn sparse_pairs(columns: &[(u32, &Predictor)], weights: &[f64]) -> Vec<(u32, u32, f64)> {
    let mut pairs = Vec::new();
    let [_, .., (last, _)] = columns else { return pairs };
    SCRATCH.with_borrow_mut(|Scratch { latest, links }| {
        latest.resize(weights.len(), 0);
        let (mut sums, mut touched) = (vec![0.0; *last as usize], Vec::new());
        for &(column, variant) in columns {
            variant.for_each(|sample, value| {
                if value == 0.0 {
                    return;
                }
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
        let mut result = vec![0.0; vector.len()];
        self.add_times(1.0, vector, &mut result);
        result
    }

    /// `target += scale G'G vector`.
    #[inline]
    pub fn add_times(&self, scale: f64, vector: &[f64], target: &mut [f64]) {
        for ((sum, diagonal), x) in target.iter_mut().zip(&self.diagonal).zip(vector) {
            *sum += scale * diagonal * x;
        }
        for &(j, k, value) in &self.pairs {
            target[j as usize] += scale * value * vector[k as usize];
            target[k as usize] += scale * value * vector[j as usize];
        }
    }
}
