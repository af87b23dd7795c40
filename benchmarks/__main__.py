"""Print each comparison as a Markdown table. Every ratio comes from this one run."""

import argparse
import os
import platform
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

import memkit
from benchmarks import (
    advice,
    budgets,
    explorer,
    growth,
    logs,
    notes,
    operations,
    over_time,
    readers,
)
from benchmarks.measuring import Row, write_memory

TARGET_SIZE = 100_000


def print_table(title: str, rows: Iterable[Row], judged: bool) -> None:
    print(f"\n### {title}\n\n| Work | memkit | Beside | | Ratio |" + " Target |" * judged)
    print("|---|--:|---|--:|--:|" + "---|" * judged)
    for row in rows:
        ratio = row.theirs / row.ours
        ours, theirs = (amount(value, row.unit) for value in (row.ours, row.theirs))
        cells = [row.work, ours, row.beside, theirs, f"{ratio:,.{0 if ratio >= 20 else 2}f}"]
        if judged:
            met = row.target and f"{row.target:.2g}: {'met' if ratio >= row.target else 'MISSED'}"
            cells.append(met or "")
        print("| " + " | ".join(cells) + " |", flush=True)


def amount(value: float, unit: str) -> str:
    if unit == "MB":
        return f"{value:,.0f} MB"
    return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.3g} ms"


def at_size(path: Path, tiny: Path, size: int) -> Iterator[Row]:
    yield from readers.rows(path, tiny)
    yield from operations.against_the_server(path)
    if size <= TARGET_SIZE:
        yield from operations.ranked_against_the_server(path, size == TARGET_SIZE)
    yield from operations.against_networkx(path)
    if size == TARGET_SIZE:
        write_memory(tenth := path.with_name("tenth.jsonl"), size // 10)
        smaller = operations.analysis_seconds(tenth)
        for name, larger in operations.analysis_seconds(path).items():
            yield Row(name, larger, f"15 times itself at {size // 10:,}", 15 * smaller[name], 1)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks", description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[100, TARGET_SIZE])
    sizes = parser.parse_args().sizes
    warnings.simplefilter("ignore", memkit.MemkitWarning)
    libraries = ", ".join(f"{n} {version(n)}" for n in ("pandas", "polars", "duckdb", "msgspec"))
    machine = f"{os.cpu_count()} cores, {platform.machine()}"
    print(f"{machine}, Python {platform.python_version()}, {libraries}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_memory(tiny := folder / "tiny.jsonl", 3)
        for size in sizes:
            write_memory(path := folder / "sized.jsonl", size)
            title = f"{size:,} entities, {path.stat().st_size / 1e6:.3g} MB"
            print_table(title, at_size(path, tiny, size), size == TARGET_SIZE)
        parts = (budgets, explorer, growth, logs, notes, over_time, advice)
        print_table("Budgets", (row for part in parts for row in part.rows(folder)), judged=True)


if __name__ == "__main__":
    main()
