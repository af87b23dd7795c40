from . import course as course, testing as testing, tools as tools
from .changes.diff import Diff as Diff, diff as diff
from .changes.history import History as History, history as history
from .changes.logs.call_log import CallLog as CallLog
from .changes.logs.log_files import load_calls as load_calls
from .changes.timeline import related as related, timeline as timeline
from .checks.check import check as check
from .editing.apply import apply as apply
from .editing.combine import combine as combine
from .editing.edit import merge as merge, rename as rename, repair as repair, reword as reword
from .editing.patch import patch as patch
from .editing.redact import redact as redact
from .editing.review import review as review
from .errors import (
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
from .evaluation.compare import Comparison as Comparison, compare as compare
from .evaluation.evaluate import evaluate as evaluate
from .evaluation.probes import ProbeReport as ProbeReport, probe as probe
from .evaluation.recall import recall as recall
from .evaluation.report import Report as Report
from .evaluation.scorecard import Scorecard as Scorecard, scorecard as scorecard
from .exporting import export as export
from .files.discovery import find as find
from .files.load import (
    example as example,
    example_path as example_path,
    load as load,
    loads as loads,
)
from .files.save import Saved as Saved, save as save
from .files.stack import Stack as Stack, load_many as load_many
from .graph.costs import costs as costs
from .graph.graph import (
    Graph as Graph,
    from_frames as from_frames,
    from_networkx as from_networkx,
)
from .graph.topics import topics as topics
from .live.client import Connection as Connection, connect as connect
from .live.replay import Replay as Replay, replay as replay
from .paths import Limits as Limits
from .retrieval.explain import Explanation as Explanation, explain as explain
from .retrieval.rank import Ranking as Ranking, rank as rank
from .retrieval.subgraph import Subgraph as Subgraph, lookup as lookup, search as search
from .tools.replies import dumps as dumps
from .viz.charts import plot_tokens as plot_tokens
from .viz.chooser import Chooser as Chooser, choose as choose
from .viz.explorer.widget import Explorer as Explorer, explore as explore
from .viz.plot import plot as plot

__version__: str
