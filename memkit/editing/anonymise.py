"""A copy of a memory file with every word replaced, for a public bug report.

The copy must fail as the original does, so it is made from the file's text and not from its graph.
Damage, encodings and line ends then stay by themselves. The text is cut into what has to stay,
which is JSON's syntax and the format's own words, and what is scrambled.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from memkit.errors import FormatError
from memkit.files.reader import encodings, field_names
from memkit.files.reader.reading import salvage
from memkit.graph.records import DETAILS, MERGED_FROM
from memkit.text.jsontext import join_surrogates
from memkit.text.scrambling import Scrambler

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
_NOT_PLAIN = re.compile(r"[^\x00-\x7f]+")


def anonymised(data: bytes) -> bytes:
    """Replace every word of a file but the format's own."""
    stretches = [
        (list(_pieces(part.decode(codec, _errors(codec)))), codec)
        for part, codec in encodings.stretches(data)
    ]
    scrambler = Scrambler(_unescaped(text) for pieces, _ in stretches for text, _ in pieces)
    return b"".join(
        "".join(_scrambled(text, scrambler) + kept for text, kept in pieces).encode(
            codec, _errors(codec)
        )
        for pieces, codec in stretches
    )


def differences(original: bytes, copy: bytes) -> list[str]:
    """Name what memkit reads differently in the copy. An empty list is what is wanted."""
    before, after = _profile(original), _profile(copy)
    return sorted((before - after) | (after - before))


def _errors(codec: str) -> str:
    return "surrogateescape" if codec == "utf-8" else "surrogatepass"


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


def _scrambled(text: str, scrambler: Scrambler) -> str:
    """A name must get the same replacement whether its letters are written as escapes or not."""
    if not _ESCAPE.search(text):
        return scrambler.scramble(text)
    return _NOT_PLAIN.sub(_escaped, scrambler.scramble(_unescaped(text)))


def _escaped(found: re.Match[str]) -> str:
    units = found[0].encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    return "".join(rf"\u{unit}" for unit in units)


def _profile(data: bytes) -> Counter[str]:
    try:
        contents = salvage(data)
    except FormatError:
        return Counter(["whether it can be read"])
    figures = {
        "entities": len(contents.entities),
        "distinct names": len(contents.first_row),
        "observations": contents.observation_count,
        "relations": len(contents.relations),
        "undefined names": len(contents.undefined),
        "distinct facts": len(contents.facts()),
    }
    return Counter(figures) + Counter(f"line {n.line} ({n.code})" for n in contents.notes)
