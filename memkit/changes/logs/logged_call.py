"""One logged call to a memory tool: how it ended, and the facts in its arguments and result."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from memkit.changes.logs.file_states import FileChange
from memkit.changes.logs.results import ADDED, LoggedResult, is_graph, names_in
from memkit.graph.records import EntityFact, Fact, ObservationFact, RelationFact
from memkit.text.tokens import count_tokens
from memkit.text.wording import arrow


class CallSummary(NamedTuple):
    """How a call ended. memkit's own log stores this in place of the result."""

    outcome: str
    hits: list[str] | None
    tokens: int | None
    #: The message of a failure.
    error: str = ""
    #: What a write left out because it was stored already. None means that the log does not say.
    skipped: list[Fact] | None = None

    @property
    def succeeded(self) -> bool:
        """Whether the log shows that the server carried the call out."""
        return self.outcome in ("ok", "empty", "cut")


@dataclass
class LoggedCall:
    tool: str
    arguments: Any
    time: datetime | None = None
    conversation: str = ""
    #: The name that the user gave the server in the client, if the log has it.
    server_name: str = ""
    #: The result as the server sent it, and as the model got it. A log may have either or both.
    sent: LoggedResult | None = None
    shown: LoggedResult | None = None
    recorded: CallSummary | None = None
    #: The log says that memkit's ranked search answered.
    was_ranked: bool = False
    #: The release that answered, and when it did, if the log says.
    release: str | None = None
    ended: datetime | None = None
    #: What memkit's own log says of the memory file, and the log and line that say it.
    change: FileChange | None = None
    place: tuple[str, int] | None = None

    @property
    def value(self) -> Any:
        """The result as plain data, if the log has it whole."""
        return next((r.value for r in (self.sent, self.shown) if r and r.value is not None), None)

    @property
    def is_ranked(self) -> bool:
        """Whether the log or the reply shows memkit's ranked search, which no release models."""
        if self.was_ranked:
            return True
        if self.tool != "search_nodes" or not isinstance(reply := self.value, dict):
            return False
        # A release counts observations only if it was asked to limit them.
        is_limited = isinstance(self.arguments, dict) and "observationLimit" in self.arguments
        is_counted = any("observationCount" in item for item in items_in(reply, "entities"))
        has_own_keys = bool(reply.keys() & {"more", "unknownWords", "note"})
        return has_own_keys or (is_counted and not is_limited)

    def summary(self) -> CallSummary:
        if self.recorded:
            return self.recorded
        result, shown = self.sent or self.shown, self.shown or self.sent
        if result is None or shown is None:
            return CallSummary("unknown", None, None)
        is_shortened = shown.outcome == "cut" and result.outcome in ("ok", "empty")
        is_refused = shown.outcome == "refused" and result.outcome not in ("ok", "empty")
        outcome = shown.outcome if is_shortened or is_refused else result.outcome
        return CallSummary(
            outcome,
            names_in(self.tool, self.value),
            count_tokens(shown.text),
            result.text if outcome == "error" else "",
            facts_skipped(self.tool, self.arguments, self.value),
        )


def arguments_in(given: object) -> Any:
    """Arguments may be logged as JSON text. Text that is not JSON stays as it is."""
    if given is None or (isinstance(given, str) and not given.strip()):
        return {}
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):
            return json.loads(given)
    return given


def time_in(given: object) -> datetime | None:
    """Read ISO 8601, or milliseconds since 1970."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(given, int | float):
            return datetime.fromtimestamp(given / 1000, UTC)
        if isinstance(given, str):
            time = datetime.fromisoformat(given)
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def facts_asked(tool: str, arguments: Any) -> list[Fact]:
    """List the facts that a call asks to store, even if its arguments are malformed."""
    facts = _unchecked_facts(tool, arguments)
    return list(dict.fromkeys(f for f in facts if all(isinstance(part, str) for part in f)))


def facts_in_result(tool: str, value: Any) -> list[Fact]:
    """List what a result says was returned or stored, whichever of its two bodies was logged."""
    if is_graph(value):
        return facts_asked("create_entities", value) + facts_asked("create_relations", value)
    if tool == "add_observations":
        items = items_in(value, "results")
        value = [item | {"contents": item.get("addedObservations")} for item in items]
    return facts_asked(tool, value)


def facts_skipped(tool: str, arguments: Any, value: Any) -> list[Fact] | None:
    """List what a write asked for and its result lacks. For an entity, that is its name alone."""
    if tool not in ADDED or value is None:
        return None
    stored = set(facts_in_result(tool, value))
    skipped = [fact for fact in facts_asked(tool, arguments) if fact not in stored]
    return entities_among(skipped) if tool == "create_entities" else skipped


def entities_among(facts: list[Fact]) -> list[Fact]:
    return [fact for fact in facts if isinstance(fact, EntityFact)]


def text_of(fact: Fact) -> str | None:
    """Return an observation's text or a relation's arrow. An entity has only its name."""
    if isinstance(fact, RelationFact):
        return arrow(fact.source, fact.relation_type, fact.target)
    return fact.text if isinstance(fact, ObservationFact) else None


def items_in(value: Any, key: str) -> list[Any]:
    """List the objects under a key. A result may also be that list alone."""
    items = value.get(key) if isinstance(value, dict) else value
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _unchecked_facts(tool: str, arguments: Any) -> Iterator[Fact]:
    """Yield facts whose fields are as the caller sent them, and so may not be strings."""

    def observations(name: str, given: Any) -> list[Fact]:
        texts = given if isinstance(given, list) else [given]
        return [ObservationFact(name, text) for text in texts]

    if tool == "create_entities":
        for item in items_in(arguments, "entities"):
            yield EntityFact(item.get("name"))
            yield from observations(item.get("name"), item.get("observations"))
    elif tool == "add_observations":
        for item in items_in(arguments, "observations"):
            given = item.get("contents", item.get("observations"))
            yield from observations(item.get("entityName"), given)
    elif tool == "create_relations":
        for item in items_in(arguments, "relations"):
            yield RelationFact(item.get("from"), item.get("to"), item.get("relationType"))
