"""A progress bar for work that turns out to be slow."""

import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_start: ContextVar[float | None] = ContextVar("start", default=None)


@contextmanager
def as_one_task() -> Iterator[None]:
    """Count the delay of each bar from now, for work that is slow only as the sum of its steps."""
    outer = _start.set(_start.get() or time.monotonic())
    try:
        yield
    finally:
        _start.reset(outer)


def with_progress(
    items: Iterable[T],
    label: str,
    *,
    show: bool = True,
    total: int | None = None,
    delay: float = 0.5,
) -> Iterator[T]:
    """Show a bar in a terminal or a notebook once the work has taken `delay` seconds.

    Quick work neither waits for tqdm to be imported nor leaves an empty widget in a notebook.
    """
    rest, done, deadline = iter(items), 0, (_start.get() or time.monotonic()) + delay
    if delay or not show:
        for item in rest:
            yield item
            done += 1
            if show and time.monotonic() > deadline:
                break
        else:
            return
    from tqdm.auto import tqdm

    total = len(items) if isinstance(items, Sized) else total
    # With None, tqdm disables itself where stderr is a file or a pipe.
    yield from tqdm(rest, label, total, leave=False, initial=done, disable=None)
