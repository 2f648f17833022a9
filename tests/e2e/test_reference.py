"""docs/reference.md lists exactly the commands, flags and JSON keys that exist."""

import json
import re
import shutil

import pytest

from manual import REPOSITORY

PAGE = (REPOSITORY / "docs/reference.md").read_text()
# Maps each command to its section. The key of `hivize` itself is "".
SECTIONS = dict(re.findall(r"^## hivize ?(.*?)\n(.*?)(?=^## |\Z)", PAGE, re.MULTILINE | re.DOTALL))


def list_documented(command, table_heading):
    """Returns the code spans in the first column of the command's tables that start with `table_heading`."""
    tables = re.findall(rf"^\| {table_heading} \|.*\n((?:\|.*\n)+)", SECTIONS[command], re.MULTILINE)
    cells = re.findall(r"^\| (.*?) \|", "".join(tables), re.MULTILINE)
    return {span.replace("\\|", "|") for cell in cells for span in re.findall("`(.*?)`", cell)}


def list_key_paths(value, path=""):
    """Returns the paths of the values in `value` that contain no keys, such as `plans[].acq`."""
    if isinstance(value, dict) and path != "omitted":
        return {found for key in value for found in list_key_paths(value[key], f"{path}.{key}".lstrip("."))}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return {found for item in value for found in list_key_paths(item, f"{path}[]")}
    return {path}


def test_reference_has_a_section_for_each_command(hivize):
    overview = hivize.run("--help").stdout.split("SUBCOMMANDS:")[1]
    assert set(re.findall(r"^  ([a-z-]+)  ", overview, re.MULTILINE)) == set(SECTIONS) - {""}


@pytest.mark.parametrize("command", SECTIONS)
def test_reference_has_the_flags_of_help(hivize, command):
    help_text = hivize.run(*command.split(), "--help").stdout
    # The placeholder of a flag's value follows its name after exactly one space.
    options = re.findall(r"^  (?:(-\w), +| {8})(--[a-z-]+(?: (?!Excludes:)\S+)?)", help_text, re.MULTILINE)
    actual = {flag for names in options for flag in names if flag}
    assert list_documented(command, "Flag") | {"-h", "--help"} == actual


def test_reference_has_the_keys_of_json_output(hivize, repository):
    directory = hivize.directory
    shutil.copytree(repository / "examples", directory / "examples")
    # These fake Slurm commands accept every job and then forget it, so that its tasks count as failed.
    (directory / "bin").mkdir()
    for name, script in {"sbatch": "echo 7", "squeue": "", "scontrol": ""}.items():
        (directory / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (directory / "bin" / name).chmod(0o755)
    actual = {command: set() for command in SECTIONS}

    def collect_keys(command, *arguments, status=0):
        output = hivize.run(command, *arguments, "--json", status=status, env={"PATH": directory / "bin"})
        is_event_log = command == "run" and "--check" not in arguments
        for document in output.stdout.splitlines() if is_event_log else [output.stdout]:
            actual[command] |= list_key_paths(json.loads(document))

    collect_keys("convert", "examples/sales.csv", "sales")
    collect_keys("verify", "sales")
    old_scan, new_scan = sorted(directory.glob("examples/scans/list-*.log"))
    for scan in (old_scan, new_scan):
        hivize.run("convert-to-hive", scan, "hive", "--root=/data/project")
    collect_keys("churn", "hive")
    collect_keys("churn", "hive", "--files")
    collect_keys("report", "hive")
    collect_keys("convert-to-hive", new_scan, "batch", "--root=/data/project", "--batch")
    collect_keys("status", "batch", status=1)
    collect_keys("setup")
    collect_keys("stage", 'hive.run hql:"select 1"')
    # The first run fails, and the second prints a note about the postponed retry.
    (directory / "runner/jobs.csv").write_text(
        "name,active,trigger,status,stage1\nj,TRUE,every 1 day,,hive.run hql:broken\n"
    )
    collect_keys("run", "runner", "--check")
    collect_keys("run", "runner", status=1)
    collect_keys("run", "runner")
    assert {command: list_documented(command, "JSON key") for command in SECTIONS} == actual
