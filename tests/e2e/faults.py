"""Runs hivize with file system tracing and fault injection. See fault_shim.cc."""

import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple


def compile_shim(directory):
    shim = directory / "fault_shim.so"
    source = Path(__file__).with_name("fault_shim.cc")
    flags = ["-std=c++23", "-O2", "-shared", "-fPIC", "-fno-exceptions", "-Wl,--as-needed"]
    subprocess.run(["c++", *flags, source, "-o", shim, "-ldl"], check=True)
    return shim


class Call(NamedTuple):
    name: str  # One of mkdir, write, fsync, syncfs, rename, exchange and remove.
    path: Path
    target: Path  # Of a rename or an exchange.


class Faults:
    """Keywords name the shim's settings: `at=3` is FAULT_AT=3."""

    def __init__(self, shim, hivize):
        self._shim = shim
        self._hivize = hivize
        self._log = hivize.directory / "calls.log"

    def env(self, **settings):
        """Returns the environment for one run, whose trace `calls` then returns."""
        self._log.write_text("")
        given = {f"FAULT_{name.upper()}": value for name, value in settings.items() if value is not None}
        return {"LD_PRELOAD": self._shim, "FAULT_LOG": self._log, **given}

    def calls(self):
        lines = (line.split("\t") for line in self._log.read_text().splitlines())
        return [Call(name, Path(path), Path(target)) for name, path, target in lines]

    def trace(self, arguments, **settings):
        """Runs `arguments` successfully, and returns the traced calls."""
        self._hivize.run(*arguments, env=self.env(**settings))
        return self.calls()

    @contextmanager
    def paused(self, arguments, **settings):
        """Yields a process that is stopped at the selected call until the block ends."""
        process = self._hivize.start(*arguments, env=self.env(signal=signal.SIGSTOP.value, **settings))
        try:
            state = os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            assert state.si_code == os.CLD_STOPPED, process.stderr.read()
            yield process
        finally:
            process.send_signal(signal.SIGCONT)
