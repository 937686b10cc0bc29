//! A trait's regression model. Terms are numbered in the order they stand in it.

use std::sync::Arc;

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;

use super::cohort::PyCohort;
use super::runtime::Runtime;
use super::{Array, to_matrix, to_vec};
use crate::design::{Metric, Model, Null, Pairs};
use crate::numeric::linalg::Matrix;
use crate::screen::{drivers, entry};

#[pyclass(frozen, name = "Metric")]
pub struct PyMetric(pub Arc<Metric>);

#[pymethods]
impl PyMetric {
    #[new]
    fn new(
        diagonal: PyReadonlyArray1<f64>,
        families: Vec<(PyReadonlyArray2<u32>, PyReadonlyArray3<f64>)>,
    ) -> PyResult<Self> {
        let mut metric = Metric::diagonal_of(&to_vec(&diagonal));
        for (members, blocks) in &families {
            let size = members.as_array().ncols();
            for (own, block) in
                members.as_slice()?.chunks(size).zip(blocks.as_slice()?.chunks(size * size))
            {
                metric.add_family(own, block);
            }
        }
        Ok(Self(Arc::new(metric)))
    }
}

#[pyclass(name = "Model")]
pub struct PyModel(pub Model);

#[pymethods]
impl PyModel {
    #[new]
    fn new(
        cohort: &PyCohort,
        metric: &PyMetric,
        basis: PyReadonlyArray2<f64>,
        residual: PyReadonlyArray1<f64>,
        chances: Option<PyReadonlyArray1<f64>>,
    ) -> Self {
        let (basis, residual, chances) =
            (to_matrix(&basis), to_vec(&residual), chances.as_ref().map(to_vec));
        let null = Null::new(cohort.0.clone(), metric.0.clone(), basis, residual, chances);
        Self(Model::new(Arc::new(null)))
    }

    fn empty(&self) -> Self {
        Self(Model::new(self.0.null.clone()))
    }

    #[getter]
    fn df(&self) -> f64 {
        self.0.view(None).fit.df
    }

    #[getter]
    fn unexplained(&self) -> f64 {
        self.0.view(None).fit.mean_square() / self.0.null.fit.mean_square()
    }

    fn residual<'py>(&self, py: Python<'py>) -> Array<'py, f64> {
        let residual = self.0.view(None).residual_with(&Matrix::zeros(self.0.rank(), 0));
        residual.col_as_slice(0).to_vec().into_pyarray(py)
    }

    fn add(&mut self, py: Python, runtime: &Runtime, variants: Vec<u32>) -> PyResult<()> {
        runtime.run(py, |control| control.advance(0).map(|()| entry::add(&mut self.0, &variants)))
    }

    fn add_whole(&mut self, py: Python, runtime: &Runtime, variants: Vec<u32>) -> PyResult<()> {
        runtime.run(py, |control| control.advance(0).map(|()| entry::whole(&mut self.0, &variants)))
    }

    fn truncate(&mut self, terms: usize) {
        self.0.truncate(terms);
    }

    fn drivers(
        &self,
        py: Python,
        runtime: &Runtime,
        variants: Vec<u32>,
        without: Option<usize>,
    ) -> PyResult<Vec<u32>> {
        runtime.run(py, |_| {
            let view = self.0.view(without);
            let summary = view.calibrated(view.summary(&variants, Pairs::All), &variants);
            Ok(drivers::select(&summary).chosen.into_iter().map(|j| variants[j]).collect())
        })
    }

    fn effects(
        &self,
        py: Python,
        runtime: &Runtime,
        variants: Vec<u32>,
        without: Option<usize>,
    ) -> PyResult<Vec<(f64, f64)>> {
        runtime.run(py, |_| Ok(self.0.view(without).effects(&variants)))
    }
}
