"""Concurrent writers on one dataset."""

import contextlib
import subprocess

import pytest

from disk import assert_no_leftover_files, read_values
from driver import make_kv_table, wait_for_exit
from scenarios import FROM_INPUT, SCENARIOS

# How long a second writer may overtake a paused one. The results have to be right however far it gets.
HEAD_START_SECONDS = 0.15


def run_interleavings(hivize, faults, scenario, concurrent_arguments):
    """Pauses the scenario at each step while a concurrent writer starts. Yields both exit statuses."""
    arguments, reset = scenario.set_up(hivize)
    for number, step in enumerate(faults.trace(arguments)):
        reset()
        print(f"pausing at step {number}: {step.name} {step.path}")
        with faults.paused(arguments, at=number) as first:
            second = hivize.start(*concurrent_arguments)
            with contextlib.suppress(subprocess.TimeoutExpired):
                second.wait(HEAD_START_SECONDS)
        results = [wait_for_exit(process, status=None) for process in (first, second)]
        print(*(result.stderr for result in results))
        yield [result.returncode for result in results]
        assert_no_leftover_files(hivize.hive, lock=True)


@pytest.mark.extended
def test_writers_to_different_partitions_both_succeed(hivize, hive, faults):
    scenario = SCENARIOS["new dataset"]
    for statuses in run_interleavings(
        hivize, faults, scenario, hivize.arguments(make_kv_table(("x", 7)), partition_by="k")
    ):
        assert (statuses, read_values(hive)) == ([0, 0], scenario.new | {"k=x": [7]})


def test_a_writer_to_another_partition_does_not_wait(hivize, hive, faults):
    hivize.convert(make_kv_table(("a", 1)), partition_by="k")
    with faults.paused(
        hivize.arguments(make_kv_table(("b", 2)), partition_by="k"), call="write", at=0
    ) as first:
        hivize.convert(make_kv_table(("c", 3)), partition_by="k")
        assert read_values(hive) == {"k=a": [1], "k=c": [3]}
    wait_for_exit(first)
    assert read_values(hive) == {"k=a": [1], "k=b": [2], "k=c": [3]}


@pytest.mark.extended
def test_of_two_writers_to_a_new_partition_one_is_rejected(hivize, hive, faults):
    scenario = SCENARIOS["new dataset"]
    for statuses in run_interleavings(
        hivize, faults, scenario, hivize.arguments(make_kv_table(("b", 7)), partition_by="k")
    ):
        assert (statuses, read_values(hive)) in [([0, 1], scenario.new), ([1, 0], {"k=b": [7]})]


def test_two_merges_into_one_partition_lose_nothing(hivize, hive, faults):
    scenario = SCENARIOS["merge a directory"]
    concurrent_arguments = hivize.arguments(
        make_kv_table(("b", 7)), partition_by="k", sort_by="v", if_exists="merge"
    )
    for statuses in run_interleavings(hivize, faults, scenario, concurrent_arguments):
        assert (statuses, read_values(hive)) == ([0, 0], scenario.new | {"k=b": [2, 3, 4, 7]})


@pytest.mark.extended
def test_a_merge_is_serialized_with_a_running_drop(hivize, hive, faults):
    scenario = SCENARIOS["drop"]
    concurrent_arguments = hivize.arguments(
        make_kv_table(("b", 7), ("z", 8)), partition_by="k", sort_by="v", if_exists="merge"
    )
    for statuses in run_interleavings(hivize, faults, scenario, concurrent_arguments):
        assert statuses == [0, 0]
        assert read_values(hive) in [scenario.new, scenario.new | {"k=b": [3, 7], "k=z": [8]}]


@pytest.mark.extended
def test_a_drop_is_serialized_with_a_running_merge(hivize, hive, faults):
    scenario = SCENARIOS["merge a directory"]
    concurrent_arguments = hivize.arguments(make_kv_table(("z", 8)), partition_by="k", sort_by="v", drop=True)
    for statuses in run_interleavings(hivize, faults, scenario, concurrent_arguments):
        assert statuses == [0, 0]
        assert read_values(hive) in [{"k=z": [8]}, FROM_INPUT | {"k=z": [8]}]


@pytest.mark.parametrize(
    ("rows", "keys", "second_writer_values"),
    [({"j": ["x"], "v": [7]}, "j", {"j=x": [7]}), (make_kv_table(("x", "seven")), "k", {"k=x": ["seven"]})],
    ids=["keys", "schemas"],
)
@pytest.mark.extended
def test_two_first_writers_cannot_mix_their_layouts(hivize, hive, faults, rows, keys, second_writer_values):
    scenario = SCENARIOS["new dataset"]
    for statuses in run_interleavings(hivize, faults, scenario, hivize.arguments(rows, partition_by=keys)):
        assert (statuses, read_values(hive)) in [([0, 1], scenario.new), ([1, 0], second_writer_values)]


def run_concurrent_writers(hivize, if_exists, **flags):
    """Writer n writes n twice to each of 20 partitions. Each writer finds them in another order."""
    runs = [
        hivize.arguments(
            make_kv_table(*(((k * step) % 20, n) for k in range(40))),
            partition_by="k",
            if_exists=if_exists,
            **flags,
        )
        for n, step in enumerate([1, 3, 7, 9, 11, 19])
    ]
    for process in [hivize.start(*arguments) for arguments in runs]:
        wait_for_exit(process)
    return read_values(hivize.hive)


def test_concurrent_merges_lose_no_rows(hivize):
    assert run_concurrent_writers(hivize, "merge", sort_by="v") == {
        f"k={k}": sorted([*range(6)] * 2) for k in range(20)
    }


def test_concurrent_replacements_never_mix_rows_in_a_partition(hivize):
    found = run_concurrent_writers(hivize, "replace", max_rows_per_file=1)
    assert [(len(rows), len(set(rows))) for rows in found.values()] == [(2, 1)] * 20
