"""Tab completion in bash, zsh and fish."""

import os
import pty
import select
import shutil
import subprocess
from pathlib import Path

import pytest

from bench.programs import hivize_binary
from driver import TIMEOUT_SECONDS

# The flags and setup command of each shell. Ctrl-T saves the command line to a file and exits the shell.
SHELLS = {
    "bash": (
        ["--norc"],
        r"""source "$SCRIPTS/hivize.bash"; bind -x '"\C-t": printf %s "$READLINE_LINE" >line; exit'""",
    ),
    "zsh": (
        ["-f"],
        'cp "$SCRIPTS/hivize.zsh" _hivize; fpath+=($PWD); autoload compinit; compinit -uD; '
        """show() { printf %s "$BUFFER" >line; exit; }; zle -N show; bindkey '^T' show""",
    ),
    "fish": (
        ["--no-config"],
        r"""source "$SCRIPTS/hivize.fish"; bind \ct 'printf %s (commandline) >line; exit'""",
    ),
}


@pytest.fixture(params=SHELLS)
def press_tab(request, tmp_path, repository):
    """Returns a function that types `text` and Tab, and returns the resulting command line."""
    if not (shell := shutil.which(request.param)):
        pytest.skip(f"{request.param} is not installed")
    flags, setup_command = SHELLS[request.param]
    (tmp_path / "scan.parquet").touch()
    env = {
        "PATH": f"{Path(hivize_binary()).parent}:{os.environ['PATH']}",
        "HOME": tmp_path,
        "TERM": "dumb",
        "SCRIPTS": repository / "packaging/completion",
    }

    def type_and_complete(text):
        master, terminal = pty.openpty()
        streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
        with subprocess.Popen(
            ["setsid", "--ctty", shell, *flags], cwd=tmp_path, env=env, **streams
        ) as process:
            try:
                os.write(master, f'{setup_command}; echo re"ad"y\n'.encode())
                output = b""
                while b"ready" not in output:
                    assert select.select([master], [], [], TIMEOUT_SECONDS)[0], output
                    output += os.read(master, 4096)
                os.write(master, f"{text}\t\x14".encode())
                process.wait(TIMEOUT_SECONDS)
            finally:
                process.kill()
                os.close(master)
                os.close(terminal)
        return (tmp_path / "line").read_text().strip()

    return type_and_complete


@pytest.mark.parametrize(
    "typed, expected_suffix",
    [
        ("hivize ver", "ify"),
        ("hivize convert a b --part", "ition-by"),
        ("hivize convert a b --if-exists m", "erge"),
        ("hivize convert a b --compression=sn", "appy"),
        ("hivize convert sc", "an.parquet"),
        ("hivize convert --schema sc", "an.parquet"),
        ("convert-to-hive --no-c", "lobber"),
        ("convert-to-hive sc", "an.parquet"),
        ("hivize tas", ""),
    ],
)
def test_tab_completes_commands_flags_choices_and_files(press_tab, typed, expected_suffix):
    assert press_tab(typed) == typed + expected_suffix
