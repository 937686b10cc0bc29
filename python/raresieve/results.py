"""What `select` and `assoc` return, and the folder it is written to."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from raresieve.errors import InputError
from raresieve.figures.findings import by_trait
from raresieve.io.output import Folder, write_tsv
from raresieve.io.result_files import FORMAT_VERSION, read_run, read_table, require_rows
from raresieve.options import StrPath
from raresieve.report import glance, page, usage_glance

if TYPE_CHECKING:
    from raresieve.scores import Scores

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
_ROUNDS = {
    "trait": pl.String,
    "round": pl.Int64,
    "action": pl.String,
    "term": pl.String,
    "log10p": pl.Float64,
    "score": pl.Float64,
}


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

    def _repr_html_(self) -> str:
        return glance(self.tables, self.run)

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        return {"genes": self.genes, "variants": self.variants}

    @property
    def hits(self) -> pl.DataFrame:
        """The rows of the selected genes, by trait and then strongest first."""
        order = pl.col("trait").cast(pl.Enum(list(self.run["traits"])))
        return self.genes.filter(pl.col("selected") == 1).sort(order, "rank")

    @property
    def selected(self) -> list[str]:
        """The names of the genes selected for any trait, in the order of `hits`."""
        return self.hits["gene"].unique(maintain_order=True).to_list()

    def predict(self, genotypes: Any, **options: Any) -> "Scores":
        """Scores of new samples. The keywords are those of `raresieve.scores.predict`."""
        from raresieve.scores import predict

        fitted = {name: trait["counts"] for name, trait, _ in _usage(self.run)}
        width = next(iter(fitted.values()))["variants"]["read"]
        return predict(self.variants, genotypes, traits=list(fitted), width=width, **options)

    def summary(self) -> list[str]:
        """A line for each fitted trait."""
        return [
            f"{name}: {trait['selected']} selected, using {used}"
            for name, trait, used in _usage(self.run)
        ]

    def write(self, path: StrPath, *, overwrite: bool = False, report: bool = True) -> None:
        _write(self, path, overwrite=overwrite, report=report)


@dataclass(frozen=True, repr=False)
class Associations:
    #: `tests`, `single` or both.
    tables: dict[str, pl.DataFrame]
    excluded: pl.DataFrame
    run: dict[str, Any]

    def _repr_html_(self) -> str:
        return glance(self.tables, self.run)

    def top(self, count: int) -> pl.DataFrame:
        """For each trait: the strongest genes with their best test, and the strongest variants."""
        parts = []
        for kind, table in self.tables.items():
            if kind == "tests":
                best = pl.col("log10p") == pl.col("log10p").max().over("trait", "gene")
                table = table.filter(best).unique(
                    ["trait", "gene"], keep="first", maintain_order=True
                )
            for own in by_trait(table):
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
        _write(self, path, overwrite=overwrite, report=report)


@dataclass(frozen=True, repr=False)
class Checked:
    excluded: pl.DataFrame
    run: dict[str, Any]

    def _repr_html_(self) -> str:
        return usage_glance(self.excluded, self.run)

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
        _write(self, path, overwrite=overwrite, report=False)


def read_results(path: StrPath) -> Result | Associations | Checked:
    """What `select`, `assoc` or `check` wrote to a folder, with the seven digits of its tables."""
    folder = Path(path)
    run = read_run(folder)
    traits = {name: record for name, record, _ in _usage(run)}
    read = partial(read_table, folder, traits=run["traits"])
    excluded = read("excluded")
    if any("tests" in record for record in traits.values()):
        tested: Counter[str] = Counter()
        for test in (test for record in traits.values() for test in record["tests"]):
            tested["tests" if "mask" in test else "single"] += test["tested"]
        tables = {name: read(name) for name in tested}
        for name, table in tables.items():
            require_rows(folder, name, whole=table["log10p"].count() == tested[name])
        return Associations({n: _in_order(t, traits) for n, t in tables.items()}, excluded, run)
    if not any("selected" in record for record in traits.values()):
        return Checked(excluded, run)

    genes, variants = (_in_order(read(name), traits) for name in ("genes", "variants"))
    used = sum(record["counts"]["genes"]["used"] for record in traits.values())
    require_rows(folder, "genes", whole=(genes["n_variants"] > 0).sum() == used)
    hits = genes.filter(selected=1)
    require_rows(folder, "variants", whole=variants.height >= hits["n_variants"].sum())
    # A selected gene named NA is told from the single variants by its span.
    for hit in hits.filter(gene="NA").iter_rows(named=True):
        inside = pl.col("pos").is_between(hit["start"], hit["end"]) & pl.col("chrom").eq_missing(
            hit["chrom"]
        )
        own = pl.col("gene").is_null() & (pl.col("trait") == hit["trait"]) & inside.fill_null(True)
        variants = variants.with_columns(gene=pl.when(own).then(pl.lit("NA")).otherwise("gene"))
    return Result(genes, variants, rounds_of(run), excluded, run)


def rounds_of(run: dict[str, Any]) -> pl.DataFrame:
    steps = [{"trait": name, **step} for name, own, _ in _usage(run) for step in own["steps"]]
    return pl.DataFrame(steps, _ROUNDS)


def redraw_report(path: Path, out: Path | None, *, overwrite: bool) -> Path:
    """In the folder itself, the report is replaced unasked: that is what redrawing means."""
    target = Folder(out or path, ("report.html",), overwrite or out is None)
    result = read_results(path)
    if isinstance(result, Checked):
        raise InputError(f"{path}: was written by check, so it has no results to draw")
    with target.writing() as folder:
        _write_report(result, folder)
    return target.path / "report.html"


def _in_order(table: pl.DataFrame, traits: Collection[str]) -> pl.DataFrame:
    """Brings each trait's rows together, if someone has sorted the file."""
    if table["trait"].rle().len() == table["trait"].n_unique():
        return table
    return table.sort(
        pl.col("trait").cast(pl.Enum(list(traits)), strict=False), maintain_order=True
    )


def _usage(run: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], str]]:
    for name, trait in run["traits"].items():
        if counts := trait.get("counts"):
            yield (
                name,
                trait,
                ", ".join(f"{n['used']:,} of {n['read']:,} {kind}" for kind, n in counts.items()),
            )


def _write(
    result: Result | Associations | Checked, path: StrPath, *, overwrite: bool, report: bool
) -> None:
    tables = {} if isinstance(result, Checked) else result.tables
    with result_folder(path, overwrite=overwrite).writing() as folder:
        for name, table in {**tables, "excluded": result.excluded}.items():
            write_tsv(table, folder / f"{name}.tsv")
        record = {"format_version": FORMAT_VERSION, **result.run}
        (folder / "run.json").write_text(json.dumps(record, indent=1, default=str) + "\n")
        if report and not isinstance(result, Checked):
            _write_report(result, folder)


def _write_report(result: Result | Associations, folder: Path) -> None:
    text = page(result.tables, result.excluded, result.run)
    (folder / "report.html").write_text(text, encoding="utf-8")
