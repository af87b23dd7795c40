"""`compare`: the same calls on a process and on the pure functions."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import UsageError
from memkit.evaluation.own_checks import read_checks
from memkit.evaluation.report import Report
from memkit.evaluation.sandbox import name_of, sandbox
from memkit.files.jsonl import salvage
from memkit.graph.graph import Graph
from memkit.live.client import DEFAULT_TIMEOUT
from memkit.live.targets import TargetLike, resolve
from memkit.paths import read_if_present
from memkit.text.masking import Masker
from memkit.text.wording import count, difference, shorten
from memkit.tools.arguments import ABSENT
from memkit.tools.dispatch import READERS, run
from memkit.tools.releases import RELEASES, release_named
from memkit.tools.replies import dumps
from memkit.view import Lines, Result, View

CallLike = tuple[str, Mapping[str, Any]] | Mapping[str, Any]


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """Whether a process and the model agreed, as `compare` gives it.

    Attributes
    ----------
    target, server : str
        The process that was run, and the release that was modelled.
    calls : int
        How many calls were made.
    index : int or None
        The first call at which they differed, counting from 0.
    tool : str or None
        That call's tool.
    part : {"reply", "file"} or None
        What differed.
    expected, observed : dict, str or None
        The model's side and the process's.

    Examples
    --------
    >>> import memkit
    >>> memkit.compare([("forget", {})], "memkit@0.6.2", server="1.0.0").part
    'reply'
    """

    target: str
    server: str
    calls: int
    index: int | None = None
    tool: str | None = None
    part: str | None = None
    expected: Any = None
    observed: Any = None
    #: The difference, masked. Only `compare` knows the secrets of the memory and of the command.
    _lines: Sequence[str] = field(default=(), compare=False)

    @property
    def same(self) -> bool:
        """Whether they agreed on every call."""
        return self.index is None

    def __bool__(self) -> bool:
        return self.same

    def _view(self) -> View:
        pair = f"{self.target} and memkit's model of {self.server}"
        if self.same:
            return View(f"{pair} agree on {count(self.calls, 'call')}.")
        where = f"in the {self.part} after call {self.index} ({shorten(str(self.tool))})"
        return View(f"{pair} differ {where}.", [Lines(self._lines)])


def compare(
    calls: Iterable[CallLike] | Report,
    target: TargetLike,
    server: str | None = None,
    *,
    graph: Graph | None = None,
    files: bool = True,
    timeout: float = DEFAULT_TIMEOUT,
    env: Mapping[str, str] | None = None,
) -> Comparison:
    """Make the same calls on a real process and on memkit's model, until they differ.

    Parameters
    ----------
    calls : iterable or Report
        Each is (name, arguments) or {"name": ..., "arguments": ...}. A dict is sent as it is, even
        with no `arguments`. Of a Report, or of checks as `evaluate` takes them, the tool calls are
        made.
    target : str or list of str
        The process to run: "memkit", "memkit@RELEASE", "npm@RELEASE", or a command such as ["node",
        "server.js"]. (Elsewhere, `server` names a release that is only modelled.)
    server : str, optional
        The release to model, a key of `memkit.tools.RELEASES`. By default it is the release that
        the `target` process runs, or else 1.0.0.
    graph : Graph, optional
        The memory that both start from. By default it is empty.
    files : bool
        Compare the file's bytes after each call too. Turn it off for a server with other storage.
    timeout : float
        Seconds to wait for each reply.
    env : mapping of str to str, optional
        More environment variables for the process.

    Returns
    -------
    Comparison
        True if every reply and file agreed.

    Examples
    --------
    >>> import memkit
    >>> memkit.compare([("search_nodes", {"query": "tea"})], "memkit").same
    True
    """
    if isinstance(calls, Report):
        calls = [step.call for step in read_checks(calls) if step.call]
    pairs = [_as_pair(call) for call in calls]
    resolved = resolve(target)
    server = release_named(server or resolved.version or DEFAULT_RELEASE).version
    with sandbox(resolved, timeout, env) as box:
        process = box.start()
        box.require_empty(process)
        file, state = "", Graph()
        if graph is not None:
            process.close()
            file = dumps(graph, server)
            box.path.write_bytes(file.encode())
            state, process = salvage(file.encode()), box.start()
        for index, (name, arguments) in enumerate(pairs):
            outcome = run(state, name, arguments, RELEASES[server])
            if arguments is ABSENT or arguments is None:
                sent = {} if arguments is ABSENT else {"arguments": None}
                reply = process.request("tools/call", {"name": name, **sent})
            else:
                reply = process.call(name, arguments)
            state = outcome.graph
            if outcome.error is None and name not in READERS:
                file = dumps(state, server)
            stored = (read_if_present(box.path) or b"").decode("utf-8", "surrogateescape")
            parts = {"reply": (outcome.reply, reply), "file": (file, stored if files else file)}
            for part, (expected, observed) in parts.items():
                if expected != observed:
                    mask = (graph or Graph()).mask | Masker(pairs) | Masker((expected, observed))
                    ours, theirs = map(_readable, mask.within((expected, observed)))
                    return Comparison(
                        name_of(resolved),
                        server,
                        calls=index + 1,
                        index=index,
                        tool=name,
                        part=part,
                        expected=expected,
                        observed=observed,
                        _lines=box.hide.within(difference(ours, theirs, "model", "process")),
                    )
    return Comparison(name_of(resolved), server, len(pairs))


def _as_pair(call: CallLike) -> tuple[str, Any]:
    if isinstance(call, Mapping) and "tool" in call:
        return call["tool"], call.get("arguments", {})
    if isinstance(call, Mapping) and "name" in call:
        return call["name"], call.get("arguments", ABSENT)
    if isinstance(call, tuple | list) and len(call) == 2:
        return call[0], {} if call[1] is None else call[1]
    raise UsageError(f"A call is (name, arguments), not {shorten(repr(call))}.")


def _readable(side: Any) -> str:
    """With a reply's text on lines of its own, so that a difference shows where it is."""
    if isinstance(side, str):
        return side
    return json.dumps(side, indent=1, sort_keys=True, ensure_ascii=False).replace("\\n", "\n")
