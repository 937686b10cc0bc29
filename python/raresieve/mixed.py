"""Variance components of related samples: REML, and PQL for a binary trait."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from raresieve.errors import TraitError
from raresieve.logistic import chances_of
from raresieve.weights import Blocks, Floats, Weights

# The largest genetic variance over the residual one; for a binary trait, on the log odds.
_MOST, _MOST_BINARY = 1e3, 4.0
_GRID = 12
_PQL_STEPS, _PQL_SETTLED = 100, 1e-5


class Spectrum(NamedTuple):
    """Of the kinship of families of one size."""

    blocks: Blocks
    values: Floats
    vectors: Floats


class Components(NamedTuple):
    #: The covariance is `residual` times the inverse of these.
    weights: Weights
    genetic: float
    residual: float


def reml(trait: Floats, basis: Floats, weights: Floats, spectra: Sequence[Spectrum]) -> Components:
    """For the covariance `s_g K + s_e I`, with each sample's spread over its weight's root."""
    ratio, residual = _best_ratio(trait, basis, weights, spectra, binary=False)
    return Components(_inverse(weights, spectra, ratio), ratio * residual, residual)


def pql(
    cases: Floats, basis: Floats, start: Floats, spectra: Sequence[Spectrum]
) -> tuple[Components, Floats, Floats]:
    """Breslow and Clayton's (1993) fit. Also gives what it adds to the log odds `start`: in the
    span of the basis, and for each sample's genetic value."""
    fixed, genetic = np.zeros(cases.size), np.zeros(cases.size)
    for _ in range(_PQL_STEPS):
        chances = chances_of(start + fixed + genetic)
        weights = chances * (1 - chances)
        working = fixed + genetic + (cases - chances) / weights
        own = [_whitened(spectrum, np.sqrt(weights)) for spectrum in spectra]
        ratio, _ = _best_ratio(working, basis, weights, own, binary=True)
        inverse = _inverse(weights, own, ratio)
        left = inverse.residual(working, inverse.basis(basis))
        earlier, fixed = fixed + genetic, working - left
        genetic = left - inverse.times(left) / weights
        change = np.abs(fixed + genetic - earlier).max()
        if change < _PQL_SETTLED:
            return Components(inverse, ratio, 1.0), fixed, genetic
        genetic -= (fixed + genetic - earlier) * (1 - min(1, 2 / change))
    raise TraitError("the mixed model did not converge; there may be too few cases for --kinship")


def _whitened(spectrum: Spectrum, roots: Floats) -> Spectrum:
    own = roots[spectrum.blocks.members]
    return Spectrum(
        spectrum.blocks, *np.linalg.eigh(spectrum.blocks.matrices * own[:, None] * own[..., None])
    )


def _best_ratio(
    trait: Floats, basis: Floats, weights: Floats, spectra: Sequence[Spectrum], *, binary: bool
) -> tuple[float, float]:
    """The genetic variance over the residual one, and the latter."""
    from scipy.optimize import minimize_scalar

    whitened = np.sqrt(weights)[:, None] * np.column_stack([basis, trait])
    width = whitened.shape[1]
    rotated = np.vstack(
        [(s.vectors.mT @ whitened[s.blocks.members]).reshape(-1, width) for s in spectra]
    )
    values = np.maximum(np.concatenate([s.values.ravel() for s in spectra]), 0)
    df = trait.size - basis.shape[1]

    def fit(share: float) -> tuple[float, float]:
        """Minus twice the restricted log-likelihood, and the residual variance."""
        variances = 1 + values * share / (1 - share)
        *others, last = np.diag(np.linalg.cholesky(rotated.T @ (rotated / variances[:, None]))) ** 2
        rest = last if binary else df * np.log(last)
        return np.log(variances).sum() + np.log(others).sum() + rest, last / df

    most = _MOST_BINARY if binary else _MOST
    grid = np.linspace(0, most / (1 + most), _GRID)
    best = int(np.argmin([fit(share)[0] for share in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, _GRID - 1)]
    found = minimize_scalar(lambda share: fit(share)[0], bounds=bounds, options={"xatol": 1e-8})
    share = min(grid[best], found.x, key=lambda share: fit(share)[0])
    return float(share / (1 - share)), float(fit(share)[1])


def _inverse(weights: Floats, spectra: Sequence[Spectrum], ratio: float) -> Weights:
    diagonal, families = weights.copy(), []
    for (members, _), values, vectors in spectra if ratio else ():
        scaled = vectors * np.sqrt(weights[members])[..., None]
        matrices = scaled / (1 + ratio * np.maximum(values, 0))[:, None] @ scaled.mT
        diagonal[members] = matrices.diagonal(axis1=1, axis2=2)
        families += [Blocks(members, matrices)] if members.shape[1] > 1 else []
    return Weights(diagonal, tuple(families))
