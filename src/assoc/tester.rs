//! Runs the tests of one trait.

use std::cell::LazyCell;
use std::sync::Arc;

use super::gene::{Gene, Test};
use super::{Answer, Method};
use crate::control::{Control, in_batches};
use crate::design::{Entries, Fit, Model, Null, Pairs, Predictor, Summary, View};
use crate::error::Result;
use crate::genotype::Panel;
use crate::numeric::linalg::{Matrix, dot};
use crate::numeric::tail;

/// Single variants in one task.
const RUN: usize = 64;

pub struct Tester {
    /// With no terms.
    model: Model,
    /// The covariate basis, the residual, and then that of the trait in its own units.
    panel: Panel,
    raw: Fit,
}

/// Some columns' summary, and their scores against the trait in its own units.
pub struct Scored {
    pub summary: Summary,
    pub raw: Vec<f64>,
}

impl Tester {
    pub fn new(null: Arc<Null>, raw: &[f64]) -> Self {
        let rss = dot(raw, &null.metric.times(raw));
        Self { panel: null.panel_with(raw), raw: Fit { rss, ..null.fit }, model: Model::new(null) }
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
        let view = &self.model.view(None);
        let answers = in_batches(genes.len(), control, |batch| {
            let scored = self.score(&genes[batch.clone()], Pairs::All).into_iter().zip(batch);
            let test = |(own, k): (Scored, usize)| {
                Gene::new(self, view, genes[k], own).answers(tests, weights[k], seed)
            };
            scored.map(test).collect()
        })?;
        Ok(answers.concat())
    }

    /// Each variant's t test, or its score test if the trait is binary.
    pub fn variants(&self, ids: &[u32], control: &Control) -> Result<Vec<Answer>> {
        let (runs, view): (Vec<&[u32]>, _) = (ids.chunks(RUN).collect(), &self.model.view(None));
        let answers = in_batches(runs.len(), control, |batch| {
            let test = |(Scored { summary, raw }, ids): (Scored, &&[u32])| {
                let own = summary.variances().into_iter().zip(summary.score).zip(raw).zip(*ids);
                let answers = own.map(|(((variance, score), raw), &id)| {
                    if variance == 0.0 || view.fit.binary {
                        return self
                            .column(view, [score, raw], variance, || view.sum(&[id], &[1.0]));
                    }
                    let (effect, error) = view.fit.effect(score, variance);
                    let ln_p = tail::student(effect / error, view.fit.df - 1.0);
                    Answer {
                        ln_p,
                        effect: self.raw.effect(raw, variance),
                        method: Method::StudentT,
                    }
                });
                answers.collect::<Vec<_>>()
            };
            self.score(&runs[batch.clone()], Pairs::None)
                .into_iter()
                .zip(&runs[batch])
                .map(test)
                .collect()
        })?;
        Ok(answers.concat())
    }

    /// The score test of one column, with its effect.
    pub(super) fn column(
        &self,
        view: &View,
        [score, raw]: [f64; 2],
        variance: f64,
        entries: impl FnOnce() -> Entries,
    ) -> Answer {
        let entries = LazyCell::new(entries);
        let calibrated = view.calibrate(score, variance, || &*entries);
        let Some(ln_p) = view.fit.score_test(calibrated, variance) else {
            return Answer::none(Method::Explained);
        };
        let method = if calibrated.total_cmp(&score).is_eq() {
            Method::ChiSquare
        } else {
            Method::Saddlepoint
        };
        Answer { ln_p, effect: view.effect(self.raw, raw, variance, || &*entries), method }
    }

    fn score(&self, genes: &[&[u32]], pairs: Pairs) -> Vec<Scored> {
        let products = self.panel.products(&self.model.null.variants(&genes.concat()));
        let raw: Vec<f64> = products.row(products.nrows() - 1).iter().copied().collect();
        let mut rest = raw.as_slice();
        let scored = self.model.null.summaries_from(products, genes, pairs).map(|summary| {
            let raw = rest.split_off(..summary.score.len()).expect("one for each variant").to_vec();
            Scored { summary, raw }
        });
        scored.collect()
    }

    /// Of a collapsed column.
    pub(super) fn collapsed(&self, (rows, values): &Entries) -> Scored {
        let (column, vectors) = (Predictor::Sparse(rows, values), self.panel.vectors());
        let products =
            Matrix::from_fn(vectors.ncols(), 1, |k, _| column.dot(vectors.col_as_slice(k)));
        let raw = vec![products[(products.nrows() - 1, 0)]];
        Scored { summary: self.model.null.summary_of(column, &products), raw }
    }
}
