//! Weighted RSS over twice the sum of the weights, with an intercept and covariates.

use std::sync::Arc;

use super::Loss;
use crate::design::{Scaled, sample_vector};
use crate::numeric::linalg::{Matrix, add_scaled, long_dot};

pub struct Squared {
    pub scaled: Arc<Scaled>,
    /// The weights times the residual, padded; and then the fit's coordinates in the basis.
    state: Matrix,
    /// The sum of the weighted residual. A step adds uncentred columns, and this undoes their means.
    total: f64,
    /// The basis divided by the roots of the weights, and multiplied by them.
    directions: [Matrix; 2],
    inverse_weights: Vec<f64>,
}

impl Squared {
    /// `basis` is whitened and orthonormal, with the intercept first. `residual` is whitened.
    pub fn new(scaled: Arc<Scaled>, basis: &Matrix, residual: &[f64]) -> Self {
        let weights = &scaled.weights()[..residual.len()];
        let inverse_weights: Vec<f64> =
            weights.iter().map(|&w| if w > 0.0 { w.recip() } else { 0.0 }).collect();
        let directions = [&inverse_weights, weights].map(|squares| {
            Matrix::from_fn(basis.nrows(), basis.ncols(), |i, k| basis[(i, k)] * squares[i].sqrt())
        });
        let mut state = sample_vector(residual.len(), basis.ncols());
        for ((entry, value), weight) in
            state.col_as_slice_mut(0).iter_mut().zip(residual).zip(weights)
        {
            *entry = value * weight.sqrt();
        }
        Self { scaled, state, total: 0.0, directions, inverse_weights }
    }

    /// How far the coordinates of the unpenalized fit have moved from those of the null model.
    pub fn coordinates(&self) -> &[f64] {
        &self.state.col_as_slice(0)[self.scaled.weights().len()..]
    }
}

impl Loss for Squared {
    #[inline]
    fn scores(&self, first: usize, scores: &mut [f64]) {
        let (residual, per_sample) = (self.state.col_as_slice(0), self.scaled.size.recip());
        let columns = self.scaled.predictors.columns()[first..].iter();
        for ((score, column), m) in
            scores.iter_mut().zip(columns).zip(&self.scaled.moments[first..])
        {
            *score = (column.dot(residual) - m.mean * self.total) * m.factor * per_sample;
        }
    }

    #[inline]
    fn step(&mut self, first: usize, changes: &[f64]) {
        let (residual, weights) = (self.state.col_as_slice_mut(0), self.scaled.unequal_weights());
        let columns = self.scaled.predictors.columns()[first..].iter();
        for ((&change, column), m) in changes.iter().zip(columns).zip(&self.scaled.moments[first..])
        {
            if change != 0.0 {
                column.add_to(residual, -change * m.factor, weights);
                self.total -= change * m.factor * m.mean * self.scaled.size;
            }
        }
    }

    fn refit(&mut self) -> f64 {
        let (residual, coordinates) =
            self.state.col_as_slice_mut(0).split_at_mut(self.scaled.weights().len());
        let [reading, writing] = &self.directions;
        let mut square = 0.0;
        for (k, coordinate) in coordinates.iter_mut().enumerate() {
            let along = long_dot(reading.col_as_slice(k), &residual[..reading.nrows()]);
            add_scaled(residual, -along, writing.col_as_slice(k));
            *coordinate += along;
            square += if k > 0 { along * along } else { 0.0 };
        }
        self.total = 0.0;
        (square / self.scaled.size).sqrt()
    }

    fn value(&self) -> f64 {
        let residual = &self.state.col_as_slice(0)[..self.inverse_weights.len()];
        let rss = match self.scaled.unequal_weights() {
            None => long_dot(residual, residual),
            Some(_) => residual.iter().zip(&self.inverse_weights).map(|(r, v)| r * r * v).sum(),
        };
        rss / (2.0 * self.scaled.size)
    }

    fn state(&mut self) -> &mut [f64] {
        self.state.col_as_slice_mut(0)
    }
}
