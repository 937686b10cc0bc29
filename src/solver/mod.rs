//! Penalized paths. The solver sees the data only through a `Loss`, and the penalty only through
//! a `Penalty`.

mod anderson;
mod descent;
pub mod entry_points;
mod logistic;
mod squared;
mod tilt;

use std::ops::Range;
use std::sync::Arc;

pub use descent::{Solution, Solver};
pub use logistic::Logistic;
pub use squared::Squared;
pub use tilt::Tilt;

use crate::design::{Local, Scaled};
use crate::numeric::linalg::Matrix;

/// A smooth function of the coefficients of centred, scaled columns, with unpenalized terms of its
/// own. Between calls to `refit`, a loss that is not quadratic acts as a quadratic that touches it.
pub trait Loss: Send + Sync {
    const QUADRATIC: bool = true;
    /// Its curvature is at most this times the covariance of the columns.
    const BOUND: f64 = 1.0;

    /// Minus the gradient, for the columns from `first` on.
    fn scores(&self, first: usize, scores: &mut [f64]);

    /// Changes the coefficients of the columns from `first` on.
    fn step(&mut self, first: usize, changes: &[f64]);

    /// Fits the unpenalized terms again. Returns the change, in standard deviations of the fit.
    fn refit(&mut self) -> f64;

    /// After `refit`.
    fn value(&self) -> f64;

    /// All that changes with the coefficients. The state of a weighted mean of points is the
    /// weighted mean of their states.
    fn state(&mut self) -> &mut [f64];

    /// After the state was replaced.
    fn restored(&mut self) {}

    /// Makes the state anew from the coefficients of some columns. All others are 0.
    fn anchor(&mut self, _coefficients: &[(usize, f64)]) {}

    /// Gives the quadratic the curvature that the loss has here, times `damping`.
    fn reweigh(&mut self, _damping: f64) {}

    /// The columns under that curvature. Ask before the first step along them. None if it is their
    /// covariance.
    fn local(&mut self, _columns: Range<usize>) -> Option<Local<'_>> {
        None
    }
}

/// A loss on samples.
pub trait Regression: Loss {
    fn scaled(&self) -> &Arc<Scaled>;

    /// The null model's basis, which starts with a positive constant, and the fit's moves along it.
    fn unpenalized(&self) -> (&Matrix, &[f64]);
}
