"""Timing, and printing the results as Markdown."""

import gc
import sys
import time
from collections.abc import Callable, Iterable, Sequence


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def fastest(
    work: Callable[[], object], prepare: Callable[[], object] = gc.collect, budget: float = 0.3
) -> float:
    """Give the fastest of three runs, or of fewer once `budget` seconds are spent."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < budget:
        prepare()
        times.append(seconds(work))
    return min(times)


def forget_texts(but_in: str = "") -> None:
    """Empty memkit's caches, but for one module's. Those with no bound hold only its own tables."""
    for name, module in list(sys.modules.items()):
        for value in vars(module).values() if name.startswith("memkit.") else ():
            is_bounded = hasattr(value, "cache_info") and value.cache_info().maxsize
            if is_bounded and value.__module__ != but_in:
                value.cache_clear()


def milliseconds(value: float) -> str:
    return f"{1000 * value:,.{1 if value < 0.01 else 0}f}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print("\n| " + " | ".join(headings) + " |\n|---|" + "--:|" * (len(headings) - 1))
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
