"""Input pages of every encoding and version, with NULLs, and corrupt pages."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from compare import assert_exact_statistics, assert_same
from disk import list_files, read_file

ROW_COUNT = 30_000
NUMERIC_COLUMNS = ["int", "long", "float", "double", "short", "amount"]
ENCODING_OPTIONS = {
    "dictionary": {},
    "plain": {"use_dictionary": False},
    "decimals as integers": {"store_decimal_as_integer": True},
    "dictionary fallback": {"dictionary_pagesize_limit": 3000, "write_batch_size": 100},
    "deltas": {
        "use_dictionary": False,
        "column_encoding": dict.fromkeys(["int", "long", "short"], "DELTA_BINARY_PACKED")
        | {"text": "DELTA_BYTE_ARRAY", "price": "DELTA_BYTE_ARRAY", "bytes": "DELTA_LENGTH_BYTE_ARRAY"},
    },
    "byte stream split": {
        "use_dictionary": False,
        "column_encoding": dict.fromkeys(NUMERIC_COLUMNS, "BYTE_STREAM_SPLIT"),
    },
}


def make_rows_with_nulls():
    """NULLs are scattered, dense, absent and everywhere, and a list lies among the flat columns."""
    random = np.random.default_rng(5)
    numbers = np.arange(ROW_COUNT) // 7 - random.integers(0, 50, ROW_COUNT)
    null_mask = random.random(ROW_COUNT) < np.repeat([0.3, 0, 1, 0.01, 0.99, 0.5], ROW_COUNT // 6)
    column = pa.array(numbers, mask=null_mask)
    return pa.table(
        {
            "int": column.cast(pa.int32()),
            "long": column,
            "list": pa.array([[n] for n in numbers], mask=null_mask),
            "float": column.cast(pa.float32()),
            "double": column.cast(pa.float64()),
            "text": column.cast(pa.string()),
            "bytes": column.cast(pa.string()).cast(pa.large_binary()),
            "short": column.cast(pa.int16()),
            "byte": pa.array(numbers.astype(np.uint8), mask=null_mask),
            "price": column.cast(pa.decimal128(21, 2)).cast(pa.decimal128(6, 2)),
            "amount": column.cast(pa.decimal128(21, 2)).cast(pa.decimal128(18, 9)),
            "total": column.cast(pa.decimal128(38, 19)),
            "no text": pa.nulls(ROW_COUNT, pa.string()),
        }
    )


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("encoding", ENCODING_OPTIONS)
def test_values_and_nulls_are_preserved(hivize, hive, encoding, version):
    source = hivize.save(
        make_rows_with_nulls(), data_page_version=version, data_page_size=999, **ENCODING_OPTIONS[encoding]
    )
    hivize.convert(source)
    assert_same(read_file(list_files(hive)[0]), read_file(source))
    assert_exact_statistics(list_files(hive)[0])


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("page_bytes", [999, 1 << 30])
@pytest.mark.parametrize("encoding", ["dictionary", "dictionary fallback", "deltas"])
def test_threads_share_one_row_group(hivize, hive, encoding, page_bytes, version):
    rows = pa.concat_tables([make_rows_with_nulls()] * 7)[11:]
    rows = rows.append_column("row", pa.array(np.arange(len(rows))))
    pages = {"data_page_version": version, "data_page_size": page_bytes, "max_rows_per_page": 77_777}
    source = hivize.save(rows, row_group_size=len(rows), **pages, **ENCODING_OPTIONS[encoding])
    hivize.convert(source, threads=4)
    assert_same(read_file(list_files(hive)[0]), read_file(source))


@pytest.mark.parametrize("codec", ["none", "snappy"])
@pytest.mark.parametrize("encoding", ENCODING_OPTIONS)
def test_corrupt_pages_never_crash(hivize, encoding, codec):
    source = hivize.save(
        make_rows_with_nulls().drop_columns("list")[:300], compression=codec, **ENCODING_OPTIONS[encoding]
    )
    original = source.read_bytes()
    end_of_pages = len(original) - 8 - int.from_bytes(original[-8:-4], "little")
    random = np.random.default_rng(6)
    statuses = set()
    for _ in range(20):
        corrupted = np.frombuffer(original, np.uint8).copy()
        corrupted[random.integers(4, end_of_pages, 12)] = random.integers(0, 256, 12)
        source.write_bytes(corrupted.tobytes())
        result = hivize.run(*hivize.arguments(source, dry_run=True), status=None)
        assert result.returncode == 0 or source.name in result.stderr
        statuses.add(result.returncode)
    assert statuses <= {0, 1} and 1 in statuses


def save_with_bit_packed_levels(hivize, values):
    """Saves 16 values as one page, and rewrites its RLE definition levels in place as BIT_PACKED."""
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    source = hivize.save({"v": values}, data_page_version="1.0", **options)
    chunk = pq.read_metadata(source).row_group(0).column(0)
    content = source.read_bytes()
    page_end = chunk.data_page_offset + chunk.total_compressed_size
    validity = [value is not None for value in values]
    rle_levels = b"\x03\0\0\0\x05" + np.packbits(validity, bitorder="little").tobytes()
    header, encoded_values = content[:page_end].split(rle_levels)
    page = np.packbits(validity, bitorder="big").tobytes() + encoded_values + bytes(5)
    # In Thrift's compact protocol, RLE is 0x06 and BIT_PACKED is 0x08.
    header = header.replace(b"\x15\x06\x15\x06", b"\x15\x08\x15\x08")
    source.write_bytes(header + page + content[page_end:].replace(b"\x19\x25\x06\x00", b"\x19\x25\x08\x00"))
    assert "BIT_PACKED" in pq.read_metadata(source).row_group(0).column(0).encodings
    return source


SPARSE_NUMBERS = [1, 2, 3, None, 5, None, None, None, None, 10, None, 12, 13, 14, None, 16]


@pytest.mark.parametrize("value_type", [int, float, str])
def test_bit_packed_levels_start_at_the_most_significant_bit(hivize, hive, value_type):
    values = [number and value_type(number) for number in SPARSE_NUMBERS]
    hivize.convert(save_with_bit_packed_levels(hivize, values))
    assert read_file(list_files(hive)[0])["v"].to_pylist() == values


def test_spark_agrees_on_the_order_of_bit_packed_levels(hivize, spark):
    source = save_with_bit_packed_levels(hivize, SPARSE_NUMBERS)
    spark.conf.set("spark.sql.parquet.enableVectorizedReader", "false")
    try:
        assert [row.v for row in spark.read.parquet(str(source)).collect()] == SPARSE_NUMBERS
    finally:
        spark.conf.unset("spark.sql.parquet.enableVectorizedReader")


def test_bit_packed_levels_that_arrow_would_misread_are_rejected(hivize):
    source = save_with_bit_packed_levels(hivize, [number and number > 9 for number in SPARSE_NUMBERS])
    assert "column 'v' has levels in the deprecated BIT_PACKED encoding" in hivize.expect_failure(source)
