"""convert-to-hive --batch on a real Slurm."""

import fcntl
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import slurm_cluster
from disk import assert_no_leftover_files, get_state_directory, list_files, read_partitions
from driver import Hivize, wait_for_exit
from inventories import (
    DATE,
    GIB,
    Inventories,
    compute_expected_partitions,
    get_uncompressed_size,
    make_inventory,
)
from samples import make_unique_text
from slurm_cluster import wait_until

SIZES = {"a": 1000, "b": 500, "c": 250, "d": 125, "e": 62, "f": 31, "g": 31, "h": 1}
ROWS = make_inventory(SIZES)
HELD = {"batch": True, "sbatch_arg": "--hold"}


@pytest.fixture
def tool(hivize, slurm):
    return Inventories(hivize, env=slurm.env)


@pytest.fixture
def scan(tool):
    return tool.save(ROWS)


@pytest.fixture
def five_groups(scan):
    return {"mem_factor": 200 * GIB / get_uncompressed_size(scan)}


@pytest.fixture
def two_groups(scan):
    """`a` is in the group of 16 GiB, and `b` and `c` in that of 8."""
    return {"mem_factor": 16.5 * GIB / get_uncompressed_size(scan), "tld": "a,b,c"}


def release_jobs(slurm, *jobs):
    for job in jobs:
        slurm.run("scontrol", "release", job)


def wrap_sbatch(tool, script):
    """Returns an environment in which `script` replaces sbatch. `script` can call the real one as $SBATCH."""
    wrapper = tool.hivize.directory / "bin" / "sbatch"
    wrapper.parent.mkdir()
    wrapper.write_text(f"#!/bin/bash\nSBATCH={shutil.which('sbatch', path=slurm_cluster.PATH)}\n{script}\n")
    wrapper.chmod(0o755)
    return {"PATH": f"{wrapper.parent}:{slurm_cluster.PATH}"}


def submit_and_stop_at_a_write(tool, faults, scan):
    """Returns the reduce array's job id and the pid of its task, which is stopped at its third write."""
    pid_file, script = tool.hivize.directory / "pid", tool.hivize.directory / "stopping.sh"
    settings = shlex.join(
        f"{k}={v}" for k, v in faults.env(call="write", at=3, signal=signal.SIGSTOP.value).items()
    )
    script.write_text(
        f'#!/bin/sh\n[ "$2$SLURM_RESTART_COUNT" = 8g ] && echo $$ >{pid_file} && export {settings}\n'
        'exec sh "$@"\n'
    )
    env = wrap_sbatch(tool, f'exec $SBATCH "${{@:1:$#-2}}" {script} "${{@: -2}}"')
    group = tool.convert(scan, no_clobber=True, batch=True, env=env)["job_ids"][1]
    pid = int(wait_until(lambda: pid_file.exists() and pid_file.read_text()))
    wait_until(lambda: "T (stopped)" in Path(f"/proc/{pid}/status").read_text())
    return group, pid


def test_several_memory_groups_give_the_same_dataset_as_a_local_run(tool, slurm, scan, hive, five_groups):
    summary = tool.convert(scan, **HELD, **five_groups)
    map_job, *groups = summary["job_ids"]
    tasks = [line.split() for line in slurm.read_queue("%F %m %c")]
    assert {job: memory for job, memory, _ in tasks} == dict(
        zip([map_job, *groups], ["8G", "8G", "16G", "32G", "64G", "128G"], strict=True)
    )
    assert {cpus for *_, cpus in tasks} == {"2"}
    assert [job for job, *_ in tasks].count(map_job) == slurm_cluster.MAX_ARRAY_SIZE
    assert sorted(tool.get_status()[0]["pending"]) == list(SIZES)

    release_jobs(slurm, *summary["job_ids"])
    slurm.wait_until_idle()
    local = hive.with_name("local")
    tool.convert(scan, hive=local)
    assert read_partitions(hive) == read_partitions(local) == compute_expected_partitions(ROWS)
    assert tool.get_status() == []
    assert not (Path(summary["plan_dir"]) / "spill").exists()
    assert [path.name for path in get_state_directory(hive).iterdir()] == ["plans"]


def test_the_commands_of_a_dry_run_work_as_printed(tool, slurm, scan):
    commands = tool.convert(scan, dry_run=True, batch=True)["commands"]
    assert slurm.read_queue() == []
    slurm.run("sh", "-ec", "\n".join(commands))
    slurm.wait_until_idle()
    tool.assert_holds(ROWS)


def test_existing_partitions_are_rejected_or_skipped_before_submission(tool, slurm, scan):
    tool.convert(scan)
    assert "--no-clobber" in tool.expect_failure(scan, **HELD)
    assert "Nothing to do" in tool.run(scan, no_clobber=True, **HELD).stdout
    assert slurm.read_queue() == []


def test_a_plan_that_is_being_submitted_has_not_failed(tool, scan):
    called = tool.hivize.directory / "called"
    env = wrap_sbatch(tool, f'touch {called}; sleep 1; exec $SBATCH "$@"')
    arguments = tool.hivize.arguments(scan, tld="a", **HELD)[1:]
    process = tool.hivize.start("convert-to-hive", *arguments, env=tool.env | env)
    wait_until(called.exists)
    [plan] = tool.get_status()
    wait_for_exit(process)
    assert (plan["pending"], plan["failed"]) == (["a"], [])


def test_a_cancelled_task_is_reported_and_the_rest_can_be_finished(tool, slurm, scan, hive, two_groups):
    # Held by a wrapper, since the finishing command would repeat a flag.
    summary = tool.convert(scan, batch=True, env=wrap_sbatch(tool, 'exec $SBATCH --hold "$@"'), **two_groups)
    map_job, small, large = summary["job_ids"]
    slurm.run("scancel", large)
    release_jobs(slurm, map_job, small)
    slurm.wait_until_idle()
    [plan] = tool.get_status(status=1)
    assert (plan["done"], plan["failed"]) == (["b", "c"], ["a"])
    assert "cancelled" in plan["failures"][0]["reason"]
    printed = tool.hivize.run("status", hive, status=1, env=slurm.env).stdout
    assert plan["finish_command"] in printed and plan["failures"][0]["log"] in printed

    assert tool.rerun_failed_tlds(plan)["leaves_written"] == 1
    assert read_partitions(hive) == {
        name: rows for name, rows in compute_expected_partitions(ROWS).items() if name[4] in "abc"
    }
    assert tool.get_status() == []
    assert not (Path(summary["plan_dir"]) / "spill").exists()


@pytest.mark.parametrize("termination", ["kill", "cancel", "requeue"])
def test_task_terminated_while_writing_leaves_no_partial_partition(
    tool, slurm, scan, hive, faults, termination
):
    tool.convert(scan, tld="h")
    group, pid = submit_and_stop_at_a_write(tool, faults, scan)
    assert tool.get_status()[0]["running"] == list("abcdefg")
    if termination == "kill":
        os.kill(pid, signal.SIGKILL)
    else:
        os.kill(
            pid, signal.SIGTERM
        )  # Slurm wakes a task before it signals it, and this one might finish first.
        slurm.run(*{"cancel": ["scancel"], "requeue": ["scontrol", "requeue"]}[termination], f"{group}_0")
    if termination == "requeue":
        wait_until(lambda: slurm.read_queue("%T") == ["PENDING"])
        assert list(read_partitions(hive)) == [f"tld=h/acq={DATE}"]
        assert tool.get_status()[0]["pending"] == list("abcdefg")
        time.sleep(2)  # Slurm drops a job that is restarted in the instant of its requeue.
        slurm.run("scontrol", "update", f"JobId={group}_0", "StartTime=now")
        slurm.wait_until_idle()
    else:
        slurm.wait_until_idle()
        assert list(read_partitions(hive)) == [f"tld=h/acq={DATE}"]
        [plan] = tool.get_status(status=1)
        assert Path(plan["failures"][0]["log"]).exists()
        assert plan["failures"][0]["reason"].startswith("the task was killed or cancelled")
        assert tool.convert(scan, no_clobber=True, batch=True, wait=True)["leaves_written"] == 7
    tool.assert_holds(ROWS)
    assert tool.get_status() == []
    assert [path.name for path in get_state_directory(hive).iterdir()] == ["plans"]
    assert not list(get_state_directory(hive).rglob("spill"))


def test_failed_map_task_cancels_dependent_jobs_and_status_reports_the_reason(tool, slurm, scan, hive):
    jobs = tool.convert(scan, **HELD)["job_ids"]
    tool.save(make_inventory(SIZES, seed=1))
    release_jobs(slurm, *jobs)
    slurm.wait_until_idle()
    [failure] = tool.get_status(status=1)[0]["failures"]
    assert sorted(failure["tlds"]) == list(SIZES)
    assert "input has changed" in failure["reason"]
    assert "input has changed" in Path(failure["log"]).read_text()
    assert not hive.exists()


def test_plan_that_overlaps_an_active_plan_is_rejected(tool, slurm, scan):
    tool.convert(scan, tld="a,b", **HELD)
    queued = slurm.read_queue()
    assert "still running or pending" in tool.expect_failure(scan, tld="b,c", **HELD)
    assert slurm.read_queue() == queued
    tool.convert(scan, tld="c", **HELD)
    tool.convert(scan, acq="2026-01-16", **HELD)
    assert len(tool.get_status()) == 3


def test_pending_task_keeps_its_spill_and_a_partition_written_after_planning(tool, slurm, scan, hive):
    map_job, group = tool.convert(scan, **HELD)["job_ids"]
    release_jobs(slurm, map_job)
    wait_until(lambda: slurm.read_queue("%F") == [group])
    later = make_inventory({"b": 3}, seed=2)
    tool.convert(tool.save(later, f"later-{DATE}"))
    release_jobs(slurm, group)
    slurm.wait_until_idle()
    assert read_partitions(hive) == compute_expected_partitions(ROWS) | compute_expected_partitions(later)


@pytest.mark.parametrize(
    "rejection",
    ["echo 'sbatch: error: Invalid qos specification' >&2", '$SBATCH "$@"; echo "Socket timed out" >&2'],
    ids=["rejected", "accepted but timed out"],
)
def test_partly_failed_submission_leaves_no_jobs(tool, slurm, scan, hive, five_groups, rejection):
    env = wrap_sbatch(tool, f'[[ $* != *--mem=32G* ]] && exec $SBATCH "$@"\n{rejection}; exit 1')
    assert "all submitted jobs were cancelled" in tool.expect_failure(scan, env=env, **HELD, **five_groups)
    slurm.wait_until_idle()
    assert_no_leftover_files(hive)


@pytest.mark.parametrize(
    "rejection",
    ["QOSMaxSubmitJobPerUserLimit", "AssocGrpSubmitJobsLimit", "Unable to create job record, try again"],
)
def test_submit_limit_causes_a_retry_with_fewer_tasks(tool, scan, rejection):
    """Limits need an accounting database, so a wrapper counts the tasks and prints Slurm's error."""
    script = f"""[[ $* =~ --array=0-([0-9]+) ]]
        (( $(squeue -h -r -t pending | wc -l) + BASH_REMATCH[1] < 4 )) && exec $SBATCH "$@"
        echo 'sbatch: error: {rejection}' >&2; exit 1"""
    summary = tool.convert(scan, mem_factor=1e9, max_mem_group=8, env=wrap_sbatch(tool, script), **HELD)
    assert summary["groups"][0]["tasks"] == 2
    assert len(tool.get_status()) == 1


def test_special_characters_in_tlds_and_directories(tmp_path, slurm):
    tool = Inventories(Hivize(tmp_path.resolve() / "100% it's $HOME %j"), env=slurm.env)
    names = ["a b", " edge ", "50%", "x=y", "a,b", "new\nline", "back\\n", "é", "NULL", "$(id)", "-r", None]
    rows = pa.table({"tld": names, "path": [f"/{n}" for n in range(len(names))]})
    scan = tool.save(rows)
    logs = tool.hivize.directory / "logs %a"
    assert tool.convert(scan, batch=True, wait=True, slurm_log_dir=logs)["leaves_written"] == len(names)
    tool.convert(scan, hive=tool.hive.with_name("local"))
    assert read_partitions(tool.hive) == read_partitions(tool.hive.with_name("local"))
    assert len(list(logs.iterdir())) == 2


def test_a_tld_far_larger_than_its_tasks_memory_succeeds_where_the_limit_is_enforced(tool, slurm, hive):
    allocator_script = "import time; x = b'x' * (600 << 20); time.sleep(60)"
    with pytest.raises(subprocess.CalledProcessError):
        command = [
            "sbatch",
            "--wait",
            "--mem=300M",
            "--output=/dev/null",
            f'--wrap=python -c "{allocator_script}"',
        ]
        subprocess.run(command, env=os.environ | slurm.env, check=True, timeout=50)

    source = tool.hivize.directory / f"{DATE}.parquet"
    chunk, chunks = 50_000, 30
    with pq.ParquetWriter(
        source, pa.schema({"tld": pa.string(), "path": pa.string(), "note": pa.string()})
    ) as writer:
        for first in range(chunks):
            numbers = range(first, chunk * chunks, chunks)
            writer.write_table(
                pa.table(
                    {
                        "tld": ["big"] * chunk,
                        "path": make_unique_text(numbers, 20),
                        "note": make_unique_text(numbers, 1000),
                    }
                )
            )
    summary = tool.convert(source, batch=True, wait=True, sbatch_arg="--mem=300M")
    assert summary["spilled_bytes"] > 4 * (300 << 20)
    [file] = list_files(hive)
    assert pq.ParquetFile(file).read(["path"])["path"].combine_chunks() == make_unique_text(
        range(chunk * chunks), 20
    )


def test_jobs_do_not_inherit_slurm_variables_of_the_submitter(tool, scan):
    own = {"SLURM_MEM_PER_CPU": "1", "SLURM_ARRAY_TASK_ID": "77", "SQUEUE_STATES": "suspended"}
    assert tool.convert(scan, batch=True, wait=True, env=own)["rows"] == len(ROWS)


def test_sbatch_never_waits_for_jobs_that_need_the_submitters_lock(tool, scan):
    assert "use --wait instead" in tool.expect_failure(scan, batch=True, sbatch_arg="-W", status=2)
    assert tool.convert(scan, batch=True, wait=True, env={"SBATCH_WAIT": "1"})["rows"] == len(ROWS)


def test_memory_can_be_requested_per_cpu(tool, slurm, scan):
    tool.convert(scan, batch=True, sbatch_arg=["--hold", "--mem-per-cpu=3G"])
    assert set(slurm.read_queue("%m")) == {"3G"}


def test_job_ids_are_printed_before_waiting(tool, slurm, scan):
    arguments = ["convert-to-hive", scan, tool.hive, "--batch", "--wait", "--sbatch-arg=--hold"]
    process = tool.hivize.start(*arguments, env=slurm.env)
    submitted = next(line for line in process.stdout if line.startswith(b"Submitted as jobs "))
    release_jobs(slurm, *re.findall(r"\d+", submitted.decode()))
    assert "2,000 rows" in wait_for_exit(process).stdout


def test_status_reports_why_slurm_ended_a_task_that_caught_its_signal(tool, slurm, scan):
    """The task waits for the dataset's lock until it is cancelled, as it would be at its time limit."""
    jobs = tool.convert(scan, **HELD)["job_ids"]
    with (get_state_directory(tool.hive) / "lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        release_jobs(slurm, *jobs)
        wait_until(lambda: slurm.read_queue("%F %T") == [f"{jobs[1]} RUNNING"])
        wait_until(
            lambda: len(subprocess.getoutput(f"find /proc/[0-9]*/fd -lname {lock.name} 2>&-").split()) == 2
        )
        slurm.run("scancel", jobs[1])
        slurm.wait_until_idle()
    assert "CANCELLED AT" in tool.get_status(status=1)[0]["failures"][0]["reason"]


def test_a_log_is_one_job_whose_failure_names_the_line(tool, slurm, hive, tmp_path):
    log = tmp_path / f"list-{DATE}.log"
    log.write_text("1 1 0  |size=5| -- /data/a/f\n2 1 0  |size=6| -- /data/b/g\nnonsense\n")
    assert "line 3" in tool.expect_failure(log, root="/data", batch=True, wait=True)
    assert tool.get_status(status=1)[0]["failed"] == ["*"]
    assert "failed: the whole scan" in tool.hivize.run("status", hive, status=1, env=slurm.env).stdout
    summary = tool.convert(log, root="/data", batch=True, wait=True, max_bad_lines=1)
    assert (len(summary["job_ids"]), summary["rows"], summary["bad_lines"]) == (1, 2, 1)
    assert len(read_partitions(hive)) == 2
    assert tool.get_status() == []
    assert "--no-clobber" in tool.expect_failure(log, batch=True, max_bad_lines=1)


def test_another_log_of_the_same_date_does_not_complete_a_pending_plan(tool, slurm, hive, tmp_path):
    for tld in "ab":
        (tmp_path / f"{tld}.log").write_text(f"1 1 0  |size=5| -- /data/{tld}/f\n")
    jobs = tool.convert("a.log", root="/data", acq=DATE, **HELD)["job_ids"]
    tool.convert("b.log", root="/data", acq=DATE)
    assert tool.get_status()[0]["pending"] == ["*"]
    release_jobs(slurm, *jobs)
    slurm.wait_until_idle()
    assert len(read_partitions(hive)) == 2
