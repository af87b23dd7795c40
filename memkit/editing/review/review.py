"""`review`: every proposal, with what it would save and what it would lose."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from memkit.editing import ask as outdated
from memkit.editing.apply import carried_out
from memkit.editing.review import actions, boilerplate, merges, observations, paths, retypes
from memkit.editing.review.actions import Proposal
from memkit.errors import UsageError
from memkit.graph.costs import total_tokens
from memkit.graph.graph import Graph, require_graph
from memkit.graph.records import Entity, ObservationFact, Relation
from memkit.paths import PathLike

if TYPE_CHECKING:
    import pandas as pd

KINDS = ("merge", "rewire", "retype", "repeat", "boilerplate", "superseded", "stale")


def review(
    graph: Graph, root: PathLike | None = None, ask: Callable[[str], str] | None = None
) -> pd.DataFrame:
    """Propose edits that clear out clutter. Nothing is changed.

    The kinds are `merge` for entities that are one thing, `rewire` for an undefined name that
    seems to mean an entity, `retype` for a type written in several ways, `repeat` for observations
    that say the same, `boilerplate` for a housekeeping line on many entities, `superseded` for an
    older value of a label such as "Status:" or a line that `ask` finds outdated, and `stale` for a
    path that has left the project.

    Parameters
    ----------
    graph : Graph
        The memory.
    root : path, optional
        The folder of the project that the memory is about. Only with it are paths looked at.
    ask : callable, optional
        Takes a prompt and returns your language model's answer: a JSON list, "[]" for nothing. It
        is called once for each part of the memory, with likely secrets masked. What is wrong with
        an answer is ignored, with a `MemkitWarning`. If it raises after the first part, you get a
        warning and the rows so far.

    Returns
    -------
    pandas.DataFrame
        One row for each proposal: kind, subject, evidence, action, tokens_saved, sure.
        `tokens_saved` is an estimate for read_graph, if that row alone is applied. `sure` is true
        only where carrying the row out loses no information. The evidence of every other row ends
        with what it would lose.

    See Also
    --------
    apply : Carry out some of the rows.
    choose : Tick them in a notebook.

    Examples
    --------
    >>> import memkit
    >>> rows = memkit.review(memkit.example("damaged"))
    >>> rows.action[0], bool(rows.sure[0])
    ('merge "Payment Gateway" into "payment-gateway"', False)
    >>> len(memkit.review(memkit.example("damaged"), ask=lambda prompt: "[]")) == len(rows)
    True
    """
    if ask is not None and not callable(ask):
        raise UsageError("ask must be a function that takes a prompt and returns a model's answer.")
    require_graph(graph)
    # The rules come first, so that a wrong root fails before a model is paid.
    found = _proposals(graph, root)
    return _frame(graph, found, outdated.asked(graph, ask) if ask is not None else [])


def review_with_answers(graph: Graph, root: PathLike | None, answers: str) -> pd.DataFrame:
    """Review with the text that a model wrote in answer to any of the prompts."""
    require_graph(graph)
    return _frame(graph, _proposals(graph, root), outdated.answered(graph, answers))


def _frame(graph: Graph, by_rules: list[Proposal], by_model: list[Proposal]) -> pd.DataFrame:
    from memkit.graph.tables import BOOLEAN, INTEGER, TEXT, findings_frame, from_rows

    proposed = {
        (p.subject, text, p.action.others[0], p.subject)
        for p in by_rules
        if p.kind == "superseded"
        for text in p.action.going
    }
    new = [
        p for p in by_model if (p.subject, *p.action.going, *p.action.others[1:]) not in proposed
    ]
    rows = (
        (p.kind, p.subject, _evidence(p), str(p.action), _tokens_saved(p), p.loss is None)
        for p in sorted(by_rules + new, key=lambda proposal: KINDS.index(proposal.kind))
    )
    texts = dict.fromkeys(["kind", "subject", "evidence", "action"], TEXT)
    frame = from_rows(rows, **texts, tokens_saved=INTEGER, sure=BOOLEAN)
    return findings_frame(frame, graph.mask, "proposal")


def _proposals(graph: Graph, root: PathLike | None) -> list[Proposal]:
    """Leave out the proposals whose effect would depend on whether another is chosen."""
    stale = [] if root is None else paths.proposals(graph, root)
    drops = [*boilerplate.proposals(graph), *(p for p in stale if _drops_text(p))]
    dropped = {text for p in drops for text in p.action.going}
    of_entities = [p for p in stale if not _drops_text(p)]
    gone = {p.subject for p in of_entities}
    # A file's new path may be an undefined name, which the move will define.
    gone |= {name for p in of_entities for name in p.action.others if name not in graph.first_row}
    of_names = [
        p for p in merges.proposals(graph) if gone.isdisjoint(p.action.going + p.action.others)
    ]
    shared = _shared_in_merges(graph, of_names + of_entities)
    of_texts = [
        p
        for p in (*drops, *observations.proposals(graph, dropped))
        if p.kind == "boilerplate"
        or (
            p.subject not in gone
            and shared.isdisjoint(ObservationFact(p.subject, t) for t in p.action.going)
        )
    ]
    return [*of_names, *retypes.proposals(graph), *of_entities, *of_texts]


def _drops_text(proposal: Proposal) -> bool:
    return proposal.action.form == actions.DROP_IN


def _shared_in_merges(graph: Graph, proposals: list[Proposal]) -> set[ObservationFact]:
    """Find the observations whose text another entity of the same merge also has."""
    together = [
        (list(p.action.going + p.action.others), "")
        for p in proposals
        if p.action.form == actions.MERGE
    ]
    shared = set()
    for names, _ in merges.overlapping_joined(together):
        facts = {ObservationFact(n, text) for n in names for text in graph.observations_of(n)}
        copies = Counter(fact.text for fact in facts)
        shared |= {fact for fact in facts if copies[fact.text] > 1}
    return shared


def _evidence(proposal: Proposal) -> str:
    if proposal.loss is None:
        return proposal.evidence
    return f"{proposal.evidence} Would lose {proposal.loss}."


def _tokens_saved(proposal: Proposal) -> int:
    """Count only the records that change, or a review would take quadratic time."""
    before = Graph(
        tuple(record for record in proposal.records if isinstance(record, Entity)),
        tuple(record for record in proposal.records if isinstance(record, Relation)),
    )
    return total_tokens(before) - total_tokens(carried_out(before, [proposal.action]))


def verdict(sure: bool) -> str:
    return "Sure: nothing is lost." if sure else "Not sure."


def savings(before: Graph, after: Graph) -> str:
    saved = before.tokens - after.tokens
    return f"Tokens saved: {saved:,} of {before.tokens:,} ({saved / before.tokens:.0%})."
