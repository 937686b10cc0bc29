"""Kinship files. All give twice the kinship coefficient, which is 1 for a person with themself."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from raresieve.errors import InputError
from raresieve.io.sheets import read_rows
from raresieve.io.tables import name_key, sample_ids
from raresieve.io.text import Rows, first, require_file, usual_width

# KING's lower bound for relatives of the third degree. Under it, its estimates are mostly noise.
_RELATED = 2**-4.5
_FATHERS = ("pat", "father", "fatherid", "paternalid", "fa", "sire", "dad", "dadid", "patid")
_MOTHERS = ("mat", "mother", "motherid", "maternalid", "mo", "dam", "mom", "momid", "matid")
_PEOPLE = ("iid", "individualid", "id", "sampleid", "sample")
_NOBODY = ("0", "", ".", "-", "-9", "na", "nan", "n/a", "#n/a", "null", "none", "unknown")
_GENERATIONS = 64


class KinshipFile(NamedTuple):
    #: `fid` and `iid`.
    ids: pl.DataFrame
    #: A NumPy array or a scipy.sparse one.
    matrix: Any
    #: It has all the samples that it was made for, and not just those with relatives.
    lists_everyone: bool
    paths: list[Path]


def read_kinship(path: Path) -> KinshipFile:
    prefix = re.sub(r"\.grm(\.(bin|N\.bin|id|gz|sp))?$", "", str(path))
    forms = [Path(f"{prefix}.grm{ending}") for ending in (".bin", ".sp", ".gz", "")]
    if found := [file for file in forms if file.is_file()]:
        return _read_gcta(path if path in found else found[0], Path(f"{prefix}.grm.id"))
    if path.suffix.lower() == ".mtx":
        return _read_saige(path)
    rows = read_rows(path).stripped()
    if (pairs := _king_table(rows)) is not None:
        return _read_king(pairs)
    for index, row in enumerate(rows.head()):
        keys = list(map(name_key, row[:50]))
        if not {*keys}.isdisjoint(_FATHERS) and not _is_title(row):
            roles = _PEOPLE, _FATHERS, _MOTHERS, ("fid", "familyid", "famid", "family")
            return _read_pedigree(rows.skip(index + 1), [_place(keys, own) for own in roles])
    if (ids := Path(f"{path}.id")).is_file():
        listed = _read_ids(ids)
        return KinshipFile(listed, _square(rows, 0, listed.height), True, [path, ids])
    rows = _untitled(rows)
    width = usual_width(rows.head())
    if path.suffix.lower() in (".fam", ".ped") and width >= 4:
        return _read_pedigree(rows, [1, 2, 3, 0])
    if (matrix := _read_named_square(rows)) is not None:
        return matrix
    if 4 <= width <= 7 < len(rows):
        return _read_pedigree(rows, [1, 2, 3, 0])
    raise InputError(
        f"{path}: not a known kind of kinship file. Give a GCTA GRM, SAIGE's .mtx, KING's .kin0, a "
        f"pedigree, or a square matrix with its IDs in a header or in {path.name}.id"
    )


def _is_title(row: list[str]) -> bool:
    """Or a comment. Spreadsheets pad both with empty cells."""
    return sum(map(bool, row)) < 2 or row[0].split()[:1] == ["#"]


def _untitled(rows: Rows) -> Rows:
    return rows.skip(next((k for k, row in enumerate(rows.head()) if not _is_title(row)), 0))


def _names(rows: Rows, place: int) -> pl.Series:
    if (row := first((names := rows.column(place)) == "")) is not None:
        raise rows.fault(row, f"has no ID in column {place + 1}")
    return names


def _read_ids(path: Path) -> pl.DataFrame:
    rows = read_rows(path).stripped()
    head = rows.head()
    keys = ["fid", "iid"] if usual_width(head) > 1 else ["iid"]
    for index, row in enumerate(head):
        if "iid" in (own := list(map(name_key, row))):
            rows, keys = rows.skip(index + 1), own
            break
    else:
        rows = rows.skip(head[0][0].startswith("#"))
    rows.require_width(len(keys), at_least=True)
    fid = rows.column(keys.index("fid")) if "fid" in keys else None
    return sample_ids(_names(rows, keys.index("iid")), fid)


def _read_named_square(rows: Rows) -> KinshipFile | None:
    """With IDs in a header, and perhaps in the first column too, where they may be in any order."""
    body, header = rows.skip(1), [name for name in rows.head()[0] if name]
    if not len(body) or len(header) - len(body) not in (0, 1):
        return None
    names, labels = header[-len(body) :], body.column(0).to_list()
    ids = sample_ids(pl.Series(names))
    if sorted(labels) == sorted(names):
        places = {label: place for place, label in enumerate(labels)}
        body = Rows(rows.path, body.frame[[places[name] for name in names]])
        return KinshipFile(ids, _square(body, 1, len(names)), True, [rows.path])
    if sum(map(bool, body.head()[0])) == len(header) == len(names):
        return KinshipFile(ids, _square(body, 0, len(names)), True, [rows.path])
    if len(header) > 7 and (row := first(~body.column(0).is_in(names))) is not None:
        raise body.fault(row, f"is for '{labels[row]}', which is not an ID in the first line")
    return None


def _read_gcta(path: Path, id_file: Path) -> KinshipFile:
    ids = _read_ids(id_file)
    count = ids.height
    if path.suffix == ".bin":
        if path.stat().st_size != 2 * count * (count + 1):
            raise InputError(
                f"{path}: is truncated, or is not of the {count:,} people in {id_file.name}"
            )
        matrix, lower = np.zeros((count, count), np.float32), np.tri(count, dtype=bool)
        matrix[lower] = matrix.T[lower] = np.fromfile(path, "<f4")
        return KinshipFile(ids, matrix, True, [path, id_file])
    # The sparse form counts from 0, and has no column for the number of variants.
    rows, is_sparse = read_rows(path), path.suffix == ".sp"
    rows.require_width(3 if is_sparse else 4)
    a, b = (rows.integers(k, "row") - (not is_sparse) for k in (0, 1))
    if (row := first(~a.is_between(0, count - 1) | ~b.is_between(0, count - 1))) is not None:
        raise rows.fault(row, f"names a person that {id_file.name} does not have")
    matrix = _symmetric(a, b, _numbers(rows, 2 if is_sparse else 3), count)
    return KinshipFile(ids, matrix, True, [path, id_file])


def _read_saige(path: Path) -> KinshipFile:
    from scipy.io import mmread

    require_file(path)
    ids = _read_ids(id_file := Path(f"{path}.sampleIDs.txt"))
    try:
        entries = mmread(path, spmatrix=False)
    except ValueError as error:
        raise InputError(f"{path}: not a Matrix Market file, or truncated ({error})") from None
    if entries.shape != (ids.height,) * 2 or not hasattr(entries, "coords"):
        raise InputError(f"{path}: is not a sparse matrix of the people in {id_file.name}")
    matrix = _symmetric(
        pl.Series(entries.row), pl.Series(entries.col), pl.Series(entries.data), ids.height
    )
    return KinshipFile(ids, matrix, True, [path, id_file])


def _king_table(rows: Rows) -> Rows | None:
    """From the header on, if that is of a table of pairs."""
    headers = (not {"id1", "iid1"}.isdisjoint(map(name_key, row[:50])) for row in rows.head())
    return next((rows.skip(k) for k, is_header in enumerate(headers) if is_header), None)


def _read_king(rows: Rows) -> KinshipFile:
    """KING puts the pairs within families in a `.kin`, and the others in a `.kin0`."""
    path = rows.path
    other = path.with_suffix({".kin": ".kin0", ".kin0": ".kin"}.get(path.suffix, path.suffix))
    parts, paths = [_king_pairs(rows)], [path]
    if other != path and other.is_file():
        rows = read_rows(other).stripped()
        parts.append(_king_pairs(_king_table(rows) or rows))
        paths.append(other)
    people = pl.concat([own for one, two, _ in parts for own in (one, two)])
    ids = people.unique(maintain_order=True)
    ones, twos, coefficients = zip(*parts, strict=True)
    a, b, values = (
        _rows_in(pl.concat(ones), ids),
        _rows_in(pl.concat(twos), ids),
        pl.concat(coefficients),
    )
    close, everyone = (
        (values >= _RELATED) & (a != b),
        pl.int_range(ids.height, eager=True).cast(a.dtype),
    )
    a, b = (pl.concat([own.filter(close), everyone]) for own in (a, b))
    values = pl.concat([2 * values.filter(close), pl.ones(ids.height, eager=True)])
    return KinshipFile(ids, _symmetric(a, b, values, ids.height), False, paths)


def _king_pairs(rows: Rows) -> tuple[pl.DataFrame, pl.DataFrame, pl.Series]:
    keys, body = list(map(name_key, rows.head()[0])), rows.skip(1)
    body.require_width(len(keys), at_least=True)

    def person(k: int) -> pl.DataFrame:
        iid, fid = _place(keys, (f"id{k}", f"iid{k}")), _place(keys, (f"fid{k}", "fid"))
        if iid is None or "kinship" not in keys:
            raise rows.fault(0, "needs the columns ID1, ID2 and Kinship")
        return sample_ids(_names(body, iid), None if fid is None else body.column(fid))

    return person(1), person(2), _numbers(body, keys.index("kinship"))


def _place(keys: list[str], names: tuple[str, ...]) -> int | None:
    return next((keys.index(name) for name in names if name in keys), None)


def _parents(rows: Rows, place: int, people: pl.Series) -> pl.Series:
    """Null where unknown. pandas writes whole numbers with a point when any is missing."""
    names = rows.column(place)
    names = names.zip_with(names.is_in(people.implode()), names.str.replace(r"^(-?\d+)\.0$", "$1"))
    return names.set(names.str.to_lowercase().is_in(_NOBODY), None)


def _read_pedigree(rows: Rows, places: list[int | None]) -> KinshipFile:
    """`places` are of the person, the father, the mother and the family.

    With P the matrix that halves each parent, the kinship is `T D T'` for `T = I + P + P^2 + ...`.
    """
    from scipy import sparse

    person, paternal, maternal, familial = places
    if person is None or paternal is None or maternal is None:
        raise InputError(
            f"{rows.path}: a pedigree needs columns for the ID, the father and the mother"
        )
    rows.require_width(max(k or 0 for k in places) + 1, at_least=True)
    iid, fid = _names(rows, person), None if familial is None else rows.column(familial)
    father, mother = (_parents(rows, place, iid) for place in (paternal, maternal))
    if (row := first((father == mother).fill_null(False))) is not None:
        raise rows.fault(row, f"has '{father[row]}' as both parents; write 0 for an unknown one")
    # Where IDs are unique, a parent may be listed under another family.
    family = None if iid.is_unique().all() else fid
    listed = sample_ids(iid, family)
    if (row := first(listed.is_duplicated())) is not None:
        raise rows.fault(row, f"is one of several for '{iid[row]}'")
    parents = pl.concat([sample_ids(own, family).with_row_index() for own in (father, mother)])
    parents = parents.drop_nulls("iid")
    ids = pl.concat([listed, parents.drop("index")]).unique(maintain_order=True)
    places_ = parents["index"].to_numpy(), _rows_in(parents.drop("index"), ids).to_numpy()
    halves = sparse.csr_array((np.full(parents.height, 0.5), places_), shape=(ids.height,) * 2)

    total = power = sparse.eye_array(ids.height, format="csr")
    depth = 0
    while (power := halves @ power).nnz:
        total, depth = total + power, depth + 1
        if depth > _GENERATIONS or power.diagonal().any():
            name = ids["iid"][int(power.diagonal().argmax())]
            raise InputError(f"{rows.path}: '{name}' is their own ancestor")
    # What a person does not share with their parents depends on how inbred those are.
    own = np.ones(ids.height)
    for _ in range(depth + 1):
        own = 1 - halves @ (total.power(2) @ own) / 2
    if family is None and fid is not None:
        ids = ids.with_columns(fid=fid.extend_constant("0", ids.height - len(fid)))
    return KinshipFile(ids, (total * own) @ total.T, False, [rows.path])


def _square(rows: Rows, first_column: int, count: int) -> Any:
    """Whole, or its lower triangle. With a diagonal of one half, it has kinship coefficients."""
    fields = rows.frame["fields"].list.slice(first_column).list.filter(pl.element() != "")
    lengths, cells = fields.list.len().to_numpy(), fields.explode()
    is_lower = lengths[0] == 1
    expected = np.arange(1, lengths.size + 1) if is_lower else np.full(lengths.size, count)
    whole = f"a square matrix of {count:,} people"
    if lengths.size != count:
        raise InputError(f"{rows.path}: has {lengths.size:,} rows, so is not {whole}")
    if (row := first(pl.Series(lengths != expected))) is not None:
        raise rows.fault(row, f"has {lengths[row]:,} entries, where {whole} has {expected[row]:,}")
    values = _floats(cells)
    if (place := first(values.is_null())) is not None:
        row = int(np.sum(lengths.cumsum() <= place))
        raise rows.fault(row, f"has the entry '{cells[place]}', which is not a number")
    matrix = np.zeros((count, count))
    matrix[np.tri(count, dtype=bool) | (not is_lower)] = values
    if not np.triu(matrix, 1).any():
        matrix += np.tril(matrix, -1).T
    return 2 * matrix if np.all(matrix.diagonal() == 0.5) else matrix


def _floats(cells: pl.Series) -> pl.Series:
    """Null unless finite. No kinship is in the thousands, so a comma marks the decimals."""
    values = cells.cast(pl.Float64, strict=False)
    if values.has_nulls():
        values = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return values.set(~values.is_finite().fill_null(False), None)


def _numbers(rows: Rows, place: int) -> pl.Series:
    if (row := first((values := _floats(rows.column(place))).is_null())) is not None:
        raise rows.fault(row, f"has the kinship '{rows.column(place)[row]}', which is not a number")
    return values


def _rows_in(people: pl.DataFrame, ids: pl.DataFrame) -> pl.Series:
    known = ids.with_row_index()
    return people.join(known, ["fid", "iid"], "left", nulls_equal=True, maintain_order="left")[
        "index"
    ]


def _symmetric(a: pl.Series, b: pl.Series, values: pl.Series, count: int) -> Any:
    """A pair may be listed in either order, or in both."""
    from scipy import sparse

    both = [pl.DataFrame({"row": x, "column": y, "value": values}) for x, y in ((a, b), (b, a))]
    rows, columns, entries = pl.concat(both).unique(["row", "column"], keep="first").to_numpy().T
    return sparse.csr_array(
        (entries, (rows.astype(int), columns.astype(int))), shape=(count, count)
    )
