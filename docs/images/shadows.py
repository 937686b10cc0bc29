"""Draws the README's picture: `python docs/images/shadows.py`."""

import tempfile
from pathlib import Path

from matplotlib import pyplot

import raresieve as rs
from raresieve import plot
from raresieve.options import SimulateOptions
from raresieve.simulate import simulate_files

with tempfile.TemporaryDirectory() as temporary:
    folder = Path(temporary)
    simulate_files(folder, SimulateOptions(strength=200, seed=1), preset="mid")
    study = rs.Study.from_files(
        folder / "genotypes.pgen",
        genes=folder / "genes.txt",
        pheno=folder / "pheno.tsv",
        covar=folder / "covar.tsv",
    )
    result = rs.select(study)

figure, ax = pyplot.subplots(figsize=(10, 4.2), layout="constrained")
plot.manhattan(result, ax=ax).set_title("", loc="left")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=120)
