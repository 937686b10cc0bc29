//! The score `S = sum_i a_i (y_i - E y_i)` of binomial counts y, plus a normal remainder: its
//! saddlepoint tails, and the log odds ratio for a unit of a.

use super::tail;

/// No tilt moves a log odds by more than this.
const MAX_TILT: f64 = 60.0;

#[derive(Clone, Copy)]
pub struct Binomial {
    pub count: f64,
    pub chance: f64,
    /// a.
    pub value: f64,
}

impl Binomial {
    #[inline]
    pub fn variance(&self) -> f64 {
        self.count * self.chance * (1.0 - self.chance) * self.value * self.value
    }

    /// The chance with its log odds moved, and the factor by which that scales the two outcomes.
    #[inline]
    fn tilted(&self, shift: f64) -> (f64, f64) {
        let odds = self.chance * shift.exp();
        let scale = 1.0 - self.chance + odds;
        (odds / scale, scale)
    }
}

pub struct Binomials {
    pub terms: Vec<Binomial>,
    /// The remainder's variance.
    pub normal: f64,
    /// The least step that S can take.
    pub span: f64,
}

impl Binomials {
    /// ln P(|S| >= |score|).
    pub fn two_sided(&self, score: f64) -> f64 {
        let side = score.signum();
        // No score is rarer than that every sample on its side is a case.
        let on_side = self.terms.iter().filter(|term| side * term.value > 0.0);
        let floor: f64 = on_side.map(|term| term.count * term.chance.ln()).sum();
        let own =
            self.tail(side, score.abs(), f64::MIN).max(if floor < 0.0 { floor } else { f64::MIN });
        let other = self.tail(-side, score.abs(), own - 10.0);
        (own.max(other) + (-(own - other).abs()).exp().ln_1p()).min(0.0)
    }

    /// ln P(side S >= limit), by Barndorff-Nielsen's formula, with half the chance of `limit` itself.
    /// Chernoff's bound holds at any tilt: it caps the result, and ends the search under `enough`.
    fn tail(&self, side: f64, limit: f64, enough: f64) -> f64 {
        let reach = self.terms.iter().map(|term| term.value.abs()).fold(0.0, f64::max);
        let variance = self.terms.iter().map(Binomial::variance).sum::<f64>() + self.normal;
        if reach == 0.0 {
            return tail::normal(limit / variance.sqrt());
        }
        let (mut low, mut high) = (0.0, MAX_TILT / reach);
        // The tilt for a Poisson count.
        let mut tilt = ((limit * reach / variance).ln_1p() / reach).min(high);
        let [mut bound, mut curvature] = [0.0; 2];
        for _ in 0..60 {
            let [value, slope, second] = self.cumulants(side * tilt);
            (bound, curvature) = (value - tilt * limit, second);
            let excess = side * slope - limit;
            (low, high) = if excess < 0.0 { (tilt, high) } else { (low, tilt) };
            if bound < enough || (excess * excess < 1e-12 * second) || high - low < 1e-9 * high {
                break;
            }
            let next = tilt - excess / second;
            tilt =
                if low < next && next < high { next } else { low.midpoint(high.min(4.0 * tilt)) };
        }
        let half = self.span / 2.0;
        let lattice = if half * tilt > 1e-6 { (half * tilt).tanh() / half } else { tilt };
        let (w, u) = ((-2.0 * bound).sqrt(), lattice * curvature.sqrt());
        tail::normal(w + (u / w).ln() / w).min(bound)
    }

    /// `ln E exp(tilt S)` and its first two derivatives.
    fn cumulants(&self, tilt: f64) -> [f64; 3] {
        let mut sums = [self.normal * tilt * tilt / 2.0, self.normal * tilt, self.normal];
        for term in &self.terms {
            let Binomial { count, chance, value } = *term;
            let (tilted, scale) = term.tilted(tilt * value);
            sums[0] += count * (scale.ln() - chance * tilt * value);
            sums[1] += count * value * (tilted - chance);
            sums[2] += count * value * value * tilted * (1.0 - tilted);
        }
        sums
    }

    /// The estimate of Firth (1993) beside a free intercept, and its standard error.
    pub fn firth(&self, score: f64) -> (f64, f64) {
        let reach = self.terms.iter().map(|term| term.value.abs()).fold(0.0, f64::max);
        let (mut intercept, mut effect, mut error) = (0.0, 0.0, f64::NAN);
        for _ in 0..100 {
            // Sums of a^k times the second and third cumulants, and the gradient.
            let (mut second, mut third) = ([0.0, 0.0, self.normal], [0.0; 4]);
            let mut gradient = [0.0, score - self.normal * effect];
            for term in &self.terms {
                let Binomial { count, chance, value } = *term;
                let (tilted, _) = term.tilted(intercept + effect * value);
                let (weight, powers) =
                    (count * tilted * (1.0 - tilted), [1.0, value, value * value, value.powi(3)]);
                (0..2).for_each(|k| gradient[k] -= count * (tilted - chance) * powers[k]);
                (0..3).for_each(|k| second[k] += weight * powers[k]);
                (0..4).for_each(|k| third[k] += weight * (1.0 - 2.0 * tilted) * powers[k]);
            }
            let determinant = second[0] * second[2] - second[1] * second[1];
            let inverse = [second[2], -second[1], second[0]].map(|x| x / determinant);
            for k in 0..2 {
                gradient[k] += (inverse[0] * third[k]).midpoint(inverse[2] * third[k + 2])
                    + inverse[1] * third[k + 1];
            }
            let step = [0, 1].map(|k| inverse[k] * gradient[0] + inverse[k + 1] * gradient[1]);
            error = inverse[2].sqrt();
            if step[1].is_nan() || step[1].abs() + step[0].abs() * error < 1e-4 * error {
                break;
            }
            // The penalty has curvature of its own, up to that of one more sample for each.
            let size = step[1].abs() * reach + step[0].abs();
            let leverage = (reach * reach * inverse[2] / 4.0).min(1.0);
            let share = size.ln_1p() / size / (1.0 + leverage);
            (intercept, effect) = (intercept + share * step[0], effect + share * step[1]);
        }
        (effect, error)
    }
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{Binomial as Exact, Discrete};

    use super::*;

    fn count(count: f64, chance: f64) -> Binomials {
        Binomials { terms: vec![Binomial { count, chance, value: 1.0 }], normal: 0.0, span: 1.0 }
    }

    #[test]
    fn tails_are_those_of_a_binomial() {
        for (size, chance, cases) in
            [(20, 0.01, 3), (20, 0.01, 12), (500, 0.002, 9), (3000, 0.3, 1100)]
        {
            let (exact, mean) = (Exact::new(chance, size).unwrap(), size as f64 * chance);
            let gap = |k: u64| (k as f64 - mean).abs() - (f64::from(cases) - mean);
            let share = |k: u64| if gap(k).abs() < 1e-9 { 0.5 } else { f64::from(gap(k) > 0.0) };
            let expected: f64 = (0..=size).map(|k| share(k) * exact.pmf(k)).sum();
            let found = count(size as f64, chance).two_sided(f64::from(cases) - mean);
            assert!(
                (found - expected.ln()).abs() < 0.1,
                "{size} {cases}: {found} {}",
                expected.ln()
            );
        }
    }

    #[test]
    fn at_and_past_the_end_of_the_range_p_is_the_chance_that_all_are_cases() {
        for score in [3.0 * 0.998, 3.5] {
            assert!((count(3.0, 0.002).two_sided(score) - 3.0 * 0.002f64.ln()).abs() < 1e-3);
        }
    }

    #[test]
    fn firths_estimate_adds_a_half_to_each_cell_of_a_table() {
        for (carriers, cases) in [(1.0, 1.0), (1.0, 0.0), (6.0, 6.0), (40.0, 3.0), (2000.0, 70.0)] {
            let (all, all_cases) = (5000.0, 100.0);
            let (chance, mean) = (all_cases / all, carriers / all);
            let terms = [(carriers, 1.0 - mean), (all - carriers, -mean)];
            let terms = terms.map(|(count, value)| Binomial { count, chance, value }).to_vec();
            let (effect, _) =
                Binomials { terms, normal: 0.0, span: 1.0 }.firth(cases - carriers * chance);
            let odds = |cases: f64, count: f64| ((cases + 0.5) / (count - cases + 0.5)).ln();
            let expected = odds(cases, carriers) - odds(all_cases - cases, all - carriers);
            assert!((effect - expected).abs() < 1e-3, "{carriers} {cases}: {effect} {expected}");
        }
    }
}
