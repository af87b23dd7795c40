"""A progress bar for work that turns out to be slow."""

import io
import sys
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf
from typing import TypeVar

T = TypeVar("T")

_start: ContextVar[float | None] = ContextVar("start", default=None)


@contextmanager
def as_one_task(show: bool = True) -> Iterator[None]:
    """Count the delay of each bar from now, for work that is slow only as the sum of its steps.

    Without `show`, the delay never ends.
    """
    outer = _start.set((_start.get() or time.monotonic()) if show else inf)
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

    Quick work neither waits for tqdm to be imported nor leaves an empty output in a notebook.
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
    from tqdm import tqdm

    total = len(items) if isinstance(items, Sized) else total
    file = _CellOutput() if "ipykernel" in sys.modules and _is_in_a_cell() else None
    # With None, tqdm disables itself where stderr is a file or a pipe.
    yield from tqdm(rest, label, total, leave=False, file=file, initial=done, disable=None)


def _is_in_a_cell() -> bool:
    from IPython.core.getipython import get_ipython

    return hasattr(get_ipython(), "kernel")


class _CellOutput(io.TextIOBase):
    """One line of a cell's output, which ends up empty. A widget would be saved with the cell."""

    encoding = "utf-8"

    def __init__(self) -> None:
        from IPython.display import display

        self._handle = display({"text/plain": ""}, raw=True, display_id=True)

    def isatty(self) -> bool:
        return True

    def write(self, text: str) -> int:
        self._handle.update({"text/plain": text.strip()}, raw=True)
        return len(text)
