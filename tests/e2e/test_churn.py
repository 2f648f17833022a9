"""`hivize churn`, against a join in Polars."""

import io
import os
import pty
import random
import signal
from urllib.parse import quote

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from inventories import Inventories
from scans import (
    DATES,
    FileSystem,
    compute_expected_churn,
    convert_scans,
    join_scans,
    make_random_scans,
    run_json_command,
)

TLDS = {"big": 1500, "a b": 200, "é": 40, "one": 3, None: 20}
OLD, NEW = DATES[1:]


@pytest.fixture(scope="module")
def scans():
    return make_random_scans(0, TLDS)


@pytest.fixture
def scan_pair(scans):
    """The last two scans, restricted to one tld."""
    return {acq: scans[acq].filter(tld="big").sort("path") for acq in (OLD, NEW)}


def write_partition(hive, acq, rows, name="0.parquet", **options):
    """Writes `rows` with pyarrow, without sorting them."""
    partition = hive / "tld=big" / f"acq={acq}"
    partition.mkdir(parents=True, exist_ok=True)
    table = rows if isinstance(rows, pa.Table) else rows.to_arrow(compat_level=pl.CompatLevel.oldest())
    pq.write_table(table.drop_columns("tld"), partition / name, **{"row_group_size": 100} | options)
    return partition / name


def get_notes(hivize, *flags):
    return hivize.run("churn", hivize.hive, *flags).stderr


@pytest.mark.parametrize("seed", range(4))
def test_churn_matches_polars_join(hivize, seed):
    scans = make_random_scans(seed, TLDS)
    convert_scans(
        hivize, scans, *[[], ["--plain-pages"], ["--max-rows-per-file", 70], ["--compression", "none"]][seed]
    )
    for threads in (1, 7):
        assert run_json_command(hivize, "churn", "--all", "--threads", threads) == compute_expected_churn(
            scans
        )
    assert "sorted" not in get_notes(hivize, "--all", "--threads", 7)


def test_counts_and_lists_the_known_edits(hivize):
    files = FileSystem(9, {"big": 30_000})
    old = files.scan()
    edits = files.edit()
    convert_scans(hivize, {OLD: old, NEW: files.scan()})
    (row,) = run_json_command(hivize, "churn")
    assert {kind: row[kind] for kind in edits} == {kind: len(paths) for kind, paths in edits.items()}
    del edits["accessed"]
    listed = run_json_command(hivize, "churn", "--files")
    assert [(f["path"], f["change"]) for f in listed] == sorted((p, k) for k in edits for p in edits[k])
    sizes = join_scans(old, files.scan()).filter(pl.col("change") != "accessed").sort("path")
    for name, presence_column in (("old_size", "was"), ("new_size", "now")):
        assert [f[name] for f in listed] == sizes.select(
            pl.when(presence_column).then(name)
        ).to_series().to_list()


def test_flags_select_scans_and_tlds(hivize, scans):
    convert_scans(hivize, scans)

    def expect_between(*dates):
        return compute_expected_churn({acq: scans[acq] for acq in dates})

    assert (
        run_json_command(hivize, "churn")
        == run_json_command(hivize, "churn", "--all", "--from", OLD)
        == expect_between(OLD, NEW)
    )
    assert run_json_command(hivize, "churn", "--to", OLD) == expect_between(DATES[0], OLD)
    assert run_json_command(hivize, "churn", "--from", DATES[0]) == expect_between(DATES[0], NEW)
    assert run_json_command(hivize, "churn", "--tld", "é,a b") == [
        r for r in expect_between(OLD, NEW) if r["tld"] in ("é", "a b")
    ]
    assert "not in the dataset: typo" in get_notes(hivize, "--tld", "big,typo")


def test_a_tld_in_one_scan_is_marked(hivize, scans):
    scans = {OLD: scans[OLD].filter(pl.col("tld") != "é"), NEW: scans[NEW].filter(pl.col("tld") != "big")}
    convert_scans(hivize, scans)
    rows = run_json_command(hivize, "churn")
    assert rows == compute_expected_churn(scans)
    assert [row["presence"] for row in rows] == ["both", "from_only", "both", "to_only"]
    assert "a conversion has not finished: big, é" in get_notes(hivize)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_dictionary": False, "write_statistics": False},
        {"data_page_version": "2.0", "data_page_size": 200, "write_batch_size": 7, "row_group_size": 333},
        {
            "use_dictionary": False,
            "column_encoding": {"path": "DELTA_BYTE_ARRAY", "modify": "DELTA_BINARY_PACKED"},
        },
        {
            "use_dictionary": False,
            "column_encoding": {"path": "DELTA_LENGTH_BYTE_ARRAY", "size": "BYTE_STREAM_SPLIT"},
        },
    ],
)
def test_sorted_partitions_of_other_writers_are_merged_without_sorting(hivize, hive, scan_pair, options):
    write_partition(hive, OLD, scan_pair[OLD])
    in_nanoseconds = scan_pair[NEW].with_columns(pl.col("modify", "access").dt.cast_time_unit("ns"))
    write_partition(hive, NEW, in_nanoseconds.rename({"access": "Access"}), **options)
    assert run_json_command(hivize, "churn", "--threads", 5) == compute_expected_churn(scan_pair)
    assert get_notes(hivize, "--threads", 5) == ""


def swap_rows(rows, a, b):
    order = list(range(len(rows)))
    order[a], order[b] = order[b], order[a]
    return rows[order]


REORDERINGS = {
    "shuffled": lambda rows: rows.sample(fraction=1, shuffle=True, seed=2),
    "the last two rows": lambda rows: swap_rows(rows, -1, -2),
    "across row groups": lambda rows: swap_rows(rows, 699, 700),
    "whole row groups": lambda rows: pl.concat([rows[:300], rows[900:1000], rows[300:900], rows[1000:]]),
    "the first row last": lambda rows: pl.concat([rows[1:], rows[:1]]),
}


@pytest.mark.parametrize("disorder", REORDERINGS)
@pytest.mark.parametrize("acq", [OLD, NEW])
@pytest.mark.extended
def test_unsorted_partition_is_detected_and_gives_same_result(hivize, hive, scan_pair, disorder, acq):
    for day, rows in scan_pair.items():
        write_partition(hive, day, rows)
    listed = run_json_command(hivize, "churn", "--files")
    write_partition(hive, acq, REORDERINGS[disorder](scan_pair[acq]))
    spill = hivize.directory / "spill"
    assert run_json_command(hivize, "churn", "--threads", 8, "--spill-dir", spill) == compute_expected_churn(
        scan_pair
    )
    assert run_json_command(hivize, "churn", "--files", "--threads", 1) == listed
    assert "not sorted by path" in get_notes(hivize)
    assert list(spill.iterdir()) == []


def test_closed_output_pipe_removes_sorted_copies(hivize, hive, scan_pair):
    for acq, rows in scan_pair.items():
        write_partition(hive, acq, rows.reverse() if acq == OLD else pl.concat([rows] * 8))
    with hivize.start("churn", hive, "--files", "--spill-dir", "spill") as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == -signal.SIGPIPE
    assert list((hivize.directory / "spill").iterdir()) == []


def test_other_column_types_give_same_result(hivize, hive, scan_pair):
    scan_pair = {acq: rows.with_columns(pl.col("size") % 2**31) for acq, rows in scan_pair.items()}
    write_partition(hive, OLD, scan_pair[OLD].cast({"size": pl.Int32}), use_deprecated_int96_timestamps=True)
    write_partition(hive, NEW, scan_pair[NEW].cast({"size": pl.Float64, "modify": pl.String}))
    assert run_json_command(hivize, "churn") == compute_expected_churn(scan_pair)


def test_row_with_null_path_is_skipped(hivize, scan_pair):
    null_path_row = scan_pair[NEW].head(1).with_columns(path=pl.lit(None, pl.String))
    convert_scans(hivize, scan_pair | {NEW: pl.concat([scan_pair[NEW], null_path_row])})
    assert run_json_command(hivize, "churn") == compute_expected_churn(scan_pair)
    assert "rows without a path" in get_notes(hivize)


def test_duplicate_paths_are_paired_in_order(hivize, hive, scan_pair):
    scan_pair = {
        acq: pl.concat([rows, rows[100:900]]).sort("path", maintain_order=True)
        for acq, rows in scan_pair.items()
    }
    for acq, rows in scan_pair.items():
        write_partition(hive, acq, rows, row_group_size=33)
    assert run_json_command(hivize, "churn", "--threads", 9) == compute_expected_churn(scan_pair)


@pytest.mark.parametrize(
    ("column", "words"),
    [("size", ["bytes"]), ("access", ["accessed"]), ("modify", ["accessed", "modified", "churn"])],
)
def test_a_missing_column_leaves_its_figures_null(hivize, hive, scan_pair, column, words):
    write_partition(hive, OLD, scan_pair[OLD].drop(column))
    write_partition(hive, NEW, scan_pair[NEW])
    (full,) = compute_expected_churn(scan_pair)
    assert run_json_command(hivize, "churn") == [
        {k: None if any(w in k for w in words) else v for k, v in full.items()}
    ]
    assert f"'{column}'" in get_notes(hivize)
    assert any(f["change"] == "modified" for f in run_json_command(hivize, "churn", "--files")) == (
        column != "modify"
    )


def test_every_format_holds_the_same_rows(hivize, hive, scans):
    convert_scans(hivize, scans)
    expected = pl.DataFrame(compute_expected_churn(scans)).with_columns(pl.col("from", "to").str.to_date())
    piped = hivize.run("churn", hive, "--all").stdout
    assert pl.read_csv(io.StringIO(piped), try_parse_dates=True).equals(expected)
    for name in ("c.csv", "c.parquet", "c.json"):
        assert hivize.run("churn", hive, "--all", "-o", name).stdout == ""
    assert (hivize.directory / "c.csv").read_text() == piped
    assert pl.read_parquet(hivize.directory / "c.parquet").equals(expected)
    assert pl.read_json(hivize.directory / "c.json").to_dicts() == compute_expected_churn(scans)


def test_terminal_table_escapes_control_characters(hivize, hive):
    paths = ["/d/t/\x1b[2J\n\x9b", "/d/t/日本"]
    convert_scans(hivize, {OLD: pl.DataFrame({"path": paths[:1], "tld": "t", "size": 12345678901})})
    convert_scans(hivize, {NEW: pl.DataFrame({"path": paths[1:], "tld": "t", "size": 7})})
    primary_fd, secondary_fd = pty.openpty()
    hivize.run("churn", hive, "--files", stdout=secondary_fd)
    assert os.read(primary_fd, 4096).decode().splitlines() == [
        "tld  from        to          change      old_size  new_size  path                path_hex",
        "---  ----------  ----------  -------  -----------  --------  ------------------  --------",
        r"t    2026-01-08  2026-01-15  deleted  12345678901      NULL  /d/t/\x1b[2J\n\x9b  NULL",
        "t    2026-01-08  2026-01-15  created         NULL         7  /d/t/日本           NULL",
    ]
    assert "-o" in hivize.run("churn", hive, "--format", "parquet", stdout=secondary_fd, status=2).stderr
    os.close(primary_fd)
    os.close(secondary_fd)


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--to", OLD], 1, f"no scan before {OLD}"),
        (["--from", "2020-02-02"], 1, f"no scan of 2020-02-02; it has {NEW}, {OLD}"),
        (["--from", "yesterday"], 2, "YYYY-MM-DD"),
        (["--from", NEW, "--to", OLD], 2, "--from must be earlier"),
        (["--tld", "typo"], 1, "typo"),
        (["-o", "out/hive/churn.csv"], 2, "inside the dataset"),
        (["-o", "nowhere/churn.csv"], 1, "nowhere/churn.csv"),
    ],
)
def test_invalid_request_is_reported(hivize, hive, scan_pair, flags, status, message):
    convert_scans(hivize, scan_pair)
    result = hivize.run("churn", hive, *flags, status=status)
    assert message in result.stderr and result.stdout == ""


def test_dataset_with_other_layout_is_rejected(hivize, hive):
    assert "no such directory" in hivize.run("churn", hive, status=1).stderr
    hivize.convert({"k": [1], "v": [2]}, partition_by="k")
    assert "tld=X/acq=YYYY-MM-DD" in hivize.run("churn", hive, status=1).stderr


def test_output_keeps_its_content_on_failure_and_its_mode_on_success(hivize, hive, scan_pair):
    convert_scans(hivize, scan_pair)
    output = hivize.directory / "results" / "churn.parquet"
    output.parent.mkdir()
    output.touch(0o600)
    hivize.run("churn", hive, "-o", output)
    written = output.read_bytes()
    file = next(hive.glob(f"*/acq={NEW}/*"))
    file.write_bytes(file.read_bytes()[:-20])
    assert str(file) in hivize.run("churn", hive, "-o", output, status=1).stderr
    assert list(output.parent.iterdir()) == [output] and output.read_bytes() == written
    assert output.stat().st_mode & 0o777 == 0o600


def test_corrupt_pages_do_not_crash(hivize, hive, scan_pair):
    scan_pair = {
        acq: rows.select("path", "tld", "size", "modify").head(200) for acq, rows in scan_pair.items()
    }
    convert_scans(hivize, scan_pair, "--compression", "none")
    file = next(hive.glob(f"*/acq={NEW}/*"))
    original = file.read_bytes()
    chunks = [pq.read_metadata(file).row_group(0).column(n).data_page_offset for n in range(3)]
    rng = random.Random(0)
    statuses = set()
    for _ in range(40):
        offset = rng.choice(chunks) + rng.randrange(40)
        file.write_bytes(original[:offset] + rng.randbytes(2) + original[offset + 2 :])
        result = hivize.run("churn", hive, status=None)
        assert result.returncode == 0 or str(file.parent) in result.stderr
        statuses.add(result.returncode)
    assert {1} <= statuses <= {0, 1}


def format_log(*paths_and_sizes):
    return "".join(f"1 1 0  %7Csize%3D{size}%7C -- {quote(path)}\n" for path, size in paths_and_sizes)


@pytest.mark.parametrize("input_format", ["parquet", "log"])
def test_a_pending_tld_has_no_figures(hivize, input_format):
    tool = Inventories(hivize)
    scan = hivize.directory / "scan"
    paths = ["/data/a/x", "/data/b/y"]
    if input_format == "log":
        scan.write_text(format_log(*((path, 1) for path in paths)))
    else:
        hivize.save({"path": paths, "size": [1, 1]}, scan.name)
    tool.convert(scan, root="/data", acq=OLD)
    plan = tool.write_plan(scan, acq=NEW)
    (plan / "submitted").touch()
    tool.convert(scan, acq=NEW, tld="a")

    converted, pending = run_json_command(hivize, "churn")
    assert (converted["presence"], converted["deleted"]) == ("both", 0)
    assert {name for name, value in pending.items() if value is not None} == {"tld", "from", "to", "presence"}
    assert (pending["tld"], pending["presence"]) == ("b", "pending")
    assert "has not finished (see hivize status): b" in get_notes(hivize)
    assert run_json_command(hivize, "churn", "--files") == []
    (reported,) = run_json_command(hivize, "report")["churn"]
    assert (reported["deleted"], reported["tlds_gone"]) == (0, None)

    (plan / "submitted").unlink()
    assert [row["deleted"] for row in run_json_command(hivize, "churn")] == [0, 1]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("needs_sorting", [False, True])
def test_paths_are_matched_on_exact_bytes(hivize, hive, seed, needs_sorting):
    """The byte 0xE9 and a literal %E9 have the same `path` text."""
    rng = random.Random(seed)
    suffixes = [b"\xe9\xe9", b"\xe9%E9", b"%E9\xe9", b"%E9%E9", b"z"]
    sizes = {b"/data/a/%d" % n + suffix: rng.randrange(1000) for n in range(40) for suffix in suffixes}
    old, new = (rng.sample(list(sizes), 120) for _ in range(2))
    for acq, paths in ((OLD, old), (NEW, new)):
        log = hivize.directory / f"{acq}.log"
        log.write_text(format_log(*((path, sizes[path]) for path in paths)))
        Inventories(hivize).convert(log, root="/data", max_rows_per_file=25)
    if needs_sorting:
        first_file = hive / f"tld=a/acq={NEW}/part-00000.parquet"
        first_file.rename(first_file.with_name("part-99999.parquet"))

    expected = {"created": set(new) - set(old), "deleted": set(old) - set(new)}
    for thread_count in (1, 4):
        (row,) = run_json_command(hivize, "churn", "--threads", thread_count)
        for change, paths in expected.items():
            assert (row[change], row[f"{change}_bytes"]) == (len(paths), sum(sizes[path] for path in paths))
    listed = [
        (row["change"], bytes.fromhex(row["path_hex"]) if row["path_hex"] else row["path"].encode())
        for row in run_json_command(hivize, "churn", "--files")
    ]
    assert sorted(listed) == sorted((change, path) for change, paths in expected.items() for path in paths)
