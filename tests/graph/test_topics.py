import os
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given
from shapes import KOREAN, SHAPES, SUBJECT_OF, SUBJECTS
from support import WILD, entity, graph, graphs, quick_cli, relation

import memkit
from memkit.graph import topics
from memkit.graph.topics import labels_of


@pytest.mark.parametrize("shape", SHAPES)
def test_topics_follow_the_subjects_and_are_named_after_them(shape):
    topics = memkit.topics(SHAPES[shape]())
    right = 0
    for label, names in topics.groupby("topic").entity:
        subject, number = Counter(map(SUBJECT_OF.get, names)).most_common(1)[0]
        right += number
        telling = [subject.lower(), *(SUBJECTS | KOREAN)[subject].split()]
        assert any(word in label.lower() for word in telling), label
    assert 5 <= topics.topic.nunique() <= 20
    assert right / len(topics) > 0.8


@pytest.mark.parametrize("path", WILD)
def test_real_memories_get_a_few_short_labels(path):
    sizes = memkit.topics(memkit.load(path)).topic.value_counts()
    assert 2 <= len(sizes) <= 20
    assert max(map(len, sizes.index)) <= 40
    assert sizes.sum() < 20 or sizes.max() < sizes.sum() / 2


@given(graphs)
def test_every_name_has_one_topic_and_one_cost(g):
    names = list(dict.fromkeys(g.entities.name))
    topics, costs = memkit.topics(g), memkit.costs(g)
    assert topics.entity.tolist() == costs.entity.tolist() == names
    assert topics.topic.notna().all()
    assert (costs.observations.sum(), costs.tokens.sum() <= g.tokens) == (len(g.observations), True)


def test_text_groups_entities_that_have_no_relation_and_relations_those_with_no_text():
    g = graph(
        *(entity(name, "", "Waters the tomatoes") for name in "ab"),
        *(entity(name, "", "Tunes the piano") for name in "cd"),
        *(entity(name, "") for name in "efg"),
        relation("e", "r", "f"),
    )
    a, b, c, d, e, f, alone = memkit.topics(g).topic
    assert (a == b, c == d, e == f, len({a, c, e}), alone) == (True, True, True, 3, "other")
    assert "tomatoes" in a


def label_of(*names, texts=None):
    """Label these entities as one topic, beside another topic."""
    own = [entity(name, "", *[texts[n]] if texts else []) for n, name in enumerate(names)]
    others = [entity(f"Garden {n}", "", "Waters the tomatoes") for n in range(3)]
    groups = [list(names), [other["name"] for other in others]]
    return labels_of(groups, graph(*own, *others))[0]


@pytest.mark.parametrize(
    ("names", "label"),
    [
        (["My Second Brain", "Second Brain sync", "Backup of second brain"], "Second Brain"),
        (["SonarQube login", "SonarQube rules", "Old SonarQube"], "SonarQube"),
        (["FresnelPropagator", "FreePropagator", "Propagator"], "Propagator"),
        (["YOLOv8 paper", "Tuning YOLOv8", "YOLOv8"], "YOLOv8"),
        (
            [f"Big Slow Large Language Model {n}" for n in "AB"] + ["Large Language Model"],
            "Large Language Model",
        ),
        (["用户登录模块", "修复用户登录", "用户登录的测试"], "用户登录"),
        (["データベースの設計", "データベースを移行する", "古いデータベース"], "データベース"),
        (["Hoja de ruta", "La hoja de ruta anual", "Nueva Hoja de ruta"], "Hoja de ruta"),
    ],
)
def test_a_label_is_a_whole_phrase_of_the_memory(names, label):
    assert label_of(*names) == label


def test_a_label_is_no_clause_and_no_stop_word():
    clause = "偏好逐个文件检查而非依赖脚本批量操作"
    assert label_of("甲", "乙", texts=[f"{clause}，代码审查", f"代码审查：{clause}"]) == "代码审查"
    texts = ["El plan de la casa es para el lunes", "La red de un banco no es para el mar"]
    assert label_of("Ana", "Luis", texts=texts) == "Ana"


def test_a_topic_with_no_common_phrase_is_named_after_its_hub():
    names = ["Ada", "Kiln", "Pottery Club", "Glaze"]
    links = [relation(name, "r", "Pottery Club") for name in names]
    assert set(memkit.topics(graph(*(entity(n, "") for n in names), *links)).topic) == {names[2]}


def test_a_memory_too_large_to_cluster_whole(monkeypatch):
    monkeypatch.setattr(topics, "_MOST_CLUSTERED", 60)
    found = topics.topic_of_each(SHAPES["work_diary"]())
    pairs = Counter((topic, SUBJECT_OF[name]) for name, topic in found.items())
    assert sum(number for _, number in pairs.most_common(8)) > 100


def test_topics_are_the_same_in_every_process():
    code = "import memkit; print(ascii(memkit.topics(memkit.example()).to_csv()))"
    runs = (
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": s}
        )
        for s in "12"
    )
    assert next(runs) == next(runs)


def test_the_view_and_the_command_lead_with_topics(tmp_path):
    g = SHAPES["work_diary"]()
    shown = quick_cli("show", memkit.save(g, tmp_path / "diary.jsonl").path).stdout
    for view in (g._repr_html_(), shown):
        places = [view.index(word) for word in ("topic", "hub", "entity type", "costliest")]
        assert places == sorted(places)
        assert all(label in view for label in memkit.topics(g).topic)
    assert len(shown.splitlines()) < 60
