"""Work on a loaded graph, beside the real server or the plain way of doing it."""

import itertools
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import networkx as nx

import memkit
from benchmarks.measuring import Row, seconds
from memkit import tools

REAL = "2026.8.31"


def against_the_server(path: Path) -> Iterator[Row]:
    """The first call builds memkit's indexes and warms Node up, and is reported apart."""
    g = memkit.load(path)
    name = g.entities.name.iloc[len(g.entities) // 2]
    calls = {"search_nodes": {"query": name.upper()}, "open_nodes": {"names": [name]}}
    copy = shutil.copy(path, path.with_name("served.jsonl"))
    with (
        memkit.connect(f"npm@{REAL}", copy, timeout=600) as real,
        memkit.connect(f"memkit@{REAL}", copy, timeout=600) as ours,
    ):
        first = [
            seconds(lambda s=server: s.call("search_nodes", calls["search_nodes"]), runs=1)
            for server in (ours, real)
        ]
        if real.call("open_nodes", calls["open_nodes"])["result"].get("isError"):
            print(f"{REAL} cannot read a file of this size, so it is not compared.")
            return
        yield Row("The first search, served", first[0], REAL, first[1])
        for tool, arguments in calls.items():
            call = tool, arguments
            if not real.call(*call) == ours.call(*call) == tools.call(g, *call, REAL).reply:
                raise RuntimeError(f"The replies to {tool} differ")
            theirs = seconds(lambda c=call: real.call(*c))
            pure = seconds(lambda c=call: tools.call(g, *c, REAL).text)
            yield Row(f"{tool}, pure", pure, REAL, theirs, 30)
            yield Row(f"{tool}, served", seconds(lambda c=call: ours.call(*c)), REAL, theirs, 10)

        new = (
            {"name": f"new {n}", "entityType": "t", "observations": []} for n in itertools.count()
        )
        theirs = seconds(lambda: real.call("create_entities", {"entities": [next(new)]}))
        # Each call gets the graph that the last one made, so no index can be reused.
        chain = [tools.create_entities(g, [next(new)], REAL).graph]
        pure = seconds(
            lambda: chain.append(tools.create_entities(chain[-1], [next(new)], REAL).graph)
        )
        yield Row("create_entities, pure", pure, REAL, theirs, 20)
        served = seconds(lambda: ours.call("create_entities", {"entities": [next(new)]}))
        yield Row("create_entities, served", served, REAL, theirs)


def ranked_against_the_server(path: Path, is_large: bool) -> Iterator[Row]:
    """Both get three words of a stored observation. The first search builds the index."""
    texts = memkit.load(path).observations.text
    query = {"query": " ".join(texts.iloc[len(texts) // 2].split()[:3])}
    copy = shutil.copy(path, path.with_name("ranked.jsonl"))
    command = [sys.executable, "-m", "memkit", "serve", "--search", "ranked"]
    new = ({"name": f"new {n}", "entityType": "t", "observations": []} for n in itertools.count())
    with (
        memkit.connect(f"npm@{REAL}", copy, timeout=600) as real,
        memkit.connect(command, copy, timeout=600) as ours,
    ):

        def search(server: memkit.Connection = ours) -> None:
            server.call("search_nodes", query)

        def write() -> tuple[()]:
            ours.call("create_entities", {"entities": [next(new)]})
            return ()

        first, theirs = seconds(search, runs=1), seconds(lambda: search(real), runs=20)
        yield Row(
            "Ranked search, served", seconds(search, runs=20), REAL, theirs, 10 if is_large else 1
        )
        yield Row("Ranked search after a write", seconds(search, write, 3), "the first one", first)


def against_networkx(path: Path) -> Iterator[Row]:
    g = memkit.load(path)
    plain = g.to_dict()

    def by_hand() -> nx.MultiDiGraph:
        network = nx.MultiDiGraph()
        for e in plain["entities"]:
            network.add_node(e["name"], entity_type=e["entityType"], observations=e["observations"])
        for r in plain["relations"]:
            network.add_edge(r["from"], r["to"], r["relationType"], relation_type=r["relationType"])
        return network

    yield Row("to_networkx", seconds(g.to_networkx), "by hand", seconds(by_hand), 1)


def analysis_seconds(path: Path) -> dict[str, float]:
    """Each on a graph that is freshly loaded, so with no index built."""

    def one() -> tuple[memkit.Graph]:
        return (memkit.load(path),)

    def two() -> tuple[memkit.Graph, memkit.Graph]:
        other = memkit.load(path)
        return memkit.load(path), tools.delete_entities(
            other, list(other.entities.name[::100])
        ).graph

    work = {
        "check": (memkit.check, one),
        "diff": (memkit.diff, two),
        "repair": (memkit.repair, one),
    }
    return {name: seconds(function, prepare) for name, (function, prepare) in work.items()}
