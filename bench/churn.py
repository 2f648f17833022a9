"""Churn between two scans of one dataset: hivize's merge, and the peers' joins.

`python -m bench.churn NAME HIVE` runs one peer, and prints its seconds and its rows as JSON.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa

from bench import inputs, inventory
from bench.measure import measure
from bench.programs import HIVIZE, hivize_binary
from bench.randomness import IndexedRandom
from bench.trials import Result

ROWS = 10_000_000
DATES = ("2026-01-15", "2026-01-16")
MAX_PEAK_BYTES = 256_000_000
SKEWS = {"churn": inventory.TLD_SKEW, "churn-one-leaf": 3.6}
COLUMNS = ("path", "size", "modify", "access")

# Each figure's value for one row of a full join of the old scan, `o`, and the new one, `n`.
_KINDS = {
    "created": ("o.size IS NULL", "n.size"),
    "deleted": ("n.size IS NULL", "o.size"),
    "modified": ("o.modify <> n.modify", "n.size"),
    "accessed": ("o.modify = n.modify AND o.access <> n.access", "n.size"),
}
_SUMS = ", ".join(
    [
        f"count(*) FILTER ({test}) AS {kind}, coalesce(sum({size}) FILTER ({test}), 0) AS {kind}_bytes"
        for kind, (test, size) in _KINDS.items()
    ]
    + ["coalesce(sum(n.size - o.size) FILTER (o.modify <> n.modify), 0) AS modified_net_bytes"]
)
FIGURES = [*(kind + unit for kind in _KINDS for unit in ("", "_bytes")), "modified_net_bytes"]

Figures = dict[str, list[int]]  # By tld, in the order of FIGURES.


def _scan(rows: int, seed: int, *, skew: float, is_new: bool) -> Iterator[pa.Table]:
    """In a day 2% of the files come, 2% go, 2% are written and 5% are read.

    A directory's first file is_present, so that every tld is in both scans.
    """
    first = 0
    for batch in inventory.batches(rows * 50 // 49, seed, shuffled=False, skew=skew):
        event = IndexedRandom(seed).below("fate", np.arange(first, first + len(batch)), 100)
        first += len(batch)
        files = pl.DataFrame(batch).with_columns(event=event)
        if is_new:
            later = pl.duration(days=1)
            is_written, is_read = pl.col("event").is_between(4, 5), pl.col("event").is_between(6, 10)
            files = files.with_columns(
                pl.when(is_written).then(pl.col("modify") + later).otherwise("modify"),
                pl.when(is_written).then(pl.col("size") * 9 // 8).otherwise("size"),
                pl.when(is_read).then(pl.col("access") + later).otherwise("access"),
            )
        is_present = (pl.col("event") // 2 != int(is_new)) | pl.col("path").str.contains(
            "_0000.", literal=True
        )
        files = files.filter(is_present).drop("event")
        yield files.to_arrow().cast(batch.schema)


def prepare(name: str, directory: Path, rows: int, seed: int) -> Path:
    """Returns the dataset, as convert-to-hive writes it."""

    def generate(input_directory: Path, rows: int, seed: int) -> None:
        for date in DATES:
            flat = input_directory / date
            scan = inputs.as_parquet(partial(_scan, skew=SKEWS[name], is_new=date == DATES[1]))
            inputs.generate_once(flat, scan, rows, seed)
            command = [
                hivize_binary(),
                "convert-to-hive",
                str(flat),
                str(input_directory / "hive"),
                "--acq",
                date,
            ]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            shutil.rmtree(flat)

    input_directory = directory / f"{name}-{rows}-{seed}"
    inputs.generate_once(input_directory, generate, rows, seed)
    return input_directory / "hive"


def _join_each_tld(hive: Path, join: Callable[[list[Path]], list[int]]) -> Figures:
    """Small joins fit the caches. The largest go first, and several run at once."""
    partitions = {tld.name.removeprefix("tld="): sorted(tld.glob("*/*.parquet")) for tld in hive.iterdir()}
    order = sorted(partitions, key=lambda tld: -partitions[tld][0].stat().st_size)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return dict(zip(order, pool.map(lambda tld: join(partitions[tld]), order), strict=True))


def _duckdb_whole(hive: Path) -> Figures:
    old, new = (f"read_parquet('{hive}/*/acq={date}/*.parquet', hive_partitioning = true)" for date in DATES)
    query = f"SELECT coalesce(o.tld, n.tld), {_SUMS} FROM {old} o FULL JOIN {new} n USING (path) GROUP BY 1"
    return {tld: figures for tld, *figures in duckdb.execute(query).fetchall()}


def _duckdb_parts(hive: Path) -> Figures:
    database = duckdb.connect()

    def join(files: list[Path]) -> list[int]:
        old, new = (f"read_parquet('{file}', hive_partitioning = false)" for file in files)
        query = f"SELECT {_SUMS} FROM {old} o FULL JOIN {new} n USING (path)"
        return list(database.cursor().execute(query).fetchall()[0])

    return _join_each_tld(hive, join)


def _polars_sums() -> list[pl.Expr]:
    size, new_size = pl.col("size"), pl.col("size_right")
    is_modified = pl.col("modify") != pl.col("modify_right")
    kinds = [
        (size.is_null(), new_size),
        (new_size.is_null(), size),
        (is_modified, new_size),
        (~is_modified & (pl.col("access") != pl.col("access_right")), new_size),
    ]
    sums = [part for test, value in kinds for part in (test.sum(), (value * test).sum())]
    sums.append(((new_size - size) * is_modified).sum())
    return [part.alias(name) for part, name in zip(sums, FIGURES, strict=True)]


def _polars_whole(hive: Path) -> Figures:
    old, new = (
        pl.scan_parquet(f"{hive}/*/acq={date}/*.parquet", hive_partitioning=True).select(*COLUMNS, "tld")
        for date in DATES
    )
    groups = old.join(new, on="path", how="full").group_by(pl.coalesce("tld", "tld_right"))
    return {tld: figures for tld, *figures in groups.agg(_polars_sums()).collect(engine="streaming").rows()}


def _polars_parts(hive: Path, *, is_sorted: bool) -> Figures:
    """Told that its inputs are sorted, Polars' streaming engine merges them as hivize does."""
    sums = _polars_sums()

    def join(files: list[Path]) -> list[int]:
        old, new = (pl.scan_parquet(file, hive_partitioning=False).select(COLUMNS) for file in files)
        if is_sorted:
            old, new = old.set_sorted("path"), new.set_sorted("path")
        return list(old.join(new, on="path", how="full").select(sums).collect(engine="streaming").row(0))

    return _join_each_tld(hive, join)


PEERS: dict[str, Callable[[Path], Figures]] = {
    "duckdb": _duckdb_whole,
    "duckdb-parts": _duckdb_parts,
    "polars": _polars_whole,
    "polars-parts": partial(_polars_parts, is_sorted=False),
    "polars-merge": partial(_polars_parts, is_sorted=True),
}


def _run_once(program: str, hive: Path, result: Result) -> Any:
    """Returns the figures. As in the other workloads, a peer times itself, and hivize counts as a whole."""
    ours = [hivize_binary(), "churn", str(hive), "--json"]
    measurement = measure(
        ours if program == HIVIZE else [sys.executable, "-m", "bench.churn", program, str(hive)]
    )
    result.peak_bytes = max(result.peak_bytes, measurement.peak_bytes)
    if measurement.process.returncode != 0:
        print(measurement.process.stderr, file=sys.stderr)
        result.error = f"exit status {measurement.process.returncode}"
        seconds, figures = measurement.seconds, None
    elif program == HIVIZE:
        seconds = measurement.seconds
        figures = {
            row["tld"]: [row[name] for name in FIGURES] for row in json.loads(measurement.process.stdout)
        }
    else:
        seconds, figures = json.loads(measurement.process.stdout)
    result.seconds.append(seconds)
    print(f"  {program}: {seconds:.2f} s, {measurement.cpu_seconds:.2f} s of CPU", file=sys.stderr)
    return figures


def compare(names: list[str], hive: Path, repeat: int) -> dict[str, Result]:
    """The expected figures are those of an untimed join in DuckDB, which also fills the file cache."""
    expected = _run_once("duckdb", hive, Result())
    results = {name: Result() for name in names}
    for _ in range(repeat):
        for name, result in results.items():
            if _run_once(name, hive, result) != expected:
                result.error = result.error or "other figures"
    if HIVIZE in results and results[HIVIZE].peak_bytes > MAX_PEAK_BYTES:
        results[HIVIZE].error = results[HIVIZE].error or "over 256 MB"
    return results


if __name__ == "__main__":
    start = time.perf_counter()
    answer = PEERS[sys.argv[1]](Path(sys.argv[2]))
    print(json.dumps([time.perf_counter() - start, answer]))
