"""One trait on its own complete samples."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve.cohort import Cohort
from raresieve.errors import TraitError
from raresieve.exclusions import Reasons
from raresieve.weights import Floats

# Fewer residual degrees of freedom leave nothing to select with.
MIN_DF = 10


@dataclass(frozen=True)
class Trait:
    name: str
    analysed: NDArray[np.bool_]
    #: Of the analysed samples. A binary trait has 1 for a case and 0 for a control.
    values: Floats
    #: Among all samples; None if the trait is quantitative.
    cases: NDArray[np.bool_] | None
    covariates: Floats
    #: Of the analysed samples, for each chromosome. Empty without `--loco`.
    predictions: dict[str, Floats]
    cohort: Cohort
    mac: NDArray[np.uint32]
    maf: Floats
    #: The samples with a call.
    called: NDArray[np.uint32]
    minor_is_alt: NDArray[np.bool_]
    #: Why each variant cannot be used at all.
    reasons: Reasons
    excluded: pl.DataFrame

    @property
    def record(self) -> dict[str, object]:
        if self.cases is None:
            return {"family": "gaussian"}
        cases = int(self.cases.sum())
        return {"family": "binomial", "cases": cases, "controls": self.values.size - cases}


def is_binary(values: Floats) -> bool:
    """Also refuses a trait that does not vary."""
    if not values.size:
        raise TraitError("no genotyped sample has both the trait and every covariate")
    low, high = values.min(), values.max()
    if low == high:
        lacks = {0: "cases", 1: "cases or no controls", 2: "controls"}.get(low)
        raise TraitError("the trait is constant" + (f": it has no {lacks}" if lacks else ""))
    return bool(np.all((values == low) | (values == high)))


def require_overlap(cases: Floats, covariates: Floats, names: list[str]) -> None:
    """A covariate that tells every case from every control leaves nothing for a gene."""
    ours, theirs = covariates[cases == 1], covariates[cases == 0]
    apart = (ours.min(axis=0) > theirs.max(axis=0)) | (ours.max(axis=0) < theirs.min(axis=0))
    if apart.any():
        name = names[int(apart.argmax())]
        raise TraitError(f"the covariate '{name}' separates the cases from the controls")
