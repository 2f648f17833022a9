"""Every version opens what the earlier ones stored, and rejects what a later one did."""

import json
import tarfile

import pyarrow.parquet as pq
import pytest

import stored_data
from disk import (
    assert_no_leftover_files,
    get_state_directory,
    list_files,
    read_file,
    read_partitions,
    read_values,
    take_snapshot,
)
from driver import make_kv_table
from inventories import Inventories, compute_expected_partitions, make_inventory
from project import Project
from runners import CsvRunner
from stored_data import ARCHIVES, EVENT_FLAGS, SCANS, SITES, events


@pytest.fixture(params=[*sorted(path.name for path in ARCHIVES.glob("*.tar.gz")), "this build"])
def stored(request, hivize):
    """The test's directory, holding what one version stored."""
    if request.param == "this build":
        stored_data.write(hivize, request.getfixturevalue("faults"))
    else:
        stored_data.unpack(ARCHIVES / request.param, hivize.directory)
    return hivize.directory


def get_verified_row_count(hivize, hive):
    return json.loads(hivize.run("verify", hive, "--json").stdout)["rows"]


def make_event_partitions(count):
    return {
        f"{directory}/year=2026": events(range(number, count, 4)[::-1]).drop_columns(["site", "year"])
        for number, directory in enumerate(SITES.values())
    }


def test_this_version_has_an_archive(hivize, faults):
    archive = ARCHIVES / f"{hivize.run('--version').stdout.split()[1]}.tar.gz"
    if not archive.exists():
        stored_data.write(hivize, faults)
        stored_data.pack(hivize.directory, archive)
        pytest.fail(f"wrote {archive}; commit it")
    with tarfile.open(archive) as tar:
        for entry in filter(tarfile.TarInfo.isfile, tar):
            assert b"pytest-of-" not in tar.extractfile(entry).read(), f"{entry.name} holds its writer's path"


def test_a_dataset_is_read_with_its_keys_and_types(hivize, hive, stored):
    assert get_verified_row_count(hivize, "events") == 24
    hivize.convert("events", sort_by="v")
    assert read_partitions(hive)["."].select(events([]).column_names) == events(range(24))


def test_rows_are_merged_into_a_dataset(hivize, stored):
    hivize.convert(events(range(24, 30)), hive=stored / "events", if_exists="merge", **EVENT_FLAGS)
    assert read_partitions(stored / "events") == make_event_partitions(30)


def test_an_interrupted_commit_is_completed(hivize, stored):
    torn = stored / "torn"
    assert read_values(torn) == {"k=a": [10], "k=b": [2, 3]}
    hivize.convert(make_kv_table(("d", 40)), hive=torn, partition_by="k")
    assert read_values(torn) == {"k=a": [10], "k=b": [20], "k=c": [30], "k=d": [40]}
    assert_no_leftover_files(torn)


def test_an_inventory_takes_another_scan_under_the_root_that_it_remembers(hivize, stored):
    scans = SCANS | {"2026-01-17": make_inventory({"ann": 9, "cy": 2})}
    Inventories(hivize).convert(scans["2026-01-17"].drop_columns("tld"), hive="scans", acq="2026-01-17")
    expected = {
        partition: rows
        for acq, scan in scans.items()
        for partition, rows in compute_expected_partitions(scan, acq).items()
    }
    assert read_partitions(stored / "scans") == expected


def test_a_warehouse_is_read(hivize, stored):
    project = Project(hivize)
    assert project.rows("show tables in shop") == [("cheap",), ("empty",), ("events",), ("sales",)]
    assert project.rows("select item, cast(price as string), tags, day from shop.sales order by day") == [
        ("lamp", "19.90", ["new", "red"], "2024-03-01"),
        ("chair", "85.00", ["old"], "2024-03-02"),
    ]
    assert project.rows("describe shop.sales")[0] == ("item", "string", "What was sold")
    assert project.types("shop.sales")["price"] == "decimal(10,2)"
    assert project.rows("select * from shop.cheap") == [("lamp",)]
    assert project.rows("select count(n) from shop.empty") == [(0,)]
    assert project.rows("select sum(v) from shop.events where site = 'a/b'") == [(60,)]


def test_a_warehouse_is_written(hivize, stored):
    project = Project(hivize)
    project.rows("insert into shop.sales partition (day = '2024-03-02') select 'bulb', 1.25, array('small')")
    assert project.rows("select * from shop.cheap order by item") == [("bulb",), ("lamp",)]
    assert project.rows("select count(*) from shop.sales") == [(3,)]


def test_a_runner_keeps_its_schedule_and_resumes_a_failed_job(hivize, stored):
    runner = CsvRunner(hivize)
    runner.write_tab("late", [["n"], [7]])
    Project(hivize).rows("insert into shop.sales partition (day = '2024-03-03') select 'pen', 1, array('x')")
    assert runner.run_due_jobs(now="2024-03-04 05:07") == []
    assert runner.run_due_jobs(now="2024-03-04 06:00") == ["stuck"]
    # The first stage did not run again, and its output is from before the pen.
    runner.assert_tab_equals("counted", [["sales"], [2]])
    assert runner.run_due_jobs(now="2024-03-05 04:30") == ["daily", "follower"]
    assert sorted(runner.read_tab("cheap")) == [["item"], ["lamp"], ["pen"]]


def assert_rejected(hivize, directory, *arguments):
    before = take_snapshot(directory)
    assert "newer" in hivize.run(*arguments, status=1).stderr.replace(str(hivize.directory), "")
    before.pop("lock", None)
    assert take_snapshot(directory) == before


@pytest.mark.parametrize(
    "command",
    [
        ["verify", "scans"],
        ["convert", "scans", "copy"],
        ["convert", "new.parquet", "scans", "--partition-by", "tld", "--set", "acq=2026-01-17"],
        ["convert-to-hive", "new.parquet", "scans", "--acq", "2026-01-16", "--replace"],
        ["churn", "scans"],
        ["report", "scans", "-o", "report.html"],
    ],
    ids=["verify", "read", "write", "convert-to-hive", "churn", "report"],
)
def test_a_newer_dataset_is_rejected(hivize, command):
    hive = hivize.directory / "scans"
    for acq, rows in SCANS.items():
        Inventories(hivize).convert(rows, hive=hive, acq=acq)
    for file in list_files(hive):
        # Nothing but the number can be expected of a later footer.
        pq.write_table(read_file(file).replace_schema_metadata({"hivize": '{"format": 99}'}), file)
    hivize.save(SCANS["2026-01-16"], "new.parquet")
    before = take_snapshot(hive)
    result = hivize.run(*command, status=1)
    assert "format 99" in result.stdout + result.stderr
    assert take_snapshot(hive) == before


def test_a_newer_journal_is_rejected_and_kept(hivize, faults):
    stored_data.interrupt_commit(hivize, faults)
    work = get_state_directory(hivize.directory / "torn")
    (work / "journal").write_bytes((work / "journal").read_bytes().replace(b"journal 1", b"journal 99"))
    assert_rejected(hivize, work, *hivize.arguments(make_kv_table(("d", 4)), hive="torn", partition_by="k"))
    assert read_values(hivize.directory / "torn") == {"k=a": [10], "k=b": [2, 3]}


@pytest.mark.parametrize("hql", ["select * from t", "insert overwrite table t select 2", "drop table t"])
def test_a_newer_table_is_rejected(hivize, hql):
    Project(hivize).rows("create table t as select 1 as n")
    database = hivize.directory / "warehouse/default.db"
    (database / ".t.json").write_text('{"format": 99}')
    assert_rejected(hivize, database, "sql", hql)


def test_a_plan_of_another_format_is_rejected(hivize, hive):
    tool = Inventories(hivize)
    plan = tool.write_plan(tool.save(SCANS["2026-01-15"]))
    (plan / "plan.json").write_text('{"format": 99}')
    assert "another version of hivize" in tool.run_task(plan, "scatter", status=1)
    assert not hive.exists()
