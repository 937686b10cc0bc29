"""Reading result folders back, and the carriers' means in `variants.tsv`."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import raresieve as rs
from awkward import SELECTED, SHADOW, TRAITS, awkward_files
from cohorts import cohort_with_signals

OLD = Path(__file__).parent / "fixtures/results_v1"


@pytest.mark.parametrize("binary", [False, True])
def test_what_was_written_reads_back(binary, tmp_path):
    files = awkward_files(tmp_path)
    if binary:
        table = pl.read_csv(files["pheno"], separator="\t")
        table = table.with_columns((pl.col(TRAITS[0]) > 2.5).cast(int).alias("'=own"))
        table.write_csv(files["pheno"], separator="\t")
    study = rs.Study.from_files(**files)
    selected, tested = rs.select(study), rs.associate(study, tests="skat,burden,single")
    for number, written in enumerate([selected, tested, rs.check(study)]):
        # Brackets in a path are no pattern.
        written.write(folder := tmp_path / f"[{number}]")
        read = rs.read_results(folder)
        assert type(read) is type(written)
        assert read.run["traits"] == written.run["traits"]
        assert_frame_equal(read.excluded, written.excluded)
        for name, table in getattr(written, "tables", {}).items():
            assert_frame_equal(read.tables[name], table, check_dtypes=False)
    assert_frame_equal(rs.read_results(tmp_path / "[0]").rounds, selected.rounds)


def test_folders_of_an_earlier_version_open():
    result = rs.read_results(OLD / "select")
    assert set(result.selected) == set(result.variants["gene"]) == SELECTED
    assert result.genes["trait"].unique(maintain_order=True).to_list() == list(TRAITS)
    assert result.genes.filter(gene=SHADOW)["explained_by"].to_list() == ["=cmd()", None]
    assert {"007", 'a"b&amp;'} < set(result.genes["gene"])
    assert result.genes["rank"].count() == 5
    tests = rs.read_results(OLD / "assoc").tables
    assert set(tests["tests"]["gene"]) == set(result.genes["gene"])
    assert tests["single"]["trait"].n_unique() == 2


def test_a_sorted_table_is_put_back_by_trait(tmp_path):
    folder = shutil.copytree(OLD / "select", tmp_path / "result")
    header, *lines = (folder / "genes.tsv").read_bytes().splitlines(keepends=True)
    lines.sort(key=lambda line: line.split(b"\t")[1])
    (folder / "genes.tsv").write_bytes(b"".join([header, *lines]))
    assert rs.read_results(folder).genes["trait"].rle().len() == 2


def without_last_line(text):
    return b"".join(text.splitlines(keepends=True)[:-1])


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("select/run.json", None, "has no run.json"),
        ("select/run.json", lambda text: text[:100], "run.json: damaged"),
        ("select/run.json", lambda _: b"[]", "not the record of a run"),
        ("select/run.json", lambda t: t.replace(b'version": 1', b'version": 2'), "later raresieve"),
        ("select/variants.tsv", None, "variants.tsv: no such file"),
        ("select/variants.tsv", without_last_line, "variants.tsv: its rows do not agree"),
        ("select/genes.tsv", without_last_line, "genes.tsv: its rows do not agree"),
        ("select/genes.tsv", lambda _: b"", "has no column 'trait'"),
        ("select/genes.tsv", lambda t: t.replace(b"\t2350\t", b"\tfar\t"), "genes.tsv: damaged"),
        ("assoc/single.tsv", without_last_line, "single.tsv: its rows do not agree"),
    ],
)
def test_a_damaged_folder_is_refused(file, damage, message, tmp_path):
    path = shutil.copytree(OLD, tmp_path / "old") / file
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    with pytest.raises(rs.InputError, match=message):
        rs.read_results(path.parent)


@pytest.mark.parametrize("binary", [False, True])
def test_the_carriers_means_are_those_of_the_dense_matrix(binary):
    cohort = cohort_with_signals(3, samples=3000, genes=22, missing=0.03)
    rng = np.random.default_rng(0)
    # A common driver whose minor allele is REF, and more rare variants than one batch.
    cohort.add_variant("G3", rng.random(3000) < 0.6, effect=0.5)
    cohort.calls[:, -1] += 1
    cohort.calls[:40, -1] = np.nan
    for _ in range(60):
        cohort.add_variant("G3", rng.choice(3000, 50))
        cohort.calls[-5:, -1] = np.nan
    if binary:
        cohort.as_cases(0.3)
    cohort.y[100:150] = np.nan
    variants = cohort.select(transform="none").variants

    used = ~np.isnan(cohort.y)
    calls, y = cohort.calls[used], cohort.y[used]
    if not binary:
        design = np.column_stack([np.ones(y.size), cohort.covariates[used]])
        y = y - design @ np.linalg.lstsq(design, y)[0] + y.mean()
    has = np.where(np.nanmean(calls, axis=0) > 1, 2 - calls, calls) >= 1
    assert variants["carriers"].to_list() == has[:, variants["variant"].cast(int)].sum(0).tolist()
    driver, beta = pl.col("driver") == 1, pl.col("beta")
    kinds = {"raising": driver & (beta > 0), "lowering": driver & (beta < 0)}
    kinds["other"] = ~driver & (pl.col("maf") < 0.01)
    assert set(variants["group"]) == {*kinds, None}
    for own in variants.partition_by("gene"):
        rows = {name: own.filter(kind) for name, kind in kinds.items()}
        people = {name: has[:, rows[name]["variant"].cast(int)].any(axis=1) for name in kinds}
        people["other"] &= ~people["raising"] & ~people["lowering"]
        nobody = ~np.any(list(people.values()), axis=0)
        for name, flags in people.items():
            for row in rows[name].select("^(group|noncarrier).*$").iter_rows():
                mean, se = y[flags].mean(), y.std() / np.sqrt(flags.sum())
                assert row == pytest.approx(
                    (name, flags.sum(), mean, se, nobody.sum(), y[nobody].mean())
                )
