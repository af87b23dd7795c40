"""Scoring one reply to one question, whoever gave it.

`Scorer` reads a reply of any shape as lines, and looks in them for what is wanted. `ask_server`
stores the memory in a real server first, and scores no question whose answer the server has lost.
"""

import json
import math
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import pandas as pd

from memkit.errors import ServerError, UsageError
from memkit.evaluation import responses
from memkit.evaluation.driver import Driver, RefusedError, UntestableError, records_in
from memkit.evaluation.questions import Question, Wanted, nfc
from memkit.evaluation.sandbox import Discretion, sandbox
from memkit.graph.graph import Graph
from memkit.graph.joining import join_repeated_names
from memkit.graph.records import Json
from memkit.live.client import DEFAULT_TIMEOUT
from memkit.live.targets import TargetLike, resolve
from memkit.retrieval.rank import Ranking
from memkit.retrieval.subgraph import Subgraph
from memkit.text.jsontext import to_json
from memkit.text.tokens import Tokenizer, count_tokens
from memkit.text.wording import count, shorten
from memkit.text.words import is_stop_word

_BULLET = re.compile(r"^\W+")

_EXCEPTION = re.compile(r"(?i)[\w.]*(?:error|exception|fatal|panic)(?: \[\w+\])?: ")
_COMPLAINT = re.compile(
    r"(?i)\b(?:error(?! code)|fatal|failed|cannot|could not|not found|no such|denied|missing)\b"
)
_NO_MODEL = re.compile(r"(?:Search by meaning|The reranker) (is still loading|could not be loaded)")


class _ReplyLine(NamedTuple):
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


class _Reply(NamedTuple):
    #: In the order in which a model reads them.
    lines: list[_ReplyLine]
    text: str
    #: A ranking's observations, best first. A ranking has kept to the limits already.
    ranked: list[_ReplyLine] | None = None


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

    def _leads_in(self, line: _ReplyLine, question: Question) -> bool:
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

    def _within_limits(self, lines: list[_ReplyLine]) -> Iterator[_ReplyLine]:
        seen, tokens = {True: 0, False: 0}, 0
        for line in lines:
            is_name = line.kind == "name"
            seen[is_name] += 1
            tokens += count_tokens(line.text, self.tokenizer) if self.budget else 0
            if seen[is_name] > (self.limit or math.inf) or tokens > (self.budget or math.inf):
                return
            yield line

    def _read(self, result: Any, query: str) -> _Reply | Score:
        if isinstance(result, Subgraph):
            lines = _lines_of(entity.to_dict() for entity in result.selection.entities)
            if not isinstance(result, Ranking):
                return _Reply(lines, result.text)
            texts = result.scores["text"].fillna("")
            return _Reply(lines, result.text, [_ReplyLine("observation", text) for text in texts])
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
            return _Reply(list(map(self._line, items)), "\n".join(items))
        if all(isinstance(item, dict) for item in items):
            return self._read_reply(_saying(to_json(items, indent=True)), query)
        raise UsageError(
            f"A search gave {type(result).__name__}. Return text, a list of texts, a tool's reply, "
            "a Graph or a Subgraph, and an empty list if nothing is found."
        )

    def _read_reply(self, reply: Json, query: str) -> _Reply | Score:
        text = "\n".join(responses.text_blocks(reply))
        if responses.is_flagged(reply) or (
            responses.failed(reply) and not self._starts_stored(text)
        ):
            said = self.graph.mask(responses.transcript(reply))
            return Score(note=f"The search was refused. {shorten(said, 200)}")
        try:
            answer = records_in(reply, "search_nodes", self.spellings)
        except (UntestableError, RefusedError):
            return _Reply(list(map(self._line, self._pieces(text, query))), text)
        if not answer.is_brief:
            return _Reply(_lines_of(answer.entities), text)
        # Its observations may be under a key of its own. A name that is no hit is in a relation.
        hits = [entity["name"] for entity in answer.entities]
        lines = map(self._line, [*self._pieces(text, query), *hits])
        return _Reply([line for line in lines if line.kind != "name" or line.text in hits], text)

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

    def _line(self, text: str) -> _ReplyLine:
        return _ReplyLine("name" if text in self.graph.first_row else "text", text)


def best_word(question: str, score: Callable[[str], Score]) -> Score:
    """Search for each word of a question. The best finds most, first, and at least cost."""
    words = [word for word in re.findall(r"\w+", question) if not is_stop_word(word)]
    return max(map(score, words or [question]), key=_merit)


class Answered(NamedTuple):
    """How a server did on one question."""

    score: Score
    #: From sending the question to having its reply, if there was one to score.
    seconds: float | None = None
    #: The score of the question's best word, if that was asked for.
    by_word: Score = Score()


class Examined(NamedTuple):
    """How a server did on all the questions."""

    answers: list[Answered]
    #: What the server refused, lost or failed at.
    remarks: list[str]
    is_model: bool
    #: What ended the run early.
    error: ServerError | None = None


def require_names(targets: Mapping[str, TargetLike]) -> None:
    if not isinstance(targets, Mapping) or not all(isinstance(n, str) and n for n in targets):
        raise UsageError('targets gives each server a name, as in {"mine": ["node", "server.js"]}.')


def ask_server(
    target: TargetLike,
    questions: Sequence[Question],
    scorer: Scorer,
    timeout: float = DEFAULT_TIMEOUT,
    env: Mapping[str, str] | None = None,
    *,
    by_word: bool = False,
) -> Examined:
    """Seed a sandboxed server with the scorer's memory, and search for each question."""
    answers: list[Answered] = []
    remarks: list[str] = []
    is_model, failure, hide = False, None, Discretion()
    try:
        resolved = resolve(target)
        is_model, hide = resolved.is_model, Discretion(resolved.command, env)
        with sandbox(resolved, timeout, env) as box:
            box.require_empty(server := box.start())
            driver = Driver(server)
            scorer = scorer._replace(spellings=driver.spellings)
            absent, remarks = _seed(driver, scorer.graph)
            remarks += _warm_up(driver, timeout)
            for question in questions:
                answers.append(_ask(driver, question, scorer, absent, by_word))
    except ServerError as error:
        failure = type(error)(hide(str(error)))
        remarks.append(gist_of(scorer.graph.mask(str(failure))))
        answers += [Answered(Score(note=remarks[-1]))] * (len(questions) - len(answers))
    return Examined(hide.within(answers), hide.within(remarks), is_model, failure)


def remarks_on(scores: Sequence[Score], said: Sequence[str] = ()) -> str:
    """Add to what has been said of a server how many questions have no score, and why."""
    if notes := [score.note for score in scores if score.note]:
        reason = "" if notes[0] in said else f" {notes[0]}"
        said = [*said, f"Not scored: {len(notes)} of {len(scores)}.{reason}"]
    return " ".join(said)


def gist_of(error: str) -> str:
    """The first line of a server's error, and the line of its stderr that names the cause.

    Node.js ends with its version and npm with the path of a log, so the last line is a last resort.
    """
    first, *others = map(str.strip, error.splitlines())
    # Of chained exceptions the last one ended the server. Of other complaints the first says why.
    telling = [*filter(_EXCEPTION.match, others[::-1]), *filter(_COMPLAINT.search, others)]
    first = first.replace("The end of its stderr:", "It said:")
    return shorten(" ".join([first, *(telling or others[::-1])[:1]]), 400)


def _warm_up(driver: Driver, timeout: float) -> list[str]:
    """Search once, which may build an index, and wait until `memkit serve` has its models."""
    deadline = time.monotonic() + timeout
    while True:
        reply = responses.transcript(driver.call("search_nodes", {"query": "memory"}))
        note = _NO_MODEL.search(reply)
        if not note or note[1] == "could not be loaded" or time.monotonic() > deadline:
            return [f"{note[0]}, so it was measured without that."] if note else []
        time.sleep(0.2)


def _ask(
    driver: Driver, question: Question, scorer: Scorer, absent: list[_ReplyLine], by_word: bool
) -> Answered:
    def search(query: str) -> Json:
        return driver.call("search_nodes", {"query": query})

    for wanted in (*question.expected, *question.forbidden):
        if any(line.shows(wanted) for line in absent):
            text = scorer.graph.quoted(wanted.text)
            unscored = Score(note=f"The server did not store {text}.")
            return Answered(unscored, by_word=unscored)
    start = time.perf_counter()
    reply = search(question.text)
    seconds = time.perf_counter() - start
    score = scorer.score(reply, question)
    answered = Answered(score, None if score.note else seconds)
    if by_word:
        best = best_word(question.text, lambda word: scorer.score(search(word), question, word))
        return answered._replace(by_word=best)
    return answered


def _seed(driver: Driver, graph: Graph) -> tuple[list[_ReplyLine], list[str]]:
    """Store the memory and read it back. Return what is not there, and what to say of that."""
    entities: list[Json] = [
        {"name": e.name, "entityType": e.entity_type, "observations": list(e.observations)}
        for e in join_repeated_names(graph)
    ]
    triples = dict.fromkeys((r.source, r.target, r.relation_type) for r in graph.relation_records)
    relations = [{"from": a, "to": b, "relationType": kind} for a, b, kind in triples]
    refused = driver.create("entities", entities)
    names = [refusal.record["name"] for refusal in refused]
    remarks = []
    if refused:
        remarks.append(f"It refused {graph.quoted_listing(names)}. {refused[0].reason}")
    try:
        if unlinked := driver.create("relations", relations):
            remarks.append(f"It refused {count(len(unlinked), 'relation')}. {unlinked[0].reason}")
    except UntestableError as error:
        remarks.append(f"No relation was stored. {error}")

    accepted = [entity for entity in entities if entity["name"] not in names]
    try:
        found, _, unsure = driver.fetch((entity["name"] for entity in accepted), whole=True)
    except (UntestableError, RefusedError) as error:
        found, unsure = {}, [entity["name"] for entity in accepted]
        remarks.append(str(error))
    if unsure:
        remarks.append(
            f"{count(len(unsure), 'entity')} could not be read back, and may be missing."
        )
    lost = [line for e in accepted if e["name"] not in unsure for line in _lacks(e, found)]
    if lost:
        texts = graph.quoted_listing([line.text for line in lost], 3)
        remarks.append(f"It accepted, but does not give back, {texts}.")
    refused_lines = [line for refusal in refused for line in _lacks(refusal.record, {})]
    return refused_lines + lost, list(map(graph.mask, remarks))


def _lacks(entity: Json, found: Mapping[str, Json]) -> Iterator[_ReplyLine]:
    if entity["name"] not in found:
        yield _ReplyLine("name", entity["name"])
    kept = found.get(entity["name"], {}).get("observations", [])
    yield from (
        _ReplyLine("observation", text) for text in entity["observations"] if text not in kept
    )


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


def _lines_of(entities: Iterable[Json]) -> list[_ReplyLine]:
    return [
        line
        for entity in entities
        for line in (
            _ReplyLine("name", entity["name"]),
            *(_ReplyLine("observation", text) for text in entity["observations"]),
        )
    ]


def _place(lines: list[_ReplyLine], wanted: list[Wanted]) -> int | None:
    """Find the first line that shows any of what is wanted, counting from 1."""
    return next((n for n, line in enumerate(lines, 1) if any(map(line.shows, wanted))), None)
