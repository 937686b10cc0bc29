"""Trait and covariate tables, as people save them."""

import gzip

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

import raresieve as rs
from raresieve.io.tables import read_table

SAVED = {
    "tabs": "IID\tLDL\n007\t1.5\nb\tNA\nc\t-2\n",
    "plink": "#FID IID  LDL\n1 007 1.5\n1 b nan\n 2 c\t-2 \n",
    "windows": "\ufeffiid,LDL\r\n007,1.5\r\nb,\r\n,\r\nc,-2",
    "mac": "IID,LDL\r007,1.5\rb,\rc,-2\r",
    "german": "Lipids 2026;\n\nSample ID;LDL\n007;1,5\nb;.\nc;-2\n",
    "R": '"","IID","LDL"\n"1","007",1.5\n"2","b",NA\n"3","c",-2\n',
    "id last": "LDL\teid\n1.5\t007\n\tb\n-2\tc\n",
}


@pytest.fixture
def table(tmp_path):
    def read(text, pack=bytes):
        (tmp_path / "t.txt").write_bytes(pack(text.encode()))
        return read_table(tmp_path / "t.txt")

    return read


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_every_form_reads_the_same(table, text, pack):
    read = table(text, pack)
    assert read.ids["iid"].to_list() == ["007", "b", "c"]
    assert list(read.columns) == ["LDL"]
    assert_array_equal(read.numbers(read.find("ldl"), None), [1.5, np.nan, -2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("IID LDL\n", "has a header and no rows"),
        ("a 1.5\nb 2\n", "line 1 should be a header"),
        ("IID LDL\na 1\nb\nc 2\n", "line 3 has 1 fields"),
        ("IID LDL LDL\na 1 2\n", "names the column 'LDL' twice"),
        ("IID LDL\na 1\n\nb high\n", "line 4 has 'high' in the numeric column"),
        ("IID LDL\na 1\nb inf\n", "line 3 has 'inf'"),
        ("IID;LDL\na;1,250\nb;900\n", "decimals or thousands"),
        ("IID LDL\na -7\nb -9\nc 4\n", "line 3 has -9 .* --missing-code"),
    ],
)
def test_a_fault_is_named(table, text, message):
    with pytest.raises(rs.InputError, match=rf"t\.txt: .*{message}"):
        table(text).numbers("LDL", None)


def test_minus_nine_is_missing_where_it_cannot_be_a_value(table):
    assert_array_equal(table("IID y\na 3\nb -9\n").numbers("y", None), [3, np.nan])
    assert_array_equal(table("IID y\na -8\nb -9\n").numbers("y", "NA"), [-8, -9])
    assert_array_equal(table("IID y\na -8\nb -9.0\n").numbers("y", -9), [-8, np.nan])


def test_a_workbook_with_a_title_and_numbers_for_ids(tmp_path):
    def write(*sheets):
        with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
            for rows in sheets:
                sheet = book.add_worksheet()
                for number, cells in enumerate(rows, 1):
                    sheet.write_row(number, 1, cells)
        return read_table(tmp_path / "t.xlsx")

    rows = [
        ["Lipids"],
        [],
        ["eid", "LDL", "case"],
        [1000001, 1.234567890123e-12, True],
        [],
        ["007", None, False],
    ]
    read = write(rows, [])
    assert read.ids["iid"].to_list() == ["1000001", "007"]
    assert_array_equal(read.numbers("LDL", None), [1.234567890123e-12, np.nan])
    assert_array_equal(read.numbers("case", None), [1, 0])
    with pytest.raises(rs.InputError, match="line 8 has 'high'"):
        write([*rows, ["c", "high", True]]).numbers("LDL", None)
    with pytest.raises(rs.InputError, match="has several sheets"):
        write(rows, rows)


def test_parquet(tmp_path):
    columns = {
        "LDL": [0.1 + 0.2, None, np.nan],
        "eid": [1.0, 2.0, 3.0],
        "site": ["a", None, "b"],
        "x": [[1], [], []],
    }
    pl.DataFrame(columns).write_parquet(tmp_path / "t.parquet")
    read = read_table(tmp_path / "t.parquet")
    assert read.ids["iid"].to_list() == ["1", "2", "3"]
    assert_array_equal(read.numbers("LDL", None), [0.1 + 0.2, np.nan, np.nan])
    assert read.cells("site").to_list() == ["a", None, "b"]
    with pytest.raises(rs.InputError, match="'x' is not numbers or text"):
        read.cells("x")


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_file_that_is_not_what_its_name_says(name, tmp_path):
    (tmp_path / name).write_text("IID LDL\na 1\n")
    with pytest.raises(rs.InputError, match=name):
        read_table(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.fam", "f a 0 0 1 1.5\nf b 0 0 2 -9\n"),
        ("a.psam", "#IID SEX y\na 1 1.5\nb 2 NA\n"),
        ("a.sample", "ID_1 ID_2 missing sex y\n0 0 0 D P\nf a 0 1 1.5\nf b 0 2 NA\n"),
    ],
)
def test_traits_in_the_sample_files_of_genotypes(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    read = read_table(tmp_path / name)
    (trait,) = read.data
    assert read.ids["iid"].to_list() == ["a", "b"]
    assert_array_equal(read.numbers(trait, None), [1.5, np.nan])
    assert_array_equal(read.numbers(read.find("sex"), None), [1, 2])
