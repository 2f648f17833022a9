"""Reading and writing tabs: first for both kinds of workbook, and then for CSV directories."""

import os
import stat

import pytest

from runners import COMPLETED, CsvRunner, make_job, make_query_stages

COPY = 'gsheet.write source:"in", target:"out"'


@pytest.fixture
def csv_runner(hivize):
    return CsvRunner(hivize)


def run_copy_job(runner, stage=COPY):
    runner.set_jobs(make_job("copy", stage))
    runner.run()


def test_titles_and_blank_rows_are_skipped_and_short_rows_padded(runner):
    rows = [
        ["Sales", "", ""],
        [],
        [" zip ", "town", "note"],
        ["00501"],
        [],
        ["", "Köln", "a\nb"],
        ["1", "2", "3"],
    ]
    runner.write_tab("In", rows)
    run_copy_job(runner)
    runner.assert_tab_equals(
        "out", [["zip", "town", "note"], ["00501", "", ""], ["", "Köln", "a\nb"], ["1", "2", "3"]]
    )


def test_duplicate_column_name_is_reported(runner):
    runner.write_tab("in", [["a", "b", "A"], ["x", "y", "z"]])
    assert "'A' twice, again in C1" in runner.run_failing_job(COPY)


def test_blank_or_header_only_tab_changes_no_table(runner):
    runner.write_tab("in", [["a"], ["x"]])
    runner.write_tab("blank", [])
    runner.write_tab("header", [["b"]])
    loads = [f"hive.write source:{tab}, target:d/t, drop:true" for tab in ("in", "blank", "header")]
    runner.set_jobs(make_job("j", *loads, "gsheet.write source:d/t, target:out"))
    runner.run()
    runner.assert_tab_equals("out", [["a"], ["x"]])


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"gsheet": {"max_cells": 5}}, "max_cells"), ({"hadoop": {"read_limit": 20}}, "read_limit")],
)
def test_exceeding_a_limit_leaves_the_target_unchanged(runner, settings, message):
    runner.configure(**settings)
    runner.write_tab("out", [["old"]])
    query = "select n, repeat('x', 100) as text from (select explode(array(1, 2, 3)) as n) t"
    assert message in runner.run_failing_job(*make_query_stages(query, "out"))
    runner.assert_tab_equals("out", [["old"]])


def test_try_workbook_leaves_the_workbook_unchanged(runner):
    runner.write_tab("in", [["a"]])
    steps = runner.hivize.run("try-book", runner.name).stdout
    assert "ok: wrote 30,000 rows and read them back\n" in steps and runner.list_tabs() == ["in"]


def format_csv(rows, delimiter=",", end="\r\n", start="", pad=0, quote_all=False):
    def format_cell(cell):
        needs_quotes = quote_all or any(mark in cell for mark in (delimiter, '"', "\n"))
        return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell

    width = max(map(len, rows)) + pad
    lines = [delimiter.join(map(format_cell, row + [""] * (width - len(row)))) for row in rows]
    return (start + end.join(lines) + end).encode()


EXCEL_DIALECTS = {
    "CSV UTF-8": {"start": "\ufeff"},
    "semicolons": {"start": "\ufeff", "delimiter": ";"},
    "a stated separator": {"start": "sep=;\r\n", "delimiter": ";"},
    "tabs": {"delimiter": "\t"},
    "Macintosh": {"end": "\r"},
    "empty columns": {"pad": 2},
    "all quoted": {"quote_all": True},
}


@pytest.mark.parametrize("dialect", EXCEL_DIALECTS)
def test_tabs_saved_from_excel_are_read_and_edited_in_their_dialect(csv_runner, dialect):
    is_german = EXCEL_DIALECTS[dialect].get("delimiter") == ";"
    stages = ['hive.write source:"in", schema:"types", target:"d/t"', 'hive.run source:"q.hql"']
    stages += ['gsheet.write source:"stage2",\ntarget:"out"']

    def make_jobs_tab(active, status):
        header = ["Status", "NAME ", "Notes", "Trigger", "Active", "Stage 1", "Stage 2", "Stage 3"]
        return [["Nightly jobs"], [], header, [], [status, "größe", "a;b, c", "Once", active, *stages], []]

    tabs = {
        "Jobs": make_jobs_tab("WAHR" if is_german else "TRUE", ""),
        "in": [["zip", "price"], ["00501", "1,5" if is_german else "1.5"], ["00502", "2"], [], []],
        "types": [["name", "datatype"], ["price", "decimal(4,2)"]],
        "q.hql": [['select max(zip) as zip, sum(price) as total, "a" as a'], [], ["from d.t;"]],
    }
    extension = ".tsv" if dialect == "tabs" else ".CSV"
    for name, rows in tabs.items():
        (csv_runner.directory / (name + extension)).write_bytes(format_csv(rows, **EXCEL_DIALECTS[dialect]))
    csv_runner.run()
    csv_runner.assert_tab_equals("out", [["zip", "total", "a"], ["00502", "3.50", "a"]])
    saved = (csv_runner.directory / f"Jobs{extension}").read_bytes()
    if dialect == "all quoted":
        saved = saved.replace(COMPLETED.encode(), f'"{COMPLETED}"'.encode()).replace(b"FALSE", b'"FALSE"')
    assert saved == format_csv(make_jobs_tab("FALSE", COMPLETED), **EXCEL_DIALECTS[dialect])


def test_declared_format_parses_numbers(csv_runner):
    (csv_runner.directory / "in.csv").write_text("a;b;c\n1,234;1,5;1,5\n1,5;2;2\n")
    csv_runner.write_tab(
        "types", [["name", "datatype", "format"], ["a", "double", "#.##0,00"], ["b", "string", ""]]
    )
    load = "hive.write source:in, schema:types, target:d/t"
    csv_runner.set_jobs(make_job("j", load, "gsheet.write source:d/t, target:out"))
    csv_runner.run()
    csv_runner.assert_tab_equals("out", [["a", "b", "c"], [1.234, "1,5", "1,5"], [1.5, "2", "2"]])


def test_hand_written_files_are_read(csv_runner):
    csv_runner.write_tab("in", [["a"], ["x"]])
    (csv_runner.directory / "q.hql.csv").write_text('select 1 as a,\n  "x" as b, -- a remark\n  2 as c;')
    (csv_runner.directory / "jobs.csv").write_text(
        "name,active,trigger,stage1,stage2,status\n"
        'short,yes,once,hive.run source:"q.hql"\n'
        'unquoted,yes,once,hive.run hql:"select 1",gsheet.write source:stage1, target:a, retries:1\n'
        'full,yes,once,hive.run source:q.hql,"gsheet.write source:stage1, target:out"'
    )
    csv_runner.run(status=1)
    csv_runner.assert_tab_equals("out", [["a", "b", "c"], [1, "x", 2]])
    assert csv_runner.read_status("short") == csv_runner.read_status("full") == COMPLETED
    assert "put quotes around each stage" in csv_runner.read_status("unquoted")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\nKöln,1\n".encode("cp1252"), 'save it as "CSV UTF-8"'),
        ("a,b\n1,2\n".encode("utf-16"), 'save it as "CSV UTF-8"'),
        (b"a,b\nx,1\ny,#REF!\n", "cell B3 shows the error #REF!"),
        (b"a,b\nx,1\ny,2,3\nz,4\n", "row 3 has more cells"),
        (b'a,b\nx,1\n"y,2\n', "line 3: a quote is never closed"),
    ],
)
def test_malformed_file_is_rejected(csv_runner, content, message):
    (csv_runner.directory / "in.csv").write_bytes(content)
    assert message in csv_runner.run_failing_job(COPY)


def test_tab_in_a_sibling_workbook_keeps_its_file_type_and_mode(csv_runner, hivize):
    other = CsvRunner(hivize, "other")
    target = other.directory / "Out.tsv"
    target.write_text("old")
    target.chmod(0o640)
    csv_runner.write_tab("in", [["a", "b"], ["x", "y"]])
    run_copy_job(csv_runner, 'gsheet.write source:"in", target:"other/out"')
    assert target.read_text() == "a\tb\nx\ty\n" and os.listdir(other.directory) == ["Out.tsv"]
    assert stat.S_IMODE(target.stat().st_mode) == 0o640

    other.write_tab("out", [["a"]])
    assert "remove one" in csv_runner.run_failing_job('gsheet.write source:"in", target:"other/out"')
