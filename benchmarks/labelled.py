"""The labelled questions, with their memories. questions/README.md has the format."""

import json
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import memkit

QUESTIONS = Path(__file__).with_name("questions")

Json = dict[str, Any]
#: An entity's name, its name and an observation, or a relation's ends and type.
Fact = tuple[str, ...]


class Question(NamedTuple):
    graph: memkit.Graph
    is_about_notes: bool
    kind: str
    text: str
    keywords: str | None
    #: A whole answer has one fact of each set.
    expected: list[set[Fact]]
    outdated: set[Fact]

    def is_answered_by(self, reply: Json) -> bool:
        facts = facts_in(reply)
        return all(facts & wanted for wanted in self.expected)

    def is_expected(self, line: Fact) -> bool:
        return any(line in wanted or line[:1] in wanted for wanted in self.expected)


def facts_in(reply: Json) -> set[Fact]:
    facts: set[Fact] = {(r["from"], r["to"], r["relationType"]) for r in reply["relations"]}
    for entity in reply["entities"]:
        facts |= {(entity["name"],), *((entity["name"], text) for text in entity["observations"])}
    return facts


def questions(name: str, folder: Path) -> Iterator[Question]:
    for line in (QUESTIONS / f"{name}.jsonl").read_text(encoding="utf-8").splitlines():
        asked = json.loads(line)
        path = folder / asked["file"]
        yield Question(
            _memory(path),
            path.is_dir(),
            asked["kind"],
            asked["question"],
            asked.get("keywords"),
            [_facts(item, path) for item in asked["expected"]],
            _facts(asked["outdated"], path) if "outdated" in asked else set(),
        )


@cache
def _memory(path: Path) -> memkit.Graph:
    with warnings.catch_warnings(action="ignore", category=memkit.MemkitWarning):
        return memkit.load(path)


@cache
def _rows(path: Path, frame: str) -> list[Any]:
    return list(getattr(_memory(path), frame).itertuples())


def _facts(item: Json, path: Path) -> set[Fact]:
    if "any" in item:
        return {fact for each in item["any"] for fact in _facts(each, path)}
    if "entity" in item:
        return {(_rows(path, "entities")[item["entity"]].name,)}
    if "relation" in item:
        link = _rows(path, "relations")[item["relation"]]
        return {(link.source, link.target, link.relation_type)}
    lines = _rows(path, "observations")
    if "row" in item:
        line = lines[item["row"]]
    else:
        line = [row for row in lines if row.file == item["note"] and row.line <= item["line"]][-1]
    return {(line.entity, line.text)}
