"""convert-to-hive on policy logs. policy_log_test.cc covers the details of each dialect."""

import gzip
import os
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pytest

from disk import list_files, read_partitions
from driver import wait_for_exit
from inventories import DATE, Inventories
from scans import run_json_command

FLAGS = {"root": "/data", "acq": DATE}
NO_TLD = "__HIVE_DEFAULT_PARTITION__"
# More lines than the sample or one split contains.
LINE_COUNT = 60_000


@pytest.fixture
def logs(hivize):
    return Inventories(hivize)


@pytest.fixture
def save(hivize):
    def write(content, name="scan.list"):
        path = hivize.directory / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def format_escaped_line(inode, path, **show):
    pairs = "".join(f"|{key}={value}" for key, value in show.items()) + "|"
    return f"{inode} 65537 0  {quote(pairs, safe='')} -- {quote(path)}\n"


def make_large_log():
    return [
        format_escaped_line(n, f"/data/t{n % 3}/{'x' * 120}/{LINE_COUNT - n:06}", size=n)
        for n in range(LINE_COUNT)
    ]


def read_rows_by_tld(hive):
    return {
        partition.split("/")[0].removeprefix("tld="): rows.to_pylist()
        for partition, rows in read_partitions(hive).items()
    }


def test_key_that_ends_in_path_keeps_its_value(logs, save):
    fullpaths = {"/data/a/b": "/data/a/b", "/data/a/c": "/data/a/c/d", "/data/a/e|f": "/data/a/e|f"}
    log = "".join(
        format_escaped_line(1, path, fullpath=fullpath, size=5) for path, fullpath in fullpaths.items()
    )
    logs.convert(save(log), **FLAGS)
    assert {row["path"]: row["fullpath"] for row in read_rows_by_tld(logs.hive)["a"]} == fullpaths


def test_every_reader_gets_the_decoded_and_typed_rows(logs, save, read):
    time = "2025-03-04 05:06:07.000008"
    log = format_escaped_line(2, b"/data/a/\xff 100%", size=5, pool="fast") + format_escaped_line(
        1, "/data/a/é+", mtime=time
    )
    assert logs.convert(save(log), **FLAGS)["rows"] == 2
    rows = read(logs.hive)
    assert rows.select(["path", "path_bytes", "inode", "size", "pool", "modify", "tld"]).to_pydict() == {
        "path": ["/data/a/%FF 100%", "/data/a/é+"],
        "path_bytes": [b"/data/a/\xff 100%", None],
        "inode": [2, 1],
        "size": [5, None],
        "pool": ["fast", None],
        "modify": [None, datetime.fromisoformat(time)],
        "tld": ["a", "a"],
    }


def test_a_real_positional_log(logs):
    if "HIVIZE_TEST_DATA" not in os.environ:
        pytest.skip("HIVIZE_TEST_DATA does not name the directory of sample files")
    log = Path(os.environ["HIVIZE_TEST_DATA"], "policy-logs/positional-escaped.list")
    summary = logs.convert(log, root="/gpfs/fs1/fileset1", acq=DATE)
    assert (summary["rows"], summary["leaves_written"]) == (25, 2)
    rows = read_rows_by_tld(logs.hive)
    assert [row["path"] for row in rows[NO_TLD]] == ["/gpfs/fs1/fileset1"]
    assert [row["nlink"] for row in rows["d0001"] if row["inode"] == 544774] == [2, 2]
    assert {
        "path": "/gpfs/fs1/fileset1/d0001/d0002/d0004/f0008.gguf",
        "path_bytes": None,
        "inode": 560134,
        "size": 2147483648,
        "modify": datetime(2026, 8, 29, 21, 20),
        "access": datetime(2026, 9, 28, 8),
        "ctime": datetime(2026, 9, 30, 2, 45, 50, 111673),
        "uid": 1000,
        "gid": 1000,
        "mode": "-rw-r--r--",
        "fileset": "fileset1",
        "pool": "system",
        "nlink": 1,
    } in rows["d0001"]


@pytest.mark.parametrize("form", ["plain", "gzip", "chunks"])
def test_plain_compressed_and_chunked_logs_give_the_same_dataset(logs, save, form):
    lines = [*make_large_log(), f"# end rows={LINE_COUNT}\n"]
    if form == "chunks":
        for number, start in enumerate(range(0, len(lines), LINE_COUNT // 12)):
            chunk = "".join(lines[start : start + LINE_COUNT // 12]).encode()
            source = save(gzip.compress(chunk, 1) if number else chunk, f"chunks/x{number:02}").parent
    else:
        log = "".join(lines).encode()
        source = save(gzip.compress(log, 1) if form == "gzip" else log)
    logs.convert(source, threads=3, **FLAGS)
    sizes = {tld: [row["size"] for row in rows] for tld, rows in read_rows_by_tld(logs.hive).items()}
    assert sizes == {f"t{tld}": list(range(tld, LINE_COUNT, 3))[::-1] for tld in range(3)}


def test_a_field_that_first_appears_at_the_end_is_kept(logs, save):
    logs.convert(save("".join(make_large_log()) + format_escaped_line(1, "/data/late/f", uid=7)), **FLAGS)
    rows = read_rows_by_tld(logs.hive)
    assert (rows["late"][0]["uid"], rows["t0"][0]["uid"]) == (7, None)


def test_positional_values_require_show_fields(logs, save):
    log = save("1 1 0  12 2025-03-04 05:06:07 -- /data/a/f\n")
    assert "--show-fields" in logs.expect_failure(log, **FLAGS)
    logs.convert(log, show_fields="size,atime", **FLAGS)
    [row] = read_rows_by_tld(logs.hive)["a"]
    assert (row["size"], row["access"]) == (12, datetime(2025, 3, 4, 5, 6, 7))


@pytest.mark.parametrize(("escape", "path"), [("percent", "/data/a/b c"), ("none", "/data/a/b%20c")])
def test_an_ambiguous_log_needs_the_escape_flag(logs, save, escape, path):
    log = save("1 1 0  |size=1| -- /data/a/b%20c\n")
    assert "--escape" in logs.expect_failure(log, **FLAGS)
    logs.convert(log, escape=escape, **FLAGS)
    assert read_rows_by_tld(logs.hive)["a"][0]["path"] == path


def test_bad_lines_fail_the_run_or_are_skipped(logs, save):
    log = save("".join([*make_large_log(), "damaged\n", format_escaped_line(1, "/other/f", size=1)]))
    message = logs.expect_failure(log, **FLAGS)
    assert f"scan.list, line {LINE_COUNT + 1}:" in message and "--max-bad-lines" in message
    assert "outside --root /data" in logs.expect_failure(log, max_bad_lines=1, **FLAGS)
    assert not list_files(logs.hive)

    summary = logs.convert(log, max_bad_lines=2, **FLAGS)
    assert (summary["rows"], summary["bad_lines"]) == (LINE_COUNT, 2)
    first, second = Path(summary["bad_lines_file"]).read_text().splitlines()
    assert f"line {LINE_COUNT + 1}:" in first and first.endswith(": damaged")
    assert f"line {LINE_COUNT + 2}:" in second and second.endswith(" -- /other/f")


@pytest.mark.parametrize(
    ("truncate", "problem"),
    [
        (lambda log: log[:-3], "log is truncated"),
        (lambda log: log + b"# end rows=60001\n", "should have 60,001 rows"),
        (lambda log: gzip.compress(log, 1)[:-1000], "truncated"),
    ],
)
def test_truncated_log_writes_nothing(logs, save, truncate, problem):
    message = logs.expect_failure(save(truncate("".join(make_large_log()).encode())), **FLAGS)
    assert "scan.list, line " in message and problem in message
    assert not list_files(logs.hive)


def test_the_first_run_suggests_a_root(logs, save):
    log = save(
        format_escaped_line(1, "/my data/a/f", size=1) + format_escaped_line(2, "/my data/b/f", size=1)
    )
    assert "/my data" in logs.expect_failure(log, acq=DATE)


def test_log_that_grows_while_it_is_read_is_rejected(hivize, hive, save, faults):
    first, second = (format_escaped_line(n, f"/data/a/{n}", size=n) for n in range(2))
    arguments = ["convert-to-hive", *hivize.arguments(save(first), **FLAGS)[1:]]
    with faults.paused(arguments, call="rename", at=0) as process:
        save(first + second)
    assert "scan.list changed while it was being read" in wait_for_exit(process, status=1).stderr
    assert not hive.exists()


def test_show_fields_is_rejected_for_named_fields(logs, save):
    log = save("1 1 0  |size=5|uid=7| -- /data/a/x\n")
    assert "omit --show-fields" in logs.expect_failure(log, show_fields="size,uid", status=2, **FLAGS)
    assert not logs.hive.exists()


@pytest.mark.parametrize("is_escaped", [False, True])
@pytest.mark.parametrize("separator", [":", " * ", ",", ";", "\t", "|", " "])
def test_positional_values_are_typed_with_any_separator_and_order(logs, save, separator, is_escaped):
    shown = {"size": "2048", "modify": "2026-09-12 08:00:00.5", "pool": "fast", "uid": "1001"}
    expected = {"size": 2048, "modify": datetime(2026, 9, 12, 8, 0, 0, 500_000), "pool": "fast", "uid": 1001}
    for start in range(len(shown)):
        names = [*shown][start:] + [*shown][:start]
        show = separator.join(shown[name] for name in names)
        log = save(f"1 1 0  {quote(show) if is_escaped else show} -- /data/a/x\n")
        logs.convert(log, show_fields=",".join(names), replace=True, **FLAGS)
        (row,) = read_rows_by_tld(logs.hive)["a"]
        assert {name: row[name] for name in shown} == expected


@pytest.mark.parametrize(
    ("show", "pool"),
    [("a:b 5", "a:b"), ("a b c:5", "a b c"), ("a b * 5", "a b"), (":a:5:", "a"), ("a * 5 * ", "a")],
)
def test_a_positional_text_value_may_contain_another_separator(logs, save, show, pool):
    logs.convert(save(f"1 1 0  {show} -- /data/a/x\n"), show_fields="pool,size", **FLAGS)
    (row,) = read_rows_by_tld(logs.hive)["a"]
    assert (row["pool"], row["size"]) == (pool, 5)


GPFS_SHOW = "|FILE_SIZE=9|USER_ID=7|MODIFICATION_TIME=2026-01-14 08:00:00|"


def assert_size_and_owner_are_reported(hivize):
    (churn,) = run_json_command(hivize, "churn")
    assert (churn["modified"], churn["modified_net_bytes"]) == (1, 4)
    report = run_json_command(hivize, "report")
    assert (report["totals"]["bytes"], report["owners"][0]["uid"]) == (9, 7)


def test_gpfs_attribute_names_give_typed_columns(logs, save):
    old_log = save("1 1 0  5:7:2026-01-01 08:00:00 -- /data/a/x\n")
    logs.convert(old_log, show_fields="file_size,user_id,modification_time", root="/data", acq="2026-01-02")
    logs.convert(save(f"1 1 0  {GPFS_SHOW} -- /data/a/x\n"), **FLAGS)
    (row,) = read_partitions(logs.hive)[f"tld=a/acq={DATE}"].to_pylist()
    assert (row["size"], row["uid"], row["modify"]) == (9, 7, datetime(2026, 1, 14, 8))
    assert_size_and_owner_are_reported(logs.hivize)


@pytest.mark.parametrize("uses_task", [False, True])
def test_a_scan_joins_a_dataset_with_gpfs_names_as_text_columns(logs, save, uses_task):
    """Version 0.1.0 wrote these columns."""
    columns = {"path": ["/data/a/x"], "path_bytes": pa.array([None], pa.binary()), "inode": [1]}
    columns |= {"file_size": ["5"], "user_id": ["7"], "modification_time": ["2026-01-01 08:00:00"]}
    logs.convert(logs.hivize.save(columns), root="/data", acq="2026-01-02")
    log = save(f"1 1 0  {GPFS_SHOW} -- /data/a/x\n")
    logs.run_task(logs.write_plan(log, **FLAGS), "8g") if uses_task else logs.convert(log, **FLAGS)
    rows = read_partitions(logs.hive)[f"tld=a/acq={DATE}"]
    assert (rows.column_names, rows["file_size"].to_pylist()) == (list(columns), ["9"])
    assert_size_and_owner_are_reported(logs.hivize)
