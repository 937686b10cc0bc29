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

impl Component {
    /// The one that stands for many eigenvalues with this sum and this sum of squares.
    pub fn matching(sum: f64, squares: f64) -> Option<Self> {
        (sum > 0.0 && squares > 0.0).then(|| Self { scale: squares / sum, df: sum * sum / squares })
    }
}

/// ln P(Q > q) from the shifted chi-square with Q's first three cumulants.
///
/// Good to about 0.1 in log10 for p over 0.001. Further out it overstates the evidence.
/// Each component is given as its mean and its scale.
pub fn approximate(components: impl Iterator<Item = [f64; 2]>, q: f64) -> f64 {
    let [first, second, third] = components.fold([0.0; 3], |[a, b, c], [mean, scale]| {
        [a + mean, b + mean * scale, c + mean * scale * scale]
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

/// Q = Z'TZ for standard normal Z and a semi-definite tridiagonal T, plus one more component.
#[derive(Clone, Default)]
pub struct Form {
    /// Each diagonal entry, and the square of the entry to its left.
    pub rows: Vec<[f64; 2]>,
    pub rest: Option<Component>,
    /// With Q as the squared length of a vector of covariance T: the squared mean of its last entry.
    pub shift: f64,
}

impl Form {
    pub fn from_eigenvalues(values: &[f64]) -> Self {
        Self { rows: values.iter().map(|&value| [value, 0.0]).collect(), ..Self::default() }
    }

    pub fn scaled(&self, factor: f64) -> Self {
        let rows = self.rows.iter().map(|[a, link]| [a * factor, link * factor * factor]).collect();
        Self {
            rows,
            shift: self.shift * factor,
            rest: self.rest.map(|rest| Component { scale: rest.scale * factor, ..rest }),
        }
    }

    /// The sums of the eigenvalues, of their squares and of their fourth powers.
    pub fn traces(&self) -> [f64; 3] {
        let mut sums = [1, 2, 4].map(|power| self.rest.map_or(0.0, |c| c.df * c.scale.powi(power)));
        let [mut before, mut link_before] = [0.0; 2];
        for &[a, link] in &self.rows {
            sums[0] += a;
            sums[1] += a * a + 2.0 * link;
            let paths = a * a + a * before + before * before + link_before + link / 2.0;
            sums[2] += a.powi(4) + 4.0 * link * paths;
            (before, link_before) = (a, link);
        }
        sums
    }

    /// ln P(Q > q), to a relative 1e-7 in p however small it is. Under the mean of a shifted Q it is rough.
    ///
    /// With `K(s) = -ln det(I - sT) / 2`, the tail is the integral of `exp(K(s) - sq/2) / s` over
    /// `2 pi i` on a contour that crosses the real axis between 0 and K's first singularity. Left of
    /// 0 it gives minus the lower tail. Crossing at the saddlepoint avoids cancellation, and bending
    /// right along a hyperbola makes the integrand decay fast enough for the trapezoid rule.
    pub fn tail(&self, q: f64) -> f64 {
        const STEP: f64 = 0.125;
        const BEND: f64 = 0.5;
        let scales = self.rows.iter().map(|row| row[0]).chain(self.rest.map(|rest| rest.scale));
        let largest = scales.fold(0.0, f64::max);
        if largest <= 0.0 || q <= largest * 1e-30 {
            return 0.0;
        }
        let [mean, square, _] = self.traces();
        let upper = q >= mean + self.shift;
        if !upper && self.shift > 0.0 {
            // A shifted Q can have a floor, which the contour cannot find. The answer is near 1.
            let variance =
                2.0 * square + 4.0 * self.shift * self.rows.last().map_or(0.0, |row| row[0]);
            return tail::normal((q - mean - self.shift) / variance.sqrt());
        }
        let count = self.rows.len() as f64 + self.rest.map_or(0.0, |rest| rest.df);
        let ends = if upper { [0.0, largest.recip()] } else { [-2.0 * (count + 2.0) / q, 0.0] };
        let (centre, width) = self.saddlepoint(q, ends);

        let at_centre = self.cumulant(centre.into()).re;
        let (mut integral, mut growth) = (0.5, 1.0);
        for _ in 0..400 {
            growth *= STEP.exp();
            let (cosh, sinh) =
                (f64::midpoint(growth, growth.recip()), f64::midpoint(growth, -growth.recip()));
            let offset = width * Complex64::new(BEND * (cosh - 1.0), sinh);
            let value = (self.cumulant(centre + offset) - at_centre - offset * q / 2.0).exp()
                / (1.0 + offset / centre)
                * Complex64::new(BEND * sinh, cosh);
            integral += value.im;
            if value.l1_norm() < 1e-8 {
                break;
            }
        }
        let ln_tail =
            at_centre - centre * q / 2.0 + (integral * STEP * width / (PI * centre.abs())).ln();
        if upper { ln_tail } else { (-ln_tail.exp()).ln_1p() }
    }

    /// The q with this `tail`, which is well under one half, by the secant method.
    pub fn quantile(&self, ln_p: f64) -> f64 {
        let [mean, square, _] = self.traces();
        let point = |q: f64| (q, self.tail(q) - ln_p);
        let [mut old, mut new] = [3.0, 6.0].map(|spreads| point(mean + spreads * square.sqrt()));
        for _ in 0..40 {
            if new.1.abs() < 1e-6 * ln_p.abs() {
                break;
            }
            (old, new) =
                (new, point((new.0 - new.1 * (new.0 - old.0) / (new.1 - old.1)).max(mean)));
        }
        new.0
    }

    /// Near the minimum of `K(s) - sq/2 - ln |s|` between the ends, and one over the root of its
    /// curvature there.
    fn saddlepoint(&self, q: f64, mut ends: [f64; 2]) -> (f64, f64) {
        let mut slopes = [f64::NEG_INFINITY, f64::INFINITY];
        for _ in 0..100 {
            let s = f64::midpoint(ends[0], ends[1]);
            // A tiny imaginary step gives the derivative, and past a singularity a whole angle.
            let step = 1e-14 * s.abs();
            let angle = self.cumulant(Complex64::new(s, step)).im;
            let slope =
                if angle.abs() > 0.1 { f64::INFINITY } else { angle / step - q / 2.0 - s.recip() };
            let side = usize::from(slope > 0.0);
            (ends[side], slopes[side]) = (s, slope);
            if (slopes[1] - slopes[0]) * (ends[1] - ends[0]) < 0.1 {
                break;
            }
        }
        (f64::midpoint(ends[0], ends[1]), ((ends[1] - ends[0]) / (slopes[1] - slopes[0])).sqrt())
    }

    /// K(s), on or above the real axis. The determinant comes from the recurrence of its leading
    /// minors, each of which turns by under half a circle, so whole turns can be counted.
    fn cumulant(&self, s: Complex64) -> Complex64 {
        let (mut before, mut minor) = (Complex64::ZERO, Complex64::ONE);
        let (mut log, square) = (Complex64::ZERO, s * s);
        for &[a, link] in &self.rows {
            (before, minor) = (minor, (1.0 - s * a) * minor - square * link * before);
            let was_below = before.im.is_sign_negative();
            if was_below != minor.im.is_sign_negative() {
                let clockwise = before.re * minor.im < before.im * minor.re;
                if clockwise == was_below && before.re.min(minor.re) < 0.0 {
                    log.im += if clockwise { -2.0 * PI } else { 2.0 * PI };
                }
            }
            let size = minor.l1_norm();
            if !(1e-50..1e50).contains(&size) {
                (before, minor, log.re) = (before / size, minor / size, log.re + size.ln());
            }
        }
        let ln = |z: Complex64| Complex64::new(z.norm_sqr().ln() / 2.0, z.arg());
        let rest = self.rest.map_or(Complex64::ZERO, |c| c.df * ln(1.0 - s * c.scale));
        let shifted =
            if self.shift > 0.0 { self.shift * s * before / minor } else { Complex64::ZERO };
        (shifted - log - ln(minor) - rest) / 2.0
    }
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{ChiSquared, ContinuousCDF};

    use super::*;

    fn components(scales: &[f64], df: f64) -> Vec<Component> {
        scales.iter().map(|&scale| Component { scale, df }).collect()
    }

    fn exact(components: &[Component], q: f64) -> f64 {
        let values: Vec<f64> =
            components.iter().flat_map(|c| vec![c.scale; c.df as usize]).collect();
        Form::from_eigenvalues(&values).tail(q)
    }

    #[test]
    fn a_tridiagonal_form_has_the_tail_and_traces_of_its_eigenvalues() {
        // The second-difference matrix.
        let rows = (0..40).map(|j| [2.0, f64::from(j > 0)]).collect();
        let values: Vec<f64> =
            (1..=40).map(|k| 2.0 + 2.0 * (PI * f64::from(k) / 41.0).cos()).collect();
        let (form, twin) = (Form { rows, ..Form::default() }, Form::from_eigenvalues(&values));
        for q in [20.0, 79.0, 81.0, 200.0, 2e4] {
            assert!((form.tail(q) - twin.tail(q)).abs() < 1e-7, "{q}");
        }
        assert!(form.traces().iter().zip(twin.traces()).all(|(a, b)| (a - b).abs() < 1e-9));
        assert!((form.tail(form.quantile(-900.0)) + 900.0).abs() < 1e-3);
    }

    #[test]
    fn a_shifted_form_of_one_row_is_a_squared_normal() {
        let form = Form { rows: vec![[4.0, 0.0]], rest: None, shift: 36.0 };
        for root in [7.0, 12.0, 200.0] {
            let [near, far] = [root - 6.0, root + 6.0].map(|gap| tail::normal(gap / 2.0));
            assert!(
                (form.tail(root * root) - near - (far - near).exp().ln_1p()).abs() < 1e-6,
                "{root}"
            );
        }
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
                assert!(
                    (approximate([[df, 1.0]].into_iter(), q) - expected).abs() < 0.05,
                    "{df} {z}"
                );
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
