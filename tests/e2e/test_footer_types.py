"""Values, columns and types that a Parquet footer defines. test_spark_footers has the tests with Spark."""

import datetime as dt
import json
import uuid
from decimal import Decimal

import duckdb
import fastparquet
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from disk import list_files, read_partitions, read_values
from inventories import Inventories
from project import Project

LARGE_INTEGER = 2**53 + 1
POINT_WKB = bytes.fromhex("0101000000000000000000f03f0000000000000040")
WEB_MERCATOR = {"name": "Pseudo-Mercator", "id": {"authority": "EPSG", "code": 3857}}


def get_footer_entry(path, key):
    return json.loads(pq.read_metadata(path).metadata[key.encode()])


def save_geoparquet(hivize, **column):
    geo = {
        "version": "1.1.0",
        "primary_column": "geometry",
        "columns": {"geometry": {"encoding": "WKB", "geometry_types": ["Point"]} | column},
    }
    table = pa.table({"k": ["a"], "geometry": [POINT_WKB]})
    return hivize.save(table.replace_schema_metadata({"geo": json.dumps(geo)}))


def save_frame(hivize, name, frame, writer="pyarrow", **options):
    path = hivize.directory / f"{name}.parquet"
    if writer == "pyarrow":
        frame.to_parquet(path, **options)
    else:
        fastparquet.write(str(path), frame, **options)
    return path


def save_query(hivize, name, query):
    path = hivize.directory / f"{name}.parquet"
    duckdb.sql(f"COPY ({query}) TO '{path}'")
    return path


@pytest.fixture(params=["one run", "merge"])
def convert_all(request, hivize):
    """Runs the test with all sources in one conversion, and with each source merged into the dataset."""

    def convert(*sources, **flags):
        for group in [sources] if request.param == "one run" else [[source] for source in sources]:
            hivize.convert(*group, if_exists="merge", **flags)

    return convert


def test_geoparquet_keeps_its_definition_and_drops_its_bbox(hivize, hive, convert_all):
    first = save_geoparquet(hivize, crs=WEB_MERCATOR, bbox=[0, 0, 1, 1])
    second = save_geoparquet(
        hivize, crs=WEB_MERCATOR | {"scope": "maps"}, bbox=[5, 5, 6, 6], geometry_types=["Polygon"]
    )
    convert_all(first, second, partition_by="k")
    [path] = list_files(hive)
    expected = {
        "version": "1.1.0",
        "primary_column": "geometry",
        "columns": {"geometry": {"encoding": "WKB", "geometry_types": [], "crs": WEB_MERCATOR}},
    }
    assert get_footer_entry(path, "geo") == json.loads(pq.read_schema(path).metadata[b"geo"]) == expected


def test_geoparquet_keeps_geometry_types_on_which_the_inputs_agree(hivize, hive):
    hivize.convert(save_geoparquet(hivize), save_geoparquet(hivize), {"k": ["b"]})
    assert get_footer_entry(list_files(hive)[0], "geo")["columns"]["geometry"]["geometry_types"] == ["Point"]


def test_geometries_of_different_reference_systems_are_rejected(hivize):
    mercator, default = save_geoparquet(hivize, crs=WEB_MERCATOR), save_geoparquet(hivize)
    assert "EPSG:3857" in hivize.expect_failure(mercator, default)
    assert "GeoParquet" in hivize.expect_failure(default, partition_by="geometry")
    hivize.convert(mercator)
    assert "OGC:CRS84" in hivize.expect_failure(default, if_exists="merge")
    assert "would change column" in hivize.expect_failure(
        default, if_exists="merge", allow_schema_change=True
    )


def test_geoparquet_merges_into_a_dataset_without_a_geo_entry(hivize, hive):
    """Version 0.1.0 dropped the entry if its inputs differed in `bbox`."""
    hivize.convert({"k": ["a"], "geometry": [POINT_WKB]}, partition_by="k")
    hivize.convert(save_geoparquet(hivize, crs=WEB_MERCATOR), partition_by="k", if_exists="merge")
    assert read_values(hive, "geometry") == {"k=a": [POINT_WKB] * 2}
    expected = {"encoding": "WKB", "geometry_types": [], "crs": WEB_MERCATOR}
    assert get_footer_entry(list_files(hive)[0], "geo")["columns"] == {"geometry": expected}


def test_a_geo_entry_that_is_not_geoparquet_is_kept(hivize, hive):
    hivize.convert(pa.table({"v": [1]}).replace_schema_metadata({"geo": "Europe"}))
    assert pq.read_metadata(list_files(hive)[0]).metadata[b"geo"] == b"Europe"


VARIANT_VALUES = [
    "{'a': 1, 'b': 'x', 'c': [1.5::double, NULL], 'd': {'e': true}}",
    "{'b': 2::tinyint, 'z': date '2026-01-02', 'a': 1.25, 'y': 1.5::decimal(30, 2)}",
    "[{'u': '123e4567-e89b-12d3-a456-426614174000'::uuid, 't': timestamp '2026-01-02 03:04:05'}]",
    "range(300)",
    "repeat('text', 20000)",
    "'bytes'::blob",
]


def test_variants_of_different_shredding_layouts_keep_their_values(hivize, hive, convert_all):
    """In each file one value is frequent and decides the layout, and the others do not fit it."""
    sources = []
    for index, frequent in enumerate(VARIANT_VALUES):
        rows = [frequent] * 9 + VARIANT_VALUES + ["NULL"]
        query = " UNION ALL ".join(
            f"SELECT {index}{n:02} id, ({row})::variant v" for n, row in enumerate(rows)
        )
        sources.append(save_query(hivize, f"variant-{index}", query))
    assert len({str(pq.read_schema(source)) for source in sources}) > 2
    convert_all(*sources, sort_by="id")
    query = "SELECT id, typeof(v), v FROM '{}' ORDER BY id"
    expected = [row for source in sources for row in duckdb.sql(query.format(source)).fetchall()]
    assert duckdb.sql(query.format(list_files(hive)[0])).fetchall() == expected


def test_a_merge_of_variants_leaves_one_schema_in_all_partitions(hivize, hive):
    source = save_query(hivize, "first", "SELECT unnest(['a', 'b']) k, 1::variant v")
    hivize.convert(source, partition_by="k")
    source = save_query(hivize, "second", "SELECT 'a' k, 2::variant v")
    hivize.convert(source, partition_by="k", if_exists="merge")
    assert pq.read_table(hive)["v"].is_valid().to_pylist() == [True] * 3
    rows = duckdb.sql(f"SELECT k, v::int FROM '{hive}/*/*.parquet' ORDER BY ALL").fetchall()
    assert rows == [("a", 1), ("a", 2), ("b", 1)]


def test_logical_types_are_kept_at_any_depth(hivize, hive, convert_all):
    source = save_query(
        hivize,
        "nested",
        """SELECT [interval 3 day] i, {'t': '12:00:00+02'::timetz} s, MAP {'a': interval 1 year} m,
           'POINT(1 2)'::geometry g, {'a': 1}::variant v""",
    )
    convert_all(source, save_query(hivize, "copy", f"FROM '{source}'"))
    query = "SELECT typeof(COLUMNS(*)), COLUMNS(*)::text FROM '{}'"
    assert (
        duckdb.sql(query.format(list_files(hive)[0])).fetchall()
        == duckdb.sql(query.format(source)).fetchall() * 2
    )


@pytest.mark.parametrize("writer", ["pyarrow", "fastparquet"])
def test_nullable_pandas_dtypes_are_kept_and_widened(hivize, hive, convert_all, writer):
    def save_integers(name, integers, dtype):
        columns = {"k": "a", "v": pd.array(integers, dtype), "flag": pd.array([True, None], "boolean")}
        return save_frame(hivize, name, pd.DataFrame(columns | {"time": pd.Timestamp(2026, 1, 1)}), writer)

    convert_all(
        save_integers("wide", [LARGE_INTEGER, None], "Int64"),
        save_integers("narrow", [None, 2], "Int32"),
        {"k": ["a"], "v": [3]},
        partition_by="k",
        plain_pages=True,  # fastparquet misreads wide DELTA_BINARY_PACKED values.
    )
    for frame in pd.read_parquet(hive), fastparquet.ParquetFile(str(list_files(hive)[0])).to_pandas():
        pd.testing.assert_extension_array_equal(
            frame["v"].array, pd.array([LARGE_INTEGER, None, None, 2, 3], "Int64")
        )
        assert frame["flag"].dtype == "boolean"


def test_pandas_reads_back_the_frame_that_it_wrote(hivize, hive):
    frame = pd.DataFrame(
        {
            "arrow": pd.array([LARGE_INTEGER, None], "int64[pyarrow]"),
            "float": pd.array([1.5, None], "Float32"),
            "unsigned": pd.array([2**64 - 1, None], "UInt64"),
            "string": pd.array(["a", None], "string"),
            "text": ["a", "b"],
            "category": pd.Categorical(["a", "b"]),
            "period": pd.period_range("2026-01", periods=2, freq="M"),
            "interval": pd.interval_range(0, 2),
            "zoned": pd.date_range("2026-01-01", periods=2, tz="Europe/Oslo"),
            "duration": pd.to_timedelta([1, 2], unit="D"),
        }
    )
    hivize.convert(save_frame(hivize, "frame", frame))
    pd.testing.assert_frame_equal(pd.read_parquet(hive), frame)


def test_periods_of_different_frequencies_are_rejected(hivize):
    months, days = (
        save_frame(
            hivize, unit, pd.DataFrame({"p": pd.period_range("2026-01", periods=1, freq=unit), "v": 1})
        )
        for unit in "MD"
    )
    assert "pandas.period" in hivize.expect_failure(months, days)
    assert "pandas.period" in hivize.expect_failure(months, partition_by="p")


def test_a_named_range_index_becomes_a_column(hivize, hive):
    frame = pd.DataFrame({"v": range(10)}, index=pd.RangeIndex(100, 70, -3, name="id"))
    source = save_frame(hivize, "indexed", frame, row_group_size=4)
    assert pq.read_metadata(source).num_columns == 1
    hivize.convert(source, sort_by="id")
    assert pd.read_parquet(hive).to_dict("list") == {"v": [*range(9, -1, -1)], "id": [*range(73, 101, 3)]}


@pytest.mark.parametrize("times", ["int64", "int96"])
@pytest.mark.parametrize("zone", ["Europe/Oslo", "+05:30"])
def test_a_date_key_uses_the_time_zone_of_fastparquet(hivize, hive, convert_all, zone, times):
    time = pd.Timestamp("2026-01-01 00:30", tz=zone).as_unit("ns")
    frame = pd.DataFrame({"t": [time]})
    sources = [save_frame(hivize, name, frame, "fastparquet", times=times) for name in ["first", "second"]]
    convert_all(*sources, partition_by="day=date(t)")
    assert list(read_partitions(hive)) == ["day=2026-01-01"]
    assert [value.isoformat() for value in pd.read_parquet(hive)["t"]] == [time.isoformat()] * 2
    assert len(pl.read_parquet(hive)) == 2
    copy = hive.with_name("copy")
    hivize.convert(hive, hive=copy, partition_by="y=year(t)")
    assert list(read_partitions(copy)) == ["y=2026"]


def test_an_ordered_categorical_of_fastparquet_keeps_its_order(hivize, hive):
    sizes = pd.Categorical(["large", "small", "medium"], ["small", "medium", "large"], ordered=True)
    hivize.convert(save_frame(hivize, "sizes", pd.DataFrame({"v": sizes}), "fastparquet"))
    pd.testing.assert_extension_array_equal(pd.read_parquet(hive)["v"].array, sizes)


def test_a_fastparquet_timedelta_is_kept(hivize, hive):
    frame = pd.DataFrame({"v": pd.to_timedelta([3, 40], unit="D").as_unit("us")})
    hivize.convert(save_frame(hivize, "durations", frame, "fastparquet"))
    assert fastparquet.ParquetFile(str(list_files(hive)[0])).to_pandas()["v"].tolist() == frame["v"].tolist()


def test_a_fastparquet_timedelta_merges_into_a_dataset_without_a_pandas_entry(hivize, hive):
    """Version 0.1.0 dropped the entry."""
    frame = pd.DataFrame({"v": pd.to_timedelta([3, 40], unit="h").as_unit("us")})
    source = save_frame(hivize, "durations", frame, "fastparquet")
    hivize.convert({"v": [dt.time(3)]})
    assert "fastparquet's timedelta" in hivize.expect_failure(source, if_exists="merge")
    without_entry = save_frame(hivize, "without-entry", frame, "fastparquet")
    fastparquet.update_file_custom_metadata(str(without_entry), {"pandas": None})
    hivize.convert(without_entry, drop=True)
    hivize.convert(source, if_exists="merge")
    assert (
        fastparquet.ParquetFile(str(list_files(hive)[0])).to_pandas()["v"].tolist() == frame["v"].tolist() * 2
    )


def make_decimals(text, scale, is_nested=False):
    column = pa.array([Decimal(text)], pa.decimal128(38, scale))
    return {"v": pa.ListArray.from_arrays([0, 1], column) if is_nested else column}


@pytest.mark.parametrize("is_nested", [False, True])
def test_decimals_are_unified_within_38_digits(hivize, hive, is_nested):
    hivize.convert(make_decimals("1.25", 2, is_nested), make_decimals("0.0001", 4, is_nested))
    column = pl.read_parquet(hive)["v"]
    column = column.list.first() if is_nested else column
    assert (column.dtype, column.to_list()) == (pl.Decimal(38, 4), [Decimal("1.25"), Decimal("0.0001")])


@pytest.mark.parametrize(
    "text", ["1" + "0" * 34, str(2**128 // 10_000 + 10**33)], ids=["too wide", "wraps around"]
)
def test_a_decimal_that_does_not_fit_38_digits_is_rejected(hivize, text):
    assert "decimal128(38, 4) cannot hold" in hivize.expect_failure(
        make_decimals(text, 2), make_decimals("0.0001", 4)
    )


def test_a_schema_change_keeps_decimals_within_38_digits(hivize, hive):
    hivize.convert(make_decimals("1.25", 2))
    hivize.convert(make_decimals("0.0001", 4), if_exists="merge", allow_schema_change=True)
    assert pl.read_parquet(hive).schema == {"v": pl.Decimal(38, 4)}


@pytest.mark.parametrize("write_statistics", [True, False])
@pytest.mark.parametrize("null_type", [pa.int32(), pa.list_(pa.int32())], ids=str)
@pytest.mark.parametrize("step", [1, -1], ids=["null first", "null last"])
def test_an_all_null_column_takes_the_type_of_the_other_file(hivize, hive, step, null_type, write_statistics):
    nulls = hivize.save({"v": pa.nulls(2, null_type), "n": [1, 2]}, write_statistics=write_statistics)
    sources = [nulls, {"v": ["x"], "n": [3]}][::step]
    hivize.convert(*sources, sort_by="n")
    assert read_partitions(hive)["."]["v"] == pa.chunked_array([[None, None, "x"]])
    hivize.convert(*sources, partition_by="v", drop=True)
    assert read_values(hive, "n") == {"v=__HIVE_DEFAULT_PARTITION__": [1, 2], "v=x": [3]}


@pytest.mark.parametrize("write_statistics", [True, False])
def test_a_column_with_a_value_in_a_later_row_group_is_not_all_null(hivize, write_statistics):
    source = hivize.save({"v": [None, None, 1]}, row_group_size=2, write_statistics=write_statistics)
    assert "int64" in hivize.expect_failure(source, {"v": ["x"]})


@pytest.mark.parametrize("allow_schema_change", [False, True])
def test_an_all_null_column_merges_into_a_dataset_of_another_type(hivize, hive, allow_schema_change):
    hivize.convert({"k": [dt.date(2026, 1, 1)], "v": ["x"]}, partition_by="k")
    nulls = {"k": pa.nulls(1, pa.int32()), "v": pa.nulls(1, pa.int32())}
    hivize.convert(nulls, partition_by="k", if_exists="merge", allow_schema_change=allow_schema_change)
    assert pl.read_parquet(hive).rows() == [("x", dt.date(2026, 1, 1)), (None, None)]


def test_a_uuid_key_is_its_canonical_text(hivize, hive, convert_all):
    key = uuid.UUID("f23e4567-e89b-12d3-a456-42661417400a")
    convert_all(
        {"k": pa.array([key.bytes, None], pa.uuid()), "v": [1, 2]},
        {"k": [str(key)], "v": [3]},
        partition_by="k",
    )
    assert read_values(hive) == {f"k={key}": [1, 3], "k=__HIVE_DEFAULT_PARTITION__": [2]}


def test_int96_beside_int64_timestamps_takes_their_type(hivize, hive):
    times = pa.array([dt.datetime(9999, 12, 31, tzinfo=dt.UTC)], pa.timestamp("us", "UTC"))
    int96 = hivize.save({"t": times}, use_deprecated_int96_timestamps=True)
    hivize.convert(int96, {"t": times})
    assert read_partitions(hive)["."]["t"] == pa.chunked_array([times, times])


def test_int96_nanoseconds_are_kept_beside_a_year_outside_their_range(hivize, hive):
    precise, distant = (
        hivize.save({"t": pa.array([value], pa.timestamp(unit))}, use_deprecated_int96_timestamps=True)
        for value, unit in [(1, "ns"), (dt.datetime(9999, 12, 31), "us")]
    )
    hivize.convert(precise, distant)
    [path] = list_files(hive)
    assert pq.read_table(path)["t"][0].value == 1
    assert pq.read_table(path, coerce_int96_timestamp_unit="us")["t"][1].as_py() == dt.datetime(9999, 12, 31)


@pytest.mark.parametrize(
    ("key", "legacy_value", "output_value"),
    [("org.apache.spark.version", "2.4.8", b"3.1.0"), ("writer.date.proleptic", "false", b"true")],
)
def test_dates_of_spark_2_and_hive_are_rebased_once(hivize, hive, key, legacy_value, output_value):
    """The oracle converts each date of the Julian calendar to its day number."""

    def count_julian_days(date):
        year, month = (date.year, date.month - 3) if date.month > 2 else (date.year - 1, date.month + 9)
        return 365 * year + year // 4 + (153 * month + 2) // 5 + date.day - 719_471

    dates = [dt.date(year, *day) for year in range(1, 1583) for day in [(1, 1), (2, 28), (3, 1), (10, 4)]]
    table = pa.table({"v": pa.array(map(count_julian_days, dates), pa.date32())})
    hivize.convert(table.replace_schema_metadata({key: legacy_value}))
    hivize.convert({"v": [dt.date(1, 1, 1)]}, if_exists="merge")
    assert read_values(hive) == {".": [*dates, dt.date(1, 1, 1)]}
    assert pq.read_metadata(list_files(hive)[0]).metadata[key.encode()] == output_value


def test_an_external_table_rejects_only_legacy_dates_that_queries_would_misread(hivize):
    project = Project(hivize)
    for name, day in [("modern", 0), ("old", -719_164)]:
        table = pa.table({"v": pa.array([day], pa.date32())})
        hivize.save(
            table.replace_schema_metadata({"org.apache.spark.version": "2.4.8"}), f"{name}/part-0.parquet"
        )
    script = "create external table {0} stored as parquet location '{1}/{0}'; select * from {0}"
    assert project.rows(script.format("modern", hivize.directory)) == [("1970-01-01",)]
    assert "legacy calendar" in hivize.run("sql", script.format("old", hivize.directory), status=1).stderr


def test_an_external_table_has_no_column_for_a_range_index(hivize):
    (hivize.directory / "indexed").mkdir()
    save_frame(hivize, "indexed/part-0", pd.DataFrame({"v": [7]}).rename_axis("id"))
    script = (
        f"create external table t stored as parquet location '{hivize.directory}/indexed'; select * from t"
    )
    assert Project(hivize).rows(script) == [(7,)]


def test_slurm_tasks_preserve_footer_defined_types_and_values(hivize, hive):
    def save_scan_file(name, table, entries):
        table = table.append_column("path", [[f"/data/a/{name}"]]).append_column("tld", [["a"]])
        return hivize.save(table.replace_schema_metadata(entries), f"scan-2026-01-15/{name}.parquet")

    frame = pd.DataFrame({"size": pd.array([LARGE_INTEGER], "Int64"), "owner": pd.array([None], "Int32")})
    from_pandas = pa.Table.from_pandas(frame)
    save_scan_file("1", from_pandas, from_pandas.schema.metadata)
    from_spark = pa.table({"day": pa.array([-719_164], pa.date32()), "owner": ["root"]})
    scan = save_scan_file("2", from_spark, {"org.apache.spark.version": "2.4.8"}).parent
    inventories = Inventories(hivize)
    plan = inventories.write_plan(scan)
    for array in ["scatter", "8g"]:
        inventories.run_task(plan, array)
    assert pd.read_parquet(hive)["size"].tolist() == [LARGE_INTEGER, pd.NA]
    assert pl.read_parquet(hive)["owner", "day"].rows() == [(None, None), ("root", dt.date(1, 1, 1))]
