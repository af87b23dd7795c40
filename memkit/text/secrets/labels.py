"""The words that name a secret."""

import re
from collections.abc import Iterator
from typing import NamedTuple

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
_BY_HINT = {hint: [word for word in _LABELS if hint in word] for hint in sorted(_HINTS)}
_ASCII_HINTS = [hint for hint in _BY_HINT if hint.isascii()]
_OTHER_LETTER = re.compile("[\xc0-\u1fff\u3040-\ud7ff]")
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
    is_plain = text.isascii() or not _OTHER_LETTER.search(text)
    hints = [hint for hint in (_ASCII_HINTS if is_plain else _BY_HINT) if hint in lowered]
    for word in dict.fromkeys(w for hint in hints for w in _BY_HINT[hint] if w in lowered):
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
