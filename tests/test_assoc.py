"""The single-gene and single-variant tests against R's SKAT, plink2 and direct references."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy import stats

import raresieve as rs
from cohorts import cohort_with_signals, random_cohort, write_rows
from raresieve.options import TESTS
from reference import Reference, cauchy, published_skato, quadratic_tail

STORED = dict(np.load(Path(__file__).parent / "fixtures/skat.npz"))
GENE_TESTS = [test for test in TESTS if test != "single"]


def assoc(cohort, **options):
    study = rs.Study.from_arrays(
        cohort.calls, cohort.y, groups=cohort.labels, covariates=cohort.covariates
    )
    return rs.assoc(study, **{"transform": "none", **options})


def assert_matches_skat(study, name, cap):
    found = rs.assoc(study, tests=STORED["tests"], max_maf=cap, transform="none")
    found = found.filter(pl.col("n_variants") > 0).with_columns(theirs=STORED[f"{name} p"].ravel())
    reliable = found.filter(pl.col("theirs") > 1e-4)
    assert reliable.height > 0.8 * found.height
    assert (found.filter(pl.col("theirs") <= 1e-4)["log10p"] > 3.9).all()
    # For a few genes R's SKAT-O strays from its own formula, which then decides.
    apart = reliable.filter((pl.col("log10p") + pl.col("theirs").log10()).abs() > 0.02)
    assert apart.height <= 2
    for gene, test, ours in apart.select("gene", "test", "log10p").iter_rows():
        members = study.genes.variant[study.genes.gene == study.genes.table["gene"].index_of(gene)]
        reference = Reference(
            study.genotypes.to_numpy(members), STORED[f"{name} y"], STORED[f"{name} covariates"]
        )
        weights = stats.beta.pdf(reference.maf, 1, 25) * (reference.maf <= cap)
        basis = np.linalg.qr(reference.covariates).Q
        G, y = (x - basis @ (basis.T @ x) for x in (reference.genotypes * weights, reference.y))
        G, y = G[:, (reference.maf > 0) & (weights > 0)], y / np.sqrt(y @ y / (y.size - 3))
        assert test == "skato"
        assert ours == pytest.approx(-np.log10(published_skato(y @ G, G.T @ G)), abs=0.002)


@pytest.mark.parametrize(("name", "cap"), [("rare", 0.01), ("all", 0.5)])
def test_r_skat(name, cap):
    calls = np.where(STORED["calls"] == 3, np.nan, STORED["calls"])
    study = rs.Study.from_arrays(
        calls, STORED[f"{name} y"], groups=STORED["groups"], covariates=STORED[f"{name} covariates"]
    )
    assert_matches_skat(study, name, cap)


@pytest.fixture
def real(data, tmp_path):
    folder = data / "1kg_exome_grch38"
    genotypes = folder / "exons_chr21.vcf.gz"
    ids = rs.open_genotypes(genotypes).samples["iid"]
    return {
        "genotypes": genotypes,
        "genes": folder / "ncbiRefSeq_hg38.txt.gz",
        "pheno": write_rows(
            tmp_path / "y.tsv", [("IID", "y"), *zip(ids, STORED["real y"], strict=True)]
        ),
        "covar": write_rows(
            tmp_path / "z.tsv",
            [("IID", "a", "b"), *zip(ids, *STORED["real covariates"].T, strict=True)],
        ),
    }


def test_r_skat_on_real_exomes(real):
    assert_matches_skat(rs.Study.from_files(**real), "real", 0.01)


def test_single_variants_match_plink2_on_real_exomes(real, plink2, tmp_path):
    plink2(
        "--vcf",
        real["genotypes"],
        "--pheno",
        real["pheno"],
        "--covar",
        real["covar"],
        "--glm",
        "hide-covar",
        "log10",
    )
    theirs = pl.read_csv(
        tmp_path / "plink2.y.glm.linear", separator="\t", null_values="NA"
    ).drop_nulls("BETA")
    ours = rs.assoc(
        rs.Study.from_files(**real | {"genes": None}), tests=["single"], transform="none"
    )
    assert (
        ours.select("pos", "effect_allele", "n").rows()
        == theirs.select("POS", "A1", "OBS_CT").rows()
    )
    assert_allclose(ours["log10p"], theirs["LOG10_P"], atol=1e-4, rtol=1e-5)
    assert_allclose(ours.select("beta", "se"), theirs.select("BETA", "SE"), 1e-5)


def direct(reference, calls, gene, test, given=()):
    """p, and the column whose effect is reported, if there is one."""
    gene = gene[
        (reference.mac[gene] > 0)
        & (reference.maf[gene] < {"granvil": 0.05, "vt": 0.05, "cmc": 1}.get(test, 0.01))
    ]
    base = np.hstack([reference.covariates, reference.genotypes[:, list(given)]])
    G, maf, mac = reference.genotypes[:, gene], reference.maf[gene], reference.mac[gene]
    called = ~np.isnan(calls[:, gene])
    carries = called & (G > 0)

    def left(columns):
        return columns - base @ np.linalg.lstsq(base, columns)[0]

    residual = left(reference.y)
    residual /= np.sqrt(residual @ residual / (len(base) - np.linalg.matrix_rank(base)))

    def score_test(*columns):
        design = left(np.column_stack(columns))
        coef, _, rank, _ = np.linalg.lstsq(design, residual)
        return stats.chi2.sf(residual @ design @ coef, rank)

    def skat(w):
        return quadratic_tail(
            np.linalg.eigvalsh(left(G * w).T @ (G * w)), np.sum((residual @ G * w) ** 2)
        )

    def acatv(w):
        parts = [
            (score_test(G[:, j]), w[j] ** 2 * maf[j] * (1 - maf[j]))
            for j in np.flatnonzero(mac > 10)
        ]
        if (pool := mac <= 10).any():
            f = maf[pool].mean()
            parts.append((score_test(G @ (w * pool)), w[pool].mean() ** 2 * f * (1 - f)))
        return cauchy(*zip(*parts, strict=True), largest=0.99)

    beta, q = stats.beta.pdf(maf, 1, 25), (mac + 1) / (2 * called.sum(axis=0) + 2)
    columns = {
        "burden": G @ beta,
        "cast": carries.any(axis=1),
        "granvil": carries.sum(axis=1) / np.maximum(called.sum(axis=1), 1),
        "wss": G @ (called.sum(axis=0) * q * (1 - q)) ** -0.5,
    }
    if test in columns:
        return score_test(columns[test] * 1.0), columns[test]
    if test == "cmc":
        return score_test(carries[:, maf < 0.01].any(axis=1) * 1.0, *G[:, maf >= 0.01].T), None
    if test == "vt":
        burdens = left(G @ (maf[:, None] <= np.unique(maf)))
        burdens /= np.linalg.norm(burdens, axis=0)
        draws = np.random.default_rng(1).multivariate_normal(
            np.zeros(burdens.shape[1]), burdens.T @ burdens, 200_000
        )
        return np.mean(np.abs(draws).max(axis=1) > np.abs(residual @ burdens).max()), None
    if test == "acato":
        parts = [p for w in (beta, beta**0) for p in (score_test(G @ w), skat(w), acatv(w))]
        return cauchy(parts, largest=0.99), None
    return {"skat": skat, "acatv": acatv}[test](beta), None


@pytest.mark.parametrize(
    "test", ["burden", "skat", "acatv", "acato", "cast", "granvil", "cmc", "wss", "vt"]
)
def test_direct_references(test):
    cohort = cohort_with_signals(40, genes=21, missing=0.01)
    reference = Reference(cohort.calls, cohort.y, cohort.covariates)
    for found in assoc(cohort, tests=test).iter_rows(named=True):
        p, column = direct(reference, cohort.calls, cohort.genes[found["gene"]], test)
        if test != "vt":
            assert found["log10p"] == pytest.approx(-np.log10(p), abs=1e-5)
        elif p > 1e-3:
            assert found["log10p"] == pytest.approx(-np.log10(p), abs=0.04)
        if column is None:
            assert found["beta"] is found["se"] is None
        else:
            reference.genotypes = np.column_stack([reference.genotypes, column])
            assert_allclose([found["beta"], found["se"]], np.ravel(reference.effects([-1])), 1e-7)


def test_conditioning_on_a_gene_and_a_variant():
    cohort = random_cohort(41, genes=6)
    cohort.add_variant("G1", range(20), 2.0)
    cohort.add_variant("G2", range(5, 22))
    lone = cohort.add_variant("LONE", range(40, 50))
    found = assoc(cohort, tests="skat", condition=["G1", lone])
    assert assoc(cohort, tests="skat")["log10p"][2] > 6
    assert found.filter(pl.col("log10p").is_null()).select("gene", "p_method").rows() == [
        (gene, "explained by the covariates") for gene in ("G1", "LONE")
    ]
    reference = Reference(cohort.calls, cohort.y, cohort.covariates)
    p, _ = direct(
        reference, cohort.calls, cohort.genes["G2"], "skat", [*cohort.genes["G1"], int(lone)]
    )
    assert found["log10p"][2] == pytest.approx(-np.log10(p), abs=1e-5)


def test_large_genes_stay_within_the_documented_bound():
    cohort = random_cohort(42, samples=2500, genes=160)
    cohort.labels = [f"L{np.searchsorted([60, 200, 500], j)}" for j in range(len(cohort.labels))]
    methods = set()
    for _ in range(4):
        reference = Reference(cohort.calls, cohort.y, cohort.covariates)
        for found in assoc(cohort, tests="skat").iter_rows(named=True):
            p, _ = direct(reference, cohort.calls, cohort.genes[found["gene"]], "skat")
            assert found["log10p"] == pytest.approx(-np.log10(p), abs=0.01, rel=0.002)
            methods.add(found["p_method"])
            cohort.add_signal(found["gene"], 20, signs=(1, -1))
    assert methods == {"contour", "contour-matched"}


@pytest.mark.parametrize("noise", ["normal", "heavy"])
def test_every_test_is_calibrated_under_the_null(noise):
    cohort, rng = random_cohort(43, genes=40, missing=0.005), np.random.default_rng(2)
    cohort.y = rng.standard_t(3 if noise == "heavy" else 1e6, (1200, 120))
    found = assoc(cohort, tests=TESTS, transform="rint")
    rates = found.group_by("test").agg((pl.col("log10p") > 2).mean())
    assert rates.height == len(TESTS)
    assert rates["log10p"].is_between(0.005, 0.015).all(), rates.rows()


def test_genes_with_no_one_and_equal_variants():
    cohort = random_cohort(44, genes=2)
    cohort.add_variant("NONE", range(200))
    for name in ("ONE", "TWINS", "TWINS"):
        cohort.add_variant(name, range(12), 0.3)
    found = assoc(cohort, tests=[test for test in GENE_TESTS if test != "cmc"])
    assert set(found.filter(gene="NONE").select("log10p", "p_method").rows()) == {
        (None, "no variants")
    }
    alike = found.filter(pl.col("gene").is_in(["ONE", "TWINS"]))["log10p"]
    assert_allclose(alike, alike[0], 1e-6)


def test_several_caps_and_other_weights(cohort, files, tmp_path):
    study = rs.Study.from_files(**files)
    both = rs.assoc(study, max_maf="0.003,0.05")
    for cap in (0.003, 0.05):
        assert_frame_equal(both.filter(mask=f"maf<={cap}"), rs.assoc(study, max_maf=cap))
    calpha = rs.assoc(study, tests="calpha")["log10p"]
    assert_allclose(rs.assoc(study, tests="skat", beta=(1, 1))["log10p"], calpha)
    rows = [("variant", "weight"), *((f"v{j}", "2,5") for j in range(len(cohort.labels)))]
    assert_allclose(
        rs.assoc(study, tests="skat", weights=write_rows(tmp_path / "w", rows, ";"))["log10p"],
        calpha,
    )
    partial = rs.associate(study, tests="skat", weights=write_rows(tmp_path / "w", rows[:50], ";"))
    assert partial.tables["tests"]["p_method"][-1] == "no variants"
    assert "has no weight" in partial.excluded["reason"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id w\nv0 NA\nv1 1\n", "line 2 has a weight that is negative or missing"),
        ("v0 1\nv1 high\n", "line 2 has 'high'"),
        ("v0 1\nv0 2\n", "give 'v0' different weights"),
        ("1 v0\n2 v1\n", "a variant and then its weight"),
        ("rs1 1\n", "names no variant of the genotypes"),
    ],
)
def test_faulty_weights(files, text, message, tmp_path):
    (tmp_path / "weights").write_text(text)
    with pytest.raises(rs.InputError, match=message):
        rs.assoc(rs.Study.from_files(**files), weights=tmp_path / "weights")


def test_genomic_control_and_bonferroni():
    cohort = random_cohort(45, genes=60)
    cohort.y += np.nan_to_num(cohort.calls) @ np.random.default_rng(1).normal(
        0, 0.25, len(cohort.labels)
    )
    study = rs.Study.from_arrays(cohort.calls, cohort.y, groups=cohort.labels)
    result = rs.associate(study, tests="burden,single")
    for record, table in zip(
        result.run["traits"]["y"]["tests"], result.tables.values(), strict=True
    ):
        chi_square = stats.chi2.isf(10 ** -table["log10p"].to_numpy(), 1)
        assert record["inflation"] == pytest.approx(np.median(chi_square) / 0.454936, 1e-3)
        assert record["bonferroni_log10p"] == pytest.approx(np.log10(table.height / 0.05))
        expected = stats.chi2.sf(chi_square / max(record["inflation"], 1), 1)
        assert_allclose(table["log10p_gc"], -np.log10(expected), 1e-6)
    assert record["inflation"] > 1.1


def test_threads_and_sample_order_change_nothing(cohort):
    expected = assoc(cohort, tests=TESTS, threads=1)
    assert_frame_equal(assoc(cohort, tests=TESTS, threads=4), expected, check_exact=True)
    cohort.calls, cohort.y, cohort.covariates = (
        cohort.calls[::-1],
        cohort.y[::-1],
        cohort.covariates[::-1],
    )
    assert_frame_equal(assoc(cohort, tests=TESTS), expected)


def test_the_command_line(command, files, tmp_path):
    genotypes = files.pop("genotypes")
    assert "G11" in command("assoc", genotypes, **files, tests="SKATO,single", out="r").stdout
    header = "trait gene mask test n_variants mac beta se log10p log10p_gc p_method"
    assert (tmp_path / "r/tests.tsv").read_text().split()[:11] == header.split()
    header = "trait variant chrom pos ref alt effect_allele maf mac n beta se log10p log10p_gc"
    assert (tmp_path / "r/single.tsv").read_text().split()[:14] == header.split()
    counts = json.loads((tmp_path / "r/run.json").read_text())["traits"]["LDL"]["counts"]
    assert (
        counts["variants"]["used"] == len((tmp_path / "r/single.tsv").read_text().splitlines()) - 1
    )
    assert "G11" in (tmp_path / "r/report.html").read_text()
    del files["genes"]
    assert "--genes" in command("assoc", genotypes, **files, out="s", status=2).stderr
    assert (
        "--tests must be among"
        in command("assoc", genotypes, **files, tests="x", out="s", status=2).stderr
    )
