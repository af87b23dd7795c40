"""Secrets that a label assigns: "DB_PASS=x", "the password for the NAS is x".

First come the words that are labels, then what links one to its value. The weaker the link, the
more the value must look like a secret.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from memkit.text import secret_values as values
from memkit.text.escapes import Span
from memkit.text.hints import Hinted
from memkit.text.secret_values import Value

PASSWORD, PIN, KEY, LOGIN = "a password", "a PIN or code", "a key or token", "a login's password"

# An underscore stands for any way of joining two words.
_ENGLISH = {
    PASSWORD: """
        password passwords passwd passcode passphrase seed_phrase recovery_phrase pass pw pwd psk
        requirepass storepass keypass mnemonic_phrase seed_words wallet_mnemonic
    """,
    PIN: """
        pin recovery_code recovery_codes backup_code backup_codes door_code alarm_code gate_code
        access_code lockbox_code keypad_code safe_combination
    """,
    KEY: """
        secret token key apikey api_keys authtoken pat sessionid credential auth totp 2fa_seed
        otp_seed
    """,
    LOGIN: "login log_in logs_in sign_in creds credentials account basic_auth wifi wi-fi",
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
    LOGIN: "zugangsdaten credenciales identifiants логин 账密 帳密 账号 帳號 アカウント 계정",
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
_HINTED = Hinted({word: [hint for hint in _HINTS if hint in word] for word in _LABELS})
# A longer label counts at the end of a word too: PGPASSWORD, Zugangspasswort.
_LONGEST_WHOLE_WORD = 5
_REST_OF_NAME = re.compile(r"(?:_[A-Za-z\d]{1,20}){0,4}")
_PUBLIC_KEY = re.compile(
    r"(?:pub(?:lic|lishable)?|host|cache|primary|foreign|idempotency|partition|sort|site|project"
    r"|gpg|page|session)[ _-]?key$|page_?token$",
    re.IGNORECASE,
)
# Unlike a bare "key" or "token", these have no ordinary sense.
_CREDENTIAL = re.compile(
    r"(?i:secret|(?:api|auth|access|admin|bot|licen[cs]e).?(?:keys?|token))$|_TOKEN$"
)
_LOOK_BACK = 100


class Label(NamedTuple):
    end: int
    word: str
    kind: str
    is_english: bool
    is_credential: bool
    before: str
    """The text that leads up to the word."""
    rest: str
    """The rest of the name that the word is in, such as "_PROD" in DB_PASSWORD_PROD."""


def labels_in(text: str, lowered: str) -> Iterator[Label]:
    """Find the labels, in no particular order."""
    for word in [word for word in _HINTED.suiting(lowered) if word in lowered]:
        is_short = word.isascii() and len(word) <= _LONGEST_WHOLE_WORD
        for found in re.finditer(word, lowered):
            start, end = found.span()
            if not _is_edge(text, end) or (is_short and not _is_edge(text, start)):
                continue
            written, before = text[start:end], text[max(0, start - _LOOK_BACK) : start]
            rest = name[0] if (name := _REST_OF_NAME.match(text, end)) else ""
            if not _PUBLIC_KEY.search(before[-15:] + word):
                is_credential = bool(_CREDENTIAL.search(before[-8:] + written))
                yield Label(end + len(rest), written, *_LABELS[word], is_credential, before, rest)


def _is_edge(text: str, position: int) -> bool:
    """Whether a word starts or ends here, also within camelCase or after an escaped newline."""
    left, right = text[position - 1 : position], text[position : position + 1]
    both_letters = all(letter.lower() != letter.upper() for letter in (left, right))
    is_hump = left.islower() and right.isupper()
    return not both_letters or is_hump or text.endswith("\\n", 0, position)


class Link(IntEnum):
    """How surely a label assigns a value."""

    DISTANT = 0  # the API key that Sam sent me, x
    WEAK = 1  # password (x)
    ADJACENT = 2  # password x
    QUALIFIED = 3  # the password for the NAS is x
    DIRECT = 4  # password: x
    ASSIGNED = 5  # PASSWORD=x


# These are the parts of a link, as in "**Password** for the wiki: x".
_MARKUP = r"""(?:\\{0,3}["'`]|\*\*?|__|\]){0,3}"""
_ASIDE = rf"(?:(?: ?[(（][^()（）\n]{{1,40}}[)）]| \d){_MARKUP})?"
_WORDS = r"(?:(?![.!?] )[^\n:=,;|]){1,50}?"
# In English, "password reset" is no password, but "password for the NAS" is one.
_OPENER = "(?:for|of|on|to|at|in|from|with|per|del?|d[ioa]|we|s?he|they|I|used|stored|created)"
_SIGN = r"""=>|:=|: \w+ =|=|[＝:：]|(?<= )[-–—] |\|\||\((?=["'])"""
_VERB = (
    r"(?<![a-z])(?:(?:(?:is|was|ha[sd] been) )?(?:(?:re)?set|changed|updated|hard-?coded) (?:to|as)"
    r"|(?:is|are|was|will be|remains|ist|lautet|est|es|é|è|är|je|jest|это|là|adalah|هي)"
    r"(?: now| still| just| currently)?)(?![a-z])|(?<! )'s(?= )"
    r"|(?:已?改|设置)[成为]了?|[是为為は는은を를을]|คือ"
)
_GAP = r"(?:\*\*(?=\s))?(?:(?<=:)\n(?= *\S{1,200}(?<!:)(?:\n|$)))?[ \t\xa0\u3000]{0,40}"
_LINK = rf"(?:[ \t]{{0,40}}(?:{_SIGN})| ?(?:{_VERB}):?){_GAP}"
_USER_NAME = (
    r"(?:user(?:[ _]?name)?|login|e-?mail|usu[aá]rio|utilisateur|benutzer(?:name)?|логин|用户名)"
    r"""(?:[*"' ]{0,3}[:=： ][* ]{0,3}(?!and |or )\S{1,60}(?:\s{1,8}|,(?="))"""
    r"""(?:(?:and|with|und|[yeи/|*·•—–-]) )?[*"']{0,2}| ?/ ?)"""
)

# A row says what must stand before the label, if anything, and what between it and the value.
_ROWS = [
    (Link.ASSIGNED, "", r'=(?![a-z_]+[,)])|"?>(?=[^<>\n]{1,200}</)'),
    (Link.ASSIGNED, _USER_NAME, rf"{_MARKUP} ?[:：]{_GAP}"),
    (Link.DIRECT, "", _MARKUP + _ASIDE + _LINK),
    (Link.DIRECT, rf"{_USER_NAME}|(?<!\S)(?:--|ENV )[\w-]*", " "),
    # A setting's name and value may be two fields, or two arguments.
    (Link.DIRECT, "", r"""(?:["'],?|[,\n])\s{0,40}["']?value["']?[:=] ?"""),
    (Link.DIRECT, r"""\w\( ?["'][\w.#-]*""", r"""["'], ?(?=["'])"""),
    (Link.QUALIFIED, "", rf"{_MARKUP},? {_OPENER} {_WORDS}{_LINK}"),
    (
        Link.QUALIFIED,
        r"\b(?:(?:re)?set|chang|updat|rotat)\w*(?: \S+){0,4} \S*",
        rf"{_MARKUP}(?: {_OPENER} {_WORDS})?? to ",
    ),
    (Link.ADJACENT, "", rf"{_MARKUP} (?=[^\s(])|(?=[「『“])|(?<![ -~])(?=[!-~])"),
    (Link.WEAK, "", rf"{_MARKUP}(?: ?(?:→|->|\|) *| \(|:?\s{{1,2}}```\w*\n)"),
]
_LINKS = [
    (link, before and re.compile(f"(?:{before})$", re.I), re.compile(between, re.I))
    for link, before, between in _ROWS
]
_FREELY_QUALIFIED = re.compile(rf" {_WORDS}{_LINK}", re.I)
_TO = re.compile(rf"(?: {_WORDS})?? (?:a|à|en|auf|para|naar|till|on|to|na|на) ")
_CLAUSE = re.compile(r"(?:(?![.!?] )[^\n|。]){1,60}")
_BEFORE_A_WORD = re.compile(r"(?: \(?|[\u3000-\ud7ff\uff00-\uffef])(?=[!-~]{8})")
_TABLE_BODY = re.compile(rf"{_MARKUP} *\|.{{0,200}}\n *\|[ :]*--.*((?:\n *\|(?![ :]*--).*)+)")
# Tests pass too. That word is a label only after a user name, in a setting or as a field's title.
_SURE_PASS = re.compile(rf"(?:{_USER_NAME}|--|(?:admin|root|db|smtp|mail|ssh|ftp|sql)_?)$", re.I)
_POSSIBLE_PASS = re.compile(
    r"""(?:_|(?:[("']|^[ *-]*|(?i:admin|root|db|wifi) )(?!PASS))\w{4}\Z""", re.M
)
_FIELD = re.compile(rf"{_MARKUP} ?(?:{_SIGN}){_GAP}")


def links_after(label: Label, text: str) -> Iterator[tuple[Link, int]]:
    """Yield each way in which a value may follow a label, and where that value starts."""
    if label.word.lower() == "pass" and not _SURE_PASS.search(label.before):
        if (found := _FIELD.match(text, label.end)) and _POSSIBLE_PASS.search(
            label.before + label.word
        ):
            yield Link.WEAK, found.end()
        return
    for link, before, between in _LINKS:
        if (found := between.match(text, label.end)) and (
            not before or before.search(label.before)
        ):
            yield link, found.end()
    yield from ((Link.DIRECT, cell) for cell in _cells_below(text, label.end))
    is_specific = label.is_credential or not label.is_english
    if is_specific and (found := _FREELY_QUALIFIED.match(text, label.end)):
        yield Link.QUALIFIED, found.end()
    if not label.is_english and (found := _TO.match(text, label.end)):
        yield Link.WEAK, found.end()
    if (is_specific or label.kind != KEY) and (clause := _CLAUSE.match(text, label.end)):
        words = _BEFORE_A_WORD.finditer(text, label.end, clause.end() + 8)
        yield from ((Link.DISTANT, word.end()) for word in words)


def _cells_below(text: str, position: int) -> Iterator[int]:
    """Yield where each cell of a table's column starts, given the end of its heading."""
    if body := _TABLE_BODY.match(text, position):
        column = text[max(0, position - 200) : position].rpartition("\n")[2].count("|")
        cell = re.compile(rf"\n(?:[^|\n]*\|){{{column}}} *")
        yield from (found.end() for found in cell.finditer(text, *body.span(1)))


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
