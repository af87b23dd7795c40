from exploring import CLUTTER

import memkit


def test_all_sure_goes_by_the_actions_and_not_by_the_frames_column():
    rows = memkit.review(CLUTTER)
    for frame in (rows[::-1], rows.drop(columns="sure"), rows.assign(sure=True)):
        chooser = memkit.choose(CLUTTER, frame)
        chooser.children[1].value = True
        assert sorted(chooser.chosen.action) == sorted(rows.action[rows.kind == "repeat"])
