"""The embedded cluster's tables when a command is killed, runs out of disk space, or runs concurrently."""

import json
import shutil
import signal

import pyarrow.dataset as ds
import pytest

from driver import wait_for_exit
from project import Project

SETUP_SCRIPT = """
    create database d; create table d.t (v int) partitioned by (k string);
    insert into d.t values (1, 'a'), (2, 'b')"""
OLD = [{"v": 1, "k": "a"}, {"v": 2, "k": "b"}]
QUERY = "select * from d.t order by v"
WRITE = 'hive.write source:"new.csv", target:"d/t/k"'
REPLACE = ["stage", 'hive.write source:"new.csv", target:"d/t", drop:true']
REPLACED = [{"k": "a", "v": "3"}, {"k": "b", "v": "4"}]
OVERWRITTEN = [{"v": 3, "k": "a"}, {"v": 4, "k": "b"}]

# A command, and the rows before and after it. None means that the table does not exist.
CHANGES = {
    "hive.write of partitions": (["stage", WRITE], OLD, OVERWRITTEN),
    "hive.write with drop": (REPLACE, OLD, REPLACED),
    "insert overwrite": (["sql", "insert overwrite table d.t select v + 2, k from d.t"], OLD, OVERWRITTEN),
    "create table as": (["sql", "create table d.t as select 5 v"], None, [{"v": 5}]),
    "drop table": (["sql", "drop table d.t"], OLD, None),
    "drop partitions": (["sql", "alter table d.t drop partition (k<'c')"], OLD, []),
}
KILL = {"signal": signal.SIGKILL.value}


@pytest.fixture
def project(hivize):
    project = Project(hivize)
    project.save("new.csv", "k,v\na,3\nb,4\n")
    project.rows(SETUP_SCRIPT)
    return project


def read_table(project):
    """Returns the rows that the next command sees, after checking that the files contain the same rows."""
    directory = project.directory / "warehouse/d.db/t"
    run = project.hivize.run("sql", QUERY, "--json", status=None)
    if "there is no table" in run.stderr:
        assert not directory.exists()
        return None
    assert run.returncode == 0, run.stderr
    rows = json.loads(run.stdout)
    assert ds.dataset(directory, partitioning="hive").to_table().to_pylist() == rows
    return rows


@pytest.mark.parametrize(
    "change, fault",
    [(change, KILL) for change in CHANGES]
    + [("hive.write with drop", KILL | {"no_exchange": 1}), ("hive.write with drop", {})],
    ids=[*CHANGES, "no exchange", "full disk"],
)
@pytest.mark.extended
def test_after_a_fault_at_any_step_the_table_is_old_or_new(project, faults, change, fault):
    arguments, old, new = CHANGES[change]
    if old is None:
        project.rows("drop table d.t")
    warehouse = project.directory / "warehouse"
    saved = shutil.copytree(warehouse, project.directory / "saved")
    steps = faults.trace(arguments, no_exchange=fault.get("no_exchange"))
    assert read_table(project) == new
    observed = []
    for step_index, step in enumerate(steps):
        # A write or a sync changes no directory entry, so a kill after it equals a kill before it.
        # A full disk is injected at a third of those steps.
        if (
            step_index > 0
            and steps[step_index - 1].name in ("write", "fsync", "syncfs")
            and (fault or step_index % 3)
        ):
            continue
        print(f"injecting a fault at step {step_index}: {step.name} {step.path}")
        shutil.rmtree(warehouse)
        shutil.copytree(saved, warehouse)
        run = project.hivize.run(*arguments, status=None, env=faults.env(at=step_index, **fault))
        observed.append(read_table(project))
        assert observed[-1] in ([new] if run.returncode == 0 else [old, new])
    assert old in observed and new in observed


@pytest.mark.parametrize("call", ["write", "exchange"])
def test_next_write_cleans_up_after_a_killed_write(project, faults, call):
    project.hivize.run(*REPLACE, status=-signal.SIGKILL, env=faults.env(call=call, at=1, **KILL))
    project.hivize.run(*REPLACE)
    assert read_table(project) == REPLACED
    assert sorted(path.name for path in (project.directory / "warehouse/d.db").iterdir()) == [".t.json", "t"]


def test_table_whose_creation_was_interrupted_is_listed(project, faults):
    arguments = ["sql", "create table d.u (n int)"]
    renames = [call for call in faults.trace(arguments) if call.name == "rename"]
    project.rows("drop table d.u")
    project.hivize.run(*arguments, status=None, env=faults.env(call="rename", at=len(renames) - 1, **KILL))
    assert not (project.directory / "warehouse/d.db/.u.json").exists()
    assert project.rows("show tables in d") == [("t",), ("u",)]


@pytest.mark.parametrize("change", ["hive.write of partitions", "hive.write with drop"])
def test_the_old_table_is_readable_while_the_new_one_is_written(project, faults, change):
    arguments, old, new = CHANGES[change]
    with faults.paused(arguments, call="write", at=0) as writer:
        assert read_table(project) == old
        assert "timeout" in project.hivize.run("sql", "drop table d.t", "--timeout", 0.2, status=1).stderr
    wait_for_exit(writer)
    assert read_table(project) == new


def test_commit_waits_for_a_running_query(project):
    large_query = "select v from d.t lateral view explode(split(repeat('x,', 1000000), ',')) e as x"
    reader = project.hivize.start("sql", large_query, bufsize=0)
    first_line = reader.stdout.readline()
    assert "timeout" in project.expect_failure(WRITE + ", timeout:0.5")
    assert set((first_line.decode() + wait_for_exit(reader).stdout).split()) == {"v", "1", "2"}
    assert read_table(project) == OLD


def test_concurrent_statements_are_serialized_and_lose_no_update(project):
    project.rows("create table a as select 0 n; create table b as select 0 n")
    increment = "insert overwrite table {0} select {0}.n + 1 from a cross join b; "
    scripts = [increment.format(name) * 3 + "insert into d.t values (9, 'a')" for name in "abab"]
    scripts.append("select * from a cross join b cross join d.t;" * 10)
    for process in [project.hivize.start("sql", script) for script in scripts]:
        wait_for_exit(process)
    assert project.rows(
        "select a.n, b.n m, count(*) from a cross join b cross join d.t group by a.n, b.n"
    ) == [(6, 6, 6)]
