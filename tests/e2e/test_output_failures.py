"""Behaviour when standard output is a full device or a pipe without a reader."""

import json
import os
import signal
from pathlib import Path

import pytest

from disk import assert_no_leftover_files, read_values
from driver import make_kv_table
from inventories import Inventories, make_inventory
from project import Project


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.fixture
def full_device():
    with Path("/dev/full").open("wb") as device:
        yield device


@pytest.fixture(params=["closed_pipe", "full_device"])
def failing_output(request):
    return request.getfixturevalue(request.param)


def test_merge_succeeds_and_prints_its_summary_to_stderr(hivize, hive, failing_output):
    hivize.convert(make_kv_table(("a", 1)), partition_by="k")
    arguments = hivize.arguments(make_kv_table(("a", 2)), partition_by="k", if_exists="merge", json=True)
    message, summary = hivize.run(*arguments, stdout=failing_output).stderr.split("\n", 1)
    assert "the rows are committed" in message
    assert json.loads(summary)["leaves_merged"] == 1
    hivize.run(*arguments, stdout=failing_output, stderr=failing_output)
    assert read_values(hive) == {"k=a": [1, 2, 2]}


def test_inventory_conversion_succeeds(hivize, hive, failing_output):
    tool = Inventories(hivize)
    rows = make_inventory({"a": 2})
    arguments = ["convert-to-hive", tool.save(rows), hive]
    assert "the rows are committed" in hivize.run(*arguments, stdout=failing_output).stderr
    tool.assert_holds(rows)
    assert_no_leftover_files(hive)


def test_all_stages_run(hivize, failing_output):
    project = Project(hivize)
    project.rows("create table t (n int)")
    stages = [f'hive.run hql:"insert into t values ({n})"' for n in (1, 2)]
    assert "are committed" in hivize.run("stage", *stages, stdout=failing_output).stderr
    assert project.rows("select n from t order by n") == [(1,), (2,)]


def test_script_that_writes_reports_that_its_changes_are_committed(hivize, closed_pipe, full_device):
    project = Project(hivize)
    project.rows("create table t (n int)")
    script = "insert into t values (1); select * from t"
    hivize.run("sql", script, stdout=closed_pipe)
    assert "changes are committed" in hivize.run("sql", script, stdout=full_device, status=1).stderr
    assert project.rows("select count(*) from t") == [(2,)]


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["--version"],
        ["verify", "out/hive"],
        ["status", "out/hive", "--json"],
        ["sql", "set x=1; select 1"],
        ["convert", "out/hive", "copy", "--dry-run"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_read_only_command_fails_or_ends_quietly(hivize, closed_pipe, full_device, arguments):
    hivize.convert(make_kv_table(("a", 1)), partition_by="k")
    assert "cannot write to standard output" in hivize.run(*arguments, stdout=full_device, status=1).stderr
    assert hivize.run(*arguments, stdout=closed_pipe, status=-signal.SIGPIPE).stderr == ""


def test_child_process_does_not_ignore_sigpipe(hivize, tmp_path):
    sbatch = tmp_path / "bin/sbatch"
    sbatch.parent.mkdir()
    sbatch.write_text(f"#!/bin/sh\n/bin/grep SigIgn /proc/self/status >{tmp_path}/ignored\necho 1\n")
    sbatch.chmod(0o755)
    tool = Inventories(hivize, env={"PATH": sbatch.parent})
    tool.convert(tool.save(make_inventory({"a": 2})), batch=True)
    assert int((tmp_path / "ignored").read_text().split()[1], 16) & (1 << signal.SIGPIPE - 1) == 0
