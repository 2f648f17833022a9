"""A Runner keeps its identity when its workbook is renamed or its directory is moved."""

import re
import shutil
from pathlib import Path

import pytest

from disk import take_snapshot
from project import Project
from runners import MARKER, CsvRunner, GoogleRunner, make_job, make_query_stages

APPEND = 'hive.run hql:"create table if not exists t (n int); insert into t values (1)"'
DAILY_JOB = make_job("append", APPEND, trigger="every 1 day")
NEXT_DAY = "2024-03-05 05:06"


@pytest.fixture
def runner(hivize):
    """The Runner `project/runner`, after its first run."""
    (hivize.directory / "project").mkdir()
    runner = CsvRunner(hivize, "project/runner")
    runner.set_jobs(DAILY_JOB)
    assert runner.run_due_jobs() == ["append"]
    return runner


def move_runner(runner, path):
    target = runner.hivize.directory / path
    target.parent.mkdir(exist_ok=True)
    runner.directory.rename(target)
    return CsvRunner(runner.hivize, path)


def assert_schedule_is_kept(runner):
    before = take_snapshot(runner.directory)
    assert runner.check_jobs()["append"]["due"].startswith("2024-03-05")
    assert take_snapshot(runner.directory) == before
    assert runner.run_due_jobs() == []
    assert runner.run_due_jobs(now=NEXT_DAY) == ["append"]
    assert runner.run_due_jobs(now=NEXT_DAY) == []


@pytest.mark.parametrize("path", ["project/renamed", "other_project/runner"])
def test_state_follows_a_moved_runner(runner, path):
    assert_schedule_is_kept(move_runner(runner, path))


@pytest.mark.parametrize("leaves_symlink", [False, True])
def test_state_follows_a_moved_project(hivize, runner, leaves_symlink):
    (hivize.directory / "project").rename(hivize.directory / "moved")
    if leaves_symlink:
        (hivize.directory / "project").symlink_to("moved")
    assert_schedule_is_kept(CsvRunner(hivize, "moved/runner"))
    Project(hivize).configure(hive={"clusters": {"local": {"warehouse": "moved/warehouse"}}})
    assert Project(hivize).rows("select count(*) from t") == [(2,)]


def test_copy_starts_from_the_state_of_the_original_and_then_has_its_own(hivize, runner):
    shutil.copytree(runner.directory, hivize.directory / "project/copy")
    assert_schedule_is_kept(CsvRunner(hivize, "project/copy"))
    assert_schedule_is_kept(runner)


def test_copy_in_another_project_has_never_run(hivize, runner):
    shutil.copytree(runner.directory, hivize.directory / "other_project/runner")
    assert CsvRunner(hivize, "other_project/runner").run_due_jobs() == ["append"]


def test_new_runner_at_the_old_path_has_its_own_state(hivize, runner):
    moved = move_runner(runner, "project/renamed")
    assert moved.run_due_jobs() == []
    successor = CsvRunner(hivize, "project/runner")
    successor.set_jobs(DAILY_JOB)
    assert successor.run_due_jobs(now=NEXT_DAY) == ["append"]
    assert_schedule_is_kept(moved)


@pytest.mark.parametrize("content", [None, "not JSON", '{"ids": 7}'])
def test_state_is_found_by_path_without_a_valid_marker(runner, content):
    marker = runner.directory / MARKER
    marker.unlink()
    if content:
        marker.write_text(content)
    assert runner.run_due_jobs() == []
    assert_schedule_is_kept(move_runner(runner, "project/renamed"))


@pytest.fixture
def pinned_runner(hivize, google):
    """A Google Runner that has been run once by its title."""
    runner = GoogleRunner(hivize, google)
    runner.set_jobs(DAILY_JOB)
    assert runner.run_due_jobs() == ["append"]
    return runner


def test_title_still_resolves_to_the_renamed_runner(hivize, google, pinned_runner):
    pinned_runner.workbook.title = "Renamed"
    other_workbook = GoogleRunner(hivize, google)
    other_workbook.set_jobs(make_job("foreign", *make_query_stages("select 1 as n", "out")))

    assert pinned_runner.run_due_jobs(now=NEXT_DAY) == ["append"]
    assert other_workbook.list_tabs() == ["jobs"]


def test_trashed_runner_stops_until_its_title_is_unpinned(hivize, google, pinned_runner):
    pinned_runner.workbook.trashed = True
    GoogleRunner(hivize, google).set_jobs(make_job("successor", APPEND))

    message = pinned_runner.run(now=NEXT_DAY, status=1).stderr
    assert f"pinned to the workbook {pinned_runner.workbook.id}" in message
    Path(re.search(r"remove (\S+)", message)[1]).unlink()
    assert pinned_runner.run_due_jobs(now=NEXT_DAY) == ["successor"]


def test_stage_rejects_a_title_that_was_reassigned(google, pinned_runner):
    report = google.add_workbook("Report")
    stages = make_query_stages("select 1 as n", "Report/out")
    pinned_runner.set_jobs(make_job("report", *stages))
    pinned_runner.run()
    report.title = "Archive"
    other_workbook = google.add_workbook("Report")

    assert (
        f"pinned to the workbook {report.id}, but now belongs to {other_workbook.id}"
        in pinned_runner.run_failing_job(*stages)
    )
    assert "out" not in [tab.title for tab in other_workbook.tabs]
