"""Plans and their tasks, with no Slurm: the tests start the tasks themselves."""

import json
import os
import signal

import pytest

from disk import assert_no_leftover_files, list_files, read_partitions, take_snapshot
from driver import wait_for_exit
from inventories import (
    DATE,
    GIB,
    Inventories,
    compute_expected_partitions,
    get_uncompressed_size,
    make_inventory,
    read_size_groups,
)

SIZES = {"a": 1000, "b": 500, "c": 250, "d": 125, "e": 62, "f": 31, "g": 31, "h": 1}
ROWS = make_inventory(SIZES)


@pytest.fixture
def tool(hivize):
    return Inventories(hivize, env={"PATH": "/nowhere"})


@pytest.fixture
def scan(tool):
    return tool.save(ROWS)


def test_groups_depend_on_footer_sizes_and_row_counts(tool, scan):
    total = get_uncompressed_size(scan)
    plan = tool.write_plan(scan, mem_factor=200 * GIB / total)
    groups = {"a": 128, "b": 64, "c": 32, "d": 16, "e": 8, "f": 8, "g": 8, "h": 8}
    assert read_size_groups(plan) == {
        tld: {
            "rows": rows,
            "estimated_bytes": pytest.approx(total * rows / len(ROWS), abs=1),
            "group_gb": groups[tld],
        }
        for tld, rows in SIZES.items()
    }
    lists = {file.name: file.read_text().split() for file in plan.glob("tlds-*.txt")}
    assert lists == {f"tlds-{gb}g.txt": [t for t in groups if groups[t] == gb] for gb in groups.values()}


def test_the_largest_group_can_be_capped(tool, scan):
    plan = tool.write_plan(scan, mem_factor=1e9, max_mem_group=8)
    assert {row["group_gb"] for row in read_size_groups(plan).values()} == {8}


@pytest.mark.parametrize("batch", [False, True])
def test_dry_run_prints_commands_without_slurm_and_writes_no_dataset(tool, scan, hive, batch):
    flags = {"partition": "long", "time": "2:00:00", "account": "lab", "qos": "low", "max_running": 3}
    printed = tool.run(scan, dry_run=True, batch=batch, sbatch_arg="--comment=a b", **flags).stdout
    scatter, group = [line for line in printed.splitlines() if "sbatch " in line]
    options = (
        "--cpus-per-task=2 --mem=8G --partition=long --time=2:00:00 --account=lab --qos=low '--comment=a b'"
    )
    assert options in scatter and options in group
    assert "--array=0-0%3" in group and "--dependency=afterok:" in group
    assert "8 GiB: 8 tlds, 2,000 rows" in printed
    assert not hive.exists()
    assert tool.get_status() == []


def test_no_clobber_excludes_tlds_from_the_plan(tool, scan):
    tool.convert(scan, tld="a,c")
    assert "--no-clobber" in tool.expect_failure(scan, dry_run=True)
    assert sorted(read_size_groups(tool.write_plan(scan, no_clobber=True))) == list("bdefgh")


def test_planning_reads_only_the_footers_and_the_tld_column(tool, scan):
    for file in scan.iterdir():
        with file.open("r+b") as damaged:
            damaged.seek(4)
            damaged.write(b"\xff" * 100)  # The first page of `path`.
    assert {tld: row["rows"] for tld, row in read_size_groups(tool.write_plan(scan)).items()} == SIZES


def test_many_small_tlds_share_few_tasks(tool):
    rows = make_inventory({f"t{n}": 1 for n in range(5000)})
    assert tool.convert(tool.save(rows), dry_run=True)["groups"][0]["tasks"] == 3


def test_only_map_tasks_read_the_input(tool, scan):
    plan = tool.write_plan(scan)
    tool.run_task(plan, "scatter")
    for file in scan.iterdir():
        status = file.stat()
        file.write_bytes(bytes(status.st_size))
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    tool.run_task(plan, "8g")
    tool.assert_holds(ROWS)
    assert not (plan / "spill").exists()


@pytest.mark.parametrize("done", [[], ["scatter"]])
def test_a_task_whose_input_has_changed_fails(tool, scan, hive, done):
    plan = tool.write_plan(scan)
    for array in done:
        tool.run_task(plan, array)
    tool.save(make_inventory(SIZES, seed=1))
    assert "changed" in tool.run_task(plan, "8g" if done else "scatter", status=1)
    assert not hive.exists()


def test_spill_is_private(tool, scan):
    plan = tool.write_plan(scan)
    tool.run_task(plan, "scatter")
    assert (plan / "spill").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("replace", [False, True])
def test_task_keeps_a_partition_written_after_planning(tool, scan, hive, replace):
    if replace:
        tool.convert(tool.save(make_inventory(SIZES, seed=1), f"earlier-{DATE}"))
    plan = tool.write_plan(scan, replace=replace)
    tool.run_task(plan, "scatter")
    later = make_inventory({"b": 3}, seed=2)
    tool.convert(tool.save(later, f"later-{DATE}"), replace=True)
    tool.run_task(plan, "8g")
    assert read_partitions(hive) == compute_expected_partitions(ROWS) | compute_expected_partitions(later)


@pytest.mark.parametrize("flags", [{}, {"no_clobber": True}, {"replace": True}], ids=str)
@pytest.mark.parametrize("first", ["task", "local run"])
def test_concurrent_local_run_and_task_neither_lose_nor_duplicate_rows(
    tool, scan, faults, monkeypatch, first, flags
):
    plan = tool.write_plan(scan)
    tool.run_task(plan, "scatter")
    commands = [["task", plan, "8g", 0], ["convert-to-hive", *tool.hivize.arguments(scan, **flags)[1:]]]
    early, late = commands if first == "task" else reversed(commands)
    monkeypatch.setenv("PATH", "/nowhere")  # Without squeue, a local run treats the plan as active.
    with faults.paused(early, call="write", at=3) as writing:
        waiting = tool.hivize.start(*late)
    wait_for_exit(writing)
    wait_for_exit(waiting, status=1 if first == "task" and not flags else 0)
    tool.assert_holds(ROWS)


@pytest.mark.parametrize(
    ("arguments", "variable"),
    [
        (["--clusters=far"], None),
        (["--cluster", "far"], None),
        (["-M", "far"], None),
        (["-Mfar"], "SBATCH_CLUSTERS"),
        ([], "SBATCH_CLUSTERS"),
        ([], "SLURM_CLUSTERS"),
    ],
)
def test_status_queries_the_cluster_of_the_submission(tool, scan, tmp_path, arguments, variable):
    """Several clusters need an accounting database, so a script fakes squeue."""
    env = {variable: "near" if arguments else "far"} if variable else {}
    plan = tool.write_plan(scan, *(f"--sbatch-arg={argument}" for argument in arguments), env=env)
    tool.run_task(plan, "scatter")
    job = f"hivize-{plan.name.split('-')[1]}-8g"
    squeue = tmp_path / "squeue"
    squeue.write_text(
        f'#!/bin/sh\n[ "$1" != --clusters=far ] || printf "CLUSTER: far\\n{job} 0 PENDING\\n"\n'
    )
    squeue.chmod(0o755)
    tool.env = {"PATH": tmp_path}
    assert sorted(tool.get_status()[0]["pending"]) == list(SIZES)


@pytest.mark.extended
def test_a_task_that_is_killed_at_any_step_can_be_repeated(tool, scan, hive, faults):
    small = tool.save(make_inventory({"a": 9, "b": 9}), f"small-{DATE}")
    for array in ["scatter", "8g"]:
        for step in range(1, 200):
            tool.hive = tool.hivize.hive = hive.with_name(f"{array}-{step}")
            plan = tool.write_plan(small)
            if array != "scatter":
                tool.run_task(plan, "scatter")
            env = faults.env(at=step, signal=signal.SIGKILL.value)
            if wait_for_exit(tool.start_task(plan, array, env=env), status=None).returncode == 0:
                break
            expected = compute_expected_partitions(make_inventory({"a": 9, "b": 9}))
            assert all(expected[partition] == rows for partition, rows in read_partitions(tool.hive).items())
            tool.run_task(plan, "scatter")
            tool.run_task(plan, "8g")
            assert read_partitions(tool.hive) == expected
            assert not (plan / "spill").exists()
        assert 5 < step < 199


def test_repeating_a_successful_task_changes_nothing(tool, scan, hive):
    plan = tool.write_plan(scan)
    tool.run_task(plan, "scatter")
    tool.run_task(plan, "8g")
    list_files(hive)[0].unlink()
    before = take_snapshot(hive)
    tool.run_task(plan, "scatter")
    tool.run_task(plan, "8g")
    assert take_snapshot(hive) == before


def test_batch_without_slurm_fails_and_leaves_no_files(tool, scan, hive):
    assert "cannot run sbatch" in tool.expect_failure(scan, batch=True)
    assert_no_leftover_files(hive)


def test_corrupt_plan_blocks_no_run_and_status_reports_it(tool, scan):
    plan = tool.write_plan(scan)
    tool.run_task(plan, "scatter")
    (plan / "tlds-8g.txt").write_text("a\n")
    tool.convert(scan)
    assert "has been edited" in tool.get_status(status=1)[0]["failures"][0]["reason"]


def test_plan_is_as_private_as_its_dataset(tool, scan, hive):
    hive.mkdir(mode=0o700)
    assert tool.write_plan(scan).parent.stat().st_mode & 0o077 == 0


def test_group_writable_dataset_has_group_writable_locks(tool, scan, hive):
    hive.mkdir()
    hive.chmod(0o775)
    plan = tool.write_plan(scan)
    tool.hivize.convert({"tld": ["a"], "path": ["/a"]}, partition_by="tld", if_exists="merge")
    assert all(path.stat().st_mode & 0o020 for path in [*plan.parents[:2], plan.parents[1] / "lock"])


def test_special_tld_names_are_planned_replaced_and_reported_verbatim(tool, hive):
    names = ["", " edge ", "*", "50%", "NULL", "a b", "new\nline", "x=y", "é"]
    tool.convert({"tld": [*names, None], "path": ["/old"] * 10}, acq=DATE)
    plan = tool.write_plan({"tld": [*names, None], "path": ["/new"] * 10}, acq=DATE, replace=True)
    assert set(read_size_groups(plan)) == {*names, None}

    tool.run_task(plan, "scatter")
    squeue = tool.hivize.directory / "squeue"
    squeue.write_text("#!/bin/sh\n")
    squeue.chmod(0o755)
    tool.env = {"PATH": squeue.parent}
    assert set(tool.get_status(status=1)[0]["failed"]) == {*names, "__HIVE_DEFAULT_PARTITION__"}

    tool.run_task(plan, "8g")
    assert [rows["path"].to_pylist() for rows in read_partitions(hive).values()] == [["/new"]] * 10


def test_plan_and_results_have_the_keys_of_format_1(tool, scan):
    """A plan outlives an upgrade, so earlier and later versions read these files."""
    tool.convert(scan, tld="a")
    plan = tool.write_plan(scan, replace=True)
    tool.run_task(plan, "8g", status=1)
    tool.run_task(plan, "scatter")

    stored = json.loads((plan / "plan.json").read_text())
    assert " ".join(sorted(stored)) == (
        "arrays command format hive input_fingerprint input_schema joins replaces row_groups scan slurm "
        "takes_every_tld was_replace was_selective write"
    )
    assert (stored["format"], list(stored["replaces"])) == (1, ["a"])
    assert stored["arrays"] == [
        {"memory_gb": 8, "scatters": True, "task_ends": [9]},
        {"memory_gb": 8, "scatters": False, "task_ends": [8]},
    ]
    for name, has_failed in [("scatter-0.json", False), ("8g-0.json", True)]:
        result = json.loads((plan / "results" / name).read_text())
        assert bool(result["error"]) == has_failed
        assert sorted(result["done"]) == ["bad_lines", "bad_lines_file", "converted", "missing_tlds"]
