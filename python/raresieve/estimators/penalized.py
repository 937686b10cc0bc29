"""One fit of a penalized path: at a given lambda, or as `select` chooses it."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from raresieve.errors import InputError
from raresieve.estimators.base import (
    Classifier,
    Data,
    Fitted,
    GeneModel,
    Regressor,
    as_dosages,
    from_dosages,
)
from raresieve.methods.fit_path import Regression, descend
from raresieve.null_model import NullModel
from raresieve.options import Criterion, Numbers, PathOptions, Penalty, SelectOptions
from raresieve.paths.choice import Walk
from raresieve.paths.problems import Problem
from raresieve.paths.solver import Fit, Solver
from raresieve.runtime import Run, log, running

# The factor between the lambdas that lead down to a given one, and the most that there are.
_RATIO, _MAX_STEPS = 0.9, 100


@dataclass(repr=False, eq=False, kw_only=True)
class _OnPath(GeneModel):
    alpha: float | None = None
    size: int | None = None
    criterion: Criterion = "perm"
    tol: float = PathOptions.tol

    def _fit_with(self, data: Data, **penalty: Any) -> Fitted:
        family: Any = "binomial" if data.binary else "gaussian"
        options = PathOptions(family=family, tol=self.tol, threads=self.threads, **penalty)
        if self.alpha is not None and (self.size or not 0 < self.alpha < math.inf):
            raise InputError("alpha must be a number over 0, and cannot be given with size")
        if self.alpha is None and options.penalty == "ridge":
            raise InputError("ridge keeps every gene, so no criterion can choose it; give alpha")
        genes = pl.Series(list(map(str, data.genes)))
        with running(self.threads) as run:
            regression = Regression(
                data.variants, data.trait, genes, data.covariates, options, run, fill=True
            )
            # With a residual of variance 1, the trait's units change no selection.
            problem, null = regression.problem, regression.null
            scale = 1.0 if data.binary else float(null.residual.std())
            null = replace(null, residual=null.residual / scale)
            if self.alpha is None:
                fit = self._choose(problem, null, run)
            else:
                fit = _fit_at(Solver(problem, null, run, self.tol), self.alpha / scale)
        unscaled = fit._replace(
            coefficients=scale * fit.coefficients, coordinates=[scale * x for x in fit.coordinates]
        )
        path = regression.path([unscaled])
        self.alpha_, self.converged_ = scale * fit.lambda_, fit.converged
        coef, covariate_coef = path.coef.toarray()[:, 0], np.zeros(data.covariates.shape[1])
        covariate_coef[regression.kept] = path.covariate_coef[:, 0]
        selected = list(dict.fromkeys(data.genes[k] for k in np.flatnonzero(coef)))
        return Fitted(coef, path.means, covariate_coef, path.intercept[0], selected)

    def _choose(self, problem: Problem, null: NullModel, run: Run) -> Fit:
        rule: Any = {"criterion": self.criterion} if self.size is None else {"size": self.size}
        options = SelectOptions(method="penalized", seed=self.seed, **rule)
        walk = Walk(problem, null, problem.starts.size - 1, run)
        # `select` takes the samples in the order of their IDs, which are the rows' numbers as text.
        order = np.argsort(np.arange(null.samples).astype(str))
        choice = walk.choose(options, order, problem.scales.size)
        if choice.at_end:
            log.warning("the choice is the last fit of the path (%s)", choice.ending)
        return choice.fit


def _fit_at(solver: Solver, goal: float) -> Fit:
    top = solver.largest if goal < solver.largest < math.inf else goal
    steps = min(math.ceil(math.log(goal / top, _RATIO)), _MAX_STEPS)
    for fit in descend(solver, np.geomspace(goal, top, steps + 1)[::-1]):
        last = fit
    if last.lambda_ > goal:
        log.warning("the fit separates the cases from the controls, and stopped at a larger alpha")
    if not last.converged:
        log.warning("the fit did not converge; give a larger alpha or tol")
    return last


@dataclass(repr=False, eq=False, kw_only=True)
class _Penalized(_OnPath):
    penalty: Penalty = "group-lasso"
    l1_ratio: float = PathOptions.alpha
    orthonormalize: bool = True

    def _fit(self, data: Data) -> Fitted:
        # A grid over penalties also sets the parameters that some of them lack.
        if self.penalty in ("elastic-net", "sparse-group-lasso"):
            if not 0 < self.l1_ratio <= 1:
                raise InputError("l1_ratio must be over 0 and at most 1")
            return self._fit_with(data, penalty=self.penalty, alpha=self.l1_ratio)
        whole = self.orthonormalize or self.penalty != "group-lasso"
        return self._fit_with(data, penalty=self.penalty, orthonormalize=whole)


@dataclass(repr=False, eq=False, kw_only=True)
class _Perc(_OnPath):
    tau: float = PathOptions.tau
    ratio: Numbers = (1, 1, 1)

    def _fit(self, data: Data) -> Fitted:
        dosages, *scaling = as_dosages(data.variants)
        data = data._replace(variants=dosages)
        fitted = self._fit_with(data, penalty="perc", tau=self.tau, ratio=self.ratio)
        return from_dosages(fitted, *scaling)


@dataclass(repr=False, eq=False, kw_only=True)
class GroupPenalized(Regressor, _Penalized):
    """A penalized regression on genes, with any `penalty` of `raresieve.fit_path`.

    `groups` has each column's gene, and `covariates` names the columns of X that are not penalized.
    `alpha` is lambda. Without it, `size` genes are taken, or else `criterion` chooses. `l1_ratio`
    is the lasso's share of a mixed penalty. A trait with two values is fitted as binary, unless
    `family` is `gaussian`. A fit has `coef_`, `intercept_`, `alpha_` and the genes `selected_`.
    """


class GroupPenalizedClassifier(Classifier, _Penalized):
    """`GroupPenalized` for cases and controls, with `predict_proba`."""


@dataclass(repr=False, eq=False, kw_only=True)
class PeRC(Regressor, _Perc):
    """PeRC (Ayers and Cordell 2014): a gene's variants with a MAF under `tau` share an effect.

    `alpha` is kappa, and `ratio` divides it among the group, lasso and ridge terms. The rest is as
    in `GroupPenalized`.
    """


class PeRCClassifier(Classifier, _Perc):
    """`PeRC` for cases and controls, with `predict_proba`."""
