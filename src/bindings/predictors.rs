//! The columns of penalized fits.

use std::sync::Arc;

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::cohort::PyCohort;
use super::model::PyMetric;
use super::runtime::Runtime;
use super::{Array, split, to_vec};
use crate::design::{Predictors, Scaled, Source, collapse, sample_vector};

#[pyclass(frozen, name = "Predictors")]
pub struct PyPredictors(Arc<Predictors>);

#[pymethods]
impl PyPredictors {
    #[staticmethod]
    fn from_genotypes<'py>(
        py: Python<'py>,
        runtime: &Runtime,
        cohort: &PyCohort,
        variants: PyReadonlyArray1<u32>,
        starts: PyReadonlyArray1<usize>,
        collapsed: PyReadonlyArray1<bool>,
    ) -> PyResult<(Self, Array<'py, f64>, Array<'py, f64>)> {
        let sets = split(variants.as_slice()?, starts.as_slice()?);
        let flagged = sets.into_iter().zip(collapsed.as_slice()?);
        let (predictors, per_allele, frequencies) = runtime.run(py, |_| {
            let sums: Vec<_> =
                flagged.clone().filter(|(_, sum)| **sum).map(|(ids, _)| ids).collect();
            let sums = collapse(&cohort.0, &sums);
            let (per_allele, frequencies): (Vec<_>, Vec<_>) =
                sums.iter().map(|sum| (sum.per_allele, sum.frequency)).unzip();
            let mut sums = sums.into_iter().map(|sum| Source::Entries(sum.entries));
            let sources = flagged.map(|(ids, &sum)| {
                if sum { sums.next().expect("one for each flag") } else { Source::Variant(ids[0]) }
            });
            Ok((
                Predictors::from_genotypes(cohort.0.clone(), sources.collect()),
                per_allele,
                frequencies,
            ))
        })?;
        Ok((Self(Arc::new(predictors)), per_allele.into_pyarray(py), frequencies.into_pyarray(py)))
    }

    #[staticmethod]
    fn from_sparse(
        samples: usize,
        starts: PyReadonlyArray1<usize>,
        rows: PyReadonlyArray1<u32>,
        values: PyReadonlyArray1<f64>,
    ) -> Self {
        let entries = (to_vec(&rows), to_vec(&values));
        Self(Arc::new(Predictors::from_sparse(samples, to_vec(&starts), entries)))
    }

    #[staticmethod]
    fn from_dense(matrix: PyReadonlyArray2<f64>, columns: PyReadonlyArray1<usize>) -> Self {
        let (matrix, columns) = (matrix.as_array(), columns.as_array());
        let value = |i, j| matrix[(i, columns[j])];
        Self(Arc::new(Predictors::from_dense(matrix.nrows(), columns.len(), value)))
    }

    fn times<'py>(
        &self,
        py: Python<'py>,
        columns: PyReadonlyArray1<u32>,
        coefficients: PyReadonlyArray1<f64>,
    ) -> Array<'py, f64> {
        let mut sums = sample_vector(self.0.samples, 0);
        for (&column, &coefficient) in columns.as_array().iter().zip(coefficients.as_array()) {
            self.0.columns()[column as usize].add_to(sums.col_as_slice_mut(0), coefficient, None);
        }
        sums.col_as_slice(0)[..self.0.samples].to_vec().into_pyarray(py)
    }
}

#[pyclass(frozen, name = "Scaled")]
pub struct PyScaled(pub Arc<Scaled>);

#[pymethods]
impl PyScaled {
    #[new]
    fn new(
        py: Python,
        runtime: &Runtime,
        predictors: &PyPredictors,
        metric: &PyMetric,
        standardize: bool,
    ) -> PyResult<Self> {
        runtime.run(py, |_| {
            Ok(Self(Arc::new(Scaled::new(predictors.0.clone(), metric.0.clone(), standardize))))
        })
    }

    fn varying<'py>(&self, py: Python<'py>) -> Array<'py, bool> {
        self.0.variances.iter().map(|&v| v > 0.0).collect::<Vec<_>>().into_pyarray(py)
    }
}
