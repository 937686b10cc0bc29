"""Logistic regression on the covariates, with Firth's correction where they separate samples."""

import numpy as np

from raresieve.errors import TraitError
from raresieve.weights import Floats

# No step moves a log odds by more, and a fit has converged when none moves by this much.
_LONGEST, _SETTLED = 5.0, 1e-8
# Past so many of Newton's steps, the plain estimate is on its way to infinity.
_PLAIN_STEPS, _FIRTH_STEPS = 25, 200


def chances_of(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(log_odds, -30, 30))))


def deviance(cases: Floats, log_odds: Floats) -> float:
    return 2 * float(np.logaddexp(0, (1 - 2 * cases) * log_odds).sum())


def fit_logistic(cases: Floats, basis: Floats, offset: Floats) -> tuple[Floats, bool]:
    """The log odds without the offset, and whether they needed the correction."""
    fitted, settled = _newton(cases, basis, offset, firth=False)
    if settled:
        return fitted, False
    if fitted[cases == 1].min() > fitted[cases == 0].max():
        raise TraitError("the covariates together separate the cases from the controls")
    fitted, settled = _newton(cases, basis, offset, firth=True)
    if not settled:
        raise TraitError("the logistic fit of the covariates did not converge")
    return fitted, True


def _newton(cases: Floats, basis: Floats, offset: Floats, *, firth: bool) -> tuple[Floats, bool]:
    fitted = np.full(cases.size, np.log(cases.mean() / (1 - cases.mean())) - offset.mean())
    for _ in range(_FIRTH_STEPS if firth else _PLAIN_STEPS):
        chances = chances_of(fitted + offset)
        weights, residual = chances * (1 - chances), cases - chances
        if firth:
            # As if each sample had half of its leverage added as a case, and half as a control.
            inverse = np.linalg.inv(basis.T @ (weights[:, None] * basis))
            leverage = weights * np.sum(basis @ inverse * basis, axis=1)
            weights, residual = weights * (1 + leverage), residual + leverage * (0.5 - chances)
        step = basis @ np.linalg.solve(basis.T @ (weights[:, None] * basis), basis.T @ residual)
        size = np.abs(step).max()
        fitted += step * _LONGEST / max(size, _LONGEST)
        if size < _SETTLED:
            return fitted, True
    return fitted, False
