"""What a graph costs a model, in estimated tokens."""

from collections import Counter

from memkit.graph.graph import Graph, per_graph
from memkit.text.jsontext import as_item_of_reply, to_json
from memkit.text.tokens import count_tokens


@per_graph
def total_tokens(graph: Graph) -> int:
    """Estimate the cost of read_graph's text, which is indented JSON."""
    return count_tokens(to_json(graph.to_dict(), indent=True))


@per_graph
def compact_tokens(graph: Graph) -> int:
    """Estimate the cost of read_graph's `structuredContent`, which some clients show instead."""
    return count_tokens(to_json(graph.to_dict()))


@per_graph
def tokens_by_name(graph: Graph) -> dict[str, int]:
    """Estimate the cost of each name's entities in a reply's text."""
    costs: Counter[str] = Counter()
    for entity in graph.entity_records:
        costs[entity.name] += count_tokens(as_item_of_reply(to_json(entity.to_dict(), indent=True)))
    return dict(costs)
