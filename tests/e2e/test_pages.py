"""Codecs and encodings, which every reader must support."""

import numpy as np
import pyarrow as pa
import pytest

from disk import read_column_chunks
from driver import make_kv_table
from samples import make_unique_text

CODECS = {None: "ZSTD", "zstd": "ZSTD", "snappy": "SNAPPY", "gzip": "GZIP", "none": "UNCOMPRESSED"}
PLAIN_OR_DICTIONARY = {"PLAIN", "PLAIN_DICTIONARY", "RLE_DICTIONARY", "RLE"}


@pytest.fixture(scope="module")
def varied_rows():
    """Columns that trigger each encoding, and some whose best encoding changes within the column."""
    rng = np.random.default_rng(3)
    v = np.arange(200_000)
    noise = rng.integers(-(2**63), 2**63, len(v))
    few_then_many = np.where(v < 80_000, v % 3, noise)
    null_mask = rng.random(len(v)) < 0.1
    return pa.table(
        {
            "v": v,
            "noise": noise,
            "noise32": noise.astype(np.int32),
            "noise16": noise.astype(np.int16),
            "noise8": pa.array(noise.astype(np.int8), mask=null_mask),
            "money": pa.array(few_then_many % 10**11 - 5)
            .cast(pa.decimal128(21, 2))
            .cast(pa.decimal128(14, 2)),
            "time": pa.array(1_600_000_000_000_000 + v * 1000 + noise % 999, pa.timestamp("us")),
            "real": rng.normal(size=len(v)),
            "flag": pa.array(noise > 0, mask=null_mask),
            "label": pa.array(["red", "green", None]).take(v % 3),
            "ascending_text": make_unique_text(v, 40),
            "few_then_many": pa.array(few_then_many, mask=null_mask),
            "few_then_many_reals": few_then_many / 7,
            "few_then_many_texts": make_unique_text(few_then_many, 30),
            "many_then_few_texts": make_unique_text(few_then_many[::-1], 30),
            "null_then_many": pa.array(noise, mask=v < 150_000),
        }
    )


@pytest.mark.parametrize("codec", CODECS)
def test_every_reader_opens_each_codec(hivize, hive, read, codec):
    hivize.convert(make_kv_table(("a", "x"), ("a", None)), partition_by="k", compression=codec)
    assert {chunk.compression for chunk in read_column_chunks(hive, "v")} == {CODECS[codec]}
    assert read(hive)["v"].to_pylist() == ["x", None]


@pytest.mark.parametrize("plain_pages", [False, True], ids=["default", "plain"])
def test_every_reader_decodes_the_pages(hivize, hive, read, varied_rows, plain_pages):
    hivize.convert(varied_rows, sort_by="ascending_text", plain_pages=plain_pages)
    rows = read(hive).sort_by("v")
    for name in varied_rows.column_names:
        assert rows[name].cast(varied_rows[name].type).equals(varied_rows[name]), name


def get_encodings(hive, table):
    return {
        encoding
        for name in table.column_names
        for chunk in read_column_chunks(hive, name)
        for encoding in chunk.encodings
    }


def test_default_pages_avoid_the_encoding_that_spark_cannot_read(hivize, hive, varied_rows):
    hivize.convert(varied_rows, sort_by="ascending_text")
    assert "BYTE_STREAM_SPLIT" not in get_encodings(hive, varied_rows)


def test_plain_pages_of_any_type_have_only_encodings_from_before_parquet_2(hivize, hive):
    ones = pa.array([1] * 99, pa.int8())
    rows = pa.table({"byte": ones, "long": ones.cast(pa.int64()), "money": ones.cast(pa.decimal128(30, 2))})
    hivize.convert(rows, plain_pages=True)
    assert get_encodings(hive, rows) == {"PLAIN", "PLAIN_DICTIONARY", "RLE"}


def test_plain_pages_are_only_plain_or_dictionary(hivize, hive, varied_rows):
    hivize.convert(varied_rows, sort_by="ascending_text", plain_pages=True)
    assert get_encodings(hive, varied_rows) <= PLAIN_OR_DICTIONARY
