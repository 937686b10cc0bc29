//! Tests of single genes and variants.

use std::f64::consts::LN_10;

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rayon::prelude::*;

use super::model::PyModel;
use super::runtime::Runtime;
use super::{Array, split, to_vec};
use crate::assoc::{Answer, Method, Test, Tester};
use crate::numeric::tail;

type Columns<'py> = ([Array<'py, f64>; 3], Array<'py, u8>);

fn columns<'py>(py: Python<'py>, answers: &[Answer]) -> Columns<'py> {
    let fields: [fn(&Answer) -> f64; 3] =
        [|a| 0.0 - a.ln_p / LN_10, |a| a.effect.0, |a| a.effect.1];
    let methods: Vec<u8> = answers.iter().map(|answer| answer.method as u8).collect();
    (
        fields.map(|field| answers.iter().map(field).collect::<Vec<_>>().into_pyarray(py)),
        methods.into_pyarray(py),
    )
}

fn parse(name: &str) -> PyResult<Test> {
    Ok(match name {
        "burden" => Test::Burden,
        "skat" => Test::Skat,
        "skato" => Test::Skato,
        "calpha" => Test::Calpha,
        "skat-mb" => Test::SkatMb,
        "acatv" => Test::Acatv,
        "acato" => Test::Acato,
        "cast" => Test::Cast,
        "granvil" => Test::Granvil,
        "vt" => Test::Vt,
        "cmc" => Test::Cmc,
        "wss" => Test::Wss,
        _ => return Err(PyValueError::new_err(name.to_owned())),
    })
}

#[pyclass(frozen, name = "Tester")]
pub struct PyTester(Tester);

#[pymethods]
impl PyTester {
    #[new]
    fn new(empty: &PyModel, raw_residual: PyReadonlyArray1<f64>) -> Self {
        Self(Tester::new(empty.0.null.clone(), &to_vec(&raw_residual)))
    }

    #[staticmethod]
    fn methods() -> Vec<&'static str> {
        Method::NAMES.to_vec()
    }

    fn genes<'py>(
        &self,
        py: Python<'py>,
        runtime: &Runtime,
        genes: (PyReadonlyArray1<u32>, PyReadonlyArray1<usize>),
        tests: Vec<String>,
        weights: PyReadonlyArray1<f64>,
        seed: u64,
    ) -> PyResult<Columns<'py>> {
        let starts = genes.1.as_slice()?;
        let (genes, weights) =
            (split(genes.0.as_slice()?, starts), split(weights.as_slice()?, starts));
        let tests: Vec<Test> = tests.iter().map(|name| parse(name)).collect::<PyResult<_>>()?;
        Ok(columns(
            py,
            &runtime.run(py, |control| self.0.genes(&genes, &tests, &weights, seed, control))?,
        ))
    }

    fn variants<'py>(
        &self,
        py: Python<'py>,
        runtime: &Runtime,
        ids: PyReadonlyArray1<u32>,
    ) -> PyResult<Columns<'py>> {
        let ids = ids.as_slice()?;
        Ok(columns(py, &runtime.run(py, |control| self.0.variants(ids, control))?))
    }
}

#[pyfunction]
pub fn chi_square_of(log10p: f64) -> f64 {
    tail::chi_square_quantile(-log10p * LN_10)
}

#[pyfunction]
pub fn deflate<'py>(
    py: Python<'py>,
    runtime: &Runtime,
    log10p: PyReadonlyArray1<f64>,
    inflation: f64,
) -> PyResult<Array<'py, f64>> {
    let values = log10p.as_slice()?;
    let corrected = |&value: &f64| 0.0 - tail::chi_square(chi_square_of(value) / inflation) / LN_10;
    Ok(runtime
        .run(py, |_| Ok(values.par_iter().map(corrected).collect::<Vec<_>>()))?
        .into_pyarray(py))
}
