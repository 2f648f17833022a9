"""Queries on stored tables do not depend on Parquet statistics that are truncated or exclude NaN."""

import math
import operator

import pyarrow as pa
import pytest

from project import Project

STRINGS = ["2024-01-05", "2024-03-17", None, "2024-03-01", "2024-03-18", "aaaaaaaé"]
DOUBLES = [1.0, math.nan, None, 5.0, 7.0, 9.0]
COMPARISONS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}


@pytest.fixture(params=["managed", "external"])
def project(request, hivize):
    """Has the table `d.t`, in files written by hivize or by pyarrow."""
    project = Project(hivize)
    columns = {"s": STRINGS, "x": DOUBLES, "nested": pa.array([{"x": value} for value in DOUBLES])}
    path = hivize.save(columns, "input/rows.parquet", row_group_size=3)
    if request.param == "managed":
        project.stage(f'hive.write source:"file://{path}", target:d/t')
    else:
        project.rows(f"create database d; create external table d.t location '{path.parent}'")
    return project


def test_min_and_max_are_exact(project):
    assert project.rows("select min(s), max(s) from d.t") == [("2024-01-05", "aaaaaaaé")]
    assert project.rows("select cast(max(x) as string) from d.t") == [("NaN",)]
    script = "create table dates as select s from d.t where s like '2%'; select max(s) from dates"
    assert project.rows(script) == [("2024-03-18",)]


@pytest.mark.parametrize("column", ["x", "nested.x"])
def test_filters_and_joins_order_nan_above_all_numbers(project, column):
    numbers = [math.inf if math.isnan(value) else value for value in DOUBLES if value is not None]
    expected = {
        f"where {column} {symbol} {bound}D": sum(compare(number, bound) for number in numbers)
        for symbol, compare in COMPARISONS.items()
        for bound in (1, 9)
    }
    expected[f"join (select explode(array(cast('NaN' as double))) as y) n on {column} = y"] = 1
    query = " union all ".join(f'select "{clause}", count(*) from d.t {clause}' for clause in expected)
    assert dict(project.rows(query)) == expected


def test_top_n_uses_whole_values(project):
    assert project.rows("select s from d.t order by s desc limit 2") == [("aaaaaaaé",), ("2024-03-18",)]
    assert project.rows("select cast(x as string) as text from d.t order by x desc limit 1") == [("NaN",)]
