"""The JSON sent to the browser after each action: roles, status, hits and selection."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from memkit.changes.timeline.order import Stamp
from memkit.graph.graph import Graph
from memkit.graph.records import Json, ObservationFact
from memkit.graph.summary import headline
from memkit.retrieval.rank import Ranking, unknown_words_remark, words_to_show
from memkit.retrieval.subgraph import Subgraph, selection_of, spans_in
from memkit.text.wording import count, visible
from memkit.viz import scene
from memkit.viz.explorer.dates import day_of, is_known_by
from memkit.viz.explorer.drawing import Drawing

# The server's search returns whole entities, so the list has only this many matching lines of each.
_MOST_MATCHING = 3


def greeting(graph: Graph) -> str:
    return f"{headline(graph)}. Type a query, or choose a node."


def answer_for(result: Subgraph, calls: list[Subgraph], drawing: Drawing) -> Json:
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
    listed = dict(_listed(calls[0], drawing))
    hits: list[Json] = [
        {"node": drawing.nodes[name], "type": None, "lines": [], "more": 0} | listed.get(name, {})
        for name in dict.fromkeys(name for call in calls for name in call.hits)
    ]
    return {"status": status, "roles": roles, "hits": hits}


def about_ranking(result: Ranking) -> list[str]:
    words = words_to_show(result.unknown_words, result.query)
    remarks = [unknown_words_remark(words)] if words else []
    if result.more:
        remarks.append(f"The reply leaves out {count(result.more, 'matching observation')}.")
    return remarks if remarks or result.hits else ["Nothing fits."]


def detail(drawing: Drawing, name: str, search: Subgraph | None, day: str | None) -> Json:
    graph, dates = drawing.graph, drawing.dates
    mask, entity_type = graph.mask, graph.type_of(name)
    chosen = returned_lines(search).get(name, []) if isinstance(search, Ranking) else []

    def line(text: str, stamp: Stamp) -> Json:
        later = [
            {"node": drawing.nodes[fact.entity], "text": _shown(mask(fact.text)), "day": learned}
            for fact in dates.later(ObservationFact(name, text))
            if is_known_by(learned := dates.learned(fact), day)
        ]
        shown = {"text": _pieces(mask(text), search), "isReturned": text in chosen}
        return shown | {"day": day_of(stamp), "basis": stamp.basis, "later": later}

    return {
        "name": _pieces(mask(name), search),
        "type": None if entity_type is None else _pieces(mask(entity_type), search),
        "lines": [
            line(text, stamp)
            for row in graph.rows_named(name)
            for text, stamp in zip(
                graph.entity_records[row].observations, dates.stamps[row], strict=True
            )
            if is_known_by(day_of(stamp), day)
        ],
    }


def returned_lines(search: Subgraph) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = defaultdict(list)
    for entity in selection_of(search).entities:
        texts[entity.name] += entity.observations
    return texts


def _listed(search: Subgraph, drawing: Drawing) -> Iterator[tuple[str, Json]]:
    """Give each hit its lines in the list: all that a ranking returned, or the first that match."""
    mask = drawing.graph.mask
    for name, texts in returned_lines(search).items():
        kind = _pieces(mask(drawing.graph.type_of(name) or ""), search)
        if isinstance(search, Ranking):
            days = [drawing.dates.learned(ObservationFact(name, text)) for text in texts]
            pieces, more = [_pieces(mask(text), search) for text in texts], 0
            lines = [{"text": text, "day": day} for text, day in zip(pieces, days, strict=True)]
        else:
            matching = [text for text in map(mask, texts) if any(spans_in(search, text))]
            lines = [{"text": _pieces(text, search)} for text in matching[:_MOST_MATCHING]]
            more = len(matching) - len(lines)
        yield name, {"type": kind if len(kind) > 1 else None, "lines": lines, "more": more}


def _pieces(text: str, search: Subgraph | None) -> list[str]:
    """Cut the text so that every second piece is a match."""
    pieces: list[str] = []
    position = 0
    for start, end in spans_in(search, text) if search else ():
        pieces += text[position:start], text[max(start, position) : end]
        position = end
    return [*map(_shown, pieces), _shown(text[position:])]


def _shown(text: str) -> str:
    """Escape what could mislead, but keep line breaks and tabs."""
    return "\n".join("\t".join(map(visible, line.split("\t"))) for line in text.split("\n"))
