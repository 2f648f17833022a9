"""Tables over datasets that the embedded cluster does not own."""

import datetime

import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from disk import list_files, read_values, take_snapshot
from project import Project

ROWS = {"Item": ["tea", "jam"], "n": [1, 2], "month": ["01", "12"], "day": [datetime.date(2020, 1, 1), None]}
SELECT_ALL = "select * from t order by n"
EXPECTED_ROWS = [("tea", 1, "01", "2020-01-01"), ("jam", 2, "12", None)]


@pytest.fixture
def project(hivize):
    hivize.convert(ROWS, partition_by="month,day")
    return Project(hivize)


@pytest.mark.parametrize(
    "columns",
    [
        "",
        "(item string, n int) partitioned by (month string, day date)",
        "(item string, n bigint)",
        "(item string, day date, n bigint, month string)",
    ],
)
def test_converted_dataset_is_queried_and_copied(project, hive, columns):
    assert (
        project.rows(f"create external table t {columns} stored as parquet location '{hive}'; {SELECT_ALL}")
        == EXPECTED_ROWS
    )
    assert list(project.types("t")) == ["item", "n", "month", "day"]
    project.stage('hive.write source:"default/t", target:"default/copy"')
    assert project.rows("select * from copy order by n") == EXPECTED_ROWS


def test_later_partitions_are_read_even_with_other_columns(project, hive):
    project.rows("create external table t location 'out/hive'")
    new_rows = {"n": [3], "extra": [0.5], "month": ["13"], "day": [datetime.date(2021, 1, 1)]}
    project.hivize.convert(new_rows, partition_by="month,day", allow_schema_change=True)
    assert project.rows(SELECT_ALL) == [*EXPECTED_ROWS, (None, 3, "13", "2021-01-01")]


def test_later_partition_with_an_incompatible_type_is_an_error(project, hive):
    project.rows("create external table t location 'out/hive'")
    new_rows = {"Item": ["oil"], "n": [2.5], "month": ["13"], "day": [datetime.date(2021, 1, 1)]}
    project.hivize.convert(new_rows, partition_by="month,day", allow_schema_change=True)
    for statement in (SELECT_ALL, "msck repair table t"):
        assert "'n' is double" in project.hivize.run("sql", statement, status=1).stderr


def test_query_prunes_partitions(project, hive):
    project.rows("create external table t location 'out/hive'; msck repair table t")
    list_files(hive)[1].write_text("damaged")
    assert project.rows("select * from t where month = '01'") == EXPECTED_ROWS[:1]
    assert "month=12" in project.hivize.run("sql", SELECT_ALL, status=1).stderr


def test_subdirectory_location_has_only_the_keys_below_it(project, hive):
    script = f"create external table t location 'file://{hive}/month=01'; select * from t"
    assert project.records(script) == [{"item": "tea", "n": 1, "day": "2020-01-01"}]


def test_inventory_is_queried(project):
    paths = ["/data/user/ann/a", "/data/user/ann/b", "/data/user/bob/c"]
    scan = project.hivize.save({"path": paths, "size": [1, 2, 4], "tld": ["ann", "ann", "bob"]})
    project.hivize.run("convert-to-hive", scan, "inventory", "--acq", "2026-01-15")
    query = "select tld, sum(size) from t where acq = '2026-01-15' group by tld order by tld"
    assert project.rows(f"create external table t location 'inventory'; {query}") == [("ann", 3), ("bob", 4)]


def test_types_and_directory_names_of_another_writer_are_read(project):
    timestamp = datetime.datetime(2020, 1, 31, 23, tzinfo=datetime.UTC)
    rows = {
        "n": pa.array([2**64 - 1], pa.uint64()),
        "at": pa.array([timestamp], pa.timestamp("ms", "Asia/Tokyo")),
        "r": [{"X": 1}],
        "Key": ["a b"],
    }
    layout = {"format": "parquet", "partitioning": ["Key"], "partitioning_flavor": "hive"}
    ds.write_dataset(pa.table(rows), project.directory / "foreign", **layout)
    project.rows("create external table t location 'foreign'")
    project.stage('hive.write source:"default/t", target:"default/copy"')
    for table in ("t", "copy"):
        query = f"select cast(n as string), at, r.x, key from {table}"
        output = project.hivize.run("sql", query, env={"TZ": "America/Lima"}).stdout
        assert output.splitlines()[1] == f"{2**64 - 1},2020-01-31 23:00:00,1,a b"


@pytest.mark.parametrize(
    "arguments, status",
    [
        (["sql", "drop table d.t purge"], 0),
        (["sql", "drop database d cascade"], 0),
        (["stage", 'hive.write hql:"select n from d.t", target:"d/t", drop:true'], 0),
        (["stage", 'hive.write source:"d/t", target:"d/t/month/day"'], 1),
        (["sql", "insert overwrite table d.t select * from d.t"], 1),
        (["sql", "alter table d.t drop partition (month='01')"], 1),
        (["sql", "truncate table d.t"], 1),
    ],
)
def test_no_statement_modifies_external_files(project, hive, arguments, status):
    before = take_snapshot(hive.parent)
    project.rows(f"create database d; create external table d.t location '{hive}'")
    message = project.hivize.run(*arguments, status=status).stderr
    assert status == 0 or "is an external table" in message
    assert take_snapshot(hive.parent) == before


def test_external_dataset_in_the_managed_table_directory_is_kept(project):
    hive = project.directory / "warehouse/default.db/t"
    project.hivize.convert({"k": ["a"], "v": [1]}, partition_by="k", hive=hive)
    project.rows(f"create external table t location '{hive}'")
    assert "no table owns" in project.expect_failure(
        'hive.write hql:"select 1 n", target:"default/t", drop:true'
    )
    project.rows("drop table t")
    assert read_values(hive) == {"k=a": [1]}


@pytest.mark.parametrize(
    "definition, message",
    [
        ("(nothing int) location 'out/hive'", "no column 'nothing'"),
        ("(item int) location 'out/hive'", "'item' is string in the files"),
        ("(n int) partitioned by (day date, month string) location 'out/hive'", "partitioned by day, month"),
        ("(n int) partitioned by (month date, day date) location 'out/hive'", "does not fit the type date"),
        ("location 'nowhere'", "is not a directory"),
        ("(n int) row format delimited location 'text'", "is not Parquet"),
        ("location 's3://bucket/hive'", "neither a local directory"),
    ],
)
def test_definition_that_contradicts_the_files_is_rejected(project, definition, message):
    project.save("text/rows.csv", "n\n1\n")
    assert message in project.hivize.run("sql", f"create external table t {definition}", status=1).stderr
    assert project.rows("show tables") == []


def test_missing_dataset_is_an_error_and_not_an_empty_table(project, hive):
    project.rows(f"create external table t location '{hive}'")
    hive.rename(hive.with_name("moved"))
    assert "is not a directory" in project.hivize.run("sql", SELECT_ALL, status=1).stderr
    assert project.rows("drop table t; show tables") == []
