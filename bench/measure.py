"""Runs a command in a fresh process, and measures it."""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench import launcher


@dataclass(frozen=True)
class Measurement:
    process: subprocess.CompletedProcess[str]
    seconds: float
    peak_bytes: int
    cpu_seconds: float


def measure(command: list[str]) -> Measurement:
    with tempfile.NamedTemporaryFile("r") as report:
        launch = [sys.executable, "-I", "-S", launcher.__file__, report.name]
        process = subprocess.run([*launch, *command], capture_output=True, text=True, check=False)
        figures = Path(report.name).read_text().split()
    if not figures:
        raise RuntimeError(f"could not start {command[0]}:\n{process.stderr}")
    return Measurement(process, float(figures[0]), int(figures[1]), float(figures[2]))
