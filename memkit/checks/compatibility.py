"""What a release does with this file: fails on it, does not see records, or erases something.

The file is read again as the server would read it, and that is compared with what memkit read.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from memkit.checks.finding import REPAIR, Finding
from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import FormatError
from memkit.files.jsonl import salvage
from memkit.graph.graph import Graph
from memkit.graph.records import (
    ENTITY_KEYS,
    RELATION_KEYS,
    EntityFact,
    Fact,
    Json,
    ObservationFact,
    RelationFact,
    tally_by_kind,
)
from memkit.text.jsontext import SURROGATE, is_blank, to_json
from memkit.text.wording import count, listing
from memkit.tools.releases import MEASURED, Release, release_named

_KNOWN_KEYS = {"entity": ENTITY_KEYS, "relation": RELATION_KEYS}
# The `type` of each known marker, and the server that writes it.
_MARKERS = {"_aim": "mcp-knowledge-graph"}

_URGENT = "Before the server next writes, run memkit.repair, then memkit.save."
_KEEP = "If they matter, keep a copy, or serve the file with `memkit serve`, which keeps them."


def findings(graph: Graph, server: str | None) -> Iterator[Finding]:
    """Predict the named release's handling of the file, or that of the usual ones."""
    if server is not None:
        yield from _of_releases(graph, [server])
    elif elsewhere := _other_server(graph):
        yield elsewhere
    elif not graph.source.store:  # No release reads or writes a database.
        yield from _of_releases(graph, [MEASURED[-1], DEFAULT_RELEASE])


@dataclass
class _Reading:
    """A file's lines, by number, as the server's parser sorts them."""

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


def _of_releases(graph: Graph, versions: Sequence[str]) -> Iterator[Finding]:
    """Releases that do the same share a finding."""
    reading = None
    if graph.source.raw is not None and not graph.is_in_reference_format:
        reading = _read_as_server(graph.source.raw)
    affected: dict[Finding, list[str]] = {}
    for release in map(release_named, versions):
        for finding in _predictions(graph, reading, release):
            affected.setdefault(finding, []).append(release.version)
    for finding, those in affected.items():
        message = f"With {' or '.join(those)}, {finding.message}"
        yield finding._replace(subject=", ".join(those), message=message)


def _other_server(graph: Graph) -> Finding | None:
    """Recognise a file that another server keeps, by the marker that it writes."""
    for record in graph.foreign:
        if name := _MARKERS.get(str(record.fields.get("type"))):
            message = f"{name} wrote the marker here, so the reference server is not checked for."
            fix = "None needed. Before moving the file to the reference server, check with server=."
            return Finding("other-server", "info", record.line, name, message, fix)
    return None


def _predictions(graph: Graph, reading: _Reading | None, release: Release) -> Iterator[Finding]:
    if release.breaks_its_output_schema and graph.records():
        message = (
            "a client that validates replies fails every read that returns a record: replies have "
            "a `type` key, which the release's own schema forbids."
        )
        yield Finding("client-rejects", "error", None, "", message, "Upgrade the server.")
    if reading is not None:
        if reading.unparsed and not release.skips_bad_lines:
            message = f"every call fails: it cannot parse {_lines(reading.unparsed)}."
            yield Finding("server-fails", "error", reading.unparsed[0], "", message, REPAIR)
            return
        yield from _invalid_records(reading, release)
        yield from _lost_records(graph, reading, release)
    yield from _lost_extras(graph, reading, release)


def _invalid_records(reading: _Reading, release: Release) -> Iterator[Finding]:
    if release.skips_bad_lines:
        return
    lines = [n for n, r in reading.invalid.items() if release.validates or r["type"] == "entity"]
    if lines:
        what = "read_graph and some searches fail" if release.validates else "some searches fail"
        message = f"{what}: a field is missing or of the wrong type on {_lines(lines)}."
        yield Finding("server-fails", "error", lines[0], "", message, REPAIR)


def _lost_records(graph: Graph, reading: _Reading, release: Release) -> Iterator[Finding]:
    facts, seen = graph.facts(), reading.facts()
    # Records that make reads fail have a finding of their own.
    failing = set() if release.skips_bad_lines or not release.validates else set(reading.invalid)
    lines = {fact: record.line for fact, record in graph.records_by_fact().items()}
    if unseen := [fact for fact in facts if fact not in seen and lines[fact] not in failing]:
        message = f"the agent does not see {_tally(unseen)} as stored."
        yield Finding("server-ignores", "error", _first(lines, unseen), "", message, REPAIR)
    try:
        surviving = salvage(reading.rewritten(release)).facts()
    except FormatError:
        surviving = {}
    if erased := [fact for fact in facts if fact not in surviving]:
        message = f"the next write erases or garbles {_tally(erased)}."
        yield Finding("server-erases", "error", _first(lines, erased), "", message, _URGENT)
    notes = [note for note in graph.note_records if note.unread]
    if release.keeps_other_lines:
        # The lines stay, but bytes that are not UTF-8 are written back as U+FFFD.
        verb, unread = "garbles", [note.line or 0 for note in notes if SURROGATE.search(note.text)]
    else:
        verb, unread = "erases", [n.line or 0 for n in notes if n.line not in reading.invalid]
    if unread:
        message = f"the next write {verb} the unreadable text on {_lines(unread)}."
        yield Finding("server-erases", "warning", unread[0], "", message, _URGENT)


def _lost_extras(graph: Graph, reading: _Reading | None, release: Release) -> Iterator[Finding]:
    if graph.foreign and not release.keeps_other_lines:
        message = f"the next write erases {count(len(graph.foreign), 'foreign record')}."
        yield Finding("server-erases", "warning", graph.foreign[0].line, "", message, _KEEP)
    if reading is None:
        carriers = [(record.line, list(record.extra)) for record in graph.records() if record.extra]
    else:
        carriers = list(reading.extra_keys(release))
    if carriers and not release.keeps_extra_fields:
        keys = list(dict.fromkeys(key for _, extra in carriers for key in extra))
        message = (
            f"the next write erases the extra fields of {count(len(carriers), 'record')}: "
            f"{graph.quoted_listing(keys)}."
        )
        yield Finding("server-erases", "warning", carriers[0][0], "", message, _KEEP)


def _first(lines: dict[Fact, int | None], facts: Iterable[Fact]) -> int | None:
    return min(filter(None, map(lines.get, facts)), default=None)


def _tally(facts: Iterable[Fact]) -> str:
    return ", ".join(count(number, kind) for kind, number in tally_by_kind(facts).items())


def _lines(numbers: Sequence[int]) -> str:
    return f"{'line' if len(numbers) == 1 else 'lines'} {listing(list(map(str, numbers)))}"


def _read_as_server(data: bytes) -> _Reading:
    reading = _Reading()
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
