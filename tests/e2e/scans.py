"""Random scans with known edits, and their expected churn and report, computed with Polars."""

import json
import random
from collections import defaultdict
from datetime import date, datetime, timedelta
from itertools import pairwise

import polars as pl

DATES = ["2026-01-01", "2026-01-08", "2026-01-15"]
SCHEMA = {
    "path": pl.String,
    "tld": pl.String,
    "inode": pl.Int64,
    "size": pl.Int64,
    "kballoc": pl.Int64,
    "uid": pl.Int64,
    "access": pl.Datetime("us"),
    "modify": pl.Datetime("us"),
    "mode": pl.String,
}
# Names that sort on both sides of "/", are prefixes of each other, or are not ASCII.
NAMES = ["a", "a.b", "a b", "a0", "ab", "é", "z" * 70]
AGES = [0, 30, 90, 180, *range(365, 3651, 365)]
SIZES = [0, 1, *(10**power for power in range(3, 13))]


class FileSystem:
    """A simulated file system. `files` holds the rows of its next scan."""

    def __init__(self, seed, files_by_tld):
        self.random = random.Random(seed)
        self.files = {}
        self.inodes = 0
        for tld, files in files_by_tld.items():
            for _ in range(files):
                self.create(tld)

    def create(self, tld):
        """Adds a file. Covers entirely cold directories, bucket boundaries, NULL values and hard links."""
        r = self.random
        self.inodes += 1
        directories = [] if tld is None else [tld, *r.choices(NAMES, k=r.randrange(4))]
        path = "/".join(["/data", *directories, f"{r.choice(NAMES)}-{self.inodes}"])
        is_old = bool({"ab", "é"} & set(directories))
        days = r.choice([r.randrange(-3, 4000), r.choice(AGES) - r.randrange(2)]) + (400 if is_old else 0)
        access = datetime(2026, 1, 15) - timedelta(
            days, r.choice([0, -86399, -40000]), -r.randrange(2) * 999999
        )
        size = r.choice([int(10 ** r.uniform(0, 10)), max(0, r.choice(SIZES) - r.randrange(2))])
        row = {
            "inode": self.inodes * r.choice([1, 1, 1, 10**9]),
            "size": size,
            "kballoc": r.choice([0, size // 1024 + 1]),
            "uid": r.choice([0, 70001, 70002, 70003]),
            "access": access,
            "modify": access - timedelta(r.choice([0, 0, 500, -20])),
            "mode": r.choices(["-rw-r--r--", "drwxr-xr-x"], [9, 1])[0],
        }
        if r.random() < 0.03:
            row[r.choice(list(row))] = None
        if self.files and r.random() < 0.05:
            row = self.last_row
        self.last_row = row
        self.files[path] = row | {"path": path, "tld": tld}

    def edit(self, share=0.1):
        """Returns the paths that it created, deleted, modified and accessed."""
        before = set(self.files)
        edits = defaultdict(set)
        for path in sorted(before):
            row, kind = self.files[path], int(self.random.random() / share)
            later = {
                name: (row[name] or datetime(2020, 1, 1)) + timedelta(0, 0, 1)
                for name in ("access", "modify")
            }
            if kind == 0:
                self.create(row["tld"])
            elif kind == 1:
                edits["deleted"].add(self.files.pop(path)["path"])
            elif kind == 2:
                row |= later | {"size": self.random.randrange(10**6)}
                edits["modified"].add(path)
            elif kind == 3:
                row["access"] = later["access"]
                edits["accessed"].add(path)
        edits["created"] = set(self.files) - before
        return edits

    def scan(self):
        return pl.DataFrame(list(self.files.values()), SCHEMA).sample(fraction=1, shuffle=True, seed=1)


def make_random_scans(seed, files_by_tld):
    files = FileSystem(seed, files_by_tld)
    scans = {}
    for acq in DATES:
        scans[acq] = files.scan()
        files.edit()
    return scans


def convert_scans(hivize, scans, *flags):
    for acq, rows in scans.items():
        flat = hivize.directory / f"scan-{acq}.parquet"
        rows.write_parquet(flat)
        hivize.run("convert-to-hive", flat, hivize.hive, *flags)


def run_json_command(hivize, command, *flags):
    return json.loads(hivize.run(command, hivize.hive, "--json", *flags).stdout)


def join_scans(old, new):
    """Returns the full join of two scans, with each row's `change`."""
    old, new = (rows.with_columns(nth=pl.int_range(pl.len()).over("path")) for rows in (old, new))
    joined = old.with_columns(was=True).join(
        new.with_columns(now=True), on=["tld", "path", "nth"], how="full", coalesce=True, nulls_equal=True
    )
    change = (
        pl.when(pl.col("was").is_null())
        .then(pl.lit("created"))
        .when(pl.col("now").is_null())
        .then(pl.lit("deleted"))
        .when(pl.col("modify").ne_missing(pl.col("modify_right")))
        .then(pl.lit("modified"))
        .when(pl.col("access").ne_missing(pl.col("access_right")))
        .then(pl.lit("accessed"))
    )
    return joined.with_columns(change=change, old_size=pl.col("size").fill_null(0)).with_columns(
        new_size=pl.col("size_right").fill_null(0)
    )


def _sum_changes(rows):
    def size(change, column):
        return rows.filter(change=change)[column].sum()

    counts = {change: len(rows.filter(change=change)) for change in ("created", "deleted", "modified")}
    return counts | {
        "churn": sum(counts.values()),
        "accessed": len(rows.filter(change="accessed")),
        "created_bytes": size("created", "new_size"),
        "deleted_bytes": size("deleted", "old_size"),
        "modified_bytes": size("modified", "new_size"),
        "modified_net_bytes": size("modified", "new_size") - size("modified", "old_size"),
        "accessed_bytes": size("accessed", "new_size"),
    }


def _get_tld_sort_key(tld):
    return (tld or "__HIVE_DEFAULT_PARTITION__").encode()


def compute_expected_churn(scans):
    """Returns the churn rows of each consecutive pair of `scans`."""
    expected = []
    for old, new in pairwise(scans):
        by_tld = join_scans(scans[old], scans[new]).partition_by("tld", as_dict=True)
        for (tld,), rows in sorted(by_tld.items(), key=lambda item: _get_tld_sort_key(item[0][0])):
            presence = (
                "both"
                if rows["was"].any() and rows["now"].any()
                else "from_only"
                if rows["was"].any()
                else "to_only"
            )
            expected.append({"tld": tld, "from": old, "to": new, **_sum_changes(rows), "presence": presence})
    return expected


def _annotate_entries(rows, acq):
    """Returns `rows` in dataset order, with zero totals for all but the first link to an inode."""
    age, written = (
        (pl.lit(date.fromisoformat(acq)) - pl.col(n).dt.date()).dt.total_days() for n in ("access", "modify")
    )
    counts = pl.col("inode").is_null() | pl.col("inode").is_first_distinct()
    return rows.sort(pl.col("tld").fill_null("__HIVE_DEFAULT_PARTITION__"), "path").with_columns(
        files=counts.cast(pl.Int64),
        bytes=pl.col("size").fill_null(0) * counts,
        allocated_bytes=pl.col("kballoc").fill_null(0) * 1024 * counts,
        age=age,
        idle_days=pl.when(age.is_null()).then(0).otherwise(pl.min_horizontal(age, written)),
        is_directory=pl.col("mode").str.starts_with("d").fill_null(False),
    )


def _sum_totals(rows):
    return {name: rows[name].sum() for name in ("files", "bytes", "allocated_bytes")}


def _sort_largest_first(rows):
    return sorted(
        rows, key=lambda row: (-row["bytes"], -row["allocated_bytes"], -row["files"], row.get("path"))
    )


def _make_histogram(rows, column, unit, bounds):
    buckets = []
    for low, high in pairwise([*bounds, None]):
        inside = rows.filter(pl.col(column).clip(0).is_between(low, high or 2**62, closed="left"))
        buckets.append({f"from_{unit}": low, f"below_{unit}": high, **_sum_totals(inside)})
    if len(unknown := rows.filter(pl.col(column).is_null())):
        buckets.append({f"from_{unit}": None, f"below_{unit}": None, **_sum_totals(unknown)})
    return buckets


def _find_cold_directories(rows, cold_days):
    """Returns each maximal cold tree, identified by the deepest directory that contains its files."""
    below = defaultdict(list)
    for row in rows.filter(~pl.col("is_directory"), pl.col("tld").is_not_null()).to_dicts():
        for end in (n for n, character in enumerate(row["path"]) if character == "/" and n > 0):
            below[row["tld"], row["path"][:end]].append(row)
    cold = {key: files for key, files in below.items() if min(f["idle_days"] for f in files) >= cold_days}
    found = []
    for (tld, path), files in cold.items():
        if (tld, path.rpartition("/")[0]) not in cold:
            same = [
                p for (t, p), others in cold.items() if t == tld and p.startswith(path) and others == files
            ]
            tree = pl.DataFrame(files)
            found.append(
                {
                    "path": max(same, key=len),
                    "tld": tld,
                    **_sum_totals(tree),
                    "idle_days": tree["idle_days"].min(),
                }
            )
    return _sort_largest_first(found)[:100]


def compute_expected_report(scans, cold_days=365):
    """Returns the report for the last of `scans`, without the owners' `name` and the `partial` keys."""
    acq = list(scans)[-1]
    rows = _annotate_entries(scans[acq], acq)

    def sum_usage(rows):
        cold = rows.filter(pl.col("idle_days") >= cold_days, ~pl.col("is_directory"))
        return _sum_totals(rows) | {"cold_bytes": cold["bytes"].sum()}

    def rank_by(key):
        return _sort_largest_first({key: value, **sum_usage(part)} for (value,), part in rows.group_by(key))

    def churn(old, new):
        was, now = (set(scans[day]["tld"]) for day in (old, new))
        both = pl.Series([tld for tld in was & now], dtype=pl.String).implode()
        changed = join_scans(scans[old], scans[new]).filter(pl.col("tld").is_in(both, nulls_equal=True))
        return {
            "from": old,
            "to": new,
            **_sum_changes(changed),
            "tlds_added": len(now - was),
            "tlds_gone": len(was - now),
        }

    return {
        "acq": acq,
        "totals": sum_usage(rows)
        | {
            "directories": rows.filter("is_directory")["files"].sum(),
            "extra_links": len(rows) - rows["files"].sum(),
            "owners": rows["uid"].drop_nulls().n_unique(),
        },
        "tlds": rank_by("tld"),
        "owners": rank_by("uid"),
        "access_ages": _make_histogram(rows, "age", "days", AGES),
        "file_sizes": _make_histogram(rows, "size", "bytes", SIZES),
        "cold_directories": _find_cold_directories(rows, cold_days),
        "growth": [
            {"acq": day, "tlds": scan["tld"].n_unique(), **_sum_totals(_annotate_entries(scan, day))}
            for day, scan in scans.items()
        ],
        "churn": [churn(old, new) for old, new in pairwise(scans)] or None,
    }
