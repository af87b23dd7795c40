"""Which note a link means. Links are looked up in the list of notes, and never on the disk."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import unquote

from memkit.files.stores.markdown.blocks import Link
from memkit.files.stores.markdown.folder import SUFFIXES
from memkit.files.stores.markdown.notes import ParsedNote

_ELSEWHERE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|[/~]")
_ATTACHMENT = re.compile(r"(?i)\.(?:png|jpe?g|gif|svg|webp|pdf|mp[34]|wav|canvas)\Z")
_ANCHOR = re.compile(r"(?<!\s)#")
_SEPARATORS = re.compile(r"[\s_-]+")


class Resolver:
    def __init__(self, notes: list[ParsedNote], unread_files: Iterable[str]) -> None:
        self._by_file = {note.file: note for note in notes}
        self._unread = {tail for file in unread_files for tail in _tails(composed(file))}
        self._by_key: defaultdict[str, list[ParsedNote]] = defaultdict(list)
        for note in notes:
            tails = _tails(without_suffix(note.file))
            for key in {_key(text) for text in (*tails, note.name, *_other_names(note))}:
                self._by_key[key].append(note)

    def target(self, link: Link, source: ParsedNote) -> ParsedNote | str | None:
        """Return the note, or the name of a missing one, or None if the link is to no note."""
        if link.is_wiki:
            # Obsidian escapes the bar before an alias, for the sake of tables.
            text = link.target.partition("|")[0].removesuffix("\\")
            return self._of_wiki_link(composed(text).strip(), source)
        address = composed(unquote(link.target.partition("#")[0])).replace("\\", "/")
        path = _joined(source, address)
        if not address or _ELSEWHERE.match(address) or path.startswith("../"):
            return None
        if note := self._by_file.get(path):
            return note
        if path in self._unread:
            return None
        is_a_note = address.lower().endswith(SUFFIXES)
        return (
            self._named(path, source)
            or self._named(address, source)
            or (without_suffix(path) if is_a_note else None)
        )

    def _of_wiki_link(self, text: str, source: ParsedNote) -> ParsedNote | str | None:
        # A name such as "C# tips" is tried whole, before its end is taken for an anchor.
        name = _ANCHOR.split(text, maxsplit=1)[0]
        if note := self._named(text, source) or self._named(name, source):
            return note
        path = _joined(source, name)
        if note := self._by_file.get(f"{without_suffix(path)}.md"):
            return note
        is_unread = {path, f"{path}.md", name, f"{name}.md"} & self._unread
        if not name or is_unread or path.startswith(("../", "/")) or _ATTACHMENT.search(name):
            return None
        return without_suffix(name)

    def _named(self, text: str, source: ParsedNote) -> ParsedNote | None:
        """Of several, prefer an exact spelling, then the source's own folder, then the top."""
        text = without_suffix(text.removeprefix("memory://"))
        folder = posixpath.dirname(source.file)

        def distance(note: ParsedNote) -> tuple[bool, bool, int]:
            stem = without_suffix(note.file)
            is_exact = text in (note.name, stem, posixpath.basename(stem))
            return not is_exact, posixpath.dirname(stem) != folder, stem.count("/")

        return min(self._by_key.get(_key(text), ()), key=distance, default=None) if text else None


def composed(text: str) -> str:
    """macOS may store an accent in a file's name apart from its letter."""
    return unicodedata.normalize("NFC", text)


def without_suffix(file: str) -> str:
    return file.rpartition(".")[0] if file.lower().endswith(SUFFIXES) else file


def _tails(path: str) -> list[str]:
    """A link may leave out the folders at the start of a path."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _joined(source: ParsedNote, address: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source.file), address))


def _key(text: str) -> str:
    return _SEPARATORS.sub("-", composed(text).casefold())


def _other_names(note: ParsedNote) -> list[str]:
    aliases = note.fields.get("aliases")
    names = [note.fields.get("title"), note.fields.get("permalink")]
    # Claude Code opens a file's name with the note's type, and often leaves that out of a link.
    stem = posixpath.basename(without_suffix(note.file))
    names.append(stem.removeprefix(f"{note.entity_type}_"))
    names += aliases if isinstance(aliases, list) else [aliases]
    return [name for name in names if isinstance(name, str)]
