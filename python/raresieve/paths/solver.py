"""Solving one problem for one trait, at any lambdas in turn."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from raresieve import _core
from raresieve.logistic import deviance
from raresieve.null_model import NullModel
from raresieve.options import PathOptions
from raresieve.paths.problems import Indices, Problem
from raresieve.runtime import Run
from raresieve.weights import Floats, Weights

# A logistic fit is saturated under this share of the null deviance.
_SATURATED = 0.01


class Fit(NamedTuple):
    lambda_: float
    #: The columns whose coefficients are not 0, in increasing order.
    columns: Indices
    coefficients: Floats
    #: With the intercept and the covariates.
    df: float
    #: The RSS, or a binary trait's deviance.
    loss: float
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
        start: tuple[Floats, Floats | None]
        if null.risks:
            metric, start = (
                Weights(null.included.astype(float)),
                (null.risks.log_odds, null.risks.cases),
            )
            own = null.included
            self._least_loss = _SATURATED * deviance(
                null.risks.cases[own], null.risks.log_odds[own]
            )
        else:
            metric, start, self._least_loss = null.weights, (null.residual, None), -np.inf
            tol *= float(np.sqrt(null.residual @ null.weighted_residual / null.samples))
        self._limits = tol, max_passes
        scaled = _core.Scaled(
            run.core, problem.predictors, metric.core, problem.penalty.terms is None
        )
        penalty, parts = problem.penalty.describe(scaled, problem.starts), None
        if null.parts:
            changes = (
                np.array([part.weighted_residual for part in null.parts]) - null.weighted_residual
            )
            parts = null.parts_of(problem.variants[problem.bounds[:-1]]), changes
        self._path = _core.Path(
            run.core, scaled, problem.starts, penalty, (null.basis, start[0], start[1]), parts
        )

    def is_saturated(self, fit: Fit) -> bool:
        """Such a logistic fit all but separates the cases from the controls."""
        return fit.loss < self._least_loss

    @property
    def largest(self) -> float:
        """The least lambda at which no gene is in."""
        return self._path.largest

    def fit(self, lambdas: Iterable[float]) -> list[Fit]:
        """Each fit starts from the one before it."""
        lambdas = list(map(float, lambdas))
        steps = zip(lambdas, self._path.fit(self._runtime, lambdas, *self._limits), strict=True)
        return [
            Fit(lambda_, columns, coefficients, df + self._rank, loss, moved, converged)
            for lambda_, (columns, coefficients, df, loss, moved, converged) in steps
        ]

    def entry_points(self, residuals: Floats) -> Floats:
        """`largest` for each column of weighted null residuals. Ask before any fit."""
        return np.array(self._path.entry_points(self._runtime, residuals))


def lambda_grid(
    largest: float, samples: int, columns: int, count: int = 100, min_ratio: float | None = None
) -> Floats:
    min_ratio = min_ratio or (1e-4 if samples > columns else 0.05)
    return largest * np.geomspace(1, min_ratio, count)
