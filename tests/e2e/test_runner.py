"""`hivize run`: triggers, statuses, failures and state. Unit tests cover the computation of due times."""

import json
import os
import signal
import sqlite3
import subprocess
from contextlib import closing, contextmanager

import pytest

from disk import take_snapshot
from driver import wait_for_exit
from runners import COLUMNS, COMPLETED, FAILED, NOW, STARTING, CsvRunner, make_job, make_query_stages
from slurm_cluster import wait_until

COPY = 'gsheet.write source:"in", target:"out"'
DAILY = "every 1 day"
ROWS = [["a", "b"], ["x", "y"]]


@pytest.fixture
def csv_runner(hivize):
    runner = CsvRunner(hivize)
    runner.write_tab("in", ROWS)
    return runner


class BlockingStage:
    """A stage that blocks until the test writes its script to a named pipe."""

    def __init__(self, runner, name="gate"):
        self.pipe = runner.hivize.directory / f"{name}.hql"
        os.mkfifo(self.pipe)
        self.stage = f'hive.run source:"file://{self.pipe}"'

    def _try_to_open(self):
        try:
            return os.open(self.pipe, os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            return None

    @contextmanager
    def block_then_complete(self):
        """Keeps the stage running during the `with` block, and then lets it complete."""
        with open(wait_until(self._try_to_open), "w") as pipe:
            yield
            pipe.write("select 1")

    @contextmanager
    def block_without_completing(self):
        with open(wait_until(self._try_to_open), "w"):
            yield


def test_setup_writes_a_runner_that_works_from_any_directory(hivize, tmp_path_factory):
    hivize.run("setup")
    other_directory = tmp_path_factory.mktemp("cron")
    command = hivize.command("run", hivize.directory / "runner")
    subprocess.run(command, cwd=other_directory, check=True)
    assert (hivize.directory / "runner" / "totals.csv").read_text() == (
        "product,units,revenue\nchair,5,405.00\nlamp,5,99.50\n"
    )
    assert not list(other_directory.iterdir())
    before = take_snapshot(hivize.directory / "runner")
    hivize.run("setup")
    assert take_snapshot(hivize.directory / "runner") == before


def test_only_active_jobs_run_and_once_deactivates_the_job(runner):
    runner.write_tab("in", ROWS)
    runner.set_jobs(
        make_job("one", COPY), make_job("off", COPY, active=False), make_job("#note", "nonsense"), []
    )
    assert runner.run().stdout == f"one: {STARTING}\none: {COMPLETED}\n"
    assert runner.read_column("status") == {"one": COMPLETED, "off": "", "#note": ""}
    assert runner.read_column("active") == {"one": "false", "off": "false", "#note": "true"}
    runner.assert_tab_equals("out", ROWS)
    assert runner.run_due_jobs() == []
    assert runner.run_due_jobs("--job", "OFF") == ["off"]


def test_triggers_persist_across_restarts(csv_runner):
    triggers = {
        "hours": "Every 6 Hours",
        "daily": DAILY,
        "morning": "every.1.day.after.04:30",
        "minute": "1 hour after 30",
        "monthly": "every 5 day_of_month after 12:00",
        "monday": "every 2 day_of_week",
        "follower": "after monthly",
    }
    csv_runner.set_jobs(*(make_job(name, COPY, trigger=trigger) for name, trigger in triggers.items()))
    for now, due in [
        (NOW, "hours daily morning minute monday"),
        ("2024-03-04 05:29", ""),
        ("2024-03-04 05:30", "minute"),
        ("2024-03-05 04:30", "hours morning minute"),
        ("2024-03-05 05:04", "daily"),
        ("2024-03-05 12:00", "hours minute monthly follower"),
        ("2024-07-20 00:00", " ".join(triggers)),
        ("2024-07-20 00:01", ""),
    ]:
        assert sorted(csv_runner.run_due_jobs(now=now)) == sorted(due.split()), now


def test_after_runs_in_the_same_pass_and_only_after_a_success(csv_runner):
    csv_runner.set_jobs(
        make_job("third", 'gsheet.write source:"b", target:"c"', trigger="after second.step"),
        make_job("second.step", 'gsheet.write source:"a", target:"b"', trigger="after FIRST"),
        make_job("first", 'gsheet.write source:"later", target:"a"', trigger=DAILY),
    )
    assert csv_runner.run_due_jobs(status=1) == ["first"]
    csv_runner.write_tab("later", ROWS)
    assert csv_runner.run_due_jobs("--job", "first") == ["first"]
    # Both are due, and the downstream job waits for the newer data.
    assert csv_runner.run_due_jobs(now="2024-03-06") == ["first", "second.step", "third"]
    csv_runner.assert_tab_equals("c", ROWS)
    assert csv_runner.run_due_jobs(now="2024-03-06") == []


def test_invalid_row_gets_an_error_status_and_other_jobs_run(runner):
    runner.write_tab("in", ROWS)
    invalid_jobs = {
        "expected `once`": make_job("a", COPY, trigger="daily-ish"),
        "TRUE or FALSE": make_job("b", COPY, active="maybe"),
        "target": make_job("c", 'gsheet.write source:"in", taget:"out"'),
        "stage2: ": make_job("d", COPY, 'gsheet.write source:"stage2", target:"x"'),
        "stage1 is blank": make_job("e", "", COPY),
        "cycle: f after g after f": make_job("f", COPY, trigger="after g"),
        "cycle: g after f after g": make_job("g", COPY, trigger="after f"),
        "unknown job 'goood'": make_job("h", COPY, trigger="after goood"),
        "duplicate job name 'twin'": make_job("twin", COPY),
        "duplicate job name 'Twin'": make_job("Twin", COPY),
        "has no name": make_job("", COPY + ", retries:1"),
        "slash": make_job("../i", COPY),
    }
    runner.set_jobs(
        *invalid_jobs.values(), make_job("good", COPY, "", "ignored"), make_job("j", COPY, trigger="after f")
    )
    assert runner.run_due_jobs(status=1) == ["good"]
    statuses, checked = runner.read_column("status"), runner.check_jobs(status=1)
    for message, (name, *_) in invalid_jobs.items():
        assert message in statuses[name] and statuses[name] == "Error: " + checked[name or None]["error"]

    runner.set_jobs(["a", False, DAILY, statuses["a"], COPY])
    runner.run()
    assert runner.read_status("a") == ""


@pytest.mark.parametrize(
    ("header", "message"),
    [
        (["name", "active", "status", "stage1"], "lacks the column trigger"),
        ([*COLUMNS, "stage1", "stag2", "stage3"], "lacks the column stage2"),
        ([*COLUMNS, "stage1", "Name"], "twice"),
    ],
)
def test_invalid_header_stops_all_jobs(csv_runner, header, message):
    csv_runner.write_tab("jobs", [header, make_job("one", COPY)[: len(header)]])
    assert message in csv_runner.run(status=1).stderr
    assert csv_runner.list_tabs() == ["in", "jobs"]


def test_check_reports_due_times_and_writes_nothing(csv_runner):
    csv_runner.set_jobs(
        make_job("a", COPY, trigger="every 1 day after 04:00"),
        make_job("b", COPY, trigger="after a"),
        make_job("c", COPY, trigger="every 31 day_of_month"),
        make_job("d", COPY, active=False),
    )
    before = sorted(csv_runner.hivize.directory.rglob("*")), csv_runner.read_tab("jobs")
    assert csv_runner.run("--check").stdout.splitlines() == [
        "job,trigger,due,note,error",
        f"a,every 1 day after 04:00,{NOW}:00 UTC,,",
        "b,after a,,when a next succeeds,",
        "c,every 31 day_of_month,2024-03-31 00:00:00 UTC,,",
        "d,once,,not active,",
    ]
    assert (sorted(csv_runner.hivize.directory.rglob("*")), csv_runner.read_tab("jobs")) == before
    csv_runner.run()
    assert csv_runner.check_jobs()["a"]["due"] == "2024-03-05 04:00:00 UTC"


def test_failed_job_resumes_at_its_stage_with_exponential_backoff(runner):
    first = "hive.run hql:\"select '$utc_time' as minute, count(*) as n from (select 1) t\""
    stages = [COPY, first, 'gsheet.write source:"later", target:"x"', "gsheet.write source:stage2, target:y"]
    runner.write_tab("in", ROWS)
    runner.set_jobs(make_job("j", *stages, trigger=DAILY))
    runner.run(status=1)
    assert runner.read_status("j") == FAILED and "no tab 'later'" in runner.read_error("j_stage3.err")

    runner.write_tab("in", [["changed"], ["x"]])
    backoff_note = (
        "j: stage3: failed earlier, and will be retried from 2024-03-04 05:09:00 UTC; "
        "the option --job runs it now\n"
    )
    assert runner.run(now="2024-03-04 05:08").stdout == backoff_note
    assert runner.run_due_jobs(now="2024-03-04 05:11", status=1) == ["j"]
    assert runner.run_due_jobs(now="2024-03-04 05:16") == []
    assert runner.check_jobs()["j"]["note"] == "try 3, from stage3"
    runner.write_tab("later", ROWS)
    assert runner.run_due_jobs(now="2024-03-04 05:21") == ["j"]
    runner.assert_tab_equals("out", ROWS)
    runner.assert_tab_equals("y", [["minute", "n"], ["05:06", 1]])
    assert runner.list_tabs() == ["in", "jobs", "later", "out", "x", "y"]


def test_edited_job_restarts_immediately_and_failed_once_job_does_not(csv_runner):
    missing = 'gsheet.write source:"missing", target:"x"'
    csv_runner.set_jobs(make_job("j", COPY, missing, trigger=DAILY), make_job("j_stage1", missing))
    csv_runner.run(status=1)
    csv_runner.write_tab("in", [["changed"], ["x"]])
    csv_runner.set_jobs(
        make_job("j", COPY, COPY, missing, trigger=DAILY), make_job("j_stage1", missing, active=False)
    )
    assert csv_runner.run_due_jobs(status=1) == ["j"]
    csv_runner.assert_tab_equals("out", [["changed"], ["x"]])
    assert [tab for tab in csv_runner.list_tabs() if tab.endswith(".err")] == [
        "j_stage1_stage1.err",
        "j_stage3.err",
    ]
    assert csv_runner.run_due_jobs(now="2025-01-01", status=1) == ["j"]


def test_stage_retry_is_shown_in_the_status(csv_runner):
    csv_runner.set_jobs(make_job("j", 'gsheet.write source:"later", target:"out", retries:1000, delay:0.2'))
    process = csv_runner.start()
    wait_until(lambda: csv_runner.read_status("j").startswith("Retry "))
    assert csv_runner.read_status("j").endswith(f" at {NOW}:00 UTC")
    csv_runner.write_tab("later", ROWS)
    assert f"j: Retry 1 at {NOW}:00 UTC" in wait_for_exit(process).stdout
    assert csv_runner.read_status("j") == COMPLETED and csv_runner.list_tabs() == [
        "in",
        "jobs",
        "later",
        "out",
    ]


def test_jobs_run_concurrently_within_max_slots(csv_runner):
    csv_runner.configure(hive={"clusters": {"local": {"warehouse": "warehouse", "max_slots": 2}}})
    blocking_stages = {name: BlockingStage(csv_runner, name) for name in "abc"}
    csv_runner.set_jobs(
        *(make_job(name, blocking_stage.stage) for name, blocking_stage in blocking_stages.items())
    )
    process = csv_runner.start()
    with blocking_stages["a"].block_then_complete():
        with blocking_stages["b"].block_then_complete():
            assert csv_runner.read_column("status") == {"a": STARTING, "b": STARTING, "c": ""}
        with blocking_stages["c"].block_then_complete():
            assert csv_runner.read_column("status") == {"a": STARTING, "b": COMPLETED, "c": STARTING}
    wait_for_exit(process)


def test_running_job_is_not_restarted_and_its_row_may_move(runner):
    runner.configure(jobtracker={"file_roots": [str(runner.hivize.directory)]})
    blocking_stage = BlockingStage(runner)
    runner.set_jobs(
        make_job("slow", blocking_stage.stage, trigger=DAILY), make_job("other", COPY, active=False)
    )
    process = runner.start()
    with blocking_stage.block_then_complete():
        assert runner.run_due_jobs() == []
        assert "already running" in runner.run("--job", "slow", status=1).stderr
        assert runner.check_jobs()["slow"]["note"] == "running" and runner.read_status("slow") == STARTING
        header, *rows = runner.read_tab("jobs")
        moved = [header[::-1], make_job("new", COPY, active=False)[::-1], *(row[::-1] for row in rows[::-1])]
        runner.write_tab("jobs", moved)
    wait_for_exit(process)
    assert runner.read_column("status") == {"new": "", "other": "", "slow": COMPLETED}


def test_concurrent_processes_run_each_job_once(csv_runner):
    names = [f"j{number}" for number in range(12)]
    csv_runner.set_jobs(*(make_job(name, COPY, trigger=["once", DAILY][len(name) % 2]) for name in names))
    outputs = [wait_for_exit(process).stdout for process in [csv_runner.start() for _ in range(3)]]
    starts = [line.split(":")[0] for line in "".join(outputs).splitlines() if "Starting" in line]
    assert sorted(starts) == sorted(names)
    assert set(csv_runner.read_column("status").values()) == {COMPLETED}


def test_job_interrupted_by_a_crash_is_marked_failed_and_resumes(runner):
    runner.configure(jobtracker={"file_roots": [str(runner.hivize.directory)]})
    blocking_stage = BlockingStage(runner)
    runner.write_tab("in", ROWS)
    runner.set_jobs(make_job("j", COPY, blocking_stage.stage, trigger=DAILY))
    process = runner.start()
    with blocking_stage.block_without_completing():
        process.kill()
        wait_for_exit(process, -signal.SIGKILL)
    assert runner.read_status("j") == STARTING and "interrupted" in runner.check_jobs()["j"]["note"]
    assert runner.run_due_jobs(status=1) == []
    assert runner.read_status("j") == FAILED and "interrupted" in runner.read_error("j_stage2.err")

    blocking_stage.pipe.unlink()
    blocking_stage.pipe.write_text("select 1")
    runner.write_tab("in", [["changed"]])
    assert runner.run_due_jobs(now="2024-03-04 06:00") == ["j"]
    runner.assert_tab_equals("out", ROWS)


def test_crash_before_each_commit_leaves_consistent_tabs_and_status(csv_runner, faults):
    arguments = ["run", csv_runner.name, "--now", NOW, "--job", "j"]
    csv_runner.set_jobs(make_job("j", COPY, active=False, trigger=DAILY))
    csv_runner.hivize.run(*arguments)
    # A rename commits a tab, and the removal of SQLite's journal commits the state.
    commits = [at for at, call in enumerate(faults.trace(arguments)) if call.name in ("rename", "remove")]
    assert len(commits) >= 6
    for at in commits:
        csv_runner.write_tab("out", [["old"]])
        csv_runner.hivize.run(*arguments, env=faults.env(at=at, signal=signal.SIGKILL.value), status=None)
        assert csv_runner.read_tab("out") in ([["old"]], ROWS)
        csv_runner.run(status=None)
        assert csv_runner.read_status("j") in (COMPLETED, FAILED)
        assert ("j_stage1.err" in csv_runner.list_tabs()) == (csv_runner.read_status("j") == FAILED)


def test_signal_fails_the_running_job_immediately(runner):
    runner.set_jobs(make_job("j", 'gsheet.write source:"missing", target:"out", retries:1, delay:600'))
    process = runner.start()
    wait_until(lambda: runner.read_status("j").startswith("Retry 1"))
    process.terminate()
    wait_for_exit(process, 1)
    assert runner.read_status("j") == FAILED and "interrupted" in runner.read_error("j_stage1.err")


def test_watch_starts_new_rows_while_a_job_runs_and_survives_an_invalid_tab(csv_runner):
    csv_runner.configure(jobtracker={"runner_read_freq": 1})
    blocking_stage = BlockingStage(csv_runner)
    csv_runner.set_jobs(make_job("slow", blocking_stage.stage))
    process = csv_runner.start("--watch", "--json", now=None)
    events = map(json.loads, process.stdout)
    try:
        with blocking_stage.block_then_complete():
            header, slow = csv_runner.read_tab("jobs")
            csv_runner.write_tab("jobs", [["nonsense"]])
            assert (
                "lacks the column" in next(event for event in events if event["event"] == "trouble")["error"]
            )
            csv_runner.write_tab("jobs", [header, slow, make_job("new", COPY)])
            assert next(event for event in events if event["event"] == "completed")["job"] == "new"
        assert next(event for event in events if event["event"] == "completed")["job"] == "slow"
    finally:
        process.terminate()
    wait_for_exit(process)


def test_runners_have_separate_state_and_outputs(hivize):
    runners = [CsvRunner(hivize, name) for name in ("one", "two")]
    for number, runner in enumerate(runners):
        runner.set_jobs(make_job("j", *make_query_stages(f"select {number} as n", "out"), trigger=DAILY))
        assert runner.run_due_jobs() == ["j"]
        runner.assert_tab_equals("out", [["n"], [number]])


def test_state_of_a_newer_format_is_rejected(csv_runner):
    csv_runner.set_jobs(make_job("j", COPY))
    csv_runner.run()
    (state,) = csv_runner.hivize.directory.rglob("jobs.sqlite")
    with closing(sqlite3.connect(state)) as database:
        database.execute("PRAGMA user_version = 99")
    assert "format 99" in csv_runner.run(status=1).stderr


def test_usage_errors_suggest_a_fix(csv_runner, hivize):
    csv_runner.set_jobs(make_job("nightly", COPY))
    assert "nightly" in csv_runner.run("--job", "nighty", status=2).stderr
    assert "2024-03-01 06:30" in csv_runner.run(now="tomorrow", status=2).stderr
    assert "is a file" in hivize.run("run", csv_runner.name / "jobs.csv", status=2).stderr
    assert "no tab 'jobs'" in hivize.run("run", "out", status=1).stderr
    assert "needs a configuration" in hivize.run("run", "Sales jobs", status=1).stderr
    assert not (hivize.directory / "warehouse").exists()


def test_backfill_does_not_rewind_the_schedule(hivize):
    runner = CsvRunner(hivize)
    runner.set_jobs(make_job("monthly", 'hive.run hql:"select 1"', trigger="every 4 day_of_month"))
    assert runner.run_due_jobs(now="2024-03-04 10:00") == ["monthly"]
    runner.run("--job", "monthly", now="2023-06-04 10:00")
    assert runner.run_due_jobs(now="2024-03-20 10:00") == []


def test_tab_may_be_named_with_its_file_extension(csv_runner):
    csv_runner.write_tab("query.hql", [["select * from d.t"]])
    stages = [
        "hive.write source:in.csv, target:d/t",
        "gsheet.write source:query.hql.csv, target:one.csv",
        "gsheet.write source:ONE.CSV, target:two.tsv",
    ]
    csv_runner.set_jobs(make_job("j", *stages))
    csv_runner.run()
    csv_runner.assert_tab_equals("one", ROWS)
    assert (csv_runner.directory / "two.tsv").read_text() == "a\tb\nx\ty\n"
    assert csv_runner.list_tabs() == ["in", "jobs", "one", "query.hql", "two"]
    assert "already stores the tab 'two'" in csv_runner.run_failing_job(
        "gsheet.write source:in, target:two.csv"
    )


def test_skipped_title_row_is_reported_as_a_note(runner):
    runner.write_tab("in", [["Sales in March", ""], [], *ROWS])
    runner.set_jobs(make_job("j", COPY))
    assert "\nj: stage1: skipped 1 row above the header of gsheet://" in runner.run().stdout
    runner.assert_tab_equals("out", ROWS)
