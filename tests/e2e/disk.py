"""Reads datasets independently of hivize."""

import hashlib
from collections import defaultdict

import pyarrow as pa
import pyarrow.parquet as pq


def get_state_directory(hive):
    return hive.with_name(f".{hive.name}.hivize")


def list_files(hive):
    """Returns the Parquet files in name order."""
    return sorted(hive.rglob("*.parquet"))


def list_file_names(hive):
    return [str(file.relative_to(hive)) for file in list_files(hive)]


def read_file(path, **options):
    """Returns the columns that are stored in the file, without the keys in its path."""
    with pq.ParquetFile(path, **options) as file:
        return file.read()


def read_partitions(hive):
    """Returns each partition's rows in stored order, by its directory. The root is `.`."""
    parts = defaultdict(list)
    for file in list_files(hive):
        parts[str(file.parent.relative_to(hive))].append(read_file(file))
    return {partition: pa.concat_tables(tables) for partition, tables in parts.items()}


def read_values(hive, column="v"):
    """One column of `leaves`, as lists."""
    return {partition: rows[column].to_pylist() for partition, rows in read_partitions(hive).items()}


def read_column_chunks(hive, column):
    """The footer entries of one flat column, in every row group of every file."""
    footers = [pq.read_metadata(file) for file in list_files(hive)]
    return [
        footer.row_group(group).column(footer.schema.names.index(column))
        for footer in footers
        for group in range(footer.num_row_groups)
    ]


def take_snapshot(top):
    """Returns every path at or below `top`, with a digest of each file."""
    return {
        str(path.relative_to(top)): hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None
        for path in [top, *top.rglob("*")]
        if path.exists()
    }


def assert_no_leftover_files(hive, *, inside=True, lock=False):
    """Asserts that no temporary files remain beside the dataset, except the empty `lock` of a merge.

    With `inside`, the dataset must contain only Parquet files and their directories.
    """
    work = get_state_directory(hive)
    left = [(path.name, path.stat().st_size) for path in work.iterdir()] if work.exists() else None
    assert left is None or (lock and left == [("lock", 0)]), f"{work} holds {left}"
    if inside:
        for path in hive.rglob("*"):
            assert not path.name.startswith((".", "_")), path
            assert any(path.iterdir()) if path.is_dir() else path.suffix == ".parquet", path
