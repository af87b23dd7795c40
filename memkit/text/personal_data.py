"""Recognising e-mail addresses, and the user names in home paths."""

import re
from collections.abc import Iterator

from memkit.text.hints import Hinted

EMAIL, HOME_PATH = "an e-mail address", "a home path"

# The signs may be escaped, full-width or spelled out: ada [at] example [dot] org.
_AT = r"\\?@|%40|＠| ?[\[(](?i:at)[\])] ?"
_AT_HINTS = ["@", "%40", "＠", "(at)", "[at]", "(at]", "[at)"]
_DOT = r"(?:\.| ?[\[(](?i:dot)[\])] ?)"
# The text may be JSON, in which a word can follow the letter of an escape such as \n.
_EMAIL = re.compile(
    r"(?:(?<![\w.+%\\-])|(?<=\\[nrt])|(?<=[\u3040-\ud7ff]))"
    r"((?:[OoDd]')?"  # O'Brien, D'Souza
    r"[^\W\u3040-\ud7ff][^\s@\\/:;,=?&#<>()\[\]{}|\"'`*\u3000-\ud7ff\uff00-\uffef]{0,63}"
    rf"(?:{_AT})(?:[A-Za-z0-9\xc0-\u04ff-]{{1,63}}{_DOT}){{1,8}}"
    r"[A-Za-z]{2,24})(?![A-Za-z0-9])"
)
_NOT_A_PERSON = re.compile(
    r"(?:git|no-?reply)@|.*\.(?:png|jpe?g|gif|svg|webp|service|js|ts)$", re.I
)
# In postgres://app:secret@db.example.com, what stands before the host is no address.
_BEFORE_A_HOST = re.compile(r"://[^\s/?#]*$")

# A separator may be escaped for JSON or for a URL.
_SLASH = r"(?:\\{0,4}/|\\{1,8}|%2[Ff]|%5[Cc])"
# What may stand before the folder of homes. In src/home/view.ts, "home" is another folder.
_ROOTS = (
    r"(?<![\w.~}\\-])|(?<=\\[nrt])|(?<=[\u3040-\ud7ff])|(?<=%3[Aa])",
    rf"(?<![\w.]){_SLASH}(?:(?:mnt|cygdrive|host_mnt){_SLASH})?[A-Za-z]",  # Git Bash, WSL, Cygwin
    rf"wsl(?:\$|%24|\.localhost){_SLASH}[\w.-]{{1,40}}",
    r"(?<![\w.])/(?:data|mnt|nfs|gpfs|storage|volume)\d?",  # Servers and clusters
    r"cygwin(?:64)?|msys(?:64)?|/var|/usr|/export|/Volumes/[\w ]{1,40}|file://localhost",
)
_WORD = r"\w[\w.'-]{0,63}(?<![.'])"
# A name may contain spaces only if a separator follows it, since otherwise its end is unknown.
_NAME = rf"{_WORD}(?:(?:(?:\\? |%20)(?:[a-z]{{2,3}} ){{0,2}}(?![a-z]){_WORD}){{1,3}}(?={_SLASH}))?"
_HOME_PATH = re.compile(
    rf"(?:{'|'.join(_ROOTS)}){_SLASH}(?:Users|home){_SLASH}({_NAME})"
    rf"|(?<![A-Za-z])[A-Za-z](?::|%3[Aa]){_SLASH}(?i:users|documents and settings){_SLASH}"
    rf"({_WORD}(?: {_WORD}){{1,3}}(?=\\)|{_NAME})"
    r"|(?<![\w~])~([a-z][a-z\d._-]{1,31})(?=/)"  # The shell's ~ada/notes
    # Claude Code names a project's folder after its path, with hyphens for separators.
    r"|(?<![\w-])(?:[A-Za-z]-|-mnt-[a-z])?-(?:Users|home)-(\w{1,64})"
)
_HOME_HINTS = ["~", *(word + after for word in ("users", "home", "ngs") for after in "\\/%-")]
#: The hints are in folded case.
PATTERNS = Hinted({_EMAIL: _AT_HINTS, _HOME_PATH: _HOME_HINTS})
_SHARED_HOMES = {"shared", "public", "default", "runner", "linuxbrew"}


def personal_data_in(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield the kind, start and end of each address, and of the user name in each home path.

    >>> list(personal_data_in("Ask ada@example.org about /Users/ada/notes"))
    [('an e-mail address', 4, 19), ('a home path', 33, 36)]
    """
    suiting = PATTERNS.suiting(text.casefold())
    for found in _EMAIL.finditer(text) if _EMAIL in suiting else ():
        before = text[max(0, found.start() - 200) : found.start()]
        if not _NOT_A_PERSON.match(found[1]) and not _BEFORE_A_HOST.search(before):
            yield EMAIL, *found.span(1)
    if _HOME_PATH in suiting:
        for found in _HOME_PATH.finditer(text):
            group = found.lastindex or 0
            if found[group].lower() not in _SHARED_HOMES:
                yield HOME_PATH, *found.span(group)
