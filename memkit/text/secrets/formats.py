"""Secrets recognised by their format, or by their place in a URL, header or command."""

import re
from collections.abc import Iterator

# For each kind: the prefixes that its issuers put before the random part.
_PREFIXES = {
    "a GitHub or GitLab token": "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glptt- glrt- gldt-",
    "a Slack token or webhook": "xoxa- xoxb- xoxc- xoxd- xoxe- xoxe. xoxp- xoxr- xoxs- xapp-",
    "an API key": """
        sk- sk_ rk_live_ rk_test_ whsec_ gsk_ xai- pplx- r8_ hf_ nvapi- tvly- pcsk_ lsv2_ fc- re_
        AIza GOCSPX- ya29. 1//0 LTAI dop_v1_ doo_v1_ dapi hvs. hvb. dp.pt. dp.st. fo1_ nfp_ rnd_
        npm_ pypi- rubygems_ dckr_pat_ pul- sbp_ sb_secret_ pscale_ glsa_ glc_ sntrys_ sntryu_
        NRAK- PMAK- ATATT ATBB lin_api_ ntn_ secret_ figd_ SG. xkeysib- key- shpat_ shpss_ shpca_
        sq0atp- sq0csp- EAAA tskey- AGE-SECRET-KEY- phx_ pat-na1- pat-eu1-
    """,
}
# A key may follow Chinese text with no space, or the last character of an escape: \n, %3D.
_START = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\\u[0-9a-f]{4}))"
# Unlike "key-value-store-for-the-cache", a key has a long run with a digit or capitals.
_RANDOM_PART = (
    r"(?=[\w.-]{0,40}?(?:(?=[A-Za-z]{0,20}\d)[A-Za-z0-9]{12}|(?:[A-Z][a-z]{0,9}+){6}"
    # In base64url, hyphens may break the run up, but case still changes inside its pieces.
    r"|(?:[a-z\d][A-Z][\w-]{0,6}?){3}))"
    r"[\w-]{16,}+(?:[.+/][\w-]{8,}+)*+=*"
)
_ARGUMENT = r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|([^\s"'`-][^\s"`]{2,200}))"""
_SAME_COMMAND = r"\b[^\n|;]{0,150}? "

# Each rule is a kind, hints, and a pattern that captures the secret. For speed, the pattern is
# tried only if the lower-cased text contains one of the hints.
_SYNTAX = [
    (
        "a private key",
        "private",
        r"(-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?=[\s\\rn]{0,9}[\w+/:]{4})"
        r"[\s\S]+?(?:-----END [A-Z0-9 ]{0,50}-----|\Z))",
    ),
    ("an AWS access key", "akia asia", _START + r"((?:AKIA|ASIA)[0-9A-Z]{16,}+)(?![a-z])"),
    ("a signed token", "eyj", _START + r"(eyJ[\w-]{8,2000}+(?:\.[\w-]{8,}+)(?:\.[\w-]++)*+)"),
    (
        "a Slack token or webhook",
        "hooks.slack",
        r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})",
    ),
    ("a webhook", "webhook", r"(?:/api/webhooks|\.office\.com/webhookb2)/([\w/@-]{30,})"),
    ("a bot token", ":aa", r"(?<!\d)(\d{8,10}:AA[\w-]{30,})"),
    (
        "a bearer token",
        "bearer",
        r"(?i:bearer) +((?=[\w.~+/-]{0,60}\d)[\w.~+/|-]{12,}+(?<!\.)=*)",
    ),
    (
        "an authorisation header",
        "authorization",
        r"(?i:authorization)[\\\"' ]{0,4}[:=][\\\"' ]{0,4}[A-Za-z-]{3,12} "
        r"((?=[\w+/-]{1,60}[\dA-Z=])[\w.~+/:|-]{8,}+(?<!\.)=*)",
    ),
    (
        "a password in a URL",
        "://",
        r"://[^\s:/]{0,100}:(?!\d{1,5}[/?,\"]|(?i:pass(?:word)?|pwd|secret)@)([^\s\"]{3,200}?)@"
        r"(?=[\w\[$<{][^\s@/,\"]{0,200}+(?!@))",
    ),
    ("a token in a URL", "://", r"://((?=[\w-]{0,60}\d)[\w-]{16,200}+)(?::[\w-]{0,20})?@"),
    ("an API key", "appid=", r"[?&](?i:appid)=([0-9a-f]{32})\b"),
    ("a password", "ssid", r"\b(?i:ssid\b[^\n]{1,60}?(?:,| and| with) key(?::| is)?) " + _ARGUMENT),
    ("a password", "@tcp(", r"\w:([^\s:]{3,200})@tcp\("),
    ("a password", "mysql maria", r"(?:mysql|maria)\w{0,8}" + _SAME_COMMAND + "-p" + _ARGUMENT),
    (
        "a password",
        "sshpass login mongo sqlcmd",
        r"(?:sshpass|(?:docker|podman|az|oc|registry) login|mongo[a-z]{0,8}|sqlcmd)"
        rf"(?:{_SAME_COMMAND}| )??-[pP] ?(?!\d+:\d){_ARGUMENT}",
    ),
    ("a password", "redis-cli", "redis-cli" + _SAME_COMMAND + "-a " + _ARGUMENT),
    (
        "a password",
        "curl",
        rf"curl{_SAME_COMMAND}(?:-u ?|--user[ =])[\"']?[^\s:]{{0,100}}:(\S{{3,200}}?)[\"'`]?(?!\S)",
    ),
    ("a password", "sudo", rf"echo {_ARGUMENT} ?\| ?sudo -S"),
    ("a password", "-stdin", rf"echo (?:-n )?{_ARGUMENT} ?\|[^\n|]{{1,150}}?--password-stdin"),
    ("a password", "smbclient", r"smbclient" + _SAME_COMMAND + r"-U ?[^\s%]{1,60}%" + _ARGUMENT),
    ("a password", "ldap", r"ldap[a-z]{3,8}" + _SAME_COMMAND + "-w " + _ARGUMENT),
    ("a password", "zip 7z", r"\b(?:(?:un)?zip -P |7z [aex] -p)" + _ARGUMENT),
    ("a password", "sqlplus", r"sqlplus (?:-\w )?\w{1,60}/([^\s@]{3,200})"),
    ("a password", "identified", r"(?i:identified (?:with \w{1,40} )?by) (?=[\"'])" + _ARGUMENT),
    (
        "a password",
        "login auth credential connect pdo(",
        r"(?i:login|auth|authenticate|credentials?|connect|connection|PDO)=?\("
        r"""(?:[^\s,()]{1,100}, ?)?["'][\w.@-]{1,60}["'], ?["']([^\s"']{4,200})["']""",
    ),
    ("a password", " as ", r"\b[Uu]s\w+ " + _ARGUMENT + r" as \w+ (?:password|PIN)(?! \w+er\b)"),
    ("a password", "/", r"(?:\badmin|\broot|@[\w.-]{4,60}) / ((?=\S{0,30}\d)\S{5,200}[^\s).,])"),
    ("a password hash", "$2 $6$ $argon2", r"(\$(?:2[aby]|6|argon2(?:id|i|d))\$[\w./$+=,]{30,})"),
]

_BY_PREFIX = {
    prefix: (kind, f"{_START}({re.escape(prefix)}{_RANDOM_PART})")
    for kind, prefixes in _PREFIXES.items()
    for prefix in prefixes.split()
}
_BY_HINT = [(hint, (kind, pattern)) for kind, hints, pattern in _SYNTAX for hint in hints.split()]
_LONG_WORD = re.compile(r"[\w-]{16}", re.ASCII)


def formats_in(text: str, lowered: str) -> Iterator[tuple[str, int, int]]:
    """Yield each match's kind, start and end. Only patterns whose hint is present are tried."""
    prefixes = _BY_PREFIX if _LONG_WORD.search(text) else {}
    rules = [rule for prefix, rule in prefixes.items() if prefix in text]
    rules += [rule for hint, rule in _BY_HINT if hint in lowered]
    for kind, pattern in dict.fromkeys(rules):
        for found in re.finditer(pattern, text, re.ASCII):
            yield kind, *found.span(found.lastindex or 0)
