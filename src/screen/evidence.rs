//! A gene's evidence: minus log10 of the Cauchy combination of up to five tests.
//!
//! On the rare variants: a burden, SKAT under two weightings, and ACAT-V. On the common variants:
//! ACAT-V. With masks, it is the Cauchy combination of that over the gene's distinct masks.
//!
//! A binary trait's scores are calibrated, and its rarest variants enter SKAT as one.

use std::borrow::Cow;
use std::f64::consts::LN_10;

use crate::design::{Fit, POOLED_MAC, Pairs, RARE_MAF, Summary, View};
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
    /// `MAF (1 - MAF)` to the powers -1/4 and -1/2, or 0 for a common variant. The pool comes last.
    kernels: [Vec<f64>; 2],
    /// In the burden; and in the pool, which is empty if there is none.
    pub sums: [Vec<f64>; 2],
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
        let gentle: Vec<f64> = steep.iter().map(|weight| weight.sqrt()).collect();
        Self { sums: [gentle.clone(), Vec::new()], kernels: [gentle, steep], singles }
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
            let sums = [masked(self.burden()), Vec::new()];
            Self { kernels: self.kernels().map(masked), sums, singles: masked(&self.singles) }
        };
        distinct.map(within).collect()
    }

    /// With the rarest variants as one in the kernels.
    pub fn pooled(mut self, cohort: &Cohort, ids: &[u32]) -> Self {
        let rarest = |(&id, &weight): (&u32, &f64)| weight > 0.0 && cohort.mac(id) <= POOLED_MAC;
        let pool: Vec<f64> = ids.iter().zip(self.burden()).map(rarest).map(f64::from).collect();
        let maf = ids.iter().zip(&pool).map(|(&id, x)| x * cohort.maf(id)).sum::<f64>().min(0.5);
        if maf > 0.0 {
            for (kernel, power) in self.kernels.iter_mut().zip([-0.25, -0.5]) {
                kernel.iter_mut().zip(&pool).for_each(|(weight, x)| *weight *= 1.0 - x);
                kernel.push((maf * (1.0 - maf)).powf(power));
            }
            self.sums[1] = pool;
        }
        self
    }

    /// The summary that the kernels are weights for.
    pub fn with_pool<'a>(&self, summary: &'a Summary) -> Cow<'a, Summary> {
        match self.sums[1].as_slice() {
            [] => Cow::Borrowed(summary),
            pool => Cow::Owned(summary.with_sum(pool)),
        }
    }

    /// The scores of the burden and of the pool.
    pub fn sum_scores(&self, scores: &[f64]) -> [f64; 2] {
        self.sums.each_ref().map(|weights| dot(weights, scores))
    }

    pub fn sum_variances(&self, summary: &Summary) -> [f64; 2] {
        self.sums
            .each_ref()
            .map(|own| if own.is_empty() { 0.0 } else { summary.variance_along(own) })
    }

    pub fn calibrate_sums(
        &self,
        view: &View,
        ids: &[u32],
        scores: [f64; 2],
        variances: [f64; 2],
    ) -> [f64; 2] {
        [0, 1].map(|k| view.calibrate(scores[k], variances[k], || view.sum(ids, &self.sums[k])))
    }

    pub fn kernels(&self) -> [&[f64]; 2] {
        [&self.kernels[0], &self.kernels[1]]
    }

    pub fn burden(&self) -> &[f64] {
        &self.sums[0]
    }
}

/// Scores, or their null variances in units of the residual variance. A variance of 0 leaves a
/// statistic out.
#[derive(Clone, Copy)]
pub struct Statistics<'a> {
    pub variants: &'a [f64],
    /// Of the burden and of the pool.
    pub sums: [f64; 2],
}

impl Statistics<'_> {
    /// In the order of a kernel's weights.
    fn in_kernel(self) -> impl Iterator<Item = f64> {
        self.variants.iter().copied().chain([self.sums[1]])
    }
}

/// The evidence of a gene, from ln p of each of its masks that has any test.
pub fn over_masks(masks: impl Iterator<Item = Option<f64>>) -> f64 {
    let mut combination = Cauchy::new(LARGEST_P);
    masks.flatten().for_each(|ln_p| combination.add(1.0, ln_p));
    combination.ln_p().map_or(0.0, |ln_p| -ln_p / LN_10)
}

/// ln p of one mask. `add_single` takes a weight and a chi-square, and `kernel_tail(k, q)` is
/// ln P(Q > q) for kernel k.
pub fn combine(
    weights: &Weights,
    scores: Statistics,
    variances: Statistics,
    fit: Fit,
    add_single: impl Fn(&mut Cauchy, f64, f64),
    kernel_tail: impl Fn(usize, f64) -> f64,
) -> Option<f64> {
    let [mut tests, mut rare, mut common] = [Cauchy::new(LARGEST_P); 3];
    if let Some(ln_p) = fit.score_test(scores.sums[0], variances.sums[0]) {
        tests.add(1.0, ln_p);
    }
    for (k, kernel) in weights.kernels().into_iter().enumerate() {
        let all = kernel.iter().zip(scores.in_kernel()).zip(variances.in_kernel());
        let live = all.filter(|&((weight, _), variance)| weight * variance > 0.0);
        if let Some(q) =
            live.map(|((weight, score), _)| (weight * score).powi(2)).reduce(|a, b| a + b)
        {
            tests.add(1.0, kernel_tail(k, q / fit.dispersion()));
        }
    }
    let dispersion = fit.dispersion();
    for (j, &weight) in weights.singles.iter().enumerate() {
        if weight * variances.variants[j] > 0.0 {
            let part = if weights.burden()[j] > 0.0 { &mut rare } else { &mut common };
            add_single(
                part,
                weight,
                scores.variants[j].powi(2) / (variances.variants[j] * dispersion),
            );
        }
    }
    for (weight, part) in [(1.0, rare), (COMMON_WEIGHT, common)] {
        part.ln_p().into_iter().for_each(|ln_p| tests.add(weight, ln_p));
    }
    tests.ln_p()
}

pub fn exact(view: &View, ids: &[u32], masks: &[Weights]) -> f64 {
    let summary = view.summary(ids, Pairs::Rare);
    let (variants, mut own) = (&summary.variances(), summary.score.clone());
    view.calibrate_each(ids, &mut own, |j| variants[j]);
    over_masks(masks.iter().map(|weights| {
        let variances = Statistics { variants, sums: weights.sum_variances(&summary) };
        let sums =
            weights.calibrate_sums(view, ids, weights.sum_scores(&summary.score), variances.sums);
        let (pooled, diagonal): (_, Vec<_>) =
            (weights.with_pool(&summary), variances.in_kernel().collect());
        combine(
            weights,
            Statistics { variants: &own, sums },
            variances,
            summary.fit,
            Cauchy::add_chi_square,
            |k, q| spectrum(&pooled, weights.kernels()[k], &diagonal).tail(q),
        )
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
