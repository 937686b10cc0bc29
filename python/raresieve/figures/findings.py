"""One trait's results, less what would tell of one person. Figures and pages see only these."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

#: An effect, a mean or a count of cases is shown only if it rests on so many carriers.
MIN_CARRIERS = 5
_EFFECTS = ("beta", "se", "odds_ratio", "or_low", "or_high", "case_carriers", "control_carriers")
# The p-value of a lone carrier is a function of that person's trait.
_EVIDENCE = ("log10p", "log10p_cond", "log10p_gc")

Row = dict[str, Any]


@dataclass(frozen=True)
class Findings:
    trait: str
    #: The trait's part of `run.json`.
    record: dict[str, Any]
    #: The trait's rows, by the name of the table.
    rows: Mapping[str, pl.DataFrame]
    withhold: bool = True

    @property
    def is_binary(self) -> bool:
        return "cases" in self.record

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """With the columns `few` and `lone`, which say why a row's figures are missing."""
        return {name: self._withheld(table) for name, table in self.rows.items()}

    @cached_property
    def hits(self) -> list[Row]:
        return self.tables["genes"].filter(selected=1).sort("rank").to_dicts()

    @cached_property
    def shadows(self) -> list[Row]:
        """The unselected genes that a term explains, strongest first."""
        shadows = self.tables["genes"].filter(pl.col("explained_by").is_not_null(), selected=0)
        order = shadows.sort("log10p", descending=True, nulls_last=True, maintain_order=True)
        return order.to_dicts()

    @cached_property
    def variants(self) -> dict[str | None, list[Row]]:
        """By gene. Those of None are terms by themselves."""
        genes: dict[str | None, list[Row]] = {}
        for row in self.tables["variants"].iter_rows(named=True):
            genes.setdefault(row["gene"], []).append(row)
        return genes

    @cached_property
    def steps(self) -> list[Row]:
        lone = set(self.tables["genes"].filter("lone")["gene"])
        lone |= {row["variant"] for row in self.variants.get(None, []) if row["lone"]}
        blank = {"log10p": None, "score": None}
        return [step | blank if step["term"] in lone else step for step in self.record["steps"]]

    def groups(self, gene: str) -> dict[str, Row]:
        """A row of each group of the gene's variants whose carriers' mean may be shown."""
        groups: dict[str, list[Row]] = {}
        for row in self.variants.get(gene, []):
            if row.get("group_mean") is not None and row["noncarrier_mean"] is not None:
                groups.setdefault(row["group"], []).append(row)

        def is_safe(rows: list[Row]) -> bool:
            size = rows[0]["group_carriers"]
            # The mean, less the effects that are shown, must not leave one person.
            shown = sum(row["carriers"] for row in rows if not row["few"] and not row["equal_to"])
            return bool(min(size, rows[0]["noncarriers"]) >= MIN_CARRIERS and size - shown != 1)

        return {name: own[0] for name, own in groups.items() if is_safe(own) or not self.withhold}

    def _withheld(self, table: pl.DataFrame) -> pl.DataFrame:
        # Without a count of people, allow that all are homozygous.
        counts = [pl.col("carriers")] if "carriers" in table else []
        if "case_carriers" in table:
            counts.append(pl.col("case_carriers") + pl.col("control_carriers"))
        people = pl.coalesce(*counts, (pl.col("mac") + 1) // 2)
        flagged = table.with_columns(
            few=(people < MIN_CARRIERS) & self.withhold,
            lone=(people <= 1) & (pl.col("mac") > 0) & self.withhold,
        )
        return flagged.with_columns(
            pl.when(~pl.col(flag)).then(name).alias(name)
            for flag, names in (("few", _EFFECTS), ("lone", _EVIDENCE))
            for name in names
            if name in table
            # In the files' precision, so that a folder gives the same page as the run did.
        ).cast({pl.Float64: pl.Float32})


def by_trait(table: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """A trait's rows are adjacent, so they need no copying."""
    lengths = table["trait"].rle().struct.field("len")
    return map(table.slice, lengths.cum_sum() - lengths, lengths)


def each_trait(
    tables: Mapping[str, pl.DataFrame], run: dict[str, Any], *, withhold: bool = True
) -> Iterator[Findings]:
    """For the traits that were fitted."""
    parts = {
        name: {own["trait"][0]: own for own in by_trait(table)} for name, table in tables.items()
    }
    for trait, record in run["traits"].items():
        if "failed" not in record:
            rows = {name: parts[name].get(trait, table.clear()) for name, table in tables.items()}
            yield Findings(trait, record, rows, withhold)
