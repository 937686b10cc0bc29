"""The trait in the carriers of each selected gene's variants, and in everyone else."""

from collections import defaultdict

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve import _core
from raresieve.null_model import NullModel
from raresieve.runtime import Run
from raresieve.study import Study
from raresieve.traits import Trait

_RARE_MAF = 0.01
# A missing call counts as under 0.02 alleles, so this many of them cannot make a carrier.
_BATCH = 24
_SCHEMA = {
    "group": pl.String,
    "group_carriers": pl.Int64,
    "group_mean": pl.Float64,
    "group_se": pl.Float64,
    "noncarriers": pl.Int64,
    "noncarrier_mean": pl.Float64,
}


def carrier_means(
    study: Study, trait: Trait, null: NullModel, table: pl.DataFrame, run: Run
) -> pl.DataFrame:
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
        flags = {name: _carriers(study, trait, own, run) for name, own in groups.items()}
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


def _carriers(study: Study, trait: Trait, members: list[int], run: Run) -> NDArray[np.bool_]:
    """Flags the analysed samples with a minor allele of any of the variants."""
    variants = np.array(members, dtype=np.uint32)
    is_rare = trait.maf[variants] < _RARE_MAF
    rare, common = variants[is_rare], variants[~is_rare]
    flags = np.zeros(trait.analysed.size, dtype=bool)
    for variant, is_alt in zip(common, trait.cohort.minor_is_alt(common), strict=True):
        copies = study.genotypes.calls.alt_copies(variant)
        flags |= (copies if is_alt else 2 - copies) >= 0.5
    # Sums of sparse columns cost far less than a dense vector for each variant.
    bounds, none = np.arange(rare.size + 1, dtype=np.uintp), np.zeros(rare.size, dtype=bool)
    columns, *_ = _core.Predictors.from_genotypes(run.core, trait.cohort, rare, bounds, none)
    for first in range(0, rare.size, _BATCH):
        batch = np.arange(first, min(first + _BATCH, rare.size), dtype=np.uint32)
        copies = columns.times(batch, np.ones(batch.size))
        flags |= copies >= copies.min() + 0.5
    return flags[trait.analysed]
