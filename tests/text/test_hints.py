"""Hints only save time: whatever a rule matches must contain one of them."""

import re

import pytest
from hypothesis import given, strategies as st

from memkit.checks.instructions import PHRASINGS
from memkit.text.dates import DATES, forms_for
from memkit.text.hints import Hinted
from memkit.text.personal_data import PATTERNS
from memkit.text.secrets import PLACES


def by_hints(table, rule, changed):
    return lambda text: rule in table.suiting(changed(text))


# Each case is a pattern, and a function that tells whether it is tried on a text.
CASES = [
    *((rule[1], by_hints(PHRASINGS, rule, str)) for rule in PHRASINGS.hints),
    *((re.compile(r.pattern, re.ASCII), by_hints(PLACES, r, str.lower)) for r in PLACES.hints),
    *((rule, by_hints(PATTERNS, rule, str.casefold)) for rule in PATTERNS.hints),
    *((rule, lambda text, rule=rule: rule in forms_for(text)) for rule in DATES.hints),
]


@pytest.mark.parametrize("case", CASES, ids=[ascii(case[0].pattern[:40]) for case in CASES])
@given(data=st.data())
def test_no_hint_hides_a_match(case, data):
    pattern, is_tried_on = case
    # Some patterns look ahead, so a match may need something after it.
    matches = st.from_regex(re.compile(f"{pattern.pattern}(?: #)?", pattern.flags))
    assert is_tried_on(data.draw(matches))


@given(
    st.dictionaries(st.integers(), st.lists(st.text("ab]é密", min_size=1, max_size=2))),
    st.text("ab]é密—"),
)
def test_the_rules_with_a_hint_are_given_in_order(hints, text):
    expected = [rule for rule, pieces in hints.items() if any(hint in text for hint in pieces)]
    assert Hinted(hints).suiting(text) == expected
