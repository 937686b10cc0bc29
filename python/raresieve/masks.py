"""Which of a gene's variants are in which mask."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve.consequences import CLASSES
from raresieve.errors import InputError
from raresieve.runtime import log

#: Also for masks times frequency caps. Each takes one bit of a word.
MAX_MASKS = 64
# regenie's name for having no label.
_NULL = "null"


@dataclass(frozen=True)
class Masks:
    names: list[str]
    #: For each membership of a variant in a gene: a bit for each mask, and whether it has a label.
    words: NDArray[np.uint64]
    labelled: NDArray[np.bool_]


def build_masks(definitions: dict[str, list[str]], labels: pl.DataFrame, count: int) -> Masks:
    """`labels` has `member`, one of `count` memberships, and `label`."""
    if len(definitions) > MAX_MASKS:
        raise InputError(f"--masks: there are {len(definitions)}, and the limit is {MAX_MASKS}")
    present = labels["label"].unique().sort().to_list()
    labelled, words = np.zeros(count, dtype=bool), np.zeros(count, dtype=np.uint64)
    labelled[labels["member"].to_numpy()] = True
    unknown = []
    for bit, wanted in enumerate(definitions.values()):
        found = {word: _meanings(word, present) for word in wanted}
        unknown += [word for word, own in found.items() if not own and word.casefold() != _NULL]
        taken = pl.col("label").is_in([label for own in found.values() for label in own])
        words[labels.filter(taken)["member"].to_numpy()] |= np.uint64(1 << bit)
        if _NULL in map(str.casefold, wanted):
            words[~labelled] |= np.uint64(1 << bit)
    names = ", ".join(f"'{word}'" for word in list(dict.fromkeys(unknown))[:10])
    if not words.any():
        raise InputError(
            f"--masks: no variant of a gene has the label {names or 'of a mask'}. Give a file of "
            f"masks, or labels among: {', '.join([*present[:20], *CLASSES])}"
        )
    if unknown:
        log.warning("--masks: no variant of a gene has the label %s", names)
    return Masks(list(definitions), words, labelled)


def _meanings(word: str, present: list[str]) -> list[str]:
    """The label in any letter case, or else the members of its class."""
    alike = [label for label in present if label.casefold() == word.casefold()]
    members = CLASSES.get(word.casefold(), set())

    def belongs(label: str) -> bool:
        """Also as `missense(0/5)` and `frameshift deletion`."""
        return not members.isdisjoint([label.casefold(), re.split(r"[( ]", label.casefold())[0]])

    return alike or list(filter(belongs, present))
