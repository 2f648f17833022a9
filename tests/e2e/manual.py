"""Runs the examples of a page of the manual."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from driver import wait_for_exit

REPOSITORY = Path(__file__).resolve().parents[2]


def extract_code_blocks(page, language="sh"):
    return re.findall(rf"^ *```{language}\n(.*?)^ *```$", page.read_text(), re.DOTALL | re.MULTILINE)


def run_script(script, directory, commands, env=None):
    """Runs it in a new directory with a copy of examples/ and with the directory `commands` on PATH.

    Returns that directory, whose name has a space, and what the script printed.
    """
    directory = directory / "my work"
    shutil.copytree(REPOSITORY / "examples", directory / "examples")
    # Unless `env` brings a cluster, Slurm's commands find none, not even the machine's own.
    environment = os.environ | {"SLURM_CONF": os.devnull} | (env or {})
    environment["PATH"] = f"{commands}:{environment['PATH']}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    shell = subprocess.Popen(["bash", "-exc", script], cwd=directory, env=environment, **pipes)
    return directory, wait_for_exit(shell).stdout
