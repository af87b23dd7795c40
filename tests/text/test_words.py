import pytest

from memkit.text.words import fold, name_key, singular, terms_of, words_in


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("URLs and APIs", ["URLs", "and", "APIs"]),
        ("parseURLs", ["parse", "URLs"]),
        ("HTTPServer", ["HTTP", "Server"]),
        ("हिन्दी किताबें।", ["हिन्दी", "किताबें"]),
        ("task_list2", ["task", "list", "2"]),
        ("ＡＰＩ文档", ["API", "文档"]),
    ],
)
def test_words_split_only_where_a_new_one_starts(text, words):
    assert words_in(text) == words


@pytest.mark.parametrize(
    ("plural", "expected"),
    [
        ("bugs", "bug"),
        ("apis", "api"),
        ("entities", "entity"),
        ("movies", "movie"),
        ("cookies", "cookie"),
        ("ties", "tie"),
        ("classes", "class"),
        ("crashes", "crash"),
        ("boxes", "box"),
    ],
)
def test_a_plural_loses_its_ending(plural, expected):
    assert singular(plural) == expected


@pytest.mark.parametrize("word", ["class", "status", "news", "os", "aws", "bug", ""])
def test_other_words_keep_theirs(word):
    assert singular(word) == word


def test_a_name_key_keeps_numbers_apart():
    assert name_key("Task 1-12") == name_key("task_1.12") != name_key("task 11.2")


def test_folding_removes_accents_but_not_hindi_vowels():
    assert (fold("Łódź"), fold("किताब")) == ("lodz", "किताब")


def test_an_acronym_is_no_stop_word():
    assert (terms_of("IT"), terms_of("It"), terms_of("I")) == (("it",), (), ())
