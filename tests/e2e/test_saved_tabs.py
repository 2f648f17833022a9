"""Tabs and files that could be misread: each gives the right rows, or an error that names the cause."""

import re

import pytest

from project import Project

SOURCE_PATTERNS = ["file://book/{}.{}", "gsheet://book/{}"]


@pytest.fixture
def project(hivize):
    return Project(hivize)


def prepare_load_stage(project, source_pattern, text, extension="csv", schema=None):
    project.save(f"book/in.{extension}", text)
    stage = f'hive.write source:"{source_pattern.format("in", extension)}", target:d.t'
    if schema:
        project.save("schema.csv", f"name,datatype,format\n{schema}\n")
        stage += ', schema:"file://schema.csv"'
    return stage


@pytest.mark.parametrize("source_pattern", SOURCE_PATTERNS)
@pytest.mark.parametrize(
    ("text", "extension", "expected"),
    [
        (
            "at\nMain Street, Oslo\nHigh Street, 12\n",
            "tsv",
            [{"at": "Main Street, Oslo"}, {"at": "High Street, 12"}],
        ),
        ("region,2023,2024\nn,1,2\n", "csv", [{"region": "n", "2023": "1", "2024": "2"}]),
        ("Sales,,\n,,\nregion,2023,2024\nn,1,2\n", "csv", [{"region": "n", "2023": "1", "2024": "2"}]),
        (
            "ort;name, lang\nA;x,y\nC;v,w\n",
            "csv",
            [{"ort": "A", "name, lang": "x,y"}, {"ort": "C", "name, lang": "v,w"}],
        ),
    ],
)
def test_header_and_delimiter_are_detected(project, source_pattern, text, extension, expected):
    project.stage(prepare_load_stage(project, source_pattern, text, extension))
    assert project.records("select * from d.t") == expected


@pytest.mark.parametrize("source_pattern", SOURCE_PATTERNS)
@pytest.mark.parametrize(
    ("text", "schema", "message"),
    [
        ("name\nAnn\nBob\n\nSmith, John\nDoe, Jane\n", None, "header"),
        ("at\nMain Street, Oslo\nHigh Street, 12\n", None, "header"),
        ("Orders,April\n\nk,n\na,1\n", None, "remove the title"),
        ("a,b|c\nx,y|z\n", None, "add a first line 'sep=,' or 'sep=|'"),
        ("a;b\nx;#BEZUG!\n", None, "#BEZUG!"),
        ("a;b\nx;1.234\ny;850\n", "b,double,", "'1.234' in column 'b' may be a thousand"),
        ("a;b\nx;12.000\n", "b,int,", "may be a thousand"),
    ],
)
def test_ambiguous_input_is_rejected(project, source_pattern, text, schema, message):
    assert message in project.expect_failure(prepare_load_stage(project, source_pattern, text, schema=schema))


@pytest.mark.parametrize("source_pattern", SOURCE_PATTERNS)
@pytest.mark.parametrize(("other", "number_format", "first"), [("1.5", "", 1.234), ("850", "#.##0", 1234)])
def test_another_value_or_a_format_disambiguates_a_point(
    project, source_pattern, other, number_format, first
):
    project.stage(
        prepare_load_stage(
            project, source_pattern, f"a;b\nx;1.234\ny;{other}\n", schema=f"b,double,{number_format}"
        )
    )
    assert project.rows("select b from d.t where a = 'x'") == [(first,)]


@pytest.mark.parametrize("source_pattern", SOURCE_PATTERNS)
def test_point_is_ambiguous_when_the_existing_table_gives_the_type(project, source_pattern):
    project.stage(prepare_load_stage(project, source_pattern, "a;b\nx;1.5\n", schema="b,double,"))
    message = project.expect_failure(prepare_load_stage(project, source_pattern, "a;b\n1.234;850\ny;1.234\n"))
    assert "data row 2: '1.234' in column 'b' may be a thousand" in message
    assert project.rows("select * from d.t") == [("x", 1.5)]


@pytest.mark.parametrize("source_pattern", SOURCE_PATTERNS)
def test_decimal_comma_needs_no_format(project, source_pattern):
    project.stage(prepare_load_stage(project, source_pattern, "a;b\nx;2,40\n", schema="b,double,"))
    assert project.rows("select * from d.t") == [("x", 2.4)]
    project.stage(prepare_load_stage(project, source_pattern, "a;b\nx;1,234\ny;0,5\n"))
    assert project.rows("select * from d.t order by a") == [("x", 1.234), ("y", 0.5)]


@pytest.mark.parametrize("source_pattern", SOURCE_PATTERNS)
@pytest.mark.parametrize("delimiter", ";\t")
def test_string_column_keeps_its_commas(project, source_pattern, delimiter):
    project.stage(
        prepare_load_stage(project, source_pattern, "a;b\nx;1,2\ny;10,20\n".replace(";", delimiter))
    )
    assert project.rows("select b from d.t order by a") == [("1,2",), ("10,20",)]


def test_text_written_to_a_tsv_tab_stays_text(project):
    project.save("book/out.tsv", "a\tb\nold\t1\n")
    project.stage(
        "hive.run hql:\"select 'x' a, '1,2' b, '@x' c\"",
        "gsheet.write source:stage1, target:book/out",
        'hive.write source:"gsheet://book/out", target:d.t',
    )
    assert project.rows("select * from d.t") == [("x", "1,2", "@x")]


@pytest.mark.parametrize("script", ["select\n'@d' as d\n", "select,\r\n,'@d' as d\r\n"])
def test_script_lines_may_be_indented_and_start_with_a_quote(project, script):
    project.save("book/query.hql.csv", script)
    project.stage('hive.write source:"gsheet://book/query.hql", target:d.t, params:{d: x}')
    assert project.rows("select * from d.t") == [("x",)]


@pytest.mark.parametrize("source_pattern", SOURCE_PATTERNS)
def test_skipped_titles_and_unused_schema_columns_are_reported(project, source_pattern):
    stage = prepare_load_stage(
        project, source_pattern, "Sales,\nin March,\n,\nitem,n\npen,1\n", schema="n,int,\nregion,string,"
    )
    printed = project.hivize.run("stage", stage).stdout
    assert re.search(r"stage1: skipped 2 \w+ above the header of .*book/in", printed)
    assert "stage1: the schema has columns that the source lacks: 'region'\n" in printed
    assert (
        project.stage(prepare_load_stage(project, source_pattern, "item,n\npen,1\n", schema="n,int,"))[0][
            "notes"
        ]
        == []
    )


@pytest.mark.parametrize(
    "schema",
    [
        'name,datatype,format\nn,decimal(5,2),"0,00"\n',
        "Types;;\n\nName;Datatype;Format\nn;decimal(5,2);0,00\n",
    ],
)
@pytest.mark.parametrize("source_pattern", SOURCE_PATTERNS)
def test_schema_tab_and_schema_file_are_equivalent(project, source_pattern, schema):
    project.save("book/types.csv", schema)
    project.stage(
        prepare_load_stage(project, source_pattern, "a;n\nx;1,5\n")
        + f', schema:"{source_pattern.format("types", "csv")}"'
    )
    assert project.rows("select cast(n as string) from d.t") == [("1.50",)]


def test_date_in_another_format_requires_a_declared_format(project):
    assert "or a format" in project.expect_failure(
        prepare_load_stage(project, SOURCE_PATTERNS[1], "day\n03.01.2024\n", schema="day,date,")
    )
