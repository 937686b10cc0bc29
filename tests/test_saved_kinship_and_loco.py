"""Kinship and LOCO files as people save and type them."""

import numpy as np
import pytest
from scipy import sparse

import raresieve as rs
from raresieve.io.kinship_files import read_kinship
from raresieve.io.loco import read_prediction_list, read_predictions

# Two parents and their child.
TRIO = [[1, 0, 0.5], [0, 1, 0.5], [0.5, 0.5, 1]]
SQUARE = "1 0 0.5\n0 1 0.5\n0.5 0.5 1\n"
WIDE = "ID," + ",".join("abcdefgh") + "\n" + "".join(f"{i}{',0' * 8}\n" for i in "abcdefgX")


def write(folder, files):
    """Returns the first."""
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder / next(iter(files))


@pytest.mark.parametrize(
    "files",
    [
        {"k.csv": "Kinship,,,\n,,,\n,1,2,3\n1,1,0,0.5\n2,0,1,0.5\n3,0.5,0.5,1\n"},
        {"k.csv": "sep=;\nID;1;2;3\n1;1;0;0,5\n2;0;1;0,5\n3;0,5;0,5;1\n"},
        {"k.csv": "ID,1,2,3\n3,0.5,0.5,1\n1,1,0,0.5\n2,0,1,0.5\n"},
        {"k.csv": "ID,1,2,3\n1,1,,\n2,0,1,\n3,0.5,0.5,1\n"},
        {"k.txt": "# made in May\n1 2 3\n" + SQUARE},
        {"k.tsv": ("1 2 3\n" + SQUARE).replace("\n", " \n").replace(" ", "\t")},
        {"k.rel": SQUARE, "k.rel.id": "FID IID\nf 1\nf 2\nf 3\n"},
        {"k.rel": SQUARE, "k.rel.id": "#IID SID\n1 a\n2 a\n3 a\n"},
        {"k.csv": "Kinship;;\nID1;ID2;Kinship\n1;3;0,25\n2;3;0,25\n"},
        {
            "k.kin": "ID1 ID2 Kinship\n1 3 .25\n",
            "k.kin0": "# May\nID1 ID2 Kinship\n2 3 .25\n1 2 0\n",
        },
        {"K.FAM": "# made in May by us\nf 1 0 0 1 -9\nf 2 0 0 2 -9\nf 3 1 2 1 -9\n"},
        {"p.csv": "id,dadid,momid\n1,,\n2,,\n3,1.0,2.0\n"},
        {"p.csv": "Father,,\nID,Father,Mother\n1,0,0\n2,0,0\n3,1,2\n"},
        *(
            {"p.csv": f"ID,Father,Mother\n1,{code},{code}\n2,{code},{code}\n3,1,2\n"}
            for code in ("N/A", "#N/A", "NaN", "-", "Unknown", "NULL", "0.0")
        ),
    ],
    ids=str,
)
def test_forms_of_one_kinship(tmp_path, files):
    ids, matrix, *_ = read_kinship(write(tmp_path, files))
    order = ids["iid"].arg_sort().to_numpy()
    assert ids["iid"].sort().to_list() == ["1", "2", "3"]
    assert sparse.csr_array(matrix).toarray()[np.ix_(order, order)].tolist() == TRIO


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"p.csv": "ID,Father,Mother\n1,?,?\n2,?,?\n"}, "line 2 has '.' as both parents; write 0"),
        ({"p.csv": "FID,IID,PAT,MAT\nf,1,0,0\nTotal,,,\n"}, "line 3 has no ID in column 2"),
        ({"k.kin0": "ID1,ID2,Kinship\n1,3,0.25\nTotal,,0.25\n"}, "line 3 has no ID in column 2"),
        ({"k.genome": "FID1 IID1 FID2 IID2 PI_HAT\nf 1 f 3 0.5\n"}, "ID1, ID2 and Kinship"),
        ({"k.csv": "ID,1,2\n1,1,0\n2,,1\n"}, "line 3 has 1 entries, where a square matrix of 2"),
        ({"k.csv": "ID,1,2\n1,1,0\n2,NA,1\n"}, "line 3 has the entry 'NA'"),
        ({"k.csv": WIDE}, "line 9 is for 'X', which is not an ID in the first line"),
        ({"k.rel": SQUARE, "k.rel.id": "1\n2\n"}, "has 3 rows, so is not a square matrix of 2"),
        ({"k.rel": SQUARE, "k.rel.id": "f,1\nf,\nf,3\n"}, "line 2 has no ID in column 2"),
    ],
)
def test_a_kinship_that_cannot_be_read_names_the_cause(tmp_path, files, message):
    with pytest.raises(rs.InputError, match=message):
        read_kinship(write(tmp_path, files))


@pytest.mark.parametrize(
    "listing", ['"LDL" "my fit.loco"\r\n', "# May\nLDL C:\\fits\\my fit.loco", "LDL\tmy fit.loco "]
)
def test_predictions_with_quotes_comments_and_windows_paths(tmp_path, listing):
    files = {"pred.list": listing, "my fit.loco": '"FID_IID" "0_a" "0_b"\n"1" 0.5 NA\n'}
    samples, predictions = read_predictions(read_prediction_list(write(tmp_path, files))["LDL"])
    assert samples.to_list() == ["0_a", "0_b"]
    assert {chrom: own.to_list() for chrom, own in predictions.items()} == {"1": [0.5, None]}


def test_a_trait_or_a_chromosome_that_is_listed_twice(tmp_path):
    files = {"pred.list": "LDL a.loco\nLDL a.loco\n", "a.loco": "FID_IID 0_a\n1 0.5\n1 0.7\n"}
    with pytest.raises(rs.InputError, match="line 2 is a second one for the trait 'LDL'"):
        read_prediction_list(write(tmp_path, files))
    with pytest.raises(rs.InputError, match="line 3 is a second one for chromosome 1"):
        read_predictions(tmp_path / "a.loco")
