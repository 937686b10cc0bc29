"""One selected gene: its variants, and the trait in their carriers."""

import math
from dataclasses import replace

import numpy as np

from raresieve.figures.chart import (
    BLUE,
    GREY,
    INK,
    LIGHT,
    Axis,
    Chart,
    Label,
    Line,
    Points,
    segments,
)
from raresieve.figures.findings import Findings, Row
from raresieve.figures.genome import chromosome_axis
from raresieve.weights import Floats

NORMAL_95 = 1.959964
_GROUPS = {"lowering": "Lowering", "other": "Other rare", "raising": "Raising"}
_MAX_INTERVALS = 50


def variant_plot(found: Findings, gene: str) -> Chart:
    """Effects by position. Variants whose effects are not shown lie in a row at the bottom."""
    rows = found.variants.get(gene, [])
    x, beta, se = (_column(rows, key) for key in ("pos", "beta", "se"))
    if rows and rows[0]["chrom"] and np.isfinite(x).all():
        across = chromosome_axis(rows[0]["chrom"], x)
    else:
        x = np.arange(1.0, len(rows) + 1)
        across = Axis.around("Variants, in order", x, whole=True)
    driver = np.array([row["driver"] and not row["lone"] for row in rows], dtype=bool)
    shown = np.isfinite(beta)
    main = np.flatnonzero(driver & shown)
    barred = main[:_MAX_INTERVALS]
    low, high = (beta[barred] + sign * NORMAL_95 * se[barred] for sign in (-1, 1))

    what = "Log odds ratio" if found.is_binary else "Effect of an allele"
    y = Axis.around(what, np.r_[beta, low, high, 0])
    floor = np.full(x.size, y.low - 0.1 * (y.high - y.low))
    if not shown.all():
        ticks = [(floor[0], "n/a"), *(y.ticks if shown.any() else [(0, "0")])]
        y = replace(y, low=y.low - 0.17 * (y.high - y.low), ticks=ticks)
    marks: list[Points | Line] = [
        segments((across.low, across.high), (0, 0), LIGHT),
        Points(x[~shown], floor[~shown], LIGHT, 4, "Effect not shown"),
        Points(x[driver & ~shown], floor[driver & ~shown], BLUE, 5),
        Points(x[~driver], beta[~driver], GREY, 5, "Other variant"),
        segments((x[barred], x[barred]), (low, high), BLUE),
        Points(x[main], beta[main], BLUE, 7, "Driver", [rows[k]["variant"] for k in main]),
    ]
    return Chart(f"{found.trait}: the variants of {gene}", across, y, marks)


def carrier_plot(found: Findings, gene: str) -> Chart | None:
    """Means with 95% intervals. None if no group of carriers can be shown."""
    groups = found.groups(gene)
    if not groups:
        return None
    # Each is a name, a number of people and their mean.
    first = next(iter(groups.values()))
    bars = [("None", first["noncarriers"], first["noncarrier_mean"])]
    bars += [
        (name, groups[key]["group_carriers"], groups[key]["group_mean"])
        for key, name in _GROUPS.items()
        if key in groups
    ]
    names = [bar[0] for bar in bars]
    people, mean = np.array([bar[1:] for bar in bars], float).T
    if found.is_binary:
        low, high = _wilson(mean, people)
        mean, low, high, what = 100 * mean, 100 * low, 100 * high, "Cases (%)"
    else:
        reach = NORMAL_95 * first["group_se"] * math.sqrt(first["group_carriers"]) / np.sqrt(people)
        low, high, what = mean - reach, mean + reach, "Adjusted mean"
    x = np.arange(float(len(bars)))
    across = Axis("Variants carried", -0.5, len(bars) - 0.5, list(zip(x, names, strict=True)))
    y = Axis.around(what, np.r_[low, high])
    y = replace(y, high=y.high + 0.12 * (y.high - y.low))
    marks: list[Points | Line] = [
        segments((across.low, across.high), (mean[0], mean[0]), LIGHT),
        segments((x, x), (low, high), INK),
        Points(x, mean, GREY, 8),
        Points(x, np.where(np.isin(names, ["Lowering", "Raising"]), mean, np.nan), BLUE, 8),
    ]
    labels = [Label(a, b, f"n = {n:,.0f}") for a, b, n in zip(x, high, people, strict=True)]
    return Chart(f"{found.trait} in carriers of {gene}", across, y, marks, labels)


def _wilson(share: Floats, people: Floats) -> tuple[Floats, Floats]:
    extra = NORMAL_95**2 / people
    reach = np.sqrt(extra * share * (1 - share) + extra**2 / 4)
    return (share + extra / 2 - reach) / (1 + extra), (share + extra / 2 + reach) / (1 + extra)


def _column(rows: list[Row], key: str) -> Floats:
    return np.array([row[key] for row in rows], float)
