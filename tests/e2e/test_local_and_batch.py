"""A local inventory conversion and the tasks of a batch plan write the same dataset."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from disk import read_partitions
from inventories import Inventories


def make_scan_part(first_index, group_count):
    """Returns 100 rows, whose `group` is a dictionary with int8 indices."""
    numbers = range(first_index, first_index + 100)
    groups = pa.array([f"group{n % group_count}" for n in numbers]).dictionary_encode()
    return {
        "path": [f"/data/a/{n:03}" for n in numbers],
        "tld": ["a"] * 100,
        "group": groups.cast(pa.dictionary(pa.int8(), pa.string())),
    }


@pytest.mark.parametrize("group_count", [3, 200], ids=["fits int8", "overflows int8"])
def test_dictionary_index_types_are_equal(hivize, hive, group_count):
    for first_index in (0, 100):
        hivize.save(make_scan_part(first_index, group_count), f"scan-2026-01-15/{first_index}.parquet")
    tool = Inventories(hivize)
    tool.convert("scan-2026-01-15", hive="local")
    plan = tool.write_plan("scan-2026-01-15")
    tool.run_task(plan, "scatter")
    tool.run_task(plan, "8g")

    [local_rows] = read_partitions(hivize.directory / "local").values()
    [batch_rows] = read_partitions(hive).values()
    assert local_rows["group"].type == batch_rows["group"].type == pa.dictionary(pa.int32(), pa.string())
    expected = [f"group{n % group_count}" for n in range(200)]
    assert local_rows["group"].to_pylist() == batch_rows["group"].to_pylist() == expected


def write_existing_partition(hive, partition):
    """Writes one file with int8 dictionary indices, as version 0.1.0 did."""
    (hive / partition).mkdir(parents=True)
    pq.write_table(
        pa.table(make_scan_part(0, 3)).drop_columns("tld"), hive / partition / "part-00000.parquet"
    )


def convert_scan(hivize, mode, **flags):
    hivize.save(make_scan_part(0, 3), "scan-2026-01-15/0.parquet")
    tool = Inventories(hivize)
    if mode == "local":
        tool.convert("scan-2026-01-15", **flags)
        return
    plan = tool.write_plan("scan-2026-01-15", **flags)
    tool.run_task(plan, "scatter")
    tool.run_task(plan, "8g")


@pytest.mark.parametrize(
    ("mode", "flags"), [("local", {}), ("local", {"allow_schema_change": True}), ("batch", {})]
)
def test_dataset_keeps_its_int8_indices(hivize, hive, mode, flags):
    write_existing_partition(hive, "tld=a/acq=2026-01-01")
    convert_scan(hivize, mode, **flags)
    groups = read_partitions(hive)["tld=a/acq=2026-01-15"]["group"]
    assert groups.type == pa.dictionary(pa.int8(), pa.string())
    assert groups.to_pylist() == [f"group{n % 3}" for n in range(100)]


@pytest.mark.parametrize("mode", ["local", "batch"])
def test_dataset_with_uppercase_keys_receives_all_rows(hivize, hive, mode):
    write_existing_partition(hive, "TLD=a/ACQ=2026-01-01")
    convert_scan(hivize, mode)
    row_counts = {partition: len(rows) for partition, rows in read_partitions(hive).items()}
    assert row_counts == {"TLD=a/ACQ=2026-01-01": 100, "TLD=a/ACQ=2026-01-15": 100}
