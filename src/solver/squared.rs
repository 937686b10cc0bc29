//! Weighted RSS over twice the sum of the weights, with an intercept and covariates.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Loss, Regression, Tilt};
use crate::design::{Scaled, sample_vector};
use crate::numeric::linalg::{Matrix, add_scaled, long_dot};

pub struct Squared {
    scaled: Arc<Scaled>,
    tilt: Tilt,
    /// The weighted residual, padded; with relatives, the plain one too; the fit's coordinates in
    /// the basis; and the fall in the loss from the tilt.
    state: Matrix,
    /// The sum of the weighted residual. A step adds uncentred columns, and this undoes their means.
    total: f64,
    basis: Matrix,
    weighted_basis: Vec<Vec<f64>>,
    weighting: Weighting,
}

enum Weighting {
    Equal,
    /// With one over each weight.
    Diagonal(Vec<f64>),
    /// With the weighted form of each dense column that has moved.
    Families(HashMap<usize, Vec<f64>>),
}

impl Squared {
    /// `basis` is orthonormal, with the intercept first.
    pub fn new(scaled: Arc<Scaled>, basis: Matrix, residual: &[f64], tilt: Tilt) -> Self {
        let metric = &scaled.metric;
        let (weights, padded) = (&metric.diagonal()[..metric.samples], metric.diagonal().len());
        let weighting = if !metric.is_diagonal() {
            Weighting::Families(HashMap::new())
        } else if weights.iter().all(|weight| weight.total_cmp(&1.0).is_eq()) {
            Weighting::Equal
        } else {
            Weighting::Diagonal(
                weights.iter().map(|&w| if w > 0.0 { w.recip() } else { 0.0 }).collect(),
            )
        };
        let plain = if metric.is_diagonal() { 0 } else { padded };
        let mut state = sample_vector(padded, plain + basis.ncols() + 1);
        let (weighted, rest) = state.col_as_slice_mut(0).split_at_mut(padded);
        weighted.copy_from_slice(&metric.times(residual));
        rest[..plain].iter_mut().zip(residual).for_each(|(entry, x)| *entry = *x);
        let weighted_basis =
            (0..basis.ncols()).map(|k| metric.times(basis.col_as_slice(k))).collect();
        Self { scaled, tilt, state, total: 0.0, basis, weighted_basis, weighting }
    }
}

impl Regression for Squared {
    fn scaled(&self) -> &Arc<Scaled> {
        &self.scaled
    }

    fn unpenalized(&self) -> (&Matrix, &[f64]) {
        let end = self.state.nrows() - 1;
        (&self.basis, &self.state.col_as_slice(0)[end - self.basis.ncols()..end])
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
        self.tilt.add_to(first, scores);
    }

    #[inline]
    fn step(&mut self, first: usize, changes: &[f64]) {
        let (state, metric) = (self.state.col_as_slice_mut(0), &self.scaled.metric);
        state[state.len() - 1] += self.tilt.along(first, changes);
        let columns = (first..).zip(&self.scaled.predictors.columns()[first..]);
        for ((&change, (j, column)), m) in
            changes.iter().zip(columns).zip(&self.scaled.moments[first..])
        {
            if change == 0.0 {
                continue;
            }
            let scale = -change * m.factor;
            self.total += scale * m.mean * self.scaled.size;
            match &mut self.weighting {
                Weighting::Equal => column.add_to(state, scale, None),
                Weighting::Diagonal(_) => column.add_to(state, scale, Some(metric.diagonal())),
                Weighting::Families(known) => {
                    column.add_to(&mut state[metric.diagonal().len()..], scale, None);
                    if column.is_dense() {
                        add_scaled(
                            state,
                            scale,
                            known.entry(j).or_insert_with(|| metric.times_column(column)),
                        );
                    } else {
                        column.for_each(|sample, value| {
                            metric.add_sample(state, sample, scale * value);
                        });
                    }
                }
            }
        }
    }

    fn refit(&mut self) -> f64 {
        let (padded, end) = (self.scaled.metric.diagonal().len(), self.state.nrows() - 1);
        let (weighted, rest) = self.state.col_as_slice_mut(0)[..end].split_at_mut(padded);
        let (plain, coordinates) = rest.split_at_mut(rest.len() - self.basis.ncols());
        let mut square = 0.0;
        for (k, coordinate) in coordinates.iter_mut().enumerate() {
            let along = long_dot(self.basis.col_as_slice(k), &weighted[..self.basis.nrows()]);
            add_scaled(weighted, -along, &self.weighted_basis[k]);
            add_scaled(plain, -along, self.basis.col_as_slice(k));
            *coordinate += along;
            square += if k > 0 { along * along } else { 0.0 };
        }
        self.total = 0.0;
        (square / self.scaled.size).sqrt()
    }

    fn value(&self) -> f64 {
        let state = self.state.col_as_slice(0);
        let (weighted, rest) = state.split_at(self.scaled.metric.diagonal().len());
        let rss = match &self.weighting {
            Weighting::Equal => long_dot(weighted, weighted),
            Weighting::Diagonal(inverses) => {
                weighted.iter().zip(inverses).map(|(r, v)| r * r * v).sum()
            }
            Weighting::Families(_) => long_dot(weighted, &rest[..weighted.len()]),
        };
        rss / (2.0 * self.scaled.size) - state[state.len() - 1]
    }

    fn state(&mut self) -> &mut [f64] {
        self.state.col_as_slice_mut(0)
    }
}
