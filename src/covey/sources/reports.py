"""Reading a report back."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from covey.crowd.monitor import SCHEMA, Report
from covey.errors import InputError
from covey.sources.opening import LONGEST_LINE

# What readers of a report rely on. `float` stands for a number or null; the key `str`, for any key.
_SHAPE = {
    **dict.fromkeys(("frame", "time", "count", "peak_density"), float),
    "source": str,
    "clusters": [{}],
    "alerts": [{}],
    "zones": {str: {"count": float, "density": float, "level": str | None}},
    "events": [{"type": str}],
}


def read_reports(
    path: Path, offset: int = 0, mending: bool = False
) -> Iterator[tuple[Report, int]]:
    """Each report from this byte on, and where its line ends.

    A last line that is cut short is left out. When `mending`, so is one that lacks only its end.
    """
    with path.open("rb") as file:
        file.seek(offset)
        start = offset
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), b""), 1):
            is_cut = not line.endswith(b"\n") and len(line) < LONGEST_LINE
            is_cut &= b'{"schema":'.startswith(line[:10])
            if is_cut and mending:
                return
            try:
                report = parse_report(line) if line.strip() else None
            except InputError as error:
                if is_cut:
                    return
                where = f"byte {offset:,}" if start else f"line {number}"
                raise InputError(f"{path}, {where}: {error}") from None
            offset += len(line)
            if report is not None:
                yield report, offset


def parse_report(line: bytes) -> Report:
    newer = False
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        report = json.loads(line, parse_constant=int)  # which refuses NaN
        if report["schema"] <= SCHEMA and _fits(report, _SHAPE):
            return report
        newer = report["schema"] > SCHEMA
    raise InputError("It needs a newer covey." if newer else "`covey watch` wrote no such line.")


def _fits(value: Any, shape: Any) -> bool:
    if shape is float:
        return value is None or abs(value) < 1e300
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(item, shape[0]) for item in value)
    if not isinstance(shape, dict):
        return isinstance(value, shape)
    if not isinstance(value, dict):
        return False
    parts = dict.fromkeys(value, shape[str]) if str in shape else shape
    return all(_fits(value[key], part) for key, part in parts.items())
