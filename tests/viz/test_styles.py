from support import entity, graph

from memkit.viz import styles
from memkit.viz.styles import appearance_of

REDS = graph(entity("A", "red"), entity("B", "red"), entity("C", "red"))


def test_a_missing_number_is_grey_and_stays_off_the_scale():
    appearance = appearance_of(REDS, color={"A": float("nan"), "B": 1, "C": 3})
    assert (appearance.colour_scale.low, appearance.colour_scale.high) == (1, 3)
    assert appearance.legend("ABC") == [("no value", styles.OTHER)]


def test_a_colours_name_is_a_colour_unless_it_is_an_entity_type():
    assert appearance_of(REDS, color={"A": "red"}).colour_of("A") == "#ff0000"
    assert appearance_of(REDS).colour_of("A") == styles.PALETTE[0]
