"""Columns of dictionary type whose values exceed the dictionary page limit."""

import base64

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from disk import list_files, read_file

CATEGORIES = [f"customer-{number:07}" for number in range(50_000)]


def save_categorical(hivize, *, ordered=False):
    indices = np.random.default_rng(1).integers(len(CATEGORIES), size=200_000)
    frame = pd.DataFrame({"name": pd.Categorical.from_codes(indices, CATEGORIES, ordered=ordered)})
    frame.to_parquet(hivize.directory / "input.parquet")
    return hivize.directory / "input.parquet", frame["name"].tolist()


@pytest.mark.parametrize("sort_by", [None, "name"])
def test_a_large_categorical_is_readable_everywhere(hivize, hive, read, sort_by):
    source, names = save_categorical(hivize)
    hivize.convert(source, sort_by=sort_by)
    assert read(hive)["name"].to_pylist() == (sorted(names) if sort_by else names)
    assert hivize.verify()["rows"] == len(names)


def test_a_large_ordered_categorical_keeps_its_categories(hivize, hive):
    source, names = save_categorical(hivize, ordered=True)
    hivize.convert(source)
    column = pd.read_parquet(hive)["name"]
    assert column.tolist() == names
    assert column.cat.ordered and column.cat.categories.tolist() == CATEGORIES


def test_delta_pages_in_a_dictionary_column_are_repaired_by_converting(hivize, hive):
    """Version 0.1.0 wrote such files, which Arrow cannot read."""
    source = hivize.directory / "input.parquet"
    rows = pa.table({"name": CATEGORIES})
    declared = pa.schema({"name": pa.dictionary(pa.int32(), pa.string())})
    options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY", "store_schema": False}
    with pq.ParquetWriter(source, rows.schema, **options) as writer:
        writer.write_table(rows)
        writer.add_key_value_metadata({"ARROW:schema": base64.b64encode(declared.serialize())})
    hivize.convert(source)
    result = read_file(list_files(hive)[0])
    assert result.schema.equals(declared) and result["name"].to_pylist() == CATEGORIES


def test_an_ordered_dictionary_keeps_the_order_of_long_entries(hivize, hive):
    entries = ["z" * 300, "unused", "a" * 300]
    hivize.convert({"name": pa.DictionaryArray.from_arrays([2, 0], entries, ordered=True)})
    assert pd.read_parquet(hive)["name"].cat.categories.tolist() == entries


def test_an_ordered_dictionary_past_the_limit_needs_a_schema(hivize, hive):
    entries = pa.array(np.arange(200_000).astype(str))
    rows = {"name": pa.DictionaryArray.from_arrays([7, 5], entries, ordered=True)}
    source = hivize.save(rows, dictionary_pagesize_limit=1 << 24)
    assert "declare it as string with --schema" in hivize.expect_failure(source)
    (hivize.directory / "schema.csv").write_text("name,datatype\nname,string\n")
    hivize.convert(source, schema="schema.csv")
    assert pq.read_table(hive)["name"].to_pylist() == ["7", "5"]
