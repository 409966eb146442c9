"""Which columns of a table to cluster on."""

import re
import warnings
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from covey.compute.kernel import Array
from covey.errors import DataWarning, InputError
from covey.names import LATITUDE, LONGITUDE, words
from covey.tables.table import Table

# Each matches a whole column name, in lower case with one space between its words.
_UNIT = r"( (m|cm|mm|km|px|deg|degrees|metres|meters))?"
_CARTESIAN = tuple(f"{axis}{_UNIT}" for axis in "xyzw")
_WITH_UNIT = r"^\s*[-+]?\d[\d.,]* ?[\p{L}°][\p{L}/²³]{0,5}\s*$"
# Parts of a date say when a row was recorded. Names such as "days" or "year built" do not.
_CALENDAR = "year|month|day"
_NOT_FEATURES = {
    "an id": r"(.* )?(id|ids|idx|uid|uuid|key|code|zip|zipcode|postcode)|(id|unnamed) .*"
    r"|index|(row|record|serial|sample|case) ?(n[or]|num|number|index)?|n[or]",
    "a label": r"(.* )?(labels?|class|target|category|cluster|truth|group|species|type)( \d+)?"
    r"|(label|y) (true|pred)|probability( \d+)?|kind|cultivar|variety",
    "a time": r"time|timestamp|date|datetime|frame",
}


class Features(NamedTuple):
    used: list[int]  # columns of the table
    left_out: dict[int, str]  # the reason for each column that a guess passed over


def select_features(
    table: Table,
    wanted: Sequence[str] | None = None,
    reserved: Collection[int] = (),
    with_categories: bool = False,
) -> Features:
    """The `wanted` columns; else coordinates, if they are named; else every measurement.

    The `reserved` columns are never used. `with_categories` takes columns of text too.
    """
    if wanted is not None:
        used = [find_column(table, name) for name in wanted]
        if len(set(used)) < len(used):
            raise InputError("--columns names a column twice.")
        if set(reserved) & set(used):
            raise InputError("--columns includes the column of --truth or --by.")
        return Features(used, {})
    used = [] if with_categories else coordinate_columns(table)
    if used and not set(reserved) & set(used):
        if not place_columns(table, used):
            _check_are_positions(table, used, _measurements(table, reserved, False).used)
        others = (c for c in range(len(table.names)) if c not in used)
        return Features(used, dict.fromkeys(others, "not a coordinate"))
    features = _measurements(table, reserved, with_categories)
    if not features.used:
        found = ", ".join(
            f"{table.title(column)} ({why})" for column, why in features.left_out.items()
        )
        raise InputError(
            f"{table.source} has no column of measurements: {found}. Choose with --columns."
        )
    return features


def _check_are_positions(table: Table, axes: list[int], measurements: list[int]) -> None:
    """Beside several other measurements, x, y and z may as well be sizes, as a diamond's are."""
    if len(set(measurements) - set(axes)) > 1:
        alone, together = (
            ",".join(map(table.title, each)) for each in (axes, sorted({*axes, *measurements}))
        )
        raise InputError(
            f"{table.source} has other measurements beside {alone}. If those are positions, pass "
            f'--columns "{alone}". To cluster on them all, pass --columns "{together}".'
        )


def find_column(table: Table, name: str) -> int:
    """The column with this name, or failing that, with this name in another case or spacing."""
    titles = [table.title(column) for column in range(len(table.names))]
    matches = [column for column, title in enumerate(titles) if title == name.strip()] or [
        column for column, title in enumerate(titles) if words(title) == words(name)
    ]
    if len(matches) != 1:
        fault = "more than one column" if matches else "no column"
        raise InputError(f"{table.source} has {fault} {name!r}. It has: {', '.join(titles)}.")
    return matches[0]


def columns_named(table: Table, pattern: str) -> list[int]:
    return [c for c, name in enumerate(table.names) if re.fullmatch(pattern, " ".join(words(name)))]


def place_columns(table: Table, used: Collection[int]) -> list[int] | None:
    """The latitude and the longitude, if both are among the `used` columns."""
    return next((pair for pair in _places(table) if set(pair) <= set(used)), None)


def _places(table: Table) -> list[list[int]]:
    """Columns whose names differ only in that one says latitude and the other longitude."""
    names = [" ".join(words(name)) for name in table.names]
    latitudes, longitudes = (
        {
            column: re.sub(axis, "", name)
            for column, name in enumerate(names)
            if re.search(axis, name)
        }
        for axis in (LATITUDE, LONGITUDE)
    )
    return [[a, b] for a in latitudes for b in longitudes if latitudes[a] == longitudes[b]]


def coordinate_columns(table: Table) -> list[int]:
    found = []
    for pattern in _CARTESIAN:
        if len(matches := columns_named(table, pattern)) != 1:
            break
        found += matches
    places = _places(table)
    return found if len(found) >= 2 else places[0] if len(places) == 1 else []


def _measurements(table: Table, reserved: Collection[int], with_categories: bool) -> Features:
    left_out = {
        column: reason
        for reason, pattern in _NOT_FEATURES.items()
        for column in columns_named(table, pattern)
    } | dict.fromkeys(reserved, "the truth or the groups")
    values, categories = {}, []
    for column in range(len(table.names)):
        if column in left_out:
            continue
        if table.is_numeric(column):
            values[column] = table.numbers(column, strict=False)
        elif not with_categories or table.cells.dtypes[column].is_nested():
            left_out[column] = "not numbers"
            _warn_of_units(table, column)
        elif 2 * (cells := table.categories(column).drop_nulls()).n_unique() > len(cells):
            left_out[column] = "text that seldom repeats"
        else:
            categories.append(column)

    whole = [c for c, found in values.items() if np.array_equal(found, found.round(), True)]
    ids = [column for column in whole if _is_id(table, column, values[column])]
    guesses = dict.fromkeys(ids, "looks like an id")
    whole = [column for column in whole if column not in ids]
    guesses |= {c: "a time" for c in columns_named(table, _CALENDAR) if c in whole}
    # Among fractions, a lone unnamed column of whole numbers is seldom a measurement.
    if len(whole) == 1 and len(values) - len(ids) > 2:
        column, distinct = whole[0], len(np.unique(values[whole[0]]))
        is_unnamed = not table.has_header or len(table.names[column].strip()) <= 1
        if is_unnamed and distinct <= min(table.cells.height // 5, 50):
            guesses[column] = "looks like a label"
        elif column == 0 and distinct == table.cells.height:
            guesses[column] = "looks like an id"
    if len(guesses) < len(values) + len(categories):
        left_out |= guesses
    used = sorted({*values, *categories} - left_out.keys())
    return Features(used, dict(sorted(left_out.items())))


def _warn_of_units(table: Table, column: int) -> None:
    """Cells such as "39.1 kg" are surely a measurement, which the user would miss."""
    cells = table.cells.to_series(column).drop_nulls().head(1000)
    if cells.dtype == pl.String and 2 * cells.str.contains(_WITH_UNIT).sum() > len(cells):
        warnings.warn(
            f"{table.title(column)} is left out, because its cells hold a unit, as in "
            f"{cells.filter(cells.str.contains(_WITH_UNIT))[0]!r}. Move the unit to its name.",
            DataWarning,
            stacklevel=2,
        )


def _is_id(table: Table, column: int, whole_numbers: Array) -> bool:
    """Whether they count the rows, are padded with zeros, or never repeat under "geonameid"."""
    cells = table.cells.to_series(column)
    if cells.dtype == pl.String and cells.str.contains(r"^0\d").any():
        return True
    steps = np.diff(np.sort(whole_numbers))
    if table.names[column].strip().lower().endswith("id") and steps.all():
        return True
    return len(whole_numbers) > 3 and bool((steps == 1).all())
