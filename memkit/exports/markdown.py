"""A folder of Markdown notes, one for each name, joined by wiki links."""

import hashlib
import re
import unicodedata
import warnings
from collections.abc import Iterable
from pathlib import Path

from memkit.errors import FileError, MemkitWarning
from memkit.exports.escaping import Escaper
from memkit.files.stores.markdown.exported import UNDEFINED
from memkit.graph.graph import Graph, require_graph
from memkit.paths import first_bytes, shown
from memkit.text.wording import count, listing, visible

# The checksum shows whether a note was edited. Those of memkit 0.1.0 have none.
_HEADER = b"---\nsource: memkit\nchecksum: %s\n---\n"
_OUR_MARK = re.compile(rb"---\r?\n(?:.*\n){0,50}?source: memkit\r?\n")
# What masking and redaction leave, in a text or in the name of a linked note.
_STAND_IN = re.compile(rb"[\[-](?:masked|(?:secret|email|user|redacted)-\d)")
_NOT_IN_A_FILE_NAME = re.compile(r"[^\w .,()+-]|\.\.+")
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)
_SYNTAX = re.compile(r"[\\`*_\[\]#|~$%=^!]|^[-+]|(?<=\d)[.)](?= )")
_NOT_ON_A_LINE = re.compile(r"[\x00-\x08\n-\x1f\ud800-\udfff\ufffe\uffff]|\A\s|\s\Z")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def write_notes(graph: Graph, _: Escaper) -> dict[str, bytes]:
    require_graph(graph)
    stems = _file_stems([*graph.first_row, *graph.undefined])

    files = {}
    for name, stem in stems.items():
        entity_type = graph.type_of(name)
        lines = [f"# {_literal(name)}", ""]
        lines += [UNDEFINED if entity_type is None else f"Type: {_literal(entity_type)}"]
        links = [
            f"{_literal(r.relation_type)} → [[{stems[r.target]}]]"
            if r.source == name
            else f"{_literal(r.relation_type)} ← [[{stems[r.source]}]]"
            for r in graph.relations_touching([name])
        ]
        sections = {
            "Observations": map(_literal, graph.observations_of(name)),
            "Relations": dict.fromkeys(links),
        }
        for heading, items in sections.items():
            if bullets := [f"- {item}" for item in items]:
                lines += ["", f"## {heading}", "", *bullets]
        files[f"{stem}.md"] = _with_header(("\n".join(lines) + "\n").encode())
    return files


def _literal(stored: str) -> str:
    """Escape a text so that it is shown as it is, and `load` can restore every character."""
    escaped = _SYNTAX.sub(lambda found: "\\" + found[0], stored).translate(_ENTITIES)
    return _NOT_ON_A_LINE.sub(lambda found: f"&#{ord(found[0])};", escaped)


def is_untouched(note: bytes) -> bool:
    """Tell whether a note is exactly as an export wrote it."""
    return note == _with_header(note.partition(b"\n---\n")[2])


def changes_to(folder: Path, notes: dict[str, bytes]) -> dict[Path, bytes | None]:
    """Plan an export over an earlier one: None for each note that is stale, then the new notes."""
    stale = [
        file
        for file in sorted(folder.glob("*.md"))
        if unicodedata.normalize("NFC", file.name) not in notes
        and _OUR_MARK.match(first_bytes(file, 2**16) or b"")
    ]
    # They come first, since where case is ignored a new note may have the same path.
    changes: dict[Path, bytes | None] = dict.fromkeys(stale)
    edited = []
    for name, new in notes.items():
        file = folder / name
        old = file.read_bytes() if file.is_file() else None
        if old is not None and not _OUR_MARK.match(old):
            raise FileError(f"{shown(file)} is a note that memkit did not write. Use a new folder.")
        if old and b"\nchecksum: " in old and not is_untouched(old) and not _hides_more(new, old):
            edited.append(file)
        else:
            changes[file] = new
    if edited:
        warnings.warn(
            f"Left {count(len(edited), 'note')} as you edited them: "
            f"{listing([shown(file.name) for file in edited])}. Delete one to export it again.",
            MemkitWarning,
            stacklevel=4,
        )
    return changes


def _hides_more(new: bytes, old: bytes) -> bool:
    """Tell whether some of a note's text has been masked or redacted since it was exported."""
    return any(map(_STAND_IN.search, set(new.splitlines()).difference(old.splitlines())))


def _with_header(body: bytes) -> bytes:
    # The letter keeps YAML from taking the checksum for a number.
    return _HEADER % (b"x" + hashlib.sha256(body).hexdigest()[:16].encode()) + body


def _dash(found: re.Match[str]) -> str:
    """Combining marks stay: Hindi and Thai write their vowels with them."""
    return found[0] if unicodedata.category(found[0][0]).startswith("M") else "-"


def _file_stems(names: Iterable[str]) -> dict[str, str]:
    """Safe on every system, and distinct even where case and accents are folded."""
    stems: dict[str, str] = {}
    uses: dict[str, int] = {}
    for name in names:
        safe = _NOT_IN_A_FILE_NAME.sub(_dash, unicodedata.normalize("NFC", visible(name[:200])))
        base = safe.encode()[:120].decode(errors="ignore").strip(" .") or "unnamed"
        stem = base = "_" + base if _RESERVED_ON_WINDOWS.match(base) else base
        while stem.casefold() in uses:
            uses[base.casefold()] += 1
            stem = f"{base} ({uses[base.casefold()]})"
        uses[stem.casefold()] = 1
        stems[name] = stem
    return stems
