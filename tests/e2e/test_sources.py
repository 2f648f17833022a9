"""The kinds of sources, and the union of different input schemas."""

import gzip
import resource

import pyarrow as pa
import pytest

from disk import assert_no_leftover_files, list_file_names, read_partitions, read_values, take_snapshot
from driver import make_kv_table


def test_a_directory_is_read_with_its_subdirectories(hivize, hive):
    hivize.save(make_kv_table(("a", 1)), "in/1.parquet")
    hivize.save(make_kv_table(("a", 2)), "in/more/2.parquet")
    hivize.convert("in", partition_by="k")
    assert read_values(hive) == {"k=a": [1, 2]}


def test_a_glob_is_expanded_without_a_shell(hivize, hive):
    for number, name in enumerate(["jan-1", "jan-2", "feb-1"]):
        hivize.save(make_kv_table(("a", number)), f"in/{name}.parquet")
    hivize.convert("in/jan-*.parquet", partition_by="k")
    assert read_values(hive) == {"k=a": [0, 1]}


def test_a_file_named_like_a_glob_is_read(hivize, hive):
    hivize.convert(hivize.save(make_kv_table(("a", 1)), "sales[2020].parquet"), partition_by="k")
    assert read_values(hive) == {"k=a": [1]}


def test_marker_files_in_a_directory_are_skipped(hivize, hive):
    directory = hivize.save(make_kv_table(("a", 1)), "in/part-0.parquet").parent
    hivize.save(make_kv_table(("a", 2)), "in/_temporary/0/part-1.parquet")
    hivize.save(make_kv_table(("a", 3)), "in/.staging/part-2.parquet")
    (directory / "_SUCCESS").touch()
    (directory / ".part-0.parquet.crc").write_bytes(b"crc\0")
    hivize.convert(directory, partition_by="k")
    assert read_values(hive) == {"k=a": [1]}


def test_a_directory_that_holds_the_dataset_is_read_without_it(hivize, hive):
    hivize.convert(make_kv_table(("a", 1)), partition_by="k")
    hivize.save(make_kv_table(("a", 2)), hive.parent / "new.parquet")
    hivize.convert(hive.parent, partition_by="k", if_exists="merge")
    assert read_values(hive) == {"k=a": [1, 2]}


def test_a_dataset_can_be_repartitioned(hivize, hive):
    hivize.convert({"k": ["a/b", None, "a/b"], "j": [1, 1, 2], "v": [1, 2, 3]}, partition_by="k")
    other = hivize.directory / "other"
    hivize.convert(hive, hive=other, partition_by="j", sort_by="v")
    assert read_values(other, "k") == {"j=1": ["a/b", None], "j=2": ["a/b"]}


def test_the_keys_of_another_tools_dataset_become_columns(hivize, hive):
    hivize.save({"v": [1]}, "in/site=a%20b/year=2020/0.parquet")
    hivize.save({"v": [2]}, "in/site=__HIVE_DEFAULT_PARTITION__/year=2021/0.parquet")
    hivize.convert("in", sort_by="v")
    assert read_partitions(hive)["."].to_pydict() == {
        "v": [1, 2],
        "site": ["a b", None],
        "year": [2020, 2021],
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [("in.csv", b"k,v\na,1\n"), ("in.tsv", b"k\tv\na\t1\n"), ("in.csv.gz", gzip.compress(b"k,v\na,1\n"))],
    ids=["csv", "tsv", "gzip"],
)
def test_text_and_parquet_can_be_mixed(hivize, hive, name, content):
    (hivize.directory / name).write_bytes(content)
    hivize.convert(name, make_kv_table(("a", 2)), partition_by="k")
    assert read_values(hive) == {"k=a": [1, 2]}


def test_a_late_fraction_widens_a_csv_column(hivize, hive):
    lines = "k,v\n" + "".join(f"a,{n}\n" for n in range(500_000)) + "a,23.4\na,5\n"
    (hivize.directory / "in.csv").write_text(lines)
    hivize.convert("in.csv", partition_by="k")
    assert [float(value) for value in read_values(hive)["k=a"]] == [*range(500_000), 23.4, 5]


def test_columns_are_united_by_name(hivize, hive):
    hivize.convert({"k": ["a"], "x": [1]}, {"y": ["z"], "x": [2], "k": ["a"]}, partition_by="k")
    assert read_partitions(hive)["k=a"].to_pydict() == {"x": [1, 2], "y": [None, "z"]}


def test_a_required_column_that_one_input_lacks_becomes_nullable(hivize, hive):
    schema = pa.schema([("v", pa.int64()), pa.field("w", pa.int64(), nullable=False)])
    hivize.convert(pa.table({"v": [1], "w": [5]}, schema=schema), {"v": [2]})
    assert read_values(hive, "w") == {".": [5, None]}


def test_int32_and_int64_widen(hivize, hive):
    hivize.convert({"v": pa.array([1], pa.int32())}, {"v": [2**40]})
    assert read_partitions(hive)["."].equals(pa.table({"v": [1, 2**40]}))


def test_integer_and_text_are_rejected_naming_both_files(hivize):
    numbers, words = (
        hivize.save({"cost": [1]}, "numbers.parquet"),
        hivize.save({"cost": ["1"]}, "words.parquet"),
    )
    message = hivize.expect_failure(numbers, words)
    assert all(word in message for word in ("numbers.parquet", "words.parquet", "cost"))


def test_a_schema_file_sets_the_types(hivize, hive):
    (hivize.directory / "schema.csv").write_text("name,datatype\nk,string\nv,smallint\n")
    hivize.convert("-", stdin=b"k,v\na,1\n", partition_by="k", schema="schema.csv")
    assert read_partitions(hive)["k=a"]["v"].equals(pa.chunked_array([[1]], pa.int16()))


@pytest.mark.parametrize("keys", ["k", None])
def test_an_empty_input_creates_no_partition(hivize, hive, keys):
    summary = hivize.convert(make_kv_table(("a", 1)).slice(0, 0), partition_by=keys)
    assert (summary["rows"], summary["leaves_written"], list_file_names(hive)) == (0, 0, [])
    assert_no_leftover_files(hive)


@pytest.mark.parametrize("flags", [{}, {"if_exists": "replace"}, {"drop": True}], ids=str)
def test_a_csv_with_only_a_header_deletes_nothing(hivize, hive, flags):
    hivize.convert(make_kv_table(("a", 1)), partition_by="k")
    before = take_snapshot(hive)
    (hivize.directory / "in.csv").write_text("k,v\n")
    assert hivize.convert("in.csv", partition_by="k", **flags)["rows"] == 0
    assert take_snapshot(hive) == before


def limit_open_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))


def test_5000_keys_need_few_open_files(hivize, hive):
    arguments = hivize.arguments({"k": range(5000), "v": range(5000)}, partition_by="k")
    hivize.run(*arguments, preexec_fn=limit_open_files)
    assert read_values(hive) == {f"k={n}": [n] for n in range(5000)}


def test_5000_inputs_need_few_open_files(hivize, hive):
    for n in range(5000):
        hivize.save({"v": [n]}, f"in/{n:04}.parquet")
    hivize.run(*hivize.arguments("in"), preexec_fn=limit_open_files)
    assert read_values(hive) == {".": list(range(5000))}
