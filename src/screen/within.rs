//! A gene's least-squares fit with a limited number of its variants, as group ISIS ranks it.

use statrs::function::factorial::ln_binomial;

use super::forward::Forward;
use crate::control::Control;
use crate::design::{Fit, Summary};
use crate::numeric::linalg::add_scaled;
use crate::penalty::{Separable, Shape};
use crate::solver::{Loss, Solver};

/// The path within a gene: lambdas fall by this factor, so many times.
const RATIO: f64 = 0.95;
const LAMBDAS: i32 = 100;
const MAX_PASSES: usize = 1000;

#[derive(Clone, Copy)]
pub struct Within {
    /// The most variants that a gene may use.
    pub limit: usize,
    /// How a larger gene chooses them. None is forward selection.
    pub shape: Option<Shape>,
    /// Whether k variants out of m pay `2 ln C(m, k)` residual variances.
    pub size_correction: bool,
}

impl Within {
    /// The chosen variants, and RSS/df with them. The summary gives only the covariances.
    pub fn fit(self, summary: &Summary, score: Vec<f64>, before: Fit) -> (Vec<usize>, f64) {
        let size = score.len();
        let path = self.shape.filter(|_| size > self.limit);
        let picked = path.map(|shape| self.first_on_path(shape, summary, &score));
        let mut forward = Forward::with_scores(summary, score, before);
        if let Some(picked) = picked {
            for variant in picked {
                if forward.gain(variant).is_some() && forward.fit.df > 2.0 {
                    forward.take(variant);
                }
            }
        } else {
            while let Some((variant, _)) =
                forward.best().filter(|_| forward.chosen.len() < self.limit)
            {
                forward.take(variant);
            }
        }
        let choices = ln_binomial(size as u64, forward.chosen.len() as u64);
        let cost = if self.size_correction { 2.0 * choices * before.dispersion() } else { 0.0 };
        (forward.chosen, (forward.fit.rss + cost) / forward.fit.df)
    }

    /// The largest coefficients at the first lambda where enough are not 0.
    fn first_on_path(self, shape: Shape, summary: &Summary, score: &[f64]) -> Vec<usize> {
        let mut solver =
            Solver::new(Quadratic::new(summary, score), Separable::new(score.len(), shape));
        for step in 1..=LAMBDAS {
            let lambda = solver.largest * RATIO.powi(step);
            solver
                .fit(lambda, 1e-6 * lambda, MAX_PASSES, &Control::default())
                .expect("not cancelled");
            if solver.parameters().iter().filter(|b| b.abs() > 1e-5 * lambda).count() >= self.limit
            {
                break;
            }
        }
        let mut order: Vec<_> =
            solver.parameters().iter().enumerate().filter(|(_, b)| **b != 0.0).collect();
        order.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        order.into_iter().take(self.limit).map(|(variant, _)| variant).collect()
    }
}

/// Half the RSS as a function of a gene's coefficients, each variant scaled to a variance of 1.
struct Quadratic<'a> {
    summary: &'a Summary,
    factors: Vec<f64>,
    /// Columns of the correlation matrix, found as they are needed.
    correlations: Vec<Option<Vec<f64>>>,
    initial: Vec<f64>,
    /// The scores, and then the coefficients.
    state: Vec<f64>,
}

impl<'a> Quadratic<'a> {
    fn new(summary: &'a Summary, score: &[f64]) -> Self {
        let factor = |variance: f64| if variance > 0.0 { variance.sqrt().recip() } else { 0.0 };
        let factors: Vec<f64> = summary.variances().into_iter().map(factor).collect();
        let initial: Vec<f64> = score.iter().zip(&factors).map(|(u, factor)| u * factor).collect();
        let state = [initial.clone(), vec![0.0; score.len()]].concat();
        Self { summary, factors, correlations: vec![None; score.len()], initial, state }
    }
}

impl Loss for Quadratic<'_> {
    fn scores(&self, first: usize, scores: &mut [f64]) {
        scores.copy_from_slice(&self.state[first..][..scores.len()]);
    }

    fn step(&mut self, first: usize, changes: &[f64]) {
        for (j, &change) in (first..).zip(changes).filter(|(_, change)| **change != 0.0) {
            let correlations = self.correlations[j].get_or_insert_with(|| {
                let covariances = self.summary.covariances(j).into_iter().zip(&self.factors);
                covariances
                    .map(|(covariance, factor)| covariance * factor * self.factors[j])
                    .collect()
            });
            add_scaled(&mut self.state, -change, correlations);
            self.state[self.factors.len() + j] += change;
        }
    }

    fn refit(&mut self) -> f64 {
        0.0
    }

    fn value(&self) -> f64 {
        let (scores, coefficients) = self.state.split_at(self.factors.len());
        let terms = coefficients.iter().zip(scores).zip(&self.initial);
        -terms.map(|((b, now), initial)| b * (now + initial)).sum::<f64>() / 2.0
    }

    fn state(&mut self) -> &mut [f64] {
        &mut self.state
    }
}
