"""Building HTML. Every string is escaped, unless it is `Html` already."""

import math
from collections.abc import Iterable, Mapping, Sequence
from html import escape


class Html(str):
    __slots__ = ()


Content = str | None | Iterable["Content"]


def join(content: Content) -> Html:
    if isinstance(content, Html):
        return content
    if isinstance(content, str):
        return Html(escape(content, quote=False))
    return Html("".join(map(join, content or ())))


def tag(name: str, /, *content: Content, **attributes: object) -> Html:
    """In an attribute's name `_` is `-`, and a last one is dropped. A value of None omits it."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{written}>{join(content)}</{name}>")


def table(columns: Mapping[str, str], rows: Iterable[Sequence[Content]]) -> Html:
    """`columns` gives each heading's alignment, `<` or `>`. Empty columns are left out."""
    cells = [[join(cell) for cell in row] for row in rows]
    used = [
        (k, name, side)
        for k, (name, side) in enumerate(columns.items())
        if any(row[k] for row in cells)
    ]
    if not used:
        return Html()
    sides = [' class="n"' if side == ">" else "" for _, _, side in used]

    def line(kind: str, texts: list[Html]) -> Html:
        own = "".join(f"<{kind}{side}>{text}" for side, text in zip(sides, texts, strict=True))
        return Html(f"<tr>{own}")

    head = tag("thead", line("th", [join(name) for _, name, _ in used]))
    body = tag("tbody", (line("td", [row[k] for k, _, _ in used]) for row in cells))
    return tag("div", tag("table", head, body), class_="table")


def note(text: Content) -> Html:
    return tag("p", text, class_="note")


def number(value: float | None, form: str = ".3g") -> str:
    if value is None or math.isnan(value):
        return ""
    text = format(value, form)
    if 100 < abs(value) < 1e6:
        text = f"{float(text):,.0f}"
    return text.replace("-", "\N{MINUS SIGN}")


def p_value(log10p: float | None) -> str:
    """From the logarithm, since p itself may be too small for a float."""
    if log10p is None or not math.isfinite(log10p):
        return ""
    if log10p < 3:
        return f"{10**-log10p:#.2g}"
    digits, carry = f"{10 ** (math.ceil(log10p) - log10p):.1e}".split("e")
    return f"{digits}e\N{MINUS SIGN}{math.ceil(log10p) - int(carry)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
