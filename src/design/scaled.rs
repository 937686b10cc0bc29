//! Predictors as a penalized fit sees them: weighted, centred and scaled, though only on paper.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::gram::{self, Gram};
use super::metric::Metric;
use super::predictor::Predictor;
use super::predictors::Predictors;
use crate::numeric::linalg::dot;

/// A column is constant if centring leaves less than this share of its sum of squares.
const CONSTANT: f64 = 1e-12;
/// Columns in one task.
const RUN: usize = 512;

#[derive(Clone, Copy)]
pub struct Moments {
    pub mean: f64,
    /// What the column is multiplied by: 0 if it is constant, and else 1 or one over its sd.
    pub factor: f64,
}

pub struct Scaled {
    pub predictors: Arc<Predictors>,
    pub moments: Vec<Moments>,
    /// Of the scaled columns, with divisor `size`.
    pub variances: Vec<f64>,
    /// The sum of the weights.
    pub size: f64,
    pub metric: Arc<Metric>,
}

/// The covariances of some scaled columns: `products - means means'`.
pub struct Covariance {
    pub products: Gram,
    pub means: Vec<f64>,
}

impl Covariance {
    /// `target -= covariance times vector`.
    pub fn subtract_times(&self, vector: &[f64], target: &mut [f64]) {
        let along = dot(&self.means, vector);
        target.iter_mut().zip(&self.means).for_each(|(entry, mean)| *entry += along * mean);
        self.products.add_times(-1.0, vector, target);
    }
}

/// Some of the scaled columns under other weights, and centred under those.
pub struct Local<'a> {
    scaled: &'a Scaled,
    metric: &'a Metric,
    /// The sum of the weights.
    total: f64,
    columns: Range<usize>,
    /// Of the raw columns.
    pub means: Vec<f64>,
    pub variances: Vec<f64>,
}

/// Each column's weighted mean and mean square. `sums` has the sums of the metric's rows.
fn raw_moments(columns: &[Predictor], metric: &Metric, sums: &[f64], total: f64) -> Vec<[f64; 2]> {
    let squares = gram::squares(columns, metric);
    columns.iter().zip(squares).map(|(x, square)| [x.dot(sums) / total, square / total]).collect()
}

impl Scaled {
    pub fn new(predictors: Arc<Predictors>, metric: Arc<Metric>, standardize: bool) -> Self {
        assert_eq!(metric.samples, predictors.samples);
        let sums = metric.times(&vec![1.0; metric.samples]);
        let size: f64 = sums.iter().sum();
        let describe = |[mean, square]: [f64; 2]| {
            let variance = square - mean * mean;
            let (factor, variance) = match standardize {
                _ if variance <= CONSTANT * square => (0.0, 0.0),
                true => (variance.sqrt().recip(), 1.0),
                false => (1.0, variance),
            };
            (Moments { mean, factor }, variance)
        };
        let runs = predictors.columns().par_chunks(RUN);
        let raw = runs.flat_map_iter(|run| raw_moments(run, &metric, &sums, size));
        let (moments, variances) = raw.map(describe).unzip();
        Self { predictors, moments, variances, size, metric }
    }

    /// How many of the columns are not constant.
    pub fn varying(&self, columns: Range<usize>) -> usize {
        self.variances[columns].iter().filter(|&&variance| variance > 0.0).count()
    }

    /// Under its own weights.
    pub fn local(&self, columns: Range<usize>) -> Local<'_> {
        let means = self.moments[columns.clone()].iter().map(|m| m.mean).collect();
        let variances = self.variances[columns.clone()].to_vec();
        Local { scaled: self, metric: &self.metric, total: self.size, columns, means, variances }
    }

    /// Under a diagonal metric with this sum.
    pub fn under<'a>(&'a self, metric: &'a Metric, total: f64, columns: Range<usize>) -> Local<'a> {
        let own = &self.predictors.columns()[columns.clone()];
        let raw = raw_moments(own, metric, metric.diagonal(), total).into_iter();
        let scale = |([mean, square], m): ([f64; 2], &Moments)| {
            let variance = (square - mean * mean).max(CONSTANT * square);
            (mean, variance * m.factor * m.factor * total / self.size)
        };
        let (means, variances) = raw.zip(&self.moments[columns.clone()]).map(scale).unzip();
        Local { scaled: self, metric, total, columns, means, variances }
    }
}

impl Local<'_> {
    pub fn covariance(&self) -> Covariance {
        let Self { scaled, columns, variances, .. } = self;
        let moments = &scaled.moments[columns.clone()];
        let all = (0..).zip(&scaled.predictors.columns()[columns.clone()]);
        let varying: Vec<_> = all.filter(|&(j, _)| variances[j as usize] > 0.0).collect();
        let mut pairs = gram::pairs(&varying, self.metric);
        for (j, k, value) in &mut pairs {
            *value *= moments[*j as usize].factor * moments[*k as usize].factor / scaled.size;
        }
        let root = (self.total / scaled.size).sqrt();
        let means: Vec<f64> =
            self.means.iter().zip(moments).map(|(x, m)| x * m.factor * root).collect();
        let diagonal = variances.iter().zip(&means).map(|(v, mean)| v + mean * mean).collect();
        Covariance { products: Gram { diagonal, pairs }, means }
    }
}
