"""Timing, and writing the results into the docs."""

import re
import statistics
import time
from pathlib import Path

import numpy as np

DOCS = Path(__file__).parents[1] / "docs"


def median_ms(work, inputs, budget_s=1.5):
    """Warm, median milliseconds of `work(X)`, as the inputs take turns."""
    time.sleep(0.3)  # The last library's OpenMP threads spin for a while after its call.
    work(inputs[0][:3000])  # Compiles whatever needs it.
    times, deadline = [], time.perf_counter() + budget_s
    while (
        not times or time.perf_counter() < deadline or (len(times) < 3 and times[0] < 3 * budget_s)
    ):
        X = inputs[len(times) % len(inputs)]
        started = time.perf_counter()
        work(X)
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def interleaved_ms(works, inputs, budget_s=1.0, least_rounds=6):
    """`median_ms` of each work. They take turns, so that a busy spell slows them all alike.

    Only for covey against itself: other libraries leave threads spinning.
    """
    times, deadline = [], time.perf_counter() + budget_s
    while time.perf_counter() < deadline or len(times) < least_rounds:
        X, marks = inputs[len(times) % len(inputs)], [time.perf_counter()]
        for work in works:
            work(X)
            marks.append(time.perf_counter())
        times.append(np.diff(marks))
    return np.median(times[1:], axis=0) * 1000


def figure(value):
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def verdict(ratio, target, decimals=1):
    """The cells that end a row: the ratio, its target, and whether that is met."""
    return [f"**{ratio:.{decimals}f}x**", f"{target:g}x", "yes" if ratio >= target else "**no**"]


def publish(name, header, rows, page="performance.md"):
    """Print a table as its rows arrive, then put it between its markers on the docs page."""
    lines = []
    for row in _chain(header, rows):
        lines.append(f"| {' | '.join(map(str, row))} |")
        print(lines[-1], flush=True)
    print()
    replace_block(name, "\n".join(lines), page)


def _chain(header, rows):
    yield header
    yield ["---"] * len(header)
    yield from rows


def replace_block(name, text, page="performance.md"):
    path, start, end = DOCS / page, f"<!-- {name} -->\n", f"<!-- /{name} -->"
    block = re.compile(f"{start}.*?{end}", re.DOTALL)
    content, count = block.subn(lambda _: f"{start}{text}\n{end}", path.read_text("utf-8"))
    if count != 1:
        raise LookupError(f"{path} needs one pair of markers for {name}")
    path.write_text(content, "utf-8")
