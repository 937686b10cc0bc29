"""What `select` and `assoc` return, and the folder it is written to."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from raresieve.io.output import Folder, write_tsv
from raresieve.options import StrPath
from raresieve.report import association_report, selection_report

FORMAT_VERSION = 1
_FILES = (
    "run.json",
    "genes.tsv",
    "variants.tsv",
    "tests.tsv",
    "single.tsv",
    "excluded.tsv",
    "report.html",
)
_TOP = ("trait", "name", "mask", "test", "mac", "log10p", "log10p_gc")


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
        return [
            f"{name}: {trait['selected']} selected, using {used}"
            for name, trait, used in _usage(self.run)
        ]

    def write(self, path: StrPath, *, overwrite: bool = False, report: bool = True) -> None:
        page = (
            selection_report(self.hits, self.variants, self.excluded, self.run) if report else None
        )
        tables = {"genes": self.genes, "variants": self.variants, "excluded": self.excluded}
        _write(result_folder(path, overwrite=overwrite), tables, self.run, page)


@dataclass(frozen=True, repr=False)
class Associations:
    #: `tests`, `single` or both.
    tables: dict[str, pl.DataFrame]
    excluded: pl.DataFrame
    run: dict[str, Any]

    def top(self, count: int) -> pl.DataFrame:
        """For each trait: the strongest genes with their best test, and the strongest variants."""
        parts = []
        for kind, table in self.tables.items():
            if kind == "tests":
                best = pl.col("log10p") == pl.col("log10p").max().over("trait", "gene")
                table = table.filter(best).unique(
                    ["trait", "gene"], keep="first", maintain_order=True
                )
            for own in _by_trait(table):
                evidence = own["log10p"]
                near = own.filter(evidence >= (evidence.top_k(count).drop_nulls().last() or 0))
                top = near.sort("log10p", descending=True, maintain_order=True).head(count)
                if kind == "single":
                    top = top.with_columns(
                        gene="variant", mask=pl.lit(None, pl.String), test=pl.lit(kind)
                    )
                parts.append(top.rename({"gene": "name"}).select(_TOP))
        return pl.concat(parts) if parts else pl.DataFrame(schema=_TOP)

    def summary(self) -> list[str]:
        return [f"{name}: tested using {used}" for name, _, used in _usage(self.run)]

    def write(self, path: StrPath, *, overwrite: bool = False, report: bool = True) -> None:
        page = association_report(self.top(25), self.excluded, self.run) if report else None
        tables = {**self.tables, "excluded": self.excluded}
        _write(result_folder(path, overwrite=overwrite), tables, self.run, page)


@dataclass(frozen=True, repr=False)
class Checked:
    excluded: pl.DataFrame
    run: dict[str, Any]

    @property
    def counts(self) -> pl.DataFrame:
        """`trait kind read used excluded`."""
        usage = ((name, trait["counts"]) for name, trait, _ in _usage(self.run))
        return pl.DataFrame(
            [{"trait": t, "kind": k, **n} for t, own in usage for k, n in own.items()]
        )

    @property
    def reasons(self) -> pl.DataFrame:
        """`trait kind reason count examples`."""
        groups = self.excluded.group_by("trait", "kind", "reason", maintain_order=True)
        return groups.agg(count=pl.len(), examples=pl.col("id").head(2).str.join(", "))

    def write(self, path: StrPath, *, overwrite: bool = False) -> None:
        _write(
            result_folder(path, overwrite=overwrite), {"excluded": self.excluded}, self.run, None
        )


def _by_trait(table: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """A trait's rows are adjacent, so they need no copying."""
    lengths = table["trait"].rle().struct.field("len")
    return map(table.slice, lengths.cum_sum() - lengths, lengths)


def _usage(run: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], str]]:
    for name, trait in run["traits"].items():
        if counts := trait.get("counts"):
            yield (
                name,
                trait,
                ", ".join(f"{n['used']:,} of {n['read']:,} {kind}" for kind, n in counts.items()),
            )


def _write(
    target: Folder, tables: dict[str, pl.DataFrame], run: dict[str, Any], page: str | None
) -> None:
    with target.writing() as folder:
        for name, table in tables.items():
            write_tsv(table, folder / f"{name}.tsv")
        record = {"format_version": FORMAT_VERSION, **run}
        (folder / "run.json").write_text(json.dumps(record, indent=1, default=str) + "\n")
        if page:
            (folder / "report.html").write_text(page, encoding="utf-8")
