"""Rank-normal residuals, with weights if the spread depends on the covariates."""

import numpy as np

from raresieve import _core
from raresieve.weights import Floats

# The normal deviate of the test for unequal spread, at a level of 5%.
_SPREAD_TEST = 1.645
_SPREAD_STEPS = 20
# Log-variances stay within this of their mean, so that no few samples decide everything.
_MAX_LOG_VARIANCE = 3.0


def rank_normal(residual: Floats, covariates: Floats) -> tuple[Floats, Floats]:
    """From a least-squares residual: the transformed trait, and each sample's weight."""
    scores = _core.normal_quantiles((np.arange(residual.size) + 0.5) / residual.size)
    design, weights = _design(covariates), np.ones(residual.size)
    normal = _rank_normal(residual, scores)
    if _spread_varies(normal, np.linalg.qr(design).Q):
        weights = _fit_weights(residual, design, scores)
        normal = _rank_normal(_regress(residual, design, weights)[1], scores)
    return normal / np.sqrt(weights), weights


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
