"""`apply`: carrying out the chosen rows of `review`, in whatever order they are given.

A row's action is a line of text, so that it can be read, edited and stored, and `apply` needs
nothing else. To add one, give it a `Form` and a case in `_Plan.add`.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from memkit.changes.renames import merged_names
from memkit.checks.drift import single_value
from memkit.errors import UsageError
from memkit.graph.graph import Graph, require_graph
from memkit.graph.joining import join_entities, join_fields, join_repeated_relations
from memkit.graph.records import Entity, Json, ObservationFact, Relation
from memkit.graph.source import UNTYPED
from memkit.text.jsontext import to_json
from memkit.text.wording import quoted, shorten
from memkit.text.words import name_key

if TYPE_CHECKING:
    import pandas as pd


def apply(graph: Graph, proposals: pd.DataFrame) -> Graph:
    """Carry out some of the proposals of `review`.

    The order of the rows makes no difference, and they may be applied in several calls. A row that
    has been carried out already changes nothing. An observation is never dropped for another that
    has gone since.

    Parameters
    ----------
    graph : Graph
        The memory that was reviewed.
    proposals : pandas.DataFrame
        Rows of `review`'s result, such as `rows[rows.sure]`. Only the column `action` is read, and
        you may edit it, for instance to merge the other way round.

    Returns
    -------
    Graph
        A new graph, to preview with `diff`. It remembers the file, foreign records and unread text
        of the old one.

    Raises
    ------
    UsageError
        If an action cannot be read, or is about an entity that this graph does not have.

    Examples
    --------
    >>> import memkit
    >>> g = memkit.example("damaged")
    >>> proposals = memkit.review(g)
    >>> print(memkit.diff(g, memkit.apply(g, proposals[proposals.kind == "superseded"])))
    Removed 1 observation.
    - observation Partial refunds: Status: Open
    """
    require_graph(graph)
    chosen = actions_of(proposals, "apply")
    return carried_out(graph, chosen) if chosen else graph


def actions_of(proposals: pd.DataFrame, caller: str) -> set[Action]:
    if "action" not in getattr(proposals, "columns", ()):
        raise UsageError(
            f"{caller} takes rows of memkit.review(graph) as a DataFrame. "
            "For one row, use .loc[[row]]."
        )
    return set(map(Action.parse, proposals["action"]))


class Form(StrEnum):
    """How an action is written. ? stands for one JSON string, and * for a list of them."""

    MERGE = "merge * into ?"
    JOIN = "join the records of *"
    REWIRE = "rewire * to ?"
    RETYPE_ENTITIES = "retype entities * as ?"
    RETYPE_RELATIONS = "retype relations * as ?"
    DROP_FOR = "drop * for ? in ?"
    DROP_OUTDATED = "drop * in ? for ? in ?"
    DROP_REPEATS = "drop repeats of * in ?"
    DROP_IN = "drop * in ?"
    REWORD = "reword * as ? in ?"
    KEEP = "keep * in ?"
    LIST = "list * as ? in ?"
    DROP_EVERYWHERE = "drop * everywhere"
    DELETE = "delete entity *"


DROP_A_LINE = {Form.DROP_FOR, Form.DROP_OUTDATED, Form.DROP_REPEATS, Form.DROP_IN}
#: The forms that list observations of one entity.
CHANGE_A_LINE = {*DROP_A_LINE, Form.REWORD, Form.KEEP}

_STRING = r'"(?:[^"\\]|\\.)*"'
_PATTERNS = {
    form: re.compile(form.replace("?", "({0})").replace("*", "({0}(?:, {0})*)").format(_STRING))
    for form in Form
}


class Action(NamedTuple):
    """One edit.

    >>> action = Action(Form.MERGE, ("ada",), ("Ada",))
    >>> print(action)
    merge "ada" into "Ada"
    >>> Action.parse(str(action)) == action
    True
    """

    form: Form
    #: The names, types or texts that go: the list of the form.
    going: tuple[str, ...]
    #: The form's single strings, in order.
    others: tuple[str, ...] = ()

    @property
    def entity(self) -> str:
        """The entity whose lines it changes, if it is about lines."""
        return self.others[0 if self.form == Form.DROP_OUTDATED else -1]

    def __str__(self) -> str:
        values = [", ".join(map(to_json, self.going)), *map(to_json, self.others)]
        return re.sub("[*?]", "{}", self.form).format(*values)

    @classmethod
    def parse(cls, text: object) -> Action:
        for form, pattern in _PATTERNS.items():
            if found := pattern.fullmatch(str(text).strip()):
                try:
                    going, *others = (json.loads(f"[{group}]") for group in found.groups())
                except ValueError:
                    break
                return cls(form, tuple(going), tuple(other for (other,) in others))
        raise UsageError(
            f"Cannot read the action {quoted(str(text), 100)}. Use one that memkit.review gave, "
            'such as: merge "ada" into "Ada"'
        )


def carried_out(graph: Graph, chosen: Iterable[Action]) -> Graph:
    """Merges come before observations, so that a second run finds nothing left to drop."""
    plan = _Plan(graph)
    for action in sorted(chosen):
        plan.add(action)
    entities = [plan.retyped(e) for e in graph.entity_records if e.name not in plan.deleted]
    relations = [r for r in graph.relation_records if plan.deleted.isdisjoint((r.source, r.target))]
    entities = plan.without_outdated(plan.thinned(plan.merged(entities)))
    entities, links = plan.with_listed(entities)
    return graph.changed(entities, plan.rewired([*relations, *links]))


class _Plan:
    """The chosen actions, gathered so that one pass over the records carries them all out."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._merged_into = graph, merged_names(graph)
        self.deleted: set[str] = set()
        self._new_names: dict[str, str] = {}
        self._to_join: set[str] = set()
        self._entity_types: dict[str, str] = {}
        self._relation_types: dict[str, str] = {}
        self._dropped_everywhere: set[str] = set()
        self._dropped: set[ObservationFact] = set()
        self._reworded: dict[ObservationFact, str] = {}
        self._keepers: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        self._outdated: list[tuple[ObservationFact, ObservationFact]] = []
        self._listed: list[tuple[str, str, str]] = []

    def add(self, action: Action) -> None:
        going, others = action.going, action.others
        match action.form:
            case Form.MERGE | Form.REWIRE:
                self._add_merge(action)
            case Form.JOIN:
                self._to_join.update(self._entity(name, action) for name in going)
            case Form.RETYPE_ENTITIES:
                self._entity_types |= dict.fromkeys(going, others[0])
            case Form.RETYPE_RELATIONS:
                self._relation_types |= dict.fromkeys(going, others[0])
            case Form.DROP_FOR:
                self._keepers[self._entity(others[1], action)] += [(t, others[0]) for t in going]
            case Form.DROP_OUTDATED:
                name = self._entity(others[0], action)
                keeper = ObservationFact(others[2], others[1]).renamed(self._merged_into)
                self._outdated += [(ObservationFact(name, text), keeper) for text in going]
            case Form.DROP_REPEATS:
                self._keepers[self._entity(others[0], action)] += [(t, t) for t in going]
            case Form.DROP_IN:
                self._dropped.update(
                    ObservationFact(self._entity(others[0], action), t) for t in going
                )
            case Form.REWORD:
                name = self._entity(others[1], action)
                self._reworded |= {ObservationFact(name, text): others[0] for text in going}
            case Form.LIST:
                index = self._entity(others[1], action)
                self._listed += [(index, self._entity(name, action), others[0]) for name in going]
            case Form.DROP_EVERYWHERE:
                self._dropped_everywhere.update(going)
            case Form.DELETE:
                self.deleted.update(going)

    def retyped(self, entity: Entity) -> Entity:
        new_type = self._entity_types.get(entity.entity_type, entity.entity_type)
        return replace(entity, entity_type=new_type)

    def merged(self, entities: list[Entity]) -> list[Entity]:
        joined_names = set(map(self._new_name, self._to_join))
        groups: dict[str | int, list[Entity]] = defaultdict(list)
        for row, entity in enumerate(entities):
            name = self._new_name(entity.name)
            groups[name if name in joined_names else row].append(entity)
        return [
            _joined(group, key) if isinstance(key, str) else group[0]
            for key, group in groups.items()
        ]

    def thinned(self, entities: list[Entity]) -> list[Entity]:
        """Drop and reword the observations of entities that have been merged already."""
        dropped = set(self._after_merges(self._dropped))
        reworded = dict(
            zip(self._after_merges(self._reworded), self._reworded.values(), strict=True)
        )
        keepers: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        for name, pairs in self._keepers.items():
            keepers[self._new_name(name)] += pairs
        result, rows = [], defaultdict(list)
        for row, entity in enumerate(entities):
            staying = [
                (reworded.get(ObservationFact(entity.name, text), text), fields)
                for text, fields in entity.described_observations()
                if text not in self._dropped_everywhere
                and ObservationFact(entity.name, text) not in dropped
            ]
            result.append(_with(entity, staying))
            rows[entity.name].append(row)
        for name, pairs in keepers.items():
            records = _without_repeats([result[row] for row in rows[name]], pairs)
            for row, entity in zip(rows[name], records, strict=True):
                result[row] = entity
        return result

    def without_outdated(self, entities: list[Entity]) -> list[Entity]:
        """Drop a line only if its chain of replacements ends in one that outlasts all actions."""
        if not self._outdated:
            return entities
        repeats = [
            (ObservationFact(name, text), ObservationFact(name, keeper))
            for name, pairs in self._keepers.items()
            for text, keeper in pairs
        ]
        replaces = defaultdict(list)
        for old, new in map(self._after_merges, self._outdated + repeats):
            replaces[new].append(old)
        going = {old for old, new in map(self._after_merges, self._outdated) if old != new}
        staying = {ObservationFact(e.name, t) for e in entities for t in e.observations} - going
        replaced, pending = set(), list(staying)
        while pending:
            older = replaces.pop(pending.pop(), [])
            replaced.update(older)
            pending += older
        going &= replaced
        return [
            _with(e, [p for p in e.described_observations() if (e.name, p[0]) not in going])
            for e in entities
        ]

    def with_listed(self, entities: list[Entity]) -> tuple[list[Entity], list[Relation]]:
        """Give each index its new lines. Also return the links that those make."""
        entities, links = list(entities), []
        rows = {entity.name: row for row, entity in enumerate(entities)} if self._listed else {}
        for index, name, text in self._listed:
            row = rows.get(self._new_name(index))
            if row is not None and text not in entities[row].observations:
                lines = [*entities[row].described_observations(), (text, {})]
                entities[row] = _with(entities[row], lines)
                links.append(Relation(index, name, UNTYPED))
        return entities, links

    def rewired(self, relations: list[Relation]) -> list[Relation]:
        """Only relations that an action made equal are joined. Other repeats are `repair`'s."""
        moved = [
            replace(
                r,
                source=self._new_name(r.source),
                target=self._new_name(r.target),
                relation_type=self._relation_types.get(r.relation_type, r.relation_type),
            )
            for r in relations
        ]
        changed = {new.triple() for old, new in zip(relations, moved, strict=True) if old != new}
        return join_repeated_relations(moved, only=lambda r: r.triple() in changed)

    def _add_merge(self, action: Action) -> None:
        target = self._merged_into.get(action.others[0], action.others[0])
        if action.form == Form.REWIRE:
            self._entity(target, action)
        for name in action.going:
            if action.form == Form.MERGE:
                name = self._entity(name, action)
            elif name in self._graph.first_row:
                raise self._out_of_date(action, "{} is an entity now", name)
            # Following the chain first keeps two opposite merges from making a cycle.
            if self._new_name(name) != self._new_name(target):
                self._new_names[self._new_name(name)] = self._new_name(target)
        if action.form == Form.MERGE:
            self._to_join.add(target)

    def _after_merges(self, facts: Iterable[ObservationFact]) -> list[ObservationFact]:
        return [ObservationFact(self._new_name(fact.entity), fact.text) for fact in facts]

    def _new_name(self, name: str) -> str:
        while name in self._new_names:
            name = self._new_names[name]
        return name

    def _entity(self, name: str, action: Action) -> str:
        """Return the name that an entity has now, after the merges of earlier calls."""
        name = self._merged_into.get(name, name)
        if name not in self._graph.first_row:
            raise self._out_of_date(action, "no entity is named {}", name)
        return name

    def _out_of_date(self, action: Action, cause: str, name: str) -> UsageError:
        attempt = shorten(str(self._graph.mask.within(action)), 160)
        cause = cause.format(self._graph.quoted(name))
        return UsageError(f"Cannot {attempt}: {cause}. Review this graph again.")


def _joined(group: list[Entity], name: str) -> Entity:
    """The entity called `name` keeps its type. If there is none, the group is renamed."""
    if [entity.name for entity in group] == [name]:
        return group[0]
    by_name: dict[str, list[Entity]] = {name: []}
    for entity in group:
        by_name.setdefault(entity.name, []).append(entity)
    by_name[name] = by_name[name] or [Entity(name, "", (), group[0].line)]
    return join_entities(*by_name.values())


def _without_repeats(records: list[Entity], keepers: list[tuple[str, str]]) -> list[Entity]:
    """In one name's records, replace each text by its keeper, which is then stored once.

    It takes the place of the last of them, so that the last word still stands.
    """
    fields: defaultdict[str, list[Json]] = defaultdict(list)
    last_place = {}
    for row, entity in enumerate(records):
        for position, (text, own) in enumerate(entity.described_observations()):
            fields[text].append(own)
            last_place[text] = row, position
    touched = set()
    for text, keeper in keepers:
        # If the keeper has gone, the text is all that is left, and stays.
        if keeper in fields and text in fields:
            touched |= {text, keeper}
            if text != keeper:
                moved = fields.pop(text)
                last_place[keeper] = max(last_place[keeper], last_place[text])
                if not _is_another_value(text, keeper):
                    fields[keeper] += moved
    keeper_at = {last_place[text]: text for text in touched if text in fields}
    edited = []
    for row, entity in enumerate(records):
        pairs = []
        for position, (text, own) in enumerate(entity.described_observations()):
            if text not in touched:
                pairs.append((text, own))
            elif (kept := keeper_at.get((row, position))) is not None:
                pairs.append((kept, join_fields(fields[kept])))
        edited.append(_with(entity, pairs))
    return edited


def _is_another_value(text: str, keeper: str) -> bool:
    """The date and source of an old status say nothing about the new one."""
    old, new = single_value(text), single_value(keeper)
    return bool(old and new and name_key(old[1]) != name_key(new[1]))


def _with(entity: Entity, pairs: list[tuple[str, Json]]) -> Entity:
    if pairs == entity.described_observations():
        return entity
    return entity.with_observations(pairs)
