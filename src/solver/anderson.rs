//! Anderson acceleration: from the last few passes, the mean of their results whose changes cancel
//! best.

use std::collections::VecDeque;

use crate::numeric::linalg::{self, Matrix, add_scaled, long_dot};

const MEMORY: usize = 6;

/// The parameters of the active units, and the state of the loss.
#[derive(Clone, Default)]
pub struct Point {
    pub parameters: Vec<f64>,
    pub state: Vec<f64>,
}

/// Moves values on along their line from earlier ones, by `reach` times the gap.
pub fn carry_on(values: &mut [f64], earlier: &[f64], reach: f64) {
    values.iter_mut().zip(earlier).for_each(|(x, y)| *x += reach * (*x - y));
}

struct Pass {
    result: Point,
    change: Vec<f64>,
    /// Of the change with its own and then those of earlier passes, latest first.
    products: Vec<f64>,
}

#[derive(Default)]
pub struct Anderson(VecDeque<Pass>);

impl Anderson {
    /// Records a pass that led from `start` to `result`.
    pub fn push(&mut self, mut start: Vec<f64>, result: Point) {
        add_scaled(&mut start, -1.0, &result.parameters);
        self.0.truncate(MEMORY - 1);
        let changes = std::iter::once(&start).chain(self.0.iter().map(|pass| &pass.change));
        let products = changes.map(|change| long_dot(change, &start)).collect();
        self.0.push_front(Pass { result, change: start, products });
    }

    pub fn latest(&self) -> &Point {
        &self.0[0].result
    }

    /// The latest result, carried on along its line from the one up to two passes before it.
    pub fn onward(&self, reach: f64) -> Point {
        let (mut point, earlier) = (self.latest().clone(), &self.0[self.0.len().min(3) - 1].result);
        carry_on(&mut point.parameters, &earlier.parameters, reach);
        carry_on(&mut point.state, &earlier.state, reach);
        point
    }

    /// None until there are two passes.
    pub fn propose(&self) -> Option<Point> {
        let count = Some(self.0.len()).filter(|&count| count > 1)?;
        let gram = Matrix::from_fn(count, count, |i, j| {
            self.0[i.min(j)].products[i.abs_diff(j)] * if i == j { 1.0 + 1e-9 } else { 1.0 }
        });
        let shares = linalg::solve_definite(gram.as_ref(), &vec![1.0; count])?;
        let total: f64 = shares.iter().sum();
        let mut mean = self.latest().clone();
        for (age, (pass, share)) in self.0.iter().zip(shares).enumerate() {
            let share = share / total - f64::from(age == 0);
            add_scaled(&mut mean.parameters, share, &pass.result.parameters);
            add_scaled(&mut mean.state, share, &pass.result.state);
        }
        Some(mean)
    }
}
