"""What the published record left untested. Each probe gets a fresh sandbox and is bounded."""

import os
import random
import stat
import statistics
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from memkit.errors import ServerError
from memkit.evaluation import replies
from memkit.evaluation.sandbox import Sandbox
from memkit.files.reader.reading import salvage
from memkit.graph.records import Json
from memkit.live.client import Connection
from memkit.live.targets import Target
from memkit.paths import read_if_present
from memkit.text.jsontext import to_json

_WRITES = 50
_SHARED_FILE_ENTITIES = 2000
# Seconds between one writer's calls. An agent leaves far longer, so this is a hard case.
_LONGEST_PAUSE = 0.2
_KILLS = 3
_KILLED_FILE_ENTITIES, _KILLED_ENTITY_BYTES = 2000, 5000
_LATENCY_SIZES = (100, 1000, 10_000)
_DAMAGED_LINE = b'{"type":"entity","name":"Cut off","entityType":"pro'
_ODD_TEXTS = {
    "markup": "<script>alert(1)</script> **b** $x_$ =SUM(A1)",
    "control characters": "\0\x07\x1b[31m\r\n\t\x7f",
    "line separators": "a\u2028b\u2029c\x85d",
    "direction marks": "\u202eabc\u202c\u200b",
    "a record as text": '"}\n{"type":"entity","name":"Planted"}\\',
    "other scripts": "İß 田中 👩‍💻",
    "half an emoji": "cut \ud83d",
    "a megabyte": "long " * 200_000,
}


class Measurement(NamedTuple):
    outcome: str
    summary: str
    figures: dict[str, float]


def concurrent_calls(box: Sandbox) -> Measurement:
    entities = [_entity(f"e{n}", size=n * 37 % 500) for n in range(_WRITES)]
    answers = box.start().call_many(("create_entities", {"entities": [e]}) for e in entities)
    done = [
        e["name"] for e, reply in zip(entities, answers, strict=True) if not replies.failed(reply)
    ]
    return _count_lost_writes(box, done, f"{_WRITES} calls at once")


def two_processes(box: Sandbox) -> Measurement:
    def write(server: Connection, prefix: str) -> list[str]:
        return [name for n in range(_WRITES) if _create(server, name := f"{prefix}{n}")]

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(write, [box.start(), box.start()], "ab")
    return _count_lost_writes(box, first + second, f"Two processes, {_WRITES} calls each")


def unlocked_writer(box: Sandbox, beside: Target | None = None) -> Measurement:
    """Write beside a program that takes no lock: `beside`, or else a stand-in for an editor.

    No server can keep every write then, so it passes if what was stored before is still there.
    """
    stored_before = _seed(box, _SHARED_FILE_ENTITIES)
    server = box.start()
    other = partial(_create, box.start(beside)) if beside else partial(_save_in_place, box.path)

    def write(create: Callable[[str], bool], prefix: str) -> set[str]:
        pauses, done = random.Random(prefix), set()
        for name in (f"{prefix}{n}" for n in range(_WRITES)):
            if create(name):
                done.add(name)
            time.sleep(pauses.uniform(0, _LONGEST_PAUSE))
        return done

    with ThreadPoolExecutor(2) as pool:
        ours, theirs = pool.map(write, [partial(_create, server), other], ["ours", "theirs"])
    stored, damaged = _on_disk(box)
    kept = [len(stored.intersection(names)) for names in (stored_before, ours, theirs)]
    return Measurement(
        _outcome(kept[0] == len(stored_before) and not damaged and bool(ours)),
        f"Beside {beside.label if beside else 'an editor that saves in place'}: {kept[0]:,} of "
        f"{len(stored_before):,} earlier entities kept, {kept[1]} of {len(ours)} of the server's "
        f"writes, and {kept[2]} of {len(theirs)} of the other's"
        + (", and the file is corrupt." if damaged else "."),
        {
            "earlier_kept": kept[0],
            "acknowledged": len(ours),
            "kept": kept[1],
            "other_acknowledged": len(theirs),
            "other_kept": kept[2],
            "damaged_lines": damaged,
        },
    )


def kill_during_write(box: Sandbox) -> Measurement:
    intact = interrupted = 0
    for _ in range(_KILLS):
        names = _seed(box, _KILLED_FILE_ENTITIES, _KILLED_ENTITY_BYTES)
        with box.start() as server, ThreadPoolExecutor(1) as pool:
            before = _sizes(box.path.parent)
            writing = pool.submit(_create, server, "late")
            _await_change(box.path, before, writing)
            server.kill()
            with suppress(ServerError):
                if writing.result():
                    names.append("late")
            interrupted += writing.exception() is not None
        stored, damaged = _on_disk(box)
        intact += not damaged and set(names) <= stored
    figures = {"kills": _KILLS, "before_the_reply": interrupted, "intact": intact}
    summary = f"A 10 MB file was whole after {intact} of {_KILLS} kills, {interrupted} mid-call."
    if intact == _KILLS and not interrupted:
        return Measurement("skipped", "Not tested: each write ended before the kill.", {**figures})
    return Measurement(_outcome(intact == _KILLS), summary, {**figures})


def backup_restore(box: Sandbox) -> Measurement:
    with box.start() as server:
        _create(server, "backed up")
        backup = read_if_present(box.path) or b""
        _create(server, "later")
        box.path.write_bytes(backup)
        running = _served(server) == ["backed up"]
    box.path.write_bytes(backup)
    restarted = _served(box.start()) == ["backed up"]
    return Measurement(
        _outcome(running and restarted),
        f"A copied-back file was {'' if running else 'not '}seen by the running server, "
        f"and {'' if restarted else 'not '}seen after a restart.",
        {"seen_while_running": int(running), "seen_after_restart": int(restarted)},
    )


def file_mode(box: Sandbox) -> Measurement:
    if os.name != "posix":
        return Measurement("skipped", "Not tested: this system has no file modes.", {})
    _seed(box, 1)
    box.path.chmod(0o600)
    _create(box.start(), "new")
    mode = stat.S_IMODE(box.path.stat().st_mode)
    kept = mode == 0o600 and "new" in _on_disk(box)[0]
    return Measurement(_outcome(kept), f"Mode 0600 was {mode:04o} after a write.", {"mode": mode})


def symlink(box: Sandbox) -> Measurement:
    _seed(box, 1)
    real = box.path.rename(box.path.with_name("real.jsonl"))
    try:
        box.path.symlink_to(real)
    except OSError:
        return Measurement("skipped", "Not tested: a symbolic link could not be made.", {})
    _create(box.start(), "new")
    followed = box.path.is_symlink() and "new" in _on_disk(box)[0]
    summary = "A write followed the link." if followed else "The link's target missed a write."
    return Measurement(_outcome(followed), summary, {"followed": int(followed)})


def latency(box: Sandbox) -> Measurement:
    figures, right = {}, True
    for size in _LATENCY_SIZES:
        _seed(box, size)
        with box.start() as server:
            seconds = []
            for _ in range(7):
                start = time.perf_counter()
                reply = server.call("search_nodes", {"query": "seed-7."})
                seconds.append(time.perf_counter() - start)
                right &= replies.has_exactly(reply, entities=[_entity("seed-7.")])
        figures[f"ms_at_{size}"] = round(statistics.median(seconds) * 1000, 1)
    times = ", ".join(f"{figures[f'ms_at_{size}']:g} ms at {size:,}" for size in _LATENCY_SIZES)
    wrong = "" if right else " Some answers were wrong."
    return Measurement(_outcome(right), f"Median search: {times} entities.{wrong}", figures)


def damaged_line(box: Sandbox) -> Measurement:
    names = _seed(box, 10)
    box.path.write_bytes(_DAMAGED_LINE + b"\n" + box.path.read_bytes())
    server = box.start()
    served, wrote = len(set(_served(server)) & set(names)), _create(server, "new")
    kept = len(_on_disk(box)[0] & set(names))
    survived = any(_DAMAGED_LINE in file.read_bytes() for file in box.path.parent.iterdir())
    return Measurement(
        _outcome(served == kept == len(names) and wrote and survived),
        f"{served} of {len(names)} whole records were served; a write "
        f"{'worked' if wrote else 'failed'}; "
        f"the damaged line was {'kept' if survived else 'erased'}.",
        {"records": len(names), "served": served, "kept": kept, "line_survived": int(survived)},
    )


def odd_text(box: Sandbox) -> Measurement:
    sent = [_entity(kind) | {"observations": [text]} for kind, text in _ODD_TEXTS.items()]
    with box.start() as server:
        done = [not replies.failed(server.call("create_entities", {"entities": [e]})) for e in sent]
    back = replies.records(box.start().call("read_graph"), "entities") or []
    changed = [kind for kind, entity in zip(_ODD_TEXTS, sent, strict=True) if entity not in back]
    kept = len(sent) - len(changed)
    return Measurement(
        _outcome(not changed and len(back) == len(sent)),
        f"{kept} of {len(sent)} odd texts came back unchanged after a restart"
        + (f"; not: {', '.join(changed)}." if changed else "."),
        {"acknowledged": sum(done), "kept": kept},
    )


PROBES: dict[str, Callable[[Sandbox], Measurement]] = {
    probe.__name__.replace("_", "-"): probe
    for probe in (
        *(concurrent_calls, two_processes, unlocked_writer, kill_during_write, backup_restore),
        *(file_mode, symlink, latency, damaged_line, odd_text),
    )
}


def _outcome(passed: bool) -> str:
    return "pass" if passed else "fail"


def _entity(name: str, size: int = 100) -> Json:
    return {"name": name, "entityType": "probe", "observations": ["x" * size]}


def _create(server: Connection, name: str) -> bool:
    return not replies.failed(server.call("create_entities", {"entities": [_entity(name)]}))


def _save_in_place(path: Path, name: str) -> bool:
    old = path.read_bytes().rstrip(b"\n")
    with path.open("wb") as file:
        time.sleep(0.005)  # the moment for which the file is empty
        file.write(old + b"\n" + to_json({"type": "entity", **_entity(name)}).encode())
    return True


def _served(server: Connection) -> list[str]:
    return [
        str(e.get("name")) for e in replies.records(server.call("read_graph"), "entities") or []
    ]


def _seed(box: Sandbox, entities: int, size: int = 100) -> list[str]:
    names = [f"seed-{n}." for n in range(entities)]
    lines = (to_json({"type": "entity", **_entity(name, size)}) + "\n" for name in names)
    box.path.write_bytes("".join(lines).encode())
    return names


def _on_disk(box: Sandbox) -> tuple[set[str], int]:
    """The names in the file, and the number of flaws that would break a server."""
    contents = salvage(read_if_present(box.path) or b"")
    return set(contents.first_row), sum(n.unread or n.code == "glued" for n in contents.notes)


def _count_lost_writes(box: Sandbox, names: list[str], what: str) -> Measurement:
    stored, damaged = _on_disk(box)
    kept = len(stored & set(names))
    return Measurement(
        _outcome(kept == len(names) > 0 and not damaged),
        f"{what}: {len(names)} acknowledged, {kept} kept"
        + (", and the file is corrupt." if damaged else "."),
        {"acknowledged": len(names), "kept": kept, "damaged_lines": damaged},
    )


def _sizes(folder: Path) -> dict[str, int]:
    sizes = {}
    for file in folder.iterdir():
        with suppress(FileNotFoundError):
            sizes[file.name] = file.stat().st_size
    return sizes


def _await_change(path: Path, before: dict[str, int], writing: Future[bool]) -> None:
    """Wait until the file or a temporary one changes size, or the call ends."""
    while not writing.done():
        if any(size != before.get(name, 0) for name, size in _sizes(path.parent).items()):
            return
        time.sleep(0.0002)
