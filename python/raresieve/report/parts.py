"""What the pages of `select` and `assoc` have in common."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from raresieve.figures.chart import Chart
from raresieve.figures.findings import Findings, Row
from raresieve.figures.gene import NORMAL_95
from raresieve.report.markup import Content, Html, note, number, table, tag
from raresieve.report.svg import svg

WIDE, HALF, THIRD = 1000, 490, 320
#: Stands for a figure that rests on too few people.
WITHHELD = "†"


@dataclass(frozen=True)
class Detail:
    """How much each trait gets. The more traits, the less, so that the page stays small."""

    traits: int

    @property
    def rows(self) -> int:
        return min(max(2500 // self.traits, 25), 200)

    @property
    def panels(self) -> int:
        """Views of genes, or QQ plots of tests."""
        return min(max(200 // self.traits, 2), 20)

    def figure(self, chart: Chart | None, width: int, height: int, caption: Content = None) -> Html:
        if chart is None:
            return Html()
        picture = svg(chart, width, height, grain=2 if self.traits <= 10 else 4)
        below = tag("figcaption", caption) if caption else None
        return tag("figure", picture, below, style=f"width:{width}px")


def side_by_side(*figures: Content) -> Html:
    return tag("div", figures, class_="row")


def facts(found: Findings, more: Mapping[str, str]) -> Html:
    record = found.record
    items = {kind: f"{record['counts'][kind]['used']:,}" for kind in ("samples", "variants")}
    if found.is_binary:
        items["cases / controls"] = f"{record['cases']:,} / {record['controls']:,}"
    boxes = (tag("div", tag("dt", k), tag("dd", v)) for k, v in {**items, **more}.items())
    return tag("dl", boxes, class_="facts")


def rest(total: int, shown: int, file: str) -> Html | None:
    return note(f"The first {shown:,} of {total:,}. All are in {file}.") if total > shown else None


def effect_heading(found: Findings) -> str:
    return "Odds ratio (95% CI)" if found.is_binary else "Effect (95% CI)"


def effect(found: Findings, row: Row) -> str:
    if row["few"]:
        return WITHHELD
    if row["beta"] is None:
        return ""
    if found.is_binary:
        middle, low, high = row["odds_ratio"], row["or_low"], row["or_high"]
    elif row["se"] is None:
        middle, low, high = row["beta"], None, None
    else:
        middle, low, high = (row["beta"] + k * NORMAL_95 * row["se"] for k in (0, -1, 1))
    return number(middle) + ("" if low is None else f" ({number(low)} to {number(high)})")


def locus(row: Row) -> str:
    start = row.get("pos", row.get("start"))
    return f"{row['chrom']}:{start:,}" if row.get("chrom") and start is not None else ""


def without_names(reason: str) -> str:
    """A message may quote a covariate's level, and a level may be someone's ID."""
    return re.sub(r" '.*'", "", reason, flags=re.DOTALL)


def usage(record: dict[str, Any], reasons: list[Row]) -> Html:
    """What one trait read and used, and why it left out the rest."""

    def rows() -> Iterator[list[Content]]:
        for kind, counts in record["counts"].items():
            own = [row for row in reasons if row["kind"] + "s" == kind]
            why = "; ".join(f"{without_names(row['reason'])} ({row['count']:,})" for row in own)
            yield [kind.title(), *(f"{counts[key]:,}" for key in ("read", "used", "excluded")), why]

    return table({"Kind": "<", "Read": ">", "Used": ">", "Left out": ">", "Why": "<"}, rows())
