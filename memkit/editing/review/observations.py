"""Proposals about one entity's observations: old values, repeats and paraphrases."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from datetime import datetime
from itertools import pairwise

from memkit.checks.drift import is_replaced, single_value
from memkit.editing.review.actions import DROP_FOR, DROP_REPEATS, Action, Proposal
from memkit.editing.review.sentences import gist, paraphrases, plain_sentence
from memkit.graph.graph import Graph
from memkit.graph.lookalikes import groups
from memkit.graph.records import Entity, Json
from memkit.text.dates import date_in_fields, date_in_text

_ADDS_A_VALUE = re.compile(r"(?i)\b(?:still|also|too)\b")
_SCOPE = re.compile(r"\(([^\d()]+)\)\.?$")
_WHICH_RECORD = "which of the records of this name says what"


def proposals(graph: Graph, dropped: Container[str]) -> Iterator[Proposal]:
    """Texts that other proposals drop are left out, so that none is chosen to stay."""
    for name in graph.first_row:
        if len(graph.observations_of(name)) > 1:
            yield from _Observations(graph, name, dropped).proposals()


def lost_by_joining(graph: Graph, name: str) -> str | None:
    """Say what would be lost if one name's records became one."""
    records = graph.entities_named(name)
    said = [set(record.observations) for record in records]
    # Records of one name may be two things, unless one of them says all that the others do.
    if len({record.entity_type for record in records} - {""}) > 1 or set().union(*said) not in said:
        return _WHICH_RECORD
    if len({str(record.own_extra()["id"]) for record in records if "id" in record.own_extra()}) > 1:
        return "that the records have different ids"
    return None


def _returns(graph: Graph, name: str) -> dict[str, str]:
    """Map each sentence that returns after another to what dropping its repeat would lose.

    After "Lives in Rome", "Lives in Oslo" and "Lives in Rome", the repeat records a move back.
    """
    seen, found = set(), {}
    for before, line in pairwise(graph.observations_of(name)):
        seen.add(plain_sentence(before))
        if (text := plain_sentence(line)) in seen and text != plain_sentence(before):
            again, between = map(graph.quoted, (line, before))
            found[text] = f"that {again} was said again after {between}"
    return found


class _Observations:
    """The observations of all the records of one name."""

    def __init__(self, graph: Graph, name: str, dropped: Container[str]) -> None:
        records = graph.entities_named(name)
        self._graph, self._name = graph, name
        self._pairs = [
            p for r in records for p in r.described_observations() if p[0] not in dropped
        ]
        self._copies = Counter(text for text, _ in self._pairs)
        once_per_record = Counter(text for r in records for text in set(r.observations))
        self._twice_in_a_record = self._copies - once_per_record
        spread = Counter(text for r in records for text in set(map(plain_sentence, r.observations)))
        self._lost_with_repeats = _returns(graph, name)
        self._lost_with_repeats |= {text: _WHICH_RECORD for text in spread if spread[text] > 1}

    def proposals(self) -> Iterator[Proposal]:
        """No text that one proposal keeps is dropped by another, unless with all its repeats."""
        quoted, quoted_listing = self._graph.quoted, self._graph.quoted_listing
        settled: set[str] = set()
        for older, newest, why in _older_values(self._pairs):
            settled.update(older, [newest])
            evidence = f"{quoted(newest)} {why} {quoted_listing(older, 3)}."
            loss = f"{quoted_listing(older, 3)}, which may still be true"
            yield self._proposal("superseded", evidence, older, newest, loss)
        texts = [text for text, _ in self._pairs if text not in settled]
        for alike in groups(texts, plain_sentence):
            kept, *others = _longest_first(alike)
            # Joining the records drops the exact repeats between them.
            if not others and kept not in self._twice_in_a_record:
                continue
            same = f"says the same as {quoted_listing(others, 2)}" if others else "is stored again"
            evidence = f"{quoted(kept)} {same}."
            lost = self._lost_with_repeats.get(plain_sentence(kept))
            yield self._proposal("repeat", evidence, others, kept, lost)
        for kept, others in self._reworded(texts):
            evidence = f"{quoted(kept, 120)} seems to say the same."
            loss = f"the wording of {quoted_listing(others, 3)}"
            yield self._proposal("repeat", evidence, others, kept, loss)

    def _reworded(self, texts: list[str]) -> Iterator[tuple[str, list[str]]]:
        by_gist: defaultdict[object, list[str]] = defaultdict(list)
        for text in _longest_first(texts):
            by_gist[gist(text) or text].append(text)
        wordings = {alike[0]: alike for alike in by_gist.values()}
        covered = paraphrases(self._name, wordings)
        for kept, others in covered.items():
            wordings[kept] += [text for other in others for text in wordings.pop(other)]
        for kept, alike in wordings.items():
            if others := [text for text in alike if plain_sentence(text) != plain_sentence(kept)]:
                yield kept, others

    def _proposal(
        self, kind: str, evidence: str, going: list[str], kept: str, loss: str | None
    ) -> Proposal:
        action = Action(DROP_FOR, tuple(going), (kept, self._name))
        if not going:
            action = Action(DROP_REPEATS, (kept,), (self._name,))
        # Counting the whole entity's tokens for each proposal would take quadratic time.
        texts = tuple(text for text in (*going, kept) for _ in range(self._copies[text]))
        return Proposal(kind, self._name, evidence, action, [Entity(self._name, "", texts)], loss)


def _longest_first(texts: list[str]) -> list[str]:
    return sorted(set(texts), key=lambda text: (-len(text), text))


def _older_values(observations: Iterable[tuple[str, Json]]) -> Iterator[tuple[list[str], str, str]]:
    """Yield a label's older texts, its newest, and how that is known."""
    by_label = defaultdict(list)
    for text, fields in observations:
        pair = single_value(text)
        if pair and is_replaced(pair[0]) and "\n" not in text and not _ADDS_A_VALUE.search(text):
            by_label[pair[0]].append((text, _written(*pair, fields)))
    for dated in by_label.values():
        texts = [text for text, _ in dated]
        if len(set(map(gist, texts))) < 2 or _have_their_own_scopes(texts):
            continue
        newest, why = texts[-1], "was stored after"
        times = [(time, place) for place, (_, time) in enumerate(dated) if time]
        if len(times) == len(texts) and len({time for time, _ in times}) > 1:
            newest, why = texts[max(times)[1]], "has a later date than"
        yield [text for text in dict.fromkeys(texts) if text != newest], newest, why


def _have_their_own_scopes(texts: list[str]) -> bool:
    """Both of "Version: 2 (server)" and "Version: 1 (client)" are true."""
    return len({found[1] for text in texts if (found := _SCOPE.search(text))}) == len(texts)


def _written(label: str, value: str, fields: Json) -> datetime | None:
    """Under a label, a date after "on" or "since" is a stamp too, as is any under "Last run:"."""
    opening = re.search(r"(?=20\d\d)" if label.startswith("last ") else r"\b(?:on|since) ", value)
    return (
        date_in_fields({"updatedAt": fields.get("updatedAt")})
        or date_in_fields(fields)
        or date_in_text(f"{label}: {value}")
        or (date_in_text(value[opening.end() :]) if opening else None)
    )
