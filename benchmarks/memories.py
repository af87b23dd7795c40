"""The real memories of memories.tsv, which are other people's, and so are fetched with git."""

import csv
import json
import shutil
import subprocess
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

import memkit

SOURCES = Path(__file__).with_name("memories.tsv")


class Memory:
    """A memory, and whatever else the calls on it need. That is written to `folder`."""

    def __init__(self, label: str, path: Path, folder: Path, is_in_git: bool = False) -> None:
        self.label, self.path, self.folder, self.is_in_git = label, path, folder, is_in_git
        self.is_notes = path.is_dir()
        self.graph = graph = memkit.load(path)
        self.text, self.network = memkit.dumps(graph), graph.to_networkx()
        self.name, self.line = graph.observations[["entity", "text"]].iloc[-1]
        self.other_name = graph.entities.name.iloc[0]
        self.edited = memkit.reword(graph, self.name, self.line, "Reworded")
        self.proposals = memkit.review(graph)
        folder.mkdir()
        self.jsonl = memkit.save(graph, folder / "memory.jsonl").path
        self.edited_jsonl = memkit.save(self.edited, folder / "edited.jsonl").path
        self.log = folder / "chat.json"
        self.log.write_text(json.dumps(list(_chat(graph))), "utf-8")
        self.questions = folder / "questions.jsonl"
        question = {"question": "Which tests were failing?", "expected": [self.name]}
        self.questions.write_text(json.dumps(question), "utf-8")


def real_memories(clones: Path, scratch: Path) -> Iterator[Memory]:
    """Check each one out with its history, first cloning it into `clones` if it is not there."""
    for row in csv.DictReader(SOURCES.read_text("utf-8").splitlines(), delimiter="\t"):
        name = row["repository"].replace("/", "+")
        clone, project = clones / name, scratch / name
        if not clone.exists():
            _git("clone", "--quiet", "--bare", f"https://github.com/{row['repository']}", clone)
        _git("clone", "--quiet", "--shared", "--no-checkout", clone, project)
        _git("-C", project, "sparse-checkout", "set", "--no-cone", f"/{row['path']}")
        _git("-C", project, "checkout", "--quiet", "--detach", row["commit"])
        yield Memory(row["label"], project / row["path"], scratch / f"{name}-files", True)


def _git(*arguments: str | Path) -> None:
    subprocess.run(["git", *arguments], check=True)


def as_jsonl(memory: Memory) -> Memory:
    label = memory.label.replace("notes", "JSONL")
    return Memory(label, memory.jsonl, memory.folder / "as-jsonl")


def outside_git(notes: Memory) -> Memory:
    path = shutil.copytree(notes.path, notes.folder / "copy" / notes.path.name)
    return Memory(notes.label, path, notes.folder / "outside-git")


def tenfold(memory: Memory) -> Memory:
    """Copy a memory ten times. No text recurs, so that no cache can make the copies cheap."""
    data, entities, relations = memory.graph.to_dict(), [], []
    for n in range(10):
        entities += [
            e
            | {"name": f"{e['name']} {n}", "observations": [f"{t} {n}" for t in e["observations"]]}
            for e in data["entities"]
        ]
        relations += [
            r | {"from": f"{r['from']} {n}", "to": f"{r['to']} {n}"} for r in data["relations"]
        ]
    graph = memkit.load({"entities": entities, "relations": relations})
    path = memkit.save(graph, memory.folder / "tenfold.jsonl").path
    return Memory("Ten times that", path, memory.folder / "tenfold")


def first_observations(graph: memkit.Graph, number: int) -> memkit.Graph:
    """Keep the first entities, as many as it takes to have this number of observations."""
    entities = graph.to_dict()["entities"]
    before = accumulate((len(e["observations"]) for e in entities), initial=0)
    return graph.subgraph(e["name"] for e, n in zip(entities, before, strict=False) if n < number)


def _chat(graph: memkit.Graph) -> Iterator[dict[str, object]]:
    """Write the messages in which an agent creates each entity, and then looks it up."""
    stored = memkit.Graph()
    for number, entity in enumerate(graph.to_dict()["entities"]):
        calls = {
            "create_entities": {"entities": [entity]},
            "open_nodes": {"names": [entity["name"]]},
        }
        for tool, arguments in calls.items():
            outcome, key = memkit.tools.call(stored, tool, arguments), f"{tool}-{number}"
            stored = outcome.graph
            use = {"type": "tool_use", "id": key, "name": tool, "input": arguments}
            result = {"type": "tool_result", "tool_use_id": key, "content": outcome.text}
            yield {"role": "assistant", "content": [use]}
            yield {"role": "user", "content": [result]}
