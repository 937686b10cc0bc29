"""Joint selection of the genes behind a trait from exome data."""

from importlib import import_module
from typing import TYPE_CHECKING

from raresieve.errors import InputError

if TYPE_CHECKING:
    from raresieve._core import __version__
    from raresieve.genotypes import Genotypes, make_store, open_genotypes
    from raresieve.methods.assoc import assoc, associate
    from raresieve.methods.check import check
    from raresieve.methods.fit_path import Path, fit_path
    from raresieve.methods.selection import select
    from raresieve.results import Associations, Checked, Result, read_results
    from raresieve.study import Study

__all__ = [
    "Associations",
    "Checked",
    "Genotypes",
    "InputError",
    "Path",
    "Result",
    "Study",
    "__version__",
    "assoc",
    "associate",
    "check",
    "fit_path",
    "make_store",
    "open_genotypes",
    "read_results",
    "select",
]

# Loaded on first use: the command line must cap the threads before NumPy and polars start theirs.
_HOMES = {
    "Associations": "results",
    "Checked": "results",
    "Genotypes": "genotypes",
    "Path": "methods.fit_path",
    "Result": "results",
    "Study": "study",
    "__version__": "_core",
    "assoc": "methods.assoc",
    "associate": "methods.assoc",
    "check": "methods.check",
    "fit_path": "methods.fit_path",
    "make_store": "genotypes",
    "open_genotypes": "genotypes",
    "read_results": "results",
    "select": "methods.selection",
}


def __getattr__(name: str) -> object:
    if name == "plot":
        return import_module("raresieve.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'raresieve' has no attribute '{name}'")
    return getattr(import_module(f"raresieve.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
