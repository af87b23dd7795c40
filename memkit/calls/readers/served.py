"""Writing and reading the log of `memkit serve --log`, which docs/calls.md describes."""

import json
from datetime import timedelta

from memkit.calls.collector import Collector
from memkit.calls.logged_call import LoggedCall, Summary, time_in
from memkit.graph.facts import EntityFact, ObservationFact, RelationFact
from memkit.graph.records import Json

_MARK, _VERSION = "memkitLog", 1
# The log stores a fact as a list of its fields, so the list's length gives its kind.
_FACT_OF_LENGTH = {1: EntityFact, 2: ObservationFact, 3: RelationFact}


def record_of(call: LoggedCall, seconds: float) -> Json:
    summary = call.summary()
    record = {
        _MARK: _VERSION,
        "time": call.time and call.time.isoformat(timespec="microseconds"),
        "conversation": call.conversation,
        "tool": call.tool,
        "arguments": call.arguments,
        "outcome": summary.outcome,
        "hits": summary.hits,
        "tokens": summary.tokens,
        "seconds": round(seconds, 6),
        "release": call.release,
    }
    if summary.skipped is not None:
        record["skipped"] = summary.skipped
    optional = {"error": summary.error, "ranked": call.was_ranked}
    return record | {key: value for key, value in optional.items() if value}


def is_start_of_log(data: bytes) -> bool:
    """Tell whether a file starts like this log. It may be empty, or its first line cut short."""
    mark, first = f'{{"{_MARK}"'.encode(), data.lstrip().partition(b"\n")[0]
    return first.startswith(mark) or (mark.startswith(first) and first == data.strip())


def read(record: Json, calls: Collector) -> bool:
    if _MARK not in record:
        return False
    if record[_MARK] != _VERSION:
        calls.note("newer-log", "A later memkit wrote this line. Upgrade to read it.")
        return True
    hits, tokens = record["hits"], int(record["tokens"])
    names = None if hits is None else list(map(str, hits))
    skipped = record.get("skipped")
    facts = None if skipped is None else [_FACT_OF_LENGTH[len(f)](*map(str, f)) for f in skipped]
    summary = Summary(str(record["outcome"]), names, tokens, str(record.get("error", "")), facts)
    call = LoggedCall(str(record["tool"]), record["arguments"], time_in(record["time"]))
    call.conversation, call.recorded = str(record["conversation"]), summary
    call.was_ranked = bool(record.get("ranked"))
    call.release = str(record["release"]) if record.get("release") else None
    call.ended = call.time and call.time + timedelta(seconds=record.get("seconds", 0))
    calls.add_once(json.dumps(record), call)
    return True
