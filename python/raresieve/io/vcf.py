"""VCF, plain or compressed."""

from pathlib import Path

import polars as pl

from raresieve import _core
from raresieve.io.shard import VARIANT_SCHEMA, Shard, fingerprint
from raresieve.io.tables import sample_ids
from raresieve.runtime import Run


def read_vcf(path: Path, run: Run) -> Shard:
    calls, names, sites = _core.Calls.read_vcf(run.core, path)
    variants = pl.read_csv(
        sites,
        has_header=False,
        separator="\t",
        quote_char=None,
        schema=VARIANT_SCHEMA,
        raise_if_empty=False,
    )
    variants = variants.with_columns(pl.col(pl.String).fill_null("."))
    samples = sample_ids(pl.Series(names, dtype=pl.String))
    return Shard(calls, samples, variants, [fingerprint(path)])
