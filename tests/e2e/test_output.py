"""Summaries, progress and errors on standard output and standard error."""

import contextlib
import os
import pty
import re
import shlex
import shutil
import termios

import duckdb

from disk import list_files
from driver import make_kv_table, wait_for_exit

FLAGS = """--partition-by --sort-by --set --if-exists --drop --schema --encoding --memory
    --threads --compression --max-rows-per-file --plain-pages --allow-schema-change --spill-dir
    --dry-run --json"""


def test_the_json_summary_describes_the_run(hivize, hive):
    summary = hivize.convert(
        make_kv_table(("a", 1), ("a", 2), ("b", 3)), partition_by="k", max_rows_per_file=1, memory="1G"
    )
    assert isinstance(summary.pop("seconds"), float)
    assert summary == {
        "rows": 3,
        "rows_skipped": 0,
        "leaves_written": 2,
        "leaves_replaced": 0,
        "leaves_merged": 0,
        "leaves_skipped": 0,
        "files": 3,
        "bytes": sum(file.stat().st_size for file in list_files(hive)),
        "spilled_bytes": 0,
        "memory": 1 << 30,
        "resumed": False,
        "dry_run": False,
        "notes": [],
    }


def convert_over_existing(hivize, if_exists):
    """Converts 731 rows into 17 partitions, of which 13 exist, and returns the summary."""
    hivize.convert({"k": range(13), "v": range(13)}, partition_by="k")
    rows = {"k": [n % 17 for n in range(731)], "v": range(731)}
    return hivize.run(*hivize.arguments(rows, partition_by="k", if_exists=if_exists)).stdout


def test_the_summary_reports_rows_partitions_bytes_and_time(hivize):
    summary = convert_over_existing(hivize, "replace")
    for pattern in (
        "731 rows",
        "17 partitions",
        "13 (partitions )?replaced",
        r"\d ?[KkM]?i?B\b",
        r"\d ?m?s\b",
    ):
        assert re.search(pattern, summary), summary


def test_the_summary_reports_skipped_partitions(hivize):
    assert re.search(r"13 (partitions )?skipped|[Ss]kipped 13", convert_over_existing(hivize, "skip"))


def test_progress_bar_on_terminal_shows_rows_rate_and_remaining_time(hivize, large_input):
    master, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 120))
    arguments = hivize.arguments(large_input, partition_by="k", sort_by="text", compression="gzip", threads=1)
    process = hivize.start(*arguments, stderr=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    output = b""
    with contextlib.suppress(OSError):  # Linux ends a terminal's output with EIO.
        while block := os.read(master, 65536):
            output += block
    os.close(master)
    assert "300,000 rows" in wait_for_exit(process).stdout
    frames = output.decode().split("\r")
    assert any("rows" in frame and "/s" in frame and "left" in frame for frame in frames), frames


def test_redirected_output_has_no_progress_bar(hivize, large_input):
    result = hivize.run(*hivize.arguments(large_input, partition_by="k", sort_by="text"))
    assert not re.search("[\r\x1b]", result.stdout + result.stderr)


def test_an_error_goes_to_standard_error_only(hivize):
    result = hivize.run(*hivize.arguments("missing.parquet"), status=1)
    assert result.stderr.startswith("hivize: ") and not result.stdout


def test_help_lists_every_flag(hivize):
    assert set(FLAGS.split()) <= set(re.findall(r"--[a-z-]+", hivize.run("convert", "--help").stdout))


def test_the_example_in_the_readme_works(hivize, repository):
    example = re.search(
        r"\./dev run (convert examples/sales\.csv (\S+).*)", (repository / "README.md").read_text()
    )
    shutil.copytree(repository / "examples", hivize.directory / "examples")
    hivize.run(*shlex.split(example[1], comments=True))
    query = "SELECT day, region, product, units, price::DOUBLE FROM '{}' ORDER BY ALL"
    written = duckdb.sql(query.format(hivize.directory / example[2] / "**/*.parquet")).fetchall()
    assert written == duckdb.sql(query.format(repository / "examples/sales.csv")).fetchall()
