"""The null model of a quantitative trait: least squares, with weights if the spread varies."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from raresieve import _core
from raresieve.errors import TraitError
from raresieve.options import Transform

Floats = NDArray[np.float64]

# The normal deviate of the test for unequal spread, at a level of 5%.
_SPREAD_TEST = 1.645
_SPREAD_STEPS = 20
# Log-variances stay within this of their mean, so that no few samples decide everything.
_MAX_LOG_VARIANCE = 3.0


@dataclass(frozen=True)
class NullModel:
    """Vectors other than `weights` are whitened: multiplied by the root of the weights."""

    weights: Floats
    #: Orthonormal, spanning the intercept and the covariates.
    basis: Floats
    #: Of the transformed trait, for selection.
    residual: Floats
    #: Of the trait in its own units, for effect sizes.
    raw_residual: Floats

    @property
    def samples(self) -> int:
        return int(np.count_nonzero(self.weights))

    @property
    def weighted(self) -> bool:
        return bool(np.ptp(self.weights[self.weights > 0]) > 0)

    def over(self, analysed: NDArray[np.bool_]) -> "NullModel":
        """With a row for every sample, and a weight of 0 for those that are not analysed."""

        def spread(values: Floats) -> Floats:
            full = np.zeros((analysed.size, *values.shape[1:]))
            full[analysed] = values
            return full

        return NullModel(*map(spread, (self.weights, self.basis, self.residual, self.raw_residual)))

    def given(self, columns: Floats) -> "NullModel":
        """With further covariates, and the residual scaled to a weighted variance of 1."""
        null = self._on(self.weights, np.sqrt(self.weights)[:, None] * columns)
        scale = np.sqrt(self.weights.sum()) / np.linalg.norm(null.residual)
        return replace(null, residual=scale * null.residual)

    def without(self, samples: NDArray[np.intp]) -> "NullModel":
        weights = self.weights.copy()
        weights[samples] = 0
        return self._on(weights, np.empty((weights.size, 0)))

    def _on(self, weights: Floats, whitened: Floats) -> "NullModel":
        kept = weights > 0
        intercept = np.sqrt(weights / weights.sum())[:, None]
        lengths = np.maximum(np.linalg.norm(whitened, axis=0), 1e-300)
        columns = np.hstack([self.basis, whitened / lengths]) * kept[:, None]
        columns -= intercept @ (intercept.T @ columns)
        directions, sizes, _ = np.linalg.svd(columns, full_matrices=False)
        basis = np.hstack([intercept, kept[:, None] * directions[:, sizes > 1e-7]])
        left = (kept * r - basis @ (basis.T @ r) for r in (self.residual, self.raw_residual))
        return NullModel(weights, basis, *left)


def least_squares(trait: Floats, covariates: Floats) -> NullModel:
    """In the trait's own units. `covariates` are centred and independent."""
    trait, weights = trait - trait.mean(), np.ones(trait.size)
    basis, raw = _regress(trait, _design(covariates), weights)
    if np.linalg.norm(raw) <= 1e-5 * np.linalg.norm(trait):
        raise TraitError("the covariates explain the trait completely")
    return NullModel(weights, basis, raw, raw)


def fit_null(trait: Floats, covariates: Floats, transform: Transform) -> NullModel:
    plain = least_squares(trait, covariates)
    weights, basis, raw = plain.weights, plain.basis, plain.residual
    if transform == "none":
        return replace(plain, residual=raw / raw.std())
    scores = _core.normal_quantiles((np.arange(trait.size) + 0.5) / trait.size)
    normal = _rank_normal(raw, scores)
    if _spread_varies(normal, basis):
        weights = _fit_weights(plain.residual, _design(covariates), scores)
        basis, raw = _regress(plain.residual, _design(covariates), weights)
        normal = _rank_normal(raw, scores)
    return NullModel(weights, basis, normal - basis @ (basis.T @ normal), raw)


def _design(covariates: Floats) -> Floats:
    return np.column_stack([np.ones(len(covariates)), covariates / np.ptp(covariates, axis=0)])


def _regress(trait: Floats, design: Floats, weights: Floats) -> tuple[Floats, Floats]:
    root = np.sqrt(weights)
    basis = np.linalg.qr(design * root[:, None]).Q
    return basis, root * trait - basis @ (basis.T @ (root * trait))


def _rank_normal(values: Floats, scores: Floats) -> Floats:
    """Values that are equal but for rounding share the mean of their scores."""
    order = np.argsort(values)
    ordered = values[order]
    middle = np.abs(ordered[[values.size // 4, 3 * values.size // 4]]).max()
    tie = np.cumsum(np.diff(ordered, prepend=ordered[0]) > 1e-11 * middle + 1e-14 * values.std())
    normal = np.empty_like(values)
    normal[order] = (np.bincount(tie, scores) / np.bincount(tie))[tie]
    return normal


def _spread_varies(normal: Floats, basis: Floats) -> bool:
    """Koenker's test: n R^2 of the squares on the covariates is chi-square under equal spread."""
    df = basis.shape[1] - 1
    squares = normal**2 - np.mean(normal**2)
    if df == 0 or not squares.any():
        return False
    statistic = np.sum((basis.T @ squares) ** 2) / np.mean(squares**2)
    # Wilson and Hilferty's quantile.
    return bool(statistic > df * (1 - 2 / (9 * df) + _SPREAD_TEST * np.sqrt(2 / (9 * df))) ** 3)


def _fit_weights(trait: Floats, design: Floats, scores: Floats) -> Floats:
    """Inverse variances, log-linear in the covariates, that even out the rank-normal residuals.

    Ranks keep heavy tails from steering the fit. Each covariate has a range of 1, and a standard
    normal prior on its coefficient keeps a level with few people near the others.
    """
    covariates = design[:, 1:]
    information = covariates.T @ covariates / 2 + np.eye(covariates.shape[1])
    coefficients = np.zeros(covariates.shape[1])
    weights = np.ones(trait.size)
    for _ in range(_SPREAD_STEPS):
        basis, residual = _regress(trait, design, weights)
        room = np.maximum(1 - np.sum(basis**2, axis=1), 0.01)
        squares = _rank_normal(residual / np.sqrt(room), scores) ** 2
        gradient = covariates.T @ (squares / squares.mean()) / 2 - coefficients
        step = np.linalg.solve(information, gradient)
        coefficients += step
        weights = np.exp(-np.clip(covariates @ coefficients, -_MAX_LOG_VARIANCE, _MAX_LOG_VARIANCE))
        if np.abs(step).max() < 0.01:
            break
    return weights
