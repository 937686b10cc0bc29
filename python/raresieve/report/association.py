"""One trait of `assoc`."""

from collections.abc import Iterator

import polars as pl

from raresieve.figures.evidence import association_manhattan, association_qq, best_rows, bonferroni
from raresieve.figures.findings import Findings, Row
from raresieve.report.markup import Content, note, number, p_value, table, tag
from raresieve.report.parts import (
    THIRD,
    WIDE,
    WITHHELD,
    Detail,
    effect,
    effect_heading,
    facts,
    locus,
    rest,
    side_by_side,
)

TITLE = "Association tests"
GUIDE = (
    "Each gene or variant is tested alone, so several hits may be one signal, through shared "
    "carriers. Bonferroni's threshold holds 5% for one trait, mask and test, and does not allow "
    "for taking the best of several. p-values are shown before genomic control, and those that "
    "pass the threshold are bold.",
)


def count(found: Findings) -> int:
    """The most that pass any one test."""
    return int(max(test["passed"] for test in found.record["tests"]))


def names(found: Findings) -> list[str]:
    kind, name = ("tests", "gene") if "tests" in found.rows else ("single", "variant")
    passing = found.rows[kind].filter(pl.col("log10p") >= bonferroni(found, kind))
    own = Findings(found.trait, found.record, {kind: passing}).tables[kind]
    return _strongest(own, own.height)[name].unique(maintain_order=True).to_list()


def headline(found: Findings, detail: Detail) -> Iterator[Content]:
    if "tests" in found.rows:
        best, threshold = best_rows(found.tables["tests"]), bonferroni(found, "tests")
        chart = association_manhattan(f"{found.trait}: genes", best, threshold)
        yield tag("h3", "Genes")
        yield detail.figure(chart, WIDE, 300, "Each gene's strongest mask and test.")
        yield _genes(found, _strongest(best, _shown(found, detail)))
    if "single" in found.rows:
        single, threshold = found.tables["single"], bonferroni(found, "single")
        chart = association_manhattan(f"{found.trait}: single variants", single, threshold)
        yield tag("h3", "Single variants")
        yield detail.figure(chart, WIDE, 300)
        yield _variants(found, _strongest(single, _shown(found, detail)), threshold)
    for kind, own in found.rows.items():
        lone = (own["log10p"] >= bonferroni(found, kind)) & found.tables[kind]["lone"]
        if passing := lone.sum():
            yield note(f"Rows of {kind}.tsv that pass, but may rest on one person: {passing:,}.")


def section(found: Findings, detail: Detail) -> Iterator[Content]:
    tests = found.record["tests"]
    genes = found.record["counts"]["genes"]["used"]
    yield facts(found, {"genes tested": f"{genes:,}"} if "tests" in found.rows else {})
    yield from headline(found, detail)
    yield tag("h3", "Calibration")
    columns = {"Test": "<", "Mask": "<", "Tested": ">", "Inflation": ">", "Threshold": ">"}
    rows = (
        [
            test["test"],
            test.get("mask"),
            f"{test['tested']:,}",
            number(test["inflation"], ".2f"),
            p_value(test["bonferroni_log10p"]),
            f"{test['passed']:,}",
        ]
        for test in tests
    )
    yield table(columns | {"Passed": ">"}, rows)
    most = 2 * detail.panels
    # `single` is the last in the record, and must not be the one that finds no room.
    drawn = sorted(tests, key=lambda test: "mask" in test)[:most]
    yield side_by_side(_qq(found, test, detail) for test in drawn)
    yield rest(len(tests), most, "tests.tsv")


def _qq(found: Findings, test: Row, detail: Detail) -> Content:
    if "mask" in test:
        rows = found.tables["tests"].filter(test=test["test"], mask=test["mask"])
        name = f"{test['test']}, {test['mask']}"
    else:
        rows, name = found.tables["single"], "Single variants"
    return detail.figure(association_qq(f"{found.trait}: {name}", rows), THIRD, 270, name)


def _shown(found: Findings, detail: Detail) -> int:
    """All that pass, as far as there is room, and ten at the least."""
    return min(max(count(found) + 5, 10), detail.rows)


def _strongest(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    least = rows["log10p"].top_k(most).drop_nulls().min() or 0
    near = rows.filter(pl.col("log10p") >= least)
    return near.sort("log10p", descending=True, maintain_order=True).head(most)


def _genes(found: Findings, best: pl.DataFrame) -> Content:
    """A column for each test, on the mask of the gene's strongest result if it used that."""
    records = [test for test in found.record["tests"] if "mask" in test]
    needed = {(test["test"], test["mask"]): test["bonferroni_log10p"] for test in records}
    masks: dict[str, list[str]] = {}
    for test, mask in needed:
        masks.setdefault(test, []).append(mask)
    own = found.tables["tests"].filter(pl.col("gene").is_in(best["gene"].to_list()))
    evidence = {row[:3]: row[3] for row in own.select("gene", "test", "mask", "log10p").rows()}

    def cells(row: Row) -> Iterator[Content]:
        yield from (tag("strong", row["gene"]), locus(row), row["mask"])
        yield from (f"{row['n_variants']:,}", f"{row['mac']:,}")
        split = "{case_carriers} / {control_carriers}"
        yield (WITHHELD if row["few"] else split.format_map(row)) if found.is_binary else None
        for test, used in masks.items():
            mask = row["mask"] if row["mask"] in used else used[0]
            yield _evidence(evidence.get((row["gene"], test, mask)), needed[test, mask])

    columns = {"Gene": "<", "Position": "<", "Mask": "<", "Variants": ">", "MAC": ">"}
    columns |= {"Carriers, cases / controls": ">"} | dict.fromkeys(masks, ">")
    return table(columns, (list(cells(row)) for row in best.iter_rows(named=True)))


def _variants(found: Findings, top: pl.DataFrame, threshold: float) -> Content:
    columns = {"Variant": "<", "Position": "<", "Allele": "<", "MAF": ">", "MAC": ">"}
    rows = (
        [
            tag("strong", row["variant"]),
            locus(row),
            row["effect_allele"],
            number(row["maf"], ".2g"),
            f"{row['mac']:,}",
            effect(found, row),
            _evidence(row["log10p"], threshold),
        ]
        for row in top.iter_rows(named=True)
    )
    return table(columns | {effect_heading(found): ">", "p": ">"}, rows)


def _evidence(log10p: float | None, threshold: float) -> Content:
    return tag("strong", p_value(log10p)) if (log10p or 0) >= threshold else p_value(log10p)
