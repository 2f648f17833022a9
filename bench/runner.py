"""A Runner's job beside its Hive stages on spark-sql, and the requests that a large tab takes."""

import csv
import importlib
import os
import random
import shutil
import sys
from collections import Counter
from pathlib import Path

from bench.measure import measure
from bench.programs import hivize_binary

NAME = "runner"
JOB_ROWS = 1000
TAB_ROWS = 10_000
TAB_COLUMNS = 10

QUERY = "select product, sum(units) as units from shop.sales group by product order by product"
STAGES = [
    'hive.write source:"sales", schema:"schema", target:"shop/sales/day", drop:true',
    f'hive.run hql:"{QUERY}"',
    'hive.run cmd:"show databases"',
    'gsheet.write source:"stage2", target:"totals"',
    'gsheet.write source:"stage3", target:"databases"',
]
LOAD = """
    create database if not exists shop; drop table if exists shop.sales;
    create temporary view given (day string, product string, units int)
        using csv options (path '{}', header true);
    create table shop.sales using parquet partitioned by (day) as select * from given
"""


def _write_csv(path: Path, rows: list[list[str]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def _time_command(*command: str) -> tuple[float, str]:
    measurement = measure(list(command))
    if measurement.process.returncode != 0:
        raise RuntimeError(f"{command[0]} failed:\n{measurement.process.stderr[-3000:]}")
    return measurement.seconds, measurement.process.stdout


def _time_spark_stages(directory: Path, totals: list[list[str]]) -> float:
    """One start for each Hive stage, with no help from hivize."""
    client = ["env", "-C", str(directory), "SPARK_LOCAL_IP=127.0.0.1"]
    client += ["spark-sql", "-S", "--conf", "spark.ui.enabled=false", "-e"]
    scripts = [LOAD.format(directory / "runner/sales.csv"), QUERY, "show databases"]
    runs = [_time_command(*client, script) for script in scripts]
    if [line.split("\t") for line in runs[1][1].splitlines() if "\t" in line] != totals:
        raise RuntimeError("spark-sql's totals are wrong")
    return sum(seconds for seconds, _ in runs)


def _time_job(directory: Path, rows: int, seed: int, repeat: int) -> tuple[float, float]:
    """The minimum seconds of the whole job when embedded, and of its three Hive stages on spark-sql."""
    shutil.rmtree(directory, ignore_errors=True)
    random_generator = random.Random(seed)
    sales = [
        [
            f"2024-03-0{random_generator.randint(1, 7)}",
            f"product{random_generator.randrange(10)}",
            str(random_generator.randint(1, 9)),
        ]
        for _ in range(rows)
    ]
    units = Counter[str]()
    for _, product, count in sales:
        units[product] += int(count)
    totals = [[product, str(count)] for product, count in sorted(units.items())]
    workbook = directory / "runner"
    _write_csv(workbook / "sales.csv", [["day", "product", "units"], *sales])
    _write_csv(workbook / "schema.csv", [["name", "datatype"], ["units", "int"]])
    header = ["name", "active", "trigger", "status", *(f"stage{n + 1}" for n in range(len(STAGES)))]
    ours = []
    for _ in range(repeat):
        _write_csv(workbook / "jobs.csv", [header, ["job", "TRUE", "once", "", *STAGES]])
        (workbook / "totals.csv").unlink(missing_ok=True)
        os.sync()
        ours.append(_time_command(hivize_binary(), "run", str(workbook))[0])
        if list(csv.reader((workbook / "totals.csv").read_text().splitlines()))[1:] != totals:
            raise RuntimeError("hivize's totals are wrong")
    return min(ours), min(_time_spark_stages(directory, totals) for _ in range(repeat))


def _count_requests(directory: Path, rows: int, seed: int) -> tuple[int, int]:
    """Returns the number of requests to the fake Google server, and the bytes of the largest."""
    shutil.rmtree(directory, ignore_errors=True)
    sys.path.append(str(Path(__file__).parents[1] / "tests/e2e"))
    random_generator = random.Random(seed)
    cells = [[f"c{column}" for column in range(TAB_COLUMNS)]]
    cells += [[f"text {random_generator.getrandbits(32):x}" for _ in range(TAB_COLUMNS)] for _ in range(rows)]
    _write_csv(directory / "rows.csv", cells)
    with importlib.import_module("fake_google.server").run_server() as google:
        workbook = google.add_workbook("Book")
        workbook.fill_tab("tab", [["old"]])
        (directory / "gsheet.yml").write_text(f"development: {google.write_settings(directory)}")
        stage = f'gsheet.write source:"file://{directory}/rows.csv", target:"Book/tab"'
        _time_command(hivize_binary(), "stage", stage, "--config", str(directory))
    if workbook.read_values("tab") != cells:
        raise RuntimeError("the tab is wrong")
    return len(google.requests), max(len(request.body) for request in google.requests)


def compare(directory: Path, rows: int | None, seed: int, repeat: int) -> str:
    ours, spark = _time_job(directory / "runner-job", rows or JOB_ROWS, seed, repeat)
    requests, largest = _count_requests(directory / "runner-tab", rows or TAB_ROWS, seed)
    return (
        f"Five stages on {rows or JOB_ROWS:,} rows: {ours:.2f} s, which is 1/{spark / ours:.0f} of the "
        f"{spark:.1f} s that their three Hive stages take on spark-sql.\n"
        f"Writing {(rows or TAB_ROWS) * TAB_COLUMNS:,} cells: {requests} requests, "
        f"the largest of {largest / 1e6:.1f} MB."
    )
