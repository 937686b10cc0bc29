//! The deviance of a logistic regression over twice the samples, with an intercept and covariates.
//!
//! Steps act on a quadratic, at the cost of least squares. Its gradient is renewed after each pass,
//! and its weights only now and then.

// pulp enables processor features only for code that is inlined into its entry point.
#![allow(clippy::inline_always)]

use std::ops::Range;
use std::sync::Arc;

use super::{Loss, Regression, Tilt};
use crate::design::{Local, Metric, Scaled, sample_vector};
use crate::numeric::linalg::{Matrix, add_scaled, long_dot, solve_definite};
use crate::numeric::tail::falling_exp;
use crate::numeric::vectorized;

const LEAST_WEIGHT: f64 = 1e-10;
const LANES: usize = 16;
/// So many factors of at most 2 stay in range.
const PRODUCT: usize = 512;

pub struct Logistic {
    scaled: Arc<Scaled>,
    tilt: Tilt,
    /// 1 for a case, -1 for a control and 0 for a sample that is left out. Padded.
    signs: Vec<f64>,
    /// The log odds, padded; the fit's coordinates in the basis; and the fall from the tilt.
    state: Matrix,
    /// The log odds before any move.
    origin: Vec<f64>,
    basis: Matrix,
    /// The trait less its chances, and that as the quadratic has it after the steps since.
    exact: Vec<f64>,
    residual: Matrix,
    total: f64,
    deviance: f64,
    /// The quadratic's weights, their inverses and their sum, and the basis's products under them.
    weights: Metric,
    inverses: Vec<f64>,
    weight: f64,
    information: Matrix,
    /// Each column's mean under those weights, once it has moved.
    means: Vec<f64>,
}

impl Logistic {
    /// Samples with weight 0 in `scaled` are left out, and all others have weight 1.
    pub fn new(
        scaled: Arc<Scaled>,
        basis: Matrix,
        cases: &[f64],
        log_odds: &[f64],
        tilt: Tilt,
    ) -> Self {
        let included = scaled.metric.diagonal();
        let padded = included.len();
        let sign = |i: usize| included[i] * cases.get(i).map_or(0.0, |case| 2.0 * case - 1.0);
        let mut state = sample_vector(padded, basis.ncols() + 1);
        state.col_as_slice_mut(0)[..log_odds.len()].copy_from_slice(log_odds);
        let mut loss = Self {
            signs: (0..padded).map(sign).collect(),
            means: scaled.moments.iter().map(|m| m.mean).collect(),
            origin: state.col_as_slice(0)[..padded].to_vec(),
            exact: vec![0.0; padded],
            residual: sample_vector(padded, 0),
            weights: Metric::diagonal_of(&[]),
            inverses: Vec::new(),
            information: Matrix::new(),
            total: 0.0,
            deviance: 0.0,
            weight: 0.0,
            scaled,
            tilt,
            state,
            basis,
        };
        // The log odds may be those of a corrected fit, or of other samples.
        loss.restored();
        for _ in 0..50 {
            loss.reweigh(1.0);
            if loss.refit() < 1e-10 {
                break;
            }
        }
        loss
    }
}

impl Regression for Logistic {
    fn scaled(&self) -> &Arc<Scaled> {
        &self.scaled
    }

    fn unpenalized(&self) -> (&Matrix, &[f64]) {
        (&self.basis, &self.state.col_as_slice(0)[self.signs.len()..][..self.basis.ncols()])
    }
}

impl Loss for Logistic {
    const QUADRATIC: bool = false;
    const BOUND: f64 = 0.25;

    #[inline]
    fn scores(&self, first: usize, scores: &mut [f64]) {
        let (residual, per_sample) = (self.residual.col_as_slice(0), self.scaled.size.recip());
        let columns = self.scaled.predictors.columns()[first..].iter().zip(&self.means[first..]);
        for ((score, (column, mean)), m) in
            scores.iter_mut().zip(columns).zip(&self.scaled.moments[first..])
        {
            *score = (column.dot(residual) - mean * self.total) * m.factor * per_sample;
        }
        self.tilt.add_to(first, scores);
    }

    #[inline]
    fn step(&mut self, first: usize, changes: &[f64]) {
        let last = self.state.nrows() - 1;
        self.state[(last, 0)] += self.tilt.along(first, changes);
        let (residual, weights) = (self.residual.col_as_slice_mut(0), self.weights.diagonal());
        let columns = self.scaled.predictors.columns()[first..].iter().zip(&self.means[first..]);
        for ((&change, (column, mean)), m) in
            changes.iter().zip(columns).zip(&self.scaled.moments[first..])
        {
            if change != 0.0 {
                column.add_to(residual, -change * m.factor, Some(weights));
                self.total -= change * m.factor * mean * self.weight;
            }
        }
    }

    fn refit(&mut self) -> f64 {
        let (residual, (samples, rank)) = (self.residual.col_as_slice(0), self.basis.shape());
        let gradient: Vec<f64> =
            (0..rank).map(|k| long_dot(self.basis.col_as_slice(k), &residual[..samples])).collect();
        let step = solve_definite(self.information.as_ref(), &gradient).unwrap_or_default();
        let (log_odds, coordinates) = self.state.col_as_slice_mut(0).split_at_mut(self.signs.len());
        let moves = self.exact.iter().zip(residual).zip(&self.inverses);
        log_odds
            .iter_mut()
            .zip(moves)
            .for_each(|(x, ((old, new), inverse))| *x += (old - new) * inverse);
        for (k, &along) in step.iter().enumerate() {
            add_scaled(log_odds, along, self.basis.col_as_slice(k));
            coordinates[k] += along;
        }
        let square: f64 = step.iter().zip(&gradient).map(|(step, gradient)| step * gradient).sum();
        self.restored();
        (square.abs() / self.scaled.size).sqrt()
    }

    fn value(&self) -> f64 {
        self.deviance / (2.0 * self.scaled.size) - self.state[(self.state.nrows() - 1, 0)]
    }

    fn state(&mut self) -> &mut [f64] {
        self.state.col_as_slice_mut(0)
    }

    fn restored(&mut self) {
        let log_odds = self.state.col_as_slice(0).chunks(PRODUCT * LANES);
        let parts = self.exact.chunks_mut(PRODUCT * LANES).zip(self.signs.chunks(PRODUCT * LANES));
        let halves =
            parts.zip(log_odds).map(|((exact, signs), odds)| residuals(odds, signs, exact));
        self.deviance = 2.0 * halves.sum::<f64>();
        self.residual.col_as_slice_mut(0).copy_from_slice(&self.exact);
        self.total = long_dot(&self.exact, self.scaled.metric.diagonal());
    }

    fn anchor(&mut self, coefficients: &[(usize, f64)]) {
        let (log_odds, rest) = self.state.col_as_slice_mut(0).split_at_mut(self.signs.len());
        let (fall, coordinates) = rest.split_last_mut().expect("the state ends with the fall");
        log_odds.copy_from_slice(&self.origin);
        *fall = 0.0;
        for (k, &along) in coordinates.iter().enumerate() {
            add_scaled(log_odds, along, self.basis.col_as_slice(k));
        }
        for &(column, b) in coefficients {
            let scale = b * self.scaled.moments[column].factor;
            self.scaled.predictors.columns()[column].add_to(log_odds, scale, None);
            *fall += self.tilt.along(column, &[b]);
        }
        self.restored();
    }

    fn reweigh(&mut self, damping: f64) {
        let weight = |(miss, sign): (&f64, &f64)| {
            damping * sign.abs() * (miss.abs() * (1.0 - miss.abs())).max(LEAST_WEIGHT)
        };
        let weights: Vec<f64> =
            self.exact.iter().zip(&self.signs).take(self.basis.nrows()).map(weight).collect();
        self.inverses = weights.iter().map(|&w| if w > 0.0 { w.recip() } else { 0.0 }).collect();
        self.weight = weights.iter().sum();
        let (samples, rank) = self.basis.shape();
        self.information = self.basis.transpose()
            * Matrix::from_fn(samples, rank, |i, k| weights[i] * self.basis[(i, k)]);
        // A covariate may be constant in the samples of a fold.
        let ridge = 1e-12 * self.information.norm_max();
        (0..rank).for_each(|k| self.information[(k, k)] += ridge);
        self.weights = Metric::diagonal_of(&weights);
    }

    fn local(&mut self, columns: Range<usize>) -> Option<Local<'_>> {
        let local = self.scaled.under(&self.weights, self.weight, columns.clone());
        self.means[columns].copy_from_slice(&local.means);
        Some(local)
    }
}

/// Sets the trait less its chances, and returns minus the log-likelihood. One log serves many
/// samples, through the product of their terms.
fn residuals(log_odds: &[f64], signs: &[f64], residuals: &mut [f64]) -> f64 {
    vectorized(
        #[inline(always)]
        || {
            let (mut products, mut sums) = ([1.0; LANES], [0.0; LANES]);
            let inputs = log_odds.as_chunks::<LANES>().0.iter().zip(signs.as_chunks::<LANES>().0);
            for (residuals, (log_odds, signs)) in
                residuals.as_chunks_mut::<LANES>().0.iter_mut().zip(inputs)
            {
                for lane in 0..LANES {
                    let margin = signs[lane] * log_odds[lane];
                    let small = falling_exp(margin.abs());
                    residuals[lane] =
                        signs[lane] * if margin > 0.0 { small } else { 1.0 } / (1.0 + small);
                    products[lane] *= 1.0 + signs[lane].abs() * small;
                    sums[lane] += if margin < 0.0 { -margin } else { 0.0 };
                }
            }
            products.iter().zip(sums).map(|(product, sum)| product.ln() + sum).sum()
        },
    )
}
