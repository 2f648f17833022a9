"""Results as Markdown tables."""

from bench.programs import HIVIZE
from bench.tables import Comparison
from bench.trials import Result
from bench.workloads import Workload

_HEADINGS = ["Runs", "Best", "Median", "Peak memory", "Output", "Correct"]


def _format_cells(result: Result) -> list[str]:
    return [
        str(len(result.seconds)),
        f"{result.best:.3g} s",
        f"{result.median:.3g} s",
        f"{result.peak_bytes / 2**20:,.0f} MiB",
        f"{result.output_bytes / 1e6:,.1f} MB",
        f"no: {result.error}" if result.error else "yes",
    ]


def _format_table(headings: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    lines = [headings, ["-" * width for width in widths], *rows]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths, strict=True)) + " |" for line in lines)


def _format_ratio(numerator: float, denominator: float) -> str:
    return f"{numerator / denominator:.2f}x" if numerator and denominator else ""


def format_comparison(results: dict[str, Result]) -> str:
    """Medians are against the fastest correct peer (any, if none is correct), size against the smallest."""
    peers = [result for name, result in results.items() if name != HIVIZE and result.output_bytes]
    correct = [peer for peer in peers if not peer.error]
    fastest = min((peer.median for peer in correct or peers), default=0.0)
    smallest = min((peer.output_bytes for peer in peers), default=0)
    rows = [
        [
            name,
            *_format_cells(result),
            _format_ratio(fastest, result.median),
            _format_ratio(result.output_bytes, smallest),
        ]
        for name, result in results.items()
    ]
    return _format_table(["Program", *_HEADINGS, "Speed", "Size"], rows)


def format_speeds(results: dict[str, Result]) -> str:
    """For work that writes no files. Speed is against the fastest correct peer."""
    fastest = min((r.best for name, r in results.items() if name != HIVIZE and not r.error), default=0.0)
    lines = [["Program", *_HEADINGS, "Speed"]]
    lines += [
        [name, *_format_cells(result), _format_ratio(fastest, result.best)]
        for name, result in results.items()
    ]
    output = lines[0].index("Output")
    headings, *rows = (line[:output] + line[output + 1 :] for line in lines)
    return _format_table(headings, rows)


def format_comparisons(results: dict[str, Comparison]) -> str:
    rows = [
        [name, f"{each.ours:.2f} s", each.peer, f"{each.theirs:.2f} s", f"{each.ours / each.theirs:.3g}x"]
        for name, each in results.items()
    ]
    return _format_table(["Work", HIVIZE, "Peer", "Its time", "Cost"], rows)


def format_scaling(runs: list[tuple[Workload, Result]]) -> str:
    """The cost of a row, against that in the first run."""
    costs = [result.median / workload.rows for workload, result in runs]
    rows = [
        [
            f"{workload.rows:,}",
            f"{workload.memory_mib} MiB",
            *_format_cells(result),
            f"{cost * 1e9:.0f} ns",
            _format_ratio(cost, costs[0]),
        ]
        for (workload, result), cost in zip(runs, costs, strict=True)
    ]
    return _format_table(["Rows", "Limit", *_HEADINGS, "A row", "Cost"], rows)


def format_batches(costs: dict[str, tuple[float, float, int]]) -> str:
    rows = [
        [name, f"{local:.2f} s", str(tasks), f"{batch:.2f} s", _format_ratio(batch, local)]
        for name, (local, batch, tasks) in costs.items()
    ]
    return _format_table(["Input", "Local CPU", "Tasks", "Their CPU", "Cost"], rows)


def format_threads(runs: dict[str, tuple[Result, Result]]) -> str:
    rows = [
        [name, f"{one.median:.2f} s", f"{two.median:.2f} s", _format_ratio(one.median, two.median)]
        for name, (one, two) in runs.items()
    ]
    return _format_table(["Workload", "One thread", "Two threads", "Speed"], rows)


def format_reading(medians: dict[str, dict[str, float]]) -> str:
    """The cost is that of our files, against whichever peer's are read faster."""
    writers = list(next(iter(medians.values())))
    rows = [
        [
            query,
            *(f"{seconds:.2f} s" for seconds in by_writer.values()),
            _format_ratio(
                by_writer[HIVIZE], min(by_writer[writer] for writer in writers if writer != HIVIZE)
            ),
        ]
        for query, by_writer in medians.items()
    ]
    return _format_table(["Query", *writers, "Cost"], rows)
