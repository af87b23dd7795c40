"""Is there a label, and what links it to a value?"""

import re
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

PASSWORD, PHRASE, KEY = "a password", "a passphrase", "a password or key"

# These count inside longer words too: PGPASSWORD, Zugangspasswort.
_LABELS = {
    PASSWORD: """
        password passwd passcode requirepass storepass keypass passwort
        kennwort wachtwoord contraseña contrasena mot_de_passe lösenord
        passord adgangskode salasana hasło haslo heslo senha jelszó
        şifre şifresi parolası mật_khẩu kata_sandi пароль пароля паролем κωδικός
        סיסמה סיסמא كلمة_المرور كلمة_السر رمز_عبور पासवर्ड รหัสผ่าน 密码
        密碼 口令 授权码 パスワード 暗証番号 비밀번호 비번 암호 패스워드 recovery_code backup_code
        door_code alarm_code gate_code keypad_code access_code pin_code pin_number safe_combination
    """,
    PHRASE: "passphrase pass_phrase seed_phrase seed_words recovery_phrase mnemonic 助记词",
    KEY: """
        secret api_key access_key private_key account_key master_key
        signing_key encryption_key license_key licence_key app_key
        auth_key shared_key 密钥 密鑰 秘钥 金鑰 シークレット
        시크릿 segredo secreto segreto geheimnis секрет zugriffstoken
    """,
}
# These match only as whole words.
_ABBREVIATIONS = {PASSWORD: "pw pwd pswd pword p/w psk mdp"}
# These often mean something else, so they match only as whole words and are weaker evidence.
_AMBIGUOUS_LABELS = {
    PASSWORD: """
        pass pin clave parola login log_in sign_in creds
        credentials auth logs_in logged_in signs_in 账号 帐号 帳號 アカウント 계정
    """,
    KEY: """
        token tokens key keys otp totp credential pat bearer cookie
        session sessionid sid sig hmac schlüssel clé jeton chave chiave
        llave klucz sleutel anahtarı токен ключ 令牌 トークン キー 토큰 키
    """,
}
# These only start like a label.
_OTHER_WORDS = ("secretar", "secretly", "секретар", "passwordless", "암호화")
# An underscore above stands for any way of joining two words.
_SPELLINGS = {
    word.replace("_", joint): (kind, table is _AMBIGUOUS_LABELS, table is _LABELS)
    for table in (_LABELS, _ABBREVIATIONS, _AMBIGUOUS_LABELS)
    for kind, words in table.items()
    for word in words.split()
    for joint in ("_", "-", " ", "")
}
# A lookahead lets matches overlap, as "mdp" and "password" do in cmdPassword. Sorting in reverse
# tries "password" before "pass".
_ANY_LABEL = re.compile(
    "|".join(
        f"{letter}(?=({'|'.join(word[1:] for word in words)}))"
        for letter, words in groupby(sorted(_SPELLINGS, reverse=True), key=itemgetter(0))
    )
)

# The parts of a link, as in "**Password** for the wiki: x".
_MARKUP = r"(?:\\{0,3}[\"'`]|\*\*|__|\]){0,3}"
_OPENER = "for|of|on|to|at|in|over|we|s?he|they|I|del?|d[uoai]|für|im|v[oa][mn]|для|от|per|voor"
_QUALIFIER = rf" ?\([^()\n]{{1,40}}\)| (?:{_OPENER}) [^\n:=,;]{{1,50}}?| wi-?fi"
_SIGN = r"""=>|:[=-]|: \w+ =|=+|[＝:：→]|->|(?<= )[-–—] |\|\|?|\((?=["'])|>(?=[^<>\n]{1,200}</)"""
# A setting's name and value may be two fields: `name: DB_PASS`, then `value: x`.
_VALUE_FIELD = r"""(?:[,\n]|(?<=["']))\s{0,40}["']?value["']?[:=]"""
_VERB = (
    r"(?<![a-z])(?:(?:is |was |has been )?(?:set|changed|reset) to|(?:will|should) be"
    r"|(?:is|are|was|remains|ist|lautet|(?:c')?est|es|é|è|är|jest|это|là)"
    r"(?: now| still| just| currently)?)(?![a-z])|(?<! )'s(?= )|改[成为]了?|[是为為は는은を를을]"
)
_SPACE = rf"(?:{_QUALIFIER})?? to | (?=\S)|(?=[「『“])|(?<=[\u3000-\ud7ff])(?=[a-z])"
_LINK = re.compile(
    rf"{_MARKUP}(?:(?P<qualifier>{_QUALIFIER})??(?:[ \t]{{0,40}}(?P<sign>{_SIGN})| ?(?:{_VERB}):?)"
    rf"|(?P<field>{_VALUE_FIELD})|(?P<space>{_SPACE}))(?:\*\*(?=\s))?"
    r"(?:(?<=:)\n(?= *\w\S{0,200}(?<!:)(?:\n|$)))?[ \t\xa0\u3000]{0,40}",
    re.IGNORECASE,
)
_FLAG = re.compile(r"(?<!\S)(?:--|ENV )[\w-]*$")
# These announce a value: "unzip it with the password x", "set the password to x".
_USE = re.compile(r"\b(?:with|using|enter|default)(?: the)? $", re.IGNORECASE)
_CHANGE = re.compile(r"\b(?:(?:re)?set|chang|updat|rotat)\w*(?: \S+){0,3} $", re.IGNORECASE)
_USER_NAME = re.compile(
    r"(?:user(?:[ _]?name)?|login|e-?mail|usu[aá]rio|utilisateur|benutzer(?:name)?"
    r"|логин|账号|用户名)"
    r"(?:(?P<sign>\\?[\"']? ?[:=：]) *\S{1,60}\s?(?:and |[/|*-] )?"
    r"| \S{1,60}(?:,| and| with| /) )[\"']?$",
    re.IGNORECASE,
)
_OPEN_CALL = re.compile(r"\w\([^()]*$")
# They may also be two arguments: `define("DB_PASS", "x")`.
_FIRST_ARGUMENT = re.compile(r"""\w\( ?["'][\w.#-]*$""")
_NEXT_ARGUMENT = re.compile(r"""["'], ?(?=["'])""")
_LOOK_BACK = 100


class Label(NamedTuple):
    start: int
    end: int
    kind: str
    ambiguous: bool
    is_session: bool
    """To an agent a session is a conversation, whose id is a UUID that grants nothing."""


class Link(NamedTuple):
    """What stands between a label and its value."""

    end: int
    assigns: bool
    """The link is an assignment or a flag, so even a plain word is a value: `PASSWORD=x`."""
    states: bool
    """The link is a sign or a verb, not just a space: "password: x", "the password is x"."""
    in_call: bool
    """The value is an argument of a call, so a bare word is probably a variable."""


def labels_in(text: str, lowered: str) -> list[Label]:
    """List the labels in order."""
    labels: list[Label] = []
    for found in _ANY_LABEL.finditer(lowered):
        start, end = found.start(), found.end(found.lastindex or 0)
        kind, ambiguous, within_words = _SPELLINGS[lowered[start:end]]
        is_nested = bool(labels) and end <= labels[-1].end
        if is_nested or lowered.startswith(_OTHER_WORDS, start):
            continue
        if within_words or (_is_edge(text, start) and _is_edge(text, end)):
            labels.append(Label(start, end, kind, ambiguous, lowered.startswith("session", start)))
    return labels


def _is_edge(text: str, position: int) -> bool:
    """Whether a word starts or ends here, also within camelCase or after an escaped newline."""
    left, right = text[position - 1 : position], text[position : position + 1]
    both_letters = all(letter.lower() != letter.upper() for letter in (left, right))
    is_hump = left.islower() and right.isupper()
    return not both_letters or is_hump or text.endswith("\\n", 0, position)


def link_after(label: Label, text: str) -> Link | None:
    """Read the link that follows a label, if one does."""
    before = text[max(0, label.start - _LOOK_BACK) : label.start]
    if (comma := _NEXT_ARGUMENT.match(text, label.end)) and _FIRST_ARGUMENT.search(before):
        return Link(comma.end(), assigns=False, states=True, in_call=True)
    if not (found := _LINK.match(text, label.end)):
        return None
    is_flag = bool(found["space"] and _FLAG.search(before))
    is_loose = found[0].endswith(" ") and not text.startswith(('"', "'"), found.end())
    is_syntax = found["sign"] in ("=", ">", "||") and not found["qualifier"] and not is_loose
    user = _USER_NAME.search(before) if label.kind == PASSWORD else None
    is_pair = user and ((user["sign"] and found["sign"]) or text[label.start : label.end] == "pass")
    is_announced = (_CHANGE if found[0].endswith(" to ") else _USE).search(before)
    # A Latin word after a label in another script is not part of the sentence.
    changes_script = text[label.start] > "\u036f" and text[found.end() : found.end() + 1].isascii()
    return Link(
        found.end(),
        assigns=bool(is_flag or is_syntax or found["field"] or is_pair),
        states=found["space"] is None or bool(user or is_announced or changes_script),
        in_call=found["sign"] == "=" and bool(_OPEN_CALL.search(before)),
    )
