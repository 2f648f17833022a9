"""Decides whether a dataset is the expected output of a job, a batch at a time and whoever wrote it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from bench.job import Job

BATCH_ROWS = 500_000
PARTITION = "number of the partition"


def _read_batches(files: list[Path]) -> Iterator[pa.RecordBatch]:
    for file in files:
        yield from pq.ParquetFile(file).iter_batches(BATCH_ROWS)


def _coalesce_batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pl.DataFrame]:
    """Checking small partitions one by one would take minutes."""
    pending: list[pa.RecordBatch] = []
    rows = 0
    for batch in batches:
        if pending and (rows >= BATCH_ROWS or batch.schema != pending[0].schema):
            yield pl.DataFrame(pa.Table.from_batches(pending))
            pending, rows = [], 0
        pending.append(batch)
        rows += len(batch)
    if pending:
        yield pl.DataFrame(pa.Table.from_batches(pending))


def _sum_hashes() -> pl.Expr:
    """A sum of row hashes, which does not depend on the order or the batching of the rows."""
    return pl.col("hash").cast(pl.Int128).sum()


def _find_unsorted_partitions(order: pl.DataFrame) -> set[int]:
    expected = order.sort(order.columns, nulls_last=True)
    is_unsorted = pl.any_horizontal(order[name].ne_missing(expected[name]) for name in order.columns)
    return set(order.filter(is_unsorted)[PARTITION].unique())


def _get_file_sort_key(file: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", file.name)]


class Checker:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._digests: Counter[str] = Counter()
        for rows in _coalesce_batches(_read_batches([Path(file) for file in job.expected_files])):
            stored = rows.drop(job.keys)
            self._schema = stored.schema
            partitions = rows.select(*job.keys, hash=stored.hash_rows()).group_by(job.keys).agg(_sum_hashes())
            for *values, digest in partitions.rows():
                self._digests[job.partition(tuple(values))] += digest

    def find_error(self) -> str | None:
        """What is wrong with the dataset, if anything."""
        hive = Path(self._job.hive)
        partitions: dict[str, list[Path]] = defaultdict(list)
        for file in sorted(hive.rglob("*.parquet"), key=_get_file_sort_key):
            partitions[str(file.parent.relative_to(hive))].append(file)
        if wrong := partitions.keys() ^ self._digests.keys():
            return f"{len(wrong)} partitions missing or unexpected"
        counts = Counter(self._find_partition_errors(partitions).values())
        return ", ".join(f"{count} partitions {what}" for what, count in counts.items()) or None

    def _find_partition_errors(self, partitions: dict[str, list[Path]]) -> dict[int, str]:
        """By the partitions' numbers."""
        errors: dict[int, str] = {}

        def read_indexed_batches() -> Iterator[pa.RecordBatch]:
            for number, files in enumerate(partitions.values()):
                try:
                    for batch in _read_batches(files):
                        yield batch.append_column(PARTITION, pa.repeat(number, len(batch)))
                except pa.ArrowException, OSError:
                    errors[number] = "unreadable"

        digests: Counter[int] = Counter()
        out_of_order: set[int] = set()
        last: list[pl.DataFrame] = []
        for rows in _coalesce_batches(read_indexed_batches()):
            stored = rows.drop(PARTITION)
            if stored.schema != self._schema:
                errors |= dict.fromkeys(rows[PARTITION].unique(), "with other columns or types")
                continue
            digests.update(
                dict(
                    rows.select(PARTITION, hash=stored.hash_rows())
                    .group_by(PARTITION)
                    .agg(_sum_hashes())
                    .rows()
                )
            )
            order = pl.concat([*last, rows.select(PARTITION, *self._job.sort_by)])
            out_of_order |= _find_unsorted_partitions(order)
            last = [order.tail(1)]
        wrong = [
            number
            for number, partition in enumerate(partitions)
            if digests[number] != self._digests[partition]
        ]
        return dict.fromkeys(out_of_order, "out of order") | dict.fromkeys(wrong, "with other rows") | errors
