"""The pure functions against every real release: each reply, and the file's bytes."""

import random

import pytest
from support import AWKWARD, WILD, entity, npm, relation

import memkit
from memkit import tools
from memkit.tools.releases import MEASURED


def random_calls(seed, number):
    rng = random.Random(seed)

    def text():
        if rng.random() < 0.8:
            return rng.choice(AWKWARD)
        planes = [(0x20, 0x600), (0x1E00, 0x2200), (0x1F600, 0x1F650)]
        return "".join(chr(rng.randrange(*rng.choice(planes))) for _ in range(4))

    def name():
        return rng.choice("ABCDa") if rng.random() < 0.85 else text()

    def some(make):
        return [make() for _ in range(rng.randrange(4))]

    def untidy(record):
        extra = {"n": rng.choice([1.0, 1e21, 1e-7, 2**60, -0.0, 0.1]), "7": {"b": None, "1": []}}
        pairs = list((record | extra).items())
        return dict(rng.sample(pairs, len(pairs))) if rng.random() < 0.2 else record

    def link():
        return untidy(relation(name(), rng.choice("rs"), name()))

    def thing():
        return untidy(entity(name(), text(), *some(text)))

    def about(key):
        return lambda: {"entityName": name(), key: some(text)}

    menu = [
        *[lambda: ("create_entities", {"entities": some(thing)})] * 2,
        *[lambda: ("create_relations", {"relations": some(link)})] * 2,
        *[lambda: ("search_nodes", {"query": text()[: rng.randint(1, 4)]})] * 3,
        lambda: ("add_observations", {"observations": some(about("contents"))}),
        lambda: ("delete_entities", {"entityNames": some(name)}),
        lambda: ("delete_observations", {"deletions": some(about("observations"))}),
        lambda: ("delete_relations", {"relations": some(link)}),
        lambda: ("open_nodes", {"names": some(name)}),
        lambda: ("read_graph", {}),
    ]
    return [rng.choice(menu)() for _ in range(number)] + [("no_such_tool", {})]


@pytest.mark.parametrize("version", MEASURED)
@pytest.mark.parametrize("seed", [1, 2])
def test_random_calls_on_real_releases(version, seed):
    comparison = memkit.compare(random_calls(f"{version} {seed}", 300), npm(version))
    assert comparison.same, comparison
    assert comparison.calls == 301


@pytest.mark.parametrize("version", [v for v in MEASURED if tools.RELEASES[v].validates])
def test_validation_messages_of_real_releases(version):
    calls = [
        ("search_nodes", {}),
        ("search_nodes", {"query": 3}),
        ("open_nodes", {"names": "A"}),
        ("create_entities", {"entities": [None, {"name": True, "observations": [[], {}]}]}),
    ]
    comparison = memkit.compare(calls, npm(version))
    assert comparison.same, comparison


@pytest.mark.parametrize("source", WILD)
@pytest.mark.parametrize("version", ["2025.8.4", "2025.11.25", "2026.8.31"])
def test_saved_wild_files_on_real_releases(source, version, tmp_path):
    path = memkit.save(memkit.load(source), tmp_path / "copy.jsonl").path
    g = memkit.load(path)
    calls = [
        ("search_nodes", {"query": "Test"}),
        ("create_entities", {"entities": [entity("new")]}),
    ]
    with memkit.connect(npm(version), path) as server:
        for name, arguments in [*calls, ("read_graph", {})]:
            out = tools.call(g, name, arguments, version)
            assert server.call(name, arguments) == out.reply
            g = out.graph
    assert path.read_bytes() == memkit.dumps(g, version).encode()


@pytest.mark.parametrize("version", ["2026.1.26", "1.0.0"])
def test_memkit_serve_is_the_pure_functions(version):
    comparison = memkit.compare(random_calls(version, 200), f"memkit@{version}")
    assert comparison.same, comparison


def test_compare_shows_the_first_difference():
    calls = [
        ("read_graph", {}),
        {"name": "create_relations", "arguments": {"relations": [relation("A", "r", "Absent")]}},
    ]
    by_reply = memkit.compare(calls, "memkit@2026.8.31", server="1.0.0", files=False)
    assert (by_reply.same, by_reply.index, by_reply.part) == (False, 1, "reply")
    assert "Entity with name A not found" in repr(by_reply)
    by_file = memkit.compare(
        [("delete_entities", {"entityNames": []})], "memkit@2026.8.31", "1.0.0"
    )
    assert (by_file.part, by_file.expected, by_file.observed) == ("file", "\n", "")
