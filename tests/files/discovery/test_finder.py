import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import CLEAN, PLAIN, SAMPLES, entity, jsonl, posix_only

import memkit
from memkit.system import words_of
from memkit.tools.releases import PACKAGE

ROO = "rooveterinaryinc.roo-cline"
DESKTOP = "Claude/claude_desktop_config.json"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.upper().startswith(
            (
                "XDG_",
                "NPM_",
                "CODEX_",
                "COPILOT_",
                "CLAUDE_",
                "GEMINI_",
                "MEMORY_",
                "APPD",
                "LOCALA",
            )
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path


def put(path, text=CLEAN):
    path = Path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def config(path=None, args=("-y", PACKAGE), command="npx", key="mcpServers"):
    env = {"API_KEY": "s3cret"} | ({"MEMORY_FILE_PATH": str(path)} if path else {})
    servers = {"memory": {"command": command, "args": args, "env": env}, "other": {"command": "x"}}
    return json.dumps({key: servers}, indent=1)


def cached(home, spelling, version, cache=".npm"):
    folder = home / cache / "_npx" / hashlib.sha512(spelling.encode()).hexdigest()[:16]
    put(folder / "package.json", json.dumps({"_npx": {"packages": [spelling]}}))
    package = put(
        folder / "node_modules" / PACKAGE / "package.json", json.dumps({"version": version})
    )
    return package.parent / "dist"


def rows(*columns):
    found = memkit.find()
    assert "s3cret" not in found.to_csv()
    return found[list(columns)].fillna("").values.tolist()


@pytest.mark.parametrize(
    ("client", "file", "spelling"),
    [
        ("Claude Desktop", "Library/Application Support/Claude/claude_desktop_config.json", "{}"),
        ("Claude Desktop", "AppData/Roaming/Claude/claude_desktop_config.json", "{}"),
        ("Claude Code", ".claude.json", "${{UNSET:-{}}}"),
        ("Claude Code", "project/.mcp.json", "${{HOME}}"),
        ("Cursor", ".cursor/mcp.json", "${{userHome}}"),
        ("VS Code", "project/.vscode/mcp.json", "${{workspaceFolder}}/.."),
        ("VS Code", ".config/Code/User/mcp.json", "${{env:HOME}}"),
        ("Windsurf", ".codeium/windsurf/mcp_config.json", "${{env:HOME}}"),
        ("Gemini CLI", ".gemini/settings.json", "$HOME"),
        ("Claude Desktop", f"AppData/Local/Packages/Claude_x/LocalCache/Roaming/{DESKTOP}", "{}"),
        ("Copilot", ".copilot/mcp-config.json", "{}"),
        ("Cline", ".cline/data/settings/cline_mcp_settings.json", "{}"),
        ("Devin Desktop", ".config/devin/mcp_config.json", "{}"),
        ("Roo Code", "project/.roo/mcp.json", "{}"),
        ("Roo Code", f".config/Code/User/globalStorage/{ROO}/settings/mcp_settings.json", "{}"),
        ("Copilot", "project/.github/mcp.json", "{}"),
        ("Amazon Q", ".aws/amazonq/default.json", "{}"),
        ("Amazon Q", ".aws/amazonq/cli-agents/mine.json", "{}"),
        ("Kiro", ".kiro/settings/mcp.json", "${{HOME}}"),
        ("Amazon Q", "project/.amazonq/mcp.json", "{}"),
        ("Kilo Code", ".kilocode/cli/global/settings/mcp_settings.json", "${{env:HOME}}"),
        ("Kilo Code", "project/.kilocode/mcp.json", "${{workspaceFolder}}/.."),
        ("Kilo Code", ".config/kilo/kilo.jsonc", "{{env:HOME}}"),
        ("Junie", "project/.junie/mcp/mcp.json", "{}"),
    ],
)
def test_each_client(home, client, file, spelling):
    memory = put(home / "m.jsonl")
    text = config(
        spelling.format(home) + "/m.jsonl", key="servers" if "VS" in client else "mcpServers"
    )
    put(home / file, "\ufeff// mine\n" + text.replace('"x"', '"x", /* last */'))
    assert rows("client", "path", "size", "traps") == [
        [client, str(memory), memory.stat().st_size, ""]
    ]
    assert memkit.load().to_dict() == PLAIN


def test_codex_env_files_and_projects(home):
    toml = f"[mcp_servers.m]\ncommand='npx'\nargs=['{PACKAGE}@2026.1.26']\n"
    put(home / ".codex/config.toml", toml + f"env={{MEMORY_FILE_PATH='{home / 'a'}'}}")
    put(home / ".claude.json", json.dumps({"projects": {"/p": json.loads(config(home / "b"))}}))
    put(".env", f"KEY=s3cret\nMEMORY_FILE_PATH='{home / 'c'}'")
    put(".vscode/mcp.json", json.dumps({"servers": {"m": {"envFile": "${workspaceFolder}/.env"}}}))
    expected = [[str(home / "a"), "2026.1.26"], [str(home / "b"), ""], [str(home / "c"), ""]]
    assert sorted(rows("path", "release")) == expected


@pytest.mark.parametrize(
    ("setting", "version", "really", "trap"),
    [
        (None, "2026.8.31", "memory.jsonl", "in-package"),
        (None, "2025.4.25", "memory.json", "in-package"),
        ("~/m.jsonl", "2026.8.31", "~/m.jsonl", "tilde, in-package"),
        ("m.jsonl", "2026.8.31", "m.jsonl", "relative, in-package"),
        ("${HOME}/m", "2026.8.31", "${HOME}/m", "unresolved, relative, in-package"),
        ("/m.jsonl", "0.6.2", "memory.json", "path-ignored, in-package"),
    ],
)
def test_the_path_that_the_server_really_uses(home, setting, version, really, trap):
    used = put(cached(home, PACKAGE, version) / really)
    stranded = put(
        cached(home, PACKAGE + "@latest", "2026.7.4", "AppData/Local/npm-cache") / "memory.jsonl"
    )
    put(home / ".cursor/mcp.json", config(setting))
    stray = "unclaimed" if "unresolved" in trap else "stranded"
    assert rows("path", "release", "traps") == [
        [str(used), version, trap],
        [str(stranded), "2026.7.4", f"{stray}, in-package"],
    ]


def test_a_tilde_in_the_variable(home, monkeypatch):
    monkeypatch.setenv("MEMORY_FILE_PATH", "~/m.jsonl")
    assert rows("path", "traps") == [[str(home / "m.jsonl"), "tilde"]]
    used = put(cached(home, PACKAGE, "2026.8.31") / "~/m.jsonl")
    assert rows("client", "path") == [["MEMORY_FILE_PATH", str(used)]]


def test_containers(home):
    put(
        home / ".cursor/mcp.json",
        config(None, ["run", "-v", "vol:/app/dist", "mcp/memory"], "docker"),
    )
    bound = ["run", "-e", "K=s3cret", "-e", "MEMORY_FILE_PATH", "-v", f"{home}:/data", "mcp/memory"]
    put(".mcp.json", config("/data/m.jsonl", bound, "docker"))
    assert rows("path", "traps") == [["", "container"], [str(home / "m.jsonl"), ""]]


@pytest.mark.parametrize(
    "text", ['{\n"key": "s3cret" oops', "[" * 9999, '{"mcpServers": {"m": 3}}']
)
def test_a_broken_configuration_does_not_hide_the_rest(home, text):
    put(home / ".claude.json", text)
    put(".aim/memory.jsonl")
    put("logs/memory.jsonl", '{"role": "user"}')
    broken = [] if "mcpServers" in text else [["Claude Code", "broken-config"]]
    assert rows("client", "traps") == [*broken, ["project", ""]]


def test_load_wants_exactly_one(home, monkeypatch):
    assert memkit.find().empty
    with pytest.raises(FileNotFoundError, match="No memory file"):
        memkit.load()
    monkeypatch.setenv("MEMORY_FILE_PATH", str(put("memory.json")))
    put(".mcp.json", config(Path("memory.json").absolute()))
    assert memkit.load().to_dict() == PLAIN
    put(".memory/memory.jsonl")
    with pytest.raises(
        memkit.UsageError, match=r"(?s)2 memory files.*memory\.json .*memory\.jsonl"
    ):
        memkit.load()


def test_a_release_without_a_model_is_taken_for_the_nearest(home):
    cached(home, PACKAGE, "2.2.2")
    put(home / ".cursor/mcp.json", config("~/m.jsonl"))
    assert rows("path", "release", "traps") == [[str(home / "m.jsonl"), "2.2.2", ""]]


def use_sample(name):
    file = "opencode.json" if name == "opencode" else f"{name}.mcp.json"
    text = (SAMPLES / "faults" / "configs" / file).read_text()
    return put(
        file if name == "opencode" else ".mcp.json", text.replace("/PROJECT", Path.cwd().as_posix())
    )


@pytest.mark.parametrize(
    ("name", "path", "traps"),
    [
        ("shell-sets-absolute", "notes/kiln.jsonl", ""),
        ("shell-sets-path", "notes/kiln.jsonl", ""),
        ("fork-with-variable", "notes/kiln.jsonl", ""),
        ("aim-project", ".aim/memory.jsonl", ""),
        ("wrapper-script", None, "unresolved"),
        ("docker-no-volume", None, "container, no-volume"),
        ("missing-folder", "nowhere/memory.jsonl", "missing-folder"),
        ("claude-workspacefolder", None, "unresolved"),
        ("wrong-variable", "dist/memory.jsonl", "wrong-variable, in-package"),
        ("two-level", "dist/memory.jsonl", "in-package"),
        ("opencode", "dist/memory.jsonl", "in-package"),
    ],
)
def test_real_configurations(home, name, path, traps):
    for file in ("notes/kiln.jsonl", ".aim/memory.jsonl", ".claude/memory/memory.json"):
        put(file)
    put(cached(home, PACKAGE, "2026.8.31") / "memory.jsonl")
    use_sample(name)
    first, *others = rows("path", "traps", "advice")
    assert (Path(first[0]).match(path) if path else not first[0]) and first[1] == traps
    assert ("ignores MEMORY_FILE." in first[2]) == (name == "wrong-variable")
    assert any(Path(row[0]).match(".claude/memory/memory.json") for row in others)
    is_used = traps == "unresolved" or path == "dist/memory.jsonl"
    assert any("stranded" in row[1] for row in others) != is_used


NPX = f"npx -y {PACKAGE}"
SERVE = "memkit serve --file"


@pytest.mark.parametrize(
    ("line", "path"),
    [
        (f"env A=1 MEMORY_FILE_PATH=@/m {NPX}", "m"),
        (f"bash -lc 'source ~/.nvm/nvm.sh && export MEMORY_FILE_PATH=~/m; exec {NPX} 2>&1'", "m"),
        (
            f"""sh -c 'D="$HOME/x"; cd "$D/.." && MEMORY_FILE_PATH="$(pwd)/a b" {NPX}'""",
            "a b",
        ),
        (f"sh -c 'MEMORY_FILE_PATH=@/m; export MEMORY_FILE_PATH; {NPX}'", "m"),
        (f"cmd /c 'set MEMORY_FILE_PATH=%USERPROFILE%/m&& npx.cmd -y {PACKAGE}'", "m"),
        (f"env MEMORY_FILE_PATH=@/m npx --package={PACKAGE} mcp-server-memory", "m"),
        (f"env MEMORY_FILE_PATH=@/m pnpm dlx {PACKAGE}", "m"),
        (f"npx -y cross-env MEMORY_FILE_PATH=@/m bunx {PACKAGE}", "m"),
        (f"bash -lc '{SERVE} @/m'", "m"),
        (f"{SERVE} docker.jsonl", "project/docker.jsonl"),
        (f"sh -c 'cd .. && python -m {SERVE}=npx.jsonl'", "npx.jsonl"),
        ("docker run -i --volume=@:/app/dist:rw,z mcp/memory", "memory.jsonl"),
        ("podman run --name x --mount=type=bind,src=@,dst=/d -eMEMORY_FILE_PATH=/d/m img", "m"),
        ("docker run -v @/a:/app -v ./b:/app/dist mcp/memory", "project/b/memory.jsonl"),
        (f"sh -c 'MEMORY_FILE_PATH=$(cat s3cret) {NPX}'", None),
        (f"sh -c 'MEMORY_FILE_PATH=$UNSET/m {NPX}'", None),
        (f"sh -c 'MEMORY_FILE_PATH=@/m; {NPX}'", None),
        (f"sh -c '. ./settings; {NPX}'", None),
        (f"sh -c 'test -d x || export MEMORY_FILE_PATH=@/m; {NPX}'", None),
        (f"sh -c 'if x; then {NPX}; fi'", None),
        (f"wsl {NPX}", None),
        ("docker run --env-file e mcp/memory", None),
        ("docker run -e MEMORY_FILE_PATH -v @:/d mcp/memory", None),
        ("docker run -e MEMORY_FILE_PATH=/d/${UNSET} -v @:/d mcp/memory", None),
        ("docker run --volumes-from other mcp/memory", None),
        ("docker run -v ${UNSET} mcp/memory", None),
        (f"bash -lc '{NPX}'", None),
        (f"env MEMORY_FILE_PATH=${{UNSET}}/m {NPX}", None),
    ],
)
def test_commands_as_people_write_them(home, line, path):
    command, *arguments = shlex.split(re.sub("@(?!model)", home.as_posix(), line))
    put(".mcp.json", config(None, arguments, command))
    assert rows("path", "traps") == [[str(home / path), ""] if path else ["", "unresolved"]]
    assert path or rows("fix", "join", "serve") == [["", "", ""]]


@pytest.mark.parametrize("option", ["-i", "-", "-u MEMORY_FILE_PATH"])
def test_env_can_take_the_variable_away(home, option):
    used = put(cached(home, PACKAGE, "2026.8.31") / "memory.jsonl")
    put(".mcp.json", config(home / "m.jsonl", f"{option} {NPX}".split(), "env"))
    assert rows("path", "traps") == [[str(used), "in-package"]]


@pytest.mark.parametrize(
    ("folder", "exported", "client", "path"),
    [
        ("vs-code-input", {}, "VS Code", None),
        ("gemini-dotenv", {}, "Gemini CLI", "/data/gemini-graph.jsonl"),
        ("gemini-dotenv", {"GRAPH_FILE": "/shell.jsonl"}, "Gemini CLI", "/shell.jsonl"),
        ("gemini-inherits", {"MEMORY_FILE_PATH": "/m.jsonl"}, "Gemini CLI", "/m.jsonl"),
        ("codex-env-vars", {"MEMORY_FILE_PATH": "/m.jsonl"}, "Codex", "/m.jsonl"),
        ("codex-env-vars", {}, "Codex", None),
        ("kilo", {"MEMORY_FILE_PATH": "/m.jsonl"}, "Kilo Code", "/data/kilo-graph.jsonl"),
    ],
)
def test_sample_projects(home, monkeypatch, folder, exported, client, path):
    put(cached(home, PACKAGE, "2026.8.31") / "memory.jsonl")
    shutil.copytree(SAMPLES / "faults" / "configs" / folder, ".", dirs_exist_ok=True)
    for name, value in exported.items():
        monkeypatch.setenv(name, value)
    found = rows("client", "path", "traps", "fix", "join", "serve")
    (row,) = [rest for name, *rest in found if name == client]
    assert Path(row[0]) == Path(path) if path else row == ["", "unresolved", "", "", ""]


def test_gemini_has_a_home_of_its_own(monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(SAMPLES / "faults" / "configs" / "gemini-home"))
    assert rows("client", "path") == [["Gemini CLI", str(Path("/data/g.jsonl"))]]


def test_gemini_reads_only_the_nearest_env_file(home):
    put(".gemini/settings.json", config("$A/m.jsonl"))
    for number, file in enumerate(["../.env", "../.gemini/.env", ".env", ".gemini/.env"]):
        put(file, f"KEY=s3cret\r\nexport A=/{number} # mine\r\n")
        assert rows("path") == [[str(Path(f"/{number}/m.jsonl"))]]
    put(".gemini/.env", "B=1")
    assert rows("path", "traps") == [["", "unresolved"]]


def test_claude_code_takes_variables_from_its_settings(home):
    put(".mcp.json", config())
    files = ["../.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"]
    for number, file in enumerate(files):
        put(file, json.dumps({"env": {"MEMORY_FILE_PATH": f"/{number}.jsonl"}}))
        assert rows("path") == [[str(Path(f"/{number}.jsonl"))]]


def test_pwd_is_the_project_and_not_where_find_runs(home, monkeypatch):
    monkeypatch.setenv("PWD", "/elsewhere")
    put(".mcp.json", config("${PWD}/m.jsonl"))
    assert rows("path") == [[str(home / "project" / "m.jsonl")]]


@pytest.mark.parametrize(
    ("file", "traps"),
    [
        (".mcp.json", ""),
        (".vscode/mcp.json", ""),
        ("opencode.json", ""),
        (".roo/mcp.json", "in-package"),
        (".cursor/mcp.json", "unresolved"),
    ],
)
def test_only_some_clients_hand_down_the_variable(home, monkeypatch, file, traps):
    cached(home, PACKAGE, "2026.8.31").mkdir()
    monkeypatch.setenv("MEMORY_FILE_PATH", str(home / "m.jsonl"))
    put(file, config())
    assert rows("traps") == [[""], [traps]]


@pytest.mark.parametrize(
    ("entry", "traps"),
    [
        ({"args": [PACKAGE + "@latest"]}, "in-package, not-installed"),
        ({"envFile": "absent.env"}, "unresolved"),
        ({"env": ["MEMORY_FILE_PATH=/m.jsonl"]}, "unresolved"),
        ({"env": {"NODE_OPTIONS": "-r dotenv/config"}}, "unresolved"),
        ({"command": "node", "args": ["--env-file=.env", "memory/dist/index.js"]}, "unresolved"),
        ({"command": "bun", "args": ["memory/dist/index.js"]}, "unresolved"),
        ({"args": ["--cache", "/elsewhere", PACKAGE]}, "in-package, not-installed"),
        ({"env": {"NPM_CONFIG_CACHE": "/elsewhere"}}, "in-package, not-installed"),
        ({"env": {"HOME": "/elsewhere"}}, "in-package, not-installed"),
        ({"env": {"MEMORY_FILE_PATH": "/${input:name}.jsonl"}}, "unresolved"),
        ({"env": {"MEMORY_FILE_PATH": "${env:UNSET}"}}, "unresolved"),
        ({"env": {"MEMORY_FILE_PATH": "$HOME/m"}}, "unresolved, relative, in-package"),
        ({"command": "docker", "args": ["run", "-v", "v:/app/dist", "mcp/memory"]}, "container"),
    ],
)
def test_no_entry_is_offered_that_could_detach_the_memory(home, entry, traps):
    put(cached(home, PACKAGE, "2026.8.31") / "$HOME/m")
    servers = {"memory": {"command": "npx", "args": [PACKAGE]} | entry}
    put(".vscode/mcp.json", json.dumps({"servers": servers}))
    assert rows("traps", "fix", "join", "serve")[0] == [traps, "", "", ""]


@pytest.mark.parametrize(
    "servers",
    [
        {"memory": {"url": "https://example.org/mcp?key=s3cret"}},
        {"notes": {"httpUrl": "https://example.org/memory/s3cret"}},
        {"Knowledge Graph": {"serverUrl": "https://s3cret@example.org"}},
        {"memory": {"command": "npx", "args": ["mcp-remote@latest", "https://example.org"]}},
    ],
)
def test_a_remote_memory_is_listed_and_does_not_hide_a_file(servers):
    put(".mcp.json", json.dumps({"mcpServers": servers | {"git": {"url": "https://example.org"}}}))
    assert rows("path", "traps", "fix", "serve") == [["", "remote", "", ""]]
    put("memory.jsonl")
    assert memkit.load().to_dict() == PLAIN


@pytest.mark.parametrize(
    ("words", "folder"),
    [
        (["bunx", PACKAGE], f"tmp/bunx-0-{PACKAGE}@latest"),
        (["pnpm", "dlx", PACKAGE], ".cache/pnpm/dlx/hash/time"),
        (["mcp-server-memory"], ".nvm/versions/node/v22.0.0/lib"),
        (["npx", PACKAGE], "project"),
    ],
)
def test_other_installs_keep_the_memory_in_their_own_package(home, words, folder, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(home / "tmp"))
    monkeypatch.setenv("PATH", "")
    put(cached(home, PACKAGE, "2026.8.31") / "memory.jsonl")
    used = put(home / folder / "node_modules" / PACKAGE / "dist" / "memory.jsonl")
    put(".mcp.json", config(None, words[1:], words[0]))
    assert rows("path", "traps")[0] == [str(used), "in-package"]


def test_load_asks_when_an_entry_cannot_be_followed_and_runs_nothing(home):
    put(cached(home, PACKAGE, "2026.8.31") / "memory.jsonl")
    put("start-memory.sh", "#!/bin/sh\ntouch ran\n").chmod(0o755)
    use_sample("wrapper-script")
    with pytest.raises(memkit.UsageError, match="may keep its memory elsewhere"):
        memkit.load()
    assert not Path("ran").exists()


@posix_only("The path is a good one on Windows")
def test_nothing_is_offered_for_a_path_on_another_system(home):
    put(cached(home, PACKAGE, "2026.8.31") / "memory.jsonl")
    put(".mcp.json", config("C:\\Users\\ada\\m.jsonl"))
    assert rows("fix", "join", "serve")[0] == ["", "", ""]


@pytest.mark.parametrize("spelling", [" {}", '"{}"', "'{}'"])
def test_a_path_pasted_with_quotes_or_a_space_is_corrected_to_that_path(home, spelling):
    cached(home, PACKAGE, "2026.8.31")
    memory = put(home / "m.jsonl")
    put(".mcp.json", config(spelling.format(memory)))
    assert f'"MEMORY_FILE_PATH": {json.dumps(str(memory))}' in rows("fix")[0][0]


@posix_only("The path is a good one on Windows")
def test_a_windows_path_does_not_become_a_file_name(home):
    put(cached(home, PACKAGE, "2026.8.31") / "memory.jsonl")
    put(".mcp.json", config(None, [PACKAGE, r"C:\notes\m.jsonl"]))
    assert rows("join")[0][0].endswith(f"--into {home / 'project' / 'memory.jsonl'}")


ENTRY = {
    "command": "npx",
    "args": [PACKAGE],
    "env": {"MEMORY_FILE_PATH": "~/a b/m.jsonl", "K": "s3cret"},
}
OPENCODE = {"type": "local", "command": ["npx", PACKAGE], "environment": ENTRY["env"]}
CODEX = f'[mcp_servers.m]\ncommand="npx"\nargs=["{PACKAGE}"]\nenv.MEMORY_FILE_PATH="~/a b/m.jsonl"'


@pytest.mark.parametrize(
    ("file", "frame", "entry"),
    [
        (".mcp.json", '{"mcpServers": {%s}}', f'"m": {json.dumps(ENTRY)}'),
        (".zed/settings.json", '{"context_servers": {%s}}', f'"m": {json.dumps(ENTRY)}'),
        ("opencode.jsonc", '{"mcp": {"servers": {%s}}}', f'"m": {json.dumps(OPENCODE)}'),
        (".kilo/kilo.jsonc", '{"mcp": {%s}}', f'"m": {json.dumps(OPENCODE)}'),
        (".codex/config.toml", "%s", CODEX),
    ],
)
def test_pasting_the_entry_and_running_the_command_mends_it(home, file, frame, entry):
    put(cached(home, PACKAGE, "2026.8.31") / "~/a b/m.jsonl", jsonl(entity("live")))
    put(cached(home, PACKAGE + "@latest", "2026.8.31") / "memory.jsonl", jsonl(entity("stranded")))
    settings = put(file, frame % entry)
    fix, join, serve = rows("fix", "join", "serve")[0]
    assert settings.read_text() == frame % entry
    subprocess.run([sys.executable, "-m", *words_of(join)], check=True)
    for pasted in (fix, serve):
        put(file, frame % pasted)
        assert rows("path", "traps", "fix")[0] == [str(home / "a b" / "m.jsonl"), "", ""]
    assert memkit.load(home / "a b" / "m.jsonl").entities.name.tolist() == ["live", "stranded"]


def test_a_path_given_as_an_argument_is_a_trap_and_goes_into_the_fix(home):
    used = put(cached(home, PACKAGE, "2026.8.31") / "memory.jsonl")
    put(".mcp.json", config(None, ["-y", PACKAGE, str(home / "meant.jsonl")]))
    [[path, traps, fix]] = rows("path", "traps", "fix")
    assert (path, traps) == (str(used), "path-as-argument, in-package")
    assert "meant.jsonl" in fix


def test_a_file_is_not_joined_into_itself_under_another_spelling(home):
    put(home / "m.jsonl")
    put(home / ".cursor/mcp.json", config(str(home / ".cursor" / ".." / "m.jsonl")))
    assert rows("join") == [[""]]
