"""Marks the exercises of the course notebooks. The solutions are in the notebooks."""

from collections.abc import Callable
from typing import Any

import memkit
from memkit.errors import MemkitError, UsageError
from memkit.graph.contents import Contents
from memkit.graph.graph import contents_of
from memkit.graph.summary import hubs
from memkit.testing import FakeServer

__all__ = ["grade"]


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
    if exercise not in _EXERCISES:
        raise UsageError(f"There is no exercise {exercise!r}. There are {', '.join(_EXERCISES)}.")
    is_right, hint = _EXERCISES[exercise]
    if answer is None:
        print("Not answered yet: replace None with your answer.")
        return
    try:
        print("Correct." if is_right(answer) else f"Not yet. {hint}")
    except (MemkitError, TypeError, ValueError, AttributeError, LookupError) as error:
        print(f"Not yet: marking it raised {error!r}. {hint}")


def _contents(example: str = "team") -> Contents:
    return contents_of(memkit.example(example))


def _hits(query: str) -> list[str]:
    return memkit.search(memkit.example(), query).hits


def _facts(graph: memkit.Graph) -> set[tuple[str, ...]]:
    return set(contents_of(graph).facts())


def _adds_exactly(graph: memkit.Graph, *facts: tuple[str, ...]) -> bool:
    return _facts(graph) == _facts(memkit.example()) | set(facts)


def _replaces_status(set_status: Callable[[FakeServer, str, str], object]) -> bool:
    server = FakeServer(memkit.example())
    set_status(server, "Partial refunds", "Done")
    changed = {("Partial refunds", "Status: Open"), ("Partial refunds", "Status: Done")}
    return _facts(server.graph) ^ _facts(memkit.example()) == changed


def _tells_releases_apart(calls: Any) -> bool:
    old, new = FakeServer(server="2026.1.26"), FakeServer(server="2026.8.31")
    return any(old.call(*call) != new.call(*call) for call in calls)


# Each exercise's test of an answer, and its hint.
_EXERCISES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "1.1": (
        lambda number: number == _contents().type_counts["service"],
        "Count the rows of team.entities whose entity_type is 'service'.",
    ),
    "1.2": (
        lambda name: name == hubs(_contents())[0][0],
        "team.to_networkx().degree gives each name's number of relations.",
    ),
    "2.1": (
        lambda graph: _adds_exactly(graph, ("ledger", "Audited in June")),
        "create_entities skips a name that exists. Pass the outcome's .graph.",
    ),
    "2.2": (
        lambda number: number == _contents().degree("payment-gateway"),
        "Compare len(team.relations) before and after tools.delete_entities.",
    ),
    "3.1": (
        lambda ids: list(ids) == ["missing-relation-target"],
        "Give a list: the ids of the rows of .checks whose outcome is not 'pass'.",
    ),
    "3.2": (
        lambda version: version == "2026.7.4",
        "Look at matches_record for 'search-observation' in each report.",
    ),
    "4.1": (
        lambda names: set(names) == set(memkit.search(memkit.example(), "Kafka").outside),
        "They are named by the result's relations, but are not hits.",
    ),
    "4.2": (
        lambda query: _hits(query) == ["checkout-web"] and "sse" in query.lower(),
        "It must contain SSE and hit only checkout-web. Ask memkit.explain.",
    ),
    "5.1": (_replaces_status, "Read the entity, delete its old status, then add the new one."),
    "5.2": (_tells_releases_apart, "Link two entities, then open only one of them."),
    "6.1": (
        lambda line: any(n.unread and n.line == line for n in _contents("damaged").notes),
        "Look for the code 'damaged-line' in memkit.check.",
    ),
    "6.2": (
        lambda graph: (
            ("notifier", "Sends email, SMS and push messages") in _facts(graph)
            and ("booking-api", "notifier", "calls") in _facts(graph)
        ),
        "After repair, notifier exists as a placeholder: use add_observations.",
    ),
    "7.1": (
        lambda subject: subject == "Note the audit",
        "Find the row of past.blame() with that text, and read its subject.",
    ),
    "7.2": (
        lambda graph: (
            ("ledger", "Audited in June") in _facts(graph)
            and ("Tidepool", "Colours meet WCAG AA contrast") in _facts(graph)
            and ("Omar Haddad",) not in _facts(graph)
        ),
        "Pass past.restore only the rows of past.lost() whose entity is Tidepool.",
    ),
}
