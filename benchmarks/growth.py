"""Work on awkward inputs, which must take at most 15 times as long for 10 times the size."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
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
        "review, one entity with {:,} observations in pairs": (2000, _review_of_repeats),
        "review, {:,} spellings of one name": (2000, _review_of_spellings),
        "redact, {:,} secrets": (4000, _redact),
        "rank, one entity with {:,} observations": (20_000, _rank),
        "combine with a base, {:,} entities, half renamed": (2000, _combine),
        "load, a database with one name for each of {:,} users": (3000, partial(_users, folder)),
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


def _users(folder: Path, size: int) -> Work:
    path = folder / f"users-{size}.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"""
            CREATE TABLE entities AS
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {size})
            SELECT 'User' AS name, 'person' AS entity_type, i AS user_id FROM n;
            CREATE TABLE observations AS
            SELECT name AS entity_name, 'Fact ' || value AS content, user_id
            FROM entities, json_each('[1, 2, 3, 4, 5]');
        """)
    return partial(memkit.load, path)


def _frames(size: int) -> Work:
    g = memkit.load([_entity(f"e{n}", [], **{f"key {n}": "x"}) for n in range(size)])
    return lambda: g.entities


def _cluttered(size: int) -> memkit.Graph:
    """Each pair of entities earns several proposals."""
    texts: list[object] = ["Author: Sam", "Status: Open", "Status: Done", "In Go", "in Go."]
    pairs = range(size // 2)
    entities = [_entity(f"Data Service {n}", texts) for n in pairs]
    entities += [_entity(f"data_service_{n}", []) for n in pairs]
    ends = ({"from": f"DataService{n}", "to": "Data Service 0"} for n in pairs)
    return memkit.load(
        {"entities": entities, "relations": [e | {"relationType": "r"} for e in ends]}
    )


def _on_a_new_graph(work: Callable[[memkit.Graph], object], g: memkit.Graph) -> Work:
    """A graph caches its indexes, so each run gets its own."""
    text = memkit.dumps(g)
    return lambda: work(memkit.loads(text))


def _review(size: int) -> Work:
    return _on_a_new_graph(memkit.review, _cluttered(size))


def _apply(size: int) -> Work:
    g = _cluttered(size)
    return partial(memkit.apply, g, memkit.review(g))


def _review_of_repeats(size: int) -> Work:
    texts: list[object] = [f"fact number {n}{end}" for n in range(size // 2) for end in ("", ".")]
    return _on_a_new_graph(memkit.review, memkit.load([_entity("one", texts)]))


def _review_of_spellings(size: int) -> Work:
    def spelling(bits: int) -> str:
        return "".join(c.upper() if bits >> n & 1 else c for n, c in enumerate("customerservice"))

    g = memkit.load([_entity(spelling(n), []) for n in range(size)])
    return _on_a_new_graph(memkit.review, g)


def _redact(size: int) -> Work:
    g = memkit.load([_entity(f"e{n}", [f"password: Zq7x{n}abc"]) for n in range(size)])
    return _on_a_new_graph(memkit.redact, g)


def _rank(size: int) -> Work:
    g = memkit.load([_entity("one", [f"fact {n}" for n in range(size)])])
    return _on_a_new_graph(partial(memkit.rank, query="one", progress=False), g)


def _combine(size: int) -> Work:
    base, ours, theirs = (
        memkit.load([_entity(f"{names[n % 2]} {n}", [f"fact {n}"][:kept]) for n in range(size)])
        for names, kept in [("aa", 1), ("ab", 1), ("aa", 0)]
    )
    return partial(memkit.combine, ours, theirs, base=base)
