"""Traits like those of the two workshops, whose own data are not public."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

import raresieve as rs
from benches.accuracy import with_traits
from benches.workloads import workload
from raresieve.options import SimulateOptions
from raresieve.runtime import running
from raresieve.simulate import simulate_traits
from raresieve.variants import variant_names


@dataclass(frozen=True)
class Truth:
    #: The study with the trait.
    study: rs.Study
    genes: set[str]
    variants: set[str]


class Cohort:
    def __init__(self, name: str, people: int, region: str = "coding") -> None:
        """With at most so many people, drawn at random. `region` is for the real exomes."""
        files, options = workload(name), {"region": region} if name == "real" else {}
        study = rs.Study.from_files(
            files.genotypes, genes=files.genes, pheno=files.pheno, **options
        )
        self.joined = np.random.default_rng(1).permutation(study.genotypes.samples.height) < people
        self.study = replace(study, phenotypes=replace(study.phenotypes, joined=self.joined))
        with running(None) as run:
            trait = self.study.trait(study.traits[0], run)
        self.maf, self.names = trait.maf, variant_names(study.genotypes.sites)
        members = pl.DataFrame(
            {"gene": study.genes.table["gene"].gather(study.genes.gene), "row": study.genes.variant}
        ).with_columns(
            variant=self.names.gather(study.genes.variant), maf=self.maf[study.genes.variant]
        )
        #: `gene row variant maf` of the variants that are analysed.
        self.members = members.filter(trait.reasons[study.genes.variant] == 0)
        # A causal variant in two genes would make both causal.
        own = self.members.filter(pl.col("row").is_unique())
        rows = own.group_by("gene", maintain_order=True).agg("row")
        self.genes = {gene: np.array(variants) for gene, variants in rows.iter_rows()}

    def __str__(self) -> str:
        genes, variants = (self.members[name].n_unique() for name in ("gene", "row"))
        return f"{self.joined.sum():,} people, {variants:,} variants in {genes:,} genes"

    def within(self, low: float, high: float) -> dict[str, np.ndarray]:
        """Each gene's variants with a MAF from `low`, and under `high`."""
        inside = (self.maf >= low) & (self.maf < high)
        return {gene: rows[inside[rows]] for gene, rows in self.genes.items()}

    def values(self, variants: np.ndarray, effects: np.ndarray) -> np.ndarray:
        """The genetic values, from an effect for each copy of a minor allele."""
        copies = self.study.genotypes.to_numpy(variants.tolist())
        means = np.nanmean(copies[self.joined], axis=0)
        return np.nan_to_num(copies - means) @ np.where(means > 1, -effects, effects)

    def truth(
        self, causal: dict[str, np.ndarray], genetic: np.ndarray, replicates: int, seed: int
    ) -> Truth:
        """The mean of replicates, each with noise of variance 1 and the same covariates."""
        options = SimulateOptions(traits=replicates, signal="null", seed=seed)
        made = simulate_traits(self.study.genotypes, self.study.genes, options)
        trait = pl.DataFrame({"trait": made.traits.mean_horizontal().to_numpy() + genetic})
        variants = {self.names[int(row)] for rows in causal.values() for row in rows}
        return Truth(with_traits(self.study, trait, made.covariates), set(causal), variants)


def new_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))
