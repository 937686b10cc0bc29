//! The evidence of all genes at once: approximate where it is plainly weak, and exact elsewhere.

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::evidence::{self, Weights};
use super::probes::Probes;
use super::profile::{Profile, Scored};
use crate::control::{BATCH, Control, in_batches};
use crate::design::{Model, Null, Pairs, View};
use crate::error::Result;
use crate::genotype::RoughPanel;
use crate::numeric::linalg::Matrix;

/// A gene whose evidence could be over this gets the exact value.
const EXACT_FROM: f64 = 2.5;
/// So does one whose approximation could be off by more than this for want of exact variances.
const DOUBT: f64 = 0.5;

#[derive(Default)]
pub struct Scan {
    pub evidence: Vec<f64>,
    pub exact: Vec<bool>,
}

/// The candidates of the traits that share their samples, weights and covariates. A single variant
/// is a gene of one.
pub struct Screen {
    variants: Vec<u32>,
    /// Where each gene starts in `variants`, and where the last ends.
    starts: Vec<usize>,
    /// For each of `variants`, a bit for each mask that it is in. Empty if there are no masks.
    masks: Vec<u64>,
    /// For each batch of genes, from when it is first needed.
    profiles: Vec<OnceLock<Vec<Profile>>>,
}

impl Screen {
    pub fn new(variants: Vec<u32>, starts: Vec<usize>, masks: Vec<u64>) -> Self {
        let profiles = (0..(starts.len() - 1).div_ceil(BATCH)).map(|_| OnceLock::new()).collect();
        Self { variants, starts, masks, profiles }
    }

    pub fn gene(&self, gene: usize) -> &[u32] {
        &self.variants[self.starts[gene]..self.starts[gene + 1]]
    }

    /// The evidence of some genes given the model. Those in `skip` get 0. It is the same for any
    /// range that starts a batch.
    pub fn scan(
        &self,
        model: &Model,
        range: Range<usize>,
        skip: &[usize],
        seed: u64,
        control: &Control,
    ) -> Result<Scan> {
        let (view, first) = (model.view(None), range.start);
        let Probes { panel, margin } = Probes::new(&view, seed);
        let mut estimates = in_batches(range.len(), control, |batch| {
            let genes: Vec<usize> = (first + batch.start..first + batch.end).collect();
            let mut scored = self.score(&view, &panel, &genes);
            if margin > 1.0 {
                self.settle_doubts(&view, &genes, &mut scored, margin);
            }
            let estimate = |(&gene, scored): (&usize, &Scored)| {
                let profile = self.profile(&model.null, gene);
                let estimate = profile.evidence(scored, 1.0);
                if model.rank() == 0 {
                    return (estimate, estimate);
                }
                // Probes can also overstate what is explained, and so make evidence out of none.
                if estimate > DOUBT && estimate - profile.evidence(scored, 0.0) > DOUBT {
                    return (estimate, f64::INFINITY);
                }
                (estimate, profile.evidence(scored, margin))
            };
            genes.iter().zip(&scored).map(estimate).collect()
        })?;
        for gene in skip.iter().filter(|gene| range.contains(gene)) {
            estimates[gene - first] = (0.0, 0.0);
        }
        self.refine(&view, first, estimates, control)
    }

    /// A quick figure that understates the evidence of genes which the view partly explains.
    pub fn rough(&self, view: &View, genes: &[usize], control: &Control) -> Result<Vec<f64>> {
        let null = &view.model.null;
        let panel = null.panel(&view.residual_with(&Matrix::zeros(view.model.rank(), 0)));
        in_batches(genes.len(), control, |batch| {
            let scored = genes[batch.clone()].iter().zip(self.score(view, &panel, &genes[batch]));
            scored.map(|(&gene, scored)| self.profile(null, gene).evidence(&scored, 1.0)).collect()
        })
    }

    pub fn exact(&self, view: &View, gene: usize) -> f64 {
        evidence::exact(view, self.gene(gene), &self.weights(&view.model.null, gene))
    }

    fn profile(&self, null: &Null, gene: usize) -> &Profile {
        let first = gene - gene % BATCH;
        let profiles = self.profiles[gene / BATCH].get_or_init(|| {
            let batch = first..(self.starts.len() - 1).min(first + BATCH);
            let genes: Vec<&[u32]> = batch.map(|gene| self.gene(gene)).collect();
            let summaries = null.summaries(&genes, Pairs::Rough).zip(first..);
            summaries.map(|(own, gene)| Profile::new(&own, &self.weights(null, gene))).collect()
        });
        &profiles[gene - first]
    }

    fn weights(&self, null: &Null, gene: usize) -> Vec<Weights> {
        let (ids, words) =
            (self.gene(gene), self.masks.get(self.starts[gene]..self.starts[gene + 1]));
        let masks = Weights::new(&null.cohort, ids).by_mask(words.unwrap_or_default());
        if null.fit.binary {
            masks.into_iter().map(|own| own.pooled(&null.cohort, ids)).collect()
        } else {
            masks
        }
    }

    /// Against a panel of the residual and then any probes.
    fn score(&self, view: &View, panel: &RoughPanel, genes: &[usize]) -> Vec<Scored> {
        let null = &view.model.null;
        let ids: Vec<u32> = genes.iter().flat_map(|&gene| self.gene(gene)).copied().collect();
        let products = null.rough_products(panel, &ids);
        let mut rest = products.as_ref();
        let score = |&gene: &usize| {
            let (own, later) = rest.split_at_col(self.gene(gene).len());
            rest = later;
            let weights = self.weights(null, gene);
            let score = own.row(0).iter().copied().collect();
            let mut scored = Scored::new(weights, score, view.fit, own.split_at_row(1).1);
            self.profile(null, gene).calibrate(view, self.gene(gene), &mut scored);
            scored
        };
        genes.iter().map(score).collect()
    }

    /// One variant's exact variance costs far less than its gene's exact evidence.
    fn settle_doubts(&self, view: &View, genes: &[usize], scored: &mut [Scored], margin: f64) {
        let (mut places, mut ids) = (Vec::new(), Vec::new());
        for (place, &gene) in genes.iter().enumerate() {
            for variant in self.profile(&view.model.null, gene).doubtful(&scored[place], margin) {
                places.push((place, variant));
                ids.push(self.gene(gene)[variant]);
            }
        }
        let variances = view.summary(&ids, Pairs::None).variances();
        for ((place, variant), left) in places.into_iter().zip(variances) {
            self.profile(&view.model.null, genes[place]).settle(&mut scored[place], variant, left);
        }
    }

    /// Replaces each `(estimate, upper bound)` that matters or is in doubt by the exact evidence.
    fn refine(
        &self,
        view: &View,
        first: usize,
        estimates: Vec<(f64, f64)>,
        control: &Control,
    ) -> Result<Scan> {
        let settle = |(gene, (estimate, bound)): (usize, (f64, f64))| {
            if bound < EXACT_FROM && bound - estimate < DOUBT {
                return Ok((estimate, false));
            }
            control.advance(0).map(|()| (self.exact(view, first + gene), true))
        };
        let settled = estimates.into_par_iter().with_max_len(BATCH).enumerate().map(settle);
        let (evidence, exact) = settled.collect::<Result<_>>()?;
        Ok(Scan { evidence, exact })
    }
}
