"""BGEN, with the sample IDs that it holds or those of a sample file."""

from pathlib import Path

import polars as pl

from raresieve import _core
from raresieve.errors import InputError
from raresieve.io.sample_files import read_oxford_samples
from raresieve.io.shard import Shard, fingerprint, parse_sites
from raresieve.io.tables import sample_ids
from raresieve.runtime import Run


def read_bgen(path: Path, sample_file: Path | None, run: Run) -> tuple[Shard, list[int]]:
    """Also gives each sample's haploid calls on X."""
    beside = path.with_suffix(".sample")
    sample_file = sample_file or (beside if beside.is_file() else None)
    listed = read_oxford_samples(sample_file) if sample_file else None
    calls, names, sites, haploid, _ = _core.read_bgen(run.core, path)
    own = pl.Series(names, dtype=pl.String)
    if listed is None and not names:
        raise InputError(f"{path}: has no sample IDs; give its sample file with --sample")
    if listed is not None and not _agree(listed, own, calls.shape[0]):
        raise InputError(
            f"{sample_file}: does not list the {calls.shape[0]:,} samples of {path.name} in their "
            "order. Use the sample file that came with it"
        )
    sources = [fingerprint(file) for file in (path, sample_file) if file]
    samples = sample_ids(own) if listed is None else listed
    return Shard(calls, samples, parse_sites(sites), sources), haploid


def _agree(listed: pl.DataFrame, own: pl.Series, count: int) -> bool:
    """A sample file may rename the samples, but an ID that both have must be in the same place."""
    if listed.height != count:
        return False
    forms = (listed["iid"], listed["fid"] + "_" + listed["iid"]) if len(own) else ()
    return not any((form.is_in(own.implode()) & (form != own)).any() for form in forms)
