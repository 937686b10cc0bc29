//! The variable-threshold test (Price and others 2010): the largest burden statistic over all
//! frequency thresholds.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{Answer, Method};
use crate::design::{COLLINEAR, Feature, Summary, View, combine};
use crate::numeric::linalg::{Matrix, semidefinite_cholesky};
use crate::numeric::tail::{self, normal_quantile};

/// A gene with more frequencies than this uses evenly spaced ones of them.
const MAX_THRESHOLDS: usize = 200;
/// Draws for a p over `ROUGH_DOWN_TO`, and for a smaller one.
const DRAWS: [usize; 2] = [1000, 20_000];
const ROUGH_DOWN_TO: f64 = 0.05;

pub fn test(view: &View, ids: &[u32], summary: &Summary, frequencies: &[f64], seed: u64) -> Answer {
    let mut caps = frequencies.to_vec();
    caps.sort_by(|a, b| b.total_cmp(a));
    caps.dedup();
    let burden = |cap: &f64| frequencies.iter().map(|f| f64::from(f <= cap)).collect::<Vec<_>>();
    let sums: Vec<_> =
        caps.iter().step_by(caps.len().div_ceil(MAX_THRESHOLDS)).map(burden).collect();
    let mut burdens =
        combine(summary, &sums.iter().map(|own| Feature::weighted(own)).collect::<Vec<_>>());
    let variances = burdens.variances();
    for ((score, &variance), own) in burdens.score.iter_mut().zip(&variances).zip(&sums) {
        *score = view.calibrate(*score, variance, || view.sum(ids, own));
    }
    let scales: Vec<f64> = variances.iter().map(|v| v.sqrt().recip()).collect();
    let live: Vec<usize> = (0..scales.len()).filter(|&k| scales[k].is_finite()).collect();
    let largest = live.iter().map(|&k| (burdens.score[k] * scales[k]).abs()).fold(0.0, f64::max);
    let z = largest / summary.fit.dispersion().sqrt();
    match live.len() {
        0 => Answer::none(Method::Explained),
        1 => Answer::new(tail::chi_square(z * z), Method::ChiSquare),
        _ => {
            let correlations = burdens.kernel(&live, &scales);
            let rough = any_exceeds(&correlations, z, DRAWS[0], seed);
            let enough = rough > ROUGH_DOWN_TO.ln();
            Answer::new(
                if enough { rough } else { any_exceeds(&correlations, z, DRAWS[1], seed) },
                Method::Sampled,
            )
        }
    }
}

/// ln P(any |Z| > z) for correlated standard normals (Owen, Maximov and Chertkov 2019).
///
/// It is the sum of the single chances times the mean, given one event, of one over the number that
/// occur. So the relative error is small however far out z is.
fn any_exceeds(correlations: &Matrix, z: f64, draws: usize, seed: u64) -> f64 {
    let count = correlations.nrows();
    let (_, upper) = semidefinite_cholesky(correlations.as_ref(), &vec![COLLINEAR; count]);
    let rounds = draws.div_ceil(count).max(draws / 16);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut uniform = || rng.random_range(f64::EPSILON..1.0);
    let free = upper.transpose()
        * Matrix::from_fn(upper.nrows(), rounds, |_, _| normal_quantile(uniform()));
    let (single, mut sum) = (tail::chi_square(z * z), 0.0);
    for round in 0..rounds {
        let stratum = (round as f64 + uniform()) / rounds as f64;
        let beyond = tail::chi_square_quantile(single + stratum.ln()).sqrt();
        let free = free.col_as_slice(round);
        for given in 0..count {
            let all = free.iter().zip(correlations.col_as_slice(given));
            sum += 1.0
                / all.filter(|&(x, r)| (x + r * (beyond - free[given])).abs() > z).count().max(1)
                    as f64;
        }
    }
    (single + (sum / rounds as f64).ln()).min(single * 1e-3)
}
