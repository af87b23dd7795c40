import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import CLEAN, ROOT, entity, graph, needs_symlinks, unavailable

import memkit
from memkit.files import lock as locks
from memkit.system import remove

NEW = graph(entity("New"))


@pytest.fixture
def lock(path, monkeypatch):
    monkeypatch.setattr(locks, "WAIT_SECONDS", 0.2)
    return path.with_name("memory.jsonl.lock")


def holder(pid, hostname=None):
    return json.dumps({"pid": pid, "hostname": hostname or socket.gethostname(), "token": "0" * 32})


def dead_pid():
    with subprocess.Popen([sys.executable, "-c", ""]) as process:
        return process.pid


def age(file, seconds):
    os.utime(file, (time.time() - seconds,) * 2)


def litter(path):
    return [file.name for file in path.parent.iterdir() if "lock" in file.name]


def test_it_says_who_holds_it_and_is_gone_afterwards(path, lock):
    with pytest.raises(ZeroDivisionError), locks.held(path):
        text = lock.read_text()
        raise ZeroDivisionError
    said = json.loads(text)
    assert (
        text
        == f'{{"pid":{os.getpid()},"hostname":"{socket.gethostname()}","token":"{said["token"]}"}}'
    )
    assert (len(bytes.fromhex(said["token"])), litter(path)) == (16, [])


@pytest.mark.parametrize(
    ("text", "seconds", "stale"),
    [
        (lambda: holder(os.getpid()), 25, False),
        (lambda: holder(os.getpid()), 35, True),
        (lambda: holder(dead_pid()), 2, True),
        (lambda: holder(dead_pid(), "elsewhere"), 2, False),
        (lambda: holder("text"), 2, False),
        (str, 2, False),
        (str, 35, True),
    ],
)
def test_only_a_stale_lock_is_broken(path, lock, text, seconds, stale):
    lock.write_text(text())
    age(lock, seconds)
    if stale:
        memkit.save(NEW, path, force=True)
    else:
        with pytest.raises(memkit.FileError, match=r"held the lock .*memory\.jsonl\.lock"):
            memkit.save(NEW, path, force=True)
    assert (memkit.load(path) == NEW, litter(path)) == (stale, [] if stale else [lock.name])


def test_it_waits_for_somebody_who_is_breaking_a_lock(path, lock, monkeypatch):
    monkeypatch.setattr(locks, "WAIT_SECONDS", 10)
    breaking, tokens = path.with_name("memory.jsonl.lock.break"), []
    breaking.touch()

    def remove_it_by_mistake():
        while not (lock.exists() and lock.read_bytes()):
            time.sleep(0.005)
        remove(lock)
        tokens.append("broken")
        remove(breaking)

    threading.Thread(target=remove_it_by_mistake, daemon=True).start()
    with locks.held(path):
        assert (tokens, lock.exists()) == (["broken"], True)
        breaking.touch()
        age(breaking, 35)
    assert litter(path) == []


def test_a_lock_that_was_taken_over_is_left_to_its_new_holder(path, lock):
    with locks.held(path):
        lock.write_text(holder(1))
    assert lock.read_text() == holder(1)


def test_a_long_write_keeps_its_lock_fresh(path, lock, monkeypatch):
    monkeypatch.setattr(locks, "TOUCH_SECONDS", 0.01)
    with locks.held(path):
        age(lock, 100)
        for _ in range(500):
            if fresh := time.time() - lock.stat().st_mtime < 30:
                break
            time.sleep(0.01)
        assert fresh


@needs_symlinks
def test_both_names_of_a_symlinked_file_are_locked_once(path):
    (path.parent / "link.jsonl").symlink_to(path)
    (path.parent / "here").symlink_to(path.parent)
    with locks.held(path.parent / "here" / "link.jsonl"):
        assert sorted(litter(path)) == ["link.jsonl.lock", "memory.jsonl.lock"]
    with locks.held(path.parent / "here" / "memory.jsonl"):
        assert litter(path) == ["memory.jsonl.lock"]


AS_ANOTHER_USER = """
import os, sys, memkit
g = memkit.loads("junk\\n" + memkit.dumps(memkit.example()))
memkit.save(g, sys.argv[1], force=True)  # as root, which also imports all that saving needs
more = memkit.loads("more junk\\n" + memkit.dumps(g))
os.setgid(65534), os.setuid(65534)
memkit.save(more, sys.argv[1])
"""


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="needs to change its user")
def test_what_root_left_does_not_block_the_owner():
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, "memory.jsonl")
        path.write_text(CLEAN, encoding="utf-8")
        for each in (path, path.parent):
            os.chown(each, 65534, 65534)
        subprocess.run([sys.executable, "-c", AS_ANOTHER_USER, path], check=True)
        assert path.with_name("memory.jsonl.rejected").read_text() == "junk\nmore junk\n"
        assert {file.stat().st_uid for file in path.parent.glob("memory*")} == {65534}


def test_nothing_is_lost_beside_a_node_process_that_takes_the_lock(path):
    if not shutil.which("node"):
        unavailable("Node.js is not installed")
    script = ROOT / "tests" / "locking_writer.mjs"
    with memkit.connect("memkit", path) as server, ThreadPoolExecutor(1) as pool:
        theirs = pool.submit(subprocess.run, ["node", script, path, "100"], check=True)
        ours = 0
        while ours < 100 or not theirs.done():
            server.call("create_entities", {"entities": [entity(f"ours {ours}")]})
            ours += 1
        theirs.result()
    assert len(memkit.load(path).entities) == 3 + 100 + ours
    assert list(path.parent.iterdir()) == [path]


def test_two_servers_and_a_reader_lose_no_write_and_report_none_falsely(path):
    def write(who):
        with memkit.connect("memkit", path) as server:
            new = ({"entities": [entity(f"{who} {number}")]} for number in range(50))
            return [server.call("create_entities", each)["result"] for each in new]

    with ThreadPoolExecutor() as pool:
        writers, sizes = [pool.submit(write, who) for who in "AB"], []
        while not all(writer.done() for writer in writers):
            sizes.append(len(memkit.load(path).to_dict()["entities"]))
            time.sleep(0.005)
    assert [r for writer in writers for r in writer.result() if r.get("isError")] == []
    assert (len(memkit.load(path).entities), litter(path)) == (103, [])
    assert sizes == sorted(sizes)


def refuse(monkeypatch, owner, function, suffix):
    allowed = getattr(owner, function)

    def refusing(file, *arguments, **options):
        if str(file).endswith(suffix):
            raise PermissionError(13, "Permission denied")
        return allowed(file, *arguments, **options)

    monkeypatch.setattr(owner, function, refusing)


def test_a_stored_write_succeeds_even_if_its_lock_cannot_be_removed(path, monkeypatch):
    refuse(monkeypatch, Path, "unlink", ".lock")
    memkit.save(NEW, path, force=True)
    assert memkit.load(path) == NEW


def test_a_folder_that_cannot_be_written_is_not_taken_for_a_busy_lock(path, lock, monkeypatch):
    refuse(monkeypatch, os, "open", ".lock")
    with pytest.raises(memkit.FileError, match=r"Permission denied.*folder's permissions"):
        memkit.save(NEW, path, force=True)


def test_a_waiter_does_not_open_a_new_lock(path, lock, monkeypatch):
    """On Windows that would keep a release from removing its own."""
    monkeypatch.setattr(locks, "_age", lambda file: 0.1)
    lock.write_text(holder(dead_pid()))
    with pytest.raises(memkit.FileError, match="held the lock"):
        memkit.save(NEW, path, force=True)


def test_a_stale_lock_is_judged_again_before_it_is_broken(path, lock, monkeypatch):
    lock.write_text(holder(dead_pid()))
    age(lock, 2)
    create = locks._create

    def somebody_else_is_quicker(file, text):
        if file.suffix == ".break":
            lock.write_text(holder(os.getpid()))
        return create(file, text)

    monkeypatch.setattr(locks, "_create", somebody_else_is_quicker)
    with pytest.raises(memkit.FileError, match="held the lock"):
        memkit.save(NEW, path, force=True)
