"""Scoring one reply to one question, whoever gave it."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import pandas as pd

from memkit.errors import UsageError
from memkit.evaluation import replies
from memkit.evaluation.driver import RefusedError, UntestableError, answer_in
from memkit.evaluation.questions import Question, Wanted, nfc
from memkit.graph.graph import Graph
from memkit.graph.records import Json
from memkit.retrieval.rank import Ranking
from memkit.retrieval.subgraph import Subgraph, selection_of
from memkit.text.jsontext import to_json
from memkit.text.tokens import Tokenizer, count_tokens
from memkit.text.wording import shorten
from memkit.text.words import is_stop_word

_BULLET = re.compile(r"^\W+")


class Line(NamedTuple):
    """An entity's "name", an "observation", or plain "text" that may hold either."""

    kind: str
    text: str

    def shows(self, wanted: Wanted) -> bool:
        if wanted.kind == "part":
            return nfc(wanted.text) in nfc(self.text)
        if self.kind == "text":
            whole = rf"(?a)(?<!\w){re.escape(nfc(wanted.text))}(?!\w)"
            return bool(re.search(whole, nfc(self.text)))
        return self.text == wanted.text

    def offset_of(self, wanted: Wanted) -> int:
        return nfc(self.text).find(nfc(wanted.text))


class Reply(NamedTuple):
    #: In the order in which a model reads them.
    lines: list[Line]
    text: str
    #: A ranking's observations, best first. A ranking has kept to the limits already.
    ranked: list[Line] | None = None


class Score(NamedTuple):
    """A row of `recall`. If the question could not be scored, there is only a note."""

    recall: float = math.nan
    rank: int | None = None
    tokens: int | None = None
    hits: int | None = None
    forbidden: bool | None = None
    expected_first: bool | None = None
    note: str | None = None


class Scorer(NamedTuple):
    """How replies are counted: whole, or only as far as a `limit` and a `budget` reach."""

    graph: Graph
    tokenizer: Tokenizer | None = None
    limit: int | None = None
    budget: int | None = None
    #: The keys of a server that spells records in its own way, as `Driver` finds them.
    spellings: Sequence[Mapping[str, str]] = ()

    def score(self, result: object, question: Question, query: str | None = None) -> Score:
        """Score text, a list of texts, a tool's reply, a Graph or a Subgraph.

        `query` is what was searched for, if not the whole question.
        """
        reply = self._read(result, query or question.text)
        if isinstance(reply, Score):
            return reply
        lines = reply.lines if reply.ranked is not None else list(self._within_limits(reply.lines))
        names = list(dict.fromkeys(line for line in lines if line.kind == "name"))
        others = reply.ranked or [line for line in lines if line.kind != "name"]
        places = [_place(names, [w]) or _place(others, [w]) for w in question.expected]
        found = [place for place in places if place]
        good, bad = _place(lines, question.expected), _place(lines, question.forbidden)
        is_first = bool(good and good <= (bad or good))
        if good and good == bad:
            is_first = self._leads_in(lines[good - 1], question)
        return Score(
            len(found) / len(places) if places else math.nan,
            min(found, default=None),
            count_tokens(reply.text, self.tokenizer),
            len(names) or len(lines),
            bool(bad) if question.forbidden else None,
            is_first if question.forbidden and question.expected else None,
        )

    def _leads_in(self, line: Line, question: Question) -> bool:
        """Whether what is expected leads in a line that has both. It does in one observation."""
        good, bad = (
            min((wanted for wanted in side if line.shows(wanted)), key=line.offset_of)
            for side in (question.expected, question.forbidden)
        )
        return line.offset_of(good) <= line.offset_of(bad) or any(
            nfc(good.text) in nfc(text) and nfc(bad.text) in nfc(text)
            for text in self._observations_in(line.text)
        )

    def _observations_in(self, text: str) -> list[str]:
        stored = (each for entity in self.graph.entity_records for each in entity.observations)
        return [each for each in stored if each.strip() and each in text]

    def _within_limits(self, lines: list[Line]) -> Iterator[Line]:
        seen, tokens = {True: 0, False: 0}, 0
        for line in lines:
            is_name = line.kind == "name"
            seen[is_name] += 1
            tokens += count_tokens(line.text, self.tokenizer) if self.budget else 0
            if seen[is_name] > (self.limit or math.inf) or tokens > (self.budget or math.inf):
                return
            yield line

    def _read(self, result: Any, query: str) -> Reply | Score:
        if isinstance(result, Subgraph):
            lines = _lines_of(entity.to_dict() for entity in selection_of(result).entities)
            if not isinstance(result, Ranking):
                return Reply(lines, result.text)
            texts = result.scores["text"].fillna("")
            return Reply(lines, result.text, [Line("observation", text) for text in texts])
        if isinstance(result, Graph):
            result = result.to_dict()
        if isinstance(result, Mapping):
            return self._read_reply(_as_reply(dict(result)), query)
        if isinstance(result, str):
            return self._read_reply(_saying(result), query)
        # A frame would give only the names of its columns.
        is_list = isinstance(result, Iterable) and not isinstance(result, pd.DataFrame)
        items = list(result) if is_list else [result]
        if all(isinstance(item, str) for item in items):
            return Reply(list(map(self._line, items)), "\n".join(items))
        if all(isinstance(item, dict) for item in items):
            return self._read_reply(_saying(to_json(items, indent=True)), query)
        raise UsageError(
            f"A search gave {type(result).__name__}. Return text, a list of texts, a tool's reply, "
            "a Graph or a Subgraph, and an empty list if nothing is found."
        )

    def _read_reply(self, reply: Json, query: str) -> Reply | Score:
        text = "\n".join(replies.text_blocks(reply))
        if replies.is_flagged(reply) or (replies.failed(reply) and not self._starts_stored(text)):
            said = self.graph.mask(replies.transcript(reply))
            return Score(note=f"The search was refused. {shorten(said, 200)}")
        try:
            answer = answer_in(reply, "search_nodes", self.spellings)
        except (UntestableError, RefusedError):
            return Reply(list(map(self._line, self._pieces(text, query))), text)
        if not answer.is_brief:
            return Reply(_lines_of(answer.entities), text)
        # Its observations may be under a key of its own. A name that is no hit is in a relation.
        hits = [entity["name"] for entity in answer.entities]
        lines = map(self._line, [*self._pieces(text, query), *hits])
        return Reply([line for line in lines if line.kind != "name" or line.text in hits], text)

    def _starts_stored(self, text: str) -> bool:
        """Whether a reply starts with stored text, such as "Failed jobs are retried"."""
        stored = [*self.graph.first_row, *self._observations_in(text)]
        start = _BULLET.sub("", text, count=1)
        return any(" " in each.strip() and start.startswith(each) for each in stored)

    def _pieces(self, text: str, query: str) -> list[str]:
        """Split a reply of unknown shape into its JSON's strings, or else its lines.

        A reply may repeat the query, and has not found a name by doing so.
        """
        with suppress(ValueError):
            if isinstance(data := json.loads(text), dict | list):
                return list(_strings_in(data))
        heading, newline, rest = text.partition("\n")
        if not any(query in each for each in self._observations_in(heading)):
            echo = rf"(?i)\b(for|matching|query)\W+{re.escape(query)}"
            text = re.sub(echo, "", heading, count=1) + newline + rest
        if any("\n" in each for each in self._observations_in(text)):
            return [text]
        return [line for line in text.splitlines() if line.strip()]

    def _line(self, text: str) -> Line:
        return Line("name" if text in self.graph.first_row else "text", text)


def best_word(question: str, score: Callable[[str], Score]) -> Score:
    """Search for each word of a question. The best finds most, first, and at least cost."""
    words = [word for word in re.findall(r"\w+", question) if not is_stop_word(word)]
    return max(map(score, words or [question]), key=_merit)


def _merit(score: Score) -> tuple[bool, float, bool, int]:
    found = 0 if math.isnan(score.recall) else score.recall
    return not score.note, found, bool(score.expected_first), -(score.tokens or 0)


def _as_reply(data: Json) -> Json:
    """Take a JSON-RPC reply, a tool's result or the data in one."""
    if isinstance(data.get("result"), dict) and "content" in data["result"]:
        return data
    if isinstance(error := data.get("error"), dict) and {"code", "message"} <= set(error):
        return data
    if isinstance(data.get("content"), list):
        return {"result": data}
    return _saying(to_json(data, indent=True))


def _saying(text: str) -> Json:
    return {"result": {"content": [{"type": "text", "text": text}]}}


def _strings_in(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        data = [value for key, value in data.items() if not key.lower().endswith("query")]
    if isinstance(data, list):
        for item in data:
            yield from _strings_in(item)
    elif isinstance(data, str):
        yield data


def _lines_of(entities: Iterable[Json]) -> list[Line]:
    return [
        line
        for entity in entities
        for line in (
            Line("name", entity["name"]),
            *(Line("observation", text) for text in entity["observations"]),
        )
    ]


def _place(lines: list[Line], wanted: list[Wanted]) -> int | None:
    """Find the first line that shows any of what is wanted, counting from 1."""
    return next((n for n, line in enumerate(lines, 1) if any(map(line.shows, wanted))), None)
