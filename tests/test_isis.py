"""The three screening procedures against dense references."""

import numpy as np
import polars as pl
import pytest

import raresieve as rs
from cohorts import cohort_with_signals
from raresieve import _core
from raresieve.methods import models
from raresieve.methods.candidates import find_candidates
from raresieve.null_model import fit_null
from raresieve.options import SelectOptions, SimulateOptions
from raresieve.runtime import running
from raresieve.simulate import simulate_files
from reference_isis import Regression


@pytest.fixture(scope="module")
def linked():
    """Genes with signals, and others that share their carriers."""
    cohort = cohort_with_signals(21, samples=500, genes=21)
    cohort.add_variant("G5", range(12), 1.5)
    cohort.add_variant("G6", range(3, 15))
    reference = Regression(cohort.calls, cohort.y, cohort.covariates, cohort.genes)
    return cohort, reference


def drivers(result):
    own = result.variants.filter(driver=1).filter(pl.col("equal_to").is_null())
    return {gene: set(own.filter(gene=gene)["variant"].cast(int)) for gene in result.selected}


def assert_same(result, expected):
    assert result.selected == list(expected)
    assert result.rounds["score"].to_list() == pytest.approx(
        [s for _, s in expected.values()], 1e-9
    )
    assert drivers(result) == {gene: set(variants) for gene, (variants, _) in expected.items()}


def test_sis(linked):
    cohort, reference = linked
    assert_same(
        cohort.select(method="sis", size=8, transform="none"), reference.screen([], [], 8, 5)
    )


@pytest.mark.parametrize(
    ("limit", "within", "corrected"),
    [(5, "forward", False), (2, "forward", True), (3, "lasso", False)],
)
def test_procedure_1(linked, limit, within, corrected):
    cohort, reference = linked
    options = {"per_gene": limit, "within": within, "size_correction": corrected}
    result = cohort.select(method="isis1", size=5, transform="none", **options)
    assert_same(result, reference.procedure_1(5, limit, within=within, corrected=corrected))


def test_scad_within_a_gene_finds_the_causal_genes(linked):
    result = linked[0].select(method="isis1", size=4, within="scad", per_gene=3)
    assert set(result.selected) == {"G3", "G5", "G11", "G20"}
    assert all(len(own) == 3 for own in drivers(result).values())


@pytest.mark.parametrize("criterion", ["aic", "bic"])
@pytest.mark.parametrize("penalty", ["group-lasso", "composite-mcp"])
def test_procedure_2(linked, penalty, criterion):
    cohort, reference = linked
    options = {"penalty": penalty, "criterion": criterion, "per_round": 3}
    result = cohort.select(method="isis2", transform="none", **options)
    kept, rounds = reference.procedure_2(3, 5, penalty, 2 if criterion == "aic" else np.log(500))
    assert set(result.selected) == set(kept)
    assert result.run["traits"]["y"]["rounds"] == len(rounds) > 1
    for number, steps in enumerate(rounds, 1):
        for action, genes in zip(("add", "delete"), steps, strict=True):
            assert result.rounds.filter(round=number, action=action)["term"].to_list() == genes
    nonzero = result.variants.filter(result.variants["penalized_beta"] != 0)["variant"].cast(int)
    assert set(nonzero) == {variant for own in kept.values() for variant in own}


def test_the_round_limit_is_reported(linked):
    record = linked[0].select(method="isis2", per_round=1, max_rounds=2).run["traits"]["y"]
    assert (record["rounds"], record["ending"], record["converged"]) == (2, "round limit", False)


def test_the_first_look_loses_no_gene(tmp_path):
    simulate_files(tmp_path, SimulateOptions(traits=3, strength=40), preset="mid")
    files = {"genes": tmp_path / "genes.txt", "pheno": tmp_path / "pheno.tsv"}
    study = rs.Study.from_files(tmp_path / "genotypes", **files)
    for name in study.traits:
        with running(None) as run:
            trait = study.trait(name, run)
            null = fit_null(trait.values, trait.covariates, "rint")
            columns = find_candidates(study, trait, SelectOptions(), None).subset(None)
        model, chosen = models.Regression(trait.cohort, null).empty(), []
        ranking = _core.Ranking(run.core, model, *columns, ("forward", 5, False))
        for _ in range(15):
            # To rank all genes, it must fit each exactly.
            few, every = (ranking.best(run.core, model, chosen, count, 1) for count in (5, 10**4))
            assert few == every[:5]
            chosen.append(few[0][0])
            model.add_whole(run.core, few[0][2])
