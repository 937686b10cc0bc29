//! The evidence of all genes at once: approximate where it is plainly weak, and exact elsewhere.

use rayon::prelude::*;

use super::evidence::{self, Weights};
use super::probes::Probes;
use super::profile::{Profile, Scored};
use crate::control::{BATCH, Control, in_batches};
use crate::design::{Model, Null, Pairs, Summary, View};
use crate::error::Result;
use crate::genotype::Panel;

/// A gene whose evidence could be over this gets the exact value.
const EXACT_FROM: f64 = 2.5;
/// So does one whose approximation could be off by more than this for want of exact variances.
const DOUBT: f64 = 0.5;

#[derive(Default)]
pub struct Scan {
    pub evidence: Vec<f64>,
    pub exact: Vec<bool>,
}

/// The candidates of one trait. A single variant is a gene of one.
pub struct Screen {
    variants: Vec<u32>,
    /// Where each gene starts in `variants`, and where the last ends.
    starts: Vec<usize>,
    /// For each of `variants`, a bit for each mask that it is in. Empty if there are no masks.
    masks: Vec<u64>,
    profiles: Vec<Profile>,
}

impl Screen {
    /// Also returns each gene's evidence alone. `empty` has no terms.
    pub fn new(
        empty: &Model,
        variants: Vec<u32>,
        starts: Vec<usize>,
        masks: Vec<u64>,
        control: &Control,
    ) -> Result<(Self, Scan)> {
        let mut screen = Self { variants, starts, masks, profiles: Vec::new() };
        let (null, view) = (&empty.null, empty.view(None));
        let results = in_batches(screen.starts.len() - 1, control, |batch| {
            let genes: Vec<&[u32]> = batch.clone().map(|gene| screen.gene(gene)).collect();
            let profile = |(summary, gene): (Summary, usize)| {
                let weights = screen.weights(null, gene);
                let profile = Profile::new(&summary, &weights);
                let no_probes = summary.loadings.subrows(0, 0);
                let mut scored = Scored::new(weights, summary.score, null.fit, no_probes);
                profile.calibrate(&view, screen.gene(gene), &mut scored);
                let estimate = profile.evidence(&scored, 1.0);
                (profile, (estimate, estimate))
            };
            null.summaries(&genes, Pairs::Rough).zip(batch).map(profile).collect()
        })?;
        let estimates: Vec<_>;
        (screen.profiles, estimates) = results.into_iter().unzip();
        let scan = screen.refine(&view, estimates, control)?;
        Ok((screen, scan))
    }

    pub fn gene(&self, gene: usize) -> &[u32] {
        &self.variants[self.starts[gene]..self.starts[gene + 1]]
    }

    /// Each gene's evidence given the model. The genes in `skip` get 0.
    pub fn scan(
        &self,
        model: &Model,
        skip: &[usize],
        seed: u64,
        control: &Control,
    ) -> Result<Scan> {
        let view = model.view(None);
        let Probes { panel, margin } = Probes::new(&view, 7, seed);
        let mut estimates = in_batches(self.profiles.len(), control, |batch| {
            let genes: Vec<usize> = batch.collect();
            let mut scored = self.score(&view, &panel, &genes);
            self.settle_doubts(&view, &genes, &mut scored, margin);
            let estimate = |(&gene, scored): (&usize, &Scored)| {
                let profile = &self.profiles[gene];
                let estimate = profile.evidence(scored, 1.0);
                // Probes can also overstate what is explained, and so make evidence out of none.
                if estimate > DOUBT && estimate - profile.evidence(scored, 0.0) > DOUBT {
                    return (estimate, f64::INFINITY);
                }
                (estimate, profile.evidence(scored, margin))
            };
            genes.iter().zip(&scored).map(estimate).collect()
        })?;
        for &gene in skip {
            estimates[gene] = (0.0, 0.0);
        }
        self.refine(&view, estimates, control)
    }

    /// A quick figure that understates the evidence of genes which the view partly explains.
    pub fn rough(&self, view: &View, genes: &[usize], control: &Control) -> Result<Vec<f64>> {
        let panel = view.model.null.panel(&view.residual());
        in_batches(genes.len(), control, |batch| {
            let scored = genes[batch.clone()].iter().zip(self.score(view, &panel, &genes[batch]));
            scored.map(|(&gene, scored)| self.profiles[gene].evidence(&scored, 1.0)).collect()
        })
    }

    pub fn exact(&self, view: &View, gene: usize) -> f64 {
        evidence::exact(view, self.gene(gene), &self.weights(&view.model.null, gene))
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
    fn score(&self, view: &View, panel: &Panel, genes: &[usize]) -> Vec<Scored> {
        let null = &view.model.null;
        let ids: Vec<u32> = genes.iter().flat_map(|&gene| self.gene(gene)).copied().collect();
        let products = panel.rough_products(&null.variants(&ids), 0);
        let mut rest = products.as_ref();
        let score = |&gene: &usize| {
            let (own, later) = rest.split_at_col(self.gene(gene).len());
            rest = later;
            let weights = self.weights(null, gene);
            let score = own.row(0).iter().copied().collect();
            let mut scored = Scored::new(weights, score, view.fit, own.split_at_row(1).1);
            self.profiles[gene].calibrate(view, self.gene(gene), &mut scored);
            scored
        };
        genes.iter().map(score).collect()
    }

    /// One variant's exact variance costs far less than its gene's exact evidence.
    fn settle_doubts(&self, view: &View, genes: &[usize], scored: &mut [Scored], margin: f64) {
        let (mut places, mut ids) = (Vec::new(), Vec::new());
        for (place, &gene) in genes.iter().enumerate() {
            for variant in self.profiles[gene].doubtful(&scored[place], margin) {
                places.push((place, variant));
                ids.push(self.gene(gene)[variant]);
            }
        }
        let variances = view.summary(&ids, Pairs::None).variances();
        for ((place, variant), left) in places.into_iter().zip(variances) {
            self.profiles[genes[place]].settle(&mut scored[place], variant, left);
        }
    }

    /// Replaces each `(estimate, upper bound)` that matters or is in doubt by the exact evidence.
    fn refine(&self, view: &View, estimates: Vec<(f64, f64)>, control: &Control) -> Result<Scan> {
        let settle = |(gene, (estimate, bound)): (usize, (f64, f64))| {
            if bound < EXACT_FROM && bound - estimate < DOUBT {
                return Ok((estimate, false));
            }
            control.advance(0).map(|()| (self.exact(view, gene), true))
        };
        let settled = estimates.into_par_iter().with_max_len(BATCH).enumerate().map(settle);
        let (evidence, exact) = settled.collect::<Result<_>>()?;
        Ok(Scan { evidence, exact })
    }
}
