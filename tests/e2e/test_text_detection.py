"""Header, delimiter and type detection: the right rows, or an error whose advice gives them."""

import datetime as dt
import re
import shlex

import polars as pl
import pyarrow.parquet as pq
import pytest

from project import Project

FLAG = re.compile(r"--no-header|--(?:columns|delimiter|null-values) (?:'[^']*'|[^\s;]*[^\s;,])")
ORDERS = "zip;day;price, EUR\n01067;03/04/2026;1.234,50\n80331;04/04/2026;2,40\n"


@pytest.fixture
def convert(hivize):
    """Converts text with the given flags. Returns the columns, and the notes as one string."""

    def convert(text, *flags):
        (hivize.directory / "in.csv").write_text(text, newline="")
        result = hivize.run("convert", "in.csv", hivize.hive, "--drop", *flags)
        (path,) = hivize.hive.glob("*.parquet")
        return pq.read_table(path).to_pydict(), result.stdout + result.stderr

    return convert


@pytest.fixture
def reject(hivize):
    """Expects a failure, and returns its message."""

    def reject(text, *flags, status=1):
        (hivize.directory / "in.csv").write_text(text, newline="")
        return hivize.run("convert", "in.csv", hivize.hive, "--drop", *flags, status=status).stderr

    return reject


def extract_flags(message):
    return [shlex.split(flag) for flag in FLAG.findall(message)]


@pytest.mark.parametrize(
    ("text", "names", "row_count"),
    [
        ("Orders, April\n\n" + ORDERS, ["zip", "day", "price, EUR"], 2),
        ("# Orders, April\n" + ORDERS, ["zip", "day", "price, EUR"], 2),
        ("Orders, April\n\nk,n\na,1\nb,2\n", ["k", "n"], 2),
        ("Orders,April,2026\n\nk,n\na,1\nb,2\n", ["k", "n"], 2),
        ("# exported,today\nk,n\na,1\n", ["k", "n"], 1),
        ("# made by a, b\nname,city\nann,oslo\n", ["name", "city"], 1),
        ("Orders; April\n\nk,n\na,1\nb,2\n", ["k", "n"], 2),
        ("Sales\n\nregion,2023,2024\nnorth,1,2\n", ["region", "2023", "2024"], 1),
        ("Sales\nregion,2023,2024\nnorth,1,2\n", ["region", "2023", "2024"], 1),
        ("Sales;;\nregion;2024;2023\nnorth;1;2\n", ["region", "2024", "2023"], 1),
        ("age,18-24,25%,Jan 2026\nx,1,2,3\n", ["age", "18-24", "25%", "Jan 2026"], 1),
        ("#id,n\na,1\n", ["#id", "n"], 1),
        ("#name,city\nann,oslo\n", ["#name", "city"], 1),
        ("k,n\n\na,NA\nb,2\n", ["k", "n"], 2),
        ("k,n\nunit,EUR\nb,2\n", ["k", "n"], 2),
        ("k;n\n\na;1,5\nb;2,5\n", ["k", "n"], 2),
        ("id,tags\n1,a;b\n2,c;d\n", ["id", "tags"], 2),
        ("name,tags\nann,a|b|c\nbob,c|d|e\n", ["name", "tags"], 2),
        ('"a;b","c"\n"d;e","f"\n', ["a;b", "c"], 1),
        ("k\x01v\na,b\x011\n", ["k", "v"], 1),
    ],
)
def test_header_and_delimiter_are_detected(convert, text, names, row_count):
    columns, _ = convert(text)
    assert list(columns) == names
    assert len(columns[names[0]]) == row_count


@pytest.mark.parametrize(
    ("text", "expected_by_flag"),
    [
        pytest.param(
            "a,b|c\nx,y|z\n",
            [{"a": ["x"], "b|c": ["y|z"]}, {"a,b": ["x,y"], "c": ["z"]}],
            id="two-delimiters",
        ),
        pytest.param(
            "Orders, April\nn;price, EUR\n10;2,40\n",
            [{"Orders": ["n;price", "10;2"], "April": [" EUR", "40"]}, {"n": [10], "price, EUR": [2.4]}],
            id="delimiter-in-title",
        ),
        pytest.param(
            "Orders,April\n\nk,n\na,1\n",
            [{"Orders": ["k", "a"], "April": ["n", "1"]}, {"k": ["a"], "n": [1]}],
            id="wide-title",
        ),
        pytest.param(
            "Staff,\nname,city\nann,oslo\n",
            [{"Staff": ["name", "ann"], "column_2": ["city", "oslo"]}, {"name": ["ann"], "city": ["oslo"]}],
            id="padded-title-above-text",
        ),
        pytest.param(
            "Staff\nname,city\nann,oslo\n",
            [{"name": ["ann"], "city": ["oslo"]}, {"Staff": ["name,city", "ann,oslo"]}],
            id="title-above-text",
        ),
        pytest.param(
            "Sales\n\nk,2020,2030\na,1,2\n",
            [
                {"column_1": ["k", "a"], "column_2": [2020, 1], "column_3": [2030, 2]},
                {"k": ["a"], "2020": [1], "2030": [2]},
            ],
            id="numbers-as-names",
        ),
        pytest.param("k,v,K\na,1,b\n", [{"k": ["a"], "v": [1], "K_2": ["b"]}], id="repeated-name"),
        pytest.param(
            "day;text;amount\n02.01.2026;Bakery;-4,50\nBalance;95,50\n",
            [{"day": ["02.01.2026", "Balance"], "text": ["Bakery", "95,50"], "amount": [-4.5, None]}],
            id="short-last-row",
        ),
    ],
)
def test_each_flag_in_an_error_resolves_it(convert, reject, text, expected_by_flag):
    flags = extract_flags(reject(text))
    assert [convert(text, *flag)[0] for flag in flags] == expected_by_flag


@pytest.mark.parametrize(
    "value", ["02.01.2026", "-1.004,50", "01067", "2 Jan 2026", "Jan 2, 2026", "$5", "12%", "10:30", "3/4/26"]
)
def test_first_row_with_a_value_in_any_locale_is_not_a_header(convert, reject, value):
    text = f"{value};Bakery;north\n{value};Dairy;south\n"
    assert "looks like data" in reject(text)
    assert "looks like data" in reject(text, "--columns", "a,b,c")
    assert convert(text, "--no-header")[0]["column_2"] == ["Bakery", "Dairy"]


@pytest.mark.parametrize("marker", ["NA", "N/A", "NULL", "\\N"])
def test_first_row_with_a_null_marker_above_numbers_is_not_a_header(convert, reject, marker):
    text = f"alice,{marker}\nbob,3\n"
    assert "looks like data" in reject(text)
    assert convert(text, "--no-header", "--null-values", marker)[0]["column_2"] == [None, 3]


def test_na_beside_other_names_is_a_name(convert):
    assert convert("game,NA,EU\na,1,2\n")[0] == {"game": ["a"], "NA": [1], "EU": [2]}


@pytest.mark.parametrize("flags", [("--columns", "id,n"), ("--sort-by", "id")])
def test_named_column_selects_the_header_directly_below_a_wide_title(convert, flags):
    assert convert("Report,April\nid,n\n1,2\n3,4\n", *flags)[0] == {"id": [1, 3], "n": [2, 4]}


def test_stage_errors_give_advice_that_needs_no_flag(hivize):
    project = Project(hivize)
    stage = 'hive.write source:"file://in.csv", target:d/t, schema:"file://schema.yaml"'
    project.save("schema.yaml", "n: int\n")
    project.save("in.csv", "k,n\na,NA\n")
    message = project.expect_failure(stage)
    assert "'NA'" in message
    assert "--null-values" not in message
    for encoding in ["latin1", "utf-16", "utf-16le"]:
        project.save("in.csv", "k,n\na,1\né,1\n".encode(encoding))
        assert "save it as UTF-8" in project.expect_failure(stage)


def test_columns_name_a_file_without_a_header(convert, reject):
    text = "alice,north\nbob,south\n"
    expected = {"name": ["alice", "bob"], "region": ["north", "south"]}
    assert convert(text, "--no-header", "--columns", "name,region")[0] == expected
    assert "--no-header" in reject(text, "--columns", "name,region")
    assert "--columns has 3 names" in reject(text, "--no-header", "--columns", "a,b,c")
    assert "line 3" in reject(text + "carl\n", "--no-header", "--columns", "name,region")


def test_columns_replace_the_names_of_a_header(convert):
    assert convert("k,n\na,1\n", "--columns", "key,count")[0] == {"key": ["a"], "count": [1]}


def test_schema_that_matches_no_column_is_rejected(hivize, reject):
    (hivize.directory / "schema.yaml").write_text("name: string\nregion: string\n")
    assert "--no-header" in reject("alice,north\nbob,south\n", "--schema", "schema.yaml")
    assert "--schema" in hivize.expect_failure({"k": [1]}, schema="schema.yaml")


@pytest.mark.parametrize(
    ("flag", "delimiter"),
    [(":", ":"), (" ", " "), ("tab", "\t"), ("\\t", "\t"), ("\\x01", "\1"), ("\\001", "\1")],
)
def test_delimiter_overrides_detection(convert, flag, delimiter):
    text = f"sep=,\na,b{delimiter}c\nx,y{delimiter}z\n"
    assert convert(text, "--delimiter", flag)[0] == {"a,b": ["x,y"], "c": ["z"]}


@pytest.mark.parametrize("flags", [("--delimiter", "::"), ("--delimiter", '"'), ("--columns", "a,A")])
def test_invalid_text_flag_is_a_usage_error(reject, flags):
    assert flags[0] in reject("k,n\na,1\n", *flags, status=2)


@pytest.mark.parametrize("cells", [["2E10", "4512"], ["3.1", "3.10"], ["1,2", "10,20"], ["1e2", "100"]])
@pytest.mark.parametrize("filler_count", [0, 50_000])
def test_cells_that_a_number_would_change_stay_text(convert, cells, filler_count):
    cells = cells[1:] * filler_count + cells
    columns, notes = convert("k\tv\n" + "".join(f"{'x' * 100}\t{cell}\n" for cell in cells))
    assert columns["v"] == cells
    assert "'v' is kept as text" in notes


@pytest.mark.parametrize(
    ("cells", "has_note"),
    [
        (["3.9", "3.10"], True),
        (["2.40", "8.95"], False),
        (["1.0", "2.25", "1e-05"], False),
        (["1", "2.5"], False),
        (["3", "3.0", "4.50", "0", "0.00", "30", "30.00"], True),
    ],
)
def test_distinct_numbers_are_doubles_with_a_note_if_their_formats_differ(convert, cells, has_note):
    columns, notes = convert("k,v\n" + "".join(f"a,{cell}\n" for cell in cells))
    assert columns["v"] == [float(cell) for cell in cells]
    assert ("mixes number formats" in notes) == has_note


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('n,s\n1,""\n2,\n', {"n": [1, 2], "s": ["", None]}),
        ('"n","s"\n1,""\n2,\n3,"x"\n', {"n": [1, 2, 3], "s": ["", None, "x"]}),
        ('"n","s"\n"1",""\n"2","x"\n', {"n": [1, 2], "s": [None, "x"]}),
        ('k,n\na,""\nb,2\n', {"k": ["a", "b"], "n": [None, 2]}),
    ],
)
def test_quoted_empty_cell_is_empty_text_where_the_file_distinguishes_null(convert, text, expected):
    assert convert(text)[0] == expected


def test_suggested_null_values_type_the_columns(hivize, convert, reject):
    text = 'n,day,code\nNA,2026-01-02,"NA"\n2,\\N,x\nNA,\\N,NA\n3,,y\n'
    columns, notes = convert(text)
    assert columns["n"] == ["NA", "2", "NA", "3"]
    assert convert(text, *extract_flags(notes)[0])[0] == {
        "n": [None, 2, None, 3],
        "day": [dt.date(2026, 1, 2), None, None, None],
        "code": ["NA", "x", None, "y"],
    }
    (hivize.directory / "schema.yaml").write_text("n: int\n")
    (flag,) = extract_flags(reject(text, "--schema", "schema.yaml"))
    assert convert(text, "--schema", "schema.yaml", *flag)[0]["n"] == [None, 2, None, 3]


@pytest.mark.parametrize("time", ["03:04:05 UTC", "03:04:05.000 GMT", "04:04:05 +0100"])
def test_zone_after_a_space_is_read(convert, time):
    assert convert(f"k,at\na,2026-01-02 {time}\n")[0]["at"] == [
        dt.datetime(2026, 1, 2, 3, 4, 5, tzinfo=dt.UTC)
    ]


@pytest.mark.parametrize(
    "pattern", ["%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y", "%-d %b %Y", "%B %-d, %Y", "%d-%b-%Y"]
)
def test_dates_in_another_format_are_dates(convert, pattern):
    days = [dt.date(2026, 2, 5), dt.date(2024, 2, 29), dt.date(1969, 12, 1)]
    assert convert("k;day\n" + "".join(f"a;{day:{pattern}}\n" for day in days))[0]["day"] == days


@pytest.mark.parametrize(
    "cells",
    [
        ["03/04/2026", "04/04/2026"],
        ["13/04/2026", "04/13/2026"],
        ["31/02/2026", "13/01/2026"],
        ["2026.1.5", "2026.1.13"],
        ["about 2", "3", "4"],
        ["2.5 kg", "3 kg"],
    ],
)
def test_text_column_that_looks_typed_gets_a_note(convert, cells):
    columns, notes = convert("k,v\n" + "".join(f"a,{cell}\n" for cell in cells))
    assert columns["v"] == cells
    assert "'v' is kept as text" in notes


TEXTS = [None, "", " ", "a", "b", "x;y", "x|y", "x\ty", "x,y", "# x", 'x"\ny', "NA"]


@pytest.mark.parametrize(
    "columns",
    [
        {"a": [None]},
        {"a": [None, 1, None]},
        {"a": [*TEXTS, None]},
        {"a": ["x;y", "z;w"]},
        {"a": [None, "x", None], "n": [None, 1, None]},
        {"a": ["", None, ""], "n": [1, None, None]},
        {"2026": [1], "a;b": ["x"], "#": [2]},
        {"a": [a for a in TEXTS for _ in TEXTS], "b": TEXTS * len(TEXTS)},
    ],
    ids=["null", "numbers", "texts", "delimiters", "null-rows", "empty-text", "names", "pairs"],
)
def test_csv_from_sql_round_trips(hivize, hive, columns):
    def format_literal(value):
        return "null" if value is None else repr(value)

    rows = ",".join(f"({','.join(map(format_literal, row))})" for row in zip(*columns.values(), strict=True))
    names = ",".join(f"`{name}`" for name in columns)
    printed = hivize.run("sql", f"select * from (values {rows}) t({names})").stdout
    hivize.convert("-", stdin=printed.encode())
    assert pl.read_parquet(hive).to_dict(as_series=False) == columns


def test_a_row_of_nulls_is_printed_exactly_and_an_empty_line_is_not_one(hivize, hive):
    printed = hivize.run("sql", "select 'x' a, 1 b union all select null, null").stdout
    assert printed == '"a","b"\nx,1\n,\n'
    hivize.convert("-", stdin=(printed + "\n" * 3_000_000).encode())
    assert pl.read_parquet(hive).rows() == [("x", 1), (None, None)]
