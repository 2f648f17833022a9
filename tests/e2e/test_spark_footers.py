"""Spark reads from our output the types and values that it reads from the input."""

from decimal import Decimal

import pyarrow as pa
import pytest

from disk import read_partitions

OLD_TIMES = ["0001-01-01", "1000-03-01", "1582-10-04", "1582-10-15", "1850-01-01", "1899-12-31", "2026-01-01"]


@pytest.fixture
def configure_spark(spark):
    """Sets options of the shared session for one test."""
    previous = {}

    def configure(options):
        for name, value in options.items():
            previous.setdefault(name, spark.conf.get(name))
            spark.conf.set(name, value)

    yield configure
    configure(dict(previous))


def save_rows(hivize, name, rows):
    path = hivize.directory / name
    rows.coalesce(1).write.parquet(str(path))
    return path


def read_as_text(spark, *paths):
    """The type and metadata of each column but the key `k`, and the sorted rows as text."""
    rows = spark.read.parquet(*map(str, paths)).drop("k")
    text = rows.selectExpr(*(f"string({name})" for name in rows.columns))
    return rows.schema, sorted(map(tuple, text.collect()), key=str)


def test_spark_types_are_preserved_across_files_and_a_merge(hivize, hive, spark):
    from pyspark.ml.functions import array_to_vector  # The quick tier does not install pyspark.

    def save_types(name, variant):
        rows = spark.sql(
            f"""SELECT 'a' k, parse_json('{variant}') variant, array(parse_json('{variant}')) variants,
                named_struct('v', parse_json('{variant}')) in_struct, interval '1-2' year to month months,
                map('a', interval '1 2:3:4' day to second) durations, array(1.0D, 2.0D) vector,
                'x' COLLATE UTF8_LCASE collated, 1Y tiny, 1.5 number, map(1, array(date'2026-01-01')) dates,
                timestamp'2026-01-01 01:02:03' instant, timestamp_ntz'2026-01-01 01:02:03' local,
                named_struct('instant', timestamp'2026-01-01', 'local', timestamp_ntz'2026-01-01') times"""
        )
        return save_rows(hivize, name, rows.withColumn("vector", array_to_vector("vector")))

    first = save_types("first", '{"a": 1, "b": [1.5, null]}')
    second = save_types("second", '{"a": "x", "c": {"d": true}}')
    hivize.convert(first, partition_by="k")
    assert read_as_text(spark, hive) == read_as_text(spark, first)
    third = save_types("third", "[7]")
    hivize.convert(second, third, partition_by="k", if_exists="merge")
    assert read_as_text(spark, hive) == read_as_text(spark, first, second, third)
    assert hivize.verify()["problems"] == []

    integers = {"k": ["a"], "months": pa.array([14], pa.int32())}
    assert "interval year to month" in hivize.expect_failure(first, integers, drop=True)
    assert "interval year to month" in hivize.expect_failure(integers, partition_by="k", if_exists="merge")
    assert "interval year to month" in hivize.expect_failure(first, partition_by="months", drop=True)


@pytest.mark.parametrize(
    ("zone", "timestamp_type"),
    [("UTC", "INT96"), ("America/Los_Angeles", "INT96"), ("Asia/Kolkata", "TIMESTAMP_MICROS")],
)
def test_spark_legacy_calendar_is_rebased(hivize, hive, spark, configure_spark, zone, timestamp_type):
    def save_times(mode):
        configure_spark(
            {f"spark.sql.parquet.{kind}RebaseModeInWrite": mode for kind in ["datetime", "int96"]}
        )
        rows = spark.sql(
            f"""SELECT date(x) k, date(x) d, timestamp(x) t, cast(x AS timestamp_ntz) local,
                array(named_struct('d', date(x), 't', timestamp(x)), NULL) nested
                FROM (SELECT explode(array{tuple(OLD_TIMES)}) x)"""
        )
        return save_rows(hivize, mode, rows)

    configure_spark(
        {"spark.sql.session.timeZone": zone, "spark.sql.parquet.outputTimestampType": timestamp_type}
    )
    # The default of Spark 3, which fails on old values unless the footer names their calendar.
    configure_spark(
        {f"spark.sql.parquet.{kind}RebaseModeInRead": "EXCEPTION" for kind in ["datetime", "int96"]}
    )
    legacy, modern = save_times("LEGACY"), save_times("CORRECTED")
    hivize.convert(legacy, modern, partition_by="k")
    hivize.convert(legacy, partition_by="k", if_exists="merge")
    assert list(read_partitions(hive)) == [f"k={day}" for day in OLD_TIMES]
    schema, rows = read_as_text(spark, modern)
    assert read_as_text(spark, hive) == (schema, sorted(rows * 3, key=str))


def test_spark_opens_unified_types(hivize, hive, spark):
    int96 = save_rows(hivize, "int96", spark.sql("SELECT timestamp'2026-01-01' t, 1.25::decimal(38, 2) n"))
    other = {"t": pa.array([0], pa.timestamp("ms", "UTC")), "n": pa.array([Decimal(1)], pa.decimal128(38, 4))}
    hivize.convert(int96, other, {"t": pa.nulls(1)})
    schema, rows = read_as_text(spark, hive)
    assert schema.simpleString() == "struct<t:timestamp,n:decimal(38,4)>"
    assert rows == [("1970-01-01 00:00:00", "1.0000"), ("2026-01-01 00:00:00", "1.2500"), (None, None)]
