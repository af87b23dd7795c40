"""JSON-RPC messages to lines and back.

The SDK's own stdio transports fail on a lone surrogate, which real memory files contain.
"""

import json

import msgspec
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from memkit.text.jsontext import to_json


def encode(message: SessionMessage) -> bytes:
    fields = {name: value for name, value in message.message if value is not None or name == "id"}
    if "error" in fields:
        fields["error"] = {name: value for name, value in fields["error"] if value is not None}
    return to_json(fields).encode("utf-8") + b"\n"


def decode(line: bytes) -> list[SessionMessage]:
    """Read one JSON-RPC message, or a batch. Raise ValueError if the line is neither."""
    try:
        try:
            value = msgspec.json.decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError):
            value = json.loads(line.decode("utf-8", "replace"))
    except RecursionError:
        raise ValueError("The message nests too deeply.") from None
    batch = value if isinstance(value, list) and value else [value]
    return [SessionMessage(jsonrpc_message_adapter.validate_python(each)) for each in batch]
