"""Bad input gets a clear error, and changes nothing."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from disk import read_partitions
from driver import make_kv_table

ROWS = {"site": ["a"], "amount": [1]}


@pytest.mark.parametrize("source", ["missing.parquet", "missing-*.parquet"])
def test_a_missing_source_is_named(hivize, source):
    assert source in hivize.expect_failure(ROWS, source)


def test_a_directory_with_no_files_is_named(hivize):
    (hivize.directory / "empty-directory").mkdir()
    assert "empty-directory" in hivize.expect_failure("empty-directory")


@pytest.mark.parametrize("kept_bytes", [0, 4, 100, -1])
def test_a_truncated_parquet_file_is_named(hivize, kept_bytes):
    truncated = hivize.save(ROWS, "truncated.parquet")
    truncated.write_bytes(truncated.read_bytes()[:kept_bytes])
    assert "truncated.parquet" in hivize.expect_failure(ROWS, truncated, partition_by="site")


def test_a_corrupt_page_late_in_the_input_leaves_the_dataset_unchanged(hivize):
    hivize.convert(make_kv_table((0, 0)), partition_by="k")
    corrupt = hivize.save(
        {"k": np.arange(9000) % 5, "v": range(9000)}, "corrupt.parquet", row_group_size=1000
    )
    with corrupt.open("r+b") as file:
        file.seek(pq.read_metadata(corrupt).row_group(8).column(1).data_page_offset)
        file.write(b"\xff" * 64)
    assert "corrupt.parquet" in hivize.expect_failure(corrupt, partition_by="k", drop=True)


def test_a_ragged_row_is_named(hivize):
    (hivize.directory / "ragged.csv").write_text("k,v\n" + "a,1\n" * 75 + "a,1,surplus\n" + "a,1\n" * 5)
    message = hivize.expect_failure("ragged.csv", partition_by="k")
    assert "ragged.csv" in message and "77" in message


@pytest.mark.parametrize(
    "flags", [{"partition_by": "nope"}, {"sort_by": "nope"}, {"partition_by": "y=year(nope)"}], ids=str
)
def test_an_unknown_column_is_named_with_the_available_columns(hivize, flags):
    message = hivize.expect_failure(ROWS, **flags)
    assert all(word in message for word in ("nope", "site", "amount"))


def test_a_constant_that_would_shadow_a_column_is_rejected(hivize):
    assert "site" in hivize.expect_failure(ROWS, set="site=b")


def test_two_columns_of_one_name_are_rejected(hivize):
    assert "amount" in hivize.expect_failure(pa.table([[1], [2]], names=["amount", "amount"]))


@pytest.mark.extended
def test_more_than_a_million_partitions_are_rejected(hivize):
    numbers = np.arange(1_000_001)
    message = hivize.expect_failure({"k": numbers, "v": numbers}, partition_by="k", memory="4G")
    assert "1000000" in message.replace(",", "")


def make_wide_table(column_count):
    return {f"c{n}": [n] for n in range(column_count)}


def test_ten_thousand_columns_are_written(hivize, hive):
    hivize.convert(make_wide_table(10_000))
    assert read_partitions(hive)["."].to_pydict() == make_wide_table(10_000)


def test_more_columns_are_rejected(hivize):
    assert "10000" in hivize.expect_failure(make_wide_table(10_001)).replace(",", "")


@pytest.mark.parametrize(
    "flags",
    [
        {"no_such_flag": True},
        {"if_exists": "append"},
        {"compression": "lzo"},
        {"memory": "lots"},
        {"threads": "-1"},
        {"max_rows_per_file": "-1"},
        {"set": "no-value"},
        {"partition_by": "site,site"},
        {"drop": True, "if_exists": "merge"},
    ],
    ids=str,
)
def test_invalid_usage_exits_with_2(hivize, flags):
    hivize.expect_failure(ROWS, status=2, **flags)


@pytest.mark.parametrize(
    "arguments", [[], ["frobnicate"], ["convert"], ["convert", "only-one"], ["verify"]], ids=str
)
def test_missing_arguments_exit_with_2(hivize, arguments):
    result = hivize.run(*arguments, status=2)
    assert result.stderr and not result.stdout
