"""The YAML at the top of a note."""

import json
import re
from typing import Any, NamedTuple

import yaml

from memkit.graph.records import Json

_FENCED = re.compile(r"---[ \t]*\n((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_STARTS_WITH_A_KEY = re.compile(r"(?:[ \t]*(?:#.*)?\n)*(?:[\w\"'{][^\n:]*:(?:\s|\Z)|\Z)")
# Anything else stays text: YAML's own rules would read `no` as false, and 1.10 as 1.1.
_SAME_IN_JSON = re.compile(r"true|false|null|0|-?[1-9][0-9]{0,14}")
_NAMING_LINE = re.compile(r"^(?:(name|title|permalink)| *(type)): +(.+)", re.MULTILINE)


class FrontMatter(NamedTuple):
    fields: Json
    #: How many of the note's lines it takes, with its fences.
    length: int = 0
    #: The line of each key at the top level.
    key_lines: dict[str, int] = {}  # noqa: RUF012
    #: Text that is in no field, by line: lines with a comment, or all of it if it is not YAML.
    leftovers: dict[int, str] = {}  # noqa: RUF012
    #: Where and why it could not be read.
    problem: tuple[int, str] | None = None


class _Refused(yaml.MarkedYAMLError):
    """Valid YAML that cannot become fields safely, or without loss."""


def front_matter(text: str, depth: int) -> FrontMatter:
    fenced = _FENCED.match(text)
    # A note may also open with a horizontal rule.
    if not fenced or not _STARTS_WITH_A_KEY.match(source := fenced[1]):
        return FrontMatter({})
    length = source.count("\n") + 2
    seen: dict[int, yaml.Node] = {}
    try:
        # Composing builds no object that a tag names, and expands no alias.
        root = yaml.compose(source, yaml.BaseLoader)
        fields = _value(root, seen, depth) if root else {}
        if not isinstance(fields, dict):
            raise _Refused(problem="it is not a set of keys and values")
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        why = getattr(error, "problem", None) or "it is not valid YAML"
        # One stray colon is the usual cause, and links to the note's name should survive it.
        names = {m[1] or m[2]: m[3].strip(" \"'") for m in _NAMING_LINE.finditer(source)}
        return FrontMatter(
            names, length, {}, {2: source.strip()}, (mark.line + 2 if mark else 2, why)
        )
    key_lines = {key.value: key.start_mark.line + 2 for key, _ in root.value} if root else {}
    return FrontMatter(fields, length, key_lines, _commented_lines(source, list(seen.values())))


def _value(node: yaml.Node, seen: dict[int, yaml.Node], depth: int) -> Any:
    if id(node) in seen:
        raise _Refused(problem="memkit does not expand aliases", problem_mark=node.start_mark)
    if depth < 0:
        raise _Refused(problem="it is nested too deeply", problem_mark=node.start_mark)
    seen[id(node)] = node
    if isinstance(node, yaml.ScalarNode):
        is_typed = not node.style and _SAME_IN_JSON.fullmatch(node.value)
        return json.loads(node.value) if is_typed else node.value
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, seen, depth - 1) for item in node.value]
    fields = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode) or key.value in fields:
            raise _Refused(problem="a key is repeated, or is not text", problem_mark=key.start_mark)
        _value(key, seen, depth)
        fields[key.value] = _value(value, seen, depth - 1)
    return fields


def _commented_lines(source: str, nodes: list[yaml.Node]) -> dict[int, str]:
    """In `description: Fixes bug #12 for good`, YAML takes the last words for a comment."""
    if "#" not in source:
        return {}
    outside = list(source)
    for node in nodes:
        if isinstance(node, yaml.ScalarNode):
            for index in range(node.start_mark.index, node.end_mark.index):
                outside[index] = "\n" if source[index] == "\n" else " "
    pairs = zip(source.split("\n"), "".join(outside).split("\n"), strict=True)
    return {number: line.strip() for number, (line, rest) in enumerate(pairs, 2) if "#" in rest}
