"""Where the numbers are in a text file: its separator, its header, and where the rows begin.

covey reads tables of numbers, so the right layout is the one under which cells are numbers. General
CSV sniffers lack that clue, and split "1,5;2,5" at the commas.
"""

import csv
import io
import re
from itertools import zip_longest
from typing import NamedTuple

from covey.tables.numbers import MISSING, decimal_marks

Row = list[str]

SAMPLE_LINES = 200
SEPARATORS = ",;\t| "
_UNIT = re.compile(r"(?i)[\[(].*[\])]|[kcm]?m|px|m?s|sec|deg|°c?|k?g|%|m/s|eur|usd|units?|-|")
_QUOTED_CELL = re.compile(r'(?<![^,;|\t\n])"(?:[^"]++|"")*+"(?![^,;|\t\r\n])')
_LONG_LIST = re.compile(r"\[ *+(?:[-+.\deE]++[ ,]++){15,}+[-+.\deE]*+\]")


class Layout(NamedTuple):
    separator: str  # a space stands for any run of blanks
    names: Row | None  # None without a header
    first_row: int  # the number of lines above the data
    width: int  # cells in the longest row seen
    decimal_mark: str  # "." or ",", or "" if nothing shows which


def find_layout(lines: list[str], separators: str) -> Layout:
    """Work out the layout from a file's first lines."""
    # A long list is one numeric cell, whatever parts its numbers.
    lines = [_LONG_LIST.sub("0", line) for line in _whole_records(lines)]
    comments = next((n for n, line in enumerate(lines) if line.strip()[:1] not in "#"), len(lines))
    separator = _find_separator(lines[comments:], separators)
    rows = [_split(line, separator) for line in lines[comments:]]
    names, first_row = _find_header(rows)
    width = max(map(len, rows[first_row:]), default=0)
    if names is None:  # NumPy and trajectory tools write the header as a comment.
        last = next((line for line in reversed(lines[:comments]) if line.strip()), "")
        spelt = _split(last.strip().lstrip("#"), separator)
        names = spelt if len(spelt) == width else None

    mark = _find_decimal_mark(rows[first_row:], separator)
    return Layout(separator, names, comments + first_row, max(width, len(names or ())), mark)


def _whole_records(lines: list[str]) -> list[str]:
    """A quoted cell may run over several lines. Its record goes on the last, after empty ones."""
    text = _QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", "\0"), "".join(lines))
    return [
        line
        for record in io.StringIO(text)
        for line in (*["\n"] * record.count("\0"), record.replace("\0", " "))
    ]


def _find_decimal_mark(rows: list[Row], separator: str) -> str:
    marks = {decimal_marks(cell) for row in rows for cell in row}
    if marks & {".", ","} or separator != ";":
        return "." if "." in marks else "," if "," in marks else ""
    # Semicolons go with decimal commas. But thousands would hardly give every cell just one point.
    columns = ([c for c in cells if decimal_marks(c)] for cells in zip_longest(*rows, fillvalue=""))
    return "." if any(cells and all("." in cell for cell in cells) for cells in columns) else ","


def _split(line: str, separator: str) -> Row:
    if separator == " ":
        line = " ".join(line.split())
    if '"' not in line:
        return line.rstrip("\n").split(separator) if line.strip("\n") else []
    try:
        return next(csv.reader([line], delimiter=separator))
    except csv.Error:  # A very long cell, perhaps under the wrong separator.
        return next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator))


def _find_separator(lines: list[str], separators: str) -> str:
    """Blanks also part the words of "Gate 7", so they count only if no mark parts the numbers."""
    fits = {separator: _fit(lines, separator) for separator in separators}
    mark = max(separators.strip(" "), key=fits.__getitem__)
    cells = (cell for line in lines[:50] for cell in _split(line, mark) if not decimal_marks(cell))
    unparted = any(
        len(cell.split()) > 1 and all(map(decimal_marks, cell.split())) for cell in cells
    )
    return mark if fits[mark][0] and not unparted else max(fits, key=fits.__getitem__)


def _fit(lines: list[str], separator: str) -> tuple[bool, float]:
    """Whether most lines split into numbers at this separator, and the share of numeric cells."""
    rows = [_split(line, separator) for line in lines[:50] if line.strip()]
    cells = [cell for row in rows for cell in row if cell.strip()]
    share = sum(bool(decimal_marks(cell)) for cell in cells) / max(len(cells), 1)
    if not share:  # With no numbers to go by, still find the columns, so that errors can name them.
        return False, -1 / max(len(cells), 1)
    return 2 * sum(len(row) > 1 for row in rows) > len(rows), share


def _kind(cell: str) -> str:
    if cell.strip().lower() in MISSING:
        return "missing"
    return "number" if decimal_marks(cell) else "text"


def _find_header(rows: list[Row]) -> tuple[Row | None, int]:
    """The header is the row above the numbers that puts most words over numeric columns."""
    width = max(map(len, rows), default=0)
    kinds = [[*map(_kind, row), *["missing"] * (width - len(row))] for row in rows]
    numeric = [
        index
        for index, column in enumerate(zip(*kinds, strict=True))
        if column.count("number") >= max(column[len(column) // 2 :].count("text"), 1)
    ]
    filled = [index for index, row in enumerate(rows) if any(map(str.strip, row))]
    if not numeric or not filled:
        return (rows[filled[0]], filled[0] + 1) if filled else (None, 0)

    def count(index: int, kind: str) -> int:
        return sum(kinds[index][column] == kind for column in numeric)

    def count_names(index: int) -> int:
        """Names differ, and are not such stand-ins for a number as #DIV/0!, <LOD or two dots."""
        cells = {rows[index][c].strip() for c in numeric if kinds[index][c] == "text"}
        return sum(not re.match(r"[#<>]\S|\W+$", cell) for cell in cells)

    def is_units(index: int) -> bool:
        return index != filled[0] and all(_UNIT.fullmatch(cell.strip()) for cell in rows[index])

    surely_data = max(filled, key=lambda index: count(index, "number"))
    above = [index for index in filled if index < surely_data]
    # pandas leaves its index column unnamed, so the first name may be blank.
    named = [
        index
        for index in above
        if count(index, "text")
        and not is_units(index)
        and all(column < len(rows[index]) for column in numeric)
        and 2 * count(index, "missing") <= len(numeric) - bool(rows[index][0].strip())
    ]
    if named:
        header = max(named, key=lambda index: (count_names(index), count(index, "text"), index))
        return rows[header], header + 1 + (header + 1 in above and is_units(header + 1))
    if _names_by_numbers(rows[filled[0]], [rows[index] for index in filled[1:]]):
        return rows[filled[0]], filled[0] + 1
    titles = [index for index in above if count(index, "text") and not count(index, "number")]
    return None, max(titles, default=-1) + 1


def _names_by_numbers(first: Row, others: list[Row]) -> bool:
    """Whether a row of numbers is a header: pandas' 0, 1, 2, ..., years, or such as wavelengths."""
    columns = [column for column, cell in enumerate(first) if decimal_marks(cell)]
    if len(columns) < 2 or not others or not all(_is_whole(first[c]) for c in columns):
        return False
    numbers = [int(first[column]) for column in columns]
    are_whole = [all(_is_whole(row[c]) for c in columns if c < len(row)) for row in others]
    if numbers == list(range(len(numbers))):
        return not are_whole[-1] or len(numbers) >= 5
    has_name = any(_kind(cell) == "text" for cell in first)
    stands_out = has_name and len(others) >= 10 and not any(are_whole)
    return (stands_out and numbers == sorted(set(numbers))) or (
        _years(first) and not _years(others[-1])
    )


def _years(row: Row) -> bool:
    """Whether its numbers are rising years, as over the columns of a time series."""
    numbers = [cell.strip() for cell in row if decimal_marks(cell)]
    years = [cell for cell in numbers if re.fullmatch(r"(19|20)\d\d", cell)]
    return len(years) > 1 and numbers == sorted(set(years))


def _is_whole(cell: str) -> bool:
    return bool(re.fullmatch(r"-?\d{1,99}", cell.strip()))
