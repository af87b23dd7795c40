"""`check`: everything that is wrong with a memory, one finding a row."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from memkit.checks import compatibility, drift, exposure, instructions, notes, structure
from memkit.checks.finding import SEVERITIES, Finding
from memkit.defaults import DEFAULT_RELEASE
from memkit.graph.graph import RESOLVE, Graph, require_graph
from memkit.tools.releases import MEASURED, release_named

if TYPE_CHECKING:
    import pandas as pd

    from memkit.files.stack import Stack

TOKEN_BUDGET = 25_000


def check(
    graph: Graph | Stack, server: str | None = None, *, token_budget: int = TOKEN_BUDGET
) -> pd.DataFrame:
    """List what is wrong with a memory, and what a server's next write would erase.

    Likely secrets are masked. For a graph that was edited or saved after loading, the predictions
    are about the file that `save` writes. For Markdown notes, each subject is a file, and no server
    is predicted unless you name one.

    Parameters
    ----------
    graph : Graph or Stack
        The memory, or the many that `load_many` gave.
    server : str, optional
        The release whose handling of the file is predicted: a key of `memkit.tools.RELEASES`, not a
        process (that is a `target`). By default, both 1.0.0 and 2026.8.31, or none for a memory
        that is not JSON, such as a database. With a release, that is checked as its JSONL copy.
    token_budget : int
        What read_graph may cost before that is a finding.

    Returns
    -------
    pandas.DataFrame
        One row for each finding, gravest first: code, severity, line, subject, message, fix. For
        a stack, the first column is `file`.

    See Also
    --------
    repair : Mend what can be mended without asking.

    Examples
    --------
    >>> import memkit
    >>> memkit.check(memkit.example()).code.tolist()
    ['undefined-endpoint', 'isolated-entities']
    """
    from memkit.files.stack import Stack
    from memkit.graph.tables import INTEGER, TEXT, from_rows, prose

    dtypes = dict.fromkeys(Finding._fields, TEXT) | {"line": INTEGER}
    if isinstance(graph, Stack):
        rows = [(file, *found) for file, found in _findings_by_file(graph, server, token_budget)]
        return prose(from_rows(rows, file=TEXT, **dtypes), "finding")
    return prose(from_rows(findings(graph, server, token_budget), **dtypes), "finding")


def _findings_by_file(stack: Stack, server: str | None, budget: int) -> list[tuple[str, Finding]]:
    failed = stack.files.dropna(subset="error")
    fix = "Mend it as the message says, or leave it out of load_many."
    found = [
        (file, Finding("unreadable-file", "error", None, "the file", error, fix))
        for file, error in zip(failed.file, failed.error, strict=True)
    ]
    found += [(file, each) for file in stack for each in findings(stack[file], server, budget)]
    return sorted(found, key=lambda pair: SEVERITIES.index(pair[1].severity))


def findings(graph: Graph, server: str | None, token_budget: int = TOKEN_BUDGET) -> list[Finding]:
    require_graph(graph)
    source = graph.source
    if source.places and server is None:
        return _gravest_first(notes.findings(graph, source.places))
    releases = [
        release_named(v) for v in ([MEASURED[-1], DEFAULT_RELEASE] if server is None else [server])
    ]
    if source.store and server is None:
        releases = []  # no release reads or writes it
    elsewhere = compatibility.other_server(graph) if server is None else None
    families = [
        [elsewhere] if elsewhere else compatibility.findings(graph, releases),
        structure.findings(graph.masked),
        drift.findings(graph.masked),
        instructions.findings(graph.masked),
        exposure.findings(graph, token_budget),
    ]
    found = [f for family in families for f in family]
    if graph.has_conflict_markers:
        found = [f._replace(fix=RESOLVE) if "memkit.repair" in f.fix else f for f in found]
    return _gravest_first(found)


def _gravest_first(found: Iterable[Finding]) -> list[Finding]:
    return sorted(found, key=lambda finding: SEVERITIES.index(finding.severity))
