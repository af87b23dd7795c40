"""The estimate against o200k_base, on text that its rates were not fitted on."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock
from support import SAMPLES, WILD, entity, graph, unavailable

import memkit
from memkit.text import tokens

PROSE = json.loads((SAMPLES / "prose.json").read_bytes())
COUNT = """
import { getEncoding } from "js-tiktoken";
import fs from "node:fs";
const texts = JSON.parse(fs.readFileSync(0, "utf8")), encoding = getEncoding("o200k_base");
console.log(JSON.stringify(texts.map((text) => encoding.encode(text, [], []).length)));
"""


def real_counts(texts):
    if not shutil.which("npm"):
        unavailable("Node.js is not installed, so the real tokenizer cannot run")
    folder = Path(os.environ["MEMKIT_CACHE_DIR"], "js-tiktoken")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "package.json").exists():
            install = [
                "npm",
                "install",
                "--prefix",
                folder,
                "--ignore-scripts",
                "js-tiktoken@1.0.21",
            ]
            subprocess.run(install, check=True, capture_output=True)
    command = ["node", "--input-type=module", "-e", COUNT]
    return json.loads(
        subprocess.check_output(command, cwd=folder, input=json.dumps(texts).encode())
    )


@pytest.mark.parametrize("language", PROSE)
def test_it_is_within_15_percent(language):
    g = graph(*(entity(f"Note {n}", "note", text) for n, text in enumerate(PROSE[language])))
    texts = ["\n".join(PROSE[language]), memkit.tools.read_graph(g).text]
    estimates = [tokens.count_tokens(texts[0]), g.tokens]
    assert estimates == pytest.approx(real_counts(texts), rel=0.15)


@pytest.mark.parametrize("path", WILD)
def test_a_memory_costs_the_same_in_every_view(path):
    g = memkit.load(path)
    title = memkit.plot_tokens(g).get_legend().get_title().get_text()
    assert title.startswith(f"All {g.tokens:,},")
    assert g.tokens == memkit.search(g, "").tokens == memkit.history([path]).commits.tokens[0]
