//! A trait's regression model. Terms are numbered in the order they stand in it.

use std::sync::Arc;

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::cohort::PyCohort;
use super::runtime::Runtime;
use super::{to_matrix, to_vec};
use crate::design::{Model, Null, Pairs};
use crate::screen::{drivers, entry};

#[pyclass(name = "Model")]
pub struct PyModel(pub Model);

#[pymethods]
impl PyModel {
    #[new]
    fn new(
        cohort: &PyCohort,
        weights: PyReadonlyArray1<f64>,
        basis: PyReadonlyArray2<f64>,
        residual: PyReadonlyArray1<f64>,
    ) -> Self {
        let null =
            Null::new(cohort.0.clone(), to_vec(&weights), to_matrix(&basis), to_vec(&residual));
        Self(Model::new(Arc::new(null)))
    }

    #[getter]
    fn df(&self) -> f64 {
        self.0.view(None).fit.df
    }

    fn add(&mut self, py: Python, runtime: &Runtime, variants: Vec<u32>) -> PyResult<()> {
        runtime.run(py, |control| control.advance(0).map(|()| entry::add(&mut self.0, &variants)))
    }

    fn add_whole(&mut self, py: Python, runtime: &Runtime, variants: Vec<u32>) -> PyResult<()> {
        runtime.run(py, |control| control.advance(0).map(|()| entry::whole(&mut self.0, &variants)))
    }

    fn remove(&mut self, py: Python, runtime: &Runtime, term: usize) -> PyResult<()> {
        runtime.run(py, |control| self.0.remove(term, control))
    }

    fn drivers(
        &self,
        py: Python,
        runtime: &Runtime,
        variants: Vec<u32>,
        without: Option<usize>,
    ) -> PyResult<Vec<u32>> {
        runtime.run(py, |_| {
            let summary = self.0.view(without).summary(&variants, Pairs::All);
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
        runtime.run(py, |_| Ok(self.0.view(without).summary(&variants, Pairs::None).effects()))
    }
}
