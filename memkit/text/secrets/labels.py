"""Secrets that a label assigns: "DB_PASS=x", "the password for the NAS is x".

The less direct the link between label and value, the more the value must look like a secret.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from memkit.text.escapes import Span
from memkit.text.secrets.values import (
    Value,
    ends_clause,
    is_chosen,
    is_description,
    is_generated,
    is_literal,
    phrase_at,
    value_at,
)

PASSWORD, PIN, KEY, LOGIN = "a password", "a PIN or code", "a key or token", "a login"

# An underscore stands for any way of joining two words.
_ENGLISH = {
    PASSWORD: """
        password passwd passcode passphrase seed_phrase recovery_phrase pass pw pwd psk
        requirepass storepass keypass mnemonic_phrase seed_words wallet_mnemonic
    """,
    PIN: """
        pin recovery_code recovery_codes backup_code backup_codes door_code alarm_code gate_code
        access_code lockbox_code keypad_code safe_combination
    """,
    KEY: "secret token key apikey authtoken pat sessionid credential auth",
    LOGIN: "login creds credentials account",
}
_OTHER_LANGUAGES = {
    PASSWORD: """
        passwort kennwort wachtwoord contraseña contrasena clave mot_de_passe mdp
        lösenord passord adgangskode salasana hasło haslo heslo senha jelszó şifre
        şifresi parola parolası mật_khẩu kata_sandi пароль пароля паролем κωδικός סיסמה
        סיסמא كلمة_المرور كلمة_السر رمز_عبور पासवर्ड รหัสผ่าน 密码 密碼 口令 授权码 パスワード 暗証番号
        비밀번호 비번 암호 패스워드
    """,
    KEY: """
        schlüssel geheimnis zugriffstoken clé jeton chave chiave llave segredo klucz sleutel
        anahtarı токен ключ секрет 密钥 密鑰 秘钥 金鑰 令牌 シークレット トークン キー 토큰 키
    """,
    LOGIN: "账号 帐号 帳號 アカウント 계정",
}
_LABELS = {
    word.replace("_", joint): (kind, table is _ENGLISH)
    for table in (_ENGLISH, _OTHER_LANGUAGES)
    for kind, words in table.items()
    for word in words.split()
    for joint in ("_", "-", " ")
}
# Most lines have no label. Each label has one of a few pieces, so a quick test passes them by.
_PIECES = {max(re.split("[_ -]", word), key=len) for word in _LABELS}
_HINTS = [piece for piece in _PIECES if not any(other in piece for other in _PIECES - {piece})]
_BY_HINT = {hint: [word for word in _LABELS if hint in word] for hint in sorted(_HINTS)}
_ASCII_HINTS = [hint for hint in _BY_HINT if hint.isascii()]
_OTHER_LETTER = re.compile("[\xc0-\u1fff\u3040-\ud7ff]")
# A longer label counts at the end of a word too: PGPASSWORD, Zugangspasswort.
_LONGEST_WHOLE_WORD = 5
_REST_OF_NAME = re.compile(r"(?:_[A-Za-z\d]{1,20}){0,4}")
# These keys, and the values that these words lead to, grant nothing.
_PUBLIC_KEY = re.compile(
    r"(?:pub(?:lic|lishable)?|host|cache|primary|foreign|idempotency|partition|sort|site|project"
    r"|gpg|page|session)[ _-]?key$|page_?token$",
    re.IGNORECASE,
)
_PUBLIC_VALUE = re.compile(
    r"(?<![a-z])(?<!secret_)(?:id|name|address|mint|hash|commit|sha|file|path|url|fingerprint)"
    r"(?: is)?\W{1,6}$",
    re.IGNORECASE,
)
# A key with such a name is a credential, even if a person chose it.
_CREDENTIAL = re.compile(r"(?i:secret|(?:api|auth|access|admin).?(?:key|token))|_TOKEN$")
# Tests pass too. The word is a label only in a setting, or as the title of a field.
_SURE_PASS = re.compile(r"(?:--|(?:admin|root|db|smtp|mail|ssh|ftp|sql|user)_?)$", re.IGNORECASE)
_POSSIBLE_PASS = re.compile(r"(?:[_(\"']|^[ *-]*|(?i:admin|root|db|wifi|ssh) )$", re.MULTILINE)

# The parts of a link, as in "**Password** for the wiki: x".
_MARKUP = r"(?:\\{0,3}[\"'`]|\*\*?|__|\]){0,3}"
_SIGN = r"""=>|:=|: \w+ =|=|[＝:：]|(?<= )[-–—] |\|\|?|\((?=["'])|>(?=[^<>\n]{1,200}</)"""
# A setting's name and value may be two fields: `name: DB_PASS`, then `value: x`.
_NEXT_FIELD = r"""(?:[,\n]|(?<=["']))\s{0,40}["']?value["']?[:=]"""
_VERB = (
    r"(?<![a-z])(?:(?:(?:is|was|ha[sd] been) )?(?:set|changed|reset|updated|rotated) to"
    r"|(?:is|are|was|will be|remains|ist|lautet|est|es|é|è|är|je|jest|это|là|adalah|هي)"
    r"(?: now| still| just| currently)?)(?![a-z])|(?<! )'s(?= )"
    r"|(?:已?改|设置)[成为]了?|[是为為は는은を를을]|คือ"
)
_GAP = r"(?:\*\*(?=\s))?(?:(?<=:)\n(?= *\S{1,200}(?<!:)(?:\n|$)))?[ \t\xa0\u3000]{0,40}"
_LINK = rf"(?:[ \t]{{0,40}}(?P<sign>{_SIGN}|{_NEXT_FIELD})| ?(?:{_VERB}):?){_GAP}"
_ASIDE = r"(?: ?[(（][^()（）\n]{1,40}[)）]| \d)"
_WORDS = r"(?:(?![.!?] )[^\n:=,;|]){1,50}?"
# In English, "password reset" is no password, but "password for the NAS" is one.
_OPENER = "for|of|on|to|at|in|from|between|per|del?|d[ioa]|we|s?he|they|I|used|stored|created"

_DIRECT = re.compile(rf"{_MARKUP}(?:{_ASIDE}{_MARKUP})?{_LINK}", re.IGNORECASE)
_QUALIFIED = re.compile(rf"{_MARKUP},? (?:{_OPENER}) {_WORDS}{_LINK}", re.IGNORECASE)
_FREELY_QUALIFIED = re.compile(rf" {_WORDS}{_LINK}", re.IGNORECASE)
_ADJACENT = re.compile(rf"{_MARKUP} (?=\S)|(?=[「『“])|(?<![ -~])(?=[!-~])")
_POINTED = re.compile(rf"{_MARKUP}(?: ?(?:→|->) ?| \(|\s{{1,2}}```\w*\n)")
# "To" links only where something was set: "reset the password of the NAS to x".
_CHANGE = re.compile(r"\b(?:(?:re)?set|chang|updat|rotat)\w*(?: \S+){0,4} \S*$", re.IGNORECASE)
_TO = re.compile(rf"{_MARKUP}(?: (?:{_OPENER}) {_WORDS})?? to ")
_TO_IN_OTHER_LANGUAGES = re.compile(rf"(?: {_WORDS})?? (?:a|à|en|auf|para|naar|till|on|to|na|на) ")
_FIRST_ARGUMENT = re.compile(r"""\w\( ?["'][\w.#-]*$""")
_NEXT_ARGUMENT = re.compile(r"""["'], ?(?=["'])""")
_OPEN_CALL = re.compile(r"\w\([^()]*$")
_FLAG = re.compile(r"(?<!\S)(?:--|ENV )[\w-]*$")
_USER_NAME = re.compile(
    r"(?:user(?:[ _]?name)?|login|e-?mail|usu[aá]rio|utilisateur|benutzer(?:name)?|логин|用户名)"
    r"""[*"' ]{0,3}[:=： ][* ]{0,3}(?!and |or )\S{1,60}(?:\s{1,8}|,(?="))"""
    r"""(?:(?:and|with|und|[yeи/|*-]) )?[*"']{0,2}$""",
    re.IGNORECASE,
)
_TABLE_BODY = re.compile(r".{0,200}\n *\|[ :]*--.*((?:\n *\|(?![ :]*--).*)+)")

_USER_AND = re.compile(r"(?:user(?:name)?|login) ?/ ?$", re.IGNORECASE)
_ACCOUNT = re.compile(r"(?:with |as )?`?([A-Za-z][\w.@+-]{1,60})`?(?: / |[/:]| with )(?=[^\s/])")
# An address on a blockchain is public, and is often that of a "token".
_KEY_SHAPE = re.compile(r"(?!0x[\da-fA-F]{40}$)(?:base64:|\d+[|:])?[\w+/=.~-]+")
_NUMBER = re.compile(r"\d{4,}|\d{3,6}(?:[ -]\d{3,6})+|\d\d(?:-\d\d){2,3}")
_APP_PASSWORD = re.compile(r"[a-z]{4}( ?)[a-z]{4}\1[a-z]{4}\1[a-z]{4}")
_WORD = re.compile(r"[A-Za-z][A-Za-z-]{3,}[A-Za-z]")
# Quoted words may be a form's message, or the text between two quotations.
_MESSAGE = re.compile(r"^[\s),]|(?i:password)|\$\{")
# Commits and tickets are cited beside any word.
_REFERENCE = re.compile(r"(?=.*[a-f])(?:[0-9a-f]{7,12}|[0-9a-f]{40})|[A-Z]{1,6}-\d{1,5}")
_LOOK_BACK = 100
_LONG_VALUE = 200


class _Link(IntEnum):
    """How surely a label assigns what follows it."""

    WEAK = 0  # password (x), PASSWORD_SALT=x
    ADJACENT = 1  # password x
    QUALIFIED = 2  # the password for the NAS is x
    DIRECT = 3  # password: x, --password x
    ASSIGNED = 4  # PASSWORD=x, "user: ada, password: x"


class _Label(NamedTuple):
    word: str
    kind: str
    is_english: bool
    before: str
    """The text that leads up to the word."""
    rest: str
    """The rest of the name that the word is in, such as "_PROD" in DB_PASSWORD_PROD."""
    end: int

    @property
    def is_phrase(self) -> bool:
        return self.word.lower().endswith(("phrase", "words", "mnemonic"))

    @property
    def is_credential(self) -> bool:
        return self.kind == KEY and bool(_CREDENTIAL.search(self.before[-7:] + self.word))


def labelled_in(text: str, lowered: str) -> Iterator[Span]:
    """Find the values that labels assign."""
    position = 0
    for label in sorted(_labels_in(text, lowered), key=lambda label: label.end):
        if label.end < position:
            continue
        for link, start in _links_after(label, text):
            if _PUBLIC_VALUE.search(text, label.end - len(label.rest), min(start, label.end + 80)):
                continue
            value = value_at(text, start)
            if secret := _secret_at(value, label, link, text):
                yield label.kind, secret.start, secret.end
            if len(value.text) > _LONG_VALUE:
                # Reading it again for each label inside it would take quadratic time.
                position = value.end


def _labels_in(text: str, lowered: str) -> Iterator[_Label]:
    is_plain = text.isascii() or not _OTHER_LETTER.search(text)
    hints = [hint for hint in (_ASCII_HINTS if is_plain else _BY_HINT) if hint in lowered]
    for word in dict.fromkeys(w for hint in hints for w in _BY_HINT[hint] if w in lowered):
        is_short = word.isascii() and len(word) <= _LONGEST_WHOLE_WORD
        for found in re.finditer(word, lowered):
            start, end = found.span()
            if not _is_edge(text, end) or (is_short and not _is_edge(text, start)):
                continue
            before = text[max(0, start - _LOOK_BACK) : start]
            rest = name[0] if (name := _REST_OF_NAME.match(text, end)) else ""
            if not _PUBLIC_KEY.search(before[-15:] + word):
                yield _Label(text[start:end], *_LABELS[word], before, rest, end + len(rest))


def _is_edge(text: str, position: int) -> bool:
    """Whether a word starts or ends here, also within camelCase or after an escaped newline."""
    left, right = text[position - 1 : position], text[position : position + 1]
    both_letters = all(letter.lower() != letter.upper() for letter in (left, right))
    is_hump = left.islower() and right.isupper()
    return not both_letters or is_hump or text.endswith("\\n", 0, position)


def _links_after(label: _Label, text: str) -> Iterator[tuple[_Link, int]]:
    """Yield each way in which a value may follow a label, and where that value starts."""
    direct = _DIRECT.match(text, label.end)
    is_bare_pass = label.word.lower() == "pass" and not _SURE_PASS.search(label.before)
    if is_bare_pass and not (_follows_user(label) or _USER_AND.search(label.before)):
        is_verdict = label.word == "PASS" and not label.before.endswith("_")
        if direct and direct["sign"] and not is_verdict and _POSSIBLE_PASS.search(label.before):
            yield _Link.WEAK, direct.end()
    elif direct and direct["sign"] == "|":
        yield _Link.WEAK, direct.end()
        yield from ((_Link.DIRECT, cell) for cell in _cells_below(text, direct.end()))
    elif direct and direct[0] == "=" and _OPEN_CALL.search(label.before):
        # A bare argument is a variable.
        yield (
            _Link.DIRECT if text.startswith(("'", '"'), direct.end()) else _Link.WEAK,
            direct.end(),
        )
    elif direct:
        assigns = direct[0] in ("=", ">") or (direct["sign"] and _follows_user(label))
        yield _Link.ASSIGNED if assigns else _Link.DIRECT, direct.end()
    else:
        yield from _indirect_links(label, text)


def _indirect_links(label: _Label, text: str) -> Iterator[tuple[_Link, int]]:
    if (found := _NEXT_ARGUMENT.match(text, label.end)) and _FIRST_ARGUMENT.search(label.before):
        yield _Link.DIRECT, found.end()
    needs_opener = label.is_english and not label.is_credential
    if found := (_QUALIFIED if needs_opener else _FREELY_QUALIFIED).match(text, label.end):
        yield _Link.QUALIFIED, found.end()
    if (found := _TO.match(text, label.end)) and _CHANGE.search(label.before):
        yield _Link.QUALIFIED, found.end()
    if not label.is_english and (found := _TO_IN_OTHER_LANGUAGES.match(text, label.end)):
        yield _Link.WEAK, found.end()
    if found := _POINTED.match(text, label.end):
        yield _Link.WEAK, found.end()
    elif found := _ADJACENT.match(text, label.end):
        is_expected = _follows_user(label) or _FLAG.search(label.before)
        yield _Link.DIRECT if is_expected else _Link.ADJACENT, found.end()


def _follows_user(label: _Label) -> bool:
    return label.kind == PASSWORD and bool(_USER_NAME.search(label.before))


def _cells_below(text: str, position: int) -> Iterator[int]:
    """Yield where each cell of a table's column starts, given the end of its heading."""
    if body := _TABLE_BODY.match(text, position):
        column = text[max(0, position - 200) : position].rpartition("\n")[2].count("|") - 1
        cell = re.compile(rf"\n(?:[^|\n]*\|){{{column}}} *")
        yield from (found.end() for found in cell.finditer(text, *body.span(1)))


def _secret_at(value: Value, label: _Label, link: _Link, text: str) -> Value | None:
    """Give the secret that a value is or starts, if it suits its label."""
    if label.kind == LOGIN or _USER_AND.search(label.before):
        return _password_of_account(text, value.start)
    is_stated = label.kind == PASSWORD and link >= _Link.QUALIFIED and not label.rest
    if is_stated and (phrase := phrase_at(text, value, expected=label.is_phrase)):
        return phrase
    is_cited = (
        link <= _Link.ADJACENT and not label.is_credential and _REFERENCE.fullmatch(value.text)
    )
    if is_cited or not is_literal(value.text):
        return None
    if label.kind == PIN:
        # Versions are pinned, and chips have pins.
        is_named = label.word.lower() != "pin" or label.word == "PIN" or link >= _Link.QUALIFIED
        return value if is_named and _NUMBER.fullmatch(value.text) else None
    if label.kind == KEY:
        return value if _is_key(value.text, label, link) else None
    return value if _is_password(value, _Link.WEAK if label.rest else link, text) else None


def _is_key(value: str, label: _Label, link: _Link) -> bool:
    if label.is_credential and link >= _Link.DIRECT:
        is_set_to_words = link == _Link.ASSIGNED and value.isalpha() and len(value) >= 12
        return value.isascii() and (is_chosen(value) or is_set_to_words)
    # To an agent a session is a conversation, whose UUID grants nothing.
    is_conversation = label.word.lower() == "sessionid" and "-" in value
    return is_generated(value) and bool(_KEY_SHAPE.fullmatch(value)) and not is_conversation


def _is_password(value: Value, link: _Link, text: str) -> bool:
    if is_chosen(value.text) or link == _Link.ASSIGNED:
        return True
    if link == _Link.WEAK:
        return False
    is_linked = link > _Link.ADJACENT
    if _NUMBER.fullmatch(value.text):
        return is_linked or len(value.text) >= 6
    # Code spans and bold text hold all sorts of words, unlike quotation marks.
    is_quoted = value.quote not in ("", "`", "*")
    if is_quoted and " " in value.text:
        return not _MESSAGE.search(value.text)
    if is_description(value.text):
        return False
    if _APP_PASSWORD.fullmatch(value.text):
        return is_linked or bool(value.quote)
    is_all_that_is_said = bool(value.quote) or ends_clause(text, value.end)
    return is_quoted or (is_linked and is_all_that_is_said and bool(_WORD.fullmatch(value.text)))


def _password_of_account(text: str, start: int) -> Value | None:
    """Read x in "admin / x". It may be a plain word only after a name that is surely a user's."""
    if not (account := _ACCOUNT.match(text, start)):
        return None
    value = value_at(text, account.end())
    is_user = account[1] in ("admin", "root") or "@" in account[1]
    is_word = is_user and value.text.isalnum() and ends_clause(text, value.end)
    is_password = is_chosen(value.text) or (is_word and is_literal(value.text))
    return value if is_password and ":" not in value.text else None
