"""A fake spark-sql for tests that need no engine. It runs `!` and `source`, and these statements:

... FAIL  prints an error with its own arguments in it, as a client that cannot connect does
HANG f    starts a child, writes both process ids to the file f, and waits
PROMPT    asks the terminal for a password

With `--record FILE` it appends its process id and each statement to FILE.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path


def run_script(script):
    for statement in filter(None, Path(script).read_text().split(";\n")):
        if "--record" in sys.argv:
            with Path(sys.argv[sys.argv.index("--record") + 1]).open("a") as record:
                print(os.getpid(), statement, file=record)
        keyword, _, argument = statement.partition(" ")
        if keyword.startswith("!"):
            subprocess.run(statement[1:].split(), check=True)
        elif keyword == "source":
            run_script(argument)
        elif statement.endswith("FAIL"):
            sys.exit(f"WARN noise\nError: cannot connect with {sys.argv[1:]}\n\tat some.Frame(Frame.java:1)")
        elif keyword == "HANG":
            child = subprocess.Popen(["sleep", "600"])
            if "--ignore-sigterm" in sys.argv:
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
            Path(argument.strip("'")).write_text(f"{os.getpid()} {child.pid} {Path(script).parent}\n")
            signal.pause()
        elif keyword == "PROMPT":
            print(Path("/dev/tty").read_text())


if __name__ == "__main__":
    run_script(sys.argv[-1])
