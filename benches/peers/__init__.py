"""Runs other programs' penalized paths, each in a process of its own.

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
    tight: bool = False,
    threads: int = 1,
) -> PeerPath:
    """Groups are runs of equal numbers. Group 0, which only grpreg knows, is not penalized."""
    integers = {"starts": X.indptr, "rows": X.indices, "groups": groups}
    floats = {"values": X.data, "y": y, "lambdas": lambdas}
    in_r = peer in ("grpreg", "glmnet")
    program = ["Rscript", HERE / "paths.R"] if in_r else [PYTHON, HERE / "paths.py"]
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
    with tempfile.TemporaryDirectory() as folder:
        for dtype, arrays in ((np.int32, integers), (np.float64, floats)):
            for name, array in arrays.items():
                np.asarray(array, dtype).tofile(Path(folder, name))
        command = [*program, peer, penalty, "tight" if tight else "default"]
        subprocess.run(command, cwd=folder, env=os.environ | limits, check=True)
        (seconds, peak, count), entries, extra = (
            np.fromfile(Path(folder, name)) for name in ("measures", "entries", "extra")
        )
    rows, columns, values = entries.reshape(3, -1)
    places = rows.astype(int), columns.astype(int)
    coef = sparse.csc_array((values, places), (X.shape[1], int(count)))
    return PeerPath(seconds, peak, coef, extra.reshape(-1, int(count)))
