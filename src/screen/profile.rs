//! A gene's approximate evidence, from its scores and a few numbers for each variant.

use super::evidence::{self, Statistics, Weights};
use crate::design::{COLLINEAR, Fit, Summary, View};
use crate::numeric::linalg::MatrixRef;
use crate::numeric::quadratic;
use crate::numeric::tail::Cauchy;

/// A variant's own chi-square is in doubt if the margin would raise it by more than this.
const DOUBT: f64 = 2.5;

/// A gene's scores against one model's residual.
pub struct Scored {
    masks: Vec<Weights>,
    score: Vec<f64>,
    fit: Fit,
    dispersion: f64,
    /// Estimates of how much the model explains of each variant's variance.
    explained: Vec<f64>,
    /// The variants for which that is exact.
    settled: Vec<bool>,
    /// For each mask: the scores of its sums, and such estimates for them.
    sums: Vec<[[f64; 2]; 2]>,
}

impl Scored {
    /// `probed` has the products of the model's probes (rows, perhaps none) with the variants.
    pub fn new(masks: Vec<Weights>, score: Vec<f64>, fit: Fit, probed: MatrixRef) -> Self {
        let mut explained = vec![0.0; score.len()];
        let mut sums: Vec<_> = masks.iter().map(|own| [own.sum_scores(&score), [0.0; 2]]).collect();
        for probe in probed.row_iter() {
            explained.iter_mut().zip(probe.iter()).for_each(|(sum, x)| *sum += x * x);
            for ([_, explained], weights) in sums.iter_mut().zip(&masks) {
                for (sum, own) in explained.iter_mut().zip(&weights.sums) {
                    *sum += probe.iter().zip(own).map(|(x, w)| x * w).sum::<f64>().powi(2);
                }
            }
        }
        Self {
            settled: vec![false; score.len()],
            dispersion: fit.dispersion(),
            masks,
            score,
            fit,
            explained,
            sums,
        }
    }

    /// The variance left to a statistic. A score of 0 shows that the model explains it wholly.
    /// Otherwise a floor keeps it in play, however much seems to be explained.
    fn remainder(&self, score: f64, variance: f64, explained: f64) -> f64 {
        if score * score <= 1e-10 * variance * self.dispersion {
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
    /// The variances of its sums.
    sums: [f64; 2],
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
            let (pooled, sums) = (weights.with_pool(summary), weights.sum_variances(summary));
            let squares = weights.kernels().map(|kernel| pooled.kernel_row_squares(kernel));
            let scales = [0, 1].map(|k| {
                let scale = |((weight, square), variance): ((&f64, &f64), &f64)| {
                    let own = weight * weight * variance;
                    if own > 0.0 { (square / own).max(own) as f32 } else { 0.0 }
                };
                let rows = weights.kernels()[k].iter().zip(&squares[k]);
                rows.zip(variances.iter().chain(&sums[1..])).map(scale).collect()
            });
            Mask { sums, scales, norms: squares.map(|rows| rows.iter().sum::<f64>().sqrt()) }
        };
        Self { masks: masks.iter().map(mask).collect(), variances }
    }

    /// Calibrates a binary trait's scores, with the variances as they are estimated.
    pub fn calibrate(&self, view: &View, ids: &[u32], gene: &mut Scored) {
        if !view.fit.binary {
            return;
        }
        let mut score = gene.score.clone();
        // The rarest variants count only through the sums.
        let counts = |j: usize| gene.masks.iter().any(|own| own.singles[j] > 0.0);
        view.calibrate_each(
            ids,
            &mut score,
            |j| if counts(j) { self.left(gene, j, 1.0) } else { 0.0 },
        );
        gene.score = score;
        for k in 0..self.masks.len() {
            let left = [0, 1].map(|sum| self.sum_left(gene, k, sum, 1.0));
            gene.sums[k][0] = gene.masks[k].calibrate_sums(view, ids, gene.sums[k][0], left);
        }
    }

    /// The variants that are tested alone and whose estimated variances are too loose for that.
    pub fn doubtful(&self, gene: &Scored, margin: f64) -> Vec<usize> {
        let statistic = |j: usize, margin: f64| {
            gene.score[j].powi(2) / (gene.dispersion * self.left(gene, j, margin))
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
        evidence::over_masks(self.masks.iter().zip(&gene.masks).enumerate().map(
            |(m, (mask, weights))| {
                let scores = Statistics { variants: &gene.score, sums: gene.sums[m][0] };
                let left = Statistics {
                    variants,
                    sums: [0, 1].map(|sum| self.sum_left(gene, m, sum, margin)),
                };
                evidence::combine(weights, scores, left, gene.fit, Cauchy::add_rough, |k, q| {
                    let (kernel, per_norm) = (weights.kernels()[k], mask.norms[k].recip());
                    let component = |(j, &scale): (usize, &f32)| {
                        let scale = f64::from(scale);
                        // Errors in separate rows average out, so a row gets its share of the margin.
                        let margin = 1.0 + (margin - 1.0) * (scale * per_norm).min(1.0);
                        let (variance, left) = match self.variances.get(j) {
                            Some(&variance) => (variance, self.left(gene, j, margin)),
                            None => (mask.sums[1], self.sum_left(gene, m, 1, margin)),
                        };
                        [kernel[j].powi(2) * left, scale * left / variance]
                    };
                    let rows = mask.scales[k].iter().enumerate().filter(|(_, scale)| **scale > 0.0);
                    quadratic::approximate(rows.map(component), q)
                })
            },
        ))
    }

    fn sum_left(&self, gene: &Scored, mask: usize, sum: usize, margin: f64) -> f64 {
        let [scores, explained] = gene.sums[mask];
        gene.remainder(scores[sum], self.masks[mask].sums[sum], margin * explained[sum])
    }

    #[inline]
    fn left(&self, gene: &Scored, variant: usize, margin: f64) -> f64 {
        let margin = if gene.settled[variant] { 1.0 } else { margin };
        let explained = margin * gene.explained[variant];
        gene.remainder(gene.score[variant], self.variances[variant], explained)
    }
}
