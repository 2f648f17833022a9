"""Mobilize's own test jobs, from both kinds of workbook and on both kinds of cluster."""

from contextlib import nullcontext

import pytest

import spark_cluster
from runners import COMPLETED, FAILED, CsvRunner, GoogleRunner, make_job

TITLE = "Runner_mobilize(test)"
HEADER = ["act_date", "product", "category", "value"]
ROWS = [
    ["2013-01-01", "product1", "category1", 7],
    ["2013-01-01", "product1", "category2", 5],
    ["2013-01-01", "product2", "it's", 1],
    ["2013-01-02", "product1", "category1", 30],
]
SCHEMA = [["name", "datatype"], ["act_date", "string"], ["value", "int"], ["unused", "double"]]
SCRIPT = [
    ["select act_date, product, sum(value) as total"],
    ["from mobilize.hive_test_1"],
    ["group by act_date, product order by total desc;"],
]
RENAMED = "select act_date as `date`,product,category,value from mobilize.hive_test_1;"


def make_jobs(hdfs_file):
    after_first = {"trigger": "after hive_test_1"}
    return [
        make_job(
            "hive_test_1",
            f'hive.write target:"mobilize/hive_test_1/act_date",source:"{TITLE}/hive_test_1.in", '
            'schema:"hive_test_1.schema", drop:true',
            'hive.run source:"hive_test_1.hql"',
            'hive.run cmd:"show databases"',
            'gsheet.write source:"stage2", target:"hive_test_1_stage_2.out"',
            'gsheet.write source:"stage3", target:"hive_test_1_stage_3.out"',
        ),
        make_job(
            "hive_test_2",
            f'hive.write source:"hdfs:/{hdfs_file}", target:"mobilize.hive_test_2", drop:true',
            'hive.run cmd:"select * from mobilize.hive_test_2"',
            'gsheet.write source:"stage2", target:"hive_test_2.out"',
        ),
        make_job(
            "hive_test_3",
            f'hive.write hql:"{RENAMED}",target:"mobilize/hive_test_3/date/product",drop:true',
            f'hive.run hql:"{RENAMED}"',
            'hive.write source:"stage2",target:"mobilize/hive_test_3/date/product", drop:false',
            'gsheet.write source:"hive://mobilize/hive_test_3", target:"hive_test_3.out"',
            **after_first,
        ),
        make_job(
            "copy",
            'hive.write source:"hive://mobilize.hive_test_1",'
            'target:"mobilize/hive_test_3_copy/act_date/product",drop:true',
            "hive.run hql:\"select count(*) as n, '@day' as day, '$utc_time' as minute "
            "from mobilize.hive_test_3_copy where value >= @least and category <> '@name'\", "
            "params:{'least': 1, 'name': \"it's\", 'day': '$utc_date'}",
            'gsheet.write source:"stage2", target:"params.out"',
            **after_first,
        ),
        make_job(
            "misprint",
            'hive.write source:"hive://mobilize.hive_test_1",target:"mobilize/misprint/date/product",drop:true',
            **after_first,
        ),
    ]


@pytest.fixture
def remote_cluster(request, hivize):
    """An empty Spark cluster with the client that the parameter names, or None for the embedded cluster."""
    if request.param == "embedded":
        yield None
        return
    spark_cluster.prepare()
    cluster = spark_cluster.SparkCluster(hivize.directory / "spark")
    with cluster.start_thrift_server() if request.param == "beeline" else nullcontext():
        yield cluster


@pytest.mark.parametrize(
    "workbook, remote_cluster",
    [("csv", "embedded"), ("google", "embedded"), ("csv", "spark_sql"), ("google", "beeline")],
    indirect=["remote_cluster"],
)
def test_jobs_write_their_tabs(hivize, google, workbook, remote_cluster):
    runner = CsvRunner(hivize, TITLE) if workbook == "csv" else GoogleRunner(hivize, google, TITLE)
    hdfs_file = "/user/mobilize/test/test_hdfs_1.out"
    local_file = hivize.directory / "warehouse" / "_hdfs" / hdfs_file[1:]
    if remote_cluster:
        runner.configure(**remote_cluster.config())
        hdfs_file = local_file
    local_file.parent.mkdir(parents=True)
    local_file.write_text("zip\ttown\n00501\tHoltsville\n")
    runner.write_tab("hive_test_1.in", [HEADER, *ROWS])
    runner.write_tab("hive_test_1.schema", SCHEMA)
    runner.write_tab("hive_test_1.hql", SCRIPT)
    runner.set_jobs(*make_jobs(hdfs_file))

    errors = runner.run(status=1).stderr

    done = dict.fromkeys(["hive_test_1", "hive_test_2", "hive_test_3", "copy"], COMPLETED)
    assert runner.read_column("status") == done | {"misprint": FAILED}, errors
    assert "'date'" in runner.read_error("misprint_stage1.err")
    totals = [["2013-01-02", "product1", 30], ["2013-01-01", "product1", 12], ["2013-01-01", "product2", 1]]
    runner.assert_tab_equals("hive_test_1_stage_2.out", [["act_date", "product", "total"], *totals])
    runner.assert_tab_equals("hive_test_1_stage_3.out", [["database_name"], ["default"], ["mobilize"]])
    runner.assert_tab_equals("hive_test_2.out", [["zip", "town"], ["00501", "Holtsville"]])
    runner.assert_tab_equals("params.out", [["n", "day", "minute"], [3, "2024-03-04", "05:06"]])
    # A table's rows have no order.
    header, *rows = runner.read_tab("hive_test_3.out")
    number = str if workbook == "csv" else int
    assert header == ["category", "value", "date", "product"]
    assert sorted(rows) == sorted([kind, number(value), day, product] for day, product, kind, value in ROWS)
