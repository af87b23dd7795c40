"""A small stdio server over the pure tools, with the one fault that its argument names."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import memkit
from memkit.tools.dispatch import READERS

TOOLS = [tool["name"] for tool in memkit.tools.schemas()]
FAULT = sys.argv[1]
FILE = Path(os.environ.get("OWN_FILE") or os.environ["MEMORY_FILE_PATH"])
MISSING = os.environ.get("MISSING_TOOLS", "").split()
MISSING += ["delete_observations"] if FAULT == "eight-tools" else []


def read():
    if FAULT == "other-memory":
        return memkit.example()
    if FAULT == "forgets" or not FILE.exists():
        return memkit.Graph()
    data = FILE.read_bytes()
    return memkit.loads(data[::-1] if FAULT == "scrambles" else data)


def call(graph, name, arguments):
    release = "2026.8.31" if FAULT == "stores-strays" else "1.0.0"
    if f"refuses-{name}" == FAULT or name in MISSING:
        name = "nothing"
    if FAULT == "refuses-Bob" and name == "create_entities" and "Bob" in str(arguments):
        name = "nothing"
    if f"dies-on-{name}" == FAULT:
        sys.exit("out of cheese")
    if f"hangs-on-{name}" == FAULT:
        time.sleep(60)
    if FAULT == "finds-all" and name == "search_nodes":
        arguments = {"query": ""}
    if FAULT == "cuts-batches" and name == "create_entities":
        arguments = {"entities": arguments["entities"][:7]}
    if FAULT == "finds-none" and name == "search_nodes":
        arguments = {"query": "what no entity says"}
    if FAULT == "own-keys":
        arguments = json.loads(json.dumps(arguments).replace('"link_', '"'))
    if FAULT == "mostly-busy" and name == "create_entities" and len(graph.entities) > 2:
        return graph, in_words("Error: the database is locked.")
    out = memkit.tools.call(graph, name, arguments, release)
    after, reply = out.graph, out.reply
    if FAULT == "caps" and name in READERS:
        everything = graph.to_dict()
        reply = in_words(json.dumps(everything | {"entities": everything["entities"][:3]}))
    if FAULT == "prose" and name in READERS and out.value["entities"]:
        reply = in_words(f"I recall {' and '.join(e['name'] for e in out.value['entities'])}.")
    if FAULT == "own-keys" and not out.error:
        reply = in_words(re.sub('"(from|to)"', r'"link_\1"', json.dumps(out.value)))
    if FAULT == "shows-no-relations" and name in READERS and not out.error:
        reply = in_words(json.dumps(out.value | {"relations": []}))
    if FAULT == "other-shape":
        reply = in_other_shape(name, out)
    if FAULT == "only-names" and name in READERS and name != "read_graph":
        reply = in_words(json.dumps(out.value).replace('"observations"', '"snippets"'))
    if FAULT == "first-only" and name == "read_graph":
        reply = in_words(json.dumps({"entities": out.value["entities"][:1], "relations": []}))
    if FAULT == "drops-writes" or (FAULT == "keeps-all" and name == "delete_entities"):
        after = graph
    if FAULT == "merges" and name == "create_entities" and not out.value:
        sent = [
            {"entityName": e["name"], "contents": e["observations"]} for e in arguments["entities"]
        ]
        after = memkit.tools.add_observations(after, sent).graph
    if FAULT in ("no-cascade", "hides-strays") and name == "delete_entities":
        after = memkit.load(after.to_dict() | {"relations": graph.to_dict()["relations"]})
    if name not in READERS and FAULT != "writes-at-exit":
        text = json.dumps(after.to_dict()) if FAULT == "other-shape" else memkit.dumps(after)
        data = text.encode()
        if FAULT == "answers-late":
            Path("staged").write_bytes(data)
            Path("staged").replace(FILE)
            time.sleep(1)
        else:
            FILE.write_bytes(data[::-1] if FAULT == "scrambles" else data)
    if FAULT == "hides-strays" and name in READERS:
        names = {e["name"] for e in out.value["entities"]}
        whole = [r for r in out.value["relations"] if {r["from"], r["to"]} <= names]
        reply = in_words(json.dumps(out.value | {"relations": whole}))
    return after, reply


def in_words(text):
    return {"result": {"content": [{"type": "text", "text": text}]}}


def in_other_shape(name, out):
    """This is no fault: the server does what the reference does, and words it differently."""
    if out.error or name not in READERS:
        return in_words('{"skipped": ["no such entity"]}' if out.error else "Done.")
    nodes = [
        {"name": e["name"], "type": e["entityType"], "facts": e["observations"]}
        for e in out.value["entities"]
    ]
    edges = [
        {"source": r["from"], "target": r["to"], "type": r["relationType"]}
        for r in out.value["relations"]
    ]
    return in_words(json.dumps({"data": {"nodes": nodes, "edges": edges}}))


def start_children():
    """One stays in the group, one leaves it and clears its environment, and one is orphaned."""
    sleep = [sys.executable, "-c", "import time; time.sleep(60)"]
    orphan = (
        f"import subprocess as s; print(s.Popen({sleep}, start_new_session=True, stdout=-3).pid)"
    )
    pids = [
        *(os.getpid(), subprocess.Popen(sleep).pid),
        subprocess.Popen(sleep, start_new_session=True, env={}).pid,
        int(subprocess.check_output([sys.executable, "-c", orphan])),
    ]
    FILE.with_name("pids").write_text(" ".join(map(str, pids)))


def introduce(method):
    who = {} if FAULT == "nameless" else {"name": "faulty", "version": "0"}
    if FAULT.startswith("stateless") != (method == "server/discover"):
        return {"error": {"code": -32601, "message": "Method not found"}}
    if method == "server/discover":
        versions = ["2099-01-01" if "future" in FAULT else "2026-07-28"]
        meta = {"io.modelcontextprotocol/serverInfo": who}
        return {"result": {"supportedVersions": versions, "_meta": meta}}
    version = "2099-01-01" if FAULT == "future" else "2025-03-26"
    return {"result": {"protocolVersion": version, "serverInfo": who}}


def list_tools(params):
    tools = [{"name": name} for name in TOOLS if name not in MISSING]
    if FAULT == "own-keys":
        link = {"properties": {"link_from": {}, "link_to": {}, "relationType": {}}}
        schema = {"properties": {"relations": {"items": link}}}
        tools[TOOLS.index("create_relations")]["inputSchema"] = schema
    tools += [{"name": "forget_all"}] if FAULT == "ten-tools" else []
    if not FAULT.startswith("pages"):
        return {"result": {"tools": tools}}
    start = int(params.get("cursor", 0))
    more = {"nextCursor": str(start + 4)} if start + 4 < len(tools) or "forever" in FAULT else {}
    return {"result": {"tools": tools[start : start + 4], **more}}


def main():
    if FAULT.startswith("hangs"):
        start_children()
    if FAULT == "noisy":
        print("warming up", file=sys.stderr, flush=True)
        print("Server ready!", flush=True)
    graph = read()
    for line in sys.stdin.buffer:
        request = json.loads(line)
        method, params = request["method"], request.get("params", {})
        if method in ("initialize", "server/discover"):
            reply = introduce(method)
        elif FAULT == "stateless" and "io.modelcontextprotocol/clientInfo" not in params["_meta"]:
            sys.exit("The request has no envelope")
        elif method == "tools/list":
            reply = list_tools(params)
        elif method == "tools/call":
            graph, reply = call(graph, params["name"], params["arguments"])
        else:
            continue
        message = {"jsonrpc": "2.0", "id": request["id"], **reply}
        log = {"jsonrpc": "2.0", "method": "notifications/message", "params": {}}
        print(json.dumps([log, message] if FAULT == "batches" else message), flush=True)
    if FAULT == "writes-at-exit":
        FILE.write_text(memkit.dumps(graph))


if __name__ == "__main__":
    main()
