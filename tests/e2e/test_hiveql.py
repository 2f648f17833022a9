"""The embedded cluster returns Hive's result for a query, or an error."""

import re

import pytest

from driver import Hivize
from parity_cases import CASES, TABLES, find_differences, run_in_spark

CSV_CELL = re.compile(r'(?:"((?:[^"]|"")*)"|([^,\n]*))([,\n])')


def run_sql(hivize, script):
    """Returns the header and rows in spark-sql's format. The csv module cannot distinguish NULL from ''."""
    rows = [[]]
    for cell in CSV_CELL.finditer(hivize.run("sql", script).stdout):
        quoted, bare, end = cell.groups()
        rows[-1].append((bare or "NULL") if quoted is None else quoted.replace('""', '"'))
        if end == "\n":
            rows.append([])
    return rows[:-1]


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    hivize = Hivize(tmp_path_factory.mktemp("hiveql").resolve())
    for name, query in TABLES.items():
        run_sql(
            hivize, f"CREATE TABLE {name} {'PARTITIONED BY (day)' if name == 'visits' else ''} AS {query}"
        )
    return hivize


def test_query_results_match_spark(warehouse, spark_sql):
    """A single test, so that Spark starts once. parity/hive_only.hql has the cases where Hive differs."""
    assert sum(case.query == case.spark_query for case in CASES) > 250
    spark_rows = run_in_spark(spark_sql, CASES)
    mismatches = {
        case.query: find_differences(case, run_sql(warehouse, case.query)[1:], spark_rows[case])
        for case in CASES
    }
    assert {query: rows for query, rows in mismatches.items() if rows} == {}


def test_aggregates_of_stored_columns_equal_those_of_the_same_rows_in_memory(warehouse):
    """Only an aggregate of a whole, unfiltered column can be answered from a file's statistics."""
    for table, query in TABLES.items():
        described = run_sql(warehouse, f"DESCRIBE {table}")[1:]
        columns = {name for name, kind, _ in described if not name.startswith("#") and "<" not in kind}
        calls = ", ".join(f"min(`{name}`), max(`{name}`)" for name in sorted(columns))
        stored = run_sql(warehouse, f"SELECT count(*), {calls} FROM {table}")
        assert stored == run_sql(warehouse, f"SELECT count(*), {calls} FROM ({query}) t"), table


def test_every_function_is_compared_with_spark_and_documented(warehouse, repository):
    functions = {name for [name] in run_sql(warehouse, "SHOW FUNCTIONS")[1:]}
    assert len(functions) > 100
    called = {name.lower() for case in CASES for name in re.findall(r"(\w+)\(", case.query)}
    assert functions - called == set()
    manual = (repository / "docs" / "hiveql.md").read_text()
    listed = manual.split("## Functions\n")[1].split("\n\n")[1]
    assert set(re.findall(r"`(\w+)`", listed)) == functions


def test_manual_example_prints_documented_output(hivize, repository):
    manual = (repository / "docs" / "hiveql.md").read_text()
    script, output = re.search(r"<<'END'\n(.*?)END\n```.*?```\n(.*?)```", manual, re.DOTALL).groups()
    assert hivize.run("sql", script).stdout == output


def test_columns_are_named_as_hive_names_them(warehouse):
    header = run_sql(warehouse, "SELECT ID, id + 1, p.shape.w, size(tags) AS `How Many`, 7 FROM posts p")[0]
    assert header == ["id", "_c1", "w", "how many", "_c4"]


def test_a_stored_result_has_hives_types(hivize):
    query = "SELECT sum(1) s, avg(1.5) a, 1 / 2 d, 7 DIV 2 q, length('a') l, 1.5 * 2 m, split('a', ',') w"
    described = run_sql(hivize, f"CREATE TABLE t AS {query}; DESCRIBE t")[1:]
    types = ["bigint", "decimal(6,5)", "double", "bigint", "int", "decimal(4,1)", "array<string>"]
    assert [row[1] for row in described] == types


def test_results_are_independent_of_local_time_zone(hivize):
    query = """SELECT from_unixtime(0), unix_timestamp('1970-01-02 00:00:00'),
        from_utc_timestamp('2020-01-01', 'Asia/Tokyo')"""
    output = hivize.run("sql", query, env={"TZ": "America/Denver"}).stdout
    assert output.splitlines()[1] == "1970-01-01 00:00:00,86400,2020-01-01 09:00:00"


def test_a_list_collected_from_a_sorted_subquery_keeps_its_order_across_threads(hivize):
    numbers = "SELECT n FROM (SELECT 1) o LATERAL VIEW posexplode(split(space(399999), ' ')) e AS n, s"
    lists = f"""SELECT n % 2 k, collect_list(n) l
        FROM ({numbers} DISTRIBUTE BY n % 2 SORT BY n DESC) t GROUP BY n % 2"""
    misplaced = f"""SELECT count(*), sum(if(n = 399998 + k - 2 * i, 0, 1))
        FROM ({lists}) t LATERAL VIEW posexplode(l) e AS i, n"""
    assert run_sql(hivize, misplaced)[1] == ["400000", "0"]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT n FROM t WHERE year = '2020'",
        "SELECT n FROM t WHERE year = 2020 AND n > 0",
        "SELECT n FROM t WHERE year BETWEEN 2019 AND 2020 OR year RLIKE '[23]0$'",
        "SELECT n FROM t WHERE datediff(concat(year, '-01-01'), '2020-06-01') < 0",
        "SELECT n FROM (SELECT * FROM t) s LATERAL VIEW explode(array(0)) e AS x WHERE year < 2021",
        "SELECT a.n FROM t a LEFT JOIN t b ON a.n = b.n AND b.year = 2020 WHERE a.year = 2020",
        "WITH w AS (SELECT n, year y FROM t) SELECT n FROM w WHERE cast(y as int) = 2020",
        "SELECT n FROM v WHERE year = 2020",
    ],
)
def test_condition_on_partition_key_prunes_partitions(hivize, query):
    rows = "SELECT * FROM (VALUES (1, '2020'), (2, '2021')) r(n, year)"
    run_sql(hivize, f"CREATE TABLE t PARTITIONED BY (year) AS {rows}; CREATE VIEW v AS SELECT year, n FROM t")
    [other] = hivize.directory.glob("warehouse/*/t/year=2021/*.parquet")
    other.write_bytes(b"not Parquet")
    assert run_sql(hivize, query)[1:] == [["1"]]
    hivize.run("sql", "SELECT n FROM t", status=1)


EXPECTED_ERRORS = {
    # Syntax that only DuckDB has.
    "SELECT * FROM 'data.csv'": "create a table to read a file",
    "SELECT * FROM `data.csv`": "data.csv",
    "SELECT * FROM read_csv('data.csv')": "unsupported HiveQL: table function 'read_csv'",
    "SELECT list_value(1)": "unsupported function 'list_value'",
    "SELECT 1::int": "invalid or unsupported syntax: line 1, at '::int'",
    "SELECT [1, 2]": "invalid or unsupported syntax",
    "SELECT name.upper() FROM staff": "invalid or unsupported syntax",
    "SELECT * EXCLUDE (id) FROM staff": "invalid or unsupported syntax",
    "SELECT id FROM staff QUALIFY row_number() OVER () = 1": "invalid or unsupported syntax",
    "SELECT name ILIKE 'a' FROM staff": "invalid or unsupported syntax",
    "SELECT dept, count(*) FROM staff GROUP BY ALL": "GROUP BY ALL",
    "SELECT * FROM staff NATURAL JOIN depts": "unsupported join type",
    "SELECT id, FROM staff": "trailing comma",
    "FROM staff": "SELECT is missing",
    "SELECT id + 1 AS n FROM staff WHERE n > 1": "column 'n' not found; available columns: id, name",
    # Queries whose result would differ from Hive's.
    "SELECT hash(1)": "unsupported function 'hash'",
    "SELECT rand(7)": "'rand', which takes ()",
    "SELECT 2147483647 + 1": "Overflow",
    "SELECT cast(3000000000 as int)": "out of range",
    "SELECT cast(1 as timestamp)": "unsupported cast from int to timestamp",
    "SELECT 1 | 2 & 3": "without parentheses",
    "SELECT 1 UNION SELECT 2 INTERSECT SELECT 2": "without parentheses",
    "SELECT 'a' RLIKE '(?=a)'": "lookahead",
    "SELECT 'a' RLIKE '[a-z&&[^b]]'": "a nested character class",
    "SELECT regexp_replace('abc', 'b*', '-')": "use + in place of *",
    "SELECT regexp_replace('a\\n', 'a$', '')": "ends with a line terminator",
    "SELECT date_format(hired, 'YYYY') FROM staff": "unsupported field 'YYYY'",
    "SELECT unix_timestamp('2020-01-01 10:00:00', 'yyyy-MM-dd')": "partly matches yyyy-MM-dd",
    "SELECT cast('2020-01-01 10:00:00+02:00' as timestamp)": "time zone",
    "SELECT id FROM staff WHERE hired > '01/02/2020'": "hivize: 01/02/2020 is not a valid date",
    "SELECT '2020-01-01' + INTERVAL 1 DAY": "cast it to date",
    "SELECT '7' DIV 2": "unsupported for strings and doubles",
    "SELECT count(*) OVER (ORDER BY qty RANGE 1 PRECEDING) FROM sheet": "of type string; cast it",
    "SELECT count(*) OVER (ORDER BY at RANGE 1 PRECEDING) FROM visits": "of type timestamp; cast it",
    "SELECT cast(15 as decimal(38,18)) * cast(25 as decimal(38,18))": "smaller scale",
    "CREATE TABLE once (a int) TBLPROPERTIES ('immutable'='TRUE')": "immutable tables",
    # Valid HiveQL that is not implemented.
    "SELECT * FROM staff TABLESAMPLE (10 PERCENT)": "unsupported syntax",
    "SELECT trim(BOTH 'x' FROM name) FROM staff": "unsupported",
    "SELECT last_value(id) IGNORE NULLS OVER () FROM staff": "unsupported syntax",
    # Invalid queries.
    "SELECT “a”": "curly quotes",
    "SELECT unit FROM (SELECT 1 `unit price`) t": "available columns: `unit price`",
    "SELECT 'é',\nid FORM staff s": "invalid or unsupported syntax: line 2, at 'staff s'",
    "SELECT id FROM staff a JOIN staff b ON a.id = b.boss": "column 'id' is ambiguous",
    "SELECT name, count(*) FROM staff": 'column "name" must appear in the GROUP BY',
    "SELECT upper(1, 2)": "arguments (int, int) for 'upper', which takes (string)",
    "SELECT " + "(" * 5000 + "1" + ")" * 5000: "nested more than",
}


@pytest.mark.parametrize("query", EXPECTED_ERRORS, ids=lambda query: query[:50])
def test_error_names_its_cause_and_hides_generated_sql(warehouse, query):
    (warehouse.directory / "data.csv").write_text("a\n1\n")
    result = warehouse.run("sql", query, status=1)
    assert EXPECTED_ERRORS[query] in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert "DuckDB" not in result.stderr
