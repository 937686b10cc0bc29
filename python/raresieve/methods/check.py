"""`check`: what `select` would use and leave out, with nothing fitted."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raresieve.methods.candidates import find_candidates
from raresieve.methods.conditioning import forced_variants
from raresieve.methods.runs import Fitted, run_traits
from raresieve.options import SelectOptions
from raresieve.results import Checked
from raresieve.runtime import Run
from raresieve.study import Study


def check(study: Study, **options: Any) -> Checked:
    """The keywords are those of `select`."""
    settings = SelectOptions(**options).inheriting(study.options)
    study.require_genes()
    forced = forced_variants(study, settings.condition)
    _, excluded, record = run_traits(study, settings, partial(_count, study, settings, forced))
    return Checked(excluded, record)


def _count(
    study: Study, options: SelectOptions, forced: NDArray[np.uint32] | None, name: str, run: Run
) -> Fitted:
    trait = study.trait(name, run)
    candidates = find_candidates(study, trait, options, forced)
    names = study.genes.table["gene"]
    empty = names.gather(np.setdiff1d(np.arange(len(names)), candidates.genes))
    return Fitted(trait, {}, candidates.reasons, empty, {})
