"""Loading 1,000 Markdown notes, beside parsing them and doing nothing with the result."""

import random
import string
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import yaml
from markdown_it import MarkdownIt

import memkit
from benchmarks.measuring import Row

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
