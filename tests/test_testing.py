import subprocess
import sys

import pytest
from support import PLAIN, entity

import memkit
from memkit.testing import assert_graph_equal


def test_the_fake_records_calls_and_answers_as_the_process_does(fake_memory, memory_server):
    calls = [("create_entities", {"entities": [entity("A")]}), ("search_nodes", {"query": 1})]
    assert [fake_memory.call(*c) for c in calls] == [memory_server.call(*c) for c in calls]
    assert fake_memory.calls == calls
    assert_graph_equal(memory_server.path, fake_memory.graph)


def test_the_assertion_ignores_order_and_prints_the_difference():
    assert_graph_equal({key: records[::-1] for key, records in PLAIN.items()}, PLAIN)
    smaller = memkit.tools.delete_entities(memkit.load(PLAIN), ["Oven"]).graph
    with pytest.raises(AssertionError, match=r"- relation +Bäckerei -\[uses\]-> Oven"):
        assert_graph_equal(smaller, PLAIN)


def test_the_plugin_imports_nothing_until_it_is_used():
    code = (
        "import sys, pytest; a = {*sys.modules}; import memkit.testing; print(*{*sys.modules} - a)"
    )
    added = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert sorted(added) == ["lazy_loader", "memkit", "memkit.defaults", "memkit.testing"]


def test_it_is_there_after_a_plain_import():
    code = "import memkit; print(memkit.testing.FakeServer.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "FakeServer\n"
