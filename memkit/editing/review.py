"""`review`: proposals that clear out clutter, each with what it would save and would lose.

Each rule is a generator of `_Proposal`, and `_by_rules` gathers them. A rule belongs here only if
it is right four times in five on real memories. No proposal's effect may depend on whether another
is chosen, since `apply` takes any of them in any order.
"""

from __future__ import annotations

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby, pairwise
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from memkit.checks.drift import is_replaced, single_value
from memkit.checks.stale import StalePath, stale_paths, with_new_places
from memkit.editing.apply import CHANGE_A_LINE, Action, Form, carried_out
from memkit.editing.ask import Ask, Pair, answered, asked
from memkit.errors import GitError, MemkitWarning, UsageError
from memkit.graph.costs import total_tokens
from memkit.graph.graph import Graph, require_graph
from memkit.graph.loading import files_by_name, reached_from
from memkit.graph.lookalikes import groups, intended_entities, same_things, words_of
from memkit.graph.records import Entity, EntityFact, Fact, Json, ObservationFact, Relation
from memkit.graph.source import HEADING_MARK, Places, Size
from memkit.paths import PathLike
from memkit.progress import with_progress
from memkit.text.dates import date_in_fields, date_in_text
from memkit.text.wording import count, listing
from memkit.text.words import name_key, singular

if TYPE_CHECKING:
    import pandas as pd

KINDS = ("merge", "rewire", "retype", "repeat", "superseded", "stale", "index")

# In "git add ." and "cd .." the stop is no punctuation.
_FINAL_STOP = re.compile(r"[\w)][.。]")
_ADDS_A_VALUE = re.compile(r"(?i)\b(?:still|also|too)\b")
_NOT_IN_A_LINK = re.compile(r"[\x00-\x20%#()<>:&\\]")
_LONGEST_SUMMARY = 150
_SCOPE = re.compile(r"\(([^\d()]+)\)\.?$")


def review(graph: Graph, root: PathLike | None = None, ask: Ask | None = None) -> pd.DataFrame:
    """Propose edits that clear out clutter. Nothing is changed.

    The kinds are `merge` for entities that are one thing, `rewire` for an undefined name that
    seems to mean an entity, `retype` for a type written in several ways, `repeat` for an
    observation that is stored again, `superseded` for an older value of a label such as "Status:"
    or a line that `ask` finds outdated, `stale` for a path that has left the project, and `index`
    for a note that its index does not lead to.

    Parameters
    ----------
    graph : Graph
        The memory.
    root : path, optional
        The folder, in a git repository, of the project that the memory is about. Its default,
        and what makes a path stale, are as in `check`.
    ask : callable, optional
        Takes a prompt and returns your language model's answer: a JSON list, "[]" for nothing. It
        is called once for each part of the memory, with likely secrets masked. What is wrong with
        an answer is ignored, with a `MemkitWarning`. If it raises after the first part, you get a
        warning and the rows so far.

    Returns
    -------
    pandas.DataFrame
        One row for each proposal: kind, subject, evidence, action, tokens_saved, sure, place.
        `tokens_saved` is an estimate for read_graph, if that row alone is applied. `sure` is true
        only where carrying the row out loses no information. The evidence of every other row ends
        with what it would lose. `place` is the `file:line` that the row is about.

    See Also
    --------
    apply : Carry out some of the rows.
    patch : Carry them out in Markdown notes.
    choose : Tick them in a notebook.

    Examples
    --------
    >>> import memkit
    >>> rows = memkit.review(memkit.example("damaged"))
    >>> rows.action[0], bool(rows.sure[0])
    ('merge "Payment Gateway" into "payment-gateway"', False)
    >>> len(memkit.review(memkit.example("damaged"), ask=lambda prompt: "[]")) == len(rows)
    True
    """
    if ask is not None and not callable(ask):
        raise UsageError("ask must be a function that takes a prompt and returns a model's answer.")
    require_graph(graph)
    # The rules come first, so that a wrong root fails before a model is paid.
    by_rules = _by_rules(graph, root)
    return _frame(graph, by_rules, asked(graph, ask) if ask is not None else [])


def review_with_answers(graph: Graph, root: PathLike | None, answers: str) -> pd.DataFrame:
    """Review with the text that a model wrote in answer to any of the prompts."""
    return _frame(graph, _by_rules(graph, root), answered(graph, answers))


def verdict(sure: bool) -> str:
    return "Sure: nothing is lost." if sure else "Not sure."


def savings(before: Graph, after: Graph) -> str:
    saved = before.tokens - after.tokens
    return f"Tokens saved: {saved:,} of {before.tokens:,} ({saved / before.tokens:.0%})."


class _Proposal(NamedTuple):
    kind: str
    subject: str
    evidence: str
    action: Action
    #: The records that it would change, from which the tokens saved are estimated. Counting the
    #: whole memory for each proposal would take quadratic time.
    records: Sequence[Entity | Relation]
    #: What carrying it out would lose, to follow "Would lose". With None, the proposal is sure.
    loss: str | None
    #: In a table or another long block of a note, how far down the line is that it is about.
    lines_down: int = 0

    def row(self) -> tuple[str, str, str, str, int, bool]:
        before = Graph(
            tuple(record for record in self.records if isinstance(record, Entity)),
            tuple(record for record in self.records if isinstance(record, Relation)),
        )
        saved = total_tokens(before) - total_tokens(carried_out(before, [self.action]))
        evidence = f"{self.evidence} Would lose {self.loss}." if self.loss else self.evidence
        return self.kind, self.subject, evidence, str(self.action), saved, self.loss is None


def _frame(graph: Graph, by_rules: list[_Proposal], by_model: list[Pair]) -> pd.DataFrame:
    from memkit.graph.tables import BOOLEAN, INTEGER, TEXT, findings_frame, from_rows

    proposed = {
        (ObservationFact(p.subject, text), ObservationFact(p.subject, p.action.others[0]))
        for p in by_rules
        if p.kind == "superseded"
        for text in p.action.going
    }
    proposals = by_rules + [_outdated(graph, *pair) for pair in by_model if pair not in proposed]
    proposals.sort(key=lambda proposal: KINDS.index(proposal.kind))
    texts = dict.fromkeys(["kind", "subject", "evidence", "action"], TEXT)
    rows = ((*p.row(), _place(graph, p)) for p in proposals)
    frame = from_rows(rows, **texts, tokens_saved=INTEGER, sure=BOOLEAN, place=TEXT)
    return findings_frame(frame, graph.mask, "proposal")


def _place(graph: Graph, proposal: _Proposal) -> str | None:
    """Name the first line that a proposal changes or, for an index, the note that it lacks."""
    action, source, record = proposal.action, graph.source, proposal.records[0]
    if action.form == Form.REWIRE:
        record = proposal.records[-1]
    elif action.form == Form.MERGE:
        record = graph.entities_named(action.going[0])[0]
    fact: Fact = EntityFact(record.name) if isinstance(record, Entity) else record.triple()
    if action.form in CHANGE_A_LINE:
        fact = ObservationFact(action.entity, action.going[0])
        record = next(e for e in graph.entities_named(action.entity) if fact.text in e.observations)
    if source.places:
        [place] = source.places.of([fact])
        return place and f"{place.file}:{place.line + proposal.lines_down}"
    is_in_a_file = source.origin and not source.store and record.line
    return f"{source.name}:{record.line}" if is_in_a_file else None


def _by_rules(graph: Graph, root: PathLike | None) -> list[_Proposal]:
    """Leave out the proposals whose effect would depend on whether another is chosen."""
    paths = _stale_paths(graph, root)
    files = [_stale_name(graph, path) for path in paths if path.text is None]
    gone = {p.subject for p in files}
    # A file's new path may be an undefined name, which the move will define.
    gone |= {name for p in files for name in p.action.others if name not in graph.first_row}
    merges = list(_merges(graph))
    of_names = [*merges, *_joins(graph), *_rewires(graph, merges)]
    of_names = [p for p in of_names if gone.isdisjoint(p.action.going + p.action.others)] + files

    of_texts = list(_stale_lines(graph, paths))
    stale = {(p.subject, *p.action.going) for p in of_texts if p.action.form == Form.REWORD}
    for name in with_progress(graph.first_row, "Reviewing"):
        of_texts += _repeats_and_old_values(graph, name, stale)
    shared = _shared_in_merges(graph, of_names)
    of_texts = [
        p
        for p in of_texts
        if p.subject not in gone and shared.isdisjoint((p.subject, t) for t in p.action.going)
    ]
    entity_types = _retypes(graph, Form.RETYPE_ENTITIES, graph.entity_records)
    relation_types = _retypes(graph, Form.RETYPE_RELATIONS, graph.relation_records)
    return [*of_names, *entity_types, *relation_types, *of_texts, *_index_lines(graph)]


def _stale_paths(graph: Graph, root: PathLike | None) -> list[StalePath]:
    try:
        return stale_paths(graph, root)
    except GitError as error:
        if root is not None:
            raise
        warnings.warn(f"Paths were not checked: {error}", MemkitWarning, stacklevel=4)
        return []


def _shared_in_merges(graph: Graph, proposals: list[_Proposal]) -> set[ObservationFact]:
    """Find the observations whose text another entity of the same merge also has."""
    merges = [p.action for p in proposals if p.action.form == Form.MERGE]
    into = {name: action.others[0] for action in merges for name in action.going}

    def after_merges(fact: ObservationFact) -> tuple[str, str]:
        # A file may move to a name that is itself merged into another.
        name = into.get(fact.entity, fact.entity)
        return into.get(name, name), fact.text

    names = {*into, *into.values()}
    facts = {ObservationFact(name, text) for name in names for text in graph.observations_of(name)}
    copies = Counter(map(after_merges, facts))
    return {fact for fact in facts if copies[after_merges(fact)] > 1}


def _records_of(graph: Graph, names: list[str]) -> list[Entity | Relation]:
    entities = [entity for name in names for entity in graph.entities_named(name)]
    return [*entities, *graph.relations_touching(names)]


def _merges(graph: Graph) -> Iterator[_Proposal]:
    def namespace(name: str) -> str:
        return name.partition("::")[0] if "::" in name else ""

    def weight(name: str) -> tuple[int, ...]:
        return uses[namespace(name)], graph.degree(name), len(graph.observations_of(name))

    uses = Counter(map(namespace, graph.first_row))
    for names in same_things(graph):
        kept = max(names, key=weight)
        going = [name for name in names if name != kept]
        evidence = "The names differ only in case or separators."
        types = list(dict.fromkeys(graph.type_of(name) or "" for name in names))
        if len(types) > 1:
            evidence += f" Their types are {graph.quoted_listing(types)}."
        action = Action(Form.MERGE, tuple(going), (kept,))
        moved = graph.quoted_listing(going, 3)
        loss = f"which facts are about {moved}, as they move to {graph.quoted(kept)}"
        yield _Proposal("merge", kept, evidence, action, _records_of(graph, names), loss)


def _joins(graph: Graph) -> Iterator[_Proposal]:
    """Records of one name may be two things, unless one of them says all that the others do."""
    for name in graph.repeated_rows:
        records = graph.entities_named(name)
        said = [set(record.observations) for record in records]
        types = {record.entity_type for record in records} - {""}
        ids = {str(record.own_extra()["id"]) for record in records if "id" in record.own_extra()}
        if set().union(*said) in said and len(types) < 2 and len(ids) < 2:
            evidence = f"{len(records)} records are named {graph.quoted(name)}."
            action = Action(Form.JOIN, (name,))
            yield _Proposal("merge", name, evidence, action, _records_of(graph, [name]), None)


def _rewires(graph: Graph, merges: list[_Proposal]) -> Iterator[_Proposal]:
    """Rewire to the name that stays after the merges, if just one of its spellings does."""
    kept_for = {name: merge.subject for merge in merges for name in merge.action.going}
    things = Counter(name_key(name) for name in graph.first_row if name not in kept_for)
    for name, meant in intended_entities(graph).items():
        meant = kept_for.get(meant, meant)
        # A relation between the two shows that they are two things.
        is_related = any(meant in (r.source, r.target) for r in graph.relations_touching([name]))
        if things[name_key(meant)] > 1 or is_related:
            continue
        relations = count(graph.degree(name), "relation")
        evidence = f"No entity has this name, which is in {relations}."
        evidence += f" {graph.quoted(meant)} is like it."
        action = Action(Form.REWIRE, (name,), (meant,))
        records = [graph.entities_named(meant)[0], *_records_of(graph, [name])]
        loss = f"the name {graph.quoted(name)}, which may mean something else"
        yield _Proposal("rewire", name, evidence, action, records, loss)


def _retypes(graph: Graph, form: Form, records: Sequence[Entity | Relation]) -> Iterator[_Proposal]:
    users = defaultdict(list)
    for record in records:
        name = record.entity_type if isinstance(record, Entity) else record.relation_type
        users[name].append(record)
    noun = "entity" if form == Form.RETYPE_ENTITIES else "relation"
    # In a relation's type, a final s is a verb's ending.
    key = (lambda name: singular(name_key(name))) if noun == "entity" else name_key
    for types in groups(users, key):
        kept, *others = sorted(types, key=lambda name: -len(users[name]))
        spellings = listing([f"{graph.quoted(t)} ({len(users[t]):,})" for t in (kept, *others)])
        evidence = f"One {noun} type is written in {len(types)} ways: {spellings}."
        changed = [record for name in others for record in users[name]]
        loss = None
        if unlike := [name for name in others if _plain_type(name) != _plain_type(kept)]:
            those = graph.quoted_listing(unlike)
            loss = f"any difference between {those} and {graph.quoted(kept)}"
        action = Action(form, tuple(others), (kept,))
        yield _Proposal("retype", kept, evidence, action, changed, loss)


def _plain_type(name: str) -> str:
    """Write a type's words in lower case. Beside a digit or a sign, separators may matter and stay.

    >>> _plain_type("worksAt"), _plain_type("WORKS_AT"), _plain_type(".NET-5"), _plain_type("A-")
    ('works at', 'works at', '.net-5', 'a-')
    """
    is_only_words = all(part.isalpha() for part in re.split("[ _-]", name))
    return " ".join(words_of(name)) if is_only_words else name.lower()


def _repeats_and_old_values(
    graph: Graph, name: str, stale: Container[tuple[str, ...]]
) -> Iterator[_Proposal]:
    """No text that one proposal keeps is changed by another, unless with all its repeats."""
    records = graph.entities_named(name)
    lines = [line for record in records for line in record.described_observations()]
    lines = [(text, fields) for text, fields in lines if (name, text) not in stale]
    if places := graph.source.places:
        apart = {text for note in records for text in _told_apart_by_place(note, places)}
        lines = [(text, fields) for text, fields in lines if _without_stop(text) not in apart]
    if len(lines) < 2:
        return
    copies = Counter(text for text, _ in lines)

    def proposal(kind: str, why: str, going: list[str], kept: str, loss: str | None) -> _Proposal:
        action = Action(Form.DROP_FOR, tuple(going), (kept, name))
        if not going:
            action = Action(Form.DROP_REPEATS, (kept,), (name,))
        texts = tuple(text for text in (*going, kept) for _ in range(copies[text]))
        evidence = f"{graph.quoted(kept)} {why}."
        return _Proposal(kind, name, evidence, action, [Entity(name, "", texts)], loss)

    settled: set[str] = set()
    for older, newest, how in _older_values(lines):
        settled.update(older, [newest])
        those = graph.quoted_listing(older, 3)
        loss = f"{those}, which may still be true"
        yield proposal("superseded", f"{how} {those}", older, newest, loss)

    twice_in_a_record = copies - Counter(text for r in records for text in set(r.observations))
    losses = _lost_with_repeats(graph, name)
    for alike in groups((text for text, _ in lines if text not in settled), _without_stop):
        kept, *others = sorted(set(alike), key=lambda text: (-len(text), text))
        # Exact repeats between records go when the records are joined.
        if others or kept in twice_in_a_record:
            why = (
                f"says the same as {graph.quoted_listing(others, 2)}"
                if others
                else "is stored again"
            )
            yield proposal("repeat", why, others, kept, losses.get(_without_stop(kept)))


def _told_apart_by_place(note: Entity, places: Places) -> set[str]:
    """Find the sentences of a note whose copies are not all in one list, or side by side.

    What stands above a list, whether a heading or not, says what it is about. So "Remote: yes"
    in two lists is two facts, and a description may say what the body says.
    """
    facts = [ObservationFact(note.name, text) for text in note.observations]
    lists: defaultdict[str, set[int]] = defaultdict(set)
    lists[_without_stop(str(note.own_extra().get("description", "")))].add(-1)
    number, end, previous = 0, 0, None
    for fact, place in zip(facts, places.of(facts), strict=True):
        text, line = _without_stop(fact.text), place.line if place else end
        number += line > end + (text == previous)
        lists[text].add(number)
        end, previous = line + _own_lines(fact.text).count("\n") + 1, text
    return {text for text, numbers in lists.items() if len(numbers) > 1}


def _own_lines(text: str) -> str:
    """Code and tables start on the line after their headings."""
    return text.rpartition(f"{HEADING_MARK}\n")[2]


def _lost_with_repeats(graph: Graph, name: str) -> dict[str, str]:
    """Map sentences to what dropping their repeats would lose, if anything.

    After "Lives in Rome", "Lives in Oslo" and "Lives in Rome", the repeat records a move back.
    """
    seen, losses = set(), {}
    for before, line in pairwise(graph.observations_of(name)):
        seen.add(_without_stop(before))
        if (text := _without_stop(line)) in seen and text != _without_stop(before):
            losses[text] = f"that {graph.quoted(line)} was said again after {graph.quoted(before)}"
    records = graph.entities_named(name)
    spread = Counter(text for r in records for text in set(map(_without_stop, r.observations)))
    in_several = (text for text in spread if spread[text] > 1)
    return losses | dict.fromkeys(in_several, "which of the records of this name says what")


def _without_stop(text: str) -> str:
    """Remove a sentence's final full stop.

    >>> _without_stop("Draws 5 mW."), _without_stop("Main.java runs cd ..")
    ('Draws 5 mW', 'Main.java runs cd ..')
    """
    text = text.rstrip()
    return text[:-1] if _FINAL_STOP.fullmatch(text[-2:]) else text


def _older_values(lines: Iterable[tuple[str, Json]]) -> Iterator[tuple[list[str], str, str]]:
    """Yield a label's older texts, its newest, and how that is known.

    Under a note's heading, one label mostly belongs to several things, so those lines are left.
    """
    by_label = defaultdict(list)
    for text, fields in lines:
        pair = None if HEADING_MARK in text or "\n" in text else single_value(text)
        if pair and is_replaced(pair[0]) and not _ADDS_A_VALUE.search(text):
            label, value = pair
            by_label[label].append((text, name_key(value), _written(label, value, fields)))
    for found in by_label.values():
        texts, values, times = zip(*found, strict=True)
        if len(set(values)) < 2 or _have_their_own_scopes(texts):
            continue
        newest, how = texts[-1], "was stored after"
        if all(times) and len(set(times)) > 1:
            latest = max(range(len(times)), key=lambda place: (times[place], place))
            newest, how = texts[latest], "has a later date than"
        yield [text for text in dict.fromkeys(texts) if text != newest], newest, how


def _have_their_own_scopes(texts: Sequence[str]) -> bool:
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


def _outdated(graph: Graph, old: ObservationFact, new: ObservationFact) -> _Proposal:
    elsewhere = "" if new.entity == old.entity else f" in {graph.quoted(new.entity)}"
    evidence = (
        f"A language model says that {graph.quoted(new.text, 300)}{elsewhere} "
        f"replaces {graph.quoted(old.text, 300)}."
    )
    action = Action(Form.DROP_OUTDATED, (old.text,), (old.entity, new.text, new.entity))
    records = [Entity(fact.entity, "", (fact.text,)) for fact in (old, new)]
    loss = "that line, which may still be true"
    return _Proposal("superseded", old.entity, evidence, action, records, loss)


def _stale_name(graph: Graph, path: StalePath) -> _Proposal:
    name = path.entity
    if path.new_place:
        action = Action(Form.MERGE, (name,), (path.new_place,))
        loss = "the old path as a name, though its facts move to the new one"
    else:
        action = Action(Form.DELETE, (name,))
        facts = count(len(graph.observations_of(name)), "observation")
        loss = f"the entity, with {facts} and {count(graph.degree(name), 'relation')}"
    records = _records_of(graph, [name, *action.others])
    return _Proposal("stale", name, _fate(graph, path), action, records, loss)


def _stale_lines(graph: Graph, paths: list[StalePath]) -> Iterator[_Proposal]:
    for (name, text), group in groupby(paths, lambda path: (path.entity, path.text)):
        if text is None:
            continue
        in_line = list(group)
        if any(path.new_place for path in in_line):
            action = Action(Form.REWORD, (text,), (with_new_places(text, in_line), name))
            loss = "the record of where it was"
        else:
            # The rest of the line may well be true, and only its owner can tell.
            action = Action(Form.KEEP, (text,), (name,))
            loss = "nothing, and mends nothing: with no new place, the line is yours to correct"
        evidence = " ".join(_fate(graph, path) for path in in_line)
        own = _own_lines(text)
        down = own.count("\n", 0, max(own.find(in_line[0].path), 0))
        yield _Proposal("stale", name, evidence, action, [Entity(name, "", (text,))], loss, down)


def _fate(graph: Graph, path: StalePath) -> str:
    old = graph.quoted(path.path, 120)
    if path.new_place:
        new = graph.quoted(path.new_place, 120)
        return f"Commit {path.commit} moved {old}, which is now {new}."
    return f"Commit {path.commit} removed {old}."


def _index_lines(graph: Graph) -> Iterator[_Proposal]:
    """Give a line to each note that its index does not lead to, while the agent would load it."""
    if not (places := graph.source.places) or not places.is_folder:
        return
    files = files_by_name(graph)
    for index, index_file in files.items():
        if not places.agent.is_index(index_file) or not (
            limit := places.agent.limit_of(index_file)
        ):
            continue
        reached = {index, *reached_from(graph, places, [index], whole=True)}
        folder, per_line = PurePosixPath(index_file).parent, 1 / (limit.lines or limit.size)
        # A patch may add a heading between two blank lines.
        fullness = (places.sizes.get(index_file, Size()).fullness or 0) + 3 * per_line
        for name, file in files.items():
            if name in reached or not PurePosixPath(file).is_relative_to(folder):
                continue
            [note] = graph.entities_named(name)
            line = _index_line(graph, note, PurePosixPath(file).relative_to(folder))
            fullness += max(per_line, limit.measure(f"- {line}\r\n") / limit.size)
            if fullness > 1:
                break
            evidence = f"{graph.quoted(index_file)} does not lead to this note."
            action, records = (
                Action(Form.LIST, (name,), (line, index)),
                [note, Entity(index, "", ())],
            )
            loss = "the choice to leave it out, if that was meant"
            yield _Proposal("index", name, evidence, action, records, loss)


def _index_line(graph: Graph, note: Entity, file: PurePosixPath) -> str:
    """An index is loaded in every conversation, so a secret is not copied into it."""
    title = re.sub(r"[][\\`<]", r"\\\g<0>", " ".join(graph.mask(note.name).split()))
    link = f"[{title}]({_NOT_IN_A_LINK.sub(lambda found: quote(found[0]), str(file))})"
    summary = " ".join(graph.mask(str(note.own_extra().get("description") or "")).split())
    if len(summary) > _LONGEST_SUMMARY:
        summary = summary[:_LONGEST_SUMMARY].rsplit(" ", 1)[0] + "…"
    return f"{link} — {summary}" if summary else link
