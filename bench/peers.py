"""The other writers. `python -m bench.peers NAME JOB` runs one, and prints the seconds that it took."""

import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from bench.job import Job
from bench.peer_inputs import duckdb_rows, polars_rows

ZSTD_LEVEL = 1
DUCKDB_COMMAND = "duckdb-cli"


def _write_polars_partition(job: Job, values: tuple[object, ...], rows: pl.DataFrame) -> None:
    partition = Path(job.hive, job.partition(values))
    partition.mkdir(parents=True)
    rows = rows.sort(job.sort_by, nulls_last=True) if job.sort_by else rows
    rows.write_parquet(partition / "0.parquet", compression="zstd", compression_level=ZSTD_LEVEL)


def polars_parts(job: Job) -> None:
    """Splits in memory, then sorts and writes the parts side by side, the largest first."""
    parts = (
        polars_rows(job)
        .collect(engine="streaming" if job.log_root else "auto")
        .partition_by(job.keys, as_dict=True, include_key=False)
    )
    largest_first = sorted(parts, key=lambda values: -len(parts[values]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(lambda values: _write_polars_partition(job, values, parts.pop(values)), largest_first))


def polars_sink(job: Job) -> None:
    rows = polars_rows(job)
    if job.sort_by:
        rows = rows.sort([*job.keys, *job.sort_by], nulls_last=True)
    rows.with_columns(pl.lit(value).alias(name) for name, value in job.constants.items()).sink_parquet(
        pl.PartitionBy(job.hive, key=job.levels, include_key=False, approximate_bytes_per_file=None),
        compression="zstd",
        compression_level=ZSTD_LEVEL,
        mkdir=True,
    )


def polars_scans(job: Job) -> None:
    """One filtered scan for each partition: slow, but it holds only one partition at a time."""
    rows = polars_rows(job)
    for values in rows.select(job.keys).unique().collect().rows():
        expected = (pl.col(key) == value for key, value in zip(job.keys, values, strict=True))
        _write_polars_partition(job, values, rows.filter(expected).drop(job.keys).collect())


def duckdb_script(job: Job) -> str:
    def names(columns: list[str]) -> str:
        return ", ".join(f'"{column}"' for column in columns)

    setting = (
        f"memory_limit = '{job.memory_mib}MiB'"
        if job.memory_mib
        else "partitioned_write_max_open_files = 1000"
    )
    constants = "".join(f", '{value}' AS \"{name}\"" for name, value in job.constants.items())
    order = f"ORDER BY {names([*job.keys, *job.sort_by])}" if job.sort_by else ""
    return (
        f"SET enable_progress_bar = false; SET temp_directory = '{job.hive}.spill'; SET {setting};"
        f"COPY (SELECT *{constants} FROM {duckdb_rows(job)} {order}) TO '{job.hive}'"
        f" (FORMAT parquet, PARTITION_BY ({names(job.levels)}),"
        f" COMPRESSION zstd, COMPRESSION_LEVEL {ZSTD_LEVEL})"
    )


def duckdb_copy(job: Job) -> None:
    duckdb.connect().execute(duckdb_script(job))


def pyarrow_dataset(job: Job) -> None:
    rows = ds.dataset(
        job.sources, pq.read_schema(job.expected_files[0]), "csv" if job.is_csv else "parquet"
    ).to_table()
    if job.sort_by:
        rows = rows.sort_by([(column, "ascending") for column in [*job.keys, *job.sort_by]])
    for name, value in job.constants.items():
        rows = rows.append_column(name, pa.repeat(value, len(rows)))
    ds.write_dataset(
        rows,
        job.hive,
        format="parquet",
        partitioning=job.levels,
        partitioning_flavor="hive",
        preserve_order=True,
        max_partitions=1_000_000,
        min_rows_per_group=1 << 20,
        file_options=ds.ParquetFileFormat().make_write_options(
            compression="zstd", compression_level=ZSTD_LEVEL
        ),
    )


PEERS: dict[str, Callable[[Job], None]] = {
    "polars-parts": polars_parts,
    "polars-sink": polars_sink,
    "polars-scans": polars_scans,
    "duckdb": duckdb_copy,
    "pyarrow": pyarrow_dataset,
}

if __name__ == "__main__":
    started = time.perf_counter()
    PEERS[sys.argv[1]](Job.from_json(sys.argv[2]))
    print(time.perf_counter() - started)
