"""One trait of `select`."""

from collections.abc import Iterator

from raresieve.figures.evidence import selection_manhattan, selection_qq, shadow_plot
from raresieve.figures.findings import Findings, Row
from raresieve.figures.gene import carrier_plot, variant_plot
from raresieve.figures.search import path_plot, step_plot
from raresieve.report.markup import Content, Html, counted, note, number, p_value, table, tag
from raresieve.report.parts import (
    HALF,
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

TITLE = "Selected genes"
GUIDE = (
    "A gene is tested alone, and given the others that were selected. A shadow is a gene that "
    "passes the threshold alone but was not selected; what explains it is the selected gene or "
    "variant that takes most of its evidence. Tied genes cannot be told apart in these data, and "
    "are one finding. The inflation is that of the chi-square at the 90th percentile.",
    "Drivers are the variants that carry a gene's signal. Beside a gene's variants is the trait in "
    "the carriers of its lowering drivers, of its raising drivers, of only other variants with MAF "
    "under 1%, and of none of these. Means are adjusted for the covariates, and shares of cases "
    "are not. Bars are 95% intervals. Drivers were chosen on these same data, so their effects, "
    "and the differences between these groups, are too large on average.",
)
_MAX_DRIVERS = 10


def count(found: Findings) -> int:
    return int(found.record["selected"])


def names(found: Findings) -> list[str]:
    return found.rows["genes"].filter(selected=1).sort("rank")["gene"].to_list()


def headline(found: Findings, detail: Detail) -> Iterator[Content]:
    if not found.hits:
        yield tag("p", "No gene was selected.")
    columns = {"Gene": "<", "Position": "<", "Variants": ">", "Carriers": ">", "p alone": ">"}
    columns |= {"p given the others": ">", "Drivers": "<", "Tied with": "<"}
    yield table(columns, (_hit(found, hit) for hit in found.hits[: detail.rows]))
    yield rest(len(found.hits), detail.rows, "genes.tsv")
    caption = (
        "Each gene alone (upwards) and given the selected genes (downwards). The threshold is the "
        "evidence that one more gene would need in the method sieve."
    )
    yield detail.figure(selection_manhattan(found), WIDE, 420, caption)


def section(found: Findings, detail: Detail) -> Iterator[Content]:
    record = found.record
    inflation = " / ".join(number(record["inflation"][k], ".2f") for k in ("alone", "conditional"))
    yield facts(
        found,
        {
            "genes tested": f"{record['counts']['genes']['used']:,}",
            "selected": f"{count(found):,}",
            "shadows and ties": f"{len(found.shadows):,}",
            "inflation, alone / given": inflation,
        },
    )
    if not record["converged"]:
        warning = f"The search did not converge ({record['ending']}). Treat the list with care."
        yield tag("p", warning, class_="warning")
    yield from headline(found, detail)
    if singles := found.variants.get(None):
        yield tag("h3", "Single variants in the model")
        yield _variants(found, singles, detail.rows)
    yield from _shadows(found, detail)
    yield tag("h3", "Calibration")
    yield side_by_side(
        detail.figure(selection_qq(found, conditional=False), HALF, 300, "Each gene alone."),
        detail.figure(
            selection_qq(found, conditional=True),
            HALF,
            300,
            "The other genes, given those selected. The upper end should follow the line; the "
            "combined test is not uniform for large p.",
        ),
    )
    if found.hits:
        yield tag("h3", "Gene by gene")
        yield (_gene(found, hit, detail) for hit in found.hits[: detail.panels])
        yield rest(len(found.hits), detail.panels, "variants.tsv")
    yield from _search(found, detail)


def _hit(found: Findings, hit: Row) -> list[Content]:
    drivers = [row for row in found.variants.get(hit["gene"], []) if row["driver"]]
    named = [row["variant"] for row in _commonest(drivers)]
    ties = ",".join(filter(None, (hit["tied_with"], hit.get("tied_variants"))))
    tied = ties.split(",") if ties else []
    return [
        tag("strong", hit["gene"]),
        locus(hit),
        f"{hit['n_variants']:,}",
        f"{hit['carriers']:,}",
        *_evidence(hit),
        _first(named[:1], len(drivers)) if named or not drivers else WITHHELD,
        # Every tied gene is as much the finding as the selected one.
        _first(tied[: (hit["tied_with"] or "").count(",") + 1], len(tied)),
    ]


def _first(names: list[str], total: int) -> str:
    return ", ".join(names) + f" and {total - len(names):,} more" * (total > len(names))


def _evidence(gene: Row) -> list[str]:
    return [WITHHELD if gene["lone"] else p_value(gene[key]) for key in ("log10p", "log10p_cond")]


def _shadows(found: Findings, detail: Detail) -> Iterator[Content]:
    if not found.shadows:
        return
    most = min(detail.rows // 2, 12)
    rows = ([row["gene"], *_evidence(row), row["explained_by"]] for row in found.shadows[:most])
    columns = {"Gene": "<", "p alone": ">", "p given the others": ">", "Explained by": "<"}
    yield tag("h3", "Shadows and ties")
    yield side_by_side(
        detail.figure(shadow_plot(found), HALF, 380),
        tag("div", table(columns, rows), rest(len(found.shadows), most, "genes.tsv")),
    )


def _gene(found: Findings, hit: Row, detail: Detail) -> Html:
    gene = hit["gene"]
    drivers = [row for row in found.variants.get(gene, []) if row["driver"]]
    sizes = locus(hit), counted(hit["n_variants"], "variant"), counted(hit["carriers"], "carrier")
    return tag(
        "article",
        tag("h4", gene, " ", tag("span", " · ".join(filter(None, sizes)))),
        side_by_side(
            detail.figure(variant_plot(found, gene), WIDE - THIRD - 20, 220),
            detail.figure(carrier_plot(found, gene), THIRD, 220),
        ),
        _variants(found, drivers, _MAX_DRIVERS),
    )


def _variants(found: Findings, variants: list[Row], most: int) -> Content:
    shown = _commonest(variants)[:most]
    columns = {"Driver": "<", "Position": "<", "Allele": "<", "Label": "<", "MAF": ">", "MAC": ">"}
    columns |= {effect_heading(found): ">", "Same calls as": "<"}
    rows = (
        [
            row["variant"],
            locus(row),
            row["effect_allele"],
            row.get("label"),
            number(row["maf"], ".2g"),
            f"{row['mac']:,}",
            effect(found, row),
            row.get("equal_to"),
        ]
        for row in shown
    )
    others = len(variants) - len(shown)
    left = f"{counted(others, 'rarer driver' if shown else 'driver')}: see variants.tsv."
    return table(columns, rows), note(left) if others else None


def _commonest(variants: list[Row]) -> list[Row]:
    """To name a lone carrier's variant as a driver would say that this person is extreme."""
    return sorted((row for row in variants if not row["lone"]), key=lambda row: -row["mac"])


def _search(found: Findings, detail: Detail) -> Iterator[Content]:
    record = found.record
    yield tag("h3", "The search")
    yield tag("p", f"It ended after {counted(record['rounds'], 'round')}: {record['ending']}.")
    if any(path["at_end"] for path in record.get("paths", [])[-1:]):
        yield tag("p", "The choice is the last fit of the path.", class_="warning")
    yield detail.figure(step_plot(found), WIDE, 220)
    yield side_by_side(
        detail.figure(path_plot(found, k), HALF, 240) for k in ("genes", "criterion")
    )
