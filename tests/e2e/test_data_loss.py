"""Situations in which rows could be duplicated or foreign files deleted."""

import datetime as dt
import os
import signal

import pyarrow as pa
import pytest

from disk import read_file, read_values
from driver import make_kv_table, wait_for_exit


def run_interrupted_merge(hivize, faults):
    """Kills a merge just before its first partition is renamed, and returns its arguments."""
    hivize.convert(make_kv_table(("a", 1), ("b", 2)), partition_by="k", sort_by="v")
    arguments = hivize.arguments(make_kv_table(("a", 3), ("b", 4)), partition_by="k", if_exists="merge")
    hivize.run(
        *arguments, status=-signal.SIGKILL, env=faults.env(call="rename", at=2, signal=signal.SIGKILL.value)
    )
    assert read_values(hivize.hive) == {"k=a": [1], "k=b": [2]}
    return arguments


def test_a_write_between_an_interrupted_merge_and_its_rerun_doubles_nothing(hivize, hive, faults):
    merge = run_interrupted_merge(hivize, faults)
    hivize.convert(make_kv_table(("c", 5)), partition_by="k")
    hivize.run(*merge)
    assert read_values(hive) == {"k=a": [1, 3], "k=b": [2, 4], "k=c": [5]}


def test_an_interrupted_merge_whose_partitions_were_since_replaced_is_done_again(hivize, hive, faults):
    merge = run_interrupted_merge(hivize, faults)
    hivize.convert(make_kv_table(("a", 7)), partition_by="k", sort_by="v", drop=True)
    hivize.run(*merge)
    assert read_values(hive) == {"k=a": [3, 7], "k=b": [4]}


def test_a_merge_does_not_unsort_a_partition(hivize):
    hivize.convert(make_kv_table(("b", 2), ("b", 1)), partition_by="k", sort_by="v")
    hivize.convert(make_kv_table(("a", 1)), partition_by="k")
    assert "--sort-by" in hivize.expect_failure(make_kv_table(("b", 0)), partition_by="k", if_exists="merge")


def test_drop_rejects_a_directory_of_unrelated_parquet_files(hivize):
    hivize.save({"v": [1]}, "out/hive/data_2023.parquet")
    assert "not a dataset" in hivize.expect_failure(make_kv_table(("a", 1)), partition_by="k", drop=True)


def test_drop_reports_the_removed_partition_count(hivize):
    hivize.convert(make_kv_table(("a", 1), ("b", 2)), partition_by="k")
    assert (
        "2 partitions"
        in hivize.convert(make_kv_table(("c", 3)), partition_by="k", drop=True, dry_run=True)["notes"][0]
    )


def test_files_behind_a_linked_partition_are_not_replaced(hivize, hive):
    outside = hivize.save(make_kv_table(("a", 1)), "elsewhere/x.parquet")
    hive.mkdir()
    (hive / "k=a").symlink_to(outside.parent)
    assert "link" in hivize.expect_failure(
        outside, make_kv_table(("a", 2)), partition_by="k", if_exists="replace"
    )
    assert read_file(outside) == make_kv_table(("a", 1))


@pytest.mark.parametrize("sources", [["in"], ["in/**/*.parquet"], ["in", "in/2024/x.parquet"]], ids=str)
def test_a_file_that_is_reached_twice_is_read_once(hivize, sources):
    directory = hivize.save({"v": [1]}, "in/2024/x.parquet").parents[1]
    (directory / "latest").symlink_to("2024")
    (directory / "self").symlink_to(".")
    assert hivize.convert(*sources)["rows"] == 1


def test_an_empty_directory_among_the_sources_is_an_error(hivize):
    (hivize.directory / "unmounted").mkdir()
    assert "unmounted" in hivize.expect_failure(make_kv_table(("a", 1)), "unmounted", drop=True)


def test_a_spill_directory_inside_the_dataset_is_rejected(hivize, hive):
    assert "--spill-dir" in hivize.expect_failure(make_kv_table(("a", 1)), spill_dir=hive / "tmp", status=2)


def test_a_date_that_readers_could_not_read_back_is_rejected(hivize):
    far = pa.array([(dt.date.max - dt.date(1970, 1, 1)).days + 1], pa.int32()).cast(pa.date32())
    assert "9999" in hivize.expect_failure({"k": far, "v": [1]}, partition_by="k")


def test_an_input_that_is_replaced_after_its_header_was_read_is_rejected(hivize, hive, faults):
    source = hivize.directory / "in.csv"
    source.write_text("k,v\na,b\n")
    with faults.paused(hivize.arguments(source, partition_by="k"), call="rename", at=0) as process:
        source.write_text("v,k\nbb,aa\n")
    assert "in.csv changed while it was being read" in wait_for_exit(process, status=1).stderr
    assert not hive.exists()


@pytest.mark.parametrize("name", ["scan.parquet", "scan.log"])
def test_inventory_that_changes_during_the_conversion_is_rejected(hivize, hive, faults, name):
    source = hivize.save({"path": ["/data/a/f"]}, name)
    if source.suffix == ".log":
        source.write_text("1 1 0  |size=5| -- /data/a/f\n")
    arguments = ["convert-to-hive", source, hive, "--root=/data", "--acq=2026-01-15"]
    with faults.paused(arguments, call="rename", at=0) as process:
        os.utime(source, (1, 1))
    assert "changed while it was being read" in wait_for_exit(process, status=1).stderr
    assert not hive.exists()
