"""Recognising text that is likely to be a credential."""

import re
from collections.abc import Iterable, Iterator

# In JSON text, a secret may follow the letter of an escape such as \n.
_START = r"(?:\b|(?<=\\[nrt]))"
_PASSWORD_WORDS = (
    r"pass(?:word|wd|phrase)|secret|token|api[ _-]?key|(?:access|secret|private)[ _-]?key"
)
# For each kind: hints, one of which is in the lower-cased text, and a pattern around the secret.
_KINDS = {
    "a private key": (
        ("private key-",),
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----([\s\S]+?)(?=-----END|\Z)",
    ),
    "an AWS access key": (("akia", "asia"), _START + r"((?:AKIA|ASIA)[0-9A-Z]{16})\b"),
    "a GitHub or GitLab token": (
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-"),
        _START + r"((?:gh[pousr]_|github_pat_|glpat-)[\w-]{20,})",
    ),
    "a Slack token or webhook": (
        ("xox", "hooks.slack"),
        r"(xox[abeprs]-[\w-]{10,}|(?<=hooks\.slack\.com/services/)[\w/]{20,})",
    ),
    "an API key": (
        ("sk-", "k_live_", "k_test_", "aiza", "npm_", "hf_", "pypi-"),
        _START + r"(sk-(?=[\w-]{0,60}[\dA-Z])[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}|AIza[\w-]{30,}"
        r"|(?:npm|hf)_[A-Za-z0-9]{30,}|pypi-[\w-]{50,})",
    ),
    "a signed token": (("eyj",), _START + r"(eyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]*)"),
    "a bearer token": (("bearer ",), r"(?i:bearer) +((?=[\w.~+/-]{0,60}\d)[\w.~+/-]{16,}=*)"),
    "a password in a URL": (("://",), r"://[^\s:/@]{0,100}:([^\s/]{3,200})@"),
    # After an equals sign, or beside a user name, even a plain word is a password.
    "a password": (
        ("pass", "pwd"),
        r"(?i:(?:pass(?:word|wd|phrase)|(?<=[;_])pwd)=|(?:user(?:[ _]?name)?|login|e-?mail)"
        r"\\?[\"']? ?[:=] *\S{1,60} ?(?:and |/ )?[\"']?pass(?:word|wd)?\\?[\"']? ?[:=] *)"
        r"\\?[\"'`]?([^\s\"'`]{3,})",
    ),
    "a password or key": (
        ("pass", "secret", "token", "key"),
        rf"(?i:{_PASSWORD_WORDS})(?: for [\w .-]{{1,30}}?)?[\"']? ?(?:[:=]| is:?) *[\"'`]?"
        r"([^\s\"'`]{6,})",
    ),
}
_PATTERNS = {kind: re.compile(pattern) for kind, (_, pattern) in _KINDS.items()}
_HINTS = tuple(dict.fromkeys(hint for hints, _ in _KINDS.values() for hint in hints))
_STAND_IN = re.compile(
    r"[$<{\[(*%~/]|\.{1,2}/|https?:|your|xxx|(?:true|false|null|none|str|string)$"
    r"|.*(?:\.\.\.|\(|env\b)",
    re.I,
)
_GENERIC = re.compile(r"pass(?:word)?|secret", re.I)
# In `login(password=password)` the value is a variable.
_INSIDE_A_CALL = re.compile(r"\w\([^()]*$")
_SENTENCE_END = ".,;)\\"
_WORDS_OR_NUMBER = re.compile(
    r"[A-Za-z]+(?:[-_./][A-Za-z]+)*|[\d,.]+[A-Za-z-]{0,8}|[A-Z]{2,3}-?\d{3}"
)


def hints_in(text: str, among: Iterable[str] = _HINTS) -> list[str]:
    """List the hints that the text holds. Most text has none, and needs no closer look."""
    lowered = text.lower()
    return [hint for hint in among if hint in lowered]


def secrets_in(text: str, hints: Iterable[str] = _HINTS) -> Iterator[tuple[str, int, int]]:
    """The kind, start and end of each likely secret. Fewer `hints` make it quicker."""
    if not (present := set(hints_in(text, hints))):
        return
    for kind in (
        kind for kind, (its_hints, _) in _KINDS.items() if present.intersection(its_hints)
    ):
        for found in _PATTERNS[kind].finditer(text):
            if not kind.startswith("a password") or _is_plausible(kind, found):
                yield kind, found.start(1), found.start(1) + len(found[1].rstrip(_SENTENCE_END))


def _is_plausible(kind: str, found: re.Match[str]) -> bool:
    """Not a placeholder, and not prose such as "token is refreshed" or "token: 15-minute"."""
    value = found[1].rstrip(_SENTENCE_END)
    if not value or _STAND_IN.match(found[1]) or _STAND_IN.match(value):
        return False
    before = found.string[max(0, found.start(1) - 200) : found.start(1)]
    if (
        before.endswith("=")
        and re.fullmatch(r"[A-Za-z_.]+", value)
        and _INSIDE_A_CALL.search(before)
    ):
        return False
    if kind == "a password" or _GENERIC.fullmatch(value):
        return kind == "a password"
    assigned = re.match(r"(?i)pass\w+[\"']?(?:=|: *[\"'\d])", found[0])
    long_and_mixed = len(value) >= 24 and value.isalpha() and len(re.findall("[A-Z]", value)) > 8
    plain = _WORDS_OR_NUMBER.fullmatch(value)
    return kind.endswith("URL") or bool(assigned) or long_and_mixed or not plain
