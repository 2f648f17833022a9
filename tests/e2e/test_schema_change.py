"""New partitions get the schema of the existing dataset."""

import datetime as dt

import polars as pl
import pyarrow as pa
import pytest

from disk import read_partitions, read_values

TIMESTAMP = dt.datetime(2020, 1, 2, 3, 4, 5, 6)
NANOSECONDS = pa.timestamp("ns")
LOSSLESS = {
    "microseconds to nanoseconds": (pa.array([TIMESTAMP], NANOSECONDS), pa.array([TIMESTAMP])),
    "whole nanoseconds to microseconds": (pa.array([TIMESTAMP]), pa.array([TIMESTAMP], NANOSECONDS)),
    "a column of no type": (pa.array(["x"]), pa.nulls(1)),
    "all NULL in another type": (pa.array([1]), pa.nulls(1, pa.string())),
    "int32 to int64": (pa.array([1]), pa.array([2], pa.int32())),
    "small int64 to int32": (pa.array([1], pa.int32()), pa.array([2])),
    "large_string to string": (pa.array(["x"]), pa.array(["y"], pa.large_string())),
}
LOSSY = {
    "text to integer": (pa.array([1]), pa.array(["one"])),
    "leading zeros to integer": (pa.array([1]), pa.array(["007"])),
    "a fraction to integer": (pa.array([1]), pa.array([1.5])),
    "large int64 to int32": (pa.array([1], pa.int32()), pa.array([2**40])),
    "large int64 to double": (pa.array([1.5]), pa.array([2**53 + 1])),
    "double to float": (pa.array([1.5], pa.float32()), pa.array([0.1])),
    "nanoseconds to microseconds": (pa.array([TIMESTAMP]), pa.array([1], NANOSECONDS)),
    "a time of day to date": (pa.array([TIMESTAMP.date()]), pa.array([TIMESTAMP])),
}


@pytest.mark.parametrize("case", LOSSLESS)
def test_new_rows_are_cast_where_that_loses_nothing(hivize, hive, case):
    old, new = LOSSLESS[case]
    hivize.convert({"v": old}, set="k=a")
    hivize.convert({"v": new}, set="k=b")
    assert read_partitions(hive)["k=b"].equals(pa.table({"v": new.cast(old.type)}))
    assert len(pl.read_parquet(hive)) == 2


@pytest.mark.parametrize("case", LOSSY)
def test_a_cast_that_changes_a_value_is_rejected(hivize, case):
    old, new = LOSSY[case]
    hivize.convert({"amount": old}, set="k=a")
    message = hivize.expect_failure({"amount": new}, set="k=b")
    assert "amount" in message and "--allow-schema-change" in message


def test_columns_take_the_dataset_order(hivize, hive):
    hivize.convert({"v": [1], "w": ["x"]}, set="k=a")
    hivize.convert({"w": ["y"], "v": [2]}, set="k=b")
    assert read_partitions(hive)["k=b"].equals(pa.table({"v": [2], "w": ["y"]}))


def test_a_key_is_also_stored_if_the_dataset_stores_it(hivize, hive):
    pl.DataFrame({"k": ["a"], "v": [1]}).write_parquet(hive, partition_by="k")
    hivize.convert({"k": ["b"], "v": [2]}, partition_by="k")
    assert read_values(hive, "k") == {"k=a": ["a"], "k=b": ["b"]}
    assert sorted(pl.read_parquet(hive).rows()) == [("a", 1), ("b", 2)]


def test_a_key_that_is_stored_as_text_is_formatted_as_in_its_directory(hivize, hive):
    pl.DataFrame({"k": ["a"], "v": [1]}).write_parquet(hive, partition_by="k")
    hivize.convert({"k": [TIMESTAMP.replace(microsecond=0), None], "v": [2, 3]}, partition_by="k")
    assert read_values(hive, "k") == {
        "k=a": ["a"],
        "k=2020-01-02 03%3A04%3A05": ["2020-01-02 03:04:05"],
        "k=__HIVE_DEFAULT_PARTITION__": [None],
    }


def test_a_new_column_is_rejected(hivize):
    hivize.convert({"v": [1]}, set="k=a")
    message = hivize.expect_failure({"v": [2], "extra": [3]}, set="k=b")
    assert "extra" in message and "--allow-schema-change" in message


def test_a_null_in_a_required_column_is_rejected(hivize):
    schema = pa.schema([pa.field("amount", pa.int64(), nullable=False)])
    hivize.convert(pa.table({"amount": [1]}, schema=schema), set="k=a")
    assert "amount" in hivize.expect_failure({"amount": [2, None]}, set="k=b")


def test_a_key_of_another_type_is_rejected(hivize):
    hivize.convert({"year": [2020], "v": [1]}, partition_by="year")
    assert "year" in hivize.expect_failure({"year": ["unknown"], "v": [2]}, partition_by="year")


def test_a_schema_change_can_be_allowed(hivize, hive):
    hivize.convert({"v": [1]}, set="k=a")
    hivize.convert({"v": ["one"], "extra": [3]}, set="k=b", allow_schema_change=True)
    assert read_partitions(hive)["k=b"].to_pydict() == {"v": ["one"], "extra": [3]}


def test_a_merge_with_a_new_column_loses_no_old_column(hivize, hive):
    hivize.convert({"v": [1], "old": ["x"]}, set="k=a")
    hivize.convert({"v": [2], "new": ["y"]}, set="k=a", if_exists="merge", allow_schema_change=True)
    assert read_partitions(hive)["k=a"].to_pydict() == {"v": [1, 2], "old": ["x", None], "new": [None, "y"]}


def test_drop_ignores_the_old_schema(hivize, hive):
    hivize.convert({"v": [1]}, set="k=a")
    hivize.convert({"v": ["one"]}, set="k=b", drop=True)
    assert read_values(hive) == {"k=b": ["one"]}
