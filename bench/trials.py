"""Runs programs on a job in turn, and collects what each run cost and wrote."""

import shutil
import statistics
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from bench import programs
from bench.check import Checker
from bench.job import Job


@dataclass
class Result:
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0  # The largest of any run, as is `output_bytes`.
    output_bytes: int = 0
    error: str | None = None  # The first of any run.

    @property
    def best(self) -> float:
        return min(self.seconds)

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def _warm_page_cache(files: list[str]) -> None:
    """Brings the input into the file cache, from which the program before may have pushed it."""
    chunk = bytearray(1 << 20)
    for name in files:
        with open(name, "rb", buffering=0) as file:
            while file.readinto(chunk):
                pass


def _run_once(program: str, job: Job, checker: Checker, result: Result, timeout_seconds: float = 0) -> None:
    output = Path(job.hive).parent
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    _warm_page_cache(job.sources)
    measurement = programs.run(program, job, timeout_seconds)
    written = 0
    if measurement.process.returncode == 0:
        error = checker.find_error()
        written = sum(file.stat().st_size for file in Path(job.hive).rglob("*.parquet"))
    elif measurement.process.returncode == programs.TIMED_OUT:
        error = "stopped"
    else:
        print(measurement.process.stderr, file=sys.stderr)
        error = f"exit status {measurement.process.returncode}"
    if program == programs.HIVIZE and job.memory_mib and measurement.peak_bytes > job.memory_mib << 20:
        error = error or "over its memory limit"
    shutil.rmtree(output)

    result.seconds.append(measurement.seconds)
    result.peak_bytes = max(result.peak_bytes, measurement.peak_bytes)
    result.output_bytes = max(result.output_bytes, written)
    result.error = result.error or error
    print(f"  {program}: {measurement.seconds:.2f} s, {error or 'correct'}", file=sys.stderr)


def _get_best_peer_seconds(results: dict[str, Result]) -> float:
    """The time of the fastest correct peer so far, or 0."""
    peers = (result for name, result in results.items() if name != programs.HIVIZE)
    return min((peer.best for peer in peers if peer.seconds and not peer.error), default=0)


def compare(names: list[str], job: Job, repeat: int) -> dict[str, Result]:
    """Interleaves the programs' runs, so that a change in the machine's load affects all of them.

    A peer that is wrong or far behind another is not run again, and a first run that is very far behind is
    stopped.
    """
    checker = Checker(job)
    results = {name: Result() for name in names}
    for _ in range(repeat):
        for name, result in results.items():
            best_peer_seconds = _get_best_peer_seconds(results)
            is_eliminated = (
                result.seconds
                and best_peer_seconds
                and (result.error or result.best > 1.5 * best_peer_seconds)
            )
            if name == programs.HIVIZE or not is_eliminated:
                _run_once(
                    name,
                    job,
                    checker,
                    result,
                    timeout_seconds=2 * best_peer_seconds + 10
                    if best_peer_seconds and not result.seconds
                    else 0,
                )
    return results


def compare_threads(job: Job, repeat: int) -> tuple[Result, Result]:
    """hivize on one thread and on two."""
    checker = Checker(job)
    results = Result(), Result()
    for _ in range(repeat):
        for threads, result in enumerate(results, 1):
            _run_once(programs.HIVIZE, replace(job, threads=threads), checker, result)
    return results
