"""Where a secret that is labelled in one text is masked in others."""

import hashlib

import pytest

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


@pytest.mark.parametrize("name", ["shop-api", "shop_db", "OrderService", "notes/archive"])
def test_a_name_is_masked_only_at_its_label(name):
    mask = Masker(f"PASSWORD={name}")
    assert (mask(f"PASSWORD={name}"), mask(f"See {name}")) == ("PASSWORD=[masked]", f"See {name}")


def test_a_secret_is_not_masked_inside_a_commit_hash():
    mask = Masker("password: abc123")
    assert (mask("Try abc123"), mask("Fixed in abc123f")) == ("Try [masked]", "Fixed in abc123f")


def test_a_name_that_a_secret_starts_with_is_left():
    mask = Masker("password: homelab-nas-2031!")
    assert (mask("homelab-nas"), mask("homelab-nas-2031!")) == ("homelab-nas", "[masked]")


def test_a_passphrase_is_masked_everywhere():
    mask = Masker("passphrase: copper-lantern-meadow-frost")
    assert mask("Try copper-lantern-meadow-frost") == "Try [masked]"


@pytest.mark.parametrize("number", [3, 300])
def test_a_secret_is_masked_where_it_recurs_among_few_or_many(number):
    secrets = [hashlib.sha256(bytes(n)).hexdigest()[:24] for n in range(number)]
    mask = Masker([f"password={secret}" for secret in secrets])
    masked = mask("Then " + " and ".join(secrets))
    assert not [secret for secret in secrets if secret in masked]
