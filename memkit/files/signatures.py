"""Telling what some input is, when it is not a memory graph."""

import json
import re
from itertools import islice
from typing import Any

from memkit.errors import FormatError
from memkit.files.encodings import BAD_BYTES, UNDECODED
from memkit.files.scan import to_strict_json
from memkit.graph.graph import Graph
from memkit.text.wording import quoted, quoted_listing

#: The first key of each line that `memkit serve --log` writes.
LOG_MARK = "memkitLog"
_BY_PATH = "which memkit.load reads only from its path, not from bytes, an open file or git"
_BINARY = {
    b"\x1f\x8b": "a gzip archive. Decompress it, or pass gzip.open(path)",
    b"PK\x03\x04": "a zip archive or an Office document. Extract the memory file from it",
    b"%PDF": "a PDF document",
    b"\x89PNG": "a PNG picture",
}
_TEXT = {
    r"version https://git-lfs": "a Git LFS pointer. Run `git lfs pull` to get the file itself",
    r"\s*<": "XML or HTML. memkit.load reads GraphML and GEXF, from a path with that suffix",
    r"\s*[\[{]+\s*'": "Python's repr, not JSON. Write it with json.dumps, or pass the object",
    r'\s*"[\[{]': "JSON that was encoded twice. Pass it through json.loads first",
    r"\s*[\[{]": "damaged JSON. Mend it in an editor, or restore a backup",
    r"---\r?\n|#+ ": "Markdown, which memkit.load reads from the path of a .md file or a folder",
    r"[^\n]*[,;\t][^\n]*\n[^\n]*[,;\t]": (
        "a table. memkit.load reads its own export from a path that ends in .csv. For others "
        "there is memkit.from_frames"
    ),
}
_PROSE = re.compile(r"[A-Za-z]\s+[A-Za-z]|[^\x00-\x7f]")
_PATH_SETTING = re.compile(
    r"""(?:MEMORY_FILE_PATH["']?\s*[:=]|--memory-path["'],)\s*("(?:[^"\\\n]|\\.)*"|'[^'\n]*')"""
)


def is_sqlite(data: bytes) -> bool:
    return data.startswith(b"SQLite format 3")


def is_duckdb(data: bytes) -> bool:
    # The signature follows a checksum, and is followed by a small number.
    return data[8:12] == b"DUCK" and b"\0" in data[12:20]


def is_sqlite_log(data: bytes) -> bool:
    return data.startswith((b"7\x7f\x06\x82", b"7\x7f\x06\x83"))


def is_database(data: bytes) -> bool:
    return is_sqlite(data) or is_duckdb(data) or is_sqlite_log(data)


def is_call_log(data: bytes) -> bool:
    return data.lstrip().startswith(f'{{"{LOG_MARK}"'.encode())


def is_configuration(data: bytes) -> bool:
    return bool(re.search(rb'"mcpServers"|"servers"\s*:|\[mcp_servers|MEMORY_FILE_PATH', data))


def refuse_binary(data: bytes) -> None:
    if is_sqlite_log(data):
        raise FormatError("It is SQLite's write-ahead log. Load the database beside it.")
    if is_database(data):
        raise FormatError(
            f"It is {'an SQLite' if is_sqlite(data) else 'a DuckDB'} database, {_BY_PATH}."
        )
    if data.startswith(b"PAR1"):
        raise FormatError(f"It is a Parquet table, {_BY_PATH}.")
    for signature, description in _BINARY.items():
        if data.startswith(signature):
            raise FormatError(f"It is not a memory graph; it looks like {description}.")


def is_graph(graph: Graph) -> bool:
    """Accept input that has a record, or nothing that could be a fact, as an empty memory has."""
    if graph.entity_records or graph.relation_records:
        return True
    if any(note.unread for note in graph.note_records):
        return False
    others = [r.fields for r in graph.foreign if not str(r.fields.get("type")).startswith("_")]
    is_document = any(note.code == "document" for note in graph.note_records)
    return not others or (is_document and not any(map(_has_content, others)))


def not_a_graph(text: str) -> FormatError:
    return FormatError(f"No entity or relation was found. {_resemblance(text[:1_000_000])}")


def _has_content(value: Any) -> bool:
    """Tell a list or prose from what an empty document may keep, such as a version or a date."""
    if isinstance(value, dict):
        return any(map(_has_content, value.values()))
    if isinstance(value, str):
        return bool(_PROSE.search(value))
    return isinstance(value, list) and bool(value)


def _resemblance(text: str) -> str:
    if is_configuration(text.encode("utf-8", "replace")):
        paths = [_unquoted(path) for path in _PATH_SETTING.findall(text)]
        if not paths:
            return "It looks like an MCP client's configuration. memkit.find() lists memory files."
        return (
            "It looks like an MCP client's configuration. Load the memory file that it points to: "
            + ", ".join(quoted(path, 400) for path in paths[:5])
            + "."
        )
    if is_call_log(text.encode("utf-8", "replace")):
        return (
            "It is a log of calls. memkit.load_calls reads it, and memkit.replay rebuilds a graph."
        )
    if "\0" in text:
        return "It looks like binary data. Check the path; memkit.find() lists memory files."
    if undecoded := UNDECODED.search(text):
        line = text.count("\n", 0, undecoded.start()) + 1
        return f"Line {line} cannot be read. {BAD_BYTES}"
    objects = [value for value in _values(text) if isinstance(value, dict)]
    if failure := next(filter(None, map(_failure, objects)), None):
        return f"It looks like a failed call's reply: {quoted(failure, 200)}."
    if keys := list(dict.fromkeys(key for value in objects for key in value)):
        return (
            f"It is JSON with the keys {quoted_listing(keys, 8)}, probably another program's. "
            'A memory file has records with "type": "entity" or "relation".'
        )
    kind = next((kind for pattern, kind in _TEXT.items() if re.match(pattern, text[:2000])), None)
    if kind and (not kind.startswith("damaged JSON") or not _values(text)):
        return f"It looks like {kind}."
    return f"It starts with {quoted(text.strip()[:10_000])}. memkit.find() lists memory files."


def _values(text: str) -> list[Any]:
    values: list[Any] = []
    for attempt in ([to_strict_json(text)], islice(text.split("\n"), 100)):
        for source in attempt:
            try:
                value = json.loads(source)
            except (ValueError, RecursionError):
                continue
            values += value[:100] if isinstance(value, list) else [value]
        if values:
            break
    return values


def _failure(reply: dict[str, Any]) -> str | None:
    if isinstance(reply.get("error"), dict) and "code" in reply["error"]:
        return str(reply["error"].get("message"))
    result = reply.get("result", reply)
    if isinstance(result, dict) and result.get("isError"):
        blocks = result.get("content")
        first = blocks[0] if isinstance(blocks, list) and blocks else blocks
        return str(first.get("text") if isinstance(first, dict) else first)
    return None


def _unquoted(literal: str) -> str:
    try:
        return str(json.loads(literal))
    except ValueError:
        return literal[1:-1]
