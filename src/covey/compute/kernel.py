"""The decorators that turn Python functions into machine code, and the cache behind them.

Kernels never allocate: the caller passes their outputs and scratch space. That lets them run
without Numba's atomic reference counts, which would otherwise dominate the inner loops.
"""

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import overload, register_jitable
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Each option is set outright, because Numba lets a callee inherit unset ones from its first
# caller. Without fastmath a distance has the same bits wherever it is computed.
OPTIONS = {"fastmath": False, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Function, allocates: bool = False) -> Function:
    """Compile `function` on first call, to run from Python without the GIL."""
    dispatcher = numba.njit(nogil=True, **{**OPTIONS, "_nrt": allocates})(function)
    # Numba raises RuntimeError when it finds no writable folder. Each process then compiles.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _PackageCache(function)
    return dispatcher


def allocating_kernel(function: Function) -> Function:
    return kernel(function, allocates=True)


def inline(function: Function) -> Function:
    """Compile `function` into the kernels that call it. Python cannot call it."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **OPTIONS)(function)


def driver(function: Function) -> Function:
    """Leave `function` as Python, but let an `allocating_kernel` compile it too.

    Drivers allocate arrays and call kernels. Large inputs are best driven from Python, which sees
    Ctrl-C and gets huge pages from NumPy. For tiny ones, Python would take most of the time.
    """
    return register_jitable(no_cpython_wrapper=True, **{**OPTIONS, "_nrt": True})(function)


def method(name: str) -> Callable[..., Any]:
    """A function through which kernels call this method of a named tuple: `call(self, ...)`.

    The tuple's class is part of its type, so a kernel is compiled once for each class.
    """

    def call(self: Any, *arguments: Any) -> Any:
        return getattr(self, name)(*arguments)

    call.__qualname__ = call.__name__ = name

    @overload(call, jit_options={**OPTIONS, "forceinline": True}, strict=False)
    def compile_call(self: Any, *arguments: Any) -> Any:
        body = inline(getattr(self.instance_class, name))
        return lambda self, *arguments: body(self, *arguments)

    return call


class _PackageCache(FunctionCache):
    """Numba's disk cache, made stale by a change to any source that compiled code can hold.

    Numba watches only the kernel's own file, and would keep running an old callee from another.
    It has no public hook for this, so the private names are confined to this module.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = (self._cache_file._source_stamp, _source_digest())

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), numba.config.BOUNDSCHECK

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # A full disk costs the next start, not this result.
            super().save_overload(signature, compiled)


_COMPILES = re.compile(rb"covey\.compute\.(kernel import (?!Array$)|lanes)", re.MULTILINE)


@functools.cache
def _source_digest() -> bytes:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        source = path.read_bytes()
        if path.parent.name in ("compute", "neighbors", "spaces") or _COMPILES.search(source):
            digest.update(source)
    return digest.digest()


if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would inherit a lock that nobody releases.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
