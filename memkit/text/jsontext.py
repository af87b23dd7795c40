"""JSON written exactly as JavaScript's `JSON.stringify` writes it."""

import json
import re
from decimal import Decimal
from typing import Any

import msgspec

SURROGATE = re.compile("[\ud800-\udfff]")
_ARRAY_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")
_LARGEST_EXACT_INTEGER = 2**53
_JAVASCRIPT_SPACES = "\t\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200B))
)


def is_blank(line: str) -> bool:
    """Tell whether JavaScript's `trim` would leave nothing. It differs from Python's `strip`."""
    return not line.strip(_JAVASCRIPT_SPACES)


def join_surrogates(text: str) -> str:
    """Join adjacent surrogate halves, which in JavaScript are the same string as the whole."""
    if text.isascii() or not SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def to_json(value: Any, *, indent: bool = False) -> str:
    """Equal to `JSON.stringify` but for numbers and key order, which stay as Python has them."""
    try:
        encoded = msgspec.json.encode(value)
    except UnicodeEncodeError:
        # UTF-8 cannot encode a lone surrogate (an emoji cut in half), so write it as an escape.
        separators = (",", ": ") if indent else (",", ":")
        text = json.dumps(
            value, ensure_ascii=False, indent=2 if indent else None, separators=separators
        )
        return text.encode("utf-8", "backslashreplace").decode("utf-8")
    return (msgspec.json.format(encoded, indent=2) if indent else encoded).decode("utf-8")


def as_item_of_reply(indented: str) -> str:
    """Return a record's JSON as it stands in a read result: two levels in, with its comma."""
    return f"\n{indented},".replace("\n", "\n    ")


def comparable(value: Any) -> Any:
    """Return a form of a JSON value in which `true` is not equal to `1`, as it is in Python.

    >>> comparable([1]) == comparable([1.0]) != comparable([True])
    True
    """
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(comparable, value))
    return (bool, value) if isinstance(value, bool) else value


def stringify(value: Any, *, indent: bool = False, _margin: str = "\n") -> str:
    """`JSON.stringify` for any value that has been through `as_javascript`.

    >>> stringify(as_javascript({"a": 1.0, "7": 1e21}))
    '{"7":1e+21,"a":1}'
    """
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _number(value)
    if not isinstance(value, dict | list) or not value:
        return to_json(value)
    inner, outer, colon = (_margin + "  ", _margin, ": ") if indent else ("", "", ":")
    if isinstance(value, list):
        items = [stringify(item, indent=indent, _margin=inner) for item in value]
        return f"[{inner}{(',' + inner).join(items)}{outer}]"
    items = [
        to_json(key) + colon + stringify(item, indent=indent, _margin=inner)
        for key, item in value.items()
    ]
    return f"{{{inner}{(',' + inner).join(items)}{outer}}}"


def as_javascript(value: Any) -> Any:
    """A copy of `value` as JavaScript stores it: index-like keys first, every number a double."""
    if isinstance(value, dict):
        indices = [key for key in value if _ARRAY_INDEX.fullmatch(key) and int(key) < 2**32 - 1]
        order = dict.fromkeys([*sorted(indices, key=int), *value])
        return {key: as_javascript(value[key]) for key in order}
    if isinstance(value, list):
        return [as_javascript(item) for item in value]
    if isinstance(value, int | float) and abs(value) > _LARGEST_EXACT_INTEGER:
        try:
            return json.loads(_number(float(value)))
        except OverflowError:
            return None
    return value


def _number(value: float) -> str:
    if value == 0:
        return "0"
    shortest = Decimal(repr(float(value))).normalize()
    return format(shortest, "f" if 1e-6 <= abs(value) < 1e21 else "e")
