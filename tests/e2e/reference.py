"""A simple, slow reference implementation of a conversion, for tests to compare with."""

import math
from collections import defaultdict

import pyarrow as pa

from samples import take


def _make_sort_key(value):
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, float):
        return (True, 0.0) if math.isnan(value) else (False, value)
    return value


def sort_row_indices(table, sort_by):
    """Row numbers in the order of `sort_by`, a list of (column, descending)."""
    order = list(range(len(table)))
    for name, descending in reversed(sort_by):
        cells = [_make_sort_key(value) for value in table[name].to_pylist()]
        present = [row for row in order if cells[row] is not None]
        present.sort(key=cells.__getitem__, reverse=descending)
        order = present + [row for row in order if cells[row] is None]
    return order


def _format_partition_value(value):
    if value is None:
        return "__HIVE_DEFAULT_PARTITION__"
    return str(value).lower() if isinstance(value, bool) else str(value)


def compute_expected_partitions(table, keys, sort_by):
    """Like `disk.read_partitions`, but with the directories' names unescaped."""
    key_cells = {key: table[key].to_pylist() for key in keys}
    members = defaultdict(list)
    for row in sort_row_indices(table, sort_by):
        members[
            "/".join(f"{key}={_format_partition_value(key_cells[key][row])}" for key in keys) or "."
        ].append(row)
    stored = table.drop_columns(keys).combine_chunks()
    return {
        partition: pa.table([take(column, rows) for column in stored.columns], schema=stored.schema)
        for partition, rows in members.items()
    }
