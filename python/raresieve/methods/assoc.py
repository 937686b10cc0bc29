"""`assoc`: tests of one gene or one variant at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from raresieve import _core
from raresieve.cohort import Sets, joined
from raresieve.errors import InputError
from raresieve.exclusions import Reason, Reasons
from raresieve.io.shard import fingerprint
from raresieve.io.weights import read_weights
from raresieve.methods.conditioning import forced_variants
from raresieve.methods.members import find_members
from raresieve.methods.models import Regression, by_part
from raresieve.methods.nulls import as_covariates, trait_null
from raresieve.methods.runs import Fitted, run_traits
from raresieve.methods.tables import carrier_counts, variant_columns, with_odds
from raresieve.options import WEIGHTED_TESTS, AssocOptions
from raresieve.results import Associations
from raresieve.runtime import Run, log
from raresieve.sharing import Shared
from raresieve.study import Study
from raresieve.traits import Trait
from raresieve.variants import match_variants
from raresieve.weights import Floats

_DEFAULT_MAF = 0.01
_OTHER_DEFAULTS = {"granvil": 0.05, "vt": 0.05, "cmc": None}
_MEDIAN_CHI_SQUARE = _core.chi_square_of(math.log10(2))
_LEVEL = 0.05
_COLUMNS = (
    "gene",
    "mask",
    "test",
    "n_variants",
    "mac",
    "beta",
    "se",
    "log10p",
    "log10p_gc",
    "p_method",
)


class _Mask(NamedTuple):
    name: str
    #: The highest frequency that is in.
    cap: float
    #: Its bit in the words of `Members`.
    bit: int = 0


def assoc(study: Study, **options: Any) -> pl.DataFrame:
    """A row for each trait, gene, mask and test. The keywords are the fields of `AssocOptions`.

    `single` gives a row for each trait and variant. Among other tests, those rows come last.
    """
    result = associate(study, **options)
    tables = result.tables
    if len(tables) > 1:
        binary = [name for name, own in result.run["traits"].items() if "cases" in own]
        method = (
            pl.when(pl.col("trait").is_in(binary))
            .then(pl.lit("saddlepoint"))
            .otherwise(pl.lit("t"))
        )
        tables["single"] = tables["single"].with_columns(test=pl.lit("single"), p_method=method)
    return pl.concat(tables.values(), how="diagonal_relaxed")


def associate(study: Study, **options: Any) -> Associations:
    """As `assoc`, with the record of the run, and ready to be written."""
    settings = AssocOptions(**options).inheriting(study.options)
    if settings.gene_tests:
        study.require_genes()
    forced, weights = forced_variants(study, settings.condition), _own_weights(study, settings)
    tests = _Tests(study, replace(settings, weights=None), forced, weights)
    masks = len(study.genes.masks.names) if study.genes.masks else 1
    rows = study.genes.table.height * len(settings.gene_tests) * masks * max(len(settings.caps), 1)
    rows += study.genotypes.variants.height * ("single" in settings.test_names)
    finished = run_traits(study, settings, tests.fit, rows=rows)
    if isinstance(settings.weights, str | PathLike):
        finished.record["inputs"] = [*study.inputs, fingerprint(Path(settings.weights))]
    return Associations(*finished)


@dataclass(frozen=True)
class _Tests(Shared):
    study: Study
    options: AssocOptions
    forced: NDArray[np.uint32] | None
    #: For each membership.
    own_weights: Floats | None

    def fit(self, name: str, run: Run) -> Fitted:
        study, options = self.study, self.options
        with run.stage("null model", f"{name}: fitting the null model"):
            trait = study.trait(name, run)
            null = trait_null(study, trait, options.transform, run)
            if self.forced is not None:
                null = as_covariates(study, trait, null, self.forced, run)
        regression, usable = Regression(trait.cohort, null), trait.reasons == Reason.USED
        words, reasons = find_members(study, trait)
        records: list[dict[str, Any]] = []
        tables, parts, counted = {}, [], np.zeros(study.genes.table.height, dtype=bool)

        with run.stage("tests", f"{name}: testing {trait.values.size:,} samples"):
            for mask, tests, members in self._selections(trait, words, reasons):
                for test, table in self._genes(regression, trait, tests, members, run):
                    counted |= table["n_variants"].to_numpy() > 0
                    parts.append(table.with_columns(mask=pl.lit(mask.name), test=pl.lit(test)))
            if parts and not counted.any():
                log.warning("trait '%s': no gene has a variant to test; see --max-maf", name)
            parts = [_controlled(table, records, run) for table in parts]
            if parts:
                order = ["place", pl.col("test").cast(pl.Enum(options.gene_tests))]
                tables["tests"] = (
                    pl.concat(parts)
                    .sort(order, maintain_order=True)
                    .select(*_COLUMNS, pl.exclude(*_COLUMNS, "place"))
                )
            if "single" in options.test_names:
                reasons[usable & (reasons == Reason.NO_GENE)] = Reason.TOO_COMMON
                chosen = np.flatnonzero(
                    usable & (trait.maf <= max(options.caps, default=0.5))
                ).astype(np.uint32)
                reasons[chosen] = Reason.USED
                counted[study.genes.gene[reasons[study.genes.variant] == Reason.USED]] = True
                table = self._variants(regression, trait, chosen, run)
                carriers = {} if trait.cases is None else carrier_counts(trait, chosen, None, run)
                tables["single"] = with_odds(_controlled(table, records, run), carriers)

        record = {**null.record, "tests": records}
        return Fitted(trait, tables, reasons, study.genes.table["gene"].filter(~counted), record)

    def _selections(
        self, trait: Trait, words: NDArray[np.uint64], reasons: Reasons
    ) -> Iterator[tuple[_Mask, list[str], NDArray[np.bool_]]]:
        """Tests that use the same variants, with a flag for each membership. Updates `reasons`."""
        groups: dict[tuple[_Mask, bool], list[str]] = {}
        for test in self.options.gene_tests:
            for mask in self._masks(test):
                own = test in WEIGHTED_TESTS and self.own_weights is not None
                groups.setdefault((mask, own), []).append(test)
        variants = self.study.genes.variant
        for (mask, own), tests in groups.items():
            members = (words >> mask.bit & 1 > 0) & (trait.maf[variants] <= mask.cap)
            if own:
                lacking = members & ~(self._weights(trait) > 0)
                reasons[variants[lacking & (reasons[variants] != Reason.USED)]] = Reason.NO_WEIGHT
                members &= ~lacking
            reasons[variants[members]] = Reason.USED
            yield mask, tests, members

    def _masks(self, test: str) -> list[_Mask]:
        under = _OTHER_DEFAULTS.get(test, _DEFAULT_MAF)
        usual = _Mask(f"maf<{under:g}", math.nextafter(under, 0)) if under else _Mask("all", 0.5)
        caps = [_Mask(f"maf<={cap:g}", cap) for cap in self.options.caps] or [usual]
        if not (masks := self.study.genes.masks):
            return caps
        return [
            _Mask(f"{name}:{cap.name}" if caps[1:] else name, cap.cap, bit)
            for bit, name in enumerate(masks.names)
            for cap in caps
        ]

    def _genes(
        self,
        regression: Regression,
        trait: Trait,
        tests: list[str],
        members: NDArray[np.bool_],
        run: Run,
    ) -> Iterator[tuple[str, pl.DataFrame]]:
        genes, count = self.study.genes, self.study.genes.table.height
        owners, variants = genes.gene[members], genes.variant[members]
        sizes = np.bincount(owners, minlength=count)
        starts = np.cumulative_sum(sizes, include_initial=True).astype(np.uintp)
        weights = self._weights(trait)[members]
        figures, methods = np.empty((3, count, len(tests))), np.empty((count, len(tests)), np.uint8)
        for part in by_part(regression.null, variants, starts):
            sets = Sets(part.variants, part.starts, weights[part.entries])
            work = partial(_test_sets, regression, part.number, sets, tests, self.options.seed)
            *found, how = joined(run.by_range(work, len(sets)))
            figures[:, part.places], methods[part.places] = (
                np.reshape(found, (3, -1, len(tests))),
                how.reshape(-1, len(tests)),
            )
        mac = np.bincount(owners, trait.mac[variants], count).astype(int)
        shared = {
            "place": np.arange(count),
            "gene": genes.table["gene"],
            **genes.table.select("chrom", "start", "end").to_dict(),
            "n_variants": sizes,
            "mac": mac,
        }
        names = pl.Series(_core.Tester.methods())
        carriers = {} if trait.cases is None else carrier_counts(trait, variants, starts, run)
        for k, test in enumerate(tests):
            own = dict(zip(("log10p", "beta", "se"), figures[:, :, k], strict=True))
            table = pl.DataFrame(shared | own, nan_to_null=True)
            table = table.with_columns(p_method=names.gather(methods[:, k]))
            yield test, with_odds(table, carriers)

    def _variants(
        self, regression: Regression, trait: Trait, chosen: NDArray[np.uint32], run: Run
    ) -> pl.DataFrame:
        log10p, beta, se = found = np.empty((3, chosen.size))
        parts = regression.null.parts_of(chosen)
        for part in np.flatnonzero(np.bincount(parts)).tolist():
            own = parts == part if regression.null.parts else slice(None)
            listed = Sets(chosen[own], np.empty(0, np.uintp))
            work = partial(_test_variants, regression, part, listed)
            found[:, own] = joined(run.by_range(work, listed.variants.size))
        called = trait.called[chosen].astype(int)
        figures = pl.DataFrame(
            {"n": called, "beta": beta, "se": se, "log10p": log10p}, nan_to_null=True
        )
        return variant_columns(self.study, trait, chosen).hstack(figures)

    def _weights(self, trait: Trait) -> Floats:
        """For each membership. Where the gene file gives some genes none, they get the usual."""
        a, b = self.options.beta_shape
        maf = np.where(trait.maf > 0, trait.maf, 0.5)[self.study.genes.variant]
        scale = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
        usual = np.exp(scale + (a - 1) * np.log(maf) + (b - 1) * np.log1p(-maf))
        own = self.own_weights
        return np.asarray(usual if own is None else np.where(np.isnan(own), usual, own))


def _own_weights(study: Study, options: AssocOptions) -> Floats | None:
    """For each membership. The options outrank the gene file."""
    given, sites, genes = options.weights, study.genotypes.sites, study.genes
    if given is None:
        return genes.weights if options.beta == AssocOptions.beta else None
    if not isinstance(given, str | PathLike):
        weights = np.array(given, dtype=float)
        if weights.shape != (sites.height,) or not np.all(np.isfinite(weights) & (weights >= 0)):
            raise InputError(f"weights must be {sites.height} numbers of 0 or more, one a variant")
        return weights[genes.variant]
    names, values = read_weights(Path(given))
    matches = match_variants(names, sites)
    if matches.is_empty():
        raise InputError(f"{given}: names no variant of the genotypes; its first is '{names[0]}'")
    weights = np.zeros(sites.height)
    weights[matches["variant"].to_numpy()] = values.gather(matches["entry"]).to_numpy()
    return weights[genes.variant]


def _test_sets(
    regression: Regression,
    part: int,
    sets: Sets,
    tests: list[str],
    seed: int,
    first: int,
    end: int,
    run: Run,
) -> list[NDArray[Any]]:
    own = sets.variants, sets.starts[first : end + 1]
    found, how = _tester(regression, part).genes(
        run.core, own, tests, np.asarray(sets.values), seed
    )
    return [*found, how]


def _test_variants(
    regression: Regression, part: int, chosen: Sets, first: int, end: int, run: Run
) -> list[Floats]:
    return _tester(regression, part).variants(run.core, chosen.variants[first:end])[0]


def _tester(regression: Regression, part: int) -> _core.Tester:
    return _core.Tester(regression.empty(part), regression.null.part(part).raw_residual)


def _controlled(table: pl.DataFrame, records: list[dict[str, Any]], run: Run) -> pl.DataFrame:
    """Adds the evidence after genomic control, and records the inflation and the threshold."""
    evidence = table["log10p"].to_numpy()
    tested = evidence[~np.isnan(evidence)]
    inflation = (
        _core.chi_square_of(float(np.median(tested))) / _MEDIAN_CHI_SQUARE if tested.size else None
    )
    names = (
        table.select("mask", "test").row(0, named=True) if "test" in table else {"test": "single"}
    )
    threshold = math.log10(max(tested.size, 1) / _LEVEL)
    passed = int(np.sum(tested >= threshold))
    records.append(
        {
            **names,
            "tested": tested.size,
            "inflation": inflation,
            "bonferroni_log10p": threshold,
            "passed": passed,
        }
    )
    if inflation and inflation > 1:
        evidence = _core.deflate(run.core, np.ascontiguousarray(evidence), inflation)
    return table.with_columns(log10p_gc=pl.Series(evidence, nan_to_null=True))
