"""`timeline` and `related`: when each line was learned, and which lines share its subject.

No rule can tell that a line is out of date, so whoever reads them side by side does the judging.
"""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, NamedTuple

from rapidfuzz import process

from memkit.changes.blame import blame
from memkit.changes.chronology import Arrivals, Chronology, chronology, in_git
from memkit.changes.logs.call_log import CallLog
from memkit.changes.logs.log_files import load_calls
from memkit.changes.logs.rerun import LoggedPast
from memkit.changes.nearness import Nearness, nearness
from memkit.errors import MemkitWarning, UsageError
from memkit.graph.graph import Graph, require_graph
from memkit.graph.records import ObservationFact
from memkit.graph.summary import topics_of
from memkit.paths import PathLike

if TYPE_CHECKING:
    import pandas as pd


# Under this, two lines share little but a name or a common word.
_LEAST_SIMILARITY = 0.12


def timeline(graph: Graph, log: PathLike | CallLog | None = None) -> pd.DataFrame:
    """Give each observation its order, and its date where one is known.

    A date comes from the first of these that has one: the call log, git if it tracks the graph's
    file, an extra field such as `createdAt`, or a date that the text opens or is stamped with.
    A deadline is no such date, and no date is estimated.

    Parameters
    ----------
    graph : Graph
        The memory.
    log : path or CallLog, optional
        The log that `memkit serve --log` wrote for this memory, or a client's log.

    Returns
    -------
    pandas.DataFrame
        The rows of `graph.observations`, which `plot` can draw: entity, text, order (1 for the
        oldest), learned (UTC), and basis, which is "log", "git", "field", "text" or "none". A line
        with no date is ordered by its place in the file, which is a guess between entities. Notes
        are edited in place, so their lines with no date come first, in no true order.

    Examples
    --------
    >>> import memkit
    >>> lines = ["2026-03-02: Moved to Oslo", "Lives in Rome (as of 2025-06-01)"]
    >>> pia = {"name": "Pia", "entityType": "person", "observations": lines}
    >>> rows = memkit.timeline(memkit.tools.create_entities(memkit.Graph(), [pia]).graph)
    >>> rows.order.tolist(), rows.basis.tolist()
    ([2, 1], ['text', 'text'])
    """
    from memkit.graph.tables import DATE, INTEGER, TEXT, findings_frame, from_rows

    require_graph(graph)
    known = _chronology(graph, log)
    rows = ((*fact, *stamp) for fact, stamp in zip(known.facts, known.stamps, strict=True))
    frame = from_rows(rows, entity=TEXT, text=TEXT, order=INTEGER, learned=DATE, basis=TEXT)
    return findings_frame(frame, graph.mask, topics=lambda: topics_of(graph))


def related(
    graph: Graph, entity: str, text: str, *, limit: int = 5, log: PathLike | CallLog | None = None
) -> pd.DataFrame:
    """Find the earlier and later lines that are about the same thing as a given one.

    It compares words, across entities, with no model. It does not judge which line is true.

    Parameters
    ----------
    graph : Graph
        The memory.
    entity, text : str
        An entity's name and one of its observations, both exact.
    limit : int
        The largest number of earlier lines, and of the others.
    log : path or CallLog, optional
        A log to take the order from, as in `timeline`.

    Returns
    -------
    pandas.DataFrame
        Best first: entity, text, when ("earlier" or "later"), and score, from 0 to 1. Lines of one
        entity score higher, as do two of which the later has a word such as "now" or "removed". In
        notes, only dates tell the order: where they do not, when is "unknown".

    Examples
    --------
    >>> import memkit
    >>> lines = ["Tests run on Mocha", "Likes tea", "Tests now run on Ava"]
    >>> pia = {"name": "Pia", "entityType": "person", "observations": lines}
    >>> g = memkit.tools.create_entities(memkit.Graph(), [pia]).graph
    >>> memkit.related(g, "Pia", "Tests run on Mocha")[["text", "when"]].values.tolist()
    [['Tests now run on Ava', 'later']]
    """
    from memkit.graph.tables import TEXT, findings_frame, from_rows

    require_graph(graph)
    fact = _stored(graph, entity, text)
    if not isinstance(limit, int) or limit < 1:
        raise UsageError(f"limit must be a whole number, 1 or more, not {limit!r}.")
    index = nearness(graph) if log is None else Nearness(_chronology(graph, log))
    found = [
        *index.later(fact, limit, _LEAST_SIMILARITY),
        *index.earlier(fact, limit, _LEAST_SIMILARITY),
    ]
    rows = [
        (*near.fact, near.when, round(near.score, 6))
        for near in sorted(found, key=lambda near: -near.score)
    ]
    frame = from_rows(rows, entity=TEXT, text=TEXT, when=TEXT, score="float64")
    return findings_frame(frame, graph.mask, "related line")


class LoggedArrivals(NamedTuple):
    arrivals: Arrivals
    #: Whether the memory may have had lines of which the log knows nothing.
    is_partial: bool


def arrivals_in_log(log: PathLike | CallLog) -> LoggedArrivals:
    past = LoggedPast(log if isinstance(log, CallLog) else load_calls(log))
    arrivals = blame(past.versions, past.read_all()).arrivals()
    if not past.caveats:
        return LoggedArrivals(arrivals, is_partial=False)
    # What such a log only found may have been stored at any time before.
    written = {fact: a for fact, a in arrivals.items() if past.versions[a.step].dates_its_facts}
    return LoggedArrivals(written, is_partial=True)


def _chronology(graph: Graph, log: PathLike | CallLog | None) -> Chronology:
    if log is None:
        return chronology(graph)
    logged = arrivals_in_log(log)
    known = Chronology(graph, logged.arrivals, in_git(graph), log_is_partial=logged.is_partial)
    if known.facts and not any(fact in logged.arrivals for fact in known.facts):
        warnings.warn(
            "The log records none of this memory's lines, so it gives no order or date. "
            "Check that it is the log of this memory.",
            MemkitWarning,
            stacklevel=3,
        )
    return known


def _stored(graph: Graph, entity: str, text: str) -> ObservationFact:
    graph.require_known([entity])
    texts = graph.observations_of(entity)
    if text not in texts:
        nearest = process.extractOne(str(text), texts)
        hint = f"The nearest is {graph.quoted(nearest[0], 120)}." if nearest else "It has none."
        raise UsageError(
            f"{graph.quoted(entity)} has no observation {graph.quoted(str(text))}. "
            f"Give its whole text, as in .observations. {hint}"
        )
    return ObservationFact(entity, text)
