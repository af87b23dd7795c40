"""`probe`: what the published record left untested, such as parallel writes and crashes.

A probe is a function from a fresh `Bench` to a `Trial`, listed in `PROBES`. Its time is bounded.
Where it has no evidence either way it raises UntestableError, and is then skipped.
"""

from __future__ import annotations

import os
import random
import stat
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from memkit.errors import FormatError, ServerError, UsageError
from memkit.evaluation.bench import Bench, Stored, entity, seed_name, survey
from memkit.evaluation.driver import Driver, RefusedError, UntestableError
from memkit.evaluation.measures import Grid, Measurement, Tabulated, Tested, Verdict
from memkit.evaluation.sandbox import (
    DATABASES,
    DOCUMENT,
    JSONL,
    Discretion,
    launch_of,
    name_of,
    options_of,
    sandbox,
)
from memkit.live.client import DEFAULT_TIMEOUT
from memkit.live.targets import Target, TargetLike, resolve
from memkit.paths import read_if_present
from memkit.progress import with_progress
from memkit.text.jsontext import to_json
from memkit.view import Table, View

if TYPE_CHECKING:
    import pandas as pd

_WRITES = 50
_SHARED_FILE_ENTITIES = 2000
# Seconds between one writer's calls. An agent leaves far longer, so this is a hard case.
_LONGEST_PAUSE = 0.2
# More kills are tried while none has cut a write short.
_KILLS, _MOST_KILLS = 3, 6
# Entities and bytes for each. Filling a memory through tools is slow, and they may cap a text.
_KILLED_FILE, _KILLED_TEXT, _KILLED_STORE = (2000, 5000), (2000, 1000), (100, 1000)
_LATENCY_SIZES = (100, 1000, 10_000)
_MOST_SECONDS_TO_FILL = 15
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

_OWN_SERVER = (
    "These results describe memkit serve, which locks and writes in its own way. They say nothing "
    "about any release: for that, probe a target such as npm@2026.8.31."
)
_NOT_TESTED = {
    "network-file-system": "Not tested: it needs a mounted share.",
    "encryption": "Not tested: it is up to the disk, not the server.",
    "several-users": "Not tested: it needs a second account.",
}


def probe(
    target: TargetLike = "memkit",
    *,
    only: Iterable[str] | None = None,
    beside: TargetLike | None = None,
    progress: bool = True,
    timeout: float = DEFAULT_TIMEOUT,
    env: Mapping[str, str] | None = None,
) -> ProbeReport:
    """Try parallel writes, crashes, backups, damage and odd text on a real process.

    Each probe runs in a scratch folder. Races need not come out the same way twice. A probe
    that does not apply to the server's way of storing, or that could not be judged, is skipped.

    Parameters
    ----------
    target : str or list of str
        The process to run: "memkit", "memkit@RELEASE", "npm@RELEASE", or a command such as ["node",
        "server.js"]. (Elsewhere, `server` names a release that is only modelled.)
    only : str or iterable of str, optional
        The probes to run, such as "two-processes". By default, all.
    beside : str or list of str, optional
        A second target, to be the other writer in the probe "unlocked-writer". By default that is a
        stand-in for an editor that saves in place.
    progress : bool
        Whether to show a progress bar.
    timeout : float
        Seconds to wait for each reply.
    env : mapping of str to str, optional
        More environment variables for the process.

    Returns
    -------
    ProbeReport
        What happened in each probe.

    Examples
    --------
    >>> import memkit
    >>> report = memkit.probe("memkit", only="odd-text", progress=False)
    >>> report.checks.summary[0]
    '8 of 8 odd texts came back unchanged after a restart.'
    """
    chosen = list(PROBES if only is None else [only] if isinstance(only, str) else only)
    if unknown := [name for name in chosen if name not in PROBES]:
        raise UsageError(f"There is no probe {unknown[0]!r}. Choose from {', '.join(PROBES)}.")
    resolved = resolve(target)
    neighbour = None if beside is None else resolve(beside)
    probes = PROBES | {"unlocked-writer": partial(_unlocked_writer, beside=neighbour)}
    fresh = partial(sandbox, resolved, timeout, env)
    results, caveats = {}, []
    try:
        with fresh() as box:
            found = survey(box)
    except UntestableError as error:
        results = dict.fromkeys(chosen, _skipped(error))
    else:
        caveats = [] if found.shares_jsonl else [str(found.storage)]
        if neighbour and "unlocked-writer" in chosen:
            with sandbox(neighbour, timeout, env) as box:
                box.require_empty(box.start())
                if not box.reads_jsonl():
                    reason = f"{name_of(neighbour)} does not read JSONL at MEMORY_FILE_PATH."
                    probes["unlocked-writer"] = lambda _: _skipped(reason)
        for name in with_progress(chosen, f"Probing {_label(resolved)}", show=progress, delay=0):
            with fresh() as box:
                results[name] = _run(probes[name], Bench(box, found))
    if only is None:
        results |= {name: Trial("skipped", why, {}) for name, why in _NOT_TESTED.items()}
    hide = Discretion([*resolved.command, *(neighbour.command if neighbour else ())], env)
    results = {name: each._replace(summary=hide(each.summary)) for name, each in results.items()}
    report = ProbeReport(resolved, results)
    report.caveats += map(hide, caveats)
    return report


class ProbeReport(Tabulated):
    """What happened in each probe, as `probe` gives it.

    Attributes
    ----------
    target : str
        The process that was probed.
    is_model : bool
        Whether that was `memkit serve`, whose results say nothing about any release.
    caveats : list of str
        What to keep in mind when reading the results.

    Examples
    --------
    >>> import memkit
    >>> report = memkit.probe("memkit", only="odd-text", progress=False)
    >>> report.passed
    True
    """

    def __init__(self, target: Target, results: dict[str, Trial]) -> None:
        # A release's model has its replies, but none of its locking or writing, which probes test.
        self.target = _label(target)
        self.is_model = target.is_model
        self.caveats = [_OWN_SERVER] if target.is_model else []
        self._results = results
        self._launch = self.target if target.is_model else launch_of(target)

    @property
    def passed(self) -> bool:
        """Whether a probe passed and none failed. Skipped probes count for neither."""
        return {result.outcome for result in self._results.values()} - {"skipped"} == {"pass"}

    @property
    def checks(self) -> pd.DataFrame:
        """One row a probe: id, outcome (pass, fail, error or skipped), summary, figures."""
        from memkit.graph.tables import TEXT, from_rows

        rows = (list(check.values()) for check in self.to_dict()["checks"])
        return from_rows(rows, id=TEXT, outcome=TEXT, summary=TEXT, figures=object)

    def to_dict(self) -> dict[str, Any]:
        """Return the report as plain data.

        Returns
        -------
        dict
            With the keys "target", "caveats" and "checks".

        Examples
        --------
        >>> import memkit
        >>> report = memkit.probe("memkit", only="odd-text", progress=False)
        >>> report.to_dict()["checks"][0]["outcome"]
        'pass'
        """
        checks = [
            {"id": name, "outcome": outcome, "summary": summary, "figures": dict(figures)}
            for name, (outcome, summary, figures, _) in self._results.items()
        ]
        return {"target": self.target, "caveats": list(self.caveats), "checks": checks}

    def __repr__(self) -> str:
        return f"<ProbeReport on {self.target}: {self._tally()}>"

    def _view(self) -> View:
        rows = [(row.measure, row.cell(), row.note) for row in self._measurements()]
        table = Table(["probe", "outcome", "what happened"], rows, most=None)
        return View(f"Probes of {self.target}: {self._tally()}.", [*self.caveats, table])

    def _grid(self) -> Grid:
        key = "memkit serve writes in its own way, and says nothing of any release."
        column = Tested(self.target, self._measurements(), self._launch)
        return Grid("Probes, by server", [column], [key] if self.is_model else [])

    def _measurements(self) -> list[Measurement]:
        return [
            Measurement(self.target, name, trial.share, outcome=trial.outcome, note=trial.summary)
            for name, trial in self._results.items()
        ]

    def _tally(self) -> str:
        outcomes = Counter(trial.outcome for trial in self._results.values())
        return ", ".join(f"{number} {outcome}" for outcome, number in outcomes.items())


class Trial(NamedTuple):
    """What one probe found."""

    outcome: Verdict
    summary: str
    figures: dict[str, float]
    #: Of the writes or the kills, the share that left the memory whole.
    share: float | None = None


def _concurrent_calls(bench: Bench) -> Trial:
    def burst(driver: Driver, prefix: str) -> list[str]:
        entities = [entity(f"{prefix}{n}z", size=1 + n * 37 % 500) for n in range(_WRITES)]
        with driver.server:
            return bench.create_at_once(driver, entities)

    done = burst(bench.start(), "call")
    result = _count_lost_writes(bench, f"{_WRITES} calls at once", done)
    if result.outcome == "fail" and bench.storage.form in DATABASES:
        # The race may be in opening the database, which many servers leave to the first call.
        with suppress(ServerError):
            (driver := bench.start()).fetch(done[:1])
            later = burst(driver, "warm")
            kept = f"{len(bench.stored(later).names)} of {len(later)}"
            remark = f" Those were its first calls; after one read, it kept {kept} more."
            return result._replace(summary=result.summary + remark)
    return result


def _two_processes(bench: Bench) -> Trial:
    def write(driver: Driver, prefix: str) -> list[str]:
        return [name for n in range(_WRITES) if bench.create(driver, name := f"{prefix}{n}z")]

    drivers = [bench.start()]
    try:
        drivers.append(bench.start())
    except ServerError as error:
        raise UntestableError(f"A second process does not start on one memory. {error}") from None
    with drivers[0].server, drivers[1].server, ThreadPoolExecutor(2) as pool:
        first, second = pool.map(write, drivers, ["left", "right"])
    return _count_lost_writes(bench, f"Two processes, {_WRITES} calls each", first, second)


def _unlocked_writer(bench: Bench, beside: Target | None = None) -> Trial:
    """Write beside a program that takes no lock: `beside`, or else a stand-in for an editor.

    No server can keep every write then, so it passes if what was stored before is still there.
    """
    bench.require_jsonl()
    before = bench.seed(_SHARED_FILE_ENTITIES)
    drivers = [bench.start(), *([bench.start(beside)] if beside else [])]
    other = partial(bench.create, drivers[1]) if beside else partial(_save_in_place, bench.path)

    def write(create: Callable[[str], bool], prefix: str) -> list[str]:
        pauses, done = random.Random(prefix), []
        for name in (f"{prefix}{n}z" for n in range(_WRITES)):
            if create(name):
                done.append(name)
            time.sleep(pauses.uniform(0, _LONGEST_PAUSE))
        return done

    with ThreadPoolExecutor(2) as pool:
        writers = [partial(bench.create, drivers[0]), other]
        ours, theirs = pool.map(write, writers, ["ours", "theirs"])
    for driver in drivers:
        driver.server.close()
    stored = bench.stored(before + ours + theirs)
    kept = [len(stored.names.intersection(names)) for names in (before, ours, theirs)]
    return _trial(
        kept[0] == len(before) and not stored.flaw,
        f"Beside {name_of(beside) if beside else 'an editor that saves in place'}: {kept[0]:,} of "
        f"{len(before):,} earlier entities kept, {kept[1]} of {len(ours)} of the server's "
        f"writes, and {kept[2]} of {len(theirs)} of the other's{_ending(stored)}",
        {
            "earlier_kept": kept[0],
            "acknowledged": len(ours),
            "kept": kept[1],
            "other_acknowledged": len(theirs),
            "other_kept": kept[2],
            "damaged_lines": stored.damaged_lines,
        },
        untested="" if kept[1] and theirs else "One of the two writers stored nothing.",
    )


def _kill_during_write(bench: Bench) -> Trial:
    if bench.storage.place is None:
        raise UntestableError(f"{bench.storage} So the start of a write cannot be seen.")
    place = bench.box.root / bench.storage.place
    is_text = bench.storage.form in (JSONL, DOCUMENT)
    count, size = _KILLED_FILE if bench.shares_jsonl else _KILLED_TEXT if is_text else _KILLED_STORE
    names: list[str] = []
    kills = intact = unanswered = cut_short = 0
    while kills < (_KILLS if cut_short else _MOST_KILLS):
        if bench.shares_jsonl or not names:
            names = bench.seed(count, size)
        kills += 1
        with (driver := bench.start()).server, ThreadPoolExecutor(1) as pool:
            driver.fetch(names[:1])  # opening a database changes its files too
            state = partial(_state, place, timed=not bench.shares_jsonl)
            before = state()
            writing = pool.submit(bench.create, driver, late := f"late{kills}z")
            _await_change(state, before, writing)
            driver.server.kill()
            with suppress(ServerError):
                if writing.result():
                    names.append(late)
        # A text file that has the new entity was written in full, so that kill tested nothing.
        too_late = is_text and late.encode() in (read_if_present(place) or b"")
        stored = bench.stored(names)
        whole = not stored.flaw and set(names) <= stored.names
        intact += whole
        if writing.exception():
            unanswered += 1
            cut_short += not (whole and too_late)
        if not whole and not bench.shares_jsonl:
            break  # only a file of JSONL can be put back
    what = "A 10 MB file" if bench.shares_jsonl else f"A memory of {count} entities"
    return _trial(
        intact == kills,
        f"{what} was whole after {intact} of {kills} kills, {cut_short} mid-write.",
        {"kills": kills, "before_the_reply": unanswered, "intact": intact, "mid_write": cut_short},
        untested="" if cut_short else "Each write ended before the kill.",
        share=intact / kills,
    )


def _backup_restore(bench: Bench) -> Trial:
    bench.require_file()
    if bench.storage.form not in (JSONL, DOCUMENT):
        raise UntestableError(f"{bench.storage} Copying that under a running server is no backup.")
    names = ["backedup", "later"]
    with (driver := bench.start()).server:
        bench.must_create(driver, names[0])
        backup = bench.path.read_bytes() if bench.path.exists() else b""
        if names[0].encode() not in backup:
            raise UntestableError("The write had not reached the file when it was to be copied.")
        bench.must_create(driver, names[1])
        bench.path.write_bytes(backup)
        running = _served(driver, names) == {names[0]}
    bench.path.write_bytes(backup)
    restarted = _served(bench.start(), names) == {names[0]}
    return _trial(
        running and restarted,
        f"A copied-back file was {'' if running else 'not '}seen by the running server, "
        f"and {'' if restarted else 'not '}seen after a restart.",
        {"seen_while_running": int(running), "seen_after_restart": int(restarted)},
    )


def _file_mode(bench: Bench) -> Trial:
    if os.name != "posix":
        raise UntestableError("This system has no file modes.")
    bench.require_file()
    bench.seed(1)
    bench.path.chmod(0o600)
    _write_to_file(bench)
    mode = stat.S_IMODE(bench.path.stat().st_mode)
    return _trial(mode == 0o600, f"Mode 0600 was {mode:04o} after a write.", {"mode": mode})


def _symlink(bench: Bench) -> Trial:
    bench.require_file()
    bench.seed(1)
    real = bench.path.rename(bench.path.with_name("real.jsonl"))
    try:
        bench.path.symlink_to(real)
    except OSError:
        raise UntestableError("A symbolic link could not be made.") from None
    _write_to_file(bench)
    followed = bench.path.is_symlink()
    summary = "A write followed the link." if followed else "The link's target missed a write."
    return _trial(followed, summary, {"followed": int(followed)})


def _latency(bench: Bench) -> Trial:
    medians: dict[int, float] = {}
    right, filled, seconds_each = True, 0, 0.0
    for size in _LATENCY_SIZES:
        if bench.shares_jsonl:
            bench.seed(size)
        elif seconds_each * (size - filled) > _MOST_SECONDS_TO_FILL:
            break
        with (driver := bench.start()).server:
            (call,) = driver.fitted("search_nodes", {"query": seed_name(7)})
            if not bench.shares_jsonl:
                start = time.perf_counter()
                # A server that forgot the earlier entities is given them again.
                filled = filled if _served(driver, [seed_name(0)]) else 0
                bench.fill(driver, [entity(seed_name(n)) for n in range(filled, size)])
                seconds_each, filled = (time.perf_counter() - start) / (size - filled), size
            seconds = []
            for _ in range(7):
                start = time.perf_counter()
                reply = driver.server.call(*call)
                seconds.append(time.perf_counter() - start)
                # A search that ranks may give near misses as well.
                hits = driver.records(reply, call[0]).entities
                right &= seed_name(7) in [hit["name"] for hit in hits]
        medians[size] = round(statistics.median(seconds) * 1000, 1)
    times = ", ".join(f"{ms:g} ms at {size:,}" for size, ms in medians.items())
    summary = f"Median search: {times} entities."
    if len(medians) < len(_LATENCY_SIZES):
        summary += " More would take too long to store."
    if not right:
        summary += " Some answers were wrong."
    return _trial(right, summary, {f"ms_at_{size}": ms for size, ms in medians.items()})


def _damaged_line(bench: Bench) -> Trial:
    bench.require_jsonl()
    names = bench.seed(10)
    bench.path.write_bytes(_DAMAGED_LINE + b"\n" + bench.path.read_bytes())
    served, wrote = 0, False
    # The server has started on a sound file, so to stop on this one is its answer to the damage.
    with suppress(ServerError), (driver := bench.start()).server:
        served = len(_served(driver, names))
        wrote = bench.create(driver, "new")
    kept = sum(name.encode() in bench.path.read_bytes() for name in names)
    files = filter(Path.is_file, bench.path.parent.rglob("*"))
    survived = any(_DAMAGED_LINE in file.read_bytes() for file in files)
    return _trial(
        served == kept == len(names) and wrote and survived,
        f"{served} of {len(names)} whole records were served; a write "
        f"{'worked' if wrote else 'failed'}; "
        f"the damaged line was {'kept' if survived else 'erased'}.",
        {"records": len(names), "served": served, "kept": kept, "line_survived": int(survived)},
    )


def _odd_text(bench: Bench) -> Trial:
    """A server may refuse a text, as long as it says so. It may not change one, or lose it."""
    sent = {kind: entity(kind) | {"observations": [text]} for kind, text in _ODD_TEXTS.items()}
    done, unanswered = [], []
    driver = bench.start()
    for kind, record in sent.items():
        try:
            done += bench.create_at_once(driver, [record])
        except ServerError:
            unanswered.append(kind)
            driver = bench.start()
    driver.server.close()
    driver, changed = bench.start(), []
    for kind in done:
        try:
            fetched = driver.fetch([kind], whole=True)
        except RefusedError:
            changed.append(kind)
            continue
        if fetched.unsure:
            raise UntestableError("A text is missing from a reply that may be capped.")
        if fetched.entities.get(kind, {}).get("observations") != sent[kind]["observations"]:
            changed.append(kind)
    faults = {
        "not": changed,
        "no answer to": unanswered,
        "stored as a record": sorted(_served(driver, ["Planted"])),
    }
    refused = {"refused": [kind for kind in sent if kind not in done + unanswered]}
    kept = len(done) - len(changed)
    lists = [f"; {why}: {', '.join(kinds)}" for why, kinds in (faults | refused).items() if kinds]
    return _trial(
        not any(faults.values()),
        f"{kept} of {len(sent)} odd texts came back unchanged after a restart{''.join(lists)}.",
        {"acknowledged": len(done), "kept": kept},
        untested="" if done else "The server refused every text.",
    )


PROBES: dict[str, Callable[[Bench], Trial]] = {
    "concurrent-calls": _concurrent_calls,
    "two-processes": _two_processes,
    "unlocked-writer": _unlocked_writer,
    "kill-during-write": _kill_during_write,
    "backup-restore": _backup_restore,
    "file-mode": _file_mode,
    "symlink": _symlink,
    "latency": _latency,
    "damaged-line": _damaged_line,
    "odd-text": _odd_text,
}


def _run(measure: Callable[[Bench], Trial], bench: Bench) -> Trial:
    try:
        return measure(bench)
    except UntestableError as error:
        return _skipped(error)
    except (ServerError, FormatError, OSError) as error:
        return Trial("error", str(error), {})
    finally:
        bench.tidy_up()


def _skipped(reason: object) -> Trial:
    return Trial("skipped", f"Not tested: {reason}", {})


def _label(target: Target) -> str:
    if target.is_model:
        return f"memkit serve {options_of(launch_of(target))}".strip()
    return name_of(target)


def _trial(
    held: bool,
    summary: str,
    figures: dict[str, float],
    untested: str = "",
    share: float | None = None,
) -> Trial:
    """A failure stands, but a probe that held without being put to the test is no pass."""
    if held and untested:
        return Trial("skipped", f"Not tested: {untested} {summary}", figures)
    return Trial("pass" if held else "fail", summary, figures, share)


def _ending(stored: Stored) -> str:
    return f", and {stored.flaw}." if stored.flaw else "."


def _count_lost_writes(bench: Bench, what: str, *by_process: list[str]) -> Trial:
    names = [name for accepted in by_process for name in accepted]
    sent = _WRITES * len(by_process)
    # The few writes of a process that refuses most of them have hardly met any others.
    contended = all(len(accepted) >= _WRITES / 2 for accepted in by_process)
    stored = bench.stored(names)
    kept = len(stored.names)
    refused = f"{sent - len(names)} refused, " if len(names) < sent else ""
    return _trial(
        kept == len(names) and not stored.flaw,
        f"{what}: {refused}{len(names)} acknowledged, {kept} kept{_ending(stored)}",
        {"acknowledged": len(names), "kept": kept, "damaged_lines": stored.damaged_lines},
        untested="" if contended else f"A process refused most of its writes ({bench.refusal}).",
        share=kept / len(names) if names else None,
    )


def _save_in_place(path: Path, name: str) -> bool:
    old = path.read_bytes().rstrip(b"\n")
    with path.open("wb") as file:
        time.sleep(0.005)  # the moment for which the file is empty
        file.write(old + b"\n" + to_json({"type": "entity", **entity(name)}).encode())
    return True


def _write_to_file(bench: Bench) -> None:
    before = bench.path.read_bytes()
    with (driver := bench.start()).server:
        bench.must_create(driver, "new")
    if bench.path.read_bytes() == before:
        raise UntestableError("The write did not change the file; it may be in a log beside it.")


def _served(driver: Driver, names: list[str]) -> set[str]:
    try:
        return set(driver.fetch(names).entities)
    except RefusedError:
        return set()


def _state(place: Path, timed: bool) -> dict[Path, tuple[int, int]]:
    """The size of each file with content at or beside `place`, and if `timed` its last change."""
    state = {}
    for file in place.rglob("*") if place.is_dir() else place.parent.iterdir():
        with suppress(FileNotFoundError):
            status = file.stat()
            if stat.S_ISREG(status.st_mode) and status.st_size:
                state[file] = status.st_size, status.st_mtime_ns if timed else 0
    return state


def _await_change(state: Callable[[], object], before: object, writing: Future[bool]) -> None:
    """Wait until the memory or a temporary file changes, or the call ends."""
    while not writing.done() and state() == before:
        time.sleep(0.0002)
