import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import raresieve as rs
from cohorts import all_calls
from raresieve.io.kinship_files import read_kinship
from raresieve.options import SimulateOptions
from raresieve.simulate import PRESETS, simulate_files


@pytest.mark.parametrize(
    ("preset", "shape", "singletons", "rare"),
    [("mini", (697, 24_487), 0.38, 0.72), ("mid", (5000, 50_000), 0.45, 0.92)],
)
def test_presets_have_their_documented_shape(preset, shape, singletons, rare, tmp_path):
    simulate_files(tmp_path, SimulateOptions(), preset=preset)
    genotypes = rs.open_genotypes(tmp_path / "genotypes")
    count = genotypes.variants["alt_count"]
    assert (genotypes.samples.height, len(count)) == shape
    assert (count == 1).mean() == pytest.approx(singletons, abs=0.04)
    assert (count < 0.02 * shape[0]).mean() == pytest.approx(rare, abs=0.01)


def test_the_truth_file_gives_the_trait_and_plink2_reads_the_cohort(plink2, tmp_path):
    made = simulate_files(tmp_path, SimulateOptions(missing_rate=0.01), preset="mini")
    plink2("--pfile", "genotypes", "--make-bed", "--out", "theirs")
    genotypes = rs.open_genotypes(tmp_path / "genotypes")
    assert_array_equal(all_calls(genotypes), all_calls(rs.open_genotypes(tmp_path / "theirs")))

    truth = made.truth.join(genotypes.variants.with_row_index(), left_on="variant", right_on="id")
    assert truth["gene"].n_unique() == 10
    genetic = np.nan_to_num(genotypes.to_numpy(truth["index"])) @ truth["beta"].to_numpy()
    noise = (
        made.traits["trait1"].to_numpy() - genetic - made.covariates.to_numpy() @ [0.02, 0.3, 0.4]
    )
    assert noise.std() == pytest.approx(1, abs=0.08)


def test_the_seed_alone_decides(tmp_path):
    def files(name, **options):
        simulate_files(tmp_path / name, SimulateOptions(**options), preset="mini")
        return [(tmp_path / name / file).read_bytes() for file in ("genotypes.pgen", "pheno.tsv")]

    assert files("a", threads=1) == files("b", threads=3) != files("c", seed=2)


def test_a_null_trait_has_no_truth(tmp_path):
    simulate_files(tmp_path, SimulateOptions(signal="null", traits=2), preset="mini")
    assert pl.read_csv(tmp_path / "truth.tsv", separator="\t").is_empty()
    assert pl.read_csv(tmp_path / "pheno.tsv", separator="\t").columns[1:] == ["trait1", "trait2"]


def test_families_inherit_and_a_prevalence_makes_cases(command, tmp_path):
    options = {"family-size": 4, "prevalence": 0.2, "traits": 60, "signal": "null"}
    command("simulate", preset="mini", **options, out=".")
    genotypes = rs.open_genotypes(tmp_path / "genotypes")
    calls = genotypes.to_numpy(range(0, 24_000, 5))[:696].reshape(174, 4, -1)
    parents = calls[:, :2]
    assert (calls[:, 2:] <= (parents > 0).sum(axis=1, keepdims=True)).all()
    assert (calls[:, 2:] >= (parents == 2).sum(axis=1, keepdims=True)).all()
    ids, kinship, *_ = read_kinship(tmp_path / "pedigree.tsv")
    assert ids["iid"].equals(genotypes.samples["iid"])
    assert kinship[[2]].toarray()[0, :5].tolist() == [0.5, 0.5, 1, 0.5, 0]
    traits = pl.read_csv(tmp_path / "pheno.tsv", separator="\t")[:696, 1:].to_numpy()
    assert abs(traits.mean() - 0.2) < 0.005
    alike = np.corrcoef(traits.reshape(174, 4, -1).transpose(1, 0, 2).reshape(4, -1))
    assert abs(alike[0, 1]) < 0.04 < 0.07 < alike[2, 3]


def test_the_biobank_preset_goes_to_a_store_with_the_same_calls(tmp_path, monkeypatch):
    monkeypatch.setitem(PRESETS, "biobank", PRESETS["mini"])
    for preset in ("mini", "biobank", "biobank"):
        simulate_files(tmp_path / preset, SimulateOptions(), preset=preset, overwrite=True)
    names = "mini/genotypes.pgen", "biobank/genotypes.rsv"
    ours, stored = (
        rs.open_genotypes(tmp_path / name).to_numpy(range(0, 24_000, 7)) for name in names
    )
    assert np.array_equal(ours, stored)
    assert len(list((tmp_path / names[1]).glob("*.calls"))) == 4
