"""A column that holds a whole point in each cell, as an embedding does."""

import io
import tokenize
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from covey.compute.kernel import Array
from covey.errors import InputError
from covey.methods.approximation import float_type
from covey.tables.features import Features, coordinate_columns, find_column
from covey.tables.opening import STANDARD_INPUT, Input, open_input
from covey.tables.table import Table, read_blocks

# Shorter lists are clustered unasked only if the table has no other numbers.
_LEAST_EMBEDDING = 16
# A text file holds a list as JSON or NumPy prints it: in brackets, parted by commas or spaces.
_ITEM = r"[^\s,\[\]]+"
_WRITTEN_LIST = rf"^\s*\[+\s*([-+]?[\d.][-+\d.eE]*[\s,]+){{{_LEAST_EMBEDDING - 1}}}"


def read_points(path: Path, encoding: str | None, may_be_empty: bool = False) -> Table:
    """`read_table`, which also reads a `.npy` file as a table with one column of vectors."""
    with open_input(path, encoding) as opened:
        if not opened.head.startswith(b"\x93NUMPY"):
            return next(read_blocks(opened, may_be_empty=may_be_empty))
        rows = _load(path, opened)
    if rows.ndim != 2 or rows.dtype.kind not in "biuf" or not rows.shape[1]:
        raise InputError(
            f"{opened.name} must hold numbers, with a row for each point, but it holds "
            f"{rows.dtype} of shape {rows.shape}."
        )
    if not (len(rows) or may_be_empty):
        raise InputError(f"{opened.name} has no rows of data.")
    rows = np.ascontiguousarray(rows, float_type(rows.dtype))
    return Table(opened.name, ["vector"], pl.DataFrame([pl.Series("vector", rows)]))


def _load(path: Path, opened: Input) -> Array:
    """A plain file is mapped into memory, so that it is never copied."""
    is_plain = isinstance(opened.text.buffer, io.BufferedReader)
    try:
        if is_plain and path != STANDARD_INPUT and path.is_file():
            rows = np.load(path, mmap_mode="r")
            has_more = rows.offset + rows.nbytes < path.stat().st_size
        else:
            rows = np.load(content := io.BytesIO(opened.text.buffer.read()))
            has_more = bool(content.read(1))
    except (ValueError, SyntaxError, tokenize.TokenError, MemoryError) as error:
        raise InputError(f"{opened.name} is cut short or holds no numbers: {error}") from None
    if has_more:
        raise InputError(f"{opened.name} holds more than one array. Stack them, and save that.")
    return np.asarray(rows)


def vector_features(
    table: Table, wanted: Sequence[str] | None, reserved: Collection[int] = ()
) -> Features | None:
    """The column of vectors to cluster on, or None if ordinary columns are meant."""
    lists = [column for column, cells in enumerate(table.cells) if _holds_vectors(cells)]
    if wanted is not None:
        named = [find_column(table, name) for name in wanted] if lists else []
        if len(named) > 1 and set(named) & set(lists):
            raise InputError("--columns must name a column of lists alone.")
        return Features(named, {}) if set(named) & set(lists) else None
    if not lists or coordinate_columns(table):
        return None
    others = [column for column in range(len(table.names)) if column not in lists]
    if embeddings := [column for column in lists if _is_embedding(table.cells.to_series(column))]:
        lists = embeddings
    elif any(table.is_numeric(column) for column in others if column not in reserved):
        return None
    if len(lists) > 1:
        names = ", ".join(map(table.title, lists))
        raise InputError(f"{table.source} has several columns of lists: {names}. Use --columns.")
    rest = [column for column in range(len(table.names)) if column not in lists]
    return Features(lists, dict.fromkeys(rest, "not the vectors"))


def read_vectors(table: Table, column: int) -> Array:
    """A row of floats for each cell, in their own type. An empty cell gives a row of NaN."""
    cells = table.cells.to_series(column)
    if cells.dtype == pl.String:
        cells = cells.str.extract_all(_ITEM).cast(pl.List(pl.Float64), strict=False)
        has_text = cells.list.len() > cells.list.drop_nulls().list.len()
        table.reject(column, has_text.fill_null(False).to_numpy(), "is not a list of numbers")
    elif isinstance(cells.dtype, (pl.List, pl.Array)) and cells.dtype.inner.is_decimal():
        cells = cells.cast(pl.List(pl.Float64))
    if isinstance(cells.dtype, pl.List):
        lengths = cells.list.len().replace(0, None)
        if (width := lengths.drop_nulls().mode().max()) is None:
            raise InputError(f"{table.source}: every list in {table.title(column)} is empty.")
        assert isinstance(width, int)
        is_odd = (lengths != width).fill_null(False).to_numpy()
        table.reject(column, is_odd, f"does not hold {width} numbers, as most rows do")
        if lengths.has_nulls():
            cells = pl.select(pl.when(lengths.is_not_null()).then(cells)).to_series()
        cells = cells.list.to_array(width)
    rows = cells.to_numpy()
    return rows.astype(float_type(rows.dtype), copy=False)


def _holds_vectors(cells: pl.Series) -> bool:
    if cells.dtype == pl.String:
        some = cells.head(200).drop_nulls()
        return 2 * some.str.contains(_WRITTEN_LIST).sum() > len(some)
    return isinstance(cells.dtype, (pl.List, pl.Array)) and cells.dtype.inner.is_numeric()


def _is_embedding(cells: pl.Series) -> bool:
    if cells.dtype == pl.String:
        return True  # Only long lists are recognised in text.
    lengths = (cells.list if cells.dtype == pl.List else cells.arr).len().drop_nulls()
    usual = lengths.mode().max() if len(lengths) else 0
    assert isinstance(usual, int)
    return usual >= _LEAST_EMBEDDING and 2 * (lengths == usual).sum() > len(lengths)
