"""The objectives of docs/paths.md, straight from their formulas."""

import numpy as np
from scipy import sparse, special


def mcp(t, slope, gamma):
    return np.where(t <= gamma * slope, slope * t - t**2 / (2 * gamma), gamma * slope**2 / 2)


def scad(t, slope, gamma=4):
    middle = (gamma * slope * t - (t**2 + slope**2) / 2) / (gamma - 1)
    return np.select(
        [t <= slope, t <= gamma * slope], [slope * t, middle], (gamma + 1) * slope**2 / 2
    )


class Objective:
    """RSS / 2n plus a penalty. `groups` numbers each column's group, from 0."""

    #: The loss's greatest curvature, v.
    bound = 1.0

    def __init__(self, penalty, X, y, groups, covariates=None, alpha=0.5):
        self.penalty, self.y, self.groups, self.alpha = penalty, y, np.asarray(groups), alpha
        self.X = X = sparse.csc_array(X)
        self.basis = np.linalg.qr(
            np.column_stack([np.ones(y.size), *([] if covariates is None else [covariates])])
        ).Q
        columns = np.split(X.data, X.indptr[1:-1])
        sums = np.array(
            [(own.sum(dtype=float), np.square(own, dtype=float).sum()) for own in columns]
        )
        self.sd = np.sqrt(np.maximum(sums[:, 1] / y.size - (sums[:, 0] / y.size) ** 2, 0))
        self.sizes = np.bincount(groups, self.sd > 1e-7)
        self.blocks = {}

    def __call__(self, coef, lambda_):
        return self.loss(coef) / (2 * self.y.size) + self.terms(coef, lambda_).sum()

    def loss(self, coef):
        return np.sum(self.residual(coef) ** 2)

    def residual(self, coef):
        """With the intercept and the covariates at their best."""
        residual = self.y - self.X @ coef
        return residual - self.basis @ (self.basis.T @ residual)

    def terms(self, coef, lambda_):
        size = np.abs(coef) * self.sd
        if self.penalty in ("group-lasso", "group-mcp", "group-scad"):
            live = np.unique(self.groups[coef != 0])
            t, rank = np.reshape([self._spread(group, coef) for group in live], (-1, 2)).T
            t, slope = self.bound * t, lambda_ * np.sqrt(rank)
            shapes = {"group-mcp": mcp(t, slope, 3), "group-scad": scad(t, slope)}
            return shapes.get(self.penalty, slope * t) / self.bound
        if self.penalty == "composite-mcp":
            s = np.sqrt(lambda_)
            inner = np.bincount(self.groups, mcp(size, s, 3))
            return mcp(inner, s, np.maximum(self.sizes, 1) * 3 * s / 2)
        if self.penalty == "gel":
            return 3 * lambda_**2 * (1 - np.exp(-np.bincount(self.groups, size) / (3 * lambda_)))
        if self.penalty in ("plain-group-lasso", "sparse-group-lasso"):
            alpha = self.alpha if self.penalty == "sparse-group-lasso" else 0
            norms = np.sqrt(self.sizes * np.bincount(self.groups, size**2))
            return lambda_ * ((1 - alpha) * norms + alpha * np.bincount(self.groups, size))
        alpha = {"lasso": 1, "ridge": 0, "elastic-net": self.alpha}[self.penalty]
        return lambda_ * (alpha * size + (1 - alpha) * size**2 / 2)

    def _spread(self, group, coef):
        """The standard deviation of a group's fitted values, and its rank."""
        if group not in self.blocks:
            own = np.flatnonzero(self.groups == group)
            covariance = np.atleast_2d(np.cov(self.X[:, own].toarray(), rowvar=False, bias=True))
            spectrum = np.linalg.eigvalsh(covariance)
            self.blocks[group] = own, covariance, np.sum(spectrum > 1e-10 * spectrum[-1])
        own, covariance, rank = self.blocks[group]
        return np.sqrt(max(coef[own] @ covariance @ coef[own], 0)), rank


class LogisticObjective(Objective):
    """The deviance / 2n plus a penalty, for a `y` of 0 and 1."""

    bound = 0.25

    def loss(self, coef):
        return deviance(self.y, self.log_odds(coef))

    def residual(self, coef):
        return self.y - special.expit(self.log_odds(coef))

    def log_odds(self, coef):
        """With the intercept and the covariates at their best, by Newton's method."""
        log_odds = self.X @ coef
        log_odds -= self.basis @ (self.basis.T @ log_odds)
        for _ in range(100):
            chances = special.expit(log_odds)
            information = self.basis.T * (chances * (1 - chances)) @ self.basis
            step = self.basis @ np.linalg.solve(information, self.basis.T @ (self.y - chances))
            log_odds += step / max(size := np.abs(step).max(), 1)
            if size < 1e-7:
                return log_odds
        raise ArithmeticError("the covariates' fit did not converge")


def deviance(y, log_odds):
    return 2 * np.logaddexp(0, (1 - 2 * y) * log_odds).sum(axis=-1)


def assert_stationary(objective, coef, lambda_):
    """No small step along a column, a gene's scores or a gene's coefficients is downhill."""
    X, groups, residual = objective.X.toarray(), objective.groups, objective.residual(coef)
    live = objective.sd > 1e-7
    directions = list(np.eye(coef.size)[live])
    for gene in np.unique(groups):
        own = X * ((groups == gene) & live)
        own = own - own.mean(axis=0)
        scores = own.T @ residual / np.where(live, objective.sd, 1) ** 2
        directions += [scores, np.linalg.lstsq(own, residual)[0], coef * (groups == gene)]
    here = objective(coef, lambda_)
    for direction in directions:
        if (length := np.linalg.norm(direction * objective.sd)) > 1e-9:
            for step in (1e-6, -1e-6):
                assert objective(coef + step * direction / length, lambda_) > here - 1e-11
