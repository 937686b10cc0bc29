//! The screen of group ISIS.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::model::PyModel;
use super::runtime::Runtime;
use super::split;
use crate::penalty::Shape;
use crate::screen::{Ranking, Within};

#[pyclass(frozen, name = "Ranking")]
pub struct PyRanking(Ranking);

#[pymethods]
impl PyRanking {
    #[new]
    fn new(
        py: Python,
        runtime: &Runtime,
        model: &PyModel,
        variants: PyReadonlyArray1<u32>,
        starts: PyReadonlyArray1<usize>,
        within: (String, usize, bool),
    ) -> PyResult<Self> {
        let genes = split(variants.as_slice()?, starts.as_slice()?);
        let (name, limit, size_correction) = within;
        let shape = match name.as_str() {
            "lasso" => Some(Shape::Lasso),
            "scad" => Some(Shape::SCAD),
            _ => None,
        };
        let within = Within { limit, shape, size_correction };
        runtime.run(py, |control| Ranking::new(&model.0.null, &genes, within, control)).map(Self)
    }

    fn best(
        &self,
        py: Python,
        runtime: &Runtime,
        model: &PyModel,
        skip: Vec<usize>,
        count: usize,
        seed: u64,
    ) -> PyResult<Vec<(usize, f64, Vec<u32>)>> {
        let best = runtime.run(py, |control| self.0.best(&model.0, &skip, count, seed, control))?;
        Ok(best.into_iter().map(|ranked| (ranked.gene, ranked.score, ranked.variants)).collect())
    }
}
