"""`check`: everything that is wrong with a memory, one finding a row."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memkit.checks import compatibility, drift, exposure, instructions, notes, stale, structure
from memkit.checks.finding import SEVERITIES, Finding
from memkit.graph.graph import RESOLVE, Graph, require_graph
from memkit.paths import PathLike
from memkit.progress import as_one_task

if TYPE_CHECKING:
    import pandas as pd

    from memkit.files.stack import Stack

TOKEN_BUDGET = 25_000

# The families that suit any memory. In notes, a finding about a text gets that text's own line.
_ABOUT_ENTITIES = (drift.findings,)
_ABOUT_TEXTS = (instructions.findings, exposure.findings)


def check(
    graph: Graph | Stack,
    server: str | None = None,
    *,
    token_budget: int = TOKEN_BUDGET,
    root: PathLike | None = None,
) -> pd.DataFrame:
    """List what is wrong with a memory, and what a server's next write would erase.

    Likely secrets are masked. For a graph that was edited after loading, the predictions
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
    root : str or Path, optional
        The folder, in a git repository, of the project that the memory is about. A path that has
        left it is a `stale-path`. By default, the project that a Claude Code folder belongs to, or
        else the memory's own repository. If there is neither, paths are not checked.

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
        by_file = _findings_by_file(graph, server, token_budget, root)
        rows = [(file, *found) for file, found in by_file]
        return prose(from_rows(rows, file=TEXT, **dtypes), "finding")
    found = findings(require_graph(graph), server, token_budget, root)
    return prose(from_rows(found, **dtypes), "finding")


@as_one_task()
def findings(
    graph: Graph, server: str | None, token_budget: int, root: PathLike | None = None
) -> list[Finding]:
    """List the findings, gravest first."""
    if (places := graph.source.places) and server is None:
        found = list(notes.findings(graph, places, _ABOUT_ENTITIES, _ABOUT_TEXTS))
    else:
        found = [*compatibility.findings(graph, server), *structure.findings(graph)]
        found += [each for family in _ABOUT_ENTITIES + _ABOUT_TEXTS for each in family(graph)]
        has_secrets = any(each.code == "likely-secret" for each in found)
        found += exposure.of_the_file(graph, token_budget, has_secrets)
    found += stale.findings(graph, root)
    if graph.has_conflict_markers:
        found = [f._replace(fix=RESOLVE) if "memkit.repair" in f.fix else f for f in found]
    return sorted(found, key=lambda finding: SEVERITIES.index(finding.severity))


def _findings_by_file(
    stack: Stack, server: str | None, budget: int, root: PathLike | None
) -> list[tuple[str, Finding]]:
    failed = stack.files.dropna(subset="error")
    fix = "Mend it as the message says, or leave it out of load_many."
    found = [
        (file, Finding("unreadable-file", "error", None, "the file", error, fix))
        for file, error in zip(failed.file, failed.error, strict=True)
    ]
    found += [
        (file, each) for file in stack for each in findings(stack[file], server, budget, root)
    ]
    return sorted(found, key=lambda pair: SEVERITIES.index(pair[1].severity))
