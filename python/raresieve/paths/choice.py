"""Choosing a fit on a path: by permutation, an information criterion, cross-validation or size."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from raresieve.criteria import Criteria
from raresieve.errors import TraitError
from raresieve.logistic import deviance
from raresieve.null_model import NullModel
from raresieve.options import SelectOptions
from raresieve.paths.problems import Problem
from raresieve.paths.solver import Fit, Solver, lambda_grid
from raresieve.runtime import Run
from raresieve.weights import Floats, Weights

#: Tight enough that the order of the samples cannot change a selection.
TOLERANCE = 1e-7
PERMUTATIONS = 100
#: The chance that a permuted trait lets any gene in.
LEVEL = 0.05
FOLDS = 10
# The factor between lambdas on the way to a given lambda or size, as on the usual grid.
_RATIO = 0.97
_BISECTIONS = 20
# A criterion has clearly passed its optimum after so many steps, if it has risen by so much.
_PATIENCE = 10
_RISE = 20.0
# A path is saturated when it has used this share of the degrees of freedom.
_SATURATED = 0.75


@dataclass(frozen=True)
class Choice:
    fit: Fit
    #: `lambda genes df converged criterion` of each fit that was made.
    path: list[dict[str, float | None]]
    #: `criterion passed`, `threshold reached`, `size reached`, `end of path` or `saturated`.
    ending: str
    #: The criterion was still falling, or the goal not yet reached, where the path ended.
    at_end: bool


def permutation_lambda(
    solver: Solver, null: NullModel, order: NDArray[np.intp], seed: int
) -> float:
    """From permuted residuals, or for binary traits and relatives from draws of the null model.

    `order` lists the analysed samples in an order that does not depend on the files.
    """
    rng = np.random.default_rng([seed, 2])
    draws = np.zeros((null.residual.size, PERMUTATIONS))
    weights, basis, chances = null.weights, null.basis, null.chances
    if chances is not None:
        weights = Weights(chances * (1 - chances))
        basis, own = weights.basis(basis[:, 1:]), chances[order, None]
        draws[order] = ((rng.random((order.size, PERMUTATIONS)) < own) - own) / (own * (1 - own))
    elif weights.families:
        draws[order] = rng.normal(size=(order.size, PERMUTATIONS))
        draws = weights.colour(draws)
    else:
        whitened = (np.sqrt(weights.diagonal) * null.residual)[order]
        draws[order] = rng.permuted(np.tile(whitened, (PERMUTATIONS, 1)), axis=1).T
        draws = weights.colour(draws)
    draws = weights.residual(draws, basis)
    weighted = weights.times(draws)
    if chances is None:
        weighted *= np.sqrt(
            null.residual @ null.weighted_residual / np.einsum("ik,ik->k", draws, weighted)
        )
    # A new draw exceeds the k-th largest of N with the chance k / (N + 1).
    return float(np.sort(solver.entry_points(weighted))[-int(LEVEL * (PERMUTATIONS + 1))])


class Walk:
    """One trip down a path, which ends once its choice is made."""

    def __init__(self, problem: Problem, null: NullModel, genes: int, run: Run) -> None:
        """The first `genes` groups of the problem are genes, and the rest single variants."""
        self.problem, self.null, self.genes, self.run = problem, null, genes, run
        self.solver = Solver(problem, null, run, TOLERANCE)
        self.path: list[dict[str, float | None]] = []
        self.saturated = False

    def choose(
        self,
        options: SelectOptions,
        order: NDArray[np.intp],
        screened: int,
        threshold: Callable[[], float] | None = None,
    ) -> Choice:
        """By the options' size or criterion, among so many `screened` columns.

        `order` is the samples by ID. `threshold` gives the lambda of `perm`, if not the path's own.
        """
        if options.size:
            return self.to_size(options.size)
        if options.criterion == "cv":
            return self.by_cross_validation(order, options.seed)
        if options.criterion != "perm":
            return self.by_information(options.criterion, screened)
        own = partial(permutation_lambda, self.solver, self.null, order, options.seed)
        return self.to_lambda((threshold or own)())

    def to_lambda(self, goal: float) -> Choice:
        top = max(self.solver.largest, goal)
        steps = min(math.ceil(math.log(goal / top, _RATIO)), 200) if goal > 0 else 0
        *_, last = self._fits(np.geomspace(top, goal, steps + 1) if steps else np.array([top]))
        return self._choice(last, "threshold reached" if last.lambda_ <= goal else None)

    def to_size(self, size: int) -> Choice:
        """The first fit with so many genes, or the nearest to it if several enter at once."""
        below = None
        for above in self._fits(self.solver.largest * _RATIO ** np.arange(300.0)):
            if self._count(above) >= size:
                break
            below = above
        if below is None or self._count(above) < size:
            return self._choice(above, None)
        for _ in range(_BISECTIONS):
            if self._count(above) == size:
                break
            for middle in self._fits(np.sqrt([above.lambda_ * below.lambda_])):
                above, below = (middle, below) if self._count(middle) >= size else (above, middle)
        nearest = min(above, below, key=lambda fit: abs(self._count(fit) - size))
        return self._choice(nearest, "size reached")

    def by_information(self, criterion: str, screened: int) -> Choice:
        """EBIC counts the `screened` columns, of which this path may have only a few."""
        columns = screened + self.null.basis.shape[1] - 1
        formula = getattr(Criteria(self.null.samples, columns, bool(self.null.risks)), criterion)
        return self._minimize(lambda fit: formula(fit.loss, fit.df))

    def by_cross_validation(self, order: NDArray[np.intp], seed: int) -> Choice:
        """The criterion is the deviance, or n log of the mean squared error, as the others have."""
        parts = _folds(self.null.weights, np.random.default_rng([seed, 3]).permutation(order))
        folds = [_Fold(self.problem, self.null, part, self.run) for part in parts]

        def criterion(fit: Fit) -> float:
            error = sum(fold.error(fit.lambda_) for fold in folds)
            return error if self.null.risks else order.size * math.log(error / order.size)

        return self._minimize(criterion)

    def _minimize(self, criterion: Callable[[Fit], float]) -> Choice:
        grid = lambda_grid(self.solver.largest, self.null.samples, self.problem.scales.size)
        best, lowest, since = None, math.inf, 0
        for fit in self._fits(grid):
            value = criterion(fit)
            self.path[-1]["criterion"] = value if math.isfinite(value) else None
            since += 1
            if best is None or value < lowest:
                best, lowest, since = fit, value, 0
            if since >= _PATIENCE and value > lowest + _RISE:
                return self._choice(best, "criterion passed")
        assert best is not None
        return self._choice(best, None, at_end=since == 0)

    def _fits(self, lambdas: Floats) -> Iterator[Fit]:
        """Those that converge, until the path is saturated. One with no gene always does."""
        rank = self.null.basis.shape[1]
        for lambda_ in lambdas:
            (fit,) = self.solver.fit([lambda_])
            row = {"lambda": fit.lambda_, "genes": self._count(fit), "df": fit.df}
            self.path.append({**row, "converged": fit.converged, "criterion": None})
            if fit.df - rank > _SATURATED * (self.null.samples - rank) or self.solver.is_saturated(
                fit
            ):
                self.saturated = True
                return
            if fit.converged:
                yield fit

    def _count(self, fit: Fit) -> int:
        return int(np.sum(np.unique(self.problem.genes_of(fit.columns)) < self.genes))

    def _choice(self, fit: Fit, ending: str | None, *, at_end: bool = True) -> Choice:
        cause = "saturated" if self.saturated else "end of path"
        return Choice(fit, self.path, ending or cause, at_end and not ending)


def _folds(weights: Weights, shuffled: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """A family goes where its first member in the shuffled order does."""
    places = np.zeros(weights.diagonal.size, dtype=int)
    places[shuffled] = np.arange(shuffled.size)
    for members, _ in weights.families:
        if members.shape[1] > shuffled.size / FOLDS:
            raise TraitError(
                "--criterion cv needs a sparse kinship, with no family over a tenth of the samples"
            )
        places[members] = places[members].min(axis=1, keepdims=True)
    # The cuts fall between families, as near as they can to equal sizes.
    samples = shuffled[np.argsort(places[shuffled], kind="stable")]
    firsts = [part[0] for part in np.array_split(places[samples], FOLDS)[1:]]
    return [own for own in np.split(samples, np.searchsorted(places[samples], firsts)) if own.size]


class _Fold:
    def __init__(self, problem: Problem, null: NullModel, held: NDArray[np.intp], run: Run) -> None:
        self.predictors, self.null, self.held = problem.predictors, null, held
        training = null.without(held)
        self.solver = Solver(problem, training, run, 100 * TOLERANCE)
        weighted = training.weights.times(null.basis).T
        self.to_covariates = np.linalg.pinv(weighted @ null.basis, rtol=1e-12) @ weighted

    def error(self, lambda_: float) -> float:
        """The held-out deviance or weighted squared error. Infinite without convergence."""
        null, held = self.null, self.held
        (fit,) = self.solver.fit([lambda_])
        genetic = self.predictors.times(fit.columns, fit.coefficients)
        if not fit.converged:
            return math.inf
        if null.risks:
            log_odds = null.risks.log_odds + genetic + null.basis @ fit.coordinates
            return deviance(null.risks.cases[held], log_odds[held])
        left = null.residual - genetic
        errors = left - null.basis @ (self.to_covariates @ left)
        return float(errors[held] @ null.weights.times(errors)[held])
