//! A gene's evidence: minus log10 of the Cauchy combination of up to six tests.
//!
//! On the rare variants: burden and SKAT under each of two weightings, and ACAT-V. On the common
//! variants: ACAT-V with equal weights.

use std::f64::consts::LN_10;

use crate::design::{AcatWeights, Fit, RARE_MAF, Summary};
use crate::genotype::Cohort;
use crate::numeric::linalg::{dot, eigenvalues};
use crate::numeric::quadratic::{Component, Form};
use crate::numeric::tail::Cauchy;

/// Larger p-values count as this.
const LARGEST_P: f64 = 0.95;
/// The largest kernel that is decomposed whole.
const DENSE_LIMIT: usize = 400;

/// Weights of a gene's variants. They depend on frequencies alone.
pub struct Weights {
    /// Beta(1, 25) and `1 / sqrt(MAF (1 - MAF))`. Both are 0 for common variants.
    kernels: [Vec<f64>; 2],
    acat: AcatWeights,
}

impl Weights {
    pub fn new(cohort: &Cohort, ids: &[u32]) -> Self {
        let weights = |&id: &u32| match cohort.maf(id) {
            maf if maf >= RARE_MAF || maf == 0.0 => (0.0, 0.0),
            maf => ((1.0 - maf).powi(24), (maf * (1.0 - maf)).sqrt().recip()),
        };
        let kernels: [Vec<f64>; 2] = ids.iter().map(weights).unzip().into();
        Self { acat: AcatWeights::new(cohort, ids, &kernels[0]), kernels }
    }

    pub fn is_pooled(&self, variant: usize) -> bool {
        self.acat.pooled[variant] > 0.0
    }

    pub fn kernels(&self) -> [&[f64]; 2] {
        [&self.kernels[0], &self.kernels[1]]
    }

    /// The kernels' weights, and those of the pool of ACAT-V.
    pub fn burdens(&self) -> [&[f64]; 3] {
        [&self.kernels[0], &self.kernels[1], &self.acat.pooled]
    }
}

/// Null variances of the scores, in units of the residual variance. 0 leaves a statistic out.
pub struct Variances {
    pub variants: Vec<f64>,
    pub burdens: [f64; 3],
}

impl Variances {
    pub fn new(summary: &Summary, weights: &Weights) -> Self {
        let burdens = weights.burdens().map(|weights| summary.variance_along(weights));
        Self { variants: summary.variances(), burdens }
    }
}

/// `kernel_tail(k, q)` is ln P(Q > q) for kernel k.
pub fn combine(
    weights: &Weights,
    score: &[f64],
    variances: &Variances,
    fit: Fit,
    kernel_tail: impl Fn(usize, f64) -> f64,
) -> f64 {
    let [mut tests, mut rare, mut common] = [Cauchy::new(LARGEST_P); 3];
    for (k, kernel) in weights.kernels().into_iter().enumerate() {
        if let Some(ln_p) = fit.score_test(dot(kernel, score), variances.burdens[k]) {
            tests.add(1.0, ln_p);
        }
        if dot(kernel, &variances.variants) > 0.0 {
            let terms =
                kernel.iter().zip(score).zip(&variances.variants).filter(|(_, v)| **v > 0.0);
            let q: f64 = terms.map(|((weight, score), _)| (weight * score).powi(2)).sum();
            tests.add(1.0, kernel_tail(k, q / fit.dispersion()));
        }
    }
    let acat = weights.acat.tests(score, &variances.variants, variances.burdens[2], fit);
    acat.for_each(|(weight, ln_p)| rare.add(weight, ln_p));
    let commons = (0..score.len()).filter(|&j| weights.kernels[0][j] == 0.0);
    commons
        .filter_map(|j| fit.score_test(score[j], variances.variants[j]))
        .for_each(|ln_p| common.add(1.0, ln_p));
    [rare, common].iter().filter_map(Cauchy::ln_p).for_each(|ln_p| tests.add(1.0, ln_p));
    tests.ln_p().map_or(0.0, |ln_p| -ln_p / LN_10)
}

/// The evidence from a summary that has the pairs of rare variants.
pub fn exact(summary: &Summary, weights: &Weights) -> f64 {
    let variances = Variances::new(summary, weights);
    combine(weights, &summary.score, &variances, summary.fit, |k, q| {
        spectrum(summary, weights.kernels()[k], &variances.variants).tail(q)
    })
}

/// Eigenvalues of the kernel WVW.
///
/// In a larger gene, the rows with the most weight are decomposed, and one chi-square with the
/// right mean and variance stands for the many small eigenvalues that remain.
fn spectrum(summary: &Summary, weights: &[f64], variances: &[f64]) -> Form {
    let diagonal = |j: usize| weights[j].powi(2) * variances[j];
    let decompose = |members: &[usize]| {
        Form::from_eigenvalues(&eigenvalues(summary.kernel(members, weights).as_ref()))
    };
    let mut members: Vec<usize> = (0..weights.len()).filter(|&j| diagonal(j) > 0.0).collect();
    if members.len() <= DENSE_LIMIT {
        return decompose(&members);
    }
    let squares = summary.kernel_row_squares(weights);
    // Rounding makes the choice among equal rows independent of the order of the samples.
    members.sort_by(|&a, &b| (squares[b] as f32).total_cmp(&(squares[a] as f32)));
    let top = decompose(&members[..DENSE_LIMIT]);
    let mean: f64 = members[DENSE_LIMIT..].iter().map(|&j| diagonal(j)).sum();
    Form { rest: Component::matching(mean, squares.iter().sum::<f64>() - top.traces()[1]), ..top }
}
