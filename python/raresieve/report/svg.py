"""A chart as inline SVG, whose size depends on its pixels and not on its number of points."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from raresieve.figures.chart import GREY, INK, Chart, Line, Points
from raresieve.figures.labels import FONT_SIZE, placed_labels, shortened, text_width
from raresieve.report.markup import Html, tag
from raresieve.weights import Floats

_TOP, _RIGHT, _BOTTOM = 24, 14, 40
_MAX_TIPS = 50
# More points than this are moved onto a grid.
_CROWD = 1000


def svg(chart: Chart, width: int, height: int, *, grain: int = 2) -> Html:
    """`grain` is that grid's step in pixels."""
    left = 28 + round(max((text_width(text) for _, text in chart.y.ticks), default=0))
    panel = _Panel(chart, width - left - _RIGHT, height - _TOP - _BOTTOM, grain)
    marks = tag("g", map(panel.mark, chart.marks), fill="none", stroke_linecap="round")
    labels = tag("g", panel.labels(), stroke="#fff", stroke_width=2.5, paint_order="stroke")
    parts = panel.axes(left), marks, labels, panel.legend()
    return tag(
        "svg",
        tag("g", parts, transform=f"translate({left} {_TOP})"),
        viewBox=f"0 0 {width} {height}",
        width=width,
        role="img",
        aria_label=chart.title,
        fill=INK,
        text_anchor="middle",
        style=f"font:{FONT_SIZE}px system-ui,sans-serif;background:#fff;max-width:100%;height:auto",
    )


@dataclass(frozen=True)
class _Panel:
    chart: Chart
    width: int
    height: int
    grain: int

    def mark(self, mark: Points | Line) -> Html | None:
        x, y = self._across(mark.x), self._down(mark.y)
        drawn = np.isfinite(x + y)
        if not drawn.any():
            return None
        if isinstance(mark, Line):
            moves = np.where(np.r_[False, drawn[:-1]], "L", "M")[drawn]
            steps = zip(moves.tolist(), x[drawn].tolist(), y[drawn].tolist(), strict=True)
            return _stroke(mark, "".join(f"{move}{a:.0f} {b:.0f}" for move, a, b in steps))
        tips = [
            tag("path", tag("title", tip), d=f"M{a:.0f} {b:.0f}v0")
            for a, b, tip, shown in zip(x, y, mark.tips[:_MAX_TIPS], drawn, strict=False)
            if shown
        ]
        drawn[: len(mark.tips[:_MAX_TIPS])] = False
        rest = tag("path", d=self._dots(x[drawn], y[drawn])) if drawn.any() else None
        return tag("g", rest, tips, stroke=mark.colour, stroke_width=mark.size)

    def _dots(self, x: Floats, y: Floats) -> str:
        """With round ends, a stroke of no length is a dot, and a longer one a column of dots."""
        step = self.grain if x.size > _CROWD else 1
        stride = self.height // step + 3
        filled = np.zeros((self.width // step + 2) * stride, dtype=bool)
        filled[(x / step + 0.5).astype(int) * stride + (y / step + 0.5).astype(int)] = True
        edges = np.flatnonzero(np.diff(filled, prepend=False))
        column, top = np.divmod(edges[::2], stride)
        length = edges[1::2] - edges[::2] - 1
        moves = np.diff(column, prepend=0), top - np.r_[0, (top + length)[:-1]], length
        return ("m%d %dv%d" * top.size) % tuple((step * np.column_stack(moves)).ravel().tolist())

    def axes(self, left: int) -> Iterator[Html]:
        x, y, width, height = self.chart.x, self.chart.y, self.width, self.height
        xs = self._across([value for value, _ in x.ticks]).round().astype(int).tolist()
        ys = self._down([value for value, _ in y.ticks]).round().astype(int).tolist()
        yield tag("path", d="".join(f"M0 {b}h{width}" for b in ys), stroke="#eef1f4")
        frame = f"M0 0V{height}H{width}" + "".join(f"M{a} {height}v4" for a in xs)
        yield tag("path", d=frame, stroke=GREY, fill="none")
        names = zip(xs, (shortened(text) for _, text in x.ticks), strict=True)
        across = (_text(t, a, 0) for a, t in names if a + text_width(t) / 2 <= width + _RIGHT)
        yield tag("g", across, transform=f"translate(0 {height + 16})")
        up = (_text(t, -6, b + 4) for b, (_, t) in zip(ys, y.ticks, strict=True))
        yield tag("g", up, text_anchor="end")
        yield _text(x.label, width / 2, height + 34)
        yield tag("g", _text(y.label, -height / 2, 13 - left), transform="rotate(-90)")

    def labels(self) -> Iterator[Html]:
        for label, right, up in placed_labels(self.chart, self.width, self.height):
            x, y = self._across(label.x) + right, self._down(label.y) - up + 4
            yield _text(
                label.text, float(x), float(y), None if label.colour == INK else label.colour
            )

    def legend(self) -> Html:
        parts, x = [], 4.0
        for mark in self.chart.legend:
            key = f"M{x:.0f} -14h12" if isinstance(mark, Line) else f"M{x + 8:.0f} -14v0"
            parts += [_stroke(mark, key), _text(mark.legend, x + 17, -10)]
            x += text_width(mark.legend) + 24
        return tag("g", parts, text_anchor="start", stroke_linecap="round")

    def _across(self, values: ArrayLike) -> Floats:
        return self.width * np.clip(self.chart.x.share(values), 0, 1)

    def _down(self, values: ArrayLike) -> Floats:
        return self.height * (1 - np.clip(self.chart.y.share(values), 0, 1))


def _stroke(mark: Points | Line, path: str) -> Html:
    dashes = "4 4" if isinstance(mark, Line) and mark.dashed else None
    return tag("path", d=path, stroke=mark.colour, stroke_width=mark.size, stroke_dasharray=dashes)


def _text(text: str, x: float, y: float, colour: str | None = None) -> Html:
    return tag("text", text, x=round(x), y=round(y), fill=colour)
