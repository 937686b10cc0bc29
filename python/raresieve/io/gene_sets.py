"""Genes as lists of variants: SetID, regenie's set list and annotations, and SAIGE's groups."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from raresieve.errors import InputError
from raresieve.io.sheets import read_rows
from raresieve.io.tables import name_key
from raresieve.io.text import Rows, first, usual_width

# In lower case and without punctuation.
_HEADERS = {
    "gene": ("gene", "genes", "set", "setid", "geneid", "genename", "group", "symbol"),
    "variant": ("variant", "variants", "variantid", "snp", "snpid", "rsid", "id", "marker"),
    "label": ("label", "annotation", "anno", "consequence", "category"),
}
SAIGE_LINES = ("var", "anno", "weight")


@dataclass(frozen=True)
class GeneSets:
    path: Path
    #: `gene` and `variant`, and perhaps `label` and `weight`. `row` places variants that need no
    #: matching.
    members: pl.DataFrame
    #: The genes that have no member, by the reason.
    left_out: tuple[tuple[str, pl.Series], ...] = ()

    @property
    def example(self) -> str:
        if self.members.is_empty():
            return "no coding variant"
        entry = self.members.row(0, named=True)
        return f"the variant {entry['variant']} in the gene {entry.get('gene', 'of any name')}"


def header_places(head: list[list[str]]) -> tuple[int, dict[str, int]] | None:
    """The row that names the variants' column and another, and the places of those it names."""
    for index, row in enumerate(head):
        keys = list(map(name_key, row[:50]))
        found = {
            role: [keys.index(n) for n in names if n in keys] for role, names in _HEADERS.items()
        }
        places = {role: own[0] for role, own in found.items() if own}
        if "variant" in places and len(places) > 1:
            return index, places
    return None


def read_columns(rows: Rows, places: dict[str, int]) -> GeneSets:
    """A variant on each line."""
    rows.require_width(max(places.values()) + 1, at_least=True)
    members = pl.DataFrame({role: rows.column(k).str.strip_chars() for role, k in places.items()})
    for role in members.columns:
        if role != "label" and (row := first(members[role] == "")) is not None:
            raise rows.fault(row, f"has an empty cell; each line needs a {role}")
    if members.is_empty():
        raise InputError(f"{rows.path}: has a header and no rows")
    return GeneSets(rows.path, members)


def read_pairs(rows: Rows, head: list[list[str]]) -> GeneSets:
    def is_entry(row: list[str]) -> bool:
        header = name_key(row[0]) in _HEADERS["gene"] or row[0].startswith("#")
        return len(row) >= 2 and all(row[:2]) and not any(row[2:]) and not header

    rows = rows.skip(next((index for index, row in enumerate(head) if is_entry(row)), 0))
    rows.require_width(2)
    return read_columns(rows, {"gene": 0, "variant": 1})


def read_lists(rows: Rows, start: int) -> GeneSets:
    """A gene on each line, with its variants from the field `start` on."""
    rows.require_width(start + 1, at_least=True)
    listed = pl.col("fields").list.slice(start).list.join(",").str.split(",")
    members = rows.frame.select(gene=pl.col("fields").list.first(), variant=listed).explode(
        "variant"
    )
    members = members.select(pl.all().str.strip_chars())
    return GeneSets(rows.path, members.filter(pl.col("variant") != ""))


def read_saige(rows: Rows) -> GeneSets:
    """Each gene has a `var` line, and may have `anno` and `weight` lines of the same length."""
    rows = rows.stripped()
    rows.require_width(2, at_least=True)
    values = pl.col("fields").list.slice(2).list.filter(pl.element() != "")
    lines = rows.frame.select(
        gene=rows.column(0), kind=rows.column(1).str.to_lowercase(), own=values
    )
    if (row := first(~lines["kind"].is_in(SAIGE_LINES))) is not None:
        raise rows.fault(row, "should have a gene and then var, anno or weight")
    if (
        row := first(~lines.select(pl.struct("gene", "kind")).to_series().is_first_distinct())
    ) is not None:
        raise rows.fault(row, "repeats an earlier line of its gene")
    size = pl.col("own").list.len()
    listed = size.filter(pl.col("kind") == "var").first().over("gene")
    if (row := first(lines.select(size.ne_missing(listed)).to_series())) is not None:
        raise rows.fault(row, "does not have one entry for each variant of its gene's var line")

    entries = lines.with_row_index().with_columns(place=pl.int_ranges(size)).explode("own", "place")
    entries = entries.drop_nulls("own")
    weights = entries.filter(kind="weight").with_columns(
        pl.col("own").cast(pl.Float64, strict=False)
    )
    if (row := first(~weights["own"].is_between(0, 1e300).fill_null(False))) is not None:
        raise rows.fault(weights["index"][row], "has a weight that is not a number of 0 or more")
    members = entries.filter(kind="var").select("gene", "place", variant="own")
    for name, part in (("label", entries.filter(kind="anno")), ("weight", weights)):
        if not part.is_empty():
            part = part.select("gene", "place", pl.col("own").alias(name))
            members = members.join(part, ["gene", "place"], "left", maintain_order="left")
    return GeneSets(rows.path, members.drop("place"))


def read_annotations(path: Path) -> GeneSets:
    """regenie's: variant, gene, perhaps a domain, and label. With two columns there is no gene."""
    rows = read_rows(path)
    head = rows.head()
    if (header := header_places(head)) and "label" in header[1]:
        return read_columns(rows.skip(header[0] + 1), header[1])
    width = usual_width([[field for field in row if field] for row in head])
    if width < 2:
        raise InputError(f"{path}: needs three columns: a variant, its gene and its label")
    rows = rows.skip(next(k for k, row in enumerate(head) if sum(map(bool, row)) >= width))
    rows.require_width(width)
    # A column of weights may follow the labels.
    numeric = (
        k for k in range(3, width) if not rows.column(k).cast(pl.Float64, strict=False).has_nulls()
    )
    places = {"variant": 0, "label": next(numeric, width) - 1}
    return read_columns(rows, places | ({"gene": 1} if width > 2 else {}))
