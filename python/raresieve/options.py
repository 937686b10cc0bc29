"""Options with their defaults and checks, defined once for the API and the commands."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from os import PathLike
from typing import Any, Literal, Self, get_args, get_origin

from raresieve.errors import InputError

StrPath = str | PathLike[str]
Numbers = str | float | Sequence[float]
Names = str | Sequence[str] | None
#: A file, or in Python a list.
Listing = StrPath | Sequence[str]
MaskSpec = Listing | Mapping[str, Names]

Method = Literal["sieve", "sis", "isis1", "isis2", "penalized", "perc"]
Penalty = Literal[
    "group-lasso",
    "group-mcp",
    "group-scad",
    "composite-mcp",
    "gel",
    "sparse-group-lasso",
    "elastic-net",
    "lasso",
    "ridge",
]
Criterion = Literal["perm", "aic", "bic", "ebic", "cv"]
Within = Literal["forward", "lasso", "scad"]
Transform = Literal["rint", "none"]
Region = Literal["coding", "span", "perc"]
VcfField = Literal["GT", "DS"]
BgenRef = Literal["auto", "first", "last"]
Family = Literal["auto", "gaussian"]
Repeated = Literal["mean"]
Preset = Literal["mini", "mid", "exome", "biobank"]
Signal = Literal["all", "sparse", "burden", "mixed", "null"]
Noise = Literal["normal", "heavy"]

MAX_THREADS = 4096
MAX_PCS = 100
#: These take the user's choice of weights.
WEIGHTED_TESTS = ("burden", "skat", "skato", "acatv")
TESTS = (
    *WEIGHTED_TESTS,
    "calpha",
    "skat-mb",
    "acato",
    "cast",
    "granvil",
    "vt",
    "cmc",
    "wss",
    "single",
)


def require(holds: bool, option: str, expected: str) -> None:
    if not holds:
        raise InputError(f"--{option.replace('_', '-')} must be {expected}")


def split_names(names: Names) -> list[str]:
    parts = names.split(",") if isinstance(names, str) else () if names is None else names
    return list(dict.fromkeys(part.strip() for part in parts if part.strip()))


def split_numbers(numbers: Numbers | None) -> tuple[float, ...]:
    """What is not a number becomes NaN, which fails any check."""
    try:
        parts = numbers.split(",") if isinstance(numbers, str) else numbers
        return (
            ()
            if parts is None
            else tuple(map(float, parts if isinstance(parts, Iterable) else [parts]))
        )
    except (TypeError, ValueError):
        return (float("nan"),)


def parse_ratio(ratio: Numbers) -> tuple[float, ...]:
    parts = split_numbers(ratio)
    valid = len(parts) == 3 and all(0 <= part < 1e12 for part in parts) and any(parts[:2])
    require(valid, "ratio", "three numbers of 0 or more, such as 1,1,1; the first two not both 0")
    return parts


def _choices(annotation: Any) -> tuple[str, ...]:
    """The values of a Literal, also where it is optional."""
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(choice for part in get_args(annotation) for choice in _choices(part))


@dataclass(frozen=True, kw_only=True)
class Options:
    threads: int | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            if choices := _choices(field.type):
                known = getattr(self, field.name) in (*choices, field.default)
                require(known, field.name, " or ".join(choices))
        threads = 1 if self.threads is None else self.threads
        require(1 <= threads <= MAX_THREADS, "threads", f"from 1 to {MAX_THREADS}")
        require(0 <= getattr(self, "seed", 0) < 2**63, "seed", "from 0 to 2^63 - 1")
        require(all(0 < cap <= 0.5 for cap in self.caps), "max_maf", "over 0 and at most 0.5")

    @property
    def caps(self) -> list[float]:
        return list(dict.fromkeys(split_numbers(getattr(self, "max_maf", None))))

    def refuse_unused(self, name: str, *, used: bool, user: str) -> None:
        """An option that would change nothing is more likely a slip than meant."""
        value, default = getattr(self, name), getattr(type(self), name)
        if not used and (value is not None if default is None else value != default):
            raise InputError(f"--{name.replace('_', '-')} applies only to {user}")

    @classmethod
    def pick(cls, values: dict[str, Any]) -> Self:
        """From a command's arguments, which hold other things too."""
        return cls(**{f.name: values[f.name] for f in fields(cls) if f.name in values})


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    sample: StrPath | None = None
    vcf_field: VcfField | None = None
    bgen_ref: BgenRef = "auto"

    @property
    def preferred_field(self) -> VcfField:
        return self.vcf_field or "GT"


@dataclass(frozen=True, kw_only=True)
class StudyOptions(ReadOptions):
    trait: Names = None
    covar_cols: Names = None
    categorical: Names = None
    id_col: str | None = None
    missing_code: str | float | None = None
    family: Family = "auto"
    #: A file, or a matrix in the order of the samples.
    kinship: Any = None
    loco: StrPath | None = None
    pcs: int = 0
    repeated: Repeated | None = None
    region: Region = "coding"
    annotations: StrPath | None = None
    masks: MaskSpec | None = None
    sex: StrPath | None = None
    keep: Listing | None = None
    remove: Listing | None = None
    extract: Listing | None = None
    exclude: Listing | None = None
    max_missing: float = 0.1
    min_info: float = 0.0
    max_maf: Numbers | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.max_missing <= 1, "max_missing", "from 0 to 1")
        require(0 <= self.min_info <= 1, "min_info", "from 0 to 1")
        self.refuse_unused("loco", used=self.kinship is None, user="a run without --kinship")
        require(self.pcs in range(MAX_PCS + 1), "pcs", f"from 0 to {MAX_PCS}")

    @property
    def preferred_field(self) -> VcfField:
        """Only dosages have an imputation quality."""
        return self.vcf_field or ("DS" if self.min_info else "GT")


@dataclass(frozen=True, kw_only=True)
class PenaltyOptions(Options):
    alpha: float = 0.5
    tau: float = 0.005
    ratio: Numbers = "1,1,1"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 < self.alpha <= 1, "alpha", "over 0 and at most 1")
        require(0 <= self.tau <= 1, "tau", "from 0 to 1")
        parse_ratio(self.ratio)


@dataclass(frozen=True, kw_only=True)
class PathOptions(PenaltyOptions):
    penalty: Penalty | Literal["perc"] = "group-lasso"
    family: Literal["gaussian", "binomial"] = "gaussian"
    orthonormalize: bool = True
    n_lambdas: int = 100
    min_ratio: float | None = None
    tol: float = 1e-4
    max_passes: int = 10_000

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1 <= self.n_lambdas <= 100_000, "n_lambdas", "from 1 to 100000")
        require(self.min_ratio is None or 0 < self.min_ratio < 1, "min_ratio", "between 0 and 1")
        require(self.tol > 0, "tol", "over 0")
        require(self.max_passes >= 1, "max_passes", "1 or more")
        for name, penalties in (
            ("orthonormalize", ("group-lasso",)),
            ("alpha", ("elastic-net", "sparse-group-lasso")),
            ("tau", ("perc",)),
            ("ratio", ("perc",)),
        ):
            self.refuse_unused(name, used=self.penalty in penalties, user=" and ".join(penalties))


# The methods that each option applies to, unless it applies to all.
_USERS = {
    "fdr": ("sieve",),
    "penalty": ("penalized", "isis2"),
    "criterion": ("penalized", "isis2", "perc"),
    "size": ("sis", "isis1", "isis2", "penalized", "perc"),
    **dict.fromkeys(("per_gene", "within", "size_correction"), ("sis", "isis1", "isis2")),
    "per_round": ("isis2",),
    "max_rounds": ("sieve", "isis2"),
    **dict.fromkeys(("tau", "ratio"), ("perc",)),
}


@dataclass(frozen=True, kw_only=True)
class SelectOptions(PenaltyOptions):
    method: Method = "sieve"
    fdr: float = 0.05
    transform: Transform = "rint"
    max_maf: Numbers | None = None
    condition: Listing = "auto"
    seed: int = 1
    penalty: Penalty | None = None
    criterion: Criterion = "perm"
    size: int | None = None
    per_gene: int = 5
    per_round: int = 5
    max_rounds: int | None = None
    within: Within = "forward"
    size_correction: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        one_cap = len(self.caps) < 2 or self.method == "sieve"
        require(one_cap, "max_maf", "one number, unless the method is sieve")
        require(0 < self.fdr <= 0.5, "fdr", "over 0 and at most 0.5, such as 0.05")
        for name in ("size", "per_gene", "per_round", "max_rounds"):
            count = getattr(self, name)
            require(count is None or count in range(1, 10_001), name, "from 1 to 10000")
        for name, methods in _USERS.items():
            self.refuse_unused(
                name, used=self.method in methods, user="--method " + ", ".join(methods)
            )
        self.refuse_unused(
            "alpha", used=self.penalty == "elastic-net", user="--penalty elastic-net"
        )
        self.refuse_unused("criterion", used=not self.size, user="a run without --size")
        require(self.penalty != "ridge", "penalty", "one that selects; ridge keeps every gene")

    @property
    def chosen_penalty(self) -> str:
        defaults = {"isis2": "composite-mcp", "penalized": "group-lasso", "perc": "perc"}
        return self.penalty or defaults.get(self.method, "none")


@dataclass(frozen=True, kw_only=True)
class AssocOptions(Options):
    tests: Names = "burden,skat,skato,acato"
    transform: Transform = "rint"
    max_maf: Numbers | None = None
    condition: Listing = "none"
    beta: Numbers = "1,25"
    #: A file, or a number for each variant.
    weights: Any = None
    seed: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        names, shape = self.test_names, self.beta_shape
        require(bool(names) and set(names) <= set(TESTS), "tests", "among " + ", ".join(TESTS))
        require(
            len(shape) == 2 and all(0 < x <= 200 for x in shape),
            "beta",
            "two numbers over 0 and up to 200",
        )
        weighted = bool(set(names) & set(WEIGHTED_TESTS))
        for name in ("beta", "weights"):
            self.refuse_unused(name, used=weighted, user="the tests " + ", ".join(WEIGHTED_TESTS))
        self.refuse_unused("beta", used=self.weights is None, user="a run without --weights")

    @property
    def test_names(self) -> list[str]:
        return split_names([name.lower() for name in split_names(self.tests)])

    @property
    def gene_tests(self) -> list[str]:
        return [name for name in self.test_names if name != "single"]

    @property
    def beta_shape(self) -> tuple[float, ...]:
        return split_numbers(self.beta)


@dataclass(frozen=True, kw_only=True)
class SimulateOptions(Options):
    traits: int = 1
    causal_genes: int = 10
    signal: Signal = "all"
    strength: float = 100.0
    noise: Noise = "normal"
    missing_rate: float = 0.0
    prevalence: float | None = None
    family_size: int | None = None
    heritability: float = 0.5
    seed: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1 <= self.traits <= 10_000, "traits", "from 1 to 10000")
        require(self.causal_genes >= 0, "causal_genes", "0 or more")
        require(0 < self.strength < 1e9, "strength", "over 0 and under 1e9")
        require(self.prevalence is None or 0 < self.prevalence < 1, "prevalence", "between 0 and 1")
        require(
            self.family_size is None or self.family_size in range(3, 21),
            "family_size",
            "from 3 to 20",
        )
        require(0 <= self.heritability < 1, "heritability", "0 or more, and under 1")
        self.refuse_unused(
            "heritability", used=bool(self.family_size), user="a run with --family-size"
        )
        require(0 <= self.missing_rate <= 0.5, "missing_rate", "from 0 to 0.5")
