"""The log of `memkit serve` as a full history of the memory file."""

import gzip
import json
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from client_logs import CLIENTS, Step, text_of
from support import ROOT, entity, jsonl, quick_cli, relation

import memkit
from memkit.changes.logs import log_files
from memkit.changes.logs.own_log import FileStates
from memkit.changes.logs.results import result_of
from memkit.errors import ConflictError, MemkitWarning, UsageError
from memkit.files import guard, lock as locks
from memkit.live import call_logging
from memkit.live.call_logging import CallLogger
from memkit.live.store import Store
from memkit.tools.releases import release_named
from memkit.tools.replies import Outcome
from memkit.view import view_of

RELEASE = release_named("2026.8.31")
START = jsonl(
    {"type": "_aim", "source": "another server"},
    entity("Ann", "person", "Likes tea", "Lives in Évora", createdAt="2025-01-02"),
    entity("Mill", "place", "Grinds rye"),
    relation("Ann", "owns", "Mill", weight=2),
).encode()
STORED = ROOT / "tests" / "stored"


def add(text, name="Ann"):
    return "add_observations", {"observations": [{"entityName": name, "contents": [text]}]}


@pytest.fixture
def memory(tmp_path, monkeypatch):
    monkeypatch.setattr(guard, "_WATCH_SECONDS", 0)
    monkeypatch.setattr(guard, "_WATCH_SECONDS_AT_FIRST_SIGHT", 0)
    (path := tmp_path / "memory.jsonl").write_bytes(START)
    return path


@pytest.fixture
def log(tmp_path):
    return tmp_path / "calls.jsonl"


def session(memory, log, **options):
    """Do what a server does, without a process."""
    store, logger = Store(memory, RELEASE, **options), CallLogger(log, memory, False)
    return lambda *call: logger.call(store, *call)


def replayed(log, **options):
    return memkit.replay(memkit.load_calls(log, **options))


def is_whole(log, memory):
    done = replayed(log)
    return not done.is_partial and done.graph == memkit.load(memory)


def records(log):
    return list(map(json.loads, log.read_text().splitlines()))


def test_two_real_servers_and_an_editor_share_a_memory_and_a_log(memory, log, tmp_path):
    def work(who):
        with memkit.connect([sys.executable, "-m", "memkit", "serve", "--log", log], memory) as s:
            for number in range(25):
                s.call(*add(f"Fact {number} of {who}"))
                s.call("open_nodes", {"names": ["Ann"]})

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, "AB"))
    assert sum("found" in record for record in records(log)) == 1
    memory.write_bytes(memory.read_bytes().replace(b"Grinds rye", b"Grinds oats"))
    session(memory, log)("read_graph", {})
    whole = memory.read_bytes()
    memory.unlink()

    past = memkit.history(log)
    assert past.commits.observations_added.tolist() == [3, *[1] * 51]
    assert past.commits.author.nunique() == 2 and not past.caveats
    assert past.lost()[["text", "commit"]].values.tolist() == [["Grinds rye", "before-101"]]
    assert "Grinds rye" in quick_cli("log", log, "--lost").stdout
    assert quick_cli("replay", log, "-o", tmp_path / "new").returncode == 0
    assert (tmp_path / "new").read_bytes() == whole


@pytest.mark.parametrize("seed", range(3))
def test_the_log_gives_the_file_after_every_call(memory, log, seed):
    pick = random.Random(seed)
    sessions, seen, expected = [session(memory, log), session(memory, log)], [START], []

    def outside():
        lines = seen[-1].splitlines(keepends=True)
        return pick.choice(
            [
                *(None, b"", pick.choice(seen), pick.choice(seen), seen[-1][:-9]),
                b"".join(pick.sample(lines, len(lines))),
                seen[-1].replace(b"\n", b"\r\n") + b'\n{"caf\xe9',
                START.decode().encode("utf-16"),
            ]
        )

    for _ in range(80):
        if pick.random() < 0.1:
            sessions[pick.randrange(2)] = session(memory, log)
        if pick.random() < 0.3:
            data = outside()
            memory.unlink(missing_ok=True) if data is None else memory.write_bytes(data)
        name, text = pick.choice(["Ann", "Mill", "Bo"]), f'Said "{pick.randrange(9)}", \ud83d'
        calls = [
            add(text, name),
            ("create_entities", {"entities": [entity(name, "thing", text)]}),
            ("create_relations", {"relations": [relation(name, "knows", "Ann")]}),
            ("delete_entities", {"entityNames": [name]}),
            ("search_nodes", {"query": name}),
            ("open_nodes", {"names": 5}),
        ]
        outcome = pick.choice(sessions)(*pick.choice(calls))
        expected.append(memory.read_bytes() if memory.exists() else None)
        seen += filter(None, expected[-1:])
        if outcome.error is None:
            assert replayed(log).graph == outcome.graph

    states, changes = FileStates(), memkit.load_calls(log).file_changes
    assert [states.take(change)[1].data for change in changes] == expected
    past = memkit.history(log)
    for row in past.commits.query("state == 'ok' and commit.str.startswith('call')").itertuples():
        memory.write_bytes(expected[int(row.commit.removeprefix("call-")) - 1])
        assert past.at(row.commit) == memkit.load(memory)


def test_it_is_the_history_that_git_gives(memory, repo, tmp_path_factory):
    log = tmp_path_factory.mktemp("logs") / "calls"
    call = session(repo.file, log)
    repo.commit("start", START.decode())
    for each in (add("Has a cat"), ("delete_entities", {"entityNames": ["Mill"]})):
        call(*each), repo.commit("call")
    repo.commit("rename", repo.file.read_text("utf-8").replace("Ann", "ann"))
    call("read_graph", {})
    (repo.folder / "tracked").write_bytes(log.read_bytes()), repo.commit("the log")
    ours, gits = memkit.history(repo.folder / "tracked"), memkit.history(repo.file)

    def facts(past):
        frames = past.commits, past.blame(), past.lost(), past.renames()
        own = ["commit", "date", "subject", "author", "path"]
        return [frame.drop(columns=own, errors="ignore").to_dict() for frame in frames]

    assert facts(ours) == facts(gits) and ours.restore() == gits.restore()
    assert ours.commits.commit.tolist() == ["before-1", "call-1", "call-2", "before-3"]
    assert len(ours.diff("call-2")) == 3 and ours.at("2100-01-01") == gits.graph
    assert [(step, bool(when)) for step, when in ours.arrivals.values()] == [
        *[(0, False)] * 2,
        (1, True),
    ]
    assert memkit.history(log, rev="before-1..call-1").commits.commit.tolist() == ["call-1"]
    assert "Has a cat" in quick_cli("diff", log, "--rev", "before-1").stdout


def test_only_changes_are_stored(memory, log):
    memory.write_text(jsonl(entity("Ann", "person", *(f"Fact number {n}" for n in range(1500)))))
    for number in range(3):
        session(memory, log)(*add(f"New {number}"))
        memory.write_bytes(memory.read_bytes().replace(b"Fact number 7", b"Fact 7", 1))
    first, *later = log.read_bytes().splitlines()
    assert len(first) > 20_000 and max(map(len, later)) < 1000


@pytest.mark.parametrize("harm", ["torn", "lost", "altered", "deleted", "emptied", "rotated"])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_harmed_log_is_reported_and_the_next_call_mends_it(memory, log, harm, restarts):
    call = session(memory, log)
    for text in ("one", "two", "three"):
        call(*add(text))
    data = log.read_bytes()
    first, second, third = data.splitlines(keepends=True)
    harmed = {"torn": data[:-20], "lost": first + third, "emptied": b""}
    harmed["altered"] = first.replace(b"Grinds", b"Grind") + second + third
    if harm in harmed:
        log.write_bytes(harmed[harm])
    else:
        log.unlink() if harm == "deleted" else log.rename(log.with_suffix(".old"))
    if harmed.get(harm):
        assert replayed(log).is_partial
        with pytest.warns(MemkitWarning, match="missing"):
            assert "may be partial" in repr(memkit.history(log))
    (session(memory, log) if restarts else call)(*add("four"))
    assert is_whole(log, memory)


def test_a_failure_to_log_is_said_and_mended(memory, log, monkeypatch, capsys):
    call = session(memory, log)
    call(*add("one"))
    with monkeypatch.context() as patch:
        patch.setattr(call_logging, "append_line", lambda *_: 1 / 0)
        assert call(*add("two")).error is None
    call("read_graph", {})
    assert "Cannot log" in capsys.readouterr().err and is_whole(log, memory)
    assert memkit.load_calls(log).notes.code.tolist() == ["unlogged"]


def test_a_busy_log_delays_a_call_only_so_long(memory, log, monkeypatch):
    monkeypatch.setattr(call_logging, "_PATIENCE_SECONDS", 0.01)
    call = session(memory, log)
    call(*add("one"))
    with locks.held(log):
        call(*add("two"))
    assert replayed(log).is_partial and replayed(log).graph == memkit.load(memory)
    call(*add("three"))
    assert is_whole(log, memory)


def test_a_memory_too_large_for_a_line_leaves_the_log_readable(memory, log, monkeypatch):
    for module in (call_logging, log_files):
        monkeypatch.setattr(module, "MOST_BYTES", 750)
    session(memory, log)(*add("one"))
    assert any("too large" in remark for remark in remarks(replayed(log)))


def test_two_memories_in_one_log_are_kept_apart_and_a_moved_one_is_followed(memory, log):
    session(memory, log)(*add("one"))
    moved = memory.rename(memory.with_name("moved"))
    session(moved, log)(*add("two"))
    assert is_whole(log, moved) and len(memkit.history(log).commits) == 3
    session(memory, log)("create_entities", {"entities": [entity("Bo")]})
    with pytest.raises(UsageError, match="different memory files"):
        memkit.history(log)
    assert replayed(log).is_partial
    assert replayed(log, name=str(moved)).graph == memkit.load(moved)
    assert "--name" in quick_cli("replay", log, "-o", log.with_name("new")).stderr


def test_a_memory_is_not_saved_over_its_log_or_over_later_changes(memory, log):
    session(memory, log)("delete_entities", {"entityNames": ["Mill"]})
    data, restored = log.read_bytes(), memkit.history(log).restore()
    memory.write_bytes(memory.read_bytes().replace(b"tea", b"coffee"))
    with pytest.raises(ConflictError):
        memkit.save(restored, memory)
    with pytest.raises(memkit.FileError, match="is a log"):
        memkit.save(restored, log)
    assert "is a log" in quick_cli("replay", log, "-o", log, "--force").stderr
    assert log.read_bytes() == data


def test_a_new_server_goes_on_with_a_log_of_version_1(memory, log):
    log.write_bytes((STORED / "calls-1-release.jsonl").read_bytes())
    assert "does not record" in memkit.history(log).caveats[0]
    session(memory, log)(*add("one"))
    assert is_whole(log, memory) and memkit.history(log).graph == memkit.load(memory)
    assert records(log)[0].keys() <= records(log)[-1].keys()


def test_the_order_of_lines_outlasts_a_clock_that_was_set_back(memory, log):
    call = session(memory, log)
    call(*add("one")), call(*add("two"))
    first, second = records(log)
    done = replayed([first, second | {"time": "2001-01-01T00:00:00Z"}])
    assert not done.is_partial and done.graph == memkit.load(memory)


def test_a_stored_log_of_version_2_opens_whole(log, memory):
    log.write_bytes(gzip.compress((STORED / "calls-2.jsonl").read_bytes()))
    past = memkit.history(log)
    assert past.at("before-1") == memkit.load(memory) and not past.caveats
    assert past.lost().text.tolist() == ["Grinds rye"]
    assert replayed(log).graph == past.graph


def test_advice_is_not_stored_and_confuses_no_log(memory, log):
    def advise(before, arguments, outcome):
        befores.append(before)
        value, remark = outcome.value, "Could not find it. Did you mean Ann?"
        return Outcome(outcome.tool, RELEASE, before, value, None, remark, outcome.error)

    befores, start = [], memkit.load(memory)
    call = session(memory, log, advise=advise)
    written = call(*add("one"))
    call(*add("one", "Anne"))
    assert befores == [start, memkit.load(memory)] and "Did you mean" in written.text
    assert is_whole(log, memory) and replayed(log).differences.empty
    structured = {"results": written.value, "advice": "A note"}
    for content in (written.text, written.reply["result"], structured):
        assert result_of("add_observations", content).outcome == "ok"


@pytest.mark.parametrize("client", CLIENTS)
def test_a_clients_log_gives_a_history_that_says_what_it_lacks(client, log):
    ann, bo = entity("Ann", "person", "Likes tea"), entity("Bo", "dog", "Barks")
    steps = [
        Step("read_graph", {}, json.dumps({"entities": [ann], "relations": []})),
        Step("create_entities", {"entities": [bo]}, json.dumps([bo]) + "\nA note [1]"),
        Step("delete_entities", {"entityNames": ["Ann"]}, "Entities deleted successfully\nA note"),
    ]
    log.write_text(text_of(client(steps)))
    past = memkit.history(log)
    assert past.commits.commit.tolist() == ["before-1", "call-2", "call-3"]
    assert past.lost().text.tolist() == ["Ann", "Likes tea"]
    assert "does not record the memory file" in past._repr_html_()
    (arrival,) = past.arrivals.values()
    assert (arrival.when is None) == memkit.load_calls(log).calls.time.isna().all()


def test_a_secret_in_the_starting_contents_is_masked_where_it_recurs(memory, log):
    memory.write_text(jsonl(entity("Ann", "person", "DB_PASS=xk29Tq7LmZ4w")))
    call = session(memory, log)
    call("delete_entities", {"entityNames": ["Ann"]})
    call("search_nodes", {"query": "xk29Tq7LmZ4w"})
    call("create_entities", {"entities": [entity("xk29Tq7LmZ4w")]})
    past = memkit.history(log)
    for view in (memkit.load_calls(log), replayed(log), past, past.commits):
        assert "xk29Tq7LmZ4w" not in view._repr_html_()


def remarks(replay):
    return [part for part in view_of(replay).parts if isinstance(part, str)]
