"""Behaviour specific to remote clusters, on real Spark. Most tests use beeline, which starts fastest."""

import gzip
import pwd
import re
import shutil
import signal
import stat
import uuid
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spark_cluster
from driver import wait_for_exit
from project import Project
from slurm_cluster import wait_until
from ssh_server import OTHER_USER


@pytest.fixture
def project(hivize, beeline):
    project = Project(hivize)
    files = beeline.config()
    files["hive"]["clusters"]["side"] = {"warehouse": "side"}
    project.configure(**files)
    before = list_scratch_tables(beeline)
    yield project
    assert list_scratch_tables(beeline) <= before


def list_scratch_tables(cluster):
    return {path for kind in ("tmp", "old") for path in cluster.warehouse.glob(f"*/hivize_{kind}_*")}


def read_table_files(directory):
    """Returns the rows of the table files in `directory`, as DuckDB reads them."""
    return duckdb.sql(f"select * from read_parquet('{directory}/**/part-*') order by all").fetchall()


def test_values_of_every_type_round_trip(project, beeline):
    columns = {
        "s": pa.array(['a\tb\r\n\\N "é" 🐝\0', "", "NULL"]),
        "tiny": pa.array([-128, 0, 127], pa.int8()),
        "big": pa.array([-(2**63), 0, 2**63 - 1]),
        "real": pa.array([0.1, float("inf"), 5e-324]),
        "money": pa.array([Decimal("-0.0000001"), Decimal(0), Decimal(10**20)], pa.decimal128(38, 7)),
        "flag": pa.array([True, False, True]),
        "day": pa.array([date(1, 1, 1), date(2024, 2, 29), date(9999, 12, 31)]),
        "at": pa.array([datetime(1900, 1, 1), datetime(2024, 3, 10, 2, 30, 0, 1), datetime(9999, 12, 31)]),
        "bytes": pa.array([b"\xff\0", b"", b"x"]),
        "list": pa.array([["a\n", None], [], None]),
        "map": pa.array([[("k", 1)], [], [("", None)]], pa.map_(pa.string(), pa.int32())),
        "ann's pair": pa.array([{"n": 1, "at": datetime(2020, 1, 2, 3)}, {"n": None, "at": None}, None]),
    }
    rows = pa.table({name: pa.concat_arrays([v, pa.nulls(1, v.type)]) for name, v in columns.items()})
    project.hivize.save(rows, "in.parquet")
    start_count = beeline.starts("beeline")

    summaries = project.stage(
        'hive.write source:"file://in.parquet", target:"kinds/t", compress:false',
        'hive.write source:"hive://kinds/t", target:"side/kinds/t"',
    )

    assert [summary["rows"] for summary in summaries] == [4, 4]
    assert beeline.starts("beeline") == start_count + 2
    [part] = (beeline.warehouse / "kinds.db" / "t").glob("*.parquet")
    assert pq.read_metadata(part).row_group(0).column(0).compression == "UNCOMPRESSED"
    assert pq.read_table(project.directory / "side/kinds.db/t").to_pylist() == rows.to_pylist()


def test_stage_output_preserves_order_and_headers_across_files(project, beeline):
    project.save(
        "many.hql",
        "set spark.sql.shuffle.partitions=4; create temporary view v as select id from range(40);\n"
        "select id, id, repeat('x', 100 * int(id % 13)) as `Long Text`, 'a;\n--b' as v, null\n"
        "from v order by id % 7, id desc",
    )
    (project.directory / "book").mkdir()

    output, *_ = project.stage(
        "hive.run source:many.hql",
        'gsheet.write source:stage1, target:"book/out"',
        f'hdfs.write source:stage1, target:"hdfs://{project.directory}/new/out.tsv"',
    )

    header = ["id", "id", "Long Text", "v", "NULL"]
    ids = sorted(range(40), key=lambda n: (n % 7, -n))
    assert project.tab("book/out") == [
        header,
        *([str(n), str(n), "x" * 100 * (n % 13), "a;\n--b", ""] for n in ids),
    ]
    lines = (project.directory / "new/out.tsv").read_text()
    assert re.findall(r"^(\d+)\t", lines, re.MULTILINE) == [str(n) for n in ids]
    assert (
        len(list((beeline.warehouse / "mobilize.db" / output["output"].split("/")[-1]).glob("*.parquet"))) > 1
    )
    assert (beeline.warehouse / "mobilize.db").stat().st_mode & 0o1777 == 0o1777


def test_hdfs_file_is_cast_on_the_cluster(project, beeline):
    text = (
        "\ufeffN\tPrice\tDay\tAt\tFlag\tNote\tReal\r\n"
        " 007 \t1.234,50\t3/4/2020\t2020-01-31T23:30:00.25+01:00\tYes\tC:\\new %09\t1e-3\r\n"
        '1.0e2\t\t\\N\t2020-01-31 10:00\tf\t"a\tb\n""c"""\t-inf\r\n'
    )
    project.save("in.tsv.gz", gzip.compress(text.encode()))
    project.save(
        "types.csv",
        'name,datatype,format\nn,tinyint,\nprice,"decimal(8,2)","#.##0,00"\nday,date,d/M/yyyy\n'
        "at,timestamp,\nflag,boolean,\nnote,varchar(10),\nreal,float,\n",
    )
    project.configure(hadoop=beeline.config()["hadoop"] | {"read_limit": 1})

    project.stage(
        f'hive.write source:"hdfs://{project.directory}/in.tsv.gz", target:"typed/t", schema:types.csv'
    )

    project.configure(hadoop=beeline.config()["hadoop"])
    assert project.rows("select * from typed.t order by n") == [
        (7, 1234.5, "2020-04-03", "2020-01-31 22:30:00.25", True, "C:\\new %09", 0.001),
        (100, None, None, "2020-01-31 10:00:00", False, 'a\tb\n"c"', "-Infinity"),
    ]


@pytest.mark.parametrize(
    ("valid_value", "invalid_value", "datatype"),
    [
        ("3.0D", "3.7D", "int"),
        ("'127'", "'128'", "tinyint"),
        ("'1.50'", "'1.005'", "decimal(5,2)"),
        ("'2024-02-29 00:00:00'", "'2023-02-29'", "date"),
        ("'abc'", "'abcd'", "varchar(3)"),
    ],
)
def test_cast_error_names_the_value(project, beeline, valid_value, invalid_value, datatype):
    project.save("types.yml", f"v: {datatype}")
    query = f"select explode(array({valid_value}, null, {invalid_value})) as v"

    message = project.expect_failure(f'hive.write hql:"{query}", target:"strict/t", schema:types.yml')

    assert f"'{invalid_value.strip("'D")}' in column 'v' does not fit the type {datatype}" in message
    assert not (beeline.warehouse / "strict.db" / "t").exists()


def test_errors_name_the_cause(project):
    project.save("unsafe_name.csv", '"a;!date;",b\n1,2\n')
    project.save("ragged.tsv", "a\tb\n" + "1\t2\n" * 300_000 + "3\n")

    assert "rename it" in project.expect_failure('hive.write source:"file://unsafe_name.csv", target:"no/t"')
    assert "line 300002" in project.expect_failure(
        f'hive.write source:"hdfs://{project.directory}/ragged.tsv", target:"no/t"'
    )
    assert "cannot be a partition value" in project.expect_failure(
        "hive.write hql:\"select 1 n, '' k\", target:no/t/k"
    )
    assert "it went wrong" in project.expect_failure(
        "hive.run hql:\"select string(raise_error('it went wrong')) x\""
    )
    assert "is a directory" in project.expect_failure(
        f'hdfs.write source:unsafe_name.csv, target:"hdfs://{project.directory}"'
    )


def test_text_table_rejects_values_that_contain_its_delimiter(project, beeline):
    beeline.sql(
        "create database old; create table old.t (v string) partitioned by (k int) "
        "row format delimited fields terminated by ',' stored as textfile"
    )

    assert "'a,b' in column 'v'" in project.expect_failure(
        "hive.write hql:\"select 'a,b' v, 1 k\", target:old/t/k"
    )
    project.stage("hive.write hql:\"select 'a b' v, 1 k\", target:old/t/k")

    assert [part.read_text() for part in beeline.warehouse.glob("old.db/t/k=1/part*")] == ["a b\n"]


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_results_are_readable_only_by_their_owner(project, beeline):
    [result] = project.stage('hive.run hql:"select 1 as n"')

    table = beeline.warehouse / "mobilize.db" / result["output"].split("/")[-1]
    assert get_mode(table) == 0o700
    assert read_table_files(table) == [(1,)]


def test_result_is_not_written_to_a_public_directory_whose_mode_cannot_be_changed(project, beeline):
    script = f"""#!/bin/sh
        [ "$3" = 700 ] && echo 'chmod: Permission denied' >&2 && exit 1
        exec {beeline.directory}/bin/hadoop "$@"
    """
    hadoop = project.save("hadoop", script)
    hadoop.chmod(0o755)
    project.configure(hadoop={"clusters": {"spark": {"exec_path": str(hadoop)}}})
    project.configure(hive=beeline.config(output_db="server_owned")["hive"])

    assert "every user could read the result" in project.expect_failure('hive.run hql:"select 1 as n"')
    (beeline.warehouse / "server_owned.db").chmod(0o770)
    project.stage('hive.run hql:"select 1 as n"')


def test_replaced_table_keeps_its_comments_and_permissions_unless_dropped(project, beeline):
    beeline.sql(
        "create database kept; "
        "create table kept.t (n int comment 'Ann\\'s \\\\ count', gone int comment 'x') "
        "comment 'Daily é' stored as parquet"
    )
    table = beeline.warehouse / "kept.db" / "t"
    default_mode = get_mode(table)
    table.chmod(0o710)
    write = 'hive.write hql:"select 1 as n, 2 as added", target:kept/t'

    project.stage(write)

    described = {row[0]: row[1:] for row in project.rows("describe formatted kept.t")}
    assert (described["n"], described["added"]) == (("int", "Ann's \\ count"), ("int", None))
    assert described["Comment"][0] == "Daily é"
    assert (get_mode(table), read_table_files(table)) == (0o710, [(1, 2)])
    project.stage(write + ", drop:true")
    assert get_mode(table) == default_mode


def test_more_than_a_thousand_partitions(project, beeline):
    project.stage('hive.write hql:"select id as n, id as k from range(0, 1001, 1, 1)", target:"wide/t/k"')

    assert read_table_files(beeline.warehouse / "wide.db" / "t") == [(n, n) for n in range(1001)]


def test_ctrl_c_stops_the_query_on_the_server(project, beeline):
    sleep = "reflect('java.lang.Thread', 'sleep', 10L + id - id)"
    process = project.hivize.start("stage", f'hive.run hql:"select {sleep} as s from range(0, 99999, 1, 1)"')
    wait_until(lambda: any(list(table.iterdir()) for table in list_scratch_tables(beeline)))

    process.send_signal(signal.SIGINT)

    assert "interrupted" in wait_for_exit(process, status=1).stderr
    # The server runs one task at a time.
    project.stage('hive.run hql:"select 1", timeout:300')


KILLING_CLIENT = """\
#!/bin/sh
# Makes the client run `kill` before the first statement that matches a pattern, once.
if [ ! -e {directory}/killed ]; then
  printf %s 'sed -i "0,/{pattern}/s||!sh sh {directory}/kill\\n&|" "$hivize_dir/step.sql"' \\
    >>"$hivize_dir/wait"
fi
exec {client} "$@"
"""
KILL_COMMANDS = {
    "hivize": "kill -KILL $(cat {directory}/id); sleep 60",
    "client": "kill -KILL 0",
    # The supervisor shell, which runs the cleanup, is the parent of the client, the process group leader.
    "gateway": 'leader=$(cut -d" " -f5 /proc/$$/stat); kill -KILL -$(cut -d" " -f4 /proc/$leader/stat) 0',
}
SWAP_PATTERN = "^ALTER TABLE .*hivize_tmp"


@pytest.mark.parametrize(
    ("killed_process", "pattern", "keys"),
    [
        ("hivize", "^INSERT", ""),
        ("hivize", "^ALTER", ""),
        ("hivize", SWAP_PATTERN, ""),
        ("gateway", SWAP_PATTERN, ""),
        ("gateway", "^DROP.*PURGE", ""),
        ("client", "^INSERT.*PARTITION", "/k"),
    ],
)
def test_killed_write_keeps_the_old_rows_and_a_rerun_writes_the_new_rows(
    hivize, beeline, killed_process, pattern, keys
):
    project = Project(hivize)
    database = f"killed_{uuid.uuid4().hex[:8]}"
    directory = beeline.warehouse / f"{database}.db"
    beeline.sql(
        "set hive.exec.dynamic.partition.mode=nonstrict; "
        f"create database {database}; create table {database}.t {'partitioned by (k)' * bool(keys)} "
        "stored as parquet as select 1 as n, 'a' as k union all select 2, 'b'"
    )
    client = KILLING_CLIENT.format(directory=project.directory, pattern=pattern, client=beeline.exec_path)
    project.save("beeline", client).chmod(0o755)
    project.save(
        "kill",
        f"echo $hivize_dir >{project.directory}/killed\n"
        + KILL_COMMANDS[killed_process].format(directory=project.directory),
    )
    project.configure(**beeline.config(exec_path=str(project.directory / "beeline")))
    write = f"hive.write hql:\"select 9 as n, k from {database}.t where k = 'b'\", target:{database}/t{keys}"
    old, new = [(1, "a"), (2, "b")], [(1, "a")] * bool(keys) + [(9, "b")]

    process = hivize.start("stage", write)
    project.save("id", str(process.pid))
    wait_for_exit(process, status={"hivize": -signal.SIGKILL, "client": 0, "gateway": None}[killed_process])

    gateway_directory = Path((project.directory / "killed").read_text().strip())
    if killed_process == "gateway":
        shutil.rmtree(gateway_directory)
        [table] = directory.glob("hivize_old_*")
    else:
        wait_until(lambda: not gateway_directory.exists())
        [table] = directory.iterdir()
        assert table.name == "t"
    assert read_table_files(table) == (new if killed_process == "client" else old)
    project.stage(write)
    assert read_table_files(directory / "t") == new
    assert not list(directory.glob("hivize_old_*"))


def test_native_hive_client_describes_tables_and_reports_its_errors(hivize, spark_sql):
    project = Project(hivize)
    project.configure(**spark_sql.config(exec_path=str(spark_sql.directory / "bin" / "hive")))
    script = (
        "create database own_client; create table own_client.t (n int comment 'a;b'); describe own_client.t"
    )

    assert project.records(script) == [{"col_name": "n", "data_type": "int", "comment": "a;b"}]
    assert "FAILED: SemanticException" in project.expect_failure(
        'hive.run hql:"use nowhere; drop table own_client.t"'
    )
    assert (spark_sql.warehouse / "own_client.db" / "t").exists()


# The jars lack Hive's query engine, so this client skips the statements that need it.
DDL_ONLY_CLIENT = """\
#!/bin/sh
echo '/^INSERT/d; s/^SELECT count.*/SHOW TBLPROPERTIES one("count");/' >"$hivize_dir/edits"
printf %s 'sed -i -f "$hivize_dir/edits" "$hivize_dir/step.sql"' >>"$hivize_dir/wait"
exec {client} "$@"
"""


def test_table_on_hive_is_overwritten_in_place_and_keeps_its_grants(hivize, spark_sql):
    project = Project(hivize)
    client = project.save("hive", DDL_ONLY_CLIENT.format(client=spark_sql.directory / "bin" / "hive"))
    client.chmod(0o755)
    project.configure(**spark_sql.config(exec_path=str(client)))
    project.save("same.csv", "n\n1\n")
    project.save("wider.csv", "n,added\n1,2\n")
    project.rows(
        "create table one (n int) tblproperties ('count'='1'); create database granted; "
        "create table granted.t (n string) stored as parquet; "
        "grant select on table granted.t to role public; "
        "create table granted.with_header (n string) tblproperties ('skip.header.line.count'='1')"
    )

    [result] = project.stage('hive.write source:"file://same.csv", target:granted/t, save_logs:true')

    assert "INSERT OVERWRITE TABLE `granted`.`t` SELECT" in Path(result["log"]).read_text()
    assert "would lose its grants" in project.expect_failure(
        'hive.write source:"file://wider.csv", target:granted/t'
    )
    message = project.expect_failure('hive.write source:"file://same.csv", target:granted/with_header')
    assert "has skip.header.line.count" in message
    grants = project.records("show grant role public on table granted.t")
    assert [grant["privilege"] for grant in grants] == ["SELECT"]


def test_stage_runs_as_another_user_over_ssh(hivize, sshd):
    project = Project(hivize)
    project.save("in.csv", "k,text\na,é\t世界\n")
    spark_cluster.prepare()
    with spark_cluster.owned_by(OTHER_USER) as cluster:
        project.configure(**sshd.config(cluster.config()))

        project.stage(f"hive.write source:in.csv, target:ours/t/k, user:{OTHER_USER}", env=sshd.env)

        table = cluster.warehouse / "ours.db" / "t"
        assert read_table_files(table) == [("é\t世界", "a")]
        assert {pwd.getpwuid(path.stat().st_uid).pw_name for path in table.rglob("*")} == {OTHER_USER}
        assert cluster.starts("spark-sql") == 1


def test_private_output_is_read_by_a_later_stage_of_another_user(hivize, sshd):
    project = Project(hivize)
    (project.directory / "book").mkdir()
    spark_cluster.prepare()
    with spark_cluster.owned_by(OTHER_USER) as cluster:
        project.configure(**sshd.config(cluster.config()))
        # The owner is root, who could read the output anyway, so the client records who runs it.
        client = cluster.exec_path.read_text()
        cluster.exec_path.write_text(client.replace("echo spark-sql ", "id -un "))

        project.stage(
            f'hive.run hql:"select 7 as n", user:{OTHER_USER}',
            "gsheet.write source:stage1, target:book/out",
            env=sshd.env,
        )

        assert project.tab("book/out") == [["n"], ["7"]]
        assert cluster.starts(OTHER_USER) == 2
