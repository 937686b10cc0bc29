"""What every genotype reader returns."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from raresieve import _core

VARIANT_SCHEMA = pl.Schema(
    {
        "chrom": pl.String,
        "pos": pl.Int64,
        "id": pl.String,
        "ref": pl.String,
        "alt": pl.String,
        "filter": pl.String,
        "alt_count": pl.Int64,
        "called_alleles": pl.Int64,
    }
)


@dataclass(frozen=True)
class Shard:
    """The genotypes of one input."""

    calls: _core.Calls
    #: `fid` and `iid`.
    samples: pl.DataFrame
    #: A row for each column of `calls`, in `VARIANT_SCHEMA`.
    variants: pl.DataFrame
    #: Fingerprints of the files it was read from, the calls first.
    sources: list[dict[str, Any]]

    @property
    def name(self) -> str:
        return str(self.sources[0]["path"])


def with_counts(sites: pl.DataFrame, calls: _core.Calls) -> pl.DataFrame:
    """Completes a variant table with the allele counts of diploid calls."""
    alt, called = calls.allele_counts()
    counted = sites.with_columns(alt_count=pl.Series(alt), called_alleles=pl.Series(called))
    return counted.select(VARIANT_SCHEMA.names()).cast(VARIANT_SCHEMA)


def fingerprint(path: Path) -> dict[str, Any]:
    """Identifies a file without reading all of it: its size, and a hash of a MiB at each end."""
    size, end = path.stat().st_size, 1 << 20
    with path.open("rb") as file:
        digest = hashlib.sha256(file.read(end))
        file.seek(max(size - end, file.tell()))
        digest.update(file.read(end))
    return {"path": str(path), "bytes": size, "sha256_of_ends": digest.hexdigest()}
