"""Each public function and command, as a user calls it on a real memory."""

import gc
import io
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
from markdown_it import MarkdownIt

import memkit
from benchmarks.measuring import fastest, forget_texts, milliseconds, print_table, seconds
from benchmarks.memories import Memory, as_jsonl, outside_git
from memkit.files.formats import markdown

HIT, MISS, QUESTION = "test", "tests failing again", "Which tests were failing?"


def shown(result: Any) -> None:
    """Do what a notebook does with the last line of a cell."""
    repr(result)
    result._repr_html_()


def drawn(axes: Any) -> None:
    axes.figure.savefig(io.BytesIO())
    plt.close("all")


#: Each key starts with the function's name. It gets a graph, and the memory that this came from.
FUNCTIONS: dict[str, Callable[[memkit.Graph, Memory], object]] = {
    "load": lambda g, m: memkit.load(m.path),
    "load_many": lambda g, m: memkit.load_many([m.jsonl, m.edited_jsonl]),
    "loads": lambda g, m: memkit.loads(m.text),
    "find": lambda g, m: shown(memkit.find(m.folder)),
    "from_frames": lambda g, m: memkit.from_frames(g.entities, g.relations, g.observations),
    "from_networkx": lambda g, m: memkit.from_networkx(m.network),
    "Graph, its view": lambda g, m: shown(g),
    "topics": lambda g, m: shown(memkit.topics(g)),
    "costs": lambda g, m: shown(memkit.costs(g)),
    "plot": lambda g, m: drawn(memkit.plot(g)),
    "plot_tokens": lambda g, m: drawn(memkit.plot_tokens(g)),
    "explore": lambda g, m: memkit.explore(g),
    "search": lambda g, m: shown(memkit.search(g, HIT)),
    "lookup": lambda g, m: shown(memkit.lookup(g, m.name)),
    "explain, a hit": lambda g, m: shown(memkit.explain(g, HIT)),
    "explain, a miss": lambda g, m: shown(memkit.explain(g, MISS)),
    "rank": lambda g, m: shown(memkit.rank(g, QUESTION)),
    "recall": lambda g, m: shown(memkit.recall(g, m.questions)),
    "check": lambda g, m: shown(memkit.check(g)),
    "review": lambda g, m: shown(memkit.review(g)),
    "choose": lambda g, m: memkit.choose(g, m.proposals),
    "apply": lambda g, m: memkit.apply(g, m.proposals),
    "patch": lambda g, m: memkit.patch(g, m.proposals[m.proposals.kind == "index"]),
    "reword": lambda g, m: memkit.reword(g, m.name, m.line, "Reworded"),
    "rename": lambda g, m: memkit.rename(g, m.name, "Renamed"),
    "merge": lambda g, m: memkit.merge(g, [m.name, m.other_name]),
    "repair": lambda g, m: memkit.repair(g),
    "combine": lambda g, m: memkit.combine(g, m.edited),
    "redact": lambda g, m: memkit.redact(g),
    "save": lambda g, m: _save_over_another(g, m),
    "dumps": lambda g, m: memkit.dumps(g),
    "export, CSV": lambda g, m: memkit.export(g, m.folder / "out.csv"),
    "export, a page": lambda g, m: memkit.export(g, m.folder / "out.html"),
    "diff": lambda g, m: shown(memkit.diff(g, m.edited)),
    "history": lambda g, m: shown(memkit.history(m.path)),
    "timeline": lambda g, m: shown(memkit.timeline(g)),
    "related": lambda g, m: shown(memkit.related(g, m.name, m.line)),
    "load_calls": lambda g, m: shown(memkit.load_calls(m.log)),
    "replay": lambda g, m: shown(memkit.replay(memkit.load_calls(m.log))),
}

#: The arguments of each command. Those that write or merge get the memory as JSONL.
COMMANDS: dict[str, Callable[[Memory], list[object]]] = {
    "--help": lambda m: [],
    "find": lambda m: [m.folder],
    "show": lambda m: [m.path],
    "search": lambda m: [m.path, HIT],
    "search --ranked": lambda m: [m.path, QUESTION],
    "recall": lambda m: [m.path, m.questions],
    "check": lambda m: [m.path],
    "plot": lambda m: [m.path, "--output", m.folder / "out.png"],
    "export": lambda m: [m.path, m.folder / "out.graphml"],
    "review": lambda m: [m.path],
    "repair": lambda m: [m.jsonl],
    "redact": lambda m: [m.jsonl],
    "anonymise --dry-run": lambda m: [m.jsonl, "--output", m.folder / "out.jsonl"],
    "combine --dry-run": lambda m: [m.edited_jsonl, "--into", m.jsonl],
    "merge-driver --dry-run": lambda m: [m.jsonl, m.edited_jsonl, m.jsonl],
    "diff": lambda m: [m.jsonl, m.edited_jsonl],
    "log": lambda m: [m.path],
    "facts": lambda m: [m.jsonl],
    "calls": lambda m: [m.log],
    "replay": lambda m: [m.log],
}

NOT_TIMED_HERE = {
    "connect serve": "They are in the table of served calls.",
    "evaluate probe compare scorecard": "They wait for the server that they test.",
    "example example_path": "They take no memory.",
    "resolve": "It is merge-driver's work, on the versions that git has.",
    "lab": "It starts JupyterLab.",
}

#: The most that a first call may take, as a multiple of the time that parsing the notes takes.
TARGETS = {
    "check": 3,
    "Graph, its view": 2,
    "explain, a hit": 2,
    "explain, a miss": 2,
    "redact": 1.5,
}
# Calls that are quicker than this on every memory share one row.
_INSTANT = 0.25


class Times(NamedTuple):
    first: float
    again: float


def _save_over_another(graph: memkit.Graph, memory: Memory) -> None:
    (target := memory.folder / "saved.jsonl").write_bytes(memory.edited_jsonl.read_bytes())
    memkit.save(graph, target, force=True)


def suits(call: str, memory: Memory) -> bool:
    return {"patch": memory.is_notes, "history": memory.is_in_git}.get(call, True)


def times_of(call: str, memory: Memory) -> Times:
    """The first call is on a graph that was just loaded, and finds only the parsed notes cached."""
    graph = memory.graph

    def forget() -> None:
        nonlocal graph
        graph = memkit.load(memory.path)
        forget_texts(but_in="" if call in ("load", "history") else markdown.__name__)

    def work() -> None:
        FUNCTIONS[call](graph, memory)

    return Times(fastest(work, forget), seconds(work))


def print_functions(memories: list[Memory], tenfold: Memory) -> None:
    """`tenfold` is ten times the first of the memories. Its growth is taken out of git."""
    single = as_jsonl(memories[0])
    # Imports are in the times of the commands, and not in these.
    for call, function in FUNCTIONS.items():
        if suits(call, memories[0]):
            function(memories[0].graph, memories[0])
    # The collector would otherwise go through all the memories during a call on one.
    gc.freeze()
    times = {
        call: {m: times_of(call, m) for m in (*memories, single, tenfold) if suits(call, m)}
        for call in FUNCTIONS
    }

    def row(title: str, calls: list[str]) -> list[str]:
        def slowest(memory: Memory) -> Times | None:
            return max((times[c][memory] for c in calls if memory in times[c]), default=None)

        cells = [" / ".join(map(milliseconds, slowest(memory) or ())) for memory in memories]
        small, large = slowest(single), slowest(tenfold)
        return [title, *cells, f"{large.first / small.first:.1f}" if small and large else ""]

    instant = [call for call in times if max(times[call].values()).first < _INSTANT]
    rows = [row(_title(call), [call]) for call in times if call not in instant]
    rows.append(row(f"The slowest of {', '.join(map(_title, instant))}", instant))
    print_table(["First call / again, in ms", *(m.label for m in memories), "Growth"], rows)


def print_targets(memories: list[Memory]) -> None:
    """Out of git, the work depends on the notes alone, as parsing does."""
    parsing = {outside_git(memory): _parsing(memory) for memory in memories if memory.is_notes}

    def multiples(call: str) -> list[str]:
        return [f"{times_of(call, notes).first / parsing[notes]:.1f}" for notes in parsing]

    print_table(
        ["First call, as a multiple of parsing", *(m.label for m in parsing), "Target"],
        [
            ["markdown-it, in ms", *map(milliseconds, parsing.values()), ""],
            *([_title(call), *multiples(call), str(most)] for call, most in TARGETS.items()),
        ],
    )


def print_commands(memories: list[Memory]) -> None:
    rows = ([f"`{c}`", *(milliseconds(_command(c, m)) for m in memories)] for c in COMMANDS)
    print_table(["Command, with start-up, in ms", *(memory.label for memory in memories)], rows)


def _title(call: str) -> str:
    name, comma, rest = call.partition(",")
    return f"`{name}`{comma}{rest}"


def _parsing(notes: Memory) -> float:
    parser = MarkdownIt("commonmark").enable("table")
    texts = [file.read_text("utf-8") for file in notes.path.rglob("*.md")]

    def parse() -> None:
        for text in texts:
            parser.parse(text)

    return fastest(parse, budget=5)


def _command(command: str, memory: Memory) -> float:
    return fastest(partial(run_command, command, memory))


def run_command(command: str, memory: Memory) -> None:
    arguments = [*command.split(), *map(str, COMMANDS[command](memory))]
    done = subprocess.run([sys.executable, "-m", "memkit", *arguments], capture_output=True)
    # A status of 1 is a finding, and not a failure.
    if done.returncode > 1 or b"Traceback" in done.stderr:
        raise RuntimeError(f"memkit {command} failed: {done.stderr.decode()}")
