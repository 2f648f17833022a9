"""How each program is started and timed."""

import os
import sys
from dataclasses import replace
from pathlib import Path

from bench.job import Job
from bench.measure import Measurement, measure
from bench.peers import DUCKDB_COMMAND, duckdb_script

HIVIZE = "hivize"
BASELINE = "baseline"  # Another build of hivize.
TIMED_OUT = 124


def hivize_binary() -> str:
    built = Path(__file__).resolve().parents[1] / "build/release/bin/hivize"
    return os.path.abspath(os.environ.get("HIVIZE_BIN", built))


def _hivize_command(binary: str, job: Job) -> list[str]:
    if job.log_root:
        options = ["--root", job.log_root, "--acq", job.constants["acq"]]
        return [str(Path(binary).with_name("convert-to-hive")), *job.sources, job.hive, *options]
    command = [binary, "convert", *job.sources, job.hive, "--partition-by", ",".join(job.keys)]
    for name, value in job.constants.items():
        command += ["--set", f"{name}={value}"]
    if job.sort_by:
        command += ["--sort-by", ",".join(job.sort_by)]
    if job.memory_mib:
        command += ["--memory", f"{job.memory_mib}M"]
    return command


def run(program: str, job: Job, timeout_seconds: float = 0) -> Measurement:
    """A command is timed as a whole process. A library times itself, once Python has imported it.

    A library is stopped after `timeout_seconds` seconds, if that is not 0, and then its status is TIMED_OUT.
    """
    os.sync()
    if program in (HIVIZE, BASELINE):
        binary = job.baseline_binary if program == BASELINE else hivize_binary()
        return measure(
            _hivize_command(binary, job) + (["--threads", str(job.threads)] if job.threads else [])
        )
    if program == DUCKDB_COMMAND:
        return measure(["duckdb", "-c", duckdb_script(job)])
    measurement = measure(
        ["timeout", str(timeout_seconds), sys.executable, "-m", "bench.peers", program, job.to_json()]
    )
    if measurement.process.returncode != 0:
        return measurement
    return replace(measurement, seconds=float(measurement.process.stdout))
