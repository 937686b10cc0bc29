"""The evidence of all genes or variants: Manhattan and QQ plots."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from raresieve.figures.chart import (
    BLUE,
    EVIDENCE,
    GREEN,
    GREY,
    INK,
    LIGHT,
    ORANGE,
    PINK,
    RED,
    Axis,
    Chart,
    Label,
    Line,
    Points,
    segments,
)
from raresieve.figures.findings import Findings, Row
from raresieve.figures.genome import Layout, lay_out
from raresieve.weights import Floats

_STRATA = (1, 10, 100, None)
_STRATUM_COLOURS = (ORANGE, GREEN, BLUE)
_NAMED_SHADOWS = 5
_SHADOW_TEXT = "#9a6700"


def selection_manhattan(found: Findings) -> Chart:
    """Evidence alone upwards, and given the selected genes downwards."""
    genes, threshold = found.tables["genes"], found.record["threshold_log10p"]
    layout = lay_out(genes, "Genes")
    alone, given = _floats(genes["log10p"]), _floats(genes["log10p_cond"])
    up, down = (Axis.of_evidence("", np.r_[own, threshold]) for own in (alone, given))
    if up.scale != down.scale:
        up = down = max(up, down, key=lambda axis: axis.high)
    ticks = max(up, down, key=lambda axis: axis.high).ticks
    ticks = [(-v, t) for v, t in ticks if 0 < v <= down.high] + [
        t for t in ticks if t[0] <= up.high
    ]
    y = Axis(f"← given the others  |  {EVIDENCE}  |  alone →", -down.high, up.high, ticks, up.scale)

    ends = layout.axis.low, layout.axis.high
    marks: list[Points | Line] = [
        *_background(layout, alone),
        *_background(layout, -given),
        segments(ends, (0, 0), "#ffffff", 1.5),
        segments(ends, ([threshold, -threshold],) * 2, RED, legend="Threshold", dashed=True),
    ]
    labels: list[Label] = []
    for legend, colour, size, rows in _classes(found):
        places = genes["gene"].is_in([row["gene"] for row in rows]).to_numpy()
        x_of = dict(zip(genes["gene"].filter(places), layout.x[places], strict=True))
        x, (above, below) = [x_of[row["gene"]] for row in rows], _both(rows)
        marks += [
            segments((x, x), (above, -below), colour, 0.5),
            Points(x, -below, colour, size),
            Points(x, above, colour, size, legend, [_tip(row) for row in rows]),
        ]
        labels[:0] = _names(x, above, rows)
    return Chart(
        f"{found.trait}: evidence alone and given the others", layout.axis, y, marks, labels
    )


def shadow_plot(found: Findings) -> Chart:
    """Evidence alone against evidence given the selected genes. Shadows fall to the floor."""
    genes, threshold = found.tables["genes"], found.record["threshold_log10p"]
    alone, given = _floats(genes["log10p"]), _floats(genes["log10p_cond"])
    axis = Axis.of_evidence("", np.r_[alone, given, threshold])
    marks: list[Points | Line] = [
        Line([0, axis.high], [0, axis.high], LIGHT),
        Points(alone, given, GREY, 3),
        segments(
            ([0, threshold], [axis.high, threshold]),
            ([threshold, 0], [threshold, axis.high]),
            RED,
            dashed=True,
        ),
    ]
    labels: list[Label] = []
    for legend, colour, size, rows in _classes(found):
        x, y = _both(rows)
        marks.append(Points(x, y, colour, size, legend, [_tip(row) for row in rows]))
        labels[:0] = _names(x.tolist(), y, rows)
    across, up = (replace(axis, label=f"{EVIDENCE} {how}") for how in ("alone", "given the others"))
    return Chart(f"{found.trait}: selected genes and their shadows", across, up, marks, labels)


def selection_qq(found: Findings, *, conditional: bool) -> Chart:
    """All genes alone, or the unselected ones given the selected."""
    genes = found.tables["genes"]
    if conditional:
        genes = genes.filter(selected=0)
    evidence = genes["log10p_cond" if conditional else "log10p"]
    what = "the other genes, given those selected" if conditional else "each gene alone"
    return _qq(f"{found.trait}: {what}", evidence, genes["carriers"], "carriers")


def association_qq(title: str, table: pl.DataFrame) -> Chart:
    return _qq(title, table["log10p"], table["mac"], "alleles")


def association_manhattan(title: str, table: pl.DataFrame, threshold: float) -> Chart:
    """`table` has a row for each gene or variant."""
    name = "gene" if "gene" in table else "variant"
    layout, evidence = lay_out(table, f"{name.title()}s"), _floats(table["log10p"])
    passing = np.flatnonzero(evidence >= threshold)
    named = passing[np.argsort(-evidence[passing], kind="stable")[:25]]
    x, y, names = layout.x[named], evidence[named], table[name].gather(named).to_list()
    ends = layout.axis.low, layout.axis.high
    marks: list[Points | Line] = [
        *_background(layout, evidence),
        segments(ends, (threshold, threshold), RED, legend="Bonferroni's threshold", dashed=True),
        Points(layout.x[passing], evidence[passing], BLUE, 5),
        Points(x, y, BLUE, 6, "Over it", [f"{n}: {e:.1f}" for n, e in zip(names, y, strict=True)]),
    ]
    axis = Axis.of_evidence(EVIDENCE, np.r_[y, threshold])
    return Chart(title, layout.axis, axis, marks, list(map(Label, x, y, names)))


def best_rows(tests: pl.DataFrame) -> pl.DataFrame:
    """Each gene's strongest mask and test, in the order of the genes."""
    best = pl.col("row").get(pl.col("log10p").fill_null(-1).arg_max())
    return tests[tests.with_row_index("row").group_by("gene").agg(best)["row"].sort()]


def bonferroni(found: Findings, table: str) -> float:
    """The strictest threshold among the tests of the table `tests` or `single`."""
    own = [t for t in found.record["tests"] if (t["test"] == "single") == (table == "single")]
    return float(max(test["bonferroni_log10p"] for test in own))


def _qq(title: str, evidence: pl.Series, counts: pl.Series, unit: str) -> Chart:
    values, sizes = _floats(evidence), counts.to_numpy()
    strata: list[Points] = []
    reach, top = [1.0], [1.0]
    for (low, high), colour in zip(pairwise(_STRATA), _STRATUM_COLOURS, strict=True):
        own = np.sort(values[(sizes >= low) & (sizes < (high or np.inf)) & ~np.isnan(values)])[::-1]
        if own.size:
            # The strongest all appear. Further down, neighbours would cover each other.
            ranks = np.unique(
                np.r_[np.arange(min(own.size, 30)) + 1, np.geomspace(1, own.size, 90)].round()
            ).astype(int)
            expected = -np.log10(ranks / (own.size + 1))
            span = (
                f"{low}+" if not high else f"<{high}" if low == 1 else f"{low}\N{EN DASH}{high - 1}"
            )
            legend = span if strata else f"{span} {unit}"
            strata.append(Points(expected, own[ranks - 1], colour, 4, legend))
            reach.append(expected[0])
            top.append(own[0])
    end = 1.05 * max(reach)
    x = replace(Axis.around(f"Expected {EVIDENCE}", [0, end]), low=-0.02 * end)
    diagonal = Line([0, end], [0, end], GREY)
    return Chart(
        title, x, Axis.of_evidence(f"Observed {EVIDENCE}", [*top, end]), [diagonal, *strata]
    )


def _classes(found: Findings) -> Iterator[tuple[str, str, float, list[Row]]]:
    """The genes that stand out, the least important kind first."""
    ties = {name for hit in found.hits for name in (hit["tied_with"] or "").split(",")}
    shadows = found.shadows
    yield "Shadow", ORANGE, 6, [row for row in shadows if row["gene"] not in ties]
    yield "Tied", PINK, 9, [row for row in shadows if row["gene"] in ties]
    yield "Selected", BLUE, 7, found.hits


def _names(x: list[float], y: Floats, rows: list[Row]) -> list[Label]:
    return [
        Label(a, b, row["gene"], INK if row["selected"] else _SHADOW_TEXT)
        for place, (a, b, row) in enumerate(zip(x, y, rows, strict=True))
        if row["selected"] or place < _NAMED_SHADOWS
    ]


def _both(rows: list[Row]) -> Floats:
    return np.array([[row[key] for row in rows] for key in ("log10p", "log10p_cond")], float)


def _tip(row: Row) -> str:
    cause = f", explained by {row['explained_by']}" if row["explained_by"] else ""
    return f"{row['gene']}{cause}"


def _background(layout: Layout, y: Floats) -> list[Points]:
    sides = (~layout.odd, GREY), (layout.odd, LIGHT)
    return [Points(layout.x[own], y[own], colour) for own, colour in sides]


def _floats(column: pl.Series) -> Floats:
    return column.cast(pl.Float64).to_numpy()
