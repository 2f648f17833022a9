"""What each name on the command line runs. A suite returns its table."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from bench import batch_cost, churn, read_back, report, runner, tables
from bench.job import Job
from bench.programs import BASELINE, HIVIZE
from bench.trials import Result, compare, compare_threads
from bench.workloads import BATCHES, SCALE_LARGE, SCALE_SMALL, THREADED, WORKLOADS, Workload


@dataclass(frozen=True)
class Options:
    directory: Path
    programs: list[str]
    rows: int | None
    seed: int
    repeat: int
    baseline_binary: Path | None
    hivize_results: list[Result] = field(default_factory=list)  # Suites add hivize's results.

    def scale_workloads(self, *workloads: Workload) -> list[Workload]:
        first = workloads[0].rows
        return [replace(each, rows=each.rows * (self.rows or first) // first) for each in workloads]

    def prepare_jobs(self, *workloads: Workload) -> list[Job]:
        return [workload.prepare(self.directory, self.seed) for workload in self.scale_workloads(*workloads)]

    def select_programs(self, *peers: str) -> list[str]:
        return [name for name in (HIVIZE, *peers) if name in self.programs]

    def record_results(self, results: dict[str, Result]) -> dict[str, Result]:
        self.hivize_results.extend(result for name, result in results.items() if name == HIVIZE)
        return results


def _run_convert(workload: Workload, options: Options) -> str:
    job = options.prepare_jobs(workload)[0]
    programs = options.select_programs(*workload.peers)
    if options.baseline_binary:
        job = replace(job, baseline_binary=str(options.baseline_binary.absolute()))
        programs.append(BASELINE)
    results = compare(programs, job, options.repeat)
    return report.format_comparison(options.record_results(results))


def _run_churn(name: str, options: Options) -> str:
    hive = churn.prepare(name, options.directory, options.rows or churn.ROWS, options.seed)
    return report.format_speeds(
        options.record_results(churn.compare(options.select_programs(*churn.PEERS), hive, options.repeat))
    )


def _run_tables(options: Options) -> str:
    job = options.prepare_jobs(tables.WORKLOAD)[0]
    return report.format_comparisons(
        tables.compare(job, options.repeat, with_spark=tables.SPARK in options.programs)
    )


def _run_runner(options: Options) -> str:
    return runner.compare(options.directory, options.rows, options.seed, options.repeat)


def _run_read_back(options: Options) -> str:
    return report.format_reading(
        read_back.compare(options.prepare_jobs(WORKLOADS["clustered"])[0], options.repeat)
    )


def _run_threads(options: Options) -> str:
    pairs = {
        name: compare_threads(options.prepare_jobs(WORKLOADS[name])[0], options.repeat) for name in THREADED
    }
    options.hivize_results.extend(result for pair in pairs.values() for result in pair)
    return report.format_threads(pairs)


def _run_scale(options: Options) -> str:
    jobs = options.prepare_jobs(SCALE_SMALL, SCALE_LARGE)
    results = [options.record_results(compare([HIVIZE], job, options.repeat))[HIVIZE] for job in jobs]
    return report.format_scaling(
        list(zip(options.scale_workloads(SCALE_SMALL, SCALE_LARGE), results, strict=True))
    )


def _run_batch(options: Options) -> str:
    costs = [batch_cost.compare(job, options.repeat) for job in options.prepare_jobs(*BATCHES.values())]
    return report.format_batches(dict(zip(BATCHES, costs, strict=True)))


Suite = Callable[[Options], str]

SUITES: dict[str, Suite] = {
    **{name: partial(_run_convert, workload) for name, workload in WORKLOADS.items()},
    **{name: partial(_run_churn, name) for name in churn.SKEWS},
    "read-back": _run_read_back,
    "tables": _run_tables,
    "runner": _run_runner,
}
LONG_SUITES: dict[str, Suite] = {"threads": _run_threads, "scale": _run_scale, "batch": _run_batch}
