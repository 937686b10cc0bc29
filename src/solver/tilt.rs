//! A linear term in a loss, by which each chromosome's columns meet a residual of their own.

use rayon::prelude::*;

use crate::design::Scaled;
use crate::numeric::linalg::dot;

/// What is added to each column's score. Empty if nothing is.
#[derive(Default)]
pub struct Tilt(Vec<f64>);

impl Tilt {
    /// `changes` are padded, and each is a weighted residual less the loss's own. `parts` has each
    /// column's place among them.
    pub fn new(scaled: &Scaled, parts: &[u32], changes: &[Vec<f64>]) -> Self {
        let columns = scaled.predictors.columns().par_iter().zip(&scaled.moments).zip(parts);
        let tilt =
            columns.map(|((x, m), &part)| x.dot(&changes[part as usize]) * m.factor / scaled.size);
        Self(tilt.collect())
    }

    #[inline]
    pub fn add_to(&self, first: usize, scores: &mut [f64]) {
        let own = self.0.get(first..).unwrap_or_default();
        scores.iter_mut().zip(own).for_each(|(score, tilt)| *score += tilt);
    }

    /// The fall in the loss.
    #[inline]
    pub fn along(&self, first: usize, changes: &[f64]) -> f64 {
        dot(self.0.get(first..).unwrap_or_default(), changes)
    }
}
