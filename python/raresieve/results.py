"""What a selection returns, and the folder it is written to."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from raresieve.io.output import Folder, write_tsv
from raresieve.options import StrPath
from raresieve.report import render_report

FORMAT_VERSION = 1
_FILES = ("run.json", "genes.tsv", "variants.tsv", "excluded.tsv", "report.html")


def result_folder(path: StrPath, *, overwrite: bool) -> Folder:
    return Folder(Path(path), _FILES, overwrite)


@dataclass(frozen=True, repr=False)
class Result:
    genes: pl.DataFrame
    variants: pl.DataFrame
    #: Each step of the search: `trait round action term log10p`.
    rounds: pl.DataFrame
    excluded: pl.DataFrame
    #: The contents of `run.json`.
    run: dict[str, Any]

    def __repr__(self) -> str:
        return f"Result(selected: {', '.join(self.selected) or 'no gene'})"

    @property
    def hits(self) -> pl.DataFrame:
        """The rows of the selected genes, by trait and then strongest first."""
        order = pl.col("trait").cast(pl.Enum(list(self.run["traits"])))
        return self.genes.filter(pl.col("selected") == 1).sort(order, "rank")

    @property
    def selected(self) -> list[str]:
        """The names of the genes selected for any trait, in the order of `hits`."""
        return self.hits["gene"].unique(maintain_order=True).to_list()

    def summary(self) -> list[str]:
        """A line for each fitted trait."""
        lines = []
        for name, trait in self.run["traits"].items():
            if counts := trait.get("counts"):
                used = [f"{n['used']:,} of {n['read']:,} {kind}" for kind, n in counts.items()]
                lines.append(f"{name}: {trait['selected']} selected, using {', '.join(used)}")
        return lines

    def write(self, path: StrPath, *, overwrite: bool = False, report: bool = True) -> None:
        with result_folder(path, overwrite=overwrite).writing() as folder:
            write_tsv(self.genes, folder / "genes.tsv")
            write_tsv(self.variants, folder / "variants.tsv")
            write_tsv(self.excluded, folder / "excluded.tsv")
            run = {"format_version": FORMAT_VERSION, **self.run}
            (folder / "run.json").write_text(json.dumps(run, indent=1, default=str) + "\n")
            if report:
                page = render_report(self.hits, self.variants, self.excluded, self.run)
                (folder / "report.html").write_text(page, encoding="utf-8")
