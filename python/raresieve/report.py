"""`report.html`: one offline page that holds no sample IDs."""

from collections.abc import Callable
from html import escape
from typing import Any

import polars as pl

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 70em; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; margin-bottom: 1.5em }
th, td { padding: .2em .8em; border-bottom: 1px solid #ccc; text-align: left }
"""


def selection_report(
    hits: pl.DataFrame, variants: pl.DataFrame, excluded: pl.DataFrame, run: dict[str, Any]
) -> str:
    options = run["options"]
    rule = f"false discovery rate {options['fdr']:g}"
    if options["method"] != "sieve":
        by = "size" if options["size"] or options["penalty"] == "none" else options["criterion"]
        rule = f"penalty {options['penalty']}, chosen by {by}"
    lead = (
        f"Method {options['method']}, transform {options['transform']}, {rule}. log10p is minus "
        "log10 of a gene's p-value alone, and log10p_cond the same given the other selected genes."
    )

    def section(name: str, trait: dict[str, Any]) -> list[str]:
        own = pl.col("trait") == name
        # Counts of carriers by status could give away one person's.
        genes = hits.filter(own).drop(
            "trait", "selected", "case_carriers", "control_carriers", strict=False
        )
        samples, tested = (trait["counts"][kind]["used"] for kind in ("samples", "genes"))
        sizes = f"<p>{genes.height} of {tested:,} genes selected, in {samples:,} samples.</p>"
        # The effect of a variant with few carriers would give away their trait values.
        shown = pl.when(pl.col("mac") >= 5).then(pl.col("beta", "se"))
        drivers = variants.filter(own, driver=1).with_columns(shown)
        drivers = drivers.select("gene", "variant", "effect_allele", "maf", "mac", "beta", "se")
        return [sizes, _table("Selected genes", genes), _table("Variants that drive them", drivers)]

    return _page("Genes selected", lead, section, excluded, run)


def association_report(top: pl.DataFrame, excluded: pl.DataFrame, run: dict[str, Any]) -> str:
    lead = (
        f"Each gene or variant alone, with the transform {run['options']['transform']}. log10p is "
        "minus log10 of the p-value, and log10p_gc the same after genomic control."
    )

    def section(name: str, trait: dict[str, Any]) -> list[str]:
        strongest = top.filter(trait=name).drop("trait")
        return [
            _table("Tests", pl.DataFrame(trait["tests"])),
            _table("Strongest results", strongest),
        ]

    return _page("Association tests", lead, section, excluded, run)


def _page(
    title: str,
    lead: str,
    section: Callable[[str, dict[str, Any]], list[str]],
    excluded: pl.DataFrame,
    run: dict[str, Any],
) -> str:
    parts = [f"<h1>{title} by raresieve {run['version']}</h1>", f"<p>{lead}</p>"]
    for name, trait in run["traits"].items():
        parts.append(f"<h2>{escape(name)}</h2>")
        failed = trait.get("failed")
        parts += [f"<p>Not fitted: {escape(failed)}.</p>"] if failed else section(name, trait)
    reasons = excluded.group_by("trait", "kind", "reason", maintain_order=True).len("count")
    parts.append(_table("Left out", reasons, level=2))
    head = f'<meta charset="utf-8"><title>raresieve</title><style>{_STYLE}</style>'
    return "\n".join(['<!doctype html><html lang="en">', head, *parts, "</html>\n"])


def _table(title: str, frame: pl.DataFrame, level: int = 3) -> str:
    def row(tag: str, cells: tuple[Any, ...]) -> str:
        texts = ("" if c is None else f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells)
        return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts) + "</tr>"

    if frame.is_empty():
        return ""
    rows = [row("th", tuple(frame.columns)), *(row("td", cells) for cells in frame.iter_rows())]
    return "\n".join([f"<h{level}>{title}</h{level}><table>", *rows, "</table>"])
