"""The samples' weight matrix: the inverse of their covariance, up to a factor."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from raresieve import _core
from raresieve.sharing import Shared

Floats = NDArray[np.float64]


class Blocks(NamedTuple):
    """Families of one size."""

    #: Families x members.
    members: NDArray[np.uint32]
    #: Families x members x members.
    matrices: Floats


@dataclass(frozen=True)
class Weights(Shared):
    #: 0 leaves a sample out.
    diagonal: Floats
    #: A family's block has its members' part of the diagonal too.
    families: tuple[Blocks, ...] = ()

    @cached_property
    def core(self) -> _core.Metric:
        return _core.Metric(self.diagonal, self.families)

    def times(self, vectors: Floats) -> Floats:
        columns = vectors.reshape(len(vectors), -1)
        product = self.diagonal[:, None] * columns
        for members, matrices in self.families:
            product[members] = matrices @ columns[members]
        return product.reshape(vectors.shape)

    def colour(self, noise: Floats) -> Floats:
        """Gives independent columns of variance 1 the samples' covariance."""
        coloured = noise / np.sqrt(np.where(self.diagonal > 0, self.diagonal, np.inf))[:, None]
        for members, matrices in self.families:
            values, vectors = np.linalg.eigh(matrices)
            coloured[members] = vectors / np.sqrt(values)[:, None] @ (vectors.mT @ noise[members])
        return coloured

    def scaled(self, factor: float) -> "Weights":
        families = (Blocks(members, factor * own) for members, own in self.families)
        return Weights(factor * self.diagonal, tuple(families))

    def over(self, analysed: NDArray[np.bool_]) -> "Weights":
        """With a row for every sample, and a weight of 0 for those that are not analysed."""
        rows, diagonal = np.flatnonzero(analysed).astype(np.uint32), np.zeros(analysed.size)
        diagonal[rows] = self.diagonal
        return Weights(
            diagonal, tuple(Blocks(rows[members], own) for members, own in self.families)
        )

    def without(self, samples: NDArray[np.intp]) -> "Weights":
        """The samples are whole families."""
        diagonal = self.diagonal.copy()
        diagonal[samples] = 0
        stay = (diagonal[members[:, 0]] > 0 for members, _ in self.families)
        families = (Blocks(m[own], x[own]) for (m, x), own in zip(self.families, stay, strict=True))
        return Weights(diagonal, tuple(families))

    def basis(self, columns: Floats) -> Floats:
        """Orthonormal under these weights: the intercept, and what the columns add to it."""
        included = (self.diagonal > 0)[:, None]
        intercept = included / np.sqrt(self.times(included.astype(float)).sum())
        columns = included * columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
        columns -= intercept @ (self.times(intercept).T @ columns)
        directions, sizes, _ = np.linalg.svd(columns, full_matrices=False)
        others = included * directions[:, sizes > 1e-7]
        root = np.linalg.cholesky(others.T @ self.times(others))
        return np.hstack([intercept, others @ np.linalg.inv(root).T])

    def residual(self, vectors: Floats, basis: Floats) -> Floats:
        return vectors - basis @ (basis.T @ self.times(vectors))
