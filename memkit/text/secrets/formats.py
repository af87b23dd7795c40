"""Secrets that their format alone gives away."""

import re
from collections.abc import Iterator

from memkit.text.escapes import Span
from memkit.text.secrets.values import is_generated, is_placeholder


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
