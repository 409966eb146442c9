"""Compiled kernels on disk, in the folders that Numba chooses for its cache."""

import contextlib
import functools
import hashlib
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_DEFINES_KERNELS = re.compile(rb"covey\.compute\.(kernel import (?!Array$)|lanes)", re.MULTILINE)


def open_cache(function: Callable[..., object], allocates: bool = False) -> Any:
    """The cache of a kernel. With no writable folder it keeps nothing, so each process compiles."""
    try:
        return KernelCache(function, allocates)
    except RuntimeError:
        return NullCache()


class KernelCache(FunctionCache):
    """One file for each signature, which holds until any source that kernels use changes.

    Numba's own cache watches only the kernel's file, so it keeps running an old callee from another
    file. It also numbers its files in an index, which processes that compile at once can mix up.
    """

    def __init__(self, function: Callable[..., object], allocates: bool) -> None:
        super().__init__(function)
        self._allocates = allocates
        versions = numba.__version__, numba.config.BOUNDSCHECK
        self._stamp = repr((self._impl.locator.get_source_stamp(), _source_digest(), versions))

    def load_overload(self, kinds: object, context: Any) -> Any:
        """Unlike Numba's, this does not import all that compiling needs, which takes 0.3 s."""
        if (stored := self.read(self._describe(kinds, context.codegen()))) is None:
            return None
        if self._allocates:
            rtsys.initialize(context)
        try:
            stored_kinds, compiled = pickle.loads(stored)
        except pickle.UnpicklingError, EOFError:  # A power cut can leave a file short.
            return None
        return self._impl.rebuild(context, compiled) if stored_kinds == kinds else None

    def save_overload(self, kinds: object, result: Any) -> None:
        if self._impl.check_cachable(result):
            content = dumps((kinds, self._impl.reduce(result)))
            self.write(self._describe(kinds, result.codegen), content)

    def read(self, key: str) -> bytes | None:
        try:
            stamp, _, content = self._path(key).read_bytes().partition(b"\n")
        except OSError:
            return None
        return content if stamp == self._stamp.encode() else None

    def write(self, key: str, content: bytes) -> None:
        with contextlib.suppress(OSError):  # A full disk must not cost this result.
            self._impl.locator.ensure_cache_path()
            with self._cache_file._open_for_write(self._path(key)) as file:
                file.write(self._stamp.encode() + b"\n" + content)

    def _describe(self, kinds: object, codegen: Any) -> str:
        """The types of the arguments, the processor, and the kernel's bytecode and closure."""
        return repr(self._index_key(kinds, codegen))

    def _path(self, key: str) -> Path:
        digest = hashlib.sha256(key.encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._impl.filename_base}.{digest}.nbc")


@functools.cache
def _source_digest() -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        source = path.read_bytes()
        is_shared = path.parent.name in ("compute", "neighbors", "spaces")
        if is_shared or _DEFINES_KERNELS.search(source):
            digest.update(source)
    return digest.hexdigest()
