"""The decorators that turn Python functions into machine code.

Kernels never allocate: the caller passes their outputs and scratch space. That lets them run
without Numba's atomic reference counts, which would otherwise dominate the inner loops.
"""

from collections.abc import Callable
from typing import Any, cast

from numba.core.typing.templates import infer_global
from numpy.typing import NDArray

from covey.compute.compiler import Kernel, subroutine

Array = NDArray[Any]
# An element of a structured array. Inside a kernel its fields are attributes.
type Record = Any


def kernel[Function: Callable[..., object]](
    function: Function, allocates: bool = False
) -> Function:
    """Compile `function` on first call, to run from Python without the GIL."""
    return cast(Function, Kernel(function, allocates))


def allocating_kernel[Function: Callable[..., object]](function: Function) -> Function:
    """A kernel that may create arrays, and so pays for reference counts."""
    return kernel(function, allocates=True)


def inline[Function: Callable[..., object]](function: Function) -> Function:
    """Compile `function` into the kernels that call it, which give every argument by position."""
    infer_global(function, subroutine(function, inlined=True))
    return function


def driver[Function: Callable[..., object]](function: Function) -> Function:
    """Leave `function` as Python, but let an `allocating_kernel` compile it too.

    Drivers allocate arrays and call kernels. Large inputs are best driven from Python, which sees
    Ctrl-C and gets huge pages from NumPy. For tiny ones, Python would take most of the time.
    """
    infer_global(function, subroutine(function, allocates=True))
    return function


def by_type(choose: Callable[..., Callable[..., object]]) -> Callable[..., Any]:
    """A function for kernels, whose body `choose` picks from the Numba types of its arguments."""
    infer_global(choose, subroutine(choose, lambda kinds: choose(*kinds), inlined=True))
    return choose


def method(name: str) -> Callable[..., Any]:
    """A function through which kernels call this method of a named tuple: `call(self, ...)`.

    The tuple's class is part of its type, so a kernel is compiled once for each class.
    """
    return by_type(lambda self, *arguments: getattr(self.instance_class, name))
