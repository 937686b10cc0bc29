"""The store: genotypes read once, kept as a folder with a shard for each input."""

import io
import json
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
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


@contextmanager
def writing_store(path: Path, *, overwrite: bool) -> Iterator[tuple[Path, list[Any]]]:
    """Gives a folder to write shards to, and a list for their entries."""
    entries: list[Any] = []
    with Folder(
        path, (MANIFEST, "shard-*.calls", "shard-*.parquet"), overwrite
    ).writing() as folder:
        yield folder, entries
        manifest = {"format_version": FORMAT_VERSION, "raresieve": _core.__version__}
        (folder / MANIFEST).write_text(json.dumps({**manifest, "shards": entries}, indent=1))


def write_shard(shard: Shard, folder: Path, run: Run) -> dict[str, Any]:
    """Returns its entry for the manifest."""
    # New names let a store be replaced in one step, by its manifest, while others read it.
    name = f"shard-{secrets.token_hex(8)}"
    entry: dict[str, Any] = {"name": name, "sources": shard.sources, "unscaled": shard.unscaled}
    with run.stage("write", f"Storing {shard.name}"):
        shard.calls.write_store(run.core, folder / f"{name}.calls")
        for table in _TABLES:
            frame: pl.DataFrame = getattr(shard, table)
            frame.write_parquet(content := io.BytesIO(), compression="lz4")
            (folder / f"{name}.{table}.parquet").write_bytes(content.getbuffer())
            entry[table] = {"rows": frame.height, "crc32": zlib.crc32(content.getbuffer())}
    return entry


def store_entries(path: Path) -> list[dict[str, Any]]:
    with _reading(path):
        manifest = json.loads((path / MANIFEST).read_bytes())
        if manifest["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{path}: the store has format version {manifest['format_version']}, and this "
                f"raresieve reads up to version {FORMAT_VERSION}; upgrade raresieve"
            )
        if not (entries := list(manifest["shards"])) or not all(entries):
            raise ValueError("shards")
    return entries


def read_shard(path: Path, entry: dict[str, Any], run: Run) -> Shard:
    def read(table: str) -> pl.DataFrame:
        content = (path / f"{entry['name']}.{table}.parquet").read_bytes()
        if zlib.crc32(content) != entry[table]["crc32"]:
            raise ValueError(table)
        return pl.read_parquet(io.BytesIO(content))

    with _reading(path):
        samples, variants = map(read, _TABLES)
        calls = _core.Calls.read_store(run.core, path / f"{entry['name']}.calls")
        if calls.shape != (samples.height, variants.height):
            raise ValueError("shape")
        return Shard(calls, samples, variants, entry["sources"], entry.get("unscaled", False))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, pl.exceptions.PolarsError):
        raise InputError(f"{path}: the store is truncated or damaged; import it again") from None
