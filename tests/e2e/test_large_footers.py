"""A footer of tens of megabytes is read and written within --memory."""

import datetime as dt
import json

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench.measure import measure
from compare import assert_exact_statistics, assert_same
from disk import assert_no_leftover_files, list_files, read_file
from samples import make_unique_text

MIB = 1 << 20


def run_within_256_mib(hivize, *arguments):
    measured = measure(hivize.command(*arguments, "--json"))
    assert measured.process.returncode == 0, measured.process.stderr
    assert measured.peak_bytes <= 256 * MIB
    return json.loads(measured.process.stdout)


@pytest.mark.extended
def test_500_columns_in_1000_row_groups(hivize, hive):
    rows = pa.table({f"c{index}": np.arange(2000) * index for index in range(500)})
    source = hivize.save(rows, row_group_size=2, compression="none")
    assert pq.read_metadata(source).serialized_size > 40 * MIB
    assert run_within_256_mib(hivize, *hivize.arguments(source, memory="256M"))["rows"] == len(rows)
    assert_same(read_file(list_files(hive)[0]), rows)


@pytest.mark.parametrize("thread_count", [1, 4])
def test_every_kind_of_column_is_read_from_every_slice_of_a_footer(hivize, hive, thread_count):
    numbers = np.arange(12_000)
    # Only the last row group shows that nanoseconds cannot hold this column.
    times = [dt.datetime(2020, 1, 1)] * (len(numbers) - 1) + [dt.datetime(9999, 12, 31)]
    rows = pa.table(
        {"n": numbers, "text": make_unique_text(numbers, 40), "list": [[n] for n in numbers], "time": times}
    )
    source = hivize.save(rows, row_group_size=2, use_deprecated_int96_timestamps=True)
    assert pq.read_metadata(source).serialized_size > 2 * MIB
    hivize.convert(source, threads=thread_count)
    assert pq.read_table(hive, coerce_int96_timestamp_unit="us").to_pydict() == rows.to_pydict()


def test_a_corrupt_large_footer_is_an_error_that_names_the_file(hivize):
    source = hivize.save({"n": np.arange(10_000)}, row_group_size=1)
    original = source.read_bytes()
    for offset in np.random.default_rng(1).integers(1000, 500_000, 5):
        source.write_bytes(original[: -offset - 64] + b"\xff" * 64 + original[-offset:])
        assert source.name in hivize.expect_failure(source)


@pytest.mark.extended
def test_an_output_footer_that_is_written_in_parts_is_readable(hivize, hive):
    rng = np.random.default_rng(2)
    rows = pa.table({f"c{index}": rng.integers(1 << 62, size=20_000) for index in range(1100)})
    run_within_256_mib(hivize, *hivize.arguments(hivize.save(rows, row_group_size=1000), memory="256M"))
    [path] = list_files(hive)
    metadata = pq.read_metadata(path)
    assert metadata.num_row_groups > 2 and metadata.num_rows == len(rows)
    assert_same(read_file(path), rows)
    assert_exact_statistics(path)
    assert pl.read_parquet(path, columns=["c1099"])["c1099"].to_list() == rows["c1099"].to_pylist()
    assert duckdb.sql(f"select c7 from '{path}'").fetchnumpy()["c7"].tolist() == rows["c7"].to_pylist()
    assert_no_leftover_files(hive)
