"""The hub's real client talks to a small stand-in for the hub, whose files are placeholders."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memkit.retrieval.models import ENGLISH, REVISIONS

MAIN = "a" * 40
ONNX, SAFETENSORS = "onnx/model.onnx", "model.safetensors"
FIND = """
import sys, time

def sleep(seconds):
    if seconds >= 1:
        sys.exit("It waits to try again.")

time.sleep = sleep
from memkit import UsageError
from memkit.retrieval.models import ModelFiles
from memkit.retrieval.models import recipe_of

try:
    print(ModelFiles(sys.argv[1], recipe_of).weights.as_posix().partition("snapshots/")[2])
except UsageError as error:
    print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests.append(self.path)
        commit = REVISIONS[ENGLISH] if REVISIONS[ENGLISH] in self.path else MAIN
        listing = {"id": "a/b", "sha": commit, "siblings": [{"rfilename": f} for f in hub.files]}
        body = json.dumps(listing if self.path.startswith("/api/") else hub.content).encode()
        self.send_response(200 if commit == MAIN or hub.has_history else 404)
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", hashlib.sha256(self.path.encode()).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.content, server.has_history = [], {}, True
        server.files = ["tokenizer.json", "config.json", SAFETENSORS, ONNX]
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def closed():
    """A port that refuses connections."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield port


@pytest.fixture
def find(tmp_path):
    def run(name, port):
        env = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        env |= {"HF_HOME": str(tmp_path), "MEMKIT_CACHE_DIR": str(tmp_path), "no_proxy": "*"}
        # Wine claims to make symbolic links, and makes none.
        env["HF_HUB_DISABLE_SYMLINKS"] = str(sys.platform == "win32")
        env["HF_ENDPOINT"] = f"http://127.0.0.1:{port.getsockname()[1]}"
        command = [sys.executable, "-c", FIND, name]
        return subprocess.run(command, env=env, capture_output=True, text=True, check=False)

    return run


def cache_as_another_program(home, name, weights):
    model = home / "hub" / f"models--{name.replace('/', '--')}"
    for file in ("refs/main", f"snapshots/{MAIN}/tokenizer.json", f"snapshots/{MAIN}/{weights}"):
        (model / file).parent.mkdir(parents=True, exist_ok=True)
        (model / file).write_text(MAIN)


def test_cached_safetensors_do_not_hide_an_onnx_file(find, hub, tmp_path):
    cache_as_another_program(tmp_path, "a/b", SAFETENSORS)
    assert find("a/b", hub.socket).stdout.strip() == f"{MAIN}/{ONNX}"


def test_the_hub_is_asked_only_once_about_a_model_without_onnx(find, hub):
    hub.files.remove(ONNX)
    find("a/b", hub.socket)
    hub.requests.clear()
    assert find("a/b", hub.socket).stdout.strip() == f"{MAIN}/{SAFETENSORS}"
    assert hub.requests == []


def test_a_built_in_model_is_pinned(find, hub):
    assert find(ENGLISH, hub.socket).stdout.strip() == f"{REVISIONS[ENGLISH]}/{ONNX}"


def test_a_mirror_without_the_pinned_commit_serves_with_a_warning(find, hub):
    hub.has_history = False
    result = find(ENGLISH, hub.socket)
    assert result.stdout.strip() == f"{MAIN}/{ONNX}"
    assert f"so {MAIN} is used" in result.stderr


def test_a_wrong_checkpoint_is_refused_before_its_weights_are_downloaded(find, hub):
    hub.content = {"architectures": ["GPT2LMHeadModel"]}
    assert "not a sentence-embedding model" in find("a/b", hub.socket).stdout
    assert not [path for path in hub.requests if path.endswith((ONNX, SAFETENSORS))]


def test_without_a_network_any_earlier_download_serves(find, closed, tmp_path):
    cache_as_another_program(tmp_path, ENGLISH, ONNX)
    assert find(ENGLISH, closed).stdout.strip() == f"{MAIN}/{ONNX}"


def test_without_a_network_or_a_model_the_error_comes_without_waiting(find, closed):
    assert "Check the name and the network" in find(ENGLISH, closed).stdout
