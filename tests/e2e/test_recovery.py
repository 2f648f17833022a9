"""A commit is killed, the dataset is changed by hand, and the command runs again."""

import json
import shutil
import signal

import pytest

from disk import assert_no_leftover_files, get_state_directory, read_partitions, read_values
from driver import make_kv_table
from inventories import DATE, Inventories, make_inventory
from scenarios import FROM_INPUT, MERGED, SCENARIOS

REMOVALS = [
    pytest.param(["."], id="dataset"),
    pytest.param(["k=a"], id="one partition", marks=pytest.mark.extended),
    pytest.param(["k=b", "k=c"], id="two partitions"),
    pytest.param(["k=a", "k=b", "k=c"], id="all partitions", marks=pytest.mark.extended),
]
MERGES = ["merge a file", "merge a directory"]


def kill_at(hivize, faults, arguments, index, **settings):
    env = faults.env(at=index, signal=signal.SIGKILL.value, **settings)
    hivize.run(*arguments, status=-signal.SIGKILL, env=env)


def kill_during_commit(hivize, faults, arguments, reset, no_exchange=None):
    """Yields after a kill at each call that changes a directory while the journal exists."""
    calls = faults.trace(arguments, no_exchange=no_exchange)
    journal = get_state_directory(hivize.hive) / "journal"
    first = next(index for index, call in enumerate(calls) if call.target == journal) + 1
    for index in range(first, len(calls)):
        if calls[index].name == "fsync":
            continue
        reset()
        print(f"killing at call {index}: {calls[index]}")
        kill_at(hivize, faults, arguments, index, no_exchange=no_exchange)
        yield
        if calls[index].name == "remove" and calls[index].path == journal:
            return


def remove_directories(hive, names):
    """Returns the partitions that must now contain only the input's rows."""
    removed = set(FROM_INPUT) if names == ["."] else {name for name in names if (hive / name).exists()}
    for name in names:
        if (hive / name).exists():
            shutil.rmtree(hive if name == "." else hive / name)
    return removed


def convert_journal_to_0_1_0(hive):
    """Version 0.1.0 records no row counts."""
    journal = get_state_directory(hive) / "journal"
    fields = journal.read_text().split("\0")
    fields[5::3] = [field.split()[0] for field in fields[5::3]]
    journal.write_text("\0".join(fields))


@pytest.mark.parametrize("removal", REMOVALS)
@pytest.mark.parametrize(
    ("name", "variant"),
    [
        *((name, variant) for name in MERGES for variant in ("rerun", "verify first", "0.1.0")),
        ("merge a directory", "no exchange"),
        *(
            (name, "rerun")
            for name in ("new dataset", "new partitions", "replace a file", "replace a directory", "drop")
        ),
    ],
)
@pytest.mark.extended
def test_rerun_after_removal_writes_the_input_rows_once(hivize, hive, faults, name, variant, removal):
    scenario = SCENARIOS[name]
    no_exchange = 1 if variant == "no exchange" else None
    arguments, reset = scenario.set_up(hivize)
    for _ in kill_during_commit(hivize, faults, arguments, reset, no_exchange):
        removed = remove_directories(hive, removal)
        expected = {} if removal == ["."] else scenario.new
        expected = expected | {partition: FROM_INPUT[partition] for partition in removed}
        if variant == "0.1.0":
            convert_journal_to_0_1_0(hive)
        if variant == "verify first":
            hivize.run("verify", hive, status=1 if removal == ["."] else 0)
            assert not read_values(hive).keys() & removed - {"k=c"}
        hivize.run(*arguments, env=faults.env(no_exchange=no_exchange))
        assert read_values(hive) == expected
        assert_no_leftover_files(hive, lock=True)


@pytest.mark.parametrize("max_rows_per_file", [None, 1])
def test_rerun_of_an_unpartitioned_merge_does_not_restore_removed_rows(
    hivize, hive, faults, max_rows_per_file
):
    flags = {"sort_by": "v", "max_rows_per_file": max_rows_per_file, "threads": 1}
    arguments = hivize.arguments({"v": [2, 4]}, if_exists="merge", **flags)

    def reset():
        hivize.convert({"v": [1, 3]}, drop=True, **flags)

    reset()
    for _ in kill_during_commit(hivize, faults, arguments, reset):
        shutil.rmtree(hive)
        hivize.run(*arguments)
        assert read_values(hive) == {".": [2, 4]}


@pytest.mark.parametrize("pattern", ["tld=*", "tld=a"])
def test_rerun_of_an_inventory_rewrites_removed_partitions(hivize, hive, faults, pattern):
    tool = Inventories(hivize)
    rows = make_inventory({"a": 3, "b": 2, "c": 1})
    scan = tool.save(rows)
    arguments = ["convert-to-hive", scan, hive, "--threads=1"]

    def reset():
        shutil.rmtree(hive.parent)
        tool.convert(scan, acq="2026-01-01")

    reset()
    tool.convert(scan)
    expected = read_partitions(hive)
    reset()
    for _ in kill_during_commit(hivize, faults, arguments, reset):
        for partition in hive.glob(f"{pattern}/acq={DATE}"):
            shutil.rmtree(partition)
        hivize.run(*arguments)
        assert read_partitions(hive) == expected


@pytest.fixture
def killed_merge(hivize, hive, faults):
    """The arguments of a merge that was killed just before it removed its journal."""
    arguments, reset = SCENARIOS["merge a file"].set_up(hivize)
    last_index = len(faults.trace(arguments)) - 1
    reset()
    kill_at(hivize, faults, arguments, last_index)
    assert read_values(hive) == MERGED
    return arguments


def test_rerun_merges_into_a_restored_backup(hivize, hive, killed_merge):
    shutil.rmtree(hive)
    shutil.copytree(hivize.directory / "saved" / hive.name, hive)
    hivize.run(*killed_merge)
    assert read_values(hive) == MERGED


@pytest.mark.parametrize("if_exists", ["merge", "replace"])
def test_rerun_merges_into_a_partition_that_another_command_rewrote(hivize, hive, killed_merge, if_exists):
    if if_exists == "merge":
        shutil.rmtree(hive / "k=a")
    hivize.convert(make_kv_table(("a", 7), ("a", 8)), partition_by="k", if_exists=if_exists)
    hivize.run(*killed_merge)
    assert read_values(hive) == MERGED | {"k=a": [6, 7, 8]}


def test_receipt_of_version_0_1_0_covers_only_existing_partitions(hivize, hive, killed_merge):
    convert_journal_to_0_1_0(hive)
    journal = get_state_directory(hive) / "journal"
    request = journal.read_text().split("\0")[1]
    journal.rename(journal.with_name(f"completed-{request}"))
    shutil.rmtree(hive / "k=b")
    summary = json.loads(hivize.run(*killed_merge).stdout)
    assert (summary["leaves_written"], summary["leaves_skipped"], summary["resumed"]) == (1, 2, False)
    assert read_values(hive) == MERGED | {"k=b": [3]}


@pytest.mark.extended
def test_partial_rerun_can_be_killed_at_any_call(hivize, hive, faults, killed_merge):
    shutil.rmtree(hive / "k=b")
    saved = shutil.copytree(hive.parent, hivize.directory / "after removal")
    for index in range(len(faults.trace(killed_merge))):
        shutil.rmtree(hive.parent)
        shutil.copytree(saved, hive.parent)
        kill_at(hivize, faults, killed_merge, index)
        hivize.run(*killed_merge)
        assert read_values(hive) == MERGED | {"k=b": [3]}, index
