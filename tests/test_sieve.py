"""What the default method does with shadows, ties and variants outside the genes."""

import numpy as np
import polars as pl
import pytest

import raresieve as rs
from cohorts import random_cohort, row


@pytest.fixture
def null():
    return random_cohort(10)


def test_a_null_trait_returns_nothing(null):
    result = null.select()
    assert result.selected == []
    assert result.variants.is_empty()
    assert result.genes["log10p"].equals(result.genes["log10p_cond"])


def test_a_gene_that_shares_carriers_is_explained(null):
    causal = null.add_variant("G2", range(20), 3.0)
    null.add_variant("G9", range(6, 22))
    result = null.select()
    assert result.selected == ["G2"]
    shadow = row(result, "G9")
    assert shadow["log10p"] > 8
    assert shadow["log10p_cond"] < 2
    assert shadow["explained_by"] == "G2"
    assert row(result, "G2")["tied_with"] is None
    assert result.variants.filter(driver=1)["variant"].to_list() == [causal]


def test_genes_with_the_same_driver_are_tied(null):
    null.add_variant("G2", range(20), 3.0)
    null.add_variant("G9", range(20))
    (hit,) = null.select().hits.to_dicts()
    assert {hit["gene"], hit["tied_with"]} == {"G2", "G9"}


def test_equal_columns_within_a_gene_are_all_drivers(null):
    first, second = (null.add_variant("G2", range(20), 1.5) for _ in range(2))
    drivers = null.select().variants.filter(driver=1)
    assert drivers.select("variant", "equal_to").rows() == [(first, None), (second, first)]
    assert drivers["beta"].to_list() == pytest.approx([3, 3], abs=0.6)


def test_a_blend_of_two_true_genes_enters_first_and_is_deleted(null):
    null.add_variant("A", range(11), 4.0)
    null.add_variant("B", range(11, 22), 4.0)
    null.add_variant("BLEND", [*range(3, 19)])
    result = null.select(transform="none")
    assert result.rounds.row(0, named=True)["term"] == "BLEND"
    assert set(result.selected) == {"A", "B"}
    assert result.rounds.filter(action="delete")["term"].to_list() == ["BLEND"]


def test_a_small_gene_that_wins_alone_is_swapped_for_the_one_that_explains_more():
    cohort = random_cohort(11)
    cohort.add_variant("SMALL", range(18))
    cohort.add_variant("LARGE", range(18), 2.0)
    for k in range(3):
        cohort.add_variant("LARGE", range(100 + 11 * k, 111 + 11 * k), 0.72 * (-1) ** k)
    cohort.add_variant("SMALL", [500])
    result = cohort.select(transform="none")
    assert result.selected == ["LARGE"]


def test_a_common_variant_outside_the_genes_takes_its_own_signal(null):
    common = null.add_variant(None, range(200), 1.2)
    null.add_variant("G2", range(20, 200))
    result = null.select()
    assert result.selected == []
    assert row(result, "G2")["explained_by"] == common
    assert result.variants.select("gene", "variant").rows() == [(None, common)]
    assert null.select(condition="none").selected == ["G2"]


def test_max_maf_moves_common_variants_out_of_the_evidence(null):
    common = null.add_variant("G2", range(200), 1.0)
    assert null.select().selected == ["G2"]
    capped = null.select(max_maf=0.01)
    assert capped.selected == []
    assert capped.variants["variant"].to_list() == [common]
    alone = null.select(max_maf=0.01, condition="none")
    assert alone.excluded.filter(id=common)["reason"].to_list() == ["over the frequency cap"]


def test_a_file_of_variants_is_forced_in(null, tmp_path):
    causal = null.add_variant("G2", range(20), 3.0)
    (tmp_path / "known.txt").write_text(f"# known\n{causal}\n")
    result = null.select(condition=tmp_path / "known.txt")
    assert result.selected == []
    assert row(result, "G2")["explained_by"] == causal
    with pytest.raises(rs.InputError, match="'rs1' is not a variant"):
        null.select(condition=["rs1"])


def test_a_large_causal_gene_leaves_nothing_for_its_shadow():
    cohort = random_cohort(12, samples=2500, genes=90)
    cohort.labels = ["LARGE" if j < 800 else label for j, label in enumerate(cohort.labels)]
    cohort.add_signal("LARGE", 400)
    cohort.add_variant("LARGE", range(30), 2.0)
    cohort.add_variant("SHADOW", range(22))
    result = cohort.select(fdr=0.005)
    assert row(result, "LARGE")["n_variants"] > 500
    assert result.selected == ["LARGE"]
    assert row(result, "SHADOW")["explained_by"] == "LARGE"


def test_a_null_gene_of_many_singletons_is_not_favoured():
    from scipy import sparse

    rng = np.random.default_rng(13)
    count, samples = 20_000, 30_000
    rows = rng.integers(samples, size=count)
    calls = sparse.csc_array((np.ones(count), (rows, np.arange(count))), (samples, count))
    traits = rng.standard_t(3, (samples, 8))
    result = rs.select(rs.Study.from_arrays(calls, traits, groups=["HUGE"] * count))
    assert result.genes["log10p"].max() < 2


def test_heavy_tails_fool_plain_least_squares_but_not_the_default(null):
    null.y[5] += 30
    null.add_variant("OUTLIER", [5])
    for seed in range(100):
        null.add_variant(f"OTHER{seed}", [seed + 10])
    assert "OUTLIER" in null.select(transform="none").selected
    assert null.select(fdr=0.01).selected == []


def test_genes_with_no_one_and_two_variants_each_have_a_row(null):
    null.add_variant("NONE", [])
    null.add_variant("ONE", [1, 2])
    null.add_variant("TWO", [1, 2])
    null.add_variant("TWO", [2, 3, 4])
    result = null.select()
    rows = result.genes.tail(3).select("gene", "n_variants", "mac", "carriers")
    assert rows.rows() == [("NONE", 0, 0, 0), ("ONE", 1, 2, 2), ("TWO", 2, 5, 4)]
    assert row(result, "NONE")["log10p"] is None
    assert result.excluded.filter(kind="gene")["id"].to_list() == ["NONE"]


def test_each_trait_uses_its_own_samples_and_fails_by_itself(cohort):
    partial = np.where(np.arange(cohort.y.size) % 5, cohort.y, np.nan)
    traits = pl.DataFrame({"flat": 1.0, "partial": partial, "case": cohort.y > 2, "all": cohort.y})
    study = rs.Study.from_arrays(
        cohort.calls, traits, groups=cohort.labels, covariates=cohort.covariates
    )
    together = rs.select(study)
    assert together.run["traits"]["flat"] == {
        "failed": "the trait is constant: it has no cases or no controls"
    }
    assert together.run["traits"]["case"]["family"] == "binomial"
    kept = ~np.isnan(partial)
    cohort.calls, cohort.y = cohort.calls[kept], cohort.y[kept]
    cohort.covariates = cohort.covariates[kept]
    expected = cohort.select().genes["log10p_cond"].to_list()
    assert together.genes.filter(trait="partial")["log10p_cond"].to_list() == pytest.approx(
        expected
    )


def test_genes_that_explain_nearly_all_of_a_trait_bring_no_false_ones():
    """Ranks of such a trait are not additive, and genes that share carriers would mend that."""
    false = 0
    for seed in range(4):
        cohort = random_cohort(seed, samples=700, genes=150)
        causal = [f"G{gene}" for gene in range(0, 150, 15)]
        for name in causal:
            cohort.add_signal(name, 10_000)
        result = cohort.select()
        assert set(causal) <= set(result.selected)
        assert result.run["traits"]["y"]["ranked_beside_genes"]
        false += len(result.selected) - len(causal)
    assert false <= 3
