"""`select`: each trait from its null model to its tables, and the record of the run."""

from dataclasses import asdict, dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve import _core, exclusions
from raresieve.errors import InputError, TraitError
from raresieve.exclusions import Reason, Reasons
from raresieve.methods.candidates import Candidates, find_candidates, forced_variants
from raresieve.methods.isis import Isis
from raresieve.methods.joint import JointModel
from raresieve.methods.outcome import Search, assess
from raresieve.methods.penalized import Penalized
from raresieve.methods.sieve import Sieve
from raresieve.methods.tables import gene_table, variant_table
from raresieve.null_model import Floats, NullModel, fit_null
from raresieve.options import SelectOptions
from raresieve.results import Result
from raresieve.runtime import Run, log, running
from raresieve.study import Study, Trait

_STEP_SCHEMA = {
    "round": pl.Int64,
    "action": pl.String,
    "term": pl.String,
    "log10p": pl.Float64,
    "score": pl.Float64,
}


@dataclass(frozen=True)
class _Fitted:
    genes: pl.DataFrame
    variants: pl.DataFrame
    steps: pl.DataFrame
    excluded: pl.DataFrame
    reasons: Reasons
    record: dict[str, Any]


def select(study: Study, method: str = "sieve", **options: Any) -> Result:
    """Selects each trait's genes jointly. The keywords are the fields of `SelectOptions`."""
    settings = SelectOptions(**{**options, "method": method})
    settings = replace(
        settings,
        threads=settings.threads or study.options.threads,
        max_maf=settings.max_maf or study.options.max_maf,
    )
    forced = forced_variants(study, settings.condition)
    fitted, failed = {}, {}
    with running(settings.threads) as run:
        for name in study.traits:
            try:
                fitted[name] = _select_trait(study, name, settings, forced, run)
            except TraitError as error:
                failed[name] = str(error)
    messages = [f"trait '{name}': {cause}" for name, cause in failed.items()]
    if not fitted:
        raise InputError("; ".join(messages[:5]))
    for message in messages:
        log.warning("%s", message)

    reasons = {name: trait.reasons for name, trait in fitted.items()}
    excluded = [
        *(exclusions.rows("trait", [name], cause, name) for name, cause in failed.items()),
        study.excluded,
        *(trait.excluded for trait in fitted.values()),
        *exclusions.variant_rows(reasons, study.genotypes.sites),
    ]
    record = {
        "version": _core.__version__,
        "options": asdict(study.options)
        | asdict(settings)
        | {"threads": run.core.threads, "penalty": settings.chosen_penalty},
        "inputs": study.inputs,
        "traits": {
            name: fitted[name].record if name in fitted else {"failed": failed[name]}
            for name in study.traits
        },
        "seconds": {stage: round(s, 3) for stage, s in (study.seconds | run.seconds).items()},
    }
    return Result(
        pl.concat([trait.genes for trait in fitted.values()]),
        pl.concat([trait.variants for trait in fitted.values()]),
        pl.concat([trait.steps for trait in fitted.values()]),
        pl.concat(excluded),
        record,
    )


def _select_trait(
    study: Study, name: str, options: SelectOptions, forced: NDArray[np.uint32] | None, run: Run
) -> _Fitted:
    with run.stage("null model", f"{name}: fitting the null model"):
        trait = study.trait(name, run)
        null = fit_null(trait.values, trait.covariates, options.transform).over(trait.analysed)
        candidates = find_candidates(study, trait, options, forced)
    sizes = f"{candidates.genes.size:,} genes in {trait.values.size:,} samples"
    with run.stage("screen", f"{name}: screening {sizes}"):
        model = JointModel(trait, null, candidates, run)
    with run.stage("search", f"{name}: selecting"):
        if options.method == "sieve":
            outcome = Sieve(model, options).run()
        else:
            search = _search(study, trait, null, candidates, options, run)
            outcome = assess(model, search, options.fdr, options.seed)
    search = outcome.search
    if search.ending in ("round limit", "model full"):
        log.warning("trait '%s': the search ended early (%s)", name, search.ending)
    if (fitted := len(model.free_terms)) < len(search.selected):
        message = "trait '%s': log10p_cond is given only the first %d of the %d selected terms"
        log.warning(message, name, fitted, len(search.selected))
    with run.stage("tables", f"{name}: finding drivers and effects"):
        genes = gene_table(study, model, outcome, run)
        variants = variant_table(study, model, outcome, null, run)

    rows = [
        (s.round, s.action, candidates.names[s.candidate], s.evidence, s.score)
        for s in search.steps
    ]
    steps = pl.DataFrame(rows, _STEP_SCHEMA, orient="row")
    empty = genes.filter(n_variants=0)["gene"]
    excluded = pl.concat(
        [trait.excluded, exclusions.rows("gene", empty, "no usable variant", name)]
    )
    used = {
        "sample": trait.values.size,
        "variant": int(np.sum(candidates.reasons == Reason.USED)),
        "gene": candidates.genes.size,
        "covariate": trait.covariates.shape[1],
    }
    left_out = dict(pl.concat([study.excluded, excluded]).group_by("kind").len().iter_rows())
    left_out["variant"] = left_out.get("variant", 0) + candidates.reasons.size - used["variant"]
    record = {
        "counts": {
            f"{kind}s": {
                "read": n + left_out.get(kind, 0),
                "used": n,
                "excluded": left_out.get(kind, 0),
            }
            for kind, n in used.items()
        },
        "single_variant_candidates": len(candidates) - candidates.genes.size,
        "selected": int(genes["selected"].sum()),
        "weighted": null.weighted,
        "threshold_log10p": outcome.threshold,
        "inflation": {
            "alone": _inflation(model.alone[: used["gene"]]),
            "conditional": _inflation(outcome.conditional[: used["gene"]]),
        },
        "rounds": search.rounds,
        "converged": search.converged,
        "ending": search.ending,
        "paths": search.paths,
        "steps": steps.to_dicts(),
    }
    steps = steps.select(pl.lit(name).alias("trait"), pl.all())
    return _Fitted(genes, variants, steps, excluded, candidates.reasons, record)


def _search(
    study: Study,
    trait: Trait,
    null: NullModel,
    candidates: Candidates,
    options: SelectOptions,
    run: Run,
) -> Search:
    """The published methods, to which forced variants are covariates."""
    forced = study.genotypes.to_numpy(candidates.variants[candidates.subset(None)[0].size :])
    null = null.given(np.nan_to_num(forced - np.nanmean(forced[trait.analysed], axis=0)))
    by_id = study.genotypes.roster.labels().arg_sort().to_numpy().astype(np.intp)
    penalized = Penalized(trait, null, candidates, options, by_id[trait.analysed[by_id]], run)
    if options.method in ("penalized", "perc"):
        return penalized.search()
    isis = Isis(trait, null, candidates, options, run)
    if options.method == "isis2":
        return isis.procedure_2(penalized)
    return isis.sis() if options.method == "sis" else isis.procedure_1()


def _inflation(evidence: Floats) -> float:
    """Observed over expected chi-square at the 90th percentile.

    The median would not do: a Cauchy combination is uniform only towards its tail.
    """
    p = 10 ** -min(float(np.quantile(evidence, 0.9)), 300)
    return (NormalDist().inv_cdf(p / 2) / NormalDist().inv_cdf(0.05)) ** 2
