"""What may enter one trait's model: genes, and single variants outside their evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve.errors import InputError, TraitError
from raresieve.exclusions import Reason, Reasons
from raresieve.masks import MAX_MASKS
from raresieve.methods.conditioning import fittable
from raresieve.methods.members import find_members
from raresieve.options import SelectOptions
from raresieve.study import Study
from raresieve.traits import Trait
from raresieve.variants import variant_names

# Rarer variants outside the genes do not compete.
MIN_SINGLE_MAC = 20
# In PeRC and the sparse group lasso, those over this frequency do.
MIN_SINGLE_MAF = 0.01


@dataclass(frozen=True, eq=False)
class Candidates:
    """Numbered with the tested genes first, and the single variants after them."""

    #: Each tested gene's row in the study's gene table.
    genes: NDArray[np.intp]
    #: Candidate c has `variants[starts[c]:starts[c + 1]]`.
    variants: NDArray[np.uint32]
    starts: NDArray[np.uintp]
    #: For each of `variants`, a bit for each mask and cap that it is in. Empty if there is one.
    masks: NDArray[np.uint64]
    names: pl.Series
    #: The single variants are in the model from the start, and stay.
    forced: bool
    reasons: Reasons

    def __len__(self) -> int:
        return self.starts.size - 1

    def is_gene(self, candidate: int) -> bool:
        return candidate < self.genes.size

    def members(self, candidate: int) -> list[int]:
        return list(self.variants[self.starts[candidate] : self.starts[candidate + 1]].tolist())

    def subset(self, pool: Sequence[int] | None) -> tuple[NDArray[np.uint32], NDArray[np.uintp]]:
        """`variants` and `starts` of a pool, or else of all the candidates that are not forced."""
        if pool is None:
            starts = self.starts[: self.genes.size + 1] if self.forced else self.starts
            return self.variants[: starts[-1]], starts
        parts = [self.variants[self.starts[c] : self.starts[c + 1]] for c in pool]
        return np.concatenate(parts), np.cumsum([0, *map(len, parts)]).astype(np.uintp)


def find_candidates(
    study: Study, trait: Trait, options: SelectOptions, forced: NDArray[np.uint32] | None
) -> Candidates:
    usable = trait.reasons == Reason.USED
    words, reasons = find_members(study, trait)
    count, caps = len(study.genes.masks.names) if study.genes.masks else 1, options.caps or [0.5]
    if count * len(caps) > MAX_MASKS:
        raise InputError(
            f"the masks times the frequency caps are over {MAX_MASKS}, which is the limit"
        )
    maf = trait.maf[study.genes.variant]
    words = np.bitwise_or.reduce(
        [(words * (maf <= cap)) << k * count for k, cap in enumerate(caps)]
    )
    keep = words > 0
    members = study.genes.variant[keep]
    sizes = np.bincount(study.genes.gene[keep], minlength=study.genes.table.height)
    genes = np.flatnonzero(sizes)
    if not genes.size:
        raise TraitError("no gene has a variant that varies in its samples and passes the filters")

    reasons[members] = Reason.USED
    if forced is not None:
        singles = fittable(trait, forced)
    else:
        outside = usable & (reasons != Reason.USED) & _may_compete(trait, options)
        singles = np.flatnonzero(outside & (options.condition == "auto")).astype(np.uint32)
    reasons[singles] = Reason.USED

    sizes = np.concatenate([[0], sizes[genes], np.ones_like(singles)])
    names = study.genes.table["gene"].gather(genes), variant_names(study.genotypes.sites[singles])
    return Candidates(
        genes,
        np.concatenate([members, singles]),
        np.cumsum(sizes).astype(np.uintp),
        np.pad(words[keep], (0, singles.size)) if count * len(caps) > 1 else words[:0],
        pl.concat(names),
        forced is not None,
        reasons,
    )


def _may_compete(trait: Trait, options: SelectOptions) -> NDArray[np.bool_]:
    """The published methods take variants outside the genes only where their authors did."""
    if options.method == "sieve":
        return trait.mac >= MIN_SINGLE_MAC
    takes = options.method != "isis2" and options.chosen_penalty in ("perc", "sparse-group-lasso")
    return (trait.maf > MIN_SINGLE_MAF) & takes
