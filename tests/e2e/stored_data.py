"""What a version of hivize leaves on disk, kept in tests/stored/VERSION.tar.gz for later versions to open."""

import datetime
import signal
import sqlite3
import tarfile
from contextlib import closing
from decimal import Decimal

import pyarrow as pa

from disk import get_state_directory
from driver import make_kv_table
from inventories import Inventories, make_inventory
from manual import REPOSITORY
from project import Project
from runners import CsvRunner, make_job, make_query_stages

ARCHIVES = REPOSITORY / "tests" / "stored"
# Replaces the absolute path of the writer's directory in an archive.
DIRECTORY_PLACEHOLDER = "@FOLDER@"
PARTS = ["events", "torn", ".torn.hivize", "scans", "warehouse", "runner", ".hivize"]

SITES = {
    "a/b": "site=a%2Fb",
    None: "site=__HIVE_DEFAULT_PARTITION__",
    "NULL": "site=%4EULL",
    "é x": "site=é x",
}
EVENT_FLAGS = {"partition_by": "site,year", "sort_by": "v:desc"}
SCANS = {
    "2026-01-15": make_inventory({"ann": 6, "bob": 3}),
    "2026-01-16": make_inventory({"ann": 8, "bob": 3}),
}

WAREHOUSE = """
    create database shop;
    create table shop.sales (item string comment 'What was sold', price decimal(10,2), tags array<string>)
        partitioned by (day date);
    insert into shop.sales partition (day = '2024-03-01') select 'lamp', 19.90, array('new', 'red');
    insert into shop.sales partition (day = '2024-03-02') select 'chair', 85.00, array('old');
    create table shop.empty (n int);
    create view shop.cheap as select item from shop.sales where price < 50;
    create external table shop.events (v bigint) partitioned by (site string, year bigint)
        stored as parquet location '{directory}/events'
"""
JOBS = [
    make_job(
        "daily", *make_query_stages("select item from shop.cheap", "cheap"), trigger="every 1 day after 04:00"
    ),
    make_job("follower", *make_query_stages("select 1 as n", "followed"), trigger="after daily"),
    # Its second stage fails for as long as there is no tab `late`.
    make_job(
        "stuck",
        'hive.run hql:"select count(*) as sales from shop.sales"',
        'gsheet.write source:"gsheet://late", target:"copied"',
        'gsheet.write source:"stage1", target:"counted"',
        trigger="every 1 day",
    ),
]


def events(numbers):
    """Row `v` has the site `v % 4`."""
    start = datetime.datetime(2026, 3, 9, tzinfo=datetime.UTC)
    return pa.table(
        {
            "site": [list(SITES)[v % 4] for v in numbers],
            "year": [2026 for _ in numbers],
            "v": list(numbers),
            "at": pa.array([start + datetime.timedelta(hours=v) for v in numbers], pa.timestamp("us", "UTC")),
            "price": pa.array([Decimal(v) / 4 for v in numbers], pa.decimal128(10, 2)),
            "note": [None if v % 5 == 0 else f"note {v}" for v in numbers],
            "parts": [[v, None] for v in numbers],
        }
    )


def interrupt_commit(hivize, faults):
    """Leaves `torn` with a new partition `a`, and a journal that has yet to exchange `b` and to add `c`."""
    torn = hivize.directory / "torn"
    new = hivize.save(make_kv_table(("a", 10), ("b", 20), ("c", 30)))
    arguments = hivize.arguments(new, hive=torn, partition_by="k", if_exists="replace", threads=1)
    old = make_kv_table(("a", 1), ("b", 2), ("b", 3))
    flags = {"hive": torn, "partition_by": "k", "max_rows_per_file": 1, "drop": True}
    hivize.convert(old, **flags)
    before_exchange = [call.name for call in faults.trace(arguments)].index("exchange") - 1
    hivize.convert(old, **flags)
    hivize.run(
        *arguments, status=-signal.SIGKILL, env=faults.env(at=before_exchange, signal=signal.SIGKILL.value)
    )
    assert (get_state_directory(torn) / "journal").exists()


def write(hivize, faults):
    """Fills `hivize.directory` with PARTS."""
    hivize.convert(events(range(24)), hive=hivize.directory / "events", max_rows_per_file=4, **EVENT_FLAGS)
    interrupt_commit(hivize, faults)
    for acq, rows in SCANS.items():
        Inventories(hivize).convert(rows.drop_columns("tld"), hive="scans", acq=acq, root="/data")
    Project(hivize).rows(WAREHOUSE.format(directory=hivize.directory))
    runner = CsvRunner(hivize)
    runner.set_jobs(*JOBS)
    runner.run(status=1)


def open_job_state(directory):
    return closing(sqlite3.connect(directory / ".hivize/development/jobs.sqlite", isolation_level=None))


def rewrite_paths(directory, old, new):
    """Edits what holds a full path: an external table's location, and a CSV Runner's name."""
    for file in [
        *directory.glob("warehouse/*.db/.*.json"),
        *directory.glob("runner/*.err.csv"),
        *directory.glob("runner/.*.json"),
    ]:
        file.write_text(file.read_text().replace(old, new))
    with open_job_state(directory) as database:
        for table, columns in {"jobs": ["runner", "error"], "outputs": ["runner"]}.items():
            for column in columns:
                database.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new))
        database.execute("VACUUM")
    for index in directory.glob(".hivize/*/runners.sqlite"):
        with closing(sqlite3.connect(index, isolation_level=None)) as database:
            for column in ["path", "state_key"]:
                database.execute(f"UPDATE runners SET {column} = replace({column}, ?, ?)", (old, new))
            database.execute("VACUUM")


def remove_owner(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def pack(directory, archive):
    rewrite_paths(directory, str(directory), DIRECTORY_PLACEHOLDER)
    with tarfile.open(archive, "w:gz") as tar:
        for part in PARTS:
            tar.add(directory / part, part, filter=remove_owner)


def unpack(archive, directory):
    with tarfile.open(archive) as tar:
        tar.extractall(directory, filter="data")
    rewrite_paths(directory, DIRECTORY_PLACEHOLDER, str(directory))
    # A journal knows a staged directory by its inode, which no archive keeps.
    journal = get_state_directory(directory / "torn") / "journal"
    fields = journal.read_text().split("\0")
    for index in range(3, len(fields) - 1, 3):
        if fields[index + 2] != "0":
            fields[index + 2] = str((directory / fields[index]).stat().st_ino)
    journal.write_text("\0".join(fields))
