//! The variants that carry a gene's signal.

use super::forward::Forward;
use crate::design::Summary;
use crate::numeric::tail;

const LEVEL: f64 = 0.05;
const MAX_DRIVERS: usize = 50;

/// Forward selection: always the best variant, and then the next best while its
/// `p <= LEVEL (k + 1) / m`, for k chosen out of m.
pub fn select(summary: &Summary) -> Forward<'_> {
    let mut forward = Forward::new(summary);
    while let Some((variant, gain)) = forward.best() {
        let count = forward.chosen.len();
        let threshold = LEVEL * (count + 1) as f64 / summary.score.len() as f64;
        let weak = tail::chi_square(gain / forward.fit.dispersion()) > threshold.ln();
        if count == MAX_DRIVERS || (count > 0 && weak) {
            break;
        }
        forward.take(variant);
    }
    forward
}
