"""The supported types and functions of partition keys."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from compare import assert_same
from disk import read_partitions, read_values, take_snapshot
from driver import make_kv_table

TIMESTAMP = dt.datetime(2020, 1, 2, 3, 4, 5)
KEY_ENCODINGS = {
    "text": (pa.array(["a", "B"]), ["a", "B"]),
    "int8": (pa.array([-128, 127], pa.int8()), ["-128", "127"]),
    "int64": (pa.array([-(2**63), 0]), ["-9223372036854775808", "0"]),
    "uint64": (pa.array([2**64 - 1], pa.uint64()), ["18446744073709551615"]),
    "bool": (pa.array([True, False]), ["true", "false"]),
    "date": (pa.array([dt.date(2020, 1, 2), dt.date(1969, 12, 31)]), ["2020-01-02", "1969-12-31"]),
    "decimal": (pa.array([Decimal("1.50"), Decimal("-0.05")], pa.decimal128(9, 2)), ["1.50", "-0.05"]),
    "timestamp": (
        pa.array([TIMESTAMP, TIMESTAMP.replace(microsecond=123456)]),
        ["2020-01-02 03%3A04%3A05", "2020-01-02 03%3A04%3A05.123456"],
    ),
    "zoned timestamp": (
        pa.array([TIMESTAMP.replace(tzinfo=dt.UTC)], pa.timestamp("us", "Asia/Tokyo")),
        ["2020-01-02 03%3A04%3A05"],
    ),
}


@pytest.mark.parametrize("kind", KEY_ENCODINGS)
def test_key_values_are_formatted_as_in_hive(hivize, hive, kind):
    keys, encoded_values = KEY_ENCODINGS[kind]
    hivize.convert({"k": keys, "v": range(len(keys))}, partition_by="k")
    assert read_values(hive) == {f"k={encoded_value}": [n] for n, encoded_value in enumerate(encoded_values)}


@pytest.mark.parametrize("kind", KEY_ENCODINGS)
def test_keys_come_back_from_a_dataset_as_columns_of_their_type(hivize, hive, kind):
    keys, _ = KEY_ENCODINGS[kind]
    rows = pa.table({"v": range(len(keys) + 1), "k": pa.concat_arrays([keys, pa.nulls(1, keys.type)])})
    hivize.convert(rows, partition_by="k")
    flat = hivize.directory / "flat"
    hivize.convert(hive, hive=flat, sort_by="v")
    assert_same(read_partitions(flat)["."].select(["v", "k"]), rows)


def test_a_dictionary_column_is_keyed_by_its_values(hivize, hive):
    first = {"k": pa.array(["a", "b"]).dictionary_encode(), "v": [1, 2]}
    second = {"k": pa.array(["b", "a"]).dictionary_encode(), "v": [3, 4]}
    hivize.convert(first, second, partition_by="k")
    assert read_values(hive) == {"k=a": [1, 4], "k=b": [2, 3]}


@pytest.mark.parametrize("kind", [pa.date32(), pa.timestamp("ms"), pa.timestamp("ns")], ids=str)
def test_year_month_and_date_of_a_time_column(hivize, hive, kind):
    times = pa.array([dt.datetime(2021, 3, 4, 23), dt.datetime(1969, 12, 31, 1), None]).cast(kind)
    hivize.convert({"ts": times, "v": [1, 2, 3]}, partition_by="year=year(ts),month=month(ts),day=date(ts)")
    null = "__HIVE_DEFAULT_PARTITION__"
    assert read_values(hive) == {
        "year=2021/month=3/day=2021-03-04": [1],
        "year=1969/month=12/day=1969-12-31": [2],
        f"year={null}/month={null}/day={null}": [3],
    }


def test_years_and_months_match_numpy_for_distant_dates(hivize, hive):
    random = np.random.default_rng(1)
    days = np.concatenate([random.integers(-limit, limit, 40) for limit in (400, 10**6, 10**8)])
    times = days.astype("datetime64[D]").astype("datetime64[us]")
    hivize.convert({"ts": pa.array(times), "v": days}, partition_by="y=year(ts),m=month(ts)")
    found = {day: partition for partition, rows in read_values(hive).items() for day in rows}
    months = times.astype("datetime64[M]").astype(int)
    assert [found[day] for day in days] == [f"y={1970 + n // 12}/m={1 + n % 12}" for n in months]


def test_a_time_with_a_zone_has_that_zones_year(hivize, hive):
    times = pa.array([dt.datetime(2020, 12, 31, 20, tzinfo=dt.UTC)], pa.timestamp("us", "Asia/Tokyo"))
    hivize.convert({"ts": times, "v": [1]}, partition_by="y=year(ts),m=month(ts)")
    assert read_values(hive) == {"y=2021/m=1": [1]}


def test_the_source_column_of_a_derived_key_is_kept(hivize, hive):
    hivize.convert({"ts": [TIMESTAMP]}, partition_by="day=date(ts)")
    assert read_values(hive, "ts") == {"day=2020-01-02": [TIMESTAMP]}


@pytest.mark.parametrize("zone", ["America/New_York", "-05:00"])
def test_the_date_of_a_zoned_timestamp_is_that_in_its_zone(hivize, hive, zone):
    times = pa.array([TIMESTAMP.replace(tzinfo=dt.UTC)], pa.timestamp("us", zone))
    hivize.convert({"ts": times, "v": [1]}, partition_by="day=date(ts)")
    assert read_values(hive) == {"day=2020-01-01": [1]}


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_the_machines_time_zone_does_not_change_the_tree(hivize, zone):
    source = hivize.save({"ts": pa.array([TIMESTAMP], pa.timestamp("us", zone)), "v": [1]})
    for name, setting in {"west": "HST10", "east": "JST-9"}.items():
        hive = hivize.directory / name
        hivize.convert(source, hive=hive, partition_by="day=date(ts),ts", env={"TZ": setting})
        assert read_values(hive) == {"day=2020-01-02/ts=2020-01-02 03%3A04%3A05": [1]}


def test_constants_come_last(hivize, hive):
    hivize.convert(make_kv_table(("a", 1)), partition_by="k", set=["acq=2026-01-15", "run=x/y=z"])
    assert read_values(hive) == {"k=a/acq=2026-01-15/run=x%2Fy%3Dz": [1]}


def test_a_constant_goes_where_partition_by_names_it(hivize, hive):
    hivize.convert(make_kv_table(("a", 1)), partition_by="acq,k", set="acq=007")
    assert read_values(hive) == {"acq=007/k=a": [1]}


def test_a_constant_can_be_the_only_key(hivize, hive):
    hivize.convert(make_kv_table(("a", 1)), set="acq=1")
    assert read_values(hive, "k") == {"acq=1": ["a"]}


@pytest.mark.parametrize("name", ["_year", ".year"])
def test_a_key_that_readers_would_skip_is_rejected(hivize, name):
    assert name in hivize.expect_failure({name: [2020], "v": [1]}, partition_by=name, status=None)


@pytest.mark.parametrize("column", [[1.5], [[1]], [{"x": 1}]], ids=["float", "list", "struct"])
def test_a_key_of_another_type_is_rejected(hivize, column):
    assert "odd" in hivize.expect_failure({"odd": column, "v": [1]}, partition_by="odd")


def test_the_year_of_a_number_is_rejected(hivize):
    assert "amount" in hivize.expect_failure({"amount": [5]}, partition_by="y=year(amount)")


def test_keys_that_leave_no_column_to_store_are_rejected(hivize):
    assert "column" in hivize.expect_failure(make_kv_table(("a", 1)), partition_by="k,v")


@pytest.mark.parametrize("keys", ["other", "site,other", None])
def test_a_change_of_keys_is_rejected(hivize, keys):
    source = hivize.save({"site": ["a"], "other": ["b"], "v": [1]})
    hivize.convert(source, partition_by="site")
    message = hivize.expect_failure(source, partition_by=keys, if_exists="replace")
    assert "site" in message and "--drop" in message


def test_drop_allows_a_change_of_keys(hivize, hive):
    source = hivize.save({"k": ["a"], "j": ["b"], "v": [1]})
    hivize.convert(source, partition_by="k")
    hivize.convert(source, partition_by="j", drop=True)
    assert list(take_snapshot(hive)) == [".", "j=b", "j=b/part-00000.parquet"]
