"""Tables that are unlike an inventory. Each has the key `site`."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.inventory import OLDEST, SYLLABLES, YEAR
from bench.randomness import IndexedRandom, Ints

Shape = Callable[[IndexedRandom, Ints], dict[str, object]]


def batches(shape: Shape, rows: int, seed: int) -> Iterator[pa.Table]:
    step = min(1_000_000, -(-rows // 10))
    for start in range(0, rows, step):
        yield pa.table(shape(IndexedRandom(seed), np.arange(start, min(start + step, rows))))


def events(random: IndexedRandom, ids: Ints) -> dict[str, object]:
    return {
        "site": random.zipf("site", ids, 100),
        "time": pa.array(OLDEST + random.below("time", ids, YEAR), pa.timestamp("us")),
        "sensor": random.below("sensor", ids, 1000).astype(np.int32),
        "value": np.round(random.uniform("value", ids) * 1000, 2),
    }


def orders(random: IndexedRandom, ids: Ints) -> dict[str, object]:
    """Only types that a CSV reader would give back."""
    words = [pa.array(SYLLABLES).take(random.zipf(f"word {n}", ids, len(SYLLABLES))) for n in range(6)]
    return events(random, ids) | {
        "sensor": random.below("sensor", ids, 1000),
        "label": words[0],
        "note": pc.binary_join_element_wise(*words[1:], " "),
    }


def wide(random: IndexedRandom, ids: Ints) -> dict[str, object]:
    """Integers, floats and labels, a fifth of them NULL."""
    columns = events(random, ids)
    for n in range(96):
        numbers = random.below(f"column {n}", ids, 10 ** (1 + n % 7))
        missing = random.uniform(f"missing {n}", ids) < 0.2
        if n % 4 == 3:
            columns[f"c{n}"] = pa.array(SYLLABLES).take(pa.array(numbers % len(SYLLABLES), mask=missing))
        else:
            columns[f"c{n}"] = pa.array(numbers / 100 if n % 4 == 2 else numbers, mask=missing)
    return columns


def nested(random: IndexedRandom, ids: Ints) -> dict[str, object]:
    offsets = np.concatenate([[0], np.cumsum(random.below("length", ids, 7))]).astype(np.int32)
    items = np.arange(offsets[-1]) + 7 * ids[0]
    label = pa.array(SYLLABLES).take(random.zipf("label", ids, len(SYLLABLES)))
    return events(random, ids) | {
        "readings": pa.ListArray.from_arrays(offsets, random.below("reading", items, 5000)),
        "origin": pa.StructArray.from_arrays([label, random.below("port", ids, 65536)], ["label", "port"]),
    }
