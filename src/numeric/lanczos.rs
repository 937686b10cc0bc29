//! A quadratic form from products with its matrix alone.

use super::linalg::{Matrix, as_column, dot, subtract_product};
use super::quadratic::{Component, Form};

/// What is left of the trace, or of a new direction, counts as nothing under this share of the trace.
const NEGLIGIBLE: f64 = 1e-11;

/// At most `steps` rows of a semi-definite matrix, in a basis that makes it tridiagonal and that
/// starts along `start`. `totals` are its trace and its sum of squares, to match the rest with.
pub fn reduce(
    times: impl Fn(&[f64]) -> Vec<f64>,
    start: Vec<f64>,
    steps: usize,
    totals: [f64; 2],
) -> Form {
    let (size, [trace, square]) = (start.len(), totals);
    let mut basis = Matrix::zeros(size, steps.min(size));
    let (mut form, mut next, mut left) = (Form::default(), start, trace);
    let mut link = 0.0;
    for step in 0..basis.ncols() {
        if step > 0 {
            link = project_out(&basis, step, &mut next);
            if link <= NEGLIGIBLE * trace {
                // The directions so far are closed under the matrix, so any other starts anew.
                link = 0.0;
                next = (1..=size).map(|j| ((j * j * step) as f64).sin()).collect();
                project_out(&basis, step, &mut next);
            }
        }
        let length = dot(&next, &next).sqrt();
        let direction = basis.col_as_slice_mut(step);
        direction.iter_mut().zip(&next).for_each(|(entry, x)| *entry = x / length);
        next = times(direction);
        let entry = dot(direction, &next);
        form.rows.push([entry, link * link]);
        left -= entry;
        if left <= NEGLIGIBLE * trace {
            return form;
        }
    }
    if basis.ncols() < size {
        form.rest = Component::matching(left, square - form.traces()[1]);
    }
    form
}

/// Makes a vector orthogonal to the first columns, and returns its length.
fn project_out(basis: &Matrix, count: usize, vector: &mut [f64]) -> f64 {
    let earlier = basis.subcols(0, count);
    // A second pass removes the rounding error of the first.
    for _ in 0..2 {
        let parts = earlier.transpose() * as_column(vector);
        let size = vector.len();
        subtract_product(
            faer::MatMut::from_column_major_slice_mut(vector, size, 1),
            earlier,
            parts.as_ref(),
        );
    }
    dot(vector, vector).sqrt()
}
