"""The behaviour that all cluster types share. A remote client starts slowly, so each test checks a lot."""

import csv
import io
from datetime import UTC, datetime

import pytest

from project import Project

SPECIAL_VALUES = [
    "tab\there",
    "two\nlines",
    "ünï 世界 🐝",
    "NULL",
    None,
    "back\\slash \\N",
    'it\'s "q"; --',
    "007",
]


class ClusterProject(Project):
    """The default cluster has the type under test, and the cluster `side` is embedded."""

    def __init__(self, hivize, remote):
        super().__init__(hivize)
        self.files = remote.config("main") if remote else {"hive": {"clusters": {"main": {"warehouse": "w"}}}}
        self.files["hive"]["clusters"]["side"] = {"warehouse": "side"}
        self.configure(**self.files)
        self.hdfs = f"{self.directory}/hdfs"
        self.hdfs_on_disk = self.directory / ("hdfs" if remote else f"w/_hdfs{self.hdfs}")
        (self.directory / "book").mkdir()

    def limit_reads(self, read_limit):
        self.configure(hadoop=self.files.get("hadoop", {}) | {"read_limit": read_limit})


@pytest.fixture(params=["embedded", "spark_sql"])
def project(request, hivize):
    return ClusterProject(
        hivize, None if request.param == "embedded" else request.getfixturevalue(request.param)
    )


def format_csv(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def test_values_survive_a_table_a_query_an_hdfs_file_and_another_cluster(project):
    rows = [
        (n, text, f"2024-03-0{n % 2 + 1}", "a/b" if n < 4 else "c d") for n, text in enumerate(SPECIAL_VALUES)
    ]
    project.save("in.csv", format_csv(["N", "Select", "Date", "From"], *rows))
    project.save("types.yml", "n: int\ndate: date\nabsent: bigint\n")

    project.stage(
        'hive.write source:"file://in.csv", target:"trip/one/date/from", schema:types.yml',
        'hive.run hql:"select n + 1 as n, `select`, `date`, `from` from trip.one order by n desc"',
        f'hdfs.write source:stage2, target:"hdfs://{project.hdfs}/out.tsv"',
        'hive.write source:stage3, target:"trip.two"',
        'hive.write source:stage4, target:"hive://side/trip/three"',
    )

    expected = [(str(n + 1), *rest) for n, *rest in reversed(rows)]
    with (project.hdfs_on_disk / "out.tsv").open(newline="") as file:
        assert list(csv.reader(file, delimiter="\t")) == [
            ["n", "select", "date", "from"],
            *([cell or "" for cell in row] for row in expected),
        ]
    assert project.rows("select * from trip.three order by n desc", "--cluster", "side") == expected


def test_a_write_replaces_its_partitions_and_a_rejected_one_changes_nothing(project):
    project.rows("""
        create database parts;
        create table parts.sales (item string, n int) partitioned by (day string) stored as parquet;
        insert overwrite table parts.sales partition (day='mon') select 'old', 1;
        insert overwrite table parts.sales partition (day='tue') select 'old', 2""")
    project.save("book/new.csv", "DAY,N,Item\ntue,20,new\nwed,30,new\n")
    project.save("book/invalid.csv", "day,n,item\nmon,10,bad\nwed,many,bad\n")
    project.save("book/blank.csv", "day,n,item\n")

    project.stage(
        'hive.write source:"gsheet://book/new", target:"parts/sales", partitions:day',
        'hive.write source:"gsheet://book/blank", target:"parts/sales", drop:true',
    )
    assert "many" in project.expect_failure(
        'hive.write source:"gsheet://book/invalid", target:"parts/sales/day"'
    )
    assert "partitioned by day" in project.expect_failure(
        'hive.write source:"gsheet://book/new", target:"parts/sales"'
    )

    assert project.rows("select day, item, n from parts.sales order by day") == [
        ("mon", "old", 1),
        ("tue", "new", 20),
        ("wed", "new", 30),
    ]


def test_a_query_may_replace_the_table_that_it_reads_and_keeps_its_types(project):
    project.rows(
        "create database own;"
        "create table own.t as select 21 as n, 'a' as k, date '2024-02-29' as day, true as b",
        *("--cluster", "side"),
    )

    project.stage(
        'hive.write source:"side/own/t", target:"own/t"',
        'hive.write hql:"select n * 2 as n, k, day, b from own.t", target:"own/t/k", drop:true',
    )

    assert project.records("select * from own.t") == [{"n": 42, "day": "2024-02-29", "b": True, "k": "a"}]


def test_a_script_takes_parameters_and_its_last_rows_reach_a_tab(project):
    project.save(
        "report.hql",
        "create database scripted; -- @unset; it's only a comment\n"
        "select '@who' as who, @n + 1 as total, 'to @n_end' as untouched, '@day' as day;\n",
    )
    days = {f"{datetime.now(UTC):%F}"}

    project.stage(
        """hive.run source:report.hql, params:{who: "O'Hara\\n; drop", n: 41, 'day':'$utc_date'}""",
        'hive.run cmd:"show databases"',
        'gsheet.write source:stage1, target:"book/report"',
        'gsheet.write source:stage2, target:"book/databases"',
    )

    days.add(f"{datetime.now(UTC):%F}")
    header, (*row, day) = project.tab("book/report")
    assert (header, row) == (["who", "total", "untouched", "day"], ["O'Hara\\n; drop", "42", "to @n_end"])
    assert day in days
    assert ["scripted"] in project.tab("book/databases")[1:]


def test_a_failure_reports_its_cause_and_keeps_the_target(project):
    project.save("book/out.csv", "kept\n1\n")
    project.save("long.sql", "select repeat('x', 5000) as x")
    project.limit_reads(1000)

    assert "nowhere" in project.expect_failure(
        'gsheet.write source:"hive://default/nowhere", target:"book/out"'
    )
    assert "read_limit" in project.expect_failure('gsheet.write source:long.sql, target:"book/out"')

    assert project.tab("book/out") == [["kept"], ["1"]]
