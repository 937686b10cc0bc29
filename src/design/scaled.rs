//! Predictors as a penalized fit sees them: weighted, centred and scaled, though only on paper.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::gram::{self, Gram};
use super::predictor::{Predictor, sample_vector};
use super::predictors::Predictors;
use crate::numeric::linalg::{Matrix, dot};

/// A column is constant if centring leaves less than this share of its sum of squares.
const CONSTANT: f64 = 1e-12;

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
    weights: Matrix,
    weighted: bool,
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

impl Scaled {
    pub fn new(predictors: Arc<Predictors>, weights: &[f64], standardize: bool) -> Self {
        assert_eq!(weights.len(), predictors.samples);
        let mut padded = sample_vector(weights.len(), 0);
        padded.col_as_slice_mut(0)[..weights.len()].copy_from_slice(weights);
        let size: f64 = weights.iter().sum();
        let describe = |column: &Predictor| {
            let mean = column.dot(padded.col_as_slice(0)) / size;
            let square = column.square_dot(padded.col_as_slice(0)) / size;
            let variance = square - mean * mean;
            let (factor, variance) = match standardize {
                _ if variance <= CONSTANT * square => (0.0, 0.0),
                true => (variance.sqrt().recip(), 1.0),
                false => (1.0, variance),
            };
            (Moments { mean, factor }, variance)
        };
        let (moments, variances) = predictors.columns().par_iter().map(describe).unzip();
        let weighted = weights.iter().any(|weight| weight.total_cmp(&1.0).is_ne());
        Self { predictors, moments, variances, size, weights: padded, weighted }
    }

    pub fn weights(&self) -> &[f64] {
        self.weights.col_as_slice(0)
    }

    /// The weights, unless all are 1.
    #[inline]
    pub fn unequal_weights(&self) -> Option<&[f64]> {
        self.weighted.then(|| self.weights())
    }

    /// How many of the columns are not constant.
    pub fn varying(&self, columns: Range<usize>) -> usize {
        self.variances[columns].iter().filter(|&&variance| variance > 0.0).count()
    }

    pub fn covariance(&self, columns: Range<usize>) -> Covariance {
        let (moments, variances) =
            (&self.moments[columns.clone()], &self.variances[columns.clone()]);
        let all = (0..).zip(&self.predictors.columns()[columns]);
        let varying: Vec<_> = all.filter(|&(j, _)| variances[j as usize] > 0.0).collect();
        let mut pairs = gram::pairs(&varying, &self.weights()[..self.predictors.samples]);
        for (j, k, value) in &mut pairs {
            *value *= moments[*j as usize].factor * moments[*k as usize].factor / self.size;
        }
        let means: Vec<f64> = moments.iter().map(|m| m.mean * m.factor).collect();
        let diagonal = variances.iter().zip(&means).map(|(v, mean)| v + mean * mean).collect();
        Covariance { products: Gram { diagonal, pairs }, means }
    }
}
