"""A model of how a release reads a file's bytes, and of what it would write back."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from memkit.graph.facts import EntityFact, Fact, ObservationFact, RelationFact
from memkit.graph.records import ENTITY_KEYS, RELATION_KEYS, Json
from memkit.text.jsontext import is_blank, to_json
from memkit.tools.releases import Release

_KNOWN_KEYS = {"entity": ENTITY_KEYS, "relation": RELATION_KEYS}


@dataclass
class Reading:
    #: Lines that are not JSON to the server.
    unparsed: list[int] = field(default_factory=list)
    #: Entities and relations that lack a field or have one of the wrong type.
    invalid: dict[int, Json] = field(default_factory=dict)
    valid: dict[int, Json] = field(default_factory=dict)
    #: The text of every line that is not blank.
    lines: dict[int, str] = field(default_factory=dict)

    def kept(self, release: Release) -> dict[int, Json]:
        records = self.valid if release.skips_bad_lines else self.valid | self.invalid
        return dict(sorted(records.items()))

    def extra_keys(self, release: Release) -> Iterator[tuple[int, list[str]]]:
        for line, record in self.kept(release).items():
            if extra := [key for key in record if key not in _KNOWN_KEYS[record["type"]]]:
                yield line, extra

    def facts(self) -> set[Fact]:
        facts: set[Fact] = set()
        for record in self.valid.values():
            if record["type"] == "entity":
                facts.add(EntityFact(record["name"]))
                facts.update(ObservationFact(record["name"], t) for t in record["observations"])
            else:
                facts.add(RelationFact(record["from"], record["to"], record["relationType"]))
        return facts

    def rewritten(self, release: Release) -> bytes:
        records = list(self.kept(release).values())
        if not release.keeps_extra_fields:
            records = [{key: r[key] for key in _KNOWN_KEYS[r["type"]] if key in r} for r in records]
        lines = [to_json(record) for record in sorted(records, key=lambda r: r["type"])]
        if release.keeps_other_lines:
            lines += [text for number, text in self.lines.items() if number not in self.valid]
        return "\n".join(lines).encode()


def read_as_server(data: bytes) -> Reading:
    reading = Reading()
    for number, line in enumerate(data.decode("utf-8", "replace").split("\n"), 1):
        if is_blank(line):
            continue
        reading.lines[number] = line
        try:
            record = _DECODER.decode(line)
        except (ValueError, RecursionError):
            record = None
        # `null` parses, but the server then throws on reading its type.
        if record is None:
            reading.unparsed.append(number)
        elif isinstance(record, dict) and record.get("type") in ("entity", "relation"):
            (reading.valid if _is_valid(record) else reading.invalid)[number] = record
    return reading


def _is_valid(record: Json) -> bool:
    if record["type"] == "relation":
        return all(isinstance(record.get(key), str) for key in RELATION_KEYS)
    texts = record.get("observations")
    return isinstance(texts, list) and all(
        isinstance(text, str) for text in (record.get("name"), record.get("entityType"), *texts)
    )


def _refuse(constant: str) -> Any:
    raise ValueError(f"{constant} is not JSON")


_DECODER = json.JSONDecoder(parse_constant=_refuse)
