"""The command line of `./dev bench`."""

import argparse
import sys
from pathlib import Path

from bench import churn, tables
from bench.peers import DUCKDB_COMMAND, PEERS
from bench.programs import HIVIZE
from bench.suites import LONG_SUITES, SUITES, Options


def _parse_positive_int(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="./dev bench", description="Times hivize beside its peers. Fails if hivize's output is wrong."
    )
    add = parser.add_argument
    suites, programs = SUITES | LONG_SUITES, [HIVIZE, *(PEERS | churn.PEERS), DUCKDB_COMMAND, tables.SPARK]
    add("workloads", nargs="*", choices=list(suites), help=f"default: all but {', '.join(LONG_SUITES)}")
    add("--programs", nargs="+", choices=programs, default=programs, help="default: all")
    add(
        "--rows",
        type=_parse_positive_int,
        help="instead of each workload's own; where it has several runs, of the first",
    )
    add("--seed", type=int, default=1, help="of the generated input (default: 1)")
    add(
        "--repeat",
        type=_parse_positive_int,
        default=3,
        help="runs of hivize and the fastest peers (default: 3)",
    )
    add("--dir", type=Path, default=Path(__file__).parents[1] / "build/bench", help="for input and output")
    add("--baseline", type=Path, help="another hivize binary, which the conversions then time as a peer")
    arguments = parser.parse_args()
    options = Options(
        arguments.dir.resolve(),
        arguments.programs,
        arguments.rows,
        arguments.seed,
        arguments.repeat,
        arguments.baseline,
    )
    for name in arguments.workloads or SUITES:
        print(f"## {name}, seed {options.seed}\n", flush=True)
        print(suites[name](options), end="\n\n", flush=True)
    return int(any(result.error for result in options.hivize_results))


if __name__ == "__main__":
    sys.exit(main())
