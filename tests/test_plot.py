"""`raresieve.plot`: what lands on the Axes is what the tables hold."""

import io
import subprocess
import sys

import matplotlib
import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot
from scipy import stats

import raresieve as rs
from awkward import SELECTED, SHADOW, TRAITS, awkward_files
from cohorts import row
from raresieve import plot
from raresieve.figures.genome import lay_out

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _close():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    files = awkward_files(tmp_path_factory.mktemp("awkward"))
    return rs.Study.from_files(**files, trait=[TRAITS[0]])


@pytest.fixture(scope="module")
def result(study):
    return rs.select(study)


def points(ax, legend):
    (line,) = (line for line in ax.lines if line.get_label() == legend)
    return line.get_xydata()


def close(drawn, expected):
    np.testing.assert_allclose(drawn, np.asarray(expected, float), rtol=1e-6)


def test_evidence_alone_and_given_the_others(result):
    hits, shadow = result.hits, row(result, SHADOW)
    ax = plot.manhattan(result)
    middle = (pl.col("start") + pl.col("end")) / 2
    close(points(ax, "Selected"), hits.select(middle, "log10p"))
    below = hits.select(middle, -pl.col("log10p_cond")).to_numpy()
    assert any(
        own.shape == below.shape and np.allclose(own, below)
        for own in (line.get_xydata() for line in ax.lines)
    )
    assert {text.get_text() for text in ax.texts} == {*SELECTED, SHADOW}
    ax = plot.shadows(result)
    close(points(ax, "Selected"), hits.select("log10p", "log10p_cond"))
    close(points(ax, "Shadow"), [[shadow["log10p"], shadow["log10p_cond"]]])


def test_qq_is_split_by_carriers(result):
    own = result.genes.filter(pl.col("carriers") >= 100, selected=0)["log10p_cond"]
    expected = stats.beta(np.arange(len(own)) + 1, np.arange(len(own), 0, -1)).mean()
    drawn = points(plot.qq(result, conditional=True), "100+")
    close(drawn, np.column_stack([-np.log10(expected), own.sort(descending=True)]))


def test_a_gene_and_its_carriers(result):
    drivers = result.variants.filter(gene="=cmd()", driver=1)
    common = drivers.filter(pl.col("carriers") >= 5)
    assert 0 < common.height < drivers.height
    close(points(plot.gene(result, "=cmd()"), "Driver"), common.select("pos", "beta"))
    ax = plot.gene(result, "=cmd()", withhold=False)
    close(points(ax, "Driver"), drivers.select("pos", "beta"))
    ax = plot.carriers(result, "=cmd()", withhold=False)
    means = dict(
        zip((t.get_text() for t in ax.get_xticklabels()), ax.lines[2].get_ydata(), strict=True)
    )
    close([means["None"], means["Raising"]], drivers.select("noncarrier_mean", "group_mean").row(0))


def test_shares_of_cases_have_wilsons_intervals(cohort):
    result = cohort.as_cases(0.3).select(method="sis", size=3)
    first = result.variants.filter(gene=result.selected[0]).drop_nulls("group").row(0, named=True)
    people = first["noncarriers"]
    test = stats.binomtest(round(people * first["noncarrier_mean"]), people)
    bars = plot.carriers(result, result.selected[0]).lines[1].get_ydata()
    close(bars[:2] / 100, test.proportion_ci(method="wilson"))


def test_the_steps_and_the_path(study, result):
    close(points(plot.steps(result), "Add")[:, 1], result.rounds.filter(action="add")["log10p"])
    fitted = rs.select(study, "penalized", criterion="bic")
    ax = plot.path(fitted, "criterion")
    lambdas, criterion = ax.lines[1].get_data()
    close(points(ax, "Chosen")[0, 0], lambdas[criterion.argmin()])
    assert ax.xaxis_inverted()


def test_associations(study):
    tested = rs.associate(study, tests="burden,skat,single")
    best = tested.tables["tests"].group_by("gene").agg(pl.col("log10p").max())["log10p"]
    passing = best.filter(best >= np.log10(len(best) / 0.05)).sort(descending=True)
    close(points(plot.manhattan(tested), "Over it")[:, 1], passing)
    top = tested.tables["single"].top_k(1, by="log10p").select("pos", "log10p")
    close(points(plot.manhattan(tested, test="single"), "Over it")[:1], top)
    highest = max(line.get_ydata().max() for line in plot.qq(tested, test="skat").lines)
    close(highest, tested.tables["tests"].filter(test="skat")["log10p"].max())
    with pytest.raises(rs.InputError, match=r"burden maf<0\.01; skat"):
        plot.qq(tested)


def test_methods_along_a_chromosome(study, result):
    tested = rs.associate(study, tests="skat,granvil,single")
    models = [rs.select(study, "perc", size=size) for size in (2, 6)]
    axes = plot.compare({"Tests": tested, "PeRC": models}, "chr1", causal=["NA"])
    titles = [ax.get_title("left") for ax in axes]
    assert titles == ["Tests: single variants", "Tests: genes", "PeRC"]
    middle = dict(result.genes.select("gene", (pl.col("start") + pl.col("end")) / 2).iter_rows())
    skat = tested.tables["tests"].filter(test="skat")
    close(points(axes[1], "skat")[:, 0], [middle[gene] for gene in skat["gene"]])
    for model, line in zip(models, axes[2].lines[1:], strict=True):
        close(line.get_xydata(), [(middle[gene], len(model.selected)) for gene in model.selected])
    assert {ax.lines[0].get_xdata()[0] for ax in axes} == {middle["NA"]}
    tested.tables["tests"] = tested.tables["tests"].drop("chrom", "start", "end", strict=False)
    assert len(plot.compare({"Tests": tested}, 1, study=study)) == 2
    for keywords, message in (
        ({"chrom": 1}, "positions are unknown"),
        ({"chrom": 2, "study": study}, "nothing on chromosome '2'"),
        ({"chrom": 1, "study": study, "causal": ["G99"]}, "no gene is named"),
        ({"chrom": 1, "study": study, "axes": axes}, "need 2 axes"),
    ):
        with pytest.raises(rs.InputError, match=message):
            plot.compare({"Tests": tested}, **keywords)


def test_chromosomes_lie_end_to_end_in_their_order():
    chrom = ["X", "10", "2", "2", "X", "10", None]
    layout = lay_out(pl.DataFrame({"chrom": chrom, "pos": [900, 5, 70, 800, 100, 505, None]}), "")
    assert [name for _, name in layout.axis.ticks] == ["2", "10", "X"]
    assert np.argsort(layout.x).tolist() == [2, 3, 1, 5, 4, 0, 6]
    close(layout.x[[3, 5, 0]] - layout.x[[2, 1, 4]], [730, 500, 800])


def test_dollar_signs_are_not_mathematics(tmp_path):
    result = rs.select(rs.Study.from_files(**awkward_files(tmp_path)))
    figure, axes = pyplot.subplots(3, figsize=(10, 10))
    assert plot.manhattan(result, trait=TRAITS[0], ax=axes[0]) is axes[0]
    plot.gene(result, "$x^$", trait=TRAITS[0], ax=axes[1])
    plot.shadows(result, trait=TRAITS[1], ax=axes[2])
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(picture := io.StringIO(), format="svg")
    assert ">$x^$<" in picture.getvalue()
    with pytest.raises(rs.InputError, match="`trait` must be one of"):
        plot.manhattan(result)


def test_what_cannot_be_drawn_says_why(study, result):
    for draw, message in (
        (lambda: plot.gene(result, "G0"), "'G0' was not selected"),
        (lambda: plot.path(result), "no penalized path"),
        (lambda: plot.shadows(rs.associate(study, tests="burden")), "needs a result of select"),
        (lambda: plot.qq(rs.assoc(study, tests="burden")), "select, associate or read_results"),
    ):
        with pytest.raises(rs.InputError, match=message):
            draw()


def test_the_report_does_not_load_matplotlib():
    code = "import sys, raresieve.results; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
