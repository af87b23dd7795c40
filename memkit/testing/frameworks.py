"""A tool as a Python function, for frameworks that read a signature and a docstring.

The signature is made from the tool's schema, since that depends on the release and on the search.
"""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Annotated, Any

from pydantic import Field

# Before Python 3.12, pydantic refuses the TypedDict of `typing`.
from typing_extensions import TypedDict

from memkit.errors import ServerError
from memkit.graph.records import Json

_ITEM_NAMES = {
    "entities": "Entity",
    "relations": "Relation",
    "observations": "Addition",
    "deletions": "Deletion",
}
# Each keyword of JSON Schema, and the argument of `Field` that writes it.
_FIELD_ARGUMENTS = {
    "description": "description",
    "minimum": "ge",
    "maximum": "le",
    "minItems": "min_length",
    "maxLength": "max_length",
}


def function_for(tool: Json, call: Callable[[str, Json], Json]) -> Callable[..., str]:
    name, schema = tool["name"], tool["inputSchema"]
    parameters = [
        _parameter(key, inner, is_required=key in schema.get("required", ()))
        for key, inner in schema["properties"].items()
    ]
    signature = Signature(parameters, return_annotation=str)

    def function(*args: Any, **kwargs: Any) -> str:
        given = signature.bind(*args, **kwargs).arguments
        try:
            return _text_of(call(name, {key: v for key, v in given.items() if v is not None}))
        except ServerError as error:
            return f"Error: {error}"

    function.__name__ = function.__qualname__ = name
    function.__doc__ = tool["description"]
    function.__annotations__ = {p.name: p.annotation for p in parameters} | {"return": str}
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


def _parameter(key: str, schema: Json, is_required: bool) -> Parameter:
    kind = _type(key, schema)
    return Parameter(
        key,
        Parameter.POSITIONAL_OR_KEYWORD,
        default=Parameter.empty if is_required else None,
        annotation=_described(kind if is_required else kind | None, schema),
    )


def _type(key: str, schema: Json) -> Any:
    if schema["type"] == "array":
        return list[_type(key, schema["items"])]  # type: ignore[misc]
    if schema["type"] == "object":
        # Unlike a class's fields, these keys may be keywords of Python, as "from" is.
        fields = {k: _described(_type(k, each), each) for k, each in schema["properties"].items()}
        return TypedDict(_ITEM_NAMES[key], fields)  # type: ignore[operator]
    return {"string": str, "integer": int}[schema["type"]]


def _described(kind: Any, schema: Json) -> Any:
    details = {argument: schema[key] for key, argument in _FIELD_ARGUMENTS.items() if key in schema}
    return Annotated[kind, Field(**details)] if details else kind


def _text_of(reply: Json) -> str:
    if "error" in reply:
        return f"Error: {reply['error']['message']}"
    text = "\n".join(block["text"] for block in reply["result"]["content"])
    return f"Error: {text}" if reply["result"].get("isError") else text
