"""Where a value that may be a secret ends, and what it looks like."""

import re
from typing import NamedTuple

_QUOTES = ['""', "''", "``", "“”", "‘’", "„“", "«»", "「」", "『』"]
_QUOTED = re.compile(
    "|".join(
        [
            r'\\{1,3}"([^\n]{0,500}?)\\{1,3}"',
            r"\*\*`?([^\s*][^\n]{0,500}?)`?\*\*(?!\*)",
            # A quotation mark before a letter is part of the value: 'it's'.
            *(rf"{a}((?:\\.|[^\\\n]){{0,500}}?){b}(?![A-Za-z0-9])" for a, b in map(tuple, _QUOTES)),
        ]
    )
)
# Thai, Chinese, Japanese and Korean prose follows a value with no space between.
_UNSPACED = "\u0e00-\u0e7f\u2014\u201c\u201d\u3000-\ud7ff\uff00-\uffef"
# What ends a bare value: an escaped line break, a closing quotation mark or tag, the next setting.
_STOP = r"""\\[nr]|`|\\{0,7}["'](?:[,:;)}\]>]|\s|$)|</|<br|[;&,](?:[A-Z][a-z]+ )?[A-Za-z_]{2,30}="""
# Application passwords, recovery codes and PINs are written in groups.
_GROUPS = r"[a-z]{4}(?: [a-z]{4}){3}\b|\d{3,6}(?: \d{3,6}\b){1,9}"
_BARE = re.compile(rf"{_GROUPS}|(?:(?!{_STOP})[^\s{_UNSPACED}])*+")
_BRACKETS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_END_OF_CLAUSE = re.compile(
    rf"""[.,;)"'`]|[ \t]{{0,9}}(?:$|\n|\\n|[(|#{_UNSPACED}-]|(?:for|until|since|last|and|but) )"""
)
_PHRASE = re.compile(r"[A-Za-z]{3,20}(?: [A-Za-z]{2,20}){2,23}")

_PLACEHOLDER = re.compile(
    r"""
      \[[\w -]*(?:\]|$) | \[\[ | <[^\W\d][^<>]*(?:>|$) | \{\{ | \{[\w.:]*(?:\}|$)  # <password>
    | \#\{ | %\( | %\w+%$ | %s$ | \$[{(] | \$env:
    | \$(?-i:[A-Z_][A-Z\d_]*|[a-z_]+(?:[A-Z][a-z]+)*|\d)$                         # $TOKEN
    | .{0,24}?(?:(?<![a-z])your|x{5}|\*{3}|•{3}|\.{3}|…|placeholder|redacted|example$|[_-]here$)
    | (?:x+|\W*)$
    """,
    re.IGNORECASE | re.VERBOSE,
)
_CODE = re.compile(
    r"""
      (?i:true|false|yes|no|on|off|null|nil|none|undefined|str|string|text|bool|boolean|n/a|tbd)$
    | [A-Z][A-Z\d]*(?:_[A-Z][A-Z\d]*)+$ | (?:[a-z_]+\.)+[A-Za-z_]+!?$             # a variable
    | [a-z]+(?:_password|_secret|_token|_key|Password|Secret|Token|Key)$
    | [a-z_][A-Za-z_.]*[a-z]{2}[(\[](?:$|[)"']|[A-Za-z_.]+(?:$|[),\]]))            # a call
    | (?i:optional|list|dict|(?:var)?char)[(\[]                                   # a type
    | .{0,40}?(?:A-Za-z|a-zA-Z|A-Z0-9|a-z0-9|0-9A-Z|0-9a-[fz]|\[\^.{1,3}\][+*]|\.\*)  # a pattern
    | [a-z]{2,12}:// | arn: | (?:~|\.{1,2})[/\\] | [A-Z]:[/\\] | \.env\b          # an address
    | /[a-z._-]+(?:/[\w.-]*)*$ | [\w./-]+\.(?:md|txt|json|ya?ml|toml|env|pem|key|py|[jt]sx?|sh)\b
    """,
    re.VERBOSE,
)
_JARGON = re.compile(
    r"(?<![a-z])(?:argon2(?:id|i|d)?|pbkdf2|(?:sha|aes|rsa|utf|base|[hre]s|md|tls|rfc|iso|cve)-?\d+"
    r"|oauth2?|auth0|ed25519|x509|wpa[23]|fido2|1password|[se]c?[23]|k8s|i18n|neo4j|e2e|2fa|n8n)",
    re.IGNORECASE,
)
# These have letters and digits too: amounts, versions, dates, numbered documents and addresses.
_NOT_CHOSEN = re.compile(
    r"[~<>≥+]?v?[\d.,:/+-]+(?:[^\W\d]{0,2}|(?<=-)[^\W\d]+|(?:char|digit|bit|byte|day|hour|min)\w*)"
    r"|[A-Za-z]+-0\d+|[\w.+-]+@[\w-]+(?:\.\w+)+|[\w.-]+(?:/[\w.-]*)+"
)
# These start what people say about a password: "required", "in the vault", "obrigatória".
_DESCRIPTION = re.compile(
    r"[a-z-]*(?:ed|ing|[ai]ble|tion|ive|less|ory|[^f]ly)|optional|empty|blank|same|unknown|hidden"
    r"|(?:re|un)?set|(?:in)?(?:valid|correct|secure)|wrong|weak|strong|see|ask|[bs]crypt|hash"
    r"|password|secret|default|random|vault|keychain|bitwarden|lastpass|keepass|done|different"
    r"|plaintext|stale|enough|m(?:in|ax)imum|enter|the|not?|and|with|from|for|via|[ioa][nts]|to|o[fr]"
    r"|flag|option|argument|must|never|last|until|since|kept|sent|\w+(?:[ai]d|[oó]ri)[ao]|(?:ein|ab)?ge\w+(?:t|en)|",
    re.IGNORECASE,
)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_RUN = re.compile(r"[A-Za-z0-9]{10,}")
# Each word of a name such as GetRowByKey has a vowel.
_CAMEL_CASE = re.compile(r"\b(?:(?=[A-Z]?[a-z]{0,4}(?i:[aeiouy]))[A-Z]?[a-z]++)++\b")
_HEXADECIMAL = re.compile(r"[0-9a-f]{16}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}", re.IGNORECASE)
_SERIAL = re.compile(r"(?=.*\d)(?=.*[A-Z])[A-Z\d]{4,6}(?:-[A-Z\d]{4,6}){2,}|[A-Z\d]{16,}")
# In a name, a capital starts a word.
_STRAY_CAPITAL = re.compile(r"[a-z\d][A-Z](?![a-z]{2})")
_UNPRONOUNCEABLE = re.compile(r"[b-df-hj-np-tv-xz]{7}")
# A package's version and an issue's number have symbols too: React@18, Issue#512.
_ORNATE = re.compile(
    r"(?!.*@\d\d?\b|(?i:issue|bug)#)(?=.*[A-Z])(?=.*[a-z])(?=.*\d)(?=\w.*[!#$%^&*@])"
    r"[\w!#$%^&*@?.+-]{8,}|(?:[A-Z][a-z]+){2,}\d\d+"
)
_KEY_ALONE = re.compile(
    r"(?!0x|[0-9a-f]{40}$|[0-9a-f]{8}-|\d+$)[\w-]{20,}|[A-Za-z\d+/]{30,}==?", re.ASCII
)
_SHORTEST_KEY = 16
# The start of a value is enough to judge it.
_SAMPLE = 200


class Value(NamedTuple):
    start: int
    end: int
    text: str
    quote: str = ""


def value_at(text: str, start: int) -> Value:
    """Read the value that starts here: to its closing quotation mark, or else to a space.

    >>> value_at('"open sesame" at the door', 0).text, value_at("a$b(c'd), he said", 0).text
    ('open sesame', "a$b(c'd)")
    """
    if found := _QUOTED.match(text, start):
        group = found.lastindex or 0
        return Value(*found.span(group), found[group], quote=text[start])
    # The quotation may never close, as in a line that was cut.
    start += text.startswith(('"', "'", "`"), start)
    value = found[0] if (found := _BARE.match(text, start)) else ""
    # The sentence's punctuation is left out, with brackets that the value did not open.
    unopened = "".join(b for a, b in _BRACKETS.items() if value.count(b) > value.count(a))
    value = value.rstrip(".,;:\\\"'»" + unopened)
    value = value.removesuffix("**")
    return Value(start, start + len(value), value)


def ends_clause(text: str, position: int) -> bool:
    """Whether the clause ends here, so that the word before is all that it says."""
    return bool(_END_OF_CLAUSE.match(text, position))


def phrase_at(text: str, first: Value, expected: bool) -> Value | None:
    """Read a passphrase of several words, unless they read as a sentence.

    If no passphrase is `expected`, the words must be few, in lower case, and end the clause.
    """
    found = None if first.quote else _PHRASE.match(text, first.start)
    if not found or is_description(found[0]):
        return None
    words = found[0].split()
    grammar = sum(map(is_description, words))
    is_bare = not grammar and len(words) < 5 and found[0].islower()
    if (expected and grammar * 2 <= len(words)) or (is_bare and ends_clause(text, found.end())):
        return Value(*found.span(), found[0])
    return None


def is_description(value: str) -> bool:
    """Whether a value says something about a password, as "required" and "in the vault" do."""
    return bool(_DESCRIPTION.fullmatch(value.partition(" ")[0]))


def is_placeholder(value: str) -> bool:
    """Whether a value only stands for a secret: `${TOKEN}`, `<password>`, `sk-...`."""
    return bool(_PLACEHOLDER.match(value[:_SAMPLE]))


def is_literal(value: str) -> bool:
    """Whether a value could be a secret at all, unlike a variable, a call, a type or a path."""
    return len(value) >= 3 and not is_placeholder(value) and not _CODE.match(value[:_SAMPLE])


def is_chosen(value: str) -> bool:
    """Whether a value looks like a password: one word, of letters with digits or symbols.

    >>> [is_chosen(word) for word in ("hunter22", "hunter", "AES-256", "src/v2")]
    [True, False, False, False]
    """
    value = value[:_SAMPLE]
    if len(value) < 6 or " " in value or not is_literal(value):
        return False
    if is_generated(value):
        return True
    rest = _JARGON.sub("x", value)
    is_mixed = re.search(r"[^\W\d_]", rest) and re.search(r"\d|\w[!@#$%^&*]\w", rest)
    return bool(is_mixed) and not _NOT_CHOSEN.fullmatch(value)


def is_ornate(value: str) -> bool:
    """Whether a value looks like a password and like no name: "Kite#4410", "NoMoreAds71"."""
    return bool(_ORNATE.fullmatch(value)) and is_chosen(value)


def is_random(value: str) -> bool:
    """Whether a value looks like a key, and unlike a commit, a UUID, an address or a path."""
    return bool(_KEY_ALONE.fullmatch(value)) and is_generated(value) and is_literal(value)


def is_generated(value: str) -> bool:
    """Whether a value looks random: it is long, and changes case more often than a name does.

    >>> is_generated("Zq8Lm2Xv7Rt4Kp9W"), is_generated("GetRowByPrimaryKey")
    (True, False)
    """
    if len(value) < _SHORTEST_KEY:
        return False
    if _HEXADECIMAL.search(value) or _SERIAL.fullmatch(value):
        return True
    rest = _CAMEL_CASE.sub("-", value)
    if len(_STRAY_CAPITAL.findall(rest)) >= 3 or _UNPRONOUNCEABLE.search(rest):
        return True
    return any(
        len(run) < 3 * len(_PIECE.findall(run)) or (len(run) >= 24 and not run.isalpha())
        for run in _RUN.findall(rest)
    )
