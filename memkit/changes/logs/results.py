"""Reading a logged result: how the call ended, and which facts it names.

Clients wrap a result in layers of their own, which come off first. It is a success only if it has
the shape of that tool's success in some release. Many logs have no error flag, so words tell an
error from a result that is merely unknown.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from memkit.graph.records import EntityFact, Fact, ObservationFact, RelationFact
from memkit.text.wording import arrow
from memkit.tools.dispatch import READERS

# What clients put around a result that the model reads.
_WRAPPING = re.compile(
    r"\AWall time: .*\nOutput:\s*|\A<untrusted_context>\s*|\s*</untrusted_context>\s*\Z"
)
# These count only in text that is not JSON, since a stored observation may contain any words.
_REPLACED = re.compile(
    r"(?:result|response) \(.*\) exceeds maximum allowed tokens"
    r"|<persisted-output>|<tool_output_masked>|\AOutput too large"
)
# Inside a text block, quotes and line breaks are escaped.
_START_OF_SUCCESS = re.compile(
    r"""
    (?: Total\ output\ lines:\ \d+ \s* )?
    (?: \[? \s* \{ \s* "type": \s* "text", \s* "text": \s* " )?   # a text block that was cut too
    (?: \{ (?:\s|\\n)* \\?" (?:entities|relations|results)        # a graph or a structured result
      | \[ (?:\s|\\n)* \{ (?:\s|\\n)* \\?"                        # a list of what was added
        (?: name|entityName|entityType|observations|from|to
          | type \\?": \s* \\?" (?:entity|relation) )
    ) \\?"
    """,
    re.VERBOSE,
)
_REFUSED = re.compile(
    r"\A(?!Entity).{0,40}\b"
    r"(?:user (?:doesn't want|rejected|denied|declined|cancell?ed|skipped|chose to skip"
    r"|did not (?:allow|approve))"
    r"|(?:rejected|denied|declined|cancell?ed|skipped|aborted|interrupted) by (?:the )?user"
    r"|requested permissions? to use|permission to use .* denied)",
    re.IGNORECASE,
)
_ERROR = re.compile(
    r"error|exception|\b(?:fail(?:ed|ure)|denied|refused|invalid|unexpected|unknown tool|unable"
    r"|cannot|could not|timed out|timeout|no such|connection closed|(?-i:E[A-Z]{3,}:)"
    r"|not (?:found|connected|available|iterable|a function|valid)|in JSON at)",
    re.IGNORECASE,
)
#: For each tool that adds: the key of its structured result, and the keys of each item.
ADDED = {
    "create_entities": ("entities", {"name"}),
    "create_relations": ("relations", {"from", "to", "relationType"}),
    "add_observations": ("results", {"entityName", "addedObservations"}),
}
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_DEEPEST_WRAPPING = 8


class LoggedResult(NamedTuple):
    #: ok, empty, error, refused, cut or unknown.
    outcome: str
    text: str = ""
    #: The JSON of a success, if it is whole.
    value: Any = None


def result_of(tool: str, content: object, *, is_error: bool = False) -> LoggedResult:
    text, says_error = _unwrapped(content)
    bare = _WRAPPING.sub("", text).strip()
    value, is_flagged = _leading_json(bare), is_error or says_error
    if not is_flagged and _is_success(tool, bare if value is None else value):
        return success(tool, text, value)
    if value is not None:
        return LoggedResult("error" if is_flagged or _reports_error(value) else "unknown", text)
    is_start = not is_flagged and _START_OF_SUCCESS.match(bare)
    if is_start or _REPLACED.search(bare):
        # A deletion succeeds in one sentence, which no client needs to shorten.
        return LoggedResult("unknown" if tool.startswith("delete") else "cut", text)
    if _REFUSED.match(bare):
        return LoggedResult("refused", text)
    return LoggedResult("error" if is_flagged or _ERROR.search(bare) else "unknown", text)


def success(tool: str, text: str, value: Any) -> LoggedResult:
    """A read that gives no record is empty, whatever else its reply says."""
    is_empty = tool in READERS and not (value["entities"] or value["relations"])
    return LoggedResult("empty" if is_empty else "ok", text, value)


def result_of_reply(tool: str, reply: dict[str, Any]) -> LoggedResult:
    """Read a JSON-RPC reply."""
    if "error" in reply:
        error = reply["error"]
        return LoggedResult(
            "error", str(error.get("message", "") if isinstance(error, dict) else error)
        )
    return result_of(tool, reply.get("result"))


def is_graph(value: object) -> bool:
    keys = ("entities", "relations")
    return isinstance(value, dict) and all(isinstance(value.get(key), list) for key in keys)


def names_in(tool: str, value: object) -> list[str] | None:
    """List the entities that a reading tool returned. None means that they are not known."""
    if tool not in READERS or not isinstance(value, dict) or not is_graph(value):
        return None
    names = (entity.get("name") for entity in value["entities"] if isinstance(entity, dict))
    return list(dict.fromkeys(name for name in names if isinstance(name, str)))


def facts_in_arguments(tool: str, arguments: Any) -> list[Fact]:
    """List the facts that a call asks to store, even if its arguments are malformed."""
    facts = _unchecked_facts(tool, arguments)
    return [fact for fact in facts if all(isinstance(part, str) for part in fact)]


def facts_in_result(tool: str, value: Any) -> list[Fact]:
    """List what a result says was returned or stored, whichever of its two bodies was logged."""
    if is_graph(value):
        return facts_in_arguments("create_entities", value) + facts_in_arguments(
            "create_relations", value
        )
    if tool == "add_observations":
        items = items_in(value, "results")
        value = [item | {"contents": item.get("addedObservations")} for item in items]
    return facts_in_arguments(tool, value)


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


def _is_success(tool: str, body: Any) -> bool:
    """Tell whether some release answers so, in its text or in its structured result."""
    if tool in READERS:
        return is_graph(body)
    if tool in ADDED:
        key, fields = ADDED[tool]
        if isinstance(body, dict) and body.keys() <= {key, "skipped", "advice"}:
            body = body.get(key)
        return isinstance(body, list) and all(
            isinstance(item, dict) and fields <= item.keys() for item in body
        )
    if isinstance(body, dict) and body.get("success") is True:
        body = body.get("message")
    things = re.escape(tool.removeprefix("delete_"))
    sentence = rf"{things.capitalize()} deleted successfully|Deleted \d+ of \d+ {things}\."
    return isinstance(body, str) and bool(re.match(sentence, body))


def _reports_error(value: object) -> bool:
    """Tell whether JSON is an error in one of the usual forms, including JSON-RPC's."""
    return isinstance(value, dict) and bool(
        value.get("error")
        or value.get("isError")
        or value.get("success") is False
        or "error" in (value.get("type"), value.get("status"))
        or {"code", "message"} <= value.keys()
    )


def _unwrapped(content: Any) -> tuple[str, bool]:
    """Return the innermost text, and whether any layer marks it as an error."""
    says_error = False
    for _ in range(_DEEPEST_WRAPPING):
        if isinstance(content, str):
            inner = _leading_json(_WRAPPING.sub("", content).strip(), also='"')
            if not (isinstance(inner, str) or _is_wrapper(inner)):
                break
            content = inner
        elif isinstance(content, list) and _is_wrapper(content):
            content = "\n".join(str(block.get("text", "")) for block in content if _is_text(block))
        elif _is_text(content):
            content = content.get("text", "")
        elif _is_reply(content):
            content = content["result"]
        elif _is_wrapper(content):
            says_error = says_error or bool(content.get("isError") or content.get("is_error"))
            structured = content.get("structuredContent") or content.get("structured_content")
            content = content["content"] or structured or ""
        else:
            break
    if content is None or isinstance(content, str):
        return content or "", says_error
    return json.dumps(content, ensure_ascii=False, separators=(",", ":")), says_error


def _is_text(block: object) -> bool:
    return isinstance(block, dict) and block.get("type") in _TEXT_BLOCKS


def _is_reply(value: object) -> bool:
    """Tell whether this is a JSON-RPC reply with a result. Its other keys may have been dropped."""
    return isinstance(value, dict) and value.keys() - {"jsonrpc", "id"} == {"result"}


def _is_wrapper(value: object) -> bool:
    if isinstance(value, list):
        return any(map(_is_text, value))
    return _is_text(value) or _is_reply(value) or (isinstance(value, dict) and "content" in value)


def _leading_json(text: str, also: str = "{") -> Any:
    """Parse the JSON that a text starts with, since a release may add a remark after it."""
    if not text.startswith(("{", "[", also)):
        return None
    try:
        return json.JSONDecoder().raw_decode(text)[0]
    except (ValueError, RecursionError):
        return None
