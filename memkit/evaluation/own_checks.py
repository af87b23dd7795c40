"""A user's own checks, and the calls of any record in the published schema.

Both become a list of `OwnCheck`, which run in order on one new memory.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import msgspec

from memkit.errors import FormatError, ServerError, UsageError
from memkit.evaluation import published, responses
from memkit.evaluation.report import Report
from memkit.evaluation.sandbox import ForeignMemoryError, Sandbox
from memkit.files.field_names import FIELDS, plain
from memkit.graph.records import Json
from memkit.live.client import Connection
from memkit.paths import DEFAULT_LIMITS, PathLike, as_path, read_file, read_if_present, shown
from memkit.text.jsontext import to_json
from memkit.text.wording import quoted, shorten
from memkit.tools.dispatch import READERS

Checks = Iterable[Mapping[str, Any]] | Mapping[str, Any] | Report | PathLike
#: An outcome, and a reason if the reply alone does not show it.
_Judgement = tuple[str, str]

_TRANSCRIPT = re.compile(
    r"(?s)(?:JSON-RPC/tool result|(?P<refusal>Tool result isError=true|JSON-RPC error -?\d+)):"
    r" ?(?P<text>.*)"
)
_RESTART = re.compile(r"(?i)restart|start another")
_CORE = [tier for field in responses.CORE_FIELDS for tier in FIELDS[field]]
_FILE_READ = re.compile(r"(?i)read\b.*MEMORY_FILE_PATH")


class _Own(msgspec.Struct, forbid_unknown_fields=True):
    tool: str
    name: str = ""
    arguments: Json = {}
    expect: Any = None
    forbid: str | None = None
    error: bool | None = None
    restart: bool = False

    @property
    def leaves_refusal_open(self) -> bool:
        """A function sees refusals too, unless the check says which it wants."""
        return callable(self.expect) and self.error is None


class OwnCheck(NamedTuple):
    id: str
    name: str
    method: Json
    expected: str
    #: One of the user's checks, or else what a record says that it observed, and its outcome.
    own: _Own | None = None
    recorded: str = ""
    outcome: str = ""

    @property
    def call(self) -> Json | None:
        params = self.method.get("params")
        is_call = self.method.get("method") == "tools/call" and isinstance(params, dict)
        return params if is_call and isinstance(self.method["params"].get("name"), str) else None

    def written(self, outcome: str, observed: str) -> Json:
        """Give the check as a record holds it."""
        method = self.method if self.own else self.method | {"recorded": self.recorded}
        return {
            "id": self.id,
            "name": self.name,
            "method": to_json(method),
            "expected": self.expected,
            "observed": observed,
            "outcome": outcome,
        }


def read_checks(checks: Checks) -> list[OwnCheck]:
    given: Any = _decoded(checks) if isinstance(checks, str | os.PathLike) else checks
    if isinstance(given, Mapping):
        given = [given] if "tool" in given else Report(given)
    if isinstance(given, Report):
        steps = list(map(_recorded_step, given.to_dict()["evaluation"]["checks"]))
    elif isinstance(given, Iterable):
        steps = [_own_step(number, check) for number, check in enumerate(given, 1)]
    else:
        raise UsageError(f"checks is a list of dicts or a record, not {shorten(repr(given))}.")
    if not steps:
        raise UsageError("There are no checks. Give at least one.")
    ids = [step.id for step in steps]
    if twice := [id_ for id_ in ids if ids.count(id_) > 1]:
        raise UsageError(f"Two checks are named {quoted(twice[0])}. Rename one.")
    return steps


def are_published(steps: Sequence[OwnCheck]) -> bool:
    """Say whether these are the eleven published calls, for which memkit has its own judges."""
    return [(step.id, step.call) for step in steps if not step.own] == [
        (check.id, {"name": check.tool, "arguments": check.arguments} if check.tool else None)
        for check in published.checks().values()
    ]


def held_to_record(step: OwnCheck, check: Json) -> Json:
    """Hold the result of a published check to a record that observed something else."""
    if step.recorded == published.checks()[step.id].recorded:
        return check
    is_comparable = step.call and step.outcome == check["outcome"] == "pass"
    differs = is_comparable and _against_record(step, check["observed"])[0] == "fail"
    return step.written("fail" if differs else check["outcome"], check["observed"])


def perform(steps: Sequence[OwnCheck], box: Sandbox) -> list[Json]:
    """Run the steps in order, and give each as a record holds it."""
    try:
        box.require_empty(server := box.start())
    except ForeignMemoryError as error:
        return [step.written("skipped", f"Not run: {error}") for step in steps]
    except ServerError as error:
        rest = (step.written("skipped", "Not run: the server did not start.") for step in steps[1:])
        return [steps[0].written("error", str(error)), *rest]
    checks: list[Json] = []
    unwritten = None
    for step in steps:
        if reason := unwritten or _why_not(step):
            checks.append(step.written("skipped", f"Not run: {reason}"))
            continue
        try:
            if "sequence" in step.method:
                server.close()
                server = box.start()
            outcome, observed = _attempt(step, server, box.hide)
            checks.append(step.written(outcome, observed))
            if observed.startswith("Not run") and step.call and step.call["name"] in _writers():
                unwritten = f"it may depend on the write in {step.id}, which was not made."
        except ServerError as error:
            checks.append(step.written("error", str(error)))
            reason = f"Not run: the server failed in {step.id}."
            return checks + [rest.written("skipped", reason) for rest in steps[len(checks) :]]
    return checks


def _decoded(source: PathLike) -> Any:
    path = as_path(source)
    try:
        return json.loads(read_file(path, DEFAULT_LIMITS))
    except ValueError as error:
        raise FormatError(
            f"{shown(path)} is not JSON: {error}. It should hold a list of checks, or a record."
        ) from None


def _own_step(number: int, given: object) -> OwnCheck:
    try:
        check = msgspec.convert(given, _Own)
        json.dumps([check.arguments, None if callable(check.expect) else check.expect])
    except (msgspec.ValidationError, TypeError) as error:
        raise UsageError(
            f"Check {number}: {shorten(str(error), 200)}. A check is a dict of plain data with "
            "tool, and any of name, arguments, expect, forbid, error and restart."
        ) from None
    expect = check.expect
    if expect in ("", {}) or not (callable(expect) or isinstance(expect, str | dict | list | None)):
        raise UsageError(
            f"Check {number} expects {shorten(repr(expect))}. Give some text, a dict or a list "
            "that the reply holds, or a function of the reply."
        )
    method = {"method": "tools/call", "params": {"name": check.tool, "arguments": check.arguments}}
    if check.restart:
        method["sequence"] = "Restart the server, then call."
    name = check.name or f"{number}-{check.tool}"
    return OwnCheck(name, name, method, _expectation(check), check)


def _expectation(check: _Own) -> str:
    sentences = []
    if not check.leaves_refusal_open:
        sentences.append("The call is refused." if check.error else "The call succeeds.")
    if callable(check.expect):
        function = getattr(check.expect, "__name__", type(check.expect).__name__)
        sentences.append(f"The function {function} accepts the reply.")
    elif check.expect is not None:
        sentences.append(f"The reply holds {to_json(check.expect)}.")
    if check.forbid is not None:
        sentences.append(f"The reply does not hold {to_json(check.forbid)}.")
    return " ".join(sentences)


def _recorded_step(check: Json) -> OwnCheck:
    method = check.get("method")
    parsed = responses.leading_json(method) if isinstance(method, str) else method
    return OwnCheck(
        check["id"],
        str(check.get("name", check["id"])),
        parsed if isinstance(parsed, dict) else {"operation": method},
        check["expected"],
        recorded=check["observed"],
        outcome=check["outcome"],
    )


def _writers() -> set[str]:
    return set(published.tool_names()).difference(READERS)


def _why_not(step: OwnCheck) -> str | None:
    if step.outcome == "skipped":
        return "the record skipped it too."
    if "sequence" in step.method and not _RESTART.search(str(step.method["sequence"])):
        return "its sequence is no restart, which is the only one that memkit can repeat."
    is_known = step.call or step.method.get("method") in ("initialize", "tools/list")
    if not (is_known or _FILE_READ.match(str(step.method.get("operation")))):
        return "its method is no call that memkit can repeat. Later replies may differ for that."
    return None


def _attempt(step: OwnCheck, server: Connection, hide: Callable[[str], str]) -> tuple[str, str]:
    """Give a step's outcome, and what it observed."""
    if step.method.get("method") == "initialize":
        is_whole = server.info.get("protocolVersion") and server.info.get("serverInfo")
        return "pass" if is_whole else "fail", responses.handshake_transcript(server.info)
    tools = list(responses.tool_schemas(server.request("tools/list", {})))
    if step.call:
        tool = step.call["name"]
        # A refusal by a server that lacks one of the nine tools says nothing of the arguments.
        wants_refusal = step.own.error if step.own else _is_refusal(step.recorded)
        if tools and tool not in tools and (tool in published.tool_names() or not wants_refusal):
            return "skipped", f"Not run: the server has no tool {quoted(tool)}."
        reply = server.request("tools/call", step.call)
        observed = responses.transcript(reply)
        if step.own:
            outcome, why = _judged(step.own, reply)
        else:
            outcome, why = _against_record(step, observed, hide)
    elif step.method.get("method") == "tools/list":
        observed = responses.tools_transcript(tools)
        names = re.findall(r"[\w-]+", step.recorded.partition("names=")[2])
        outcome, why = _verdict(set(names) <= set(tools) if names else None, step)
    else:
        body = (read_if_present(server.path) or b"").decode("utf-8", "replace")
        observed = responses.file_transcript(body)
        outcome, why = _verdict(True, step)
        if observed != step.recorded:
            outcome, why = "skipped", "Not judged: a server may keep its memory in another form."
    return outcome, f"{why}\n{observed}" if why else observed


def _judged(check: _Own, reply: Json) -> _Judgement:
    text = "\n".join(responses.text_blocks(reply)) or reply.get("error", {}).get("message", "")
    values = [*map(responses.leading_json, responses.text_blocks(reply))]
    values.append(reply.get("result", {}).get("structuredContent"))
    mentions = partial(_mentions, [text, values])
    if not check.leaves_refusal_open and responses.failed(reply) != bool(check.error):
        return "fail", ""
    if check.forbid is not None and mentions(check.forbid):
        return "fail", ""
    if callable(check.expect):
        return _asked(check.expect, reply)
    if isinstance(check.expect, dict | list):
        if all(value is None for value in values):
            return "skipped", "Not judged: the reply holds no JSON. Expect a text instead."
        return "pass" if any(_holds(value, check.expect) for value in values) else "fail", ""
    return "pass" if check.expect is None or mentions(check.expect) else "fail", ""


def _asked(function: Callable[[Json], object], reply: Json) -> _Judgement:
    try:
        answer = function(reply)
        if answer is None or hasattr(answer, "__await__"):
            return "error", f"The check's function gave {shorten(repr(answer))}, not True or False."
        return "pass" if answer else "fail", ""
    except Exception as error:
        return "error", f"The check's function raised {shorten(repr(error), 300)}."


def _against_record(step: OwnCheck, observed: str, hide: Callable[[str], str] = str) -> _Judgement:
    """Replies agree if both refuse, or hold the same data in any order, or the same text."""
    # A record's replies may have been masked, so both are compared in that form.
    old, new = (_TRANSCRIPT.fullmatch(hide(reply)) for reply in (step.recorded, observed))
    if not (old and new):
        return _verdict(None, step)
    if old["refusal"] or new["refusal"]:
        return _verdict(bool(old["refusal"] and new["refusal"]), step)
    if (data := responses.leading_json(old["text"])) is None:
        return _verdict(old["text"].strip() == new["text"].strip(), step)
    return _verdict(
        _holds(responses.leading_json(new["text"]), _lasting(data), whole_lists=True), step
    )


def _lasting(data: Any) -> Any:
    """Drop a server's own fields of entities and relations, since times and ids never recur."""
    if isinstance(data, list):
        return list(map(_lasting, data))
    if not isinstance(data, dict):
        return data
    is_record = data.keys() >= {"name", "observations"} or "relationType" in data
    if is_record:
        return {key: data[key] for key in data if any(plain(key) in tier for tier in _CORE)}
    return {key: _lasting(value) for key, value in data.items()}


def _verdict(agrees: bool | None, step: OwnCheck) -> _Judgement:
    if agrees is None:
        return "skipped", "Not judged: the record describes the reply, and does not quote it."
    if step.outcome == "pass":
        return "pass" if agrees else "fail", ""
    if agrees:
        return "fail", ""
    return "skipped", "Not judged: the record's reply did not pass, and this one is another."


def _is_refusal(transcript: str) -> bool:
    return bool((match := _TRANSCRIPT.match(transcript)) and match["refusal"])


def _mentions(value: Any, text: str) -> bool:
    """Look in decoded strings too, since JSON escapes quotes and may escape accents."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return any(_mentions(item, text) for item in items)
    return isinstance(value, str) and text in value


def _holds(value: Any, part: Any, whole_lists: bool = False) -> bool:
    """Say whether `value` has all of `part`. An empty list stands only for an empty list."""
    holds = partial(_holds, whole_lists=whole_lists)
    if isinstance(part, dict):
        return isinstance(value, dict) and all(
            key in value and holds(value[key], item) for key, item in part.items()
        )
    if not isinstance(part, list):
        return bool(value == part) and isinstance(value, bool) == isinstance(part, bool)
    if not isinstance(value, list) or ((whole_lists or not part) and len(value) != len(part)):
        return False
    from scipy.optimize import linear_sum_assignment

    # Each wanted item needs an item of its own.
    fits = [[holds(item, wanted) for item in value] for wanted in part]
    pairs = zip(*linear_sum_assignment(fits, maximize=True), strict=True) if part else []
    return sum(fits[row][column] for row, column in pairs) == len(part)
