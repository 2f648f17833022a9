"""Times readers on our dataset and on a peer's."""

import shutil
import statistics
import sys
from dataclasses import replace
from pathlib import Path

import polars as pl

from bench import programs
from bench.job import Job
from bench.measure import measure
from bench.reading import QUERIES

WRITERS = (programs.HIVIZE, "polars-parts", "duckdb")


def compare(job: Job, repeat: int) -> dict[str, dict[str, float]]:
    """The median seconds, by query and writer."""
    output = Path(job.hive).parent
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    for writer in WRITERS:
        programs.run(writer, replace(job, hive=str(output / writer))).process.check_returncode()
    # The home directory of the first file's owner.
    prefix = "/".join(pl.read_parquet(job.expected_files[0], n_rows=1)["path"][0].split("/")[:5]) + "/"
    medians = {}
    for query in QUERIES:
        seconds: dict[str, list[float]] = {writer: [] for writer in WRITERS}
        counts = set()
        for writer in WRITERS * repeat:
            command = [sys.executable, "-m", "bench.reading", query, str(output / writer), prefix]
            time, count = measure(command).process.stdout.split()
            seconds[writer].append(float(time))
            counts.add(int(count))
        if len(counts) != 1 or 0 in counts:
            raise RuntimeError(f"{query} found {counts} rows")
        medians[query] = {writer: statistics.median(times) for writer, times in seconds.items()}
    shutil.rmtree(output)
    return medians
