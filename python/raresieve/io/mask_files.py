"""Masks: each a name and the labels that it takes."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

from raresieve.errors import InputError
from raresieve.io.text import is_file, read_lines
from raresieve.options import MaskSpec, split_names


def read_masks(spec: MaskSpec) -> dict[str, list[str]]:
    """From regenie's file, a mapping, or names such as `lof,lof+missense`."""
    if isinstance(spec, Mapping):
        return {str(name): split_names(labels) for name, labels in spec.items()}
    if isinstance(spec, PathLike) or (isinstance(spec, str) and is_file(spec)):
        return _read_file(Path(spec))
    assert isinstance(spec, Sequence)
    return {name: name.split("+") for name in split_names(spec)}


def _read_file(path: Path) -> dict[str, list[str]]:
    masks: dict[str, list[str]] = {}
    for number, line in read_lines(path).iter_rows():
        name, *rest = re.split(r"[\s,;]+", line.replace('"', "").strip(), maxsplit=1)
        # A label may hold spaces, as ANNOVAR's do.
        labels = split_names(re.split(r"[\t,;]", "".join(rest)))
        if name.startswith("#") or (not masks and name.casefold() in ("mask", "masks", "name")):
            continue
        if not labels or name in masks:
            cause = f"repeats the mask '{name}'" if labels else "needs a name and then labels"
            raise InputError(f"{path}: line {number} {cause}")
        masks[name] = labels
    return masks
