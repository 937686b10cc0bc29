"""Sequence Ontology terms, as VEP and SnpEff write them, and the classes that masks can name."""

import polars as pl

_LOSS = (
    "transcript_ablation",
    "exon_loss_variant",
    "splice_acceptor_variant",
    "splice_donor_variant",
    "stop_gained",
    "frameshift_variant",
)
_OTHER_CHANGES = (
    "stop_lost",
    "start_lost",
    "disruptive_inframe_insertion",
    "disruptive_inframe_deletion",
    "conservative_inframe_insertion",
    "conservative_inframe_deletion",
    "inframe_insertion",
    "inframe_deletion",
    "missense_variant",
    "protein_altering_variant",
    "initiator_codon_variant",
)
_SILENT = ("start_retained_variant", "stop_retained_variant", "synonymous_variant")
CODING = (
    *_LOSS,
    *_OTHER_CHANGES,
    *_SILENT,
    "incomplete_terminal_codon_variant",
    "coding_sequence_variant",
)
NON_CODING = "non_coding_transcript_variant"
BESIDE = (
    "upstream_gene_variant",
    "downstream_gene_variant",
    "intergenic_region",
    "intergenic_variant",
)
# The most severe first. Any other term ranks at None.
_SEVERITY = (
    *CODING,
    "splice_donor_5th_base_variant",
    "splice_region_variant",
    "5_prime_UTR_variant",
    "3_prime_UTR_variant",
    None,
    "intron_variant",
    NON_CODING,
    *BESIDE,
)

_LOF = {*_LOSS, "lof", "plof", "nonsense", "stopgain", "frameshift", "splicing"}
_MISSENSE = {"missense_variant", "missense", "nonsynonymous snv"}
_NONSYNONYMOUS = {
    *_LOF,
    *_MISSENSE,
    *_OTHER_CHANGES,
    "stoploss",
    "startloss",
    "nonframeshift",
    "inframe",
}
_SYNONYMOUS = {*_SILENT, "synonymous"}
#: In lower case, with the words that other annotators use.
CLASSES = {
    "lof": _LOF,
    "missense": _MISSENSE,
    "nonsynonymous": _NONSYNONYMOUS,
    "synonymous": _SYNONYMOUS,
    "coding": {*CODING, *_NONSYNONYMOUS, *_SYNONYMOUS},
}


def most_severe(consequences: pl.Series) -> pl.DataFrame:
    """`row`, `gene` and `label`, from the core's `gene|terms|biotype` entries for each variant."""
    entries = consequences.str.split(",").to_frame("entry").with_row_index("row").explode("entry")
    parts = entries["entry"].str.splitn("|", 2).struct.rename_fields(["gene", "effect"])
    entries = entries.hstack(parts.struct.unnest()).drop_nulls()
    labels = {effect: _label(*effect.split("|")) for effect in entries["effect"].unique()}
    table = pl.DataFrame(
        [(effect, label, _rank(label)) for effect, label in labels.items()],
        {"effect": pl.String, "label": pl.String, "rank": pl.Int64},
        orient="row",
    )
    ranked = entries.join(table, "effect").sort("row", "gene", "rank", "label")
    return ranked.unique(["row", "gene"], keep="first", maintain_order=True).select(
        "row", "gene", "label"
    )


def _rank(term: str) -> int:
    return _SEVERITY.index(term if term in _SEVERITY else None)


def _label(terms: str, biotype: str) -> str:
    """A splice site of a transcript that makes no protein is no loss of function."""
    own = terms.replace("+", "&").split("&")
    term = min(own, key=_rank)
    makes_protein = biotype.lower() in ("", "coding", "protein_coding") or biotype.endswith("_gene")
    non_coding = not makes_protein or any(t.startswith(("non_coding", "NMD_")) for t in own)
    return NON_CODING if non_coding and term not in BESIDE else term
