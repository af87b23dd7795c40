"""The three kinds of fact that a memory states, and the order of an entity's lines."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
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


class Claim(NamedTuple):
    """That a fact holds or, with a key, that one of its fields has this value in JSON."""

    fact: Fact
    key: str | None = None
    value: str = ""


def tally_by_kind(facts: Iterable[Fact]) -> Counter[str]:
    """Count the facts of each kind that occurs, in the order of `KINDS`."""
    counts = Counter(fact.kind for fact in facts)
    return Counter({kind: counts[kind] for kind in KINDS if counts[kind]})


def last_copies(lines: Sequence[str]) -> list[str]:
    """Each line once, where it was last said.

    >>> last_copies(["Open", "Done", "Open"])
    ['Done', 'Open']
    """
    return list(dict.fromkeys(reversed(lines)))[::-1]


def keeps_order(earlier: Sequence[str], later: Sequence[str]) -> bool:
    """Tell whether the lines that both have were last said in the same order.

    >>> keeps_order(["Open", "Done"], ["Open", "Late", "Done"])
    True
    >>> keeps_order(["Open", "Done"], ["Open", "Done", "Open"])
    False
    """
    shared = set(earlier) & set(later)
    one, other = ([line for line in lines if line in shared] for lines in (earlier, later))
    return last_copies(one) == last_copies(other)
