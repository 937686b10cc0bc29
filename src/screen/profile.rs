//! A gene's approximate evidence, from its scores and a few numbers for each variant.

use super::evidence::{self, Variances, Weights};
use crate::design::{COLLINEAR, Fit, Summary};
use crate::numeric::linalg::{MatrixRef, dot};
use crate::numeric::quadratic::{self, Component};

/// A variant's own chi-square is in doubt if the margin would raise it by more than this.
const DOUBT: f64 = 2.5;

/// A gene's scores against one model's residual.
pub struct Scored {
    weights: Weights,
    score: Vec<f64>,
    fit: Fit,
    /// Estimates of how much of each variance the model explains.
    explained: Variances,
    /// The variants for which that is exact.
    settled: Vec<bool>,
}

impl Scored {
    /// `probed` has the products of the model's probes (rows, perhaps none) with the variants.
    pub fn new(weights: Weights, score: Vec<f64>, fit: Fit, probed: MatrixRef) -> Self {
        let mut explained = Variances { variants: vec![0.0; score.len()], burden: 0.0 };
        for probe in probed.row_iter() {
            explained.variants.iter_mut().zip(probe.iter()).for_each(|(sum, x)| *sum += x * x);
            explained.burden +=
                probe.iter().zip(weights.burden()).map(|(x, w)| x * w).sum::<f64>().powi(2);
        }
        Self { settled: vec![false; score.len()], weights, score, fit, explained }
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
    variances: Variances,
    /// For kernel K, `(K^2)_jj / K_jj`: the one eigenvalue that best stands for row j. Giving it
    /// the multiplicity `K_jj` over itself keeps the kernel's mean and variance.
    scales: [Vec<f32>; 2],
    /// Each kernel's Frobenius norm.
    norms: [f64; 2],
}

impl Profile {
    pub fn new(summary: &Summary, weights: &Weights) -> Self {
        let variances = Variances::new(summary, weights);
        let squares = weights.kernels().map(|kernel| summary.kernel_row_squares(kernel));
        let scales = [0, 1].map(|k| {
            let scale = |(j, variance): (usize, &f64)| {
                let diagonal = weights.kernels()[k][j].powi(2) * variance;
                if diagonal > 0.0 { (squares[k][j] / diagonal).max(diagonal) as f32 } else { 0.0 }
            };
            variances.variants.iter().enumerate().map(scale).collect()
        });
        Self { variances, scales, norms: squares.map(|rows| rows.iter().sum::<f64>().sqrt()) }
    }

    /// The variants that are tested alone and whose estimated variances are too loose for that.
    pub fn doubtful(&self, gene: &Scored, margin: f64) -> Vec<usize> {
        let statistic = |j: usize, margin: f64| {
            gene.score[j].powi(2) / (gene.fit.dispersion() * self.left(gene, j, margin))
        };
        let alone = (0..gene.score.len()).filter(|&j| gene.weights.singles[j] > 0.0);
        alone.filter(|&j| statistic(j, margin) - statistic(j, 1.0) > DOUBT).collect()
    }

    /// Records the exact variance that the model leaves of a variant.
    pub fn settle(&self, gene: &mut Scored, variant: usize, left: f64) {
        gene.explained.variants[variant] = self.variances.variants[variant] - left;
        gene.settled[variant] = true;
    }

    /// With each estimate of an explained variance taken `margin` times.
    pub fn evidence(&self, gene: &Scored, margin: f64) -> f64 {
        let Variances { variants, burden } = &self.variances;
        let left = Variances {
            variants: (0..variants.len()).map(|j| self.left(gene, j, margin)).collect(),
            burden: gene.remainder(
                dot(gene.weights.burden(), &gene.score),
                *burden,
                margin * gene.explained.burden,
            ),
        };
        evidence::combine(&gene.weights, &gene.score, &left, gene.fit, |k, q| {
            let component = |(j, &scale): (usize, &f32)| {
                let (scale, variance) = (f64::from(scale), variants[j]);
                // Errors in separate rows average out, so a row gets its share of the margin.
                let margin = 1.0 + (margin - 1.0) * (scale / self.norms[k]).min(1.0);
                Component {
                    scale: scale * self.left(gene, j, margin) / variance,
                    df: gene.weights.kernels()[k][j].powi(2) * variance / scale,
                }
            };
            let rows = self.scales[k].iter().enumerate().filter(|(_, scale)| **scale > 0.0);
            quadratic::approximate(rows.map(component), q)
        })
    }

    fn left(&self, gene: &Scored, variant: usize, margin: f64) -> f64 {
        let margin = if gene.settled[variant] { 1.0 } else { margin };
        let explained = margin * gene.explained.variants[variant];
        gene.remainder(gene.score[variant], self.variances.variants[variant], explained)
    }
}
