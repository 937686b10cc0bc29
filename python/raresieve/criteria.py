"""Information criteria of a least-squares fit. `df` counts the intercept and the covariates."""

import math


def aic(rss: float, df: float, samples: int) -> float:
    return _deviance(rss, samples) + 2 * (df + 1)


def bic(rss: float, df: float, samples: int) -> float:
    return _deviance(rss, samples) + math.log(samples) * (df + 1)


def ebic(rss: float, df: float, samples: int, columns: int) -> float:
    """BIC plus twice the log of the number of ways to choose `df - 1` of the columns."""
    chosen = min(df - 1, columns)
    ways = math.lgamma(columns + 1) - math.lgamma(chosen + 1) - math.lgamma(columns - chosen + 1)
    return bic(rss, df, samples) + 2 * ways


def _deviance(rss: float, samples: int) -> float:
    """Minus twice the log-likelihood, at the best variance."""
    return samples * (math.log(2 * math.pi * max(rss, 1e-300) / samples) + 1)
