"""The files of a dataset, and their footers."""

import json

import pyarrow as pa
import pyarrow.parquet as pq

from disk import assert_no_leftover_files, list_file_names, list_files, read_file, read_values
from driver import make_kv_table


def test_each_partition_holds_one_file(hivize, hive):
    hivize.convert({"a": ["x", "y", "x"], "b": [1, 1, 2], "v": [1, 2, 3]}, partition_by="a,b")
    assert list_file_names(hive) == [
        f"{partition}/part-00000.parquet" for partition in ("a=x/b=1", "a=x/b=2", "a=y/b=1")
    ]


def test_every_reader_returns_the_rows(hivize, hive, read):
    hivize.convert({"a": ["x", "y", "x"], "b": [1, 1, 2], "v": [1, 2, 3]}, partition_by="a,b", sort_by="v")
    rows = read(hive).sort_by("v").to_pydict()
    assert rows == {"a": ["x", "y", "x"], "b": [1, 1, 2], "v": [1, 2, 3]}


def test_without_keys_the_root_is_the_one_partition(hivize, hive):
    hivize.convert(make_kv_table(("b", 2), ("a", 1)), sort_by="v")
    assert list_file_names(hive) == ["part-00000.parquet"]
    assert read_values(hive, "k") == {".": ["a", "b"]}


def test_keys_are_stored_only_in_the_path(hivize, hive):
    hivize.convert(make_kv_table(("a", 1)), partition_by="k", set="run=7")
    assert pq.ParquetFile(list_files(hive)[0]).schema_arrow.names == ["v"]


def test_capped_files_are_named_in_row_order(hivize, hive):
    hivize.convert(
        make_kv_table(*(("a", -n) for n in range(23))), partition_by="k", sort_by="v", max_rows_per_file=2
    )
    assert list_file_names(hive) == [f"k=a/part-{n:05}.parquet" for n in range(12)]
    assert max(len(read_file(file)) for file in list_files(hive)) == 2
    assert read_values(hive) == {"k=a": list(range(-22, 1))}


def test_the_footer_records_the_format_and_the_keys(hivize, hive):
    hivize.convert({"site": ["x"], "n": [1], "v": [1]}, partition_by="site,n")
    footer = json.loads(pq.read_metadata(list_files(hive)[0]).metadata[b"hivize"])
    assert footer["format"] == 1
    assert [key["name"] for key in footer["keys"]] == ["site", "n"]
    assert footer["keys"][0]["type"] == "string" != footer["keys"][1]["type"]


def test_the_footer_records_the_order_by_parquet_column(hivize, hive):
    rows = {"k": ["a"], "nested": [{"x": 1, "y": 2}], "v": [1], "w": ["z"]}
    hivize.convert(rows, partition_by="k", sort_by="w:desc,v")
    assert pq.read_metadata(list_files(hive)[0]).row_group(0).sorting_columns == (
        pq.SortingColumn(3, descending=True, nulls_first=False),
        pq.SortingColumn(2, descending=False, nulls_first=False),
    )


def test_an_unsorted_dataset_declares_no_sort_order(hivize, hive):
    hivize.convert(make_kv_table(("a", 2), ("a", 1)), partition_by="k")
    assert pq.read_metadata(list_files(hive)[0]).row_group(0).sorting_columns == ()


def test_only_parquet_files_remain_after_a_run(hivize, hive):
    hivize.convert(make_kv_table(("a", 1), ("b", 2)), partition_by="k")
    assert_no_leftover_files(hive)
    assert list(hive.parent.iterdir()) == [hive]


def test_missing_parent_directories_are_made(hivize):
    deep = hivize.directory / "x" / "y" / "hive"
    hivize.convert(make_kv_table(("a", 1)), partition_by="k", hive=deep)
    assert read_values(deep) == {"k=a": [1]}


def test_a_relative_path_with_a_trailing_slash_names_the_same_dataset(hivize, hive):
    hivize.convert(make_kv_table(("a", 1)), partition_by="k", hive="out/hive/")
    assert read_values(hive) == {"k=a": [1]}
    assert_no_leftover_files(hive)


def test_interleaved_keys_make_no_tiny_files(hivize, hive):
    rows = pa.table({"k": [n % 1000 for n in range(100_000)], "v": range(100_000)})
    hivize.convert(hivize.save(rows, row_group_size=5000), partition_by="k")
    assert [pq.read_metadata(file).num_row_groups for file in list_files(hive)] == [1] * 1000
    assert read_values(hive) == {f"k={k}": list(range(k, 100_000, 1000)) for k in range(1000)}


def test_interleaved_keys_make_no_tiny_files_after_a_spill(hivize, hive, large_input):
    assert hivize.convert(large_input, partition_by="many", memory="256M")["spilled_bytes"] > 0
    footers = [pq.read_metadata(file) for file in list_files(hive)]
    assert [(footer.num_row_groups, footer.num_rows) for footer in footers] == [(1, 300)] * 1000
