"""VCF and BCF, plain or compressed."""

import re
from pathlib import Path

import polars as pl

from raresieve import _core
from raresieve.io.shard import Shard, fingerprint, parse_sites
from raresieve.io.tables import sample_ids
from raresieve.io.text import require_file
from raresieve.runtime import Run


def is_vcf(path: Path) -> bool:
    return bool(re.search(r"(?i)\.[vb]cf(\.b?gz)?$", path.name))


def read_vcf(path: Path, field: str, run: Run) -> tuple[Shard, list[int]]:
    """Also gives each sample's haploid calls on X. `field` is preferred where there are both."""
    calls, names, sites, haploid, unscaled = _core.read_vcf(run.core, path, field)
    samples = sample_ids(pl.Series(names, dtype=pl.String))
    return Shard(calls, samples, parse_sites(sites), [fingerprint(path)], unscaled), haploid


def read_sites(path: Path, run: Run) -> pl.DataFrame:
    """The variant table, without reading any calls."""
    require_file(path)
    return parse_sites(_core.read_vcf(run.core, path, None)[2])
