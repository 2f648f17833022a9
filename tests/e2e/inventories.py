"""Small GPFS inventories, and the command that converts them."""

import json
import shlex
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from disk import read_file, read_partitions
from driver import wait_for_exit

DATE = "2026-01-15"
GIB = 1 << 30


def make_inventory(rows_by_tld, seed=0):
    """Returns shuffled rows below /data, with a `tld` column."""
    rng = np.random.default_rng(seed)
    tlds = rng.permutation([tld for tld, rows in rows_by_tld.items() for _ in range(rows)]).tolist()
    return pa.table(
        {
            "path": [f"/data/{tld}/dir{n % 7}/file{n}" for n, tld in enumerate(tlds)],
            "tld": tlds,
            "size": rng.integers(1 << 40, size=len(tlds)),
            "pool": [f"pool{n * 40 // len(tlds)}" for n in range(len(tlds))],
        }
    )


def compute_expected_partitions(rows, date=DATE):
    """Returns the sorted rows by partition name. The tld names must need no escaping."""
    return {
        f"tld={tld}/acq={date}": rows.filter(pc.field("tld") == tld).drop_columns("tld").sort_by("path")
        for tld in set(rows["tld"].to_pylist())
    }


def get_uncompressed_size(scan):
    footers = [pq.read_metadata(file) for file in scan.iterdir()]
    return sum(f.row_group(i).total_byte_size for f in footers for i in range(f.num_row_groups))


class Inventories:
    """Runs `convert-to-hive` on `hivize.hive`. Keyword arguments become flags, as for `Hivize`."""

    def __init__(self, hivize, env=None):
        self.hivize = hivize
        self.hive = hivize.hive
        self.env = env or {}

    def save(self, rows, directory=f"list-policy_slurm-15844227_{DATE}-13:24:52"):
        """Writes `rows` to three files of several row groups each, and returns their directory."""
        file_row_count = len(rows) // 3 + 1
        for n in range(3):
            path = self.hivize.save(
                rows.slice(n * file_row_count, file_row_count),
                f"{directory}/{n}.parquet",
                row_group_size=file_row_count // 3 + 1,
            )
        return path.parent

    def run(self, *sources, status=0, env=None, **flags):
        arguments = self.hivize.arguments(*sources, **flags)[1:]
        return self.hivize.run("convert-to-hive", *arguments, status=status, env=self.env | (env or {}))

    def convert(self, *sources, **flags):
        return json.loads(self.run(*sources, json=True, **flags).stdout)

    def expect_failure(self, *sources, status=1, **flags):
        return self.run(*sources, status=status, **flags).stderr.replace(f"{self.hivize.directory}/", "")

    def write_plan(self, *sources, **flags):
        """Plans with --dry-run, and returns the plan directory."""
        return Path(self.convert(*sources, dry_run=True, **flags)["plan_dir"])

    def start_task(self, plan, array, index=0, env=None):
        return self.hivize.start("task", plan, array, index, env=self.env | (env or {}))

    def run_task(self, plan, array, index=0, status=0, env=None):
        """Runs one task of `plan` without Slurm, and returns its standard error."""
        return wait_for_exit(self.start_task(plan, array, index, env), status).stderr

    def get_status(self, status=0):
        output = self.hivize.run("status", self.hive, "--json", status=status, env=self.env).stdout
        return json.loads(output)["plans"]

    def rerun_failed_tlds(self, plan_status):
        """Runs the command that `hivize status` printed, and waits for its jobs."""
        words = shlex.split(plan_status["finish_command"])
        return json.loads(self.hivize.run(*words, "--wait", "--json", env=self.env).stdout)

    def assert_holds(self, rows):
        assert read_partitions(self.hive) == compute_expected_partitions(rows)


def read_size_groups(plan):
    return {row.pop("tld"): row for row in read_file(plan / "size_groups.parquet").to_pylist()}
