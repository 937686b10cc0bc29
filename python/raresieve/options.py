"""Options with their defaults and checks, defined once for the API and the commands."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from os import PathLike
from typing import Any, Literal, Self, get_args, get_origin

from raresieve.errors import InputError

StrPath = str | PathLike[str]
Names = str | Sequence[str] | None

Method = Literal["sieve"]
Transform = Literal["rint", "none"]
Region = Literal["coding", "span"]
Preset = Literal["mini", "mid", "exome"]
Signal = Literal["all", "sparse", "burden", "mixed", "null"]
Noise = Literal["normal", "heavy"]

MAX_THREADS = 4096


def require(holds: bool, option: str, expected: str) -> None:
    if not holds:
        raise InputError(f"--{option.replace('_', '-')} must be {expected}")


def split_names(names: Names) -> list[str]:
    parts = names.split(",") if isinstance(names, str) else names or []
    return list(dict.fromkeys(part.strip() for part in parts if part.strip()))


@dataclass(frozen=True, kw_only=True)
class Options:
    threads: int | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            if get_origin(field.type) is Literal:
                choices = get_args(field.type)
                require(getattr(self, field.name) in choices, field.name, " or ".join(choices))
        threads = 1 if self.threads is None else self.threads
        require(1 <= threads <= MAX_THREADS, "threads", f"from 1 to {MAX_THREADS}")
        require(0 <= getattr(self, "seed", 0) < 2**63, "seed", "from 0 to 2^63 - 1")
        max_maf = getattr(self, "max_maf", None)
        require(max_maf is None or 0 < max_maf <= 0.5, "max_maf", "over 0 and at most 0.5")

    @classmethod
    def pick(cls, values: dict[str, Any]) -> Self:
        """From a command's arguments, which hold other things too."""
        return cls(**{f.name: values[f.name] for f in fields(cls) if f.name in values})


@dataclass(frozen=True, kw_only=True)
class StudyOptions(Options):
    trait: Names = None
    covar_cols: Names = None
    categorical: Names = None
    id_col: str | None = None
    missing_code: str | float | None = None
    region: Region = "coding"
    max_missing: float = 0.1
    max_maf: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.max_missing <= 1, "max_missing", "from 0 to 1")


@dataclass(frozen=True, kw_only=True)
class SelectOptions(Options):
    method: Method = "sieve"
    fdr: float = 0.05
    transform: Transform = "rint"
    max_maf: float | None = None
    condition: StrPath | Sequence[str] = "auto"
    seed: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 < self.fdr <= 0.5, "fdr", "over 0 and at most 0.5, such as 0.05")


@dataclass(frozen=True, kw_only=True)
class SimulateOptions(Options):
    traits: int = 1
    causal_genes: int = 10
    signal: Signal = "all"
    strength: float = 100.0
    noise: Noise = "normal"
    missing_rate: float = 0.0
    seed: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1 <= self.traits <= 10_000, "traits", "from 1 to 10000")
        require(self.causal_genes >= 0, "causal_genes", "0 or more")
        require(0 < self.strength < 1e9, "strength", "over 0 and under 1e9")
        require(0 <= self.missing_rate <= 0.5, "missing_rate", "from 0 to 0.5")
