"""Results do not depend on threads, sample order, units or file format."""

import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import sparse

import raresieve as rs
from cohorts import write_bed, write_vcf
from raresieve.options import SimulateOptions
from raresieve.simulate import simulate_files


def select(files, **changes):
    return rs.select(rs.Study.from_files(**{**files, **changes}))


def assert_same(found, expected, *, exact):
    assert expected.selected
    for table in ("genes", "variants", "rounds"):
        assert_frame_equal(getattr(found, table), getattr(expected, table), check_exact=exact)


@pytest.fixture(scope="module")
def mini(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mini")
    simulate_files(folder, SimulateOptions(traits=3, missing_rate=0.01), preset="mini")
    names = {"genes": "genes.txt", "pheno": "pheno.tsv", "covar": "covar.tsv"}
    return {"genotypes": folder / "genotypes", **{k: folder / name for k, name in names.items()}}


def test_threads(mini):
    assert_same(select(mini, threads=5), select(mini, threads=1), exact=True)


def test_order_of_the_genotyped_samples(mini, tmp_path):
    genotypes = rs.open_genotypes(mini["genotypes"])
    order = np.random.default_rng(1).permutation(genotypes.samples.height)
    calls = genotypes.to_numpy(range(genotypes.variants.height))[order]
    moved = rs.open_genotypes(write_bed(tmp_path / "moved", calls, genotypes.samples["iid"][order]))
    moved = rs.Genotypes(moved.calls, moved.samples, genotypes.variants)
    assert_same(select(mini, genotypes=moved), select(mini), exact=False)


def test_order_of_table_rows_and_of_samples_between_files(cohort, files, tmp_path):
    expected = select(files)
    for name in ("pheno", "covar"):
        header, *lines = files[name].read_text().splitlines(keepends=True)
        np.random.default_rng(len(header)).shuffle(lines)
        files[name].write_text(header + "".join(lines))
    parts = [
        write_vcf(tmp_path / "a.vcf", cohort.calls[:, :100], cohort.ids),
        write_vcf(tmp_path / "b.vcf", cohort.calls[::-1, 100:], cohort.ids[::-1], first=100),
    ]
    assert_same(select(files, genotypes=parts), expected, exact=True)


def test_gzip_bed_and_store(cohort, files, command, tmp_path):
    (tmp_path / "calls.vcf.gz").write_bytes(gzip.compress(files["genotypes"].read_bytes()))
    write_bed(tmp_path / "calls", cohort.calls, cohort.ids)
    command("import", "calls.bed", out="calls.rsv")
    for name in ("calls.vcf.gz", "calls.bed", "calls", "calls.rsv"):
        assert_same(select(files, genotypes=tmp_path / name), select(files), exact=True)


def test_files_that_plink2_writes(files, plink2, tmp_path):
    plink2("--vcf", "calls.vcf", "--make-pgen", "vzs", "--export", "vcf", "bgz", "--out", "p")
    for name in ("p.pgen", "p.vcf.gz"):
        assert_same(select(files, genotypes=tmp_path / name), select(files), exact=True)


@pytest.mark.parametrize("transform", ["rint", "none"])
def test_units_of_trait_and_covariates(cohort, transform):
    expected = cohort.select(transform=transform)
    cohort.y, cohort.covariates = 1e-6 * cohort.y + 1e-3, 1e5 * cohort.covariates
    found = cohort.select(transform=transform)
    assert_frame_equal(found.genes, expected.genes)
    assert found.variants["beta"].to_numpy() == pytest.approx(1e-6 * expected.variants["beta"])


def test_which_allele_is_ref(cohort):
    expected = cohort.select()
    cohort.calls = 2 - cohort.calls
    found = cohort.select()
    assert_frame_equal(found.genes, expected.genes)
    assert_frame_equal(*(result.variants.drop("effect_allele") for result in (found, expected)))
    assert (found.variants["effect_allele"] != expected.variants["effect_allele"]).all()


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.coo_matrix, pd.DataFrame, pl.DataFrame])
def test_kinds_of_array(cohort, kind):
    expected = cohort.select()
    cohort.calls = kind(cohort.calls)
    cohort.y, cohort.labels = pd.Series(cohort.y, name="y"), pd.Categorical(cohort.labels)
    assert_frame_equal(cohort.select().genes, expected.genes, check_exact=True)
