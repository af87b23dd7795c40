"""Where a secret that is labelled in one text is masked in others."""

from memkit.text.masking import Masker


def test_a_number_is_not_masked_inside_a_longer_one():
    mask = Masker("password: 482913")
    assert (mask("Try 482913"), mask("Order 94829130")) == ("Try [masked]", "Order 94829130")


def test_the_start_of_a_secret_is_masked_before_an_ellipsis():
    mask = Masker("password: hunter22x9")
    assert (mask("Try hunter2… now"), mask("A hunter came")) == (
        "Try [masked]… now",
        "A hunter came",
    )


def test_an_ordinary_word_is_masked_only_at_its_label():
    mask = Masker("PASSWORD=sunshine")
    assert (mask("PASSWORD=sunshine"), mask("Likes sunshine")) == (
        "PASSWORD=[masked]",
        "Likes sunshine",
    )
