"""The Rust core. Evidence is minus log10 p. Codes are ALT copies, with 3 for a missing call."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

__all__ = ["Calls", "Cohort", "Model", "Runtime", "Screen", "__version__", "normal_quantiles"]
__version__: str

_Floats: TypeAlias = NDArray[np.float64]
_Indices: TypeAlias = NDArray[np.uint32]
_Starts: TypeAlias = NDArray[np.uintp]
_Scan: TypeAlias = tuple[_Floats, NDArray[np.bool_]]

def normal_quantiles(p: _Floats) -> _Floats: ...

@final
class Runtime:
    def __new__(cls, threads: int, progress: Callable[[float], object]) -> Self: ...
    @property
    def threads(self) -> int: ...

@final
class Calls:
    @staticmethod
    def read_vcf(runtime: Runtime, path: Path) -> tuple[Calls, list[str], bytes]:
        """The calls, the sample names, and a tab-separated line for each ALT."""

    @staticmethod
    def read_bed(runtime: Runtime, path: Path, samples: int, variants: int) -> Calls: ...
    @staticmethod
    def read_pgen(runtime: Runtime, path: Path, samples: int, alts: _Indices) -> Calls:
        """`alts` has each record's number of ALT alleles."""

    @staticmethod
    def read_store(runtime: Runtime, path: Path) -> Calls: ...
    @staticmethod
    def from_dense(runtime: Runtime, codes: NDArray[np.uint8]) -> Calls: ...
    @staticmethod
    def from_sparse(
        runtime: Runtime, samples: int, starts: _Starts, rows: _Indices, codes: NDArray[np.uint8]
    ) -> Calls:
        """From compressed columns with sorted, distinct rows."""

    @staticmethod
    def simulate(
        runtime: Runtime,
        samples: int,
        gene_sizes: _Indices,
        common_share: float,
        missing_rate: float,
        seed: int,
    ) -> Calls: ...
    @staticmethod
    def concatenate(runtime: Runtime, parts: Sequence[Calls]) -> Calls: ...
    def take_samples(self, runtime: Runtime, samples: _Indices) -> Calls: ...
    def write_store(self, runtime: Runtime, path: Path) -> None: ...
    def write_pgen(self, runtime: Runtime, path: Path) -> None: ...
    @property
    def shape(self) -> tuple[int, int]:
        """Samples and variants."""

    def alt_codes(self, variant: int) -> NDArray[np.uint8]: ...
    def allele_counts(self) -> tuple[_Indices, _Indices]:
        """ALT alleles and called alleles."""

@final
class Cohort:
    def __new__(cls, runtime: Runtime, calls: Calls, analysed: NDArray[np.bool_]) -> Self: ...
    def counts(self) -> tuple[_Indices, _Indices]:
        """Minor alleles and missing calls."""

    def minor_is_alt(self, variants: Sequence[int]) -> list[bool]: ...
    def carriers(self, runtime: Runtime, variants: _Indices, starts: _Starts) -> _Indices:
        """For each gene, the samples with a minor allele."""

    def fingerprints(self, runtime: Runtime, variants: _Indices) -> NDArray[np.uint64]:
        """Hashes that are equal for equal columns."""

@final
class Model:
    def __new__(cls, cohort: Cohort, weights: _Floats, basis: _Floats, residual: _Floats) -> Self:
        """A model with no terms, from a whitened orthonormal basis and whitened residual."""

    @property
    def df(self) -> float:
        """Residual degrees of freedom."""

    def add(self, runtime: Runtime, variants: Sequence[int]) -> None: ...
    def remove(self, runtime: Runtime, term: int) -> None: ...
    def drivers(self, runtime: Runtime, variants: Sequence[int], without: int) -> list[int]: ...
    def effects(
        self, runtime: Runtime, variants: Sequence[int], without: int | None
    ) -> list[tuple[float, float]]:
        """Each variant's effect and standard error, were it alone added."""

@final
class Screen:
    @staticmethod
    def start(
        runtime: Runtime, empty: Model, variants: _Indices, starts: _Starts
    ) -> tuple[Screen, _Scan]:
        """Also gives each gene's evidence alone, and whether that is exact."""

    def scan(self, runtime: Runtime, model: Model, skip: Sequence[int], seed: int) -> _Scan: ...
    def exact(
        self, runtime: Runtime, model: Model, queries: Sequence[tuple[int, int | None]]
    ) -> list[float]:
        """The evidence of each (gene, term to leave out)."""

    def rough(
        self, runtime: Runtime, model: Model, genes: Sequence[int], terms: Sequence[int | None]
    ) -> list[list[float]]:
        """For each term left out, a quick figure for each gene."""
