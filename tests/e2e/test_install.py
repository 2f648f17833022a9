"""An installation from `./dev install` works without the checkout and the cache."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from disk import read_partitions
from inventories import DATE, compute_expected_partitions, make_inventory
from manual import run_script

BUILD = "cmake -S examples/library -B build -G Ninja >&2 && cmake --build build >&2"

BATCH_PROGRAM = """
#include <hivize/inventory.h>
int main() { return hivize::RunConvertToHive(); }
"""


def test_no_installed_file_references_the_checkout(installed, repository):
    links = [path for part in ("bin", "include", "lib", "share") for path in (installed / part).rglob("*")]
    names = {path.name for path in links}
    assert {"hivize", "convert-to-hive", "libhivize.a", "convert.h", "_hivize", "hivize.fish"} <= names
    for file in filter(Path.is_file, links):
        assert file.resolve().is_relative_to(installed)
        assert bytes(repository / "build") not in file.read_bytes(), file


def test_the_commands_load_their_libraries_from_the_prefix(installed, tmp_path):
    script = """
        export LD_DEBUG=libs LD_DEBUG_OUTPUT=loaded
        hivize convert examples/sales.csv sales --partition-by region
        hivize setup
        hivize run runner
    """
    directory, _ = run_script(script, tmp_path, installed / "bin")
    assert len(read_partitions(directory / "sales")) == 4
    assert "chair,5,405.00" in (directory / "runner/totals.csv").read_text()
    log = "".join(file.read_text() for file in directory.glob("loaded.*"))
    loaded = {Path(path) for path in re.findall(r"calling init: (.*)", log)}
    assert "libduckdb.so" in {path.name for path in loaded}
    external_names = {path.name for path in loaded if not path.is_relative_to(installed)}
    assert all(
        re.match(r"ld-linux|lib(c|m|dl|rt|pthread|resolv|util|nss_\w+)\.so", n) for n in external_names
    ), external_names


def test_a_program_builds_against_the_library_with_the_bundled_toolchain(installed, tmp_path):
    script = f'PATH="$TOOLS:$PATH"; {BUILD}; build/by_region examples/sales.csv sales'
    tools = {"TOOLS": str(installed / "libexec/hivize/bin")}
    directory, output = run_script(script, tmp_path, installed / "bin", tools)
    assert output == "48 rows in 4 partitions\n"
    assert sum(map(len, read_partitions(directory / "sales").values())) == 48


def test_slurm_tasks_of_a_library_program_run_the_installed_command(installed, hivize, hive, slurm):
    rows = make_inventory({"ann": 5, "bob": 3})
    script = f"""
        echo "$PROGRAM" >examples/library/by_region.cc
        {BUILD}
        PATH=$SLURM_ONLY build/by_region "$SCAN" "$HIVE" --acq {DATE} --batch --wait
    """
    env = {"PROGRAM": BATCH_PROGRAM, "SCAN": str(hivize.save(rows)), "HIVE": str(hive)}
    env["SLURM_ONLY"] = str(Path(shutil.which("sbatch")).parent)
    run_script(script, hivize.directory, installed / "bin", env | slurm.env)
    assert read_partitions(hive) == compute_expected_partitions(rows)


@pytest.mark.parametrize("name", ["libexec/hivize/conda-meta/history", "bin/convert-to-hive"])
def test_install_does_not_overwrite_a_foreign_file(tmp_path, repository, name):
    notes = tmp_path / name
    notes.parent.mkdir(parents=True)
    notes.write_text("mine")
    result = subprocess.run([repository / "dev", "install", tmp_path], capture_output=True, text=True)
    assert result.returncode == 1 and "already exists; move it" in result.stderr
    assert os.listdir(notes.parent) == [notes.name] and notes.read_text() == "mine"


def test_failed_upgrade_keeps_the_old_installation(tmp_path, repository):
    old = tmp_path / "prefix/libexec/hivize"
    old.mkdir(parents=True)
    (old / ".complete").write_text("old")
    (tmp_path / "micromamba").symlink_to(shutil.which("false"))
    command = ["flock", repository / "dev", repository / "dev", "install", tmp_path / "prefix"]
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    result = subprocess.run(command, env=env, capture_output=True, text=True)
    assert result.returncode == 1 and f"Creating {old}" in result.stderr
    assert os.listdir(old.parent) == ["hivize"] and (old / ".complete").read_text() == "old"
