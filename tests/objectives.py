"""The objectives of docs/paths.md, straight from their formulas."""

import numpy as np
from scipy import sparse


def mcp(t, slope, gamma):
    return np.where(t <= gamma * slope, slope * t - t**2 / (2 * gamma), gamma * slope**2 / 2)


def scad(t, slope, gamma=4):
    middle = (gamma * slope * t - (t**2 + slope**2) / 2) / (gamma - 1)
    return np.select(
        [t <= slope, t <= gamma * slope], [slope * t, middle], (gamma + 1) * slope**2 / 2
    )


class Objective:
    """RSS / 2n plus a penalty. `groups` numbers each column's group, from 0."""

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
        residual = self.y - self.X @ coef
        residual -= self.basis @ (self.basis.T @ residual)
        return residual @ residual / (2 * self.y.size) + self._penalty(coef, lambda_).sum()

    def _penalty(self, coef, lambda_):
        size = np.abs(coef) * self.sd
        if self.penalty in ("group-lasso", "group-mcp", "group-scad"):
            live = np.unique(self.groups[coef != 0])
            t, rank = np.reshape([self._spread(group, coef) for group in live], (-1, 2)).T
            slope = lambda_ * np.sqrt(rank)
            shapes = {"group-mcp": mcp(t, slope, 3), "group-scad": scad(t, slope)}
            return shapes.get(self.penalty, slope * t)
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
