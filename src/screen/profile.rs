//! A gene's approximate evidence, from its scores and a few numbers for each variant.

use super::evidence::{self, Variances, Weights};
use crate::design::{COLLINEAR, Fit, Summary};
use crate::numeric::linalg::{MatrixRef, dot};
use crate::numeric::quadratic::{self, Component};

/// A variant's own chi-square is in doubt if the margin would raise it by more than this.
const DOUBT: f64 = 2.5;

/// A gene's scores against one model's residual.
pub struct Scored {
    masks: Vec<Weights>,
    score: Vec<f64>,
    fit: Fit,
    /// Estimates of how much the model explains of the variance of each variant and each burden.
    explained: Vec<f64>,
    explained_burdens: Vec<f64>,
    /// The variants for which that is exact.
    settled: Vec<bool>,
}

impl Scored {
    /// `probed` has the products of the model's probes (rows, perhaps none) with the variants.
    pub fn new(masks: Vec<Weights>, score: Vec<f64>, fit: Fit, probed: MatrixRef) -> Self {
        let (mut explained, mut explained_burdens) =
            (vec![0.0; score.len()], vec![0.0; masks.len()]);
        for probe in probed.row_iter() {
            explained.iter_mut().zip(probe.iter()).for_each(|(sum, x)| *sum += x * x);
            for (sum, weights) in explained_burdens.iter_mut().zip(&masks) {
                *sum += probe.iter().zip(weights.burden()).map(|(x, w)| x * w).sum::<f64>().powi(2);
            }
        }
        Self { settled: vec![false; score.len()], masks, score, fit, explained, explained_burdens }
    }

    /// The variance left to a statistic. A score of 0 shows that the model explains it wholly.
    /// Otherwise a floor keeps it in play, however much seems to be explained.
    fn remainder(&self, score: f64, variance: f64, explained: f64) -> f64 {
        if score * score <= 1e-18 * variance * self.fit.dispersion() {
            return 0.0;
        }
        (variance - explained).max(variance * COLLINEAR)
    }
}

/// What a scan needs of a gene besides its scores. It is found once, given the covariates.
pub struct Profile {
    variances: Vec<f64>,
    masks: Vec<Mask>,
}

struct Mask {
    /// The burden's variance.
    burden: f64,
    /// For kernel K, `(K^2)_jj / K_jj`: the one eigenvalue that best stands for row j. Giving it
    /// the multiplicity `K_jj` over itself keeps the kernel's mean and variance.
    scales: [Vec<f32>; 2],
    /// Each kernel's Frobenius norm.
    norms: [f64; 2],
}

impl Profile {
    pub fn new(summary: &Summary, masks: &[Weights]) -> Self {
        let variances = summary.variances();
        let mask = |weights: &Weights| {
            let squares = weights.kernels().map(|kernel| summary.kernel_row_squares(kernel));
            let scales = [0, 1].map(|k| {
                let scale = |(j, variance): (usize, &f64)| {
                    let own = weights.kernels()[k][j].powi(2) * variance;
                    if own > 0.0 { (squares[k][j] / own).max(own) as f32 } else { 0.0 }
                };
                variances.iter().enumerate().map(scale).collect()
            });
            let norms = squares.map(|rows| rows.iter().sum::<f64>().sqrt());
            Mask { burden: summary.variance_along(weights.burden()), scales, norms }
        };
        Self { masks: masks.iter().map(mask).collect(), variances }
    }

    /// The variants that are tested alone and whose estimated variances are too loose for that.
    pub fn doubtful(&self, gene: &Scored, margin: f64) -> Vec<usize> {
        let statistic = |j: usize, margin: f64| {
            gene.score[j].powi(2) / (gene.fit.dispersion() * self.left(gene, j, margin))
        };
        let alone =
            (0..gene.score.len()).filter(|&j| gene.masks.iter().any(|own| own.singles[j] > 0.0));
        alone.filter(|&j| statistic(j, margin) - statistic(j, 1.0) > DOUBT).collect()
    }

    /// Records the exact variance that the model leaves of a variant.
    pub fn settle(&self, gene: &mut Scored, variant: usize, left: f64) {
        gene.explained[variant] = self.variances[variant] - left;
        gene.settled[variant] = true;
    }

    /// With each estimate of an explained variance taken `margin` times.
    pub fn evidence(&self, gene: &Scored, margin: f64) -> f64 {
        let variants: &Vec<f64> =
            &(0..gene.score.len()).map(|j| self.left(gene, j, margin)).collect();
        let masks = self.masks.iter().zip(&gene.masks).zip(&gene.explained_burdens);
        evidence::over_masks(masks.map(|((mask, weights), explained)| {
            let score = dot(weights.burden(), &gene.score);
            let burden = gene.remainder(score, mask.burden, margin * explained);
            evidence::combine(
                weights,
                &gene.score,
                Variances { variants, burden },
                gene.fit,
                |k, q| {
                    let component = |(j, &scale): (usize, &f32)| {
                        let (scale, variance) = (f64::from(scale), self.variances[j]);
                        // Errors in separate rows average out, so a row gets its share of the margin.
                        let margin = 1.0 + (margin - 1.0) * (scale / mask.norms[k]).min(1.0);
                        Component {
                            scale: scale * self.left(gene, j, margin) / variance,
                            df: weights.kernels()[k][j].powi(2) * variance / scale,
                        }
                    };
                    let rows = mask.scales[k].iter().enumerate().filter(|(_, scale)| **scale > 0.0);
                    quadratic::approximate(rows.map(component), q)
                },
            )
        }))
    }

    fn left(&self, gene: &Scored, variant: usize, margin: f64) -> f64 {
        let margin = if gene.settled[variant] { 1.0 } else { margin };
        let explained = margin * gene.explained[variant];
        gene.remainder(gene.score[variant], self.variances[variant], explained)
    }
}
