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
from memkit.retrieval.subgraph import Subgraph as Subgraph, lookup as lookup, search as search
from memkit.tools.output import dumps as dumps
from memkit.viz.chooser import Chooser as Chooser, choose as choose
from memkit.viz.explorer.widget import Explorer as Explorer, explore as explore
from memkit.viz.figures.plot import plot as plot
from memkit.viz.figures.token_chart import plot_tokens as plot_tokens

__version__: str
