"""The body of a note as a flat list of blocks, each with its lines as written and its links."""

import re
from collections.abc import Iterator
from textwrap import dedent
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from memkit.graph.source import UNTYPED

WIKI_LINK = re.compile(r"\[\[([^\[\]\n]+)\]\]")
_BULLET = re.compile(r" *[-+*](?:[ \t]+|$)", re.MULTILINE)
_KINDS = {
    "heading_open": "heading",
    "list_item_open": "item",
    "paragraph_open": "paragraph",
    "hr": "rule",
}


class Link(NamedTuple):
    #: What is between a wiki link's brackets, or an ordinary link's address.
    target: str
    line: int
    is_wiki: bool = True
    relation_type: str = UNTYPED
    #: Whether the relation leads from the target to the note.
    is_incoming: bool = False


class Block(NamedTuple):
    #: "heading", "item", "paragraph", "rule", or "other" for code, tables, quotations and HTML.
    kind: str
    text: str
    line: int
    links: list[Link]
    #: A heading's level.
    level: int = 0


def _wiki_link(state: StateInline, silent: bool) -> bool:
    found = WIKI_LINK.match(state.src, state.pos, state.posMax)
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


def blocks(lines: list[str], skipped: int) -> list[Block]:
    """Split the lines after the first `skipped`. A list item includes what is nested in it."""
    env: dict[str, Any] = {}
    found: list[Block] = []
    done = skipped
    tokens = _BLOCKS.parse("\n" * skipped + "\n".join(lines[skipped:]), env)
    for index, token in enumerate(tokens):
        is_outermost = token.level == (token.type == "list_item_open")
        if token.map and is_outermost and not token.type.endswith("list_open"):
            start, end = token.map
            found += _between(lines, done, start)
            done = end
            kind = _KINDS.get(token.type, "other")
            if kind == "heading":
                found.append(
                    Block(kind, tokens[index + 1].content, start + 1, [], int(token.tag[1]))
                )
            else:
                found.append(Block(kind, _text(lines[start:end], kind), start + 1, []))
        if token.type in ("inline", "html_block") and "[" in token.content:
            found[-1].links.extend(_links(token, env))
    return [*found, *_between(lines, done, len(lines))]


def _text(lines: list[str], kind: str) -> str:
    text = "\n".join(lines).rstrip()
    if kind == "item" and (bullet := _BULLET.match(text)):
        indent = " " * bullet.end()
        return text[bullet.end() :].replace("\n" + indent, "\n").lstrip("\n")
    return dedent(text) if text[:1].isspace() else text


def _between(lines: list[str], start: int, end: int) -> Iterator[Block]:
    """Keep the lines for which the parser gives no token, such as the definitions of links."""
    for index in range(start, end):
        if text := lines[index].strip():
            yield Block("paragraph", text, index + 1, [])


def _links(inline: Token, env: dict[str, Any]) -> Iterator[Link]:
    line = inline.map[0] + 1 if inline.map else 1
    for token in _INLINE.parseInline(inline.content, env)[0].children or ():
        if token.type in ("softbreak", "hardbreak"):
            line += 1
        elif token.type == "wiki_link":
            yield Link(token.content, line)
        elif token.type == "link_open":
            yield Link(str(token.attrs["href"]), line, is_wiki=False)
