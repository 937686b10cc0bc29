"""The trait in the carriers of each selected gene's variants, and in everyone else."""

from collections import defaultdict

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve.null_model import NullModel
from raresieve.traits import Trait

_RARE_MAF = 0.01
_SCHEMA = {
    "group": pl.String,
    "group_carriers": pl.Int64,
    "group_mean": pl.Float64,
    "group_se": pl.Float64,
    "noncarriers": pl.Int64,
    "noncarrier_mean": pl.Float64,
}


def carrier_means(trait: Trait, null: NullModel, table: pl.DataFrame) -> pl.DataFrame:
    """For each row of `gene index beta driver`, the figures of its group.

    A gene's groups are its `raising` and `lowering` drivers, and its `other` rare variants, whose
    carriers have no driver. Non-carriers are in no group.
    """
    values = trait.values
    if trait.cases is None:
        residual = null.raw_residual[trait.analysed]
        values = residual - residual.mean() + values.mean()
    spread = values.std()

    keys = []
    genes: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for gene, variant, beta, driver in table.select("gene", "index", "beta", "driver").iter_rows():
        if driver:
            group = "raising" if beta > 0 else "lowering" if beta < 0 else None
        else:
            group = "other" if trait.maf[variant] < _RARE_MAF else None
        keys.append((gene, group))
        if gene is not None and group:
            genes[gene][group].append(variant)

    def mean(people: NDArray[np.bool_]) -> float | None:
        return float(values[people].mean()) if people.any() else None

    figures: dict[tuple[str, str | None], tuple[object, ...]] = {}
    for gene, groups in genes.items():
        flags = {
            name: trait.cohort.core.carrying(own)[trait.analysed] for name, own in groups.items()
        }
        nobody = ~np.logical_or.reduce(list(flags.values()))
        for name in flags.keys() - {"other"} if "other" in flags else ():
            flags["other"] &= ~flags[name]
        rest = int(nobody.sum()), mean(nobody)
        for name, own in flags.items():
            count = int(own.sum())
            se = spread / count**0.5 if count else None
            figures[gene, name] = (name, count, mean(own), se, *rest)
    blank = (None,) * len(_SCHEMA)
    return pl.DataFrame([figures.get(key, blank) for key in keys], _SCHEMA, orient="row")
