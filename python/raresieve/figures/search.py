"""How the selection came about: its steps, or its penalized path."""

from dataclasses import replace

import numpy as np

from raresieve.figures.chart import (
    BLUE,
    EVIDENCE,
    GREEN,
    GREY,
    LIGHT,
    ORANGE,
    RED,
    Axis,
    Chart,
    Label,
    Line,
    Points,
    segments,
)
from raresieve.figures.findings import Findings

_ACTIONS = {"add": BLUE, "delete": RED, "swap out": ORANGE, "swap in": GREEN}


def step_plot(found: Findings) -> Chart | None:
    """Each step's evidence, or its score in group ISIS. None if the steps have neither."""
    steps = found.steps
    key = "log10p" if any(step["log10p"] is not None for step in steps) else "score"
    y = np.array([step.get(key) for step in steps], float)
    if np.isnan(y).all():
        return None
    x, actions = np.arange(1.0, y.size + 1), np.array([step["action"] for step in steps])
    up = Axis.of_evidence(EVIDENCE, y) if key == "log10p" else Axis.around("Score (RSS/df)", y)
    turns = np.flatnonzero(np.diff([step["round"] for step in steps])) + 1.5
    marks: list[Points | Line] = [
        segments((turns, turns), (up.low, up.high), LIGHT, legend="New round", dashed=True),
        *(
            Points(x[actions == a], y[actions == a], c, 7, a.capitalize())
            for a, c in _ACTIONS.items()
        ),
    ]
    labels = list(map(Label, x, y, (step["term"] for step in steps)))
    across = Axis.around("Step", [0.7, y.size + 0.3], whole=True)
    return Chart(f"{found.trait}: the steps of the search", across, up, marks, labels)


def path_plot(found: Findings, what: str) -> Chart | None:
    """`genes`, `df` or `criterion` along the last path. None if no fit has it."""
    if not found.record.get("paths"):
        return None
    path = found.record["paths"][-1]
    fits = sorted(path["fits"], key=lambda fit: fit["lambda"])
    x, y = (np.array([fit[key] for fit in fits], float) for key in ("lambda", what))
    if np.isnan(y).all() or not x.min() > 0:
        return None
    failed = np.array([not fit["converged"] for fit in fits])
    across = Axis.logarithmic("Lambda", x)
    label = {"genes": "Genes in the model", "df": "Degrees of freedom"}.get(what, "Criterion")
    up = Axis.around(label, y, whole=what == "genes")
    marks: list[Points | Line] = [
        segments((path["lambda"],) * 2, (up.low, up.high), RED, legend="Chosen", dashed=True),
        Line(x, y, GREY),
        Points(x[~failed], y[~failed], BLUE),
        Points(x[failed], y[failed], ORANGE, 6, "Did not converge"),
    ]
    # A path runs from a large lambda to a small one.
    across = replace(across, low=across.high, high=across.low)
    return Chart(f"{found.trait}: the penalized path", across, up, marks)
