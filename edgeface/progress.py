"""Progress and notices. Both go to stderr, which keeps stdout for results."""

import logging
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")

log = logging.getLogger("edgeface")


def track(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Show a bar for slow loops, when the `edgeface` logger is set to INFO as the command line does."""
    if not log.isEnabledFor(logging.INFO):
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, delay=1, leave=False, disable=None)
