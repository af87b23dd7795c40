"""Synthetic memories, timing, and the rows of the results."""

import gc
import json
import random
import string
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    ours: float
    beside: str
    theirs: float
    #: The least that theirs / ours should be at the size that the targets are set for.
    target: float | None = None
    unit: str = "s"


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


def seconds(
    work: Callable[..., object], prepare: Callable[[], tuple[object, ...]] = tuple, runs: int = 5
) -> float:
    """The fastest of `runs`, or of fewer once 10 s are spent. `prepare` is not timed."""
    times: list[float] = []
    while len(times) < runs and sum(times) < 10:
        arguments = prepare()
        gc.collect()
        start = time.perf_counter()
        result = work(*arguments)
        times.append(time.perf_counter() - start)
        del result, arguments
    return min(times)
