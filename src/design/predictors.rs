//! The columns of a penalized regression. Genotypes are used where they lie.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use self_cell::self_cell;

use super::predictor::Predictor;
use crate::genotype::Cohort;
use crate::numeric::linalg::Matrix;

/// A sparse column: its rows, which are distinct, and their values.
pub type Entries = (Vec<u32>, Vec<f64>);

pub enum Source {
    Variant(u32),
    Entries(Entries),
}

enum Storage {
    Genotypes(Arc<Cohort>, Vec<Source>),
    /// Compressed columns: where each starts, and the entries of all.
    Sparse(Vec<usize>, Entries),
    Dense(Matrix),
}

type Table<'a> = Vec<Predictor<'a>>;

self_cell!(
    struct Cell {
        owner: Storage,
        #[covariant]
        dependent: Table,
    }
);

pub struct Predictors {
    pub samples: usize,
    cell: Cell,
}

impl Predictors {
    pub fn from_genotypes(cohort: Arc<Cohort>, sources: Vec<Source>) -> Self {
        Self::new(cohort.genotypes().samples(), Storage::Genotypes(cohort, sources))
    }

    pub fn from_sparse(samples: usize, starts: Vec<usize>, entries: Entries) -> Self {
        Self::new(samples, Storage::Sparse(starts, entries))
    }

    /// Each column is shifted to start at 0, so that a large mean costs no precision.
    pub fn from_dense(samples: usize, count: usize, value: impl Fn(usize, usize) -> f64) -> Self {
        let shifted = Matrix::from_fn(samples, count, |i, j| value(i, j) - value(0, j));
        Self::new(samples, Storage::Dense(shifted))
    }

    fn new(samples: usize, storage: Storage) -> Self {
        let cell = Cell::new(storage, |storage| match storage {
            Storage::Genotypes(cohort, sources) => {
                let table = sources.iter().map(|source| match source {
                    Source::Variant(id) => cohort.variant(*id).into(),
                    Source::Entries((rows, values)) => Predictor::Sparse(rows, values),
                });
                table.collect()
            }
            Storage::Sparse(starts, (rows, values)) => {
                let column = |at: Range<usize>| Predictor::Sparse(&rows[at.clone()], &values[at]);
                starts.windows(2).map(|ends| column(ends[0]..ends[1])).collect()
            }
            Storage::Dense(matrix) => {
                (0..matrix.ncols()).map(|j| Predictor::Dense(matrix.col_as_slice(j))).collect()
            }
        });
        Self { samples, cell }
    }

    #[inline]
    pub fn columns(&self) -> &[Predictor<'_>] {
        self.cell.borrow_dependent()
    }
}

/// The count d of a set of variants' minor alleles, as `2 (d - least) / (most - least)`.
pub struct Collapsed {
    /// The column, up to a constant.
    pub entries: Entries,
    /// Its value for one allele.
    pub per_allele: f64,
    /// Half its mean.
    pub frequency: f64,
}

pub fn collapse(cohort: &Cohort, sets: &[&[u32]]) -> Vec<Collapsed> {
    let scratch = || vec![0.0; cohort.genotypes().samples()];
    let collapsed = sets.par_iter().map_init(scratch, |counts, ids| {
        let mut rows = Vec::new();
        for &id in *ids {
            cohort.variant(id).for_each(|sample, value| {
                if cohort.analyses(sample) {
                    rows.extend((counts[sample] == 0.0).then_some(sample as u32));
                    counts[sample] += value;
                }
            });
        }
        rows.sort_unstable();
        rows.dedup();
        let values: Vec<f64> =
            rows.iter().map(|&row| std::mem::take(&mut counts[row as usize])).collect();
        let seen = values.iter().copied().chain((rows.len() < cohort.size()).then_some(0.0));
        let least = seen.clone().fold(f64::INFINITY, f64::min);
        let range = seen.fold(least, f64::max) - least;
        let per_allele = if range > 0.0 { 2.0 / range } else { 0.0 };
        let mean = values.iter().sum::<f64>() / cohort.size() as f64;
        let values = values.iter().map(|value| value * per_allele).collect();
        Collapsed {
            entries: (rows, values),
            per_allele,
            frequency: (mean - least) * per_allele / 2.0,
        }
    });
    collapsed.collect()
}
