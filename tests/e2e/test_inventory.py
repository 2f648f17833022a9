"""convert-to-hive on one machine."""

import datetime as dt
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest

from bench.programs import hivize_binary
from disk import assert_no_leftover_files, list_files, read_partitions, read_values, take_snapshot
from inventories import DATE, Inventories, compute_expected_partitions, make_inventory

ROWS = make_inventory({"alice": 50, "bob": 30, "carol": 1})


@pytest.fixture
def tool(hivize):
    return Inventories(hivize)


@pytest.fixture
def scan(tool):
    return tool.save(ROWS)


def list_tlds(hive):
    return sorted(directory.name.removeprefix("tld=") for directory in hive.iterdir())


def test_standalone_command_writes_partitions_sorted_by_path(tool, scan, hive):
    subprocess.run([Path(hivize_binary()).with_name("convert-to-hive"), scan, hive], check=True)
    tool.assert_holds(ROWS)
    assert_no_leftover_files(hive)


def test_readers_get_the_tld_and_the_date(tool, scan, hive, read):
    tool.convert(scan)
    rows = read(hive).sort_by("path")
    assert rows["tld"].to_pylist() == ROWS.sort_by("path")["tld"].to_pylist()
    assert {str(date) for date in rows["acq"].to_pylist()} == {DATE}


def test_existing_partition_fails_the_run_and_error_names_the_flags(tool, scan, hive):
    tool.convert(scan, tld="bob")
    before = take_snapshot(hive)
    message = tool.expect_failure(scan)
    assert all(words in message for words in ["1 tld", "--no-clobber", "--replace"])
    assert take_snapshot(hive) == before


def test_replace_keeps_other_dates_and_other_tlds(tool, scan, hive):
    tool.convert(scan, acq="2026-01-14")
    tool.convert(scan)
    newer = make_inventory({"bob": 5}, seed=1)
    assert tool.convert(tool.save(newer, f"again-{DATE}"), replace=True)["leaves_replaced"] == 1
    assert read_partitions(hive) == compute_expected_partitions(
        ROWS, "2026-01-14"
    ) | compute_expected_partitions(ROWS) | compute_expected_partitions(newer)


def test_no_clobber_converts_only_missing_tlds(tool, scan, hive):
    tool.convert(scan, tld="bob")
    inode = list_files(hive)[0].stat().st_ino
    summary = tool.convert(scan, no_clobber=True)
    assert (summary["leaves_written"], summary["leaves_skipped"]) == (2, 1)
    assert list_files(hive)[1].stat().st_ino == inode
    tool.assert_holds(ROWS)


@pytest.mark.parametrize("flags", [{}, {"tld": "bob"}, {"dry_run": True}])
def test_no_clobber_without_missing_tlds_reports_nothing_to_do(tool, scan, flags):
    tool.convert(scan)
    assert "Nothing to do" in tool.run(scan, no_clobber=True, **flags).stdout


@pytest.mark.parametrize("keep", [0, 100])
def test_a_truncated_file_does_not_count_as_done(tool, scan, hive, keep):
    tool.convert(scan)
    first = list_files(hive)[0]
    first.with_name("part.0.parquet").write_bytes(first.read_bytes()[:keep])
    first.unlink()
    assert tool.convert(scan, no_clobber=True)["leaves_written"] == 1
    tool.assert_holds(ROWS)


@pytest.mark.parametrize(
    "text", [b"alice\ncarol\n", b"\xef\xbb\xbfalice \r\n\r\n carol", b"alice\rcarol\ralice\r"]
)
def test_tld_file_accepts_any_line_ending_and_a_byte_order_mark(tool, scan, hive, tmp_path, text):
    (tmp_path / "names.txt").write_bytes(text)
    assert tool.convert(scan, tld="names.txt")["missing_tlds"] == []
    assert list_tlds(hive) == ["alice", "carol"]


def test_a_name_that_is_not_in_the_data_is_reported(tool, scan, hive):
    assert "not in the data: dave" in tool.run(scan, tld="alice, dave").stderr
    assert list_tlds(hive) == ["alice"]


def test_naming_only_tlds_that_are_not_in_the_data_fails(tool, scan):
    assert "dave" in tool.expect_failure(scan, tld="dave")


def test_an_empty_list_does_not_mean_every_tld(tool, scan, tmp_path):
    (tmp_path / "names.txt").write_text("\n")
    assert "names no tld" in tool.expect_failure(scan, tld="names.txt", status=2)


def test_missing_date_requires_acq(tool):
    assert "--acq" in tool.expect_failure(tool.save(ROWS, "undated"))


def test_inputs_of_different_dates_are_rejected(tool, scan):
    message = tool.expect_failure(scan, tool.save(ROWS, "scan-2026-01-16"))
    assert all(words in message for words in ["--acq", DATE, "2026-01-16"])


@pytest.mark.parametrize(
    "flags",
    [
        {"acq": "15/01/2026"},
        {"acq": "2026-02-30"},
        {"mem": "8G"},
        {"mem_factor": 0},
        {"max_mem_group": 12},
        {"no_clobber": True, "replace": True},
        {"wait": True},
        {"root": "data"},
    ],
    ids=str,
)
def test_usage_error_names_the_flag(tool, scan, flags):
    assert "--" + next(iter(flags)).replace("_", "-") in tool.expect_failure(scan, status=2, **flags)


def test_missing_tld_column_requires_root_and_error_suggests_one(tool):
    assert "--root /data\n" in tool.expect_failure(tool.save(ROWS.drop_columns("tld")))


def test_dataset_stores_its_root_and_rejects_another(tool, hive):
    scan = tool.save(ROWS.drop_columns("tld"))
    tool.convert(scan, root="/data/")
    tool.convert(scan, acq="2026-01-16")
    assert read_partitions(hive) == compute_expected_partitions(ROWS) | compute_expected_partitions(
        ROWS, "2026-01-16"
    )
    assert "'/data'" in tool.expect_failure(scan, acq="2026-01-17", root="/")


def test_copy_of_the_dataset_keeps_its_root(tool, hivize, hive):
    scan = tool.save(ROWS.drop_columns("tld"))
    tool.convert(scan, root="/data")
    hivize.convert(hive.rename(hive.with_name("original")), partition_by="tld,acq")
    assert "'/data'" in tool.expect_failure(scan, acq="2026-01-17", root="/")


def test_top_level_directory_is_its_own_tld_and_root_files_have_null_tld(tool, hive):
    rows = {"path": ["/data", "/data/a", "/data/a/f", "/data/note"], "mode": ["drwx", "drwx", "-rw-", "-rw-"]}
    tool.convert(rows, acq=DATE, root="/data")
    assert read_values(hive, "path") == {
        f"tld=a/acq={DATE}": ["/data/a", "/data/a/f"],
        f"tld=__HIVE_DEFAULT_PARTITION__/acq={DATE}": ["/data", "/data/note"],
    }


def test_a_path_outside_the_root_fails(tool, hive):
    assert "/database/x" in tool.expect_failure(
        {"path": ["/data/a/f", "/database/x"]}, acq=DATE, root="/data"
    )
    assert not hive.exists()


def test_an_acq_column_may_only_repeat_the_date(tool):
    rows = ROWS.append_column("acq", pa.array([dt.date.fromisoformat(DATE)] * len(ROWS)))
    assert "acq column" in tool.expect_failure(rows, acq="2026-01-16")
    tool.convert(rows, acq=DATE)
    tool.assert_holds(ROWS)


@pytest.mark.parametrize(
    "line",
    [
        "1 1 0  |size=1| -- /data/a/f\n",
        "1 1 0  %7Csize%3D1%7C -- %2Fdata%2Fa%2Ff\n",
        "[I] Summary -- /data\n<1> 1 1 0   -- /data/a/f\r\n",
    ],
    ids=["plain", "escaped", "with status lines"],
)
def test_directory_with_one_scan_in_two_formats_is_rejected(tool, scan, line):
    (scan / "list.log").write_text(line * 2)
    assert "both Parquet and logs" in tool.expect_failure(scan, root="/data")
    for file in scan.glob("*.parquet"):
        file.unlink()
    (scan / "chunk-0").write_text(line)
    assert "its chunks" in tool.expect_failure(scan, root="/data")


def test_overlong_tld_fails_only_runs_that_select_it(tool, hive):
    scan = tool.save(make_inventory({"alice": 2, ":" * 90: 2}))
    assert "255" in tool.expect_failure(scan)
    tool.convert(scan, tld="alice")
    assert list_tlds(hive) == ["alice"]


def test_tld_column_in_only_some_files_is_rejected(tool):
    assert "no tld column" in tool.expect_failure(ROWS, ROWS.drop_columns("tld"), acq=DATE)


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_scan_with_no_rows_fails(tool, dry_run):
    assert "lists no files" in tool.expect_failure(ROWS.slice(0, 0), acq=DATE, dry_run=dry_run)
