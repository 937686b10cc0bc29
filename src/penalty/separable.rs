//! `shape(|b|; alpha lambda) + (1 - alpha) lambda b^2 / 2` for each standardised column: the lasso,
//! the elastic net, ridge and SCAD.

use std::ops::Range;

use super::{Curvatures, Penalty, Shape, replace};
use crate::design::Local;

pub struct Separable {
    count: usize,
    shape: Shape,
    alpha: f64,
    lambda: f64,
    curvatures: Curvatures,
}

impl Separable {
    pub fn elastic_net(count: usize, alpha: f64) -> Self {
        Self { count, shape: Shape::Lasso, alpha, lambda: 0.0, curvatures: Curvatures::default() }
    }

    pub fn new(count: usize, shape: Shape) -> Self {
        Self { count, shape, alpha: 1.0, lambda: 0.0, curvatures: Curvatures::default() }
    }

    fn ridge(&self) -> f64 {
        (1.0 - self.alpha) * self.lambda
    }
}

impl Penalty for Separable {
    fn units(&self) -> usize {
        self.count
    }

    fn is_convex(&self) -> bool {
        matches!(self.shape, Shape::Lasso)
    }

    #[inline]
    fn columns(&self, unit: usize) -> Range<usize> {
        unit..unit + 1
    }

    fn visit(&mut self, lambda: f64, active: &[u32], parameters: &[f64]) -> f64 {
        self.lambda = lambda;
        let sizes = active.iter().map(|&j| parameters[j as usize].abs());
        sizes.map(|t| self.shape.value(t, self.alpha * lambda) + self.ridge() * t * t / 2.0).sum()
    }

    #[inline]
    fn critical(&self, _unit: usize, scores: &mut [f64]) -> f64 {
        scores[0].abs() / self.alpha.max(f64::MIN_POSITIVE)
    }

    fn bend(&mut self, unit: usize, local: &Local) {
        self.curvatures.set(unit, local);
    }

    #[inline]
    fn update(&mut self, unit: usize, parameters: &mut [f64], scores: &mut [f64]) -> f64 {
        // Only the lasso's shape meets any other curvature than 1.
        let curvature = self.curvatures.get(unit).unwrap_or(1.0);
        let z = curvature * parameters[0] + scores[0];
        let size =
            self.shape.shrink(z.abs(), self.alpha * self.lambda) / (curvature + self.ridge());
        replace(parameters, scores, size.copysign(z)) * curvature.sqrt()
    }

    fn df(&self, _unit: usize, parameters: &[f64], curvature: f64) -> f64 {
        let t = parameters[0].abs();
        t / (t + (self.shape.slope(t, self.alpha * self.lambda) + self.ridge() * t) / curvature)
    }
}
