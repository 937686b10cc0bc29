"""Runs other programs, each in a process of its own.

R packages come from the `Rscript` on the PATH. Python packages come from `PEER_PYTHON`, by default
the environment that `make peers` builds: adelie needs an older NumPy than raresieve does.
"""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

HERE = Path(__file__).parent
PYTHON = os.environ.get("PEER_PYTHON", HERE.parent / "work/peers/bin/python")


@dataclass(frozen=True)
class PeerPath:
    #: For the fit alone.
    seconds: float
    peak_gib: float
    #: Columns x the lambdas that it reached.
    coef: sparse.csc_array
    intercept: np.ndarray
    #: grpreg's df, AIC and BIC, a row for each.
    extra: np.ndarray


def fit_peer(
    peer: str,
    penalty: str,
    X: sparse.csc_array,
    y: np.ndarray,
    groups: np.ndarray,
    lambdas: np.ndarray,
    *,
    family: str = "gaussian",
    tight: bool = False,
    threads: int = 1,
) -> PeerPath:
    """Groups are runs of equal numbers. Group 0, which only grpreg knows, is not penalized."""
    in_r = peer in ("grpreg", "glmnet")
    program = ["Rscript", HERE / "paths.R"] if in_r else [PYTHON, HERE / "paths.py"]
    command = [*program, peer, penalty, "tight" if tight else "default", family]
    outputs = _run(command, X, groups, {"y": y, "lambdas": lambdas}, threads)
    (seconds, peak, count), entries, extra = (outputs[k] for k in ("measures", "entries", "extra"))
    rows, columns, values = entries.reshape(3, -1)
    places = rows.astype(int), columns.astype(int)
    coef = sparse.csc_array((values, places), (X.shape[1], int(count)))
    return PeerPath(seconds, peak, coef, outputs["intercepts"], extra.reshape(-1, int(count)))


def run_skat(
    tests: list[str], X: sparse.csc_array, y: np.ndarray, groups: np.ndarray, covariates: np.ndarray
) -> tuple[float, np.ndarray]:
    """R's SKAT: the seconds in its tests, and their p-values as groups x tests."""
    floats = {"y": y, "covariates": covariates.T}
    outputs = _run(["Rscript", HERE / "skat.R", *tests], X, groups, floats, 1)
    return outputs["measures"][0], outputs["entries"].reshape(-1, len(tests))


def _run(
    command: list, X: sparse.csc_array, groups: np.ndarray, floats: dict, threads: int
) -> dict:
    """Arrays go both ways as raw files in the program's folder."""
    integers = {"starts": X.indptr, "rows": X.indices, "groups": groups}
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
    with tempfile.TemporaryDirectory() as folder:
        for dtype, arrays in ((np.int32, integers), (np.float64, {"values": X.data, **floats})):
            for name, array in arrays.items():
                np.asarray(array, dtype).tofile(Path(folder, name))
        env = os.environ | limits | {"PEERS": str(HERE)}
        subprocess.run(command, cwd=folder, env=env, check=True, stdout=subprocess.DEVNULL)
        made = [Path(folder, name) for name in ("measures", "entries", "intercepts", "extra")]
        return {file.name: np.fromfile(file) for file in made if file.exists()}
