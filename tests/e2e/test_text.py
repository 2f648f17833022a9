"""Delimited text, as people and other programs write it."""

import bz2
import datetime as dt
import gzip
import lzma
import resource
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest

CLEAN = "site,n,price,day\nb,2,,2020-02-29\na,1,1.5,2020-01-31\n"
ROWS = [
    {"site": "a", "n": 1, "price": 1.5, "day": dt.date(2020, 1, 31)},
    {"site": "b", "n": 2, "price": None, "day": dt.date(2020, 2, 29)},
]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
# Longer than both the sample and a block.
LONG_PREFIX = "k,v\n" + f"{'x' * 100},1\n" * 50_000


@pytest.fixture
def write_file(hivize):
    def write_file(content, name="in.csv"):
        (hivize.directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write_file


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param("\ufeff" + EUROPEAN.replace("\n", "\r\n"), id="european-excel"),
        pytest.param("sep=;\n" + EUROPEAN, id="sep-line"),
        pytest.param("Sales;;;\n;;;\n" + EUROPEAN + ";;;\n\n", id="title-and-empty-rows"),
        pytest.param(CLEAN.replace("\n", ",,\n"), id="empty-columns"),
        pytest.param(CLEAN.replace("site,n", " site , n"), id="header-spaces"),
        pytest.param(CLEAN.replace(",", "\t").replace("\n", "\r"), id="tabs-and-cr"),
        pytest.param(gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()), id="gzip"),
        pytest.param(bz2.compress(CLEAN.encode()), id="bzip2"),
        pytest.param(pa.compress(CLEAN.encode(), "zstd", asbytes=True), id="zstd"),
    ],
)
@pytest.mark.parametrize("piped", [False, True], ids=["file", "pipe"])
def test_every_dialect_and_codec_gives_the_same_rows(hivize, hive, write_file, content, piped):
    name = write_file(content)
    stdin = (hivize.directory / name).read_bytes() if piped else b""
    hivize.convert("-" if piped else name, stdin=stdin, partition_by="SITE")
    assert pl.read_parquet(hive).rename(str.lower).to_dicts() == ROWS


@pytest.mark.parametrize("writer", ["polars", "duckdb", "pyarrow", "pandas"])
def test_csv_from_other_writers_round_trips(hivize, hive, writer):
    table = pa.table(
        {
            "text": ['a "b", c', "line\nbreak", None, "é\\"],
            "n": [2**63 - 1, -(2**63), 0, 1],
            "x": [0.1 + 0.2, 1e-300, None, 1e22],
            "flag": [True, False, None, True],
            "at": [dt.datetime(2020, 1, 2, 3, 4, 5, 678901), None, dt.datetime(1969, 1, 1), dt.datetime.max],
        }
    )
    path = hivize.directory / "in.csv"
    {
        "polars": lambda: pl.from_arrow(table).write_csv(path),
        "duckdb": lambda: duckdb.from_arrow(table).write_csv(str(path)),
        "pyarrow": lambda: pyarrow.csv.write_csv(table, path),
        "pandas": lambda: table.to_pandas().to_csv(path, index=False),
    }[writer]()
    hivize.convert(path)
    assert pl.read_parquet(hive).to_dicts() == table.to_pylist()


def test_codes_and_ambiguous_values_stay_text_with_a_note(hivize, hive, write_file):
    cells = ("00501", "+1555", "12345678901234567890", "03/04/2020", "1,234")
    summary = hivize.convert(write_file("zip;phone;id;day;amount\n" + ";".join(cells)))
    assert pl.read_parquet(hive).rows() == [cells]
    assert all(cell in " ".join(summary["notes"]) for cell in cells)


def test_a_late_leading_zero_makes_the_whole_column_text(hivize, hive, write_file):
    hivize.convert(write_file(LONG_PREFIX + '"a,\nb",00501\n'))
    table = pl.read_parquet(hive)
    assert table.height == 50_001
    assert (table["v"][0], table.row(-1)) == ("1", ("a,\nb", "00501"))


def test_a_schema_gives_types_and_formats(hivize, hive, write_file):
    schema = write_file(
        "name;datatype;format\nDay;date;dd/MM/yyyy\nprice;decimal(8,2);#.##0,00\n", "schema.csv"
    )
    hivize.convert(write_file("day;price\n03/04/2020;1.234\n"), schema=schema)
    assert pl.read_parquet(hive).rows() == [(dt.date(2020, 4, 3), Decimal("1234.00"))]


@pytest.mark.parametrize("delimiter", ";\t")
def test_a_decimal_comma_needs_no_format_unless_it_may_be_a_thousand(hivize, hive, write_file, delimiter):
    schema = write_file("name;datatype\nprice;decimal(8,2)\n", "schema.csv")
    assert "format" in hivize.expect_failure(
        write_file(f"k{delimiter}price\na{delimiter}1,230\n"), schema=schema
    )
    hivize.convert(write_file(f"k{delimiter}price\na{delimiter}2,40\nb{delimiter}3\n"), schema=schema)
    assert pl.read_parquet(hive)["price"].to_list() == [Decimal("2.40"), Decimal("3.00")]


def test_ambiguous_point_is_rejected_for_a_numeric_dataset_column(hivize, hive, write_file):
    hivize.convert(write_file("k;price\na;2,40\n"))
    message = hivize.expect_failure(write_file("k;price\nb;850\nc;1.234\n"), if_exists="merge")
    assert "line 3: '1.234' in column 'price' may be a thousand" in message
    hivize.convert(write_file("k;price\nb;0.5\nc;1.234\n"), if_exists="merge")
    assert pl.read_parquet(hive)["price"].to_list() == [2.4, 0.5, 1.234]


def test_invalid_date_is_rejected(hivize, write_file):
    schema = write_file("- {name: day, datatype: date, format: '%d/%m/%Y'}", "schema.yaml")
    message = hivize.expect_failure(write_file("day\n28/02/2021\n31/02/2021\n"), schema=schema)
    assert "in.csv, line 3: '31/02/2021'" in message


def test_digits_stay_text_for_a_text_dataset_column(hivize, hive, write_file):
    hivize.convert(write_file("k,code\na,A1\n"), partition_by="k")
    hivize.convert(write_file("k,code\nb,123\n"), partition_by="k")
    assert pl.read_parquet(hive)["code"].to_list() == ["A1", "123"]


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_other_encoding_requires_the_flag(hivize, hive, write_file, encoding):
    name = write_file("k,v\ncafé,1\n".encode(encoding))
    assert "--encoding" in hivize.expect_failure(name)
    hivize.convert(name, encoding=encoding)
    assert pl.read_parquet(hive).rows() == [("café", 1)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(LONG_PREFIX + "a\n", "line 50002: the row 'a' has 1 cell", id="ragged"),
        pytest.param(LONG_PREFIX + '"a,1\nb,2\n', "line 50002: a quote is never closed", id="open-quote"),
        pytest.param("k,v,K\n", "line 1: the header names the column 'K' twice", id="repeated-name"),
        pytest.param("a,1\nb,2\n", "add a header", id="no-header"),
        pytest.param(gzip.compress(LONG_PREFIX.encode())[:-20], "truncated", id="truncated"),
        pytest.param(lzma.compress(CLEAN.encode()), "xz", id="xz"),
        pytest.param("k\n" + "x" * 2**26 + "x\n", "line 2: the line is longer than 64", id="long-line"),
    ],
)
def test_malformed_text_is_rejected_with_its_cause(hivize, write_file, content, cause):
    message = hivize.expect_failure(write_file(content))
    assert "in.csv" in message and cause in message


def test_thousands_of_files_need_few_descriptors(hivize, hive, write_file):
    (hivize.directory / "many").mkdir()
    for n in range(5000):
        write_file(f"k,n\na,{n}\n", f"many/{n:04}.csv")
    hivize.run(
        *hivize.arguments("many", partition_by="k"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
    )
    assert pl.read_parquet(hive)["n"].to_list() == list(range(5000))
