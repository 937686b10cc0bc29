//! Orthonormal coordinates for the centred columns of a gene, from a sparse Cholesky factor.
//!
//! Centring would fill the Gram matrix, so the uncentred one is factored, as LL'. If the constant
//! has the coordinates a in that basis, `T = (I - aa')^(-1/2)` then makes the centred basis
//! orthonormal. Coordinates theta stand for the coefficients `L'^-1 T theta`.

use super::scaled::Covariance;
use crate::numeric::linalg::{conjugate_gradient, dot};

/// A column is dependent if earlier ones leave less than this share of its sum of squares.
const DEPENDENT: f64 = 1e-10;

type Sparse = Vec<(u32, f64)>;

/// An independent column, in the order of elimination.
struct Pivot {
    column: u32,
    /// Where its entries end in `below`.
    end: u32,
    /// One over L's diagonal.
    inverse: f64,
}

#[derive(Default)]
pub struct Orthonormal {
    pub rank: usize,
    pivots: Vec<Pivot>,
    below: Sparse,
    dependent: Vec<u32>,
    /// a, and the c of `T = I + c aa'`.
    constant: Vec<f64>,
    stretch: f64,
    /// Coefficients that fit nothing.
    null_space: Vec<Sparse>,
}

impl Orthonormal {
    pub fn new(Covariance { products, means }: Covariance) -> Self {
        let size = means.len();
        let mut neighbours: Vec<Sparse> = vec![Vec::new(); size];
        for &(j, k, value) in &products.pairs {
            neighbours[j as usize].push((k, value));
            neighbours[k as usize].push((j, value));
        }
        // Columns that share few carriers go first, which leaves little fill.
        let mut order: Vec<usize> = (0..size).collect();
        order.sort_by_key(|&j| neighbours[j].len());

        let mut basis = Self::default();
        let mut columns: Vec<Sparse> = Vec::new();
        let mut work = vec![0.0; size];
        let mut rows_of_dependent = Vec::new();
        for j in order {
            neighbours[j].iter().for_each(|&(k, value)| work[k as usize] = value);
            let mut row = Vec::new();
            for (place, (pivot, entries)) in basis.pivots.iter().zip(&columns).enumerate() {
                let entry = std::mem::take(&mut work[pivot.column as usize]) * pivot.inverse;
                if entry != 0.0 {
                    for &(k, value) in entries {
                        work[k as usize] -= value * entry;
                    }
                    row.push((place, entry));
                }
            }
            neighbours[j].iter().for_each(|&(k, _)| work[k as usize] = 0.0);
            let left = products.diagonal[j] - row.iter().map(|(_, x)| x * x).sum::<f64>();
            if left > DEPENDENT * products.diagonal[j] {
                for &(place, entry) in &row {
                    columns[place].push((j as u32, entry));
                }
                basis.pivots.push(Pivot { column: j as u32, end: 0, inverse: left.sqrt().recip() });
                columns.push(Vec::new());
            } else {
                basis.dependent.push(j as u32);
                rows_of_dependent.extend((!row.is_empty()).then_some((j, row)));
            }
        }
        for (pivot, entries) in basis.pivots.iter_mut().zip(columns) {
            basis.below.extend(entries);
            pivot.end = basis.below.len() as u32;
        }
        basis.below.shrink_to_fit();
        for (j, row) in rows_of_dependent {
            for &(place, x) in &row {
                work[basis.pivots[place].column as usize] = x;
            }
            basis.solve_transposed(&mut work);
            work[j] = -1.0;
            basis.null_space.push(sparse(&work));
            work.fill(0.0);
        }
        basis.centre(means);
        basis
    }

    fn centre(&mut self, mut constant: Vec<f64>) {
        self.solve(&mut constant);
        let share = dot(&constant, &constant);
        self.rank = self.pivots.len();
        if 1.0 - share > DEPENDENT {
            let root = (1.0 - share).sqrt();
            self.stretch = (root * (1.0 + root)).recip();
        } else {
            // The columns span the constant, so centring costs a dimension.
            (self.stretch, self.rank) = (-share.recip(), self.rank - 1);
            let mut coefficients = constant.clone();
            self.solve_transposed(&mut coefficients);
            self.null_space.push(sparse(&coefficients));
        }
        self.constant = constant;
    }

    /// From inner products with the centred columns to inner products with the basis.
    #[inline]
    pub fn to_coordinates(&self, products: &mut [f64]) {
        self.solve(products);
        self.apply_stretch(products);
    }

    /// From coordinates to coefficients, which are 0 for dependent columns.
    #[inline]
    pub fn to_coefficients(&self, coordinates: &mut [f64]) {
        self.apply_stretch(coordinates);
        self.solve_transposed(coordinates);
    }

    /// To the shortest coefficients with the same fit, in which equal columns have equal shares.
    pub fn shorten(&self, coefficients: &mut [f64]) {
        if self.null_space.is_empty() {
            return;
        }
        let project = |x: &[f64]| -> Vec<f64> {
            let product = |null: &Sparse| null.iter().map(|&(j, v)| v * x[j as usize]).sum();
            self.null_space.iter().map(product).collect()
        };
        let size = coefficients.len();
        let combine = |amounts: &[f64]| {
            let mut sum = vec![0.0; size];
            for (null, amount) in self.null_space.iter().zip(amounts) {
                for &(j, value) in null {
                    sum[j as usize] += amount * value;
                }
            }
            sum
        };
        let amounts = conjugate_gradient(|x| project(&combine(x)), &project(coefficients));
        coefficients.iter_mut().zip(combine(&amounts)).for_each(|(x, excess)| *x -= excess);
    }

    #[inline]
    fn apply_stretch(&self, x: &mut [f64]) {
        let along = self.stretch * dot(&self.constant, x);
        x.iter_mut().zip(&self.constant).for_each(|(x, a)| *x += along * a);
    }

    /// `L^-1 x`.
    #[inline]
    fn solve(&self, x: &mut [f64]) {
        let mut start = 0;
        for &Pivot { column, end, inverse } in &self.pivots {
            let entry = x[column as usize] * inverse;
            x[column as usize] = entry;
            for &(k, value) in &self.below[start..end as usize] {
                x[k as usize] -= value * entry;
            }
            start = end as usize;
        }
        self.dependent.iter().for_each(|&j| x[j as usize] = 0.0);
    }

    /// `L'^-1 x`.
    #[inline]
    fn solve_transposed(&self, x: &mut [f64]) {
        for (place, pivot) in self.pivots.iter().enumerate().rev() {
            let start = place.checked_sub(1).map_or(0, |earlier| self.pivots[earlier].end);
            let entries = &self.below[start as usize..pivot.end as usize];
            let known: f64 = entries.iter().map(|&(k, value)| value * x[k as usize]).sum();
            x[pivot.column as usize] = (x[pivot.column as usize] - known) * pivot.inverse;
        }
    }
}

/// Without the entries that are only rounding error.
fn sparse(vector: &[f64]) -> Sparse {
    (0..).zip(vector.iter().copied()).filter(|(_, value)| value.abs() > 1e-11).collect()
}
