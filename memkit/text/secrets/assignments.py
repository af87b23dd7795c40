"""Secrets that a label assigns: "DB_PASS=x", "the password for the NAS is x".

The weaker the link between label and value, the more the value must look like a secret.
"""

import re
from collections.abc import Iterator

from memkit.text.escapes import Span
from memkit.text.secrets import values
from memkit.text.secrets.labels import KEY, LOGIN, PASSWORD, PIN, Label, labels_in
from memkit.text.secrets.links import Link, links_after
from memkit.text.secrets.values import Value

# The values that these words lead to grant nothing.
_PUBLIC = re.compile(
    r"(?<![a-z])(?<!secret_)(?:id|name|address|mint|hash|commit|sha|file|path|url|fingerprint)"
    r"(?: is)?\W{1,6}$",
    re.IGNORECASE,
)
# Commits and tickets are cited beside any word.
_REFERENCE = re.compile(r"(?=.*[a-f])(?:[0-9a-f]{7,12}|[0-9a-f]{40})|[A-Z]{1,6}-\d{1,5}")
# An address on a blockchain is public, and is often that of a "token".
_KEY_SHAPE = re.compile(r"(?!0x[\da-fA-F]{40}$)(?:base64:|\d+[|:])?[\w+/=.~-]+")
_NUMBER = re.compile(r"\d{4,}|\d{3,6}(?:[ -]\d{3,6})+|\d\d(?:-\d\d){2,3}")
_APP_PASSWORD = re.compile(r"[a-z]{4}( ?)[a-z]{4}\1[a-z]{4}\1[a-z]{4}")
_WORD = re.compile(r"[A-Za-z][A-Za-z-]{3,}[A-Za-z]")
# Quoted words may be a form's message, or the text between two quotations.
_MESSAGE = re.compile(r"^[\s),]|(?i:password)|\$\{")
_USER_AND = re.compile(r"(?:user(?:name)?|login) ?/ ?$", re.IGNORECASE)
_ACCOUNT = re.compile(r"(?:with |as )?[`*]{0,3}([A-Za-z][\w.@+-]{1,60})(`?(?: [/+] |[/:]| with ))")
_LONG_VALUE = 200


def assigned_in(text: str, lowered: str) -> Iterator[Span]:
    """Find the values that labels assign."""
    position = 0
    for label in sorted(labels_in(text, lowered)):
        for link, start in links_after(label, text) if label.end >= position else ():
            if _PUBLIC.search(text, label.end - len(label.rest), min(start, label.end + 80)):
                continue
            value = values.value_at(text, start)
            if secret := _secret_at(value, label, link, text):
                yield label.kind, secret.start, secret.end
            if len(value.text) > _LONG_VALUE:
                # Reading it again for each label inside it would take quadratic time.
                position = value.end


def _secret_at(value: Value, label: Label, link: Link, text: str) -> Value | None:
    """Give the secret that a value is or starts, if it suits its label and link."""
    if link == Link.DISTANT:
        is_key = label.kind in (KEY, PASSWORD) and values.is_random(value.text)
        return value if is_key or (label.kind != KEY and values.is_ornate(value.text)) else None
    if label.kind == LOGIN or _USER_AND.search(label.before):
        return _password_of_account(text, value.start, link)
    if label.kind == PASSWORD and link >= Link.QUALIFIED and not label.rest:
        is_expected = label.word.lower().endswith(("phrase", "words", "mnemonic"))
        value = values.phrase_at(text, value, is_expected) or value
    is_cited = link <= Link.ADJACENT and _REFERENCE.fullmatch(value.text)
    if (is_cited and not label.is_credential) or not values.is_literal(value.text):
        return None
    if label.kind == PIN:
        # Versions are pinned, and chips have pins.
        is_named = label.word not in ("pin", "Pin") or link >= Link.QUALIFIED
        return value if is_named and _NUMBER.fullmatch(value.text) else None
    if label.kind == KEY:
        is_abbreviated = text.startswith("...", value.end)
        return value if _is_key(value.text, label, link) and not is_abbreviated else None
    return value if _is_password(value, Link.WEAK if label.rest else link, text) else None


def _is_key(value: str, label: Label, link: Link) -> bool:
    if label.is_credential and link >= Link.DIRECT:
        is_set_to_words = link == Link.ASSIGNED and value.isalpha() and len(value) >= 12
        return value.isascii() and (values.is_chosen(value) or is_set_to_words)
    # To an agent a session is a conversation, whose UUID grants nothing.
    is_conversation = label.word.lower() == "sessionid" and "-" in value
    return values.is_generated(value) and bool(_KEY_SHAPE.fullmatch(value)) and not is_conversation


def _is_password(value: Value, link: Link, text: str) -> bool:
    if values.is_chosen(value.text) or link == Link.ASSIGNED:
        return True
    if link == Link.WEAK:
        return False
    is_linked = link > Link.ADJACENT
    if _NUMBER.fullmatch(value.text):
        return is_linked or len(value.text) >= 6
    # Code spans and bold text hold all sorts of words, unlike quotation marks.
    is_quoted = value.quote not in ("", "`", "*")
    if is_quoted and " " in value.text:
        return not _MESSAGE.search(value.text)
    if values.is_description(value.text):
        return False
    if _APP_PASSWORD.fullmatch(value.text):
        return is_linked or bool(value.quote)
    is_all_that_is_said = bool(value.quote) or values.ends_clause(text, value.end)
    is_word = is_all_that_is_said and bool(_WORD.fullmatch(value.text))
    is_phrase = " " in value.text and not value.quote
    return is_quoted or (is_linked and (is_word or is_phrase))


def _password_of_account(text: str, start: int, link: Link) -> Value | None:
    """Read x in "admin / x". It may be a plain word only after a name that is surely a user's."""
    if not (account := _ACCOUNT.match(text, start)):
        return None
    name, separator = account.groups()
    value = values.value_at(text, account.end())
    is_user = name in ("admin", "root") or "@" in name
    if is_user and value.text.isalnum() and values.ends_clause(text, value.end):
        return value if values.is_literal(value.text) else None
    # "Login form/step2" is no pair, unlike "login ada / x" and "Login: ada/x".
    is_set_apart = separator.endswith((" / ", "`/")) or values.is_ornate(value.text)
    is_pair = is_user or is_set_apart or (link != Link.ADJACENT and " " not in separator)
    return value if is_pair and values.is_chosen(value.text) and ":" not in value.text else None
