"""--help and --version."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from bench.programs import hivize_binary

HIDDEN_COMMANDS = ["task", "complete"]


def test_help_has_an_example_with_valid_flags_for_every_command(hivize):
    overview = hivize.run("--help").stdout
    assert "Example:\n  hivize " in overview
    commands = re.findall(r"^  ([a-z-]+)  ", overview.split("SUBCOMMANDS:")[1], re.MULTILINE)
    assert {"convert", "run"} <= set(commands)
    for command in commands + HIDDEN_COMMANDS:
        options, example = re.split(
            r"^Examples?:\n", hivize.run(command, "--help").stdout, flags=re.MULTILINE
        )
        words = shlex.split(example.split("\n\n")[0])
        assert command in words, command
        if command != "complete":
            flags = {word.split("=")[0] for word in words if word.startswith("--")}
            assert flags <= set(re.findall(r"--[a-z-]+", options)), command


@pytest.mark.parametrize("name", ["hivize", "convert-to-hive"])
def test_the_version_is_the_newest_in_the_changelog(repository, name):
    newest = re.search(r"^## (\d\S+)", (repository / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
    program = Path(hivize_binary()).with_name(name)
    assert subprocess.check_output([program, "--version"], text=True) == f"hivize {newest}\n"


def test_unknown_command_suggests_closest_match(hivize):
    assert "unknown command 'convrt'; did you mean 'convert'?" in hivize.run("convrt", status=2).stderr
    assert "choose from convert, verify" in hivize.run("frobnicate", status=2).stderr
