//! The private Python module `raresieve._core`. Its stub is `python/raresieve/_core.pyi`.

// PyO3 hands over arguments by value.
#![allow(clippy::needless_pass_by_value)]

mod cohort;
mod genotypes;
mod model;
mod runtime;
mod screen;

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

// It takes memory from the system in huge pages, and a run touches hundreds of megabytes once.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Array<'py, T> = Bound<'py, PyArray1<T>>;

fn to_vec<T: numpy::Element + Copy>(array: &PyReadonlyArray1<T>) -> Vec<T> {
    array.as_array().to_vec()
}

#[pymodule]
mod _core {
    use numpy::{IntoPyArray, PyReadonlyArray1};
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        cohort::PyCohort, genotypes::PyGenotypes, model::PyModel, runtime::Runtime,
        screen::PyScreen,
    };
    use crate::numeric::tail;

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    /// Here so that a run need not wait for SciPy to load.
    #[pyfunction]
    fn normal_quantiles<'py>(py: Python<'py>, p: PyReadonlyArray1<f64>) -> super::Array<'py, f64> {
        p.as_array().mapv(tail::normal_quantile).into_pyarray(py)
    }
}
