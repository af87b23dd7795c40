"""Reading bytes or parsed data, by the steps that `__init__.py` describes."""

import codecs
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any, NamedTuple, cast

import msgspec
from msgspec.structs import force_setattr, replace

from memkit.errors import AmbiguityError, FormatError
from memkit.files import (
    documents,
    encodings,
    importers as mem0,
    scan as json_values,
    scan as unread_text,
    signatures as other_files,
)
from memkit.files.dialects import GraphBuilder, read_record
from memkit.files.field_names import NESTING_KEYS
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

_ONE_PAGE = 'It is one page of several: "next" leads to more memories, which may not be here.'


def read_bytes(data: bytes, encoding: str | None = None, limits: Limits = DEFAULT_LIMITS) -> Graph:
    """Read a file's bytes. Raise FormatError if they are not a memory graph."""
    graph = salvage(data, encoding, limits)
    _refuse_if_only_ambiguous(graph)
    if not other_files.is_graph(graph):
        text = _as_utf8(data, encoding, []).decode("utf-8", "surrogateescape")
        raise other_files.not_a_graph(text)
    return graph


def salvage(data: bytes, encoding: str | None = None, limits: Limits = DEFAULT_LIMITS) -> Graph:
    """Read whatever can be read, without asking whether it amounts to a memory graph."""
    if len(data) > limits.file_bytes:
        raise exceeded("Its size in bytes", limits, "file_bytes")
    other_files.refuse_binary(data)
    into = GraphBuilder()
    _read_blocks(_as_utf8(data, encoding, into.notes), into, limits)
    graph = _finished(into)
    return graph.with_source(raw=data, encoding=encoding, verbatim=_verbatim(graph, data))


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


def read_parsed(value: Any) -> Graph:
    """Read Python data. It is not a file, so a list or a document needs no note."""
    into = GraphBuilder()
    try:
        value = json_value(value, "In the data")
    except RecursionError:
        raise FormatError("The data nests too deeply, or contains itself.") from None
    unpacked = documents.unpack(value)
    if unpacked and unpacked.has_more_pages:
        into.remark(None, "one-page", _ONE_PAGE)
    for item in unpacked.items if unpacked else [documents.Item(value)]:
        read_record(into, item.value, None, item.kind, None)
    graph = _finished(into)
    _refuse_if_only_ambiguous(graph)
    if not other_files.is_graph(graph):
        raise other_files.not_a_graph(to_json(value))
    return graph


def _finished(into: GraphBuilder) -> Graph:
    """mem0's memories may stand one to a line. Among entities, though, they stay foreign."""
    if not (into.entities or into.rows) and mem0.lists_memories([r.fields for r in into.foreign]):
        for record in into.take_foreign():
            is_mem0 = mem0.text_key(record.fields) or mem0.is_relation(record.fields)
            read_record(into, record.fields, record.line, "mem0" if is_mem0 else "foreign", None)
    return into.finish()


def _refuse_if_only_ambiguous(graph: Graph) -> None:
    """An ambiguous line is only a note, unless the input has no other record."""
    doubt = next((note for note in graph.note_records if note.code == "ambiguous"), None)
    if doubt and not (graph.entity_records or graph.relation_records):
        raise FormatError(doubt.message, doubt.line)


def _read_blocks(data: bytes, into: GraphBuilder, limits: Limits) -> None:
    # Blocks that the fast path declines are read together: a value may span several.
    declined: list[bytes] = []
    line = declined_line = 1
    after_block_comment = False
    for block in blocks(data):
        if len(block) > limits.record_bytes:
            _check_lengths(block.split(b"\n"), line, limits)
        read = None if after_block_comment else read_block(block, line, limits.depth)
        line += read.line_breaks if read else block.count(b"\n")
        if read is None or (declined and not read.records):
            declined.append(block)
            after_block_comment = after_block_comment or unread_text.may_open_block_comment(block)
            continue
        if declined:
            read_tolerantly(b"".join(declined), declined_line, into, limits)
        declined, declined_line = [], line
        for kind, run in groupby(read.records, type):
            (into.entities if kind is Entity else into.relations).extend(cast(Any, run))
    read_tolerantly(b"".join(declined), declined_line, into, limits)


def _check_lengths(lines: list[bytes], first_line: int, limits: Limits) -> None:
    for number, line in enumerate(lines, first_line):
        if len(line) > limits.record_bytes:
            raise exceeded(f"The length of line {number}", limits, "record_bytes", number)


def read_tolerantly(data: bytes, first_line: int, into: GraphBuilder, limits: Limits) -> None:
    if not data:
        return
    text = data.decode("utf-8", "surrogateescape")
    follows_value = False
    for piece in json_values.pieces(text, first_line, limits, documents.is_recognised):
        if piece.value is None:
            follows_value = follows_value and "\n" not in piece.text
            _note_leftover(piece, into)
            continue
        if follows_value:
            into.remark(piece.line, "glued", "Records share a line.")
        follows_value = True
        into.notes += piece.notes
        _read_value(piece, into)


def _note_leftover(piece: json_values.Piece, into: GraphBuilder) -> None:
    for note in unread_text.describe(piece.text, piece.line):
        if note.unread:
            into.notes.append(note)
        else:
            into.remark(note.line, note.code, note.message)


def _read_value(piece: json_values.Piece, into: GraphBuilder) -> None:
    try:
        unpacked = documents.unpack(piece.value)
    except AmbiguityError as doubt:
        into.notes.append(Note(piece.line, "ambiguous", str(doubt), piece.text))
        return
    if unpacked is None:
        if "\n" in piece.text and isinstance(piece.value, dict):
            into.remark(piece.line, "framing", "Records are spread over several lines.")
        read_record(into, piece.value, piece.line, None, piece.text)
        return
    into.replies += unpacked.is_reply
    code = "array" if isinstance(piece.value, list) and not unpacked.is_reply else "document"
    into.remark(piece.line, code, f"The records are in {unpacked.shape}, not one to a line.")
    if unpacked.has_more_pages:
        into.remark(piece.line, "one-page", _ONE_PAGE)
    for item in unpacked.items:
        read_record(into, item.value, piece.line, item.kind, None)


# A graph as the bytes of a memory file, with everything that it carries.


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


# Reading runs of lines that are in the reference format, at msgspec's speed.

# Small enough that a damaged line sends little else down the slow path.
BLOCK_BYTES = 2**14

_TYPED = msgspec.json.Decoder(Entity | Relation)
_UNTYPED = msgspec.json.Decoder()
_encode = msgspec.json.Encoder().encode_lines


class Read(NamedTuple):
    records: list[Entity | Relation]
    line_breaks: int


def blocks(data: bytes) -> Iterator[bytes]:
    """Cut the data into runs of whole lines."""
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + BLOCK_BYTES) + 1 or len(data)
        yield data[start:end]
        start = end


def read_block(block: bytes, first_line: int, max_depth: int) -> Read | None:
    """Return None unless every line is a record in the reference format, or blank."""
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
    return Read(records, len(records))


def _read_line_by_line(
    block: bytes, records: list[Entity | Relation], first_line: int, max_depth: int
) -> Read | None:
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
    return Read(completed, len(lines) - 1)


def _may_nest(line: bytes, fields: Json, max_depth: int) -> bool:
    """Whether an extra field could contain relations, or be too deep."""
    brackets = line.count(b"[") + line.count(b"{")
    return brackets > max_depth or not fields.keys().isdisjoint(NESTING_KEYS)
