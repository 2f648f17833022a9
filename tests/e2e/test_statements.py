"""Each statement of the embedded cluster, through `hivize sql`."""

import datetime
import re
import shutil
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

from disk import list_file_names, take_snapshot
from driver import Hivize
from project import Project

CREATE_SALES = """
    create database shop;
    create table shop.sales (item string comment 'what', n int) partitioned by (year int, city string);
    insert into shop.sales values ('tea', 1, 2020, 'a/b'), ('jam', 2, 2020, 'NULL'), ('oil', 3, 2021, null)
"""
ROWS = [("tea", 1, 2020, "a/b"), ("jam", 2, 2020, "NULL"), ("oil", 3, 2021, None)]
PARTITIONS = ["year=2020/city=%4EULL", "year=2020/city=a%2Fb", "year=2021/city=__HIVE_DEFAULT_PARTITION__"]
SELECT_ALL = "select * from shop.sales order by n"


@pytest.fixture
def project(hivize):
    return Project(hivize)


@pytest.fixture
def sales(project):
    project.rows(CREATE_SALES)
    return project.directory / "warehouse/shop.db/sales"


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    project = Project(Hivize(tmp_path_factory.mktemp("template")))
    project.rows(CREATE_SALES + "; create view shop.v as select 1 n")
    return project.directory / "warehouse"


def query_first_column(project, hql):
    return [row[0] for row in project.rows(hql)]


def test_query_alone_creates_no_warehouse(project):
    assert project.records("select 1 + 1, 'a' as b, null as c") == [{"_c0": 2, "b": "a", "c": None}]
    assert query_first_column(project, "show databases") == ["default"]
    assert query_first_column(project, "show tables") == []
    assert not (project.directory / "warehouse").exists()


def test_table_is_a_dataset_for_every_reader(project, sales, read):
    assert project.rows(SELECT_ALL) == ROWS
    assert list_file_names(sales) == [f"{partition}/part-00000.parquet" for partition in PARTITIONS]
    table = read(sales).select(["item", "n", "year", "city"]).sort_by("n")
    assert [tuple(row.values()) for row in table.to_pylist()] == ROWS
    assert sorted(path.name for path in sales.parent.iterdir()) == [".sales.json", "sales"]
    project.hivize.run("verify", sales)


def test_empty_table_keeps_its_types_and_partition_columns(project):
    types = {
        "select": "decimal(10,0)",
        "a b": "map<string,array<struct<x:int,y:date>>>",
        "v": "varchar(3)",
        "date": "date",
    }
    project.rows("""
        create table t (`SELECT` decimal, `a b` MAP<STRING, ARRAY<STRUCT<X:INT, y:date>>>, v varchar(3))
        comment 'c' partitioned by (`date` date) clustered by (v) into 4 buckets
        row format delimited fields terminated by '\\t' stored as textfile tblproperties ('a'='b');
        create table u like t""")
    assert project.types("t") == project.types("u") == types
    assert project.hivize.run("sql", "select * from u").stdout == "select,a b,v,date\n"
    assert project.rows("show partitions u") == []


def test_every_type_round_trips(project):
    project.rows("""
        create table t stored as parquet as select true b, 1Y y, 2S s, 3L l, cast(0.5 as float) f, 1.25BD d,
            date '2020-01-31' day, timestamp '2020-01-31 10:00:00.123456' at, array(1, null) a,
            map('k', 2) m, named_struct('x', 'é') r, null nothing""")
    assert pq.read_table(project.directory / "warehouse/default.db/t").to_pylist() == [
        {
            **{"b": True, "y": 1, "s": 2, "l": 3, "f": 0.5, "d": Decimal("1.25")},
            **{"day": datetime.date(2020, 1, 31), "at": datetime.datetime(2020, 1, 31, 10, 0, 0, 123456)},
            **{"a": [1, None], "m": [("k", 2)], "r": {"x": "é"}, "nothing": None},
        }
    ]
    assert list(project.types("t").values()) == [
        *["boolean", "tinyint", "smallint", "bigint", "float", "decimal(3,2)", "date", "timestamp"],
        *["array<int>", "map<string,int>", "struct<x:string>", "string"],
    ]
    assert project.rows("select a[0], m['k'], r.x, year(at) from t") == [(1, 2, "é", 2020)]


def test_bare_nulls_and_empty_collections_are_stored_as_strings(project):
    query = "select array() a, array(null) b, named_struct('x', null) c"
    assert project.rows(query) == [([], [None], {"x": None})]
    assert project.rows(f"create table t as {query}; select * from t") == [([], [None], {"x": None})]
    assert list(project.types("t").values()) == ["array<string>", "array<string>", "struct<x:string>"]


@pytest.mark.parametrize(
    "column_type, value",
    [
        ("boolean", True),
        ("bigint", -5),
        ("decimal(4,2)", 1.25),
        ("date", "2020-01-31"),
        ("timestamp", "2020-01-31 10:00:00.5"),
        ("string", "007"),
        ("string", "é +%41=*[x]?"),
    ],
)
def test_partition_value_keeps_its_type(project, column_type, value):
    literal = repr(value)
    script = f"""
        create table t (n int) partitioned by (k {column_type});
        insert into t partition (k={literal}) values (1); insert into t values (2, null);
        select n, k from t where k = cast({literal} as {column_type}) or k is null order by n"""
    assert project.rows(script) == [(1, value), (2, None)]
    assert project.rows(f"alter table t drop partition (k={literal}); select n from t") == [(2,)]


@pytest.mark.parametrize(
    "column_type, keys",
    [("int", [-3, 9, 10]), ("decimal(4,2)", [-1.5, 0.25, 10]), ("string", ["a", "ab", "é"])],
)
def test_partitions_are_dropped_by_any_comparison(project, column_type, keys):
    rows = ", ".join(f"({n}, {key!r})" for n, key in enumerate(keys))
    remaining_by_operator = {
        "=": "02",
        "==": "02",
        "!=": "1",
        "<>": "1",
        "<": "12",
        "<=": "2",
        ">": "01",
        ">=": "0",
    }
    project.rows(f"create table t (n int) partitioned by (k {column_type})")
    for operator, expected in remaining_by_operator.items():
        script = f"""
            insert overwrite table t values {rows}; alter table t drop partition (k {operator} {keys[1]!r});
            select n from t order by n"""
        assert project.rows(script) == [(int(n),) for n in expected], operator


def test_query_prunes_partitions(project, sales):
    (sales / PARTITIONS[2] / "part-00000.parquet").write_text("damaged")
    project.rows("create view v as select * from shop.sales")
    for condition in ("year = 2020", "year < '2021'", "city in ('a/b', 'NULL')"):
        assert project.rows(f"select sum(n) from v where {condition}") == [(3,)]
    assert "part-00000.parquet" in project.hivize.run("sql", SELECT_ALL, status=1).stderr


def test_show_and_describe(project, sales):
    project.rows("use shop; create view best as select item from sales; create table stock (n int)")
    assert project.records("show databases like 's*'") == [{"database_name": "shop"}]
    assert query_first_column(project, "use shop; show tables") == ["best", "sales", "stock"]
    assert query_first_column(project, "show tables in shop like 'B*|*ck'") == ["best", "stock"]
    assert query_first_column(project, "show views in shop") == ["best"]
    assert query_first_column(project, "show columns in shop.sales") == ["item", "n", "year", "city"]
    names = [directory.replace("%4E", "N") for directory in PARTITIONS]
    assert query_first_column(project, "show partitions shop.sales") == names
    assert query_first_column(project, "show partitions shop.sales partition (city='NULL')") == names[:1]
    keys = [("year", "int", None), ("city", "string", None)]
    assert project.rows("desc shop.sales") == [
        *[("item", "string", "what"), ("n", "int", None), *keys],
        *[("# Partition Information", None, None), ("# col_name", "data_type", "comment"), *keys],
    ]
    assert project.rows("describe shop.sales n") == [("n", "int", None)]
    assert ("Location:", str(sales), None) in project.rows("describe formatted shop.sales")


def test_variables_are_scoped_to_a_script(project):
    script = "set hivevar:t=sales; set hive.exec.parallel=true; create table ${t} as select '${hivevar:t}' s"
    assert project.rows(script + "; select * from sales") == [("sales",)]


def test_tuning_settings_and_variables_are_accepted(project):
    settings = """
        mapred.reduce.tasks=4 mapreduce.job.queuename=etl mapreduce.map.memory.mb=4096 tez.queue.name=etl
        hive.query.timeout.seconds=600
        hive.execution.engine=tez hive.tez.container.size=4096 hive.exec.compress.output=true
        parquet.compression=SNAPPY hive.exec.dynamic.partition.mode=nonstrict
        hive.exec.max.dynamic.partitions=9 hive.auto.convert.join=false hive.merge.mapfiles=true
        hive.stats.autogather=false hive.cli.print.header=true
        spark.sql.autoBroadcastJoinThreshold=-1 hive.groupby.orderby.position.alias=TRUE
        unused=1 hivevar:also.unused=2 report.day=mon hiveconf:report.year=2024
    """
    script = "".join(f"set {setting};" for setting in settings.split())
    assert project.rows(script + "select '${hiveconf:report.day}', ${report.year}") == [("mon", 2024)]


NEW_VALUES = ("new", 9)


@pytest.mark.parametrize(
    "statement, rows",
    [
        (
            "insert into sales partition (year=2020, city='a/b') select 'new', 9",
            [*ROWS, (*NEW_VALUES, 2020, "a/b")],
        ),
        (
            "insert overwrite table sales partition (city='a/b', year='2020') select 'new', 9",
            [*ROWS[1:], (*NEW_VALUES, 2020, "a/b")],
        ),
        (
            "insert overwrite table sales partition (year=2020, city) select 'new', '9', 'NULL'",
            [ROWS[0], ROWS[2], (*NEW_VALUES, 2020, "NULL")],
        ),
        (
            "insert overwrite table sales partition (year, city) select 'new', 9.7, 2021, ''",
            [*ROWS[:2], (*NEW_VALUES, 2021, None)],
        ),
        ("insert into table sales (n, year) values (9, 1999)", [*ROWS, (None, 9, 1999, None)]),
        (
            "with w as (select 9 n) insert into sales select 'new', n, 1, 'x' from w",
            [*ROWS, (*NEW_VALUES, 1, "x")],
        ),
        (
            "insert overwrite table sales select upper(item), n, year, city from sales where n < 3",
            [("TEA", *ROWS[0][1:]), ("JAM", *ROWS[1][1:]), ROWS[2]],
        ),
        (
            "insert overwrite table sales partition (year=2020, city='a/b') select 'x', 1 where false",
            ROWS[1:],
        ),
        ("insert overwrite table sales partition (year=2020, city) select 'x', 1, 'y' where false", ROWS),
        ("insert overwrite table sales partition (year=2020, city='a/b') if not exists select 'x', 1", ROWS),
        ("alter table sales drop partition (year=2020)", ROWS[2:]),
        ("alter table sales drop partition (year>2020), partition (city='a/b') purge", ROWS[1:2]),
        ("alter table sales drop partition (city='__HIVE_DEFAULT_PARTITION__')", ROWS[:2]),
        ("alter table sales drop if exists partition (year=1)", ROWS),
        ("truncate table sales partition (year=2021)", ROWS[:2]),
        ("truncate table sales", []),
        ("create table if not exists sales as select 1 x", ROWS),
        ("msck repair table sales; analyze table sales compute statistics", ROWS),
    ],
)
def test_statement_changes_only_its_target_rows(project, sales, statement, rows):
    assert project.rows(f"use shop; {statement}; {SELECT_ALL}") == rows
    assert all(any(directory.iterdir()) for directory in sales.rglob("*=*"))


def test_unpartitioned_table_is_appended_to_and_overwritten(project):
    script = "create table t (n int); insert into t values (2), (1); insert into t select n + 2 from t"
    assert query_first_column(project, script + "; select * from t") == [2, 1, 4, 3]
    assert query_first_column(project, "insert overwrite table t select max(n) from t; select * from t") == [
        4
    ]
    assert (
        query_first_column(project, "insert overwrite table t select n from t where n < 0; select * from t")
        == []
    )


def test_multi_insert(project, sales):
    project.rows("""
        create table a (n int); create table b (item string);
        from shop.sales s insert into a select s.n where n > 2
        insert overwrite table b select item where n = 1""")
    assert project.rows("select * from a cross join b") == [(3, "tea")]


def test_create_table_as_may_partition(project, sales):
    project.rows("create table t partitioned by (n) as select n, year from shop.sales where n < 3")
    assert query_first_column(project, "show partitions t") == ["n=1", "n=2"]
    assert project.rows("select * from t order by n") == [(2020, 1), (2020, 2)]


def test_view_reads_current_rows_and_keeps_its_columns_and_database(project):
    project.rows("""
        create database d; use d; create table t as select 1 a, 2 b;
        create view default.v (x comment 'first', y) as select * from t;
        use default; create table t as select 0 a; create view w as select x + y as z from v""")
    assert project.rows("describe v") == [("x", "int", "first"), ("y", "int", None)]
    recreate = "drop table d.t; create table d.t as select 7 c, 20 b, 10 a"
    assert project.records(recreate + "; select * from v cross join w") == [{"x": 10, "y": 20, "z": 30}]
    assert project.rows("create or replace view v as select 4 x, 5 y; select * from w") == [(9,)]
    assert "default.v" in project.hivize.run("sql", "drop view v; select * from w", status=1).stderr


def test_drop_leaves_no_files(project, sales):
    project.rows("create table shop.t (n int); create view shop.v as select 1; drop table shop.t")
    assert sorted(path.name for path in sales.parent.iterdir()) == [".sales.json", ".v.json", "sales"]
    drop_all = "drop database shop cascade; drop database if exists shop; drop table if exists shop.t"
    assert query_first_column(project, drop_all + "; show databases") == ["default"]
    assert [path.name for path in sales.parents[1].iterdir()] == [".lock"]


@pytest.mark.parametrize(
    "statement, message",
    [
        ("use nowhere", "no database 'nowhere'"),
        ("select * from nothing", "no table shop.nothing"),
        ("drop table nothing", "no table shop.nothing"),
        ("insert into nowhere.t values (1)", "no table nowhere.t"),
        ("create table nowhere.t (n int)", "no database 'nowhere'"),
        ("create database shop", "already exists"),
        ("create table sales (n int)", "already exists"),
        ("create or replace view sales as select 1", "already exists"),
        ("create or replace view v as select * from v", "shop.v cannot be read"),
        ("create table `../t` (n int)", "letters, digits and underscores"),
        ("create table t (n int, N int)", "duplicate column name 'n'"),
        ("create table t as select 1 n, 2 n", "duplicate column name 'n'"),
        ("create table t (n integr)", "not a Hive type"),
        ("create table t (n int) partitioned by (k double)", "cannot partition by 'k'"),
        ("create table t as select n, 1 / 0 from nothing", "no table"),
        ("create external table t (n int)", "needs a LOCATION"),
        ("create temporary function f as 'F'", "does not run"),
        ("drop view sales", "use DROP TABLE"),
        ("drop table v", "use DROP VIEW"),
        ("drop database shop", "CASCADE"),
        ("drop database default", "cannot be dropped"),
        ("insert into v values (1)", "is a view"),
        ("insert into sales values ('a', 1)", "has 2 columns, and the insert needs 4"),
        ("insert into sales partition (year=1) values ('a', 1)", "must name the column 'city'"),
        ("insert into sales partition (year='x', city) values ('a', 1, 'b')", "does not fit the type int"),
        ("insert into sales partition (city, year) values ('a', 1, 'b', 2)", "in the table's order"),
        ("insert overwrite directory '/out' select 1", "hdfs.write"),
        ("from sales insert into sales select * insert into sales select *", "cannot be read"),
        ("alter table sales drop partition (year=1)", "no such partition"),
        ("alter table sales drop partition (n=1)", "not a partition column"),
        ("alter table sales drop partition (year)", "needs a value"),
        ("show partitions v", "not partitioned"),
        ("set spark.sql.session.timeZone=Asia/Tokyo", "always UTC"),
        ("drop view v; set spark.sql.legacy.timeParserPolicy=LEGACY", "does not implement the setting"),
        ("set hiveconf:hive.lazysimple.extended_boolean_literal=true", "does not implement the setting"),
        ("set hive.compat=0.12; select '${hive.compat}'", "does not implement the setting"),
        ("set system:user.timezone=Asia/Tokyo", "does not implement the setting"),
        ("set unknown.setting=1", "does not implement the setting"),
        ("set hive.groupby.position.alias=false", "always true"),
        ("set spark.hadoop.hive.default.nulls.last=true", "always false"),
        ("set mapreduce.map.java.opts=-Xmx1g -Duser.timezone=Asia/Tokyo", "always UTC"),
        ("select * from nothing; drop table sales", "statement 2: there is no table"),
    ],
)
def test_rejected_statement_names_the_cause_and_changes_nothing(hivize, template, statement, message):
    warehouse = shutil.copytree(template, hivize.directory / "warehouse")
    assert message in hivize.run("sql", "use shop; " + statement, status=1).stderr
    assert take_snapshot(warehouse) == take_snapshot(template)


@pytest.mark.parametrize(
    "foreign_file, statement",
    [
        ("sales/notes.txt", "drop table shop.sales"),
        ("sales/year=2020/.notes", "alter table shop.sales drop partition (year=2020)"),
        ("sales/notes.txt", "truncate table shop.sales"),
        ("notes.txt", "drop database shop cascade"),
        ("mine/part-0.parquet", "create table shop.mine (n int)"),
    ],
)
def test_foreign_files_are_never_deleted(project, sales, foreign_file, statement):
    project.save(f"warehouse/shop.db/{foreign_file}", "user data")
    before = take_snapshot(sales.parent)
    assert re.search(r"; move (it|them)\b", project.hivize.run("sql", statement, status=1).stderr)
    assert take_snapshot(sales.parent) == before


@pytest.mark.parametrize("text, message", [('{"format": 2}', "upgrade hivize"), ("{", "corrupt")])
def test_unreadable_definition_is_rejected(project, sales, text, message):
    project.save("warehouse/shop.db/.sales.json", text)
    for statement in (SELECT_ALL, "drop table shop.sales"):
        assert message in project.hivize.run("sql", statement, status=1).stderr
    assert len(list_file_names(sales)) == 3


def test_warehouse_path_may_contain_special_characters(project):
    project.configure(hive={"clusters": {"here": {"warehouse": str(project.directory / "it's [a]*/x=1")}}})
    assert project.rows(f"{CREATE_SALES}; {SELECT_ALL}") == ROWS


def test_invalid_later_insert_clause_changes_nothing(hivize):
    hivize.run("sql", "create table a as select 1 as n; create table b (n int)")
    hivize.run("sql", "from a insert overwrite table b select 9 insert into a select nope", status=1)
    assert hivize.run("sql", "select count(*) as n from b").stdout.split() == ["n", "0"]


def test_partitions_are_listed_by_their_values(hivize):
    hivize.run("sql", "create table t (n int) partitioned by (k string); insert into t values (1, 'NULL')")
    assert hivize.run("sql", "show partitions t").stdout.split() == ["partition", "k=NULL"]


def test_char_columns_are_rejected(hivize):
    assert "varchar" in hivize.run("sql", "create table t (c char(3))", status=1).stderr


def test_json_with_a_trailing_comma_is_invalid(hivize):
    query = """select get_json_object('{"a":1,}', '$.a') is null as a,
        get_json_object('{"a":",}"}', '$.a') as b"""
    assert hivize.run("sql", query).stdout.split() == ["a,b", 'true,",}"']


@pytest.mark.parametrize("timeout", ["0", "-1", "nan"])
def test_invalid_timeout_is_rejected_with_its_value(hivize, timeout):
    message = hivize.run("sql", "select 1", f"--timeout={timeout}", status=2).stderr
    assert f"--timeout must be greater than 0, but is {timeout}" in message
