"""See, test and look after the knowledge graph of the MCP reference memory server.

>>> import memkit
>>> memkit.search(memkit.example("fixture"), "pilot").outside
['FixtureGuide']

The public API is the names below, `memkit.tools` and `memkit.testing`. Each name is imported on
first use, so that a script which only loads a file does not wait for matplotlib or the MCP SDK.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memkit import course as course, testing as testing, tools as tools
    from memkit.calls.call_log import CallLog as CallLog
    from memkit.calls.loading import load_calls as load_calls
    from memkit.calls.replay import Replay as Replay, replay as replay
    from memkit.changes.diff import Diff as Diff, diff as diff
    from memkit.changes.history import History as History, history as history
    from memkit.checks.check import check as check
    from memkit.editing.by_name import merge as merge, rename as rename, reword as reword
    from memkit.editing.merging.combine import combine as combine
    from memkit.editing.redact import redact as redact
    from memkit.editing.repair import repair as repair
    from memkit.editing.review.applying import apply as apply
    from memkit.editing.review.review import review as review
    from memkit.errors import (
        ConflictError as ConflictError,
        FileError as FileError,
        FormatError as FormatError,
        GitError as GitError,
        MemkitError as MemkitError,
        MemkitWarning as MemkitWarning,
        ServerError as ServerError,
        ToolError as ToolError,
        UsageError as UsageError,
    )
    from memkit.evaluation.compare import Comparison as Comparison, compare as compare
    from memkit.evaluation.evaluate import evaluate as evaluate
    from memkit.evaluation.probe import ProbeReport as ProbeReport, probe as probe
    from memkit.evaluation.report import Report as Report
    from memkit.exports.export import export as export
    from memkit.files.discovery import find as find
    from memkit.files.limits import Limits as Limits
    from memkit.files.load_many import Stack as Stack, load_many as load_many
    from memkit.files.loading import (
        example as example,
        example_path as example_path,
        load as load,
        loads as loads,
    )
    from memkit.files.writer.saving import Saved as Saved, save as save
    from memkit.graph.graph import (
        Graph as Graph,
        from_frames as from_frames,
        from_networkx as from_networkx,
    )
    from memkit.graph.summaries import costs as costs, topics as topics
    from memkit.live.client import Connection as Connection, connect as connect
    from memkit.retrieval.explain import Explanation as Explanation, explain as explain
    from memkit.retrieval.ranking.rank import Ranking as Ranking, rank as rank
    from memkit.retrieval.ranking.recall import recall as recall
    from memkit.retrieval.subgraph import (
        Subgraph as Subgraph,
        lookup as lookup,
        search as search,
    )
    from memkit.tools.output import dumps as dumps
    from memkit.viz.chooser import Chooser as Chooser, choose as choose
    from memkit.viz.explorer.widget import Explorer as Explorer, explore as explore
    from memkit.viz.figures.plot import plot as plot
    from memkit.viz.figures.token_chart import plot_tokens as plot_tokens

__version__ = "0.1.0"

_HOMES = {
    "analysis.calls.call_log": ["CallLog"],
    "analysis.calls.loading": ["load_calls"],
    "analysis.calls.replay": ["Replay", "replay"],
    "analysis.check": ["check"],
    "analysis.diff": ["Diff", "diff"],
    "analysis.edit.by_name": ["merge", "rename", "reword"],
    "analysis.edit.combine": ["combine"],
    "analysis.edit.redact": ["redact"],
    "analysis.edit.repair": ["repair"],
    "analysis.history": ["History", "history"],
    "analysis.review.applying": ["apply"],
    "analysis.review.review": ["review"],
    "analysis.search.explain": ["Explanation", "explain"],
    "analysis.search.ranking.rank": ["Ranking", "rank"],
    "analysis.search.ranking.recall": ["recall"],
    "analysis.search.subgraph": ["Subgraph", "lookup", "search"],
    "analysis.summaries": ["costs", "topics"],
    "errors": [
        "ConflictError",
        "FileError",
        "FormatError",
        "GitError",
        "MemkitError",
        "MemkitWarning",
        "ServerError",
        "ToolError",
        "UsageError",
    ],
    "evaluation.compare": ["Comparison", "compare"],
    "evaluation.evaluate": ["evaluate"],
    "evaluation.probe": ["ProbeReport", "probe"],
    "evaluation.report": ["Report"],
    "files.discovery": ["find"],
    "files.limits": ["Limits"],
    "files.load_many": ["Stack", "load_many"],
    "files.loading": ["example", "example_path", "load", "loads"],
    "files.writer.saving": ["Saved", "save"],
    "graph.graph": ["Graph", "from_frames", "from_networkx"],
    "live.client": ["Connection", "connect"],
    "tools.output": ["dumps"],
    "viz.chooser": ["Chooser", "choose"],
    "viz.explorer.widget": ["Explorer", "explore"],
    "viz.export": ["export"],
    "viz.figures.plot": ["plot"],
    "viz.figures.token_chart": ["plot_tokens"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}

if not TYPE_CHECKING:  # so that type checkers still catch a misspelt name
    __all__ = sorted([*_HOME_OF, "tools"])

    def __getattr__(name: str) -> object:
        if name in ("tools", "testing", "course"):
            return import_module(f"memkit.{name}")
        if name not in _HOME_OF:
            raise AttributeError(f"module 'memkit' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"memkit.{_HOME_OF[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "testing"]
