"""What a sense of time costs: its growth, and what it adds to a served search."""

import itertools
import random
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import memkit
from benchmarks.measuring import Row, seconds, write_memory

# `write_memory` gives each entity five observations.
SMALL, LARGE = 300, 3000
NOTES, COMMITS = 100, 500


def _related(g: memkit.Graph) -> object:
    return memkit.related(g, g.observations.entity[0], g.observations.text[0])


WORK: dict[str, Callable[[memkit.Graph], object]] = {
    "timeline": memkit.timeline,
    "related": _related,
    "rank, with corrections": lambda g: memkit.rank(g, g.observations.text[0][:30], progress=False),
    "review with ask": lambda g: memkit.review(g, ask=lambda prompt: "[]"),
}


def rows(folder: Path) -> Iterator[Row]:
    paths = [folder / f"time-{size}.jsonl" for size in (SMALL, LARGE)]
    for path, size in zip(paths, (SMALL, LARGE), strict=True):
        write_memory(path, size)
    for title, work in WORK.items():
        small, large = (seconds(work, lambda p=path: (memkit.load(p),), runs=7) for path in paths)
        beside = f"15 times itself at {5 * SMALL:,}"
        yield Row(f"{title}, {5 * LARGE:,} observations", large, beside, 15 * small, 1)
    ranked, exact = (_search_after_a_write(paths[0], search) for search in ("ranked", "exact"))
    title = f"A served ranked search after a write, {5 * SMALL:,} observations"
    yield Row(title, ranked, "an exact search, plus 20 ms", exact + 0.02, 1)
    few, many = (write_notes(folder / f"notes-{n}", n) for n in (COMMITS, 10 * COMMITS))
    short, long = (seconds(_history, lambda p=path: (p,), runs=3) for path in (few, many))
    yield Row(f"history, {NOTES} notes and {COMMITS} commits", short, "5 s", 5, 1)
    beside = f"15 times itself at {COMMITS}"
    yield Row(f"history, {NOTES} notes and {10 * COMMITS:,} commits", long, beside, 15 * short, 1)


def _history(notes: Path) -> str:
    return memkit.history(notes, progress=False)._repr_html_()


def write_notes(top: Path, commits: int) -> Path:
    """Make a repository of notes with 30 lines each. A commit replaces a line in three of them."""
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnop", k=rng.randint(3, 9))) for _ in range(5000)]

    def line() -> str:
        return f"- {' '.join(rng.choices(words, k=12))}\n"

    notes = [[line() for _ in range(30)] for _ in range(NOTES)]
    script = []
    for commit in range(commits):
        when = 1_700_000_000 + 3600 * commit
        script.append(
            f"commit refs/heads/main\ncommitter Ada <a@example.org> {when} +0000\ndata 0\n"
        )
        for number in rng.sample(range(NOTES), 3 if commit else NOTES):
            notes[number][rng.randrange(30)] = line()
            text = f"---\nname: note-{number}\n---\n## Facts\n{''.join(notes[number])}"
            script.append(f"M 100644 inline memory/note-{number}.md\ndata {len(text)}\n{text}\n")
    subprocess.run(["git", "init", "-q", "-b", "main", top], check=True)
    git = ["git", "-C", str(top)]
    subprocess.run([*git, "fast-import", "--quiet"], input="".join(script).encode(), check=True)
    subprocess.run([*git, "reset", "-q", "--hard"], check=True)
    return top / "memory"


def _search_after_a_write(path: Path, search: str) -> float:
    """This is the worst case, since the lines are ordered and compared again."""
    first, numbers = memkit.load(path).observations.iloc[0], itertools.count()
    command = [sys.executable, "-m", "memkit", "serve", "--search", search]
    with memkit.connect(command, path) as server:

        def write() -> tuple[()]:
            added = {"entityName": first.entity, "contents": [f"{search} {next(numbers)}"]}
            server.call("add_observations", {"observations": [added]})
            return ()

        query = {"query": " ".join(first.text.split()[2::-1])}
        return seconds(lambda: server.call("search_nodes", query), write, runs=20)
