"""Large objects that reach each worker of a cluster once, through a folder that all can read."""

import io
import pickle
import secrets
import threading
import weakref
from functools import cached_property
from pathlib import Path
from typing import Any

_loaded: dict[Path, "Shared"] = {}
_lock = threading.RLock()


class Shared:
    """Travels as the name of a file, and without its cached properties. Its fields never change."""

    @cached_property
    def _copies(self) -> dict[Path, Path]:
        """Its file in each folder."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }


def pack(value: object, folder: Path) -> bytes:
    with _lock:
        _Packer(buffer := io.BytesIO(), folder, None).dump(value)
    return buffer.getvalue()


def unpack(packed: bytes, folder: Path) -> Any:
    with _lock:
        forget()
        return _Unpacker(io.BytesIO(packed), folder).load()


def forget(folder: Path | None = None) -> None:
    """Drops this process's copies of what is in the folder, or what its owner no longer has."""
    with _lock:
        for path in [path for path in _loaded if path.parent == folder or not path.exists()]:
            del _loaded[path]


class _Packer(pickle.Pickler):
    def __init__(self, file: Any, folder: Path, whole: Shared | None) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.folder, self.whole = folder, whole

    def persistent_id(self, value: object) -> str | None:
        if not isinstance(value, Shared) or value is self.whole:
            return None
        if self.folder not in value._copies:
            path = self.folder / secrets.token_hex(16)
            with path.open("xb") as file:
                _Packer(file, self.folder, value).dump(value)
            value._copies[self.folder] = path
            weakref.finalize(value, path.unlink, missing_ok=True)
        return value._copies[self.folder].name


class _Unpacker(pickle.Unpickler):
    def __init__(self, file: Any, folder: Path) -> None:
        super().__init__(file)
        self.folder = folder

    def persistent_load(self, name: str) -> Shared:
        path = self.folder / name
        if path not in _loaded:
            with path.open("rb") as file:
                _loaded[path] = _Unpacker(file, self.folder).load()
            _loaded[path]._copies[self.folder] = path
        return _loaded[path]
