"""Writing and reading the log of `memkit serve --log`, which docs/calls.md describes."""

import json
from datetime import timedelta

import msgspec

from memkit.changes.logs.collector import Collector
from memkit.changes.logs.file_states import Delta, FileChange
from memkit.changes.logs.logged_call import CallSummary, LoggedCall, time_in
from memkit.files.signatures import LOG_MARK
from memkit.graph.records import EntityFact, Json, ObservationFact, RelationFact
from memkit.text.wording import count

_VERSION = 2
# The log stores a fact as a list of its fields, so the list's length gives its kind.
_FACT_OF_LENGTH = {1: EntityFact, 2: ObservationFact, 3: RelationFact}


def record_of(call: LoggedCall, seconds: float, unlogged: int) -> Json:
    summary = call.summary()
    record = {
        LOG_MARK: _VERSION,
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
    optional = {"error": summary.error, "ranked": call.was_ranked, "unlogged": unlogged}
    record |= {key: value for key, value in optional.items() if value}
    if change := call.change:
        record |= {"file": change.file, "before": change.before, "after": change.after}
        deltas = {"found": change.found, "wrote": change.wrote}
        record |= {key: delta for key, delta in deltas.items() if delta is not None}
    return record


def change_in(record: Json) -> FileChange | None:
    """Return what a line says of the memory file. Raise ValueError if it is malformed."""
    if record.get(LOG_MARK) != _VERSION or "file" not in record:
        return None
    file = record["file"]
    digests = record.get("before", 0), record.get("after", 0)
    if not isinstance(file, str) or not all(isinstance(each, str | None) for each in digests):
        raise ValueError("The file or a digest is no text.")
    return FileChange(file, *digests, _delta(record.get("found")), _delta(record.get("wrote")))


def _delta(parts: object) -> Delta | None:
    if parts is None:
        return None
    if not isinstance(parts, list):
        raise ValueError("A delta is no list.")
    return [p if isinstance(p, str) else msgspec.convert(p, tuple[int, int]) for p in parts]


def is_start_of_log(data: bytes) -> bool:
    """Tell whether a file starts like this log. It may be empty, or its first line cut short."""
    mark, first = f'{{"{LOG_MARK}"'.encode(), data.lstrip().partition(b"\n")[0]
    return first.startswith(mark) or (mark.startswith(first) and first == data.strip())


def read_own_log(record: Json, calls: Collector) -> bool:
    if LOG_MARK not in record:
        return False
    if record[LOG_MARK] not in (1, _VERSION):
        calls.note("newer-log", "A later memkit wrote this line. Upgrade to read it.")
        return True
    hits, tokens = record["hits"], int(record["tokens"])
    names = None if hits is None else list(map(str, hits))
    skipped = record.get("skipped")
    facts = None if skipped is None else [_FACT_OF_LENGTH[len(f)](*map(str, f)) for f in skipped]
    summary = CallSummary(
        str(record["outcome"]), names, tokens, str(record.get("error", "")), facts
    )
    call = LoggedCall(str(record["tool"]), record["arguments"], time_in(record["time"]))
    call.conversation, call.recorded = str(record["conversation"]), summary
    call.was_ranked = bool(record.get("ranked"))
    call.release = str(record["release"]) if record.get("release") else None
    call.ended = call.time and call.time + timedelta(seconds=record.get("seconds", 0))
    call.change, call.place = change_in(record), (calls.file, calls.line or 0)
    if call.change and call.ended:
        # These lines were written in turn, so their order holds even if the clock was set back.
        call.ended = calls.last_end = max(call.ended, calls.last_end or call.ended)
    if unlogged := int(record.get("unlogged", 0)):
        calls.note("unlogged", f"The server could not log {count(unlogged, 'call')} before this.")
    calls.add_once(json.dumps(record), call)
    return True
