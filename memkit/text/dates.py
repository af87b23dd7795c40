"""The date on which a line says that it was written.

Most dates in a text are something else: a deadline, a birthday, part of a file's name. So a date
counts only in the places where writers put a stamp, and anything in doubt gives None.
"""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from memkit.text.hints import Hinted
from memkit.text.words import name_key

_MONTHS = """january february march april may june july august september october november
december""".split()  # noqa: SIM905
_SHORT_MONTHS = [month[:3] for month in _MONTHS]
_MONTH = "|".join([*_MONTHS, *_SHORT_MONTHS, "sept"])
_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? )?"
_TIME = (
    r"(?:(?:T|,? | at )(?P<hour>\d\d?)(?P<minutes>:\d\d(?::\d\d(?:\.\d+)?)?)(?: ?(?P<half>[ap])m)?"
    r"(?:Z| UTC| GMT)?(?:(?P<sign> ?\+|-| -(?=\d{4}))"
    r"(?P<zone_hours>[01]?\d):?(?P<zone_minutes>\d\d)?)?)?"
)
_OVER_TWELVE = r"1[3-9]|2\d|3[01]"
# 03/04/2026 is left out, since nothing tells which number is the month, and 2026.3.4 is a version.
# Each form has its hints, in lower case.
_FORMS = {
    r"(?P<year>20\d\d)([-/‑])(?P<month>\d\d?)\2(?P<day>\d\d?)": ["20"],
    rf"(?P<day>{_OVER_TWELVE})([./])(?P<month>\d\d?)\2(?P<year>20\d\d)": [".20", "/20"],
    rf"(?P<month>\d\d?)/(?P<day>{_OVER_TWELVE})/(?P<year>20\d\d)": ["/20"],
    r"(?P<year>20\d\d) ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日일]": ["年", "년"],
    rf"(?P<day>\d\d?)(?:st|nd|rd|th)? (?P<month>{_MONTH})\.?,? (?P<year>20\d\d)": [
        f" {month}" for month in _SHORT_MONTHS
    ],
    rf"(?P<month>{_MONTH})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>20\d\d)": _SHORT_MONTHS,
}
# A date that a name, a path or a version runs into is no stamp.
DATES = Hinted(
    {
        re.compile(rf"(?ia)(?<![\w/.-]){_WEEKDAY}{form}{_TIME}(?![\w/]|[-.]\w)"): hints
        for form, hints in _FORMS.items()
    }
)
_YEAR = re.compile("20[0-9][0-9]")

_OPENING = re.compile(r"(?i)\W*(?:on |(?:date|time|timestamp|update|session|note)\W+)?\Z")
_STAMP_WORD = re.compile(
    r"(?i)(?:\bas of|\b(?:upd|updated|last_updated|modified|observed|noted|recorded|added|created"
    r"|logged|stored|saved|learned|written|generated|checked|verified|confirmed|reviewed|measured"
    r"|decided|discovered|identified|fixed|resolved|completed|implemented|corrected)"
    r"(?:[ _]?(?:at|on|date))?)[\s:=(\[]*\Z"
)
_IN_BRACKETS = re.compile(r"[(\[（](?:on |since )?\Z"), re.compile(r"[)\]）,;]")
_AT_THE_END = re.compile(r"\D (?:[-–—|@]) \Z"), re.compile(r"\W*\Z")
_DEADLINE = (
    r"(?:\b(?:deadlines?|due|expir\w+|eta|eol|end[ -]of[ -]life|cut-?off|\w*frist|fällig|échéance"
    r"|date limite|fecha límite|plazo|prazo|vencim\w+|scadenza|срок|дедлайн)\b"
    r"|截止|到期|期限|締め?切り?|마감|기한)"
)
_NOT_YET = r"\b(?:will|shall|must|should|to be)\b"
_OF_ANOTHER_DAY = re.compile(
    rf"(?i){_DEADLINE}|{_NOT_YET}|\b(?:until|till|targets?|scheduled?|planned|upcoming|next|todo"
    r"|(?:ends?|ending|starts|begins|opens|closes|launches|ships|lapses|runs out)(?=\W*\Z)"
    r"|renew(?:al|s)|born|birth\w*|anniversary|version(?=\W*\Z))\b"
)
# "Must be fully fixed on" and "Deadline updated:" end in a stamp's word, and give a deadline.
_BEFORE_A_FALSE_STAMP = re.compile(
    rf"(?i)(?:\b(?:be|gets?)|{_NOT_YET}(?: \w+){{1,3}}|{_DEADLINE}(?: date)?(?: was)?) \Z"
)
_CLAUSE_END = re.compile(r"[.;!?]\s|\n")
# "2026-05-01 is the deadline" is about the date, and "2026-05-01 to 2026-05-09" is a period.
_ABOUT_THE_DATE = re.compile(
    r"(?i)\s+(?:is|was|will|marks|to|until|through)\b|\s*[-–~]\s*20\d\d"
    rf"|\W*(?:\w+ ){{0,2}}?{_DEADLINE}(?:\W*\Z| for| to| of| date| für| para| pour)"
)

_CREATED = """createdat created createdon createddate createdtime datecreated creationdate
creationtime addedat timestamp""".split()  # noqa: SIM905
_UPDATED = ("updatedat", "updated", "lastupdated")
# The years 2000 to 2100, in seconds since 1970.
_EPOCH_SECONDS = range(946_684_800, 4_102_444_800)


@lru_cache(maxsize=2**17)
def date_in_text(text: str) -> datetime | None:
    """Find the date that a text opens with or is stamped with. One with no zone is taken as UTC.

    >>> str(date_in_text("2026-03-01: the launch moves to 2026-05-17"))
    '2026-03-01 00:00:00+00:00'
    >>> date_in_text("Status: done (3 May 2026)").day, date_in_text("Due on 2026-05-17")
    (3, None)
    """
    found = sorted((m for date in forms_for(text) for m in date.finditer(text)), key=re.Match.start)
    dates = [(m.start(), date) for m in found if _is_stamp(m) and (date := _parsed(m))]
    # Of "created 1 May, updated 3 May", the text as it stands is from the later day.
    if dates and not _OPENING.match(text[: dates[0][0]]):
        return max(date for _, date in dates)
    return dates[0][1] if dates else None


def date_in_fields(fields: Mapping[str, object], *, or_updated: bool = True) -> datetime | None:
    """Read a field such as createdAt: a date as text, or seconds or milliseconds since 1970.

    >>> str(date_in_fields({"created_at": 1772323200000, "dueAt": "2026-05-17"}))
    '2026-03-01 00:00:00+00:00'
    """
    values = {name_key(key): value for key, value in fields.items()}
    keys = (*_CREATED, *_UPDATED) if or_updated else _CREATED
    return next(filter(None, (as_date(values[key]) for key in keys if key in values)), None)


def without_dates(text: str) -> str:
    """Remove whole dates, which say nothing of what a text is about.

    >>> without_dates("Due 17 May 2026, in 3 parts")
    'Due , in 3 parts'
    """
    for date in forms_for(text):
        text = date.sub("", text)
    return text


def forms_for(text: str) -> list[re.Pattern[str]]:
    """List the forms of date that a text may contain."""
    return DATES.suiting(text.lower()) if _YEAR.search(text) else []


def _is_stamp(date: re.Match[str]) -> bool:
    # A stamp's label is short, and a bound keeps a long text from taking quadratic time.
    before = date.string[max(0, date.start() - 80) : date.start()]
    after = date.string[date.end() : date.end() + 80]
    if len(before) == date.start() and _OPENING.match(before):
        return not _ABOUT_THE_DATE.match(after)
    clause = _CLAUSE_END.split(before)[-1]
    if label := _STAMP_WORD.search(before):
        is_as_of = label[0].lower().startswith("as of")
        return is_as_of or not _BEFORE_A_FALSE_STAMP.search(before[: label.start()])
    is_set_off = any(a.search(before) and b.match(after) for a, b in (_IN_BRACKETS, _AT_THE_END))
    return is_set_off and not _OF_ANOTHER_DAY.search(clause)


def _parsed(date: re.Match[str]) -> datetime | None:
    month = date["month"].lower()
    if not month.isdigit():
        month = str(_SHORT_MONTHS.index(month[:3]) + 1)
    hour = int(date["hour"] or 0)
    if date["half"]:
        hour = hour % 12 + (12 if date["half"] in "pP" else 0)
    day = f"{date['year']}-{month:0>2}-{date['day']:0>2}"
    try:
        parsed = datetime.fromisoformat(f"{day}T{hour:02}{date['minutes'] or ''}Z")
    except ValueError:
        return None
    zone = timedelta(hours=int(date["zone_hours"] or 0), minutes=int(date["zone_minutes"] or 0))
    return parsed + zone if "-" in (date["sign"] or "") else parsed - zone


def as_date(value: object) -> datetime | None:
    text = str(value).strip()
    if re.fullmatch(r"\d{9,16}(?:\.\d+)?", text):
        seconds = (float(text) / unit for unit in (1, 1e3, 1e6))
        return next(
            (datetime.fromtimestamp(s, UTC) for s in seconds if int(s) in _EPOCH_SECONDS), None
        )
    return next((_parsed(found) for date in forms_for(text) if (found := date.match(text))), None)
