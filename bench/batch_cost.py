"""What a conversion costs in CPU time when it is divided into Slurm tasks. The tasks run here, in turn."""

import json
import shutil
from pathlib import Path

from bench.check import Checker
from bench.job import Job
from bench.measure import Measurement, measure
from bench.programs import hivize_binary

LOCAL_MEMORY = "256M"


def _run(*arguments: str) -> Measurement:
    measurement = measure([hivize_binary(), *arguments])
    measurement.process.check_returncode()
    return measurement


def _run_local(command: list[str]) -> float:
    measurement = _run(*command, "--memory", LOCAL_MEMORY)
    if not json.loads(measurement.process.stdout)["spilled_bytes"]:
        raise RuntimeError("the local run did not spill; use more rows")
    return measurement.cpu_seconds


def _run_batch(command: list[str]) -> tuple[float, int]:
    """Planning counts too."""
    planning = _run(*command, "--dry-run")
    plan_dir = json.loads(planning.process.stdout)["plan_dir"]
    tasks = [
        ("scatter" if array["scatters"] else f"{array['memory_gb']}g", str(index))
        for array in json.loads(Path(plan_dir, "plan.json").read_text())["arrays"]
        for index in range(len(array["task_ends"]))
    ]
    return planning.cpu_seconds + sum(_run("task", plan_dir, *task).cpu_seconds for task in tasks), len(tasks)


def compare(job: Job, repeat: int) -> tuple[float, float, int]:
    """The minimum CPU seconds of a local run that spills and of a batch, and the batch's number of tasks."""
    command = ["convert-to-hive", *job.sources, job.hive, "--acq", job.constants["acq"], "--json"]
    output = Path(job.hive).parent
    checker = Checker(job)
    local, batch = [], []
    for _ in range(repeat):
        shutil.rmtree(output, ignore_errors=True)
        local.append(_run_local(command))
        shutil.rmtree(output)
        batch.append(_run_batch(command))
        if error := checker.find_error():
            raise RuntimeError(f"the tasks' dataset is wrong: {error}")
    shutil.rmtree(output)
    return min(local), *min(batch)
