"""Hints only save time: whatever a rule matches must contain one of them."""

import re

import pytest
from hypothesis import given, strategies as st

from memkit.checks.instructions import PHRASINGS
from memkit.text.hints import Hinted
from memkit.text.personal_data import PATTERNS
from memkit.text.secrets import PLACES

# Each case is a pattern, its rule and table, and how the text is changed for the hints.
CASES = [
    *((rule[1], rule, PHRASINGS, str) for rule in PHRASINGS.hints),
    *((re.compile(rule.pattern, re.ASCII), rule, PLACES, str.lower) for rule in PLACES.hints),
    *((rule, rule, PATTERNS, str.casefold) for rule in PATTERNS.hints),
]


@pytest.mark.parametrize("case", CASES, ids=[ascii(case[0].pattern[:40]) for case in CASES])
@given(data=st.data())
def test_no_hint_hides_a_match(case, data):
    pattern, rule, table, changed = case
    # Some patterns look ahead, so a match may need something after it.
    matches = st.from_regex(re.compile(f"(?:{pattern.pattern})(?: #)?", pattern.flags))
    assert rule in table.suiting(changed(data.draw(matches)))


@given(
    st.dictionaries(st.integers(), st.lists(st.text("ab]é密", min_size=1, max_size=2))),
    st.text("ab]é密—"),
)
def test_the_rules_with_a_hint_are_given_in_order(hints, text):
    expected = [rule for rule, pieces in hints.items() if any(hint in text for hint in pieces)]
    assert Hinted(hints).suiting(text) == expected
