"""Storing a memory in a real server, and putting questions to it."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from memkit.errors import ServerError, UsageError
from memkit.evaluation.driver import Driver, RefusedError, UntestableError
from memkit.evaluation.privacy import Discretion
from memkit.evaluation.questions import Question
from memkit.evaluation.replies import transcript
from memkit.evaluation.sandbox import require_empty, sandbox
from memkit.evaluation.scoring import Line, Score, Scorer, best_word
from memkit.graph.graph import Graph
from memkit.graph.joining import join_repeated_names
from memkit.graph.records import Json
from memkit.live.client import DEFAULT_TIMEOUT
from memkit.live.targets import TargetLike, resolve
from memkit.text.wording import count, shorten

_NO_MODEL = re.compile(r"(?:Search by meaning|The reranker) (is still loading|could not be loaded)")


class Answered(NamedTuple):
    """How a server did on one question."""

    score: Score
    #: From sending the question to having its reply, if there was one to score.
    seconds: float | None = None
    #: The score of the question's best word, if that was asked for.
    by_word: Score = Score()


class Measured(NamedTuple):
    answers: list[Answered]
    #: What the server refused, lost or failed at.
    remarks: list[str]
    is_model: bool
    #: What ended the run early.
    error: ServerError | None = None


def require_names(targets: Mapping[str, TargetLike]) -> None:
    if not isinstance(targets, Mapping) or not all(isinstance(n, str) and n for n in targets):
        raise UsageError('targets gives each server a name, as in {"mine": ["node", "server.js"]}.')


def measure(
    target: TargetLike,
    questions: Sequence[Question],
    scorer: Scorer,
    timeout: float = DEFAULT_TIMEOUT,
    env: Mapping[str, str] | None = None,
    *,
    by_word: bool = False,
) -> Measured:
    """Seed a sandboxed server with the scorer's memory, and search for each question."""
    answers: list[Answered] = []
    remarks: list[str] = []
    is_model, failure, hide = False, None, Discretion()
    try:
        resolved = resolve(target)
        is_model, hide = resolved.is_model, Discretion(resolved.command, env)
        with sandbox(resolved, timeout, env) as box:
            require_empty(server := box.start())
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
    return Measured(hide.within(answers), hide.within(remarks), is_model, failure)


def remarks_on(scores: Sequence[Score], said: Sequence[str] = ()) -> str:
    """Add to what has been said of a server how many questions have no score, and why."""
    if notes := [score.note for score in scores if score.note]:
        reason = "" if notes[0] in said else f" {notes[0]}"
        said = [*said, f"Not scored: {len(notes)} of {len(scores)}.{reason}"]
    return " ".join(said)


def gist_of(error: str) -> str:
    """The first line of a server's error, and the last, in which a traceback names the cause."""
    first, *others = error.splitlines()
    return shorten(" ".join([first, *map(str.strip, others[-1:])]), 400)


def _warm_up(driver: Driver, timeout: float) -> list[str]:
    """Search once, which may build an index, and wait until `memkit serve` has its models."""
    deadline = time.monotonic() + timeout
    while True:
        reply = transcript(driver.call("search_nodes", {"query": "memory"}))
        note = _NO_MODEL.search(reply)
        if not note or note[1] == "could not be loaded" or time.monotonic() > deadline:
            return [f"{note[0]}, so it was measured without that."] if note else []
        time.sleep(0.2)


def _ask(
    driver: Driver, question: Question, scorer: Scorer, absent: list[Line], by_word: bool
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


def _seed(driver: Driver, graph: Graph) -> tuple[list[Line], list[str]]:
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


def _lacks(entity: Json, found: Mapping[str, Json]) -> Iterator[Line]:
    if entity["name"] not in found:
        yield Line("name", entity["name"])
    kept = found.get(entity["name"], {}).get("observations", [])
    yield from (Line("observation", text) for text in entity["observations"] if text not in kept)
