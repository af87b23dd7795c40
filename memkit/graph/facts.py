"""The three kinds of fact that a memory states, without their fields or their place in a file."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple


class EntityFact(NamedTuple):
    """An entity has this name."""

    name: str

    @property
    def kind(self) -> str:
        return "entity"

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)

    def renamed(self, new_names: Mapping[str, str]) -> "EntityFact":
        return EntityFact(new_names.get(self.name, self.name))


class ObservationFact(NamedTuple):
    """An entity has this observation."""

    entity: str
    text: str

    @property
    def kind(self) -> str:
        return "observation"

    @property
    def names(self) -> tuple[str, ...]:
        return (self.entity,)

    def renamed(self, new_names: Mapping[str, str]) -> "ObservationFact":
        return ObservationFact(new_names.get(self.entity, self.entity), self.text)


class RelationFact(NamedTuple):
    """A relation of this type leads from one name to another."""

    source: str
    target: str
    relation_type: str

    @property
    def kind(self) -> str:
        return "relation"

    @property
    def names(self) -> tuple[str, ...]:
        return self.source, self.target

    def renamed(self, new_names: Mapping[str, str]) -> "RelationFact":
        source, target = (new_names.get(name, name) for name in self.names)
        return RelationFact(source, target, self.relation_type)


Fact = EntityFact | ObservationFact | RelationFact
KINDS = ("entity", "observation", "relation")


def tally_by_kind(facts: Iterable[Fact]) -> Counter[str]:
    """Count the facts of each kind that occurs, in the order of `KINDS`."""
    counts = Counter(fact.kind for fact in facts)
    return Counter({kind: counts[kind] for kind in KINDS if counts[kind]})
