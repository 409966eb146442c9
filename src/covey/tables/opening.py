"""Opening a user's file or standard input, gzipped or not."""

import codecs
import contextlib
import csv
import gzip
import io
import json
import re
import sys
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from covey.errors import DataWarning, InputError

STANDARD_INPUT = Path("-")
LONGEST_LINE = 32_000_000
_SPREADSHEETS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OTHER_FORMATS = {
    rb"(\xef\xbb\xbf)?\s*(<!doctype html|<html|<table)": "HTML",
    rb"(\xef\xbb\xbf)?\s*<(\?xml|[a-z][\w:]*( [\w:]+=|>\s*<))": "XML",
    rb"SQLite format 3\0": "an SQLite database",
    rb"\x89HDF": "HDF5",
    rb"ARROW1|FEA1": "an Arrow or Feather file",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x02-\x05]": "a pickle",
    rb"%PDF-": "a PDF",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
    rb"BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd": "compressed, but not with gzip",
}
_WESTERN = "covey-cp1252"


def _as_western(error: UnicodeError) -> tuple[str, int]:
    """Decode bytes that are not UTF-8 as Excel writes them on a Western Windows.

    Four such bytes in a row come from another alphabet, and a zero byte from no text at all.
    """
    if not isinstance(error, UnicodeDecodeError) or error.encoding != "utf-8":
        raise error
    if re.search(rb"[\x80-\xff]{4}|\0", error.object[error.start : error.start + 64]):
        raise error
    message = "The text is not UTF-8, so it is read as cp1252. If names look wrong, use --encoding."
    warnings.warn(message, DataWarning, stacklevel=1)
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error(_WESTERN, _as_western)


class Input(NamedTuple):
    name: str
    text: io.TextIOWrapper  # `text.buffer` has its bytes
    head: bytes  # its first bytes, which are still to be read
    is_text: bool = True

    @property
    def is_json(self) -> bool:
        return (
            re.match(r'\s*(\[\s*)?\{\s*("|$)', self.head.decode(self.text.encoding, "ignore"))
            is not None
        )

    def refuse_other_formats(self) -> None:
        for pattern, kind in _OTHER_FORMATS.items():
            if re.match(pattern, self.head, re.IGNORECASE):
                raise InputError(f"{self.name} is {kind}. Export its table as CSV or Parquet.")

    def line(self) -> str:
        if len(text := self.text.readline(LONGEST_LINE)) == LONGEST_LINE:
            raise InputError(f"{self.name} has a line of over {LONGEST_LINE:,} characters.")
        return text


@contextlib.contextmanager
def open_input(path: Path, encoding: str | None) -> Iterator[Input]:
    """Faults met while reading inside the block become an InputError that names the file.

    A spreadsheet is opened as the CSV of its cells.
    """
    piped = path == STANDARD_INPUT
    name = "standard input" if piped else str(path)
    with open(sys.stdin.fileno() if piped else path, "rb", closefd=not piped) as file:
        try:
            binary = gzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file  # noqa: SIM115
            head = binary.peek(64)[:64]
            if head.startswith(b"PK\x03\x04") and b".npy" in head:
                raise InputError(f"{name} is an archive of NumPy arrays. Save one with numpy.save.")
            if head.startswith(_SPREADSHEETS):
                yield Input(name, _first_sheet(binary.read(), name), b"", is_text=False)
                return
            errors = "strict" if encoding else _WESTERN
            with io.TextIOWrapper(binary, encoding or json.detect_encoding(head), errors) as text:
                yield Input(name, text, head)
        except UnicodeError:
            raise InputError(
                f"{name} is not Parquet, a spreadsheet or {encoding or 'Unicode or Western'} text. "
                "Save it as UTF-8 text, or name its encoding, as in --encoding cp1251."
            ) from None
        except (
            pl.exceptions.PolarsError,
            gzip.BadGzipFile,
            EOFError,
            zlib.error,
            csv.Error,
        ) as error:
            raise InputError(f"{name} cannot be read: {str(error).splitlines()[0]}") from None


def _first_sheet(content: bytes, name: str) -> io.TextIOWrapper:
    import python_calamine as calamine

    try:
        book = calamine.load_workbook(io.BytesIO(content))
        shown = [
            s.name for s in book.sheets_metadata if s.visible == calamine.SheetVisibleEnum.Visible
        ]
        sheets = [book.get_sheet_by_name(each, load_merged_cells=False) for each in shown]
        sheets = [sheet for sheet in sheets if sheet.height]
        rows = sheets[0].to_python(skip_empty_area=False) if sheets else []
    except (calamine.CalamineError, OSError) as error:
        raise InputError(f"{name} cannot be read as a spreadsheet: {error}.") from None
    if len(sheets) > 1:
        message = f"{name} has {len(sheets)} sheets. Only the first, {sheets[0].name}, is read."
        warnings.warn(message, DataWarning, stacklevel=2)
    text = io.TextIOWrapper(io.BytesIO(), "utf-8")
    # Every number in a sheet is a float, and 7 must not come out as 7.0.
    csv.writer(text, lineterminator="\n").writerows(
        [
            int(cell)
            if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16
            else cell
            for cell in row
        ]
        for row in rows
    )
    text.seek(0)
    return text
