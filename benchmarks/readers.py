"""From a large synthetic file to three frames. Each reader has a process, for its peak memory."""

import json
import random
import string
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.measuring import fastest, milliseconds, print_table


def with_memkit(path: str) -> tuple[object, ...]:
    import memkit

    g = memkit.load(path)
    return g.entities, g.observations, g.relations


def with_pandas(path: str) -> tuple[object, ...]:
    import pandas as pd

    rows = pd.read_json(path, lines=True)
    entities = rows[rows.type == "entity"]
    return (
        entities[["name", "entityType"]],
        entities[["name", "observations"]].explode("observations"),
        rows.loc[rows.type == "relation", ["from", "to", "relationType"]],
    )


def with_polars(path: str) -> tuple[object, ...]:
    import polars as pl

    texts = dict.fromkeys(["type", "name", "entityType", "from", "to", "relationType"], pl.String)
    rows = pl.read_ndjson(path, schema={**texts, "observations": pl.List(pl.String)})
    entities = rows.filter(type="entity")
    return (
        entities.select("name", "entityType"),
        entities.select("name", "observations").explode("observations"),
        rows.filter(type="relation").select("from", "to", "relationType"),
    )


READERS = {"memkit": with_memkit, "pandas": with_pandas, "polars": with_polars}
SMALL, LARGE = 10_000, 100_000


def write_memory(path: Path, entities: int) -> None:
    """Five observations and two relations for each entity, about 600 bytes in all."""
    rng = random.Random(0)
    # About one word in six has an accent, as in French. Such text is slower to decode than ASCII.
    letters = string.ascii_lowercase * 6 + "éèàüç"
    words = ["".join(rng.choices(letters, k=rng.randint(3, 9))) for _ in range(5000)] + ["→"]
    names = [f"{rng.choice(words)} {number:07}" for number in range(entities)]
    with path.open("w", encoding="utf-8", newline="\n") as file:

        def write(**record: object) -> None:
            print(json.dumps(record, ensure_ascii=False, separators=(",", ":")), file=file)

        for name in names:
            facts = [" ".join(rng.choices(words, k=9)) for _ in range(5)]
            write(type="entity", name=name, entityType=rng.choice(words[:12]), observations=facts)
        for name in names * 2:
            ends = {"from": name, "to": rng.choice(names)}
            write(type="relation", **ends, relationType=rng.choice(words[12:20]))


def print_readers(folder: Path) -> None:
    files = {size: folder / f"synthetic-{size}.jsonl" for size in (SMALL, LARGE)}
    for size, file in files.items():
        write_memory(file, size)
    results = {}
    for name in READERS:
        command = [sys.executable, "-m", __name__, name, *files.values()]
        results[name] = json.loads(subprocess.check_output(command))
    if len({str(result["rows"]) for result in results.values()}) > 1:
        raise RuntimeError(f"The readers disagree: {results}")
    small, large = ([result["seconds"][n] for result in results.values()] for n in (0, 1))
    print_table(
        ["From a file to three frames", *READERS],
        [
            [f"{SMALL:,} entities, in ms", *map(milliseconds, small)],
            [f"{LARGE:,} entities, in ms", *map(milliseconds, large)],
            ["As a multiple of memkit's time", *(f"{each / large[0]:.1f}" for each in large)],
            ["Peak memory with imports, in MB", *(f"{r['peak']:,.0f}" for r in results.values())],
        ],
    )


def peak_megabytes() -> float:
    # Not ru_maxrss, which a child inherits from its parent.
    status = Path("/proc/self/status")
    if not status.exists():
        return float("nan")
    return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024


if __name__ == "__main__":
    read, paths = READERS[sys.argv[1]], sys.argv[2:]
    # The first reading imports what it needs, and is not timed.
    lengths = [[len(frame) for frame in read(path)] for path in paths]
    peak, times = peak_megabytes(), [fastest(partial(read, path), budget=10) for path in paths]
    print(json.dumps({"rows": lengths, "peak": peak, "seconds": times}))
