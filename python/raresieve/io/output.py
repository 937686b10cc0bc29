"""Writing folders so that a failed run leaves earlier contents whole, and writing tables."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from raresieve.errors import InputError

_FORMULA = r"^([=+\-@].)"


@dataclass(frozen=True)
class Folder:
    """A folder in which a command owns some files. Other files in it are never touched."""

    path: Path
    #: Patterns of the owned files. The first is put in place last, so it marks a whole set.
    owned: tuple[str, ...]
    overwrite: bool

    def check(self) -> None:
        """Refuses early what writing would refuse after the work is done."""
        nearest = next(path for path in (self.path, *self.path.absolute().parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(
                f"{nearest}: not a folder that can be written to; choose another --out"
            )
        if (earlier := self._owned_files()) and not self.overwrite:
            raise InputError(
                f"{self.path}: already holds {earlier[0].name}; "
                "choose another --out, or replace it with --overwrite"
            )

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Gives an empty folder, whose files take their places only if all were written."""
        self.check()
        existed = self.path.is_dir()
        # Staging on the same file system makes each move a rename.
        home = self.path if existed else self.path.parent
        try:
            home.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".raresieve-", dir=home) as temporary:
                staging = Path(temporary) / "new"
                staging.mkdir()
                yield staging
                self.check()
                if existed:
                    self._replace(staging)
                else:
                    staging.rename(self.path)
        except OSError as error:
            raise InputError(f"{self.path}: cannot be written ({error})") from None

    def _replace(self, staging: Path) -> None:
        new = sorted(staging.iterdir(), key=lambda file: file.match(self.owned[0]))
        stale = [file for file in self._owned_files() if not (staging / file.name).exists()]
        # A folder cannot be renamed over another, so the old one goes out with the staging area.
        for folder in filter(Path.is_dir, self._owned_files()):
            folder.rename(staging.with_name(f"old-{folder.name}"))
        for file in new:
            file.replace(self.path / file.name)
        for file in stale:
            file.unlink(missing_ok=True)

    def _owned_files(self) -> list[Path]:
        return [file for pattern in self.owned for file in sorted(self.path.glob(pattern))]


def write_tsv(frame: pl.DataFrame, path: Path) -> None:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    texts = frame.select(pl.col(pl.String))
    risky = [column.name for column in texts if column.str.contains(_FORMULA).any()]
    frame.with_columns(
        pl.col(risky).str.replace(_FORMULA, "'$1"),
        # Seven digits are plenty, and single precision is the quick way to them.
        pl.col(pl.Float64).cast(pl.Float32),
    ).write_csv(path, separator="\t", null_value="NA")
