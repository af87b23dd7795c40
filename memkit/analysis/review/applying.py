"""`apply`: carrying out the chosen proposals, in whatever order they are given."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from msgspec.structs import replace

from memkit.analysis.edit.joining import join_entities, join_repeated_relations
from memkit.analysis.review import actions
from memkit.analysis.review.actions import Action
from memkit.errors import UsageError
from memkit.graph.contents import Contents
from memkit.graph.graph import Graph, contents_of, graph_of
from memkit.graph.records import MERGED_FROM, Entity, Relation
from memkit.text.words import quoted, shorten

if TYPE_CHECKING:
    import pandas as pd


def apply(graph: Graph, proposals: pd.DataFrame) -> Graph:
    """Carry out some of the proposals of `review`.

    The order of the rows makes no difference, and they may be applied in several calls. A row that
    has been carried out already changes nothing.

    Parameters
    ----------
    graph : Graph
        The memory that was reviewed.
    proposals : pandas.DataFrame
        Rows of `review`'s result. Only the column `action` is read, and you may edit it, for
        instance to merge the other way round.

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
    contents = contents_of(graph)
    if "action" not in getattr(proposals, "columns", ()):
        raise UsageError(
            "apply takes rows of memkit.review(graph) as a DataFrame. For one row, use .loc[[row]]."
        )
    chosen = set(map(actions.parse, proposals["action"]))
    return graph_of(carried_out(contents, chosen)) if chosen else graph


def carried_out(contents: Contents, chosen: Iterable[Action]) -> Contents:
    """Observations and types are changed first, while the entities still have their names."""
    plan = _Plan(contents)
    for action in sorted(chosen):
        plan.add(action)
    entities = [plan.edited(e) for e in contents.entities if e.name not in plan.deleted]
    relations = [r for r in contents.relations if plan.deleted.isdisjoint((r.source, r.target))]
    return contents.changed(plan.merged(entities), plan.rewired(relations))


class _Plan:
    """The chosen actions, gathered so that one pass over the records carries them all out."""

    def __init__(self, contents: Contents) -> None:
        self._contents, self._merged_into = contents, _former_names(contents)
        self.deleted: set[str] = set()
        self._new_names: dict[str, str] = {}
        self._to_join: set[str] = set()
        self._entity_types: dict[str, str] = {}
        self._relation_types: dict[str, str] = {}
        self._dropped_everywhere: set[str] = set()
        self._dropped: defaultdict[str, set[str]] = defaultdict(set)
        self._kept_once: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, action: Action) -> None:
        going, others = action.going, action.others
        match action.form:
            case actions.MERGE | actions.REWIRE:
                self._add_merge(action)
            case actions.JOIN:
                self._to_join.update(self._entity(name, action) for name in going)
            case actions.RETYPE_ENTITIES:
                self._entity_types |= dict.fromkeys(going, others[0])
            case actions.RETYPE_RELATIONS:
                self._relation_types |= dict.fromkeys(going, others[0])
            case actions.DROP_FOR:
                name = self._entity(others[1], action)
                # If the text that was to stay has gone since, the others are all that is left.
                if others[0] in self._contents.observations_of(name):
                    self._dropped[name].update(set(going) - {others[0]})
                    self._kept_once[name].add(others[0])
            case actions.DROP_REPEATS:
                self._kept_once[self._entity(others[0], action)].update(going)
            case actions.DROP_IN:
                self._dropped[self._entity(others[0], action)].update(going)
            case actions.DROP_EVERYWHERE:
                self._dropped_everywhere.update(going)
            case actions.DELETE:
                self.deleted.update(going)

    def edited(self, entity: Entity) -> Entity:
        new_type = self._entity_types.get(entity.entity_type, entity.entity_type)
        dropped, once = self._dropped[entity.name], self._kept_once[entity.name]
        pairs, seen = [], set()
        for text, fields in entity.described_observations():
            is_repeat = text in once and text in seen
            if not (text in dropped or text in self._dropped_everywhere or is_repeat):
                pairs.append((text, fields))
            seen.add(text)
        if len(pairs) < len(entity.observations):
            entity = entity.with_observations(pairs)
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
        if action.form == actions.REWIRE:
            self._entity(target, action)
        for name in action.going:
            if action.form == actions.MERGE:
                name = self._entity(name, action)
            elif name in self._contents.first_row:
                raise _out_of_date(action, f"{quoted(name)} is an entity now")
            # Following the chain first keeps two opposite merges from making a circle.
            if self._new_name(name) != self._new_name(target):
                self._new_names[self._new_name(name)] = self._new_name(target)
        if action.form == actions.MERGE:
            self._to_join.add(target)

    def _new_name(self, name: str) -> str:
        while name in self._new_names:
            name = self._new_names[name]
        return name

    def _entity(self, name: str, action: Action) -> str:
        """Return the name that an entity has now, after the merges of earlier calls."""
        name = self._merged_into.get(name, name)
        if name not in self._contents.first_row:
            raise _out_of_date(action, f"no entity is named {quoted(name)}")
        return name


def _joined(group: list[Entity], name: str) -> Entity:
    """The entity that has the name keeps its type. With none, this is a rename, which is noted."""
    first = next((e for e in group if e.name == name), None)
    first = first or Entity(name, "", (), group[0].line)
    return join_entities([first, *(entity for entity in group if entity is not first)])


def _former_names(contents: Contents) -> Mapping[str, str]:
    former = {}
    for entity in contents.entities:
        losers = (entity.extra or {}).get(MERGED_FROM)
        for loser in losers if isinstance(losers, list) else ():
            name = loser.get("name") if isinstance(loser, dict) else None
            if isinstance(name, str) and name not in contents.first_row:
                former[name] = entity.name
    return former


def _out_of_date(action: Action, cause: str) -> UsageError:
    return UsageError(f"Cannot {shorten(str(action), 160)}: {cause}. Review this graph again.")
