"""What a ranked reply says about the search is not mistaken for part of the memory."""

import json

import pytest
from support import entity

import memkit

HIT = entity("Mill", "place", "Grinds rye", observationCount=4)
PARTIAL = {"entities": [HIT], "relations": [], "more": 3, "unknownWords": ["oats"], "note": "Slow."}
EMPTY = {"entities": [], "relations": [], "unknownWords": ["oats"], "note": "Slow."}


def as_result(data):
    return {"content": [{"type": "text", "text": json.dumps(data)}]}


@pytest.mark.parametrize("data", [PARTIAL, EMPTY, {"entities": [], "relations": [], "note": "x"}])
@pytest.mark.parametrize("form", [dict, as_result, lambda data: {"structuredContent": data}])
def test_load_gives_the_records_alone(data, form):
    loaded = memkit.load(form(data))
    assert loaded.notes.empty and len(loaded.entities) == len(data["entities"])


def test_a_documents_own_note_is_kept():
    with pytest.warns(memkit.MemkitWarning):
        loaded = memkit.load({"entities": [entity("Mill")], "relations": [], "note": "Ask Ada"})
    assert "Ask Ada" in memkit.dumps(loaded)
