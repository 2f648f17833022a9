"""Google Sheets, against the fake server."""

import json
import random
import time
from itertools import count

import pytest

from fake_google.accounts import EMAIL, get_private_key, to_pem
from fake_google.schema import ApiError
from fake_google.server import FAULTS
from fake_google.sheets import make_cell, make_error_cell, make_sum_formula
from runners import COMPLETED, FAILED, STARTING, GoogleRunner, make_job, make_query_stages

COPY = 'gsheet.write source:"in", target:"out"'
ROWS = [["a", "b"], ["x", "y"]]
# Too large for one request.
LARGE_ROWS = [["n", "text"]] + [[str(number), f"{number:x>40000}"] for number in range(60)]


@pytest.fixture
def runner(hivize, google):
    runner = GoogleRunner(hivize, google)
    runner.write_tab("in", ROWS)
    runner.set_jobs(make_job("j", COPY))
    return runner


def write_from_file(runner, rows, status=0):
    (runner.hivize.directory / "rows.csv").write_text("\n".join(map(",".join, rows)))
    stage = 'gsheet.write source:"file://rows.csv", target:"Runner/out"'
    return runner.hivize.run("stage", stage, status=status)


def test_cell_values_are_read_regardless_of_display_format(runner):
    cases = [
        (make_cell(43924, "DATE", "dd.mm.yyyy"), "2020-04-03"),
        (make_cell(43924.5, "DATE", "m/d/yy"), "2020-04-03 12:00:00"),
        (make_cell(43924 + 37805.25 / 86400, "DATE_TIME"), "2020-04-03 10:30:05.25"),
        (make_cell(43924 + 1 / 3, "TIME", "h:mm am/pm"), "2020-04-03 08:00:00"),
        (make_cell(-1.25, "DATE_TIME"), "1899-12-28 18:00:00"),
        (make_cell(0.75, "TIME"), "18:00:00"),
        (make_cell(1.5, "TIME", "[h]:mm:ss"), "36:00:00"),
        (make_cell(43924.5, "TIME", "[$-F400]h:mm:ss"), "2020-04-03 12:00:00"),
        (make_cell(1234.56789, "CURRENCY", "#,##0.00 €"), "1234.56789"),
        (make_cell(0.125, "PERCENT", "0%"), "0.125"),
        (make_cell(1e15, "SCIENTIFIC"), "1000000000000000"),
        (make_cell(0.00001), "0.00001"),
        (make_cell(501, "NUMBER", "00000"), "00501"),
        (make_cell("00501", "TEXT"), "00501"),
        (make_cell("03/04/2020", "DATE"), "03/04/2020"),
        (make_cell("#N/A"), "#N/A"),
        (make_cell(True), "true"),
    ]
    runner.write_tab("in", [["value"]] + [[cell_data] for cell_data, _ in cases])
    runner.run()
    runner.assert_tab_equals("out", [["value"]] + [[text] for _, text in cases])


def test_error_cell_is_reported(runner):
    runner.write_tab("in", [*ROWS, ["z", make_error_cell("REF")]])
    assert "cell B3 shows the error #REF!" in runner.run_failing_job(COPY)


def test_numbers_stay_numbers_unless_a_double_would_change_them(runner):
    columns = {
        "9007199254740992": 2**53,
        "9007199254740993": "9007199254740993",
        "cast(12.50 as decimal(10,2))": 12.5,
        "cast('0.12345678901234567891' as decimal(30,20))": "0.12345678901234567891",
        "cast(0.1 as float)": 0.1,
        "cast('1e300' as double)": 1e300,
        "cast('NaN' as double)": "NaN",
        "cast(null as int)": "",
        "'007'": "007",
        "'1.5'": "1.5",
        "true": True,
        "cast('2020-04-03' as date)": "2020-04-03",
        "array(1, 2)": "[1,2]",
    }
    query = "select " + ", ".join(f"{value} as c{number}" for number, value in enumerate(columns))
    runner.set_jobs(make_job("j", *make_query_stages(query, "it's new")))
    runner.run()
    runner.assert_tab_equals(
        "it's new", [[f"c{number}" for number in range(len(columns))], list(columns.values())]
    )


@pytest.mark.parametrize("width", [1, 40_000], ids=["one request", "many requests"])
def test_tab_is_replaced_in_place_and_nothing_else_changes(runner, google, width):
    bold = {"textFormat": {"bold": True}}
    dated = {
        "userEnteredValue": {"numberValue": 1},
        "userEnteredFormat": {"numberFormat": {"type": "DATE"}} | bold,
    }
    old = runner.write_tab("Out", [[dated] * 5] * 100, frozenRowCount=1, frozenColumnCount=2)
    old.merged = old.filtered = True
    runner.write_tab("total", [[make_sum_formula(old, 0)]])
    others = [tab for tab in runner.workbook.tabs if tab.title in ("in", "total")]
    numbers = f"select explode(array{tuple(range(60))}) as n"
    query = f"select n, repeat('x', {width}) as text from ({numbers}) t order by n"
    runner.set_jobs(make_job("j", *make_query_stages(query, "out")))
    runner.run()

    runner.assert_tab_equals("Out", [["n", "text"]] + [[number, "x" * width] for number in range(60)])
    new = runner.workbook.find("out")
    assert new.size == (61, 3) and new.cells[5, 0]["userEnteredFormat"] == bold
    assert runner.read_tab("total") == [[sum(range(60))]]
    assert [tab for tab in runner.workbook.tabs if tab.title not in ("jobs", "Out")] == others
    assert {request.verb for request in google.requests if request.path.startswith("/drive")} == {"GET"}
    assert max(len(request.body) for request in google.requests) < 2.1e6


def test_writing_100_000_cells_takes_at_most_10_requests(runner, google):
    rows = [[f"c{column}" for column in range(10)]] + [[f"text of row {row}"] * 10 for row in range(10_000)]
    write_from_file(runner, rows)
    runner.assert_tab_equals("out", rows)
    assert len(google.requests) <= 10


def test_data_over_google_limits_is_rejected_before_any_change(runner):
    runner.write_tab("out", ROWS)
    assert "cell A2 of column 'a'" in write_from_file(runner, [["a"], ["x" * 50_001]], status=1).stderr
    runner.write_tab("huge", [], rowCount=(10_000_000 - 3 * 26_000 - 50) // 26)
    assert "10000000 cells" in write_from_file(runner, LARGE_ROWS, status=1).stderr
    assert runner.read_tab("out") == ROWS and runner.list_tabs() == ["huge", "in", "jobs", "out"]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("rows", [ROWS, LARGE_ROWS], ids=["one request", "many requests"])
def test_transient_fault_at_each_request_leaves_the_tab_old_or_new(runner, google, rows, fault):
    runner.write_tab("out", [["old"]])
    failed_requests = set()

    def inject_fault(request):
        """Fails each distinct request once, and lets its retry succeed."""
        is_token = request.path == "/token"
        identity = request.path, str(request.query), len(request.body) // 100, len(runner.workbook.tabs)
        if identity in failed_requests or (fault == "401" and is_token):
            return None
        failed_requests.add(identity)
        return fault

    def check_tab(_):
        assert runner.read_tab("out") in ([["old"]], rows)

    google.before, google.after = inject_fault, check_tab
    write_from_file(runner, rows)
    assert runner.read_tab("out") == rows and runner.list_tabs() == ["in", "jobs", "out"]
    assert len(google.requests) > len(failed_requests) >= 4


@pytest.mark.parametrize("rows", [ROWS, LARGE_ROWS], ids=["one request", "many requests"])
def test_outage_from_each_request_on_leaves_the_tab_old_or_new(runner, google, rows):
    for first in count():
        runner.write_tab("out", [["old"]])
        google.requests.clear()
        google.before = lambda _, first=first: "503" if len(google.requests) > first else None
        result = write_from_file(runner, rows, status=None)
        assert runner.read_tab("out") == (rows if result.returncode == 0 else [["old"]])
        if result.returncode == 0:
            break
        assert "503" in result.stderr and "after 11 attempts" in result.stderr
    assert first >= 5
    assert all(tab.properties.get("hidden") for tab in runner.workbook.tabs[3:])


def test_failed_and_abandoned_staging_tabs_are_removed(runner, google):
    for number, age in enumerate([7200, 60], 1):
        title = f"hivize-staging-{number}-{int(time.time()) - age}"
        runner.workbook.addSheet({"properties": {"sheetId": number, "title": title, "hidden": True}})
    google.before = lambda request: ApiError(400, "No.") if request.verb == "PUT" else None
    write_from_file(runner, LARGE_ROWS, status=1)
    assert runner.list_tabs() == [title, "in", "jobs"]


@pytest.mark.parametrize("rows", [ROWS, LARGE_ROWS], ids=["small", "large"])
def test_tab_created_by_a_concurrent_writer_is_replaced(runner, google, rows):
    def create_tab(request):
        if b'"title":"out"' in request.body and "out" not in runner.list_tabs():
            runner.workbook.fill_tab("out", [["theirs"]])

    google.before = create_tab
    write_from_file(runner, rows)
    assert runner.list_tabs() == ["in", "jobs", "out"]
    runner.assert_tab_equals("out", rows)


def test_staging_tab_deleted_before_the_commit_fails_the_stage(runner, google):
    def delete(request):
        if b"copyPaste" in request.body:
            runner.workbook.tabs[:] = [tab for tab in runner.workbook.tabs if "staging" not in tab.title]

    google.before = delete
    write_from_file(runner, LARGE_ROWS, status=1)
    assert runner.list_tabs() == ["in", "jobs"]


@pytest.mark.parametrize("seed", range(3))
def test_run_survives_random_faults(runner, google, seed):
    rng = random.Random(seed)
    faults = [fault for fault in FAULTS if fault != "401"]
    google.before = lambda _: rng.choice(faults) if rng.random() < 0.2 else None
    runner.write_tab("j_stage1.err", [["error"]])
    runner.set_jobs(make_job("j", COPY), make_job("k", 'gsheet.write source:"missing", target:"x"'))
    runner.run(status=1)
    assert runner.read_column("status") == {"j": COMPLETED, "k": FAILED}
    assert runner.read_tab("out") == ROWS and runner.list_tabs() == ["in", "jobs", "k_stage1.err", "out"]


def test_backoff_grows_until_the_timeout(runner, google):
    times = []
    google.retry_after = None
    google.before = lambda request: (
        (times.append(time.monotonic()) or "429") if "'in'" in str(request) else None
    )
    assert "timeout" in runner.run_failing_job('gsheet.write source:"gsheet://in", target:"out", timeout:3')
    assert 2 <= len(times) <= 5
    assert all(times[n + 1] - times[n] >= 0.1 * 2**n for n in range(len(times) - 1))


def test_failed_status_write_is_repeated_by_the_next_run(runner, google):
    google.before = lambda request: "503" if b"Completed" in request.body else None
    assert "cannot write to the jobs tab" in runner.run(status=1).stderr
    google.before = lambda request: None
    assert runner.read_status("j") == STARTING and runner.run_due_jobs() == []
    assert runner.read_status("j") == COMPLETED


@pytest.mark.parametrize("moved", ["rows", "columns"])
def test_sorting_before_any_request_leaves_each_status_on_its_row(runner, google, moved):
    """Google has no conditional write, so a write that a sort misdirects is reverted afterwards."""

    def move(request):
        if len(google.requests) == request_number:
            header, *rows = runner.read_tab("jobs")
            runner.write_tab(
                "jobs", [header, *rows[::-1]] if moved == "rows" else [r[::-1] for r in [header, *rows]]
            )
            hit_writes.append(b"updateCells" in request.body)

    hit_writes = []
    for request_number in count(1):
        others = [["x", True, "after y", "by hand", COPY], ["y", False, "once", "", COPY]]
        runner.set_jobs(make_job("j", COPY), *others)
        google.requests.clear()
        google.before = move
        runner.run()
        if request_number > len(google.requests):
            break
        assert runner.read_column("status") == {"j": COMPLETED, "x": "by hand", "y": ""}
        assert runner.read_column("active") == {"j": "false", "x": "true", "y": "false"}
        assert set(runner.read_column("stage1").values()) == {COPY}
        assert runner.read_column("trigger") == {"j": "once", "x": "after y", "y": "once"}
    assert sum(hit_writes) == 3


def test_workbook_is_found_by_title_id_or_url(runner, google):
    runner.workbook.title = title = "Bob's \\ jobs & more"
    runner.workbook.in_shared_drive = True
    google.add_workbook(title).trashed = True
    url = f"https://docs.google.com/spreadsheets/d/{runner.workbook.id}/edit#gid=0"
    runner.set_jobs(make_job("j", COPY, trigger="every 1 day"))
    for number, name in enumerate([title, "gsheet://" + title, runner.workbook.id, url]):
        runner.name = name
        assert runner.run_due_jobs() == ([] if number else ["j"])

    runner.name = runner.workbook.title = "Not pinned"
    duplicate = google.add_workbook(runner.name)
    assert f"{runner.workbook.id}, {duplicate.id}" in runner.run(status=1).stderr
    for name in ["Another", url.replace(runner.workbook.id, runner.workbook.id[::-1])]:
        runner.name = name
        assert "share the workbook" in runner.run(status=1).stderr


def test_title_is_rejected_after_an_incomplete_search(runner, google):
    google.searches_all_drives = False
    assert "by its id" in runner.run(status=1).stderr
    runner.name = runner.workbook.id
    assert runner.run_due_jobs() == ["j"]


@pytest.mark.parametrize(
    ("reason", "hint"),
    [("SERVICE_DISABLED", "need to be enabled"), ("ACCESS_TOKEN_SCOPE_INSUFFICIENT", "sign in again")],
)
def test_permission_error_that_sharing_cannot_fix_has_a_specific_hint(runner, google, reason, hint):
    response = ApiError(403, "Denied.")
    response.body["error"]["details"] = [{"reason": reason}]
    google.before = lambda request: None if request.path == "/token" else response
    message = runner.run(status=1).stderr
    assert hint in message and "editor" not in message


def test_read_only_workbook_error_names_the_account(runner):
    runner.workbook.writable = False
    assert f"{EMAIL} needs to be an editor" in runner.run(status=1).stderr
    assert runner.list_tabs() == ["in", "jobs"]


@pytest.mark.parametrize("location", ["variable", "gcloud"])
def test_credentials_are_found_in_default_locations(runner, google, location):
    del runner.settings["gsheet"]["credentials"]
    runner.configure(gsheet={})
    assert "gcloud auth application-default login" in runner.run(status=1).stderr
    file = runner.hivize.directory / "application_default_credentials.json"
    file.write_text(
        json.dumps(google.accounts.user if location == "gcloud" else google.accounts.service_account)
    )
    runner.run(
        env={"CLOUDSDK_CONFIG": file.parent}
        if location == "gcloud"
        else {"GOOGLE_APPLICATION_CREDENTIALS": file}
    )
    assert runner.read_status("j") == COMPLETED
    assert len(google.accounts.tokens) == 1


def test_token_is_renewed_before_it_expires(runner, google):
    google.accounts.lifetime = 2
    google.before = lambda request: time.sleep(1.9) if len(google.requests) == 3 else None
    runner.run()
    assert len(google.accounts.tokens) > 1


def test_invalid_credentials_are_rejected_without_leaking_secrets(runner, google):
    key, user = google.accounts.service_account, google.accounts.user
    for credentials, expected in [
        (json.dumps(key | {"private_key": to_pem(get_private_key("another"))}), "Invalid JWT Signature"),
        (json.dumps(key | {"private_key": key["private_key"][:-200]}), "private_key is invalid"),
        (json.dumps(user | {"client_id": "another"}), "revoked"),
        (json.dumps(key)[:-300], "neither a service account key"),
        (json.dumps({"type": "external_account"}), "neither a service account key"),
    ]:
        (runner.hivize.directory / "credentials.json").write_text(credentials)
        message = runner.run(status=1).stderr
        assert expected in message and "credentials.json" in message
        assert not any(secret in message for secret in google.accounts.secrets)
