"""Saving and restoring what an object remembers, as plain data that JSON can hold."""

import copy
from typing import Any, ClassVar

import numpy as np

from covey.errors import InputError
from covey.shapes import MAYBE_NUMBER, fits

_FORMAT = 1


class Stateful:
    """`REMEMBERED` names the attributes to save: arrays, plain data, or other such objects."""

    REMEMBERED: ClassVar[tuple[str, ...]] = ()
    SHAPES: ClassVar[dict[str, Any]] = {}  # of the plain data that is not a number or a flag

    def _dump(self) -> dict[str, Any]:
        return {name: _dump(getattr(self, name)) for name in self.REMEMBERED}

    def _load(self, state: dict[str, Any]) -> None:
        for name in self.REMEMBERED:
            current, saved = getattr(self, name), state[name]
            if isinstance(current, Stateful):
                current._load(saved)
            elif isinstance(current, np.ndarray):
                array = np.array(saved["data"], current.dtype).reshape(saved["shape"])
                if array.ndim != current.ndim or not self._fits(array.shape[1:], current.shape[1:]):
                    raise ValueError(f"{name} has the wrong shape")
                setattr(self, name, array)
            elif fits(saved, self.SHAPES.get(name, _usual(current))):
                setattr(self, name, copy.deepcopy(saved))
            else:
                raise TypeError(f"{name} has the wrong form")

    def _fits(self, saved: tuple[int, ...], current: tuple[int, ...]) -> bool:
        """Whether rows of the saved shape will do. Kernels trust shapes, so this must be strict."""
        return saved == current


def _usual(current: Any) -> Any:
    return {bool: bool, int: int}.get(type(current), MAYBE_NUMBER)


def _dump(value: Any) -> Any:
    if isinstance(value, Stateful):
        return value._dump()
    if isinstance(value, np.ndarray):
        return {"shape": list(value.shape), "data": value.ravel().tolist()}
    return copy.deepcopy(value)


class Resumable(Stateful):
    """A public object whose memory can be saved and restored."""

    def state(self) -> dict[str, Any]:
        """All that it remembers, as plain data for `json.dump`. Its settings are not included."""
        return {"format": _FORMAT, "kind": type(self).__name__, **self._dump()}

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a saved `state`, exactly as the object that gave it would have."""
        kind, before = type(self).__name__, self._dump()
        if not isinstance(state, dict) or (state.get("format"), state.get("kind")) != (
            _FORMAT,
            kind,
        ):
            raise InputError(f"This is not the state of a {kind} in format {_FORMAT}.")
        try:
            self._load(state)
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            self._load(before)
            raise InputError(f"The saved state is damaged: {error!r}.") from None
