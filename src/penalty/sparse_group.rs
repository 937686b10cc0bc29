//! `lambda (s |b| + sum_j a_j |b_j| + sum_j c_j b_j^2)` for each gene: the group lasso on columns
//! that are not orthonormal, the sparse group lasso and PeRC.
//!
//! A step bounds the gene's covariance matrix by a diagonal one, under which the minimum has a
//! closed form given its norm. So a gene at zero is tested as a whole, and never stalls.

use std::ops::Range;
use std::sync::Arc;

use super::{Penalty, norm, soft_threshold};
use crate::design::{Covariance, Local, Scaled};

/// Steps on a gene's own covariances, which cost little, for each visit to its data.
const INNER_STEPS: usize = 3;

pub struct Terms {
    /// s, for each gene.
    pub genes: Vec<f64>,
    /// `[a, c]` for each column.
    pub columns: Vec<[f64; 2]>,
}

struct Curvature {
    covariance: Covariance,
    variances: Vec<f64>,
    /// A diagonal matrix that is at least the covariance.
    bound: Vec<f64>,
}

pub struct SparseGroup {
    scaled: Arc<Scaled>,
    starts: Vec<usize>,
    terms: Terms,
    /// Whether every a and c is 0.
    plain: bool,
    /// Found when a gene first moves.
    curvatures: Vec<Option<Curvature>>,
    lambda: f64,
    scratch: [Vec<f64>; 3],
}

impl SparseGroup {
    pub fn new(scaled: Arc<Scaled>, starts: Vec<usize>, terms: Terms) -> Self {
        let curvatures = terms.genes.iter().map(|_| None).collect();
        let plain = terms.columns.as_flattened().iter().all(|&weight| weight == 0.0);
        Self { scaled, starts, terms, plain, curvatures, lambda: 0.0, scratch: Default::default() }
    }
}

impl Curvature {
    /// Gershgorin's bound, on the scale of correlations.
    fn new(local: &Local) -> Self {
        let sds: Vec<f64> = local.variances.iter().map(|v| v.sqrt()).collect();
        let covariance = local.covariance();
        let per_sd = |value: f64, j: usize| if sds[j] > 0.0 { value.abs() / sds[j] } else { 0.0 };
        let means = &covariance.means;
        // Columns with no shared carrier covary by minus the product of their means.
        let all: f64 = (0..sds.len()).map(|j| per_sd(means[j], j)).sum();
        let own = |j: usize| sds[j] + means[j].abs() * (all - per_sd(means[j], j));
        let mut sums: Vec<f64> = (0..sds.len()).map(own).collect();
        for &(j, k, product) in &covariance.products.pairs {
            let (j, k) = (j as usize, k as usize);
            let apart = means[j] * means[k];
            sums[j] += per_sd(product - apart, k) - per_sd(apart, k);
            sums[k] += per_sd(product - apart, j) - per_sd(apart, j);
        }
        let bound = sums.iter().zip(sds).map(|(sum, sd)| if sd > 0.0 { sum * sd } else { 1.0 });
        Self { bound: bound.collect(), covariance, variances: local.variances.clone() }
    }
}

/// The t > 0 with `sum_j (v_j / (d_j t + l))^2 = 1`, by Newton's method on the sum's inverse root,
/// which is concave and nearly linear.
#[inline]
fn solve_norm(v: &[f64], d: &[f64], l: f64, mut t: f64) -> f64 {
    for _ in 0..50 {
        let (mut sum, mut slope) = (0.0, 0.0);
        for (v, d) in v.iter().zip(d) {
            let inverse = (d * t + l).recip();
            let term = (v * inverse).powi(2);
            sum += term;
            slope += term * d * inverse;
        }
        let step = sum * (sum.sqrt() - 1.0) / slope;
        t = (t + step).max(0.0);
        if step.abs() <= 1e-2 * t {
            break;
        }
    }
    t
}

impl Penalty for SparseGroup {
    fn units(&self) -> usize {
        self.curvatures.len()
    }

    fn is_convex(&self) -> bool {
        true
    }

    #[inline]
    fn columns(&self, unit: usize) -> Range<usize> {
        self.starts[unit]..self.starts[unit + 1]
    }

    fn visit(&mut self, lambda: f64, active: &[u32], parameters: &[f64]) -> f64 {
        self.lambda = lambda;
        let value = |unit: usize| {
            let own = &parameters[self.columns(unit)];
            let terms = if self.plain { &[] } else { &self.terms.columns[self.columns(unit)] };
            let separate = own.iter().zip(terms).map(|(b, [a, c])| a * b.abs() + c * b * b);
            self.terms.genes[unit] * norm(own) + separate.sum::<f64>()
        };
        lambda * active.iter().map(|&unit| value(unit as usize)).sum::<f64>()
    }

    /// The root of `|soft(score, lambda a)| - lambda s`, which is convex and falls.
    #[inline]
    fn critical(&self, unit: usize, scores: &mut [f64]) -> f64 {
        let s = self.terms.genes[unit];
        if self.plain {
            return norm(scores) / s;
        }
        let mut lambda = 0.0;
        loop {
            let (mut square, mut slope) = (0.0, 0.0);
            for (score, [a, _]) in scores.iter().zip(&self.terms.columns[self.columns(unit)]) {
                let excess = (score.abs() - lambda * a).max(0.0);
                square += excess * excess;
                slope += excess * a;
            }
            let size = square.sqrt();
            let step = (size - lambda * s) / (slope / size + s);
            if step.is_nan() || step <= 1e-13 * lambda {
                return lambda;
            }
            lambda += step;
        }
    }

    fn bend(&mut self, unit: usize, local: &Local) {
        self.curvatures[unit] = Some(Curvature::new(local));
    }

    fn update(&mut self, unit: usize, parameters: &mut [f64], scores: &mut [f64]) -> f64 {
        let (columns, lambda) = (self.columns(unit), self.lambda);
        let (terms, l) = (&self.terms.columns[columns.clone()], lambda * self.terms.genes[unit]);
        let Curvature { covariance, variances, bound } = self.curvatures[unit]
            .get_or_insert_with(|| Curvature::new(&self.scaled.local(columns)));
        let [start, v, d] = &mut self.scratch;
        parameters.clone_into(start);
        d.clear();
        d.extend(bound.iter().zip(terms).map(|(bound, [_, c])| bound + 2.0 * lambda * c));
        let mut t = norm(parameters);
        for step in 1..=INNER_STEPS {
            let targets = parameters.iter().zip(&*bound).zip(&*scores).map(|((b, d), u)| b * d + u);
            v.clear();
            v.extend(targets.zip(terms).map(|(z, [a, _])| soft_threshold(z, lambda * a)));
            let size = norm(v);
            t = if size <= l {
                0.0
            } else if l > 0.0 {
                solve_norm(v, d, l, t)
            } else {
                1.0
            };
            for ((v, d), b) in v.iter_mut().zip(&*d).zip(&mut *parameters) {
                let new = if t > 0.0 { *v * t / (d * t + l) } else { 0.0 };
                *v = new - std::mem::replace(b, new);
            }
            if step == INNER_STEPS || t == 0.0 || v.len() == 1 {
                break;
            }
            covariance.subtract_times(v, scores);
        }
        let mut largest = 0f64;
        for (((change, new), old), variance) in
            scores.iter_mut().zip(parameters).zip(start).zip(&*variances)
        {
            *change = *new - *old;
            largest = largest.max(*change * *change * variance);
        }
        largest.sqrt()
    }

    fn df(&self, unit: usize, parameters: &[f64], curvature: f64) -> f64 {
        let (columns, pull) = (self.columns(unit), self.terms.genes[unit] / norm(parameters));
        let terms = self.terms.columns[columns.clone()].iter().zip(&self.scaled.variances[columns]);
        let share = |(b, ([a, c], variance)): (&f64, (&[f64; 2], &f64))| {
            variance / (variance + self.lambda * (pull + a / b.abs() + 2.0 * c) / curvature)
        };
        parameters.iter().zip(terms).filter(|(b, _)| **b != 0.0).map(share).sum()
    }
}
