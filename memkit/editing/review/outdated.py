"""Proposals from a language model's answers, which are checked against the memory."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import date

from memkit.changes.chronology import chronology
from memkit.editing.review.actions import DROP_OUTDATED, Action, Proposal
from memkit.editing.review.answers import Fault, Id, pairs_in
from memkit.editing.review.prompts import Prompts
from memkit.errors import MemkitWarning
from memkit.graph.graph import Graph
from memkit.graph.records import Entity, ObservationFact
from memkit.text.dates import date_in_fields
from memkit.text.wording import count, listing

Ask = Callable[[str], str]
_Pair = tuple[ObservationFact, ObservationFact]
_QUOTE_WIDTH = 300


def asked(graph: Graph, ask: Ask) -> list[Proposal]:
    """Put each part to the model. If that fails midway, keep the answers so far."""
    claims = _Claims(graph)
    prompts = claims.prompts.texts()
    for done, prompt in enumerate(prompts):
        try:
            answer: object = ask(prompt)
        except (Exception, KeyboardInterrupt) as error:
            if not done:
                raise
            # The error's message may quote the model.
            _stopped(f"raised {type(error).__name__}", done, len(prompts))
            break
        # Clients give None when a model declines. Any other type would recur with each part.
        if not isinstance(answer, str | None):
            _stopped(f"returned {type(answer).__name__} in place of str", done, len(prompts))
            break
        claims.read(answer or "", f"part {done + 1}")
    return claims.proposals()


def answered(graph: Graph, answers: str) -> list[Proposal]:
    claims = _Claims(graph)
    claims.read(answers)
    return claims.proposals()


def _stopped(cause: str, done: int, parts: int) -> None:
    _warn(
        f"ask {cause} on part {done + 1} of {parts}, so the review is incomplete. "
        f"The rows have the answers to {count(done, 'part')}."
    )


def _warn(message: str) -> None:
    warnings.warn(message, MemkitWarning, stacklevel=2)


class _Claims:
    """The pairs of lines that answers name, and the places of what was ignored."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self.prompts = graph, Prompts(graph)
        self._stamps = chronology(graph).stamp_of
        self._pairs: dict[_Pair, str] = {}
        self._ignored: defaultdict[Fault, list[str]] = defaultdict(list)

    def read(self, answer: str, part: str = "") -> None:
        for line, ids in pairs_in(answer):
            place = part or f"line {line}"
            pair = ids if isinstance(ids, Fault) else self._checked(*ids)
            if isinstance(pair, Fault):
                self._ignored[pair].append(place)
            else:
                self._pairs.setdefault(pair, place)

    def proposals(self) -> list[Proposal]:
        for pair in list(self._in_cycles()):
            self._ignored[Fault.CYCLE].append(self._pairs.pop(pair))
        for fault, places in self._ignored.items():
            where = listing(list(dict.fromkeys(places)))
            _warn(f"Ignored {fault.value} ({len(places):,}, in {where} of the model's answers).")
        in_order = sorted(self._pairs, key=lambda pair: [self._stamps[f].order for f in pair])
        return [self._proposal(*pair) for pair in in_order]

    def _checked(self, *ids: Id) -> _Pair | Fault:
        if any(tag != self.prompts.tag for tag, _ in ids):
            return Fault.OTHER_VERSION
        if not all(1 <= number <= len(self.prompts.facts) for _, number in ids):
            return Fault.NO_SUCH_LINE
        old, new = (self.prompts.facts[number - 1] for _, number in ids)
        if old.text == new.text:
            return Fault.ITSELF
        return Fault.BACKWARDS if self._is_known_to_precede(new, old) else (old, new)

    def _is_known_to_precede(self, first: ObservationFact, second: ObservationFact) -> bool:
        if self._stamps[first].order > self._stamps[second].order:
            return False
        if first.entity == second.entity and first.entity not in self._graph.repeated_rows:
            return True
        one, other = self._stamps[first], self._stamps[second]
        if one.basis == other.basis == "git":
            return one.learned != other.learned
        latest, day = self._written_by(first), other.learned
        # A commit's date says only that the line was there by then.
        return bool(latest and day and other.basis != "git" and latest < day.date())

    def _written_by(self, fact: ObservationFact) -> date | None:
        """A line may be much newer than the createdAt that it has from its entity."""
        _, learned, basis = self._stamps[fact]
        extra = self._graph.entity_records[self._graph.first_row[fact.entity]].extra or {}
        is_inherited = basis == "field" and learned == date_in_fields(extra, or_updated=False)
        return learned.date() if learned and not is_inherited else None

    def _in_cycles(self) -> Iterator[_Pair]:
        import networkx as nx

        groups = nx.strongly_connected_components(nx.DiGraph(list(self._pairs)))
        group_of = {fact: number for number, group in enumerate(groups) for fact in group}
        return ((old, new) for old, new in self._pairs if group_of[old] == group_of[new])

    def _proposal(self, old: ObservationFact, new: ObservationFact) -> Proposal:
        quoted = self._graph.quoted
        elsewhere = "" if new.entity == old.entity else f" in {quoted(new.entity)}"
        evidence = (
            f"A language model says that {quoted(new.text, _QUOTE_WIDTH)}{elsewhere} "
            f"replaces {quoted(old.text, _QUOTE_WIDTH)}."
        )
        action = Action(DROP_OUTDATED, (old.text,), (old.entity, new.text, new.entity))
        records = [Entity(fact.entity, "", (fact.text,)) for fact in (old, new)]
        loss = "that line, which may still be true"
        return Proposal("superseded", old.entity, evidence, action, records, loss)
