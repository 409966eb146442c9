"""Reading a report back."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from covey.crowd.monitor import SCHEMA, Report
from covey.errors import InputError
from covey.sources.json_lines import LONGEST_LINE

_NUMBER = int, float, type(None)
_FIELDS: dict[str, Any] = dict.fromkeys(("frame", "time", "count"), _NUMBER) | {
    "source": str,
    "events": list,
    "clusters": list,
    "groups": list,
    "zones": dict,
}


def read_reports(path: Path, offset: int = 0) -> Iterator[tuple[Report, int]]:
    """Each report from this byte on, and where its line ends. A line cut short is left out."""
    with path.open("rb") as file:
        file.seek(offset)
        start = offset
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), b""), 1):
            is_cut = not line.endswith(b"\n") and len(line) < LONGEST_LINE
            if is_cut and b'{"schema":'.startswith(line[:10]):
                return
            try:
                report = parse_report(line) if line.strip() else None
            except InputError as error:
                where = f"byte {offset:,}" if start else f"line {number}"
                raise InputError(f"{path}, {where}: {error}") from None
            offset += len(line)
            if report is not None:
                yield report, offset


def parse_report(line: bytes | str) -> Report:
    try:
        report = json.loads(line)
        schema = report["schema"]
        fits = all(isinstance(report[name], kind) for name, kind in _FIELDS.items())
        if fits and schema <= SCHEMA and all(isinstance(e["type"], str) for e in report["events"]):
            return report
    except (ValueError, LookupError, TypeError, RecursionError):
        fits = False
    newer = "It needs a newer covey." if fits else "It is not a line that `covey watch` wrote."
    raise InputError(newer)
