"""`fit_path`: a whole penalized path on any matrix."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, takewhile
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from raresieve import _core, arrays
from raresieve.criteria import Criteria
from raresieve.errors import InputError
from raresieve.genotypes import Genotypes
from raresieve.io.tables import sample_ids
from raresieve.kinship import Kinship
from raresieve.null_model import NullModel, fit_binary_null, fit_null
from raresieve.options import PathOptions, parse_ratio
from raresieve.paths.problems import (
    Indices,
    Penalty,
    Problem,
    Starts,
    genotype_problem,
    perc_problem,
)
from raresieve.paths.solver import Fit, Solver, lambda_grid
from raresieve.runtime import Run, log, running
from raresieve.samples import Roster
from raresieve.traits import is_binary, require_overlap
from raresieve.weights import Floats

_UNGROUPED = ("lasso", "elastic-net", "ridge")
# No lambda sets a ridge fit to 0, so its grid starts this far above the lasso's, as glmnet's does.
_RIDGE_START = 1000
# Lambdas in one call to the core.
_CHUNK = 10
_BY_LAMBDA = (
    "lambdas",
    "coef",
    "intercept",
    "covariate_coef",
    "df",
    "rss",
    "deviance",
    "converged",
)


@dataclass(frozen=True, repr=False)
class Path:
    """Each array's last axis is the lambdas. Coefficients are in the columns' own units."""

    lambdas: Floats
    #: Variants x lambdas.
    coef: sparse.csc_array
    intercept: Floats
    #: A row for each of `covariate_names`, which lacks the constant and collinear ones.
    covariate_coef: Floats
    covariate_names: list[str]
    df: Floats
    #: NaN for the binomial family, as `deviance` is for the Gaussian one.
    rss: Floats
    deviance: Floats
    converged: NDArray[np.bool_]
    samples: int
    #: `end of path`, or `saturated` if a logistic path stopped short of the last lambda.
    ending: str
    #: Of each column of X. A missing value takes it.
    means: Floats
    #: Of the columns of X, if it was a data frame.
    names: list[str] | None
    #: The labels of each covariate that is text.
    levels: dict[str, list[str]]

    def __repr__(self) -> str:
        return f"Path({self.lambdas.size} lambdas, {self.converged.sum()} converged)"

    def predict(self, X: Any, covariates: Any = None) -> Floats:
        """Samples x lambdas: the trait, or for the binomial family its log odds.

        `X` and `covariates` have the columns that they had in the fit.
        """
        arrays.require_same_index(X, covariates)
        samples, count = arrays.shape_of(X)
        if count != self.means.size:
            raise InputError(f"X has {count:,} columns, but the path has {self.means.size:,}")
        if self.names and arrays.column_names(X) not in (None, self.names):
            raise InputError("X has other column names than in the fit, or another order")
        fixed = arrays.encoded_as(covariates, self.covariate_names, self.levels, samples)
        used = np.unique(self.coef.indices)
        columns = arrays.filled(arrays.take_columns(X, used), self.means[used])
        if np.isinf(arrays.stored(columns)).any():
            raise InputError("X holds an infinite value")
        genetic = columns @ self.coef[used].toarray()
        return np.asarray(self.intercept + fixed @ self.covariate_coef + genetic)

    @property
    def aic(self) -> Floats:
        return self._criterion(Criteria.aic)

    @property
    def bic(self) -> Floats:
        return self._criterion(Criteria.bic)

    @property
    def ebic(self) -> Floats:
        return self._criterion(Criteria.ebic)

    def _criterion(self, formula: Callable[[Criteria, float, float], float]) -> Floats:
        binary = bool(np.isnan(self.rss).all())
        criteria = Criteria(self.samples, self.coef.shape[0] + len(self.covariate_names), binary)
        losses = self.deviance if binary else self.rss
        return np.array([formula(criteria, *own) for own in zip(losses, self.df, strict=True)])


@dataclass(frozen=True)
class _Columns:
    problem: Problem
    #: The value of X at which the problem's column is 0.
    origins: Floats
    #: -1 where the problem counts the other allele than X does.
    signs: Floats
    means: Floats


class Regression:
    """The inputs of `fit_path`, checked, as a null model and a penalized problem."""

    def __init__(
        self,
        X: Any,
        y: Any,
        groups: Any,
        covariates: Any,
        options: PathOptions,
        run: Run,
        *,
        kinship: Any = None,
        fill: bool = False,
    ) -> None:
        """With `fill`, NaN takes its column's mean also where `X` is not genotypes."""
        arrays.require_same_index(X, y, covariates)
        matrix = X if isinstance(X, Genotypes) else arrays.numeric_matrix(X)
        samples, count = arrays.shape_of(matrix)
        trait, table = arrays.complete_regression(y, covariates, samples)
        self._centred, dropped = table.independent(np.ones(samples, dtype=bool))
        #: The covariates that are neither constant nor collinear.
        self.kept = [k for k, name in enumerate(table.names) if name not in dropped]
        self._covariate_names = [table.names[k] for k in self.kept]
        self._centres = table.values[:, self.kept].mean(axis=0)
        self._names, self._levels = arrays.column_names(X), arrays.text_levels(covariates, samples)
        self.null = _null(trait, self._centred, self._covariate_names, kinship, options)
        self._columns = _columns(matrix, *arrays.group_columns(groups, count), options, run, fill)
        self.problem = self._columns.problem

    def path(self, fits: Iterable[Fit], ending: str = "end of path") -> Path:
        null, samples = self.null, self.null.samples
        fits, coef = _gather(fits, self._columns)
        design = np.column_stack([np.ones(samples), self._centred])
        fixed = np.linalg.lstsq(design, np.column_stack([null.fitted, null.basis]))[0]
        fixed = fixed[:, :1] + fixed[:, 1:] @ np.transpose([fit.coordinates for fit in fits])
        offsets = self._columns.origins @ coef + self._centres @ fixed[1:]
        losses, none = np.array([fit.loss for fit in fits]), np.full(len(fits), np.nan)
        return Path(
            np.array([fit.lambda_ for fit in fits]),
            coef,
            fixed[0] - offsets,
            fixed[1:].astype(float),
            self._covariate_names,
            np.array([fit.df for fit in fits]),
            none if null.risks else losses,
            losses if null.risks else none,
            np.array([fit.converged for fit in fits]),
            samples,
            ending,
            self._columns.means,
            self._names,
            self._levels,
        )


def fit_path(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    covariates: Any = None,
    kinship: Any = None,
    lambdas: Any = None,
    **options: Any,
) -> Path:
    """Fits `y` on the columns of `X` at each lambda. The keywords are the fields of `PathOptions`.

    `X` is `Genotypes`, or any dense or sparse matrix. `groups` names each column's gene; a column
    with None is a group of one. The covariates and an intercept are not penalized.
    `kinship` is a dense or sparse matrix in the order of the samples.
    """
    settings = PathOptions(**options)
    if groups is None and settings.penalty not in _UNGROUPED:
        raise InputError(f"the penalty {settings.penalty} needs groups: a label for each column")
    with running(settings.threads) as run:
        regression = Regression(X, y, groups, covariates, settings, run, kinship=kinship)
        problem, null = regression.problem, regression.null
        solver = Solver(problem, null, run, settings.tol, settings.max_passes)
        if lambdas is None:
            largest = solver.largest
            if settings.penalty == "ridge":
                lasso = replace(problem, penalty=Penalty("lasso"))
                largest = _RIDGE_START * Solver(lasso, null, run, settings.tol).largest
            if not largest > 0:
                raise InputError("no column of X varies with y, so there is no path")
            shape = null.samples, problem.variants.size
            lambdas = lambda_grid(largest, *shape, settings.n_lambdas, settings.min_ratio)
        lambdas = np.atleast_1d(np.asarray(lambdas, dtype=float))
        if lambdas.ndim > 1 or not lambdas.size or not np.all(np.isfinite(lambdas) & (lambdas > 0)):
            raise InputError("lambdas must be a list of positive numbers")
        # A path runs downwards, however its lambdas are listed.
        order = np.argsort(-lambdas, kind="stable")
        path = regression.path(descend(solver, lambdas[order]))
    if failed := np.sum(~path.converged):
        log.warning("%d of %d lambdas did not converge; see .converged", failed, path.lambdas.size)
    if path.lambdas.size < lambdas.size:
        path, order = replace(path, ending="saturated"), order[: path.lambdas.size]
    if np.all(np.diff(order) > 0):
        return path
    places = np.argsort(order)
    listed: dict[str, Any] = {name: getattr(path, name)[..., places] for name in _BY_LAMBDA}
    return replace(path, **listed)


def descend(solver: Solver, lambdas: Floats) -> Iterator[Fit]:
    """The fits at decreasing lambdas: the first, and the others until one is saturated."""
    chunks = (solver.fit(lambdas[k : k + _CHUNK]) for k in range(0, lambdas.size, _CHUNK))
    fits = chain.from_iterable(chunks)
    yield next(fits)
    yield from takewhile(lambda fit: not solver.is_saturated(fit), fits)


def _null(
    trait: Floats, covariates: Floats, names: list[str], kinship: Any, options: PathOptions
) -> NullModel:
    spectra = []
    if kinship is not None:
        roster = Roster("X", sample_ids(pl.int_range(trait.size, eager=True)))
        spectra = Kinship.of(kinship, roster).spectra(np.ones(trait.size, dtype=bool))
    if options.family == "gaussian":
        return fit_null(trait, covariates, None, spectra)
    if not is_binary(trait):
        raise InputError("the binomial family needs a y with two values")
    cases = (trait == trait.max()).astype(float)
    require_overlap(cases, covariates, names)
    return fit_binary_null(cases, covariates, kinship=spectra)


def _columns(
    matrix: Any, order: Indices, starts: Starts, options: PathOptions, run: Run, fill: bool
) -> _Columns:
    """Whatever holds only 0, 1, 2 and NaN takes the compact form of genotypes."""
    penalty = Penalty(options.penalty, options.alpha, options.orthonormalize)
    if isinstance(matrix, Genotypes):
        calls: _core.Calls | None = matrix.calls
    else:
        calls = arrays.calls_if_any(matrix, run, dosages=options.penalty == "perc")
    if calls is None:
        if options.penalty == "perc":
            raise InputError("the penalty perc needs genotypes: from 0 to 2, or NaN")
        with np.errstate(invalid="ignore"):  # Infinities are refused next.
            means = arrays.column_means(matrix)
        matrix = arrays.filled(matrix, means) if fill else matrix
        problem = Problem.plain(arrays.real_predictors(matrix, order), order, starts, penalty)
        origins = matrix[0] if isinstance(matrix, np.ndarray) else np.zeros(order.size)
        return _Columns(problem, origins.astype(float), np.ones(order.size), means)
    cohort = _core.Cohort(calls, np.ones(calls.shape[0], dtype=bool))
    _, maf, _, _, minor_is_alt = cohort.counts(run.core, 0, order.size)
    if options.penalty == "perc":
        ratio = parse_ratio(options.ratio)
        problem = perc_problem(cohort, order, starts, maf, options.tau, ratio, run)
    else:
        problem = genotype_problem(cohort, order, starts, penalty, run)
    signs = np.where(minor_is_alt, 1.0, -1.0)
    return _Columns(problem, 1 - signs, signs, 1 - signs + 2 * signs * maf)


def _gather(coming: Iterable[Fit], columns: _Columns) -> tuple[list[Fit], sparse.csc_array]:
    """The fits without their coefficients, and those as one matrix, which is built as they come."""
    fits: list[Fit] = []
    rows, values, ends = bytearray(), bytearray(), [0]
    for fit in coming:
        _, variants, own = columns.problem.by_variant(fit.columns, fit.coefficients)
        rows += variants.data
        values += (own * columns.signs[variants]).data
        ends.append(ends[-1] + variants.size)
        fits.append(fit._replace(columns=np.empty(0, np.uint32), coefficients=np.empty(0)))
    starts = np.array(ends, dtype=np.int32 if ends[-1] < 2**31 else np.int64)
    parts = np.frombuffer(values), np.frombuffer(rows, np.int32), starts
    coef = sparse.csc_array(parts, shape=(columns.signs.size, len(fits)))
    coef.eliminate_zeros()
    coef.sort_indices()
    return fits, coef
