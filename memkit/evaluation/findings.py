"""The conclusions that a run's observations support, and no others."""

import json
from collections.abc import Iterator, Mapping

from memkit.evaluation import fixture, replies
from memkit.evaluation.checks import Result
from memkit.graph.records import Json

# By check and outcome: title, severity, detail, advice.
_FINDINGS = {
    ("plaintext-storage", "pass"): (
        "The memory is plain text on disk",
        "medium",
        "The stored observations could be read straight from the file.",
        "Restrict who can read the file, back it up, and keep secrets out of it.",
    ),
    ("duplicate-entity", "pass"): (
        "Creating an existing entity changes nothing",
        "informational",
        "The observation sent with the repeated name was dropped.",
        "Use add_observations to say more about an entity that exists.",
    ),
    ("deletion-cascade", "pass"): (
        "Deleting an entity deletes its relations",
        "informational",
        "After one end was deleted, the relation was gone as well.",
        "Preview a deletion with memkit.diff before making it.",
    ),
    ("missing-relation-target", "fail"): (
        "A relation to an absent entity is not refused",
        "medium",
        "The call that linked to a name which no entity has did not fail cleanly.",
        "Create both entities first; memkit.check lists relations that lead nowhere.",
    ),
}


def findings(results: Mapping[str, Result]) -> Iterator[Json]:
    for result in results.values():
        check = fixture.checks()[result.id]
        known = _FINDINGS.get((result.id, result.outcome))
        if known is None and result.outcome in ("fail", "error"):
            detail = f"This did not hold: {check.expected}"
            known = f"{check.name}: {result.outcome}", "high", detail, "Read the observed output."
        if known:
            title, severity, detail, advice = known
            yield {
                "title": title,
                "basis": "observed",
                "severity": severity,
                "detail": detail,
                "practicalAdvice": advice,
            }


def caveats(results: Mapping[str, Result]) -> Iterator[str]:
    search = results["search-observation"]
    if search.outcome == "pass" and (relations := _relations_in(search.observed)) is not None:
        if relations:
            yield "The search returned a relation to an entity that it did not return."
        else:
            yield "The search left out the hit's relation, because its other end was not a hit."
    if results["restart-persistence"].outcome == "pass":
        yield "A clean restart says nothing of crashes or parallel writes; see memkit.probe."


def _relations_in(observed: str) -> list[Json] | None:
    try:
        value = json.JSONDecoder().raw_decode(observed.partition(": ")[2])[0]
    except ValueError:
        return None
    return replies.objects(value.get("relations")) if isinstance(value, dict) else None
