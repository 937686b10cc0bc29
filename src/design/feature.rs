//! The columns by which a gene enters a model.

use super::gram::Gram;
use super::summary::Summary;
use crate::numeric::linalg::{Matrix, dot};

/// A linear combination of a gene's variants, as `(place in the gene, coefficient)`.
#[derive(Clone)]
pub struct Feature(pub Vec<(usize, f64)>);

impl Feature {
    pub fn single(variant: usize) -> Self {
        Self(vec![(variant, 1.0)])
    }

    pub fn weighted(weights: &[f64]) -> Self {
        Self(weights.iter().copied().enumerate().filter(|&(_, weight)| weight != 0.0).collect())
    }

    fn of(&self, value: impl Fn(usize) -> f64) -> f64 {
        self.0.iter().map(|&(j, coefficient)| coefficient * value(j)).sum()
    }
}

/// From a column for each variant to a column for each feature.
pub fn combine_columns(matrix: &Matrix, features: &[Feature]) -> Matrix {
    Matrix::from_fn(matrix.nrows(), features.len(), |i, f| features[f].of(|j| matrix[(i, j)]))
}

/// The summary of the features, from that of the variants.
pub fn combine(summary: &Summary, features: &[Feature]) -> Summary {
    let mut gram = Gram::default();
    for (f, feature) in features.iter().enumerate() {
        let mut dense = vec![0.0; summary.score.len()];
        feature.0.iter().for_each(|&(j, coefficient)| dense[j] = coefficient);
        let image = summary.gram.times(&dense);
        gram.diagonal.push(dot(&dense, &image));
        let earlier = (0..).zip(&features[..f]);
        gram.pairs.extend(earlier.map(|(k, other)| (f as u32, k, other.of(|j| image[j]))));
    }
    Summary {
        score: features.iter().map(|feature| feature.of(|j| summary.score[j])).collect(),
        gram,
        loadings: combine_columns(&summary.loadings, features),
        fit: summary.fit,
    }
}
