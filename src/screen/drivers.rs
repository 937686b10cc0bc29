//! The variants that carry a gene's signal.

use crate::design::Summary;
use crate::numeric::tail;

const LEVEL: f64 = 0.05;
const MAX_DRIVERS: usize = 50;

/// Forward selection: always the best variant, and then the next best while its
/// `p <= LEVEL (k + 1) / m`, for k chosen out of m. Leaves the summary conditioned on them.
pub fn select(summary: &mut Summary) -> Vec<usize> {
    let mut drivers = Vec::new();
    while drivers.len() < MAX_DRIVERS && summary.fit.df > 2.0 {
        let mut best = None;
        for (j, variance) in summary.variances().into_iter().enumerate().filter(|(_, v)| *v > 0.0) {
            let gain = summary.score[j].powi(2) / variance;
            // Among equal gains the first wins, whatever the rounding.
            if best.is_none_or(|(_, most)| gain > most * (1.0 + 1e-9)) {
                best = Some((j, gain));
            }
        }
        let Some((variant, gain)) = best else { break };
        let threshold = LEVEL * (drivers.len() + 1) as f64 / summary.score.len() as f64;
        if !drivers.is_empty() && tail::chi_square(gain / summary.fit.dispersion()) > threshold.ln()
        {
            break;
        }
        summary.condition_on(variant);
        drivers.push(variant);
    }
    drivers
}
