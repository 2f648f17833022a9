"""A synthetic inventory of a file system: one row a file, about 64 files a directory."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.randomness import IndexedRandom, Ints

ROOT = "/gpfs/data"
TLDS = 500
TLD_SKEW = 1.115  # Gives the largest tld a fifth of the rows.
MEAN_DIRECTORY_FILES = 64
MAX_DEPTH = 9
WORDS = 20_000
BATCH_ROWS = 1_000_000

SECOND = 1_000_000
YEAR = 365 * 86_400 * SECOND
OLDEST = 45 * YEAR

SYLLABLES = [c + v for c in "bcdfghklmnprstvz" for v in ("a", "e", "i", "o", "u", "an", "er", "is")]
EXTENSIONS = [".dat", ".txt", ".fastq.gz", ".tif", ".json", ".nii.gz", ".log", ".h5", ".py", ".csv", ".bam"]
HEATS = ["+0.00000000000000E+000", "+1.25000000000000E-001", "+5.00000000000000E-001"]
POOLS = ["data", "capacity", "system"]
MODES = ["-rw-r--r--", "-rw-rw----", "-rw-------", "-rwxr-xr-x", "-r--r--r--", "lrwxrwxrwx"]
MISCS = ["FAu", "FA", "FAEu", "FXAu"]


def join(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    return pc.binary_join_element_wise(*parts, separator, null_handling="skip")


def _format_numbers(numbers: Ints, width: int = 1) -> pa.Array:
    return pc.ascii_lpad(pa.array(numbers).cast(pa.string()), width, "0")


class Inventory:
    """Holds the directories, and makes the row of any file from that file's number."""

    def __init__(self, rows: int, seed: int, tlds: int = TLDS, skew: float = TLD_SKEW) -> None:
        self._random = IndexedRandom(seed)
        self._words = self._make_words()
        self._first_file = self._make_first_files(rows)
        directories = np.arange(len(self._first_file))
        self._tld = self._random.zipf("tld", directories, tlds, skew)
        self._owner = self._tld * 8 + self._random.zipf("owner", directories, 5, 1.5)
        self._tld_names = join(self._words[:tlds], _format_numbers(np.arange(tlds)))
        self._paths = self._make_directory_paths(directories)

    def _make_words(self) -> pa.Array:
        ids = np.arange(WORDS)
        length = 2 + self._random.below("word length", ids, 4)
        syllables = [
            pa.array(SYLLABLES).take(
                pa.array(
                    self._random.below(f"syllable {position}", ids, len(SYLLABLES)), mask=position >= length
                )
            )
            for position in range(5)
        ]
        return join(*syllables)

    def _make_first_files(self, rows: int) -> Ints:
        directory_ids = np.arange(2 * rows // MEAN_DIRECTORY_FILES + 100)
        sizes = 1 + self._random.below("files", directory_ids, 2 * MEAN_DIRECTORY_FILES - 1)
        firsts: Ints = np.cumsum(sizes) - sizes
        return firsts[firsts < rows]

    def _word(self, stream: str, ids: Ints) -> pa.Array:
        return self._words.take(self._random.below(stream, ids, WORDS))

    def _make_directory_paths(self, directories: Ints) -> pa.Array:
        """Walks down from the owner's directory. Few branches at each level make the long shared prefixes."""
        random = self._random
        depth = 4 + random.below("depth", directories, MAX_DEPTH - 3)
        parts = [ROOT, self._tld_names.take(self._tld), self._word("user", self._owner)]
        node = self._owner
        for level in range(MAX_DEPTH):
            node = random.bits(
                "node", node + (random.zipf(f"branch {level}", directories, 2 + level, 1.5) << 32)
            )
            parts.append(pc.if_else(level < depth, self._word("folder", node), None))
        parts.append(join(self._word("innermost", directories), _format_numbers(directories), separator="-"))
        return join(*parts, separator="/")

    def _file_names(self, files: Ints, directory: Ints) -> pa.Array:
        """A directory holds a numbered series, or unrelated names. The position makes either unique."""
        random = self._random
        series = random.uniform("series", directory) < 0.5
        like = np.where(series, -1 - directory, files)
        position = _format_numbers(files - self._first_file[directory], 4)
        extension = pa.array(EXTENSIONS).take(random.zipf("extension", like, len(EXTENSIONS)))
        return join(self._word("stem", like), "_", position, extension)

    def _label(self, stream: str, ids: Ints, labels: list[str], skew: float) -> pa.Array:
        return pa.array(labels).take(self._random.zipf(stream, ids, len(labels), skew))

    def rows(self, files: Ints) -> pa.Table:
        random = self._random
        directory = np.searchsorted(self._first_file, files, side="right").astype(np.int64) - 1
        tld = self._tld[directory]
        magnitude = 6 + 16 * random.uniform("typical size", directory) + 4 * random.uniform("size", files)
        size = (2**magnitude / (1 - random.uniform("tail", files)) ** 0.5).astype(np.int64)
        directory_created = OLDEST + random.below("born", directory, 9 * YEAR)
        create = directory_created + random.below("create", files, 600 * SECOND)
        modify = create + random.weighted("modify", files, [6, 2, 1, 1]) * SECOND
        last_read = directory_created + 3600 * SECOND + random.below("read", directory, YEAR)
        access = last_read + random.below("access", files, 20) * SECOND
        return pa.table(
            {
                "path": join(self._paths.take(directory), self._file_names(files, directory), separator="/"),
                "tld": self._tld_names.take(tld),
                "size": size,
                "kballoc": (size + 16_383) // 16_384 * 16,
                "uid": 10_000 + self._owner[directory],
                "gid": 5_000 + tld,
                "access": pa.array(access, pa.timestamp("us")),
                "create": pa.array(create, pa.timestamp("us")),
                "modify": pa.array(modify, pa.timestamp("us")),
                "heat": self._label("heat", files, HEATS, 5),
                "pool": self._label("pool", directory, POOLS, 2),
                "mode": self._label("mode", files, MODES, 3),
                "misc": self._label("misc", files, MISCS, 4),
            }
        )


def batches(
    rows: int, seed: int, *, shuffled: bool, tlds: int = TLDS, skew: float = TLD_SKEW
) -> Iterator[pa.Table]:
    """The same rows either way: each directory's files in one run, as a scan lists them, or all apart."""
    inventory = Inventory(rows, seed, tlds, skew)
    step = min(BATCH_ROWS, -(-rows // 10))
    for start in range(0, rows, step):
        files = np.arange(start, min(start + step, rows))
        yield inventory.rows(IndexedRandom(seed).shuffle(files, rows) if shuffled else files)
