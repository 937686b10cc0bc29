"""Each trait's finished share of a result, and the folder from which a run resumes."""

import hashlib
import json
import pickle
import shutil
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import polars as pl

from raresieve import _core
from raresieve.exclusions import Reasons
from raresieve.io.output import Folder
from raresieve.io.text import is_file
from raresieve.options import RESOURCES, RunOptions
from raresieve.study import Study

_RECORD = "trait.json"


@dataclass(frozen=True)
class Share:
    record: dict[str, Any]
    #: `excluded` too.
    tables: dict[str, pl.DataFrame]
    #: Why each variant took no part. None if the trait failed.
    reasons: Reasons | None


class Checkpoints:
    """A trait's folder is named for all that its result depends on, so it is never stale."""

    def __init__(self, folder: Path, study: Study, options: RunOptions) -> None:
        self._folder, self._study = folder, study
        Folder(folder, (), overwrite=True).check()
        settings = {
            field.name: getattr(own, field.name)
            for own in (study.options, options)
            for field in fields(own)
            if field.name not in (*RESOURCES, "checkpoint", "trait")
        }
        # A fingerprint reads only a file's ends, so any change of its time counts too.
        files = [*(own["path"] for own in study.inputs), *settings.values()]
        times = [Path(own).stat().st_mtime_ns for own in files if is_file(own)]
        genes, sources = study.genes, study.genotypes.sources
        self._digest = _digest(
            [
                _core.__version__,
                settings,
                study.inputs,
                times,
                None if sources else study.genotypes.calls,
            ],
            [study.genotypes.variants["alt_count"].to_numpy(), study.reasons, study.ploidy],
            [genes.table["gene"].to_list(), genes.gene, genes.variant],
            [study.phenotypes.joined, study.phenotypes.covariates.values],
        )

    def load(self, name: str) -> Share | None:
        folder = self._folder_of(name)
        try:
            record = json.loads((folder / _RECORD).read_bytes())
            tables = {own: pl.read_parquet(folder / f"{own}.parquet") for own in record["tables"]}
        except (OSError, ValueError, pl.exceptions.PolarsError):
            return None
        reasons = tables.pop("reasons").to_series().to_numpy() if "reasons" in tables else None
        return Share(record["record"], tables, reasons)

    def save(self, name: str, share: Share) -> None:
        codes = {} if share.reasons is None else {"reasons": pl.DataFrame({"code": share.reasons})}
        tables = share.tables | codes
        with Folder(self._folder_of(name), (_RECORD, "*.parquet"), overwrite=True).writing() as new:
            for own, table in tables.items():
                table.write_parquet(new / f"{own}.parquet", compression="lz4")
            record = {"trait": name, "tables": list(tables), "record": share.record}
            (new / _RECORD).write_text(json.dumps(record, default=str))

    def _folder_of(self, name: str) -> Path:
        return (
            self._folder
            / f"trait-{_digest(self._digest, name, self._study.phenotypes.traits[name])}"
        )


def discard(folder: Path) -> None:
    """Once the whole result is written. Other files in the folder stay."""
    for own in (*folder.glob("trait-*"), *folder.glob(".raresieve-*")):
        shutil.rmtree(own, ignore_errors=True)
    with suppress(OSError):
        folder.rmdir()


def _digest(*values: object) -> str:
    digest = hashlib.sha256()
    pickler = pickle.Pickler(SimpleNamespace(write=digest.update), protocol=4)
    # Without its memo, a pickle depends on the values alone.
    pickler.fast = True
    pickler.dump(values)
    return digest.hexdigest()[:24]
