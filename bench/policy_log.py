"""The inventory as a GPFS policy log with named fields and ESCAPE '%', and the rows that the log holds."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench import inventory
from bench.randomness import IndexedRandom

INTEGERS = ["size", "kballoc", "uid", "gid"]
TIMES = ["access", "create", "modify"]
FIELDS = ["size", "kballoc", *TIMES, "uid", "gid", "heat", "pool", "mode", "misc"]

# One name in fifty gets one of these.
SPECIAL_SUFFIXES = [" (copy)", " 100%", "%20", "+é", "|日本"]
NAMES_PER_SPECIAL_SUFFIX = 50
LINES_PER_BATCH = 100_000


def batches(rows: int, seed: int) -> Iterator[pa.Table]:
    done = 0
    for batch in inventory.batches(rows, seed, shuffled=False):
        files = np.arange(done, done + len(batch))
        done += len(batch)
        choice = IndexedRandom(seed).below("ending", files, NAMES_PER_SPECIAL_SUFFIX * len(SPECIAL_SUFFIXES))
        suffixes = pa.array(SPECIAL_SUFFIXES).take(pa.array(choice, mask=choice >= len(SPECIAL_SUFFIXES)))
        yield pa.table(
            {
                "path": inventory.join(batch["path"], suffixes),
                "path_bytes": pa.nulls(len(batch), pa.binary()),
                "inode": 500_000 + files,
                **{name: batch[name] for name in [*FIELDS, "tld"]},
            }
        )


def _escape(values: pa.Array, characters: str) -> pa.Array:
    text = values.cast(pa.string())
    for character in dict.fromkeys("%" + characters):
        if (escaped := quote(character, safe="")) != character:
            text = pc.replace_substring(text, character, escaped)
    return text


def _lines(rows: pa.RecordBatch) -> pa.Buffer:
    parts = [rows["inode"].cast(pa.string()), " 65537 0  "]
    for name in FIELDS:
        parts += [f"%7C{name}%3D", _escape(rows[name], " :" if name in TIMES else "+")]
    parts += ["%7C -- ", _escape(rows["path"], "/" + "".join(SPECIAL_SUFFIXES)), "\n"]
    lines = inventory.join(*parts)
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def write(directory: Path, rows: int, seed: int, *, gzipped: bool) -> None:
    path = directory / ("inventory.list.gz" if gzipped else "inventory.list")
    with gzip.open(path, "wb", compresslevel=3) if gzipped else path.open("wb") as log:
        for table in batches(rows, seed):
            for batch in table.to_batches(LINES_PER_BATCH):
                log.write(_lines(batch))
