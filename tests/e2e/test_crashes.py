"""A run is killed, interrupted or fails with ENOSPC at each of its file system calls."""

import json
import shutil
import signal

import pytest

from disk import assert_no_leftover_files, get_state_directory, read_values, take_snapshot
from driver import TIMEOUT_SECONDS, make_kv_table, wait_for_exit
from scenarios import SCENARIOS

every_scenario = pytest.mark.parametrize("scenario", SCENARIOS.values(), ids=SCENARIOS)
with_and_without_exchange = pytest.mark.parametrize("no_exchange", [None, 1], ids=["exchange", "no exchange"])


def inject_fault_at_each_step(hivize, faults, scenario, no_exchange=None, **fault):
    """Resets the dataset and injects the fault at each step. Yields the arguments and the process."""
    arguments, reset = scenario.set_up(hivize)
    steps = faults.trace(arguments, no_exchange=no_exchange)
    assert read_values(hivize.hive) == scenario.new
    assert {"write", "remove"} <= {step.name for step in steps}
    for number, step in enumerate(steps):
        reset()
        print(f"injecting at step {number}: {step.name} {step.path}")
        env = faults.env(at=number, no_exchange=no_exchange, **fault)
        yield arguments, hivize.run(*arguments, status=None, env=env)


def assert_each_partition_is_old_or_new(hive, scenario, no_exchange):
    found = read_values(hive)
    assert found.keys() <= scenario.old.keys() | scenario.new.keys()
    for partition in scenario.old | scenario.new:
        allowed = [scenario.old.get(partition), scenario.new.get(partition)] + [None] * bool(no_exchange)
        assert found.get(partition) in allowed, partition
    assert all(path.is_dir() or path.suffix == ".parquet" for path in hive.rglob("*"))


def assert_a_rerun_completes(hivize, faults, scenario, arguments, no_exchange):
    # A run that has committed everything has nothing to resume, and its partitions now exist.
    may_be_rejected = not scenario.flags and read_values(hivize.hive) == scenario.new
    rerun = hivize.run(*arguments, status=None, env=faults.env(no_exchange=no_exchange))
    assert rerun.returncode == 0 or (may_be_rejected and "--if-exists" in rerun.stderr), rerun.stderr
    assert read_values(hivize.hive) == scenario.new
    assert_no_leftover_files(hivize.hive, lock=scenario.merges)


@every_scenario
@with_and_without_exchange
@pytest.mark.extended
def test_after_a_kill_each_partition_is_old_or_new_and_a_rerun_completes(
    hivize, hive, faults, scenario, no_exchange
):
    for arguments, run in inject_fault_at_each_step(
        hivize, faults, scenario, no_exchange, signal=signal.SIGKILL.value
    ):
        assert run.returncode == -signal.SIGKILL
        assert_each_partition_is_old_or_new(hive, scenario, no_exchange)
        assert_a_rerun_completes(hivize, faults, scenario, arguments, no_exchange)


@every_scenario
@with_and_without_exchange
@pytest.mark.extended
def test_after_a_full_disk_each_partition_is_old_or_new_and_a_rerun_completes(
    hivize, hive, faults, scenario, no_exchange
):
    for arguments, run in inject_fault_at_each_step(hivize, faults, scenario, no_exchange):
        if run.returncode == 0:
            assert read_values(hive) == scenario.new
            continue
        assert run.returncode == 1 and "No space left" in run.stderr
        assert_each_partition_is_old_or_new(hive, scenario, no_exchange)
        assert_a_rerun_completes(hivize, faults, scenario, arguments, no_exchange)


@every_scenario
@pytest.mark.extended
def test_ctrl_c_changes_nothing_or_lets_the_commit_finish(hivize, hive, faults, scenario):
    statuses = set()
    for _, run in inject_fault_at_each_step(hivize, faults, scenario, signal=signal.SIGINT.value):
        statuses.add(run.returncode)
        assert read_values(hive) == (scenario.new if run.returncode == 0 else scenario.old)
        assert_no_leftover_files(hive, lock=scenario.merges)
    assert statuses == {0, 1}


@pytest.mark.parametrize("name", ["merge a directory", "drop"])
@pytest.mark.extended
def test_recovery_partitions_the_dataset_entirely_old_or_entirely_new(hivize, hive, faults, name):
    scenario = SCENARIOS[name]
    for _ in inject_fault_at_each_step(hivize, faults, scenario, no_exchange=1, signal=signal.SIGKILL.value):
        untouched = read_values(hive) == scenario.old
        assert hivize.verify()["problems"] == []
        assert read_values(hive) in ([scenario.old, scenario.new] if untouched else [scenario.new])


def test_a_copy_made_after_a_kill_is_completed_or_says_that_it_cannot_be(hivize, hive, faults):
    scenario = SCENARIOS["replace a directory"]
    outcomes = []
    for _ in inject_fault_at_each_step(hivize, faults, scenario, signal=signal.SIGKILL.value):
        if not (get_state_directory(hive) / "journal").exists():
            continue
        shutil.copytree(hive.parent.rename(hivize.directory / f"original {len(outcomes)}"), hive.parent)
        run = hivize.run(*hivize.arguments(make_kv_table(("z", 9)), partition_by="k"), status=None)
        outcomes.append(run.returncode)
        assert (
            "was copied" in run.stderr if run.returncode else read_values(hive) == scenario.new | {"k=z": [9]}
        )
    assert outcomes.count(0) > outcomes.count(1) > 0


def test_without_exchange_partition_names_cannot_collide_with_temporary_names(hivize, hive, faults):
    names = ["a", "a.old", "x" * 253]
    flags = {"partition_by": "k", "if_exists": "replace"}
    hivize.convert(
        make_kv_table(*((name, v) for name in names for v in (1, 2))), max_rows_per_file=1, **flags
    )
    hivize.run(
        *hivize.arguments(make_kv_table(*((name, 3) for name in names)), **flags),
        env=faults.env(no_exchange=1),
    )
    assert read_values(hive) == {f"k={name}": [3] for name in names}


@pytest.fixture
def interrupted_merge(hivize, hive, faults):
    """The arguments of a merge that was killed between two partitions."""
    scenario = SCENARIOS["merge a file"]
    for arguments, _ in inject_fault_at_each_step(hivize, faults, scenario, signal=signal.SIGKILL.value):
        if read_values(hive) not in (scenario.old, scenario.new):
            return arguments
    pytest.fail("no kill occurred between two partitions")


def test_the_same_request_only_completes_the_commit(hivize, hive, interrupted_merge):
    assert json.loads(hivize.run(*interrupted_merge).stdout)["resumed"]
    assert read_values(hive) == SCENARIOS["merge a file"].new


def test_another_request_completes_the_commit_and_goes_on(hivize, hive, interrupted_merge):
    assert not hivize.convert(make_kv_table(("c", 7)), partition_by="k", if_exists="merge")["resumed"]
    assert read_values(hive) == SCENARIOS["merge a file"].new | {"k=c": [5, 7]}


@pytest.mark.parametrize("flag", ["--no-header", "--columns=a,b", "--delimiter=;", "--null-values=NA"])
def test_another_text_flag_makes_another_request(hivize, interrupted_merge, flag):
    assert not json.loads(hivize.run(*interrupted_merge, flag).stdout)["resumed"]


def test_the_same_flags_on_a_changed_input_are_another_request(hivize, hive, interrupted_merge):
    hivize.save(make_kv_table(("c", 7)), interrupted_merge[1])
    hivize.run(*interrupted_merge)
    assert read_values(hive) == SCENARIOS["merge a file"].new | {"k=c": [5, 7]}


def test_a_dry_run_does_not_touch_an_interrupted_commit(hivize, hive, interrupted_merge):
    before = take_snapshot(hive)
    hivize.run(*interrupted_merge, "--dry-run", status=None)
    assert take_snapshot(hive) == before


@pytest.mark.parametrize("memory", ["256M", "2G"], ids=["spilling", "staging"])
def test_a_disk_that_fills_before_the_commit_changes_nothing(hivize, hive, faults, large_input, memory):
    hivize.convert(make_kv_table((0, 0)), partition_by="k")
    env = faults.env(call="write", at=2)
    assert "No space left" in hivize.expect_failure(
        large_input, partition_by="k", drop=True, memory=memory, env=env
    )
    assert not get_state_directory(hive).exists()


def test_ctrl_c_stops_a_run_that_waits_for_input(hivize, hive):
    process = hivize.start(*hivize.arguments("-", partition_by="k"))
    process.stdin.write(b"k,v\n" + b"a,1\n" * 500_000)  # More than a pipe holds, so hivize is reading.
    process.stdin.flush()
    process.send_signal(signal.SIGINT)
    process.wait(TIMEOUT_SECONDS)
    assert "hivize: " in wait_for_exit(process, status=1).stderr
    assert list(hive.parent.iterdir()) == []
