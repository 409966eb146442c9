"""Writing files without losing any."""

import contextlib
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from covey.errors import InputError


def check_outputs(outputs: list[Path | None], inputs: list[Path]) -> None:
    """Refuse, before any work is done, outputs that could not be written or would destroy data."""
    taken = list(inputs)
    for path in filter(None, outputs):
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
        for other in taken:
            both_exist = path.exists() and other.exists()
            if path.samefile(other) if both_exist else path.resolve() == other.resolve():
                raise InputError(f"Writing {path} would replace {other}. Choose another name.")
        taken.append(path)


@contextlib.contextmanager
def whole_file(path: Path | None) -> Iterator[BinaryIO]:
    """Write `path` so that it appears complete or not at all. None is standard output."""
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():  # A pipe or device cannot be replaced.
        with path.open("wb") as stream:
            yield stream
    else:
        path = path.resolve()
        draft = path.with_name(f".covey-{uuid.uuid4().hex}")
        try:
            with draft.open("xb") as stream:
                if path.exists():
                    shutil.copymode(path, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())  # Or a power cut could leave the new name on no data.
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
