"""Genotypes from any number of files, on the samples that all of them have."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve import _core
from raresieve.errors import InputError
from raresieve.io.plink import find_calls, read_plink
from raresieve.io.shard import Shard
from raresieve.io.text import require_file
from raresieve.io.vcf import read_vcf
from raresieve.options import Options, StrPath
from raresieve.runtime import Run, running
from raresieve.samples import ABSENT, Roster, match_samples, unmatched
from raresieve.store import MANIFEST, read_store
from raresieve.variants import standard_chrom

Paths = StrPath | Sequence[StrPath]
MISSING_CODE = 3


@dataclass(frozen=True, repr=False)
class Genotypes:
    calls: _core.Calls
    #: `fid` and `iid`, in the order of the first file.
    samples: pl.DataFrame
    #: A row for each ALT, unfiltered and as the files have it: `chrom pos id ref alt filter
    #: alt_count called_alleles`.
    variants: pl.DataFrame
    sources: list[dict[str, Any]] = field(default_factory=list)
    #: Samples that some files have and others lack.
    partial_samples: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"Genotypes({self.samples.height:,} samples, {self.variants.height:,} variants)"

    @cached_property
    def sites(self) -> pl.DataFrame:
        """`variants` with standard chromosome names, as matching and results use them."""
        return self.variants.with_columns(chrom=standard_chrom(self.variants["chrom"]))

    @property
    def roster(self) -> Roster:
        return Roster(self.sources[0]["path"] if self.sources else "the genotypes", self.samples)

    def to_numpy(self, variants: Iterable[int]) -> NDArray[np.float64]:
        """ALT copies as samples x variants, with NaN for a missing call."""
        rows = range(self.variants.height)
        codes = np.array([self.calls.alt_codes(rows[variant]) for variant in variants])
        return np.where(codes == MISSING_CODE, np.nan, codes).reshape(-1, self.samples.height).T


def open_genotypes(paths: Paths, *, threads: int | None = None) -> Genotypes:
    """Reads VCF files, PLINK file sets or prefixes, and stores, in any mix."""
    with running(Options(threads=threads).threads) as run:
        return read_genotypes(paths, run)


def read_genotypes(paths: Paths, run: Run) -> Genotypes:
    shards = list(read_shards(paths, run))
    rosters = [Roster(shard.name, shard.samples) for shard in shards]
    everyone = np.arange(shards[0].samples.height)
    rows = np.array(
        [
            everyone if r.ids.equals(rosters[0].ids) else match_samples(rosters[0], r)
            for r in rosters
        ]
    )
    rows = rows[:, (rows != ABSENT).all(axis=0)]
    parts = [
        shard.calls
        if np.array_equal(order, np.arange(shard.samples.height))
        else shard.calls.take_samples(run.core, order.astype(np.uint32))
        for shard, order in zip(shards, rows, strict=True)
    ]
    partial = pl.concat(map(unmatched, rosters, rows)).unique(maintain_order=True)
    return Genotypes(
        parts[0] if len(parts) == 1 else _core.Calls.concatenate(run.core, parts),
        shards[0].samples[rows[0]],
        pl.concat([shard.variants for shard in shards], rechunk=True),
        [source for shard in shards for source in shard.sources],
        partial.to_list(),
    )


def read_shards(paths: Paths, run: Run) -> Iterator[Shard]:
    given = [paths] if isinstance(paths, str | PathLike) else paths
    # A pattern such as `cohort.*` names one PLINK file set three times.
    inputs = {path.resolve(): path for path in map(_locate, map(Path, given))}
    if not inputs:
        raise InputError("no genotypes were given")
    for path in inputs.values():
        with run.stage("read genotypes", f"Reading {path}"):
            if path.is_dir():
                shards = read_store(path, run)
            else:
                shards = [(read_plink if path.suffix in (".bed", ".pgen") else read_vcf)(path, run)]
        while shards:
            yield shards.pop(0)


def _locate(path: Path) -> Path:
    """The store or calls file that an argument means. All are checked before any is read."""
    if (path / MANIFEST).is_file():
        return path
    path = find_calls(path) or path
    if path.is_dir():
        raise InputError(f"{path}: a folder, but not a store: it has no {MANIFEST}")
    require_file(path)
    if path.suffix.lower() in (".bcf", ".bgen"):
        raise InputError(f"{path}: only VCF, bed and PGEN are read; convert it with plink2")
    return path
