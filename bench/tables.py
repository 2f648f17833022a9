"""The embedded cluster beside its alternatives: spark-sql, `hivize convert` and DuckDB's own command."""

import csv
import json
import os
import shutil
import statistics
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path

from bench.check import Checker
from bench.job import Job
from bench.measure import Measurement, measure
from bench.programs import hivize_binary
from bench.workloads import Workload

SPARK = "spark-sql"
WORKLOAD = Workload("inventory-clustered", keys=["tld"], sort_by=[])
SALES = Path(__file__).resolve().parents[1] / "examples/sales.csv"
SMALL_QUERY = "select region, sum(cast(units as int)) from sales group by region order by region"
LARGE_QUERY = """select pool, heat, count(*), count(distinct uid), sum(size), max(path)
    from files where modify < access or size > 1000 group by pool, heat order by pool, heat"""

# Does the work, and returns its seconds and its answer.
Trial = Callable[[], tuple[float, object]]


@dataclass(frozen=True)
class Comparison:
    peer: str
    ours: float
    theirs: float


def _run(*command: str) -> Measurement:
    os.sync()
    measurement = measure(list(command))
    if measurement.process.returncode != 0:
        raise RuntimeError(f"{command[0]} failed:\n{measurement.process.stderr}")
    return measurement


def _write(source: str, target: str) -> float:
    return _run(hivize_binary(), "stage", f"hive.write source:{json.dumps(source)}, target:{target}").seconds


def _query(*command: str, header: bool = True) -> tuple[float, object]:
    measurement = _run(*command)
    lines = measurement.process.stdout.replace("\t", ",").splitlines()
    return measurement.seconds, list(csv.reader(lines[header:]))


def _compare_trials(peer: str, ours: Trial, theirs: Trial, repeat: int) -> Comparison:
    """Medians, after one round that is not counted."""
    rounds = [(ours(), theirs()) for _ in range(repeat + 1)][1:]
    for (_, our_answer), (_, their_answer) in rounds:
        if our_answer != their_answer:
            raise RuntimeError(f"hivize gives {our_answer}, and {peer} gives {their_answer}")
    return Comparison(peer, *(statistics.median(pair[side][0] for pair in rounds) for side in (0, 1)))


def _small_with_hivize() -> tuple[float, object]:
    writing = _write(str(SALES), "default/sales/region, drop:true")
    querying, rows = _query(hivize_binary(), "sql", SMALL_QUERY)
    return writing + querying, rows


def _small_with_spark() -> tuple[float, object]:
    """In a single start, which favours it."""
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    script = f"""
        create temporary view file using csv options (path {json.dumps(str(SALES))}, header true);
        drop table if exists sales;
        create table sales using parquet partitioned by (region) as select * from file;
        {SMALL_QUERY}"""
    settings = ["--conf", "spark.ui.enabled=false", "--conf", "spark.driver.host=127.0.0.1"]
    return _query(SPARK, "-S", *settings, "-e", script, header=False)


def _large(job: Job, repeat: int) -> dict[str, Comparison]:
    checker = Checker(job)
    table = Path(job.hive)

    def write(command: Callable[[], float]) -> Trial:
        def trial() -> tuple[float, object]:
            _run(hivize_binary(), "sql", "drop table if exists copy")
            shutil.rmtree(table, ignore_errors=True)
            seconds = command()
            if error := checker.find_error():
                raise RuntimeError(f"the table is wrong: {error}")
            return seconds, None

        return trial

    def copy(source: str, directory: Path) -> Comparison:
        convert = [hivize_binary(), "convert", str(directory), job.hive, "--partition-by", "tld"]
        ours = write(lambda: _write(source, "default/copy/tld"))
        return _compare_trials("hivize convert", ours, write(lambda: _run(*convert).seconds), repeat)

    inputs, files = Path(job.sources[0]).parent, table.with_name("files")
    _write(str(inputs), "default/files/tld")
    view = f"create view files as from read_parquet('{files}/*/*.parquet', hive_partitioning = true)"
    return {
        "Large write from files": copy(str(inputs), inputs),
        "Large write from a table": copy("hive://default/files", files),
        "Large query": _compare_trials(
            "duckdb",
            lambda: _query(hivize_binary(), "sql", LARGE_QUERY),
            lambda: _query("duckdb", "-csv", "-c", f"{view}; {LARGE_QUERY}"),
            repeat,
        ),
    }


def compare(job: Job, repeat: int, *, with_spark: bool) -> dict[str, Comparison]:
    """`job` is that of WORKLOAD."""
    directory = Path(job.hive).parent
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    comparisons = {}
    with chdir(directory):
        if with_spark:
            comparisons["Small write and query"] = _compare_trials(
                SPARK, _small_with_hivize, _small_with_spark, repeat
            )
        comparisons |= _large(replace(job, hive=str(directory / "warehouse/default.db/copy")), repeat)
    shutil.rmtree(directory)
    return comparisons
