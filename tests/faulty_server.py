"""A small stdio server over the pure tools, with the one fault that its argument names."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import memkit
from memkit.tools.dispatch import READERS, TOOLS

FAULT = sys.argv[1]
FILE = Path(os.environ["MEMORY_FILE_PATH"])


def read():
    if FAULT == "other-memory":
        return memkit.example()
    if FAULT == "forgets" or not FILE.exists():
        return memkit.Graph()
    data = FILE.read_bytes()
    return memkit.loads(data[::-1] if FAULT == "scrambles" else data)


def call(graph, name, arguments):
    release = "2026.8.31" if FAULT == "stores-strays" else "1.0.0"
    if f"refuses-{name}" == FAULT:
        name = "nothing"
    if f"dies-on-{name}" == FAULT:
        sys.exit("out of cheese")
    if f"hangs-on-{name}" == FAULT:
        time.sleep(60)
    if FAULT == "finds-all" and name == "search_nodes":
        arguments = {"query": ""}
    out = memkit.tools.call(graph, name, arguments, release)
    after = out.graph
    if FAULT == "merges" and name == "create_entities" and not out.value:
        sent = [
            {"entityName": e["name"], "contents": e["observations"]} for e in arguments["entities"]
        ]
        after = memkit.tools.add_observations(after, sent).graph
    if FAULT == "no-cascade" and name == "delete_entities":
        after = memkit.load(after.to_dict() | {"relations": graph.to_dict()["relations"]})
    if name not in READERS:
        data = memkit.dumps(after).encode()
        FILE.write_bytes(data[::-1] if FAULT == "scrambles" else data)
    return after, out.reply


def main():
    if FAULT.startswith("hangs"):
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
        FILE.with_name("pids").write_text(f"{os.getpid()} {child.pid}")
    if FAULT == "noisy":
        print("warming up", file=sys.stderr, flush=True)
        print("Server ready!", flush=True)
    graph = read()
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if request["method"] == "initialize":
            info = {} if FAULT == "nameless" else {"name": "faulty", "version": "0"}
            reply = {"result": {"protocolVersion": "2025-03-26", "serverInfo": info}}
        elif request["method"] == "tools/list":
            reply = {
                "result": {"tools": [{"name": n} for n in list(TOOLS)[FAULT == "eight-tools" :]]}
            }
        elif request["method"] == "tools/call":
            graph, reply = call(graph, **request["params"])
        else:
            continue
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
