"""Proposals about types and observations: variants, repeats, boilerplate and old values."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence

from memkit.analysis.check.lookalikes import groups
from memkit.analysis.review import actions
from memkit.analysis.review.actions import Action, Proposal
from memkit.graph.contents import Contents
from memkit.graph.records import Entity, Relation
from memkit.text.words import labelled_value, listing, name_key, quoted, quoted_listing

# A line is boilerplate if this many entities have it, and they are this share of all.
_BOILERPLATE = [(5, 0.2), (25, 0.0)]
# Words that can be added to a sentence without changing what it says.
_FILLERS = {"a", "an", "the", "is", "are", "also", "currently", "now", "very", "that", "its"}
# Signs stay, because "x > 5" is not "x < 5" and C++ is not C#.
_TOKEN = re.compile(r"(?<!\w)[-.]?\d[\d.,:]*\d|(?<!\w)[-.]\w+|\w+|!=|[^\w\s.,;:!'\"`“”‘’()。、-]")
# Unlike `check`, this leaves out labels such as "Port" or "Email", which may have two values.
_CHANGING_LABEL = re.compile(
    r"(?:current |latest |last (?:updated|modified|run|seen)).*"
    r"|(?:.* )?(?:status|state|stage|priority|severity|version|deadline|due|due date|eta|progress"
    r"|owner|assignee|age|employer|salary|price|budget|timeout|coverage)"
    r"|상태|버전|状态|版本|状態"
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:]+)?")
_DATE_FIELDS = ("updatedAt", "createdAt", "timestamp")


def proposals(contents: Contents) -> Iterator[Proposal]:
    yield from _retypes(actions.RETYPE_ENTITIES, contents.entities)
    yield from _retypes(actions.RETYPE_RELATIONS, contents.relations)
    boilerplate = {proposal.subject: proposal for proposal in _boilerplate(contents)}
    yield from boilerplate.values()
    for name in contents.first_row:
        records = [contents.entities[row] for row in contents.rows_named(name)]
        # Records of one name propose the same thing twice, which counts once.
        found = {
            proposal.action: proposal._replace(records=records)
            for entity in records
            if len(entity.observations) > 1
            for proposal in _within(entity, boilerplate)
        }
        yield from found.values()


def _retypes(form: str, records: Sequence[Entity | Relation]) -> Iterator[Proposal]:
    users = defaultdict(list)
    for record in records:
        name = record.entity_type if isinstance(record, Entity) else record.relation_type
        users[name].append(record)
    for types in groups(users, _singular_key if form == actions.RETYPE_ENTITIES else name_key):
        kept, *others = sorted(types, key=lambda name: -len(users[name]))
        spellings = listing([f"{quoted(t)} ({len(users[t]):,})" for t in (kept, *others)])
        noun = "entity" if form == actions.RETYPE_ENTITIES else "relation"
        evidence = f"One {noun} type is written in {len(types)} ways: {spellings}."
        changed = [record for name in others for record in users[name]]
        yield Proposal("retype", kept, evidence, Action(form, tuple(others), (kept,)), changed)


def _singular_key(entity_type: str) -> str:
    """Bugs is the plural of bug, but class, status and news are no plurals."""
    return re.sub(r"(?<=\w\w[^\Wsuw])s$", "", name_key(entity_type))


def _boilerplate(contents: Contents) -> Iterator[Proposal]:
    holders, values = defaultdict(list), defaultdict(set)
    for entity in contents.entities:
        for text in dict.fromkeys(entity.observations):
            holders[text].append(entity)
            if labelled := labelled_value(text):
                values[labelled[0]].add(name_key(labelled[1]))
    total = len(contents.first_row)
    for text, entities in holders.items():
        number = len({entity.name for entity in entities})
        if not any(number >= max(least, share * total) for least, share in _BOILERPLATE):
            continue
        # "Type: Class" beside "Type: Module" tells entities apart, and so may a status.
        labelled = labelled_value(text)
        if labelled and (len(values[labelled[0]]) > 1 or _CHANGING_LABEL.fullmatch(labelled[0])):
            continue
        evidence = (
            f"{number:,} of {total:,} entities have this line, and a search for it finds all."
        )
        action = Action(actions.DROP_EVERYWHERE, (text,))
        yield Proposal("boilerplate", text, evidence, action, entities)


def _within(entity: Entity, boilerplate: Container[str]) -> Iterator[Proposal]:
    def proposal(kind: str, evidence: str, going: list[str], kept: str) -> Proposal:
        action = Action(actions.DROP_FOR, tuple(dict.fromkeys(going)), (kept, entity.name))
        if not going:
            action = Action(actions.DROP_REPEATS, (kept,), (entity.name,))
        return Proposal(kind, entity.name, evidence, action, [entity])

    texts = [text for text in entity.observations if text not in boilerplate]
    superseded: set[str] = set()
    for older, newest, why in _superseded(entity):
        superseded.update(older, [newest])
        evidence = f"{quoted(newest)} {why} {quoted_listing(older, 3)}."
        yield proposal("superseded", evidence, older, newest)
    for alike in groups((text for text in texts if text not in superseded), _gist):
        kept = max(alike, key=len)
        others = [text for text in alike if text != kept]
        same = f"says the same as {quoted_listing(others, 2)}" if others else "is stored again"
        yield proposal("repeat", f"{quoted(kept)} {same}.", others, kept)


def _gist(text: str) -> tuple[str, ...]:
    """What is left of a sentence without its case, punctuation and filler words."""
    # In "Plan A" the capital shows that the letter is no article.
    tokens = _TOKEN.findall(text)
    kept = (t for i, t in enumerate(tokens) if t.lower() not in _FILLERS or (t == "A" and i))
    return tuple(token.casefold() for token in kept)


def _superseded(entity: Entity) -> Iterator[tuple[list[str], str, str]]:
    """Yield a label's older texts, its newest, and how that is known."""
    by_label = defaultdict(list)
    for text, fields in entity.described_observations():
        labelled = labelled_value(text)
        if labelled and "\n" not in text and _CHANGING_LABEL.fullmatch(labelled[0]):
            stamps = " ".join(str(fields[key]) for key in _DATE_FIELDS if key in fields)
            # In a deadline the date is the value, and does not say when it was written.
            is_value = _DATE.match(labelled[1]) and not labelled[0].startswith("last ")
            date = _DATE.search(stamps or ("" if is_value else text))
            by_label[labelled[0]].append((date[0] if date else "", text))
    for dated in by_label.values():
        if len({_gist(text) for _, text in dated}) < 2:
            continue
        why = "was stored after"
        if all(date for date, _ in dated):
            dated, why = sorted(dated, key=lambda pair: pair[0]), "has a later date than"
        newest = dated[-1][1]
        yield list(dict.fromkeys(text for _, text in dated if text != newest)), newest, why
