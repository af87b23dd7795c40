from __future__ import annotations

import math
from collections import Counter, defaultdict
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse

from memkit.graph.graph import Graph
from memkit.graph.places import INDEX_TYPE
from memkit.graph.topic_labels import UNRELATED, labels_of
from memkit.text.masking import MASKS
from memkit.text.terms import terms_of, words_in

_MOST_TOPICS = 20
# A word in a name or a type says more about an entity than one in an observation.
_NAME_WEIGHT, _TYPE_WEIGHT = 3.0, 2.0
_NEIGHBOURS, _LEAST_SIMILARITY = 5, 0.05
# In a larger memory, only this many are clustered, and each of the rest joins the nearest topic.
_MOST_CLUSTERED = 1500
# The start of an entity's observations is enough to tell what it is about.
_MOST_CHARACTERS = 3000

Matrix = Any  # a sparse array, with a row for each entity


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
    for name in graph.first_row:
        text = _terms("\n".join(graph.observations_of(name))[:_MOST_CHARACTERS])
        weights = Counter({term: 1 + math.log(times) for term, times in text.items()})
        in_type = dict.fromkeys(_terms(graph.type_of(name) or ""), _TYPE_WEIGHT)
        weights.update(in_type | dict.fromkeys(_terms(name), _NAME_WEIGHT))
        rows.append(weights)
    frequency = Counter(term for row in rows for term in row)
    columns = {term: i for i, term in enumerate(t for t in frequency if frequency[t] > 1)}
    cells = [
        (i, columns[term], weight * math.log((len(rows) + 1) / frequency[term]))
        for i, row in enumerate(rows)
        for term, weight in row.items()
        if term in columns
    ]
    return _unit_rows(_matrix(cells, (len(rows), len(columns) + 1)))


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
    by_text = _unit_rows(own @ vectors) @ _unit_rows(theirs @ vectors).T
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


def _unit_rows(matrix: Matrix) -> Matrix:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    return sparse.diags_array(1 / np.maximum(lengths, 1e-12)) @ matrix
