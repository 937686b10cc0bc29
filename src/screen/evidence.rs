//! A gene's evidence: minus log10 of the Cauchy combination of up to six tests.
//!
//! On the rare variants: burden and SKAT under each of two weightings, and ACAT-V. On the common
//! variants: ACAT-V with equal weights.

use std::f64::consts::LN_10;

use crate::design::{RARE_MAF, Summary};
use crate::genotype::Cohort;
use crate::numeric::linalg::{dot, eigenvalues};
use crate::numeric::quadratic::{self, Component};
use crate::numeric::tail::{self, Cauchy};

/// ACAT-V pools the rare variants with at most this many minor alleles.
const POOLED_MAC: usize = 10;
/// The largest kernel that is decomposed whole.
const DENSE_LIMIT: usize = 400;

/// Weights of a gene's variants. They depend on frequencies alone.
pub struct Weights {
    /// Beta(1, 25), `1 / sqrt(MAF (1 - MAF))`, and Beta(1, 25) on the pooled variants alone. All
    /// are 0 for common variants. The first two also weight the kernels.
    pub burdens: [Vec<f64>; 3],
    roles: Vec<Role>,
    /// The pool's weight in ACAT-V.
    pool: f64,
}

/// How a variant enters ACAT-V.
enum Role {
    Pooled,
    Rare(f64),
    Common,
}

impl Weights {
    pub fn new(cohort: &Cohort, ids: &[u32]) -> Self {
        let beta = |maf: f64| (1.0 - maf).powi(24);
        let acat = |maf: f64| beta(maf).powi(2) * maf * (1.0 - maf);
        let mut burdens = [(); 3].map(|()| vec![0.0; ids.len()]);
        let (mut pooled_maf, mut pooled) = (0.0, 0);
        let role = |(j, &id): (usize, &u32)| {
            let maf = cohort.maf(id);
            if maf >= RARE_MAF || maf == 0.0 {
                return Role::Common;
            }
            burdens[0][j] = beta(maf);
            burdens[1][j] = (maf * (1.0 - maf)).sqrt().recip();
            if cohort.mac(id) > POOLED_MAC {
                return Role::Rare(acat(maf));
            }
            burdens[2][j] = burdens[0][j];
            (pooled_maf, pooled) = (pooled_maf + maf, pooled + 1);
            Role::Pooled
        };
        let roles = ids.iter().enumerate().map(role).collect();
        Self { burdens, roles, pool: acat(pooled_maf / f64::from(pooled.max(1))) }
    }

    pub fn is_pooled(&self, variant: usize) -> bool {
        matches!(self.roles[variant], Role::Pooled)
    }

    pub fn kernels(&self) -> [&[f64]; 2] {
        [&self.burdens[0], &self.burdens[1]]
    }
}

/// Null variances of the scores, in units of the residual variance. 0 leaves a statistic out.
pub struct Variances {
    pub variants: Vec<f64>,
    pub burdens: [f64; 3],
}

impl Variances {
    pub fn new(summary: &Summary, weights: &Weights) -> Self {
        let burdens = weights.burdens.each_ref().map(|weights| summary.variance_along(weights));
        Self { variants: summary.variances(), burdens }
    }
}

/// `kernel_tail(k, q)` is ln P(Q > q) for kernel k.
pub fn combine(
    weights: &Weights,
    score: &[f64],
    variances: &Variances,
    dispersion: f64,
    kernel_tail: impl Fn(usize, f64) -> f64,
) -> f64 {
    let add_score = |tests: &mut Cauchy, weight: f64, score: f64, variance: f64| {
        if variance > 0.0 {
            tests.add(weight, tail::chi_square(score * score / (variance * dispersion)));
        }
    };
    let [mut tests, mut rare, mut common] = <[Cauchy; 3]>::default();
    for (k, kernel) in weights.kernels().into_iter().enumerate() {
        add_score(&mut tests, 1.0, dot(kernel, score), variances.burdens[k]);
        if dot(kernel, &variances.variants) > 0.0 {
            let terms =
                kernel.iter().zip(score).zip(&variances.variants).filter(|(_, v)| **v > 0.0);
            let q: f64 = terms.map(|((weight, score), _)| (weight * score).powi(2)).sum();
            tests.add(1.0, kernel_tail(k, q / dispersion));
        }
    }
    add_score(&mut rare, weights.pool, dot(&weights.burdens[2], score), variances.burdens[2]);
    for ((role, &score), &variance) in weights.roles.iter().zip(score).zip(&variances.variants) {
        match *role {
            Role::Pooled => {}
            Role::Rare(weight) => add_score(&mut rare, weight, score, variance),
            Role::Common => add_score(&mut common, 1.0, score, variance),
        }
    }
    [rare, common].iter().filter_map(Cauchy::ln_p).for_each(|ln_p| tests.add(1.0, ln_p));
    tests.ln_p().map_or(0.0, |ln_p| -ln_p / LN_10)
}

/// The evidence from a summary that has the pairs of rare variants.
pub fn exact(summary: &Summary, weights: &Weights) -> f64 {
    let variances = Variances::new(summary, weights);
    combine(weights, &summary.score, &variances, summary.fit.dispersion(), |k, q| {
        quadratic::exact(&spectrum(summary, weights.kernels()[k], &variances.variants), q)
    })
}

/// Eigenvalues of the kernel WVW.
///
/// In a larger gene, the rows with the most weight are decomposed, and one chi-square with the
/// right mean and variance stands for the many small eigenvalues that remain.
fn spectrum(summary: &Summary, weights: &[f64], variances: &[f64]) -> Vec<Component> {
    let diagonal = |j: usize| weights[j].powi(2) * variances[j];
    let decompose = |members: &[usize]| -> Vec<Component> {
        let scales = eigenvalues(summary.kernel(members, weights).as_ref());
        scales.into_iter().map(|scale| Component { scale, df: 1.0 }).collect()
    };
    let mut members: Vec<usize> = (0..weights.len()).filter(|&j| diagonal(j) > 0.0).collect();
    if members.len() <= DENSE_LIMIT {
        return decompose(&members);
    }
    let squares = summary.kernel_row_squares(weights);
    // Rounding makes the choice among equal rows independent of the order of the samples.
    members.sort_by(|&a, &b| (squares[b] as f32).total_cmp(&(squares[a] as f32)));
    let mut components = decompose(&members[..DENSE_LIMIT]);
    let mean: f64 = members[DENSE_LIMIT..].iter().map(|&j| diagonal(j)).sum();
    let square =
        squares.iter().sum::<f64>() - components.iter().map(|c| c.scale.powi(2)).sum::<f64>();
    if square > 0.0 {
        components.push(Component { scale: square / mean, df: mean * mean / square });
    }
    components
}
