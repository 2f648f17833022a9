"""`hivize verify`."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from disk import read_file, take_snapshot
from driver import make_kv_table, wait_for_exit

FIRST, SECOND = "k=a/part-00000.parquet", "k=a/part-00001.parquet"


@pytest.fixture(autouse=True)
def valid_dataset(hivize):
    rows = make_kv_table(("a", 1), ("a", 2), ("a", 3), ("a", None), ("b", 5))
    hivize.convert(rows, partition_by="k", sort_by="v", max_rows_per_file=2)


def rewrite_file(path, column, **options):
    """Replaces the values of `v`, and keeps the sort order that the footer declares."""
    footer = pq.read_metadata(path)
    rows = pa.table({"v": column}, metadata={"hivize": footer.metadata[b"hivize"]})
    pq.write_table(rows, path, sorting_columns=footer.row_group(0).sorting_columns, **options)


def list_problems(hivize):
    return "\n".join(hivize.verify(status=1)["problems"])


def test_a_valid_dataset_passes_unchanged(hivize, hive):
    before = take_snapshot(hive.parent)
    assert hivize.verify() == {"leaves": 2, "files": 3, "rows": 5, "problems": []}
    assert take_snapshot(hive.parent) == before


def test_a_valid_file_from_another_writer_passes(hivize, hive):
    rewrite_file(hive / FIRST, [0, 3])
    assert hivize.verify()["problems"] == []


def test_a_truncated_file_is_found(hivize, hive):
    (hive / SECOND).write_bytes((hive / SECOND).read_bytes()[:-9])
    assert SECOND in list_problems(hivize)


def test_a_corrupt_page_in_any_column_is_found(hivize, hive):
    hivize.convert({"k": ["a"], "v": [1], "w": ["x"]}, partition_by="k", sort_by="v", drop=True)
    with (hive / FIRST).open("r+b") as file:
        file.seek(pq.read_metadata(hive / FIRST).row_group(0).column(1).data_page_offset)
        file.write(b"\xff" * 8)
    assert FIRST in list_problems(hivize)


def test_a_differing_schema_is_found(hivize, hive):
    rewrite_file(hive / "k=b/part-00000.parquet", ["five"])
    assert "k=b" in list_problems(hivize)


def test_a_partition_with_other_keys_is_found(hivize, hive):
    hivize.save(read_file(hive / FIRST), hive / "other=1" / "0.parquet")
    assert "other" in list_problems(hivize)


@pytest.mark.parametrize(
    ("column", "row_group_size"),
    [([2, 1], 2), ([2, 1], 1), ([1, 4], 2), ([None, 1], 2)],
    ids=["in a row group", "across row groups", "across files", "NULL first"],
)
def test_rows_out_of_order_are_found(hivize, hive, column, row_group_size):
    rewrite_file(hive / FIRST, column, row_group_size=row_group_size)
    assert "k=a" in list_problems(hivize)


def test_problems_are_printed_without_json_too(hivize, hive):
    rewrite_file(hive / FIRST, [2, 1])
    result = hivize.run("verify", hive, status=1)
    assert FIRST in result.stdout + result.stderr


def test_a_missing_dataset_is_an_error(hivize):
    assert "nowhere" in hivize.run("verify", "nowhere", status=1).stderr


def test_merge_between_two_files_of_a_partition_is_not_a_problem(hivize, hive, faults):
    with faults.paused(["verify", hive, "--json"], stop_at_open=SECOND) as verifier:
        new_rows = make_kv_table(("a", -2), ("a", -1), ("a", 0), ("b", 6))
        hivize.convert(new_rows, partition_by="k", if_exists="merge", max_rows_per_file=2)
    result = json.loads(wait_for_exit(verifier).stdout)
    assert (result["problems"], result["rows"], result["files"]) == ([], 9, 5)
