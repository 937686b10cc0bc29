"""The shortcut of the screen loses no gene, and keeps within its documented bound."""

import numpy as np
import pytest

import raresieve as rs
from raresieve.methods.candidates import find_candidates
from raresieve.methods.joint import JointModel
from raresieve.null_model import fit_null
from raresieve.options import SelectOptions, SimulateOptions
from raresieve.runtime import running
from raresieve.simulate import simulate_files


def assert_scans_are_safe(folder, genotypes, genes):
    study = rs.Study.from_files(
        genotypes, genes=genes, pheno=folder / "pheno.tsv", covar=folder / "covar.tsv"
    )
    errors, strong = [], 0
    for name in study.traits:
        with running(None) as run:
            trait = study.trait(name, run)
            null = fit_null(trait.values, trait.covariates, "rint")
            candidates = find_candidates(study, trait, SelectOptions(), None)
            model = JointModel(trait, null, candidates, run)
        for entering in ([], np.argsort(-model.alone)[:8].tolist()):
            for candidate in entering:
                model.add(candidate)
            others = [c for c in range(len(candidates)) if c not in model.terms]
            scanned, exact = model.scan(seed=1)[0][others], np.array(model.evidence(others))
            matters = (exact > 3) | (scanned > 3)
            assert scanned[matters] == pytest.approx(exact[matters], rel=1e-9)
            errors.append(np.abs(scanned - exact))
            strong += matters.sum()
    errors = np.concatenate(errors)
    assert strong > 50
    assert np.quantile(errors, 0.99) < 0.15
    assert errors.max() < 0.5


@pytest.mark.parametrize("preset", ["mini", "mid"])
def test_on_simulated_exomes(preset, tmp_path):
    simulate_files(tmp_path, SimulateOptions(traits=5, strength=50), preset=preset)
    assert_scans_are_safe(tmp_path, tmp_path / "genotypes", tmp_path / "genes.txt")


def test_on_real_exomes(data, tmp_path):
    folder = data / "1kg_exome_grch38"
    genotypes, genes = folder / "exons_chr22.vcf.gz", folder / "ncbiRefSeq_hg38.txt.gz"
    options = SimulateOptions(traits=3, strength=80)
    simulate_files(tmp_path, options, genotypes=genotypes, genes=genes)
    assert_scans_are_safe(tmp_path, genotypes, genes)
