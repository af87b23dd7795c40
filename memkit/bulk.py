"""Helpers for work on many records."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the cycle collector, which would rescan every new record many times over."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def with_progress(
    items: Iterable[T], label: str, *, show: bool = True, total: int | None = None, delay: float = 1
) -> Iterable[T]:
    """Show a bar on stderr once the work has taken `delay` seconds."""
    if not show:
        return items
    from tqdm.auto import tqdm

    return tqdm(items, desc=label, total=total, delay=delay, leave=False)
