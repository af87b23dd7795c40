"""What `sure` and `apply` promise, on seeded memories full of near misses.

The oracle is the tables below, which say what means the same. It shares no rule with `review`.
"""

import json
import random
from collections import Counter
from itertools import combinations

import pytest
from support import entity, graph, relation

import memkit

# The spellings in one list mean the same, and no two lists do. Lists in one row look alike.
SENTENCES = [
    [["Likes tea", "Likes tea."], ["likes tea"], ["Likes tea?"], ["Also likes tea"]],
    [["Written in C", "Written in C."], ["Written in C++"], ["Written in c"]],
    [["Output: ./build"], ["output: ./build"], ["Output: ../build"], ["Output: build"]],
    [["Takes 1.5", "Takes 1.5."], ["Takes 15"], ["Takes 1,5"], ["Takes -15"], ["Takes 15!"]],
    [["Draws 5 mW"], ["Draws 5 MW"], ["Mb is the unit"], ["mb is the unit"]],
    [["Run git add ."], ["Run git add"], ["Run git add .."]],
    [["Main.java starts it"], ["main.java starts it"], ["US only"], ["us only"]],
    [["Safe to run twice"], ["Not safe to run twice"], ["Safe to run twice on staging"]],
    [["No, deploy it"], ["No deploy it"], ["  indented"], ["indented"]],
    [["Lives in Rome", "Lives in Rome."], ["Lives in Oslo", "Lives in Oslo."]],
    [["Status: Open (new)", "Status: Open (new)."], ["Status: Done", "Status: Done."]],
]
TYPES = [["Bug", "bug"], ["bugs"], ["NET", "Net"], [".NET"], ["re-sign", "re_sign"], ["resign"]]
NAMES = ["Big Task", "big task", "Big Task enhanced", "Other"]
MEANING = {text: same[0] for row in [*SENTENCES, TYPES] for same in row for text in same}
SEEDS = range(100)


def cluttered(seed):
    rng = random.Random(seed)
    texts = [text for row in rng.sample(SENTENCES, 2) for same in row for text in same]
    if seed % 3 == 0:
        texts = [text for same in rng.choice(SENTENCES[-2:]) for text in same]
    types = [name for same in rng.sample(TYPES, rng.randint(1, 2)) for name in same]

    names = rng.sample(NAMES, rng.randint(1, 3))

    def observation():
        text = rng.choice(texts)
        return {"text": text, "source": rng.random()} if rng.random() < 0.4 else text

    def record():
        facts = [observation() for _ in range(rng.randrange(6))]
        return entity(rng.choice(names), rng.choice(types), *facts, mark=rng.random())

    def link():
        source, target = rng.choices([*NAMES, "BigTask"], k=2)
        return relation(source, rng.choice(types), target, mark=rng.random())

    return graph(*(record() for _ in range(rng.randint(1, 4))), link(), link()), rng


def numbers(value):
    """Every field of these memories is a unique number, wherever it has been put."""
    if isinstance(value, dict | list):
        inside = value.values() if isinstance(value, dict) else value
        return {number for each in inside for number in numbers(each)}
    return {value} if isinstance(value, float) else set()


def information(g, path):
    path.unlink(missing_ok=True)
    memkit.save(g, path)
    known, last = set(), {}
    for record in map(json.loads, path.read_text().splitlines()):
        if record["type"] == "relation":
            subject = record["from"], MEANING[record["relationType"]], record["to"]
        else:
            subject = record["name"], MEANING[record["entityType"]]
        known |= {subject, *((subject, number) for number in numbers(record))}
        for text in record.get("observations", ()):
            known.add((subject, MEANING[text]))
            if text.lower().startswith(("status", "lives")):
                last[record["name"], text[1]] = MEANING[text]
        for fields in record.get("observationDetails", ()):
            known |= {(subject, MEANING[fields["text"]], number) for number in numbers(fields)}
    return known, last


def test_sure_rows_lose_nothing_in_any_subset_and_order(path):
    kinds = Counter()
    for seed in SEEDS:
        g, rng = cluttered(seed)
        rows, before = memkit.review(g), information(g, path)
        assert (rows.evidence.str.contains("Would lose") != rows.sure).all()
        sure = rows[rows.sure]
        assert information(memkit.apply(g, sure), path) == before, seed
        for row in rng.sample(list(sure.index), rng.randint(0, len(sure))):
            kinds[sure.kind[row]] += 1
            g = memkit.apply(g, sure.loc[[row], ["action"]])
            assert information(g, path) == before, seed
    assert min(kinds[kind] for kind in ("merge", "retype", "repeat")) >= 3, kinds


def test_applying_again_changes_nothing_and_a_status_stays():
    for seed in SEEDS:
        g, rng = cluttered(seed)
        rows = memkit.review(g)
        for chosen in (rows, rows.sample(frac=rng.random(), random_state=seed)):
            once = memkit.apply(g, chosen)
            assert memkit.apply(once, chosen) == once, seed
            for old in filter(has_status, g.to_dict()["entities"]):
                entities = once.to_dict()["entities"]
                heirs = [e for e in entities if e["name"] == old["name"]]
                heirs = heirs or [e for e in entities if e["name"] != "Other"]
                assert any(map(has_status, heirs)), seed


def has_status(record):
    return any(text.lower().startswith("status") for text in record["observations"])


def test_records_of_one_name_are_surely_one_only_if_one_says_it_all():
    memory, logs = (entity("search", "section", f"Use the {tool}") for tool in ("memory", "logs"))
    both = entity("search", "section", "Use the logs", "Use the memory")
    assert memkit.review(graph(memory, logs)).empty
    assert memkit.review(graph(memory, both)).sure.tolist() == [True]


@pytest.mark.parametrize("row", SENTENCES)
def test_two_sentences_are_surely_one_only_if_they_mean_the_same(row):
    texts = [text for same in row for text in same]
    pairs = {f"e{n}": pair for n, pair in enumerate(combinations(texts, 2))}
    rows = memkit.review(graph(*(entity(name, "t", *pair) for name, pair in pairs.items())))
    same = {name for name, (one, other) in pairs.items() if MEANING[one] == MEANING[other]}
    assert set(rows.subject[rows.sure]) == same


def test_records_with_different_ids_may_be_two_things():
    def sure(*ids):
        return memkit.review(graph(*(entity("Sam", id=each) for each in ids))).sure.tolist()

    assert (sure(1, 1), sure(1, 2)) == ([True], [])


@pytest.mark.parametrize("records", [[["Tea", "Tea"]], [["Tea", "Tea."]], [["Tea"], ["Tea"]]])
@pytest.mark.parametrize("texts", [["Gone"], ["Tea", "Gone"], ["Tea", "Tea", "Tea"]])
def test_details_that_belong_to_no_observation_are_kept(records, texts, path):
    rng = random.Random(0)
    details = [[{"text": text, "source": rng.random()} for text in texts] for _ in records]
    pairs = zip(records, details, strict=True)
    g = graph(*(entity("a", "t", *facts, observationDetails=own) for facts, own in pairs))
    rows = memkit.review(g)
    assert rows.sure.tolist() == [True]
    once = memkit.apply(g, rows)
    assert memkit.apply(once, rows) == once
    memkit.save(once, path, force=True)
    assert numbers(json.loads(path.read_text())) == numbers(details)
