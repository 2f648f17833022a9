"""Each kind of commit, as a dataset before and after one command, for fault injection tests."""

import shutil
from dataclasses import dataclass, field

from disk import read_values
from driver import make_kv_table

OLD = {"k=a": [1], "k=b": [2, 4]}
INPUT = make_kv_table(("b", 3), ("c", 5), ("a", 6))
FROM_INPUT = {"k=a": [6], "k=b": [3], "k=c": [5]}
MERGED = {"k=a": [1, 6], "k=b": [2, 3, 4], "k=c": [5]}


@dataclass(frozen=True)
class Scenario:
    old: dict
    new: dict
    flags: dict = field(default_factory=dict)
    old_rows_per_file: int | None = None
    keys: str | None = "k"

    def set_up(self, hivize):
        """Returns the command's arguments, and a function that restores the initial state."""
        layout = {"partition_by": self.keys, "sort_by": "v"}
        if self.old:
            rows = make_kv_table(
                *((partition.removeprefix("k="), v) for partition, column in self.old.items() for v in column)
            )
            hivize.convert(rows, max_rows_per_file=self.old_rows_per_file, **layout)
        assert read_values(hivize.hive) == self.old
        saved = shutil.copytree(hivize.hive.parent, hivize.directory / "saved")

        def reset():
            shutil.rmtree(hivize.hive.parent)
            shutil.copytree(saved, hivize.hive.parent)

        return hivize.arguments(INPUT, threads=1, json=True, **layout, **self.flags), reset

    @property
    def merges(self):
        return self.flags.get("if_exists") == "merge"


SCENARIOS = {
    "new dataset": Scenario({}, FROM_INPUT),
    "new partitions": Scenario({"k=z": [1]}, FROM_INPUT | {"k=z": [1]}),
    "replace a file": Scenario(OLD, FROM_INPUT, {"if_exists": "replace"}),
    "replace a directory": Scenario(OLD, FROM_INPUT, {"if_exists": "replace"}, old_rows_per_file=1),
    "replace the root": Scenario({".": [1, 2]}, {".": [3, 5, 6]}, {"if_exists": "replace"}, 1, keys=None),
    "merge a file": Scenario(OLD, MERGED, {"if_exists": "merge"}),
    "merge a directory": Scenario(OLD, MERGED, {"if_exists": "merge", "max_rows_per_file": 2}, 1),
    "drop": Scenario(OLD | {"k=z": [1]}, FROM_INPUT, {"drop": True}),
}
