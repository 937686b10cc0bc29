//! Dense linear algebra. It is sequential: callers are parallel over genes.

use std::ops::{AddAssign, Mul};

use faer::linalg::solvers::Solve;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Accum, Par, Side};

use super::vectorized;

pub type Columns<T> = faer::Mat<T>;
pub type Matrix = Columns<f64>;
pub type MatrixRef<'a> = faer::MatRef<'a, f64>;
pub type MatrixMut<'a> = faer::MatMut<'a, f64>;

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// `dot` with vector instructions, for long slices of equal length.
pub fn long_dot(a: &[f64], b: &[f64]) -> f64 {
    faer::ColRef::from_slice(a).transpose() * faer::ColRef::from_slice(b)
}

/// The sum of these entries of a vector.
#[inline]
pub fn gather<T: Copy + Into<f64>>(rows: &[u32], vector: &[T]) -> f64 {
    let value = |&row: &u32| -> f64 { vector[row as usize].into() };
    if rows.len() < 8 {
        return rows.iter().map(value).sum();
    }
    let (fours, rest) = rows.as_chunks::<4>();
    let mut sums = [rest.iter().map(value).sum(), 0.0, 0.0, 0.0];
    for four in fours {
        sums.iter_mut().zip(four).for_each(|(sum, row)| *sum += value(row));
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

/// `target += scale values`, over the length of the shorter.
#[inline]
pub fn add_scaled<T: Copy + AddAssign + Mul<Output = T>>(target: &mut [T], scale: T, values: &[T]) {
    vectorized(
        #[inline(always)]
        || target.iter_mut().zip(values).for_each(|(sum, &value)| *sum += scale * value),
    );
}

/// `a b` for matrices in column order, where `a` has `inner` columns and `b` as many rows.
pub fn single_precision_product(a: &[f32], b: &[f32], inner: usize) -> Vec<f32> {
    let (rows, columns) = (a.len() / inner, b.len() / inner);
    let mut product = vec![0.0; rows * columns];
    faer::linalg::matmul::matmul(
        faer::MatMut::from_column_major_slice_mut(&mut product, rows, columns),
        Accum::Replace,
        faer::MatRef::from_column_major_slice(a, rows, inner),
        faer::MatRef::from_column_major_slice(b, inner, columns),
        1.0,
        Par::Seq,
    );
    product
}

/// `A^-1 rhs`. None unless A is positive definite.
pub fn solve_definite(symmetric: MatrixRef, rhs: &[f64]) -> Option<Vec<f64>> {
    Some(symmetric.llt(Side::Lower).ok()?.solve(as_column(rhs)).col_as_slice(0).to_vec())
}

pub fn as_column(values: &[f64]) -> MatrixRef<'_> {
    MatrixRef::from_column_major_slice(values, values.len(), 1)
}

/// `target -= a b`.
pub fn subtract_product(target: MatrixMut, a: MatrixRef, b: MatrixRef) {
    faer::linalg::matmul::matmul(target, Accum::Add, a, b, -1.0, Par::Seq);
}

/// Replaces `rhs` by `U^-1 rhs`.
pub fn solve_upper(upper: MatrixRef, rhs: MatrixMut) {
    solve_upper_triangular_in_place(upper, rhs, Par::Seq);
}

/// Replaces `rhs` by `U'^-1 rhs`.
pub fn solve_upper_transposed(upper: MatrixRef, rhs: MatrixMut) {
    solve_lower_triangular_in_place(upper.transpose(), rhs, Par::Seq);
}

/// Eigenvalues of a finite symmetric matrix.
pub fn eigenvalues(symmetric: MatrixRef) -> Vec<f64> {
    symmetric.self_adjoint_eigenvalues(Side::Lower).expect("a finite symmetric matrix")
}

/// An orthonormal basis for the span of independent columns.
pub fn orthonormal(columns: MatrixRef) -> Matrix {
    columns.qr().compute_thin_Q()
}

/// An orthonormal basis of the directions x with `|columns' x|^2 <= tolerance`.
pub fn complement(columns: MatrixRef, tolerance: f64) -> Matrix {
    let outer = columns * columns.transpose();
    let eigen = outer.self_adjoint_eigen(Side::Lower).expect("a finite symmetric matrix");
    let count = eigen.S().column_vector().iter().filter(|&&value| value <= tolerance).count();
    eigen.U().subcols(0, count).to_owned()
}

/// Cholesky factor of a semi-definite matrix, in column order. Column j is passed over if those
/// before it leave at most `floors[j]` of its diagonal.
///
/// Returns the kept columns and U, kept x all, with `U'U = gram`.
pub fn semidefinite_cholesky(gram: MatrixRef, floors: &[f64]) -> (Vec<usize>, Matrix) {
    let size = gram.nrows();
    let mut lower = Matrix::zeros(size, size);
    let mut kept = Vec::new();
    for (j, &floor) in floors.iter().enumerate() {
        let done = lower.submatrix(j, 0, size - j, kept.len());
        let mut column = gram.submatrix(j, j, size - j, 1).to_owned();
        subtract_product(column.as_mut(), done, done.subrows(0, 1).transpose());
        let pivot = column[(0, 0)];
        if pivot > floor {
            let target = &mut lower.col_as_slice_mut(kept.len())[j..];
            for (entry, value) in target.iter_mut().zip(column.col_as_slice(0)) {
                *entry = value / pivot.sqrt();
            }
            kept.push(j);
        }
    }
    let upper = lower.subcols(0, kept.len()).transpose().to_owned();
    (kept, upper)
}

/// Solves `A x = rhs` for positive definite A, given as a product, to a relative 1e-8.
pub fn conjugate_gradient(apply: impl Fn(&[f64]) -> Vec<f64>, rhs: &[f64]) -> Vec<f64> {
    const MAX_STEPS: usize = 200;
    let mut solution = vec![0.0; rhs.len()];
    let (mut residual, mut direction) = (rhs.to_vec(), rhs.to_vec());
    let mut norm = dot(rhs, rhs);
    let goal = norm * 1e-16;
    for _ in 0..MAX_STEPS {
        if norm <= goal {
            break;
        }
        let image = apply(&direction);
        let step = norm / dot(&direction, &image);
        solution.iter_mut().zip(&direction).for_each(|(x, d)| *x += step * d);
        residual.iter_mut().zip(&image).for_each(|(r, a)| *r -= step * a);
        let previous = std::mem::replace(&mut norm, dot(&residual, &residual));
        direction.iter_mut().zip(&residual).for_each(|(d, r)| *d = r + norm / previous * *d);
    }
    solution
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cholesky_passes_over_dependent_columns() {
        let x = faer::mat![[1.0, 2.0, 0.0, 1.0], [1.0, 2.0, 1.0, 2.0], [0.0, 0.0, 3.0, 3.0]];
        let gram = x.transpose() * &x;
        let (kept, upper) = semidefinite_cholesky(gram.as_ref(), &[1e-9; 4]);
        assert_eq!(kept, [0, 2]);
        assert!((upper.transpose() * &upper - &gram).norm_max() < 1e-12);
    }

    #[test]
    fn conjugate_gradient_solves() {
        let x = conjugate_gradient(|v| vec![4.0 * v[0] + v[1], v[0] + 3.0 * v[1]], &[1.0, 2.0]);
        assert!((x[0] - 1.0 / 11.0).abs() < 1e-12 && (x[1] - 7.0 / 11.0).abs() < 1e-12);
    }
}
