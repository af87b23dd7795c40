"""What the explorer's tests share, in notebooks and in the exported page."""

import re
from collections import Counter
from pathlib import Path

from support import MARKUP, entity, graph, relation

import memkit
from memkit.text.words import STOP_WORDS

ODD = MARKUP + "</script>"
G = memkit.combine(
    memkit.example(),
    graph(
        entity(ODD, MARKUP, f"A refund costs $5 to $10 {MARKUP}", "\ud83d", at=1.0),
        relation(ODD, MARKUP, "ledger"),
    ),
)
CLUTTER = graph(
    *(entity(f"{MARKUP} {n}", "t", "Likes tea", "Likes tea.") for n in range(11)),
    entity("Task List", "t", "Sorted", "Shared"),
    entity("task_list", "t", "Paged"),
)
_LEGIBILITY = Path(__file__).with_name("legibility.js").read_text(encoding="utf-8")


def legibility(view):
    return view.evaluate(_LEGIBILITY)


def assert_legible(view, result=None):
    """Every node of the result is in view, none covers another, and 95% of relations show."""
    status, seen = view.locator(".mk-status").inner_text(), legibility(view)
    nodes, relations = (
        sum(map(int, re.findall(rf"(\d+) (?:{roles})", status)))
        for roles in ("returned|outside|missing", "inside|boundary|hidden")
    )
    if result is not None:
        # The copies of a relation share a line.
        triples = [r.triple() for r in result.selection.relations]
        relations -= len(triples) - len(set(triples))
    if seen["folds"]:
        nodes, relations = nodes - sum(seen["folds"]) + len(seen["folds"]), tangle(view)["lines"]
    assert (seen["nodes"], seen["covered"], seen["cut"]) == (nodes, 0, 0), (status, seen)
    assert seen["relations"] >= 0.95 * relations and seen["named"] == nodes, (status, seen)


def tangle(view):
    """Count the lines drawn and those behind a third node, and list unnamed hits and like names."""
    return view.evaluate(Path(__file__).with_name("tangle.js").read_text(encoding="utf-8"))


def common_words(memory, number=7):
    words = re.findall(r"[^\W\d_]{4,}", " ".join(memory.observations.text).lower())
    uses = Counter(word for word in words if word not in STOP_WORDS)
    return [word for word, _ in uses.most_common(number)]


def statuses_after_typing(page, query):
    """Type faster than any answer can come. Gives the first statuses that are drawn."""
    return page.locator(".mk-view").evaluate(
        """(view, query) => new Promise((done) => {
            const report = (changes) => done(changes.map((change) => change.addedNodes[0].data));
            const status = view.querySelector(".mk-status");
            new MutationObserver(report).observe(status, { childList: true });
            const box = view.querySelector("input");
            for (let length = 1; length <= query.length; length++) {
                box.value = query.slice(0, length);
                box.dispatchEvent(new Event("input"));
            }
        })""",
        query,
    )


def hard_queries(memory, limits=(60, 30, 12)):
    """For each limit, the word of a name whose result has the most nodes within it."""
    words = Counter(re.findall(r"[^\W_]{3,}", " ".join(memory.entities.name).lower()))
    results = {word: memkit.search(memory, word) for word, _ in words.most_common(60)}
    sizes = {word: len(r.hits + r.outside + r.missing) for word, r in results.items()}
    within = ([word for word in sizes if sizes[word] <= limit] for limit in limits)
    return list(dict.fromkeys(max(some, key=sizes.get) for some in within if some))
