"""From a file to three frames. Each reader runs in a process of its own, for its peak memory."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from operator import itemgetter
from pathlib import Path

from benchmarks.measuring import Row, seconds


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


def with_duckdb(path: str) -> tuple[object, ...]:
    import duckdb

    columns = dict.fromkeys(["type", "name", "entityType", "from", "to", "relationType"], "text")
    columns["observations"] = "text[]"
    with duckdb.connect() as db:
        db.execute(f"create table t as from read_ndjson(?, columns={columns})", [path])
        return (
            db.sql("select name, entityType from t where type = 'entity'").df(),
            db.sql("select name, unnest(observations) from t where type = 'entity'").df(),
            db.sql("""select "from", "to", relationType from t where type = 'relation'""").df(),
        )


READERS: dict[str, Callable[[str], tuple[object, ...]]] = {
    "memkit": with_memkit,
    "pandas": with_pandas,
    "polars": with_polars,
    "DuckDB": with_duckdb,
}


def rows(path: Path, tiny: Path) -> Iterator[Row]:
    def measure(reader: str, file: Path) -> dict[str, object]:
        command = [sys.executable, "-W", "ignore", "-m", __name__, reader, file, tiny]
        return json.loads(subprocess.check_output(command))

    # In turns, so that a slow spell of the machine does not fall on one reader alone.
    rounds = [{name: measure(name, path) for name in READERS} for _ in range(_rounds_for(path))]
    best = {name: min((r[name] for r in rounds), key=itemgetter("seconds")) for name in READERS}
    ours = best["memkit"]
    for peer, speed, memory in (("pandas", 4, 1.5), ("polars", None, None), ("DuckDB", None, None)):
        theirs = best[peer]
        if theirs["rows"] != ours["rows"]:
            raise RuntimeError(f"{peer} read {theirs['rows']} rows, and memkit {ours['rows']}")
        yield Row("File to three frames", ours["seconds"], peer, theirs["seconds"], speed)
        yield Row("Its peak memory", ours["peak"], peer, theirs["peak"], memory, "MB")

    variant, data = path.with_name("variant.jsonl"), path.read_bytes()
    middle = data.index(b"\n", len(data) // 2)
    variant.write_bytes(data[: middle - 20] + data[middle:])
    slower = measure("memkit", variant)["seconds"]
    yield Row("With one damaged line", slower, "the clean file", ours["seconds"], 0.5)
    variant.write_bytes(data.replace(b"}\n", b',"createdAt":"2026-03-01T08:00:00Z"}\n'))
    slower = measure("memkit", variant)["seconds"]
    yield Row("With an extra field on each record", slower, "the clean file", ours["seconds"])


def _rounds_for(path: Path) -> int:
    return 5 if 10**6 < path.stat().st_size < 10**8 else 1


def peak_megabytes() -> float:
    # Not ru_maxrss, which a child inherits from its parent.
    status = Path("/proc/self/status")
    if not status.exists():
        return float("nan")
    return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024


if __name__ == "__main__":
    read, file, warm_up = READERS[sys.argv[1]], sys.argv[2], sys.argv[3]
    read(warm_up)  # imports are not timed
    lengths = [len(frame) for frame in read(file)]
    peak = peak_megabytes()
    print(json.dumps({"rows": lengths, "peak": peak, "seconds": seconds(lambda: read(file))}))
