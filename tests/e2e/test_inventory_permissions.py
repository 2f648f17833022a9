"""An inventory, and a result computed from one, is no more readable than its input."""

import os
import stat
import tempfile
from pathlib import Path

import pytest

from inventories import Inventories, make_inventory

LOG_LINES = "1 1 0  |size=1| -- /data/a/x\n2 1 0  |size=2| -- /data/b/y\n"
OTHER_GROUP_ID = 4242


@pytest.fixture(autouse=True)
def permissive_umask():
    previous_umask = os.umask(0o022)
    yield
    os.umask(previous_umask)


@pytest.fixture
def tool(hivize):
    return Inventories(hivize)


@pytest.fixture
def convert_log(tool):
    def convert(mode, day=15, name="scan.list", content=LOG_LINES, group_id=-1, **flags):
        log = tool.hivize.directory / name
        log.write_text(content)
        os.chown(log, -1, group_id)
        log.chmod(mode)
        return tool.convert(log, root="/data", acq=f"2026-01-{day}", **flags)

    return convert


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def get_file_modes(directory):
    return {get_mode(path) for path in directory.rglob("*.parquet")}


@pytest.mark.parametrize("has_empty_root", [False, True])
@pytest.mark.parametrize(("file_mode", "directory_mode"), [(0o600, 0o700), (0o640, 0o750), (0o644, 0o755)])
def test_every_scan_has_the_readers_of_its_log(convert_log, hive, has_empty_root, file_mode, directory_mode):
    if has_empty_root:
        hive.mkdir()
    for day in (15, 16):
        convert_log(file_mode, day)
    assert (get_mode(hive), get_file_modes(hive)) == (directory_mode, {file_mode})


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second group")
def test_group_access_goes_to_the_group_of_the_log(convert_log, hive):
    convert_log(0o640, group_id=OTHER_GROUP_ID)
    assert {path.stat().st_gid for path in [hive, *hive.rglob("*")]} == {OTHER_GROUP_ID}
    assert get_file_modes(hive) == {0o640}


def test_a_private_directory_makes_its_log_private(convert_log, hivize, hive):
    (hivize.directory / "private").mkdir(0o700)
    convert_log(0o644, name="private/scan.list")
    assert get_mode(hive) == 0o700


def test_a_pipe_is_private(hivize, hive):
    hivize.run("convert-to-hive", "-", hive, "--root=/data", "--acq=2026-01-15", stdin=LOG_LINES.encode())
    assert get_mode(hive) == 0o700


def test_a_dataset_that_its_owner_has_shared_stays_shared(convert_log, hive):
    convert_log(0o600)
    hive.chmod(0o750)
    convert_log(0o600, day=16)
    assert (get_mode(hive), get_file_modes(hive / "tld=a/acq=2026-01-16")) == (0o750, {0o644})


@pytest.mark.parametrize(
    ("root_mode", "log_mode", "expects_note"),
    [(0o755, 0o600, True), (0o755, 0o640, True), (0o755, 0o644, False), (0o750, 0o600, False)],
)
def test_a_world_readable_dataset_gets_a_note_for_a_private_log(hivize, root_mode, log_mode, expects_note):
    # No other user can search pytest's directories.
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o755)
        log, root = Path(name, "scan.list"), Path(name, "hive")
        log.write_text(LOG_LINES)
        hivize.run("convert-to-hive", log, root, "--root=/data", "--acq=2026-01-15")
        root.chmod(root_mode)
        log.chmod(log_mode)

        result = hivize.run("convert-to-hive", log, root, "--root=/data", "--acq=2026-01-16")

        assert (f"chmod o-rwx on {root}" in result.stdout + result.stderr) == expects_note
        assert get_mode(root) == root_mode


def test_bad_lines_are_private(convert_log, hivize):
    summary = convert_log(0o600, content=LOG_LINES + "3 1 0  |size=x| -- /data/c\n", max_bad_lines=1)
    bad_lines_file = hivize.directory / summary["bad_lines_file"]
    assert (get_mode(bad_lines_file.parent), get_mode(bad_lines_file)) == (0o700, 0o600)


def test_the_plan_and_the_tasks_of_a_log_are_private(convert_log, tool, hivize, hive):
    plan = hivize.directory / convert_log(0o600, dry_run=True, slurm_log_dir="logs")["plan_dir"]
    assert (get_mode(plan.parents[1]), get_mode(hivize.directory / "logs")) == (0o700, 0o700)
    tool.run_task(plan, "8g")
    assert (get_mode(hive), get_file_modes(hive)) == (0o700, {0o600})


@pytest.mark.parametrize("uses_tasks", [False, True])
def test_one_private_parquet_file_makes_the_dataset_private(tool, hive, uses_tasks):
    scan = tool.save(make_inventory({"a": 5, "b": 4}))
    (scan / "1.parquet").chmod(0o600)
    if uses_tasks:
        plan = tool.write_plan(scan)
        tool.run_task(plan, "scatter")
        tool.run_task(plan, "8g")
    else:
        tool.convert(scan)
    assert (get_mode(hive), get_file_modes(hive)) == (0o700, {0o600})


@pytest.mark.parametrize("command", ["report", "churn"])
@pytest.mark.parametrize(
    ("restricted_path", "mode", "expected_mode"),
    [
        (".", 0o755, 0o644),
        (".", 0o750, 0o640),
        (".", 0o700, 0o600),
        ("tld=b/acq=2026-01-15/part-00000.parquet", 0o600, 0o600),
    ],
)
def test_a_new_output_file_has_the_readers_of_the_dataset(
    convert_log, hivize, hive, command, restricted_path, mode, expected_mode
):
    for day in (15, 16):
        convert_log(0o644, day)
    (hive / restricted_path).chmod(mode)
    hivize.run(command, hive, "-o", "result")
    assert get_mode(hivize.directory / "result") == expected_mode
