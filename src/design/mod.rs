//! Regression algebra on raw genotypes. Nothing is centred, scaled or residualised in memory.
//!
//! Inner products such as G'G are weighted by the samples' `Metric`: they stand for G'WG.

pub mod ancestry;
mod feature;
mod gram;
mod metric;
mod model;
mod null;
mod orthonormal;
mod predictor;
mod predictors;
mod risks;
mod rows;
mod scaled;
mod summary;
mod view;

pub use feature::{Feature, combine};
pub use gram::{Gram, Pairs};
pub use metric::Metric;
pub use model::Model;
pub use null::Null;
pub use orthonormal::Orthonormal;
pub use predictor::{Predictor, sample_vector};
pub use predictors::{Entries, Predictors, Source, collapse};
pub use scaled::{Covariance, Local, Scaled};
pub use summary::{Fit, Summary};
pub use view::View;

/// A column is collinear if a model leaves less than this share of its sum of squares.
pub const COLLINEAR: f64 = 1e-6;
/// Variants with a lower minor allele frequency are rare.
pub const RARE_MAF: f64 = 0.01;
/// Variants with at most this many minor alleles are pooled, where a test needs that.
pub const POOLED_MAC: usize = 10;
