"""Cohorts with the shape of real exome studies."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve import _core
from raresieve.io.shard import Shard, with_counts
from raresieve.io.tables import sample_ids
from raresieve.runtime import Run

_CHROMOSOMES = 22
_GENE_GAP = 20_000
# Whole regions of the simulator.
_SHARD_GENES = 900


class Shape(NamedTuple):
    samples: int
    variants: int
    genes: int
    #: Of variants with a minor allele frequency of 1% or more.
    common_share: float


PRESETS = {
    "mini": Shape(697, 24_487, 3_205, 0.28),
    "mid": Shape(5_000, 50_000, 2_000, 0.08),
    "exome": Shape(50_000, 1_000_000, 18_000, 0.03),
    "biobank": Shape(500_000, 5_000_000, 18_000, 0.0072),
}


def simulate_cohort(
    shape: Shape, run: Run, *, seed: int, missing_rate: float = 0.0, family_size: int | None = None
) -> tuple[Iterator[Shard], pl.Series]:
    """The genotypes, which are made as they are asked for; and each variant's gene."""
    rng = np.random.default_rng([seed, 0])
    # Log-normal sizes. Quantiles, not draws, give every seed the same workload.
    levels = (np.arange(shape.genes) + 1.0) / (shape.genes + 1)
    weights = rng.permutation(np.exp(_core.normal_quantiles(levels)))
    ends = np.round(np.cumsum(weights) / weights.sum() * (shape.variants - shape.genes))
    sizes = (np.diff(ends, prepend=0) + 1).astype(np.uint32)
    gene = np.repeat(np.arange(shape.genes), sizes)
    gaps = rng.integers(1, 60, gene.size) + _GENE_GAP * (np.diff(gene, prepend=-1) > 0)
    reference = rng.integers(4, size=gene.size)
    bases = pl.Series(list("ACGT"))
    sites = pl.DataFrame(
        {
            "chrom": gene * _CHROMOSOMES // shape.genes + 1,
            "pos": gaps,
            "id": _numbered("v", shape.variants),
            "ref": bases.gather(reference),
            "alt": bases.gather((reference + rng.integers(1, 4, gene.size)) % 4),
        }
    ).with_columns(pl.col("pos").cum_sum().over("chrom"), filter=pl.lit("."))
    samples = sample_ids(_numbered("S", shape.samples))

    def shard(first: int) -> Shard:
        people, own = (shape.samples, family_size or 1), sizes[first : first + _SHARD_GENES]
        calls = _core.Calls.simulate(
            run.core, people, (first, own), shape.common_share, missing_rate, seed
        )
        variants = sites.slice(int(sizes[:first].sum()), int(own.sum()))
        return Shard(calls, samples, with_counts(variants, calls, run), [{"path": "simulated"}])

    shards = map(shard, range(0, shape.genes, _SHARD_GENES))
    return shards, _numbered("GENE", shape.genes).gather(gene)


def children_and_fathers(
    samples: int, family_size: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """A family is a father, a mother and then their children. Samples left over are unrelated."""
    members = np.arange(samples - samples % family_size)
    children = members[members % family_size > 1]
    return children, children - children % family_size


def pedigree(ids: pl.Series, family_size: int) -> pl.DataFrame:
    children, fathers = children_and_fathers(len(ids), family_size)
    parents = {
        name: pl.repeat("0", len(ids), eager=True).scatter(children, ids.gather(fathers + k))
        for k, name in enumerate(("PAT", "MAT"))
    }
    return pl.DataFrame({"IID": ids, **parents})


def _numbered(prefix: str, count: int) -> pl.Series:
    return prefix + pl.int_range(1, count + 1, eager=True).cast(pl.String).str.zfill(
        len(str(count))
    )
