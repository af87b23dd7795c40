"""Telling Windows-1252 from the other legacy encodings, which give the same bytes other letters.

A wrong guess would be written back as garbled UTF-8. So the guess is made only when the text reads
as a Western language, and otherwise the user is asked to name the encoding.
"""

import re

# The accented letters of each language. Letters that only loanwords have are left out.
_WESTERN = {
    "Catalan": "àçèéíïòóúü",
    "Danish and Norwegian": "åæéø",
    "Dutch": "áèéëïóöü",
    "Finnish and Swedish": "äåéöšž",
    "French": "àâçèéêëîïôùûüœ",
    "German": "äéößü",
    "Icelandic and Faroese": "áæðéíóöøúýþ",
    "Italian": "àèéìòóù",
    "Portuguese": "àáâãçéêíóôõúü",
    "Spanish": "áéíñóúü",
}
_OTHERS = {
    "Croatian and Slovene": ("cp1250", "čćđšž"),
    "Czech": ("cp1250", "áčďéěíňóřšťúůýž"),
    "Hungarian": ("cp1250", "áéíóöőúüű"),
    "Polish": ("cp1250", "ąćęłńóśźż"),
    "Romanian": ("cp1250", "ăâîşţ"),
    "Slovak": ("cp1250", "áäčďéíĺľňóôŕšťúýž"),
    "Turkish": ("cp1254", "âçğıîöşûüİ"),
    "Latvian": ("cp1257", "āčēģīķļņšūž"),
    "Lithuanian": ("cp1257", "ąčęėįšųūž"),
}
# Where Western spelling does not put a letter, and another language puts the letter of that byte.
_NOT_WESTERN_SPELLING = re.compile(
    r"""
      [âîû]\b (?<!\bdû) | â[djksvz] | î[bdgjkpsvz] | û[bdgkpv]  # Latvian ā, ī, ū
    | ç[^\Waouãõâôûáéóú] | ì\w                                  # Latvian ē, ģ
    | [^\Waeiouéë]ë | è[aeiouy](?!x) | [^\Wtrljiçnsdv]à\b       # Lithuanian ė, č, ą
    | [a-z]{3}[^\Wsjr]ø\b                                       # Lithuanian ų
    | ([a-z][¹¿¥¯]|³)[a-z] | [a-z]{3}[³¹¿] | œ[^\Wuil]           # Polish ł, ą, ż, ś
    | õ(?!e) | [^\Wmhçlfsn]ã\b                                  # Hungarian ő, Romanian ă
    """,
    re.VERBOSE,
)
_ICELANDIC_ONLY = set("ðþý")
_WORD = re.compile(rb"[A-Za-z\x80-\xff]+")


def looks_western(data: bytes) -> bool:
    """Tell whether bytes that are not UTF-8 can safely be read as Windows-1252.

    >>> looks_western("Zoë drinks café crème".encode("cp1252"))
    True
    >>> looks_western("Işık çayı şekersiz içer".encode("cp1254"))
    False
    """
    if _fills_whole_words(data):
        return False
    text = data.decode("cp1252", "replace").lower()
    letters = _accented_letters(text)
    readings = (
        (_accented_letters(data.decode(encoding, "replace")), set(alphabet))
        for encoding, alphabet in _OTHERS.values()
    )
    fits_another = any(read != letters and read <= alphabet for read, alphabet in readings)
    if letters & _ICELANDIC_ONLY:
        fits_icelandic = letters <= set(_WESTERN["Icelandic and Faroese"])
        return fits_icelandic and bool(letters & set("áíóúæ")) and not fits_another
    if not fits_another:
        return True
    fits_western = any(letters <= set(alphabet) for alphabet in _WESTERN.values())
    return fits_western and not _NOT_WESTERN_SPELLING.search(text)


def _accented_letters(text: str) -> set[str]:
    return {c if c == "İ" else c.lower() for c in set(text) if c.isalpha() and not c.isascii()}


def _fills_whole_words(data: bytes) -> bool:
    """Western text has an accent here and there, where other scripts have no ASCII letters."""
    stray = in_such_words = 0
    for word in _WORD.findall(data):
        size = sum(byte > 127 for byte in word)
        stray += size
        in_such_words += size if size >= 3 and 2 * size > len(word) else 0
    return 2 * in_such_words >= stray
