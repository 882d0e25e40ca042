"""The one exception that users are meant to see."""

import importlib
from types import ModuleType


class EdgefaceError(Exception):
    """Bad input or an impossible request. The message names the cause and the way forward."""


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a library that only an extra installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise EdgefaceError(
            f'{purpose} needs the "{extra}" extra. In the edgeface folder, run: pip install ".[{extra}]"'
        ) from error
