"""Tiny p-values against integration in high precision."""

import mpmath as mp
import numpy as np
import pytest
from scipy import optimize, sparse, special, stats

import raresieve as rs
from raresieve.options import TESTS

RHOS = np.array([0, 0.01, 0.04, 0.09, 0.25, 0.5, 0.999])


def study_with_signal(strength, samples=20_000):
    """Four rare variants that share carriers. Also returns their standardised scores and kernel."""
    rng = np.random.default_rng(1)
    calls = np.zeros((samples, 4))
    for j, (first, count) in enumerate([(0, 90), (60, 70), (120, 50), (300, 40)]):
        calls[first : first + count, j] = 1
    genetic = calls @ [1, 0.4, -0.5, 0.8]
    y = rng.normal(size=samples) + np.sqrt(strength) * genetic / np.linalg.norm(genetic)
    weighted = (calls - calls.mean(axis=0)) * stats.beta.pdf(calls.mean(axis=0) / 2, 1, 25)
    study = rs.Study.from_arrays(sparse.csc_array(calls), y, groups=["A"] * 4)
    return study, y @ weighted / y.std(ddof=1), weighted.T @ weighted


def log_tail(eigenvalues, q, terms=60_000):
    """Ruben's mixture of chi-squares, whose terms are all positive. A natural log."""
    least = eigenvalues.min()
    k = np.arange(terms)
    # The mixing count is a sum of negative binomials, and tilting keeps its chances within range.
    tilt = 1 - least / eigenvalues.max()
    chances = np.ones(1)
    for share in least / eigenvalues[eigenvalues > least]:
        own = np.exp(special.gammaln(k + 0.5) - special.gammaln(k + 1) - special.gammaln(0.5))
        own *= np.sqrt(share) * ((1 - share) / tilt) ** k
        chances = np.fft.irfft(np.fft.rfft(chances, 2 * terms) * np.fft.rfft(own, 2 * terms))[
            :terms
        ]
    shapes, x = eigenvalues.size / 2 + k, q / least / 2
    first = float(mp.log(mp.gammainc(shapes[0], x, regularized=True)))
    steps = shapes[:-1] * np.log(x) - x - special.gammaln(shapes[1:])
    return special.logsumexp(np.logaddexp.accumulate([first, *steps]) + k * np.log(tilt), b=chances)


@pytest.mark.parametrize("strength", [40, 400, 8000])
def test_skat_burden_and_single(strength):
    study, scores, kernel = study_with_signal(strength)
    found = rs.assoc(study, tests="skat,burden,single", transform="none")
    skat, burden, single, *_ = found["log10p"]
    assert skat == pytest.approx(
        -log_tail(np.linalg.eigvalsh(kernel), scores @ scores) / np.log(10), 1e-6
    )
    assert burden == pytest.approx(
        float(-mp.log10(mp.erfc(abs(scores.sum()) / np.sqrt(2 * kernel.sum())))), 1e-9
    )
    t, df = found["beta"][2] / found["se"][2], 20_000 - 2
    scale = mp.gamma((df + 1) / 2) / mp.gamma(df / 2) / mp.sqrt(df * mp.pi)
    ratio = mp.quad(
        lambda x: ((df + x**2) / (df + t**2)) ** (-(df + 1) / 2), t + np.array([0, 0.1, 1, 10])
    )
    assert single == pytest.approx(
        float(-mp.log10(2 * scale * ratio * mp.mpf(1 + t**2 / df) ** (-(df + 1) / 2))), 1e-6
    )
    assert (skat > 1000) == (strength == 8000)


@pytest.mark.parametrize("strength", [60, 400, 8000])
def test_skato_against_the_chance_that_any_statistic_passes_its_quantile(strength):
    """Scores are a radius times a direction, given which the chance is a chi-square's."""
    study, scores, kernel = study_with_signal(strength)
    root = np.linalg.cholesky(kernel)
    forms = [root.T @ ((1 - rho) * np.eye(4) + rho) @ root for rho in RHOS[:-1]]
    spectra = [np.linalg.eigvalsh(form) for form in forms]
    observed = (1 - RHOS) * (scores @ scores) + RHOS * scores.sum() ** 2
    burden = stats.norm.logsf(abs(scores.sum()) / np.sqrt(kernel.sum())) + np.log(2)
    least = min(burden, *map(log_tail, spectra, observed))

    def quantile(own):
        return optimize.brentq(
            lambda q: log_tail(own, q) - least, own[-1], -3 * least * own[-1], rtol=1e-7
        )

    limits = [*map(quantile, spectra), special.ndtri_exp(least - np.log(2)) ** 2 * kernel.sum()]
    directions = np.random.default_rng(1).normal(size=(4, 3_000_000))
    directions /= np.linalg.norm(directions, axis=0)
    sizes = [
        np.sum(directions * (form @ directions), axis=0)
        for form in [*forms, root.T @ np.ones((4, 4)) @ root]
    ]
    half = np.min(np.array(limits)[:, None] / sizes, axis=0) / 2
    expected = special.logsumexp(np.log1p(half) - half) - np.log(half.size)

    (found,) = rs.assoc(study, tests="skato", transform="none").to_dicts()
    assert found["p_method"] == "skato-exact"
    assert found["log10p"] == pytest.approx(-expected / np.log(10), 0.02)


def test_a_gene_with_no_evidence_has_a_p_under_one():
    study, *_ = study_with_signal(0)
    tiny = rs.assoc(study, tests=TESTS)
    assert (tiny["log10p"] > 0).all()
    assert tiny["log10p_gc"].is_finite().all()
