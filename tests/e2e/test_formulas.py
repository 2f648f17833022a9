"""No cell of a CSV file that is meant for a spreadsheet is a formula, and piped CSV is exact."""

import csv
import io

import pytest

from inventories import Inventories, make_inventory
from project import Project

FORMULAS = ["=1+1", "-E1+E2", "-E1", "-1-1", "+A1", "@SUM(A1)", " =1+1", "\n=1+1", "\uff1d1+1", "'-E1"]
PLAIN_VALUES = ["-5", "-1.5E-7", "-.5", "-", "--", "a=b", "it's", "a;=1+1"]


def parse_csv(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def test_tab_escapes_formulas_and_reads_back_unchanged(hivize):
    project = Project(hivize)
    texts = FORMULAS + PLAIN_VALUES
    numbers = [float("-inf"), *[-5.5] * (len(texts) - 1)]
    hivize.save({"-e1": texts, "number": numbers}, "in.parquet")
    (project.directory / "book").mkdir()

    project.stage(
        'gsheet.write source:"file://in.parquet", target:book/out', "hive.write source:stage1, target:d/t"
    )

    header, *rows = project.tab("book/out")
    assert header == ["'-e1", "number"]
    assert [row[0] for row in rows] == ["'" + text for text in FORMULAS] + PLAIN_VALUES
    assert [row[1] for row in rows[:2]] == ["'-Infinity", "-5.5"]
    assert [row["-e1"] for row in project.records("select * from d.t")] == texts
    assert [row[0] for row in parse_csv(hivize.run("sql", "select * from d.t").stdout)] == ["-e1", *texts]


@pytest.fixture
def run_churn(hivize):
    """Runs `churn` on two scans. The tld `=1+1` loses a file, and so does one whose name has a semicolon."""
    rows = make_inventory({"=1+1": 2, "a;=2": 2})
    for acq, scan in [("2026-01-15", rows), ("2026-01-16", rows.sort_by("tld").slice(1, 2))]:
        Inventories(hivize).convert(scan, acq=acq)
    return lambda *flags: hivize.run("churn", hivize.hive, *flags).stdout


@pytest.mark.parametrize("flags", [[], ["--files"]])
def test_churn_escapes_formulas_only_in_a_file(hivize, run_churn, flags):
    piped = parse_csv(run_churn(*flags))
    assert {row[0] for row in piped[1:]} == {"=1+1", "a;=2"}
    assert parse_csv(run_churn(*flags, "-o", "/dev/stdout")) == piped

    run_churn(*flags, "-o", "changes.csv")

    saved = (hivize.directory / "changes.csv").read_text()
    assert parse_csv(saved) == [["'=1+1" if cell == "=1+1" else cell for cell in row] for row in piped]
    assert '\n"a;=2",' in saved
