import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from raresieve.errors import TraitError
from raresieve.null_model import fit_null

rng = np.random.default_rng(1)
GROUP = rng.integers(2, size=4000)
COVARIATES = np.column_stack([GROUP, rng.normal(size=4000)])
COVARIATES = COVARIATES - COVARIATES.mean(axis=0)
NOISE = rng.normal(size=4000)


def residual(y):
    design = np.column_stack([np.ones(y.size), COVARIATES])
    return y - design @ np.linalg.lstsq(design, y)[0]


def test_rint_adjusts_ranks_and_adjusts_again():
    y = np.sinh(NOISE) + COVARIATES @ [1, 2]
    null = fit_null(y, COVARIATES, "rint")
    normal = stats.norm.ppf((stats.rankdata(residual(y)) - 0.5) / y.size)
    assert not null.record["weighted"]
    assert_allclose(null.residual, residual(normal), atol=1e-9)
    assert_allclose(null.raw_residual, residual(y), atol=1e-9)


@pytest.mark.parametrize("noise", [NOISE, rng.standard_t(3, 4000)])
def test_weights_follow_a_spread_that_differs(noise):
    null = fit_null(noise * (1 + GROUP), COVARIATES, "rint")
    ratio = null.weights.diagonal[GROUP == 0].mean() / null.weights.diagonal[GROUP == 1].mean()
    assert ratio == pytest.approx(4, rel=0.15)
    assert (np.sqrt(null.weights.diagonal) * null.residual)[GROUP == 0].std() == pytest.approx(
        1, abs=0.02
    )


def test_equal_values_get_equal_scores():
    y = np.round(NOISE)
    scores = fit_null(y, np.empty((y.size, 0)), "rint").residual
    assert np.unique(scores.round(9)).size == np.unique(y).size


def test_a_trait_that_the_covariates_explain_is_refused():
    with pytest.raises(TraitError, match="explain the trait completely"):
        fit_null(COVARIATES @ [1, 2], COVARIATES, "rint")
