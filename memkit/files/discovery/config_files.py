"""Reading the files in which clients keep settings and variables."""

import json
import re
import tomllib
from pathlib import Path

from memkit.files.reader.comments import to_strict_json
from memkit.files.reader.encodings import to_utf8
from memkit.graph.records import Json

_SETTING = re.compile(
    r"""^[ \t]*(?:export +)?(\w+) *= *(?:"([^"]*)"|'([^']*)'|(.*?)(?: +#.*)?$)""", re.MULTILINE
)


class BrokenConfig(Exception):
    """The message says where, and quotes nothing: the file may hold keys."""


def read_settings(path: Path) -> Json:
    text = _text_of(path)
    try:
        if path.suffix == ".toml":
            return tomllib.loads(text)
        return table(json.loads(to_strict_json(text).rstrip() or "{}"))
    except (ValueError, RecursionError) as error:
        lines = re.findall(r"line (\d+)", str(error))
        raise BrokenConfig(
            f"It does not parse{f' at line {lines[-1]}' if lines else ''}."
        ) from None


def read_env_file(path: Path) -> dict[str, str]:
    text = _text_of(path).replace("\r\n", "\n")
    return {name: "".join(value).strip() for name, *value in _SETTING.findall(text)}


def table(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _text_of(path: Path) -> str:
    try:
        return to_utf8(path.read_bytes(), None, []).decode("utf-8", "replace")
    except OSError as error:
        raise BrokenConfig(f"It cannot be read: {error.strerror}.") from None
    except ValueError:
        raise BrokenConfig("It cannot be read as text.") from None
