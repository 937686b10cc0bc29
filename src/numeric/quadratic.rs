//! Upper tails of Q, a weighted sum of independent chi-squares.

use std::f64::consts::PI;

use num_complex::Complex64;

use super::tail;

/// The term `scale * chi2(df)`. The degrees of freedom need not be whole.
#[derive(Clone, Copy, Debug)]
pub struct Component {
    pub scale: f64,
    pub df: f64,
}

/// ln P(Q > q) from the shifted chi-square with Q's first three cumulants.
///
/// Good to about 0.1 in log10 for p over 0.001. Further out it overstates the evidence.
pub fn approximate(components: impl Iterator<Item = Component>, q: f64) -> f64 {
    let [first, second, third] = components.fold([0.0; 3], |[a, b, c], Component { scale, df }| {
        [a + df * scale, b + df * scale * scale, c + df * scale * scale * scale]
    });
    let scale = third / second;
    let df = second / (scale * scale);
    let excess = (q - first) / (scale * df);
    if excess.is_nan() || excess <= -1.0 {
        return 0.0;
    }
    // Barndorff-Nielsen's saddlepoint formula, which has a closed form for one chi-square.
    if excess.abs() < 1e-4 {
        return tail::normal((2.0 / df).sqrt() / 3.0);
    }
    let root = (df * (excess - excess.ln_1p())).sqrt().copysign(excess);
    tail::normal(root + (excess * (df / 2.0).sqrt() / root).ln() / root)
}

/// ln P(Q > q), to a relative 1e-7 in p however small it is.
///
/// With K the cumulant generating function, the tail is the integral of `exp(K(s) - sq) / s` over
/// `2 pi i` on a contour that crosses the real axis between 0 and K's first singularity. Left of 0
/// it gives minus the lower tail. Crossing at the saddlepoint avoids cancellation, and bending
/// right along a hyperbola makes the integrand decay fast enough for the trapezoid rule.
pub fn exact(components: &[Component], q: f64) -> f64 {
    const STEP: f64 = 0.1;
    const BEND: f64 = 0.5;
    let largest = components.iter().map(|c| c.scale).fold(0.0, f64::max);
    if largest <= 0.0 || q <= largest * 1e-30 {
        return 0.0;
    }
    // On this scale the first singularity is at 1.
    let q = q / (2.0 * largest);
    let terms: Vec<(f64, f64)> = components
        .iter()
        .filter(|c| c.scale > largest * 1e-12)
        .map(|c| (c.scale / largest, c.df / 2.0))
        .collect();
    let upper = q >= terms.iter().map(|(scale, shape)| scale * shape).sum();
    let centre = saddlepoint(&terms, q, upper);

    let rates: Vec<(f64, f64)> =
        terms.iter().map(|&(scale, shape)| (scale / (1.0 - scale * centre), shape)).collect();
    let curvature: f64 = rates.iter().map(|(rate, shape)| shape * rate * rate).sum();
    let width = (curvature + centre.powi(-2)).sqrt().recip();
    let mut integral = 0.5;
    for node in 1..400 {
        let t = f64::from(node) * STEP;
        let offset = width * Complex64::new(BEND * (t.cosh() - 1.0), t.sinh());
        let log: Complex64 =
            rates.iter().map(|&(rate, shape)| shape * (1.0 - rate * offset).ln()).sum();
        let value = (-log - offset * q).exp() / (1.0 + offset / centre)
            * Complex64::new(BEND * t.sinh(), t.cosh());
        integral += value.im;
        if value.norm() < 1e-11 {
            break;
        }
    }
    let cumulant: f64 = terms.iter().map(|(scale, shape)| -shape * (-scale * centre).ln_1p()).sum();
    let ln_tail = cumulant - centre * q + (integral * STEP * width / (PI * centre.abs())).ln();
    if upper { ln_tail } else { (-ln_tail.exp()).ln_1p() }
}

/// The minimum of `K(s) - sq - ln |s|`, in (0, 1) or else below 0. It need not be precise.
fn saddlepoint(terms: &[(f64, f64)], q: f64, upper: bool) -> f64 {
    // Bisecting a logit or a log resolves points very near either end.
    let point = |x: f64| if upper { (1.0 + (-x).exp()).recip() } else { -(-x).exp() };
    let (mut low, mut high) = (-90.0, 30.0);
    for _ in 0..24 {
        let middle = f64::midpoint(low, high);
        let s = point(middle);
        let slope: f64 = terms.iter().map(|(scale, shape)| shape * scale / (1.0 - scale * s)).sum();
        if slope - q - s.recip() > 0.0 { high = middle } else { low = middle }
    }
    point(low)
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{ChiSquared, ContinuousCDF};

    use super::*;

    fn components(scales: &[f64], df: f64) -> Vec<Component> {
        scales.iter().map(|&scale| Component { scale, df }).collect()
    }

    #[test]
    fn one_component_is_a_chi_square_at_any_depth() {
        for q in [1e-9, 0.01, 0.99, 1.0, 1.01, 10.0, 400.0, 5e3, 1e6] {
            let found = exact(&components(&[3.0, 3e-18, -3e-17], 1.0), 3.0 * q);
            assert!((found - tail::chi_square(q)).abs() < 1e-7, "{q}: {found}");
        }
    }

    #[test]
    fn many_equal_components_are_a_chi_square() {
        for df in [3.0, 50.0, 20_000.0] {
            for z in [-1.2, -0.01, 0.0, 0.5, 3.0, 20.0] {
                let q = df + z * f64::sqrt(2.0 * df);
                let expected = ChiSquared::new(df).unwrap().sf(q).ln();
                let terms = components(&[1.0], df);
                assert!((exact(&terms, q) - expected).abs() < 1e-7, "{df} {z}");
                assert!((approximate(terms.into_iter(), q) - expected).abs() < 0.05, "{df} {z}");
            }
        }
    }

    #[test]
    fn unequal_components_match_the_hypoexponential_formula() {
        let scales = [5.0, 2.0, 0.7, 0.01];
        for q in [0.5, 8.0, 15.42, 60.0, 900.0] {
            let part = |&a: &f64| {
                let others = scales.iter().filter(|&&b| (a - b).abs() > 0.0);
                others.map(|b| a / (a - b)).product::<f64>() * (-q / (2.0 * a)).exp()
            };
            let expected = scales.iter().map(part).sum::<f64>().ln();
            assert!((exact(&components(&scales, 2.0), q) - expected).abs() < 1e-7, "{q}");
        }
    }
}
