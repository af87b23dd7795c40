"""Builders, sample data and Hypothesis strategies for the tests."""

import io
import json
import os
import shutil
import subprocess
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import strategies as st

import memkit
from memkit.cli import main
from memkit.live.targets import resolve

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
SAMPLES = ROOT / "tests" / "samples"
MARKUP = '<img src=x onerror="window.ran=1"><b>$a_$b</b>'


def shared(pattern):
    """The sample files that are kept outside the repository. Without them, CI fails."""
    cases = [pytest.param(path, id=path.name) for path in sorted(SHARED.glob(pattern))]
    reason = f"../shared/{pattern} is absent"
    if not cases and os.environ.get("MEMKIT_REQUIRE_ALL"):
        raise FileNotFoundError(reason)
    return cases or [pytest.param(None, id="absent", marks=pytest.mark.skip(reason=reason))]


WILD = shared("wild/*.json*")
FORMS = [
    pytest.param(path, id=path.name)
    for path in sorted(SAMPLES.glob("forms/*.json*"))
    if path.name != "expected.json"
]
_NOT_READ_WHOLE = ("chat-log.jsonl", "client-config.json", "cp1252.jsonl")
GRAPH_FORMS = [case for case in FORMS if case.id not in _NOT_READ_WHOLE]


def fault(name):
    """A small file that stands for a kind of input that is easy to misread."""
    return SAMPLES / "faults" / "files" / name


def require_git():
    if not shutil.which("git"):
        unavailable("git is not installed")


def unavailable(reason):
    """Skip for want of a program, except in CI, where nothing may be skipped for that."""
    if os.environ.get("MEMKIT_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)


def posix_only(reason):
    return pytest.mark.skipif(os.name != "posix", reason=reason)


needs_modes = posix_only("Windows has no file modes")
_NO_SYMLINKS = "Windows makes symbolic links only in Developer Mode, and Wine never"
needs_symlinks = posix_only(_NO_SYMLINKS)


def entity(name, entity_type="thing", *observations, **extra):
    return {"name": name, "entityType": entity_type, "observations": list(observations), **extra}


def relation(source, relation_type, target, **extra):
    return {"from": source, "to": target, "relationType": relation_type, **extra}


def line(record):
    if "type" not in record:
        record = {"type": "entity" if "name" in record else "relation", **record}
    text = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
    return text.encode("utf-8", "backslashreplace").decode()


def write_notes(folder, files):
    """Write text or bytes at each path under the folder."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder


def jsonl(*records):
    return "".join(line(record) + "\n" for record in records)


def graph(*records):
    return memkit.loads(jsonl(*records))


RECORDS = [
    entity("Mill", "place", "Grinds rye", 'Sign says "{open}" \\ [daily]'),
    entity("Bäckerei", "shop", "Opens at 5"),
    entity("Oven", "tool"),
    relation("Mill", "supplies", "Bäckerei"),
    relation("Bäckerei", "uses", "Oven"),
]
CLEAN = jsonl(*RECORDS)
PLAIN = {"entities": RECORDS[:3], "relations": RECORDS[3:]}

AWKWARD = [
    *["", " ", "007", "NA", "null", "2026-01-01", "__proto__", "İ", "i̇", "ΟΔΟΣ", "οδοσ", "ß", "SS"],
    *[
        "😀",
        "\ud83d",
        "x\ude00",
        "a\u2028b\x85",
        "\0",
        "\n\t\x1b\x7f",
        '{"a":"',
        "\\",
        "田中",
        MARKUP,
    ],
]
texts = st.sampled_from(AWKWARD) | st.text(max_size=8)
names = st.sampled_from(["A", "B", "a", "C"]) | st.sampled_from(AWKWARD)
entities = st.builds(
    lambda name, kind, facts: entity(name, kind, *facts), names, texts, st.lists(texts, max_size=3)
)
relations = st.builds(relation, names, st.sampled_from(["r", "s", ""]), names)
record_lists = st.builds(
    list.__add__, st.lists(entities, max_size=6), st.lists(relations, max_size=6)
)
graphs = record_lists.map(lambda records: graph(*records))
releases = st.sampled_from(list(memkit.tools.RELEASES))


def npm(version):
    """The target for a real release, which is installed on first use."""
    if os.name != "posix" and version == "0.6.2":
        pytest.skip(_NO_SYMLINKS)
    if not (shutil.which("node") and shutil.which("npm")):
        unavailable("Node.js is not installed, so the real releases cannot run")
    try:
        return resolve(f"npm@{version}").label
    except memkit.ServerError as error:
        return unavailable(str(error))


def cli(*arguments, **options):
    """Run a command in a process of its own. The options are those of `subprocess.run`."""
    command = [sys.executable, "-m", "memkit", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, **options)


def quick_cli(*arguments):
    """Run a command in this process, which saves the second that its imports would take."""
    argv, out, err = ["memkit", *map(str, arguments)], io.StringIO(), io.StringIO()
    with (
        mock.patch("sys.argv", argv),
        mock.patch("warnings.formatwarning", warnings.formatwarning),
        warnings.catch_warnings(record=True, action="always") as warned,
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as stop,
    ):
        main()
    err.writelines(f"{warning.message}\n" for warning in warned)
    return subprocess.CompletedProcess(argv, stop.value.code or 0, out.getvalue(), err.getvalue())


class Repository:
    def __init__(self, folder):
        require_git()
        self.folder, self.file, self.day = folder, folder / "memory.jsonl", 0
        self.git("init", "--initial-branch=main")

    def git(self, *arguments):
        who = [
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "commit.gpgsign=false",
        ]
        return subprocess.check_output(
            ["git", *who, *arguments], cwd=self.folder, encoding="utf-8"
        ).strip()

    def commit(self, subject, text=None):
        if text is not None:
            self.file.write_bytes(text.encode())
        self.day += 1
        self.git("add", "--all")
        self.git("commit", "-m", subject, f"--date=2026-03-{self.day:02}T12:00:00Z")
        return self.git("rev-parse", "HEAD")


def faulty(fault):
    return [sys.executable, ROOT / "tests" / "faulty_server.py", fault]
