"""Proposals about a housekeeping line that many entities have."""

import re
from collections import defaultdict
from collections.abc import Iterator

from memkit.checks.drift import single_value
from memkit.editing.review.actions import DROP_EVERYWHERE, Action, Proposal
from memkit.graph.graph import Graph
from memkit.text.words import labelled_value, name_key

_DOZENS = 24
# A line that reads as housekeeping needs only this many entities, if they are this share of all.
_SEVERAL, _SHARE = 5, 0.2
# Entities of one type may share a real fact, so any other line must span this many types.
_UNRELATED_TYPES = 3
_HOUSEKEEPING = re.compile(
    r"(?i)author:|(?:auto-?)?(?:added|created|generated|imported|indexed|recorded|synced|updated)"
    r"(?:(?:[ _](?:at|on|by|from))?:| (?:automatically|by|from|via)\b)"
)


def proposals(graph: Graph) -> Iterator[Proposal]:
    entities_with, values = defaultdict(list), defaultdict(set)
    for entity in graph.entity_records:
        for text in dict.fromkeys(entity.observations):
            entities_with[text].append(entity)
            if labelled := labelled_value(text):
                values[labelled[0]].add(name_key(labelled[1]))
    total = len(graph.first_row)
    for text, entities in entities_with.items():
        number = len({entity.name for entity in entities})
        if number < _SEVERAL or single_value(text):
            continue
        # "Type: Class" beside "Type: Module" tells entities apart.
        has_other_values = (labelled := labelled_value(text)) and len(values[labelled[0]]) > 1
        if _HOUSEKEEPING.match(text):
            is_clutter = number >= _DOZENS or (number >= _SHARE * total and not has_other_values)
        else:
            types = {entity.entity_type for entity in entities}
            is_clutter = (
                number >= _DOZENS and len(types) >= _UNRELATED_TYPES and not has_other_values
            )
        if is_clutter:
            evidence = f"{number:,} of {total:,} entities have this line, and a search finds all."
            action = Action(DROP_EVERYWHERE, (text,))
            loss = f"what the line says about each of the {number:,}"
            yield Proposal("boilerplate", text, evidence, action, entities, loss)
