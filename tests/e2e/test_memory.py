"""The whole process stays within --memory."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

from bench.measure import measure
from disk import assert_no_leftover_files, get_state_directory, list_files, read_file, read_values
from driver import make_kv_table, wait_for_exit
from samples import make_unique_text

MIB = 1 << 20


def convert_within_memory(hivize, *sources, mebibytes=256, **flags):
    """Converts, checks the peak resident size, and returns the summary."""
    arguments = hivize.arguments(*sources, memory=f"{mebibytes}M", json=True, **flags)
    measured = measure(hivize.command(*arguments))
    assert measured.process.returncode == 0, measured.process.stderr
    assert measured.peak_bytes / MIB <= mebibytes
    return json.loads(measured.process.stdout)


def shuffle_range(count):
    return np.random.default_rng(4).permutation(count)


@pytest.mark.parametrize("threads", [1, 2, 64])
def test_one_huge_partition_of_long_rows(hivize, hive, large_input, threads):
    convert_within_memory(hivize, large_input, set="run=1", sort_by="text", threads=threads)
    assert read_values(hive) == {"run=1": list(range(300_000))}


def test_one_huge_partition_of_short_rows(hivize, hive):
    convert_within_memory(hivize, {"v": shuffle_range(20_000_000)}, sort_by="v")
    assert np.array_equal(read_file(list_files(hive)[0])["v"], np.arange(20_000_000))


def test_many_threads_on_many_partitions(hivize, large_input):
    assert (
        convert_within_memory(hivize, large_input, partition_by="many", sort_by="v", threads=64)["rows"]
        == 300_000
    )


def test_two_million_rows_over_5000_keys(hivize, hive):
    v = shuffle_range(2_000_000)
    convert_within_memory(
        hivize, {"k": v % 5000, "v": v, "text": make_unique_text(v, 100)}, partition_by="k", sort_by="v"
    )
    assert read_values(hive) == {f"k={k}": list(range(k, 2_000_000, 5000)) for k in range(5000)}


@pytest.mark.extended
def test_100000_small_partitions(hivize, hive):
    v = shuffle_range(300_000)
    summary = convert_within_memory(hivize, {"k": v % 100_000, "v": v}, partition_by="k", sort_by="v")
    assert (summary["rows"], summary["files"], len(os.listdir(hive))) == (300_000, 100_000, 100_000)
    for k in range(0, 100_000, 997):
        assert read_values(hive / f"k={k}") == {".": [k, k + 100_000, k + 200_000]}


def test_long_strings(hivize, hive):
    v = shuffle_range(400)
    source = hivize.save({"v": v, "text": make_unique_text(v, MIB)}, write_batch_size=1, use_dictionary=False)
    convert_within_memory(hivize, source, sort_by="text")
    assert read_values(hive) == {".": list(range(400))}


def test_long_strings_that_a_dictionary_makes_look_small(hivize, hive):
    v = shuffle_range(8000)
    text = pa.DictionaryArray.from_arrays(v % 4, make_unique_text(np.arange(4), 50_000))
    convert_within_memory(hivize, hivize.save({"v": v, "text": text}, store_schema=False), sort_by="text,v")
    assert read_values(hive) == {".": [n for first in range(4) for n in range(first, 8000, 4)]}


def test_nested_columns(hivize, hive):
    v = shuffle_range(400_000)
    lists = pa.ListArray.from_arrays(np.arange(len(v) + 1) * 100, np.repeat(v, 100))
    convert_within_memory(hivize, {"v": v, "lists": lists}, sort_by="v")
    assert np.array_equal(
        read_file(list_files(hive)[0])["lists"].combine_chunks().flatten()[::100], np.sort(v)
    )


def make_wide_table():
    return pa.table({f"c{n}": np.arange(40_000) + n for n in range(1000)})


def test_wide_rows(hivize, hive):
    convert_within_memory(hivize, hivize.save(make_wide_table(), row_group_size=4000), sort_by="c0:desc")
    assert read_values(hive, "c999") == {".": list(range(40_998, 998, -1))}


def test_csv(hivize, hive, large_input):
    source = hivize.directory / "bulky.csv"
    pyarrow.csv.write_csv(read_file(large_input), source)
    convert_within_memory(hivize, source, partition_by="k", sort_by="v")
    assert read_values(hive) == {f"k={k}": list(range(k, 300_000, 3)) for k in range(3)}


def test_a_merge_into_a_huge_partition(hivize, hive, large_input):
    hivize.convert(large_input, sort_by="v")
    convert_within_memory(hivize, read_file(large_input).slice(0, 10), if_exists="merge")
    assert read_values(hive) == {
        ".": sorted([*range(300_000), *read_file(large_input)["v"][:10].to_pylist()])
    }


def make_long_text_table(rows):
    return pa.table({"c0": range(rows), "text": make_unique_text(np.arange(rows), 300 * MIB // rows)})


@pytest.mark.parametrize(
    "make",
    [lambda: make_long_text_table(1), lambda: make_long_text_table(300), make_wide_table],
    ids=["row", "page", "one page of each column"],
)
def test_out_of_memory_error_names_a_sufficient_limit(hivize, hive, make):
    table = make()
    one_page = {"data_page_size": 1 << 30, "max_rows_per_page": len(table)}
    source = hivize.save(table, use_dictionary=False, write_statistics=False, **one_page)
    message = hivize.expect_failure(source, sort_by="c0", memory="256M")
    needed = max(map(int, re.findall(r"--memory (\d+)M", message)))
    convert_within_memory(hivize, source, sort_by="c0", mebibytes=needed)
    assert read_file(list_files(hive)[0]).equals(table)


def test_less_than_256m_is_rejected(hivize):
    assert "256M" in hivize.expect_failure(make_kv_table(("a", 1)), memory="255M", status=2)


def test_the_default_is_at_most_half_of_the_machine(hivize):
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert 256 * MIB <= hivize.convert(make_kv_table(("a", 1)))["memory"] <= machine // 2


def test_the_default_is_half_of_a_slurm_job(hivize):
    assert hivize.convert(make_kv_table(("a", 1)), env={"SLURM_MEM_PER_NODE": 1000})["memory"] == 500 * MIB


@pytest.mark.parametrize("moved", [False, True], ids=["beside the dataset", "--spill-dir"])
def test_spill_files_are_private_and_in_the_spill_directory(hivize, hive, large_input, faults, moved):
    scratch = hivize.directory / "scratch"
    scratch.mkdir()
    arguments = hivize.arguments(
        large_input, sort_by="v", memory="256M", spill_dir=scratch if moved else None
    )
    with faults.paused(arguments, call="write", at=0) as process:
        spill = next(call.path for call in faults.calls() if call.name == "write")
        open_files = Path(f"/proc/{process.pid}/fd").iterdir()
        modes = {link.stat().st_mode & 0o777 for link in open_files if link.readlink() == spill}
    wait_for_exit(process)
    assert spill.is_relative_to(scratch if moved else get_state_directory(hive))
    assert modes == {0o600}
    assert list(scratch.iterdir()) == []
    assert_no_leftover_files(hive)


@pytest.mark.extended
def test_a_large_footer_counts_too(hivize):
    rows = {f"c{n}": np.arange(600) for n in range(200)}
    assert (
        convert_within_memory(hivize, *[hivize.save(rows, row_group_size=1) for _ in range(3)])["rows"]
        == 1800
    )
