"""How Polars and DuckDB get a job's rows.

Polars is told the types of a CSV file. For a policy log they get every advantage: they know its fields and
their order, check nothing, and need not deal with names that are not UTF-8.
"""

from urllib.parse import unquote

import polars as pl

from bench.job import Job
from bench.policy_log import FIELDS, INTEGERS, TIMES

# An escaped log has no spaces but those between these, so a CSV reader can split it.
_PARTS = ["inode", "generation", "snapshot", "gap", "show", "dashes", "path"]


def _unquote_few(paths: pl.Series) -> pl.Series:
    """Polars has no percent decoder, so Python decodes the few paths with other escapes than slashes."""
    indices = paths.str.contains("%", literal=True).arg_true()
    return (
        paths.scatter(indices, [unquote(path) for path in paths.gather(indices)]) if len(indices) else paths
    )


def _polars_value(field: str) -> pl.Expr:
    text = pl.col(field).str.strip_prefix(f"{field}%3D")
    if field in INTEGERS:
        return text.cast(pl.Int64)
    if field in TIMES:
        # Faster than decoding: Polars swaps single bytes in place, and then the format has a fixed width.
        masked = text.str.replace("%", "x", literal=True, n=3)
        return masked.str.to_datetime("%Y-%m-%dx20%Hx3A%Mx3A%S.%6f", time_unit="us", cache=False)
    return text.str.replace_all("%2B", "+", literal=True) if field == "heat" else text


def polars_rows(job: Job) -> pl.LazyFrame:
    if job.is_csv:
        return pl.scan_csv(job.sources, schema=pl.read_parquet_schema(job.expected_files[0]))
    if job.log_root is None:
        return pl.scan_parquet(job.sources)
    schema = {part: pl.Int64 if part == "inode" else pl.String for part in _PARTS}
    lines = pl.scan_csv(job.sources, has_header=False, separator=" ", quote_char=None, schema=schema)
    path = pl.col("path").str.replace_all("%2F", "/", literal=True)
    split = lines.select(
        path.map_batches(_unquote_few, pl.String, is_elementwise=True),
        "inode",
        pl.col("show").str.split_exact("%7C", len(FIELDS)).struct.rename_fields(["", *FIELDS]),
    ).unnest("show")
    return split.select(
        "path",
        pl.lit(None, pl.Binary).alias("path_bytes"),
        "inode",
        *map(_polars_value, FIELDS),
        tld=pl.col("path").str.strip_prefix(f"{job.log_root}/").str.split_exact("/", 0).struct[0],
    )


def _duckdb_value(field: str) -> str:
    text = f"substr(fields[{FIELDS.index(field) + 2}], {len(f'{field}%3D') + 1})"
    if field in INTEGERS:
        return f"{text}::BIGINT"
    if field in TIMES:
        return f"url_decode({text})::TIMESTAMP"
    return f"url_decode({text})" if field == "heat" else text


def duckdb_rows(job: Job) -> str:
    """What can follow FROM."""
    if job.is_csv:
        return f"read_csv({job.sources})"
    if job.log_root is None:
        return f"read_parquet({job.sources})"
    columns = {part: "BIGINT" if part == "inode" else "VARCHAR" for part in _PARTS}
    values = ", ".join(f'{_duckdb_value(field)} AS "{field}"' for field in FIELDS)
    return f"""(
        SELECT path, NULL::BLOB AS path_bytes, inode, {values},
            split_part(path, '/', {job.log_root.count("/") + 2}) AS tld
        FROM (
            SELECT url_decode(path) AS path, inode, string_split("show", '%7C') AS fields
            FROM read_csv({job.sources}, auto_detect=false, delim=' ', quote='', escape='', columns={columns})
        )
    )"""
