"""convert-to-hive, churn and report on a tld=/acq= dataset that another program created."""

import datetime as dt

import polars as pl
import pyarrow.parquet as pq
import pytest

from disk import take_snapshot
from inventories import Inventories
from scans import DATES, compute_expected_churn, make_random_scans, run_json_command

SCANS = {
    day: rows.drop("inode").with_columns(pl.col("access", "modify").cast(pl.Datetime("ns")))
    for day, rows in make_random_scans(0, {"a": 90, "b c": 40}).items()
}
LOG = "7 1 0  |size=5|modify=2026-02-01 08:00:00| -- /data/a/new\n"


def write_with_polars(rows, hive):
    """Also stores the partition keys in the files, with the date as text."""
    rows.write_parquet(hive, partition_by=["tld", "acq"])


def write_with_polars_and_date_type(rows, hive):
    write_with_polars(rows.with_columns(pl.col("acq").str.to_date()), hive)


def write_with_pyarrow(rows, hive):
    pq.write_to_dataset(rows.to_arrow(), hive, ["tld", "acq"])


def write_several_files(rows, hive):
    """Orders the rows by file number, which differs from the byte order of the file names."""
    for (tld, acq), partition in rows.with_columns(pl.col("tld").cast(pl.Categorical)).group_by("tld", "acq"):
        for n, part in enumerate(partition.drop("acq").iter_slices(7)):
            part.write_parquet(hive / f"tld={tld}/acq={acq}/part-{n}.parquet", mkdir=True)


@pytest.fixture(
    params=[write_with_polars, write_with_polars_and_date_type, write_with_pyarrow, write_several_files]
)
def tool(hivize, hive, request):
    for day in DATES[:2]:
        request.param(SCANS[day].sort("path").with_columns(acq=pl.lit(day)), hive)
    return Inventories(hivize)


def save_log(tool):
    log = tool.hivize.directory / "2026-02-01.log"
    log.write_text(LOG)
    return log


@pytest.mark.parametrize("uses_tasks", [False, True])
def test_parquet_scan_is_appended_and_compared_with_existing_scans(tool, hivize, hive, uses_tasks):
    before = take_snapshot(hive)
    assert tool.convert(SCANS[DATES[1]].to_arrow(), acq=DATES[1], no_clobber=True)["nothing_to_do"]
    assert take_snapshot(hive) == before
    if uses_tasks:
        plan = tool.write_plan(SCANS[DATES[2]].to_arrow(), acq=DATES[2])
        tool.run_task(plan, "scatter")
        tool.run_task(plan, "8g")
    else:
        tool.convert(SCANS[DATES[2]].to_arrow(), acq=DATES[2])
    counts = pl.read_parquet(hive).group_by(pl.col("acq").cast(pl.String)).len()
    assert dict(counts.rows()) == {day: len(rows) for day, rows in SCANS.items()}
    assert run_json_command(hivize, "churn", "--all") == compute_expected_churn(SCANS)
    assert [scan["files"] for scan in run_json_command(hivize, "report")["growth"]] == list(
        map(len, SCANS.values())
    )


@pytest.mark.parametrize("uses_tasks", [False, True])
def test_log_is_appended_without_its_new_columns(tool, hive, uses_tasks):
    log = save_log(tool)
    message = tool.expect_failure(log, root="/data", dry_run=uses_tasks)
    assert "'path_bytes', 'inode'" in message and "--drop-new-columns" in message
    if uses_tasks:
        tool.run_task(tool.write_plan(log, root="/data", drop_new_columns=True), "8g")
    else:
        tool.convert(log, root="/data", drop_new_columns=True)
    new = pl.read_parquet(hive).filter(path="/data/a/new")
    assert new.select("size", "modify", "uid").rows() == [(5, dt.datetime(2026, 2, 1, 8), None)]


def test_new_columns_can_be_added_and_a_copy_has_one_schema(tool, hivize, hive):
    tool.convert(save_log(tool), root="/data", allow_schema_change=True)
    copy = hive.with_name("copy")
    hivize.convert(hive, hive=copy, partition_by="tld,acq", sort_by="path")
    rows = pl.read_parquet(copy)
    assert len(rows) == len(SCANS[DATES[0]]) + len(SCANS[DATES[1]]) + 1
    assert rows["inode"].drop_nulls().to_list() == [7]
    tool.convert(save_log(tool), hive=copy, root="/data", acq="2026-02-02")
