import asyncio
import sys
import time

import psutil
import pytest
from support import PLAIN, entity, faulty, npm

import memkit


def is_gone(pid):
    for _ in range(100):
        try:
            if psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.02)
    return False


def test_it_works_inside_a_running_event_loop(path):
    async def as_in_a_notebook():
        with memkit.connect("memkit", path) as server:
            return server, server.call("read_graph")

    server, reply = asyncio.run(as_in_a_notebook())
    assert reply["result"]["structuredContent"] == PLAIN
    with pytest.raises(memkit.ServerError, match="was closed"):
        server.call("read_graph")


def test_a_death_is_reported_with_stderr():
    with pytest.raises(memkit.ServerError, match=r"(?s)exited with code 1.*out of cheese"):
        memkit.connect(faulty("dies-on-read_graph")).call("read_graph")


def test_noise_is_reported_with_stderr():
    with pytest.raises(memkit.ServerError, match=r'(?s)printed "Server ready!".*warming up'):
        memkit.connect(faulty("noisy"))


def test_a_hang_times_out_and_leaves_no_process(path):
    # The server must start five processes in this time, which takes longer on Windows.
    seconds = 30 if sys.platform == "win32" else 4
    server = memkit.connect(faulty("hangs-on-read_graph"), path, timeout=seconds)
    with pytest.raises(memkit.ServerError, match=f"did not answer within {seconds} s"):
        server.call("read_graph")
    assert [is_gone(pid) for pid in path.with_name("pids").read_text().split()] == [True] * 4


def test_targets_that_cannot_start(monkeypatch):
    with pytest.raises(memkit.ServerError, match="no such program"):
        memkit.connect(["no-such-program-here"])
    for target in ("node server.js", "npm@latest", "npm@../x", "memkit@9", []):
        with pytest.raises(memkit.UsageError):
            memkit.connect(target)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(memkit.ServerError, match=r"need Node\.js"):
        memkit.connect("npm@2026.8.31")


def test_a_release_is_installed_once_and_the_oldest_uses_the_given_file(path, monkeypatch, capfd):
    target = npm("0.6.2")
    capfd.readouterr()
    monkeypatch.setenv("MEMKIT_CACHE_DIR", str(path.parent / "cache"))
    for name in ("one", "two"):
        with memkit.connect(target, path) as server:
            server.call("create_entities", {"entities": [entity(name)]})
    assert capfd.readouterr().err.count("installing") == 1
    assert memkit.load(path).entities.name.tolist()[-2:] == ["one", "two"]
    assert not list((path.parent / "cache").rglob("memory.json"))


def test_the_stateless_protocol_gives_the_same_replies(path):
    with memkit.connect("memkit@2.2.1", path, protocol="2026-07-28") as server:
        assert server.info["protocolVersion"] == "2026-07-28"
        assert server.info["serverInfo"] == {"name": "memory-server", "version": "2.2.1"}
        assert (
            server.call("read_graph") == memkit.tools.read_graph(memkit.load(path), "2.2.1").reply
        )
    report = memkit.evaluate(protocol="2026-07-28")
    assert (report.passed, "server/discover" in report.to_json()) == (True, True)


@pytest.mark.parametrize("style", ["stateless", "batches", "pages", "ten-tools"])
def test_servers_that_differ_in_ways_the_protocol_allows_pass(style):
    assert memkit.evaluate(faulty(style)).passed


def test_an_unknown_protocol_version_is_refused():
    for fault in ("future", "stateless-future"):
        with pytest.raises(memkit.ServerError, match=r"2099-01-01.*speaks only"):
            memkit.connect(faulty(fault))
    with pytest.raises(memkit.ServerError, match="does not speak 2026-07-28"):
        memkit.connect(npm("2026.8.31"), protocol="2026-07-28")
    with pytest.raises(memkit.UsageError, match="Unknown protocol"):
        memkit.evaluate(protocol="2099-01-01")


def test_pages_that_never_end():
    with memkit.connect(faulty("pages-forever")) as server:
        assert len(server.request("tools/list", {"cursor": "4"})["result"]["tools"]) == 4
        with pytest.raises(memkit.ServerError, match="1,000 pages"):
            server.request("tools/list")
