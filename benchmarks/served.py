"""Calls to `memkit serve` beside the real server, over stdio and through the same client."""

import itertools
import shutil
import statistics
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import memkit
from benchmarks.calls import HIT, QUESTION
from benchmarks.measuring import milliseconds, print_table, seconds

REAL = "2026.8.31"
_ROUNDS = 41


def print_served(path: Path) -> None:
    serve = [sys.executable, "-m", "memkit", "serve", "--server", REAL]
    targets = {
        "real": f"npm@{REAL}",
        "exact": serve,
        "ranked": [*serve, "--search", "ranked"],
        "advising": [*serve, "--advise"],
    }
    name, numbers = memkit.load(path).entities.name.iloc[0], itertools.count()

    def write(server: memkit.Connection) -> None:
        added = {"entityName": name, "contents": [f"The tests of part {next(numbers)} pass now"]}
        _call(server, "add_observations", observations=[added])

    search = partial(_call, tool="search_nodes", query=HIT)
    ask = partial(_call, tool="search_nodes", query=QUESTION)
    # The real server finds nothing for a question, which is its quickest search.
    cases = [
        ("search_nodes", "exact", search, None),
        ("open_nodes", "exact", partial(_call, tool="open_nodes", names=[name]), None),
        ("read_graph", "exact", partial(_call, tool="read_graph"), None),
        ("A ranked search for a word", "ranked", search, None),
        ("A ranked search for a question", "ranked", ask, None),
        ("The same, after a write", "ranked", ask, write),
        ("add_observations", "exact", write, None),
        ("The same, with `--advise`", "advising", write, None),
    ]
    rows = []
    with ExitStack() as stack:
        servers = {
            key: stack.enter_context(
                memkit.connect(target, shutil.copy(path, f"{path}.{key}.jsonl"))
            )
            for key, target in targets.items()
        }
        for title, ours, work, before in cases:
            # The two take turns, so that a slow spell of the machine falls on both.
            times: dict[str, list[float]] = {ours: [], "real": []}
            for _, key in itertools.product(range(_ROUNDS), times):
                if before:
                    before(servers[key])
                times[key].append(seconds(partial(work, servers[key])))
            own, real = map(statistics.median, times.values())
            rows.append([title, milliseconds(own), milliseconds(real), f"{real / own:.2f}"])
    print_table(["Served call, in ms", "`memkit serve`", REAL, "Times as fast"], rows)


def _call(server: memkit.Connection, tool: str, **arguments: object) -> None:
    reply = server.call(tool, arguments)
    if "result" not in reply or reply["result"].get("isError"):
        raise RuntimeError(f"{tool} failed: {reply}")
