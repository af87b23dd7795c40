"""`graph["name"]`: one entity, with its observations and relations."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memkit.errors import NotFoundError
from memkit.graph.graph import Graph
from memkit.text.wording import count
from memkit.view import Part, Result, Table, View

if TYPE_CHECKING:
    import pandas as pd

_ROWS = 50


class Entry(Result):
    """What a memory has under one name, as `graph["name"]` gives it.

    Its frames are rows of the graph's own, with their index. Entities that share the name are all
    in it.

    Examples
    --------
    >>> import memkit
    >>> entry = memkit.example("fixture")["FixtureGuide"]
    >>> entry.relations.source.tolist()
    ['FixtureProject']
    """

    def __init__(self, graph: Graph, name: str) -> None:
        if name not in graph:
            raise NotFoundError(_why_not(graph, name))
        self.graph = graph
        self.name = name
        #: Of entities that share the name, the first one's.
        self.entity_type = graph.type_of(name)

    @property
    def entities(self) -> pd.DataFrame:
        """Its row of `Graph.entities`, which has its extra fields."""
        return self.graph.entities.iloc[self.graph.rows_named(self.name)]

    @property
    def observations(self) -> pd.DataFrame:
        """Its rows of `Graph.observations`."""
        frame = self.graph.observations
        return frame.loc[frame["entity"] == self.name]

    @property
    def relations(self) -> pd.DataFrame:
        """The rows of `Graph.relations` that lead from it or to it."""
        return self.graph.relations.iloc[self.graph.relation_rows.get(self.name, [])]

    def _view(self) -> View:
        graph = self.graph
        entities = graph.entities_named(self.name)
        relations = [
            (r.source, r.relation_type, r.target) for r in graph.relations_touching([self.name])
        ]
        parts: list[Part] = []
        if len(entities) > 1:
            parts.append(f"{len(entities):,} entities share this name.")
        for entity in entities:
            rows = list(enumerate(entity.observations))
            parts.append(Table(["position", "observation"], rows, most=_ROWS))
        parts.append(Table(["source", "relation", "target"], relations, most=_ROWS))
        types = ", ".join(dict.fromkeys(entity.entity_type or "no type" for entity in entities))
        observations = count(len(graph.observations_of(self.name)), "observation")
        title = f"{self.name} ({types}): {observations}, {count(len(relations), 'relation')}"
        return View(title, parts, graph.mask)


def _why_not(graph: Graph, name: object) -> str:
    if not isinstance(name, str):
        return (
            f"A graph takes one entity's name, not {type(name).__name__}. For rows, use its "
            ".entities, .observations or .relations, and for several names its .subgraph."
        )
    if name in ("entities", "observations", "relations", "notes"):
        return f"No entity is named {graph.quoted(name)}. For that frame, write .{name}."
    said = f"No entity is named {graph.quoted(name)}"
    if name in graph.relation_rows:
        said += f", though it is an end of {count(graph.degree(name), 'relation')}"
    return f"{said}. {graph.nearest_names(name)}"
