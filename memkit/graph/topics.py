"""`topics`: what a memory is about.

A third of real entities have no relation, so relations alone cannot group them. Each entity is
therefore also linked to the few whose text is most like its own, by TF-IDF. Louvain's method finds
the communities of that network, and the smallest are folded into their nearest until few are left.

A topic is named with phrases of the memory itself. A phrase scores by the share of the topic's
entities that have it, times the share of all entities with it that are in this topic. Longer
phrases get a bonus, since they are rarer and say more. A second joins the best one if it speaks for
other entities. Where even the best covers few, the name of the topic's hub leads.
"""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from heapq import nlargest
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
from scipy import sparse

from memkit.graph.graph import Graph, require_graph
from memkit.graph.source import INDEX_TYPE
from memkit.graph.summary import topics_of
from memkit.progress import as_one_task, with_progress
from memkit.text.phrases import Phrase, Phrases
from memkit.text.secrets import MASKS
from memkit.text.tfidf import tfidf, unit_rows
from memkit.text.wording import shorten
from memkit.text.words import languages_of, terms_of, whole_words, words_in

if TYPE_CHECKING:
    import pandas as pd


def topics(graph: Graph) -> pd.DataFrame:
    """Group the entities into at most 20 topics, by their relations and their text.

    It needs no model, and the same graph always gives the same topics.

    Parameters
    ----------
    graph : Graph
        The memory.

    Returns
    -------
    pandas.DataFrame
        Columns entity and topic, with a row for each name in the file's order. A topic's label is a
        few words that its entities share. Entities that fit none have the topic "other".

    Examples
    --------
    >>> import memkit
    >>> topic = memkit.topics(memkit.example()).set_index("entity").topic
    >>> topic["ledger"] == topic["ledger-db"]
    True
    """
    from memkit.graph.tables import TEXT, findings_frame, from_rows

    frame = from_rows(topics_of(require_graph(graph)).items(), entity=TEXT, topic=TEXT)
    return findings_frame(frame, graph.mask)


_MOST_TOPICS = 20
# A word in a name or a type says more about an entity than one in an observation.
_NAME_WEIGHT, _TYPE_WEIGHT = 3.0, 2.0
_NEIGHBOURS, _LEAST_SIMILARITY = 5, 0.05
# In a larger memory, only this many are clustered, and each of the rest joins the nearest topic.
_MOST_CLUSTERED = 1500
# The start of an entity's observations is enough to tell what it is about.
_MOST_CHARACTERS = 3000

Matrix = Any  # a sparse array, with a row for each entity


@as_one_task()
def topic_of_each(graph: Graph) -> dict[str, str]:
    """Map each entity's name, in the file's order, to the label of its topic."""
    names = list(graph.first_row)
    if not names:
        return {}
    # An index has a line and a link for everything, which would gather strays into one topic.
    counted = sparse.diags_array([float(graph.type_of(name) != INDEX_TYPE) for name in names])
    vectors = counted @ _vectors(graph.masked)
    links = counted @ _relation_weights(graph) @ counted
    groups = _merge_small(_communities(vectors, links), vectors, links)
    return _labelled(names, groups, graph.masked)


def relabelled(topics: dict[str, str], masked: Graph) -> dict[str, str]:
    """Label the same topics from a copy of their memory in which more is masked.

    Grouping that copy afresh could give other topics, even if only one word differs.
    """
    groups = defaultdict(list)
    for row, label in enumerate(topics.values()):
        if label != UNRELATED:
            groups[label].append(row)
    return _labelled(list(topics), list(groups.values()), masked)


def _labelled(names: list[str], groups: list[list[int]], masked: Graph) -> dict[str, str]:
    groups, shown = sorted(map(sorted, groups)), list(masked.first_row)
    labels = labels_of([[shown[row] for row in rows] for rows in groups], masked)
    topic_at = {row: label for rows, label in zip(groups, labels, strict=True) for row in rows}
    return {name: topic_at.get(row, UNRELATED) for row, name in enumerate(names)}


def _vectors(graph: Graph) -> Matrix:
    """Return TF-IDF rows of unit length. Terms of a single entity are left out."""
    rows = []
    for name in with_progress(graph.first_row, "Finding topics"):
        text = _terms("\n".join(graph.observations_of(name))[:_MOST_CHARACTERS])
        weights = Counter({term: 1 + math.log(times) for term, times in text.items()})
        in_type = dict.fromkeys(_terms(graph.type_of(name) or ""), _TYPE_WEIGHT)
        weights.update(in_type | dict.fromkeys(_terms(name), _NAME_WEIGHT))
        rows.append(weights)
    return tfidf(rows, least_documents=2)


def _terms(text: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for word, times in Counter(words_in(MASKS.sub("", text))).items():
        # A number or a lone letter tells entities apart, and does not say what they are about.
        if not word.isdigit() and (len(word) > 1 or not word.isascii()):
            for term in terms_of(word):
                counts[term] += times
    return counts


def _relation_weights(graph: Graph) -> Matrix:
    """A relation to a hub says little, because the hub is related to everything."""
    row_of = {name: row for row, name in enumerate(graph.first_row)}
    pairs = dict.fromkeys(
        (r.source, r.target) for r in graph.relation_records if r.source != r.target
    )
    cells = [
        (row_of[a], row_of[b], min(1, 2 / math.sqrt(graph.degree(a) * graph.degree(b))))
        for a, b in pairs
        if a in row_of and b in row_of
    ]
    weights = _matrix(cells, (len(row_of), len(row_of)))
    return weights + weights.T


def _communities(vectors: Matrix, links: Matrix) -> list[list[int]]:
    size = vectors.shape[0]
    chosen = np.sort(np.argsort(-np.diff(links.indptr), kind="stable")[:_MOST_CLUSTERED])
    similarity = (vectors[chosen] @ vectors[chosen].T).toarray()
    np.fill_diagonal(similarity, 0)
    nearest = np.argsort(-similarity, axis=1, kind="stable")[:, :_NEIGHBOURS]
    network = nx.from_scipy_sparse_array(links[chosen][:, chosen])
    for row, others in enumerate(nearest.tolist()):
        for other in others:
            if similarity[row, other] > _LEAST_SIMILARITY:
                earlier = network.get_edge_data(row, other, {"weight": 0})["weight"]
                network.add_edge(row, other, weight=earlier + similarity[row, other] / 2)
    found = nx.community.louvain_communities(network, seed=0)
    groups = sorted(sorted(chosen[list(group)].tolist()) for group in found)
    if size > len(chosen):
        groups = sorted(groups, key=len, reverse=True)[:_MOST_TOPICS]
        rest = np.setdiff1d(np.arange(size), np.concatenate(groups))
        _add_to_nearest([[row] for row in rest.tolist()], groups, vectors, links)
    return groups


def _merge_small(groups: list[list[int]], vectors: Matrix, links: Matrix) -> list[list[int]]:
    """Fold the smallest group into its nearest while it is tiny or there are too many."""
    size = vectors.shape[0]
    most = min(_MOST_TOPICS - 1, max(3, round(math.sqrt(size))))
    smallest_kept = 3 if size >= 20 else min(2, size)
    groups = sorted(groups, key=len, reverse=True)
    # Each entity that stands alone is placed in one step, since there may be thousands.
    alone = [group for group in groups if len(group) == 1 < smallest_kept]
    groups = groups[: len(groups) - len(alone)]
    if groups and alone:
        _add_to_nearest(alone, groups, vectors, links)
    while len(groups) > 1 and (len(groups) > most or len(groups[-1]) < smallest_kept):
        smallest = groups.pop()
        _add_to_nearest([smallest], groups, vectors, links)
        groups.sort(key=len, reverse=True)
    return groups


def _add_to_nearest(
    movers: list[list[int]], groups: list[list[int]], vectors: Matrix, links: Matrix
) -> None:
    """Add each mover's rows to the group nearest by text and relations, if any is near at all."""
    own, theirs = (_membership(each, vectors.shape[0]) for each in (movers, groups))
    by_text = unit_rows(own @ vectors) @ unit_rows(theirs @ vectors).T
    by_relations = (own @ links @ theirs.T).toarray() / [[len(mover)] for mover in movers]
    for mover, scores in zip(movers, by_text.toarray() + by_relations, strict=True):
        if scores.max() > 0:
            groups[scores.argmax()] += mover


def _membership(groups: list[list[int]], size: int) -> Matrix:
    cells = [(index, row, 1.0) for index, rows in enumerate(groups) for row in rows]
    return _matrix(cells, (len(groups), size))


def _matrix(cells: list[tuple[int, int, float]], shape: tuple[int, int]) -> Matrix:
    rows, columns, values = np.array(cells, dtype=float).reshape(-1, 3).T
    return sparse.coo_array((values, (rows.astype(int), columns.astype(int))), shape).tocsr()


UNRELATED = "other"

# How much a phrase says about an entity, by where it stands.
_IN_NAME, _IN_TYPE, _IN_TEXT = 1.0, 0.5, 0.3
_LONGEST_LABEL = 40
# A score is multiplied by the number of words to this power.
_LENGTH_BONUS = 0.7
# A second phrase must score this share of the first one's score.
_LEAST_SHARE = 0.4
# A phrase or a hub speaks for a topic if it covers this share of the entities.
_LEAST_COVERED = 1 / 3
# A sample of a large topic, and the start of each entity's text, are enough to name it.
_MOST_READ, _CHARACTERS_FOR_LABELS = 50, 1000

#: The weight of each phrase that an entity has.
Weights = dict[Phrase, float]


def labels_of(groups: Sequence[Sequence[str]], masked: Graph) -> list[str]:
    """Give each group of names a label of its own."""
    samples = [names[:: math.ceil(len(names) / _MOST_READ)] for names in groups]
    phrases = Phrases(_languages([name for names in samples for name in names], masked))
    topics = [
        [_weights(name, masked, phrases) for name in names]
        for names in with_progress(samples, "Naming topics")
    ]
    everywhere = _summed([weights for topic in topics for weights in topic])
    labels: list[str] = []
    for names, topic in zip(groups, with_progress(topics, "Choosing labels"), strict=True):
        parts = _label(topic, everywhere, phrases, _hub(names, masked))
        label = ", ".join(parts) or shorten(max(names, key=masked.degree), _LONGEST_LABEL)
        while label.casefold() in map(str.casefold, (*labels, UNRELATED)):
            label = f"{label} ({len(labels) + 1})"
        labels.append(label)
    return labels


def _languages(names: list[str], masked: Graph) -> list[str]:
    """List the languages, other than English, of a tenth of the entities or more."""
    firsts = (text for name in names for text in masked.observations_of(name)[:1])
    found = Counter(each for text in firsts for each in languages_of(whole_words(text[:200])))
    return [language for language, number in found.items() if number >= len(names) / 10]


def _weights(name: str, masked: Graph, phrases: Phrases) -> Weights:
    def read(text: str) -> set[Phrase]:
        # The cut may fall inside a word, so it moves back to a space.
        if len(text) > _CHARACTERS_FOR_LABELS:
            text = re.sub(r"[!-~]+$", "", text[:_CHARACTERS_FOR_LABELS])
        return phrases.read(MASKS.sub("\n", text))

    weights = dict.fromkeys(read("\n".join(masked.observations_of(name))), _IN_TEXT)
    weights |= dict.fromkeys(read(masked.type_of(name) or ""), _IN_TYPE)
    return weights | dict.fromkeys(read(name), _IN_NAME)


def _summed(entities: list[Weights]) -> Weights:
    sums: defaultdict[Phrase, float] = defaultdict(float)
    for weights in entities:
        for phrase, weight in weights.items():
            sums[phrase] += weight
    return sums


def _label(
    topic: list[Weights], everywhere: Weights, phrases: Phrases, hub: str | None
) -> list[str]:
    """Choose the one or two parts of a label. `hub` is the name that the topic gathers around."""
    here, holders = _summed(topic), Counter(phrase for weights in topic for phrase in weights)
    # A lone word is vague, unless two names have it or most of the text does.
    least_for_a_word = min(_IN_TEXT * len(topic), 2 * _IN_NAME)
    forms = {
        phrase: form
        for phrase in sorted(phrase for phrase in here if holders[phrase] > 1)
        if phrases.words[phrase] > 1 or here[phrase] >= least_for_a_word
        if (form := phrases.written(phrase)) and len(form) <= _LONGEST_LABEL
    }

    def score(phrase: Phrase, entities: Weights) -> float:
        bonus: float = phrases.words[phrase] ** _LENGTH_BONUS
        return entities[phrase] * here[phrase] / everywhere[phrase] * bonus

    if not forms:
        return [hub] if hub else []
    first = max(forms, key=lambda phrase: score(phrase, here))
    text = forms[first]
    if hub and here[first] < _LEAST_COVERED * len(topic):
        if _overlap(hub, text):
            return [hub]
        if _fit(hub, text):
            return [hub, text]
    # For the second phrase, an entity counts only as far as the first does not speak for it.
    rest = _summed([{p: w * (1 - each.get(first, 0)) for p, w in each.items()} for each in topic])
    strong = (p for p in forms if score(p, rest) >= _LEAST_SHARE * score(first, here))
    others = [p for p in strong if _fit(text, forms[p]) and not _overlap(text, forms[p])]
    return [text, *(forms[p] for p in nlargest(1, others, lambda p: score(p, rest)))]


def _fit(first: str, second: str) -> bool:
    return len(f"{first}, {second}") <= _LONGEST_LABEL


def _overlap(first: str, second: str) -> bool:
    one, other = ({t for word in words_in(s) for t in terms_of(word)} for s in (first, second))
    return not one.isdisjoint(other)


def _hub(names: Sequence[str], masked: Graph) -> str | None:
    """Find the entity that is related to the most of these, if it is to a good part of them."""
    inside = set(names)
    relations = masked.relations_touching(names)
    pairs = {frozenset((r.source, r.target)) for r in relations if r.source != r.target}
    neighbours = Counter(name for pair in pairs if pair <= inside for name in pair)
    hub = max(names, key=neighbours.__getitem__)
    is_central = neighbours[hub] >= max(2, _LEAST_COVERED * len(names))
    return hub if is_central and shorten(hub, _LONGEST_LABEL) == hub else None
