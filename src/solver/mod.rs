//! Penalized paths. The solver sees the data only through a `Loss`, and the penalty only through
//! a `Penalty`.

mod anderson;
mod descent;
pub mod entry_points;
mod squared;

pub use descent::{Solution, Solver};
pub use squared::Squared;

/// A smooth function of the coefficients of centred, scaled columns, with unpenalized terms of its
/// own. Its curvature is at most the covariance of the columns.
pub trait Loss: Send + Sync {
    /// Minus the gradient, for the columns from `first` on.
    fn scores(&self, first: usize, scores: &mut [f64]);

    /// Changes the coefficients of the columns from `first` on.
    fn step(&mut self, first: usize, changes: &[f64]);

    /// Fits the unpenalized terms again. Returns the change, in standard deviations of the fit.
    fn refit(&mut self) -> f64;

    /// After `refit`.
    fn value(&self) -> f64;

    /// All that changes with the coefficients. After `refit` it is an affine function of them, so
    /// the state of a weighted mean of points is the weighted mean of their states.
    fn state(&mut self) -> &mut [f64];
}
