"""Recognising text that is likely to be a credential.

There are three kinds of evidence: a known format, a place in a URL, header or command, and a value
that a label assigns (`secret_labels`). Findings are masked and redacted, so nearness to an ordinary
word is no evidence.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from memkit.text.escapes import Span
from memkit.text.hints import Hinted
from memkit.text.secret_labels import assigned_in
from memkit.text.secret_values import (
    is_chosen,
    is_generated,
    is_literal,
    is_ornate,
    is_placeholder,
    is_random,
)

#: What a view shows for a secret.
MASKS = re.compile(r"\[masked(?:-\d+)?\]")
#: What `redact` writes, such as [email-1].
PLACEHOLDER = re.compile(r"\[(secret|email|user|redacted)-(\d{1,9})\]")
_REPLACED = re.compile(f"{MASKS.pattern}|{PLACEHOLDER.pattern}")


def secrets_in(text: str) -> list[Span]:
    """List the kind, start and end of each likely secret.

    Spans may overlap. Of those with the same start, the most specific kind comes first.

    >>> secrets_in("Log in with password 'open sesame', then set API_KEY=${KEY}")
    [('a password', 22, 33)]
    """
    # The "secret" in [secret-1] is no label. A filler of the same length keeps the positions.
    text = _REPLACED.sub(lambda found: "*" * len(found[0]), text)
    # İ becomes two characters in lower case, which would shift every later position.
    lowered = text.replace("İ", "i").lower()
    return [*formats_in(text), *placed_in(text, lowered), *assigned_in(text, lowered)]


def _issued(prefixes: str) -> str:
    """Match a key that has one of these prefixes before its random part."""
    choice = "|".join(map(re.escape, prefixes.split()))
    return rf"((?:{choice})(?P<random>[\w-]{{16,}}+(?:[.+/=][\w-]{{8,}}+)*+)=*)"


# Each pattern's first group is the secret.
_FORMATS = {
    "a GitHub or GitLab token": _issued(
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glptt- glrt- gldt-"
    ),
    "a Slack token": _issued("xoxa- xoxb- xoxc- xoxd- xoxe- xoxe. xoxp- xoxr- xoxs- xapp-"),
    "an API key": _issued("""
        sk- sk_ rk_live_ rk_test_ whsec_ gsk_ xai- pplx- r8_ hf_ nvapi- tvly- pcsk_ lsv2_ fc- re_
        AIza GOCSPX- ya29. 1//0 LTAI dop_v1_ doo_v1_ dapi hvs. hvb. dp.pt. dp.st. fo1_ nfp_ rnd_
        npm_ pypi- rubygems_ dckr_pat_ pul- sbp_ sb_secret_ pscale_ glsa_ glc_ sntrys_ sntryu_
        NRAK- PMAK- ATATT ATBB lin_api_ ntn_ secret_ figd_ SG. xkeysib- key- shpat_ shpss_ shpca_
        sq0atp- sq0csp- EAAA tskey- AGE-SECRET-KEY- phx_ pat-na1- pat-eu1- APP_USR- AKID y0_ AQVN
        xsmtpsib- csk- jina_ fw_ apify_api_ napi_ vcp_ ops_eyJ sk.eyJ cfut_ tfp_ PMAT- dp.sa. dp.ct.
    """),
    "an AWS access key": r"((?:AKIA|ASIA)[0-9A-Z]{16,}+)(?![a-z])",
    "a signed token": r"(eyJ[\w-]{8,2000}+\.[\w-]{8,}+(?:\.[\w-]++)*+)",
    "a bot token": r"(?:bot)?(\d{8,10}:AA[\w-]{30,}|[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,})",
    "a service's key": (
        r"(pat\w{14}\.[0-9a-f]{64}|[\w~.-]{3}\dQ~[\w~.-]{31,34}|[0-9a-f]{32}-us\d\d?|EAA\w{60,})"
    ),
    "a webhook": (
        r"(?:hooks\.slack\.com/[a-z]+|discord(?:app)?\.com/api/webhooks|office\.com/webhookb2"
        r"|open-apis/bot/v2/hook|hooks\.zapier\.com/hooks/catch)/"
        r"(?P<random>[\w/@-]{20,})"
    ),
    "a password hash": r"(\$(?:2[aby]|6|argon2(?:id|i|d))\$[\w./$+=,]{30,})",
}
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?=[\s\\rn]{0,20}(?:[\w+/]{12}|[\w-]{4,12}: ))[\s\S]+?(?:-----END [A-Z0-9 ]{0,50}-----|\Z)"
)
#: The kinds of secret that need no label.
KNOWN_FORMATS = frozenset({*_FORMATS, "a private key"})

# A key may follow Chinese text with no space, or the last character of an escape: \n, %3D.
_START = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\\u[0-9a-f]{4}))"
_PATTERNS = {kind: re.compile(_START + pattern, re.ASCII) for kind, pattern in _FORMATS.items()}
_ABBREVIATED = 32
_LONG_WORD = re.compile(r"(?<![!-~])[!-~]{19,}")


def formats_in(text: str) -> Iterator[Span]:
    """Find private keys, and the long words that are keys."""
    for found in _PRIVATE_KEY.finditer(text):
        yield "a private key", *found.span()
    for word in _LONG_WORD.finditer(text):
        if is_generated(word[0]):
            yield from _keys_in(text, *word.span())


def _keys_in(text: str, start: int, end: int) -> Iterator[Span]:
    for kind, pattern in _PATTERNS.items():
        for found in pattern.finditer(text, start, end):
            # Unlike "key-value-store-for-the-cache", a key is random after its prefix.
            random = found.groupdict().get("random", found[1])
            is_abbreviated = len(random) < _ABBREVIATED and text.startswith("...", found.end())
            if is_generated(random) and not is_placeholder(found[1]) and not is_abbreviated:
                yield kind, *found.span(1)


class _Syntax(NamedTuple):
    hints: str
    """For speed, the pattern is tried only on a text that has one of these, in lower case."""
    pattern: str
    """Its last group to match is the value."""
    test: Callable[[str], bool] = is_literal
    kind: str = "a password"


_ARGUMENT = r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|([^\s"'`-][^\s"`]{2,200}))"""
_BARE_WORD = r"""[`"']?([^\s`"\u3000-\ud7ff\uff00-\uffef]{4,200}(?<![.,;:)*|']))[`"']?"""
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
        _Syntax(names, rf"(?:{names.replace(' ', '|')})[^\n|;`]{{0,150}}? {option}{_ARGUMENT}")
        for names, option in _OPTIONS.items()
    ),
    _Syntax("sshpass 7z", r"(?:sshpass|7z [aex]) -p ?" + _ARGUMENT),
    _Syntax("login", r"(?:docker|podman|az|oc) login[^\n|;`]{0,150}? -p " + _ARGUMENT),
    _Syntax("echo", rf"echo (?:-n )?{_ARGUMENT} ?\|(?: ?sudo -S|[^\n|]{{1,150}}?--password-stdin)"),
    _Syntax("chpasswd", r"""\w:([^\s"']{3,200})["']? ?\| ?(?:sudo )?chpasswd"""),
    _Syntax("htpasswd", r"htpasswd -\w*b\w* \S{1,200} \S{1,60} " + _ARGUMENT),
    _Syntax("securestring", "ConvertTo-SecureString (?:-String )?" + _ARGUMENT),
    _Syntax("sqlplus", r"sqlplus (?:-\w )?\w{1,60}/([^\s@]{3,200})"),
    _Syntax("identified", r"""(?i:identified (?:with \w{1,40} )?by) (?=["'])""" + _ARGUMENT),
    _Syntax(
        "login( login=( auth( auth=( authenticate credential pdo( pdo=(",
        r"(?i:login|auth|authenticate|credentials?|PDO)=?\("
        r"""(?:[^\s,()]{1,100}, ?)?["'][\w.@-]{1,60}["'], ?["']([^\s"']{4,200})["']""",
    ),
    _Syntax("bearer", "(?i:bearer) +" + _TOKEN, is_chosen, "a bearer token"),
    _Syntax(
        "authorization cookie: appid= sig= @pve! @pam!",
        r"""(?i:authorization[\\"' ]{0,4}[:=][\\"' ]{0,4}(?:[a-z-]{3,12} )?|[?&](?:appid|sig)="""
        r"|(?:cookie: |@pve!|@pam!)[\w.-]{1,40}=)" + _TOKEN,
        is_generated,
        "a token in a request",
    ),
    _Syntax("://", r"://([\w-]{16,200}+)(?::[\w-]{0,20})?@", is_generated, "a token in a URL"),
    _Syntax(
        "://",
        r"""://[^\s:/]{0,100}:(?!\d{1,5}[/?,"`)]|(?i:pass(?:word)?|pwd|secret|token)@)"""
        r"""([^\s"]{3,200}?)@(?=[\w\[$<{][^\s@/,"]{0,200}+(?!@))""",
        kind="a password in a URL",
    ),
    _Syntax("@tcp(", r"\w:([^\s:]{3,200})@tcp\("),
    _Syntax("ssid", r"\b(?i:ssid\b[^\n]{1,60}?(?:,| and| with) key(?::| is)?) " + _BARE_WORD),
    # An account and its password are often written as a pair: "admin / x".
    _Syntax("@", r"@[\w-]{1,40}\.[a-z.]{2,40}`? / " + _BARE_WORD, is_chosen),
    _Syntax("admin root", r"(?<![\w/.=-])(?:admin|root)`?(?: / |[/:])" + _BARE_WORD, is_chosen),
    _Syntax("/ |", r" [/|] " + _BARE_WORD, is_ornate),
    # The label may come last: "use x as the password".
    _Syntax(
        "password", rf"(?<!\S){_BARE_WORD} (?:as|is) (?:the |my )?(?:\w+ )?password", is_chosen
    ),
    _Syntax(
        "key token secret",
        r"(?<!\S)`?([\w-]{20,200})`? (?:as|is) the (?:\w+ ){0,2}(?:API key|token|secret)\b",
        is_random,
        "a key or token",
    ),
]
PLACES = Hinted({place: place.hints.split() for place in _PLACES})


def placed_in(text: str, lowered: str) -> Iterator[Span]:
    """Find the values that stand where a syntax expects a credential."""
    for place in PLACES.suiting(lowered):
        for found in re.finditer(place.pattern, text, re.ASCII):
            group = found.lastindex or 0
            if is_literal(found[group]) and place.test(found[group]):
                yield place.kind, *found.span(group)
