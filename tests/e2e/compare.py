"""Exact comparisons of Arrow data."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

_SAME_WIDTH = {pa.float16(): pa.uint16(), pa.float32(): pa.uint32(), pa.float64(): pa.uint64()}


def decode_dictionaries(column):
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def _make_comparable(column):
    """Floats as their bits, so that NaN equals itself and -0.0 differs from 0.0."""
    if column.type in _SAME_WIDTH:
        return column.combine_chunks().view(_SAME_WIDTH[column.type])
    return decode_dictionaries(column)


def assert_same(actual, expected):
    """The same names, types, nullability, values and order."""
    assert actual.schema.equals(expected.schema), f"{actual.schema}\n\nis not\n\n{expected.schema}"
    assert len(actual) == len(expected)
    for name, ours, theirs in zip(actual.column_names, actual.columns, expected.columns, strict=True):
        if not _make_comparable(ours).equals(_make_comparable(theirs)):
            # Arrow's equality also fails on a nested NaN, which repr() tells from a real difference.
            for row, (actual_value, expected_value) in enumerate(
                zip(ours.to_pylist(), theirs.to_pylist(), strict=True)
            ):
                assert repr(actual_value) == repr(expected_value), f"column {name}, row {row}"


def _has_readable_bounds(kind):
    """pyarrow returns the statistics of other types raw, if they have any."""
    tests = ["integer", "float32", "float64", "boolean", "string", "binary", "date32", "timestamp", "decimal"]
    return any(getattr(pa.types, f"is_{test}")(kind) for test in tests)


def assert_exact_statistics(path):
    """Each row group's bounds and NULL counts are those of its rows."""
    file = pq.ParquetFile(path)
    for group in range(file.num_row_groups):
        rows = file.read_row_group(group)
        for index in range(file.metadata.num_columns):
            chunk = file.metadata.row_group(group).column(index)
            if chunk.path_in_schema not in rows.column_names:
                continue
            column = decode_dictionaries(rows[chunk.path_in_schema])
            if not _has_readable_bounds(column.type):
                continue
            where = f"{path}, row group {group}, column {chunk.path_in_schema}"
            statistics = chunk.statistics
            assert statistics is not None and statistics.null_count == column.null_count, where
            if pa.types.is_floating(column.type) and pc.any(pc.is_nan(column)).as_py():
                assert not statistics.has_min_max, where
                continue
            bounds = pc.min_max(column).as_py()
            assert (statistics.min, statistics.max) == (bounds["min"], bounds["max"]), where
