"""The methods paragraph. It quotes only numbers and fixed choices: other options may hold IDs."""

import re
from collections.abc import Iterator
from typing import Any

from raresieve.options import split_numbers
from raresieve.report.markup import Content, listed, tag

_REFERENCES = {
    "acat": "Liu Y, Chen S, Li Z, et al. Am J Hum Genet 104:410-421, 2019.",
    "calpha": "Neale BM, Rivas MA, Voight BF, et al. PLoS Genet 7:e1001322, 2011.",
    "cast": "Morgenthaler S, Thilly WG. Mutat Res 615:28-56, 2007.",
    "cmc": "Li B, Leal SM. Am J Hum Genet 83:311-321, 2008.",
    "composite-mcp": "Breheny P, Huang J. Stat Interface 2:369-380, 2009.",
    "elastic-net": "Zou H, Hastie T. J R Stat Soc B 67:301-320, 2005.",
    "gel": "Breheny P. Biometrics 71:731-740, 2015.",
    "granvil": "Morris AP, Zeggini E. Genet Epidemiol 34:188-193, 2010.",
    "group-lasso": "Yuan M, Lin Y. J R Stat Soc B 68:49-67, 2006.",
    "group-mcp": "Breheny P, Huang J. Stat Comput 25:173-187, 2015.",
    "group-scad": "Breheny P, Huang J. Stat Comput 25:173-187, 2015.",
    "isis": "Niu YS, Hao N, An L. BMC Proc 5(Suppl 9):S108, 2011.",
    "lasso": "Tibshirani R. J R Stat Soc B 58:267-288, 1996.",
    "perc": "Ayers KL, Cordell HJ. BMC Proc 8(Suppl 1):S43, 2014.",
    "skat": "Wu MC, Lee S, Cai T, et al. Am J Hum Genet 89:82-93, 2011.",
    "skato": "Lee S, Wu MC, Lin X. Biostatistics 13:762-775, 2012.",
    "sparse-group-lasso": "Zhou H, Sehl ME, et al. Bioinformatics 26:2375-2382, 2010.",
    "vt": "Price AL, Kryukov GV, de Bakker PI, et al. Am J Hum Genet 86:832-838, 2010.",
    "wss": "Madsen BE, Browning SR. PLoS Genet 5:e1000384, 2009.",
}
_TESTS = {
    "burden": "a weighted burden test",
    "skat": "SKAT [skat]",
    "skato": "SKAT-O [skato]",
    "acatv": "ACAT-V [acat]",
    "acato": "ACAT-O [acat]",
    "calpha": "C-alpha [calpha]",
    "skat-mb": "SKAT [skat] with Madsen and Browning's weights [wss]",
    "cast": "CAST [cast]",
    "granvil": "GRANVIL [granvil]",
    "vt": "the variable threshold test [vt]",
    "cmc": "CMC [cmc]",
    "wss": "the weighted sum test [wss]",
}
_CRITERIA = {
    "perm": "as that at which 5% of null residuals let any gene in",
    "cv": "by ten-fold cross-validation",
}


def methods(run: dict[str, Any]) -> Content:
    options = run["options"]
    records = [record for record in run["traits"].values() if "failed" not in record]
    analysis = _selection(options) if "method" in options else _association(options, records)
    text = " ".join(
        [
            f"The data were analysed with raresieve {run['version']}.",
            *_model(options, records),
            *analysis,
        ]
    )
    cited: list[str] = []

    def cite(key: re.Match[str]) -> str:
        if _REFERENCES[key[1]] not in cited:
            cited.append(_REFERENCES[key[1]])
        return f"[{cited.index(_REFERENCES[key[1]]) + 1}]"

    paragraph = tag("p", re.sub(r"\[([a-z-]+)\]", cite, text))
    return paragraph, tag("ol", (tag("li", reference) for reference in cited), class_="note")


def _model(options: dict[str, Any], records: list[dict[str, Any]]) -> Iterator[str]:
    quality = options.get("min_info")
    yield (
        f"Variants with over {100 * options['max_missing']:g}% of calls missing"
        + (f" or an imputation r² under {quality:g}" if quality else "")
        + " were left out, and other missing calls took the variant's mean."
    )
    sizes = sorted({record["counts"]["covariates"]["used"] for record in records})
    covariates = " to ".join(map(str, dict.fromkeys([sizes[0], sizes[-1]])))
    covariates += " covariate" if sizes == [1] else " covariates"
    if pcs := options.get("pcs"):
        covariates += f" ({pcs} of them principal components of the genotypes)"
    if options.get("repeated"):
        yield "A person's trait was their mean residual over their visits."
    if any("cases" not in record for record in records):
        ranks = ", and the residuals were rank-normalised" * (options["transform"] == "rint")
        yield f"Quantitative traits were regressed on {covariates}{ranks}."
    if any(record.get("weighted") for record in records):
        yield "Where a trait's spread depended on the covariates, samples were weighted for it."
    if any("cases" in record for record in records):
        yield (
            f"Binary traits were fitted by logistic regression on {covariates}, and score tests "
            "were corrected by a saddlepoint approximation."
        )
    if options.get("kinship") is not None:
        yield "Relatedness was modelled as a random effect with the given kinship matrix."
    elif options.get("loco"):
        yield "Traits were adjusted for leave-one-chromosome-out polygenic predictions."
    else:
        yield "Samples were taken to be unrelated."
    if options["condition"] not in ("auto", "none"):
        yield "The analysis was conditional on a given list of variants or genes."


def _selection(options: dict[str, Any]) -> Iterator[str]:
    yield (
        "A gene's p-value is the Cauchy combination [acat] of a burden test, SKAT [skat] and "
        "ACAT-V on its variants with MAF under 1%, and of ACAT-V on any commoner ones."
    )
    if caps := split_numbers(options["max_maf"]):
        yield f"Variants counted up to a MAF of {listed([f'{cap:g}' for cap in caps])}."
    if options.get("masks"):
        yield "The p-value was combined over masks of variant labels."
    method = options["method"]
    if method == "sieve":
        yield (
            "Genes were selected jointly, at a false discovery rate of "
            f"{100 * options['fdr']:g}% for each trait, by screening all genes given the model and "
            "then adding, deleting and swapping genes, in the manner of group ISIS [isis]."
        )
        if options["condition"] == "auto":
            yield "Any other variants with 20 or more minor alleles competed as single terms."
        return
    penalty = f"the {options['penalty']} penalty [{options['penalty']}]"
    screen = f"[isis], with up to {options['per_gene']} variants a gene"
    ratio = ":".join(f"{part:g}" for part in split_numbers(options["ratio"]))
    how = {
        "sis": f"group SIS {screen}",
        "isis1": f"procedure 1 of group ISIS {screen}",
        "isis2": f"procedure 2 of group ISIS {screen}, {options['per_round']} genes a round "
        f"and {penalty}",
        "penalized": f"regression on all genes with {penalty}",
        "perc": f"PeRC [perc], collapsing variants with MAF under {options['tau']:g}, with "
        f"penalties in the ratio {ratio}",
    }
    yield f"Genes were selected by {how[method]}."
    if method not in ("sis", "isis1"):
        criterion = _CRITERIA.get(options["criterion"], f"by {options['criterion'].upper()}")
        rule = f"to give {options['size']} genes" if options["size"] else criterion
        yield f"The penalty's strength was chosen {rule}."
    yield "This method does not control a false discovery rate."


def _association(options: dict[str, Any], records: list[dict[str, Any]]) -> Iterator[str]:
    tests = dict.fromkeys(test["test"] for record in records for test in record["tests"])
    if named := [_TESTS[test] for test in tests if test != "single"]:
        yield f"Each gene was tested by {listed(named)}, on the masks in the tables."
    if "single" in tests:
        yield "Each variant was tested by itself, under an additive model."
    yield (
        "Thresholds are Bonferroni's at 5%, for each trait, mask and test. The inflation is the "
        "median chi-square over its expectation."
    )
