"""Each rule of the guard, with the other writer acting at the worst moment."""

import ast
import os
import time
from pathlib import Path

import pytest
from support import CLEAN, ROOT, entity, jsonl, posix_only

import memkit
from memkit.files import atomic, guard
from memkit.live.store import Store
from memkit.tools import RELEASES

OLD = CLEAN.encode()
LINES = OLD.splitlines(keepends=True)
HALF_WRITTEN = {
    "missing": None,
    "empty": b"",
    "shrunk": LINES[2],
    "cut in a record": OLD.replace(b"rye", b"oat")[:-9],
    "cut between records": b"".join(LINES[:-1]),
}


def leave(path, data):
    path.unlink() if data is None else path.write_bytes(data)


def create(store, name="New"):
    return store.call("create_entities", {"entities": [entity(name)]})


def serve(path):
    return Store(path, RELEASES["1.0.0"])


def names(path):
    return memkit.load(path).entities.name.tolist()


@pytest.mark.parametrize("state", HALF_WRITTEN)
def test_a_save_in_place_is_waited_for(path, state, monkeypatch):
    store, sleep = serve(path), time.sleep
    leave(path, HALF_WRITTEN[state])
    pending = [OLD + jsonl(entity("Theirs")).encode()]

    def finish_while_we_wait(seconds):
        while pending:
            path.write_bytes(pending.pop())
        sleep(seconds)

    monkeypatch.setattr(time, "sleep", finish_while_we_wait)
    assert create(store).error is None
    assert names(path) == ["Mill", "Bäckerei", "Oven", "Theirs", "New"]
    assert list(path.parent.iterdir()) == [path]


def test_an_empty_file_is_waited_for_at_first_sight(path, monkeypatch):
    path.write_bytes(b"")
    pending = [OLD]
    monkeypatch.setattr(time, "sleep", lambda _: pending and path.write_bytes(pending.pop()))
    create(serve(path))
    assert names(path) == ["Mill", "Bäckerei", "Oven", "New"]


@pytest.mark.parametrize("first_call", ["read", "write"])
@pytest.mark.parametrize("state", HALF_WRITTEN)
def test_if_it_stays_so_the_bytes_last_seen_are_backed_up(
    path, state, first_call, impatient, capsys
):
    store = serve(path)
    leave(path, HALF_WRITTEN[state])
    store.call("read_graph", {}) if first_call == "read" else create(store, "First")
    (backup,) = path.parent.glob("*.bak")
    assert backup.read_bytes() == OLD
    assert backup.name in capsys.readouterr().err
    assert create(store).error is None
    assert list(path.parent.glob("*.bak")) == [backup]


def test_nothing_is_written_until_the_rescue_has_worked(path, impatient, monkeypatch):
    store = serve(path)
    path.write_bytes(b"")

    def no_room_for_backups(file, data, replace_file=atomic.replace_file, **options):
        if file.suffix == ".bak":
            raise OSError(28, "No space left on device")
        return replace_file(file, data, **options)

    with monkeypatch.context() as patch:
        patch.setattr(atomic, "replace_file", no_room_for_backups)
        assert store.call("read_graph", {}).error is None
        assert "No space left" in create(store).error
    assert path.read_bytes() == b""
    create(store)
    assert [backup.read_bytes() for backup in path.parent.glob("*.bak")] == [OLD]


def test_its_own_deletions_cause_no_alarm(path):
    store = serve(path)
    store.call("delete_entities", {"entityNames": ["Mill", "Bäckerei", "Oven"]})
    create(store)
    assert list(path.parent.iterdir()) == [path]


def during_each_sync(monkeypatch, *actions):
    """Syncing is the last slow step before the rename."""
    pending, sync = list(actions), os.fsync
    monkeypatch.setattr(os, "fsync", lambda fd: (pending and pending.pop(0)(), sync(fd)))


def appending(path, name):
    def append():
        with path.open("ab") as file:
            file.write(jsonl(entity(name)).encode())

    return append


def test_a_call_is_redone_on_what_was_written_meanwhile(path, monkeypatch):
    during_each_sync(monkeypatch, appending(path, "Outside"), appending(path, "New"))
    outcome = create(serve(path))
    assert names(path)[3:] == ["Outside", "New"]
    assert "Skipped 1 entity" in outcome.text


def test_a_change_that_leaves_the_same_size_and_times_is_seen(path, monkeypatch):
    monkeypatch.setattr(guard, "_stamp", lambda _: guard._Status(1, 1, 1, 1))
    during_each_sync(monkeypatch, lambda: path.write_bytes(OLD.replace(b"rye", b"oat")))
    create(serve(path))
    assert b"Grinds oat" in path.read_bytes()


def test_a_change_during_the_last_look_is_seen(path, monkeypatch):
    read = guard.read_if_present

    def read_then_change(file):
        data = read(file)
        if path.with_name(".memory.jsonl.partial").exists() and b"Outside" not in data:
            appending(path, "Outside")()
        return data

    monkeypatch.setattr(guard, "read_if_present", read_then_change)
    create(serve(path))
    assert names(path)[3:] == ["Outside", "New"]


def test_save_notices_a_write_that_lands_during_it(path, monkeypatch):
    g = memkit.rename(memkit.load(path), "Mill", "Old Mill")
    during_each_sync(monkeypatch, appending(path, "Outside"))
    with pytest.raises(memkit.ConflictError):
        memkit.save(g, path)
    assert names(path)[3:] == ["Outside"]


def test_it_gives_up_beside_a_writer_that_never_pauses(path, monkeypatch):
    monkeypatch.setattr(guard, "_REDO_SECONDS", 0.1)
    during_each_sync(monkeypatch, *[appending(path, "Outside")] * 10_000)
    assert "kept changing" in create(serve(path)).error
    assert "New" not in names(path)


@posix_only("Windows cannot sync a folder")
def test_the_backup_and_the_data_reach_the_disk_before_the_rename(path, monkeypatch):
    events, sync, rename = [], os.fsync, Path.replace

    def record_sync(descriptor):
        status = os.fstat(descriptor)
        events.append("folder" if os.path.samestat(status, path.parent.stat()) else status.st_size)
        sync(descriptor)

    monkeypatch.delattr(atomic.fcntl, "F_FULLFSYNC", raising=False)
    monkeypatch.setattr(os, "fsync", record_sync)
    monkeypatch.setattr(Path, "replace", lambda a, b: (events.append(b.suffix), rename(a, b)))
    memkit.save(memkit.Graph(), path, force=True)
    assert events == [len(OLD), ".bak", "folder", 1, ".jsonl", "folder"]


@pytest.mark.parametrize("supported", [True, False])
@posix_only("Windows has no fcntl")
def test_macos_gets_a_full_sync(path, monkeypatch, supported):
    calls = []

    def control(descriptor, command):
        if not supported:
            raise OSError(45, "Operation not supported")
        calls.append(command)

    monkeypatch.setattr(atomic.fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(atomic.fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("fsync"))
    create(serve(path))
    assert calls == [51 if supported else "fsync"] * 2


def refuse_renames(monkeypatch, times, meanwhile=lambda: None):
    """Windows refuses to replace a file that a reader has open."""
    refusals, rename = iter(range(times)), Path.replace

    def replace(source, target):
        if next(refusals, None) is not None:
            meanwhile()
            raise PermissionError(13, "Access is denied")
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    monkeypatch.setattr("memkit.system.IS_WINDOWS", True)


def test_a_refused_rename_is_tried_again_after_another_look(path, monkeypatch):
    refuse_renames(monkeypatch, 1, appending(path, "Outside"))
    assert create(serve(path)).error is None
    assert names(path)[3:] == ["Outside", "New"]


def test_a_rename_that_is_always_refused_leaves_the_file_and_no_litter(path, monkeypatch):
    refuse_renames(monkeypatch, 10**6)
    assert "holds the file open" in create(serve(path)).error
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], OLD)


@posix_only("Windows lets nobody remove a file that is being written")
def test_another_writer_s_temporary_file_is_never_renamed_into_place(path, monkeypatch):
    partial = path.with_name(".memory.jsonl.partial")
    during_each_sync(monkeypatch, lambda: (partial.unlink(), partial.write_bytes(b"half")))
    create(serve(path))
    assert names(path) == ["Mill", "Bäckerei", "Oven", "New"]


def test_only_the_writer_writes_files():
    """The exceptions write scratch files, memkit's own cache, or only files that do not exist."""
    writing = {"write_bytes", "write_text", "savefig", "unlink", "replace_file"}
    found = set()
    for module in (ROOT / "memkit").rglob("*.py"):
        for node in ast.walk(ast.parse(module.read_bytes())):
            if isinstance(node, ast.Call):
                name = getattr(node.func, "attr", getattr(node.func, "id", ""))
                texts = {a.value for a in node.args if isinstance(a, ast.Constant)}
                in_memory = "BytesIO" in ast.unparse(node)
                opens = name == "open" and texts & {"w", "wb", "a", "ab"}
                removes = ast.unparse(node.func) == "remove"
                if (name in writing and not in_memory) or opens or removes:
                    found.add(module.relative_to(ROOT / "memkit").as_posix())
    assert "files/atomic.py" in found
    writers = "files/atomic.py", "files/exports.py", "files/guard.py", "files/lock.py"
    outside = {name for name in found if not name.startswith((*writers, "evaluation/"))}
    assert outside == {
        "course/pages.py",
        "files/formats/database_copy.py",
        "live/client.py",
        "retrieval/models.py",
        "system.py",
    }


def test_a_file_that_is_still_growing_is_waited_for(path, monkeypatch):
    store = serve(path)
    path.write_bytes(b"")
    more = [jsonl(entity(f"Theirs {n}")).encode() for n in range(3)]
    pending = [OLD + b"".join(more[:n]) for n in (3, 2, 1)]
    monkeypatch.setattr(time, "sleep", lambda _: pending and path.write_bytes(pending.pop()))
    assert "Theirs 2" in store.call("read_graph", {}).text


def test_a_read_only_file_is_not_replaced(path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda file, mode: file != path)  # root may write anything
    assert "read-only" in create(serve(path)).error
    assert path.read_bytes() == OLD


def test_a_read_sees_a_change_that_leaves_the_same_size_and_times(path, monkeypatch):
    monkeypatch.setattr(guard, "_stamp", lambda _: guard._Status(1, 1, 1, 1))
    store = serve(path)
    path.write_bytes(OLD.replace(b"rye", b"oat"))
    assert "Grinds oat" in store.call("read_graph", {}).text
