"""Work that has a time budget and no peer."""

import io
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import networkx as nx

import memkit
from benchmarks.measuring import Row, seconds, write_memory

BUDGET = "its budget"


def rows(folder: Path) -> Iterator[Row]:
    matplotlib.use("Agg")
    for size, budget in ((150, 1), (10_000, 10)):
        shapes = [
            *(nx.barabasi_albert_graph(size, 2, 1), nx.gnm_random_graph(size, size // 2, 1)),
            *(nx.gnm_random_graph(size, size * 10, 1), nx.star_graph(size - 1)),
            *(nx.path_graph(size), nx.empty_graph(size)),
        ]
        slowest = max(seconds(_draw, lambda s=shape: (_memory(s),), runs=3) for shape in shapes)
        yield Row(
            f"plot to PNG, {size:,} entities, slowest of 6 shapes", slowest, BUDGET, budget, 1
        )

    file = _repository(folder)
    history = seconds(lambda: memkit.history(file, progress=False).blame(), runs=3)
    yield Row("history and blame, 500 commits of 100 KB", history, BUDGET, 10, 1)

    command = [Path(sys.executable).with_name("memkit"), "--help"]
    yield Row("memkit --help", seconds(lambda: subprocess.check_output(command)), BUDGET, 0.3, 1)

    for unit in ("{", '"', '{"a":', "{}"):
        small, large = (
            seconds(_read, lambda u=unit, n=n: (u * (n // len(u)),), 3) for n in (2**17, 2**20)
        )
        yield Row(f"Reading 1 MB of `{unit}`", large, "8 times 128 KB", 8 * small, 0.5)


def _read(text: str) -> None:
    with suppress(memkit.FormatError):
        memkit.loads(text)


def _memory(network: nx.Graph) -> memkit.Graph:
    named = nx.relabel_nodes(nx.DiGraph(list(network.edges)), "Entity number {}".format)
    named.add_nodes_from((f"Entity number {n}", {"entity_type": f"type {n % 30}"}) for n in network)
    nx.set_edge_attributes(named, "uses", "relation_type")
    return memkit.from_networkx(named)


def _draw(graph: memkit.Graph) -> None:
    memkit.plot(graph).figure.savefig(io.BytesIO())
    plt.close("all")


def _repository(folder: Path) -> Path:
    file = folder / "memory.jsonl"
    write_memory(file, 165)
    lines, stream = file.read_bytes().splitlines(keepends=True), []
    for number in range(500):
        lines[number % 165] = lines[number % 165].replace(b'"]}', b'","fact %d"]}' % number)
        data = b"".join(lines)
        stream.append(
            b"commit refs/heads/main\ncommitter Bench <bench@example.com> %d +0000\ndata 0\n"
            b"M 100644 inline memory.jsonl\ndata %d\n%s\n"
            % (1_770_000_000 + number, len(data), data)
        )
    file.write_bytes(data)
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", folder], check=True)
    subprocess.run(
        ["git", "fast-import", "--quiet"], input=b"".join(stream), cwd=folder, check=True
    )
    return file
