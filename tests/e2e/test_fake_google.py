"""Google's own Python client works against the fake server, which enforces Google's rules."""

import google_auth_httplib2
import httplib2
import pytest
from google.auth.exceptions import RefreshError
from google.oauth2 import credentials as user_credentials
from google.oauth2 import service_account
from googleapiclient.discovery import build
from googleapiclient.errors import HttpError

from fake_google.accounts import SCOPE, get_private_key, to_pem


class Connection(httplib2.Http):
    """Connects only to the fake server."""

    def __init__(self, google, credentials):
        super().__init__(proxy_info=None)
        self.google, self.auth_headers = google, {}
        credentials.refresh(google_auth_httplib2.Request(self))
        credentials.apply(self.auth_headers)

    def request(self, uri, method="GET", body=None, headers=None, **options):
        assert uri.startswith(self.google.url + "/")
        return super().request(uri, method, body, (headers or {}) | self.auth_headers, **options)


def make_service_credentials(google, scope="drive", **changes):
    key = google.accounts.service_account | changes
    return service_account.Credentials.from_service_account_info(key, scopes=[SCOPE + scope])


def make_client(google, name, credentials=None):
    version, path = {"sheets": ("v4", "/"), "drive": ("v3", "/drive/v3/")}[name]
    http = Connection(google, credentials or make_service_credentials(google))
    options = {"api_endpoint": google.url + path}
    return build(name, version, http=http, client_options=options, static_discovery=True)


@pytest.fixture
def workbook(google):
    workbook = google.add_workbook("Book")
    workbook.fill_tab("it's", [["old"]], rowCount=5, columnCount=3)
    return workbook


@pytest.mark.parametrize("account", ["service", "user"])
def test_client_writes_and_reads_without_trailing_blanks(google, workbook, account):
    saved = google.accounts.user
    user = user_credentials.Credentials(
        None, token_uri=google.url + "/token", **{name: saved[name] for name in saved.keys() - {"type"}}
    )
    sheets = make_client(google, "sheets", user if account == "user" else None).spreadsheets()
    location = {"spreadsheetId": workbook.id, "range": "'it''s'!A1"}
    rows = [["=1", 2.5, ""], ["", "", ""], ["", True, ""], ["", "", ""]]
    sheets.values().update(**location, valueInputOption="RAW", body={"values": rows}).execute()
    read = sheets.values().get(**location, valueRenderOption="UNFORMATTED_VALUE").execute()
    assert read["values"] == [["=1", 2.5], [], ["", True]]

    added = {"addSheet": {"properties": {"title": "new"}}}
    (reply,) = sheets.batchUpdate(spreadsheetId=workbook.id, body={"requests": [added]}).execute()["replies"]
    fields = "sheets(properties.sheetId,data.rowData)"
    assert sheets.get(spreadsheetId=workbook.id, ranges=["new"], fields=fields).execute() == {
        "sheets": [{"properties": {"sheetId": reply["addSheet"]["properties"]["sheetId"]}, "data": [{}]}]
    }


def make_update_request(value, row=0, fields="userEnteredValue"):
    cells = {"rows": [{"values": [{"userEnteredValue": value}]}], "fields": fields}
    return {"updateCells": {"start": {"sheetId": 0, "rowIndex": row}, **cells}}


def make_add_request(rows, columns, title="new"):
    grid = {"rowCount": rows, "columnCount": columns}
    return {"addSheet": {"properties": {"title": title, "gridProperties": grid}}}


def test_batch_with_an_invalid_request_changes_nothing(google, workbook):
    sheets = make_client(google, "sheets").spreadsheets()
    for request, message in [
        (make_update_request({"textValue": "x"}), "Unknown name"),
        (make_update_request({"numberValue": "1"}), "not number"),
        (make_update_request({"numberValue": 1}, fields="value"), "Invalid field"),
        (make_update_request({"numberValue": 1}, row=5), "exceeds grid limits"),
        (make_update_request({"stringValue": "x" * 50_001}), "50000 characters"),
        (make_add_request(1_000_000, 10), "10000000 cells"),
        (make_add_request(1, 18_279), "18278 columns"),
        (make_add_request(1, 1, "IT'S"), "already exists"),
        ({"deleteSheet": {"sheetId": 7}}, "No grid"),
    ]:
        body = {"requests": [make_update_request({"stringValue": "new"}), request]}
        with pytest.raises(HttpError, match=message):
            sheets.batchUpdate(spreadsheetId=workbook.id, body=body).execute()
        assert workbook.read_values("it's") == [["old"]] and len(workbook.tabs) == 1


def test_client_pages_through_drive(google):
    workbooks = [google.add_workbook(title) for title in ["a'b\\", "other", "a'b\\", "a'b\\"]]
    workbooks[3].trashed = True
    files = make_client(google, "drive").files()
    request, pages = files.list(q=r"name = 'a\'b\\' and trashed = false"), []
    while request:
        response = request.execute()
        pages.append([file["id"] for file in response["files"]])
        request = files.list_next(request, response)
    assert pages == [[], [workbooks[0].id], [], [workbooks[2].id]]


def test_client_retries_the_injected_faults(google, workbook):
    request = make_client(google, "sheets").spreadsheets().get(spreadsheetId=workbook.id)
    request._sleep = lambda seconds: None
    faults = ["429", "500", "rate limit", "503 late", "drop"]
    google.before = lambda _: faults.pop() if faults else None
    assert request.execute(num_retries=5)["properties"]["title"] == "Book" and not faults


def test_wrong_key_token_or_scope_is_rejected(google, workbook):
    with pytest.raises(RefreshError, match="Invalid JWT Signature"):
        Connection(google, make_service_credentials(google, private_key=to_pem(get_private_key("another"))))
    sheets = make_client(
        google, "sheets", make_service_credentials(google, scope="drive.metadata.readonly")
    ).spreadsheets()
    with pytest.raises(HttpError, match="scopes"):
        sheets.get(spreadsheetId=workbook.id).execute()
    google.accounts.tokens.clear()
    with pytest.raises(HttpError, match="401"):
        sheets.get(spreadsheetId=workbook.id).execute()
