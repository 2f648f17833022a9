"""The HTTP side: routing, Drive's search, and injected faults."""

import json
import re
import threading
import traceback
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, parse_qsl, urlsplit

from fake_google.accounts import Accounts
from fake_google.schema import ApiError, apply_mask, load_api, parse_mask, require
from fake_google.sheets import Workbook

MAX_REQUEST_BYTES = 10 * 2**20
SPREADSHEET = "application/vnd.google-apps.spreadsheet"
# A fault that ends in "late" is injected after the request has been applied.
FAULTS = ["429", "500", "503", "rate limit", "401", "drop", "503 late", "drop late", "cut late"]


class Request(NamedTuple):
    verb: str
    path: str
    query: dict
    headers: dict
    body: bytes


class Google:
    """`before(request)` may modify the workbooks, and return one of FAULTS or an ApiError.

    `after(request)` may inspect the result.
    """

    def __init__(self, url):
        self.url = url
        self.accounts = Accounts(url + "/token")
        self.workbooks = []
        self.requests = []
        self.crashes = []
        self.before = self.after = lambda request: None
        self.retry_after = "0"
        self.searches_all_drives = True
        self.lock = threading.RLock()

    def add_workbook(self, title):
        self.workbooks.append(Workbook(title))
        return self.workbooks[-1]

    def write_settings(self, directory, credentials=None):
        """Saves `credentials` (default: the service account) and returns the settings for gsheet.yml."""
        file = directory / "credentials.json"
        file.write_text(json.dumps(credentials or self.accounts.service_account))
        urls = {"sheets_url": self.url, "drive_url": self.url, "token_url": self.url + "/token"}
        return {"credentials": str(file), **urls}

    def serve(self, request):
        """Returns the HTTP status, the response body and the injected fault."""
        with self.lock:
            self.requests.append(request)
            fault = None
            try:
                fault = self.before(request)
                self._inject_fault(fault, request)
                response = 200, self._dispatch(request) if fault != "drop" else {}
                require(fault != "503 late", "The service is currently unavailable.", 503)
            except ApiError as error:
                response = error.code, error.body
            self.after(request)
            return *response, fault

    def _inject_fault(self, fault, request):
        if isinstance(fault, ApiError):
            raise fault
        if fault == "401":
            self.accounts.tokens.clear()
        if fault == "rate limit":
            raise ApiError(403, "User rate limit exceeded.", "userRateLimitExceeded")
        if fault in ("429", "500", "503"):
            raise ApiError(int(fault), f"Injected at {request.path}")

    def _dispatch(self, request):
        if (request.verb, request.path) == ("POST", "/token"):
            is_form = request.headers["Content-Type"] == "application/x-www-form-urlencoded"
            require(is_form, "The request is not a form.")
            return self.accounts.exchange(dict(parse_qsl(request.body.decode())))
        schema = load_api("drive.v3" if request.path.startswith("/drive/") else "sheets.v4")
        found = schema.match(request.verb, request.path)
        require(found, f"No such method: {request.verb} {request.path}", 404)
        method, parameters = found
        self.accounts.authorize(request.headers, method)
        schema.check_query(method, request.query)
        parameters |= {name: values[0] for name, values in request.query.items()}
        mask = parse_mask(parameters["fields"]) if "fields" in parameters else {}
        schema.check_mask(mask, method["response"])
        require(len(request.body) <= MAX_REQUEST_BYTES, "Request payload size exceeds the limit.")
        require(bool(request.body) == ("request" in method), "A body is missing or unexpected.")
        body = None
        if request.body:
            require(request.headers["Content-Type"] == "application/json", "The request is not JSON.")
            body = json.loads(request.body)
            schema.check_value(body, method["request"])
        return apply_mask(
            self._call(method["id"], parameters, request.query.get("ranges", []), mask, body), mask
        )

    def _call(self, method, parameters, ranges, mask, body):
        if method == "drive.files.list":
            return self._list_files(parameters)
        workbook_id = parameters.get("spreadsheetId") or parameters["fileId"]
        workbook = next((workbook for workbook in self.workbooks if workbook.id == workbook_id), None)
        require(workbook, "Requested entity was not found.", 404)
        if method == "drive.files.get":
            require(
                not workbook.in_shared_drive or parameters.get("supportsAllDrives") == "true",
                "File not found.",
                404,
            )
            return {"id": workbook.id, "name": workbook.title, "trashed": workbook.trashed}
        match method.removeprefix("sheets.spreadsheets."):
            case "get":
                include_data = (
                    "data" in mask.get("sheets", {}) if mask else parameters.get("includeGridData") == "true"
                )
                return workbook.get(ranges, include_data)
            case "batchUpdate":
                return workbook.batch_update(body.get("requests"))
            case "values.get" if parameters.get("valueRenderOption") == "UNFORMATTED_VALUE":
                return workbook.get_values(parameters["range"])
            case "values.update" if parameters.get("valueInputOption") == "RAW":
                return workbook.update_values(parameters["range"], body["values"])
        raise ApiError(501, f"The fake server does not do {method} this way.")

    def _list_files(self, parameters):
        """Returns one file per page, each after an empty page, which the Drive API permits."""
        term = r"(name|mimeType) = '((?:[^'\\]|\\['\\])*)'|trashed = (true|false)"
        require(re.fullmatch(f"(?:{term})(?: and (?:{term}))*", parameters["q"]), "Invalid Value: q")
        flags = [parameters.get(name) for name in ("supportsAllDrives", "includeItemsFromAllDrives")]
        workbooks = [
            workbook
            for workbook in self.workbooks
            if not workbook.in_shared_drive or flags == ["true", "true"]
        ]
        for name, text, trashed in re.findall(term, parameters["q"]):
            expected = re.sub(r"\\(.)", r"\1", text)
            if trashed:
                workbooks = [workbook for workbook in workbooks if workbook.trashed == (trashed == "true")]
            else:
                workbooks = [
                    workbook
                    for workbook in workbooks
                    if expected == (workbook.title if name == "name" else SPREADSHEET)
                ]
        pages = [
            page for workbook in workbooks for page in ([], [{"id": workbook.id, "name": workbook.title}])
        ] or [[]]
        page = int(parameters.get("pageToken", "+0"))
        found = {"files": pages[page], "incompleteSearch": not self.searches_all_drives}
        return found | ({"nextPageToken": f"+{page + 1}"} if page + 1 < len(pages) else {})


class _Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        google = self.server.google
        address = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, address.path, parse_qs(address.query), self.headers, body)
        try:
            status, response, fault = google.serve(request)
        except Exception:
            google.crashes.append(traceback.format_exc())
            status, response, fault = 400, {}, None
        if fault in ("drop", "drop late"):
            return
        text = json.dumps(response).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        if status != 200 and google.retry_after:
            self.send_header("Retry-After", google.retry_after)
        self.end_headers()
        self.wfile.write(text[: len(text) // 2] if fault == "cut late" else text)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = handle_any

    def log_message(self, *_):
        pass


@contextmanager
def run_server(tls=None):
    """Yields a running `Google`. `tls` is a server SSLContext. An exception in a hook is raised on exit."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.google = Google(f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.google
        finally:
            server.shutdown()
    assert not server.google.crashes, server.google.crashes[0]
