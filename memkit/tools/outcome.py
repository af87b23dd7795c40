"""What a tool call gives back."""

from functools import cached_property
from typing import Any

from memkit.graph.graph import Graph
from memkit.graph.records import Json
from memkit.text.jsontext import to_json
from memkit.text.masking import Masker
from memkit.text.tokens import count_tokens
from memkit.text.wording import shorten
from memkit.tools.arguments import INTERNAL_ERROR
from memkit.tools.output import as_text
from memkit.tools.releases import Release
from memkit.view import Lines, Result, View


class Outcome(Result):
    """The result of one call to memkit's model of a release.

    Attributes
    ----------
    graph : Graph
        The memory afterwards. After a failure, it is the graph that was passed in.
    value : dict, list, str or None
        The result as plain data, or None after a failure.
    error : str or None
        The message of a failure.
    tool, server : str
        The tool that was called, and the release that was modelled.

    Examples
    --------
    >>> import memkit
    >>> memkit.tools.delete_entities(memkit.example(), ["ledger"]).text
    'Entities deleted successfully'
    """

    def __init__(
        self,
        tool: str,
        release: Release,
        graph: Graph,
        value: Any = None,
        structured: Json | None = None,
        remark: str | None = None,
        error: str | None = None,
        error_code: int | None = None,
        *,
        is_compact: bool = False,
    ) -> None:
        self.tool = tool
        self.server = release.version
        self.graph = graph
        self.value = value
        self.error = error
        self._release = release
        self._structured = structured
        self._error_code = error_code or (None if release.structured else INTERNAL_ERROR)
        if error is not None:
            self._blocks = [error]
        elif is_compact:
            self._blocks = [to_json(value)]
        else:
            first = value if isinstance(value, str) else as_text(value, release)
            self._blocks = [first] if remark is None else [first, remark]

    @property
    def text(self) -> str:
        """The text that a model would read."""
        return "\n".join(self._blocks)

    @cached_property
    def tokens(self) -> int:
        """The estimated cost of `text`."""
        return count_tokens(self.text)

    @cached_property
    def reply(self) -> dict[str, Any]:
        """The JSON-RPC reply, less `jsonrpc` and `id`."""
        if self.error is not None and self._error_code:
            return {"error": {"code": self._error_code, "message": self.text}}
        result: Json = {"content": [{"type": "text", "text": text} for text in self._blocks]}
        if self.error is not None:
            result["isError"] = True
        elif self._release.structured:
            result["structuredContent"] = self._structured
        return {"result": result}

    @cached_property
    def _masked_text(self) -> str:
        mask = self.graph.mask | Masker(self.value)
        if self.error is not None or isinstance(self.value, str):
            return mask(self.text)
        first = as_text(mask.within(self.value), self._release)
        return "\n".join([first, *map(mask, self._blocks[1:])])

    def __repr__(self) -> str:
        gist = shorten(" ".join(self._masked_text[:4000].split()), 70)
        verb = "gave" if self.error is None else "failed:"
        return f"<Outcome: {shorten(self.tool)} as {self.server} {verb} {gist}>"

    def _view(self) -> View:
        verdict = "It succeeded." if self.error is None else "It failed."
        reply = Lines(self._masked_text.split("\n"), most=40)
        title = f"{self.tool}, on memkit's model of {self.server}"
        return View(title, [f"{verdict} The agent reads:", reply])


def with_advice(outcome: Outcome, note: str) -> Outcome:
    """Copy an outcome, with a note as a further block of text and in `structuredContent`."""
    advised = Outcome(
        outcome.tool,
        outcome._release,
        outcome.graph,
        structured=(outcome._structured or {}) | {"advice": note},
        error=outcome.error,
        error_code=outcome._error_code,
    )
    advised.value, advised._blocks = outcome.value, [*outcome._blocks, note]
    return advised
