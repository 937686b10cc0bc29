//! The gene summary, from which every screen and test is computed.

use super::COLLINEAR;
use super::gram::Gram;
use crate::numeric::linalg::{Matrix, as_column, dot, subtract_product};
use crate::numeric::tail;

/// What a model leaves unexplained.
#[derive(Clone, Copy)]
pub struct Fit {
    pub rss: f64,
    pub df: f64,
    /// The trait is binary, so that the residual variance is known to be 1.
    pub binary: bool,
}

impl Fit {
    /// Squared scores stand in for falls in the RSS.
    pub fn binary(df: f64) -> Self {
        Self { rss: df, df, binary: true }
    }

    pub fn mean_square(self) -> f64 {
        self.rss / self.df
    }

    /// The residual variance.
    #[inline]
    pub fn dispersion(self) -> f64 {
        if self.binary { 1.0 } else { self.mean_square() }
    }

    /// ln p of a score with this variance. None if it has no variance.
    #[inline]
    pub fn score_test(self, score: f64, variance: f64) -> Option<f64> {
        (variance > 0.0).then(|| tail::chi_square(score * score / (variance * self.dispersion())))
    }

    /// A column's least-squares effect and its standard error. NaN if it has no variance.
    pub fn effect(self, score: f64, variance: f64) -> (f64, f64) {
        let variance = if variance > 0.0 { variance } else { f64::NAN };
        let fit = self.less(score * score / variance, 1.0);
        (score / variance, (fit.dispersion() / variance).sqrt())
    }

    /// After explaining more. The floor keeps rounding error in a perfect fit from being evidence.
    pub fn less(self, explained: f64, df: f64) -> Self {
        let floor = if self.binary { f64::MIN } else { self.rss * 1e-10 };
        Self { rss: (self.rss - explained).max(floor), df: self.df - df, ..self }
    }
}

/// With Q an orthonormal basis of a model and r its residual: u = G'r and V = G'G - (Q'G)'(Q'G).
///
/// V is kept as those two parts, so that a gene of any size takes memory in proportion.
#[derive(Clone)]
pub struct Summary {
    /// u.
    pub score: Vec<f64>,
    pub gram: Gram,
    /// Q'G, a column for each variant.
    pub loadings: Matrix,
    pub fit: Fit,
}

impl Summary {
    /// The diagonal of V, with exactly 0 for a variant that the model explains.
    pub fn variances(&self) -> Vec<f64> {
        let variance = |(j, &square): (usize, &f64)| {
            let loadings = self.loadings.col_as_slice(j);
            unless_collinear(square - dot(loadings, loadings), square)
        };
        self.gram.diagonal.iter().enumerate().map(variance).collect()
    }

    /// w'Vw, likewise.
    pub fn variance_along(&self, weights: &[f64]) -> f64 {
        let square = dot(weights, &self.gram.times(weights));
        unless_collinear(square - (&self.loadings * as_column(weights)).squared_norm_l2(), square)
    }

    /// Vx.
    pub fn times(&self, vector: &[f64]) -> Vec<f64> {
        let explained = self.loadings.transpose() * (&self.loadings * as_column(vector));
        let products = self.gram.times(vector).into_iter();
        products.zip(explained.col_as_slice(0)).map(|(all, part)| all - part).collect()
    }

    /// The dense block of WVW for the given variants, W being diagonal.
    pub fn kernel(&self, members: &[usize], weights: &[f64]) -> Matrix {
        let size = members.len();
        let (mut block, mut places) = (Matrix::zeros(size, size), vec![None; self.score.len()]);
        for (place, &j) in members.iter().enumerate() {
            places[j] = Some(place);
            block[(place, place)] = self.gram.diagonal[j] * weights[j].powi(2);
        }
        for &(j, k, value) in &self.gram.pairs {
            if let (Some(a), Some(b)) = (places[j as usize], places[k as usize]) {
                block[(a, b)] = value * weights[j as usize] * weights[k as usize];
                block[(b, a)] = block[(a, b)];
            }
        }
        let weighted = self.weighted_loadings(members, weights);
        subtract_product(block.as_mut(), weighted.transpose(), weighted.as_ref());
        block
    }

    /// The sum of squares of each row of WVW, without forming it.
    pub fn kernel_row_squares(&self, weights: &[f64]) -> Vec<f64> {
        let all: Vec<usize> = (0..weights.len()).collect();
        let low = self.weighted_loadings(&all, weights);
        let image = (&low * low.transpose()) * &low;
        let inner = |j: usize, k: usize| dot(low.col_as_slice(j), low.col_as_slice(k));
        // The low-rank part alone, and then (s - l)^2 - l^2 wherever the sparse part has an entry s.
        let change = |j: usize, k: usize, value: f64| {
            let entry = value * weights[j] * weights[k];
            entry * (entry - 2.0 * inner(j, k))
        };
        let own = |j: usize| {
            dot(low.col_as_slice(j), image.col_as_slice(j)) + change(j, j, self.gram.diagonal[j])
        };
        let mut squares: Vec<f64> = all.into_iter().map(own).collect();
        for &(j, k, value) in &self.gram.pairs {
            let change = change(j as usize, k as usize, value);
            squares[j as usize] += change;
            squares[k as usize] += change;
        }
        squares
    }

    /// Takes further orthonormal directions into the model, given their inner products with the
    /// variants and with the residual. The caller updates `fit`.
    pub fn extend(&mut self, loadings: &Matrix, residual: &[f64]) {
        for (j, score) in self.score.iter_mut().enumerate() {
            *score -= dot(loadings.col_as_slice(j), residual);
        }
        let old = self.loadings.nrows();
        self.loadings
            .resize_with(old + loadings.nrows(), self.score.len(), |i, j| loadings[(i - old, j)]);
    }

    /// One column of V. It needs all pairs of the Gram matrix.
    pub fn covariances(&self, variant: usize) -> Vec<f64> {
        let own = self.loadings.col_as_slice(variant);
        let explained = |j: usize| -dot(self.loadings.col_as_slice(j), own);
        let mut column: Vec<f64> = (0..self.score.len()).map(explained).collect();
        column[variant] += self.gram.diagonal[variant];
        for &(j, k, value) in &self.gram.pairs {
            if j as usize == variant || k as usize == variant {
                column[(j + k) as usize - variant] += value;
            }
        }
        column
    }

    /// Of the chosen columns, which are in increasing order.
    pub fn only(&self, chosen: &[usize]) -> Self {
        let mut places = vec![None; self.score.len()];
        (0..).zip(chosen).for_each(|(place, &j)| places[j] = Some(place));
        let pair = |&(j, k, value): &(u32, u32, f64)| {
            Some((places[j as usize]?, places[k as usize]?, value))
        };
        let pick = |values: &[f64]| chosen.iter().map(|&j| values[j]).collect();
        Self {
            score: pick(&self.score),
            gram: Gram {
                diagonal: pick(&self.gram.diagonal),
                pairs: self.gram.pairs.iter().filter_map(pair).collect(),
            },
            loadings: self.weighted_loadings(chosen, &vec![1.0; self.score.len()]),
            fit: self.fit,
        }
    }

    /// With one more column: a weighted sum of the others.
    pub fn with_sum(&self, weights: &[f64]) -> Self {
        let image = self.gram.times(weights);
        let sum = Self {
            score: vec![dot(weights, &self.score)],
            gram: Gram { diagonal: vec![dot(weights, &image)], pairs: Vec::new() },
            loadings: &self.loadings * as_column(weights),
            fit: self.fit,
        };
        self.clone().with_column(&sum, &image)
    }

    /// With one more column, given its own summary and its weighted products with the others.
    pub fn with_column(mut self, own: &Self, shared: &[f64]) -> Self {
        let last = self.score.len();
        self.score.push(own.score[0]);
        self.gram.diagonal.push(own.gram.diagonal[0]);
        let shared = (0..).zip(shared).filter(|&(_, &product)| product != 0.0);
        self.gram.pairs.extend(shared.map(|(j, &product)| (last as u32, j, product)));
        self.loadings.resize_with(own.loadings.nrows(), last + 1, |i, _| own.loadings[(i, 0)]);
        self
    }

    fn weighted_loadings(&self, members: &[usize], weights: &[f64]) -> Matrix {
        Matrix::from_fn(self.loadings.nrows(), members.len(), |row, place| {
            self.loadings[(row, members[place])] * weights[members[place]]
        })
    }
}

fn unless_collinear(variance: f64, square: f64) -> f64 {
    if variance > COLLINEAR * square { variance } else { 0.0 }
}
