"""Runs the real binary."""

import json
import os
import subprocess
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench.programs import hivize_binary
from disk import assert_no_leftover_files, take_snapshot

TIMEOUT_SECONDS = 600


def make_kv_table(*rows):
    """A table of `(k, v)` rows."""
    return pa.table({"k": [k for k, _ in rows], "v": [v for _, v in rows]})


class Hivize:
    """Works in one directory, on `self.hive` unless a call says `hive=`.

    A source is a path, or else a table or dict of columns that is first saved as Parquet.
    Other keywords are flags: `sort_by="v"` is `--sort-by v`, True is a bare flag, and a list repeats one.
    """

    def __init__(self, directory):
        self.directory = directory
        self.hive = directory / "out" / "hive"
        self.hive.parent.mkdir(parents=True)
        self._numbers = count()

    def save(self, rows, name=None, **parquet_options):
        path = self.directory / (name or f"input-{next(self._numbers)}.parquet")
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(rows), path, **parquet_options)
        return path

    def arguments(self, *sources, hive=None, **flags):
        """Those of `hivize convert`."""
        paths = [source if isinstance(source, str | Path) else self.save(source) for source in sources]
        arguments = ["convert", *paths, hive or self.hive]
        for name, value in flags.items():
            flag = "--" + name.replace("_", "-")
            for item in value if isinstance(value, list) else [value]:
                if item is not None and item is not False:
                    arguments += [flag] if item is True else [flag, item]
        return arguments

    def command(self, *arguments):
        return [hivize_binary(), *map(str, arguments)]

    def start(self, *arguments, env=None, **popen_options):
        """`env` adds to the environment."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
        return subprocess.Popen(
            self.command(*arguments), cwd=self.directory, env=environment, **pipes | popen_options
        )

    def run(self, *arguments, status=0, stdin=b"", **start_options):
        return wait_for_exit(self.start(*arguments, **start_options), status, stdin)

    def convert(self, *sources, stdin=b"", env=None, **flags):
        """Expects success, and returns the summary."""
        arguments = self.arguments(*sources, json=True, **flags)
        return json.loads(self.run(*arguments, stdin=stdin, env=env).stdout)

    def expect_failure(self, *sources, status=1, stdin=b"", env=None, **flags):
        """Expects a failure that changes nothing and leaves no temporary files, and returns its message.

        The test's directory is cut from the message, since it holds the words of the test's name.
        """
        hive = flags.get("hive", self.hive)
        arguments = self.arguments(*sources, **flags)
        before = take_snapshot(hive)
        message = self.run(*arguments, status=status, stdin=stdin, env=env).stderr
        assert "hivize: " in message
        assert take_snapshot(hive) == before
        assert_no_leftover_files(hive, inside=False, lock=True)
        return message.replace(f"{self.directory}/", "")

    def verify(self, status=0):
        return json.loads(self.run("verify", self.hive, "--json", status=status).stdout)


def wait_for_exit(process, status=0, stdin=b""):
    """Waits for a started process. A `status` of None accepts any."""
    with process:
        try:
            output = process.communicate(stdin, timeout=TIMEOUT_SECONDS)
        finally:
            process.kill()
    stdout, stderr = ((stream or b"").decode(errors="replace") for stream in output)
    assert status in (None, process.returncode), f"exit status {process.returncode}: {stderr}"
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
