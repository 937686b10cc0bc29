"""`report.html`, the command `report`, and results in a notebook."""

import html
import json
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl
import pytest

import raresieve as rs
from awkward import SELECTED, SHADOW, TRAITS, awkward_files
from cohorts import cohort_with_signals, write_rows
from raresieve.figures.chart import Axis, Chart, Points
from raresieve.report import MAX_SECTIONS, page
from raresieve.report.markup import p_value
from raresieve.report.svg import svg

OLD = Path(__file__).parent / "fixtures/results_v1"
# Runs beside the report, which allows no script of its own.
PROBE = """<meta charset="utf-8"><iframe width="1100" srcdoc="{page}" onload="
const inner = this.contentDocument, all = s => [...inner.querySelectorAll(s)];
const outside = text => {{
  const a = text.getBoundingClientRect(), b = text.ownerSVGElement.getBoundingClientRect();
  return Math.max(b.left - a.left, a.right - b.right, b.top - a.top, a.bottom - b.bottom) > 1
}};
const seen = {{
  tags: [...new Set(all('*').map(e => e.localName))],
  cells: all('td').map(e => e.innerText),
  headings: all('h2').map(e => e.innerText),
  labels: all('svg text').map(e => e.textContent),
  cut: all('svg text').filter(outside).map(e => e.textContent),
  empty: all('svg').filter(e => e.getBoundingClientRect().height < 100).length,
  links: all('[href], [src]').map(e => e.getAttribute('href') ?? e.getAttribute('src')),
  requests: this.contentWindow.performance.getEntriesByType('resource').length,
  overflow: inner.documentElement.scrollWidth - inner.documentElement.clientWidth,
}};
document.body.textContent = 'SEEN' + encodeURIComponent(JSON.stringify(seen))
"></iframe>"""


def report(result):
    return page(result.tables, result.excluded, result.run)


def words(text):
    return html.unescape(re.sub(r"<[^>]*>", " ", text))


@pytest.fixture
def browse(tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")

    def run(text):
        probe = tmp_path / "probe.html"
        probe.write_text(PROBE.format(page=html.escape(text)), encoding="utf-8")
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        flags = ["--headless", "--no-sandbox", f"--user-data-dir={tmp_path / 'profile'}", *offline]
        line = ["chromium", *flags, "--dump-dom", probe.as_uri()]
        done = subprocess.run(line, capture_output=True, text=True, check=True, timeout=120)
        return json.loads(unquote(re.search(r"<body>SEEN([^<]*)", done.stdout)[1]))

    return run


@pytest.mark.parametrize("analyse", [rs.select, rs.associate])
def test_a_browser_shows_names_as_text_and_asks_for_nothing(analyse, browse, tmp_path):
    seen = browse(report(analyse(rs.Study.from_files(**awkward_files(tmp_path)))))
    assert {*SELECTED, SHADOW, *TRAITS} <= set(seen["cells"])
    assert set(seen["labels"]) >= SELECTED
    assert seen["headings"][:2] == list(TRAITS)
    assert not {"b", "i", "script"} & set(seen["tags"])
    assert seen["links"] == ["data:,", "#trait-0", "#trait-1"]
    assert (seen["requests"], seen["overflow"], seen["empty"], seen["cut"]) == (0, 0, 0, [])


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    ("options", "phrases"),
    [
        ({"fdr": 0.1}, ["discovery rate of 10%", "the steps of the search", "in carriers of G3"]),
        ({"method": "sis", "size": 3}, ["group SIS [3]", "Score (RSS/df)"]),
        ({"method": "isis1", "size": 3}, ["procedure 1", "Niu YS"]),
        ({"method": "isis2", "criterion": "bic"}, ["chosen by BIC", "Criterion", "Breheny P"]),
        ({"method": "penalized"}, ["group-lasso penalty [3]", "Genes in the model"]),
        ({"method": "perc", "size": 3}, ["to give 3 genes", "Ayers KL"]),
    ],
)
def test_each_method_has_its_paragraph_and_figures(options, phrases, binary, cohort):
    text = report((cohort.as_cases(0.3) if binary else cohort).select(**options))
    if binary:
        phrases = [*(own for own in phrases if "G3" not in own), "logistic", "240 / 560"]
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert not re.search(r"\bnan\b|\binf\b", text)


def test_the_tables_hold_the_results(files):
    result = rs.select(rs.Study.from_files(**files))
    text = words(report(result)).replace("\N{MINUS SIGN}", "-")
    for hit in result.hits.iter_rows(named=True):
        cells = re.search(rf"{hit['gene']}\s+\S+ (\d+) (\d+) (\S+) (\S+)", text).groups()
        expected = (
            hit["n_variants"],
            hit["carriers"],
            10 ** -hit["log10p"],
            10 ** -hit["log10p_cond"],
        )
        assert list(map(float, cells)) == pytest.approx(expected, rel=0.05, abs=0)
    top = result.variants.filter(driver=1).sort("mac").row(-1, named=True)
    assert f"{top['beta']:.3g} ({top['beta'] - 1.96 * top['se']:.3g} to" in text


@pytest.mark.parametrize(
    ("log10p", "text"),
    [(0, "1.0"), (2, "0.010"), (5, "1.0e-5"), (5.001, "1.0e-5"), (999.7, "2.0e-1000")],
)
def test_p_values(log10p, text):
    assert p_value(log10p).replace("\N{MINUS SIGN}", "-") == text


@pytest.mark.parametrize("folder", ["select", "assoc"])
def test_the_command_draws_a_folder_of_an_earlier_version(folder, command, tmp_path):
    copy = shutil.copytree(OLD / folder, tmp_path / "result")
    assert command("report", "result").stdout.strip() == str(Path("result/report.html"))
    text = (copy / "report.html").read_text(encoding="utf-8")
    assert {"=cmd()", "NA", "Größe→β", SHADOW, *TRAITS} <= set(words(text).split())
    assert "'=" not in text
    assert all(
        own.read_bytes() == (copy / own.name).read_bytes() for own in (OLD / folder).iterdir()
    )


@pytest.mark.parametrize("analyse", [rs.select, rs.associate])
def test_the_command_redraws_the_same_page(analyse, command, tmp_path):
    analyse(rs.Study.from_files(**awkward_files(tmp_path))).write(tmp_path / "result")
    first = (path := tmp_path / "result/report.html").read_bytes()
    path.write_text("stale")
    command("report", "result")
    assert path.read_bytes() == first


def test_the_command_refuses_what_it_cannot_draw(cohort, command, tmp_path):
    rs.check(cohort.study()).write(tmp_path / "checked")
    assert "written by check" in command("report", "checked", status=2).stderr
    assert "has no run.json" in command("report", "absent", status=2).stderr
    assert not (tmp_path / "absent").exists()
    command("report", OLD / "select", out="other")
    assert "--overwrite" in command("report", OLD / "select", out="other", status=2).stderr


def test_no_id_or_path_is_in_the_page(cohort, tmp_path):
    (folder := tmp_path / "P5").mkdir()
    files = cohort.write(folder)
    alone = [int(own == "P7") for own in cohort.ids]
    write_rows(
        files["pheno"],
        [("IID", "LDL", "rare"), *zip(cohort.ids, cohort.y, alone, strict=True)][:-3],
    )
    # The levels of a covariate are IDs, and one of them separates the second trait.
    household = np.resize(["P1", "P2", "P3"], 800)
    household[7] = "P7"
    write_rows(files["covar"], [("IID", "household"), *zip(cohort.ids, household, strict=True)])
    study = rs.Study.from_files(**files, remove=["P11", "P12"])
    result = rs.select(study)
    assert "p7" in result.run["traits"]["rare"]["failed"]
    tested = rs.associate(study, tests="skat,single")
    for text in (
        report(result),
        report(tested),
        *(r._repr_html_() for r in (result, tested, rs.check(study))),
    ):
        assert "rare was not fitted" in text
        assert not re.search(r"[Pp]\d\b|pheno|calls\.vcf", text)
    assert "not in the trait table (3)" in report(result)


def scrambled(table, rows, columns):
    changed = [
        pl.when(rows).then(pl.col(c) * 2 + 1).otherwise(c).alias(c) for c in columns if c in table
    ]
    assert not table.with_columns(changed).equals(table)
    return table.with_columns(changed)


@pytest.mark.parametrize("binary", [False, True])
def test_what_rests_on_few_people_does_not_reach_the_page(binary):
    cohort = cohort_with_signals(1, samples=800, genes=24)
    cohort.add_variant("G3", [1, 2, 3], effect=6)
    lone = cohort.add_variant("G3", [4], effect=9)
    cohort.add_variant("ONE", [5], effect=-9)
    cohort.calls[5, -1] = 2
    study = (cohort.as_cases(0.3) if binary else cohort).study()
    options = {"method": "sis", "size": 25} if binary else {"transform": "none"}
    result, tested = rs.select(study, **options), rs.associate(study, tests="burden,single")
    assert "ONE" in result.selected
    effects = ["beta", "se", "odds_ratio", "or_low", "or_high"]
    people, group = pl.col("carriers"), pl.col("group_carriers")

    variants = scrambled(result.variants, people < 5, effects)
    variants = scrambled(variants, group < 5, ["group_mean"])
    genes = scrambled(result.genes, people == 1, ["log10p", "log10p_cond"])
    run = json.loads(json.dumps(result.run))
    (step,) = (
        step for own in run["traits"].values() for step in own["steps"] if step["term"] == "ONE"
    )
    step.update(log10p=77.0, score=0.1)
    text = report(result)
    assert report(replace(result, genes=genes, variants=variants, run=run)) == text
    assert f"<td>{lone}<" not in text
    assert report(replace(result, variants=scrambled(variants, people >= 5, effects))) != text

    single = scrambled(tested.tables["single"], pl.col("mac") < 5, effects)
    single = single.with_columns(log10p=pl.when(mac=1).then(0.0).otherwise("log10p"))
    pages = report(tested), report(replace(tested, tables={**tested.tables, "single": single}))
    # Only the number of those that pass is told.
    assert len({re.sub(r'<p class="note">Rows of single[^<]*</p>', "", own) for own in pages}) == 1


def test_a_mean_that_would_leave_one_person_is_withheld():
    cohort = cohort_with_signals(1, samples=800, genes=24)
    cohort.add_variant("NEW", range(7), effect=5)
    assert "in carriers of NEW" in report(cohort.select(transform="none"))
    cohort.add_variant("NEW", [7], effect=9)
    result = cohort.select(transform="none")
    assert result.variants.filter(gene="NEW")["group_carriers"].to_list() == [8, 8]
    assert "in carriers of NEW" not in report(result)


def test_many_traits_and_genes_make_a_small_page(cohort):
    result, rng = cohort.select(), np.random.default_rng(0)
    (record,) = result.run["traits"].values()
    place = np.arange(18_000)
    noise = pl.DataFrame({"gene": place.astype(str), "chrom": (place // 820 + 1).astype(str)})
    noise = noise.with_columns(
        start=place, end=place, mac=50, carriers=rng.integers(2, 300, place.size), selected=0
    )
    noise = noise.with_columns(
        log10p=rng.exponential(0.43, place.size), log10p_cond=rng.exponential(0.43, place.size)
    )
    genes = pl.concat([result.genes, noise], how="diagonal_relaxed")
    traits = {f"t{k}": record for k in range(MAX_SECTIONS + 5)}
    tables = {
        name: pl.concat(table.with_columns(trait=pl.lit(trait)) for trait in traits)
        for name, table in (("genes", genes), ("variants", result.variants))
    }
    text = page(tables, result.excluded, {**result.run, "traits": traits})
    assert len(text) < 4e6
    assert text.count("<section") == MAX_SECTIONS
    assert set(traits) < set(words(text).split())


def test_crowded_points_cover_their_own_cells_and_no_others():
    x, y = np.random.default_rng(0).beta(1, 5, (2, 50_000))
    x[0], y[0] = 1, 1
    axis = Axis("", 0, 1, [])
    # The panel is 200 by 100 pixels.
    text = svg(Chart("", axis, axis, [Points(x, y, "red")]), 242, 164, grain=2)
    drawn, across, down = set(), 0, 0
    for right, lower, length in np.array(re.findall(r"m(\S+) (\S+?)v(\d+)", text), int).tolist():
        across, down = across + right, down + lower + length
        drawn |= {(across, down - k) for k in range(0, length + 1, 2)}
    assert drawn == {
        (2 * round(100 * a), 2 * round(50 - 50 * b)) for a, b in zip(x, y, strict=True)
    }


def test_results_show_in_a_notebook(cohort):
    study = cohort.study()
    for result in rs.select(study), rs.associate(study, tests="skat"):
        shown = result._repr_html_()
        assert {"G3", "G11", "G20"} < set(words(shown).split())
        assert "<svg" in shown
        assert "<style" not in shown
    assert "monomorphic" in rs.check(study)._repr_html_()
    assert "&lt;/script&gt;&lt;b&gt;" in rs.read_results(OLD / "select")._repr_html_()
