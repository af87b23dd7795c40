"""Help for large inputs: a progress bar, and a pause of the garbage collector."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the cycle collector while building many dicts or facts, all of which it would rescan.

    Use this only where it saves a fifth of the time. At 100,000 entities it saves half of
    `to_networkx`, a third of `read_graph` and a quarter of `to_dict`.
    """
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
