//! How much of each statistic's variance a model explains, from a few random directions in it.
//!
//! The exact share |Q'g|^2 needs every column of the model. With k Gaussian combinations z of Q's
//! columns, the mean of (z'g)^2 is that share times a chi-square with k degrees of freedom over k.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::design::Model;
use crate::numeric::linalg::Matrix;
use crate::numeric::tail::normal_quantile;

/// The chance that an estimate times `margin` is under the true share.
const RISK: f64 = 1e-3;
/// The margin may add about this share to a variant that is unrelated to the model.
const SLACK: f64 = 0.12;

pub struct Probes {
    /// Whitened, and scaled so that squared products with a column add up to the estimate.
    pub vectors: Matrix,
    /// An estimate times this is an upper bound.
    pub margin: f64,
}

impl Probes {
    pub fn new(model: &Model, seed: u64) -> Self {
        let rank = model.rank();
        let margin = |count: usize| {
            count as f64 / ChiSquared::new(count as f64).expect("positive").inverse_cdf(RISK)
        };
        let usual_share = rank as f64 / model.null.fit.df;
        // With the residual, these counts fill whole groups of the kernel.
        let mut counts = (7..rank).step_by(4);
        let Some(count) = counts.find(|&count| (margin(count) - 1.0) * usual_share <= SLACK) else {
            return Self { vectors: model.vectors(Matrix::identity(rank, rank)), margin: 1.0 };
        };
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let coordinates = Matrix::from_fn(rank, count, |_, _| {
            normal_quantile(rng.random_range(f64::EPSILON..1.0)) / (count as f64).sqrt()
        });
        Self { vectors: model.vectors(coordinates), margin: margin(count) }
    }
}
