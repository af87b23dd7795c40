"""What an agent holds after several reading calls."""

from collections.abc import Sequence
from functools import cached_property

from memkit.graph.graph import contents_of
from memkit.retrieval.subgraph import Subgraph, call_of, selection_of, tokenizer_of
from memkit.text.wording import count
from memkit.tools.reads import Selection


class SeveralCalls(Subgraph):
    """The union of the replies.

    One lookup of all the hits would not do: an older release returns a relation only when both its
    ends are in the same reply, so that lookup would hold relations that the agent never got.
    """

    def __init__(self, calls: Sequence[Subgraph]) -> None:
        self._calls, first = calls, calls[0]
        names = [name for call in calls for name in call.hits]
        super().__init__(
            first.graph, "open_nodes", {"names": names}, first.server, tokenizer_of(first)
        )

    @cached_property
    def text(self) -> str:
        return "\n".join(call.text for call in self._calls)

    @cached_property
    def tokens(self) -> int:
        return sum(call.tokens for call in self._calls)

    def _select(self) -> Selection:
        whole, parts = contents_of(self.graph), list(map(selection_of, self._calls))
        # The last reply that holds a name has the most of it.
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

    def _call(self) -> str:
        return f"{call_of(self._calls[0])} and {count(len(self._calls) - 1, 'more call')}"
