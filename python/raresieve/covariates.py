"""Covariates as numeric columns, and the ones that add nothing."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve.errors import InputError
from raresieve.weights import Floats

MAX_LEVELS = 1000
MAX_COLUMNS = 2000
# A covariate is collinear if earlier ones leave less than this share of its spread. Tables are
# often written with six digits, so an exact relation holds only to about that.
_COLLINEAR = 1e-5


@dataclass(frozen=True)
class Covariates:
    names: list[str]
    #: Samples x columns, with NaN for missing.
    values: Floats

    @classmethod
    def encode(
        cls, samples: int, terms: Iterable[Sequence[pl.Series]], source: str
    ) -> "Covariates":
        """Each term is a product. A text column is an indicator for each level but the first."""
        products = [[_parts(factor, samples, source) for factor in term] for term in terms]
        if (count := sum(math.prod(map(len, term)) for term in products)) > MAX_COLUMNS:
            raise InputError(
                f"{source}: the covariates make {count:,} columns, and the limit is "
                f"{MAX_COLUMNS:,}; choose some with --covar-cols"
            )
        names: list[str] = []
        values = np.ones((samples, count), order="F")
        for parts in (parts for term in products for parts in itertools.product(*term)):
            for _, column, level in parts:
                own = column if level is None else column == level
                values[:, len(names)] *= own.cast(pl.Float64).to_numpy()
            names.append("*".join(name for name, _, _ in parts))
        if (overflows := np.isinf(values).any(axis=0)).any():
            raise InputError(f"{source}: the term '{names[overflows.argmax()]}' is too large")
        return cls(names, values)

    def beside(self, other: "Covariates") -> "Covariates":
        return Covariates(self.names + other.names, np.hstack([self.values, other.values]))

    def independent(self, rows: NDArray[np.bool_]) -> tuple[Floats, dict[str, str]]:
        """Among these samples: the centred columns that add something, and why others do not."""
        values = self.values[rows]
        centred = np.asfortranarray(values - values.mean(axis=0))
        basis = np.empty_like(centred)
        kept: list[int] = []
        dropped = {}
        for index, name in enumerate(self.names):
            if np.ptp(values[:, index]) == 0:
                dropped[name] = "constant"
                continue
            earlier, left = basis[:, : len(kept)], centred[:, index]
            for _ in range(2):  # A second pass removes the rounding error of the first.
                left = left - earlier @ (earlier.T @ left)
            if np.linalg.norm(left) <= _COLLINEAR * np.linalg.norm(centred[:, index]):
                dropped[name] = "collinear with earlier covariates"
                continue
            basis[:, len(kept)] = left / np.linalg.norm(left)
            kept.append(index)
        return centred[:, kept], dropped


def _parts(column: pl.Series, samples: int, source: str) -> list[tuple[str, pl.Series, str | None]]:
    """The name of each numeric column that it makes, its values, and the level that it marks."""
    if column.dtype != pl.String:
        return [(column.name, column, None)]
    labels = column.str.to_lowercase()
    levels = labels.drop_nulls().unique().sort()
    if len(levels) > min(MAX_LEVELS, max(2, samples // 2)):
        raise InputError(
            f"{source}: the covariate '{column.name}' has {len(levels):,} different "
            f"labels, such as '{column.drop_nulls()[0]}'; the limit is {MAX_LEVELS:,}, and "
            "half the samples. Make it numeric, or choose others with --covar-cols"
        )
    # A lone level is kept, so that it is reported as constant.
    others = [(f"{column.name}={level}", labels, level) for level in levels[1:]]
    return list(others) or [(column.name, labels, next(iter(levels), ""))]
