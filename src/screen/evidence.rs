//! A gene's evidence: minus log10 of the Cauchy combination of up to five tests.
//!
//! On the rare variants: a burden, SKAT under two weightings, and ACAT-V. On the common variants:
//! ACAT-V. With masks, it is the Cauchy combination of that over the gene's distinct masks.

use std::f64::consts::LN_10;

use crate::design::{Fit, RARE_MAF, Summary};
use crate::genotype::Cohort;
use crate::numeric::linalg::{dot, eigenvalues};
use crate::numeric::quadratic::{Component, Form};
use crate::numeric::tail::Cauchy;

/// Larger p-values count as this.
const LARGEST_P: f64 = 0.95;
/// Rarer variants are not tested alone: so few carriers can hardly be significant by themselves.
const SINGLE_MAC: usize = 3;
/// A rare variant's weight in ACAT-V is its minor allele count, up to this.
const FULL_MAC: usize = 10;
/// Common variants have carriers to spare, so their test counts for less than the others.
const COMMON_WEIGHT: f64 = 0.5;
/// The largest kernel that is decomposed whole.
const DENSE_LIMIT: usize = 400;

/// Weights of a gene's variants. They depend on frequencies alone.
pub struct Weights {
    /// `MAF (1 - MAF)` to the powers -1/4 and -1/2, or 0 for a common variant.
    kernels: [Vec<f64>; 2],
    /// In ACAT-V.
    pub singles: Vec<f64>,
}

impl Weights {
    pub fn new(cohort: &Cohort, ids: &[u32]) -> Self {
        let steep = |&id: &u32| match cohort.maf(id) {
            maf if maf >= RARE_MAF || maf == 0.0 => 0.0,
            maf => (maf * (1.0 - maf)).sqrt().recip(),
        };
        let steep: Vec<f64> = ids.iter().map(steep).collect();
        let single = |(&id, &weight): (&u32, &f64)| match cohort.mac(id) {
            _ if weight == 0.0 => 1.0,
            mac if mac < SINGLE_MAC => 0.0,
            mac => mac.min(FULL_MAC) as f64,
        };
        let singles = ids.iter().zip(&steep).map(single).collect();
        Self { kernels: [steep.iter().map(|weight| weight.sqrt()).collect(), steep], singles }
    }

    /// For each distinct mask. A variant's word has a bit for each mask that it is in; with no
    /// words, there is one mask of all.
    pub fn by_mask(self, words: &[u64]) -> Vec<Self> {
        let used = words.iter().fold(0, |any, word| any | word);
        if used == 0 {
            return vec![self];
        }
        let alike = |a: u32, b: u32| words.iter().all(|word| (word >> a ^ word >> b) & 1 == 0);
        let distinct =
            (0..u64::BITS).filter(|&a| used >> a & 1 == 1 && !(0..a).any(|b| alike(a, b)));
        let within = |bit: u32| {
            let masked = |weights: &[f64]| {
                weights.iter().zip(words).map(|(x, word)| x * (word >> bit & 1) as f64).collect()
            };
            Self { kernels: self.kernels().map(masked), singles: masked(&self.singles) }
        };
        distinct.map(within).collect()
    }

    pub fn kernels(&self) -> [&[f64]; 2] {
        [&self.kernels[0], &self.kernels[1]]
    }

    pub fn burden(&self) -> &[f64] {
        &self.kernels[0]
    }
}

/// Null variances of the scores, in units of the residual variance. 0 leaves a statistic out.
#[derive(Clone, Copy)]
pub struct Variances<'a> {
    pub variants: &'a [f64],
    pub burden: f64,
}

/// The evidence of a gene, from ln p of each of its masks that has any test.
pub fn over_masks(masks: impl Iterator<Item = Option<f64>>) -> f64 {
    let mut combination = Cauchy::new(LARGEST_P);
    masks.flatten().for_each(|ln_p| combination.add(1.0, ln_p));
    combination.ln_p().map_or(0.0, |ln_p| -ln_p / LN_10)
}

/// ln p of one mask. `kernel_tail(k, q)` is ln P(Q > q) for kernel k.
pub fn combine(
    weights: &Weights,
    score: &[f64],
    variances: Variances,
    fit: Fit,
    kernel_tail: impl Fn(usize, f64) -> f64,
) -> Option<f64> {
    let [mut tests, mut rare, mut common] = [Cauchy::new(LARGEST_P); 3];
    if let Some(ln_p) = fit.score_test(dot(weights.burden(), score), variances.burden) {
        tests.add(1.0, ln_p);
    }
    for (k, kernel) in weights.kernels().into_iter().enumerate() {
        if dot(kernel, variances.variants) > 0.0 {
            let terms = kernel.iter().zip(score).zip(variances.variants).filter(|(_, v)| **v > 0.0);
            let q: f64 = terms.map(|((weight, score), _)| (weight * score).powi(2)).sum();
            tests.add(1.0, kernel_tail(k, q / fit.dispersion()));
        }
    }
    for (j, &weight) in weights.singles.iter().enumerate().filter(|(_, weight)| **weight > 0.0) {
        if let Some(ln_p) = fit.score_test(score[j], variances.variants[j]) {
            if weights.burden()[j] > 0.0 { &mut rare } else { &mut common }.add(weight, ln_p);
        }
    }
    for (weight, part) in [(1.0, rare), (COMMON_WEIGHT, common)] {
        part.ln_p().into_iter().for_each(|ln_p| tests.add(weight, ln_p));
    }
    tests.ln_p()
}

/// The evidence from a summary that has the pairs of rare variants.
pub fn exact(summary: &Summary, masks: &[Weights]) -> f64 {
    let variants = &summary.variances();
    over_masks(masks.iter().map(|weights| {
        let variances = Variances { variants, burden: summary.variance_along(weights.burden()) };
        combine(weights, &summary.score, variances, summary.fit, |k, q| {
            spectrum(summary, weights.kernels()[k], variants).tail(q)
        })
    }))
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
