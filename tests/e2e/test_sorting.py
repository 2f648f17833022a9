"""The order of the rows in a partition."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from compare import assert_exact_statistics, assert_same
from disk import list_files, read_file, read_partitions, read_values
from reference import sort_row_indices
from samples import FLAT_TYPES, make_random_column

NAN, INFINITY = float("nan"), float("inf")


@pytest.mark.parametrize(("order", "expected"), [("v", [1, 2, 3, None]), ("v:desc", [3, 2, 1, None])])
def test_nulls_come_last(hivize, hive, order, expected):
    hivize.convert({"v": [2, None, 3, 1]}, sort_by=order)
    assert read_values(hive) == {".": expected}


@pytest.mark.parametrize(
    ("order", "expected"), [("x", [4, 1, 2, 6, 5, 0, 3]), ("x:desc", [0, 5, 1, 2, 6, 4, 3])]
)
def test_nan_is_above_all_numbers_and_the_zeros_tie(hivize, hive, order, expected):
    hivize.convert({"x": [-NAN, 0.0, -0.0, None, -INFINITY, INFINITY, 0.0], "v": range(7)}, sort_by=order)
    assert read_values(hive) == {".": expected}


def test_text_is_sorted_by_its_bytes(hivize, hive):
    ordered = ["", "\0", "\0\0", "\1", "B", "a", "a\0", "a\0b", "a\1", "a b", "a/b", "ab", "é", "\U0001f41d"]
    hivize.convert({"v": ordered[::-1]}, sort_by="v", env={"LC_ALL": "en_US.UTF-8"})
    assert read_values(hive) == {".": ordered}


def test_later_columns_break_ties(hivize, hive):
    rows = {"a": ["x", "xy", "x", None, "x", None], "b": ["yz", "z", "z", "a", None, "b"], "v": range(6)}
    hivize.convert(rows, sort_by="a,b:desc")
    assert read_values(hive) == {".": [2, 0, 4, 1, 5, 3]}


@pytest.mark.parametrize("direction", ["", ":desc"])
@pytest.mark.parametrize("type_name", FLAT_TYPES)
def test_any_flat_column_sorts(hivize, hive, type_name, direction):
    column = make_random_column(np.random.default_rng(1), type_name, 2000, distinct=300)
    rows = pa.table({"x": column, "v": range(2000)})
    hivize.convert(rows, sort_by="x" + direction)
    assert read_values(hive) == {".": sort_row_indices(rows, [("x", bool(direction))])}


def test_a_nested_column_is_rejected(hivize):
    assert "tags" in hivize.expect_failure({"tags": [[1]]}, sort_by="tags")


@pytest.mark.parametrize("order", [None, "tie", "tie:desc"])
def test_ties_keep_existing_rows_then_arguments_then_file_names_then_rows(hivize, hive, order):
    def save(name, numbers):
        return hivize.save({"tie": [0] * len(numbers), "v": numbers}, name)

    hivize.convert(save("old.parquet", [9, 8]), sort_by=order)
    for name, numbers in {"b": [0], "a9": [1], "a10": [3, 2], "B": [4]}.items():
        save(f"directory/{name}.parquet", numbers)
    hivize.convert(
        save("z.parquet", [7, 6]), "directory", save("a.parquet", [5]), sort_by=order, if_exists="merge"
    )
    assert read_values(hive) == {".": [9, 8, 7, 6, 4, 3, 2, 1, 0, 5]}


def test_a_spilled_partition_is_sorted_across_row_groups_and_files(hivize, hive, large_input):
    summary = hivize.convert(large_input, sort_by="text", memory="256M", threads=2, max_rows_per_file=200_000)
    assert summary["spilled_bytes"] > 0
    assert [pq.read_metadata(file).num_rows for file in list_files(hive)] == [200_000, 100_000]
    assert read_values(hive) == {".": list(range(300_000))}


def test_statistics_are_exact_in_every_row_group(hivize, hive, large_input):
    hivize.convert(large_input, sort_by="tie:desc,text", memory="256M")
    [file] = list_files(hive)
    assert pq.read_metadata(file).num_row_groups > 1
    assert_exact_statistics(file)


@pytest.mark.parametrize(("threads", "memory"), [(1, "256M"), (2, "256M"), (7, "400M"), (1, "4G"), (5, "4G")])
def test_threads_and_memory_do_not_change_the_order(hivize, hive, large_input, threads, memory):
    hivize.convert(large_input, set="run=1", sort_by="tie", threads=threads, memory=memory)
    rows = read_file(large_input)
    order = np.argsort(rows["tie"].to_numpy(), kind="stable")
    assert_same(read_partitions(hive)["run=1"], rows.take(order))


@pytest.mark.parametrize("sort_by", [None, "tie"])
def test_ties_keep_their_order_over_hundreds_of_row_groups(hivize, hive, sort_by):
    source = hivize.save({"tie": [1] * 1400, "v": range(1400)}, row_group_size=2)
    hivize.convert(source, sort_by=sort_by, threads=2)
    assert read_values(hive) == {".": list(range(1400))}
