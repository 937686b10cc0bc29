//! The tests of one gene. A binary trait's scores are calibrated first.

use std::borrow::Cow;
use std::cell::LazyCell;

use statrs::function::beta::ln_beta;

use super::acat::AcatWeights;
use super::kernel::Kernel;
use super::tester::{Scored, Tester};
use super::{Answer, Method, collapsed, threshold};
use crate::design::{COLLINEAR, Entries, POOLED_MAC, Predictor, RARE_MAF, Summary, View};
use crate::genotype::Cohort;
use crate::numeric::linalg::{Matrix, dot, semidefinite_cholesky, solve_upper_transposed};
use crate::numeric::quadratic::{Component, Form};
use crate::numeric::tail::Cauchy;

/// Larger p-values count as this in ACAT, where a p of 1 would cancel any evidence.
const LARGEST_P: f64 = 0.99;

#[derive(Clone, Copy)]
pub enum Test {
    Burden,
    Skat,
    Skato,
    Calpha,
    SkatMb,
    Acatv,
    Acato,
    Cast,
    Granvil,
    Vt,
    Cmc,
    Wss,
}

pub struct Gene<'a, 'm> {
    tester: &'a Tester,
    view: &'a View<'m>,
    cohort: &'a Cohort,
    ids: &'a [u32],
    scored: Scored,
    /// The calibrated scores of the variants that are too common to pool.
    own: Vec<f64>,
}

impl<'a, 'm> Gene<'a, 'm> {
    pub fn new(tester: &'a Tester, view: &'a View<'m>, ids: &'a [u32], scored: Scored) -> Self {
        let (cohort, mut own) = (&*view.model.null.cohort, scored.summary.score.clone());
        if view.fit.binary {
            let variances = scored.summary.variances();
            view.calibrate_each(ids, &mut own, |j| {
                variances[j] * f64::from(cohort.mac(ids[j]) > POOLED_MAC)
            });
        }
        Self { tester, view, cohort, ids, scored, own }
    }

    pub fn answers(&self, tests: &[Test], weights: &[f64], seed: u64) -> Vec<Answer> {
        let Self { cohort, ids, .. } = *self;
        if ids.is_empty() {
            return vec![Answer::none(Method::NoVariants); tests.len()];
        }
        let maf: Vec<f64> = ids.iter().map(|&id| cohort.maf(id)).collect();
        let beta = |a: f64, b: f64| -> Vec<f64> {
            let scale = (-ln_beta(a, b)).exp();
            maf.iter().map(|f| scale * f.powf(a - 1.0) * (1.0 - f).powf(b - 1.0)).collect()
        };
        let chosen = LazyCell::new(|| self.kernel(weights));
        let answer = |test: &Test| match test {
            Test::Burden => self.burden(weights),
            Test::Skat => chosen.skat(),
            Test::Skato => chosen.skato(),
            Test::Calpha => self.kernel(&beta(1.0, 1.0)).skat(),
            Test::SkatMb => self.kernel(&beta(0.5, 0.5)).skat(),
            Test::Acatv => self.acatv(weights),
            Test::Acato => cauchy([beta(1.0, 25.0), beta(1.0, 1.0)].iter().flat_map(|own| {
                let same = own.iter().zip(weights).all(|(a, b)| (a - b).abs() <= 1e-12 * a);
                let skat = if same { chosen.skat() } else { self.kernel(own).skat() };
                let [score, variance] = self.sum(own);
                let burden = self.view.fit.score_test(score, variance).unwrap_or(f64::NAN);
                [burden, skat.ln_p, self.acatv(own).ln_p].map(|ln_p| (1.0, ln_p))
            })),
            Test::Cast => self.collapsed(&collapsed::any_allele(cohort, ids)),
            Test::Granvil => self.collapsed(&collapsed::share_of_sites(cohort, ids)),
            Test::Vt => threshold::test(self.view, ids, &self.scored.summary, &maf, seed),
            Test::Cmc => self.cmc(),
            Test::Wss => {
                let weight = |&id: &u32| {
                    let called = f64::from(cohort.called(id));
                    let frequency = (cohort.mac(id) as f64 + 1.0) / (2.0 * called + 2.0);
                    (called * frequency * (1.0 - frequency)).sqrt().recip()
                };
                self.burden(&ids.iter().map(weight).collect::<Vec<_>>())
            }
        };
        tests.iter().map(answer).collect()
    }

    /// The calibrated score of a weighted sum, and its variance.
    fn sum(&self, weights: &[f64]) -> [f64; 2] {
        let summary = &self.scored.summary;
        let (score, variance) = (dot(weights, &summary.score), summary.variance_along(weights));
        [self.view.calibrate(score, variance, || self.view.sum(self.ids, weights)), variance]
    }

    /// For a binary trait, the rarest variants enter as their weighted sum (Zhou and others 2022).
    fn kernel(&self, weights: &[f64]) -> Kernel<'_> {
        let summary = &self.scored.summary;
        if !self.view.fit.binary {
            return Kernel::new(
                Cow::Borrowed(summary),
                weights.to_vec(),
                dot(weights, &summary.score),
            );
        }
        let is_rarest = |j: usize| self.cohort.mac(self.ids[j]) <= POOLED_MAC;
        let pool: Vec<f64> =
            (0..weights.len()).map(|j| weights[j] * f64::from(is_rarest(j))).collect();
        let mut kept: Vec<usize> = (0..weights.len()).filter(|&j| !is_rarest(j)).collect();
        kept.extend((kept.len() < weights.len()).then_some(weights.len()));
        let score = [&self.own[..], &self.sum(&pool)[..1]].concat();
        let pooled = Summary { score, ..summary.with_sum(&pool) }.only(&kept);
        let own = kept.iter().map(|&j| weights.get(j).copied().unwrap_or(1.0)).collect();
        Kernel::new(Cow::Owned(pooled), own, self.sum(weights)[0])
    }

    fn burden(&self, weights: &[f64]) -> Answer {
        let Scored { summary, raw } = &self.scored;
        let scores = [dot(weights, &summary.score), dot(weights, raw)];
        let column = || self.view.sum(self.ids, weights);
        self.tester.column(self.view, scores, summary.variance_along(weights), column)
    }

    fn collapsed(&self, column: &Entries) -> Answer {
        let Scored { summary, raw } = self.tester.collapsed(column);
        self.tester.column(self.view, [summary.score[0], raw[0]], summary.variances()[0], || {
            column.clone()
        })
    }

    fn acatv(&self, weights: &[f64]) -> Answer {
        let acat = AcatWeights::new(self.cohort, self.ids, weights);
        let variances = self.scored.summary.variances();
        cauchy(acat.tests(&self.own, &variances, self.sum(&acat.pooled), self.view.fit))
    }

    /// The joint score test of carrying any rare allele, and of each common variant.
    fn cmc(&self) -> Answer {
        let is_common = |id: &u32| self.cohort.maf(*id) >= RARE_MAF;
        let (common, rare): (Vec<u32>, Vec<u32>) = self.ids.iter().copied().partition(is_common);
        let places: Vec<usize> = (0..self.ids.len()).filter(|&j| is_common(&self.ids[j])).collect();
        let carriers = collapsed::any_allele(self.cohort, &rare);
        let shared =
            self.view.model.null.shared(&Predictor::Sparse(&carriers.0, &carriers.1), &common);
        let own = self.tester.collapsed(&carriers).summary;
        let mut summary = self.scored.summary.only(&places).with_column(&own, &shared);
        let (variances, last) = (summary.variances(), common.len());
        summary.score[last] = self.view.calibrate(own.score[0], variances[last], || carriers);
        self.view.calibrate_each(&common, &mut summary.score[..last], |j| variances[j]);
        let all: Vec<usize> = (0..=last).collect();
        let floors: Vec<f64> =
            summary.gram.diagonal.iter().map(|square| COLLINEAR * square).collect();
        let (kept, upper) =
            semidefinite_cholesky(summary.kernel(&all, &vec![1.0; all.len()]).as_ref(), &floors);
        if kept.is_empty() {
            return Answer::none(Method::Explained);
        }
        let mut gains = Matrix::from_fn(kept.len(), 1, |k, _| summary.score[kept[k]]);
        let square = Matrix::from_fn(kept.len(), kept.len(), |i, k| upper[(i, kept[k])]);
        solve_upper_transposed(square.as_ref(), gains.as_mut());
        let form =
            Form { rest: Some(Component { scale: 1.0, df: kept.len() as f64 }), ..Form::default() };
        Answer::new(
            form.tail(gains.squared_norm_l2() / summary.fit.dispersion()),
            Method::ChiSquare,
        )
    }
}

/// Of `(weight, ln p)` pairs, passing over the tests that have no p.
fn cauchy(tests: impl Iterator<Item = (f64, f64)>) -> Answer {
    let mut combination = Cauchy::new(LARGEST_P);
    tests
        .filter(|(_, ln_p)| !ln_p.is_nan())
        .for_each(|(weight, ln_p)| combination.add(weight, ln_p));
    combination
        .ln_p()
        .map_or(Answer::none(Method::Explained), |ln_p| Answer::new(ln_p, Method::Cauchy))
}
