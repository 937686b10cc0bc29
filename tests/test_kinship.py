"""Relatives: kinship files, variance components, and generalised least squares."""

import gzip
import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import io, linalg, sparse, special, stats

import raresieve as rs
from cohorts import family_cohort, reasons, row, write_bed, write_rows
from raresieve.io.kinship_files import read_kinship
from reference import Reference

CAUSAL = {"G3", "G11", "G20"}


@pytest.fixture(scope="module")
def related():
    cohort, kinship, members = family_cohort(1)
    for name in sorted(CAUSAL):
        cohort.add_signal(name, 260)
    return cohort, kinship, members


def dense(kinship):
    """With a little of everyone in everyone, as in a matrix from genotypes."""
    noise = np.random.default_rng(1).normal(size=(len(kinship), 300))
    return 0.9 * kinship + 0.1 * noise @ noise.T / 300


def components(result):
    (record,) = result.run["traits"].values()
    return record["variance_components"]


def whitener(result, kinship):
    own = components(result)
    return linalg.inv(
        linalg.cholesky(
            own["genetic"] * kinship + own["residual"] * np.eye(len(kinship)), lower=True
        )
    )


def whitened_reference(cohort, root):
    reference = Reference(cohort.calls, cohort.y, cohort.covariates)
    for name in ("genotypes", "covariates", "y"):
        setattr(reference, name, root @ getattr(reference, name))
    return reference


@pytest.mark.parametrize("form", [sparse.csr_array, dense])
def test_evidence_and_effects_are_those_of_whitened_data(related, form):
    cohort, kinship, _ = related
    kinship = form(kinship)
    result = rs.select(cohort.study(kinship=kinship), transform="none")
    reference = whitened_reference(cohort, whitener(result, sparse.csr_array(kinship).toarray()))
    assert set(result.selected) == CAUSAL
    for name, gene in cohort.genes.items():
        others = [v for other in CAUSAL - {name} for v in cohort.genes[other]]
        found = row(result, name)
        expected = reference.evidence(gene), reference.evidence(gene, others)
        tolerance = {"rtol": 1e-5} if name in CAUSAL else {"atol": 0.2}
        assert_allclose([found["log10p"], found["log10p_cond"]], expected, **tolerance)
    drivers = result.variants.filter(pl.col("equal_to").is_null(), driver=1)
    assert_allclose(
        drivers.select("beta", "se").to_numpy().T,
        reference.effects(list(map(int, drivers["variant"]))),
        rtol=1e-6,
    )


def test_every_test_is_calibrated_and_would_not_be_without_the_kinship():
    cohort, kinship, _ = family_cohort(2, genes=100)
    noise = linalg.cholesky(0.9 * kinship + 0.1 * np.eye(len(kinship)), lower=True)
    traits = noise @ np.random.default_rng(1).normal(size=(len(kinship), 15))
    shares = []
    for given in (sparse.csr_array(kinship), None):
        study = rs.Study.from_arrays(cohort.calls, traits, groups=cohort.labels, kinship=given)
        tests = rs.assoc(study, tests=rs.options.TESTS).drop_nulls("log10p")
        shares.append(tests.group_by("test").agg((pl.col("log10p") > 1.3).mean())["log10p"])
    assert shares[0].is_between(0.025, 0.075).all()
    assert shares[1].min() > 0.1


@pytest.mark.parametrize("form", [np.asarray, dense])
def test_variance_components_and_tests_match_gemma(related, form, gemma, tmp_path):
    cohort, kinship, _ = related
    kinship = form(kinship)
    write_bed(tmp_path / "a", cohort.calls, cohort.ids)
    np.savetxt(tmp_path / "y", cohort.y)
    np.savetxt(tmp_path / "c", np.column_stack([np.ones(cohort.y.size), cohort.covariates]))
    np.savetxt(tmp_path / "k", kinship)
    gemma("-bfile", "a", "-p", "y", "-c", "c", "-k", "k", "-lmm", 4, "-maf", 0.002, "-o", "g")
    log = (tmp_path / "output/g.log.txt").read_text()
    genetic, share = (
        float(re.search(rf"{name} estimate in the null model = (\S+)", log)[1])
        for name in ("vg", "pve")
    )
    # GEMMA's share is for the centred kinship.
    expected = genetic, genetic * (kinship.diagonal().mean() - kinship.mean()) * (1 / share - 1)
    result = rs.associate(cohort.study(kinship=kinship), tests="single", transform="none")
    assert_allclose(list(components(result).values()), expected, rtol=1e-4)
    theirs = pl.read_csv(tmp_path / "output/g.assoc.txt", separator="\t")
    both = result.tables["single"].with_columns(rs="v" + pl.col("variant")).join(theirs, "rs")
    # GEMMA estimates the components again for each variant, which matters only for strong ones.
    both = both.filter(pl.col("log10p") < 4)
    assert both.height > 100
    assert_allclose(both["log10p"], -np.log10(both["p_wald"]), rtol=0.01, atol=0.005)
    assert ((both["beta"].abs() - both["beta_right"].abs()).abs() / both["se"]).max() < 0.02


@pytest.mark.parametrize("penalty", ["lasso", "perc"])
@pytest.mark.parametrize("form", [sparse.csr_array, dense])
def test_a_path_meets_the_optimality_conditions_of_generalised_least_squares(
    related, form, penalty
):
    cohort, kinship, _ = related
    kinship = form(kinship)
    options = {"penalty": penalty, "n_lambdas": 6, "min_ratio": 0.3, "tol": 1e-10} | (
        {"tau": 0, "ratio": "0,1,0"} if penalty == "perc" else {}
    )
    path = rs.fit_path(
        cohort.calls,
        cohort.y,
        cohort.labels,
        covariates=cohort.covariates,
        kinship=kinship,
        **options,
    )
    root = whitener(
        rs.associate(cohort.study(kinship=kinship), transform="none"),
        sparse.csr_array(kinship).toarray(),
    )
    weights = root.T @ root * cohort.y.size / np.sum(root.T @ root)
    centred = cohort.calls - weights.sum(axis=0) @ cohort.calls / cohort.y.size
    varies, half = np.ptp(cohort.calls, axis=0) > 0, cohort.calls.mean(axis=0) / 2
    scales = (
        2 * np.sqrt(half * (1 - half))
        if penalty == "perc"
        else np.sqrt(cohort.y.size * np.sum(centred * (weights @ centred), axis=0))
    )
    left = weights @ (
        cohort.y[:, None]
        - path.intercept
        - cohort.calls @ path.coef
        - cohort.covariates @ path.covariate_coef
    )
    assert_allclose(cohort.covariates.T @ left, 0, atol=1e-4)
    assert_allclose(left.sum(axis=0), 0, atol=1e-5)
    pulls, coef = (
        (centred.T @ left)[varies] / scales[varies, None] / path.lambdas,
        path.coef.toarray()[varies],
    )
    assert np.count_nonzero(coef[:, -1]) > 5
    assert np.abs(pulls).max() < 1 + 1e-5
    assert_allclose(pulls[coef != 0], np.sign(coef[coef != 0]), atol=1e-5)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"method": "isis1", "size": 3},
        {"method": "isis2"},
        {"method": "penalized"},
        {"method": "perc", "size": 3},
        {"method": "penalized", "criterion": "cv"},
        {},
    ],
    ids=str,
)
def test_every_method_finds_the_genes(options, binary):
    cohort, kinship, _ = family_cohort(6, families=500)
    for name in sorted(CAUSAL):
        cohort.add_signal(name, 900)
    cohort = cohort.as_cases(0.2) if binary else cohort
    selected = set(rs.select(cohort.study(kinship=sparse.csr_array(kinship)), **options).selected)
    assert selected >= CAUSAL if "criterion" in options else selected == CAUSAL


def test_pql_solves_its_own_equations():
    """At Breslow and Clayton's fit, the genetic values and the REML score of their variance."""
    cohort, kinship, _ = family_cohort(4, heritability=0.8)
    result = rs.associate(cohort.as_cases(0.3).study(kinship=kinship), tests="single")
    tau, count = components(result)["genetic"], cohort.y.size
    design, log_odds = np.column_stack([np.ones(count), cohort.covariates]), np.zeros(count)
    for _ in range(12):
        chances = special.expit(log_odds)
        weights = chances * (1 - chances)
        inverse = linalg.inv(np.diag(1 / weights) + tau * kinship)
        projection = inverse - inverse @ design @ linalg.solve(
            design.T @ inverse @ design, design.T @ inverse
        )
        working = log_odds + (cohort.y - chances) / weights
        log_odds = working - projection @ working / weights
    left = projection @ working
    assert tau > 0.3
    assert_allclose(left @ kinship @ left, np.sum(projection * kinship), rtol=1e-4)
    found = result.tables["single"].filter(pl.col("log10p") < 1.3)
    calls = cohort.calls[:, list(map(int, found["variant"]))]
    statistics = (left @ calls) ** 2 / np.sum(calls * (projection @ calls), axis=0)
    near = statistics < 4
    assert_allclose(
        found["log10p"].filter(near), -np.log10(stats.chi2.sf(statistics[near], 1)), atol=1e-4
    )


def write_all_forms(folder, ids, kinship, members):
    """Returns the files' names."""
    lower, pairs = (
        np.transpose(np.tril_indices(len(ids))),
        np.transpose(np.nonzero(np.tril(kinship))),
    )
    for name in ("a.grm.id", "b.grm.id", "c.grm.id", "d.rel.id", "e.king.id"):
        write_rows(
            folder / name, [("#FID", "IID")] * (".grm" not in name) + [("f", i) for i in ids]
        )
    kinship[tuple(lower.T)].astype("<f4").tofile(folder / "a.grm.bin")
    text = "".join(f"{i + 1}\t{j + 1}\t900\t{kinship[i, j]}\n" for i, j in lower)
    (folder / "b.grm.gz").write_bytes(gzip.compress(text.encode(), 1))
    write_rows(folder / "c.grm.sp", [(i, j, kinship[i, j]) for i, j in pairs], " ")
    write_rows(folder / "d.rel", [own[: k + 1] for k, own in enumerate(kinship)])
    write_rows(folder / "e.king", kinship / 2)
    io.mmwrite(folder / "f.mtx", sparse.coo_array(kinship), symmetry="symmetric")
    write_rows(folder / "f.mtx.sampleIDs.txt", zip(ids))
    king = [("f", ids[i], ids[j], kinship[i, j] / 2) for i, j in pairs if i != j]
    write_rows(folder / "g.kin", [("FID", "ID1", "ID2", "Kinship"), *king[:30]])
    between = [("f", a, "f", b, value) for _, a, b, value in king[30:]]
    unrelated = ("f", ids[members[0, 0]], "f", ids[members[1, 0]], -0.03)
    write_rows(
        folder / "g.kin0", [("#FID1", "IID1", "FID2", "IID2", "KINSHIP"), *between, unrelated]
    )
    write_rows(
        folder / "h.csv",
        [("", *ids), *((i, *own) for i, own in zip(ids, kinship, strict=True))],
        ",",
    )
    children = [
        (k, ids[own[c]], ids[own[0]], ids[own[1]], 1, -9)
        for k, own in enumerate(members)
        for c in (2, 3)
    ]
    write_rows(folder / "i.fam", children, " ")
    write_rows(
        folder / "j.csv", [("Mother", "Father", "ID"), *(own[3:0:-1] for own in children)], ","
    )
    return (
        "a",
        "a.grm.bin",
        "b.grm.gz",
        "c.grm.sp",
        "d.rel",
        "e.king",
        "f.mtx",
        "g.kin0",
        "h.csv",
        "i.fam",
        "j.csv",
    )


def test_every_kind_of_file_gives_the_same_result(tmp_path):
    cohort, kinship, members = family_cohort(5, families=40, genes=3)
    files, expected = cohort.write(tmp_path), rs.assoc(cohort.study(kinship=kinship))["log10p"]
    assert not np.allclose(expected, rs.assoc(cohort.study())["log10p"], atol=0.01)
    order = np.random.default_rng(1).permutation(len(kinship))
    ids, places = [cohort.ids[i] for i in order], np.argsort(order)
    for name in write_all_forms(tmp_path, ids, kinship[np.ix_(order, order)], places[members]):
        found = rs.assoc(rs.Study.from_files(**files, kinship=tmp_path / name))
        assert_allclose(found["log10p"], expected, rtol=1e-5, err_msg=name)


def test_an_inbred_pedigree_and_one_that_loops(tmp_path):
    rows = [("e", "c", "d"), ("c", "a", "b"), ("d", "a", "b"), ("f", "e", "0")]
    ids, matrix, *_ = read_kinship(write_rows(tmp_path / "p.txt", [("IID", "PAT", "MAT"), *rows]))
    found = dict(zip(ids["iid"], matrix.toarray()[0], strict=True))
    assert found == {"e": 1.25, "c": 0.75, "d": 0.75, "f": 0.625, "a": 0.5, "b": 0.5}
    assert matrix[3, 3] == 1
    with pytest.raises(rs.InputError, match="is their own ancestor"):
        read_kinship(
            write_rows(tmp_path / "p.txt", [("IID", "PAT", "MAT"), *rows, ("a", "f", "0")])
        )


def test_people_that_a_matrix_lacks_are_left_out_and_listed(tmp_path, caplog):
    cohort, kinship, _ = family_cohort(5, families=40, genes=3)
    files = cohort.write(tmp_path)
    path = write_rows(tmp_path / "k.tsv", [cohort.ids[3:], *kinship[3:, 3:]])
    result = rs.associate(rs.Study.from_files(**files, kinship=path))
    assert reasons(result, "sample") == dict.fromkeys(cohort.ids[:3], "not in the kinship")
    assert "lacks 3 samples" in caplog.text
    cohort.y[:3] = np.nan
    assert_allclose(
        result.tables["tests"]["log10p"], rs.assoc(cohort.study(kinship=kinship))["log10p"]
    )


def test_a_kinship_that_is_not_positive_semi_definite(caplog):
    cohort, kinship, members = family_cohort(5, families=40, genes=3)
    father, mother, child, other = members[0]
    kinship[child, other] = kinship[other, child] = 1.02
    assert rs.assoc(cohort.study(kinship=kinship))["log10p"].is_finite().all()
    assert "1 families of 40 have negative eigenvalues" in caplog.text
    kinship[father, mother] = kinship[mother, father] = 1.8
    with pytest.raises(rs.InputError, match=rf"not positive semi-definite.*among .*\b{father}\b"):
        rs.assoc(cohort.study(kinship=kinship))
    kinship[father, mother] = 0
    with pytest.raises(rs.InputError, match="not symmetric"):
        cohort.study(kinship=kinship)
    chain = sparse.diags_array([0.25, 1, 0.25], offsets=[-1, 0, 1], shape=(20_001, 20_001))
    study = rs.Study.from_arrays(sparse.eye(20_001, 2), np.arange(20_001), kinship=chain)
    with pytest.raises(rs.InputError, match="links 20,001 samples, and the limit is 20,000"):
        rs.assoc(study, tests="single")


def test_public_kinship_files(data):
    folder = data / "kinship"
    binary, text = (read_kinship(folder / f"plink.grm.{ending}").matrix for ending in ("bin", "gz"))
    assert_allclose(binary, text.toarray(), atol=1e-6)
    ids, matrix, *_ = read_kinship(folder / "MXL_ASW.kin0")
    place = {name: k for k, name in enumerate(ids["iid"])}
    assert (ids.height, matrix[place["NA19649"], place["NA19650"]]) == (173, 2 * 0.2513)
    ids, matrix, *_ = read_kinship(data / "1kg_samples/integrated_call_samples_v3.20200731.ALL.ped")
    place = {name: k for k, name in enumerate(ids["iid"])}
    assert matrix[place["NA19649"], place["NA19650"]] == 0.5

    table = data / "saige/pheno_1000samples.txt_withdosages_withBothTraitTypes.txt"
    study = rs.Study.from_files(
        data / "saige/genotype_100markers",
        genes=data / "saige/group_new_snpid.txt",
        pheno=table,
        covar_cols="x1,x2",
        trait="y_quantitative,y_binary",
        kinship=next(folder.glob("*.mtx")),
    )
    for record in rs.select(study).run["traits"].values():
        assert 0.05 < record["variance_components"]["genetic"] < 2
