"""Secrets that their place in a URL, header, command or call gives away."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from memkit.text.escapes import Span
from memkit.text.secrets.values import is_chosen, is_generated, is_literal, is_ornate, is_random


class _Place(NamedTuple):
    hints: str
    """For speed, the pattern is tried only on a text that has one of these, in lower case."""
    pattern: str
    """Its last group to match is the value."""
    test: Callable[[str], bool] = is_literal
    kind: str = "a password"


_ARGUMENT = r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|([^\s"'`-][^\s"`]{2,200}))"""
_WORD = r"""[`"']?([^\s`"\u3000-\ud7ff\uff00-\uffef]{4,200}(?<![.,;:)*|']))[`"']?"""
_TOKEN = r"([\w.~+/:|%-]{12,}+(?<!\.)=*)"
# For each command: the option that takes its password.
_OPTIONS = {
    "mysql maria": "-p",
    "mongosh mongodump mongorestore sqlcmd": "-[pP] ",
    "ipmitool mosquitto_ zip": "-P ",
    "curl": r"""(?:-u ?|--user[ =])["']?[^\s:]{0,100}:""",
    "ldap": "-w ",
    "openssl": "-pass(?:in|out)? pass:",
    "redis-cli": "-a ",
    "smbclient": r"-U ?[^\s%]{1,60}%",
    "snmp": "-c ",
}
_PLACES = [
    *(
        _Place(names, rf"(?:{names.replace(' ', '|')})[^\n|;`]{{0,150}}? {option}{_ARGUMENT}")
        for names, option in _OPTIONS.items()
    ),
    _Place("sshpass 7z", r"(?:sshpass|7z [aex]) -p ?" + _ARGUMENT),
    _Place("login", r"(?:docker|podman|az|oc) login[^\n|;`]{0,150}? -p " + _ARGUMENT),
    _Place("echo", rf"echo (?:-n )?{_ARGUMENT} ?\|(?: ?sudo -S|[^\n|]{{1,150}}?--password-stdin)"),
    _Place("chpasswd", r"""\w:([^\s"']{3,200})["']? ?\| ?(?:sudo )?chpasswd"""),
    _Place("htpasswd", r"htpasswd -\w*b\w* \S{1,200} \S{1,60} " + _ARGUMENT),
    _Place("securestring", "ConvertTo-SecureString (?:-String )?" + _ARGUMENT),
    _Place("sqlplus", r"sqlplus (?:-\w )?\w{1,60}/([^\s@]{3,200})"),
    _Place("identified", r"""(?i:identified (?:with \w{1,40} )?by) (?=["'])""" + _ARGUMENT),
    _Place(
        "login( auth( auth=( authenticate( credential pdo(",
        r"(?i:login|auth|authenticate|credentials?|PDO)=?\("
        r"""(?:[^\s,()]{1,100}, ?)?["'][\w.@-]{1,60}["'], ?["']([^\s"']{4,200})["']""",
    ),
    _Place("bearer", "(?i:bearer) +" + _TOKEN, is_chosen, "a bearer token"),
    _Place(
        "authorization cookie: appid= sig= @pve! @pam!",
        r"""(?i:authorization[\\"' ]{0,4}[:=][\\"' ]{0,4}(?:[a-z-]{3,12} )?|[?&](?:appid|sig)="""
        r"|(?:cookie: |@pve!|@pam!)[\w.-]{1,40}=)" + _TOKEN,
        is_generated,
        "a token in a request",
    ),
    _Place("://", r"://([\w-]{16,200}+)(?::[\w-]{0,20})?@", is_generated, "a token in a URL"),
    _Place(
        "://",
        r"""://[^\s:/]{0,100}:(?!\d{1,5}[/?,"`)]|(?i:pass(?:word)?|pwd|secret|token)@)"""
        r"""([^\s"]{3,200}?)@(?=[\w\[$<{][^\s@/,"]{0,200}+(?!@))""",
        kind="a password in a URL",
    ),
    _Place("@tcp(", r"\w:([^\s:]{3,200})@tcp\("),
    _Place("ssid", r"\b(?i:ssid\b[^\n]{1,60}?(?:,| and| with) key(?::| is)?) " + _WORD),
    # An account and its password are often written as a pair: "admin / x".
    _Place("@", r"@[\w-]{1,40}\.[a-z.]{2,40}`? / " + _WORD, is_chosen),
    _Place("admin root", r"(?<![\w/.=-])(?:admin|root)`?(?: / |[/:])" + _WORD, is_chosen),
    _Place("/ |", r" [/|] " + _WORD, is_ornate),
    # The label may come last: "use x as the password".
    _Place("password", rf"(?<!\S){_WORD} (?:as|is) (?:the |my )?(?:\w+ )?password", is_chosen),
    _Place(
        "key token secret",
        r"(?<!\S)`?([\w-]{20,200})`? (?:as|is) the (?:\w+ ){0,2}(?:API key|token|secret)\b",
        is_random,
        "a key or token",
    ),
]
_BY_HINT = [(hint, place) for place in _PLACES for hint in place.hints.split()]


def placed_in(text: str, lowered: str) -> Iterator[Span]:
    """Find the values that stand where a syntax expects a credential."""
    for place in dict.fromkeys([place for hint, place in _BY_HINT if hint in lowered]):
        for found in re.finditer(place.pattern, text, re.ASCII):
            group = found.lastindex or 0
            if is_literal(found[group]) and place.test(found[group]):
                yield place.kind, *found.span(group)
