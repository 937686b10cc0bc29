//! A penalized path, which Python leads from one lambda to the next.

use numpy::ndarray::ArrayView1;
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::predictors::PyScaled;
use super::runtime::Runtime;
use super::{Array, to_matrix, to_vec};
use crate::control::Control;
use crate::error::Result;
use crate::numeric::linalg::MatrixRef;
use crate::penalty::{Bilevel, Family, Group, Penalty, Separable, Shape, SparseGroup, Terms};
use crate::solver::{Logistic, Regression, Solution, Solver, Squared, Tilt, entry_points};

/// With the RSS or deviance, and convergence.
type Fitted = (Solution, f64, bool);
type Step<'py> = (Array<'py, u32>, Array<'py, f64>, f64, f64, Vec<f64>, bool);

/// A solver with any loss and penalty.
trait Path: Send + Sync {
    fn largest(&self) -> f64;
    fn step(&mut self, lambda: f64, limits: (f64, usize), control: &Control) -> Result<Fitted>;
    fn entry_points(&self, residuals: MatrixRef, control: &Control) -> Result<Vec<f64>>;
}

impl<L: Regression, P: Penalty> Path for Solver<L, P> {
    fn largest(&self) -> f64 {
        self.largest
    }

    fn step(&mut self, lambda: f64, limits: (f64, usize), control: &Control) -> Result<Fitted> {
        let converged = self.fit(lambda, limits.0, limits.1, control)?;
        Ok((self.solution(), 2.0 * self.loss.scaled().size * self.loss.value(), converged))
    }

    fn entry_points(&self, residuals: MatrixRef, control: &Control) -> Result<Vec<f64>> {
        entry_points::find(self.loss.scaled(), &self.penalty, residuals, control)
    }
}

/// The null model: its basis, its residual or log odds, and a binary trait's cases.
#[derive(FromPyObject)]
struct Start<'py>(
    PyReadonlyArray2<'py, f64>,
    PyReadonlyArray1<'py, f64>,
    Option<PyReadonlyArray1<'py, f64>>,
);

/// Each column's part, and a row for each part: what it adds to the weighted residual.
#[derive(FromPyObject)]
struct Parts<'py>(PyReadonlyArray1<'py, u32>, PyReadonlyArray2<'py, f64>);

#[derive(FromPyObject)]
enum Description<'py> {
    Named(String),
    ElasticNet(f64),
    SparseGroup(PyReadonlyArray1<'py, f64>, PyReadonlyArray2<'py, f64>),
}

enum Choice {
    Group(Shape),
    Bilevel(Family),
    ElasticNet(f64),
    SparseGroup(Terms),
}

impl Choice {
    fn solver<L: Regression + 'static>(
        self,
        loss: L,
        starts: Vec<usize>,
        control: &Control,
    ) -> Result<PyPath> {
        let scaled = loss.scaled().clone();
        Ok(PyPath(match self {
            Self::Group(shape) => {
                Box::new(Solver::new(loss, Group::new(shape, L::BOUND, &scaled, starts, control)?))
            }
            Self::Bilevel(family) => {
                Box::new(Solver::new(loss, Bilevel::new(family, &scaled, &starts)))
            }
            Self::ElasticNet(alpha) => {
                Box::new(Solver::new(loss, Separable::elastic_net(scaled.moments.len(), alpha)))
            }
            Self::SparseGroup(terms) => {
                Box::new(Solver::new(loss, SparseGroup::new(scaled, starts, terms)))
            }
        }))
    }
}

impl Description<'_> {
    fn choice(self) -> PyResult<Choice> {
        Ok(match self {
            Self::Named(name) => match name.as_str() {
                "group-lasso" => Choice::Group(Shape::Lasso),
                "group-mcp" => Choice::Group(Shape::MCP),
                "group-scad" => Choice::Group(Shape::SCAD),
                "composite-mcp" => Choice::Bilevel(Family::CompositeMcp),
                "gel" => Choice::Bilevel(Family::Exponential),
                _ => return Err(PyValueError::new_err(name)),
            },
            Self::ElasticNet(alpha) => Choice::ElasticNet(alpha),
            Self::SparseGroup(genes, columns) => {
                let columns = columns.as_slice()?.as_chunks().0.to_vec();
                Choice::SparseGroup(Terms { genes: to_vec(&genes), columns })
            }
        })
    }
}

#[pyclass(name = "Path")]
pub struct PyPath(Box<dyn Path>);

#[pymethods]
impl PyPath {
    #[new]
    fn new(
        py: Python,
        runtime: &Runtime,
        scaled: &PyScaled,
        starts: PyReadonlyArray1<usize>,
        penalty: Description,
        null: Start,
        parts: Option<Parts>,
    ) -> PyResult<Self> {
        let (scaled, starts, choice) = (scaled.0.clone(), to_vec(&starts), penalty.choice()?);
        let (basis, start, cases) =
            (to_matrix(&null.0), to_vec(&null.1), null.2.as_ref().map(to_vec));
        let parts = parts.map(|Parts(parts, changes)| {
            let padded = |row: ArrayView1<f64>| row.iter().copied().chain([0.0; 16]).collect();
            (to_vec(&parts), changes.as_array().outer_iter().map(padded).collect::<Vec<_>>())
        });
        runtime.run(py, |control| {
            let tilt = parts.map(|(parts, changes)| Tilt::new(&scaled, &parts, &changes));
            let tilt = tilt.unwrap_or_default();
            match cases {
                Some(cases) => choice.solver(
                    Logistic::new(scaled, basis, &cases, &start, tilt),
                    starts,
                    control,
                ),
                None => choice.solver(Squared::new(scaled, basis, &start, tilt), starts, control),
            }
        })
    }

    #[getter]
    fn largest(&self) -> f64 {
        self.0.largest()
    }

    fn fit<'py>(
        &mut self,
        py: Python<'py>,
        runtime: &Runtime,
        lambdas: Vec<f64>,
        tolerance: f64,
        max_passes: usize,
    ) -> PyResult<Vec<Step<'py>>> {
        let fits: Vec<Fitted> = runtime.run(py, |control| {
            control.begin(lambdas.len());
            let fit = |&lambda: &f64| {
                control.advance(1)?;
                self.0.step(lambda, (tolerance, max_passes), control)
            };
            lambdas.iter().map(fit).collect()
        })?;
        let step =
            |(Solution { columns, coefficients, df, coordinates }, rss, converged): Fitted| {
                (
                    columns.into_pyarray(py),
                    coefficients.into_pyarray(py),
                    df,
                    rss,
                    coordinates,
                    converged,
                )
            };
        Ok(fits.into_iter().map(step).collect())
    }

    fn entry_points(
        &self,
        py: Python,
        runtime: &Runtime,
        residuals: PyReadonlyArray2<f64>,
    ) -> PyResult<Vec<f64>> {
        let residuals = residuals.as_array();
        let (samples, count) = residuals.dim();
        let values = residuals.as_standard_layout();
        let values = values.as_slice().expect("in standard layout");
        let residuals = MatrixRef::from_row_major_slice(values, samples, count);
        runtime.run(py, |control| self.0.entry_points(residuals, control))
    }
}
