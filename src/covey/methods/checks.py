"""Checks on callers' data and settings. They run on every frame of a stream, so they are quick."""

import functools
import math
from collections.abc import Callable, Collection

import numpy as np
from numpy.typing import ArrayLike

from covey.compute.kernel import Array
from covey.errors import InputError
from covey.methods.columns import column_names, column_title, split_columns

# Points and clusters share the range of a signed 32-bit integer.
MAX_ROWS = 1_000_000_000
_REAL = float, int, np.floating, np.integer


def real_array(X: ArrayLike) -> Array:
    """`X` as an array of integers or floats, which shares its memory if it can."""
    try:
        table = np.asarray(X)
        if table.dtype == object and hasattr(X, "isna"):  # pandas' NA is no float.
            table = np.where(X.isna(), np.nan, table)
        if table.dtype.kind in "cmM":
            raise TypeError(f"its values are {table.dtype}")
        return table if table.dtype.kind in "fiu" else table.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be a table of real numbers: {_not_numbers(X) or error}") from None


def _not_numbers(X: ArrayLike) -> str:
    """Words on the first column of a data frame that holds text or times, if there is one."""
    names = column_names(X)
    for position, column in enumerate(split_columns(X) if names else ()):
        if column.kind != "number":
            return (
                f"{column_title(names, position)} holds {column.kind}. Leave it out, or use "
                'metric="gower".'
            )
    return ""


def real_table(X: ArrayLike) -> Array:
    """`real_array`, checked to be a table of points."""
    table = real_array(X)
    if table.ndim != 2 or table.size == 0:
        raise InputError(
            f"X must have a row for each point and at least one row and column, but its shape is "
            f"{table.shape}. For a single feature, use X.reshape(-1, 1)."
        )
    if len(table) > MAX_ROWS:
        raise InputError(f"X has {len(table):,} rows, and the limit is {MAX_ROWS:,}.")
    return table


def copy_points(X: ArrayLike) -> Array:
    """A private, C-contiguous float64 copy of a table of numbers. Masked cells become NaN."""
    table = real_table(X).astype(np.float64, "C")
    if type(X) is not np.ndarray and np.ma.isMaskedArray(X):
        table[np.ma.getmaskarray(X)] = np.nan
    return table


def finite_rows(points: Array) -> Array:
    finite = np.isfinite(points)
    return np.ones(len(points), bool) if finite.all() else np.asarray(finite.all(axis=1))


def remembered[**Given, Checked](check: Callable[Given, Checked]) -> Callable[Given, Checked]:
    """Check the same settings only once, since that would be a tenth of a small fit."""
    known = functools.lru_cache(typed=True)(check)

    @functools.wraps(check)
    def recall(*settings: Given.args, **named: Given.kwargs) -> Checked:
        try:
            return known(*settings, **named)  # type: ignore[arg-type]
        except TypeError:  # A setting cannot be hashed. The check says what is wrong with it.
            return check(*settings, **named)

    return recall


def whole_number(name: str, value: object, least: int) -> int:
    if (type(value) is int or isinstance(value, np.integer)) and value >= least:
        return int(value)
    raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def real_number(name: str, value: object, least: float, most: float = math.inf) -> float:
    if isinstance(value, _REAL) and least <= value <= most:
        return float(value)
    bounds = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
    raise InputError(f"{name} must be a number {bounds}, not {value!r}.")


def positive_number(name: str, value: object) -> float:
    if isinstance(value, _REAL) and value > 0:
        return float(value)
    raise InputError(f"{name} must be a number above 0, not {value!r}.")


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"


def flag(name: str, value: object) -> bool:
    if isinstance(value, (bool, np.bool_)):
        return bool(value)
    raise InputError(f"{name} must be True or False, not {value!r}.")


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def sample_weights(given: object, n: int) -> Array:
    try:
        weights = np.asarray(given, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must be numbers: {error}") from None
    if weights.shape not in ((), (n,)):
        raise InputError(f"sample_weight must have shape ({n},), not {weights.shape}.")
    if not np.isfinite(weights).all() or not weights.any():
        raise InputError("sample_weight must be finite, with at least one non-zero weight.")
    return np.broadcast_to(weights, n).copy()


def job_count(value: object) -> int | None:
    if value is None:
        return None
    if (type(value) is int or isinstance(value, np.integer)) and value != 0:
        return int(value)
    raise InputError(f"n_jobs must be None or a whole number other than 0, not {value!r}.")
