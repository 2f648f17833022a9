"""Compares random conversions with the reference. HIVIZE_TEST_CASES=N sets the number of cases."""

import datetime as dt
import os
from decimal import Decimal
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pytest

from compare import assert_exact_statistics, assert_same
from disk import assert_no_leftover_files, list_files, read_file, read_partitions
from reference import compute_expected_partitions
from samples import FLAT_TYPES, TYPES, make_random_column, make_unique_text, sample_values

CASES = int(os.environ.get("HIVIZE_TEST_CASES", "100"))
KEY_POOLS = [
    pa.array(["a", "A", "a/b", "a%2Fb", "é", "", "NULL", "x y"]),
    pa.array(["north", "south"]).dictionary_encode(),
    pa.array([-1, 0, 7, 2**40]),
    pa.array([0, 255], pa.uint8()),
    pa.array([True, False]),
    pa.array([dt.date(1969, 12, 31), dt.date(2024, 2, 29)]),
    pa.array([Decimal("1.50"), Decimal("-20.00")]),
]


class Case:
    def __init__(self, number):
        self.rng = np.random.default_rng(number)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def columns(self, prefix, types, count, rows):
        names = [self.pick(*types) for _ in range(count)]
        return {
            f"{prefix}{n}_{name}": make_random_column(
                self.rng, name, rows, distinct=self.pick(1, 4, 60, 3000), nulls=self.pick(0, 0, 0.1, 0.95)
            )
            for n, name in enumerate(names)
        }

    def table(self, rows, max_key_count, padding_bytes):
        """Returns a table, its keys, and its sort columns with their directions."""
        keys = {
            f"k{n}": sample_values(self.rng, self.pick(*KEY_POOLS), rows, nulls=self.pick(0, 0.1))
            for n in range(self.rng.integers(max_key_count + 1))
        }
        sort_columns = self.columns("s", [*FLAT_TYPES, *["string"] * 8], self.pick(0, 1, 1, 2, 3), rows)
        columns = keys | sort_columns | self.columns("c", TYPES, self.pick(0, 2, 6), rows)
        columns["row"] = make_unique_text(np.arange(rows), padding_bytes)
        table = pa.table({name: columns[name] for name in self.rng.permutation(list(columns)).tolist()})
        fields = [
            field.with_nullable(table[field.name].null_count > 0 or self.pick(True, False))
            for field in table.schema
        ]
        sort_by = [(name, self.pick(False, True)) for name in sort_columns]
        return pa.table(table.columns, schema=pa.schema(fields)), list(keys), sort_by

    def save(self, hivize, table):
        """Saves `table` as a few files, possibly empty, with random encodings."""
        cuts = sorted(self.rng.integers(len(table) + 1, size=self.pick(0, 1, 4)).tolist())
        return [
            hivize.save(
                table.slice(start, end - start),
                use_dictionary=self.pick(True, False),
                dictionary_pagesize_limit=self.pick(300, 1 << 20),
                data_page_version=self.pick("1.0", "2.0"),
                row_group_size=1 + len(table) // self.pick(1, 3, 20),
            )
            for start, end in zip([0, *cuts], [*cuts, len(table)], strict=True)
        ]

    def check(self, hivize, rows, *, memory, max_key_count=2, padding_bytes=8, dictionary_size=0):
        """Converts, in one run or as a run and a merge, and returns the number of bytes spilled."""
        table, keys, sort_by = self.table(rows, max_key_count, padding_bytes)
        if dictionary_size:
            entries = make_unique_text(np.arange(dictionary_size), self.pick(8, 60)).dictionary_encode()
            table = table.append_column(
                "category", sample_values(self.rng, entries, rows, nulls=self.pick(0, 0.1))
            )
            sort_by = self.pick(sort_by, [("category", False)])
        sources = self.save(hivize, table)
        cap = self.pick(None, None, 1 + rows // 3, 1 + rows // 17)
        flags = {
            "partition_by": ",".join(keys) or None,
            "sort_by": ",".join(name + ":desc" * descending for name, descending in sort_by) or None,
            "memory": memory,
            "threads": self.pick(1, 2, 3, 8),
            "max_rows_per_file": cap,
            "compression": self.pick(None, None, "snappy", "none"),
            "plain_pages": self.pick(False, False, True),
        }
        merged = self.pick(False, False, True) and len(sources) > 1
        runs = [sources[:1], sources[1:]] if merged else [sources]
        summaries = [hivize.convert(*run, if_exists="merge" if merged else None, **flags) for run in runs]

        actual = {unquote(partition): content for partition, content in read_partitions(hivize.hive).items()}
        expected = compute_expected_partitions(table, keys, sort_by)
        assert actual.keys() == expected.keys()
        for partition, content in expected.items():
            assert_same(actual[partition], content)
        for file in list_files(hivize.hive):
            assert 0 < len(read_file(file)) <= (cap or rows)
            assert_exact_statistics(file)
        assert sum(summary["rows"] for summary in summaries) == rows
        assert hivize.verify()["rows"] == rows
        assert_no_leftover_files(hivize.hive, lock=merged)
        return sum(summary["spilled_bytes"] for summary in summaries)


@pytest.mark.parametrize("number", range(CASES))
def test_a_random_conversion_matches_the_reference(hivize, number):
    case = Case(number)
    case.check(hivize, case.pick(1, 2, 30, 1000, 1000, 20_000), memory=case.pick(None, "256M", "1G"))


@pytest.mark.parametrize("number", range(CASES // 10))
def test_a_random_conversion_with_a_large_dictionary_matches_the_reference(hivize, number):
    case = Case([number, 2])
    case.check(hivize, 40_000, memory=None, max_key_count=1, dictionary_size=case.pick(5000, 70_000))


@pytest.mark.parametrize("number", range(CASES // 16))
@pytest.mark.extended
def test_a_random_conversion_that_spills_matches_the_reference(hivize, number):
    assert Case([number, 1]).check(hivize, 150_000, memory="256M", max_key_count=1, padding_bytes=2500) > 0
