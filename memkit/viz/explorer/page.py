"""The explorer as one HTML file that needs neither Python nor a network, and its scripts."""

import json
import re
from collections.abc import Iterator
from itertools import starmap
from pathlib import Path

from markupsafe import Markup

from memkit.graph.graph import Graph
from memkit.graph.records import Entity, Json, ObservationFact, Relation
from memkit.progress import with_progress
from memkit.retrieval.rank import Ranking
from memkit.text.jsontext import to_json
from memkit.text.tokens import hundredths
from memkit.text.words import STOP_WORDS
from memkit.tools.releases import RELEASES, Release
from memkit.tools.replies import share_of_reply
from memkit.viz.explorer.drawing import Drawing, about_ranking, day_of, greeting, returned_lines
from memkit.viz.scene import heading_of

_PAGE = Markup("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>Memory graph</title>
<style>{style}</style>
<body class="mk-page">
<script type="application/json" id="memory">{data}</script>
<script type="module">{script}</script>
</html>
""")

_FOLDER = Path(__file__).with_name("static")
_IMPORT = re.compile(r'^import .* from "\./(\w+)\.js";\n', re.MULTILINE)


def render(drawing: Drawing, shared: Graph, start: Json, ranking: Ranking | None) -> str:
    """Make a page with the text of `shared`, which has the same rows as the memory that is drawn.

    `start` is the state that the page opens in, unless its URL contains another.
    """
    graph, dates = drawing.graph, drawing.dates
    shown = dict(zip(_texts(graph), _texts(shared), strict=True))
    # One release for each way of writing records, which is all that a record's cost depends on.
    writers = {release.echoes_records: release for release in RELEASES.values()}

    def costs(record: Entity | Relation) -> list[int]:
        return [hundredths(share_of_reply(record, writers[echoes])) for echoes in (False, True)]

    places = {
        ObservationFact(entity.name, text): (row, position)
        for row, entity in enumerate(graph.entity_records)
        for position, text in enumerate(entity.observations)
    }

    def entity_json(row: int, entity: Entity) -> Json:
        lines = [
            {"text": shown[text], "day": day_of(stamp), "basis": stamp.basis}
            | {"later": [places[fact] for fact in dates.later(ObservationFact(entity.name, text))]}
            for text, stamp in zip(entity.observations, dates.stamps[row], strict=True)
        ]
        # What it costs on each day, by the number of lines that it has then. "" is before any day.
        days = {"", *filter(None, map(day_of, dates.stamps[row]))}
        versions = filter(None, (dates.entity_on(row, day) for day in sorted(days)))
        by_length = {len(version.observations): costs(version) for version in versions}
        node, entity_type = drawing.nodes[entity.name], shown[entity.entity_type]
        return {"node": node, "type": entity_type, "lines": lines, "costsBy": by_length}

    searches = [("exact", "the server's"), (ranking.by, "ranked, as saved")] if ranking else []
    entities = with_progress(graph.entity_records, "Writing the page")
    data = {
        "drawing": drawing.picture | {"searches": searches},
        "ranking": ranking and _saved(ranking, drawing, shown),
        "start": start,
        "emptyReply": hundredths(to_json({"entities": [], "relations": []}, indent=True)),
        "openedList": hundredths("[\n  ]") - hundredths("[]"),
        "greeting": greeting(graph),
        "stopWords": sorted(STOP_WORDS),
        "types": [shown[name] for name in drawing.type_names],
        "names": [shown[name] for name in drawing.names],
        "releases": {version: _rules(release) for version, release in RELEASES.items()},
        "entities": list(starmap(entity_json, enumerate(entities))),
        "relations": [
            {"edge": drawing.edges[r.triple()], "costs": costs(r)} for r in graph.relation_records
        ],
    }
    return str(
        _PAGE.format(
            style=Markup(stylesheet()),
            # With no "<" in it, no stored text can end the element.
            data=Markup(json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")),
            script=Markup(script("page")),
        )
    )


def is_page(data: bytes) -> bool:
    """Tell whether a file is a page that `render` made."""
    return data.startswith(b"<!doctype html>") and b'<body class="mk-page">' in data


def script(entry: str) -> str:
    """Join an ES module and all that it imports into one, which is the only build step."""
    sources: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in sources:
            text = (_FOLDER / f"{name}.js").read_text(encoding="utf-8")
            for imported in _IMPORT.findall(text):
                add(imported)
            sources[name] = _IMPORT.sub("", text)

    add(entry)
    return "\n".join(sources.values())


def stylesheet() -> str:
    return (_FOLDER / "explorer.css").read_text(encoding="utf-8")


def _texts(graph: Graph) -> Iterator[str]:
    for entity in graph.entity_records:
        yield from (entity.name, entity.entity_type, *entity.observations)
    for relation in graph.relation_records:
        yield from relation.triple()


def _saved(ranking: Ranking, drawing: Drawing, shown: dict[str, str]) -> Json:
    """The page cannot rank, so it gets this call ready made, in the form that offline.js has."""
    selection = ranking.selection
    returned = returned_lines(ranking)
    lines = {drawing.nodes[name]: [shown[t] for t in texts] for name, texts in returned.items()}
    return {
        "heading": heading_of(ranking),
        "nodes": list(lines),
        "sent": [drawing.edges[r.triple()] for r in selection.relations],
        "near": [drawing.edges[r.triple()] for r in selection.hidden],
        "tokens": ranking.tokens,
        "lines": lines,
        "hits": drawing.seen_after([ranking], ranking)["hits"],
        "advice": about_ranking(ranking),
    }


def _rules(release: Release) -> Json:
    return {
        "boundary": release.boundary_relations,
        "style": int(release.echoes_records),
        "longestQuery": release.max_query_length,
        "refusal": f"This release refuses a query over {release.max_query_length} characters.",
    }
