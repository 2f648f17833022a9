"""The figures of `hivize report`, against Polars."""

import json

import polars as pl
import pytest

from bench.measure import measure
from inventories import Inventories
from scans import DATES, compute_expected_report, convert_scans, make_random_scans, run_json_command

TLDS = {"genomics": 700, "it's [a] b*": 150, "ab": 30, "one": 2, None: 10}


@pytest.fixture(scope="module")
def scans():
    return make_random_scans(0, TLDS)


def assert_figures(report, expected):
    for owner in report["owners"]:
        assert owner.pop("name") == ("root" if owner["uid"] == 0 else None)
    for scan in report["growth"]:
        del scan["partial"]
    for section, figures in expected.items():
        assert report.get(section) == figures, section


@pytest.mark.parametrize("seed", range(3))
def test_every_figure_equals_polars(hivize, seed):
    scans = make_random_scans(seed, TLDS)
    scans[DATES[0]] = scans[DATES[0]].filter(pl.col("tld").ne_missing("ab"))
    convert_scans(hivize, scans, *[[], ["--max-rows-per-file", 90], []][seed])
    expected = compute_expected_report(scans)
    assert expected["totals"]["extra_links"] > 0 and len(expected["cold_directories"]) > 10
    report = run_json_command(hivize, "report", *[[], [], ["--memory", "256M", "--threads", 1]][seed])
    assert report["omitted"] == {} and report["partial"] is None
    assert_figures(report, expected)


def test_an_earlier_scan_fewer_scans_and_another_cold_age(hivize, scans):
    convert_scans(hivize, scans)
    first, second, third = ({acq: rows} for acq, rows in scans.items())
    assert_figures(
        run_json_command(hivize, "report", "--acq", DATES[1]), compute_expected_report(first | second)
    )
    assert_figures(
        run_json_command(hivize, "report", "--scans", 2, "--cold-days", 900),
        compute_expected_report(second | third, 900),
    )
    assert "churn" in run_json_command(hivize, "report", "--acq", DATES[0])["omitted"]


def test_page_for_selected_tld_is_independent_of_other_tlds(hivize, hive, scans):
    """The page must not even reveal the date of a scan that has only other tlds."""
    others = scans[DATES[0]].filter(tld="ab")
    convert_scans(hivize, scans | {"2026-01-02": others, "2026-02-01": others})
    report = run_json_command(hivize, "report", "--tld", "genomics", "-o", "among.html")
    own = {acq: rows.filter(tld="genomics") for acq, rows in scans.items()}
    assert_figures(report, compute_expected_report(own))
    hive.rename(hive.with_name("old"))
    convert_scans(hivize, own)
    hivize.run("report", hive, "--tld", "genomics", "-o", "alone.html")
    assert (hivize.directory / "among.html").read_bytes() == (hivize.directory / "alone.html").read_bytes()


def test_times_with_a_zone_count_in_utc(hivize, scans):
    times = pl.col("access", "modify").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")
    convert_scans(hivize, {acq: rows.with_columns(times) for acq, rows in scans.items()})
    output = hivize.run("report", hivize.hive, "--json", env={"TZ": "America/Chicago"}).stdout
    assert_figures(json.loads(output), compute_expected_report(scans))


@pytest.mark.parametrize(
    ("column", "parts"),
    [
        ("access", {"access_ages", "cold_directories"}),
        ("size", {"apparent_size", "file_sizes"}),
        ("kballoc", {"allocated_size"}),
        ("uid", {"owners"}),
        ("inode", {"hard_links"}),
    ],
)
def test_missing_column_omits_its_sections_with_reason(hivize, scans, column, parts):
    convert_scans(hivize, {acq: scans[acq].drop(column) for acq in DATES[1:]})
    report = run_json_command(hivize, "report")
    assert report["omitted"] == dict.fromkeys(parts, f"the scan has no column '{column}'")
    assert not parts & set(report)
    totals = report["totals"]
    assert (totals["bytes"] is None, totals["allocated_bytes"] is None) == (
        column == "size",
        column == "kballoc",
    )
    assert totals["files"] + (totals["extra_links"] or 0) == len(scans[DATES[-1]])


def test_dataset_without_path_column_has_totals(hivize, scans):
    for acq, rows in scans.items():
        hivize.convert(rows.sort("path").drop("path").to_arrow(), partition_by="tld", set=f"acq={acq}")
    report = run_json_command(hivize, "report")
    assert report["omitted"] == dict.fromkeys(["cold_directories", "churn"], "the scan has no column 'path'")
    assert report["totals"] == compute_expected_report(scans)["totals"]


def test_column_present_in_only_some_partitions_is_summed(hivize, scans):
    rows = scans[DATES[0]]
    convert_scans(hivize, {DATES[0]: rows.filter(tld="ab").drop("kballoc")})
    others = rows.filter(pl.col("tld").ne_missing("ab")).sort("path").to_arrow()
    hivize.convert(others, partition_by="tld", set=f"acq={DATES[0]}", allow_schema_change=True)
    known = rows.with_columns(pl.when(pl.col("tld").ne_missing("ab")).then("kballoc"))
    assert_figures(run_json_command(hivize, "report"), compute_expected_report({DATES[0]: known}))


def test_integer_column_is_not_interpreted_as_time(hivize, scans):
    convert_scans(hivize, {DATES[0]: scans[DATES[0]].cast({"access": pl.Int64})})
    assert "unsuitable type bigint" in run_json_command(hivize, "report")["omitted"]["access_ages"]


@pytest.mark.parametrize("command", ["report", "churn"])
@pytest.mark.parametrize(("column", "value"), [("size", "4.096"), ("access", "01/02/24")])
def test_ambiguous_text_is_not_cast(hivize, hive, command, column, value):
    rows = pl.DataFrame({"path": ["/data/a/x"], "tld": ["a"], column: [value]})
    convert_scans(hivize, dict.fromkeys(DATES[:2], rows))
    assert f"ambiguous value {value}" in hivize.run(command, hive, "--json", status=1).stderr


def test_a_scan_that_lacks_a_tld_is_partial_until_a_later_one_agrees(hivize, scans):
    def get_partial_flags():
        return [scan["partial"] is not None for scan in run_json_command(hivize, "report")["growth"]]

    without = {acq: rows.filter(pl.col("tld").ne_missing("ab")) for acq, rows in scans.items()}
    convert_scans(hivize, {DATES[0]: scans[DATES[0]], DATES[1]: without[DATES[1]]})
    assert "lacks 1 tld" in run_json_command(hivize, "report")["partial"]
    assert run_json_command(hivize, "report", "--tld", "genomics")["partial"] is None
    convert_scans(hivize, {DATES[2]: without[DATES[2]]})
    assert get_partial_flags() == [False, False, False]
    convert_scans(hivize, {DATES[2]: scans[DATES[2]]}, "--no-clobber")
    assert get_partial_flags() == [False, True, False]


def test_a_scan_with_an_unfinished_plan_is_partial(hivize, scans):
    inventories = Inventories(hivize)
    flat = inventories.save(scans[DATES[-1]].to_arrow())
    (inventories.write_plan(flat) / "submitted").touch()
    inventories.convert(flat, tld="ab")
    assert run_json_command(hivize, "report")["partial"] == "its conversion has not finished"
    assert run_json_command(hivize, "report", "--tld", "ab")["partial"] is None
    inventories.convert(flat, no_clobber=True)
    assert run_json_command(hivize, "report")["partial"] is None


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ([], 2, "-o FILE.html"),
        (["--json", "--acq", "2020-02-02"], 1, f"it has {DATES[1]}, {DATES[0]}"),
        (["--json", "--acq", DATES[1], "--tld", "one"], 1, f"one has no data in the scan of {DATES[1]}"),
        (["--json", "--scans", 0], 2, "--scans"),
        (["-o", "out/hive/report.html"], 2, "inside the dataset"),
    ],
)
def test_invalid_request_is_reported(hivize, hive, scans, flags, status, message):
    convert_scans(hivize, {DATES[0]: scans[DATES[0]], DATES[1]: scans[DATES[1]].filter(tld="ab")})
    assert message in hivize.run("report", hive, *flags, status=status).stderr


@pytest.mark.extended
def test_large_scan_stays_within_memory_limit(hivize, hive):
    """Each file has its own long directory name and a hard link, so that every query spills."""
    n = pl.int_range(900_000)
    rows = pl.select(
        path=pl.format("/data/a/" + "x" * 120 + "{}/f", n.hash()),
        inode=1 + n // 2 * 1000,
        size=1,
        uid=n % 99_999,
    ).with_columns(tld=pl.lit("a"), access=pl.datetime(2020, 1, 1))
    convert_scans(hivize, {DATES[0]: rows})
    measured = measure(hivize.command("report", hive, "--json", "--memory", "256M"))
    assert json.loads(measured.process.stdout)["totals"]["files"] == 450_000
    assert measured.peak_bytes <= 256 << 20


def test_owners_given_by_name_drop_only_their_section(hivize, scans):
    convert_scans(hivize, {acq: rows.with_columns(uid=pl.lit("root")) for acq, rows in scans.items()})
    report = run_json_command(hivize, "report")
    assert list(report["omitted"]) == ["owners"]
    assert report["totals"]["bytes"] == compute_expected_report(scans)["totals"]["bytes"]
