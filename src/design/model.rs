//! A regression on the covariates and on terms that come and go.
//!
//! After the covariates are projected out, the independent columns X of the terms are QU, with Q
//! orthonormal and U upper triangular. Only U is stored. *Coordinates* are inner products with Q.

use std::ops::Range;
use std::sync::Arc;

use super::COLLINEAR;
use super::feature::{Feature, combine, combine_columns};
use super::gram::Pairs;
use super::null::Null;
use super::rows::Rows;
use super::summary::Fit;
use super::view::View;
use crate::numeric::linalg::{self, Matrix, as_column, dot, subtract_product};

struct Term {
    /// Degrees of freedom spent on fitting the features to the trait.
    fitted_df: f64,
    /// Its columns of U.
    columns: Range<usize>,
    /// Coordinates of the features that earlier columns explain, scaled to unit sums of squares.
    dependent: Matrix,
}

pub struct Model {
    pub null: Arc<Null>,
    terms: Vec<Term>,
    rows: Rows,
    /// Inner products of the covariate basis with X.
    covariates: Matrix,
    upper: Matrix,
    /// Coordinates of the null residual.
    response: Vec<f64>,
}

impl Model {
    pub fn new(null: Arc<Null>) -> Self {
        let (rows, covariates) =
            (Rows::new(null.metric.samples), Matrix::zeros(null.basis.ncols(), 0));
        Self {
            null,
            terms: Vec::new(),
            rows,
            covariates,
            upper: Matrix::new(),
            response: Vec::new(),
        }
    }

    pub fn rank(&self) -> usize {
        self.response.len()
    }

    pub fn push(&mut self, variants: &[u32], features: &[Feature], fitted_df: f64) {
        let mut summary = combine(&self.null.summary(variants, Pairs::All), features);
        let cross = self.rows.cross(&self.null, &self.null.variants(variants));
        let covariates = summary.loadings.clone();
        let above = self.coordinates(combine_columns(&cross, features), &covariates);
        summary.extend(&above, &self.response);

        let all: Vec<usize> = (0..features.len()).collect();
        let squares = &summary.gram.diagonal;
        let floors: Vec<f64> = squares.iter().map(|square| COLLINEAR * square).collect();
        let left = summary.kernel(&all, &vec![1.0; all.len()]);
        let (kept, own) = linalg::semidefinite_cholesky(left.as_ref(), &floors);

        let (old, new) = (self.rank(), self.rank() + kept.len());
        let coordinate =
            |i: usize, f: usize| if i < old { above[(i, f)] } else { own[(i - old, f)] };
        self.upper.resize_with(
            new,
            new,
            |i, j| if j < old { 0.0 } else { coordinate(i, kept[j - old]) },
        );
        self.covariates.resize_with(covariates.nrows(), new, |i, j| covariates[(i, kept[j - old])]);
        let mut gains = Matrix::from_fn(kept.len(), 1, |i, _| summary.score[kept[i]]);
        let corner = self.upper.submatrix(old, old, kept.len(), kept.len());
        linalg::solve_upper_transposed(corner, gains.as_mut());
        self.response.extend(gains.col_as_slice(0));
        for &f in &kept {
            self.rows
                .push(&self.null, features[f].0.iter().map(|&(j, scale)| (variants[j], scale)));
        }

        let passed: Vec<usize> =
            all.into_iter().filter(|f| squares[*f] > 0.0 && !kept.contains(f)).collect();
        let dependent = Matrix::from_fn(new, passed.len(), |i, d| {
            coordinate(i, passed[d]) / squares[passed[d]].sqrt()
        });
        self.terms.push(Term { fitted_df, columns: old..new, dependent });
    }

    /// Keeps so many of the first terms.
    pub fn truncate(&mut self, terms: usize) {
        self.terms.truncate(terms);
        let rank = self.terms.last().map_or(0, |term| term.columns.end);
        self.rows.truncate(rank);
        self.upper.truncate(rank, rank);
        self.covariates.truncate(self.covariates.nrows(), rank);
        self.response.truncate(rank);
    }

    /// The model, or the model without one term.
    pub fn view(&self, without: Option<usize>) -> View<'_> {
        let freed = without.map_or_else(|| Matrix::zeros(self.rank(), 0), |term| self.freed(term));
        let mut response = as_column(&self.response).to_owned();
        project_out(&mut response, &freed);
        let response = response.col_as_slice(0).to_vec();
        let others = self.terms.iter().enumerate().filter(|&(term, _)| Some(term) != without);
        let df =
            (self.rank() - freed.ncols()) as f64 + others.map(|(_, t)| t.fitted_df).sum::<f64>();
        let fit = self.null.fit.less(dot(&response, &response), df);
        View::new(self, if fit.binary { Fit::binary(fit.df) } else { fit }, freed, response)
    }

    /// Vectors from their coordinates.
    pub fn vectors(&self, mut coordinates: Matrix) -> Matrix {
        linalg::solve_upper(self.upper.as_ref(), coordinates.as_mut());
        let mut vectors = self.rows.times(&self.null, coordinates.as_ref());
        let on_covariates = &self.covariates * &coordinates;
        subtract_product(vectors.as_mut(), self.null.basis.as_ref(), on_covariates.as_ref());
        vectors
    }

    /// Coordinates of variants, from their inner products with the covariate basis.
    pub(super) fn coordinates_of(&self, ids: &[u32], covariates: &Matrix) -> Matrix {
        self.coordinates(self.rows.cross(&self.null, &self.null.variants(ids)), covariates)
    }

    /// Coordinates of columns, from their inner products with X and with the covariate basis.
    fn coordinates(&self, mut cross: Matrix, covariates: &Matrix) -> Matrix {
        subtract_product(cross.as_mut(), self.covariates.transpose(), covariates.as_ref());
        linalg::solve_upper_transposed(self.upper.as_ref(), cross.as_mut());
        cross
    }

    /// Orthonormal coordinates of the directions that only this term spans.
    fn freed(&self, term: usize) -> Matrix {
        let Range { start, end } = self.terms[term].columns;
        let (size, trailing) = (end - start, self.rank() - start);
        let mut freed = Matrix::zeros(self.rank(), size);
        if size == 0 {
            return freed;
        }
        // These rows of U's inverse are orthogonal to every other column of X.
        let mut dual = Matrix::identity(trailing, size);
        let corner = self.upper.submatrix(start, start, trailing, trailing);
        linalg::solve_upper_transposed(corner, dual.as_mut());
        freed.as_mut().subrows_mut(start, trailing).copy_from(linalg::orthonormal(dual.as_ref()));

        // Later terms may span some of them too, through columns that were passed over.
        let mut shared = Matrix::zeros(size, 0);
        for later in &self.terms[term + 1..] {
            let parts = freed.subrows(0, later.columns.end).transpose() * &later.dependent;
            let old = shared.ncols();
            shared.resize_with(size, old + parts.ncols(), |i, j| parts[(i, j - old)]);
        }
        if shared.squared_norm_l2() <= COLLINEAR {
            return freed;
        }
        freed * linalg::complement(shared.as_ref(), COLLINEAR)
    }
}

pub(super) fn project_out(columns: &mut Matrix, orthonormal: &Matrix) {
    let parts = orthonormal.transpose() * &*columns;
    subtract_product(columns.as_mut(), orthonormal.as_ref(), parts.as_ref());
}
