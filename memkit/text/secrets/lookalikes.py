"""Is the value a placeholder, or ordinary text?"""

import re

from memkit.text.secrets.labels import KEY, PHRASE, Label, Link
from memkit.text.secrets.values import Value

REPLACED = re.compile(r"\[(?:masked|(?:secret|email|user|redacted)-\d+)\]")
_PLACEHOLDER = re.compile(
    r"""
      \[(?:[a-z]+-\d+|[A-Za-z_ -]+)(?:\]|$)       # [secret-1], [masked], [REDACTED]
    | <[^\W\d][\w .|/-]*(?:>|$) | \{\{ | \{(?:env:)?[\w.]*(?:\}|$) | \#\{ | %\( | %\w+%$ | %s$
    | \$[{(] | \$env: | \$(?-i:[A-Z_][A-Z\d_]*|[a-z_]+(?:[A-Z][a-z]+)*|\d)$
    | (?:process|os|import\.meta)\.env | (?:env|secrets|vars?|config|settings|self|this)[.:(\[]
    | (?-i:[a-z_][A-Za-z_.]*[a-z]{2}[(\[](?:$|[)"']|[a-z_.]+(?:$|[),\]])))  # a call: getpass()
    | (?:https?|op|vault|file):/ | arn: | (?:~|\.{1,2})[/\\] | [A-Z]:(?:\\|/\w+/) | \.env\b
    | .{0,40}?(?-i:A-Za-z|a-zA-Z|A-Z0-9|a-z0-9|0-9A-Z|0-9a-[fz]|\[\^.{1,3}\][+*])  # a pattern
    | (?:optional|list|dict|(?:var)?char)[(\[]   # a type
    | (?-i:/[a-z._-]+(?:/[\w.-]*)*$)              # a path, but not Base64
    | .{0,24}?(?:(?<![a-z])your[_ -]|x{5}|\*{3}|•{3}|\.{3}|…|placeholder|redacted|[_-]here$)
    | (?:x+|true|false|yes|no|on|off|null|nil|none|undefined|str|string|text|bool|boolean|n/a|tbd
        |todo|\W*)$
    """,
    re.IGNORECASE | re.VERBOSE,
)
# These are words, the names of variables and files, amounts, versions and dates.
_PART = r"(?:[^\W\d_]++|[vV]?\d{1,4}(?!\d)[a-zA-Z]{0,3}+)"
_PLAIN = re.compile(
    rf"[(@.#*_-]{{0,2}}{_PART}(?:(?:[-_./,:+'’ ]|\(\)){{1,3}}+{_PART})*+[%+?*/()]{{0,2}}"
)
_JARGON = re.compile(
    r"(?<![a-z])(?:argon2(?:id|i|d)?|pbkdf2|(?:sha|aes|rsa|utf|base|[hre]s|md|tls|rfc|iso|cve)-?\d+"
    r"|oauth2?|auth0|ed25519|x509|wpa[23]|fido2|1password|[se]c?[23]|k8s|i18n|neo4j|e2e|web3"
    r"|python[23]|sqlite3|mp[34]|ipv[46])",
    re.IGNORECASE,
)
_VARIABLE = re.compile(
    r"[A-Z]+(?:_[A-Z\d]+)+|[A-Z]\d[A-Z]?(?:_[A-Z]+)+|[a-z_]+(?:\.[A-Za-z_]+)+|[a-z]+(?:Password|Key|Secret)"
)
# What people say about a password, as in "password: required".
_DESCRIPTION = re.compile(
    r"[a-z-]*(?:ed|ing|[ai]ble|tion|ive|less|ory)|optional|empty|blank|same|unknown|hidden|set"
    r"|reset|(?:in)?(?:valid|correct|secure)|wrong|weak|strong|see|ask|bcrypt|scrypt|hash|varchar"
    r"|only|(?:dai|week|month|quarter|year|annual|manual|local|separate)ly"
    r"|password|secret|default|random|vault|keychain|bitwarden|lastpass|keepass|ok|done",
    re.IGNORECASE,
)
# Signs that a sentence goes on: function words, common nouns, and participles in several languages.
_PROSE = re.compile(
    r".{0,2}|the|for|and|und|not|with(?:in|out)?|from|via|but|too|must|inside|before|after|through"
    r"|should|always|never|already|sent|kept|[a-z]+own|written|different|m(?:in|ax)imum|manager"
    r"|policy|field|strength|length|change|recovery|prompt|access|\w+(?:[^f]ly|[ai]d[ao]|é|ée|ся)"
    r"|until|since|last|(?:ab)?ge\w+(?:t|en)|\w+(?:[as]t[ao]|ori[ao])",
    re.IGNORECASE,
)
# Letters may follow the number only after an underscore, because Llama-70b is a name. A number
# with a leading zero counts documents, as in decision-012.
_WORD_AND_NUMBER = re.compile(
    r"(?:[A-Z]?[a-z]+[-_.])+(?!0\d\d\b)\d{2,4}(?:[-_.][A-Za-z]+){0,2}"
    r"|[A-Z][a-z]+_\d{2,4}[A-Za-z]{1,3}"
)
# These stand between words: spaces, code spans, bold text, links, arrows and alternatives.
_BETWEEN_WORDS = re.compile(r"\s|`|\*\*|\]\(|→|(?<=[a-z]{3})\|(?=[a-z]{3})")
# The names of branches and notes have words and short tags: feat/p15e-search-page.
_WORD_OR_TAG = r"(?:[A-Za-z]+|[A-Za-z]\d{1,3}(?:[a-z]\d?)?|[a-z]{0,2}\d{1,4})"
_SLUG = re.compile(rf"(?=.*[a-z]{{4}})(?:{_WORD_OR_TAG}[-_/.]){{2,}}+{_WORD_OR_TAG}?")
_PATH = re.compile(r"[\w.*~-]*(?:[/\\]++[\w.*-]+)+(?:[/\\]+[\w.*-]*|\.[a-z]{1,4}\d?)")
_TICKET = re.compile(r"(?:[a-z]+/)?[A-Z]{1,2}\d{1,2}(?:-[A-Z]{1,2}\d{1,2})+(?:-[A-Za-z]+)*")
_COMMIT_OR_PART_NUMBER = re.compile(r"(?=.*[a-f])[0-9a-f]{7,12}|[A-Z][A-Z\d/]{5,8}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# Each word of a name such as GetRowByKey has a vowel.
_CAMEL_CASE = re.compile(r"\b(?:(?=[A-Z]?[a-z]{0,4}(?i:[aeiouy]))[A-Z]?[a-z]++)++\b")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_RUN = re.compile(r"[A-Za-z0-9]{10,}")
_HEXADECIMAL = re.compile(r"[0-9a-f]{16}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}", re.IGNORECASE)
_SERIAL = re.compile(r"(?=.*\d)(?=.*[A-Z])[A-Z\d]{4,6}(?:-[A-Z\d]{4,6}){2,}")
_ADDRESS = re.compile(
    r"//|[\w.+-]+@(?:[\w-]+(?:\.[a-z]+)+|\d+(?:\.\d+){3})$|[\w./-]+\.(?:[a-z]{2,4}|ps1)$"
)
_IDENTIFIER = re.compile(
    r"(?:(?<![a-z])(?:u?u?id|commit|sha\d*|md5|hash|checksum|fingerprint|address|public key)"
    r"|(?-i:Id))(?: is)?[\s\"'`:=]{1,4}$",
    re.IGNORECASE,
)
# The start of a value is enough to judge it.
_SAMPLE = 200


def is_placeholder(value: str) -> bool:
    """Whether a value only stands for a secret: `${TOKEN}`, `<password>`, `[masked]`."""
    return bool(_PLACEHOLDER.match(value[:_SAMPLE]))


def is_ordinary(value: Value, label: Label, link: Link) -> bool:
    """Whether a value is prose or code. After a strong label, even a plain word is a secret."""
    text = value.text[:_SAMPLE]
    if value.is_phrase:
        return _is_sentence(value, label, link)
    if value.follows_user:
        return label.kind == KEY or _is_prose(text)
    if label.is_session and _UUID.search(text):
        return True
    if _looks_random(text):
        return False
    if len(text) < 3 or _VARIABLE.fullmatch(text):
        return True
    if label.kind == KEY and (label.ambiguous or " " in text or len(text) < 6):
        return not (link.states or link.assigns) or _is_plain(text) or not _looks_chosen(text)
    if link.in_call and not value.quoted:
        return not _looks_chosen(text)
    if link.assigns or (value.quoted and link.states and not label.ambiguous):
        return False
    if label.kind != KEY and text.replace(" ", "").isdigit():
        return len(text) < (4 if link.states or value.ends_clause else 6)
    if label.ambiguous or not (link.states or value.quoted):
        return not _looks_chosen(text)
    if not _is_plain(text) or (label.kind != KEY and _looks_chosen(text)):
        return False
    if value.quoted or value.ends_clause:
        return label.kind == KEY or bool(_DESCRIPTION.fullmatch(text) or _JARGON.match(text))
    return label.kind == KEY or len(text) < 6 or _is_prose(text)


def _is_prose(word: str) -> bool:
    return bool(_DESCRIPTION.fullmatch(word) or _PROSE.fullmatch(word) or _JARGON.match(word))


def _is_sentence(phrase: Value, label: Label, link: Link) -> bool:
    """Whether several words talk about a secret, as "kept in the safe" does."""
    words = phrase.text.removeprefix("the ").split()
    prose = sum(map(_is_prose, words[:5])) / len(words[:5])
    if label.kind == PHRASE:
        has_grammar = any(map(_PROSE.fullmatch, words[:3]))
        return len(words) < 3 or (has_grammar and (prose > 0.4 or not link.states))
    is_stated = label.kind != KEY and not label.ambiguous and link.states and phrase.ends_clause
    return not is_stated or prose > 0.25 or len(words) > 5 or not "".join(words).isalpha()


def is_identifier(text: str, start: int) -> bool:
    """Whether the words before a value call it something public: "commit", "request id"."""
    return bool(_IDENTIFIER.search(text, max(0, start - 30), start))


def stands_out(word: str, near: list[Label]) -> bool:
    """Whether a word looks like a key or, if the labels near it allow that, like a password."""
    word = word[:_SAMPLE]
    if _COMMIT_OR_PART_NUMBER.fullmatch(word) and all(label.ambiguous for label in near):
        return False
    may_be_chosen = any(label.kind != KEY or not label.ambiguous for label in near)
    return not _ADDRESS.match(word) and (
        _looks_random(word) or (may_be_chosen and _looks_chosen(word))
    )


def _is_plain(text: str) -> bool:
    return bool(_PLAIN.fullmatch(_JARGON.sub("x", text)))


def _looks_chosen(text: str) -> bool:
    """Whether text looks like a password that a person chose: a word with digits or symbols."""
    if len(words := _BETWEEN_WORDS.split(text)) > 1:
        return any(_looks_chosen(word.strip("()[].,;:")) for word in words)
    if len(text) < 6 or _ADDRESS.match(text) or _PATH.fullmatch(text):
        return False
    if _is_plain(text):
        return bool(_WORD_AND_NUMBER.fullmatch(text)) and not _JARGON.search(text)
    if any(name.fullmatch(text) for name in (_SLUG, _TICKET, _VARIABLE)):
        return False
    return bool(re.search(r"[^\W\d_]{2}", text) and re.search(r"\d|\w[!@#$%^&*]\w", text))


def _looks_random(text: str) -> bool:
    """Generated text changes between capitals, small letters and digits more often than names."""
    if _HEXADECIMAL.search(text) or _SERIAL.fullmatch(text):
        return True
    runs = _RUN.findall(_CAMEL_CASE.sub("-", _JARGON.sub("-", text)))
    return any(len(run) < 3 * len(_PIECE.findall(run)) for run in runs)
