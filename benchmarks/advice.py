"""How often `serve --advise` speaks on the git history of real memories, and what it costs.

    python -m benchmarks.advice SOURCES.tsv [--notes NOTES.jsonl] [--pairs PAIRS.jsonl FOLDER]

SOURCES.tsv has the columns `git_directory`, `commit` and `path`. Each entity that a commit changed
becomes one call of create_entities or add_observations. What the commit deleted is deleted after
those calls, since the advice is meant for an agent that has not yet done so.

Each line of PAIRS.jsonl has a `file` in FOLDER, the `entity` and text (`earlier`) of an outdated
line, and those of its correction (`later_entity`, `later`).
"""

import argparse
import csv
import itertools
import json
import statistics
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

import memkit
from memkit.changes.chronology import Chronology
from memkit.changes.versions import read_version
from memkit.defaults import DEFAULT_RELEASE
from memkit.graph.graph import Graph
from memkit.graph.records import Json, ObservationFact
from memkit.live.advice import Adviser, note_of
from memkit.text.tokens import count_tokens
from memkit.tools.dispatch import run
from memkit.tools.releases import RELEASES

Call = tuple[str, Json]

_RELEASE = RELEASES[DEFAULT_RELEASE]


def versions(git_directory: str, commit: str, path: str) -> Iterator[Graph]:
    """Yield each readable version of a file, the oldest first."""
    git = ["git", f"--git-dir={git_directory}"]
    log = [*git, "log", "--reverse", "--first-parent", "--format=%H", commit, "--", path]
    for each in subprocess.check_output(log, text=True).split():
        data = subprocess.run([*git, "show", f"{each}:{path}"], capture_output=True).stdout
        if (graph := read_version(data).graph) and graph.entity_records:
            yield graph


def calls_between(old: Graph, new: Graph) -> Iterator[Call]:
    for name in new.first_row:
        known = set(old.observations_of(name))
        texts = [text for text in new.observations_of(name) if text not in known]
        if name not in old.first_row:
            entity = {"name": name, "entityType": new.type_of(name), "observations": texts}
            yield "create_entities", {"entities": [entity]}
        elif texts:
            yield "add_observations", {"observations": [{"entityName": name, "contents": texts}]}


def replayed(history: Iterator[Graph]) -> Iterator[Json]:
    """Yield each call with its note, which is empty if there is none."""
    adviser = Adviser(_RELEASE)
    for old, new in itertools.pairwise(itertools.chain([Graph()], history)):
        graph = old
        for tool, arguments in calls_between(old, new):
            outcome = run(graph, tool, arguments, _RELEASE)
            said = adviser.sentences(graph, arguments, outcome)
            graph = outcome.graph
            kinds = list(dict.fromkeys(remark.kind for remark in said))
            note = note_of(said.values()) if said else ""
            yield {"tool": tool, "arguments": arguments, "kinds": kinds, "note": note}


def pairs_named(pairs: Path, folder: Path) -> tuple[int, int]:
    """Count the outdated lines that a note names as their correction is written, and all pairs."""
    labelled = [json.loads(line) for line in pairs.read_text("utf-8").splitlines()]
    outdated = [pair for pair in labelled if pair.get("outdated", True)]
    memories = {name: memkit.load(folder / name) for name in {pair["file"] for pair in outdated}}
    named = sum(_is_named(pair, memories[pair["file"]]) for pair in outdated)
    return named, len(outdated)


def _is_named(pair: Json, memory: Graph) -> bool:
    """Write the correction alone, to the outdated line and all that came before the correction."""
    stamps, name = Chronology(memory).stamp_of, pair["later_entity"]
    written = stamps[ObservationFact(name, pair["later"])].order
    kept = {fact for fact, stamp in stamps.items() if stamp.order < written}
    kept.add(ObservationFact(pair["entity"], pair["earlier"]))
    entities = [
        replace(e, observations=tuple(t for t in e.observations if (e.name, t) in kept))
        for e in memory.entity_records
    ]
    before = memory.changed(entities=entities)
    arguments = {"observations": [{"entityName": name, "contents": [pair["later"]]}]}
    outcome = run(before, "add_observations", arguments, _RELEASE)
    said = Adviser(_RELEASE).sentences(before, arguments, outcome)
    return any(remark.line == pair["earlier"] for remark in said)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks.advice", description=__doc__)
    parser.add_argument("sources", type=Path)
    parser.add_argument(
        "--notes", type=Path, help="Write each call that got a note here, unmasked."
    )
    parser.add_argument("--pairs", type=Path, nargs=2, metavar=("PAIRS", "FOLDER"))
    options = parser.parse_args()
    if options.pairs:
        print("Notes name {} of {} outdated lines".format(*pairs_named(*options.pairs)))
    calls = []
    for source in csv.DictReader(options.sources.read_text("utf-8").splitlines(), delimiter="\t"):
        if source["git_directory"]:
            history = versions(source["git_directory"], source["commit"], source["path"])
            own = [call | {"source": source["git_directory"]} for call in replayed(history)]
            print(_summary(own), "in", source["git_directory"], flush=True)
            calls += own
    print(_summary(calls), "in all")
    for tool in ("create_entities", "add_observations"):
        print(_summary([call for call in calls if call["tool"] == tool]), "of", tool)
    noted = [call for call in calls if call["note"]]
    for kind, number in Counter(kind for call in noted for kind in call["kinds"]).most_common():
        print(f"{number:5} {kind}")
    if tokens := [count_tokens(call["note"]) for call in noted]:
        print(f"Tokens in a note: median {statistics.median(tokens):.0f}, most {max(tokens)}")
    if options.notes:
        options.notes.write_text("".join(json.dumps(call) + "\n" for call in noted), "utf-8")


def _summary(calls: list[Json]) -> str:
    notes = sum(bool(call["note"]) for call in calls)
    return f"{notes:5} notes on {len(calls):5} calls ({notes / max(len(calls), 1):.1%})"


if __name__ == "__main__":
    main()
