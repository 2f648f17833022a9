"""Paths that are not plain local datasets: URLs, table formats, mixed directories and skipped files."""

import json

import pytest

from disk import read_values
from driver import make_kv_table
from project import Project

DATA_FILE = "table/k=a/part-0.parquet"
# For each format: its data file, its marker, and the expected part of the error message.
TABLE_FORMATS = {
    "delta": (DATA_FILE, "table/_delta_log/00000000000000000000.json", "a Delta table"),
    "hudi": (DATA_FILE, "table/.hoodie/hoodie.properties", "a Hudi table"),
    "streaming": (DATA_FILE, "table/_spark_metadata/0", "a Spark streaming sink"),
    "iceberg": ("table/data/k=a/0.parquet", "table/metadata/v2.metadata.json", "an Iceberg table"),
    "iceberg catalog": (DATA_FILE, "table/metadata/00002-9c1e.gz.metadata.json", "an Iceberg table"),
    "acid base": ("table/k=a/base_0000005_v0000021/0.parquet", None, "a Hive ACID table"),
    "acid delta": ("table/delta_0000006_0000007_0000/0.parquet", None, "a Hive ACID table"),
    "acid unpadded": ("table/k=a/delta_2_2/0.parquet", None, "a Hive ACID table"),
    "acid compacted": ("table/k=a/delta_6_7/0.parquet", None, "a Hive ACID table"),
    "acid bucket": ("table/k=a/base_12/bucket_00000", None, "a Hive ACID table"),
    "databricks": ("table/k=a/part-00000-tid-71-c000.parquet", "table/k=a/_started_71", "_committed_71"),
}


@pytest.fixture
def project(hivize):
    return Project(hivize)


@pytest.fixture(params=TABLE_FORMATS)
def table(request, project):
    """Creates `table/`, and returns its data file and the expected error message."""
    data_file, marker, message = TABLE_FORMATS[request.param]
    if marker:
        project.save(marker, "{}")
    return project.hivize.save(make_kv_table(("a", 1)), data_file), message


def list_tree(directory):
    return sorted(directory.rglob("*"))


def test_no_path_into_a_table_is_a_source(hivize, table):
    data_file, message = table
    (hivize.directory / "link").symlink_to(data_file.parent)
    for source in ("table", "table/**/*", data_file.parent, data_file, "link"):
        assert message in hivize.expect_failure(source), source
    assert message in hivize.run("convert-to-hive", "table", hivize.hive, status=1).stderr


def test_a_table_is_not_a_dataset(hivize, table):
    data_file, message = table
    source = hivize.save({"path": ["/data/a/x"], "tld": ["a"], "k": ["b"]}, "scan-2026-01-15.parquet")
    before = list_tree(hivize.directory / "table")
    for dataset in ("table", data_file.parent):
        for arguments in (
            ["convert", source, dataset, "--partition-by", "k"],
            ["convert", source, dataset, "--drop"],
            ["convert-to-hive", source, dataset],
            ["verify", dataset],
            ["churn", dataset],
            ["report", dataset, "--json"],
            ["sql", f"create external table t location '{dataset}'"],
        ):
            assert message in hivize.run(*arguments, status=1).stderr, arguments
    assert list_tree(hivize.directory / "table") == before


@pytest.mark.parametrize("table", ["delta", "iceberg"], indirect=True)
def test_nothing_is_written_below_a_table(hivize, project, table):
    _, message = table
    hivize.save({"path": ["/data/a/x"]}, "scans/tld=a/acq=2026-01-15/0.parquet")
    before = list_tree(hivize.directory / "table")
    assert message in hivize.expect_failure(make_kv_table(("a", 1)), hive=hivize.directory / "table/new")
    assert message in hivize.expect_failure(make_kv_table(("a", 1)), spill_dir="table/spill")
    assert message in hivize.run("report", "scans", "-o", "table/report.html", status=1).stderr
    assert message in project.expect_failure('hive.write source:"file://table/**/*.parquet", target:"db/t"')
    assert list_tree(hivize.directory / "table") == before


def test_similar_names_are_plain_directories(hivize, hive, project):
    names = ["base_2024", "base_20240101", "delta_2023_2024", "delta_01_01", "metadata", "data"]
    for index, name in enumerate(names):
        hivize.save({"v": [index]}, f"in/{name}/0.parquet")
    project.save("in/metadata/survey.metadata.json", "{}")
    project.save("in/_started_at", "")
    hivize.convert("in", sort_by="v")
    assert read_values(hive) == {".": list(range(len(names)))}


def test_a_databricks_commit_is_read_once_its_removed_files_are_gone(hivize, hive, project):
    removed_file = hivize.save({"v": [1]}, "in/part-00000-tid-1-c000.parquet")
    hivize.save({"v": [2]}, "in/part-00000-tid-2-c000.parquet")
    project.save("in/_started_2", "")
    project.save("in/_committed_2", json.dumps({"added": [], "removed": [removed_file.name]}))
    assert "VACUUM" in hivize.expect_failure("in")
    removed_file.unlink()
    hivize.convert("in")
    assert read_values(hive) == {".": [2]}


def test_a_directory_of_mixed_formats_is_rejected(hivize, hive, project):
    hivize.save({"v": [1]}, "in/k=a/0.parquet")
    project.save("in/partition_info.csv", "v\n2\n")
    for source in ("in", "in/*"):
        message = hivize.expect_failure(source)
        assert "mixes formats" in message
        assert "partition_info.csv" in message
    hivize.convert("in/**/*.parquet")
    assert read_values(hive) == {".": [1]}


@pytest.mark.parametrize("source", ["in", "in/*.csv"])
def test_a_hidden_data_file_is_named(hivize, project, source):
    for name in ("a.csv", "_2024.csv", "._a.csv", "_SUCCESS", ".a.csv.crc", "_temporary/b.csv"):
        project.save(f"in/{name}", "v\n1\n")
    summary = hivize.convert(source)
    assert summary["rows"] == 1
    assert [note.split(":")[0] for note in summary["notes"]] == ["skipped in/_2024.csv"]


def test_every_skipped_path_with_data_is_named(hivize, project):
    for name in ("a.csv", "README", "b.orc", "c.jsonl.gz", "_old/2023/d.csv", ".e.csv", ".git/HEAD"):
        project.save(f"in/{name}", "v\n1\n")
    notes = " ".join(hivize.convert("in")["notes"])
    assert "in/.e.csv, in/_old:" in notes
    assert "in/b.orc, in/c.jsonl.gz:" in notes


@pytest.mark.parametrize("url", ["s3://bucket/t", "s3:/bucket/t", "git+ssh://host/t"])
def test_a_url_is_rejected_wherever_a_path_is_taken(hivize, hive, project, url):
    source = hivize.save({"path": ["/data/a/x"], "tld": ["a"]}, "scan-2026-01-15.parquet")
    hivize.run("convert-to-hive", source, "scans")
    before = list_tree(hivize.directory)
    for arguments in (
        ["convert", source, url],
        ["convert", url, hive],
        ["convert", source, hive, "--spill-dir", url],
        ["convert", source, hive, "--schema", url],
        ["convert-to-hive", source, url],
        ["convert-to-hive", source, url, "--dry-run"],
        ["convert-to-hive", url, hive],
        ["convert-to-hive", source, hive, "--tld", url],
        ["convert-to-hive", source, hive, "--dry-run", "--slurm-log-dir", url],
        ["verify", url],
        ["status", url],
        ["churn", url],
        ["report", url, "--json"],
        ["report", "scans", "-o", url],
        ["report", "scans", "--json", "--spill-dir", url],
        ["setup", "--config", url],
        ["run", url],
    ):
        assert "unsupported URL scheme" in hivize.run(*arguments, status=2).stderr, arguments
    assert list_tree(hivize.directory) == before


def test_a_url_is_not_a_warehouse(hivize, project):
    project.configure(hive={"clusters": {"local": {"warehouse": "s3://bucket/warehouse"}}})
    assert "unsupported URL scheme" in hivize.run("sql", "create table t (n int)", status=2).stderr


def test_a_local_directory_may_end_in_a_colon(hivize):
    hivize.convert({"v": [1]}, hive="./run:/t")
    assert hivize.convert("run:/t")["rows"] == 1
