"""Markdown notes: loading them beside parsing alone, and checking them against a long history."""

import random
import string
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import yaml
from markdown_it import MarkdownIt

import memkit
from benchmarks.measuring import Row, seconds

_NOTE = """\
---
name: note-{number}
description: {}
metadata:
  type: project
  created: 2026-03-02
---
# {}

{} See [[note-{other}]].

**Why:** {}

## Steps

- {}
- 2026-04-05: {}
  - {}
- {} `make test` [more](note-{another}.md)

```sh
{}
```

| Part | State |
|---|---|
| {} | done |
"""


def rows(folder: Path) -> Iterator[Row]:
    yield from _loading(folder)
    short, long = (_notes_in_git(folder / f"project-{n}", n) for n in (500, 5000))
    assert (memkit.check(memkit.load(short)).code == "stale-path").sum() == 100
    small, large = (seconds(partial(_check, notes), runs=3) for notes in (short, long))
    yield Row("check, 100 notes with stale paths, 500 commits", small, "its budget", 5, 1)
    yield Row("check, the same with 5,000 commits", large, "15 times itself at 500", 15 * small, 1)


def _check(notes: Path) -> object:
    return memkit.check(memkit.load(notes))


def _notes_in_git(project: Path, commits: int) -> Path:
    """Each of 100 notes names five files. Each later commit moves a file and adds to a note."""
    notes = [
        "".join(f"- Part {n} is in `src/part{n}/code.py`\n" for n in range(first, 500, 100))
        for first in range(100)
    ]

    def write(path: str, text: str) -> str:
        return f"M 644 inline {path}\ndata {len(text)}\n{text}\n"

    changes = [
        "".join(write(f"src/part{n}/code.py", f"PART = {n}") for n in range(500))
        + "".join(write(f".serena/memories/note-{n}.md", text) for n, text in enumerate(notes))
    ]
    places = ["src"] * 500
    for n in range(commits - 1):
        part, note = n % 500, n % 100
        old, places[part] = places[part], f"lib{n // 500}"
        notes[note] += f"- Fact number {n}\n"
        move = f"R {old}/part{part}/code.py {places[part]}/part{part}/code.py\n"
        changes.append(move + write(f".serena/memories/note-{note}.md", notes[note]))
    stream = "".join(
        f"commit refs/heads/main\ncommitter A <a@example.org> {1_770_000_000 + 600 * n} +0000\n"
        f"data 6\nChange\n{change}\n"
        for n, change in enumerate(changes)
    )
    project.mkdir()
    for command in (["init", "-b", "main"], ["fast-import"], ["reset", "--hard"]):
        given = stream.encode() if command == ["fast-import"] else b""
        subprocess.run(["git", *command], cwd=project, input=given, check=True, capture_output=True)
    return project / ".serena/memories"


def _loading(folder: Path) -> Iterator[Row]:
    (notes := folder / "notes").mkdir()
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9))) for _ in range(5000)]
    for number in range(1000):
        lines = (" ".join(rng.choices(words, k=15)) for _ in range(10))
        other, another = rng.sample(range(1000), 2)
        text = _NOTE.format(*lines, number=number, other=other, another=another)
        (notes / f"note-{number}.md").write_text(text, "utf-8")
    parser = MarkdownIt("commonmark").enable("table")

    def parse() -> None:
        for note in notes.iterdir():
            _, front_matter, body = note.read_text("utf-8").split("---\n", 2)
            yaml.safe_load(front_matter)
            parser.parse(body)

    ours, theirs = _cpu_seconds(lambda: memkit.load(notes)), _cpu_seconds(parse)
    yield Row("load, 1,000 Markdown notes, in CPU time", ours, "parsing alone", theirs, 1 / 3)


def _cpu_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)
