"""What `select` and `assoc` share: going through the traits, and the record of the run."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from raresieve import _core, exclusions
from raresieve.errors import InputError, TraitError
from raresieve.exclusions import Reason, Reasons
from raresieve.methods.checkpoints import Checkpoints, Share
from raresieve.options import Options, RunOptions
from raresieve.resources import (
    kinship_bytes,
    result_bytes,
    study_bytes,
    trait_bytes,
    traits_at_once,
    working,
)
from raresieve.runtime import Run, log
from raresieve.study import Study
from raresieve.traits import Trait


@dataclass(frozen=True)
class Fitted:
    """One trait's share of a result."""

    trait: Trait
    tables: dict[str, pl.DataFrame]
    #: Why each variant took no part.
    reasons: Reasons
    #: The genes with no usable variant.
    empty_genes: pl.Series
    record: dict[str, Any]


class Finished(NamedTuple):
    tables: dict[str, pl.DataFrame]
    excluded: pl.DataFrame
    record: dict[str, Any]


def run_traits(
    study: Study,
    options: RunOptions,
    fit: Callable[[str, Run], Fitted],
    *,
    rows: int = 0,
    heavy: bool = False,
) -> Finished:
    """A trait that cannot be fitted fails by name, and the others go on.

    Each trait's tables have about so many `rows`. A `heavy` method keeps every gene's summary.
    """
    saved = Checkpoints(Path(options.checkpoint), study, options) if options.checkpoint else None
    shares = {name: saved and saved.load(name) for name in study.traits}
    waiting = [name for name, share in shares.items() if not share]
    if resumed := len(shares) - len(waiting):
        log.info("Resuming: %d of %d traits were finished before", resumed, len(shares))
    with working(options) as run:
        lanes = min(_lanes(study, run, rows, heavy=heavy), len(waiting) // 2)
        for place, share in run.each(partial(_share, study, fit), waiting, lanes):
            shares[waiting[place]] = share
            if saved:
                saved.save(waiting[place], share)
    done = {name: share for name, share in shares.items() if share}
    records = {name: share.record for name, share in done.items()}
    reasons = {name: share.reasons for name, share in done.items() if share.reasons is not None}
    failures = [
        f"trait '{name}': {own['failed']}" for name, own in records.items() if "failed" in own
    ]
    if not reasons:
        raise InputError("; ".join(failures[:5]))
    for message in failures:
        log.warning("%s", message)
    tables: dict[str, list[pl.DataFrame]] = {}
    for share in done.values():
        for key, table in share.tables.items():
            tables.setdefault(key, []).append(table)
    excluded = [study.excluded, *tables.pop("excluded")]
    settings = _recorded(options)
    given = {key: value for key, value in settings.items() if value is not None}
    record = {
        "version": _core.__version__,
        "options": settings
        | _recorded(study.options)
        | given
        | {"threads": run.core.threads, "scheduler": options.scheduler is not None},
        "inputs": study.inputs,
        "traits": records,
        "seconds": {stage: round(s, 3) for stage, s in (study.seconds | run.seconds).items()},
    }
    excluded += exclusions.variant_rows(reasons, study.genotypes.sites)
    return Finished(
        {key: _stacked(parts) for key, parts in tables.items()}, pl.concat(excluded), record
    )


def _lanes(study: Study, run: Run, rows: int, *, heavy: bool) -> int:
    """How many traits there is memory for at once."""
    (samples, variants), traits = study.genotypes.calls.shape, len(study.traits)
    covariates = len(study.phenotypes.covariates.names)
    each = trait_bytes(samples, variants, covariates, heavy=heavy)
    fixed = study_bytes(variants) + traits * result_bytes(samples, variants, rows)
    if study.kinship:
        each += kinship_bytes(study.kinship.matrix.size)
    return traits_at_once(run, fixed, each)


def _share(study: Study, fit: Callable[[str, Run], Fitted], name: str, run: Run) -> Share:
    try:
        fitted = fit(name, run)
    except TraitError as error:
        failed = exclusions.rows("trait", [name], str(error), name)
        return Share({"failed": str(error)}, {"excluded": failed}, None)
    empty = exclusions.rows("gene", fitted.empty_genes, "no usable variant", name)
    excluded = pl.concat([fitted.trait.excluded, empty])
    record = {"counts": _counts(study, fitted, excluded)} | fitted.trait.record | fitted.record
    tables = {
        key: own.select(pl.lit(name).alias("trait"), pl.all()) for key, own in fitted.tables.items()
    }
    return Share(record, tables | {"excluded": excluded}, fitted.reasons)


def _recorded(options: Options) -> dict[str, Any]:
    """An array or a long list of IDs is no setting to keep."""

    def short(value: Any) -> Any:
        if hasattr(value, "shape") and np.prod(value.shape) > 10:
            return "an array"
        return (
            f"a list of {len(value)}"
            if isinstance(value, list | tuple) and len(value) > 100
            else value
        )

    return {field.name: short(getattr(options, field.name)) for field in fields(options)}


def _stacked(tables: list[pl.DataFrame]) -> pl.DataFrame:
    """Binary traits have further columns."""
    return pl.concat(tables, how="diagonal").select(max((own.columns for own in tables), key=len))


def _counts(study: Study, fitted: Fitted, own: pl.DataFrame) -> dict[str, dict[str, int]]:
    used = {
        "sample": fitted.trait.values.size,
        "variant": int(np.sum(fitted.reasons == Reason.USED)),
        "gene": study.genes.table.height - len(fitted.empty_genes),
        "covariate": fitted.trait.covariates.shape[1],
    }
    left_out = dict(pl.concat([study.excluded, own]).group_by("kind").len().iter_rows())
    left_out["variant"] = left_out.get("variant", 0) + fitted.reasons.size - used["variant"]
    return {
        f"{kind}s": {
            "read": n + left_out.get(kind, 0),
            "used": n,
            "excluded": left_out.get(kind, 0),
        }
        for kind, n in used.items()
    }
