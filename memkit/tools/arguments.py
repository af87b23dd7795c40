"""Checking a call's arguments, with the words that the validating releases use.

A shape is `str`, a list of one shape, or a dict of shapes.
"""

from collections.abc import Mapping
from typing import Any

from memkit.errors import FormatError
from memkit.graph.extras import json_value
from memkit.graph.records import Json
from memkit.text.jsontext import join_surrogates
from memkit.tools.releases import Release

ENTITY = {"name": str, "entityType": str, "observations": [str]}
RELATION = {"from": str, "to": str, "relationType": str}

_ABSENT = object()
_JAVASCRIPT_TYPES: list[tuple[Any, str]] = [
    (str, "string"),
    (bool, "boolean"),
    (int | float, "number"),
    (list | tuple, "array"),
    (Mapping, "object"),
    (type(None), "null"),
]


def checked(arguments: object, shape: Json, release: Release) -> tuple[Json, list[str]]:
    """A private copy of the arguments as the release's code sees them, and what is wrong."""
    problems: list[str] = []

    def visit(value: Any, expected: Any, path: str) -> Any:
        wanted = "string" if expected is str else _type_name(expected)
        if _type_name(value) != wanted:
            problems.append(
                f"Invalid input: expected {wanted}, received {_type_name(value)}"
                + (f" at {path}" if path else "")
            )
            return None
        if expected is str:
            return join_surrogates(str.__str__(value))
        if isinstance(expected, list):
            return [visit(item, expected[0], f"{path}[{i}]") for i, item in enumerate(value)]
        known = {
            key: visit(value.get(key, _ABSENT), inner, f"{path}.{key}" if path else key)
            for key, inner in expected.items()
        }
        if release.validates:
            return known
        try:
            return {
                str(key): known[key] if key in known else json_value(item, f"{path}.{key}")
                for key, item in value.items()
            }
        except FormatError as error:
            problems.append(str(error))
            return None

    copy = visit(arguments, shape, "")
    limit = release.max_query_length
    if not problems and limit and "query" in shape and _utf16_length(copy["query"]) > limit:
        problems.append(f"Too big: expected string to have <={limit} characters at query")
    return copy, problems


def _type_name(value: object) -> str:
    if value is _ABSENT:
        return "undefined"
    names = (name for kind, name in _JAVASCRIPT_TYPES if isinstance(value, kind))
    return next(names, type(value).__name__)


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
