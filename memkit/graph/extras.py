"""Converting extra fields to and from the columns of a frame or the attributes of a network."""

import datetime
import math
from collections.abc import Collection, Mapping
from typing import Any

from memkit.errors import FormatError
from memkit.graph.records import Json

_PREFIX = "extra."


def label_for(key: str, taken: Collection[str]) -> str:
    """Prefix a key that memkit uses itself: a relation's own `source` becomes `extra.source`."""
    return _PREFIX + key if key in taken or key.startswith(_PREFIX) else key


def fields_from(labelled: Mapping[Any, Any], reserved: Collection[str], place: str) -> Json:
    """Turn columns or attributes into extra fields. This is the reverse of `label_for`."""

    def key_of(label: str) -> str:
        """With both `role` and `extra.role`, the prefix has to stay for both to be kept."""
        key = label.removeprefix(_PREFIX)
        return label if key in labelled else key

    fields = {
        key_of(str(label)): json_value(value, f"{place}, {label!r}")
        for label, value in labelled.items()
    }
    for key in reserved:
        if key in fields:
            raise FormatError(f"{place}: the file format itself uses the field {key!r}. Rename it.")
    return fields


def json_value(value: Any, place: str) -> Any:
    """A copy of `value` made of JSON's types only."""
    if isinstance(value, datetime.date):
        return value.isoformat()
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): json_value(item, place) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(item, place) for item in value]
    if isinstance(value, str):
        return str.__str__(value)
    finite = isinstance(value, float) and math.isfinite(value)
    if value is None or isinstance(value, int) or finite:
        return value
    raise FormatError(f"{place}: JSON cannot hold {value!r}. Use text, a number, a list or a dict.")
