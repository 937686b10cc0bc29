"""Scores and a path's predictions, against sums written out with NumPy."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import raresieve as rs
from cohorts import all_calls, cohort_with_signals, write_bed, write_records, write_vcf
from raresieve.scores import predict

COLUMNS = "trait gene variant chrom pos ref alt effect_allele maf beta driver equal_to"
CALLS = ["0/0", "0/1", "1/1", "./."]


def table(*rows):
    return pl.DataFrame(rows, COLUMNS.split(), orient="row")


def driver(pos, ref="A", alt="C", **others):
    row = ["LDL", "G", f"v{pos}", "1", pos, ref, alt, alt, 0.05, 2.0, 1, None]
    return tuple((dict(zip(COLUMNS.split(), row, strict=True)) | others).values())


def vcf(folder, *records):
    """Each record is POS, REF, ALT, and then its calls and FILTER if they are not the usual."""
    full = [(*record, *(CALLS, "PASS")[len(record) - 3 :]) for record in records]
    rows = [("chr1", pos, ".", ref, alt, passed, calls) for pos, ref, alt, calls, passed in full]
    return write_records(folder / "new.vcf", list("abcd"), rows)


def centred(calls):
    return np.nan_to_num(calls - np.nanmean(calls, axis=0))


def test_scores_are_the_drivers_part_of_a_least_squares_fit(cohort):
    copy = cohort.add_variant("G5", np.arange(30), 2.0)
    cohort.add_variant("G5", np.arange(30))
    cohort.calls[:, int(copy)] = 2 - cohort.calls[:, int(copy)]
    variants = cohort.select(transform="none").variants
    drivers = variants.filter(driver=1)
    assert drivers["equal_to"].drop_nulls().len() == 1

    columns = centred(cohort.calls[:, drivers["pos"].to_numpy() - 1])
    design = np.column_stack([columns, cohort.covariates, np.ones(cohort.y.size)])
    expected = columns @ np.linalg.lstsq(design, cohort.y)[0][: drivers.height]
    for kind in (np.array, sparse.csr_matrix, sparse.coo_array, pd.DataFrame, pl.DataFrame):
        assert_allclose(predict(variants, kind(cohort.calls)).values[:, 0], expected, atol=1e-6)
    # A sample's score does not depend on who is scored with it.
    assert_allclose(np.asarray(predict(variants, cohort.calls[:1]))[0], expected[0], atol=1e-6)


def test_every_kind_of_input_gives_the_same_scores(cohort, files, tmp_path, command):
    study = rs.Study.from_files(**files)
    result = rs.select(study)
    new, ids = cohort.calls[::-1][:50], cohort.ids[:50]
    expected = predict(result.variants, files["genotypes"]).values[::-1][:50]
    assert expected.std() > 0.1

    path = write_vcf(tmp_path / "new.vcf", new, ids)
    command("import", path, out="store")
    for genotypes in ([path], tmp_path / "store", write_bed(tmp_path / "new", new, ids)):
        scores = predict(result.variants, genotypes)
        assert_allclose(scores.table["LDL"], expected[:, 0])
        assert scores.table["iid"].to_list() == ids
    assert_allclose(predict(result.variants, new, layout=study.genotypes).values, expected)
    frame = pd.DataFrame(new, ids, [f"v{j}" for j in range(new.shape[1])]).iloc[:, ::-1]
    scores = predict(result.variants, frame.assign(note="text"))
    assert_allclose(scores.values, expected)
    assert scores.table["iid"].to_list() == ids
    result.write(tmp_path / "result", report=False)
    written = pl.read_csv(tmp_path / "result/variants.tsv", separator="\t", null_values="NA")
    assert_allclose(predict(written, path).values, expected, atol=1e-5)
    with pytest.raises(rs.InputError, match="layout"):
        predict(result.variants, new)


def test_a_bgen_that_lists_ref_last(files, plink2, tmp_path):
    variants = rs.select(rs.Study.from_files(**files)).variants
    plink2("--vcf", files["genotypes"], "--export", "bgen-1.2", "--out", "last")
    genotypes = rs.open_genotypes(tmp_path / "last.bgen")
    assert genotypes.swapped.all()
    assert_allclose(predict(variants, genotypes), predict(variants, files["genotypes"]))


@pytest.mark.parametrize(
    ("ours", "theirs", "status", "copies"),
    [
        (driver(10), [(10, "A", "C")], "matched", [0, 1, 2]),
        (driver(10), [(10, "C", "A")], "swapped", [2, 1, 0]),
        (driver(10, effect_allele="A"), [(10, "A", "C")], "matched", [2, 1, 0]),
        (driver(10, effect_allele="A"), [(10, "c", "a")], "swapped", [0, 1, 2]),
        (driver(10), [(10, "C", "A"), (10, "A", "C"), (10, "A", "C")], "matched", [0, 1, 2]),
        (driver(10), [(10, "AT", "A,CT", ["0/1", "1/2", "2/2", "./."])], "matched", [0, 1, 2]),
        (driver(10, "A", "AT"), [(10, "AT", "A", ["1/1"] * 3 + ["./."])], "swapped", [0, 0, 0]),
        (driver(10, "A", "AT"), [(10, "AT", "A", ["0/0"] * 4)], "other alleles", None),
        (driver(10, "A", "T"), [(10, "T", "A", ["0/0"] * 4)], "other alleles", None),
        (driver(10), [(10, "A", "G")], "other alleles", None),
        (driver(10), [(10, "A", "C", CALLS, "LowQual")], "FILTER is not PASS", None),
        (driver(10), [(10, "A", "C", ["./."] * 4)], "no calls", None),
        (driver(10, beta=None), [(10, "A", "C")], "no estimate", None),
        (driver(10), [(11, "A", "C")], "absent", None),
        (driver(10, chrom="2"), [(10, "A", "C")], "absent", None),
    ],
)
def test_matching(ours, theirs, status, copies, tmp_path, caplog):
    path = vcf(tmp_path, *theirs, (99, "A", "C"))
    scores = predict(table(ours, driver(99, beta=0.0)), path)
    assert scores.variants["status"].to_list() == [status, "matched"]
    expected = [2 * (count - 0.1) for count in copies] if copies else [0, 0, 0]
    assert_allclose(scores.values[:, 0], [*expected, 0], atol=1e-12)
    assert ("1 of its 2 drivers add nothing" in caplog.text) == (not copies)
    if copies:
        assert scores.variants.select("missing", "frequency").row(0) == (1, np.mean(copies) / 2)


def test_nothing_counts_twice_and_a_twin_stands_in(tmp_path):
    variants = table(
        driver(10),
        driver(10, gene="OVERLAPPING"),
        driver(20, effect_allele="A", equal_to="v10"),
        driver(30, driver=0),
        driver(10, trait="HDL", beta=-1.0),
    )
    copies = np.array([-0.1, 0.9, 1.9, 0])
    every = vcf(tmp_path, *((pos, "A", "C") for pos in (10, 20, 30)))
    scores = predict(variants, every, traits=["HDL", "BMI", "LDL"])
    assert_allclose(scores.table.drop("iid"), np.outer(copies, [-1, 0, 2]), atol=1e-12)

    scores = predict(variants, vcf(tmp_path, (20, "A", "C")))
    assert_allclose(scores.table["LDL"], 2 * copies[[2, 1, 0, 3]], atol=1e-12)
    assert scores.variants.select("status", "stand_in").rows() == [
        ("matched", "v20"),
        ("absent", None),
    ]


def test_a_male_on_x_counts_as_two_copies(tmp_path):
    records = [("X", 5_000_000, ".", "A", "C", "PASS", ["0", "1", "0/1", "1/1"])]
    path = write_records(tmp_path / "x.vcf", list("abcd"), records)
    scores = predict(table(driver(5_000_000, chrom="X", maf=0.0, beta=1.0)), path)
    assert_allclose(scores.values[:, 0], [0, 2, 1, 2])


def test_a_result_with_no_drivers_scores_zero(cohort, files):
    cohort.y = np.random.default_rng(0).normal(size=cohort.y.size)
    variants = cohort.select().variants
    assert variants.is_empty()
    for genotypes in (cohort.calls, files["genotypes"]):
        assert predict(variants, genotypes, traits=["y"]).table["y"].to_list() == [0] * 800


def test_bad_input(cohort, tmp_path):
    variants, count = cohort.select().variants, cohort.calls.shape[1]
    with pytest.raises(rs.InputError, match="genome build"):
        predict(table(driver(10)), vcf(tmp_path, (11, "A", "C")))
    with pytest.raises(rs.InputError, match="array that was fitted"):
        predict(variants, cohort.calls[:, 1:], width=count)
    with pytest.raises(rs.InputError, match="from 0 to 2"):
        predict(variants, np.nan_to_num(cohort.calls, nan=-9))
    with pytest.raises(rs.InputError, match="two dimensions"):
        predict(variants, cohort.calls[0])
    with pytest.raises(rs.InputError, match="no column 'maf'"):
        predict(variants.drop("maf"), cohort.calls)


@pytest.mark.parametrize("penalty", ["group-lasso", "perc"])
def test_a_path_predicts_the_values_that_it_fitted(penalty, cohort, files):
    genotypes = rs.open_genotypes(files["genotypes"])
    Z = pd.DataFrame({"age": cohort.covariates[:, 0], "site": np.resize(list("aBc"), 800)})
    options = {"penalty": penalty, "n_lambdas": 5, "min_ratio": 0.2, "tol": 1e-9}
    path = rs.fit_path(genotypes, cohort.y, cohort.labels, covariates=Z, **options)
    for X in (genotypes, all_calls(genotypes), sparse.csr_array(cohort.calls)):
        fitted = path.predict(X, Z)
        assert_allclose(np.sum((cohort.y[:, None] - fitted) ** 2, axis=0), path.rss, 1e-6)
    # One sample has only one of the labels.
    assert_allclose(path.predict(cohort.calls[1:2], Z.iloc[1:2, ::-1]), fitted[1:2])

    for X, covariates, message in [
        (cohort.calls[:, 1:], Z, "columns"),
        (cohort.calls, None, "the fit has 'age'"),
        (cohort.calls, Z.assign(site="d"), "never 'd'"),
        (cohort.calls, Z.assign(age=np.nan), "missing values"),
    ]:
        with pytest.raises(rs.InputError, match=message):
            path.predict(X, covariates)


def test_a_logistic_path_predicts_log_odds():
    cohort = cohort_with_signals(3, samples=500, genes=21).as_cases(0.3)
    X = pd.DataFrame(cohort.calls * 1.5)
    lambdas = [0.02, 0.05, 0.03]
    path = rs.fit_path(X, cohort.y, penalty="lasso", family="binomial", lambdas=lambdas)
    losses = np.logaddexp(0, (1 - 2 * cohort.y[:, None]) * path.predict(X))
    assert_allclose(2 * losses.sum(axis=0), path.deviance, 1e-6)
    with pytest.raises(rs.InputError, match="another order"):
        path.predict(X.iloc[:, ::-1])
