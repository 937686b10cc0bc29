//! How much of each statistic's variance a model explains, from a few random directions in it.
//!
//! The exact share |Q'g|^2 needs every column of the model. With k Gaussian combinations z of Q's
//! columns, the mean of (z'g)^2 is that share times a chi-square with k degrees of freedom over k.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::design::View;
use crate::genotype::RoughPanel;
use crate::numeric::linalg::Matrix;
use crate::numeric::tail::normal_quantile;

/// The chance that an estimate times `margin` is under the true share.
const RISK: f64 = 1e-3;
/// The margin may add about this share to a variant that is unrelated to the model.
const SLACK: f64 = 0.12;

pub struct Probes {
    /// The residual and then the probes, whose squared products with a column add up to the estimate.
    pub panel: RoughPanel,
    /// An estimate times this is an upper bound.
    pub margin: f64,
}

impl Probes {
    /// With the residual, 7 and every eighth count after it fill whole groups of the kernel.
    pub fn new(view: &View, seed: u64) -> Self {
        let (model, rank) = (view.model, view.model.rank());
        let margin = |count: usize| {
            count as f64 / ChiSquared::new(count as f64).expect("positive").inverse_cdf(RISK)
        };
        let usual_share = rank as f64 / model.null.fit.df;
        let mut counts = (7..rank).step_by(8);
        let count = counts.find(|&count| (margin(count) - 1.0) * usual_share <= SLACK);
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let coordinates = count.map_or_else(
            || Matrix::identity(rank, rank),
            |count| {
                Matrix::from_fn(rank, count, |_, _| {
                    normal_quantile(rng.random_range(f64::EPSILON..1.0)) / (count as f64).sqrt()
                })
            },
        );
        let vectors = view.residual_with(&coordinates);
        Self { panel: model.null.panel(&vectors), margin: count.map_or(1.0, margin) }
    }
}
