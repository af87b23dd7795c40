"""`review`: every proposal, with the tokens that it would save."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memkit.analysis.review import actions, merges, stale_paths, wording
from memkit.analysis.review.actions import Proposal
from memkit.analysis.review.applying import carried_out
from memkit.files.paths import PathLike
from memkit.graph.contents import Contents
from memkit.graph.graph import Graph, contents_of
from memkit.graph.records import Entity, Relation

if TYPE_CHECKING:
    import pandas as pd

KINDS = ("merge", "rewire", "retype", "repeat", "boilerplate", "superseded", "stale")


def review(graph: Graph, root: PathLike | None = None) -> pd.DataFrame:
    """Propose edits that clear out clutter. Nothing is changed.

    The kinds are `merge` for entities that are one thing, `rewire` for an undefined name that
    plainly means an entity, `retype` for a type written in several ways, `repeat` for nearly equal
    observations, `boilerplate` for a line that many entities have, `superseded` for an older value
    of a label such as "Status:", and `stale` for a path that is no longer in the project.

    Parameters
    ----------
    graph : Graph
        The memory, as `memkit.load` gives it.
    root : path, optional
        The folder of the project that the memory is about. Only with it are paths looked at.

    Returns
    -------
    pandas.DataFrame
        One row for each proposal: kind, subject, evidence, action, tokens_saved. The last is an
        estimate for read_graph, if that row alone is applied.

    See Also
    --------
    apply : Carry out some of the rows.
    choose : Tick them in a notebook.

    Examples
    --------
    >>> import memkit
    >>> memkit.review(memkit.example("damaged")).action[0]
    'merge "Payment Gateway" into "payment-gateway"'
    """
    from memkit.graph.tables import INTEGER, TEXT, from_rows, prose

    rows = (
        (p.kind, p.subject, p.evidence, str(p.action), _tokens_saved(p))
        for p in _proposals(contents_of(graph), root)
    )
    texts = dict.fromkeys(["kind", "subject", "evidence", "action"], TEXT)
    return prose(from_rows(rows, **texts, tokens_saved=INTEGER), "proposal")


def _proposals(contents: Contents, root: PathLike | None) -> list[Proposal]:
    stale = [] if root is None else stale_paths.proposals(contents, root)
    # An entity that may be deleted gets no other proposal, which would then have nothing to act on.
    doomed = {p.subject for p in stale if p.action.form == actions.DELETE}
    others = [
        proposal
        for proposal in (*merges.proposals(contents), *wording.proposals(contents))
        if doomed.isdisjoint(proposal.action.going + proposal.action.others)
    ]
    return sorted(others + stale, key=lambda proposal: KINDS.index(proposal.kind))


def _tokens_saved(proposal: Proposal) -> int:
    """Weigh only the records that change, or a review would take the square of a memory's size."""
    before = Contents(
        tuple(record for record in proposal.records if isinstance(record, Entity)),
        tuple(record for record in proposal.records if isinstance(record, Relation)),
    )
    return before.tokens - carried_out(before, [proposal.action]).tokens


def savings(before: Graph, after: Graph) -> str:
    saved = before.tokens - after.tokens
    return f"Tokens saved: {saved:,} of {before.tokens:,} ({saved / before.tokens:.0%})."
