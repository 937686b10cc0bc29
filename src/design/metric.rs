//! The samples' weight matrix W: the inverse of their covariance, up to a factor.
//!
//! It is diagonal but for one dense block for each family. A sample with weight 0 is left out.

use super::predictor::{Predictor, sample_vector};
use crate::numeric::linalg::Matrix;
use crate::numeric::vectorized;

/// Dense columns that share one pass over the families.
const WIDTH: usize = 16;

pub struct Metric {
    pub samples: usize,
    diagonal: Matrix,
    /// Empty if no one is related.
    places: Vec<Place>,
    /// The members of each family in turn, and the rows of its block, with 0 on the diagonal.
    members: Vec<u32>,
    values: Vec<f64>,
}

/// Where a sample's family starts in `members`, and its own row in `values`.
#[derive(Clone, Copy, Default)]
struct Place {
    first: u32,
    size: u32,
    own: u32,
    row: usize,
}

impl Metric {
    pub fn diagonal_of(weights: &[f64]) -> Self {
        let mut diagonal = sample_vector(weights.len(), 0);
        diagonal.col_as_slice_mut(0)[..weights.len()].copy_from_slice(weights);
        let samples = weights.len();
        Self { samples, diagonal, places: Vec::new(), members: Vec::new(), values: Vec::new() }
    }

    /// `block` is symmetric. Its diagonal replaces the members' weights.
    pub fn add_family(&mut self, members: &[u32], block: &[f64]) {
        self.places.resize(self.samples, Place::default());
        let (first, size) = (self.members.len() as u32, members.len() as u32);
        for (own, (&sample, values)) in (0..).zip(members.iter().zip(block.chunks(members.len()))) {
            let row = self.values.len();
            self.places[sample as usize] = Place { first, size, own, row };
            self.values.extend(values);
            self.diagonal[(sample as usize, 0)] =
                std::mem::take(&mut self.values[row + own as usize]);
        }
        self.members.extend(members);
    }

    /// Padded for the kernels.
    #[inline]
    pub fn diagonal(&self) -> &[f64] {
        self.diagonal.col_as_slice(0)
    }

    #[inline]
    pub fn is_diagonal(&self) -> bool {
        self.places.is_empty()
    }

    /// A sample that stands for this one's family.
    #[inline]
    pub fn family(&self, sample: usize) -> usize {
        self.relatives(sample).0.first().map_or(sample, |&first| first as usize)
    }

    /// The entry of two samples of one family.
    #[inline]
    pub fn between(&self, a: usize, b: usize) -> f64 {
        if a == b {
            self.diagonal()[a]
        } else {
            self.values[self.places[a].row + self.places[b].own as usize]
        }
    }

    /// A sample's family and its entries with them, in which its own is 0.
    #[inline]
    pub fn relatives(&self, sample: usize) -> (&[u32], &[f64]) {
        let Place { first, size, row, .. } = self.places.get(sample).copied().unwrap_or_default();
        (&self.members[first as usize..][..size as usize], &self.values[row..][..size as usize])
    }

    /// `v += scale W e` for the unit vector e of one sample.
    #[inline]
    pub fn add_sample(&self, vector: &mut [f64], sample: usize, scale: f64) {
        vector[sample] += scale * self.diagonal()[sample];
        let (members, values) = self.relatives(sample);
        members.iter().zip(values).for_each(|(&other, x)| vector[other as usize] += scale * x);
    }

    /// Wv, padded for the kernels.
    pub fn times(&self, vector: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; self.diagonal().len()];
        if self.is_diagonal() {
            let terms = vector.iter().zip(self.diagonal());
            product.iter_mut().zip(terms).for_each(|(entry, (x, weight))| *entry = x * weight);
        } else {
            let entries = vector[..self.samples].iter().enumerate().filter(|(_, x)| **x != 0.0);
            entries.for_each(|(sample, &x)| self.add_sample(&mut product, sample, x));
        }
        product
    }

    pub fn times_column(&self, column: &Predictor) -> Vec<f64> {
        let mut vector = vec![0.0; self.diagonal().len()];
        if self.is_diagonal() {
            column.add_to(&mut vector, 1.0, Some(self.diagonal()));
        } else {
            column.for_each(|sample, x| self.add_sample(&mut vector, sample, x));
        }
        vector
    }

    /// The entries of Wx, among which a sample may stand several times.
    pub fn weighted_entries(&self, column: &Predictor, entries: &mut Vec<(usize, f64)>) {
        entries.clear();
        let mut reach = 0;
        column.for_each(|sample, value| {
            reach += self.relatives(sample).0.len();
            entries.push((sample, value));
        });
        if reach > self.samples {
            entries.clear();
            return entries
                .extend(self.times_column(column).into_iter().take(self.samples).enumerate());
        }
        for place in 0..entries.len() {
            let (sample, value) = entries[place];
            let (members, values) = self.relatives(sample);
            entries[place].1 *= self.diagonal()[sample];
            entries
                .extend(members.iter().zip(values).map(|(&other, x)| (other as usize, value * x)));
        }
    }

    /// What pairs of relatives add to x'Wx, for each of some dense columns.
    pub fn dense_family_squares(&self, columns: &[&Predictor]) -> Vec<f64> {
        let mut squares = Vec::new();
        if columns.is_empty() {
            return squares;
        }
        let mut vectors = Matrix::zeros(self.diagonal().len(), WIDTH);
        let mut rows = vec![[0.0; WIDTH]; self.members.len()];
        for batch in columns.chunks(WIDTH) {
            for (k, column) in batch.iter().enumerate() {
                vectors.col_as_slice_mut(k).fill(0.0);
                column.add_to(vectors.col_as_slice_mut(k), 1.0, None);
            }
            let vectors: [&[f64]; WIDTH] = std::array::from_fn(|k| vectors.col_as_slice(k));
            for (row, &sample) in rows.iter_mut().zip(&self.members) {
                *row = vectors.map(|vector| vector[sample as usize]);
            }
            squares.extend(&self.family_squares_of(&rows)[..batch.len()]);
        }
        squares
    }

    /// `rows` has values for each of `members`.
    // pulp enables processor features only for code that is inlined into its entry point.
    #[allow(clippy::inline_always)]
    fn family_squares_of(&self, rows: &[[f64; WIDTH]]) -> [f64; WIDTH] {
        vectorized(
            #[inline(always)]
            || {
                let mut totals = [0.0; WIDTH];
                for (row, &sample) in rows.iter().zip(&self.members) {
                    let Place { first, own, row: start, .. } = self.places[sample as usize];
                    let mut sums = [0.0; WIDTH];
                    let values = &self.values[start..][..own as usize];
                    for (earlier, value) in rows[first as usize..].iter().zip(values) {
                        sums.iter_mut().zip(earlier).for_each(|(sum, x)| *sum += value * x);
                    }
                    (0..WIDTH).for_each(|k| totals[k] += 2.0 * sums[k] * row[k]);
                }
                totals
            },
        )
    }
}
