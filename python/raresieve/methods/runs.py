"""What `select` and `assoc` share: going through the traits, and the record of the run."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from raresieve import _core, exclusions
from raresieve.errors import InputError, TraitError
from raresieve.exclusions import Reason, Reasons
from raresieve.options import Options
from raresieve.runtime import Run, log, running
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


def run_traits(study: Study, options: Options, fit: Callable[[str, Run], Fitted]) -> Finished:
    """A trait that cannot be fitted fails by name, and the others go on."""
    tables: dict[str, list[pl.DataFrame]] = {}
    records: dict[str, dict[str, Any]] = {}
    reasons, excluded, failures = {}, [study.excluded], []
    with running(options.threads or study.options.threads) as run:
        for name in study.traits:
            try:
                fitted = fit(name, run)
            except TraitError as error:
                failures.append(f"trait '{name}': {error}")
                records[name] = {"failed": str(error)}
                excluded.append(exclusions.rows("trait", [name], str(error), name))
                continue
            empty = exclusions.rows("gene", fitted.empty_genes, "no usable variant", name)
            own = [fitted.trait.excluded, empty]
            records[name] = (
                {"counts": _counts(study, fitted, own)} | fitted.trait.record | fitted.record
            )
            reasons[name] = fitted.reasons
            excluded += own
            for key, table in fitted.tables.items():
                tables.setdefault(key, []).append(
                    table.select(pl.lit(name).alias("trait"), pl.all())
                )
    if not reasons:
        raise InputError("; ".join(failures[:5]))
    for message in failures:
        log.warning("%s", message)
    settings = _recorded(options)
    given = {key: value for key, value in settings.items() if value is not None}
    record = {
        "version": _core.__version__,
        "options": settings | _recorded(study.options) | given | {"threads": run.core.threads},
        "inputs": study.inputs,
        "traits": records,
        "seconds": {stage: round(s, 3) for stage, s in (study.seconds | run.seconds).items()},
    }
    excluded += exclusions.variant_rows(reasons, study.genotypes.sites)
    return Finished(
        {key: _stacked(parts) for key, parts in tables.items()}, pl.concat(excluded), record
    )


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


def _counts(study: Study, fitted: Fitted, own: list[pl.DataFrame]) -> dict[str, dict[str, int]]:
    used = {
        "sample": fitted.trait.values.size,
        "variant": int(np.sum(fitted.reasons == Reason.USED)),
        "gene": study.genes.table.height - len(fitted.empty_genes),
        "covariate": fitted.trait.covariates.shape[1],
    }
    left_out = dict(pl.concat([study.excluded, *own]).group_by("kind").len().iter_rows())
    left_out["variant"] = left_out.get("variant", 0) + fitted.reasons.size - used["variant"]
    return {
        f"{kind}s": {
            "read": n + left_out.get(kind, 0),
            "used": n,
            "excluded": left_out.get(kind, 0),
        }
        for kind, n in used.items()
    }
