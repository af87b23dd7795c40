"""Work on awkward inputs, which must take at most 15 times as long for 10 times the size."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import memkit
from benchmarks.measuring import Row, seconds

Work = Callable[[], object]


def rows(folder: Path) -> Iterator[Row]:
    cases: dict[str, tuple[int, Callable[[int], Work]]] = {
        "explain, {:,} undefined names": (5000, _explain),
        "restore, {:,} observations with extra fields": (5000, partial(_restore, folder)),
        "Frames, {:,} distinct extra keys": (1000, _frames),
        "review, {:,} cluttered entities": (5000, _review),
        "apply, all proposals for {:,} entities": (5000, _apply),
    }
    for title, (size, prepare) in cases.items():
        small, large = (seconds(prepare(n), runs=9) for n in (size // 10, size))
        yield Row(title.format(size), large, f"15 times itself at {size // 10:,}", 15 * small, 1)


def _entity(name: str, observations: list[object], **extra: object) -> dict[str, object]:
    return {"name": name, "entityType": "t", "observations": observations, **extra}


def _explain(size: int) -> Work:
    links = [{"from": "hub", "to": f"ghost {n}", "relationType": "r"} for n in range(size)]
    g = memkit.load({"entities": [_entity("hub", [])], "relations": links})
    return lambda: memkit.explain(g, "ghost")


def _restore(folder: Path, size: int) -> Work:
    facts: list[object] = [{"text": f"fact {n}", "at": n} for n in range(size)]
    versions = [memkit.load([_entity("A", kept, id=1)]) for kept in (facts, [])]
    files = [memkit.save(g, folder / f"{size}-{n}.jsonl").path for n, g in enumerate(versions)]
    return memkit.history(files, progress=False).restore


def _frames(size: int) -> Work:
    g = memkit.load([_entity(f"e{n}", [], **{f"key {n}": "x"}) for n in range(size)])
    return lambda: g.entities


def _cluttered(size: int) -> memkit.Graph:
    """Each pair of entities earns four proposals, beside the boilerplate that all have."""
    texts: list[object] = ["Author: Sam", "Status: Open", "Status: Done", "In Go", "in Go."]
    pairs = range(size // 2)
    entities = [_entity(f"Data Service {n}", texts) for n in pairs]
    entities += [_entity(f"data_service_{n}", []) for n in pairs]
    ends = ({"from": f"DataService{n}", "to": "Data Service 0"} for n in pairs)
    return memkit.load(
        {"entities": entities, "relations": [e | {"relationType": "r"} for e in ends]}
    )


def _review(size: int) -> Work:
    text = memkit.dumps(_cluttered(size))
    return lambda: memkit.review(memkit.loads(text))


def _apply(size: int) -> Work:
    g = _cluttered(size)
    return partial(memkit.apply, g, memkit.review(g))
