"""Sums carried at twice the precision of float64, so that the order of terms does not show."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from covey.compute.kernel import inline


@intrinsic
def _fused_multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    real = types.float64
    return real(real, real, real), lambda context, builder, signature, values: builder.fma(*values)


@inline
def add_exactly(total: float, residue: float, count: float, term: float) -> tuple[float, float]:
    """Add `count * term` to the sum `total + residue`."""
    product = count * term
    rounded = total + product
    taken = rounded - total
    lost = (total - (rounded - taken)) + (product - taken)
    return rounded, residue + (lost + _fused_multiply_add(count, term, -product))
