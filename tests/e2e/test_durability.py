"""The order of writes, syncs and renames, on which durability after a power failure depends."""

import pytest

from disk import get_state_directory, list_files, read_values
from driver import make_kv_table
from scenarios import SCENARIOS


@pytest.fixture(params=[None, 1], ids=["exchange", "no exchange"])
def no_exchange(request):
    return request.param


@pytest.fixture(params=SCENARIOS)
def calls(request, hivize, faults, no_exchange):
    arguments, _ = SCENARIOS[request.param].set_up(hivize)
    return faults.trace(arguments, no_exchange=no_exchange)


def is_commit_rename(call, hive):
    """Returns whether `call` moves data into the dataset."""
    if call.name == "exchange":
        return call.path.is_relative_to(hive) or call.target.is_relative_to(hive)
    return call.name == "rename" and call.target.is_relative_to(hive)


def track_unsynced_paths(calls, dirtied):
    """Yields each call, and last None, with the paths that `dirtied(call)` named and that await a sync."""
    unsynced = set()
    for call in calls:
        yield call, unsynced
        if call.name == "syncfs":
            unsynced = set()
        unsynced = (unsynced - {call.path} if call.name == "fsync" else unsynced) | dirtied(call)
    yield None, unsynced


def skip_rename_probe(calls):
    """Omits the rename probe that precedes the first write."""
    return calls[next(n for n, call in enumerate(calls) if call.name == "write") :]


def test_everything_written_is_synced_before_anything_is_committed(hive, calls):
    states = track_unsynced_paths(
        skip_rename_probe(calls), lambda call: {call.path} if call.name == "write" else set()
    )
    unsynced_at_each_commit = [unsynced for call, unsynced in states if call and is_commit_rename(call, hive)]
    assert unsynced_at_each_commit and not any(unsynced_at_each_commit)


def test_renames_are_synced_before_old_data_goes_and_before_the_run_ends(hive, calls):
    def get_changed_directory(call):
        inside = call.target if call.target.is_relative_to(hive) else call.path
        return {inside.parent} if is_commit_rename(call, hive) else set()

    for call, unsynced in track_unsynced_paths(skip_rename_probe(calls), get_changed_directory):
        if call is None or (call.name == "remove" and call.path.suffix == ".parquet"):
            assert not unsynced, call


def test_nothing_is_committed_until_every_partition_is_staged(hive, calls):
    calls = skip_rename_probe(calls)
    first = next(n for n, call in enumerate(calls) if is_commit_rename(call, hive))
    assert [call for call in calls[first:] if call.name == "write" and call.path.suffix == ".parquet"] == []


def test_all_writing_happens_beside_the_dataset(hive, calls):
    written = [call.path for call in calls if call.name == "write"]
    assert written and all(path.is_relative_to(get_state_directory(hive)) for path in written)


def test_work_happens_beside_the_real_path_of_a_linked_dataset(hivize, hive, faults):
    hive.mkdir()
    (hivize.directory / "link").symlink_to(hive)
    calls = faults.trace(hivize.arguments(make_kv_table(("a", 1)), hive="link", partition_by="k"))
    assert {
        call.path.is_relative_to(get_state_directory(hive)) for call in calls if call.name == "write"
    } == {True}


def test_one_file_replaces_one_file_by_a_rename_onto_its_name(hivize, hive, faults):
    old = hivize.save({"v": [1]}, hive / "k=a" / "data_0.parquet")
    calls = faults.trace(hivize.arguments(make_kv_table(("a", 2)), partition_by="k", if_exists="replace"))
    assert [
        (call.name, call.target) for call in skip_rename_probe(calls) if is_commit_rename(call, hive)
    ] == [("rename", old)]
    assert (list_files(hive), read_values(hive)) == ([old], {"k=a": [2]})


def test_a_dataset_that_is_a_mount_point_is_rejected_before_any_work(hivize, hive, faults):
    hive.mkdir()
    assert "subdirectory" in hivize.expect_failure(
        make_kv_table(("a", 1)), partition_by="k", env=faults.env(mount=hive)
    )
    assert [call for call in faults.calls() if call.name == "write"] == []
