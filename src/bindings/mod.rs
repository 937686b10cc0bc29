//! The private Python module `raresieve._core`. Its stub is `python/raresieve/_core.pyi`.

// PyO3 hands over arguments by value.
#![allow(clippy::needless_pass_by_value)]

mod assoc;
mod cohort;
mod genotypes;
mod model;
mod path;
mod pickled;
mod predictors;
mod ranking;
mod readers;
mod runtime;
mod screen;

use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::numeric::linalg::Matrix;

// It takes memory from the system in huge pages, and a run touches hundreds of megabytes once.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Array<'py, T> = Bound<'py, PyArray1<T>>;

fn to_vec<T: numpy::Element + Copy>(array: &PyReadonlyArray1<T>) -> Vec<T> {
    array.as_array().to_vec()
}

fn from_matrix<'py>(py: Python<'py>, matrix: &Matrix) -> Bound<'py, PyArray2<f64>> {
    Array2::from_shape_fn(matrix.shape(), |(i, k)| matrix[(i, k)]).into_pyarray(py)
}

fn to_matrix(array: &PyReadonlyArray2<f64>) -> Matrix {
    let array = array.as_array();
    Matrix::from_fn(array.nrows(), array.ncols(), |i, k| array[(i, k)])
}

/// Set k is `variants[starts[k]..starts[k + 1]]`.
fn split<'a, T>(variants: &'a [T], starts: &[usize]) -> Vec<&'a [T]> {
    starts.windows(2).map(|ends| &variants[ends[0]..ends[1]]).collect()
}

#[pymodule]
mod _core {
    use numpy::{IntoPyArray, PyReadonlyArray1};
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        assoc::PyTester, assoc::chi_square_of, assoc::deflate, cohort::PyCohort,
        genotypes::PyGenotypes, model::PyMetric, model::PyModel, path::PyPath,
        predictors::PyPredictors, predictors::PyScaled, ranking::PyRanking, readers::read_bgen,
        readers::read_vcf, runtime::Runtime, screen::PyScreen,
    };
    use crate::numeric::tail;

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const MAX_SAMPLES: usize = crate::genotype::MAX_SAMPLES;

    #[pymodule_export]
    const BATCH: usize = crate::control::BATCH;

    /// Here so that a run need not wait for SciPy to load.
    #[pyfunction]
    fn normal_quantiles<'py>(py: Python<'py>, p: PyReadonlyArray1<f64>) -> super::Array<'py, f64> {
        p.as_array().mapv(tail::normal_quantile).into_pyarray(py)
    }
}
