//! Normal tails and the Cauchy combination, in logs.

use std::f64::consts::{LN_2, PI, SQRT_2};
use std::sync::LazyLock;

/// ln P(Z > z) for a standard normal Z.
pub fn normal(z: f64) -> f64 {
    if z < 35.0 {
        return libm::erfc(z / SQRT_2).ln() - LN_2;
    }
    // erfc underflows near 38; here the series of Mills' ratio is good to 1e-10.
    let t = (z * z).recip();
    -0.5 * z * z - (z * (2.0 * PI).sqrt()).ln() + (-t * (1.0 - 3.0 * t * (1.0 - 5.0 * t))).ln_1p()
}

/// ln P(X > x) for a chi-square X with one degree of freedom.
pub fn chi_square(x: f64) -> f64 {
    normal(x.sqrt()) + LN_2
}

/// The x with this `chi_square`.
pub fn chi_square_quantile(ln_p: f64) -> f64 {
    if ln_p > -600.0 || ln_p.is_nan() {
        return normal_quantile(ln_p.exp() / 2.0).powi(2);
    }
    (0..4).fold(-2.0 * ln_p, |x, _| x + 2.0 * (chi_square(x) - ln_p))
}

/// ln P(|T| > t) for Student's T.
pub fn student(t: f64, df: f64) -> f64 {
    let ratio = t * t / df;
    if ratio < 0.1 {
        // Hill's (1970) transformation to a normal deviate.
        let (y, b) = ((df - 0.5) * ratio.ln_1p(), 48.0 * (df - 0.5).powi(2));
        let inner = (((-0.4 * y - 3.3) * y - 24.0) * y - 85.5) / (0.8 * y * y + 100.0 + b);
        return chi_square(y * ((inner + y + 3.0) / b + 1.0).powi(2));
    }
    // The hypergeometric series of the incomplete beta function.
    let (a, x) = (df / 2.0, (1.0 + ratio).recip());
    let terms = (0..).scan(1.0, |term, k| {
        *term *= x * (a + 0.5 + f64::from(k)) / (a + 1.0 + f64::from(k));
        Some(*term)
    });
    let series: f64 = terms.take_while(|&term| term > 1e-12).sum();
    a * x.ln() + 0.5 * (1.0 - x).ln() - a.ln() - statrs::function::beta::ln_beta(a, 0.5)
        + series.ln_1p()
}

/// `exp(-x)` for x >= 0, in a form that vectorises: `2^-k` times a Taylor series.
#[allow(clippy::inline_always)]
#[inline(always)]
pub fn falling_exp(x: f64) -> f64 {
    // Adding this rounds to a whole number, which then stands in the low bits.
    const ROUND: f64 = 6_755_399_441_055_744.0;
    let x = if x < 700.0 { x } else { 700.0 };
    let shifted = x * std::f64::consts::LOG2_E + ROUND;
    let rest = (shifted - ROUND) * LN_2 - x;
    let mut series = 1.0;
    let mut order = 12.0;
    while order > 0.0 {
        series = 1.0 + series * (rest * (1.0 / order));
        order -= 1.0;
    }
    series * f64::from_bits(1023u64.wrapping_sub(shifted.to_bits()) << 52)
}

/// The z with P(Z < z) = p.
pub fn normal_quantile(p: f64) -> f64 {
    -SQRT_2 * statrs::function::erf::erfc_inv(2.0 * p)
}

/// The Cauchy combination (Liu and Xie 2020): cot(pi p) is the weighted mean of the `cot(pi p_i)`.
#[derive(Clone, Copy)]
pub struct Cauchy {
    largest: f64,
    /// The term of that p.
    least: f64,
    weight: f64,
    /// The sum of terms is `sum * exp(scale)`, so that no p is too small.
    sum: f64,
    scale: f64,
}

impl Cauchy {
    /// Under exp of this, cot(pi p) = 1 / (pi p) to machine precision.
    const TINY: f64 = -20.0;

    /// Larger p-values count as `largest`, since one near 1 would cancel any evidence.
    #[inline]
    pub fn new(largest: f64) -> Self {
        Self { largest, least: (PI * largest).tan().recip(), weight: 0.0, sum: 0.0, scale: 0.0 }
    }

    pub fn add(&mut self, weight: f64, ln_p: f64) {
        let (term, scale) = if ln_p < Self::TINY {
            (PI.recip(), -ln_p)
        } else {
            ((PI * ln_p.exp().min(self.largest)).tan().recip(), 0.0)
        };
        if scale > self.scale {
            self.sum *= (self.scale - scale).exp();
            self.scale = scale;
        }
        self.sum += weight * term * (scale - self.scale).exp();
        self.weight += weight;
    }

    /// For a statistic on one degree of freedom.
    pub fn add_chi_square(&mut self, weight: f64, x: f64) {
        self.add(weight, chi_square(x));
    }

    /// Likewise, to three digits, from a table.
    #[inline]
    pub fn add_rough(&mut self, weight: f64, x: f64) {
        const STEPS: f64 = 256.0;
        static TERMS: LazyLock<[f64; 1024]> = LazyLock::new(|| {
            std::array::from_fn(|k| (PI * libm::erfc(k as f64 / STEPS / SQRT_2)).tan().recip())
        });
        let place = x.sqrt() * STEPS;
        match TERMS.get(place as usize..place.min(1e6) as usize + 2) {
            Some(&[below, above]) if self.scale == 0.0 => {
                let term = below + (above - below) * (place - f64::from(place as u32));
                // Next to 0, where the table has a pole, p is over `largest` anyway.
                self.sum += weight * if place < 2.0 { self.least } else { term.max(self.least) };
                self.weight += weight;
            }
            _ => self.add_chi_square(weight, x),
        }
    }

    /// None if nothing was added.
    pub fn ln_p(&self) -> Option<f64> {
        if self.weight <= 0.0 {
            return None;
        }
        let mean = self.sum / self.weight;
        let far = -(PI * mean).ln() - self.scale;
        Some(if far < Self::TINY { far } else { (1f64.atan2(mean * self.scale.exp()) / PI).ln() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn combine(ln_ps: &[f64]) -> f64 {
        let mut cauchy = Cauchy::new(0.95);
        for &ln_p in ln_ps {
            cauchy.add(1.0, ln_p);
        }
        cauchy.ln_p().unwrap()
    }

    #[test]
    fn the_series_continues_erfc() {
        assert!((normal(36.0) - (libm::erfc(36.0 / SQRT_2) / 2.0).ln()).abs() < 1e-9);
        assert!((chi_square(3.841_458_820_694_124) - 0.05f64.ln()).abs() < 1e-12);
    }

    #[test]
    fn the_vector_exp_is_exp() {
        for x in (0..5000).map(|step| 0.137 * f64::from(step)) {
            assert!((falling_exp(x) / (-x).exp() - 1.0).abs() < 1e-15 * (2.0 + x));
        }
    }

    #[test]
    fn equal_p_values_combine_to_themselves() {
        for ln_p in [-0.1, -3.0, -19.9, -20.1, -800.0, -1e5] {
            assert!((combine(&[ln_p; 3]) / ln_p - 1.0).abs() < 1e-10);
        }
    }

    #[test]
    fn the_table_gives_three_digits() {
        for x in (0..3000).map(|step| (0.00173 * f64::from(step)).powi(2)) {
            let [mut exact, mut rough] = [Cauchy::new(0.95); 2];
            exact.add_chi_square(2.0, x);
            rough.add_rough(2.0, x);
            assert!((exact.ln_p().unwrap() - rough.ln_p().unwrap()).abs() < 1e-3);
        }
    }

    #[test]
    fn a_p_of_one_does_not_swamp_the_rest() {
        assert!((combine(&[0.0, -12.0]) - (LN_2 - 12.0)).abs() < 1e-3);
        assert!((combine(&[-3000.0, 0.0]) - (LN_2 - 3000.0)).abs() < 1e-9);
    }
}
