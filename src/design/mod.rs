//! Regression algebra on raw genotypes. Nothing is centred, scaled or residualised in memory.
//!
//! Samples have weights w, and 0 leaves one out. A vector times sqrt(w) is *whitened*; inner
//! products such as G'G are those of whitened vectors.

pub mod ancestry;
mod feature;
mod gram;
mod model;
mod null;
mod orthonormal;
mod predictor;
mod predictors;
mod rows;
mod scaled;
mod summary;

pub use feature::{Feature, combine};
pub use gram::{Gram, Pairs};
pub use model::{Model, View};
pub use null::Null;
pub use orthonormal::Orthonormal;
pub use predictor::{Predictor, sample_vector};
pub use predictors::{Entries, Predictors, Source, collapse};
pub use scaled::{Covariance, Scaled};
pub use summary::{Fit, Summary};

/// A column is collinear if a model leaves less than this share of its sum of squares.
pub const COLLINEAR: f64 = 1e-6;
/// Variants with a lower minor allele frequency are rare.
pub const RARE_MAF: f64 = 0.01;
