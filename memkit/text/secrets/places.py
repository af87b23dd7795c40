"""Secrets that their place in a URL, header, command or call gives away."""

import re
from collections.abc import Callable, Iterator

from memkit.text.escapes import Span
from memkit.text.secrets.values import is_chosen, is_generated, is_literal, is_placeholder

_ARGUMENT = r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|([^\s"'`-][^\s"`]{2,200}))"""
_SAME_COMMAND = r"\b[^\n|;`]{0,150}? "
_WORD = r"""[`"']?([^\s`"\u3000-\ud7ff\uff00-\uffef]{4,200}(?<![.,;:)*|']))[`"']?"""
_PASSWORD = "a password"

# A row has a kind, hints, a pattern that captures the secret, and a test of that secret. For
# speed, the pattern is tried only if the lower-cased text contains one of the hints.
_PLACES: list[tuple[str, str, str, Callable[[str], bool]]] = [
    ("a bearer token", "bearer", r"(?i:bearer) +([\w.~+/|-]{12,}+(?<!\.)=*)", is_chosen),
    (
        "an authorisation header",
        "authorization",
        r"""(?i:authorization)[\\"' ]{0,4}[:=][\\"' ]{0,4}(?:[A-Za-z-]{3,12} )?"""
        r"([\w.~+/:|-]{12,}+(?<!\.)=*)",
        is_generated,
    ),
    (
        "a password in a URL",
        "://",
        r"""://[^\s:/]{0,100}:(?!\d{1,5}[/?,"`)]|(?i:pass(?:word)?|pwd|secret|token)@)"""
        r"""([^\s"]{3,200}?)@(?=[\w\[$<{][^\s@/,"]{0,200}+(?!@))""",
        is_literal,
    ),
    ("a token in a URL", "://", r"://([\w-]{16,200}+)(?::[\w-]{0,20})?@", is_generated),
    ("a token in a URL", "appid= sig=", r"[?&](?i:appid|sig)=([\w%+/=]{32,})", is_generated),
    ("a session cookie", "cookie:", r"[Cc]ookie: [\w.-]{1,40}=([\w%+/=.:-]{16,})", is_generated),
    (_PASSWORD, "securestring", "ConvertTo-SecureString (?:-String )?" + _ARGUMENT, is_literal),
    (_PASSWORD, "@tcp(", r"\w:([^\s:]{3,200})@tcp\(", is_literal),
    (
        _PASSWORD,
        "mysql maria",
        rf"(?:mysql|maria)\w{{0,8}}{_SAME_COMMAND}-p{_ARGUMENT}",
        is_literal,
    ),
    (
        _PASSWORD,
        "sshpass login mongo sqlcmd",
        r"(?:sshpass|(?:docker|podman|az|oc|registry) login|mongo(?:sh|dump|restore)|sqlcmd)"
        rf"(?:{_SAME_COMMAND}| )??-[pP] ?(?!\d+:\d){_ARGUMENT}",
        is_literal,
    ),
    (_PASSWORD, "redis-cli", rf"redis-cli{_SAME_COMMAND}-a {_ARGUMENT}", is_literal),
    (
        _PASSWORD,
        "curl",
        rf"""curl{_SAME_COMMAND}(?:-u ?|--user[ =])["']?[^\s:]{{0,100}}:([^\s"'`]{{3,200}})""",
        is_literal,
    ),
    (
        _PASSWORD,
        "echo",
        rf"echo (?:-n )?{_ARGUMENT} ?\|(?: ?sudo -S|[^\n|]{{1,150}}?--password-stdin)",
        is_literal,
    ),
    (_PASSWORD, "chpasswd", r"""\w:([^\s"']{3,200})["']? ?\| ?(?:sudo )?chpasswd""", is_literal),
    (_PASSWORD, "htpasswd", r"htpasswd -\w*b\w* \S{1,200} \S{1,60} " + _ARGUMENT, is_literal),
    (
        _PASSWORD,
        "smbclient",
        rf"smbclient{_SAME_COMMAND}-U ?[^\s%]{{1,60}}%{_ARGUMENT}",
        is_literal,
    ),
    (_PASSWORD, "ldap", rf"ldap[a-z]{{3,8}}{_SAME_COMMAND}-w {_ARGUMENT}", is_literal),
    (_PASSWORD, "zip 7z", r"\b(?:(?:un)?zip -P |7z [aex] -p)" + _ARGUMENT, is_literal),
    (_PASSWORD, "-pass", r"-pass(?:in|out)? pass:" + _ARGUMENT, is_literal),
    (_PASSWORD, "sqlplus", r"sqlplus (?:-\w )?\w{1,60}/([^\s@]{3,200})", is_literal),
    (
        _PASSWORD,
        "identified",
        r"IDENTIFIED (?:WITH \w{1,40} )?BY (?=[\"'])" + _ARGUMENT,
        is_literal,
    ),
    (
        _PASSWORD,
        "login( auth( auth=( authenticate( credential pdo(",
        r"(?i:login|auth|authenticate|credentials?|PDO)=?\("
        r"""(?:[^\s,()]{1,100}, ?)?["'][\w.@-]{1,60}["'], ?["']([^\s"']{4,200})["']""",
        is_literal,
    ),
    (
        _PASSWORD,
        "ssid",
        r"\b(?i:ssid\b[^\n]{1,60}?(?:,| and| with) key(?::| is)?) " + _WORD,
        is_literal,
    ),
    # An account and its password are often written as a pair: "admin / x".
    (_PASSWORD, "@", r"@[\w-]{1,40}\.[a-z.]{2,40}`? / " + _WORD, is_chosen),
    (_PASSWORD, "admin root", r"(?<![\w/.-])(?:admin|root)`?(?: / |/)" + _WORD, is_chosen),
    (
        _PASSWORD,
        "password",
        rf"(?<!\S){_WORD} (?:as|is) (?:the |its |my )?(?:[\w-]+ )?password(?! manager| hash)",
        is_chosen,
    ),
]
_BY_HINT = [
    (hint, (kind, pattern, test))
    for kind, hints, pattern, test in _PLACES
    for hint in hints.split()
]


def placed_in(text: str, lowered: str) -> Iterator[Span]:
    """Find the values that stand where a syntax expects a credential."""
    for kind, pattern, test in dict.fromkeys([row for hint, row in _BY_HINT if hint in lowered]):
        for found in re.finditer(pattern, text, re.ASCII):
            group = found.lastindex or 0
            if test(found[group]) and not is_placeholder(found[group]):
                yield kind, *found.span(group)
