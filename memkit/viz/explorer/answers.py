"""The JSON sent to the browser after each action: roles, status, hits and selection."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from memkit.graph.contents import Contents
from memkit.graph.graph import contents_of
from memkit.graph.records import Json
from memkit.graph.summary import headline
from memkit.retrieval.ranking.pipeline import unknown_words_remark
from memkit.retrieval.ranking.rank import Ranking, words_to_show
from memkit.retrieval.subgraph import Subgraph, selection_of, spans_in
from memkit.text.wording import count, visible
from memkit.viz import scene
from memkit.viz.explorer.drawing import Drawing

# How many matching texts of a hit are listed, and how much is shown before and after the match.
_MOST_EXCERPTS, _BEFORE, _AFTER = 2, 40, 90


def greeting(contents: Contents) -> str:
    return f"{headline(contents)}. Type a query, or choose a node."


def of_result(result: Subgraph, calls: list[Subgraph], drawing: Drawing) -> Json:
    """`result` is all that the calls have returned."""
    seen = scene.of_result(result, with_hidden=True)
    nodes, edges = Counter(n.role for n in seen.nodes.values()), Counter(seen.edges.values())
    status = (
        f"{scene.heading_of(calls[0])}: {nodes['hit']:,} returned, {nodes['outside']:,} outside, "
        f"{nodes['missing']:,} missing. Relations: {edges['inside']:,} inside, "
        f"{edges['boundary']:,} boundary, {edges['hidden']:,} hidden. "
        f"An estimated {result.tokens:,} tokens in {count(len(calls), 'call')}."
    )
    roles = {
        "nodes": {drawing.nodes[name]: node.role for name, node in seen.nodes.items()},
        "edges": {drawing.edges[edge]: role for edge, role in seen.edges.items()},
    }
    excerpts = _excerpts(calls[0])
    hits_in_order = dict.fromkeys(name for call in calls for name in call.hits)
    hits = [[drawing.nodes[name], excerpts[name]] for name in hits_in_order]
    return {"status": status, "roles": roles, "hits": hits}


def about_ranking(result: Ranking) -> list[str]:
    if words := words_to_show(result.unknown_words, result.query):
        return [unknown_words_remark(words)]
    return [] if result.hits else ["Nothing fits."]


def detail(contents: Contents, name: str, search: Subgraph | None) -> Json:
    name, entity_type, texts = contents.mask.within(
        (name, contents.type_of(name), contents.observations_of(name))
    )
    return {
        "name": list(_pieces(name, search)),
        "type": None if entity_type is None else list(_pieces(entity_type, search)),
        "observations": [list(_pieces(text, search)) for text in texts],
    }


def _excerpts(search: Subgraph) -> dict[str, list[list[str]]]:
    found: dict[str, list[list[str]]] = defaultdict(list)
    for entity in selection_of(search).entities:
        for stored in (entity.entity_type, *entity.observations):
            if len(found[entity.name]) == _MOST_EXCERPTS:
                break
            # Ranking chose each observation, even one that has no word of the query.
            chosen = isinstance(search, Ranking) and stored in entity.observations
            text = contents_of(search.graph).mask(stored)
            if span := next(spans_in(search, text), (0, 0) if chosen else ()):
                found[entity.name].append(list(_pieces(_around(text, *span), search)))
    return found


def _around(text: str, start: int, end: int) -> str:
    start, end = max(0, start - _BEFORE), end + _AFTER
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


def _pieces(text: str, search: Subgraph | None) -> Iterator[str]:
    """Cut the text so that every second piece is a match."""
    position = 0
    for start, end in spans_in(search, text) if search else ():
        yield from (_shown(text[position:start]), _shown(text[max(start, position) : end]))
        position = end
    yield _shown(text[position:])


def _shown(text: str) -> str:
    """Escape what could mislead, but keep line breaks and tabs."""
    return "\n".join("\t".join(map(visible, line.split("\t"))) for line in text.split("\n"))
