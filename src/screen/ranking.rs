//! The genes with the lowest RSS/df given a model, as group ISIS screens them.
//!
//! A first look at every gene has its scores in single precision, and its covariances given the covariates alone.
//! Genes are then fitted exactly, best first, until no other comes near the ones wanted.

use rayon::prelude::*;

use super::probes::Probes;
use super::within::Within;
use crate::control::{Control, in_batches};
use crate::design::{Model, Null, Pairs, Summary, View};
use crate::error::Result;
use crate::numeric::linalg::MatrixRef;

/// A first look may understate a gene's gain by this share,
const SLACK: f64 = 0.12;
/// plus this multiple of the share of the degrees of freedom that the model takes.
const CROWDING: f64 = 10.0;
/// A variant gets its exact variance if the model could add this much to its chi-square.
const DOUBT: f64 = 1.0;
/// Genes that are fitted exactly at a time. Fixed, so that results cannot depend on the threads.
const WAVE: usize = 32;

pub struct Ranked {
    pub gene: usize,
    /// RSS/df, over that of the null model.
    pub score: f64,
    pub variants: Vec<u32>,
}

pub struct Ranking {
    within: Within,
    genes: Vec<(Vec<u32>, Summary)>,
}

impl Ranking {
    pub fn new(null: &Null, genes: &[&[u32]], within: Within, control: &Control) -> Result<Self> {
        let genes = in_batches(genes.len(), control, |batch| {
            let ids = genes[batch.clone()].iter().map(|ids| ids.to_vec());
            ids.zip(null.summaries(&genes[batch], Pairs::All)).collect()
        })?;
        Ok(Self { within, genes })
    }

    /// The best `count` genes outside `skip`, best first.
    pub fn best(
        &self,
        model: &Model,
        skip: &[usize],
        count: usize,
        seed: u64,
        control: &Control,
    ) -> Result<Vec<Ranked>> {
        let view = model.view(None);
        let null = model.null.fit;
        let trust = 1.0 - SLACK - CROWDING * model.rank() as f64 / null.df;
        let looks = if trust > 0.0 {
            self.look(&view, seed, control)?
        } else {
            vec![0.0; self.genes.len()]
        };
        let mut queue: Vec<usize> = (0..looks.len()).filter(|gene| !skip.contains(gene)).collect();
        queue.sort_by(|&a, &b| looks[a].total_cmp(&looks[b]));

        // A gene's gain, net of its degrees of freedom, is `(now - score) df`.
        let now = view.fit.mean_square();
        let allowance = now * self.within.limit as f64 / view.fit.df;
        let mut best: Vec<Ranked> = Vec::new();
        for wave in queue.chunks(WAVE) {
            let hope = (now - looks[wave[0]] + allowance) / trust - allowance;
            let full = trust > 0.0 && best.len() == count;
            if full && best.last().is_none_or(|last| now - hope > last.score * null.dispersion()) {
                break;
            }
            control.advance(0)?;
            best.par_extend(wave.par_iter().map(|&gene| self.exact(&view, gene)));
            // Rounding lets equal genes rank in genome order.
            best.sort_by_key(|ranked| ((ranked.score * 1e11).round() as i64, ranked.gene));
            best.truncate(count);
        }
        Ok(best)
    }

    fn exact(&self, view: &View, gene: usize) -> Ranked {
        let (ids, alone) = &self.genes[gene];
        let summary = view.calibrated(view.condition(alone.clone(), ids), ids);
        let (chosen, score) = self.within.fit(&summary, summary.score.clone(), summary.fit);
        let variants = chosen.into_iter().map(|j| ids[j]).collect();
        Ranked { gene, score: score / view.model.null.fit.dispersion(), variants }
    }

    fn look(&self, view: &View, seed: u64, control: &Control) -> Result<Vec<f64>> {
        let probes = (view.model.rank() > 0).then(|| Probes::new(view, seed));
        in_batches(self.genes.len(), control, |batch| {
            let genes = &self.genes[batch];
            let mut scores: Vec<f64> = genes.iter().flat_map(|(_, s)| &s.score).copied().collect();
            if let Some(Probes { panel, margin }) = &probes {
                let ids: Vec<u32> = genes.iter().flat_map(|(ids, _)| ids).copied().collect();
                let variances: Vec<f64> = genes.iter().flat_map(|(_, s)| s.variances()).collect();
                let products = view.model.null.rough_products(panel, &ids);
                scores = rescaled_scores(view, &ids, &variances, products.as_ref(), *margin);
            }
            let mut rest = scores.as_slice();
            let fit = |(ids, summary): &(Vec<u32>, Summary)| {
                let own = rest.split_off(..ids.len()).expect("one for each variant");
                let mut own = own.to_vec();
                if view.fit.binary {
                    let variances = summary.variances();
                    view.calibrate_each(ids, &mut own, |j| variances[j]);
                }
                self.within.fit(summary, own, view.fit).1
            };
            genes.iter().map(fit).collect()
        })
    }
}

/// Scores given the model. Where it may explain enough of a variant to matter, the score is scaled
/// to give the right chi-square with the variance given the covariates alone.
fn rescaled_scores(
    view: &View,
    ids: &[u32],
    variances: &[f64],
    products: MatrixRef,
    margin: f64,
) -> Vec<f64> {
    let mut scores: Vec<f64> = products.row(0).iter().copied().collect();
    let doubtful = |&j: &usize| {
        let explained = margin * products.col(j).iter().skip(1).map(|x| x * x).sum::<f64>();
        let chi_square = scores[j].powi(2) / (variances[j] * view.fit.dispersion());
        chi_square * explained > DOUBT * (variances[j] - explained)
    };
    let places: Vec<usize> = (0..ids.len()).filter(doubtful).collect();
    let asked: Vec<u32> = places.iter().map(|&j| ids[j]).collect();
    for (j, left) in places.into_iter().zip(view.summary(&asked, Pairs::None).variances()) {
        scores[j] *= if left > 0.0 { (variances[j] / left).sqrt() } else { 0.0 };
    }
    scores
}
