"""Slots and locks across processes. A stage whose source is a pipe blocks until the test writes to it."""

import os
import re
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from driver import wait_for_exit
from project import Project
from slurm_cluster import wait_until


def has_lock_file_open(process):
    for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            path = descriptor.readlink()
            if path.name == "jobs.lock" or path.parent.name == "slots":
                return True
    return False


def count_sleeps(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.MULTILINE)[1])


def wait_until_polled(processes, is_running=lambda process: False):
    """Waits until each process either is running its stage, or has polled a lock in vain since this call."""
    wait_until(lambda: all(map(has_lock_file_open, processes)))
    # A complete attempt lies between two sleeps.
    expected_counts = {process: count_sleeps(process) + 2 for process in processes}
    wait_until(
        lambda: all(
            is_running(process) or count_sleeps(process) >= count
            for process, count in expected_counts.items()
        )
    )


class BlockedStage:
    def __init__(self, project, name, options="", target=None, before=()):
        self.pipe = project.directory / f"{name}.sql"
        self.writer = None
        os.mkfifo(self.pipe)
        stage = f"hive.write source:{name}.sql, target:db/{target or name}, {options}"
        self.process = project.hivize.start("stage", *before, stage)

    def is_running(self):
        """A pipe opens for writing only once the stage has opened it for reading."""
        try:
            self.writer = self.writer or os.open(self.pipe, os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            return False
        return True

    def release(self):
        os.write(self.writer, b"select 1 as n")
        os.close(self.writer)
        return wait_for_exit(self.process)


@pytest.fixture
def project(hivize):
    project = Project(hivize)
    slots = {"two": 2, "a": 1, "b": 1}
    project.configure(
        hive={"clusters": {name: {"warehouse": name, "max_slots": n} for name, n in slots.items()}}
    )
    return project


@pytest.fixture
def start_blocked_stage(project):
    def start(*arguments, **options):
        stage = BlockedStage(project, *arguments, **options)
        stack.enter_context(stage.process)
        stack.callback(stage.process.kill)
        return stage

    with ExitStack() as stack:
        yield start


def expect_running(stages, expected_count):
    wait_until(lambda: sum(stage.is_running() for stage in stages) >= expected_count)
    by_process = {stage.process: stage for stage in stages}
    wait_until_polled(by_process, lambda process: by_process[process].is_running())
    found = [stage for stage in stages if stage.is_running()]
    assert len(found) == expected_count
    return found


def test_six_processes_share_two_slots_and_a_killed_process_frees_its_slot(project, start_blocked_stage):
    stages = [start_blocked_stage(f"t{n}") for n in range(6)]
    killed = expect_running(stages, 2)[0]
    killed.process.kill()
    stages.remove(killed)
    while stages:
        stage = expect_running(stages, min(2, len(stages)))[0]
        stage.release()
        stages.remove(stage)
    assert len(project.rows("show tables in db")) == 5


def test_waiting_consumes_no_retry_or_timeout_and_is_interruptible(project, start_blocked_stage):
    [holder] = expect_running([start_blocked_stage("t", "cluster:a")], 1)
    waiting, interrupted = (
        project.hivize.start("stage", "hive.run hql:use default, cluster:a, timeout:2") for _ in range(2)
    )
    wait_until_polled([waiting, interrupted])
    time.sleep(2)  # Outlasts the timeout.
    assert waiting.poll() is None
    interrupted.terminate()
    assert "interrupted" in wait_for_exit(interrupted, status=1).stderr
    holder.release()
    assert wait_for_exit(waiting).stderr == ""


def test_waiting_copy_holds_no_slot_and_opposite_copies_do_not_deadlock(project, start_blocked_stage):
    project.stage(*(f"hive.write hql:select '{name}' as origin, target:{name}/db/own" for name in "ab"))
    [holder] = expect_running([start_blocked_stage("t", "cluster:b")], 1)
    copies = [
        project.hivize.start("stage", f"hive.write source:{source}/db/own, target:{target}/db/copy")
        for source, target in ["ab", "ba"] * 2
    ]
    wait_until_polled(copies)
    assert project.rows("select * from db.own", "--cluster", "a") == [("a",)]
    assert [copy.poll() for copy in copies] == [None] * 4
    holder.release()
    for copy in copies:
        wait_for_exit(copy)
    assert project.rows("select * from db.copy", "--cluster", "a") == [("b",)]


def test_writers_to_one_table_are_serialized(project, start_blocked_stage):
    project.configure(hive={"clusters": {"far": {"exec_path": "/nowhere/hive"}}})
    [first] = expect_running([start_blocked_stage("first", target="t")], 1)
    same, other = start_blocked_stage("same", target="T"), start_blocked_stage("other", target="u")
    assert expect_running([same, other], 1) == [other]
    first.process.kill()
    expect_running([same], 1)


def test_runs_of_one_job_are_serialized(start_blocked_stage):
    def start(name, job):
        return start_blocked_stage(
            name, "cluster:two", before=["--job", job, "hive.run hql:select 1, cluster:two"]
        )

    [first] = expect_running([start("first", "j")], 1)
    same, other = start("same", "j"), start("other", "k")
    assert expect_running([same, other], 1) == [other]
    other.release()
    expect_running([same], 0)
    first.release()
    expect_running([same], 1)[0].release()
