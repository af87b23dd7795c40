"""The explorer as one HTML file that needs neither Python nor a network."""

import json

from markupsafe import Markup

from memkit.graph.contents import Contents
from memkit.graph.records import Entity, Json, Relation
from memkit.graph.summary import headline
from memkit.text.jsontext import to_json
from memkit.text.tokens import hundredths
from memkit.text.words import shorten
from memkit.tools.output import share_of_reply
from memkit.tools.releases import RELEASES
from memkit.viz.explorer import assets
from memkit.viz.explorer.canvas_data import CanvasData

_PAGE = Markup("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{style}</style>
<body class="mk-page">
<script type="application/json" id="memory">{data}</script>
<script type="module">{script}</script>
</html>
""")


def is_page(data: bytes) -> bool:
    """Tell whether a file is a page that `render` made."""
    return data.startswith(b"<!doctype html>") and b'<body class="mk-page">' in data


def render(contents: Contents, canvas: CanvasData, start: Json) -> str:
    """`start` is the state that the page opens in."""
    # One release for each way of writing records, which is all that a record's cost depends on.
    styles = {release.echoes_records: release for release in RELEASES.values()}

    def costs(record: Entity | Relation) -> list[int]:
        return [hundredths(share_of_reply(record, styles[echoes])) for echoes in (False, True)]

    data = {
        "drawing": canvas.drawing(),
        "start": start,
        "emptyReply": hundredths(to_json({"entities": [], "relations": []}, indent=True)),
        "openedList": hundredths("[\n  ]") - hundredths("[]"),
        "partial": canvas.is_partial,
        "headline": headline(contents),
        "types": [shorten(name, 40) or "no type" for name in canvas.types],
        "names": list(canvas.nodes),
        "releases": {
            version: {"boundary": r.boundary_relations, "style": int(r.echoes_records)}
            for version, r in RELEASES.items()
        },
        "entities": [e.to_dict() | {"costs": costs(e)} for e in contents.entities],
        "relations": [
            r.to_dict() | {"costs": costs(r), "edge": canvas.edges.get(r.triple())}
            for r in contents.relations
        ],
    }
    return str(
        _PAGE.format(
            title=shorten(contents.origin.path.name) if contents.origin else "Memory graph",
            style=Markup(assets.stylesheet()),
            # With no "<" in it, no stored text can end the element.
            data=Markup(json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")),
            script=Markup(assets.script("page")),
        )
    )
