"""What the formats share: the `Export` that a writer fills in, and JSON that is kept as text."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memkit.graph.graph import Graph
from memkit.paths import Limits, exceeded, real_path
from memkit.text.jsontext import to_json
from memkit.text.wording import count, visible

# A carriage return is legal in XML, but parsers turn it into a line feed.
NOT_PLAIN_TEXT = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")

#: Recognises an earlier export that nobody has edited, which is replaced without a backup.
IsDisposable = Callable[[bytes], bool]


@dataclass
class Export:
    """An export that has not been written yet. A format's writer fills it in."""

    format: str
    #: The path that the user gave.
    target: Path
    #: None is for a file of an earlier export that has to go.
    files: dict[Path, bytes | None] = field(default_factory=dict)
    is_disposable: IsDisposable = lambda old: False
    #: What the user is to be warned of.
    remarks: list[str] = field(default_factory=list)
    #: How many texts `escape` has changed.
    escaped: int = 0

    @property
    def paths(self) -> list[Path]:
        return [path for path, data in self.files.items() if data is not None]

    def add(self, data: bytes, part: str | None = None) -> None:
        """Add the only file, or a part such as "entities.csv", beside the target or inside it."""
        if part is None:
            self.files[real_path(self.target)] = data
        elif self.target.suffix:
            self.files[self.target.with_name(f"{self.target.stem}.{part}")] = data
        else:
            self.files[self.target / part] = data

    def escape(self, text: str, forbidden: re.Pattern[str] = NOT_PLAIN_TEXT) -> str:
        """Write the characters that the format cannot hold as escapes."""
        escaped = forbidden.sub(lambda found: visible(found[0]), text)
        self.escaped += escaped != text
        return escaped

    def tell_of_losses(self, graph: Graph, *own: str | None) -> None:
        """Say what would be missing if the export were loaded in place of the memory."""
        losses = [loss for loss in own if loss]
        if other := len(graph.other_text()):
            pieces = count(other, "piece")
            losses.insert(0, f"leaves out {pieces} of text that is no entity or relation")
        if losses:
            said = ", and ".join(losses)
            self.remarks.append(f"The export {said}. Only memkit.save keeps everything.")


def joined_repeats(graph: Graph) -> str | None:
    """Describe the loss of a format that has room for each name and each relation only once."""
    distinct = len(graph.first_row) + len({r.triple() for r in graph.relation_records})
    if repeats := len(graph.records()) - distinct:
        return f"joins {count(repeats, 'repeated record')} to the first, whose type and fields win"
    return None


def value_in_cell(cell: object, limits: Limits) -> Any:
    """Parse a table's cell. Text such as "1.10", which no number is written as, is not JSON."""
    if isinstance(cell, str):
        # pandas writes True, and a spreadsheet TRUE.
        value = parse_json(cell.lower() if cell.lower() in ("true", "false") else cell, limits)
        if type(value) not in (int, float) or cell in (repr(value), to_json(value)):
            return value
    raise json.JSONDecodeError("It is not a value as an export writes one", "", 0)


def parse_json(text: str, limits: Limits) -> Any:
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
        containers = [
            v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)
        ]
        if not (level := [item for container in containers for item in container]):
            return value
    raise too_deep


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")
