import asyncio
import sys

import psutil
import pytest
from support import entity

import memkit

# This server shakes hands, and answers a tool call only once it has had a second one.
IN_PAIRS = """
import json, sys
waiting = []
for request in map(json.loads, sys.stdin):
    waiting += [request] if "id" in request else []
    if request["method"] == "initialize" or len(waiting) == 2:
        while waiting:
            last = waiting.pop()
            print(json.dumps({"jsonrpc": "2.0", "id": last["id"], "result": last["params"]}))
        sys.stdout.flush()
"""


def in_pairs(**options):
    return memkit.connect([sys.executable, "-c", IN_PAIRS], **options)


def test_gathered_calls_are_sent_and_logged_in_order():
    facts = [f"Fact {number}" for number in range(12)]
    calls = [("create_entities", {"entities": [entity("A", "t")]})]
    calls += [
        ("add_observations", {"observations": [{"entityName": "A", "contents": [fact]}]})
        for fact in facts
    ]

    async def main():
        async with memkit.connect("memkit") as server:
            replies = await asyncio.gather(*(server.acall(*call) for call in calls))
            assert memkit.load(server.path).observations.text.tolist() == facts
        return server, replies

    server, replies = asyncio.run(main())
    fake = memkit.testing.FakeServer()
    assert replies == [fake.call(*call) for call in calls]
    assert memkit.replay(server.log).graph == fake.graph
    assert not psutil.pid_exists(server.pid)


def test_the_loop_runs_while_a_call_waits():
    async def main():
        async with in_pairs(timeout=5) as server:
            first = asyncio.create_task(server.acall("read_graph"))
            await asyncio.sleep(0.05)
            assert not first.done()
            second = await server.acall("open_nodes")
            assert server.log.calls.tool.tolist() == ["read_graph", "open_nodes"]
            return (await first)["result"]["name"], second["result"]["name"]

    assert asyncio.run(main()) == ("read_graph", "open_nodes")


def test_a_cancelled_call_leaves_the_connection_usable():
    async def main():
        async with in_pairs(timeout=5) as server:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(server.acall("read_graph"), 0.05)
            return await server.acall("open_nodes")

    assert asyncio.run(main())["result"]["name"] == "open_nodes"


def test_closing_ends_a_call_that_waits():
    async def main():
        async with in_pairs() as server:
            waiting = asyncio.create_task(server.acall("read_graph"))
            await asyncio.sleep(0.05)
        with pytest.raises(memkit.ServerError, match="was closed"):
            await asyncio.wait_for(waiting, 10)

    asyncio.run(main())


def test_every_waiting_call_hears_of_a_timeout():
    silent = [sys.executable, "-c", IN_PAIRS.replace("== 2", "== 99")]

    async def main():
        async with memkit.connect(silent, timeout=1.5) as server:
            calls = [server.acall("read_graph") for _ in range(8)]
            return server, await asyncio.gather(*calls, return_exceptions=True)

    server, errors = asyncio.run(main())
    assert {type(error) for error in errors} == {memkit.ServerError}
    assert all("did not answer within 1.5 s" in str(error) for error in errors)
    assert server.log.calls.outcome.tolist() == ["unknown"] * 8
    assert not psutil.pid_exists(server.pid)
