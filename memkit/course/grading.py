"""Marking the course's exercises. `EXERCISES` has each one's type of answer, test and hint."""

import re
from collections.abc import Callable, Collection, Mapping
from numbers import Real
from typing import Any, NamedTuple

import memkit
from memkit import tools
from memkit.errors import UsageError
from memkit.graph.contents import Contents
from memkit.graph.facts import EntityFact, Fact, ObservationFact, RelationFact
from memkit.graph.graph import contents_of
from memkit.graph.summary import hubs
from memkit.testing import FakeServer
from memkit.text.wording import shorten


class _Wanted(NamedTuple):
    """A type of answer. It is checked first, so that a frame or a list gets a plain hint."""

    description: str
    fits: Callable[[Any], bool]


class _Exercise(NamedTuple):
    wanted: _Wanted
    is_right: Callable[[Any], bool]
    hint: str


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
    if exercise not in EXERCISES:
        raise UsageError(f"There is no exercise {exercise!r}. There are {', '.join(EXERCISES)}.")
    wanted, is_right, hint = EXERCISES[exercise]
    if answer is None:
        print("Not answered yet: replace None with your answer.")
    elif not wanted.fits(answer):
        print(
            f"Not yet. Give {wanted.description}; this is of type {type(answer).__name__}. {hint}"
        )
    else:
        try:
            print("Correct." if is_right(answer) else f"Not yet. {hint}")
        except Exception as error:  # the answer may be the reader's own function
            print(f"Not yet: your answer raised {shorten(repr(error), 200)}. {hint}")


def _is_list_of(answer: Any, is_item: Callable[[Any], bool]) -> bool:
    is_flat = isinstance(answer, Collection) and getattr(answer, "ndim", 1) == 1
    return is_flat and not isinstance(answer, str | Mapping) and all(map(is_item, answer))


_NUMBER = _Wanted("one number", lambda answer: isinstance(answer, Real))
_TEXT = _Wanted("one string", lambda answer: isinstance(answer, str))
_TEXTS = _Wanted("a list of strings", lambda answer: _is_list_of(answer, _TEXT.fits))
_GRAPH = _Wanted("a Graph, such as an outcome's .graph", lambda a: isinstance(a, memkit.Graph))
_FUNCTION = _Wanted("a function, without calling it", callable)
_CALLS = _Wanted(
    "a list of (tool, arguments) pairs",
    lambda answer: _is_list_of(answer, lambda c: isinstance(c, tuple | list) and len(c) == 2),
)

_AUDIT = ("ledger", "Audited in June")


def _contents(example: str = "team") -> Contents:
    return contents_of(memkit.example(example))


def _facts(graph: memkit.Graph) -> set[Fact]:
    return set(contents_of(graph).facts())


def _with(graph: memkit.Graph, name: str, text: str) -> memkit.Graph:
    return tools.add_observations(graph, [{"entityName": name, "contents": [text]}]).graph


def _finds_only_checkout(query: str) -> bool:
    return "sse" in query.lower() and memkit.search(memkit.example(), query).hits == [
        "checkout-web"
    ]


def _replaces_status(set_status: Callable[[FakeServer, str, str], object]) -> bool:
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
        if memkit.diff(server.graph, memkit.reword(team, name, f"Status: {old}", f"Status: {new}")):
            return False
    return True


def _tells_releases_apart(calls: Any) -> bool:
    old, new = FakeServer(server="2026.1.26"), FakeServer(server="2026.8.31")
    replies = ((old.call(*call), new.call(*call)) for call in calls)
    return any(one != other and not one["result"].get("isError") for one, other in replies)


def _is_repaired_and_complete(graph: memkit.Graph) -> bool:
    damaged = memkit.example("damaged")
    observation = ObservationFact("notifier", "Sends email, SMS and push messages")
    needed = _facts(damaged) | {EntityFact("notifier"), observation}
    is_repaired = not memkit.diff(graph, memkit.repair(graph, placeholders=False))
    return is_repaired and needed <= _facts(graph) <= needed | _facts(memkit.repair(damaged))


def _restores_only_tidepool(graph: memkit.Graph) -> bool:
    """The notebook's week ends with the people, Tidepool and two more entities deleted."""
    team = _with(memkit.example(), *_AUDIT)
    people = [entity.name for entity in _contents().entities if entity.entity_type == "person"]
    most = _facts(tools.delete_entities(team, [*people, "Booking Team", "booking-api"]).graph)
    optional: set[Fact] = {
        fact for fact in most if isinstance(fact, RelationFact) and "Tidepool" in fact.names
    }
    # The notebook shows how to restore this one.
    optional.add(ObservationFact("refund-worker", "A refund must reach the card within 5 days"))
    return most - optional <= _facts(graph) <= most


def _only_ranking_finds_ines(question: str) -> bool:
    team, name = memkit.example(), "Inês Carvalho"
    is_fair = not re.search(r"\b(in[eê]s|carvalho)", question, re.IGNORECASE)
    is_first = memkit.rank(team, question).hits[:1] == [name]
    return is_fair and is_first and not memkit.search(team, question).hits


def _is_smallest_budget(budget: float) -> bool:
    def finds_the_answer(tokens: int) -> bool:
        found = memkit.rank(memkit.example(), "Why were cards charged twice?", budget=tokens)
        return "INC-31 Double charges" in found.hits

    return budget == next(tokens for tokens in range(50, 1001, 50) if finds_the_answer(tokens))


def _is_rebuilt(graph: memkit.Graph) -> bool:
    texts = ["Likes green tea", "Lives in Porto"]
    ada = {"name": "Ada", "entityType": "person", "observations": texts}
    mill = {"name": "Mill", "entityType": "place", "observations": ["Grinds rye"]}
    owns = {"from": "Ada", "to": "Mill", "relationType": "owns"}
    return not memkit.diff(graph, memkit.load({"entities": [ada, mill], "relations": [owns]}))


EXERCISES = {
    "1.1": _Exercise(
        _NUMBER,
        lambda number: number == _contents().type_counts["service"],
        "Count the rows of team.entities whose entity_type is 'service'.",
    ),
    "1.2": _Exercise(
        _TEXT,
        lambda name: name == hubs(_contents())[0][0],
        "team.to_networkx().degree gives each name's number of relations.",
    ),
    "2.1": _Exercise(
        _GRAPH,
        lambda graph: not memkit.diff(graph, _with(memkit.example(), *_AUDIT)),
        "create_entities skips a name that exists. memkit.diff(team, answer) shows your changes.",
    ),
    "2.2": _Exercise(
        _NUMBER,
        lambda number: number == _contents().degree("payment-gateway"),
        "Compare len(team.relations) before and after tools.delete_entities.",
    ),
    "3.1": _Exercise(
        _TEXTS,
        lambda ids: list(ids) == ["missing-relation-target"],
        "Take the ids of the rows of .checks whose outcome is not 'pass'.",
    ),
    "3.2": _Exercise(
        _TEXT,
        lambda version: version == "2026.7.4",
        "Look at matches_record for 'search-observation' in each report.",
    ),
    "4.1": _Exercise(
        _TEXTS,
        lambda names: set(names) == set(memkit.search(memkit.example(), "Kafka").outside),
        "They are named by the result's relations, but are not hits.",
    ),
    "4.2": _Exercise(
        _TEXT,
        _finds_only_checkout,
        "It must contain SSE and hit only checkout-web. Ask memkit.explain.",
    ),
    "5.1": _Exercise(
        _FUNCTION,
        _replaces_status,
        "Read the entity, delete its old status, then add the new one. It must work for any name.",
    ),
    "5.2": _Exercise(
        _CALLS, _tells_releases_apart, "Link two entities, then open only one of them."
    ),
    "6.1": _Exercise(
        _NUMBER,
        lambda line: any(note.unread and note.line == line for note in _contents("damaged").notes),
        "Look for the code 'damaged-line' in memkit.check.",
    ),
    "6.2": _Exercise(
        _GRAPH,
        _is_repaired_and_complete,
        "Repair `damaged` first. notifier is then a placeholder: use add_observations.",
    ),
    "7.1": _Exercise(
        _TEXT,
        lambda subject: subject == "Note the audit",
        "Find the row of past.blame() with that text, and read its subject.",
    ),
    "7.2": _Exercise(
        _GRAPH,
        _restores_only_tidepool,
        "Pass past.restore only the rows of past.lost() whose entity is Tidepool.",
    ),
    "8.1": _Exercise(
        _TEXT,
        _only_ranking_finds_ines,
        "Read her observations, and ask about one in a whole sentence, without her name.",
    ),
    "8.2": _Exercise(
        _NUMBER, _is_smallest_budget, "Try each budget= in memkit.rank, and look at .hits."
    ),
    "9.1": _Exercise(
        _TEXTS,
        lambda queries: sorted(queries) == ["Where does Ada live?", "likes tea"],
        "They are in the column `query` of the replay's .misses.",
    ),
    "9.2": _Exercise(
        _GRAPH,
        _is_rebuilt,
        "Start from the replay's .graph. Its .unstored has the fact to add with add_observations.",
    ),
    "10.1": _Exercise(
        _NUMBER,
        lambda number: number == memkit.timeline(memkit.example("changing")).learned.isna().sum(),
        "Count the rows of memkit.timeline(farm) whose basis is 'none'.",
    ),
    "10.2": _Exercise(
        _TEXT,
        lambda text: text == _contents("changing").observations_of("Offline mode")[0],
        "It is in another entity. Give memkit.related the whole line, and read the later ones.",
    ),
}
