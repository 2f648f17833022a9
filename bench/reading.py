"""How long a dataset takes to read back. `python -m bench.reading QUERY HIVE PREFIX` prints the seconds."""

import sys
import time
from collections.abc import Callable

import duckdb
import polars as pl


def _duckdb(hive: str, condition: str) -> int:
    # Hashing makes it read every value, where statistics could answer a count or a maximum.
    query = f"SELECT count(*), bit_xor(hash(COLUMNS(*))) FROM '{hive}/**/*.parquet' WHERE {condition}"
    return int(duckdb.connect().execute(query).fetchall()[0][0])


# Given a dataset and a directory in it, each returns how many rows it read.
QUERIES: dict[str, Callable[[str, str], int]] = {
    "DuckDB, full scan": lambda hive, _: _duckdb(hive, "true"),
    "DuckDB, path prefix": lambda hive, prefix: _duckdb(hive, f"path LIKE '{prefix}%'"),
    "Polars, full scan": lambda hive, _: len(pl.read_parquet(hive)),
    "Polars, path prefix": lambda hive, prefix: len(
        pl.scan_parquet(hive).filter(pl.col("path").str.starts_with(prefix)).collect()
    ),
}

if __name__ == "__main__":
    started = time.perf_counter()
    rows = QUERIES[sys.argv[1]](*sys.argv[2:])
    print(time.perf_counter() - started, rows)
