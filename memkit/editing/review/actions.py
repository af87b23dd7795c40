"""What a proposal would do, as data and as a line of text that can be read back."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from memkit.errors import UsageError
from memkit.graph.graph import Graph
from memkit.graph.records import Entity, Relation
from memkit.text.jsontext import to_json
from memkit.text.wording import quoted

# In each form, ? stands for one JSON string and * for a list of them.
MERGE = "merge * into ?"
JOIN = "join the records of *"
REWIRE = "rewire * to ?"
RETYPE_ENTITIES = "retype entities * as ?"
RETYPE_RELATIONS = "retype relations * as ?"
DROP_FOR = "drop * for ? in ?"
DROP_OUTDATED = "drop * in ? for ? in ?"
DROP_REPEATS = "drop repeats of * in ?"
DROP_IN = "drop * in ?"
DROP_EVERYWHERE = "drop * everywhere"
DELETE = "delete entity *"
_FORMS = [
    *(MERGE, JOIN, REWIRE, RETYPE_ENTITIES, RETYPE_RELATIONS),
    *(DROP_FOR, DROP_OUTDATED, DROP_REPEATS, DROP_IN, DROP_EVERYWHERE, DELETE),
]

_STRING = r'"(?:[^"\\]|\\.)*"'
_PATTERNS = {
    form: re.compile(form.replace("?", "({0})").replace("*", "({0}(?:, {0})*)").format(_STRING))
    for form in _FORMS
}


class Action(NamedTuple):
    """One edit.

    >>> action = Action(MERGE, ("ada",), ("Ada",))
    >>> print(action)
    merge "ada" into "Ada"
    >>> parse(str(action)) == action
    True
    """

    form: str
    #: The names, types or texts that go: the list of the form.
    going: tuple[str, ...]
    #: The form's single strings, in order.
    others: tuple[str, ...] = ()

    def __str__(self) -> str:
        values = [", ".join(map(to_json, self.going)), *map(to_json, self.others)]
        return re.sub("[*?]", "{}", self.form).format(*values)


class Proposal(NamedTuple):
    kind: str
    subject: str
    evidence: str
    action: Action
    #: The records that it would change, from which the tokens saved are estimated.
    records: Sequence[Entity | Relation]
    #: What carrying it out would lose, to follow "Would lose". With None, the proposal is sure.
    loss: str | None


def records_of(graph: Graph, names: list[str]) -> list[Entity | Relation]:
    entities = [graph.entity_records[row] for name in names for row in graph.rows_named(name)]
    return [*entities, *graph.relations_touching(names)]


def parse(text: object) -> Action:
    for form, pattern in _PATTERNS.items():
        if found := pattern.fullmatch(str(text).strip()):
            try:
                going, *others = (json.loads(f"[{group}]") for group in found.groups())
            except ValueError:
                break
            return Action(form, tuple(going), tuple(other for (other,) in others))
    raise UsageError(
        f"Cannot read the action {quoted(str(text), 100)}. Use one that memkit.review gave, "
        'such as: merge "ada" into "Ada"'
    )
