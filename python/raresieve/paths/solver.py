"""Solving one problem for one trait, at any lambdas in turn."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from raresieve import _core
from raresieve.null_model import Floats, NullModel
from raresieve.options import PathOptions
from raresieve.paths.problems import Indices, Problem
from raresieve.runtime import Run


class Fit(NamedTuple):
    lambda_: float
    #: The columns whose coefficients are not 0, in increasing order.
    columns: Indices
    coefficients: Floats
    #: With the intercept and the covariates.
    df: float
    rss: float
    #: How far the covariates' fit has moved from the null model's, in its basis.
    coordinates: list[float]
    converged: bool


class Solver:
    def __init__(
        self,
        problem: Problem,
        null: NullModel,
        run: Run,
        tol: float,
        max_passes: int = PathOptions.max_passes,
    ) -> None:
        """`tol` is relative to the standard deviation of the null residual."""
        self._runtime, self._rank = run.core, null.basis.shape[1]
        self._limits = tol * float(np.linalg.norm(null.residual)) / null.samples**0.5, max_passes
        standardize = problem.penalty.terms is None
        scaled = _core.Scaled(run.core, problem.predictors, null.weights, standardize)
        penalty = problem.penalty.describe(scaled, problem.starts)
        self._path = _core.Path(
            run.core, scaled, problem.starts, penalty, null.basis, null.residual
        )

    @property
    def largest(self) -> float:
        """The least lambda at which no gene is in."""
        return self._path.largest

    def fit(self, lambdas: Iterable[float]) -> list[Fit]:
        """Each fit starts from the one before it."""
        lambdas = list(map(float, lambdas))
        steps = zip(lambdas, self._path.fit(self._runtime, lambdas, *self._limits), strict=True)
        return [
            Fit(lambda_, columns, coefficients, df + self._rank, rss, moved, converged)
            for lambda_, (columns, coefficients, df, rss, moved, converged) in steps
        ]

    def entry_points(self, residuals: Floats) -> Floats:
        """`largest` for each column of whitened null residuals. Ask before any fit."""
        return np.array(self._path.entry_points(self._runtime, residuals))


def lambda_grid(
    largest: float, samples: int, columns: int, count: int = 100, min_ratio: float | None = None
) -> Floats:
    min_ratio = min_ratio or (1e-4 if samples > columns else 0.05)
    return largest * np.geomspace(1, min_ratio, count)
