"""The report's figures, on matplotlib's Axes.

Each function takes what `select`, `associate` or `read_results` returns, and returns the Axes.
`trait` is needed if there are several, and `ax` is by default a new figure's. As in the report,
what rests on very few people is left out, unless `withhold` is False.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl
from matplotlib import pyplot
from matplotlib.axes import Axes

from raresieve.errors import InputError
from raresieve.figures import evidence
from raresieve.figures.chart import LINEAR, Chart, Line
from raresieve.figures.comparison import comparison
from raresieve.figures.findings import MIN_CARRIERS, Findings, each_trait
from raresieve.figures.gene import carrier_plot, variant_plot
from raresieve.figures.labels import FONT_SIZE, placed_labels
from raresieve.figures.search import path_plot, step_plot
from raresieve.results import Associations, Result

if TYPE_CHECKING:
    from raresieve.study import Study

__all__ = ["carriers", "compare", "gene", "manhattan", "path", "qq", "shadows", "steps"]

_POINTS_PER_PIXEL = 0.75
# More points than this are a bitmap inside a vector file.
_RASTER_FROM = 5000
_WIDE, _SQUARE = (10.0, 4.2), (5.0, 4.5)


def manhattan(
    result: Result | Associations,
    *,
    trait: str | None = None,
    test: str | None = None,
    mask: str | None = None,
    ax: Axes | None = None,
    withhold: bool = True,
) -> Axes:
    """Of a selection, the evidence alone and given the others. Of tests, each gene's best."""
    found = _findings(result, trait, withhold)
    if isinstance(result, Result):
        return _draw(evidence.selection_manhattan(found), ax, _WIDE)
    kind, rows = _tests(found, test, mask)
    rows = evidence.best_rows(rows) if kind == "tests" else rows
    title, threshold = _title(found, test, mask), evidence.bonferroni(found, kind)
    return _draw(evidence.association_manhattan(title, rows, threshold), ax, _WIDE)


def qq(
    result: Result | Associations,
    *,
    trait: str | None = None,
    conditional: bool = False,
    test: str | None = None,
    mask: str | None = None,
    ax: Axes | None = None,
    withhold: bool = True,
) -> Axes:
    """By the count of carriers. `conditional` takes the other genes, given the selected."""
    found = _findings(result, trait, withhold)
    if isinstance(result, Result):
        return _draw(evidence.selection_qq(found, conditional=conditional), ax, _SQUARE)
    kind, rows = _tests(found, test, mask)
    if kind == "tests" and rows["gene"].is_duplicated().any():
        raise InputError(f"choose one `test` and `mask` among {_choices(found)}")
    return _draw(evidence.association_qq(_title(found, test, mask), rows), ax, _SQUARE)


def shadows(
    result: Result, *, trait: str | None = None, ax: Axes | None = None, withhold: bool = True
) -> Axes:
    """Each gene's evidence alone against that given the selected genes."""
    return _draw(evidence.shadow_plot(_selection(result, trait, withhold)), ax, _SQUARE)


def gene(
    result: Result,
    name: str,
    *,
    trait: str | None = None,
    ax: Axes | None = None,
    withhold: bool = True,
) -> Axes:
    """A selected gene's variants by position, with their effects."""
    return _draw(variant_plot(_selection(result, trait, withhold, name), name), ax, (7.0, 3.2))


def carriers(
    result: Result,
    name: str,
    *,
    trait: str | None = None,
    ax: Axes | None = None,
    withhold: bool = True,
) -> Axes:
    """The trait in the carriers of a selected gene's variants, and in everyone else."""
    if chart := carrier_plot(_selection(result, trait, withhold, name), name):
        return _draw(chart, ax, (4.0, 3.2))
    if "group" not in result.variants:
        raise InputError("these results lack the carriers' means; run select again")
    raise InputError(
        f"the means of '{name}' rest on under {MIN_CARRIERS} people; withhold=False shows them"
    )


def steps(
    result: Result, *, trait: str | None = None, ax: Axes | None = None, withhold: bool = True
) -> Axes:
    """The additions, deletions and swaps of `sieve`, or the additions of group ISIS."""
    if chart := step_plot(_selection(result, trait, withhold)):
        return _draw(chart, ax, (8.0, 3.2))
    raise InputError("this search made no step that has evidence or a score")


def path(
    result: Result,
    what: Literal["genes", "df", "criterion"] = "genes",
    *,
    trait: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The last penalized path, with the lambda that was chosen."""
    if what not in ("genes", "df", "criterion"):
        raise InputError("`what` must be genes, df or criterion")
    if chart := path_plot(_selection(result, trait, withhold=True), what):
        return _draw(chart, ax, (5.0, 3.2))
    raise InputError(f"this search has no penalized path with '{what}'")


def compare(
    methods: Mapping[str, Result | Associations | Sequence[Result]],
    chrom: str | int,
    *,
    causal: Sequence[str] = (),
    study: "Study | None" = None,
    trait: str | None = None,
    axes: Sequence[Axes] | None = None,
    withhold: bool = True,
) -> list[Axes]:
    """Methods along a chromosome, a panel each, with lines at the `causal` genes.

    Tests show their evidence. Selections show their terms at the height of the model's size, and a
    list of them shares a panel. If no method is a selection, `study` gives the genes' positions.
    """
    runs = {
        name: [
            _findings(run, trait, withhold) for run in (own if isinstance(own, Sequence) else [own])
        ]
        for name, own in methods.items()
    }
    charts = comparison(runs, str(chrom), list(causal), study.genes.table if study else None)
    if axes is None:
        size = _WIDE[0], 2.1 * len(charts) + 0.4
        figure = pyplot.figure(figsize=size, layout="constrained")
        axes = list(figure.subplots(len(charts), sharex=True, squeeze=False)[:, 0])
    if len(axes) != len(charts):
        raise InputError(f"these methods need {len(charts)} axes, not {len(axes)}")
    for chart, ax in zip(charts, axes, strict=True):
        _draw(chart, ax, _WIDE).set_xlabel(chart.x.label * (ax is axes[-1]))
    return list(axes)


def _findings(result: Result | Associations, trait: str | None, withhold: bool) -> Findings:
    if not isinstance(result, Result | Associations):
        raise InputError("a plot needs what select, associate or read_results returns")
    traits = {own.trait: own for own in each_trait(result.tables, result.run, withhold=withhold)}
    if trait is None and len(traits) == 1:
        (trait,) = traits
    if trait not in traits:
        raise InputError(f"`trait` must be one of {', '.join(traits)}")
    return traits[trait]


def _selection(
    result: Result, trait: str | None, withhold: bool, gene: str | None = None
) -> Findings:
    if not isinstance(result, Result):
        raise InputError("this plot needs a result of select")
    found = _findings(result, trait, withhold)
    if gene is not None and gene not in found.variants:
        raise InputError(f"'{gene}' was not selected for {found.trait}")
    return found


def _tests(found: Findings, test: str | None, mask: str | None) -> tuple[str, pl.DataFrame]:
    """The name of a table, and its rows for this test and mask."""
    if "single" in found.rows and (test == "single" or (test is None and len(found.rows) == 1)):
        return "single", found.tables["single"]
    if "tests" in found.rows:
        wanted = [pl.col(key) == value for key, value in (("test", test), ("mask", mask)) if value]
        if (rows := found.tables["tests"].filter(True, *wanted)).height:
            return "tests", rows
    raise InputError(f"choose `test` and `mask` among {_choices(found)}")


def _choices(found: Findings) -> str:
    return "; ".join(
        f"{own['test']} {own.get('mask', '')}".strip() for own in found.record["tests"]
    )


def _title(found: Findings, *parts: str | None) -> str:
    return ", ".join(filter(None, [found.trait, *parts]))


def _draw(chart: Chart, ax: Axes | None, inches: tuple[float, float]) -> Axes:
    """`parse_math` is off throughout, so that a name with dollar signs stays text."""
    ax = ax or pyplot.figure(figsize=inches, layout="constrained").add_subplot()
    small = FONT_SIZE * _POINTS_PER_PIXEL
    drawn = {}
    for mark in chart.marks:
        x, y, size = np.asarray(mark.x), np.asarray(mark.y), mark.size * _POINTS_PER_PIXEL
        if isinstance(mark, Line):
            (line,) = ax.plot(x, y, "--" if mark.dashed else "-", linewidth=size)
        else:
            (line,) = ax.plot(x, y, "o", ms=size, mew=0, rasterized=x.size > _RASTER_FROM)
        line.set(color=mark.colour, label=mark.legend)
        drawn[id(mark)] = line
    for axis, own, set_scale in (
        (ax.xaxis, chart.x, ax.set_xscale),
        (ax.yaxis, chart.y, ax.set_yscale),
    ):
        if own.scale != LINEAR:
            set_scale("function", functions=own.scale)
        axis.set_ticks([v for v, _ in own.ticks], [t for _, t in own.ticks], parse_math=False)
        axis.set_label_text(own.label, parse_math=False)
    ax.set(xlim=(chart.x.low, chart.x.high), ylim=(chart.y.low, chart.y.high))
    ax.spines[["top", "right"]].set_visible(False)
    keys = chart.legend
    ax.set_title(chart.title, loc="left", pad=20 if keys else 6, parse_math=False)
    if keys:
        legend = ax.legend(
            [drawn[id(mark)] for mark in keys],
            [mark.legend for mark in keys],
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=min(len(keys), 6),
            fontsize=small,
            frameon=False,
            borderaxespad=0,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    pixels = np.array(ax.bbox.size) * 72 / ax.figure.dpi / _POINTS_PER_PIXEL
    for label, right, up in placed_labels(chart, *pixels):
        ax.annotate(
            label.text,
            (label.x, label.y),
            (right * _POINTS_PER_PIXEL, up * _POINTS_PER_PIXEL),
            textcoords="offset points",
            ha="center",
            va="center",
            color=label.colour,
            fontsize=small,
            parse_math=False,
        )
    return ax
