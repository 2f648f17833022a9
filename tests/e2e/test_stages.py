"""`hivize stage`, `sql` and `setup`, on embedded clusters."""

import getpass
import gzip
import os
import pty
import re
import stat
import time

import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from driver import wait_for_exit
from project import Project

SALES = "day,item,n\nmon,pen,007\ntue,ink,2\n"
SALES_ROWS = [("mon", "pen", "007"), ("tue", "ink", "2")]
SELECT_SALES = "select day, item, n from shop.sales order by day"


@pytest.fixture
def project(hivize):
    project = Project(hivize)
    project.save("sales.csv", SALES)
    return project


def build_write_stage(source="sales.csv", target="shop/sales", options=""):
    return f'hive.write source:"{source}", target:"{target}", {options}'


def test_write_needs_no_setup_and_creates_a_standard_dataset(project):
    assert project.stage(build_write_stage(target="shop/sales/day")) == [
        {"output": "hive://local/shop/sales", "rows": 2, "log": None, "notes": []}
    ]
    table = ds.dataset(project.directory / "warehouse/shop.db/sales", partitioning="hive").to_table()
    assert table.sort_by("day").to_pydict() == {
        "item": ["pen", "ink"],
        "n": ["007", "2"],
        "day": ["mon", "tue"],
    }


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffDay;Item;N\r\nmon;pen;007\r\n;;\r\ntue;ink;2\r\n",
        "Sales in March,,\n\nday,item,n,\nmon,pen,007,\ntue,ink,2,\n",
        '"day"\t"item"\t"n"\n"mon"\t"pen"\t"007"\n"tue"\t"ink"\t"2"',
        gzip.compress(SALES.encode(), mtime=0),
    ],
    ids=["excel", "title", "tabs", "gzip"],
)
def test_csv_dialects_give_the_same_strings(project, text):
    project.save("saved.txt", text)
    project.stage(build_write_stage("saved.txt", "shop/sales/day"))
    assert project.rows(SELECT_SALES) == SALES_ROWS


def test_parquet_keeps_its_types_unless_the_schema_overrides_them(project):
    project.hivize.save({"n": pa.array([1], pa.int16()), "x": [1.5]}, "export/k=7/part.parquet")
    project.save("types.csv", "name,datatype\nx,string\n")
    project.stage(build_write_stage("export", options="schema:types.csv"))
    assert project.records("select * from shop.sales") == [{"n": 1, "x": "1.5", "k": 7}]
    assert project.types("shop.sales")["n"] == "smallint"


def test_glob_concatenates_text_files_and_their_path_keys_are_text(project):
    project.save("logs/k=1/a.csv", "n\n1\n")
    project.save("logs/k=2/b.csv", "N\n2\n")
    project.stage(build_write_stage("logs/*/*.csv"))
    assert project.rows("select n, k from shop.sales order by n") == [("1", "1"), ("2", "2")]


@pytest.mark.parametrize(
    ("name", "text", "path"),
    [
        ("book/types.csv", 'Name,Datatype,Note\nN,BIGINT,"two\nlines"\nday,"varchar(3)",\n', "book/types"),
        ("types.json", '{"n": "bigint", "day": "varchar(3)"}', "types.json"),
        ("warehouse/_hdfs/a/types", "name\tdatatype\nn\tbigint\nday\tvarchar(3)\n", "hdfs://a/types"),
    ],
)
def test_schema_is_read_from_a_tab_or_a_file(project, name, text, path):
    project.save(name, text)
    project.stage(build_write_stage(target="shop/sales/day", options=f"schema:{path}"))
    assert project.types("shop.sales") == {"item": "string", "n": "bigint", "day": "varchar(3)"}
    assert project.rows(SELECT_SALES) == [("mon", "pen", 7), ("tue", "ink", 2)]


def test_schema_tab_error_names_the_line(project):
    project.save("book/types.csv", "name,datatype\nn,int\nday,dait\n")
    assert "gsheet://book/types: line 3" in project.expect_failure(
        build_write_stage(options="schema:book/types")
    )


@pytest.mark.parametrize(
    ("name", "path"),
    [("q.sql", "q.sql"), ("book/q.hql.csv", "book/q.hql"), ("warehouse/_hdfs/q.ql", "hdfs://q.ql")],
)
def test_source_whose_name_ends_in_ql_is_a_script(project, name, path):
    project.save(name, "\ufeffuse default;\r\nselect @n + 1\r\n as total;\r\n")
    project.stage(build_write_stage(path, options="params:{n:1}"))
    assert project.records("select * from shop.sales") == [{"total": 2}]


def test_script_that_is_not_utf8_is_rejected(project):
    project.save("q.sql", "select 1".encode("utf-16"))
    assert "q.sql: a script must be saved as UTF-8" in project.expect_failure("hive.run source:q.sql")


def test_text_inherits_the_existing_column_types_unless_the_table_is_dropped(project):
    project.rows("create database shop; create table shop.sales (day string, item string, n int)")
    project.stage(build_write_stage())
    assert project.types("shop.sales")["n"] == "int"
    project.stage(build_write_stage(options="drop:true"))
    assert project.rows(SELECT_SALES) == SALES_ROWS


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("day,item,n\nmon,#REF!,1\n", "partitions:day", r"line 2.*'item'.*#REF!"),
        ("day,item,n,Item\nmon,a,1,b\n", "partitions:day", r"(?i)'item'"),
        ("day,item\nmon,a\n", "partitions:day", "lacks the column 'n'"),
        ("day,item,n,more\nmon,a,1,b\n", "partitions:day", "'more'"),
        (SALES, "partitions:item", "partitioned by day"),
        (SALES, "partitions:date, drop:true", "no column 'date'"),
        ("day,item,n\nmon,a,1.5\n", "schema:types.yml, drop:true", r"'1\.5'"),
    ],
)
def test_incompatible_write_names_the_cause_and_changes_nothing(project, text, options, message):
    project.stage(build_write_stage(target="shop/sales/day"))
    project.save("bad.csv", text)
    project.save("types.yml", "n: int")
    assert re.search(message, project.expect_failure(build_write_stage("bad.csv", options=options)))
    assert project.rows(SELECT_SALES) == SALES_ROWS


@pytest.mark.parametrize("text", ["", "\n\n", "other,names\n"])
@pytest.mark.parametrize("source", ["book/blank", "book/blank.csv", "hdfs://blank"])
def test_source_without_rows_changes_nothing(project, source, text):
    project.save("book/blank.csv", text)
    project.save("warehouse/_hdfs/blank", text)
    project.stage(build_write_stage(), build_write_stage(source, "shop/sales/day", "drop:true"))
    assert project.rows(SELECT_SALES) == SALES_ROWS


@pytest.mark.parametrize(
    ("target", "drop", "expected_rows"),
    [("shop/sales", False, []), ("shop/sales/day", True, []), ("shop/sales/day", False, SALES_ROWS)],
)
def test_query_without_rows_empties_what_it_replaces(project, target, drop, expected_rows):
    project.stage(
        build_write_stage(target=target),
        f'hive.write hql:"{SELECT_SALES} limit 0", target:{target}, drop:{drop}',
    )
    assert project.rows(SELECT_SALES) == expected_rows


def test_source_without_a_scheme_must_resolve_unambiguously(project):
    assert "hive://local/shop/sales or gsheet://shop/sales or file://shop/sales" in project.expect_failure(
        build_write_stage("shop/sales", "shop/copy")
    )
    project.save("shop/sales.csv", "tab\n1\n")
    project.stage(build_write_stage("shop/sales", "shop/copy"), build_write_stage())
    assert project.records("select * from shop.copy") == [{"tab": "1"}]
    message = project.expect_failure(build_write_stage("shop/sales", "shop/copy"))
    assert message.endswith("hive://local/shop/sales or gsheet://shop/sales\n")
    project.stage(build_write_stage("shop.sales", "shop/copy"))
    assert len(project.rows("select item from shop.copy")) == 2


def test_symlinked_directory_is_followed_outside_a_runner(project, tmp_path_factory):
    link_target = tmp_path_factory.mktemp("link_target")
    (link_target / "sales.csv").write_text(SALES)
    (project.directory / "data").symlink_to(link_target)
    project.stage(build_write_stage("data/sales.csv"), "gsheet.write source:data/sales, target:data/copy")
    assert project.rows(SELECT_SALES) == SALES_ROWS
    assert (link_target / "copy.csv").read_text() == SALES


def test_later_command_reads_an_output_by_its_printed_path(project):
    [query] = project.stage("hive.run hql:select 1 as n")
    project.stage(build_write_stage(query["output"]))
    assert project.records("select * from shop.sales") == [{"n": 1}]


def test_every_kind_of_stage_has_an_output_for_later_ones(project):
    (project.directory / "book").mkdir()
    project.stage(
        "gsheet.write source:sales.csv, target:book/one",
        "hdfs.write source:stage1, target:user/two",
        build_write_stage("stage2"),
        'hive.run hql:"select item as `An item`, n from shop.sales order by item"',
        "gsheet.write source:STAGE4, target:book/last",
    )
    assert (project.directory / "warehouse/_hdfs/user/two").read_text() == SALES.replace(",", "\t")
    assert [row[0].lower() for row in project.tab("book/last")] == ["an item", "ink", "pen"]


def test_output_table_is_named_by_owner_job_and_stage_and_is_replaced(project):
    project.configure(hive={"clusters": {"one": {"warehouse": "w", "output_db": "results"}}})
    for n in (1, 2):
        project.hivize.run("stage", "--job", "Daily sums", f"hive.run hql:select {n} as n")
    [(table,)] = project.rows("show tables in results")
    assert re.fullmatch(rf"{getpass.getuser()}_daily_sums_stage1_\w+", table)
    assert project.rows(f"select n from results.{table}") == [(2,)]


def test_stage_without_rows_does_not_expose_the_output_of_an_earlier_run(project):
    project.hivize.run("stage", "--job", "j", "hive.run hql:select 1")
    message = project.expect_failure("--job", "j", "hive.run hql:use default", build_write_stage("stage1"))
    assert "stage2: stage1 has no output" in message


def test_all_stages_are_checked_before_the_first_runs(project):
    assert "stage2: " in project.expect_failure(
        build_write_stage(), "hive.run hql:select 1, cluster:locl", status=2
    )
    assert not (project.directory / "warehouse").exists()


def test_only_rows_that_leave_a_cluster_count_against_read_limit(project):
    clusters = {name: {"warehouse": name} for name in ("one", "two")}
    project.configure(hive={"clusters": clusters}, hadoop={"read_limit": 1000})
    project.save("long.csv", "text\n" + "x" * 5000)
    project.stage(
        build_write_stage("long.csv", "a/long"),
        "hdfs.write source:stage1, target:long",
        build_write_stage("stage2", "a/again"),
    )
    project.stage(build_write_stage(target="two/shop/sales"))
    for source in ("a/again", "hdfs://long"):
        assert "read_limit" in project.expect_failure(build_write_stage(source, "two/shop/sales"))
    assert project.rows(SELECT_SALES, "--cluster", "two") == SALES_ROWS


def test_script_runs_on_the_stage_cluster_and_writes_to_the_target_cluster(project):
    project.configure(hive={"clusters": {name: {"warehouse": name} for name in ("one", "two")}})
    project.stage(
        build_write_stage(options="cluster:two"),
        'hive.write hql:"select array(item) as items from shop.sales", cluster:two, target:one/shop/lists',
    )
    assert project.rows("select items from shop.lists order by items[0]") == [(["ink"],), (["pen"],)]


def test_result_above_max_cells_leaves_the_tab_unchanged(project):
    project.configure(gsheet={"max_cells": 8})
    project.save("book/out.csv", "kept\n")
    assert "max_cells" in project.expect_failure("gsheet.write source:sales.csv, target:book/out")
    assert project.tab("book/out") == [["kept"]]


def test_retry_resolves_its_source_again(project):
    process = project.hivize.start("stage", build_write_stage("late.csv", options="retries:1000, delay:0.05"))
    assert b"late.csv" in process.stderr.readline()
    (project.directory / "sales.csv").rename(project.directory / "late.csv")
    wait_for_exit(process)
    assert project.rows(SELECT_SALES) == SALES_ROWS


def test_pipe_is_a_source_but_cannot_be_retried(project):
    assert "only once" in project.expect_failure(
        build_write_stage("/dev/stdin", options="retries:1"), status=2
    )
    project.stage(build_write_stage("/dev/stdin"), stdin=SALES.encode())
    assert project.rows(SELECT_SALES) == SALES_ROWS


def test_tilde_expands_to_the_home_directory(project):
    project.save("home/mine.csv", SALES)
    assert (
        project.stage(build_write_stage("~/mine.csv"), env={"HOME": project.directory / "home"})[0]["rows"]
        == 2
    )


def test_retries_are_exhausted_and_the_log_records_every_attempt(project):
    message = project.expect_failure(
        'hive.run hql:"select @n from nowhere", params:{n:42}, retries:2, save_logs:true'
    )
    assert re.findall(r"retry \d", message) == ["retry 1", "retry 2"]
    log = project.directory / message.split("The log is ")[1].strip()
    assert log.read_text().count("Failed: ") == 3
    assert "select 42 from nowhere" in log.read_text()
    assert stat.S_IMODE(log.stat().st_mode) == 0o600


def set_age(directory, days):
    mtime = time.time() - days * 86400
    for file in directory.iterdir():
        os.utime(file, (mtime, mtime))


def test_logs_and_outputs_of_unnamed_jobs_expire_after_30_days(project):
    def run_query(number, *flags):
        [result] = project.stage(f"hive.run hql:select {number}, save_logs:true", *flags)
        return result["output"].split("/")[-1], result["log"]

    def list_outputs_and_logs():
        tables = {name for (name,) in project.rows("show tables in mobilize")}
        return tables, set(map(str, (state / "logs").iterdir()))

    state = project.directory / ".hivize/development"
    named, old, again = run_query(1, "--job", "j"), run_query(2), run_query(3)
    for days in (29, 31):
        set_age(state / "logs", days)
        set_age(state / "outputs", days)
        last = run_query(3)
        assert (old[0] in list_outputs_and_logs()[0], old[1] in list_outputs_and_logs()[1]) == (
            days == 29,
        ) * 2
    assert list_outputs_and_logs() == ({named[0], again[0]}, {last[1]})


def test_interrupt_stops_the_retries(project):
    process = project.hivize.start("stage", build_write_stage("absent.csv", options="retries:5, delay:1000"))
    process.stderr.readline()
    process.terminate()
    assert "interrupted" in wait_for_exit(process, status=1).stderr


def test_timeout_stops_a_long_query(project):
    project.save("numbers.csv", "n\n" + "\n".join(map(str, range(10_000))))
    project.stage(build_write_stage("numbers.csv", "a/n"))
    slow_query = "select max(concat(a.n, b.n, c.n)) from a.n a cross join a.n b cross join a.n c"
    assert "timeout" in project.expect_failure(f'hive.run hql:"{slow_query}", timeout:0.5')


def test_embedded_cluster_rejects_another_user(project):
    project.stage(build_write_stage(options=f"user:{getpass.getuser()}"))
    assert "remove the option user" in project.expect_failure(
        build_write_stage(options="user:someone_else"), status=2
    )


def test_environment_and_config_directory_come_from_flags_or_variables(project):
    project.save(
        "etc/conf/hive.yml", "{test: {clusters: {t: {warehouse: t}}}, live: {clusters: {l: {warehouse: l}}}}"
    )
    variables = {"HIVIZE_CONFIG": "etc/conf", "HIVIZE_ENV": "test"}
    assert project.stage(build_write_stage(), env=variables)[0]["output"] == "hive://t/shop/sales"
    project.stage(
        build_write_stage(),
        "--env",
        "live",
        "--config",
        "etc/conf",
        env=variables | {"HIVIZE_CONFIG": "none"},
    )
    assert (project.directory / "etc/l/shop.db/sales").is_dir()
    assert "did you mean 'live'?" in project.expect_failure(
        build_write_stage(), "--env", "liev", "--config", "etc/conf"
    )


def test_setup_overwrites_nothing(project):
    existing = project.save("config/gsheet.yml", "development: {max_cells: 5}")
    assert "Kept config/gsheet.yml" in project.hivize.run("setup").stdout
    assert existing.read_text() == "development: {max_cells: 5}"
    assert "Wrote" not in project.hivize.run("setup").stdout
    assert project.stage(build_write_stage())[0]["output"] == "hive://local/shop/sales"


def test_sql_prints_csv_in_a_pipe_from_an_argument_a_file_or_standard_input(project):
    hql = "select '@a' as text, cast(null as int) as nothing"
    project.save("q.hql", hql)
    for arguments in ([hql], ["-f", "q.hql"], ["-f", "-"]):
        output = project.hivize.run("sql", "-p", "a=x=1,'y'", *arguments, stdin=hql.encode()).stdout
        assert output == "text,nothing\n\"x=1,'y'\",\n"
    assert project.hivize.run("sql", "create database quiet").stdout == ""
    assert "either" in project.hivize.run("sql", status=2).stderr


def test_json_keeps_every_column_of_a_repeated_header(project):
    assert project.records("select 1 a, 2 a, 3 a_2, 4 a") == [{"a": 1, "a_3": 2, "a_2": 3, "a_4": 4}]


def test_sql_takes_a_script_that_starts_with_a_comment(project):
    assert project.rows("-- Counts.\nselect 1") == [(1,)]


def test_sql_prints_a_table_on_a_terminal(project):
    master_fd, terminal_fd = pty.openpty()
    project.hivize.run("sql", "select 'pen' as item, 12 as total", stdout=terminal_fd)
    text = os.read(master_fd, 4096).decode()
    os.close(terminal_fd)
    os.close(master_fd)
    assert re.search(r"(?s)item.* total.*pen.* 12", text)
    assert "," not in text


@pytest.mark.parametrize(
    ("flags", "variables"),
    [
        ([], {}),
        (["--config", "config"], {}),
        (["--config", "config/mobilize"], {}),
        ([], {"HIVIZE_CONFIG": "config/"}),
    ],
)
def test_mobilize_configuration_is_found_however_it_is_named(project, flags, variables):
    project.save("config/mobilize/hive.yml", "production: {clusters: {main: {warehouse: main}}}")
    project.stage(build_write_stage(), "--env", "production", *flags, env=variables)
    assert (project.directory / "main/shop.db/sales").is_dir()
    assert not (project.directory / "warehouse").exists()


@pytest.mark.parametrize(
    ("files", "flags", "variables", "message"),
    [
        ([], ["--config", "config"], {}, "is not a directory"),
        (["config/notes.txt"], ["--config", "config"], {}, "contains no configuration file"),
        (["etc/mobilize/notes.txt"], [], {"HIVIZE_CONFIG": "etc"}, "contains no configuration file"),
        ([], ["--env", "production"], {}, "defines the environment 'production'"),
        (["config/hive.yml"], [], {"HIVIZE_ENV": "production"}, "defines the environment 'production'"),
        (["config/gsheet.yml", "config/mobilize/hive.yml"], [], {}, "move them into one directory"),
    ],
)
def test_missing_configuration_does_not_fall_back_to_a_local_warehouse(
    project, files, flags, variables, message
):
    for name in files:
        project.save(name, "")
    assert message in project.hivize.run("stage", build_write_stage(), *flags, env=variables, status=1).stderr
    assert not (project.directory / "warehouse").exists()


@pytest.mark.parametrize("source", ['source:"sales.csv"', "hql:\"select 'pen' as item\""])
def test_misspelled_schema_column_fails_the_stage(project, source):
    project.save("types.yml", "itme: int")
    message = project.expect_failure(f"hive.write {source}, target:shop/sales, schema:types.yml")
    assert "schema column 'itme' is not in the source; did you mean 'item'?" in message
    assert not (project.directory / "warehouse/shop.db/sales").exists()
