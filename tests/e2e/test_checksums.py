"""Page checksums detect corruption in files that hivize wrote."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from compare import assert_same
from disk import list_files


def make_rows():
    """Columns for the number encoder, the text encoder, a dictionary page and Arrow's encoder."""
    numbers = np.random.default_rng(1).integers(1 << 40, size=2000)
    return pa.table(
        {
            "number": numbers,
            "text": numbers.astype(str),
            "category": (numbers % 50).astype(str),
            "list": [[number] for number in numbers],
        }
    )


@pytest.mark.parametrize("compression", ["zstd", "snappy", "gzip", "none"])
def test_a_flipped_bit_in_any_column_is_detected(hivize, hive, compression):
    rows = make_rows()
    hivize.convert(rows, compression=compression)
    [path] = list_files(hive)
    assert_same(pq.read_table(path, page_checksum_verification=True), rows)
    original = path.read_bytes()
    row_group = pq.read_metadata(path).row_group(0)
    rng = np.random.default_rng(2)
    for chunk in map(row_group.column, range(row_group.num_columns)):
        chunk_end = (chunk.dictionary_page_offset or chunk.data_page_offset) + chunk.total_compressed_size
        corrupted = bytearray(original)
        corrupted[chunk_end - rng.integers(1, 100)] ^= 1 << rng.integers(8)
        path.write_bytes(corrupted)
        [problem] = hivize.verify(status=1)["problems"]
        assert "CRC" in problem and path.name in problem
        assert "CRC" in hivize.expect_failure(rows, if_exists="merge")
        with pytest.raises(OSError, match="CRC"):
            pq.read_table(path, page_checksum_verification=True)


@pytest.mark.extended
def test_no_flipped_bit_in_a_page_or_its_header_changes_rows_undetected(hivize, hive):
    rows = make_rows()[:20]
    hivize.convert(rows)
    [path] = list_files(hive)
    original = path.read_bytes()
    pages_end = len(original) - 8 - pq.read_metadata(path).serialized_size
    rng = np.random.default_rng(3)
    detected_count = 0
    for _ in range(100):
        corrupted = bytearray(original)
        corrupted[rng.integers(4, pages_end)] ^= 1 << rng.integers(8)
        path.write_bytes(corrupted)
        status = hivize.run("verify", hive, status=None).returncode
        assert status in (0, 1)
        detected_count += status
        if status == 0:
            assert_same(pq.read_table(path), rows)
    assert detected_count >= 90
