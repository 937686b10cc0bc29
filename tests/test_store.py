import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import raresieve as rs
from cohorts import all_calls, write_vcf

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def store(tmp_path):
    return Path(shutil.copytree(FIXTURES / "store_v1", tmp_path / "store"))


def test_format_version_1_opens_whole(store):
    """The fixture is `raresieve import store_v1.vcf`, and must never be made again."""
    found, expected = rs.open_genotypes(store), rs.open_genotypes(FIXTURES / "store_v1.vcf")
    assert_array_equal(all_calls(found), all_calls(expected))
    assert found.variants.equals(expected.variants)
    assert found.samples.equals(expected.samples)


def test_format_version_2_opens_whole():
    """With dosages, many missing calls, sexes and consequences. Nor may this one be made again."""
    found, expected = (rs.open_genotypes(FIXTURES / f"store_v2{own}") for own in ("", ".vcf.gz"))
    assert_array_equal(all_calls(found), all_calls(expected))
    assert found.calls.has_dosages
    assert found.variants.equals(expected.variants)
    assert found.variants["consequences"].count() == found.variants.height
    assert found.samples.equals(expected.samples)
    assert found.samples["sex"].count()


def test_damage_to_any_file_is_refused(store):
    for file in sorted(store.glob("shard-*")):
        content = file.read_bytes()
        flipped = bytearray(content)
        flipped[len(content) // 2] ^= 1
        for damaged in (content[:-4], content[:16], b"", flipped):
            file.write_bytes(damaged)
            with pytest.raises(rs.InputError, match="truncated or damaged"):
                rs.open_genotypes(store)
        file.write_bytes(content)


def test_a_later_format_is_refused(store):
    manifest = json.loads((store / "store.json").read_text())
    (store / "store.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(rs.InputError, match=r"format version 99.*upgrade"):
        rs.open_genotypes(store)


def test_a_store_is_replaced_only_when_asked_and_only_by_a_whole_one(store, command, tmp_path):
    reader = rs.open_genotypes(store)
    before = all_calls(reader)
    write_vcf(tmp_path / "new.vcf", np.eye(3), "abc")
    (tmp_path / "bad.vcf").write_text("not a VCF\n")
    assert "--overwrite" in command("import", "new.vcf", out=store, status=2).stderr
    command("import", "new.vcf", "bad.vcf", "--overwrite", out=store, status=2)
    assert_array_equal(all_calls(rs.open_genotypes(store)), before)
    command("import", "new.vcf", "--overwrite", out=store)
    assert_array_equal(all_calls(rs.open_genotypes(store)), np.eye(3))
    assert len(list(store.iterdir())) == 4
    assert_array_equal(all_calls(reader), before)
