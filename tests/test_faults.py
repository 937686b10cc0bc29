"""Faults that users of other tools met. Those not here are tested beside their features."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import raresieve as rs
from cohorts import random_cohort, reasons, row
from reference import Reference


def test_nobody_is_dropped_for_a_missing_call():
    """Everyone lacks some site of the gene."""
    cohort = random_cohort(1, samples=600, genes=6)
    for carriers in range(12):
        cohort.add_variant("NEW", [carriers + 1, 50 + carriers], effect=1.5)
    gene = cohort.genes["NEW"]
    cohort.calls[np.arange(600), np.resize(gene, 600)] = np.nan
    result = cohort.select(transform="none")
    assert not reasons(result, "sample")
    assert row(result, "NEW")["n_variants"] == 12
    expected = Reference(cohort.calls, cohort.y, cohort.covariates).evidence(gene)
    assert_allclose(row(result, "NEW")["log10p"], expected, rtol=1e-5)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the process's own CPU allowance")
@pytest.mark.parametrize("how", ["--threads", "RAYON_NUM_THREADS", "allowed CPUs"])
def test_one_thread_is_obeyed_by_rust_blas_and_polars(how, files, tmp_path):
    script = """
import json, os, sys
if sys.argv[1] == "allowed CPUs":
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from raresieve.cli.commands import app
line = "select calls.vcf --genes genes.txt --pheno pheno.tsv --out out".split()
app(line + ["--threads", "1"] * (sys.argv[1] == "--threads"), standalone_mode=False)
import polars, threadpoolctl
pools = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
print(json.load(open("out/run.json"))["options"]["threads"], polars.thread_pool_size(), *pools)
"""
    env = os.environ | ({how: "1"} if how.isupper() else {})
    line = [sys.executable, "-c", script, how]
    done = subprocess.run(line, cwd=tmp_path, env=env, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "1 1 1"


@pytest.mark.parametrize("values", [np.full(600, 3.7), np.where(np.arange(600) < 9, np.nan, 0)])
def test_a_constant_trait(values):
    with pytest.raises(rs.InputError, match="the trait is constant"):
        rs.assoc(rs.Study.from_arrays(np.eye(600, 2), values), tests="single")
