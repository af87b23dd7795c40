"""A progress bar for work that turns out to be slow."""

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def with_progress(
    items: Iterable[T], label: str, *, show: bool = True, total: int | None = None, delay: float = 1
) -> Iterable[T]:
    """Show a bar on stderr once the work has taken `delay` seconds."""
    if not show:
        return items
    from tqdm.auto import tqdm

    return tqdm(items, desc=label, total=total, delay=delay, leave=False)
