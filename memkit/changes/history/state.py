"""What is known at one version of a memory: the last change to every fact that it has ever had."""

from typing import NamedTuple

from memkit.graph.contents import Contents
from memkit.graph.records import Entity, Fact, Relation


class Arrival(NamedTuple):
    """How a fact came."""

    version: int
    #: The version that blame names. It is an earlier one if the fact was only moved or recovered.
    learned_in: int


class Loss(NamedTuple):
    """How a fact went."""

    version: int
    #: The record that it was last seen in.
    record: Entity | Relation
    #: The same fact, with the names that its entities have been given since.
    today: Fact
    #: Set if the fact may only have moved: the name that its entity is guessed to have got.
    renamed_to: str | None = None
    #: Set if it went in a damaged version, so that it keeps its first commit when it comes back.
    learned_in: int | None = None
    #: It was found under its entity's new name, so it does not count as lost.
    has_moved: bool = False


class State(NamedTuple):
    contents: Contents
    #: The facts that are present, in file order.
    held: dict[Fact, Arrival]
    gone: dict[Fact, Loss]
