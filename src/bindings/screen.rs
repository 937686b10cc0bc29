//! Scans of a trait's candidates.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use rayon::prelude::*;

use super::model::PyModel;
use super::runtime::Runtime;
use super::{Array, to_vec};
use crate::screen::{Scan, Screen};

type ScanArrays<'py> = (Array<'py, f64>, Array<'py, bool>);

fn arrays(py: Python<'_>, scan: Scan) -> ScanArrays<'_> {
    (scan.evidence.into_pyarray(py), scan.exact.into_pyarray(py))
}

#[pyclass(frozen, name = "Screen")]
pub struct PyScreen(Screen);

#[pymethods]
impl PyScreen {
    #[staticmethod]
    fn start<'py>(
        py: Python<'py>,
        runtime: &Runtime,
        empty: &PyModel,
        variants: PyReadonlyArray1<u32>,
        starts: PyReadonlyArray1<usize>,
        masks: PyReadonlyArray1<u64>,
    ) -> PyResult<(Self, ScanArrays<'py>)> {
        let (variants, starts, masks) = (to_vec(&variants), to_vec(&starts), to_vec(&masks));
        let (screen, scan) =
            runtime.run(py, |control| Screen::new(&empty.0, variants, starts, masks, control))?;
        Ok((Self(screen), arrays(py, scan)))
    }

    fn scan<'py>(
        &self,
        py: Python<'py>,
        runtime: &Runtime,
        model: &PyModel,
        skip: Vec<usize>,
        seed: u64,
    ) -> PyResult<ScanArrays<'py>> {
        Ok(arrays(py, runtime.run(py, |control| self.0.scan(&model.0, &skip, seed, control))?))
    }

    fn exact(
        &self,
        py: Python,
        runtime: &Runtime,
        model: &PyModel,
        queries: Vec<(usize, Option<usize>)>,
    ) -> PyResult<Vec<f64>> {
        runtime.run(py, |control| {
            let answer = |&(gene, without)| self.0.exact(&model.0.view(without), gene);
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
