"""Genes, labels and masks, from whichever files give them."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from raresieve import consequences
from raresieve.errors import InputError
from raresieve.genes import Genes, index_genes, no_match, placed
from raresieve.genotypes import Genotypes
from raresieve.io.gene_files import read_genes
from raresieve.io.gene_regions import GeneRegions
from raresieve.io.gene_sets import GeneSets, read_annotations
from raresieve.io.mask_files import read_masks
from raresieve.io.text import require_file
from raresieve.io.vcf import is_vcf, read_sites
from raresieve.masks import build_masks
from raresieve.options import StudyOptions
from raresieve.runtime import Run
from raresieve.variants import variant_names


class AnnotationFiles:
    """Parsed before the genotypes are read, so that a fault in them shows at once."""

    def __init__(self, genes: Path | None, options: StudyOptions) -> None:
        self.region = options.region
        self.masks = None if options.masks is None else read_masks(options.masks)
        # A VCF waits, since it may be one of the genotype files.
        self.genes: GeneSets | GeneRegions | Path | None = genes
        self.labels: GeneSets | Path | None = (
            Path(options.annotations) if options.annotations else None
        )
        if genes and not is_vcf(genes):
            self.genes = read_genes(genes, options.region)
        if isinstance(self.labels, Path) and not is_vcf(self.labels):
            self.labels = read_annotations(self.labels)

    def index(self, genotypes: Genotypes, run: Run, given: Genes | None = None) -> Genes:
        """Without a gene file, the genes are those of the labels."""
        sites, genes, labels = genotypes.sites, self.genes, self.labels
        own = _own_consequences(genotypes) if "consequences" in sites else None
        if genes is None and given is None:
            genes = labels or own
        if genes is None and given is None:
            if self.masks:
                raise InputError("--masks needs --annotations, or a VCF with CSQ or ANN")
            return Genes.none()
        if given is not None:
            index = given
        elif isinstance(genes, Path) or genes is own:
            found = _consequences(genes, genotypes, run) if isinstance(genes, Path) else own
            assert found
            index = self._by_consequence(found, sites, required=genes is not own)
        elif isinstance(genes, GeneSets) and "gene" not in genes.members:
            raise InputError(f"{genes.path}: names no genes, so --genes is needed too")
        else:
            assert genes
            index = index_genes(genes, sites)

        source = _consequences(labels, genotypes, run) if isinstance(labels, Path) else labels
        if source is None and index.labels is None and self.masks:
            source = own
        if source is not None:
            index = index.labelled_by(placed(source, sites))
            if index.labels is not None and index.labels.is_empty():
                raise no_match(source, sites)
        return self._masked(index)

    def _by_consequence(self, found: GeneSets, sites: pl.DataFrame, *, required: bool) -> Genes:
        """With masks, they alone choose among the consequences."""
        if self.region == "perc":
            raise InputError("--region perc needs a gene file with coordinates")
        label = pl.col("label")
        inside = found.members.filter(~label.is_in(consequences.BESIDE))
        kept = inside if self.region == "span" else inside.filter(label.is_in(consequences.CODING))
        kept = found.members if self.masks else kept
        others = inside.join(kept, "gene", "anti")["gene"].unique(maintain_order=True)
        if kept.is_empty() and not required:
            return Genes.none()
        return index_genes(GeneSets(found.path, kept, (("no coding variant", others),)), sites)

    def _masked(self, genes: Genes) -> Genes:
        definitions = self.masks
        if definitions is None and not isinstance(self.labels, GeneSets):
            return genes
        if genes.labels is None:
            raise InputError(
                "--masks needs labels: --annotations, a SAIGE group file with anno lines, or a "
                "VCF with CSQ or ANN"
            )
        if definitions is None:
            definitions = {"labelled": genes.labels["label"].unique().to_list()}
        return replace(genes, masks=build_masks(definitions, genes.labels, genes.variant.size))


def _own_consequences(genotypes: Genotypes) -> GeneSets:
    entries = consequences.most_severe(genotypes.sites["consequences"])
    names = variant_names(genotypes.sites).gather(entries["row"])
    return GeneSets(Path(genotypes.roster.source), entries.with_columns(variant=names))


def _consequences(path: Path, genotypes: Genotypes, run: Run) -> GeneSets:
    """One of the genotype files stands for all of them."""
    require_file(path)
    is_own = path.resolve() in (Path(source["path"]).resolve() for source in genotypes.sources)
    if is_own and "consequences" in genotypes.sites:
        return _own_consequences(genotypes)
    if "consequences" not in (sites := read_sites(path, run)):
        raise InputError(f"{path}: has no CSQ or ANN that its header describes; run VEP or SnpEff")
    entries = consequences.most_severe(sites["consequences"])
    names = variant_names(sites.with_columns(id=pl.lit("."))).gather(entries["row"])
    return GeneSets(path, entries.drop("row").with_columns(variant=names))
