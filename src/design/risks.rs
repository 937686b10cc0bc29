//! A binary trait's chances under the null, and the distribution that they give a column's score.
//!
//! It is found from the carriers alone. All other samples are one binomial with the right variance
//! and skew. What covariates, terms and relatives explain of the column shrinks its values, and
//! leaves a normal remainder.

use super::predictors::Entries;
use crate::numeric::binomials::{Binomial, Binomials};

/// More carriers than this are merged by their values and chances,
const SEPARATE: usize = 96;
/// in so many steps of the value on each side of 0, and of the chance on each side of a half.
const VALUES: usize = 12;
const OCTAVES: usize = 10;

pub struct Risks {
    /// 0 for a sample that is not analysed.
    chances: Vec<f64>,
    /// The second and third cumulants of the number of cases.
    totals: [f64; 2],
}

fn cumulants(chance: f64) -> [f64; 2] {
    let variance = chance * (1.0 - chance);
    [variance, variance * (1.0 - 2.0 * chance)]
}

impl Risks {
    pub fn new(chances: Vec<f64>) -> Self {
        let totals = [0, 1].map(|k| chances.iter().map(|&chance| cumulants(chance)[k]).sum());
        Self { chances, totals }
    }

    /// `variance` is the score's under the null's weights. `fitted` is what a model's terms add to a
    /// sample's log odds, to first order.
    pub fn distribution(
        &self,
        (rows, values): &Entries,
        variance: f64,
        fitted: impl Fn(usize) -> f64,
    ) -> Binomials {
        let carriers = || {
            let all =
                rows.iter().zip(values).map(|(&i, &x)| (i as usize, self.chances[i as usize], x));
            all.filter(|&(_, chance, value)| chance > 0.0 && value != 0.0)
        };
        let (mut rest, mut sum, mut square) = (self.totals, 0.0, 0.0);
        let (mut least, mut most) = (f64::INFINITY, 0f64);
        for (_, chance, value) in carriers() {
            let [weight, skew] = cumulants(chance);
            rest = [rest[0] - weight, rest[1] - skew];
            (sum, square) = (sum + weight * value, square + weight * value * value);
            (least, most) = (least.min(value.abs()), most.max(value.abs()));
        }
        let mean = sum / self.totals[0];
        let kept = (variance / (square - sum * mean)).clamp(0.0, 1.0);

        let terms = carriers().map(|(sample, null, value)| {
            // The limits keep the variance of carriers that the terms fit perfectly.
            let chance = null + cumulants(null)[0] * fitted(sample);
            let chance = chance.clamp(null / 2.0, null.midpoint(1.0));
            Binomial { count: 1.0, chance, value: kept * (value - mean) }
        });
        let mut terms = if rows.len() > SEPARATE {
            merged(terms, kept * (most + mean.abs()))
        } else {
            terms.collect()
        };
        if rest[0] > 1e-9 * self.totals[0] {
            let chance = ((1.0 - rest[1] / rest[0]) / 2.0).clamp(1e-9, 1.0 - 1e-9);
            terms.push(Binomial {
                count: rest[0] / cumulants(chance)[0],
                chance,
                value: -kept * mean,
            });
        }
        let explicit: f64 = terms.iter().map(Binomial::variance).sum();
        let normal = if explicit > 0.0 { explicit * (1.0 - kept) / kept } else { variance };
        Binomials { terms, normal, span: if most > 0.0 { kept * least } else { 0.0 } }
    }
}

/// Each group keeps its count, its mean chance and its variance. No value is over `reach`.
fn merged(terms: impl Iterator<Item = Binomial>, reach: f64) -> Vec<Binomial> {
    let mut groups = [[[0.0; 3]; 2 * OCTAVES]; 2 * VALUES + 2];
    let per_step = VALUES as f64 / reach;
    for term in terms {
        let smaller = term.chance.min(1.0 - term.chance);
        let octave = (1022u64.saturating_sub(smaller.to_bits() >> 52) as usize).min(OCTAVES - 1);
        let step = (term.value * per_step + (VALUES + 1) as f64) as usize;
        let group =
            &mut groups[step.min(2 * VALUES + 1)][2 * octave + usize::from(term.chance > 0.5)];
        *group = [group[0] + 1.0, group[1] + term.chance, group[2] + term.variance()];
    }
    let mut merged = Vec::new();
    for (step, own) in groups.iter().enumerate() {
        merged.extend(own.iter().filter(|group| group[0] > 0.0).map(|&[count, sum, variance]| {
            let size = (variance / (count * cumulants(sum / count)[0])).sqrt();
            Binomial { count, chance: sum / count, value: if step > VALUES { size } else { -size } }
        }));
    }
    merged
}
