"""The cost of read_graph for each version of a memory."""

from memkit.graph.contents import Contents
from memkit.graph.records import Entity, Relation
from memkit.text.jsontext import as_item_of_reply, to_json
from memkit.text.tokens import hundredths

_EMPTY_REPLY = hundredths(to_json({"entities": [], "relations": []}, indent=True))
_OPENED_LIST = hundredths("[\n  ]") - hundredths("[]")


class TokenCounter:
    """Versions share most of their records, so each record is counted once."""

    def __init__(self) -> None:
        self._costs: dict[object, int] = {}

    def tokens(self, contents: Contents) -> int:
        lists = bool(contents.entities) + bool(contents.relations)
        records = sum(map(self._cost, contents.records()))
        return (_EMPTY_REPLY + lists * _OPENED_LIST + records + 50) // 100

    def _cost(self, record: Entity | Relation) -> int:
        key = record.content()[:3]
        if key not in self._costs:
            self._costs[key] = hundredths(as_item_of_reply(to_json(record.to_dict(), indent=True)))
        return self._costs[key]
