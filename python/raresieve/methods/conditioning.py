"""The variants that the user forces into the model."""

import numpy as np
from numpy.typing import NDArray

from raresieve.errors import InputError
from raresieve.exclusions import Reason
from raresieve.filters import listed_names
from raresieve.options import Listing
from raresieve.study import Study
from raresieve.traits import Trait
from raresieve.variants import match_variants, unmatched_entries

#: As covariates, each is a column in memory.
MAX_FORCED = 5000


def forced_variants(study: Study, condition: Listing) -> NDArray[np.uint32] | None:
    """From a file or a list; a gene stands for its variants. None for `auto` and `none`."""
    if isinstance(condition, str) and condition in ("auto", "none"):
        return None
    source, names = listed_names(condition, "condition")
    matches = match_variants(names, study.genotypes.sites)
    others, genes = names.gather(unmatched_entries(names, matches)), study.genes.table["gene"]
    if absent := others.filter(~others.is_in(genes.implode())).to_list():
        raise InputError(
            f"{source}: '{absent[0]}' is not a variant of the genotypes, nor a gene. "
            "List IDs, chrom:pos:ref:alt or gene names, one on each line and with no header"
        )
    members = study.genes.variant[genes.is_in(others.implode()).to_numpy()[study.genes.gene]]
    forced = np.union1d(matches["variant"].to_numpy(), members).astype(np.uint32)
    if forced.size > MAX_FORCED:
        raise InputError(f"{source}: names {forced.size:,} variants; the limit is {MAX_FORCED:,}")
    return forced


def fittable(trait: Trait, forced: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """The user's choice outranks FILTER and the missing rate, but a constant cannot be fitted."""
    return forced.compress((trait.mac[forced] > 0) & (trait.reasons[forced] != Reason.REPEATED))
