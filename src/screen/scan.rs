//! The evidence of all genes at once: approximate where it is plainly weak, and exact elsewhere.

use std::ops::Range;

use rayon::prelude::*;

use super::evidence::{self, Variances, Weights};
use super::probes::Probes;
use crate::control::Control;
use crate::design::{Model, Pairs, Summary, View};
use crate::error::Result;
use crate::genotype::Panel;
use crate::numeric::linalg::{Matrix, MatrixRef, as_column};
use crate::numeric::quadratic::{self, Component};

/// A gene whose evidence could be over this gets the exact value.
const EXACT_FROM: f64 = 2.5;
/// So does one whose approximation could be off by more than this for want of exact variances.
const DOUBT: f64 = 0.3;
/// Genes in one task.
const BATCH: usize = 32;

/// What a scan needs of a gene besides its scores. It is found once, given the covariates.
struct Profile {
    variances: Variances,
    /// For kernel K, `(K^2)_jj / K_jj`: the one eigenvalue that best stands for row j. Giving it
    /// the multiplicity `K_jj` over itself keeps the kernel's mean and variance.
    scales: [Vec<f32>; 2],
}

impl Profile {
    fn new(summary: &Summary, weights: &Weights) -> Self {
        let variances = Variances::new(summary, weights);
        let scales = weights.kernels().map(|kernel| {
            let rows = summary.kernel_row_squares(kernel).into_iter().zip(kernel);
            let scale = |((square, weight), variance): ((f64, &f64), &f64)| {
                let diagonal = weight * weight * variance;
                if diagonal > 0.0 { (square / diagonal).max(diagonal) as f32 } else { 0.0 }
            };
            rows.zip(&variances.variants).map(scale).collect()
        });
        Self { variances, scales }
    }

    /// `left` has the variances that a model leaves, and `rows` those to use in the kernels.
    fn evidence(&self, gene: &Scored, left: &Variances, rows: &[f64]) -> f64 {
        evidence::combine(&gene.weights, &gene.score, left, gene.dispersion, |k, q| {
            let kernel = gene.weights.kernels()[k];
            let components = (0..rows.len()).filter(|&j| self.scales[k][j] > 0.0).map(|j| {
                let (scale, variance) = (f64::from(self.scales[k][j]), self.variances.variants[j]);
                Component {
                    scale: scale * rows[j] / variance,
                    df: kernel[j].powi(2) * variance / scale,
                }
            });
            quadratic::approximate(components, q)
        })
    }

    /// As if the model explained none of the variances.
    fn plain_evidence(&self, gene: &Scored) -> f64 {
        self.evidence(gene, &self.variances, &self.variances.variants)
    }

    /// An estimate and an upper bound, from the probes' products with the variants.
    fn probed_evidence(&self, gene: &Scored, probed: MatrixRef, margin: f64) -> (f64, f64) {
        let Variances { variants, burdens } = &self.variances;
        let explained: Vec<f64> =
            probed.col_iter().map(|column| column.iter().map(|x| x * x).sum()).collect();
        let explained_burdens =
            gene.weights.burdens.each_ref().map(|w| (probed * as_column(w)).squared_norm_l2());
        // The floor keeps a statistic that may be explained in play: any score left is then large.
        let remainder = |all: f64, part: f64| (all - part).max(all * 1e-4);
        let left = |margin: f64| Variances {
            variants: variants
                .iter()
                .zip(&explained)
                .map(|(&v, e)| remainder(v, margin * e))
                .collect(),
            burdens: [0, 1, 2].map(|k| remainder(burdens[k], margin * explained_burdens[k])),
        };
        let (likely, least) = (left(1.0), left(margin));
        // Errors in the many barely explained rows of a kernel average out, so they need no margin.
        let row = |j: usize| {
            if least.variants[j] < 0.5 * variants[j] {
                least.variants[j]
            } else {
                likely.variants[j]
            }
        };
        let rows: Vec<f64> = (0..variants.len()).map(row).collect();
        (self.evidence(gene, &likely, &likely.variants), self.evidence(gene, &least, &rows))
    }
}

/// A gene's scores against one residual.
struct Scored {
    weights: Weights,
    score: Vec<f64>,
    dispersion: f64,
}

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
    profiles: Vec<Profile>,
}

impl Screen {
    /// Also returns each gene's evidence alone. `empty` has no terms.
    pub fn new(
        empty: &Model,
        variants: Vec<u32>,
        starts: Vec<usize>,
        control: &Control,
    ) -> Result<(Self, Scan)> {
        let mut screen = Self { variants, starts, profiles: Vec::new() };
        let null = &empty.null;
        let results = in_batches(screen.starts.len() - 1, control, |batch| {
            let genes: Vec<&[u32]> = batch.map(|gene| screen.gene(gene)).collect();
            let profile = |(summary, ids): (Summary, &&[u32])| {
                let weights = Weights::new(&null.cohort, ids);
                let profile = Profile::new(&summary, &weights);
                let gene =
                    Scored { weights, score: summary.score, dispersion: null.fit.dispersion() };
                let estimate = profile.plain_evidence(&gene);
                (profile, (estimate, estimate))
            };
            null.summaries(&genes, Pairs::Rare).zip(&genes).map(profile).collect()
        })?;
        let estimates: Vec<_>;
        (screen.profiles, estimates) = results.into_iter().unzip();
        let scan = screen.refine(&empty.view(None), estimates, control)?;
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
        let (residual, Probes { vectors, margin }) = (view.residual(), Probes::new(model, seed));
        let count = vectors.ncols();
        let panel = model.null.panel(&Matrix::from_fn(residual.nrows(), count + 1, |i, k| {
            if k == 0 { residual[(i, 0)] } else { vectors[(i, k - 1)] }
        }));
        let all: Vec<usize> = (0..self.profiles.len()).collect();
        let mut estimates = self.score(&view, &panel, &all, control, |profile, gene, probed| {
            profile.probed_evidence(gene, probed, margin)
        })?;
        for &gene in skip {
            estimates[gene] = (0.0, 0.0);
        }
        self.refine(&view, estimates, control)
    }

    /// A quick figure that understates the evidence of genes which the view partly explains.
    pub fn rough(&self, view: &View, genes: &[usize], control: &Control) -> Result<Vec<f64>> {
        let panel = view.model.null.panel(&view.residual());
        self.score(view, &panel, genes, control, |profile, gene, _| profile.plain_evidence(gene))
    }

    pub fn exact(&self, view: &View, gene: usize) -> f64 {
        let ids = self.gene(gene);
        evidence::exact(
            &view.summary(ids, Pairs::Rare),
            &Weights::new(&view.model.null.cohort, ids),
        )
    }

    /// Scores genes against a panel whose first vector is the residual. `judge` also gets the
    /// products with the other vectors.
    fn score<T: Send>(
        &self,
        view: &View,
        panel: &Panel,
        genes: &[usize],
        control: &Control,
        judge: impl Fn(&Profile, &Scored, MatrixRef) -> T + Sync,
    ) -> Result<Vec<T>> {
        let null = &view.model.null;
        in_batches(genes.len(), control, |batch| {
            let ids: Vec<u32> =
                genes[batch.clone()].iter().flat_map(|&g| self.gene(g)).copied().collect();
            let products = panel.products(&null.variants(&ids));
            let mut rest = products.as_ref();
            let judge_gene = |&gene: &usize| {
                let (ids, own);
                ids = self.gene(gene);
                (own, rest) = rest.split_at_col(ids.len());
                let scored = Scored {
                    weights: Weights::new(&null.cohort, ids),
                    score: own.row(0).iter().copied().collect(),
                    dispersion: view.fit.dispersion(),
                };
                judge(&self.profiles[gene], &scored, own.split_at_row(1).1)
            };
            genes[batch].iter().map(judge_gene).collect()
        })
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

/// Batches are fixed by position, so results cannot depend on the number of threads.
fn in_batches<T: Send>(
    count: usize,
    control: &Control,
    work: impl Fn(Range<usize>) -> Vec<T> + Sync,
) -> Result<Vec<T>> {
    control.begin(count);
    let batches = (0..count.div_ceil(BATCH)).into_par_iter().map(|index| {
        let results = work(index * BATCH..count.min((index + 1) * BATCH));
        control.advance(results.len()).map(|()| results)
    });
    Ok(batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}
