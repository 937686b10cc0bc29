"""Repeating an experiment on data sets, and its means with their Monte Carlo errors."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from benches.workloads import WORK


@dataclass(frozen=True)
class Sets:
    count: int | None
    seed: int
    threads: int | None
    resume: bool

    def run(
        self, name: str, count: int, one: Callable[[np.random.Generator], Iterable[dict]]
    ) -> dict[str, pl.DataFrame]:
        """For each `method`, a row for each set. Set k has the same stream in every experiment."""
        (folder := WORK / "papers").mkdir(parents=True, exist_ok=True)
        files = [folder / f"{name}-{self.seed}-{k}.parquet" for k in range(self.count or count)]
        for k, file in enumerate(files):
            if not (self.resume and file.exists()):
                pl.DataFrame(one(np.random.default_rng([self.seed, k]))).write_parquet(file)
        parts = pl.concat(map(pl.read_parquet, files)).partition_by("method")
        return {own["method"][0]: own for own in parts}


def mean(values: pl.Series, digits: int = 1, unit: str = "") -> str:
    """With its standard error, if there is more than one set."""
    if values.is_null().all():
        return ""
    values = values.cast(pl.Float64) * (100 if unit == "%" else 1)
    error = f" ± {values.std() / len(values) ** 0.5:.{digits}f}" if len(values) > 1 else ""
    return f"{values.mean():.{digits}f}{unit}{error}"
