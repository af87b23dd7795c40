"""What the notebooks import: searches that suit the reader's memory, and the marking of exercises.

A wrong answer is told what is wrong with it, as found in the answer itself. The hint that follows
is a way to go on, and must suit every wrong answer, so it guesses no cause. The table of exercises
is at the end.
"""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from heapq import nlargest
from numbers import Real
from typing import Any, NamedTuple

import memkit
from memkit import tools
from memkit.errors import MemkitWarning, UsageError
from memkit.graph.graph import Graph, require_graph
from memkit.graph.records import EntityFact, Fact, ObservationFact, RelationFact
from memkit.graph.summary import hubs
from memkit.testing import FakeServer
from memkit.text.wording import arrow, count, listing, quoted, quoted_listing, shorten
from memkit.text.words import STOP_WORDS, whole_words

_CORRECT = "Correct."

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

_AUDIT = ("ledger", "Audited in June")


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
    if graph == memkit.example():
        return graph, _EXAMPLE_QUERY
    linked = (name for name in graph.relation_rows if name in graph.first_row)
    names = nlargest(_MOST_TRIED, linked, key=graph.degree)
    # A notebook would show the query, so it must contain no secret.
    results = {
        name: memkit.search(graph, name) for name in names if name and graph.mask(name) == name
    }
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
    return memkit.example(), _EXAMPLE_QUERY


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
    if graph == memkit.example():
        return graph, dict(_EXAMPLE_QUESTIONS)
    questions = list(_questions_about(require_graph(graph)).items())
    if not questions:
        print("This memory has no observation to ask about. The example stands in for it.")
        return memkit.example(), dict(_EXAMPLE_QUESTIONS)
    print(
        "These questions are made from your memory's own words, so they flatter a search by words. "
        "Write some of your own for a fair measure."
    )
    spread = questions[:: max(1, len(questions) // _MOST_QUESTIONS)]
    return graph, dict(spread[:_MOST_QUESTIONS])


def grade(exercise: str, answer: Any) -> None:
    """Print whether the answer to a notebook's exercise is right, and a hint if not.

    Parameters
    ----------
    exercise : str
        Its number, such as "1.2".
    answer : object
        What the exercise asks for.

    Examples
    --------
    >>> import memkit
    >>> memkit.course.grade("1.1", None)
    Not answered yet: replace None with your answer.
    """
    print(_verdict(exercise, answer))


def assert_correct(exercise: str, answer: Any) -> None:
    """Mark an answer as `grade` does, but raise if it is wrong, as nbgrader expects of a test.

    Parameters
    ----------
    exercise : str
        Its number, such as "1.2".
    answer : object
        What the exercise asks for.

    Raises
    ------
    AssertionError
        With the words that `grade` would print.

    Examples
    --------
    >>> import memkit
    >>> memkit.course.assert_correct("1.1", None)
    Traceback (most recent call last):
    AssertionError: Not answered yet: replace None with your answer.
    """
    # nbgrader gives no marks for a test that shows a warning.
    with warnings.catch_warnings(action="ignore", category=MemkitWarning):
        verdict = _verdict(exercise, answer)
    if verdict != _CORRECT:
        raise AssertionError(verdict)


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


def _verdict(exercise: str, answer: Any) -> str:
    if exercise not in EXERCISES:
        raise UsageError(f"There is no exercise {exercise!r}. There are {', '.join(EXERCISES)}.")
    wanted, mistake_in, hint = EXERCISES[exercise]
    if answer is None:
        return "Not answered yet: replace None with your answer."
    if not wanted.fits(answer):
        return f"Not yet. Give {wanted.description}; this is of type {type(answer).__name__}."
    try:
        mistake = mistake_in(answer)
    except Exception as error:  # the answer may be the reader's own function
        return f"Not yet: your answer raised {shorten(repr(error), 200)}."
    return f"Not yet. {mistake} {hint}" if mistake else _CORRECT


class _AnswerType(NamedTuple):
    """A type of answer. It is checked first, so that a frame or a list gets a plain message."""

    description: str
    fits: Callable[[Any], bool]


class _Exercise(NamedTuple):
    wanted: _AnswerType
    #: Says what is wrong with an answer, and gives "" for a right one.
    mistake_in: Callable[[Any], str]
    hint: str


def _is_list_of(answer: Any, is_item: Callable[[Any], bool]) -> bool:
    is_flat = isinstance(answer, Collection) and getattr(answer, "ndim", 1) == 1
    return is_flat and not isinstance(answer, str | Mapping) and all(map(is_item, answer))


_NUMBER = _AnswerType("one number", lambda answer: isinstance(answer, Real))
_TEXT = _AnswerType("one string", lambda answer: isinstance(answer, str))
_TEXTS = _AnswerType("a list of strings", lambda answer: _is_list_of(answer, _TEXT.fits))
_GRAPH = _AnswerType("a Graph, such as an outcome's .graph", lambda a: isinstance(a, Graph))
_FUNCTION = _AnswerType("a function, without calling it", callable)
_CALLS = _AnswerType(
    "a list of (tool, arguments) pairs",
    lambda answer: _is_list_of(answer, lambda c: isinstance(c, tuple | list) and len(c) == 2),
)


def _compare_values(answer: float | str, right: object) -> str:
    shown = quoted(answer) if isinstance(answer, str) else answer
    return "" if answer == right else f"It is not {shown}."


def _compare_lists(answer: Collection[str], right: Collection[str]) -> str:
    if extra := sorted(set(answer) - set(right)):
        return f"Your list should not have {quoted_listing(extra, 3)}."
    lacking = set(right) - set(answer)
    return f"Your list lacks {count(len(lacking), 'item')}." if lacking else ""


def _compare_graphs(graph: Graph, right: Graph) -> str:
    if not len(memkit.diff(graph, right)):
        return ""
    facts = set(right.facts())
    other = "The graph has the right facts, but a type or field changed, or a fact is repeated."
    return _compare_facts(graph, facts, facts) or other


def _compare_facts(graph: Graph, needed: set[Fact], allowed: set[Fact]) -> str:
    def described(facts: set[Fact]) -> str:
        in_order = sorted(facts, key=lambda fact: (fact.kind, fact))
        return listing([graph.mask(_describe(fact)) for fact in in_order], 2)

    facts = set(graph.facts())
    faults = [("lacks", needed - facts), ("should not have", facts - allowed)]
    return " ".join(f"The graph {verb} {described(some)}." for verb, some in faults if some)


def _describe(fact: Fact) -> str:
    if isinstance(fact, ObservationFact):
        return f"{quoted(fact.text)} in {quoted(fact.entity)}"
    if isinstance(fact, RelationFact):
        return f"the relation {arrow(fact.source, fact.relation_type, fact.target)}"
    return f"the entity {quoted(fact.name)}"


def _with(graph: Graph, name: str, text: str) -> Graph:
    return tools.add_observations(graph, [{"entityName": name, "contents": [text]}]).graph


def _busiest_entity(name: str) -> str:
    team = memkit.example()
    if name not in team.first_row:
        return f"No entity is named {quoted(name)}. Spelling is exact."
    if name != hubs(team)[0][0]:
        return f"{quoted(name)} has {count(team.degree(name), 'relation')}, and another has more."
    return ""


def _audited_ledger(graph: Graph) -> str:
    if not len(memkit.diff(graph, memkit.example())):
        return "That is `team`, unchanged."
    return _compare_graphs(graph, _with(memkit.example(), *_AUDIT))


def _query_for_checkout(query: str) -> str:
    if "sse" not in query.lower():
        return "The query does not contain SSE."
    hits = memkit.search(memkit.example(), query).hits
    return "" if hits == ["checkout-web"] else f"It hits {quoted_listing(hits, 3) or 'nothing'}."


def _status_setter(set_status: Callable[[FakeServer, str, str], object]) -> str:
    """Try it on several entities and values, so that no fixed text passes."""
    team = _with(memkit.example(), "ledger", "Status: Frozen")
    cases = [
        ("Partial refunds", "Open", "Done"),
        ("ledger", "Frozen", "In audit"),
        ("Partial refunds", "Open", "Open"),
    ]
    for name, old, new in cases:
        server = FakeServer(team)
        set_status(server, name, new)
        right = memkit.reword(team, name, f"Status: {old}", f"Status: {new}")
        if mistake := _compare_graphs(server.graph, right):
            return f'It was tried on "{name}", from "{old}" to "{new}". {mistake}'
    return ""


def _calls_that_differ(calls: Any) -> str:
    old, new = FakeServer(server="2026.1.26"), FakeServer(server="2026.8.31")
    failure = ""
    for tool, arguments in calls:
        one, other = old.call(tool, arguments), new.call(tool, arguments)
        if "result" not in one or one["result"].get("isError"):
            failure = failure or f"The call of {quoted(str(tool))} fails."
        elif one != other:
            return ""
    return failure or "Both releases give the same replies."


def _repaired_with_notifier(graph: Graph) -> str:
    damaged = memkit.example("damaged")
    observation = ObservationFact("notifier", "Sends email, SMS and push messages")
    needed: set[Fact] = {*damaged.facts(), EntityFact("notifier"), observation}
    if memkit.diff(graph, memkit.repair(graph)):
        return "The graph is not repaired."
    return _compare_facts(graph, needed, needed | set(memkit.repair(damaged).facts()))


def _only_tidepool_restored(graph: Graph) -> str:
    """The notebook's week ends with the people, Tidepool and two more entities deleted."""
    team = _with(memkit.example(), *_AUDIT)
    people = [entity.name for entity in team.entity_records if entity.entity_type == "person"]
    left = tools.delete_entities(team, [*people, "Booking Team", "booking-api"]).graph
    most = set(left.facts())
    optional: set[Fact] = {
        fact for fact in most if isinstance(fact, RelationFact) and "Tidepool" in fact.names
    }
    # The notebook shows how to restore this one.
    optional.add(ObservationFact("refund-worker", "A refund must reach the card within 5 days"))
    return _compare_facts(graph, most - optional, most)


def _question_about_ines(question: str) -> str:
    team = memkit.example()
    if re.search(r"\b(in[eê]s|carvalho)", question, re.IGNORECASE):
        return "The question has her name in it."
    if memkit.search(team, question).hits:
        return "The server's search finds something for it."
    first = memkit.rank(team, question).hits[:1]
    if first != ["Inês Carvalho"]:
        return f"Ranking puts {quoted(first[0])} first." if first else "Ranking finds nothing."
    return ""


def _smallest_budget(budget: float) -> str:
    def finds_the_answer(tokens: int) -> bool:
        found = memkit.rank(memkit.example(), "Why were cards charged twice?", budget=tokens)
        return "ADR-007 Idempotency keys" in found.hits

    smallest = next(tokens for tokens in range(50, 1001, 50) if finds_the_answer(tokens))
    if budget % 50:
        return "That is not one of 50, 100, 150 and so on."
    if budget < smallest:
        return "That budget is too small to find it."
    return "A smaller budget finds it too." if budget > smallest else ""


def _memory_as_meant(graph: Graph) -> str:
    texts = ["Likes green tea", "Lives in Porto"]
    ada = {"name": "Ada", "entityType": "person", "observations": texts}
    mill = {"name": "Mill", "entityType": "place", "observations": ["Grinds rye"]}
    bakery = {"name": "Bakery", "entityType": "place", "observations": ["Opens at six"]}
    owns = {"from": "Ada", "to": "Mill", "relationType": "owns"}
    entities = [ada, mill, bakery]
    return _compare_graphs(graph, memkit.load({"entities": entities, "relations": [owns]}))


#: By number. Each is a cell tagged `exercise` in a notebook, above its folded solution.
EXERCISES = {
    "1.1": _Exercise(
        _NUMBER,
        lambda number: _compare_values(number, memkit.example().type_counts["service"]),
        "`value_counts` works on the column `entity_type` of `team.entities` too.",
    ),
    "1.2": _Exercise(
        _TEXT, _busiest_entity, "`team.to_networkx().degree` has each name's number of relations."
    ),
    "2.1": _Exercise(
        _GRAPH,
        _audited_ledger,
        "`tools.add_observations` adds to an entity that exists, and its outcome has the `.graph`.",
    ),
    "2.2": _Exercise(
        _NUMBER,
        lambda number: _compare_values(number, memkit.example().degree("payment-gateway")),
        "Compare `len(team.relations)` before and after `tools.delete_entities`.",
    ),
    "3.1": _Exercise(
        _TEXTS,
        lambda ids: _compare_lists(ids, ["missing-relation-target"]),
        "Take the `id` of each row of that report's `.checks` whose `outcome` is not 'pass'.",
    ),
    "3.2": _Exercise(
        _TEXT,
        lambda version: _compare_values(version, "2026.7.4"),
        "Go through `reports` in order, and look at `matches_record` for that check.",
    ),
    "4.1": _Exercise(
        _TEXTS,
        lambda names: _compare_lists(names, memkit.search(memkit.example(), "Kafka").outside),
        "The result's relations name them, but they are not among its `.hits`.",
    ),
    "4.2": _Exercise(_TEXT, _query_for_checkout, "`memkit.explain` suggests other queries."),
    "5.1": _Exercise(
        _FUNCTION,
        _status_setter,
        "One way is to read the entity, delete its old status, and then add the new one.",
    ),
    "5.2": _Exercise(
        _CALLS, _calls_that_differ, "They differ on a relation that has a hit at only one end."
    ),
    "6.1": _Exercise(
        _NUMBER,
        lambda line: _compare_values(
            line, next(note.line for note in memkit.example("damaged").note_records if note.unread)
        ),
        "Look for the `code` 'damaged-line' in `memkit.check(damaged)`.",
    ),
    "6.2": _Exercise(
        _GRAPH,
        _repaired_with_notifier,
        "Create notifier with `tools.create_entities` in `memkit.repair(damaged)`.",
    ),
    "7.1": _Exercise(
        _TEXT,
        lambda subject: _compare_values(subject, "Note the audit"),
        "Find the row of `past.blame()` with that `text`, and read its `subject`.",
    ),
    "7.2": _Exercise(
        _GRAPH,
        _only_tidepool_restored,
        "`past.restore` puts back just those rows of `past.lost()` that you give it.",
    ),
    "8.1": _Exercise(
        _TEXT, _question_about_ines, "Ask a whole question in the words of one of her observations."
    ),
    "8.2": _Exercise(
        _NUMBER, _smallest_budget, "Try each `budget` in `memkit.rank`, and look at `.hits`."
    ),
    "9.1": _Exercise(
        _TEXTS,
        lambda queries: _compare_lists(queries, ["Where does Ada live?", "likes tea"]),
        "They are in the column `query` of `replay.misses`.",
    ),
    "9.2": _Exercise(
        _GRAPH,
        _memory_as_meant,
        "`replay.graph` is what was stored, and `replay.unstored` is what was dropped.",
    ),
    "10.1": _Exercise(
        _NUMBER,
        lambda number: _compare_values(
            number, memkit.timeline(memkit.example("changing")).learned.isna().sum()
        ),
        "Count the rows of `memkit.timeline(farm)` whose `basis` is 'none'.",
    ),
    "10.2": _Exercise(
        _TEXT,
        lambda text: _compare_values(
            text, memkit.example("changing").observations_of("Offline mode")[0]
        ),
        "Give `memkit.related` the problem's whole line, and copy the later one in full.",
    ),
    "11.1": _Exercise(
        _TEXTS,
        lambda names: _compare_lists(names, ["allergies", "orders", "ovens"]),
        "Take the `entity` of each row of `memkit.costs(mended)` whose `loaded` is 'on demand'.",
    ),
    "11.2": _Exercise(
        _TEXT,
        lambda text: _compare_values(text, "Never open the steam valve"),
        "It is in the column `text` of `past.lost()`.",
    ),
}
