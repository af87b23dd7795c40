"""JSON that an export wrote as text, since its format has no lists."""

import json
from typing import Any

from memkit.limits import Limits, exceeded
from memkit.text.jsontext import to_json


def value_in(cell: object, limits: Limits) -> Any:
    """Parse a table's cell. Text such as "1.10", which no number is written as, is not JSON."""
    if isinstance(cell, str):
        # pandas writes True, and a spreadsheet TRUE.
        value = parsed(cell.lower() if cell.lower() in ("true", "false") else cell, limits)
        if type(value) not in (int, float) or cell in (repr(value), to_json(value)):
            return value
    raise json.JSONDecodeError("It is not a value as an export writes one", "", 0)


def parsed(text: str, limits: Limits) -> Any:
    """Raise `json.JSONDecodeError` if it is not JSON, and FormatError if it nests too deeply."""
    too_deep = exceeded("The nesting of JSON in it", limits, "depth")
    try:
        value = json.loads(text, parse_constant=_refuse_constant)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:  # Python also refuses an integer of thousands of digits.
        raise json.JSONDecodeError(str(error), text, 0) from None
    level = [value]
    for _ in range(limits.depth):
        containers = [v.values() if isinstance(v, dict) else v for v in level if _nests(v)]
        if not (level := [item for container in containers for item in container]):
            return value
    raise too_deep


def _nests(value: Any) -> bool:
    return isinstance(value, dict | list)


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")
