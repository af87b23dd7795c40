"""Choosing searches of the reader's own memory that show what the course is explaining."""

from collections import Counter
from heapq import nlargest

from memkit.files.loading import example
from memkit.graph.graph import Graph, require_graph
from memkit.retrieval.subgraph import search
from memkit.text.words import STOP_WORDS, whole_words

_EXAMPLE_QUERY = "idempotency"
_EXAMPLE_QUESTIONS = {
    "Why were cards charged twice?": "INC-31 Double charges",
    "How soon must a refund reach the card?": "refund-worker",
    "How long is a seat held?": "booking-api",
    "Which service sends SMS?": "notifier",
    "Who enjoys hot drinks?": "Inês Carvalho",
    "Who is vegetarian?": None,
}
_MOST_TRIED = 100
_MOST_QUESTIONS = 6
# A picture of about this many hits, and as many names outside them, is easy to read.
_HANDFUL = 5


def open_query(graph: Graph) -> tuple[Graph, str]:
    """Find a query whose result has relations that lead out of it.

    If the memory has no such query, this says so, and the example stands in for it.

    Parameters
    ----------
    graph : Graph
        The memory.

    Returns
    -------
    tuple of Graph and str
        The memory to search, and the query.

    Examples
    --------
    >>> import memkit
    >>> memory, query = memkit.course.open_query(memkit.example("fixture"))
    >>> len(memkit.search(memory, query).outside)
    1
    """
    require_graph(graph)
    if graph == example():
        return graph, _EXAMPLE_QUERY
    linked = (name for name in graph.relation_rows if name in graph.first_row)
    names = nlargest(_MOST_TRIED, linked, key=graph.degree)
    # A notebook would show the query, so it must contain no secret.
    results = {name: search(graph, name) for name in names if name and graph.mask(name) == name}
    awkwardness = {
        name: (not r.outside, abs(len(r.hits) - _HANDFUL) + 2 * abs(len(r.outside) - _HANDFUL))
        for name, r in results.items()
        if r.outside or r.missing
    }
    if awkwardness:
        return graph, min(awkwardness, key=awkwardness.__getitem__)
    reason = (
        "no name in it finds a relation that leads out" if names else "no entity has a relation"
    )
    print(f"This memory cannot show an open result: {reason}. The example stands in for it.")
    return example(), _EXAMPLE_QUERY


def sample_questions(graph: Graph) -> tuple[Graph, dict[str, str | None]]:
    """Give a few questions about a memory, each with the entity that holds its answer.

    The example has written ones. For another memory they are made from the words of its
    observations, which favours a search by words, and this says so. If no observation will do, this
    says that, and the example stands in.

    Parameters
    ----------
    graph : Graph
        The memory.

    Returns
    -------
    tuple of Graph and dict
        The memory to search, and questions for `memkit.recall`.

    Examples
    --------
    >>> import memkit
    >>> memory, questions = memkit.course.sample_questions(memkit.example())
    >>> questions["Which service sends SMS?"]
    'notifier'
    """
    if graph == example():
        return graph, dict(_EXAMPLE_QUESTIONS)
    questions = list(_questions_about(require_graph(graph)).items())
    if not questions:
        print("This memory has no observation to ask about. The example stands in for it.")
        return example(), dict(_EXAMPLE_QUESTIONS)
    print(
        "These questions are made from your memory's own words, so they flatter a search by words. "
        "Write some of your own for a fair measure."
    )
    spread = questions[:: max(1, len(questions) // _MOST_QUESTIONS)]
    return graph, dict(spread[:_MOST_QUESTIONS])


def _questions_about(graph: Graph) -> dict[str, str]:
    """Ask about each entity by its rarest pair of words, so that few others would answer too."""
    texts = (text for entity in graph.entity_records for text in entity.observations)
    uses = Counter(word for text in texts for word in set(whole_words(text.lower())))
    questions = {}
    for entity in graph.entity_records:
        pairs = []
        for text in entity.observations:
            words = [word for word in dict.fromkeys(whole_words(text)) if _is_telling(word)]
            # A notebook would show the question and the name, so they must contain no secret.
            if len(words) > 1 and all(graph.mask(part) == part for part in (entity.name, text)):
                pairs.append(nlargest(2, words, key=lambda w: (-uses[w.lower()], len(w))))
        if pairs:
            first, second = min(pairs, key=lambda pair: sum(uses[w.lower()] for w in pair))
            questions[f"What about {first} and {second}?"] = entity.name
    return {question: name for question, name in questions.items() if name.strip()}


def _is_telling(word: str) -> bool:
    return len(word) > 1 and not word.isdigit() and word.lower() not in STOP_WORDS
