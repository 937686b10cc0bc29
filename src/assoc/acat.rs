//! The parts of ACAT-V (Liu and others 2019): a test of each variant, with the rarest in one burden.

use crate::design::{Fit, POOLED_MAC};
use crate::genotype::Cohort;

/// A test's weight is `w^2 MAF (1 - MAF)`. The pool has the mean w and the mean MAF of its variants.
pub struct AcatWeights {
    /// Each variant's w in the pool's burden, or 0.
    pub pooled: Vec<f64>,
    alone: Vec<f64>,
    pool: f64,
}

impl AcatWeights {
    /// A variant whose w is 0 takes no part.
    pub fn new(cohort: &Cohort, ids: &[u32], weights: &[f64]) -> Self {
        let acat = |weight: f64, maf: f64| weight * weight * maf * (1.0 - maf);
        let (mut pooled, mut alone) = (vec![0.0; ids.len()], vec![0.0; ids.len()]);
        let (mut frequencies, mut count) = (0.0, 0);
        for (j, (&id, &weight)) in
            ids.iter().zip(weights).enumerate().filter(|(_, (_, w))| **w != 0.0)
        {
            if cohort.mac(id) > POOLED_MAC {
                alone[j] = acat(weight, cohort.maf(id));
            } else {
                (pooled[j], frequencies, count) = (weight, frequencies + cohort.maf(id), count + 1);
            }
        }
        let count = f64::from(count.max(1));
        Self { pool: acat(pooled.iter().sum::<f64>() / count, frequencies / count), pooled, alone }
    }

    /// The weight and ln p of each test that has a variance.
    pub fn tests(
        &self,
        score: &[f64],
        variances: &[f64],
        [pooled_score, pooled_variance]: [f64; 2],
        fit: Fit,
    ) -> impl Iterator<Item = (f64, f64)> {
        let singles = self.alone.iter().zip(score).zip(variances).map(|((&w, &u), &v)| (w, u, v));
        let all = singles.chain([(self.pool, pooled_score, pooled_variance)]);
        all.filter(|&(weight, ..)| weight > 0.0)
            .filter_map(move |(weight, u, v)| Some((weight, fit.score_test(u, v)?)))
    }
}
