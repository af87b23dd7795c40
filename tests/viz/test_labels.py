import pytest

from memkit.viz import labels


@pytest.mark.parametrize("width", [13, 22])
def test_labels_break_between_words(width):
    for name in ("shop-app::Service::Refunds", "Internationalisation of the checkout page"):
        lines = labels.wrap(name, width, 3)
        assert not any(line.startswith(":") for line in lines)
        assert "".join(lines).replace(" ", "") == name.replace(" ", "")
    assert "Internationalisation" in labels.wrap("Internationalisation of the checkout page")


def test_east_asian_characters_count_twice():
    assert labels.wrap("abcdef ghijkl", 14) == ["abcdef ghijkl"]
    assert labels.wrap("장바구니주문 비밀번호인증", 14) == ["장바구니주문", "비밀번호인증"]


def test_no_two_labels_read_alike():
    names = [f"{'shared start ' * 5}{part}{' shared end' * 5}" for part in ("red", "blue")]
    names += ["tea", "tea ", "tea  "]
    apart = labels.told_apart({name: labels.wrap(name) for name in names})
    assert len({" ".join(lines).strip() for lines in apart.values()}) == len(names)
    assert "blue" in apart[names[1]][-1]
