//! A model as it stands, or without one of its terms: what tests are conditioned on.
//!
//! A binary trait's model keeps the weights of its null. So its scores are far from normal, and
//! vary more in the carriers of its terms than those weights say. `calibrate` corrects both.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::sync::OnceLock;

use super::gram::Pairs;
use super::model::{Model, project_out};
use super::predictors::Entries;
use super::risks::Risks;
use super::summary::{Fit, Summary};
use crate::numeric::binomials::Binomials;
use crate::numeric::linalg::{Matrix, add_scaled, as_column};
use crate::numeric::tail;

/// A chi-square up to this is taken as it is.
const NORMAL_UP_TO: f64 = 4.0;
/// In a column with more carriers than this share of the samples, the terms hardly change the risk.
const WIDESPREAD: f64 = 1.0 / 16.0;

pub struct View<'a> {
    pub model: &'a Model,
    pub fit: Fit,
    /// The directions left out.
    freed: Matrix,
    /// Coordinates of the null residual.
    response: Vec<f64>,
    /// What the terms add to a sample's fit.
    fitted: OnceLock<Matrix>,
}

thread_local!(static SUMS: RefCell<Vec<f64>> = RefCell::default());

impl<'a> View<'a> {
    pub(super) fn new(model: &'a Model, fit: Fit, freed: Matrix, response: Vec<f64>) -> Self {
        Self { model, fit, freed, response, fitted: OnceLock::new() }
    }

    pub fn summary(&self, ids: &[u32], pairs: Pairs) -> Summary {
        self.condition(self.model.null.summary(ids, pairs), ids)
    }

    /// From the variants' summary given the covariates alone.
    pub fn condition(&self, mut summary: Summary, ids: &[u32]) -> Summary {
        let mut coordinates = self.model.coordinates_of(ids, &summary.loadings);
        project_out(&mut coordinates, &self.freed);
        summary.extend(&coordinates, &self.response);
        summary.fit = self.fit;
        summary
    }

    /// The residual as a column, and then the vectors with these coordinates.
    pub fn residual_with(&self, others: &Matrix) -> Matrix {
        let coordinates = Matrix::from_fn(others.nrows(), others.ncols() + 1, |i, k| {
            if k == 0 { -self.response[i] } else { others[(i, k - 1)] }
        });
        let mut vectors = self.model.vectors(coordinates);
        add_scaled(vectors.col_as_slice_mut(0), 1.0, &self.model.null.residual);
        vectors
    }

    /// The score that a normal one with this variance would need, to have the same p.
    #[inline]
    pub fn calibrate<E: Borrow<Entries>>(
        &self,
        score: f64,
        variance: f64,
        column: impl FnOnce() -> E,
    ) -> f64 {
        match &self.model.null.risks {
            Some(risks) if variance > 0.0 && score * score > NORMAL_UP_TO * variance => {
                let ln_p = self.distribution(risks, column().borrow(), variance).two_sided(score);
                (variance * tail::chi_square_quantile(ln_p)).sqrt().copysign(score)
            }
            _ => score,
        }
    }

    /// Of the variants' own scores.
    pub fn calibrate_each(&self, ids: &[u32], scores: &mut [f64], variance: impl Fn(usize) -> f64) {
        for (j, score) in scores.iter_mut().enumerate().filter(|_| self.fit.binary) {
            *score = self.calibrate(*score, variance(j), || self.sum(&ids[j..=j], &[1.0]));
        }
    }

    pub fn calibrated(&self, mut summary: Summary, ids: &[u32]) -> Summary {
        if self.fit.binary {
            let variances = summary.variances();
            self.calibrate_each(ids, &mut summary.score, |j| variances[j]);
        }
        summary
    }

    /// A column's effect and its standard error, were it added: by least squares, or Firth's log
    /// odds ratio. NaN if it has no variance.
    #[inline]
    pub fn effect<E: Borrow<Entries>>(
        &self,
        fit: Fit,
        score: f64,
        variance: f64,
        column: impl FnOnce() -> E,
    ) -> (f64, f64) {
        match &self.model.null.risks {
            Some(risks) if variance > 0.0 => {
                self.distribution(risks, column().borrow(), variance).firth(score)
            }
            _ => fit.effect(score, variance),
        }
    }

    /// Of each variant, were it alone added.
    pub fn effects(&self, ids: &[u32]) -> Vec<(f64, f64)> {
        let summary = self.summary(ids, Pairs::None);
        let all = ids.iter().zip(&summary.score).zip(summary.variances());
        all.map(|((&id, &u), v)| self.effect(self.fit, u, v, || self.sum(&[id], &[1.0]))).collect()
    }

    /// A weighted sum of variants, in which a rare variant's missing calls count as 0.
    pub fn sum(&self, ids: &[u32], weights: &[f64]) -> Entries {
        let cohort = &self.model.null.cohort;
        let each = |visit: &mut dyn FnMut(usize, f64)| {
            for (&id, &weight) in ids.iter().zip(weights).filter(|(_, weight)| **weight != 0.0) {
                let variant = cohort.variant(id);
                let variant = if variant.is_dense() { variant } else { variant.without_missing() };
                variant.for_each(|sample, value| visit(sample, weight * value));
            }
        };
        let (mut rows, mut values) = Entries::default();
        if let [_] = ids {
            each(&mut |sample, value| {
                rows.push(sample as u32);
                values.push(value);
            });
            return (rows, values);
        }
        SUMS.with_borrow_mut(|sums| {
            sums.resize(cohort.genotypes().samples(), 0.0);
            each(&mut |sample, value| {
                rows.extend((sums[sample] == 0.0).then_some(sample as u32));
                sums[sample] += value;
            });
            values.extend(rows.iter().map(|&row| std::mem::take(&mut sums[row as usize])));
        });
        (rows, values)
    }

    fn distribution(&self, risks: &Risks, column: &Entries, variance: f64) -> Binomials {
        let samples = self.model.null.metric.samples as f64;
        if self.response.is_empty() || column.0.len() as f64 > (WIDESPREAD * samples).max(500.0) {
            return risks.distribution(column, variance, |_| 0.0);
        }
        let fitted =
            self.fitted.get_or_init(|| self.model.vectors(as_column(&self.response).to_owned()));
        let fitted = fitted.col_as_slice(0);
        risks.distribution(column, variance, |sample| fitted[sample])
    }
}
