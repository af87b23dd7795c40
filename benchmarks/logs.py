"""Reading 200 MB of a client's logs, of which a hundredth is memory calls."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import memkit
from benchmarks.measuring import Row, seconds

_PEAK = """import sys, memkit
memkit.load_calls(sys.argv[1]).calls
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))"""


def rows(folder: Path) -> Iterator[Row]:
    _write(path := folder / "session.jsonl")

    def parse_every_line() -> None:
        with path.open("rb") as file:
            for line in file:
                json.loads(line)

    ours, theirs = seconds(lambda: memkit.load_calls(path).calls), seconds(parse_every_line)
    yield Row("load_calls, 200 MB of Claude Code's log", ours, "json.loads", theirs, 0.5)
    peak = int(subprocess.check_output([sys.executable, "-c", _PEAK, path])) / 1000
    yield Row("Its peak memory", peak, "its budget", 300, 1, "MB")


def _write(path: Path) -> None:
    source = "def handle(request):\n    return respond(request)  # a line of some file\n" * 30
    reply = memkit.search(memkit.example(), "ledger").text
    with path.open("w", encoding="utf-8") as file:
        number = 0
        while file.tell() < 200e6:
            number += 1
            name, text = ("Read", source) if number % 100 else ("mcp__memory__search_nodes", reply)
            use = {"type": "tool_use", "id": f"t{number}", "name": name, "input": {"query": "x"}}
            result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": text}
            for role, block in (("assistant", use), ("user", result)):
                record = {"type": role, "sessionId": "s", "timestamp": "2026-01-02T03:04:05.000Z"}
                print(
                    json.dumps(record | {"message": {"role": role, "content": [block]}}), file=file
                )
