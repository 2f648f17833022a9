"""A working directory with a configuration, as `hivize stage` and `hivize sql` see it."""

import csv
import json

import yaml


class Project:
    def __init__(self, hivize):
        self.hivize = hivize
        self.directory = hivize.directory

    def save(self, name, text):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def configure(self, **files):
        """Each keyword is a file's name, and its value the development environment in it."""
        for name, content in files.items():
            self.save(f"config/{name}.yml", yaml.safe_dump({"development": content}, sort_keys=False))

    def stage(self, *stages, **options):
        """Runs the stages as one job, and returns their summaries."""
        return json.loads(self.hivize.run("stage", *stages, "--json", **options).stdout)["stages"]

    def expect_failure(self, *stages, status=1):
        """Expects a failure, and returns its message without the test's directory."""
        return self.hivize.run("stage", *stages, status=status).stderr.replace(f"{self.directory}/", "")

    def records(self, hql, *flags):
        return json.loads(self.hivize.run("sql", hql, "--json", *flags).stdout)

    def rows(self, hql, *flags):
        return [tuple(record.values()) for record in self.records(hql, *flags)]

    def types(self, table):
        return {name: kind for name, kind, *_ in self.rows(f"describe {table}") if name and name[0] != "#"}

    def tab(self, name):
        """The cells of `book/tab`, header included."""
        with (self.directory / f"{name}.csv").open(newline="", encoding="utf-8-sig") as file:
            return list(csv.reader(file))
