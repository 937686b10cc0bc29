//! Scans of a trait's candidates.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use rayon::prelude::*;

use super::model::PyModel;
use super::runtime::Runtime;
use super::{Array, to_vec};
use crate::screen::Screen;

#[pyclass(frozen, name = "Screen")]
pub struct PyScreen(Screen);

#[pymethods]
impl PyScreen {
    #[new]
    fn new(
        variants: PyReadonlyArray1<u32>,
        starts: PyReadonlyArray1<usize>,
        masks: PyReadonlyArray1<u64>,
    ) -> Self {
        Self(Screen::new(to_vec(&variants), to_vec(&starts), to_vec(&masks)))
    }

    fn scan<'py>(
        &self,
        py: Python<'py>,
        runtime: &Runtime,
        model: &PyModel,
        genes: (usize, usize),
        skip: Vec<usize>,
        seed: u64,
    ) -> PyResult<(Array<'py, f64>, Array<'py, bool>)> {
        let scan = runtime
            .run(py, |control| self.0.scan(&model.0, genes.0..genes.1, &skip, seed, control))?;
        Ok((scan.evidence.into_pyarray(py), scan.exact.into_pyarray(py)))
    }

    fn exact(
        &self,
        py: Python,
        runtime: &Runtime,
        model: &PyModel,
        queries: Vec<(usize, Option<usize>)>,
    ) -> PyResult<Vec<f64>> {
        runtime.run(py, |control| {
            let whole = model.0.view(None);
            let answer = |&(gene, without)| match without {
                None => self.0.exact(&whole, gene),
                term => self.0.exact(&model.0.view(term), gene),
            };
            let queries = queries.par_iter().with_max_len(1);
            queries.map(|query| control.advance(0).map(|()| answer(query))).collect()
        })
    }

    fn rough(
        &self,
        py: Python,
        runtime: &Runtime,
        model: &PyModel,
        genes: Vec<usize>,
        terms: Vec<Option<usize>>,
    ) -> PyResult<Vec<Vec<f64>>> {
        runtime.run(py, |control| {
            let without = |&term| self.0.rough(&model.0.view(term), &genes, control);
            terms.par_iter().map(without).collect()
        })
    }
}
