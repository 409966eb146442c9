"""The time column of a track table, in seconds."""

from datetime import datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from covey.compute.kernel import Array
from covey.dates import WITH_SECONDS, best_readings
from covey.names import words
from covey.tables.table import SERIAL_DAYS, Table

_DAY_US = 86_400_000_000


class Clock:
    """Reads one column block by block, and carries a midnight from one block to the next.

    A date and time becomes Unix time, in this machine's time zone unless it names one. A time of
    day becomes seconds since the first midnight. So does a date that may have its day or its month
    first, such as 01/02/2027.
    """

    def __init__(self, column: int, date_column: int | None) -> None:
        self._column, self._date_column = column, date_column
        self._origin: Any = None
        self._origin_s = 0.0
        self._start_us, self._last_us = 0, None

    def seconds(self, table: Table) -> Array:
        column = self._column
        if table.is_numeric(column):
            return _numeric_seconds(table, column)
        kind = table.cells.dtypes[column]
        is_time_of_day = kind != pl.Duration and text_of(table, column).str.contains(r"^\d+:").all()
        if is_time_of_day and self._date_column is not None:
            days = text_of(table, self._date_column).str.replace(r"[ T]00:00:00(\.0*)?$", "")
            is_unread = _parse_clock(table, self._date_column, days + " 00:00:00")[0].is_null()
            table.reject(self._date_column, is_unread.to_numpy(), "is no date like 2027-01-31")
            cells, is_dated = _parse_clock(table, column, days + " " + text_of(table, column))
            is_time_of_day = False
        else:
            cells, is_dated = _clock_times(table, column)
        fault = "is neither seconds nor a time like the others, such as 2027-01-31T14:05:00"
        table.reject(column, cells.is_null().to_numpy(), fault)
        if self._origin is None:
            self._origin = cells.min()
            self._origin_s = _seconds_at(self._origin, is_dated and not is_time_of_day)
        micros = (cells - self._origin).dt.total_microseconds().to_numpy()
        return self._origin_s + (self._over_midnight(micros) if is_time_of_day else micros) / 1e6

    def _over_midnight(self, micros: Array) -> Array:
        """Take a jump of over 20 hours from one row to the next as passing midnight."""
        before = micros[0] if self._last_us is None else self._last_us
        micros = np.unwrap(np.append(before, micros), _DAY_US * 5 // 6, period=_DAY_US)[1:]
        if self._last_us is None:  # The first row may be from after midnight, and others before it.
            self._start_us = (micros.min() + round(self._origin_s * 1e6)) // _DAY_US * _DAY_US
        self._last_us = micros[-1]
        return micros - self._start_us


def as_seconds(times: Any) -> Any:
    """Return Unix times in seconds, though they may count milli-, micro- or nanoseconds."""
    least = times if isinstance(times, float) else times.min()
    while 1e11 < least < np.inf:  # As seconds, this would be thousands of years ahead.
        times, least = times / 1000, least / 1000
    return times


def _numeric_seconds(table: Table, column: int) -> Array:
    values = table.numbers(column)
    table.reject(column, ~np.isfinite(values), "is not a time")
    steps = np.diff(np.unique(values))
    if SERIAL_DAYS[0] < values[0] < SERIAL_DAYS[1] and len(steps) and np.median(steps) < 1e-3:
        fault = "looks like a spreadsheet's count of days. Format the column as a time"
        table.reject(column, np.ones(len(values), bool), fault)
    return values / 1000 if words(table.names[column])[-1] == "ms" else as_seconds(values)


def _seconds_at(moment: datetime | timedelta, is_dated: bool) -> float:
    if isinstance(moment, timedelta):
        return moment.total_seconds()
    if not is_dated:
        return (moment - moment.replace(hour=0, minute=0, second=0, microsecond=0)).total_seconds()
    return moment.timestamp()


def _clock_times(table: Table, column: int) -> tuple[pl.Series, bool]:
    cells = table.cells.to_series(column)
    if cells.dtype in (pl.Time, pl.Date):
        cells = cells.cast(pl.Duration if cells.dtype == pl.Time else pl.Datetime)
    if cells.dtype.is_temporal():
        return cells, True
    return _parse_clock(table, column, text_of(table, column))


def text_of(table: Table, column: int) -> pl.Series:
    return table.cells.to_series(column).cast(pl.String).str.strip_chars()


def _parse_clock(table: Table, column: int, text: pl.Series) -> tuple[pl.Series, bool]:
    """Return the times by the spelling that most cells fit, and whether their dates are certain.

    If two spellings fit, they must agree on the time that passes.
    """
    text = ("2000/01/01 " + text).zip_with(text.str.contains(r"^\d+:"), text)
    best, *others = best_readings(text, WITH_SECONDS)
    for other in others:
        fault = "may have the day or the month first. Write it as in 2027-01-31T14:05:00"
        table.reject(column, (best.diff() != other.diff()).fill_null(False).to_numpy(), fault)
    return best, all(best.equals(other) for other in others)
