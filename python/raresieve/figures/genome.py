"""Positions along one chromosome or the genome."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from raresieve.figures.chart import Axis, round_ticks
from raresieve.weights import Floats

# Shares of the whole axis: between chromosomes, and between their names.
_GAP, _NAME_GAP = 0.006, 0.022


class Layout(NamedTuple):
    axis: Axis
    x: Floats
    #: Flags the rows of every other chromosome.
    odd: NDArray[np.bool_]


def chromosome_axis(chrom: str, positions: ArrayLike) -> Axis:
    span = Axis.around("", positions)
    unit, name = (1e6, "Mb") if span.high - span.low > 5e5 else (1e3, "kb")
    ticks = round_ticks(span.low, span.high, least=1, unit=unit)
    return Axis(f"Chromosome {chrom} ({name})", span.low, span.high, ticks)


def position(table: pl.DataFrame) -> pl.Series:
    """Of each variant, or of each gene's middle. Null where the table has none."""
    if "pos" in table:
        return table["pos"].cast(pl.Float64)
    if "start" in table:
        return (table["start"].cast(pl.Float64) + table["end"]) / 2
    return pl.repeat(None, table.height, dtype=pl.Float64, eager=True)


def lay_out(table: pl.DataFrame, what: str) -> Layout:
    """The chromosomes end to end. Without positions, the rows in their order."""
    positions, even = position(table), np.zeros(table.height, dtype=bool)
    if not positions.count() or not table["chrom"].count():
        order = np.arange(1.0, table.height + 1)
        return Layout(Axis.around(f"{what}, in order", order, whole=True), order, even)
    x = positions.to_numpy()
    runs = table["chrom"].rle().struct.unnest()
    names = sorted(runs["value"].drop_nulls().unique(), key=_chromosome_order)
    if len(names) == 1:
        return Layout(chromosome_axis(names[0], x), x, even)

    lengths = runs["len"].to_numpy().astype(int)
    place = runs["value"].replace_strict(names, range(len(names)), default=0).to_numpy()
    firsts = np.cumsum(lengths) - lengths
    lows, highs = np.full((2, len(names)), np.nan)
    np.fmin.at(lows, place, np.fmin.reduceat(x, firsts))
    np.fmax.at(highs, place, np.fmax.reduceat(x, firsts))
    spans = np.nan_to_num(highs - lows) + 1
    gap = spans.sum() * min(_GAP, 0.2 / len(names))
    starts = np.cumsum(spans + gap) - spans
    total = starts[-1] + spans[-1] + gap
    ticks: list[tuple[float, str]] = []
    for name, middle in zip(names, starts + spans / 2, strict=True):
        if not ticks or middle - ticks[-1][0] > _NAME_GAP * total * max(len(name) / 2, 1):
            ticks.append((middle, name))
    return Layout(
        Axis("Chromosome", 0, total, ticks),
        x + np.repeat((starts - lows)[place], lengths),
        np.repeat(place % 2 == 1, lengths),
    )


def _chromosome_order(name: str) -> tuple[int, str]:
    return int(name) if name.isdecimal() else {"X": 1000, "Y": 1001}.get(name, 1002), name
