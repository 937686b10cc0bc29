"""Trait and covariate tables, as people save them."""

import gzip

import numpy as np
import pytest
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
