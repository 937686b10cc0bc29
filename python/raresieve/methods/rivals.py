"""Candidates that carry the same signal as a term, and which of the two explains it better."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from raresieve.methods.joint import JointModel

#: One explanation is clearly better than another from a likelihood ratio of 20.
CLEAR = math.log10(20)
_RARE_MAF = 0.01


@dataclass(frozen=True)
class Contest:
    term: int
    rival: int
    #: The rival's evidence in the term's place.
    evidence: float
    #: log10 of the likelihood ratio in the term's favour.
    lead: float
    tied: bool


def handicap(model: JointModel, candidate: int) -> float:
    """What a candidate's evidence is marked down by when it is set against others.

    A gene pays for its many tests and a single variant does not, so a gene must be clearly better
    than a common variant to displace it. For a rare variant outside the genes the benefit of the
    doubt goes the other way.
    """
    if model.candidates.is_gene(candidate):
        return 0.0
    (variant,) = model.candidates.members(candidate)
    return 2 * CLEAR if model.trait.maf[variant] < _RARE_MAF else 0.0


def contests(
    model: JointModel, terms: Sequence[int], pool: Sequence[int], needed: Callable[[int], float]
) -> list[Contest]:
    """Each term against the candidates of the pool that come close to it in its absence.

    `needed` gives the evidence that a term needs to stay.
    """
    others = [candidate for candidate in pool if candidate not in model.terms]
    if not others or not terms:
        return []
    given_all, without = model.restored(others)
    found = []
    for term, own in zip(terms, model.evidence(terms), strict=True):
        rough = without[model.terms.index(term)]
        near = [others[i] for i in np.flatnonzero((rough > 0.4 * own) & (rough > given_all + 1))]
        drivers = model.drivers(term) if near else []
        figures = zip(near, model.evidence(near, without=term), model.evidence(near), strict=True)
        for rival, instead, beside in figures:
            equal = model.equal_columns(drivers, model.candidates.members(rival))
            same_drivers = 0 < len(set(equal.values())) == len(drivers)
            # Both what each explains alone and what each adds to the other estimate the ratio.
            allowance = handicap(model, rival) - handicap(model, term)
            if (own - instead - beside) / 2 + allowance > CLEAR and not same_drivers:
                continue
            left = model.evidence_beside(term, rival)
            lead = (own - instead + left - beside) / 2 + allowance
            removed = left < min(needed(term), own - CLEAR) and beside < instead - CLEAR
            tied = removed and (abs(lead) < CLEAR or (same_drivers and left < own / 2))
            found.append(Contest(term, rival, instead, lead, tied))
    return found


def explanations(model: JointModel, candidates: Sequence[int]) -> dict[int, int]:
    """For each candidate, the term without which it regains the most evidence."""
    if not candidates or not model.terms:
        return {}
    _, without = model.restored(candidates)
    return {
        c: model.terms[best] for c, best in zip(candidates, without.argmax(axis=0), strict=True)
    }
