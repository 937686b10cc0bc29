"""`select`: each trait from its null model to its tables, and the record of the run."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raresieve import _core
from raresieve.methods.candidates import Candidates, find_candidates
from raresieve.methods.conditioning import forced_variants
from raresieve.methods.isis import Isis
from raresieve.methods.joint import JointModel
from raresieve.methods.nulls import as_covariates, ranked_beside, trait_null
from raresieve.methods.outcome import Search, assess
from raresieve.methods.penalized import Penalized
from raresieve.methods.runs import Fitted, run_traits
from raresieve.methods.sieve import Sieve
from raresieve.methods.tables import gene_table, variant_table
from raresieve.null_model import NullModel
from raresieve.options import SelectOptions, require
from raresieve.results import Result, rounds_of
from raresieve.runtime import Run, log
from raresieve.study import Study
from raresieve.traits import Trait
from raresieve.weights import Floats


def select(study: Study, method: str = "sieve", **options: Any) -> Result:
    """Selects each trait's genes jointly. The keywords are the fields of `SelectOptions`."""
    settings = SelectOptions(**{**options, "method": method}).inheriting(study.options)
    study.require_genes()
    require(
        not study.loco or settings.criterion != "cv", "criterion", "another than cv with --loco"
    )
    forced = forced_variants(study, settings.condition)
    tables, excluded, record = run_traits(
        study,
        settings,
        partial(_select_trait, study, settings, forced),
        rows=study.genes.table.height,
        heavy=settings.method != "sieve",
    )
    record["options"]["penalty"] = settings.chosen_penalty
    return Result(tables["genes"], tables["variants"], rounds_of(record), excluded, record)


def _select_trait(
    study: Study, options: SelectOptions, forced: NDArray[np.uint32] | None, name: str, run: Run
) -> Fitted:
    with run.stage("null model", f"{name}: fitting the null model"):
        trait = study.trait(name, run)
        null = trait_null(study, trait, options.transform, run)
        key = trait.cohort, trait.reasons.tobytes()
        candidates = run.reuse(
            "candidates", key, lambda: find_candidates(study, trait, options, forced)
        )
    sizes = f"{candidates.genes.size:,} genes in {trait.values.size:,} samples"
    with run.stage("screen", f"{name}: screening {sizes}"):
        model = JointModel(trait, null, candidates, run)
    with run.stage("search", f"{name}: selecting"):
        if options.method == "sieve":
            outcome = Sieve(model, options).run()
            ranked = options.transform == "rint" and not null.risks and not null.parts
            if ranked and (genetic := model.additive_fit()) is not None:
                null = ranked_beside(study, trait, genetic, run)
                model = JointModel(trait, null, candidates, run)
                outcome = Sieve(model, options).run()
        else:
            given = as_covariates(study, trait, null, forced, run)
            search = _search(study, trait, given, candidates, options, run)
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

    steps = [
        {
            "round": step.round,
            "action": step.action,
            "term": candidates.names[step.candidate],
            "log10p": step.evidence,
            "score": step.score,
        }
        for step in search.steps
    ]
    count = candidates.genes.size
    record = {
        "single_variant_candidates": len(candidates) - candidates.genes.size,
        "selected": int(genes["selected"].sum()),
        **null.record,
        "threshold_log10p": outcome.threshold,
        "inflation": {
            "alone": _inflation(model.alone[:count]),
            "conditional": _inflation(outcome.conditional[:count]),
        },
        "rounds": search.rounds,
        "converged": search.converged,
        "ending": search.ending,
        "paths": search.paths,
        "steps": steps,
    }
    tables = {"genes": genes, "variants": variants}
    return Fitted(trait, tables, candidates.reasons, genes.filter(n_variants=0)["gene"], record)


def _search(
    study: Study,
    trait: Trait,
    null: NullModel,
    candidates: Candidates,
    options: SelectOptions,
    run: Run,
) -> Search:
    """By one of the published methods."""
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
    return _core.chi_square_of(float(np.quantile(evidence, 0.9))) / _core.chi_square_of(1.0)
