"""The store: genotypes read once, kept as a folder with a shard for each input."""

import io
import json
import secrets
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from raresieve import _core
from raresieve.errors import InputError
from raresieve.io.output import Folder
from raresieve.io.shard import Shard
from raresieve.runtime import Run

#: Version 2 adds dosages, gaps, `sex`, `consequences` and `unscaled` to version 1.
FORMAT_VERSION = 2
MANIFEST = "store.json"
_TABLES = ("samples", "variants")


def write_store(shards: Iterable[Shard], path: Path, run: Run, *, overwrite: bool) -> list[Any]:
    """Holds one shard in memory at a time. Returns the manifest's entries."""
    # New names let a store be replaced in one step, by its manifest, while others read it.
    token = secrets.token_hex(4)
    entries: list[dict[str, Any]] = []
    with Folder(
        path, (MANIFEST, "shard-*.calls", "shard-*.parquet"), overwrite
    ).writing() as folder:
        for shard in shards:
            name = f"shard-{len(entries)}-{token}"
            with run.stage("write", f"Storing {shard.name}"):
                shard.calls.write_store(run.core, folder / f"{name}.calls")
                entry: dict[str, Any] = {"name": name, "sources": shard.sources}
                entry["unscaled"] = shard.unscaled
                for table in _TABLES:
                    file = folder / f"{name}.{table}.parquet"
                    frame: pl.DataFrame = getattr(shard, table)
                    frame.write_parquet(file, compression="lz4")
                    entry[table] = {"rows": frame.height, "crc32": zlib.crc32(file.read_bytes())}
            entries.append(entry)
            del shard
        manifest = {"format_version": FORMAT_VERSION, "raresieve": _core.__version__}
        (folder / MANIFEST).write_text(json.dumps({**manifest, "shards": entries}, indent=1))
    return entries


def read_store(path: Path, run: Run) -> list[Shard]:
    damaged = InputError(f"{path}: the store is truncated or damaged; import it again")
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        if manifest["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{path}: the store has format version {manifest['format_version']}, and this "
                f"raresieve reads up to version {FORMAT_VERSION}; upgrade raresieve"
            )
        shards = [_read_shard(path, entry, run) for entry in manifest["shards"]]
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, pl.exceptions.PolarsError):
        raise damaged from None
    if not shards:
        raise damaged
    return shards


def _read_shard(path: Path, entry: dict[str, Any], run: Run) -> Shard:
    def read(table: str) -> pl.DataFrame:
        content = (path / f"{entry['name']}.{table}.parquet").read_bytes()
        if zlib.crc32(content) != entry[table]["crc32"]:
            raise ValueError(table)
        return pl.read_parquet(io.BytesIO(content))

    samples, variants = map(read, _TABLES)
    calls = _core.Calls.read_store(run.core, path / f"{entry['name']}.calls")
    if calls.shape != (samples.height, variants.height):
        raise ValueError("shape")
    return Shard(calls, samples, variants, entry["sources"], entry.get("unscaled", False))
