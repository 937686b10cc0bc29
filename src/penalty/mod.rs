//! Penalties, each with the exact or majorising step that minimises it along one unit.
//!
//! A *unit* is a run of columns that moves together: a gene, or one column. The loss is on the
//! scale of RSS / 2n, or of deviance / 2n. A *score* is minus its gradient.

mod bilevel;
mod group;
mod separable;
mod shape;
mod sparse_group;

use std::ops::Range;

pub use bilevel::{Bilevel, Family};
pub use group::Group;
pub use separable::Separable;
pub use shape::Shape;
pub use sparse_group::{SparseGroup, Terms};

use crate::design::Local;

/// A penalty holds its parameters in its own coordinates, one for each column.
pub trait Penalty: Send + Sync {
    fn units(&self) -> usize;

    fn is_convex(&self) -> bool;

    fn columns(&self, unit: usize) -> Range<usize>;

    /// Moves to a lambda and to parameters that are 0 outside `active`. Returns the penalty there.
    fn visit(&mut self, lambda: f64, active: &[u32], parameters: &[f64]) -> f64;

    /// The least lambda at which a unit of zeros stays so. It may overwrite the unit's scores.
    fn critical(&self, unit: usize, scores: &mut [f64]) -> f64;

    /// Takes the curvature of a loss along a unit, where that is not the columns' covariance.
    fn bend(&mut self, unit: usize, local: &Local);

    /// Improves a unit's parameters, and replaces its scores by the change in its coefficients.
    /// Returns the largest change, in standard deviations of the fit.
    fn update(&mut self, unit: usize, parameters: &mut [f64], scores: &mut [f64]) -> f64;

    /// For each column or orthonormal block, its estimate over the unpenalized one, times its rank.
    /// That one is a step at this curvature.
    fn df(&self, unit: usize, parameters: &[f64], curvature: f64) -> f64;

    /// Replaces a unit's parameters by coefficients.
    fn to_coefficients(&self, _unit: usize, _parameters: &mut [f64]) {}

    /// To the shortest coefficients whose fit is the same but for a constant.
    fn shorten(&self, _unit: usize, _coefficients: &mut [f64]) {}
}

/// One curvature for each unit, if the loss has given any.
#[derive(Default)]
struct Curvatures(Vec<f64>);

impl Curvatures {
    /// The largest along any of the unit's standardised columns.
    fn set(&mut self, unit: usize, local: &Local) {
        self.0.resize(self.0.len().max(unit + 1), 1.0);
        self.0[unit] = local.variances.iter().copied().fold(f64::MIN_POSITIVE.sqrt(), f64::max);
    }

    #[inline]
    fn get(&self, unit: usize) -> Option<f64> {
        self.0.get(unit).copied()
    }
}

fn norm(values: &[f64]) -> f64 {
    crate::numeric::linalg::dot(values, values).sqrt()
}

fn soft_threshold(value: f64, threshold: f64) -> f64 {
    (value.abs() - threshold).max(0.0).copysign(value)
}

/// Sets a unit of one column, as `Penalty::update` does.
fn replace(parameters: &mut [f64], scores: &mut [f64], new: f64) -> f64 {
    scores[0] = new - std::mem::replace(&mut parameters[0], new);
    scores[0].abs()
}
