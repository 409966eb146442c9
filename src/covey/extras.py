"""Optional dependencies, imported on use."""

import importlib
from typing import Any

from covey.errors import MissingExtraError


def require(module: str, extra: str, purpose: str) -> Any:
    """The module, or an error that gives the install command."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{purpose} needs {error.name}. In covey\'s folder, run: pip install ".[{extra}]"'
        ) from None
