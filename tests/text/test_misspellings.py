import pytest

from memkit.text.misspellings import is_misspelling, pairs_one_edit_apart


@pytest.mark.parametrize(("one", "other"), [("xvii", "xviii"), ("encoding", "decoding")])
def test_numerals_and_words_with_another_prefix_are_different_words(one, other):
    assert not is_misspelling(one, other)


def test_two_words_that_are_both_in_use_may_differ_at_an_end():
    assert is_misspelling("alexandra", "alexandre")
    assert not is_misspelling("alexandra", "alexandre", both_are_used=True)


def test_many_words_that_are_nearly_alike_are_a_series():
    assert list(pairs_one_edit_apart(["bat", "bet", "dog"])) == [("bat", "bet")]
    assert list(pairs_one_edit_apart(["bat", "bet", "bit", "but"])) == []
