"""The conversion that every program is asked to do."""

import dataclasses
import json
from dataclasses import dataclass


@dataclass(frozen=True)
class Job:
    sources: list[str]
    hive: str
    keys: list[str]
    constants: dict[str, str]  # Further keys, below `keys`.
    sort_by: list[str]
    memory_mib: int | None
    expected_files: list[str]  # Parquet files of the rows that the dataset should hold.
    log_root: str | None  # Given if the sources are policy logs.
    threads: int | None = None  # For hivize alone.
    baseline_binary: str = ""  # Another build of hivize, to be timed beside this one.

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self))

    @staticmethod
    def from_json(text: str) -> Job:
        return Job(**json.loads(text))

    @property
    def is_csv(self) -> bool:
        return self.sources[0].endswith(".csv")

    @property
    def levels(self) -> list[str]:
        return [*self.keys, *self.constants]

    def partition(self, values: tuple[object, ...]) -> str:
        """The directory, relative to the dataset, of the rows with these `keys`. Nothing is escaped."""
        every_value = [*values, *self.constants.values()]
        return "/".join(f"{name}={value}" for name, value in zip(self.levels, every_value, strict=True))
