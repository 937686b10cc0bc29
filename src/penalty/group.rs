//! The group lasso, MCP and SCAD: `shape(t; lambda sqrt(rank))` for each gene, where t is the
//! standard deviation of the gene's fitted values.

use std::ops::Range;

use rayon::prelude::*;

use super::{Penalty, Shape, norm};
use crate::control::Control;
use crate::design::{Orthonormal, Scaled};
use crate::error::Result;

pub struct Group {
    shape: Shape,
    starts: Vec<usize>,
    bases: Vec<Orthonormal>,
    lambda: f64,
}

impl Group {
    pub fn new(
        shape: Shape,
        scaled: &Scaled,
        starts: Vec<usize>,
        control: &Control,
    ) -> Result<Self> {
        control.begin(starts.len());
        let bases = starts.par_windows(2).map(|ends| {
            control.advance(1).map(|()| Orthonormal::new(scaled.covariance(ends[0]..ends[1])))
        });
        Ok(Self { shape, bases: bases.collect::<Result<_>>()?, starts, lambda: 0.0 })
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
            self.shape.value(norm(&parameters[self.columns(unit)]), lambda * self.weight(unit))
        };
        active.iter().map(|&unit| value(unit as usize)).sum()
    }

    #[inline]
    fn critical(&self, unit: usize, scores: &mut [f64]) -> f64 {
        self.bases[unit].to_coordinates(scores);
        norm(scores) / self.weight(unit)
    }

    #[inline]
    fn update(&mut self, unit: usize, parameters: &mut [f64], scores: &mut [f64]) -> f64 {
        self.bases[unit].to_coordinates(scores);
        scores.iter_mut().zip(&*parameters).for_each(|(z, old)| *z += old);
        let size = norm(scores).max(f64::MIN_POSITIVE);
        let kept = self.shape.shrink(size, self.lambda * self.weight(unit)) / size;
        let mut largest = 0f64;
        for (z, parameter) in scores.iter_mut().zip(parameters) {
            let new = kept * *z;
            *z = new - std::mem::replace(parameter, new);
            largest = largest.max(z.abs());
        }
        if largest > 0.0 {
            self.bases[unit].to_coefficients(scores);
        }
        largest
    }

    fn df(&self, unit: usize, parameters: &[f64]) -> f64 {
        let t = norm(parameters);
        let slope = self.shape.slope(t, self.lambda * self.weight(unit));
        self.bases[unit].rank as f64 * t / (t + slope)
    }

    fn to_coefficients(&self, unit: usize, parameters: &mut [f64]) {
        self.bases[unit].to_coefficients(parameters);
        self.bases[unit].shorten(parameters);
    }
}
