"""Information criteria of a fit. `df` counts the intercept and the covariates."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Criteria:
    """Each takes a fit's RSS, or its deviance if the trait is binary."""

    samples: int
    #: All that could have been chosen.
    columns: int
    binary: bool

    def aic(self, loss: float, df: float) -> float:
        return self._charged(loss, df, 2)

    def bic(self, loss: float, df: float) -> float:
        return self._charged(loss, df, math.log(self.samples))

    def ebic(self, loss: float, df: float) -> float:
        """BIC plus twice the log of the number of ways to choose `df - 1` of the columns."""
        chosen = min(df - 1, self.columns)
        ways = (
            math.lgamma(self.columns + 1)
            - math.lgamma(chosen + 1)
            - math.lgamma(self.columns - chosen + 1)
        )
        return self.bic(loss, df) + 2 * ways

    def _charged(self, loss: float, df: float, price: float) -> float:
        """Minus twice the log-likelihood, and the price of each parameter. A variance is one."""
        if self.binary:
            return loss + price * df
        variance = max(loss, 1e-300) / self.samples
        return self.samples * (math.log(2 * math.pi * variance) + 1) + price * (df + 1)
