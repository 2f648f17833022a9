"""Writes generated rows to disk, once."""

import shutil
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

FILES = 10

# Given an empty directory, a row count and a seed, writes the input files.
Generator = Callable[[Path, int, int], None]


def as_parquet(batches: Callable[[int, int], Iterable[pa.Table]]) -> Generator:
    """Spreads the batches over ten Snappy files, in order."""

    def generate(directory: Path, rows: int, seed: int) -> None:
        writers: dict[int, pq.ParquetWriter] = {}
        done = 0
        with ExitStack() as stack:
            for batch in batches(rows, seed):
                number = done * FILES // rows
                if number not in writers:
                    writer = pq.ParquetWriter(
                        directory / f"{number}.parquet", batch.schema, compression="snappy"
                    )
                    writers[number] = stack.enter_context(writer)
                writers[number].write_table(batch)
                done += len(batch)

    return generate


def as_csv(batches: Callable[[int, int], Iterable[pa.Table]]) -> Generator:
    """One file with a header."""

    def generate(directory: Path, rows: int, seed: int) -> None:
        with (directory / "rows.csv").open("wb") as file:
            for batch in batches(rows, seed):
                pl.DataFrame(batch).write_csv(file, include_header=file.tell() == 0)

    return generate


def generate_once(directory: Path, generate: Generator, rows: int, seed: int) -> list[Path]:
    """The files in `directory`, which appears only once it is complete."""
    if not directory.exists():
        partial = directory.with_name(directory.name + ".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        generate(partial, rows, seed)
        partial.rename(directory)
    return sorted(directory.iterdir())
