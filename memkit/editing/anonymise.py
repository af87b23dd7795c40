"""A copy of a memory file with every word replaced, for a public bug report.

The copy must fail as the original does, so it is made from the file's text and not from its graph.
Damage, bad bytes and line ends then stay by themselves. The text is cut into what has to stay,
which is JSON's syntax and the format's own words, and what is scrambled.
"""

import re
import secrets
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, count

from memkit.errors import FormatError
from memkit.files import encodings, field_names
from memkit.files.jsonl import salvage
from memkit.graph.records import DETAILS, MERGED_FROM
from memkit.progress import as_one_task, with_progress
from memkit.text.jsontext import join_surrogates

_FORMAT_KEYS = {
    *chain.from_iterable(chain.from_iterable(field_names.FIELDS.values())),
    *field_names.ID_KEYS,
    *field_names.TAG_KEYS,
    *map(field_names.plain, [DETAILS, MERGED_FROM, "structuredContent", "createdAt", "updatedAt"]),
    *("metadata", "result", "jsonrpc", "uri", "role", "summary", "version"),
}
_TAG_KEY = "|".join(["type", "record_?type", "kind"])
_TAG = "|".join([*field_names.TAGS, "_aim", "text"])
# A quote may be escaped, in JSON that stands inside a string, or single, in Python's repr.
_QUOTE = r"""\\*["']"""
_SYNTAX = re.compile(
    rf"""
      (?<=["'])(?i:[_@]?(?:{_TAG_KEY}){_QUOTE}\s*:\s*{_QUOTE}(?:{_TAG}))(?={_QUOTE})
    | (?<=["'])(?P<key>[A-Za-z_@][A-Za-z_ -]{{0,30}})(?={_QUOTE}\s*(?::|$))
    | (?:(?<=[:\[,])|(?<=[:,\ ]\ )|^)(?:true|false|null|NaN|Infinity)(?=\s*(?:[,\]}}]|$))
    | (?<=\d)[eE](?=[-+]?\d+\s*[,\]}}])
    # Escapes stay, except those that could be a letter or a digit.
    | \\u00(?:[0-2][0-9a-fA-F]|[57][b-fB-F]|3[a-fA-F]|[46]0) | \\(?!u[0-9a-fA-F]{{4}}).
    # UTF-8 that was once read as Windows-1252: an accented letter, punctuation or a symbol.
    | Ã[\x80-\xbf] | â[\x80-\xbf\u0152-\u02dc\u2013-\u2122][^\x00-\x7f]
    """,
    re.VERBOSE | re.MULTILINE,
)
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
# Read as UTF-8, half of UTF-16's letters are punctuation, which would stay and spell them out.
_WIDE = re.compile(r"(?:[^\0]\0{1,3}){3}")
_NOT_PLAIN = re.compile(r"[^\x00-\x7f]+")
# Over a text's shape, which has U for a capital, d for a digit and l for any other letter.
_WORD = re.compile(r"U+(?!l)|U?l+|d+")
# After this many tries, a replacement may be another original word. After ten times as many, it
# grows by a character.
_TRIES = 40


@as_one_task()
def anonymised(data: bytes, encoding: str | None = None) -> bytes:
    """Replace every word of a file but the format's own."""
    codec = encodings.codec_of(data, encoding)
    text = encodings.decode(data, codec)
    if wide := _WIDE.search(text):
        line = text.count("\n", 0, wide.start()) + 1
        raise FormatError(
            f"Line {line} seems to be UTF-16 and the file is not, so its words cannot be replaced. "
            "Take such lines out of a copy, and anonymise that.",
            line,
        )
    pieces = list(_pieces(text))
    scrambler = _Scrambler(_unescaped(text) for text, _ in with_progress(pieces, "Reading words"))
    replaced = with_progress(pieces, "Replacing words")
    copy = "".join(_scrambled(text, scrambler) + kept for text, kept in replaced)
    # A legacy encoding may lack the new letters.
    if codec in ("utf-8", encoding):
        return copy.encode("utf-8", "surrogateescape")
    return copy.encode(codec, "surrogatepass")


def differences(original: bytes, copy: bytes, encoding: str | None = None) -> list[str]:
    """Name what memkit reads differently in the copy. An empty list is what is wanted."""
    before, after = _profile(original, encoding), _profile(copy, encoding)
    return sorted((before - after) | (after - before))


def _pieces(text: str) -> Iterator[tuple[str, str]]:
    """Cut the text into pairs: something to scramble, and the syntax that follows it."""
    position = 0
    for found in _SYNTAX.finditer(text):
        if not found["key"] or field_names.plain(found["key"]) in _FORMAT_KEYS:
            yield text[position : found.start()], found[0]
            position = found.end()
    yield text[position:], ""


def _unescaped(text: str) -> str:
    return join_surrogates(_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text))


def _scrambled(text: str, scrambler: "_Scrambler") -> str:
    """A name must get the same replacement whether its letters are written as escapes or not."""
    if not _ESCAPE.search(text):
        return scrambler.scramble(text)
    return _NOT_PLAIN.sub(_escaped, scrambler.scramble(_unescaped(text)))


def _escaped(found: re.Match[str]) -> str:
    units = found[0].encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    return "".join(rf"\u{unit}" for unit in units)


def _profile(data: bytes, encoding: str | None) -> Counter[str]:
    try:
        graph = salvage(data, encoding)
    except FormatError:
        return Counter(["whether it can be read"])
    figures = {
        "entities": len(graph.entity_records),
        "distinct names": len(graph.first_row),
        "observations": graph.observation_count,
        "relations": len(graph.relation_records),
        "undefined names": len(graph.undefined),
        "distinct facts": len(graph.facts()),
    }
    return Counter(figures) + Counter(f"line {n.line} ({n.code})" for n in graph.note_records)


class _Scrambler:
    """Gives each word its own replacement, whatever its case.

    A replacement is random and depends only on the word's shape, so there is no key to crack.
    """

    def __init__(self, texts: Iterable[str]) -> None:
        self._originals = {_lower(text[a:b]) for text in texts for a, b in _word_spans(text)}
        self._replacements: dict[str, str] = {}
        self._used: set[str] = set()

    def scramble(self, text: str) -> str:
        pieces, position = [], 0
        for start, end in _word_spans(text):
            word = text[start:end]
            lower = _lower(word)
            if lower not in self._replacements:
                self._replacements[lower] = self._draw(lower)
            new = self._replacements[lower]
            cased = zip(new, word.ljust(len(new), word[-1]), strict=True)
            pieces += [
                text[position:start],
                *(n.upper() if o != _lower(o) else n for n, o in cased),
            ]
            position = end
        return "".join(pieces) + text[position:]

    def _draw(self, word: str) -> str:
        # A number must not gain a leading zero, which JSON forbids, nor lose one.
        zero = word.startswith("0")
        for attempt in count():
            shape = word + word[-1] * (attempt // (10 * _TRIES))
            new = "".join(secrets.choice(_alphabet_of(character)) for character in shape)
            new = "0" + new[1:] if zero else new
            is_new = new not in self._originals or (attempt > _TRIES and new != word) or word == "0"
            if is_new and new not in self._used and new.startswith("0") == zero:
                break
        self._used.add(new)
        return new


def _word_spans(text: str) -> Iterator[tuple[int, int]]:
    """Split at changes of case too, so that TaskList and task_list still look alike afterwards."""
    return (found.span() for found in _WORD.finditer("".join(map(_shape_of, text))))


@cache
def _shape_of(character: str) -> str:
    if _kind_of(character) is None:
        return " "
    return "d" if character.isdigit() else "U" if character != _lower(character) else "l"


def _lower(text: str) -> str:
    """Lower-case only the letters for which that is reversible, so that no two words collide."""
    return "".join(c.lower() if c.lower().upper() == c else c for c in text)


def _kind_of(character: str) -> tuple[object, ...] | None:
    """Characters of one kind may replace each other. Punctuation and emoji have none."""
    code, category = ord(character), unicodedata.category(character)
    if 0xDC80 <= code <= 0xDCFF:
        return ("a byte that is not UTF-8",)
    script = unicodedata.name(character, "").partition(" ")[0]
    # Tag characters are invisible, and can spell out hidden words.
    is_letter = category[0] in "LMN" or script in ("TAG", "BRAILLE", "CIRCLED", "REGIONAL")
    if not is_letter or script == "VARIATION":
        return None
    has_capital = character.upper() != character and character.upper().lower() == character
    return script, category, has_capital, len(character.encode()), code < 0x100


def _alphabet_of(character: str) -> str:
    if 0xDC80 <= ord(character) <= 0xDCFF:
        return "".join(map(chr, range(0xDCE0, 0xDCF5)))
    return _alphabets()[_kind_of(character)]


@cache
def _alphabets() -> dict[tuple[object, ...] | None, str]:
    by_kind = defaultdict(list)
    for character in map(chr, range(sys.maxunicode + 1)):
        if unicodedata.category(character) not in ("Cn", "Co"):
            by_kind[_kind_of(character)].append(character)
    return {kind: "".join(characters) for kind, characters in by_kind.items()}
