"""The Rust core. Evidence is minus log10 p. A level is ALT copies times 2^14, or 65535."""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "BATCH",
    "MAX_SAMPLES",
    "Calls",
    "Cohort",
    "Metric",
    "Model",
    "Path",
    "Predictors",
    "Ranking",
    "Runtime",
    "Scaled",
    "Screen",
    "Tester",
    "__version__",
    "chi_square_of",
    "deflate",
    "normal_quantiles",
    "read_bgen",
    "read_vcf",
]
__version__: str
MAX_SAMPLES: int
#: Genes are scanned in batches of this size.
BATCH: int

_Floats: TypeAlias = NDArray[np.float64]
_Indices: TypeAlias = NDArray[np.uint32]
_Starts: TypeAlias = NDArray[np.uintp]
_Answers: TypeAlias = tuple[list[_Floats], NDArray[np.uint8]]
_Scan: TypeAlias = tuple[_Floats, NDArray[np.bool_]]
#: The calls; the sample names; a tab-separated line for each ALT; each sample's haploid calls on
#: X; and whether dosages on X came with no ploidy.
_Read: TypeAlias = tuple[Calls, list[str], bytes, list[int], bool]

def read_vcf(runtime: Runtime, path: PathLike[str], field: str | None) -> _Read:
    """`field` is the one preferred, GT or DS. With None, no sample is read."""

def read_bgen(runtime: Runtime, path: PathLike[str]) -> _Read: ...
def normal_quantiles(p: _Floats) -> _Floats: ...
def chi_square_of(log10p: float) -> float:
    """The statistic on one degree of freedom that has this evidence."""

def deflate(runtime: Runtime, log10p: _Floats, inflation: float) -> _Floats:
    """The evidence with that statistic divided by the inflation."""

@final
class Runtime:
    def __new__(
        cls,
        threads: int,
        progress: Callable[[float], object],
        budget: tuple[int, PathLike[str]] | None,
    ) -> Self:
        """`budget` is the most bytes in memory, and a folder for calls that do not fit."""

    def cancel(self) -> None: ...
    @property
    def threads(self) -> int: ...

@final
class Calls:
    def __new__(cls, state: object) -> Self:
        """For pickling, in which calls that are in a store take only their place in it."""

    def __getnewargs__(self) -> tuple[object]: ...
    @staticmethod
    def read_bed(runtime: Runtime, path: PathLike[str], samples: int, variants: int) -> Calls: ...
    @staticmethod
    def read_pgen(runtime: Runtime, path: PathLike[str], samples: int, alts: _Indices) -> Calls:
        """`alts` has each record's number of ALT alleles."""

    @staticmethod
    def read_store(runtime: Runtime, path: PathLike[str]) -> Calls: ...
    @staticmethod
    def from_dense(runtime: Runtime, levels: NDArray[np.uint16]) -> Calls: ...
    @staticmethod
    def from_sparse(
        runtime: Runtime, samples: int, starts: _Starts, rows: _Indices, levels: NDArray[np.uint16]
    ) -> Calls:
        """From compressed columns with sorted, distinct rows."""

    @staticmethod
    def simulate(
        runtime: Runtime,
        people: tuple[int, int],
        genes: tuple[int, _Indices],
        common_share: float,
        missing_rate: float,
        seed: int,
    ) -> Calls:
        """`people` is the samples and a family's size; `genes` the first's number and the sizes."""

    @staticmethod
    def concatenate(runtime: Runtime, parts: Sequence[Calls]) -> Calls: ...
    def take_samples(self, runtime: Runtime, samples: _Indices) -> Calls: ...
    def write_store(self, runtime: Runtime, path: PathLike[str]) -> None: ...
    def write_pgen(self, runtime: Runtime, path: PathLike[str]) -> None: ...
    @property
    def shape(self) -> tuple[int, int]:
        """Samples and variants."""

    @property
    def has_dosages(self) -> bool: ...
    def alt_copies(self, variant: int) -> _Floats: ...
    def allele_counts(self, runtime: Runtime) -> tuple[_Floats, _Indices]:
        """ALT alleles and called alleles."""

    def with_sexes(self, male: NDArray[np.bool_], ploidy: NDArray[np.uint8]) -> Calls:
        """The same calls, counted by each variant's `Ploidy`."""

    def male_calls(
        self, runtime: Runtime, male: NDArray[np.bool_], variants: _Indices
    ) -> list[list[int]]:
        """For each variant, the males with 0, 1 and 2 copies of ALT."""

    def conform(self, runtime: Runtime, double: bool) -> Calls:
        """Without the calls that the sexes rule out. `double` doubles the males' first."""

@final
class Cohort:
    def __new__(
        cls, calls: Calls, analysed: NDArray[np.bool_], crowded: NDArray[np.bool_] | None = None
    ) -> Self:
        """A missing call of a rare, `crowded` variant is 0, and not its mean."""

    @property
    def size(self) -> int: ...
    def counts(
        self, runtime: Runtime, first: int, end: int
    ) -> tuple[_Indices, _Floats, _Indices, NDArray[np.float32], NDArray[np.bool_]]:
        """Minor alleles, their frequency, samples with a call, r2, and whether ALT is minor."""

    def times(self, variants: _Indices, coefficients: _Floats) -> _Floats: ...
    def unlinked(self, runtime: Runtime, variants: _Indices, samples: _Indices) -> _Indices: ...
    def relationship_times(self, runtime: Runtime, variants: _Indices, vectors: _Floats) -> _Floats:
        """`X X' V` for scaled variants that are not centred."""

    def carriers(
        self, runtime: Runtime, variants: _Indices, starts: _Starts, among: NDArray[np.bool_]
    ) -> tuple[_Indices, _Indices]:
        """For each gene, the samples with a minor allele, and how many of them are `among` some."""

    def carrying(self, variants: Sequence[int]) -> NDArray[np.bool_]:
        """Flags the analysed samples with a minor allele of any of the variants."""

    def fingerprints(self, runtime: Runtime, variants: _Indices) -> NDArray[np.uint64]:
        """Hashes that are equal for equal columns."""

@final
class Metric:
    def __new__(cls, diagonal: _Floats, families: Sequence[tuple[_Indices, _Floats]]) -> Self:
        """For each size of family: families x members, and each one's block of the weights."""

@final
class Model:
    def __new__(
        cls,
        cohort: Cohort,
        metric: Metric,
        basis: _Floats,
        residual: _Floats,
        chances: _Floats | None,
    ) -> Self:
        """A model with no terms. A binary trait has each sample's chance of being a case."""

    def empty(self) -> Model:
        """Another with the same null model."""

    @property
    def df(self) -> float:
        """Residual degrees of freedom."""

    @property
    def unexplained(self) -> float:
        """The residual variance, over that with no terms."""

    def residual(self) -> _Floats: ...
    def add(self, runtime: Runtime, variants: Sequence[int]) -> None: ...
    def add_whole(self, runtime: Runtime, variants: Sequence[int]) -> None:
        """With every variant, however many there are."""

    def truncate(self, terms: int) -> None: ...
    def drivers(
        self, runtime: Runtime, variants: Sequence[int], without: int | None
    ) -> list[int]: ...
    def effects(
        self, runtime: Runtime, variants: Sequence[int], without: int | None
    ) -> list[tuple[float, float]]:
        """Each variant's effect and standard error, were it alone added."""

@final
class Screen:
    def __new__(cls, variants: _Indices, starts: _Starts, masks: NDArray[np.uint64]) -> Self:
        """It serves any models that have the same samples, weights and covariates."""

    def scan(
        self, runtime: Runtime, model: Model, genes: tuple[int, int], skip: Sequence[int], seed: int
    ) -> _Scan:
        """The evidence of a range of genes that starts a batch, and whether that is exact."""

    def exact(
        self, runtime: Runtime, model: Model, queries: Sequence[tuple[int, int | None]]
    ) -> list[float]:
        """The evidence of each (gene, term to leave out)."""

    def rough(
        self, runtime: Runtime, model: Model, genes: Sequence[int], terms: Sequence[int | None]
    ) -> list[list[float]]:
        """For each term left out, a quick figure for each gene."""

@final
class Ranking:
    def __new__(
        cls,
        runtime: Runtime,
        model: Model,
        variants: _Indices,
        starts: _Starts,
        within: tuple[str, int, bool],
    ) -> Self:
        """`within` is how a gene picks its variants, how many, and whether it pays for its size."""

    def best(
        self, runtime: Runtime, model: Model, skip: Sequence[int], count: int, seed: int
    ) -> list[tuple[int, float, list[int]]]:
        """The genes with the lowest RSS/df: with that over the null's, and their variants."""

@final
class Predictors:
    @staticmethod
    def from_genotypes(
        runtime: Runtime,
        cohort: Cohort,
        variants: _Indices,
        starts: _Starts,
        collapsed: NDArray[np.bool_],
    ) -> tuple[Predictors, _Floats, _Floats]:
        """A column for each set, which is one variant unless it is collapsed to run from 0 to 2.

        Also gives each collapsed column's value for one allele, and half its mean.
        """

    @staticmethod
    def from_sparse(
        samples: int, starts: _Starts, rows: _Indices, values: _Floats
    ) -> Predictors: ...
    @staticmethod
    def from_dense(matrix: _Floats, columns: _Starts) -> Predictors: ...
    def times(self, columns: _Indices, coefficients: _Floats) -> _Floats:
        """The fitted values, up to a constant."""

@final
class Scaled:
    def __new__(
        cls, runtime: Runtime, predictors: Predictors, metric: Metric, standardize: bool
    ) -> Self: ...
    def varying(self) -> NDArray[np.bool_]: ...

@final
class Path:
    def __new__(
        cls,
        runtime: Runtime,
        scaled: Scaled,
        starts: _Starts,
        penalty: str | float | tuple[_Floats, _Floats],
        null: tuple[_Floats, _Floats, _Floats | None],
        parts: tuple[_Indices, _Floats] | None,
    ) -> Self:
        """`penalty` is a name, the elastic net's alpha, or a sparse group penalty's weights.

        `null` is the basis and the residual; or the basis, the log odds and the cases. `parts` is
        each column's part, and a row for each part with what it adds to the weighted residual.
        """

    @property
    def largest(self) -> float: ...
    def fit(
        self, runtime: Runtime, lambdas: Sequence[float], tolerance: float, max_passes: int
    ) -> list[tuple[_Indices, _Floats, float, float, list[float], bool]]:
        """Columns, coefficients, df, loss, the covariates' coordinates, and convergence."""

    def entry_points(self, runtime: Runtime, residuals: _Floats) -> list[float]: ...

@final
class Tester:
    """Answers are the evidence, the effects and their standard errors; and places in `methods`."""

    def __new__(cls, empty: Model, raw_residual: _Floats) -> Self: ...
    @staticmethod
    def methods() -> list[str]: ...
    def genes(
        self,
        runtime: Runtime,
        genes: tuple[_Indices, _Starts],
        tests: Sequence[str],
        weights: _Floats,
        seed: int,
    ) -> _Answers:
        """By gene and then by test. `weights` has one for each variant of each gene."""

    def variants(self, runtime: Runtime, ids: _Indices) -> _Answers: ...
