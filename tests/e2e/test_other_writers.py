"""Behavior specific to the files and datasets of Spark, DuckDB, Polars, pandas and Hive."""

import datetime as dt

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from disk import read_column_chunks, read_partitions, read_values
from driver import make_kv_table


def test_spark_timestamps_stay_int96_when_rows_are_added(hivize, hive, spark):
    source = hivize.directory / "spark"
    times = ["2020-01-02 03:04:05.000006", "9999-12-31 00:00:00"]
    rows = spark.createDataFrame([("a", time) for time in times], "k string, text string")
    rows.selectExpr("k", "timestamp(text) t", "array(timestamp(text)) list").write.parquet(str(source))
    hivize.convert(source, partition_by="k", sort_by="t")
    later = pa.array([dt.datetime(2021, 1, 1, tzinfo=dt.UTC)], pa.timestamp("us", "UTC"))
    hivize.convert(
        {"k": ["b"], "t": later, "list": pa.array([[]], pa.list_(pa.timestamp("us")))}, partition_by="k"
    )
    assert {chunk.physical_type for chunk in read_column_chunks(hive, "t")} == {"INT96"}
    actual = (
        spark.read.parquet(str(hive))
        .orderBy("k", "t")
        .selectExpr("string(t)", "string(get(list, 0))")
        .collect()
    )
    assert [tuple(row) for row in actual] == [*zip(times, times, strict=True), ("2021-01-01 00:00:00", None)]


def test_duckdb_specific_types_round_trip(hivize, hive):
    source = hivize.directory / "duckdb.parquet"
    duckdb.sql(
        f"COPY (SELECT interval 3 day i, '12:00:00+02'::timetz t, uuid() u, '1'::json j) TO '{source}'"
    )
    hivize.convert(source)
    query = "SELECT typeof(COLUMNS(*)), COLUMNS(*)::text FROM '{}'"
    assert (
        duckdb.sql(query.format(f"{hive}/*.parquet")).fetchall()
        == duckdb.sql(query.format(source)).fetchall()
    )


def make_categories(letter):
    return pa.Table.from_pandas(pd.DataFrame({"v": pd.Categorical([f"{letter}{n}" for n in range(100)])}))


def test_the_index_type_is_widened_when_categories_overflow_it(hivize, hive):
    hivize.convert(make_categories("a"), make_categories("b"))
    assert len(pq.read_table(hive)["v"].unique()) == len(pl.read_parquet(hive)) == 200


def test_a_merge_that_would_overflow_the_dataset_index_type_is_rejected(hivize, hive):
    hivize.convert(make_categories("a"))
    assert read_partitions(hive)["."].schema.field("v").type.index_type == pa.int8()
    assert "at most 128 values" in hivize.expect_failure(make_categories("b"), if_exists="merge")


def save_enum_file(hivize, key, names):
    path = hivize.directory / f"{key}.parquet"
    pl.DataFrame({"k": key, "v": pl.Series(names, dtype=pl.Enum(names))}).write_parquet(path)
    return path


def test_enums_with_different_categories_preserve_all_values(hivize, hive):
    first, second = save_enum_file(hivize, "a", ["x", "y"]), save_enum_file(hivize, "b", ["y", "z"])
    hivize.convert(first, partition_by="k")
    assert "Enum" in hivize.expect_failure(second, partition_by="k")
    hivize.convert(first, second, partition_by="k", drop=True)
    assert pl.read_parquet(hive)["v"].to_list() == ["x", "y", "y", "z"]


def test_files_whose_columns_differ_in_letter_case_are_unified(hivize, hive):
    hivize.convert({"k": ["a"], "v": [1]}, {"K": ["b"], "V": [2]}, partition_by="k")
    assert read_values(hive) == {"k=a": [1], "k=b": [2]}


def test_partition_keys_above_a_non_partition_directory_are_read(hivize, hive):
    hivize.save({"v": [1]}, "source/k=a/HIVE_UNION_SUBDIR_1/000000_0")
    hivize.save({"v": [2]}, "source/k=b/bucket/000000_0")
    hivize.convert("source", partition_by="k")
    assert read_values(hive) == {"k=a": [1], "k=b": [2]}


def test_a_directory_named_null_among_numeric_partitions_is_null(hivize, hive):
    for v, key in enumerate(["1", "NULL"]):
        hivize.save({"v": [v]}, f"source/k={key}/data_0.parquet")
    hivize.convert("source")
    assert read_values(hive, "k") == {".": [1, None]}


def test_a_numeric_key_does_not_replace_two_text_partitions(hivize, hive):
    ds.write_dataset(
        make_kv_table(("01", 1), ("1", 2)),
        hive,
        format="parquet",
        partitioning=["k"],
        partitioning_flavor="hive",
    )
    assert "k=01" in hivize.expect_failure(make_kv_table((1, 3)), partition_by="k", if_exists="replace")


def test_files_that_pyarrow_derives_from_the_output_have_no_hivize_metadata(hivize, hive):
    hivize.convert(make_kv_table(("a", 1)), partition_by="k")
    pq.write_table(pq.read_table(hive), hivize.directory / "derived.parquet")
    assert b"hivize" not in pq.read_metadata(hivize.directory / "derived.parquet").metadata


def test_polars_reads_half_floats_and_columns_without_a_type(hivize, hive):
    hivize.convert({"half": pa.array([1.5], pa.float16()), "nothing": pa.nulls(1)})
    assert pl.read_parquet(hive).schema == {"half": pl.Float16, "nothing": pl.Null}


def test_statistics_do_not_make_duckdb_skip_nan(hivize, hive):
    hivize.convert({"v": [1.0, float("nan")]})
    assert duckdb.sql(f"SELECT count(*) FROM '{hive}/*.parquet' WHERE v > 5").fetchall() == [(1,)]
