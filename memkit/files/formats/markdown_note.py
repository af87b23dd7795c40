"""One Markdown note as a name, a type, fields, observations and links.

`front_matter` reads the YAML at the top, `blocks` splits the rest, and `parsed_note` joins the two.
An observation is a slice of the note's lines and never rendered text, so no text can go missing.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest
from pathlib import PurePosixPath
from textwrap import dedent
from typing import Any, NamedTuple

import yaml
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from memkit.files.dialects import as_extra
from memkit.graph.agents import Agent
from memkit.graph.records import DETAILS, ENTITY_KEYS, Json
from memkit.graph.source import HEADING_MARK, INDEX_TYPE, UNTYPED
from memkit.text.dates import date_in_fields, date_in_text

_FENCED = re.compile(r"---[ \t]*\n((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_STARTS_WITH_A_KEY = re.compile(r"(?:[ \t]*(?:#.*)?\n)*(?:[\w\"'{][^\n:]*:(?:\s|\Z)|\Z)")
# Anything else stays text: YAML's own rules would read `no` as false, and 1.10 as 1.1.
_SAME_IN_JSON = re.compile(r"true|false|null|0|-?[1-9][0-9]{0,14}")
_NAMING_LINE = re.compile(r"^(?:(name|title|permalink)| *(type)): +(.+)", re.MULTILINE)

_WIKI_LINK = re.compile(r"\[\[([^\[\]\n]+)\]\]")
_CONFLICT_MARKER = re.compile(r"(?:<{7}|>{7}) [^<>]|\|{7}(?: |$)|={7}$")
_BULLET = re.compile(r" *[-+*](?:[ \t]+|$)", re.MULTILINE)
_KINDS = {
    "heading_open": "heading",
    "list_item_open": "item",
    "paragraph_open": "paragraph",
    "hr": "rule",
}

# basic-memory's `works_at [[Mill]] (since May)` and `"based on" [[Interview]]`.
_TYPED_LINK = re.compile(
    r"""(?:(?P<word>[^\W\d][\w-]*)|(?P<quote>["'])(?P<words>[^"'\n]+)(?P=quote)) +"""
    r"\[\[(?P<target>[^\[\]\n]+)\]\](?P<context> +\(.*\))?"
)
# These headings say only what kind of line follows.
_STRUCTURAL = {"Observations", "Relations"}
# A longer heading is said once, and not in front of every line.
_LONGEST_HEADING = 200
_LEAD_IN_LEVEL = 7
#: Keys of front matter that cannot be extra fields under their own names.
RESERVED = {*ENTITY_KEYS, DETAILS}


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


class NoteLink(NamedTuple):
    #: What is between a wiki link's brackets, or an ordinary link's address.
    target: str
    line: int
    is_wiki: bool = True
    relation_type: str = UNTYPED
    #: Whether the relation leads from the target to the note.
    is_incoming: bool = False


class NoteBlock(NamedTuple):
    #: "heading", "item", "paragraph", "rule", or "other" for code, tables, quotations and HTML.
    kind: str
    text: str
    line: int
    links: list[NoteLink]
    #: A heading's level.
    level: int = 0


class Observation(NamedTuple):
    text: str
    line: int
    details: Json
    #: How many of its first characters are the headings above it.
    section: int = 0


@dataclass
class ParsedNote:
    file: str
    name: str
    #: None for a note that an export wrote for a name that no entity has.
    entity_type: str | None
    fields: Json
    observations: list[Observation] = field(default_factory=list)
    links: list[NoteLink] = field(default_factory=list)
    #: Whether its front matter shows that it belongs to a memory.
    is_marked: bool = True
    is_exported: bool = False


def front_matter(text: str, depth: int) -> FrontMatter:
    """Read the YAML at the top of a note. What cannot become fields is kept as text."""
    fenced = _FENCED.match(text)
    # A note may also open with a horizontal rule.
    if not fenced or not _STARTS_WITH_A_KEY.match(source := fenced[1]):
        return FrontMatter({})
    length = source.count("\n") + 2
    seen: dict[int, yaml.Node] = {}
    try:
        # Composing builds no object that a tag names, and expands no alias.
        root = yaml.compose(source, yaml.BaseLoader)
        fields = _yaml_value(root, seen, depth) if root else {}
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


def blocks(lines: list[str], skipped: int) -> list[NoteBlock]:
    """Split the lines after the first `skipped`. A list item includes what is nested in it."""
    env: dict[str, Any] = {}
    found: list[NoteBlock] = []
    done = skipped
    tokens = _BLOCKS.parse("\n" * skipped + "\n".join(lines[skipped:]), env)
    for index, token in enumerate(tokens):
        # An item stands one level down, inside its list.
        is_outermost = token.level == (1 if token.type == "list_item_open" else 0)
        if token.map and is_outermost and not token.type.endswith("list_open"):
            start, end = token.map
            found += _untokenised(lines, done, start)
            done = end
            kind = _KINDS.get(token.type, "other")
            if kind == "heading":
                found.append(
                    NoteBlock(kind, tokens[index + 1].content, start + 1, [], int(token.tag[1]))
                )
            else:
                found.append(NoteBlock(kind, _block_text(lines[start:end], kind), start + 1, []))
        if token.type in ("inline", "html_block") and "[" in token.content:
            found[-1].links.extend(_links_in(token, env))
    return [*found, *_untokenised(lines, done, len(lines))]


def entries(lines: list[str], separator: str) -> list[NoteBlock]:
    """Split a note whose entries stand between lines that have only the separator."""
    ends = [index for index, line in enumerate(lines) if line.strip() == separator]
    found = []
    for before, end in pairwise([-1, *ends, len(lines)]):
        if filled := [index for index in range(before + 1, end) if lines[index].strip()]:
            text = "\n".join(lines[filled[0] : end]).strip()
            found.append(NoteBlock("paragraph", text, filled[0] + 1, []))
    return found


def conflicts(lines: list[str], body: list[NoteBlock]) -> list[list[int]]:
    """List the lines of each unresolved merge's markers. One in a code block is an example."""
    fenced = [lines_of(block) for block in body if block.text.startswith(("```", "~~~"))]
    found: list[list[int]] = []
    is_open = False
    for number, line in enumerate(lines, 1):
        if not _CONFLICT_MARKER.match(line):
            continue
        if is_open:
            found[-1].append(number)
            is_open = line[0] != ">"
        # A row of equals signs alone may underline a title.
        elif line[0] in "<>" and not any(number in block for block in fenced):
            found.append([number])
            is_open = line[0] == "<"
    return found


def lines_of(block: NoteBlock) -> range:
    return range(block.line, block.line + block.text.count("\n") + 1)


def parsed_note(
    file: str, lines: list[str], top: FrontMatter, body: list[NoteBlock], agent: Agent
) -> ParsedNote:
    """Read any note but one that `export` wrote."""
    fields = _with_metadata_lifted(top.fields)
    name = _take_text(fields, "name") or _take_text(fields, "title")
    entity_type = _take_text(fields, "type")
    # In a note, `date` is when it was written. `timeline` cannot assume that of any record.
    if "date" in fields:
        fields.setdefault("created", fields["date"])
    note = ParsedNote(
        file,
        name or PurePosixPath(file).stem,
        entity_type or (INDEX_TYPE if agent.is_index(file) else "note"),
        as_extra(fields, RESERVED),
        is_marked=bool(entity_type or {"name", "permalink"} & set(top.fields)),
    )
    texts = dict(top.leftovers)
    # The description is a note's summary, and no search looks into extra fields.
    if isinstance(description := top.fields.get("description"), str) and description.strip():
        texts.setdefault(top.key_lines["description"], description.strip())
    note.observations += [Observation(text, line, {}) for line, text in sorted(texts.items())]
    for number, line in enumerate(lines[: top.length], 1):
        note.links += [NoteLink(target, number) for target in _WIKI_LINK.findall(line)]
    if agent.link and file != agent.template:
        for number, line in enumerate(lines, 1):
            note.links += [NoteLink(target, number) for target in re.findall(agent.link, line)]
    add_body(note, _with_title_as_text(body, note.name))
    if agent.tags:
        note.links = [link for link in note.links if not re.fullmatch(agent.tags, link.target)]
    return note


def add_body(note: ParsedNote, body: list[NoteBlock]) -> None:
    """Open each observation with the headings above it, so that it can be understood alone."""
    above: list[NoteBlock] = []
    is_used = True

    def close(level: int) -> None:
        nonlocal is_used
        if above and above[-1].level >= level and not is_used:
            # Nothing stands under this heading, so it is said by itself.
            _add_observation(note, above[:-1], above[-1])
            is_used = True
        above[:] = [heading for heading in above if heading.level < level]

    for block, following in zip_longest(body, body[1:]):
        if _add_links(note, block):
            continue
        level = block.level or (_LEAD_IN_LEVEL if _is_lead_in(block, following) else 0)
        if level or block.kind in ("paragraph", "rule"):
            close(level or _LEAD_IN_LEVEL)
        if block.kind == "rule" or not block.text or (level and block.text in _STRUCTURAL):
            continue
        is_used = not level or len(block.text) > _LONGEST_HEADING
        if is_used:
            _add_observation(note, above, block)
        else:
            above.append(block._replace(level=level))
        if block.kind == "other":
            close(_LEAD_IN_LEVEL)
    close(0)


class _Refused(yaml.MarkedYAMLError):
    """Valid YAML that cannot become fields safely, or without loss."""


def _yaml_value(node: yaml.Node, seen: dict[int, yaml.Node], depth: int) -> Any:
    if id(node) in seen:
        raise _Refused(problem="memkit does not expand aliases", problem_mark=node.start_mark)
    if depth < 0:
        raise _Refused(problem="it is nested too deeply", problem_mark=node.start_mark)
    seen[id(node)] = node
    if isinstance(node, yaml.ScalarNode):
        is_typed = not node.style and _SAME_IN_JSON.fullmatch(node.value)
        return json.loads(node.value) if is_typed else node.value
    if isinstance(node, yaml.SequenceNode):
        return [_yaml_value(item, seen, depth - 1) for item in node.value]
    fields = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode) or key.value in fields:
            raise _Refused(problem="a key is repeated, or is not text", problem_mark=key.start_mark)
        _yaml_value(key, seen, depth)
        fields[key.value] = _yaml_value(value, seen, depth - 1)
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


def _wiki_link(state: StateInline, silent: bool) -> bool:
    found = _WIKI_LINK.match(state.src, state.pos, state.posMax)
    # In `[[1]](url)`, the inner brackets are an ordinary link's text.
    if not found or silent or state.src.startswith("(", found.end()):
        return False
    state.push("wiki_link", "", 0).content = found[1]
    state.pos = found.end()
    return True


# Only text with a bracket can have a link, so the slower inline pass is run apart, and on no other.
_BLOCKS = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("inline")
_INLINE = MarkdownIt("commonmark")
_INLINE.inline.ruler.before("link", "wiki_link", _wiki_link)


def _block_text(lines: list[str], kind: str) -> str:
    text = "\n".join(lines).rstrip()
    if kind == "item" and (bullet := _BULLET.match(text)):
        indent = " " * bullet.end()
        return text[bullet.end() :].replace("\n" + indent, "\n").lstrip("\n")
    return dedent(text) if text[:1].isspace() else text


def _untokenised(lines: list[str], start: int, end: int) -> Iterator[NoteBlock]:
    """Keep the lines for which the parser gives no token, such as the definitions of links."""
    for index in range(start, end):
        if text := lines[index].strip():
            yield NoteBlock("paragraph", text, index + 1, [])


def _links_in(inline: Token, env: dict[str, Any]) -> Iterator[NoteLink]:
    line = inline.map[0] + 1 if inline.map else 1
    for token in _INLINE.parseInline(inline.content, env)[0].children or ():
        if token.type in ("softbreak", "hardbreak"):
            line += 1
        elif token.type == "wiki_link":
            yield NoteLink(token.content, line)
        elif token.type == "link_open":
            yield NoteLink(str(token.attrs["href"]), line, is_wiki=False)


def _add_links(note: ParsedNote, block: NoteBlock) -> bool:
    """Tell whether the block is a typed link and no more, so that a relation says all of it."""
    typed = _TYPED_LINK.fullmatch(block.text) if block.kind == "item" and block.links else None
    if not typed:
        note.links += block.links
        return False
    first, *others = block.links
    note.links += [first._replace(relation_type=typed["word"] or typed["words"]), *others]
    # An alias or an anchor is in no relation, and neither is a path that leads to no note.
    return not typed["context"] and not re.search(r"[|#/]|\.\w+\Z", typed["target"])


def _is_lead_in(block: NoteBlock, following: NoteBlock | None) -> bool:
    """A line such as "Never commit:" heads the list, code or table that follows it."""
    if block.kind != "paragraph" or following is None or following.kind not in ("item", "other"):
        return False
    return "\n" not in block.text and block.text.rstrip("*_").endswith((":", "："))


def _add_observation(note: ParsedNote, headings: list[NoteBlock], block: NoteBlock) -> None:
    text = " ".join(heading.text + HEADING_MARK for heading in headings)
    section = len(text.removesuffix(HEADING_MARK))
    if headings:
        # Code and tables are only valid at the start of a line.
        text += "\n" if block.kind == "other" else " "
    text += block.text
    details = {}
    # `timeline` would miss a date behind a heading, and put the note's date before the line's.
    date = next(filter(None, (date_in_text(b.text) for b in [block, *reversed(headings)])), None)
    if date and date != (date_in_fields(note.fields, or_updated=False) or date_in_text(text)):
        details["created"] = date.isoformat()
    note.observations.append(Observation(text, block.line, details, section))


def _with_title_as_text(body: list[NoteBlock], name: str) -> list[NoteBlock]:
    """A title is above everything, so it is said once, or not at all if the name says it."""
    headings = [block for block in body if block.kind == "heading"]
    if not headings or any(other.level <= headings[0].level for other in headings[1:]):
        return body
    title = headings[0]
    if title.level > 1:
        return body
    text = "" if _words(title.text) == _words(name) else title.text
    return [b._replace(kind="paragraph", text=text, level=0) if b is title else b for b in body]


def _words(text: str) -> list[str]:
    return re.split(r"[\s_-]+", text.casefold())


def _with_metadata_lifted(fields: Json) -> Json:
    """Claude Code writes the type and the dates either at the top or under `metadata`."""
    nested = fields.get("metadata")
    if not isinstance(nested, dict):
        return dict(fields)
    lifted = {key: value for key, value in fields.items() if key != "metadata"}
    return lifted | {f"metadata.{k}" if k in lifted else k: value for k, value in nested.items()}


def _take_text(fields: Json, key: str) -> str:
    """Remove and return a field that is one piece of text, or a number."""
    return str(fields.pop(key)).strip() if type(fields.get(key)) in (str, int) else ""
