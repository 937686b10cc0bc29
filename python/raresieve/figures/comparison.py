"""Methods side by side along a chromosome, as in Figure 1 of Ayers and Cordell (2014)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np
import polars as pl

from raresieve.errors import InputError
from raresieve.figures.chart import (
    EVIDENCE,
    GREY,
    INK,
    PALETTE,
    RED,
    Axis,
    Chart,
    Label,
    Line,
    Points,
    round_ticks,
    segments,
)
from raresieve.figures.evidence import bonferroni
from raresieve.figures.findings import Findings
from raresieve.figures.genome import chromosome_axis, position
from raresieve.variants import standard_chrom

_Panel = tuple[str, Axis, list[Points | Line]]


def comparison(
    methods: Mapping[str, Sequence[Findings]],
    chrom: str,
    causal: Sequence[str],
    genes: pl.DataFrame | None,
) -> list[Chart]:
    """A panel for each table of tests, and one for each method's selections."""
    chrom = standard_chrom(pl.Series([chrom]))[0]
    tables = [table for runs in methods.values() for run in runs for table in run.rows.values()]
    sources = [t for t in (genes, *tables) if t is not None and "start" in t]
    if not sources and (causal or any("gene" in table for table in tables)):
        raise InputError("the genes' positions are unknown; give `study`, or a result of select")
    known = {name for table in sources for name in table["gene"]}
    if unknown := [name for name in causal if name not in known]:
        raise InputError(f"no gene is named '{unknown[0]}'")
    places: dict[str, float] = {}
    for table in sources:
        own = table.filter(chrom=chrom)
        places.update(zip(own["gene"], position(own), strict=True))
    sites = [table.filter(chrom=chrom)["pos"].to_numpy() for table in tables if "pos" in table]
    extent = np.concatenate([list(places.values()), *sites])
    if not extent.size:
        raise InputError(f"the results have nothing on chromosome '{chrom}'")
    across = chromosome_axis(chrom, extent)

    panels: list[_Panel] = []
    for name, runs in methods.items():
        for run in runs:
            panels += _test_panels(name, run, chrom, places)
        if selections := [run for run in runs if "genes" in run.rows]:
            panels.append(_selection_panel(name, selections, chrom, places))
    true = {name: places[name] for name in causal if name in places}
    lines = list(true.values())
    charts = [
        Chart(name, across, y, [segments((lines, lines), (y.low, y.high), INK, 0.5), *marks])
        for name, y, marks in panels
    ]
    top = charts[0].y
    height = float(top.scale.inverse(0.93 * top.scale.forward(np.array(top.high))))
    charts[0] = replace(charts[0], labels=[Label(x, height, name) for name, x in true.items()])
    return charts


def _test_panels(
    name: str, found: Findings, chrom: str, places: dict[str, float]
) -> Iterator[_Panel]:
    for kind in ("single", "tests"):
        if kind not in found.rows:
            continue
        table = found.tables[kind]
        if kind == "single":
            table = table.filter(chrom=chrom)
            points = [Points(table["pos"].to_numpy(), table["log10p"].to_numpy(), GREY, 3)]
        else:
            table = table.filter(pl.col("gene").is_in(list(places)))
            parts = table.partition_by("test", "mask", as_dict=True)
            # The mask is named only if a test has several.
            words = 1 + (len(parts) > table["test"].n_unique())
            points = [
                Points(
                    [places[g] for g in own["gene"]],
                    own["log10p"].to_numpy(),
                    colour,
                    4,
                    ", ".join(key[:words]),
                )
                for (key, own), colour in zip(parts.items(), cycle(PALETTE))
            ]
        threshold = bonferroni(found, kind)
        y = Axis.of_evidence(EVIDENCE, np.r_[table["log10p"].to_numpy(), threshold])
        line = segments((-1e10, 1e10), (threshold, threshold), RED, dashed=True)
        what = "single variants" if kind == "single" else "genes"
        yield f"{name}: {what}" if len(found.rows) > 1 else name, y, [line, *points]


def _selection_panel(
    name: str, runs: list[Findings], chrom: str, places: dict[str, float]
) -> _Panel:
    """Each model's terms, at the height of its size."""
    marks: list[Points | Line] = []
    sizes = []
    for run, colour in zip(runs, cycle(PALETTE)):
        singles = run.variants.get(None, [])
        x = [places[hit["gene"]] for hit in run.hits if hit["gene"] in places]
        x += [row["pos"] for row in singles if row["chrom"] == chrom]
        sizes.append(max(len(run.hits) + len(singles), 1))
        marks.append(Points(x, np.full(len(x), sizes[-1]), colour, 6))
    y = Axis.logarithmic("Terms in the model", [min(sizes) / 1.3, max(sizes) * 1.3])
    if not all(value.is_integer() for value, _ in y.ticks):
        y = replace(y, ticks=round_ticks(y.low, y.high, least=1))
    return name, y, marks
