"""One test interface for both kinds of Runner: a CSV directory and a Google spreadsheet."""

import csv
import json

import yaml

from driver import wait_for_exit

COLUMNS = ["name", "active", "trigger", "status"]
MARKER = ".hivize-runner.json"
NOW = "2024-03-04 05:06"  # A Monday.
STARTING, COMPLETED, FAILED = (f"{word} at {NOW}:00 UTC" for word in ("Starting", "Completed", "Failed"))


def make_job(name, *stages, trigger="once", active=True):
    return [name, active, trigger, "", *stages]


def make_query_stages(query, target):
    """Returns two stages that write a query's rows to the tab `target`."""
    return f"hive.run hql:{json.dumps(query)}", f'gsheet.write source:"stage1", target:"{target}"'


def format_cell(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


class Runner:
    def __init__(self, hivize):
        self.hivize = hivize
        self.config = hivize.directory / "config"
        self.settings = {}

    def configure(self, **files):
        """Adds to configuration files: `gsheet={"max_cells": 5}`."""
        self.config.mkdir(exist_ok=True)
        for name, content in files.items():
            self.settings[name] = self.settings.get(name, {}) | content
            text = yaml.safe_dump({"development": self.settings[name]}, sort_keys=False)
            (self.config / f"{name}.yml").write_text(text)

    def set_jobs(self, *jobs):
        stages = [f"stage{number}" for number in range(1, max(map(len, jobs)) - len(COLUMNS) + 1)]
        self.write_tab("jobs", [COLUMNS + stages, *jobs])

    def start(self, *flags, now=NOW, **options):
        return self.hivize.start("run", self.name, *(["--now", now] if now else []), *flags, **options)

    def run(self, *flags, status=0, **options):
        return wait_for_exit(self.start(*flags, **options), status)

    def run_due_jobs(self, *flags, **options):
        """Runs `hivize run`, and returns the names of the jobs that started."""
        events = map(json.loads, self.run("--json", *flags, **options).stdout.splitlines())
        return [event["job"] for event in events if event["event"] == "started"]

    def check_jobs(self, **options):
        return {row["job"]: row for row in json.loads(self.run("--check", "--json", **options).stdout)}

    def read_column(self, name):
        """Returns the column `name` of the jobs tab, keyed by job name."""
        header, *rows = self.read_tab("jobs")
        cells = [dict(zip(header, row, strict=False)) for row in rows]
        return {row["name"]: format_cell(row.get(name, "")) for row in cells if row}

    def read_status(self, name):
        return self.read_column("status")[name]

    def read_error(self, tab):
        (header,), (text,) = self.read_tab(tab)
        assert header == "error"
        return text

    def run_failing_job(self, *stages):
        """Runs one job whose last stage must fail, and returns the error."""
        self.set_jobs(make_job("bad", *stages))
        self.run(status=1)
        assert self.read_status("bad") == FAILED
        return self.read_error(f"bad_stage{len(stages)}.err")


class CsvRunner(Runner):
    def __init__(self, hivize, title="runner"):
        super().__init__(hivize)
        self.name = self.directory = hivize.directory / title
        self.directory.mkdir(exist_ok=True)

    def write_tab(self, tab, rows):
        with (self.directory / "saving").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        (self.directory / "saving").replace(self.directory / f"{tab}.csv")

    def read_tab(self, tab):
        with (self.directory / f"{tab}.csv").open(newline="") as file:
            return list(csv.reader(file))

    def list_tabs(self):
        return sorted(file.stem for file in self.directory.iterdir() if file.name != MARKER)

    def assert_tab_equals(self, tab, rows):
        assert self.read_tab(tab) == [[format_cell(value) for value in row] for row in rows]

    def read_column(self, name):
        cells = super().read_column(name)
        return {job: text.lower() for job, text in cells.items()} if name == "active" else cells


class GoogleRunner(Runner):
    def __init__(self, hivize, google, title="Runner"):
        super().__init__(hivize)
        self.google = google
        self.workbook = google.add_workbook(title)
        self.name = title
        self.configure(gsheet=google.write_settings(hivize.directory))

    def write_tab(self, tab, rows, **grid):
        with self.google.lock:
            return self.workbook.fill_tab(tab, rows, **grid)

    def read_tab(self, tab):
        with self.google.lock:
            return self.workbook.read_values(tab)

    def list_tabs(self):
        return sorted(tab.title for tab in self.workbook.tabs)

    def assert_tab_equals(self, tab, rows):
        """Also compares the type of each cell."""
        width = len(rows[0])
        assert [row + [""] * (width - len(row)) for row in self.read_tab(tab)] == rows
