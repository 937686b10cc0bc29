//! The group lasso, MCP and SCAD: `shape(t; lambda sqrt(rank))` for each gene, where t is the
//! standard deviation of the gene's fitted values.
//!
//! For a loss whose curvature is at most v, it is `shape(v t; ...) / v`, so that MCP and SCAD stay as
//! far from convex as for least squares (Breheny and Huang 2015).

use std::ops::Range;

use rayon::prelude::*;

use super::{Curvatures, Penalty, Shape, norm};
use crate::control::Control;
use crate::design::{Local, Orthonormal, Scaled};
use crate::error::Result;

pub struct Group {
    shape: Shape,
    starts: Vec<usize>,
    bases: Vec<Orthonormal>,
    lambda: f64,
    /// v.
    bound: f64,
    curvatures: Curvatures,
}

impl Group {
    pub fn new(
        shape: Shape,
        bound: f64,
        scaled: &Scaled,
        starts: Vec<usize>,
        control: &Control,
    ) -> Result<Self> {
        control.begin(starts.len());
        let bases = starts.par_windows(2).map(|ends| {
            control
                .advance(1)
                .map(|()| Orthonormal::new(scaled.local(ends[0]..ends[1]).covariance()))
        });
        Ok(Self {
            shape,
            bases: bases.collect::<Result<_>>()?,
            starts,
            lambda: 0.0,
            bound,
            curvatures: Curvatures::default(),
        })
    }

    #[inline]
    fn weight(&self, unit: usize) -> f64 {
        (self.bases[unit].rank.max(1) as f64).sqrt()
    }
}

impl Penalty for Group {
    fn units(&self) -> usize {
        self.bases.len()
    }

    fn is_convex(&self) -> bool {
        matches!(self.shape, Shape::Lasso)
    }

    #[inline]
    fn columns(&self, unit: usize) -> Range<usize> {
        self.starts[unit]..self.starts[unit + 1]
    }

    fn visit(&mut self, lambda: f64, active: &[u32], parameters: &[f64]) -> f64 {
        self.lambda = lambda;
        let value = |unit: usize| {
            let t = norm(&parameters[self.columns(unit)]);
            self.shape.value(self.bound * t, lambda * self.weight(unit)) / self.bound
        };
        active.iter().map(|&unit| value(unit as usize)).sum()
    }

    #[inline]
    fn critical(&self, unit: usize, scores: &mut [f64]) -> f64 {
        self.bases[unit].to_coordinates(scores);
        norm(scores) / self.weight(unit)
    }

    fn bend(&mut self, unit: usize, local: &Local) {
        self.curvatures.set(unit, local);
    }

    #[inline]
    fn update(&mut self, unit: usize, parameters: &mut [f64], scores: &mut [f64]) -> f64 {
        self.bases[unit].to_coordinates(scores);
        let (curvature, l) = (self.curvatures.get(unit), self.lambda * self.weight(unit));
        let per_score = curvature.map_or(1.0, f64::recip);
        scores.iter_mut().zip(&*parameters).for_each(|(z, old)| *z = *z * per_score + old);
        let size = norm(scores).max(f64::MIN_POSITIVE);
        let shrunk = match curvature {
            None => self.shape.shrink(size, l),
            // A flat loss could leave no minimum nearby, so the penalty's tangent stands in.
            Some(_) => {
                (size - self.shape.slope(self.bound * norm(parameters), l) * per_score).max(0.0)
            }
        };
        let kept = shrunk / size;
        let mut largest = 0f64;
        for (z, parameter) in scores.iter_mut().zip(parameters) {
            let new = kept * *z;
            *z = new - std::mem::replace(parameter, new);
            largest = largest.max(z.abs());
        }
        if largest > 0.0 {
            self.bases[unit].to_coefficients(scores);
        }
        curvature.map_or(largest, |curvature| largest * curvature.sqrt())
    }

    fn df(&self, unit: usize, parameters: &[f64], curvature: f64) -> f64 {
        let t = curvature * norm(parameters);
        let slope = self.shape.slope(t, self.lambda * self.weight(unit));
        self.bases[unit].rank as f64 * t / (t + slope)
    }

    fn to_coefficients(&self, unit: usize, parameters: &mut [f64]) {
        self.bases[unit].to_coefficients(parameters);
    }

    fn shorten(&self, unit: usize, coefficients: &mut [f64]) {
        self.bases[unit].shorten(coefficients);
    }
}
