"""Which variants of each gene one trait can use, and in which masks."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from raresieve.exclusions import Reason, Reasons
from raresieve.study import Study
from raresieve.traits import Trait


class Members(NamedTuple):
    #: For each membership, a bit for each mask that it is in. Without masks there is one.
    words: NDArray[np.uint64]
    #: Why each variant is left out, unless a frequency cap lets it in.
    reasons: Reasons


def find_members(study: Study, trait: Trait) -> Members:
    variants, masks = study.genes.variant, study.genes.masks
    usable = trait.reasons == Reason.USED
    reasons = np.where(usable, Reason.NO_GENE, trait.reasons).astype(np.uint8)
    usable = usable[variants]
    words = usable.astype(np.uint64)
    if masks:
        # A label says what ALT does, and the minor allele is the one that is counted.
        applies = trait.minor_is_alt[variants] | ~masks.labelled
        words *= masks.words * applies
        # A variant in several genes gets the reason of the one that came nearest to using it.
        reasons[variants[usable]] = Reason.NO_LABEL
        reasons[variants[usable & masks.labelled]] = Reason.NO_MASK
        reasons[variants[usable & (masks.words > 0)]] = Reason.ALT_IS_MAJOR
    reasons[variants[words > 0]] = Reason.TOO_COMMON
    return Members(words, reasons)
