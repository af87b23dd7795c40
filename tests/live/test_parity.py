"""The pure functions against every real release: each reply, and the file's bytes."""

import pytest
from soak import random_calls
from support import WILD, entity, npm, relation

import memkit
from memkit import tools
from memkit.tools.releases import MEASURED


@pytest.mark.parametrize(("seed", "version"), list(enumerate(MEASURED)))
def test_random_calls_on_real_releases(version, seed):
    comparison = memkit.compare(random_calls(version, seed, 300), npm(version))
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


@pytest.mark.parametrize("version", ["2025.9.25", "2026.1.26", "1.0.0", "2.2.1"])
def test_memkit_serve_is_the_pure_functions(version):
    comparison = memkit.compare(random_calls(version, 0, 200), f"memkit@{version}")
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


def without_descriptions(value):
    if isinstance(value, dict):
        return {k: without_descriptions(item) for k, item in value.items() if k != "description"}
    return list(map(without_descriptions, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("version", MEASURED)
def test_the_list_of_tools_differs_only_in_its_descriptions(version):
    with memkit.connect(npm(version)) as server:
        listed = server.request("tools/list")["result"]["tools"]
    assert without_descriptions(tools.schemas(version)) == without_descriptions(listed)


@pytest.mark.parametrize("version", ["2025.9.25", "1.0.0", "2.2.1"])
def test_memkit_serve_lists_those_schemas(version):
    with memkit.connect(f"memkit@{version}") as server:
        assert server.request("tools/list")["result"]["tools"] == tools.schemas(version)


@pytest.mark.parametrize("version", MEASURED)
def test_arguments_that_are_absent_or_no_object(version):
    odd = [{}, *({"arguments": value} for value in (None, [], "text", 3, True))]
    calls = [
        {"name": name, **each} for name in ("read_graph", "open_nodes", "nope") for each in odd
    ]
    comparison = memkit.compare(calls, npm(version))
    assert comparison.same, comparison
