"""Every type passes through unchanged."""

import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from compare import assert_exact_statistics, assert_same
from disk import list_files, read_file, read_partitions, read_values
from driver import make_kv_table
from samples import TYPES, make_random_column


def list_other_writers_files():
    if "HIVIZE_TEST_DATA" not in os.environ:
        reason = "set HIVIZE_TEST_DATA to a directory that contains Apache's parquet-testing data files"
        return [pytest.param(None, marks=pytest.mark.skip(reason=reason))]
    paths = sorted(Path(os.environ["HIVIZE_TEST_DATA"], "parquet-testing").glob("*.parquet"))
    return [pytest.param(path.resolve(), id=path.stem) for path in paths]


@pytest.mark.parametrize("dictionary", [True, False], ids=["dictionary pages", "plain pages"])
@pytest.mark.parametrize("kind", TYPES)
def test_sorting_preserves_each_type(hivize, hive, kind, dictionary):
    column = make_random_column(np.random.default_rng(2), kind, 500)
    rows = pa.table({"x": column, "v": range(500)})
    hivize.convert(hivize.save(rows, use_dictionary=dictionary, row_group_size=200), sort_by="v:desc")
    assert_same(
        read_partitions(hive)["."], pa.concat_tables(rows.slice(row, 1) for row in reversed(range(500)))
    )
    assert_exact_statistics(list_files(hive)[0])


def test_empty_and_null_lists_stay_distinct(hivize, hive):
    hivize.convert(make_kv_table(("a", [1, 2]), ("b", []), ("a", None)), partition_by="k")
    assert read_values(hive) == {"k=a": [[1, 2], None], "k=b": [[]]}


def test_a_required_column_stays_required(hivize, hive):
    schema = pa.schema([pa.field("v", pa.int64(), nullable=False), pa.field("w", pa.string())])
    rows = pa.table({"v": [1], "w": ["x"]}, schema=schema)
    hivize.convert(rows)
    assert_same(read_partitions(hive)["."], rows)


@pytest.mark.parametrize("path", list_other_writers_files())
def test_other_writers_file_round_trips(hivize, hive, path):
    try:
        rows = read_file(path)
    except (pa.ArrowException, OSError) as error:
        pytest.skip(f"pyarrow cannot read it: {error}")
    schema_file = None
    if path.stem == "unknown-logical-type":
        assert "column with unknown type" in hivize.expect_failure(path)
        schema_file = hivize.directory / "schema.yml"
        schema_file.write_text("- name: column with unknown type\n  datatype: binary\n")
    assert hivize.convert(path, set="sample=1", schema=schema_file)["rows"] == len(rows)
    if len(rows):
        [file] = list_files(hive)
        assert_same(read_file(file), rows)
        # In nanoseconds INT96 wraps around, which could hide a difference.
        assert_same(*(read_file(each, coerce_int96_timestamp_unit="us") for each in (file, path)))
