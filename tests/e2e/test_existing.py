"""Writing to a dataset that already contains data."""

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from disk import assert_no_leftover_files, list_file_names, list_files, read_values, take_snapshot
from driver import make_kv_table

NEW = make_kv_table(("b", 9), ("c", 3), ("b", 0))
COUNTS = ["rows", "rows_skipped", "leaves_written", "leaves_replaced", "leaves_merged", "leaves_skipped"]


@pytest.fixture
def existing(hivize):
    hivize.convert(make_kv_table(("a", 1), ("b", 2)), partition_by="k", sort_by="v")


@pytest.mark.parametrize("if_exists", [None, "error"])
def test_error_for_existing_partitions_lists_their_count_and_the_options(hivize, if_exists):
    hivize.convert({"k": range(17), "v": range(17)}, partition_by="k")
    message = hivize.expect_failure(
        {"k": range(4, 25), "v": range(21)}, partition_by="k", if_exists=if_exists
    )
    assert all(word in message for word in ("13", "--if-exists", "skip", "replace", "merge", "--drop"))


def test_new_partitions_are_added_without_a_flag(hivize, hive, existing):
    hivize.convert(make_kv_table(("c", 3)), partition_by="k")
    assert read_values(hive) == {"k=a": [1], "k=b": [2], "k=c": [3]}


@pytest.mark.parametrize(
    ("if_exists", "partition", "counts"),
    [
        ("skip", [2], [1, 2, 1, 0, 0, 1]),
        ("replace", [0, 9], [3, 0, 2, 1, 0, 0]),
        ("merge", [0, 2, 9], [3, 0, 2, 0, 1, 0]),
    ],
)
def test_if_exists_affects_only_the_partitions_of_the_input(
    hivize, hive, existing, if_exists, partition, counts
):
    untouched_inode = list_files(hive)[0].stat().st_ino
    summary = hivize.convert(NEW, partition_by="k", sort_by="v", if_exists=if_exists)
    assert read_values(hive) == {"k=a": [1], "k=b": partition, "k=c": [3]}
    assert [summary[name] for name in COUNTS] == counts
    assert list_files(hive)[0].stat().st_ino == untouched_inode
    assert_no_leftover_files(hive, lock=if_exists == "merge")


def test_drop_replaces_the_whole_dataset(hivize, hive, existing):
    hivize.convert(NEW, partition_by="k", drop=True)
    assert read_values(hive) == {"k=b": [9, 0], "k=c": [3]}
    assert_no_leftover_files(hive)


def test_drop_needs_no_dataset_to_drop(hivize, hive):
    hivize.convert(make_kv_table(("a", 1)), partition_by="k", drop=True)
    assert read_values(hive) == {"k=a": [1]}


@pytest.mark.parametrize("keys", ["k", None])
def test_replace_removes_all_old_files(hivize, hive, keys):
    hivize.convert(make_kv_table(("a", 1), ("a", 2), ("a", 3)), partition_by=keys, max_rows_per_file=1)
    hivize.convert(make_kv_table(("a", 9)), partition_by=keys, if_exists="replace")
    assert list(read_values(hive).values()) == [[9]]


def test_merge_keeps_the_dataset_order_when_none_is_given(hivize, hive):
    hivize.convert(make_kv_table(("a", 1), ("a", 5)), partition_by="k", sort_by="v:desc")
    hivize.convert(make_kv_table(("a", 3), ("a", 7)), partition_by="k", if_exists="merge")
    assert read_values(hive) == {"k=a": [7, 5, 3, 1]}


def test_merge_sorts_the_old_rows_too(hivize, hive):
    hivize.convert(make_kv_table(("a", 5), ("a", 1)), partition_by="k")
    hivize.convert(make_kv_table(("a", 3)), partition_by="k", sort_by="v", if_exists="merge")
    assert read_values(hive) == {"k=a": [1, 3, 5]}


def test_a_finished_merge_can_be_repeated_on_purpose(hivize, hive, existing):
    source = hivize.save(make_kv_table(("a", 7)))
    for _ in range(2):
        assert not hivize.convert(source, partition_by="k", if_exists="merge")["resumed"]
    assert read_values(hive)["k=a"] == [1, 7, 7]


def test_an_empty_directory_is_an_empty_dataset(hivize, hive):
    (hive / "k=a").mkdir(parents=True)
    hivize.convert(make_kv_table(("a", 1)), partition_by="k")
    assert read_values(hive) == {"k=a": [1]}


@pytest.mark.parametrize("if_exists", ["replace", "merge"])
def test_a_dataset_that_spark_wrote_can_be_updated(hivize, hive, spark, if_exists):
    spark.sql("SELECT * FROM VALUES ('a', 1L), ('b', 2L) AS t(k, v)").write.partitionBy("k").parquet(
        str(hive)
    )
    hivize.convert(NEW, partition_by="k", sort_by="v", if_exists=if_exists)
    rows = sorted((row.k, row.v) for row in spark.read.parquet(str(hive)).collect())
    assert rows == [("a", 1), ("b", 0), *[("b", 2)] * (if_exists == "merge"), ("b", 9), ("c", 3)]


def test_another_tools_metadata_file_is_never_left_stale(hivize, hive):
    footers = []
    pq.write_to_dataset(make_kv_table(("a", 1)), hive, partition_cols=["k"], metadata_collector=footers)
    pq.write_metadata(pa.schema([("v", pa.int64())]), hive / "_metadata", metadata_collector=footers)
    hivize.convert(make_kv_table(("b", 2)), partition_by="k")
    assert read_values(hive) == {"k=a": [1], "k=b": [2]}
    assert not (hive / "_metadata").exists() or ds.parquet_dataset(hive / "_metadata").count_rows() == 2


@pytest.mark.parametrize("flags", [{"if_exists": "replace"}, {"if_exists": "merge"}, {"drop": True}], ids=str)
@pytest.mark.parametrize("source", ["out/hive", "out/hive/k=a/part-00000.parquet", "link.parquet"])
def test_an_input_inside_the_dataset_is_rejected(hivize, hive, source, flags):
    hivize.convert({"v": [1]}, set="k=a")
    layout = {"partition_by": "k"} if source == "out/hive" else {"set": "k=a"}
    (hivize.directory / "link.parquet").symlink_to(list_files(hive)[0])
    assert "inside" in hivize.expect_failure(source, **layout, **flags)


@pytest.mark.parametrize("flags", [{}, {"if_exists": "replace"}, {"drop": True}], ids=str)
@pytest.mark.parametrize("foreign_file", ["thesis.docx", "photos/cat.jpg"])
def test_a_directory_that_is_not_a_dataset_is_rejected(hivize, hive, foreign_file, flags):
    (hive / foreign_file).parent.mkdir(parents=True)
    (hive / foreign_file).write_text("precious")
    assert foreign_file.split("/")[0] in hivize.expect_failure(
        make_kv_table(("a", 1)), partition_by="k", **flags
    )


def test_a_file_at_the_dataset_path_is_rejected(hivize, hive):
    hive.write_text("precious")
    assert "out/hive" in hivize.expect_failure(make_kv_table(("a", 1)), partition_by="k", drop=True)


@pytest.mark.parametrize("flags", [{"if_exists": "replace"}, {"drop": True}], ids=str)
def test_a_foreign_file_in_a_partition_is_never_deleted(hivize, hive, existing, flags):
    (hive / "k=b" / "notes.txt").write_text("precious")
    assert "notes.txt" in hivize.expect_failure(NEW, partition_by="k", max_rows_per_file=1, **flags)


@pytest.mark.parametrize(
    "flags", [{"if_exists": if_exists} for if_exists in ("skip", "replace", "merge")], ids=str
)
def test_a_dry_run_counts_what_a_real_run_does(hivize, hive, existing, flags):
    before = take_snapshot(hive.parent)
    planned = hivize.convert(NEW, partition_by="k", dry_run=True, **flags)
    assert take_snapshot(hive.parent) == before
    done = hivize.convert(NEW, partition_by="k", **flags)
    assert [planned[name] for name in COUNTS] == [done[name] for name in COUNTS]
    assert planned["dry_run"] and not done["dry_run"]


def test_a_dry_run_is_rejected_like_a_real_run(hivize, existing):
    assert "--if-exists" in hivize.expect_failure(NEW, partition_by="k", dry_run=True)


def test_a_dry_run_makes_no_dataset(hivize, hive):
    assert hivize.convert(NEW, partition_by="k", dry_run=True)["leaves_written"] == 2
    assert list(hive.parent.iterdir()) == []


def test_drop_keeps_a_symbolic_link_to_the_dataset(hivize, hive, existing):
    link = hivize.directory / "link"
    link.symlink_to(hive)
    hivize.convert(make_kv_table(("z", 1)), hive=link, partition_by="k", drop=True)
    assert link.is_symlink()
    assert list_file_names(hive) == ["k=z/part-00000.parquet"]


def test_replace_inherits_the_sort_order(hivize, hive):
    hivize.convert(make_kv_table(("a", 1), ("b", 2)), partition_by="k", sort_by="v:desc")
    hivize.convert(
        make_kv_table(("b", 3), ("b", 5), ("b", 4), ("c", 6), ("c", 7)), partition_by="k", if_exists="replace"
    )
    assert read_values(hive) == {"k=a": [1], "k=b": [5, 4, 3], "k=c": [7, 6]}


def test_replace_rejects_a_partition_with_another_sort_order(hivize):
    hivize.convert(make_kv_table(("a", 1)), partition_by="k")
    hivize.convert(make_kv_table(("b", 2)), partition_by="k", sort_by="v")
    assert "--sort-by" in hivize.expect_failure(
        make_kv_table(("b", 3)), partition_by="k", if_exists="replace"
    )


def test_replace_repairs_a_corrupt_file(hivize, hive):
    hivize.convert(make_kv_table(("a", 1), ("b", 2)), partition_by="k", sort_by="v")
    (hive / "k=b/part-00000.parquet").write_bytes(b"PAR1")
    hivize.convert(make_kv_table(("b", 4), ("b", 3)), partition_by="k", if_exists="replace")
    assert read_values(hive) == {"k=a": [1], "k=b": [3, 4]}
