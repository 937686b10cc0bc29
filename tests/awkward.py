"""A small study with names that a page, a spreadsheet or a plot could take for something else.

`fixtures/results_v1` has what commit 39ed2f3 wrote for its files, with `select` and with
`assoc --tests burden,single`.
"""

import numpy as np

from cohorts import cohort_with_signals, write_rows

NAMES = {
    "G3": "=cmd()",
    "G11": "</script><b>",
    "G20": "NA",
    "G1": "007",
    "G2": 'a"b&amp;',
    "G5": "$x^$",
    "G7": "Größe→β",
}
SHADOW = "missense(>=1/5)"
TRAITS = "-LDL<i>", "$y_$"
SELECTED = {"=cmd()", "</script><b>", "NA", "$x^$", "Größe→β"}


def awkward_files(folder):
    """The second trait is noise. `SHADOW` has half of the rare variants of `=cmd()`."""
    cohort = cohort_with_signals(1, samples=800, genes=22)
    cohort.add_signal("G5", 110)
    cohort.add_signal("G7", 110, signs=(-1,))
    rare = [own for own in cohort.calls[:, cohort.genes["G3"]].T if 0 < own.mean() < 0.02]
    for column in rare[::2]:
        cohort.add_variant(SHADOW, np.flatnonzero(column))
    cohort.labels = [NAMES.get(label, label) for label in cohort.labels]
    files = cohort.write(folder)
    noise = np.random.default_rng(2).normal(size=cohort.y.size)
    rows = [*zip(cohort.ids, cohort.y, noise, strict=True)]
    write_rows(files["pheno"], [("IID", *TRAITS), *rows[1:]])
    return files
