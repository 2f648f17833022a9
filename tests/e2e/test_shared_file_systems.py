"""Writers on several hosts, on a file system whose locks are local to each host."""

import os
import shutil
import signal
import subprocess
import time

import pytest

from disk import assert_no_leftover_files, get_state_directory, read_values
from driver import make_kv_table, wait_for_exit
from scenarios import OLD, SCENARIOS

DAY_SECONDS = 24 * 3600


def find_journal_rename(calls):
    return next(index for index, call in enumerate(calls) if call.target.name == "journal")


def set_age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


def test_live_staging_of_another_host_is_kept(hivize, hive, faults):
    hivize.convert(make_kv_table(("a", 1)), partition_by="k")
    arguments = hivize.arguments(make_kv_table(("b", 2)), partition_by="k")
    with faults.paused(arguments, call="fsync", at=0, host="node2") as remote_writer:
        hivize.convert(make_kv_table(("c", 3)), partition_by="k")
        assert (get_state_directory(hive) / "lock").exists()
    wait_for_exit(remote_writer)
    assert read_values(hive) == {"k=a": [1], "k=b": [2], "k=c": [3]}
    assert_no_leftover_files(hive)


def test_live_commit_of_another_host_is_waited_for(hivize, hive, faults):
    scenario = SCENARIOS["merge a directory"]
    arguments, _ = scenario.set_up(hivize)
    with faults.paused(arguments, call="exchange", at=0, host="node2") as remote_writer:
        local_writer = hivize.start(*hivize.arguments(make_kv_table(("z", 9)), partition_by="k"))
        with pytest.raises(subprocess.TimeoutExpired):
            local_writer.wait(1)
        assert read_values(hive) == scenario.old
    wait_for_exit(remote_writer)
    wait_for_exit(local_writer)
    assert read_values(hive) == scenario.new | {"k=z": [9]}


def test_expired_journal_of_another_host_is_completed(hivize, hive, faults):
    scenario = SCENARIOS["merge a directory"]
    arguments, _ = scenario.set_up(hivize)
    env = faults.env(call="exchange", at=0, host="node2", signal=signal.SIGKILL.value)
    hivize.run(*arguments, status=-signal.SIGKILL, env=env)
    set_age(get_state_directory(hive) / "journal", 120)
    hivize.run(*arguments)
    assert read_values(hive) == scenario.new
    assert_no_leftover_files(hive, lock=True)


@pytest.mark.parametrize("name", ["run-77-0123456789abcdef", "run-77"], ids=["another host", "0.1.0"])
def test_staging_of_another_host_expires_after_a_week(hivize, hive, name):
    run_directory = get_state_directory(hive) / name
    run_directory.mkdir(parents=True)
    for age_days in (6, 8):
        set_age(run_directory, age_days * DAY_SECONDS)
        hivize.convert(make_kv_table((age_days, 1)), partition_by="k")
        assert run_directory.exists() == (age_days == 6)


@pytest.mark.parametrize("name", ["new partitions", "merge a file", "merge a directory", "drop"])
def test_staged_file_that_is_missing_before_the_commit_is_an_error(hivize, hive, faults, name):
    scenario = SCENARIOS[name]
    arguments, reset = scenario.set_up(hivize)
    calls = faults.trace(arguments)
    # The last call before the journal is written removes a stale temporary journal.
    index = max(index for index, call in enumerate(calls) if call.path.name == "journal.partial")
    reset()
    with faults.paused(arguments, at=index) as writer:
        next(get_state_directory(hive).rglob("k=b/*.parquet")).unlink()
    assert "nothing was committed" in wait_for_exit(writer, status=1).stderr
    assert read_values(hive) == scenario.old


def test_staged_file_that_is_removed_during_the_commit_is_an_error(hivize, hive, faults):
    scenario = SCENARIOS["merge a file"]
    arguments, reset = scenario.set_up(hivize)
    index = find_journal_rename(faults.trace(arguments))
    reset()
    with faults.paused(arguments, at=index) as writer:
        shutil.rmtree(next(get_state_directory(hive).rglob("k=a")))
    assert "was removed during the commit" in wait_for_exit(writer, status=1).stderr
    assert read_values(hive)["k=a"] == OLD["k=a"]
    hivize.run(*arguments)
    assert read_values(hive) == scenario.new
