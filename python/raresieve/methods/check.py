"""`check`: what `select` would use and leave out, with nothing fitted."""

from dataclasses import replace
from typing import Any

import numpy as np

from raresieve.methods.candidates import find_candidates
from raresieve.methods.conditioning import forced_variants
from raresieve.methods.runs import Fitted, run_traits
from raresieve.options import SelectOptions
from raresieve.results import Checked
from raresieve.runtime import Run
from raresieve.study import Study


def check(study: Study, **options: Any) -> Checked:
    """The keywords are those of `select`."""
    settings = SelectOptions(**options)
    settings = replace(settings, max_maf=settings.max_maf or study.options.max_maf)
    study.require_genes()
    forced = forced_variants(study, settings.condition)

    def count(name: str, run: Run) -> Fitted:
        trait = study.trait(name, run)
        candidates = find_candidates(study, trait, settings, forced)
        names = study.genes.table["gene"]
        empty = names.gather(np.setdiff1d(np.arange(len(names)), candidates.genes))
        return Fitted(trait, {}, candidates.reasons, empty, {})

    _, excluded, record = run_traits(study, settings, count)
    return Checked(excluded, record)
