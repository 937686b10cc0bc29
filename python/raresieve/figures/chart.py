"""What a figure is made of. Sizes are in pixels, and all else in the data's units."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from raresieve.weights import Floats

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, RED = PALETTE = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
)
INK, GREY, LIGHT = "#1f2933", "#8d99a6", "#c3cbd4"
EVIDENCE = "\N{MINUS SIGN}log10 p"

Ticks = list[tuple[float, str]]


class Scale(NamedTuple):
    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]


LINEAR = Scale(lambda v: v, lambda v: v)
LOG = Scale(lambda v: np.log10(np.maximum(v, 1e-300)), lambda v: 10.0**v)
#: Linear up to 10 either way and then logarithmic, so that one huge hit does not flatten the rest.
SQUEEZED = Scale(
    lambda v: np.clip(v, -10, 10) + np.sign(v) * 10 * np.log10(np.maximum(np.abs(v), 10) / 10),
    lambda v: np.clip(v, -10, 10) * 10 ** (np.maximum(np.abs(v), 10) / 10 - 1),
)
_SQUEEZE_FROM = 40


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: Ticks
    scale: Scale = LINEAR

    @classmethod
    def around(cls, label: str, values: ArrayLike, *, whole: bool = False) -> Self:
        low, high = _extent(values)
        margin = 0.07 * (high - low) or 1.0
        low, high = low - margin, high + margin
        return cls(label, low, high, round_ticks(low, high, least=float(whole)))

    @classmethod
    def logarithmic(cls, label: str, values: ArrayLike) -> Self:
        low, high = _extent(values)
        margin = max((high / low) ** 0.07, 1.05)
        low, high = low / margin, high * margin
        ticks = _log_ticks(low, high)
        return cls(label, low, high, ticks if ticks[2:] else round_ticks(low, high), LOG)

    @classmethod
    def of_evidence(cls, label: str, values: ArrayLike) -> Self:
        """From 0, with room for names on top."""
        top = max(_extent(values)[1], 2.0)
        if top <= _SQUEEZE_FROM:
            return cls(label, -0.02 * top, 1.14 * top, round_ticks(0, 1.14 * top))
        high = float(SQUEEZED.inverse(1.14 * SQUEEZED.forward(np.array(top))))
        ticks = [(0.0, "0"), (5.0, "5"), *_log_ticks(10, high)]
        return cls(label, -0.3, high, ticks, SQUEEZED)

    def share(self, values: ArrayLike) -> Floats:
        """0 at the low end and 1 at the high end."""
        low, high = self.scale.forward(np.array([self.low, self.high]))
        return np.asarray((self.scale.forward(np.asarray(values, float)) - low) / (high - low))


def round_ticks(low: float, high: float, *, least: float = 0, unit: float = 1) -> Ticks:
    """Three to six multiples of a round step, written in this unit."""
    power = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = max(next(k * power for k in (1, 2, 5, 10) if (high - low) / (k * power) <= 6), least)
    places = range(math.ceil(low / step), math.floor(high / step) + 1)
    return [(k * step, f"{k * step / unit:,.10g}") for k in places]


def _log_ticks(low: float, high: float) -> Ticks:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    values = [k * 10.0**power for power in powers for k in ((1, 2, 5) if high < 60 * low else (1,))]
    return [(value, f"{value:,g}") for value in values if low <= value <= high]


def _extent(values: ArrayLike) -> tuple[float, float]:
    own = np.asarray(values, float)
    own = own[np.isfinite(own)]
    return (float(own.min()), float(own.max())) if own.size else (1.0, 1.0)


@dataclass(frozen=True)
class Points:
    """One with a NaN is not drawn."""

    x: ArrayLike
    y: ArrayLike
    colour: str
    size: float = 4
    legend: str = ""
    #: For each point, what a browser shows on hovering.
    tips: Sequence[str] = ()


@dataclass(frozen=True)
class Line:
    """A NaN breaks it."""

    x: ArrayLike
    y: ArrayLike
    colour: str
    size: float = 1
    legend: str = ""
    dashed: bool = False


def segments(
    x: tuple[ArrayLike, ArrayLike],
    y: tuple[ArrayLike, ArrayLike],
    colour: str,
    size: float = 1,
    legend: str = "",
    *,
    dashed: bool = False,
) -> Line:
    """Separate strokes. Each of `x` and `y` is their starts and their ends."""
    ends = np.column_stack(np.broadcast_arrays(*x, np.nan, *y, np.nan))
    return Line(ends[:, :3].ravel(), ends[:, 3:].ravel(), colour, size, legend, dashed)


class Label(NamedTuple):
    x: float
    y: float
    text: str
    colour: str = INK


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    #: Later ones are drawn on top.
    marks: list[Points | Line]
    #: The most important first: one that finds no room is dropped.
    labels: list[Label] = field(default_factory=list)

    @property
    def legend(self) -> list[Points | Line]:
        return [mark for mark in self.marks if mark.legend and np.isfinite(mark.y).any()]
