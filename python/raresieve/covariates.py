"""Covariates as numeric columns, and the ones that add nothing."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve.errors import InputError

Floats = NDArray[np.float64]

MAX_LEVELS = 1000
# A covariate is collinear if earlier ones leave less than this share of its spread. Tables are
# often written with six digits, so an exact relation holds only to about that.
_COLLINEAR = 1e-5


@dataclass(frozen=True)
class Covariates:
    names: list[str]
    #: Samples x columns, with NaN for missing.
    values: Floats

    @classmethod
    def encode(cls, samples: int, columns: Iterable[pl.Series], source: str) -> "Covariates":
        """A text column becomes an indicator for each level but the first."""
        names, values = [], [np.empty((samples, 0))]
        for column in columns:
            if column.dtype != pl.String:
                names.append(column.name)
                values.append(column.cast(pl.Float64).to_numpy())
                continue
            labels = column.str.to_lowercase()
            levels = labels.drop_nulls().unique().sort()
            if len(levels) > min(MAX_LEVELS, max(2, samples // 2)):
                raise InputError(
                    f"{source}: the covariate '{column.name}' has {len(levels):,} different "
                    f"labels, such as '{column.drop_nulls()[0]}'; the limit is {MAX_LEVELS:,}, and "
                    "half the samples. Make it numeric, or choose others with --covar-cols"
                )
            # A lone level is kept here, so that it is reported as constant.
            for level in levels[1:] if len(levels) > 1 else levels:
                names.append(f"{column.name}={level}" if len(levels) > 1 else column.name)
                values.append((labels == level).cast(pl.Float64).to_numpy())
        return cls(names, np.column_stack(values))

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
