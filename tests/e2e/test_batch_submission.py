"""convert-to-hive --batch on clusters that one machine cannot provide. Scripts fake Slurm's commands."""

import os
import subprocess
from pathlib import Path

import pytest

from inventories import Inventories, make_inventory

ROWS = make_inventory({"a": 4, "b": 2})


@pytest.fixture
def tool(hivize):
    """Its PATH has only the fake commands, which accept every job and then forget it."""
    (hivize.directory / "bin").mkdir()
    tool = Inventories(hivize, env={"PATH": hivize.directory / "bin"})
    for name, script in {"sbatch": "echo '7;west'", "squeue": "", "scancel": "", "scontrol": ""}.items():
        fake_command(tool, name, script)
    return tool


@pytest.fixture
def scan(tool):
    return tool.save(ROWS)


def fake_command(tool, name, script):
    path = tool.env["PATH"] / name
    path.write_text(f'#!/bin/sh\necho "$*" >>{path}.log\n{script}\n')
    path.chmod(0o755)


def get_clusters(tool, name):
    """Returns the effective --clusters value of each call of a fake command."""
    calls = (tool.env["PATH"] / f"{name}.log").read_text().splitlines()
    return [call.rpartition("--clusters=")[2].split()[0] for call in calls]


@pytest.mark.parametrize(
    "flag",
    [
        "--partition=long",
        "--time=10",
        "--account=lab",
        "--qos=low",
        "--cpus-per-task=2",
        "--max-running=1",
        "--slurm-log-dir=logs",
        "--sbatch-arg=--hold",
        "--mem-factor=3",
        "--max-mem-group=8",
    ],
)
def test_slurm_flag_without_batch_is_rejected(tool, scan, hive, flag):
    assert f"{flag.split('=')[0]} needs --batch" in tool.expect_failure(scan, flag, status=2)
    assert not hive.exists()
    tool.convert(scan, flag, dry_run=True)


def test_summary_of_pending_jobs_counts_nothing_as_written(tool, scan):
    tool.convert(scan)
    summary = tool.convert(scan, batch=True, replace=True)
    assert (summary["rows"], summary["leaves_written"], summary["leaves_replaced"]) == (0, 0, 0)
    assert [(group["tlds"], group["rows"]) for group in summary["groups"]] == [(2, 6)]


@pytest.mark.parametrize("clusters", ["east,west", "all"])
@pytest.mark.parametrize("dry_run", [False, True])
def test_dependent_arrays_go_to_the_cluster_of_the_first(tool, scan, clusters, dry_run):
    summary = tool.convert(scan, f"--sbatch-arg=--clusters={clusters}", batch=True, dry_run=dry_run)
    if dry_run:
        subprocess.run(["/bin/sh", "-ec", "\n".join(summary["commands"])], env=tool.env, check=True)
    assert get_clusters(tool, "sbatch") == [clusters, "west"]


def test_failed_submission_is_cancelled_on_every_cluster(tool, scan):
    fake_command(tool, "sbatch", "exit 1")
    tool.expect_failure(scan, "--sbatch-arg=--clusters=east,west", batch=True)
    assert get_clusters(tool, "scancel") == ["east", "west"]


def test_hidden_jobs_of_another_user_are_unknown_and_keep_their_spill(tool, scan, faults):
    plan = Path(tool.convert(scan, batch=True)["plan_dir"])
    tool.run_task(plan, "scatter")
    fake_command(tool, "scontrol", "echo 'PrivateData             = jobs,usage'")
    assert sorted(tool.get_status(status=1)[0]["failed"]) == ["a", "b"]

    tool.env |= faults.env(uid=os.geteuid() + 1)
    [status] = tool.get_status()
    assert (sorted(status["unknown"]), status["failed"], status["finish_command"]) == (["a", "b"], [], "")
    tool.convert(scan, acq="2026-01-16")
    assert (plan / "spill").exists()

    fake_command(tool, "scontrol", "echo 'PrivateData             = none'")
    assert sorted(tool.get_status(status=1)[0]["failed"]) == ["a", "b"]


def test_wait_finds_results_despite_cached_lookup_failures(tool, scan, faults):
    task = subprocess.list2cmdline(tool.hivize.command("task"))
    run_tasks = f'for plan in {tool.hive.parent}/.hive.hivize/plans/*; do {task} "$plan" "$array" 0 >&2; done'
    fake_command(tool, "squeue", f"unset LD_PRELOAD; for array in scatter 8g; do {run_tasks}; done")
    summary = tool.convert(scan, batch=True, wait=True, env=faults.env(stale="/results"))
    assert summary["leaves_written"] == 2
    tool.assert_holds(ROWS)
