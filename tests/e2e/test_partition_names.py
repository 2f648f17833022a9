"""The encoding of key values in directory names."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from disk import read_values
from driver import make_kv_table

NULL_PARTITION = "k=__HIVE_DEFAULT_PARTITION__"
ESCAPED = [*map(chr, range(32)), "\x7f", *"\"#%'*/:=?\\{[]^"]


def make_numbered_table(keys):
    return pa.table({"k": keys, "v": range(len(keys))})


def test_the_characters_that_hive_escapes_are_escaped(hivize, hive):
    hivize.convert(make_numbered_table([f"a{c}b" for c in ESCAPED]), partition_by="k")
    assert read_values(hive) == {f"k=a%{ord(c):02X}b": [n] for n, c in enumerate(ESCAPED)}


def test_every_other_character_is_literal(hivize, hive):
    keys = [f"a{c}b" for c in [*map(chr, range(128)), "é", "蜂", "\U0001f41d"] if c not in ESCAPED]
    keys += [".", "..", " a ", "_a"]
    hivize.convert(make_numbered_table(keys), partition_by="k")
    assert read_values(hive) == {f"k={key}": [n] for n, key in enumerate(keys)}


def test_the_text_null_has_its_first_letter_escaped(hivize, hive):
    hivize.convert(make_numbered_table(["NULL", "null", "NuLl", "NULLs", None]), partition_by="k")
    assert read_values(hive) == {
        "k=%4EULL": [0],
        "k=%6Eull": [1],
        "k=%4EuLl": [2],
        "k=NULLs": [3],
        NULL_PARTITION: [4],
    }


@pytest.mark.parametrize(
    "keys",
    [
        ["a/b", "a%2Fb", "a b", "x=y", "é", "a+b"],
        ["NULL", "null", None, "a"],
        [f"a{c}b" for c in ESCAPED[1:]],
    ],
    ids=["reported", "null", "escaped"],
)
def test_every_reader_returns_the_keys_unchanged(hivize, hive, read, keys):
    hivize.convert(make_numbered_table(keys), partition_by="k")
    assert all("/" not in partition for partition in read_values(hive))
    assert read(hive).sort_by("v")["k"].to_pylist() == keys


def test_every_reader_finds_the_row_of_a_null_integer_key(hivize, hive, read):
    hivize.convert(make_numbered_table([1, None]), partition_by="k")
    assert read(hive).filter(pc.field("k").is_null())["v"].to_pylist() == [1]


# DuckDB 1.5 infers a string for any key that has a NULL partition, even in its own output.
@pytest.mark.parametrize("read", ["pyarrow", "polars", "spark"], indirect=True)
def test_an_integer_key_with_a_null_stays_an_integer(hivize, hive, read):
    hivize.convert(make_numbered_table([1, None]), partition_by="k")
    assert pa.types.is_integer(read(hive)["k"].type)


def test_the_text_that_stands_for_null_is_rejected(hivize):
    message = hivize.expect_failure(
        make_kv_table(("a", 1), ("__HIVE_DEFAULT_PARTITION__", 2)), partition_by="k"
    )
    assert "__HIVE_DEFAULT_PARTITION__" in message


def test_empty_text_is_kept_with_a_note_about_spark(hivize, hive):
    summary = hivize.convert(make_numbered_table(["", None]), partition_by="k")
    assert read_values(hive) == {"k=": [0], NULL_PARTITION: [1]}
    assert any("Spark" in note for note in summary["notes"])


def test_an_empty_csv_cell_is_null(hivize, hive):
    hivize.convert("-", stdin=b"k,v\na,1\n,2\n", partition_by="k")
    assert read_values(hive) == {"k=a": [1], NULL_PARTITION: [2]}


def test_text_keys_that_look_like_numbers_stay_text(hivize, hive):
    hivize.convert(make_numbered_table(["01", "1"]), partition_by="k")
    assert read_values(hive) == {"k=01": [0], "k=1": [1]}
    flat = hivize.directory / "flat"
    hivize.convert(hive, hive=flat, sort_by="v")
    assert read_values(flat, "k") == {".": ["01", "1"]}


def test_a_name_of_255_bytes_is_written(hivize, hive):
    hivize.convert(make_kv_table(("x" * 253, 1)), partition_by="k")
    assert read_values(hive) == {"k=" + "x" * 253: [1]}


@pytest.mark.parametrize("key", ["x" * 251, "/" * 90, "é" * 130], ids=["plain", "escaped", "two-byte"])
def test_a_longer_name_is_rejected_naming_the_column(hivize, key):
    message = hivize.expect_failure({"site": ["a", key], "v": [1, 2]}, partition_by="site")
    assert "site" in message and "255" in message


@pytest.mark.parametrize(
    ("encoded_value", "key"), [("a%20b", "a b"), ("%C3%A9", "é"), ("a%2fb", "a/b"), ("a:b", "a:b")]
)
def test_an_existing_partition_is_recognised_by_its_decoded_value(hivize, hive, encoded_value, key):
    hivize.save({"v": [1]}, hive / f"k={encoded_value}" / "other.parquet")
    assert hivize.convert(make_kv_table((key, 2)), partition_by="k", if_exists="merge")["leaves_merged"] == 1
    assert list(read_values(hive).values()) == [[1, 2]]
