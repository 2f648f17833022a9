"""Tables that several tests convert."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def make_unique_text(numbers, length):
    """Each number as text of `length` bytes, behind a prefix that all share."""
    return pc.ascii_lpad(pa.array(numbers).cast(pa.string()), length, "/")


def make_large_table():
    """300,000 rows of 1 KiB: `k` has 3 values, `many` 1,000, `v` is a shuffle, and `tie` repeats."""
    v = np.random.default_rng(1).permutation(300_000)
    return pa.table({"k": v % 3, "many": v % 1000, "v": v, "tie": v % 7, "text": make_unique_text(v, 1024)})


def _integers(kind):
    def make(rng, count):
        limits = np.iinfo(kind.to_pandas_dtype())
        low, high = (limits.min, limits.max) if rng.random() < 0.5 else (max(limits.min, -100), 100)
        drawn = rng.integers(low, high, count, limits.dtype, endpoint=True).tolist()
        return [*drawn, low, high]

    return kind, make


def _floats(rng, count):
    return [*(rng.normal(size=count) * 100).tolist(), float("nan"), float("inf"), float("-inf"), 0.0, -0.0]


def _texts(rng, count):
    """Short strings from few letters, so that many are prefixes of others, and some behind long prefixes."""
    letters = ["\0", "\1", "a", "b", "/", "\x7f", "é", "\U0001f41d"]
    prefixes = ["", "", "1234567", "12345678", "/shared" * 30]
    return [
        prefixes[rng.integers(len(prefixes))] + "".join(letters[i] for i in rng.integers(8, size=length))
        for length in rng.integers(11, size=count)
    ]


def _bytes(rng, count):
    return [text.encode().replace(b"b", b"\xff") for text in _texts(rng, count)]


def _between(low, high, convert=int):
    return lambda rng, count: [convert(number) for number in rng.integers(low, high, count).tolist()]


def _lists(element):
    def make(rng, count):
        pool = [*element(rng, 20), None]
        return [[pool[i] for i in rng.integers(len(pool), size=size)] for size in rng.integers(4, size=count)]

    return make


def _structs(rng, count):
    pairs = zip(_floats(rng, count), _lists(_texts)(rng, count), strict=False)
    return [*({"x": x, "tags": tags} for x, tags in pairs), {"x": None, "tags": None}]


def _maps(rng, count):
    return [[(f"key{i}", n) for i, n in enumerate(row)] for row in _lists(_between(0, 9))(rng, count)]


def _decimals(digits, scale, exponent=0):
    return _between(1 - 10**digits, 10**digits, lambda number: Decimal(number).scaleb(exponent - scale))


# By name: a type, and a function of (rng, count) that makes at least `count` values of it.
FLAT_TYPES = {
    **{
        f"{sign}int{bits}": _integers(pa.type_for_alias(f"{sign}int{bits}"))
        for sign in ("", "u")
        for bits in (8, 16, 32, 64)
    },
    "bool": (pa.bool_(), _between(0, 2, bool)),
    "float16": (pa.float16(), _floats),
    "float32": (pa.float32(), _floats),
    "float64": (pa.float64(), _floats),
    "string": (pa.string(), _texts),
    "large_string": (pa.large_string(), _texts),
    "string_view": (pa.string_view(), _texts),
    "binary": (pa.binary(), _bytes),
    "large_binary": (pa.large_binary(), _bytes),
    "fixed_binary": (pa.binary(3), _between(0, 1 << 24, lambda number: number.to_bytes(3))),
    "dictionary": (pa.dictionary(pa.int32(), pa.string()), _texts),
    "decimal9": (pa.decimal128(9, 2), _decimals(9, 2)),
    "decimal38": (pa.decimal128(38, 4), _decimals(18, 4, exponent=20)),
    "decimal60": (pa.decimal256(60, 0), _decimals(18, 0, exponent=40)),
    "date": (pa.date32(), _between(-30_000, 30_000)),
    "time_ms": (pa.time32("ms"), _between(0, 86_400_000)),
    "time_us": (pa.time64("us"), _between(0, 86_400_000_000)),
    "timestamp_ms": (pa.timestamp("ms"), _between(-(10**12), 10**12)),
    "timestamp_us_zoned": (pa.timestamp("us", "+05:30"), _between(-(10**15), 10**15)),
    "timestamp_ns": (pa.timestamp("ns"), _between(-(10**18), 10**18)),
    "duration": (pa.duration("s"), _between(-(10**6), 10**6, lambda number: dt.timedelta(seconds=number))),
}
OTHER_TYPES = {
    "null": (pa.null(), lambda rng, count: [None] * count),
    "uuid": (pa.uuid(), lambda rng, count: [rng.bytes(16) for _ in range(count)]),
    "list": (pa.list_(pa.int64()), _lists(_between(-9, 9))),
    "large_list": (pa.large_list(pa.string()), _lists(_texts)),
    "list_of_lists": (pa.list_(pa.list_(pa.float64())), _lists(_lists(_floats))),
    "fixed_list": (pa.list_(pa.int32(), 2), _between(0, 99, lambda number: [number, -number])),
    "struct": (pa.struct({"x": pa.float64(), "tags": pa.list_(pa.string())}), _structs),
    "map": (pa.map_(pa.string(), pa.int32()), _maps),
}
TYPES = FLAT_TYPES | OTHER_TYPES


def take(column, indices):
    """Arrow has no `take` for string views."""
    if column.type == pa.string_view():
        return column.cast(pa.string()).take(indices).cast(column.type)
    return column.take(indices)


def sample_values(rng, pool, rows, nulls):
    """`rows` values from the array `pool`, of which about the share `nulls` is NULL."""
    return take(pool, pa.array(rng.integers(len(pool), size=rows), mask=rng.random(rows) < nulls))


def make_random_column(rng, name, rows, distinct=50, nulls=0.1):
    kind, make = TYPES[name]
    if pa.types.is_fixed_size_list(kind):
        nulls = 0  # Arrow cannot read a NULL one back from Parquet.
    return sample_values(rng, pa.array(make(rng, distinct), kind), rows, nulls)
