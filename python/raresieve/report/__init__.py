"""`report.html`: one offline page, from the tables and the record of the run alone."""

from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from raresieve.figures.findings import MIN_CARRIERS, Findings, Row, each_trait
from raresieve.report import association, selection
from raresieve.report.markup import Content, Html, counted, join, note, table, tag
from raresieve.report.methods import methods
from raresieve.report.parts import WITHHELD, Detail, usage, without_names

Tables = Mapping[str, pl.DataFrame]

#: Further traits get only a row of the overview.
MAX_SECTIONS = 100
_NAMED = 6
_UNFOLDED = 3
_HEAD = Html(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">"
    '<link rel="icon" href="data:,">'
)
_PRIVACY = (
    f"This page has no sample IDs. {WITHHELD} marks what is withheld: an effect or a count of "
    f"cases that may rest on under {MIN_CARRIERS} carriers, and the evidence of a gene or variant "
    "that may have just one. The plots leave these out too."
)


def page(tables: Tables, excluded: pl.DataFrame, run: dict[str, Any]) -> str:
    """`tables` are `genes` and `variants`, or `tests` and `single`."""
    kind = selection if "genes" in tables else association
    traits = list(each_trait(tables, run))
    drawn = {found.trait for found in sorted(traits, key=kind.count, reverse=True)[:MAX_SECTIONS]}
    detail, reasons = Detail(len(drawn)), _reasons(excluded)
    several = len(traits) > 1

    def sections() -> Iterator[Html]:
        # Each trait's copies of the tables are let go before the next are made.
        for place, found in enumerate(each_trait(tables, run)):
            if found.trait not in drawn:
                continue
            own = [*reasons.get(None, []), *reasons.get(found.trait, [])]
            body = (
                kind.section(found, detail),
                tag("h3", "What was left out"),
                usage(found.record, own),
            )
            section = tag("section", body, id=f"trait-{place}")
            # A browser opens a folded section when a link points inside it.
            heading = tag("summary", tag("h2", found.trait))
            shown = "" if len(traits) <= _UNFOLDED else None
            yield tag("details", heading, section, open=shown) if several else section

    subject = counted(len(traits), "trait") if several else traits[0].trait
    title = f"{kind.TITLE}: {subject}"
    how = f"method {run['options']['method']}" if kind is selection else "assoc"
    body = tag(
        "main",
        tag("header", tag("h1", title), note(f"raresieve {run['version']} · {how}")),
        _overview(traits, drawn) if several else None,
        _failures(run, reasons),
        sections(),
        tag("h2", "How to read this"),
        [tag("p", text) for text in (*kind.GUIDE, _PRIVACY)],
        tag("h2", "Methods"),
        methods(run),
    )
    style = Html((Path(__file__).parent / "style.css").read_text(encoding="utf-8"))
    head = tag("head", _HEAD, tag("title", title), tag("style", style))
    return f"<!doctype html>\n{tag('html', head, tag('body', body), lang='en')}\n"


def glance(tables: Tables, run: dict[str, Any]) -> str:
    """For a notebook: the main findings of one trait, or an overview of several."""
    kind = selection if "genes" in tables else association
    first, *others = each_trait(tables, run)
    if others:
        body: Content = _overview([first, *others], set())
    else:
        samples = counted(first.record["counts"]["samples"]["used"], "sample")
        heading = tag("p", tag("strong", f"{kind.TITLE}: {first.trait}"), f", in {samples}")
        body = heading, kind.headline(first, Detail(MAX_SECTIONS))
    return tag("div", body, _failures(run, {}))


def usage_glance(excluded: pl.DataFrame, run: dict[str, Any]) -> str:
    """For a notebook: what the first traits use and leave out."""
    reasons = _reasons(excluded)
    fitted = {name: record for name, record in run["traits"].items() if "failed" not in record}
    shown = [
        (
            tag("p", tag("strong", name)),
            usage(own, [*reasons.get(None, []), *reasons.get(name, [])]),
        )
        for name, own in islice(fitted.items(), _NAMED)
    ]
    others = len(fitted) - len(shown)
    more = note(f"{counted(others, 'more trait')} in .counts and .reasons.") if others else None
    return tag("div", shown, more, _failures(run, reasons))


def _overview(traits: list[Findings], linked: set[str]) -> Content:
    kind = selection if "genes" in traits[0].rows else association

    def row(place: int, found: Findings) -> list[Content]:
        names, name = kind.names(found), found.trait
        return [
            tag("a", name, href=f"#trait-{place}") if name in linked else name,
            f"{found.record['counts']['samples']['used']:,}",
            f"{found.record['cases']:,}" if found.is_binary else None,
            f"{kind.count(found):,}",
            ", ".join(names[:_NAMED]) + ", …" * (len(names) > _NAMED),
        ]

    heading = "Selected" if kind is selection else "Most that pass a test"
    columns = {"Trait": "<", "Samples": ">", "Cases": ">", heading: ">", "Strongest": "<"}
    cut = f"Only the {len(linked)} traits with the most findings have sections."
    return (
        table(columns, (row(*own) for own in enumerate(traits))),
        note(cut) if 0 < len(linked) < len(traits) else None,
    )


def _failures(run: dict[str, Any], reasons: dict[str | None, list[Row]]) -> Html:
    lines = [
        f"{name} was not fitted: {without_names(record['failed'])}."
        for name, record in run["traits"].items()
        if "failed" in record
    ]
    unread = [row for row in reasons.get(None, []) if row["kind"] == "trait"]
    return join(
        [
            [tag("p", line, class_="warning") for line in lines],
            [
                note(f"Columns of the trait table left out: {row['reason']} ({row['count']:,}).")
                for row in unread
            ],
        ]
    )


def _reasons(excluded: pl.DataFrame) -> dict[str | None, list[Row]]:
    """Counts alone, by trait. Those of None hold for every trait."""
    counts = excluded.group_by("trait", "kind", "reason").len("count")
    reasons: dict[str | None, list[Row]] = {}
    for row in counts.sort(-pl.col("count").cast(pl.Int64), "kind", "reason").iter_rows(named=True):
        reasons.setdefault(row["trait"], []).append(row)
    return reasons
