"""PLINK file sets: bed, bim and fam; pgen, pvar and psam."""

from pathlib import Path

import polars as pl

from raresieve import _core
from raresieve.errors import InputError
from raresieve.io.sample_files import sex_codes
from raresieve.io.shard import Shard, fingerprint, with_counts
from raresieve.io.tables import sample_ids
from raresieve.io.text import Rows, read_lines, split_whitespace, usual_width
from raresieve.runtime import Run

# For each kind of calls file, the endings that its variant and sample files may have.
_COMPANIONS = {
    ".pgen": ((".pvar", ".pvar.zst", ".pvar.gz", ".bim"), (".psam", ".fam")),
    ".bed": ((".bim", ".bim.zst", ".bim.gz"), (".fam",)),
}
_KINDS = {
    **dict.fromkeys((".pgen", ".pvar", ".pvar.zst", ".psam"), ".pgen"),
    **dict.fromkeys((".bed", ".bim", ".fam"), ".bed"),
}


def find_calls(path: Path) -> Path | None:
    """The .pgen or .bed that a prefix, or any file of a set, stands for."""
    for ending, kind in _KINDS.items():
        if path.name.endswith(ending) and path.is_file():
            return path.with_name(path.name.removesuffix(ending) + kind)
    if path.is_file():
        return None
    found = [calls for kind in _COMPANIONS if (calls := Path(f"{path}{kind}")).is_file()]
    if len(found) > 1:
        raise InputError(f"{path}: could mean {found[0]} or {found[1]}; name one of them")
    return found[0] if found else None


def read_plink(path: Path, run: Run) -> Shard:
    variant_file, sample_file = (_companion(path, ends) for ends in _COMPANIONS[path.suffix])
    samples, sites = _read_samples(sample_file), _read_sites(variant_file)
    if path.suffix == ".bed":
        calls = _core.Calls.read_bed(run.core, path, samples.height, sites.height)
    else:
        alts = sites["alt"].str.count_matches(",", literal=True) + 1
        calls = _core.Calls.read_pgen(run.core, path, samples.height, alts.to_numpy())
        if calls.shape[1] > sites.height:
            sites = sites.with_columns(pl.col("alt").str.split(",")).explode("alt")
    sources = [fingerprint(file) for file in (path, variant_file, sample_file)]
    return Shard(calls, samples, with_counts(sites, calls, run), sources)


def write_pgen(prefix: Path, shard: Shard, run: Run) -> None:
    shard.calls.write_pgen(run.core, prefix.with_suffix(".pgen"))
    header = {"chrom": "#CHROM", "pos": "POS", "id": "ID", "ref": "REF", "alt": "ALT"}
    sites = shard.variants.select(*header).rename(header)
    sites.write_csv(prefix.with_suffix(".pvar"), separator="\t", quote_style="never")
    samples = shard.samples.select(pl.col("iid").alias("#IID"), SEX=pl.lit("NA"))
    samples.write_csv(prefix.with_suffix(".psam"), separator="\t", quote_style="never")


def _companion(path: Path, endings: tuple[str, ...]) -> Path:
    for ending in endings:
        if (file := path.with_suffix(ending)).is_file():
            return file
    raise InputError(f"{path}: {path.with_suffix(endings[0]).name} must lie beside it")


def _read(path: Path, first_names: tuple[str, ...]) -> tuple[list[str] | None, Rows]:
    """The header's names, if there is a header, and the rows."""
    lines = read_lines(path)
    comment = lines["text"].str.starts_with("#")
    headers = [text.upper().split() for text in lines["text"].filter(comment)]
    names = next((names for names in headers if names[0] in first_names), None)
    rows = split_whitespace(path, lines.filter(~comment))
    if not len(rows):
        raise InputError(f"{path}: has a header and no rows")
    return names and [name.lstrip("#") for name in names], rows


def _read_samples(path: Path) -> pl.DataFrame:
    names, rows = _read(path, ("#FID", "#IID"))
    names = names or ["FID", "IID", "PAT", "MAT", "SEX"]
    if "IID" not in names:
        raise InputError(f"{path}: its header has no IID column")
    rows.require_width(len(names), at_least=True)
    if len(rows) > _core.MAX_SAMPLES:
        raise InputError(f"{path}: has {len(rows)} samples, and the limit is {_core.MAX_SAMPLES}")
    ids = sample_ids(rows.column(names.index("IID")), rows.column(0) if "FID" in names else None)
    return ids.with_columns(sex_codes(rows.column(names.index("SEX")))) if "SEX" in names else ids


def _read_sites(path: Path) -> pl.DataFrame:
    names, rows = _read(path, ("#CHROM",))
    if names is None:
        centimorgans = ["CM"] if usual_width(rows.head()) > 5 else []
        names = ["CHROM", "ID", *centimorgans, "POS", "ALT", "REF"]
    if absent := [name for name in ("POS", "ID", "REF", "ALT") if name not in names]:
        raise InputError(f"{path}: its header has no {absent[0]} column")
    rows.require_width(len(names), at_least=True)
    text = [name for name in ("CHROM", "ID", "REF", "ALT", "FILTER") if name in names]
    sites = pl.DataFrame({name.lower(): rows.column(names.index(name)) for name in text})
    sites = sites.with_columns(pos=rows.integers(names.index("POS"), "position"))
    return sites if "FILTER" in names else sites.with_columns(filter=pl.lit("."))
