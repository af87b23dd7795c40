"""The memory file: from bytes to a graph, and back.

Real memory files are written by many programs, edited by hand, cut by crashes and merged by git.
The reader's rule is that every whole record is recovered and nothing is dropped in silence: each
part of the input becomes a record, a foreign record or a `Note`.

Most files are just as the server wrote them, so each block of lines is first offered to the fast
path, which takes only the reference format, at msgspec's speed. The rest goes through four steps:

1. `scan.py` finds the JSON values in the text, and describes what lies between them.
2. `importers.py` takes what belongs to an export of Neo4j or mem0.
3. `documents.py` takes records out of their containers: arrays, documents and tools' replies.
4. `dialects.py` turns each record into an entity or a relation, whatever its keys are called.

If no record was found, `signatures.py` says what the input looks like.
"""

import codecs
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from typing import Any, NamedTuple, cast

import msgspec
from msgspec.structs import force_setattr, replace

from memkit.errors import AmbiguityError, FormatError
from memkit.files import documents, encodings, scan, signatures
from memkit.files.dialects import GraphBuilder, read_record
from memkit.files.field_names import NESTING_KEYS
from memkit.files.importers import Importer
from memkit.graph.graph import Graph
from memkit.graph.records import (
    ENTITY_KEYS,
    OWN_FIELD_MARK,
    RELATION_KEYS,
    Entity,
    Json,
    Note,
    Relation,
    as_stored,
    json_value,
    unusual_order,
)
from memkit.paths import DEFAULT_LIMITS, Limits, exceeded
from memkit.text.jsontext import to_json

# Small enough that a damaged line sends little else down the slow path.
_BLOCK_BYTES = 2**14

_TYPED = msgspec.json.Decoder(Entity | Relation)
_UNTYPED = msgspec.json.Decoder()
_encode = msgspec.json.Encoder().encode_lines


def read_bytes(data: bytes, encoding: str | None = None, limits: Limits = DEFAULT_LIMITS) -> Graph:
    """Read a file's bytes. Raise FormatError if they are not a memory graph."""
    graph = salvage(data, encoding, limits)
    _require_a_memory(graph, lambda: encodings.decode(_as_utf8(data, encoding, []), "utf-8"))
    return graph


def salvage(data: bytes, encoding: str | None = None, limits: Limits = DEFAULT_LIMITS) -> Graph:
    """Read whatever can be read, without asking whether it amounts to a memory graph."""
    if len(data) > limits.file_bytes:
        raise exceeded("Its size in bytes", limits, "file_bytes")
    signatures.refuse_binary(data)
    into = GraphBuilder()
    store = _read_parts(_parts(_as_utf8(data, encoding, into.notes), limits), into)
    graph = into.finish()
    verbatim = _verbatim(graph, data)
    return graph.with_source(store=store, raw=data, encoding=encoding, verbatim=verbatim)


def read_parsed(value: Any) -> Graph:
    """Read Python data. It is not a file, so a list or a document needs no note."""
    into = GraphBuilder()
    try:
        value = json_value(value, "In the data")
    except RecursionError:
        raise FormatError("The data nests too deeply, or contains itself.") from None
    importer = Importer(into, [value])
    unpacked = importer.take(value, None) or documents.unpack(value)
    for member in unpacked.items if unpacked else [documents.Member(value)]:
        read_record(into, member.value, None, member.kind)
    store = importer.finish()
    graph = into.finish().with_source(store=store)
    _require_a_memory(graph, lambda: to_json(value))
    return graph


def render(graph: Graph, final_newline: bool = True, keep: Iterable[Note] = ()) -> bytes:
    """Entities, then relations. Other lines go above if they were above, and else below.

    The text of the notes in `keep` is written as it was found.
    """
    others = [(record.line or 0, to_json(record.fields)) for record in graph.foreign]
    others += [(note.line or 0, note.text) for note in keep]
    others.sort(key=lambda other: other[0])
    records = graph.records()
    first = min((record.line for record in records if record.line), default=float("inf"))
    lines = chain(
        (text for line, text in others if line <= first),
        (to_json(as_stored(record)) for record in records),
        (text for line, text in others if line > first),
    )
    text = "\n".join(lines) + ("\n" if final_newline else "")
    return text.encode("utf-8", "surrogateescape")


def read_back(data: bytes, meant: Graph) -> Graph:
    """Read what is about to be written. Raise FormatError unless it gives the same records."""
    read = salvage(data)
    if read.content() != meant.content():
        causes = (note.message for note in read.note_records if not (note.unread or note.harmless))
        raise FormatError(next(causes, "Damaged text in the file would run into a record."))
    return read


class _CleanBlock(NamedTuple):
    """A block of lines that the fast path has read."""

    records: list[Entity | Relation]
    line_breaks: int


def _as_utf8(data: bytes, encoding: str | None, notes: list[Note]) -> bytes:
    """The fast path takes bytes, so a file that is UTF-8 already is not decoded here."""
    if (codec := encodings.codec_of(data, encoding)) != "utf-8":
        notes.append(Note(1, "encoding", f"The file is {codec}; servers read only UTF-8."))
        text = encodings.decode(data, codec).removeprefix("\ufeff")
        data = text.encode("utf-8", "surrogateescape")
    if data.startswith(codecs.BOM_UTF8):
        notes.append(Note(1, "byte-order-mark", "The file starts with a byte-order mark."))
        data = data.removeprefix(codecs.BOM_UTF8)
    if b"\n" not in data and b"}\r{" in data:
        notes.append(Note(1, "framing", "Lines end in a carriage return alone."))
        data = data.replace(b"\r", b"\n")
    return data


def _parts(data: bytes, limits: Limits) -> Iterator[_CleanBlock | scan.Piece]:
    """Yield, in order, the runs of records that the fast path takes and the pieces of the rest."""

    def scanned(blocks: list[bytes], first_line: int) -> Iterable[scan.Piece]:
        text = encodings.decode(b"".join(blocks), "utf-8")
        return scan.pieces(text, first_line, limits, documents.is_recognised) if text else ()

    # Blocks that the fast path declines are scanned together: a value may span several.
    declined: list[bytes] = []
    line = declined_line = 1
    after_block_comment = False
    for block in _blocks(data):
        if len(block) > limits.record_bytes:
            _check_lengths(block.split(b"\n"), line, limits)
        run = None if after_block_comment else _read_block(block, line, limits.depth)
        line += run.line_breaks if run else block.count(b"\n")
        if run is None or (declined and not run.records):
            declined.append(block)
            after_block_comment = after_block_comment or scan.may_open_block_comment(block)
            continue
        yield from scanned(declined, declined_line)
        declined, declined_line = [], line
        yield run
    yield from scanned(declined, declined_line)


def _blocks(data: bytes) -> Iterator[bytes]:
    """Cut the data into runs of whole lines."""
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + _BLOCK_BYTES) + 1 or len(data)
        yield data[start:end]
        start = end


def _check_lengths(lines: list[bytes], first_line: int, limits: Limits) -> None:
    for number, line in enumerate(lines, first_line):
        if len(line) > limits.record_bytes:
            raise exceeded(f"The length of line {number}", limits, "record_bytes", number)


def _read_block(block: bytes, first_line: int, max_depth: int) -> _CleanBlock | None:
    """The fast path. Return None unless each line is blank or in the reference format."""
    try:
        records = _TYPED.decode_lines(block)
        # The typed decoder overlooks line breaks, key order, and extra or repeated keys.
        # If encoding the records again gives the same bytes, the block had none of those.
        if _encode(records) != block or ord(OWN_FIELD_MARK) in block:
            return _read_line_by_line(block, records, first_line, max_depth)
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        return None
    for number, record in enumerate(records, first_line):
        force_setattr(record, "line", number)
    return _CleanBlock(records, len(records))


def _read_line_by_line(
    block: bytes, records: list[Entity | Relation], first_line: int, max_depth: int
) -> _CleanBlock | None:
    lines = block.split(b"\n")
    filled = {number: line for number, line in enumerate(lines, first_line) if line.strip(b" \t\r")}
    objects = list(map(_UNTYPED.decode, filled.values()))
    if _encode(objects).count(b'"') != block.count(b'"'):
        return None  # a key was repeated
    completed: list[Entity | Relation] = []
    for record, fields, (number, line) in zip(records, objects, filled.items(), strict=True):
        usual = ENTITY_KEYS if isinstance(record, Entity) else RELATION_KEYS
        extra, keys = None, None
        if tuple(fields) != usual:
            if _may_nest(line, fields, max_depth):
                return None
            extra = {key: value for key, value in fields.items() if key not in usual}
            keys = unusual_order(fields, (*usual, *extra))
        completed.append(replace(record, line=number, extra=extra or None, keys=keys))
    return _CleanBlock(completed, len(lines) - 1)


def _may_nest(line: bytes, fields: Json, max_depth: int) -> bool:
    """Whether an extra field could contain relations, or be too deep."""
    brackets = line.count(b"[") + line.count(b"{")
    return brackets > max_depth or not fields.keys().isdisjoint(NESTING_KEYS)


def _read_parts(parts: Iterator[_CleanBlock | scan.Piece], into: GraphBuilder) -> str | None:
    """Return what messages call the file, if it is another store's export."""
    # Look ahead only as far as the first clean records: it is quicker to file them as they come.
    ahead, has_records = [], False
    for part in parts:
        ahead.append(part)
        if has_records := isinstance(part, _CleanBlock) and bool(part.records):
            break
    importer = Importer(into, [p.value for p in ahead if isinstance(p, scan.Piece)], has_records)
    follows_value = False
    for part in chain(ahead, parts):
        if isinstance(part, _CleanBlock):
            for kind, run in groupby(part.records, type):
                (into.entities if kind is Entity else into.relations).extend(cast(Any, run))
        elif part.value is None:
            follows_value = follows_value and "\n" not in part.text
            for note in scan.describe_leftover(part.text, part.line):
                if note.unread:
                    into.notes.append(note)
                else:
                    into.remark(note.line, note.code, note.message)
        else:
            if follows_value:
                into.remark(part.line, "glued", "Records share a line.")
            follows_value = True
            _read_value(part, importer, into)
    return importer.finish()


def _read_value(piece: scan.Piece, importer: Importer, into: GraphBuilder) -> None:
    into.notes += piece.notes
    try:
        unpacked = importer.take(piece.value, piece.line) or documents.unpack(piece.value)
    except AmbiguityError as doubt:
        into.notes.append(Note(piece.line, "ambiguous", str(doubt), piece.text))
        return
    if unpacked and unpacked.shape:
        into.replies += unpacked.is_reply
        code = "array" if isinstance(piece.value, list) and not unpacked.is_reply else "document"
        into.remark(piece.line, code, f"The records are in {unpacked.shape}, not one to a line.")
        for member in unpacked.items:
            read_record(into, member.value, piece.line, member.kind)
        return
    if "\n" in piece.text and isinstance(piece.value, dict):
        into.remark(piece.line, "framing", "Records are spread over several lines.")
    if unpacked is None:
        read_record(into, piece.value, piece.line, text=piece.text)


def _require_a_memory(graph: Graph, text_of_input: Callable[[], str]) -> None:
    """An ambiguous line is only a note, unless the input has no other record."""
    doubt = next((note for note in graph.note_records if note.code == "ambiguous"), None)
    if doubt and not (graph.entity_records or graph.relation_records):
        raise FormatError(doubt.message, doubt.line)
    if not signatures.is_graph(graph):
        raise signatures.not_a_graph(text_of_input())


def _verbatim(graph: Graph, data: bytes) -> dict[tuple[int | None, str], str]:
    """Find the original lines of each foreign record or unread text that is alone on them."""
    others = graph.numbered_other_text()
    in_lines = {"encoding", "framing", "document", "array"}.isdisjoint(
        n.code for n in graph.note_records
    )
    if not (others and in_lines):
        return {}
    lines = data.split(b"\n")
    users = Counter([line for line, _ in others] + [record.line for record in graph.records()])
    return {
        (line, text): b"\n".join(lines[line - 1 : line + text.count("\n")]).decode(
            "utf-8", "surrogateescape"
        )
        for line, text in others
        if line and users[line] == 1
    }
