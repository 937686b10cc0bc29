"""Finding room for the names of points."""

from collections.abc import Iterator

import numpy as np

from raresieve.figures.chart import Chart, Label

FONT_SIZE = 11
_LONGEST = 24
_MOST = 60
_GAP = 6
# Above, right, left, the corners, and below.
_SIDES = ((0, 1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1), (0, -1))


def text_width(text: str) -> float:
    """An estimate in pixels, on the wide side."""
    widths = (1.05 if c > "\u2e7f" else 0.74 if c.isupper() else 0.58 for c in text)
    return FONT_SIZE * sum(widths)


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"


def placed_labels(
    chart: Chart, width: float, height: float
) -> Iterator[tuple[Label, float, float]]:
    """The labels that fit a panel of this size, each with its centre's offset right and up."""
    labels = [label for label in chart.labels if np.isfinite(label.x + label.y)][:_MOST]
    xs = (width * chart.x.share([label.x for label in labels])).tolist()
    ys = (height * chart.y.share([label.y for label in labels])).tolist()
    # Centres and half sizes. The named points are obstacles too.
    taken = [(x, y, 3.0, 3.0) for x, y in zip(xs, ys, strict=True)]
    for label, x, y in zip(labels, xs, ys, strict=True):
        text = shortened(label.text)
        w, h = text_width(text) / 2, FONT_SIZE / 2
        for right, up in _SIDES:
            gap = _GAP - 2 * bool(right and up)
            cx, cy = x + right * (w + gap), y + up * (h + gap)
            inside = w <= cx <= width - w and h <= cy <= height - h
            if inside and all(abs(cx - a) > w + c or abs(cy - b) > h + d for a, b, c, d in taken):
                taken.append((cx, cy, w, h))
                yield label._replace(text=text), cx - x, cy - y
                break
