"""What an agent has received after several reading calls."""

from collections.abc import Sequence
from functools import cached_property

from memkit.graph.graph import Graph
from memkit.retrieval.subgraph import (
    Subgraph,
    call_of,
    selection_of,
    server_origin,
    source_of,
    tokenizer_of,
)
from memkit.text.wording import count
from memkit.tools.semantics import Selection


class SeveralCalls(Subgraph):
    """The union of the replies.

    One lookup of all the hits would not do: an older release returns a relation only when both its
    ends are in the same reply, so that lookup would return relations that the agent never got.
    """

    def __init__(self, calls: Sequence[Subgraph]) -> None:
        self._calls, first, server = calls, calls[0], calls[-1].server
        selection = _union(first.graph, [selection_of(call) for call in calls])
        names = [name for call in calls for name in call.hits]
        origin = server_origin({"names": names}, server, selection)._replace(
            title=f"{call_of(first)} and {count(len(calls) - 1, 'more call')}",
            source=", then ".join(dict.fromkeys(map(source_of, calls))),
        )
        super().__init__(first.graph, selection, origin, server, tokenizer_of(first))

    @cached_property
    def text(self) -> str:
        return "\n".join(call.text for call in self._calls)

    @cached_property
    def tokens(self) -> int:
        return sum(call.tokens for call in self._calls)


def _union(whole: Graph, parts: list[Selection]) -> Selection:
    # A ranking returns part of an entity, so a later reply with the same name replaces it.
    latest = {entity.name: part for part in parts for entity in part.entities}
    entities = [e for part in parts for e in part.entities if latest[e.name] is part]
    entities.sort(key=lambda entity: whole.first_row[entity.name])
    returned = {relation.triple() for part in parts for relation in part.relations}
    touching = whole.relations_touching(latest)
    return Selection(
        entities,
        [relation for relation in touching if relation.triple() in returned],
        [relation for relation in touching if relation.triple() not in returned],
    )
