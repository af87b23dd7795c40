"""Telling the release from the form of its replies, without knowing the memory."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from memkit.calls.logged_call import LoggedCall, Summary, facts_asked, items_in
from memkit.defaults import DEFAULT_RELEASE
from memkit.tools.releases import RELEASES, Release

_REPORT_OF_SKIPS = re.compile(
    r'^Skipped \d+ entit|"skipped": ?\[|(?:^|"message": ?")Deleted \d+ of \d+ ', re.MULTILINE
)


def likely_releases(calls: Iterable[tuple[LoggedCall, Summary]]) -> list[Release]:
    """List the releases that the fewest replies contradict: the default, then the newest."""
    signs = Counter(sign for call, summary in calls for sign in _signs(call, summary))
    against = {
        release: sum(n for (field, value), n in signs.items() if getattr(release, field) != value)
        for release in reversed(list(RELEASES.values()))
    }
    likely = [release for release, n in against.items() if n == min(against.values())]
    return sorted(likely, key=lambda r: (r.version != DEFAULT_RELEASE, not r.measured))


def _signs(call: LoggedCall, summary: Summary) -> Iterator[tuple[str, bool]]:
    """Yield each field of `Release` that a reply shows, with its value."""
    result = call.sent or call.shown
    if summary.outcome == "error":
        if "Input validation error" in summary.error:
            yield "validates", True
            yield "second_sdk", "-32602" not in summary.error
        if call.tool == "create_relations" and "Entity with name" in summary.error:
            yield "checks_endpoints", True
    elif result is None or result.outcome != "ok":
        return
    elif summary.hits is None:
        reports = bool(_REPORT_OF_SKIPS.search(result.text))
        if reports or (call.tool == "create_entities" and summary.skipped):
            yield "reports_skips", reports
    else:
        for entity in items_in(call.value, "entities")[:1]:
            yield "echoes_records", "type" in entity
            if "observationCount" in entity:
                yield "read_options", True
        ends = {end for fact in facts_asked("create_relations", call.value) for end in fact.names}
        if call.tool != "read_graph" and not ends.issubset(summary.hits):
            yield "boundary_relations", True
