"""The table of workloads. A new shape of data is a generator and a row here."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from bench import inputs, inventory, policy_log, shapes
from bench.job import Job
from bench.peers import DUCKDB_COMMAND, PEERS

DATASETS: dict[str, inputs.Generator] = {
    "inventory-clustered": inputs.as_parquet(partial(inventory.batches, shuffled=False)),
    "inventory-shuffled": inputs.as_parquet(partial(inventory.batches, shuffled=True)),
    "inventory-lopsided": inputs.as_parquet(partial(inventory.batches, shuffled=False, skew=3.6)),
    "inventory-20000": inputs.as_parquet(partial(inventory.batches, shuffled=False, tlds=20_000, skew=0)),
    "events": inputs.as_parquet(partial(shapes.batches, shapes.events)),
    "wide": inputs.as_parquet(partial(shapes.batches, shapes.wide)),
    "nested": inputs.as_parquet(partial(shapes.batches, shapes.nested)),
    "orders": inputs.as_csv(partial(shapes.batches, shapes.orders)),
    "orders-rows": inputs.as_parquet(partial(shapes.batches, shapes.orders)),
    "log": partial(policy_log.write, gzipped=False),
    "log-gzip": partial(policy_log.write, gzipped=True),
    "log-rows": inputs.as_parquet(policy_log.batches),
}


@dataclass(frozen=True)
class Workload:
    dataset: str
    keys: list[str]
    sort_by: list[str]
    constants: dict[str, str] = field(default_factory=dict)
    rows: int = 10_000_000
    memory_mib: int | None = None  # None partitions each program its default.
    peers: tuple[str, ...] = tuple(PEERS)
    expected_dataset: str | None = None  # The dataset of the right rows, if the input is not itself that.
    log_root: str | None = None

    def prepare(self, directory: Path, seed: int) -> Job:
        """Generates the input under `directory`, unless it is there already."""

        def files(dataset: str) -> list[str]:
            input_directory = directory / f"{dataset}-{self.rows}-{seed}"
            return [
                str(file)
                for file in inputs.generate_once(input_directory, DATASETS[dataset], self.rows, seed)
            ]

        return Job(
            sources=files(self.dataset),
            hive=str(directory / "output" / "hive"),
            keys=self.keys,
            constants=self.constants,
            sort_by=self.sort_by,
            memory_mib=self.memory_mib,
            expected_files=files(self.expected_dataset or self.dataset),
            log_root=self.log_root,
        )


_INVENTORY = Workload("inventory-clustered", keys=["tld"], sort_by=["path"], constants={"acq": "2026-01-15"})
_LOG = replace(
    _INVENTORY,
    dataset="log",
    expected_dataset="log-rows",
    log_root=inventory.ROOT,
    peers=("polars-parts", "polars-sink", "duckdb"),
)
_ONE_PASS = tuple(name for name in PEERS if name != "polars-scans")
_EVENTS = Workload("events", keys=["site"], sort_by=["time"], rows=20_000_000, peers=_ONE_PASS)

WORKLOADS = {
    "clustered": _INVENTORY,
    "shuffled": replace(_INVENTORY, dataset="inventory-shuffled"),
    "limited": replace(_INVENTORY, memory_mib=512, peers=("duckdb",)),
    "log": _LOG,
    "log-gzip": replace(_LOG, dataset="log-gzip"),
    "one-leaf": replace(_INVENTORY, dataset="inventory-lopsided", peers=_ONE_PASS),
    "many-leaves": replace(_INVENTORY, dataset="inventory-20000", peers=_ONE_PASS),
    "unsorted": replace(_INVENTORY, sort_by=[], peers=_ONE_PASS),
    "events": _EVENTS,
    "two-columns": replace(_EVENTS, sort_by=["sensor", "time"]),
    "wide": replace(_EVENTS, dataset="wide", rows=2_000_000),
    "nested": replace(_EVENTS, dataset="nested", rows=10_000_000),
    "csv": replace(_EVENTS, dataset="orders", expected_dataset="orders-rows", rows=10_000_000),
    "tiny": replace(_EVENTS, rows=1000, peers=(DUCKDB_COMMAND,)),
}

# These run on one thread and on two.
THREADED = ("clustered", "shuffled", "one-leaf", "log", "events", "wide", "csv")

# The CPU time of Slurm tasks against that of a local run.
BATCHES = {"500 tlds": _INVENTORY, "20,000 tlds": WORKLOADS["many-leaves"]}

# hivize alone: ten times the rows in four times the memory.
SCALE_SMALL = replace(_INVENTORY, memory_mib=256, peers=())
SCALE_LARGE = replace(SCALE_SMALL, rows=10 * SCALE_SMALL.rows, memory_mib=1024)
