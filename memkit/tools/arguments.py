"""Checking a call's arguments, with the words that the validating releases use.

A shape says what a value must be. It is `str`, `bool`, a list of one shape, a dict of shapes, or
one of the three classes below. The same shapes give the schemas in `tool_list.py`.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from memkit.errors import FormatError, ProtocolError, ToolError
from memkit.graph.records import Json, json_value
from memkit.text.jsontext import join_surrogates, to_json
from memkit.tools.releases import Release

INVALID_PARAMS, INTERNAL_ERROR = -32602, -32603
LARGEST_INTEGER = 2**53 - 1
#: A key, or a call's whole `arguments`, that was not sent. That is not the same as null.
ABSENT: Any = object()

ENTITY = {"name": str, "entityType": str, "observations": [str]}
RELATION = {"from": str, "to": str, "relationType": str}

_JAVASCRIPT_TYPES: list[tuple[Any, str]] = [
    (str, "string"),
    (bool, "boolean"),
    (int | float, "number"),
    (list | tuple, "array"),
    (Mapping, "object"),
    (type(None), "null"),
]

Path = tuple[str | int, ...]


@dataclass(frozen=True)
class Optional:
    """A key that may be left out."""

    shape: Any


@dataclass(frozen=True)
class Integer:
    """A whole number of at least `least`."""

    least: int


@dataclass(frozen=True)
class Bounded:
    """A string or a list whose length is limited."""

    shape: Any
    least: int | None = None
    most: int | None = None


def as_sent(arguments: object) -> Any:
    """Turn what a Python caller passes into what a client would send. Text is read as JSON."""
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            return json.loads(arguments.strip() or "{}")
    return ABSENT if arguments is None else arguments


def check_request(tool: str, arguments: object, release: Release) -> None:
    """Refuse `arguments` that are missing or are no object, before the tool is looked up."""
    if arguments is ABSENT:
        if not (release.validates or (release.reads_without_arguments and tool == "read_graph")):
            raise ProtocolError(f"No arguments provided for tool: {tool}", INTERNAL_ERROR)
        return
    if (received := _type_name(arguments)) == "object":
        return
    # The SDKs pass on their validator's report as it is.
    path = ["params", "arguments"]
    if release.validates:
        report = {"expected": "record", "code": "invalid_type", "path": path}
        report["message"] = f"Invalid input: expected record, received {received}"
    else:
        report = {"code": "invalid_type", "expected": "object", "received": received, "path": path}
        report["message"] = f"Expected object, received {received}"
    text = to_json([report], indent=True)
    if release.second_sdk:
        raise ProtocolError(f"Invalid tools/call request: {text}", INVALID_PARAMS)
    raise ProtocolError(text, INTERNAL_ERROR)


def checked(tool: str, arguments: object, shape: Json, release: Release) -> Json:
    """Return a private copy of the arguments as the release's code sees them, or raise."""
    checker = _Checker(keeps_unknown_keys=not release.validates)
    copy: Json = checker.visit({} if arguments is ABSENT else arguments, shape, ())
    if not checker.problems:
        return copy
    if release.second_sdk:
        prefix = "Input validation error: "
        text = ", ".join(f"{'.'.join(map(str, path))}: {words}" for path, words in checker.problems)
    else:
        prefix = (
            f"MCP error {INVALID_PARAMS}: Input validation error: " if release.validates else ""
        )
        text = "\n".join(f"{words} at {_bracketed(path)}" for path, words in checker.problems)
    raise ToolError(f"{prefix}Invalid arguments for tool {tool}: {text}")


class _Checker:
    def __init__(self, keeps_unknown_keys: bool) -> None:
        self.problems: list[tuple[Path, str]] = []
        self._keeps_unknown_keys = keeps_unknown_keys

    def visit(self, value: Any, shape: Any, path: Path) -> Any:
        if isinstance(shape, Optional):
            return None if value is ABSENT else self.visit(value, shape.shape, path)
        if isinstance(shape, Bounded):
            copy = self.visit(value, shape.shape, path)
            problems = _length_problems(value if copy is None else copy, shape)
            self.problems += [(path, words) for words in problems]
            return copy
        wanted = (
            "number" if isinstance(shape, Integer) else _type_name("" if shape is str else shape)
        )
        if (received := _type_name(value)) != wanted:
            self.problems.append((path, f"Invalid input: expected {wanted}, received {received}"))
            return None
        if isinstance(shape, Integer):
            self.problems += [(path, words) for words in _integer_problems(value, shape.least)]
            return None if self.problems else int(value)
        if shape is str:
            return join_surrogates(str.__str__(value))
        if isinstance(shape, list):
            return [self.visit(item, shape[0], (*path, i)) for i, item in enumerate(value)]
        return self._visit_object(value, shape, path)

    def _visit_object(self, value: Mapping[Any, Any], shape: Json, path: Path) -> Json:
        known = {
            k: self.visit(value.get(k, ABSENT), inner, (*path, k)) for k, inner in shape.items()
        }
        if not self._keeps_unknown_keys:
            return known
        try:
            return {
                str(key): known[key] if key in known else json_value(item, str(key))
                for key, item in value.items()
            }
        except FormatError as error:
            self.problems.append((path, str(error)))
            return known


def _length_problems(value: Any, bounds: Bounded) -> Iterator[str]:
    """The validator measures anything that has a length, even a value of the wrong type."""
    if isinstance(value, str):
        length, subject, unit = len(value), "string to have", " characters"
    elif isinstance(value, list | tuple):
        length, subject, unit = len(value), "array to have", " items"
    elif isinstance(value, Mapping) and _type_name(value.get("length")) == "number":
        length, subject, unit = value["length"], "unknown to be", ""
    else:
        return
    if bounds.most is not None and length > bounds.most:
        yield f"Too big: expected {subject} <={bounds.most}{unit}"
    if bounds.least is not None and length < bounds.least:
        yield f"Too small: expected {subject} >={bounds.least}{unit}"


def _integer_problems(value: float, least: int) -> Iterator[str]:
    if value % 1:
        yield "Invalid input: expected int, received number"
        return
    if value > LARGEST_INTEGER:
        yield f"Too big: expected int to be <={LARGEST_INTEGER}"
    if value < -LARGEST_INTEGER:
        yield f"Too small: expected int to be >=-{LARGEST_INTEGER}"
    if value < least:
        yield f"Too small: expected number to be >={least}"


def _bracketed(path: Path) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".") or "arguments"


def _type_name(value: object) -> str:
    if value is ABSENT:
        return "undefined"
    names = (name for kind, name in _JAVASCRIPT_TYPES if isinstance(value, kind))
    return next(names, type(value).__name__)
