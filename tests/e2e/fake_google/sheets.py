"""Spreadsheets, and the requests that read and change them."""

import re
import secrets
from dataclasses import dataclass, field, replace
from itertools import product

from fake_google.schema import ApiError, load_api, overwrite, parse_mask, require

MAX_CELL_COUNT = 10_000_000
MAX_COLUMN_COUNT = 18_278
MAX_CELL_LENGTH = 50_000
KINDS = {str: "stringValue", bool: "boolValue", int: "numberValue", float: "numberValue"}


def make_cell(value, number_format=None, pattern=None):
    """Returns a CellData. A dict `value` is returned unchanged."""
    if isinstance(value, dict):
        return value
    data = {} if value in (None, "") else {"userEnteredValue": {KINDS[type(value)]: value}}
    if number_format:
        details = {"type": number_format} | ({"pattern": pattern} if pattern else {})
        data["userEnteredFormat"] = {"numberFormat": details}
    return data


def make_sum_formula(tab, column):
    """Returns =SUM(tab!B:B), the only supported formula. As in Google Sheets, it refers to the tab's id."""
    return {"userEnteredValue": {"formulaValue": (tab.id, column)}}


def make_error_cell(kind):
    """Returns a cell that evaluates to the error `kind`."""
    return {"userEnteredValue": {"errorValue": {"type": kind}}}


def trim_trailing(items, blank):
    while items and items[-1] == blank:
        items.pop()
    return items


@dataclass
class Tab:
    properties: dict
    cells: dict = field(default_factory=dict)  # CellData by row and column. The values are never mutated.
    merged: bool = False
    filtered: bool = False

    id = property(lambda self: self.properties["sheetId"])
    title = property(lambda self: self.properties["title"])
    grid = property(lambda self: self.properties["gridProperties"])
    size = property(lambda self: (self.grid["rowCount"], self.grid["columnCount"]))

    def put(self, row, column, data):
        grid = self.properties["gridProperties"]
        require(row < grid["rowCount"] and column < grid["columnCount"], "Range exceeds grid limits.")
        value = data.get("userEnteredValue", {})
        require(len(value) <= 1, "oneof field 'value' is already set")
        require(len(value.get("stringValue", "")) <= MAX_CELL_LENGTH, "More than 50000 characters in a cell.")
        self.cells[row, column] = data
        if not data:
            del self.cells[row, column]

    def put_value(self, row, column, value):
        """Replaces only the cell's value. It is much faster than `overwrite` with a field mask."""
        data = self.cells.get((row, column), {}) | {"userEnteredValue": value}
        if not value:
            del data["userEnteredValue"]
        self.put(row, column, data)

    def get_rows(self, convert, blank):
        """Returns the converted rows, without trailing blank cells and rows."""
        rows = [[] for _ in range(max((row + 1 for row, _ in self.cells), default=0))]
        for (row, column), data in self.cells.items():
            rows[row] += [blank] * (column + 1 - len(rows[row]))
            rows[row][column] = convert(data)
        return trim_trailing([trim_trailing(row, blank) for row in rows], [])


class Workbook:
    def __init__(self, title):
        self.id = "1" + secrets.token_urlsafe(32)
        self.title = title
        self.tabs = []
        self.trashed = False
        self.in_shared_drive = False
        self.writable = True

    def find(self, title):
        return next((tab for tab in self.tabs if tab.title.lower() == title.lower()), None)

    def fill_tab(self, title, rows, **grid):
        """Replaces the cells of the tab `title` directly, as a user would, without an API request."""
        if not self.find(title):
            self.addSheet({"properties": {"title": title}})
        tab = self.find(title)
        tab.properties = tab.properties | {"gridProperties": tab.grid | grid}
        tab.cells = {}
        for row, values in enumerate(rows):
            for column, value in enumerate(values):
                tab.put(row, column, make_cell(value))
        return tab

    def read_values(self, title):
        return self.find(title).get_rows(lambda data: next(iter(self._evaluate(data).values()), ""), "")

    def _evaluate(self, data):
        value = data.get("userEnteredValue", {})
        if "formulaValue" not in value:
            return value
        tab_id, column = value["formulaValue"]
        tab = next((tab for tab in self.tabs if tab.id == tab_id), None)
        if tab is None or column >= tab.size[1]:
            return {"errorValue": {"type": "REF"}}
        values = (self._evaluate(data) for location, data in tab.cells.items() if location[1] == column)
        return {"numberValue": sum(value.get("numberValue", 0) for value in values)}

    def _parse_a1_range(self, text):
        """Returns the tab and the first row and column of the range `text`."""
        found = re.fullmatch(r"(?:'((?:[^']|'')+)'|(\w+))(?:!([A-Z])(\d+))?", text)
        tab = found and self.find(found[2] or found[1].replace("''", "'"))
        require(tab, f"Unable to parse range: {text}")
        return tab, int(found[4] or 1) - 1, ord(found[3] or "A") - ord("A")

    def _get_tab_by_id(self, location):
        tab = next((tab for tab in self.tabs if tab.id == location.get("sheetId", 0)), None)
        require(tab, f"No grid with id: {location.get('sheetId', 0)}")
        return tab

    def _resolve_range(self, area):
        tab = self._get_tab_by_id(area)
        rows = range(area.get("startRowIndex", 0), area.get("endRowIndex", tab.size[0]))
        columns = range(area.get("startColumnIndex", 0), area.get("endColumnIndex", tab.size[1]))
        require(rows.stop <= tab.size[0] and columns.stop <= tab.size[1], "Range exceeds grid limits.")
        return tab, rows, columns

    def _check_limits(self):
        for tab in self.tabs:
            frozen = tab.grid.get("frozenRowCount", 0), tab.grid.get("frozenColumnCount", 0)
            require(tab.size[0] > frozen[0], "It is not possible to delete all non-frozen rows.")
            require(tab.size[1] > frozen[1], "It is not possible to delete all non-frozen columns.")
            require(tab.size[1] <= MAX_COLUMN_COUNT, f"A sheet has at most {MAX_COLUMN_COUNT} columns.")
        total = sum(tab.size[0] * tab.size[1] for tab in self.tabs)
        require(
            total <= MAX_CELL_COUNT, f"This would put the workbook above the limit of {MAX_CELL_COUNT} cells."
        )
        require(any(not tab.properties.get("hidden") for tab in self.tabs), "No visible sheet is left.")

    def _apply_atomically(self, work):
        require(self.writable, "The caller does not have permission", 403)
        before = self.tabs
        self.tabs = [replace(tab, cells=dict(tab.cells)) for tab in before]
        try:
            return work()
        except ApiError:
            self.tabs = before
            raise

    # The API's methods.

    def get(self, ranges, with_data):
        def add_effective_fields(data):
            effective = {
                "effectiveValue": self._evaluate(data),
                "effectiveFormat": data.get("userEnteredFormat"),
            }
            return data | {name: value for name, value in effective.items() if value}

        sheets = []
        for tab in [self._parse_a1_range(text)[0] for text in ranges] or self.tabs:
            sheets.append({"properties": tab.properties})
            if with_data:
                rows = [{"values": row} if row else {} for row in tab.get_rows(add_effective_fields, {})]
                sheets[-1]["data"] = [{"rowData": rows} if rows else {}]
        return {"spreadsheetId": self.id, "properties": {"title": self.title}, "sheets": sheets}

    def get_values(self, text):
        values = self.read_values(self._parse_a1_range(text)[0].title)
        return {"range": text, "majorDimension": "ROWS"} | ({"values": values} if values else {})

    def update_values(self, text, rows):
        def work():
            tab, top, left = self._parse_a1_range(text)
            for row, values in enumerate(rows, top):
                for column, value in enumerate(values, left):
                    if value is not None:
                        tab.put_value(row, column, make_cell(value).get("userEnteredValue"))
            return {"spreadsheetId": self.id}

        return self._apply_atomically(work)

    def batch_update(self, requests):
        def apply(request):
            require(len(request) == 1, "A request has exactly one kind.")
            ((kind, details),) = request.items()
            reply = getattr(self, kind)(details)
            self._check_limits()
            return {kind: reply} if reply else {}

        require(requests, "Must specify at least one request.")
        return self._apply_atomically(
            lambda: {"spreadsheetId": self.id, "replies": list(map(apply, requests))}
        )

    # The kinds of request in a batch, under Google's names.

    def addSheet(self, details):
        properties = details["properties"]
        grid = {"rowCount": 1000, "columnCount": 26} | properties.get("gridProperties", {})
        tab = Tab(
            {"sheetId": secrets.randbelow(2**31) if self.tabs else 0} | properties | {"gridProperties": grid}
        )
        require(not self.find(tab.title), f'A sheet with the name "{tab.title}" already exists.')
        require(len(tab.title) <= 100, "The sheet name cannot be greater than 100 characters.")
        require(tab.id >= 0 and all(other.id != tab.id for other in self.tabs), "The sheet id is taken.")
        self.tabs.append(tab)
        return {"properties": tab.properties}

    def deleteSheet(self, details):
        self.tabs.remove(self._get_tab_by_id(details))

    def updateSheetProperties(self, details):
        tab = self._get_tab_by_id(details["properties"])
        tab.properties = overwrite(
            tab.properties, details["properties"], _parse_checked_mask(details, "SheetProperties")
        )
        rows, columns = tab.size
        tab.cells = {(r, c): data for (r, c), data in tab.cells.items() if r < rows and c < columns}

    def updateCells(self, details):
        mask = _parse_checked_mask(details, "CellData")
        require(("start" in details) != ("range" in details), "Give either start or range.")
        if "range" in details:
            tab, rows, columns = self._resolve_range(details["range"])
            top, left = rows.start, columns.start
            changes = {(r, c): {} for r, c in tab.cells if r in rows and c in columns}
        else:
            start = details["start"]
            tab, top, left = self._get_tab_by_id(start), start.get("rowIndex", 0), start.get("columnIndex", 0)
            changes = {}
        for row, data in enumerate(details.get("rows", []), top):
            changes |= {(row, column): value for column, value in enumerate(data.get("values", []), left)}
        for location, data in changes.items():
            tab.put(*location, overwrite(tab.cells.get(location), data, mask))

    def copyPaste(self, details):
        require(details["pasteType"] == "PASTE_VALUES", "The fake server pastes only values.", 501)
        source, rows, columns = self._resolve_range(details["source"])
        target, to_rows, to_columns = self._resolve_range(details["destination"])
        require(not target.filtered, "This operation is not supported on a range with a filtered out row.")
        require(not target.merged, "You can't perform a paste that partially intersects a merge.")
        for row, column in product(rows, columns):
            location = row - rows.start + to_rows.start, column - columns.start + to_columns.start
            target.put_value(*location, self._evaluate(source.cells.get((row, column), {})))

    def unmergeCells(self, details):
        self._resolve_range(details["range"])[0].merged = False

    def clearBasicFilter(self, details):
        self._get_tab_by_id(details).filtered = False


def _parse_checked_mask(details, schema):
    mask = parse_mask(details.get("fields", ""))
    load_api("sheets.v4").check_mask(mask, {"$ref": schema})
    return mask
