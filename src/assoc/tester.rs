//! Runs the tests of one trait.

use std::sync::Arc;

use statrs::function::beta::ln_beta;

use super::acat::AcatWeights;
use super::kernel::Kernel;
use super::{Answer, Method, collapsed, threshold};
use crate::control::{Control, in_batches};
use crate::design::{COLLINEAR, Entries, Fit, Null, Pairs, Predictor, RARE_MAF, Summary};
use crate::error::Result;
use crate::genotype::Panel;
use crate::numeric::linalg::{Matrix, dot, semidefinite_cholesky, solve_upper_transposed};
use crate::numeric::quadratic::{Component, Form};
use crate::numeric::tail::{self, Cauchy};

/// Larger p-values count as this in ACAT, where a p of 1 would cancel any evidence.
const LARGEST_P: f64 = 0.99;
/// Single variants in one task.
const RUN: usize = 64;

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

pub struct Tester {
    null: Arc<Null>,
    /// The covariate basis, the residual, and then that of the trait in its own units.
    panel: Panel,
    raw: Fit,
}

/// Some columns' summary, and their scores against the trait in its own units.
struct Scored {
    summary: Summary,
    raw: Vec<f64>,
}

impl Tester {
    /// `raw` is whitened.
    pub fn new(null: Arc<Null>, raw: &[f64]) -> Self {
        Self { panel: null.panel_with(raw), raw: Fit { rss: dot(raw, raw), ..null.fit }, null }
    }

    /// An answer for each gene and then each test. `weights` has those of each gene.
    pub fn genes(
        &self,
        genes: &[&[u32]],
        tests: &[Test],
        weights: &[&[f64]],
        seed: u64,
        control: &Control,
    ) -> Result<Vec<Answer>> {
        let answers = in_batches(genes.len(), control, |batch| {
            let scored = self.score(&genes[batch.clone()], Pairs::All).into_iter().zip(batch);
            scored.map(|(gene, k)| self.gene(genes[k], &gene, tests, weights[k], seed)).collect()
        })?;
        Ok(answers.concat())
    }

    /// Each variant's t test.
    pub fn variants(&self, ids: &[u32], control: &Control) -> Result<Vec<Answer>> {
        let runs: Vec<&[u32]> = ids.chunks(RUN).collect();
        let answers = in_batches(runs.len(), control, |batch| {
            let test = |Scored { summary, raw }: Scored| {
                let own = summary.variances().into_iter().zip(summary.score).zip(raw);
                let answers = own.map(|((variance, score), raw)| {
                    if variance == 0.0 {
                        return Answer::none(Method::Explained);
                    }
                    let (effect, error) = summary.fit.effect(score, variance);
                    let ln_p = tail::student(effect / error, summary.fit.df - 1.0);
                    Answer {
                        ln_p,
                        effect: self.raw.effect(raw, variance),
                        method: Method::StudentT,
                    }
                });
                answers.collect::<Vec<_>>()
            };
            self.score(&runs[batch], Pairs::None).into_iter().map(test).collect()
        })?;
        Ok(answers.concat())
    }

    fn score(&self, genes: &[&[u32]], pairs: Pairs) -> Vec<Scored> {
        let products = self.panel.products(&self.null.variants(&genes.concat()));
        let raw: Vec<f64> = products.row(products.nrows() - 1).iter().copied().collect();
        let mut rest = raw.as_slice();
        let scored = self.null.summaries_from(products, genes, pairs).map(|summary| {
            let raw = rest.split_off(..summary.score.len()).expect("one for each variant").to_vec();
            Scored { summary, raw }
        });
        scored.collect()
    }

    fn gene(
        &self,
        ids: &[u32],
        gene: &Scored,
        tests: &[Test],
        weights: &[f64],
        seed: u64,
    ) -> Vec<Answer> {
        if ids.is_empty() {
            return vec![Answer::none(Method::NoVariants); tests.len()];
        }
        let (cohort, summary) = (&self.null.cohort, &gene.summary);
        let maf: Vec<f64> = ids.iter().map(|&id| cohort.maf(id)).collect();
        let beta = |a: f64, b: f64| -> Vec<f64> {
            let scale = (-ln_beta(a, b)).exp();
            maf.iter().map(|f| scale * f.powf(a - 1.0) * (1.0 - f).powf(b - 1.0)).collect()
        };
        let chosen = Kernel::new(summary, weights);
        let answer = |test: &Test| match test {
            Test::Burden => self.burden(gene, weights),
            Test::Skat => chosen.skat(),
            Test::Skato => chosen.skato(),
            Test::Calpha => Kernel::new(summary, &beta(1.0, 1.0)).skat(),
            Test::SkatMb => Kernel::new(summary, &beta(0.5, 0.5)).skat(),
            Test::Acatv => self.acatv(ids, summary, weights),
            Test::Acato => cauchy([beta(1.0, 25.0), beta(1.0, 1.0)].iter().flat_map(|own| {
                let same = own.iter().zip(weights).all(|(a, b)| (a - b).abs() <= 1e-12 * a);
                let skat = if same { chosen.skat() } else { Kernel::new(summary, own).skat() };
                [self.burden(gene, own), skat, self.acatv(ids, summary, own)].map(|x| (1.0, x.ln_p))
            })),
            Test::Cast => {
                self.burden(&self.columns(&collapsed::any_allele(cohort, ids), &[]), &[1.0])
            }
            Test::Granvil => {
                self.burden(&self.columns(&collapsed::share_of_sites(cohort, ids), &[]), &[1.0])
            }
            Test::Vt => threshold::test(summary, &maf, seed),
            Test::Cmc => self.cmc(ids),
            Test::Wss => {
                let weight = |&id: &u32| {
                    let called = f64::from(cohort.called(id));
                    let frequency = (cohort.mac(id) as f64 + 1.0) / (2.0 * called + 2.0);
                    (called * frequency * (1.0 - frequency)).sqrt().recip()
                };
                self.burden(gene, &ids.iter().map(weight).collect::<Vec<_>>())
            }
        };
        tests.iter().map(answer).collect()
    }

    /// The score test of a weighted sum, with its least-squares effect.
    fn burden(&self, Scored { summary, raw }: &Scored, weights: &[f64]) -> Answer {
        let variance = summary.variance_along(weights);
        match summary.fit.score_test(dot(weights, &summary.score), variance) {
            Some(ln_p) => Answer {
                ln_p,
                effect: self.raw.effect(dot(weights, raw), variance),
                method: Method::ChiSquare,
            },
            None => Answer::none(Method::Explained),
        }
    }

    fn acatv(&self, ids: &[u32], summary: &Summary, weights: &[f64]) -> Answer {
        let acat = AcatWeights::new(&self.null.cohort, ids, weights);
        let (pooled, variances) = (summary.variance_along(&acat.pooled), summary.variances());
        cauchy(acat.tests(&summary.score, &variances, pooled, summary.fit))
    }

    /// The joint score test of carrying any rare allele, and of each common variant.
    fn cmc(&self, ids: &[u32]) -> Answer {
        let (rare, common): (Vec<u32>, Vec<u32>) =
            ids.iter().partition(|&&id| self.null.cohort.maf(id) < RARE_MAF);
        let Scored { summary, .. } =
            self.columns(&collapsed::any_allele(&self.null.cohort, &rare), &common);
        let all: Vec<usize> = (0..=common.len()).collect();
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

    /// Of a collapsed column and then of some variants.
    fn columns(&self, (rows, values): &Entries, ids: &[u32]) -> Scored {
        let variants = self.null.variants(ids).into_iter().map(Predictor::from);
        let columns: Vec<_> =
            [Predictor::Sparse(rows, values)].into_iter().chain(variants).collect();
        let vectors = self.panel.vectors();
        let products = Matrix::from_fn(vectors.ncols(), columns.len(), |k, j| {
            columns[j].dot(vectors.col_as_slice(k))
        });
        let raw = products.row(products.nrows() - 1).iter().copied().collect();
        Scored { summary: self.null.summary_of(&columns, &products), raw }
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
