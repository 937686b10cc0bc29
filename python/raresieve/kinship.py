"""The kinship of the genotyped samples, as families."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve.errors import InputError
from raresieve.io.kinship_files import read_kinship
from raresieve.mixed import Spectrum
from raresieve.runtime import log
from raresieve.samples import ABSENT, Roster, match_samples
from raresieve.weights import Blocks

#: Samples that are linked through any chain of entries. Each such family is a dense matrix.
MAX_FAMILY = 20_000
# Noise and thresholds leave eigenvalues under 0, but not under this share of a person's own entry.
_LEAST_EIGENVALUE = -0.3


@dataclass(frozen=True)
class Kinship:
    source: str
    #: A NumPy array or sparse rows.
    matrix: Any
    #: Each genotyped sample's label and row. One with no row is unrelated, unless `lacking`.
    labels: pl.Series
    rows: NDArray[np.int64]
    lacking: NDArray[np.bool_]
    paths: list[Path]

    @classmethod
    def of(cls, given: Any, genotyped: Roster) -> "Kinship":
        """From a file, or from a matrix in the order of the samples."""
        from scipy import sparse

        count = genotyped.ids.height
        if isinstance(given, str | PathLike):
            ids, matrix, lists_everyone, paths = read_kinship(Path(given))
            source, rows = str(given), match_samples(genotyped, Roster(str(given), ids))
        else:
            source, matrix, lists_everyone, paths, rows = (
                "kinship",
                given,
                True,
                [],
                np.arange(count),
            )
            if np.shape(matrix) != (count, count):
                raise InputError(
                    f"kinship must have a row and a column for each of {count} samples"
                )
        matrix = sparse.csr_array(matrix) if sparse.issparse(matrix) else np.asarray(matrix)
        if not abs(matrix - matrix.T).max() <= 1e-4:
            raise InputError(
                f"{source}: the kinship is not symmetric, or has entries that are no numbers"
            )
        if (unlisted := np.sum(rows == ABSENT)) and not lists_everyone:
            log.info(
                "%s: %s genotyped samples are not in it, and count as unrelated",
                source,
                f"{unlisted:,}",
            )
        return cls(
            source, matrix, genotyped.labels(), rows, (rows == ABSENT) & lists_everyone, paths
        )

    def spectra(self, analysed: NDArray[np.bool_]) -> list[Spectrum]:
        """For each size of family. Members are numbered among the analysed samples."""
        rows = self.rows[analysed]
        listed, others = (
            np.flatnonzero(own).astype(np.uint32) for own in (rows != ABSENT, rows == ABSENT)
        )
        blocks = [Blocks(listed[members], own) for members, own in self._families(rows[listed])]
        blocks += [Blocks(others[:, None], np.ones((others.size, 1, 1)))] if others.size else []
        if all(own.members.shape[1] == 1 for own in blocks):
            log.warning("%s: relates no two of the analysed samples", self.source)
            return []
        return [self._spectrum(own, self.labels.filter(analysed)) for own in blocks]

    def _families(self, rows: NDArray[np.int64]) -> list[Blocks]:
        from scipy import sparse

        is_dense = isinstance(self.matrix, np.ndarray)
        if is_dense and rows.size and self.matrix[rows[0], rows].all():
            self._check_size(rows.size)
            members = np.arange(rows.size, dtype=np.uint32)[None]
            return [Blocks(members, self.matrix[np.ix_(rows, rows)].astype(float)[None])]
        entries = sparse.coo_array(self.matrix[rows][:, rows])
        entries.eliminate_zeros()
        family = sparse.csgraph.connected_components(entries, directed=False)[1]
        sizes = np.bincount(family)[family]
        self._check_size(sizes.max(initial=0))
        order, places = np.lexsort([family, sizes]), np.empty(rows.size, dtype=int)
        blocks = []
        for size in np.unique(sizes):
            members = order[sizes[order] == size]
            places[members] = np.arange(members.size)
            own = sizes[entries.row] == size
            matrices = np.zeros((members.size, size))
            matrices[places[entries.row[own]], places[entries.col[own]] % size] = entries.data[own]
            blocks.append(
                Blocks(
                    members.reshape(-1, size).astype(np.uint32), matrices.reshape(-1, size, size)
                )
            )
        return blocks

    def _check_size(self, size: int) -> None:
        if size > MAX_FAMILY:
            raise InputError(
                f"{self.source}: links {size:,} samples, and the limit is {MAX_FAMILY:,}. Make it "
                "sparse with a cutoff such as 0.05, or use --loco"
            )

    def _spectrum(self, blocks: Blocks, labels: pl.Series) -> Spectrum:
        """Of the nearest matrices that have no negative eigenvalue."""
        values, vectors = np.linalg.eigh(blocks.matrices)
        scales = blocks.matrices.diagonal(axis1=1, axis2=2).mean(axis=1)
        if (wrong := values[:, 0] < _LEAST_EIGENVALUE * np.abs(scales)).any():
            family = int(wrong.argmax())
            heaviest = blocks.members[family, np.argsort(-np.abs(vectors[family, :, 0]))[:3]]
            raise InputError(
                f"{self.source}: the kinship is not positive semi-definite: it has the eigenvalue "
                f"{values[family, 0]:.2g} among {', '.join(labels.gather(heaviest))}. Look there "
                "for a missing pair or diagonal, or a duplicated sample"
            )
        if (count := np.sum(values[:, 0] < -1e-3 * scales)) > 0:
            message = "%s: %d families of %d have negative eigenvalues, which are taken as 0"
            log.warning(message, self.source, count, len(values))
            blocks = Blocks(blocks.members, vectors * np.maximum(values, 0)[:, None] @ vectors.mT)
        return Spectrum(blocks, values, vectors)
