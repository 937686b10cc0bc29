"""The record of what was left out."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve.variants import variant_names

Kind = Literal["sample", "variant", "gene", "covariate", "trait"]
#: A `Reason` for each variant. Codes keep a million variants cheap for each of many traits.
Reasons = NDArray[np.uint8]


class Reason(IntEnum):
    USED = 0
    FILTER = 1
    REPEATED = 2
    MISSING = 3
    MONOMORPHIC = 4
    NO_GENE = 5
    TOO_COMMON = 6
    NO_WEIGHT = 7
    NOT_EXTRACTED = 8
    EXCLUDED = 9
    LOW_INFO = 10
    NO_LABEL = 11
    NO_MASK = 12
    ALT_IS_MAJOR = 13
    MISSING_IN_GROUP = 14


_TEXT = {
    Reason.FILTER: "FILTER is not PASS",
    Reason.REPEATED: "repeats an earlier record",
    Reason.MISSING: "too many missing calls",
    Reason.MISSING_IN_GROUP: "too many missing calls in the cases or in the controls",
    Reason.MONOMORPHIC: "monomorphic",
    Reason.NO_GENE: "in no gene",
    Reason.TOO_COMMON: "over the frequency cap",
    Reason.NO_WEIGHT: "has no weight",
    Reason.NOT_EXTRACTED: "not in --extract",
    Reason.EXCLUDED: "in --exclude",
    Reason.LOW_INFO: "under --min-info",
    Reason.NO_LABEL: "has no label",
    Reason.NO_MASK: "its label is in no mask",
    Reason.ALT_IS_MAJOR: "its label describes ALT, which is the major allele",
}


def rows(
    kind: Kind, ids: pl.Series | Sequence[str], reason: str | pl.Series, trait: str | None = None
) -> pl.DataFrame:
    """With no trait, a row holds for every trait."""
    frame = pl.DataFrame({"id": pl.Series(ids, dtype=pl.String)})
    frame = frame.with_columns(
        trait=pl.lit(trait, pl.String), kind=pl.lit(kind), reason=pl.lit(reason)
    )
    return frame.select("trait", "kind", "id", "reason")


def variant_rows(reasons: dict[str, Reasons], sites: pl.DataFrame) -> list[pl.DataFrame]:
    """A variant that all traits leave out for the same reason is listed once."""
    first = next(iter(reasons.values()))
    shared = np.logical_and.reduce([codes == first for codes in reasons.values()])
    texts = pl.Series([_TEXT.get(reason) for reason in Reason])

    def listed(codes: Reasons, among: NDArray[np.bool_], trait: str | None) -> pl.DataFrame:
        chosen = np.flatnonzero(among & (codes != Reason.USED))
        return rows("variant", variant_names(sites[chosen]), texts.gather(codes[chosen]), trait)

    own = [listed(codes, ~shared, trait) for trait, codes in reasons.items()]
    return [listed(first, shared, None), *own]
