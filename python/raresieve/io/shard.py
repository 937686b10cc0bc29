"""What every genotype reader returns."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from raresieve import _core
from raresieve.runtime import Run

VARIANT_SCHEMA = pl.Schema(
    {
        "chrom": pl.String,
        "pos": pl.Int64,
        "id": pl.String,
        "ref": pl.String,
        "alt": pl.String,
        "filter": pl.String,
        "alt_count": pl.Float64,
        "called_alleles": pl.Int64,
    }
)


@dataclass(frozen=True)
class Shard:
    """The genotypes of one input."""

    calls: _core.Calls
    #: `fid`, `iid`, and `sex` if the file has it.
    samples: pl.DataFrame
    #: A row for each column of `calls`, in `VARIANT_SCHEMA`, and with `consequences` if any.
    variants: pl.DataFrame
    #: Fingerprints of the files it was read from, the calls first.
    sources: list[dict[str, Any]]
    #: Some dosages on X came with no ploidy, so those of males may run from 0 to 1.
    unscaled: bool = False

    @property
    def name(self) -> str:
        return str(self.sources[0]["path"])


def with_counts(sites: pl.DataFrame, calls: _core.Calls, run: Run) -> pl.DataFrame:
    """Completes a variant table with the allele counts of the calls."""
    alt, called = calls.allele_counts(run.core)
    counted = sites.with_columns(alt_count=pl.Series(alt), called_alleles=pl.Series(called))
    return _whole_counts(counted.select(VARIANT_SCHEMA.names()).cast(VARIANT_SCHEMA))


def parse_sites(lines: bytes) -> pl.DataFrame:
    """The variant table of a VCF, BCF or BGEN, from the core's text."""
    schema = {**VARIANT_SCHEMA, "consequences": pl.String()}
    variants = pl.read_csv(
        lines,
        has_header=False,
        separator="\t",
        quote_char=None,
        schema=schema,
        raise_if_empty=False,
    )
    variants = variants.with_columns(pl.col("chrom", "id", "ref", "alt", "filter").fill_null("."))
    unused = ["consequences"] if variants["consequences"].is_null().all() else []
    return _whole_counts(variants.drop(unused))


def _whole_counts(variants: pl.DataFrame) -> pl.DataFrame:
    """`alt_count` has fractions only where the file has."""
    counts = variants["alt_count"]
    return variants.cast({"alt_count": pl.Int64}) if (counts == counts.floor()).all() else variants


def fingerprint(path: Path) -> dict[str, Any]:
    """Identifies a file without reading all of it: its size, and a hash of a MiB at each end."""
    size, end = path.stat().st_size, 1 << 20
    with path.open("rb") as file:
        digest = hashlib.sha256(file.read(end))
        file.seek(max(size - end, file.tell()))
        digest.update(file.read(end))
    return {"path": str(path), "bytes": size, "sha256_of_ends": digest.hexdigest()}
