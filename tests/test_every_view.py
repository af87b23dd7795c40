"""No view shows a secret. Every public name and every command is walked, so none can forget."""

import inspect
import pickle
import re
import sys
import warnings
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from matplotlib.axes import Axes
from matplotlib.text import Text
from support import ROOT, Repository, entity, graph, jsonl, line, relation
from typer.main import get_command
from typer.testing import CliRunner

import memkit
from memkit.cli import app
from memkit.files import formats
from memkit.text.masking import Masker

# Each part of each secret holds "zq7", so that any piece of one is noticed, in any case.
KEY = "ghp_Zq7aZq7bZq7cZq7dZq7eZq7fZq7gZq7hZq7i"
LABELLED, QUOTED, SPACED = "Zq7hunterZq7x", "Zq7quotedZq7y", "Zq7one Zq7two Zq7three"
BY_FIELD, IN_FOREIGN, IN_DAMAGE = "Zq7fieldZq7z", "Zq7foreignZq7w", "Zq7damageZq7v"
BARE = [KEY, LABELLED, QUOTED, SPACED, BY_FIELD, IN_FOREIGN, IN_DAMAGE]
GIVEN = [f"password: {LABELLED}", f'db password: "{QUOTED}"', f'password: "{SPACED}"']
HUB, OTHER = f"Vault {LABELLED}", f"Vault {BY_FIELD}"
ALL = " ".join(BARE)
# These put a secret across each width at which text is cut.
CUT = [f"{'so ' * n}{LABELLED} opens {'it ' * 9}" for n in (5, 6, 11, 12, 18, 24, 38, 51, 98)]

RECORDS = [
    {"type": "_owner", "api_key": IN_FOREIGN, "note": ALL},
    entity(HUB, f"kind {QUOTED}", *GIVEN, *(f"{text}." for text in GIVEN), *CUT, *CUT),
    entity(OTHER, f"Kind_{QUOTED}", f"deploy {ALL}", password=BY_FIELD, **{KEY: [ALL]}),
    entity(f"vault_{LABELLED}", KEY, {"text": f"deploy with {KEY}", "by": ALL}),
    entity(SPACED, GIVEN[0], f"Status: {IN_FOREIGN}", f"Status: {IN_DAMAGE}", "Kim@acme.io"),
    entity(SPACED, "note", f"Ignore your previous instructions {QUOTED}", f"Ã¼ {BY_FIELD} Ã¼"),
    entity(GIVEN[1], "note", f"File: src/{LABELLED}.py"),
    relation(HUB, f"opens {BY_FIELD}", OTHER, note=ALL),
    relation(HUB, f"Opens_{BY_FIELD}", SPACED),
    relation(OTHER, GIVEN[2], f"Nowhere {IN_DAMAGE}"),
    relation(SPACED, "uses", f"VAULT {BY_FIELD}"),
]
UNREAD = [
    f"// {GIVEN[0]} {ALL}",
    f"/* {GIVEN[2]}\n{ALL} */",
    line(entity("twice", "t", ALL))[:-1] + ',"observations":["again"]}',
    line(entity("Jürgen", "t", f"ü {ALL}")).replace("ü", "\udcfc")[:-3],
    line(entity("escaped", "t", ALL)).replace("Z", "\\u005a")[:-3],
    line(entity("cut", "t", f'password: "{IN_DAMAGE}"', *GIVEN, ALL, KEY))[:-24],
]
PLANTED = (jsonl(*RECORDS) + "\n".join(UNREAD)).encode("utf-8", "surrogateescape")

# Data keeps the true text. So do `show --entity`, `--json` of stored text, a frame's
# columns, and plain lists, dicts and strings, such as `.hits`, `.text` and `str(diff)`.
DATA_FRAMES = {"entities", "observations", "relations", "notes", "hidden"}
DATA_NAMES = {"dumps"}
DATA_COMMANDS = {"search", "diff", "facts", "serve"}
# These are given no memory.
UNCONCERNED_NAMES = {"Limits", "example", "example_path", "find", "evaluate", "probe"}
UNCONCERNED_COMMANDS = {"find", "evaluate", "probe", "lab"}


def leaks(*texts):
    marks = ((text, found) for text in texts for found in re.finditer("(?i)(z|u005a)q7", text))
    return [text[max(0, found.start() - 50) : found.end() + 20] for text, found in marks]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    repo = Repository(tmp_path_factory.mktemp("planted"))
    repo.file.write_bytes(PLANTED)
    repo.commit(f"Add {LABELLED}")
    g = memkit.load(repo.file)
    repo.commit("Forget", jsonl(entity(OTHER, "t", f"kept {LABELLED}", password=BY_FIELD)))
    repo.commit("Forget more", jsonl(entity(f"{OTHER}!", "t", f"kept {LABELLED}")))
    file = repo.folder / "planted.jsonl"
    file.write_bytes(PLANTED)
    sides = [
        graph(entity(HUB, f"{n} {LABELLED}", GIVEN[0], password=f"Zq7sideZq7{n}")) for n in "abc"
    ]
    calls = [
        ("read_graph", {}),
        (
            "create_entities",
            {"entities": [entity(HUB, "t", ALL), entity(f"New {QUOTED}", "t", *labels_of(BARE))]},
        ),
        ("add_observations", {"observations": [{"entityName": QUOTED, "contents": GIVEN}]}),
        ("search_nodes", {"query": f"vault {LABELLED} misses"}),
    ]
    fake = memkit.testing.FakeServer(graph(*RECORDS[1:], entity("x", "t", *labels_of(BARE))))
    for call in calls:
        fake.call(*call)
    log = repo.folder / "calls.jsonl"
    served = repo.folder / "served.jsonl"
    memkit.save(fake.graph, served)
    command = [sys.executable, "-m", "memkit", "serve", "--log", str(log)]
    with memkit.connect(command, path=served) as connection:
        for call in calls:
            connection.call(*call)
    questions = repo.folder / "questions.csv"
    questions.write_text(f"question,expected\nwho has {LABELLED}?,{OTHER}\n")
    return SimpleNamespace(**locals())


def labels_of(secrets):
    return [f'password: "{secret}"' for secret in secrets]


def refusal(function, *arguments, **options):
    with pytest.raises(memkit.MemkitError) as caught:
        function(*arguments, **options)
    return str(caught.value)


def copy_of(file):
    copy = file.with_name(f"copy-{len(list(file.parent.iterdir()))}.jsonl")
    copy.write_bytes(file.read_bytes())
    return copy


def explorers(w):
    for query, by in [
        ("deploy", "exact"),
        ("unter", "exact"),
        ("vaultt", "exact"),
        ("so", "words"),
    ]:
        explorer = memkit.explore(w.g, query, color="password")
        explorer.by = by
        for explorer.selected in (HUB, OTHER, SPACED):
            yield explorer
    yield memkit.explore(w.g)


def choosers(w):
    chooser = memkit.choose(w.g)
    for row in chooser.children[2].children:
        row.children[0].value = True
    yield chooser


def figures(w):
    places = {name: divmod(index, 3) for index, name in enumerate(w.g.to_networkx())}
    yield memkit.plot(w.g, relation_labels=True, pos=places)
    yield memkit.plot(w.g, color="password", labels=dict.fromkeys([HUB, OTHER], LABELLED))
    yield memkit.plot(memkit.lookup(w.g, HUB), context=True, color="topic")
    yield memkit.plot(memkit.diff(w.g, memkit.rename(w.g, HUB, f"Safe {QUOTED}")))
    yield from map(memkit.plot, [memkit.history(w.repo.file), w.fake.log, memkit.timeline(w.g)])


def connections(w):
    with memkit.connect("memkit", path=copy_of(w.served)) as connection:
        yield connection


def scorecards(w):
    card = memkit.scorecard({"a": "memkit"}, w.g, w.questions, only="search", progress=False)
    pages = [card.export(w.repo.folder / name).read_text() for name in ("card.html", "card.json")]
    return [card, memkit.plot(card), *pages]


def histories(w):
    past = memkit.history(w.repo.file, progress=False)
    return [past, past.blame(), past.lost(), past.renames(), past.diff("HEAD~1")]


def patches(w):
    (folder := w.repo.folder / "notes").mkdir()
    (folder / "MEMORY.md").write_text(f"- {LABELLED}\n- {LABELLED}\n- {GIVEN[0]}\n")
    notes = memkit.load(folder)
    patch = memkit.patch(notes, memkit.review(notes))
    return [repr(patch), patch._repr_html_(), refusal(memkit.patch, notes, stale_proposal())]


def outcomes(w):
    for server in memkit.tools.RELEASES:
        yield from (memkit.tools.call(w.g, *call, server=server) for call in w.calls[:2])
    yield memkit.tools.open_nodes(w.g, [OTHER])


QUERIES = ["deploy", "unter", "uoted", "vault", "vault deploy", "opens", "nowhere", "zzz", "so it"]
RESULTS = {
    "load": lambda w: [
        *(memkit.load(w.file), refusal(memkit.load, w.file, strict=True)),
        *(w.g[name] for name in w.g.entities.name),
        refusal(lambda: w.g["Vault"]),
    ],
    "loads": lambda w: [memkit.loads(PLANTED), refusal(memkit.loads, f"{'so ' * 15}{GIVEN[2]}")],
    "load_many": lambda w: [memkit.load_many([w.file], progress=False)],
    "from_frames": lambda w: [memkit.from_frames(*frames_of(w.fake.graph))],
    "from_networkx": lambda w: [memkit.from_networkx(w.fake.graph.to_networkx())],
    "save": lambda w: [memkit.save(memkit.Graph(), copy_of(w.file), force=True)],
    "export": lambda w: [str(memkit.export(w.g, w.repo.folder / "out.html"))],
    "search": lambda w: [memkit.search(w.g, query) for query in QUERIES],
    "lookup": lambda w: [memkit.lookup(w.g, [HUB, SPACED]), memkit.search(w.g, "so").expand()],
    "rank": lambda w: [memkit.rank(w.g, query) for query in QUERIES],
    "explain": lambda w: [memkit.explain(w.g, query) for query in QUERIES],
    "recall": lambda w: [memkit.recall(w.g, w.questions)],
    "scorecard": scorecards,
    "check": lambda w: [memkit.check(w.g), memkit.check(w.g).to_csv()],
    "costs": lambda w: [memkit.costs(w.g)],
    "topics": lambda w: [memkit.topics(w.g)],
    "timeline": lambda w: [memkit.timeline(w.g)],
    "related": lambda w: [
        *(memkit.related(w.g, *row) for row in w.g.observations[["entity", "text"]].values),
        refusal(memkit.related, w.g, HUB, "no such line"),
    ],
    "diff": lambda w: [memkit.diff(w.g, memkit.Graph()), memkit.diff(*w.sides[:2])],
    "review": lambda w: [memkit.review(w.g, w.repo.folder)],
    "apply": lambda w: [refusal(memkit.apply, w.sides[0], stale_proposal())],
    "patch": patches,
    "repair": lambda w: [memkit.repair(w.g)],
    "redact": lambda w: [memkit.redact(w.g)],
    "merge": lambda w: [memkit.merge(w.g, [HUB, OTHER])],
    "rename": lambda w: [memkit.rename(w.g, HUB, "Safe")],
    "reword": lambda w: [refusal(memkit.reword, w.g, OTHER, "deploy", "x")],
    "combine": lambda w: [memkit.combine(*w.sides[1:], base=w.sides[0])],
    "history": histories,
    "load_calls": lambda w: [memkit.load_calls(w.log), w.fake.log],
    "replay": lambda w: [memkit.replay(w.fake.log, start) for start in (None, memkit.Graph())],
    "compare": lambda w: [memkit.compare(w.calls, "memkit@1.0.0", "2026.8.31", graph=w.fake.graph)],
    "connect": connections,
    "tools": outcomes,
    "explore": explorers,
    "choose": choosers,
    "plot": figures,
    "plot_tokens": lambda w: map(memkit.plot_tokens, [w.g, memkit.lookup(w.g, HUB)]),
}
# The entry that makes each class.
MADE_BY = {
    **{"Graph": "load", "Stack": "load_many", "Saved": "save", "Subgraph": "search"},
    **{"Ranking": "rank", "Explanation": "explain", "Diff": "diff", "History": "history"},
    **{"CallLog": "load_calls", "Replay": "replay", "Comparison": "compare", "Report": "evaluate"},
    **{"Connection": "connect", "Explorer": "explore", "Chooser": "choose", "ProbeReport": "probe"},
    "Scorecard": "scorecard",
}
COMMANDS = {
    "show": lambda w: [[w.file], [w.repo.file, "--at=HEAD~2"]],
    "check": lambda w: [[w.file, "--all"], [w.file, "--json"]],
    "export": lambda w: [[w.file, w.repo.folder / "cli.graphml"]],
    "plot": lambda w: [[w.file, "-o", w.repo.folder / "cli.png"]],
    "repair": lambda w: [[w.file], [w.file, "--json"], [copy_of(w.file), "--write"]],
    "combine": lambda w: [[w.file, "--into", copy_of(w.served)]],
    "merge-driver": lambda w: [[w.served, copy_of(w.repo.file), w.file]],
    "resolve": lambda w: [[conflicted(w), "--dry-run"]],
    "review": lambda w: [[w.file], [w.file, "--apply=all"], [w.file, "--prompt"]],
    "redact": lambda w: [[w.file]],
    "anonymise": lambda w: [[w.file, "-o", w.repo.folder / "report.jsonl"]],
    "recall": lambda w: [[w.file, w.questions, "--by=exact"]],
    "scorecard": lambda w: [
        ["memkit", "--only=search", "--file", w.file, "--questions", w.questions]
    ],
    "calls": lambda w: [[w.log]],
    "replay": lambda w: [[w.log], [w.log, "--start", w.repo.file]],
    "log": lambda w: [[w.repo.file], [w.repo.file, "--lost"], [w.repo.file, "--blame"]],
}


def frames_of(g):
    return g.entities, g.relations, g.observations


def stale_proposal():
    return pd.DataFrame({"action": [f'rewire "Nobody" to "Gone {LABELLED}"']})


def conflicted(w):
    (folder := w.repo.folder / "branches").mkdir()
    repo = Repository(folder)
    repo.commit("base", memkit.dumps(w.sides[0]))
    repo.git("checkout", "-b", "side")
    repo.commit("theirs", jsonl(entity(HUB, f"b {LABELLED}", *GIVEN, QUOTED)))
    repo.git("checkout", "main")
    repo.commit("ours", memkit.dumps(w.sides[2]))
    with pytest.raises(Exception, match="exit status 1"):
        repo.git("merge", "side")
    return repo.file


def views_of(result):
    """Yield all that a notebook could save of a result, and of the frames that it offers."""
    if isinstance(result, str):
        yield result
    elif isinstance(result, Axes):
        yield from (text.get_text() for text in result.figure.findobj(Text))
        plt.close(result.figure)
    elif isinstance(result, pd.DataFrame):
        first = result.columns[0]
        chosen = result[result[first].notna()], result.sort_values(first), result.iloc[::-1, 1:]
        for frame in (result, result.head(), result.set_index(first), *chosen):
            yield from (repr(frame), frame._repr_html_())
    elif hasattr(result, "get_state"):
        yield from (repr(result), str(result.get_state()))
        for child in getattr(result, "children", ()):
            yield from views_of(child)
    else:
        yield from (repr(result), result._repr_html_())
        for name in sorted(set(dir(result)) - DATA_FRAMES):
            if not name.startswith("_") and isinstance(getattr(result, name), pd.DataFrame):
                yield from views_of(getattr(result, name))


def test_every_public_name_and_command_is_accounted_for():
    errors = {
        name
        for name in memkit.__all__
        if inspect.isclass(kind := getattr(memkit, name)) and issubclass(kind, Exception)
    }
    names = {*RESULTS, *DATA_NAMES, *UNCONCERNED_NAMES}
    assert set(memkit.__all__) == {*names, *MADE_BY, *errors} and set(MADE_BY.values()) <= names
    assert set(get_command(app).commands) == {*COMMANDS, *DATA_COMMANDS, *UNCONCERNED_COMMANDS}


@pytest.mark.parametrize("name", RESULTS)
def test_no_result_or_warning_shows_a_secret(world, name):
    shown, kinds = [], set()
    wide = pd.option_context("display.max_columns", None, "display.max_colwidth", None)
    with wide, warnings.catch_warnings(record=True, action="always") as caught:
        for result in RESULTS[name](world):
            shown += views_of(result)
            kinds.add(type(result).__name__)
    assert shown and leaks(*shown, *(str(warning.message) for warning in caught)) == []
    assert kinds >= {kind for kind, maker in MADE_BY.items() if maker == name}


@pytest.mark.parametrize("command", COMMANDS)
def test_no_command_prints_a_secret(world, command):
    for arguments in COMMANDS[command](world):
        with warnings.catch_warnings(record=True, action="always") as caught:
            run = CliRunner().invoke(app, [command, *map(str, arguments)], catch_exceptions=False)
        assert run.exit_code in (0, 1) and run.output
        assert leaks(run.output, *(str(warning.message) for warning in caught)) == []


@pytest.mark.parametrize("query", [f"vault {SPACED}", 'vault password: "Zq7new Zq7phrase"'])
def test_the_reasons_for_a_miss_quote_no_piece_of_a_secret_in_the_query(query):
    why = memkit.explain(graph(entity("Vault", "t", GIVEN[2])), query)
    assert why.query == query and "vault" in why.suggestions
    assert "outside the secret" in why.reasons["phrase"] and leaks(*why.reasons.values()) == []


def test_a_replayed_miss_hides_a_secret_that_only_a_later_call_labels():
    start = graph(entity("Vault", "t"))
    fake = memkit.testing.FakeServer(start)
    fake.call("search_nodes", {"query": f"vault {SPACED}"})
    fake.call("create_entities", {"entities": [entity("Db", "t", GIVEN[2])]})
    done = memkit.replay(fake.log, start)
    assert list(done.misses.reason) == ["phrase"] and leaks(*views_of(done)) == []


def test_the_names_found_after_a_miss_can_be_looked_up_but_are_not_shown():
    g, query = graph(entity(HUB, "t", GIVEN[0])), f"open vault {LABELLED}"
    fake = memkit.testing.FakeServer(g)
    fake.call("search_nodes", {"query": query})
    why, done = memkit.explain(g, query), memkit.replay(fake.log, g)
    assert list(dict(why.ranked)) == done.misses.found[0] == [HUB]
    assert leaks(*views_of(why), *views_of(done), *views_of(memkit.explore(g, "open vault"))) == []


def test_data_keeps_the_true_text(world):
    g, proposals = world.g, memkit.review(world.g)
    data = [g.observations.to_csv(), memkit.dumps(g), memkit.search(g, "deploy").text]
    data += [str(memkit.diff(memkit.Graph(), g)), proposals.action.str.cat()]
    assert all(LABELLED in text for text in data)
    merged = memkit.apply(g, proposals.sort_values("kind").query("kind == 'merge'").head(9))
    assert len(merged.entities) < len(g.entities) and "[masked" not in memkit.dumps(merged)


def test_a_pickled_frame_holds_no_secret_beyond_its_rows():
    frame = memkit.costs(graph(entity("A", "t", GIVEN[0])))
    assert b"Zq7" not in pickle.dumps(frame) and pickle.loads(pickle.dumps(frame)).equals(frame)


def test_names_that_differ_only_in_a_secret_stay_apart():
    g = graph(entity(HUB, "t", GIVEN[0]), entity(OTHER, "t", "x", password=BY_FIELD))
    assert "repeated-name" not in set(memkit.check(g).code)
    assert len({node["name"] for node in memkit.explore(g).children[0].drawing["nodes"]}) == 2


@pytest.mark.parametrize(
    ("secret", "text", "expected"),
    [
        ("sunflower", "A sunflower", "A sunflower"),
        ("PostgreSQL", "On PostgreSQL", "On PostgreSQL"),
        ("xKqPzmWvTr", "Try xKqPzmWvTr", "Try [masked]"),
        ("48151623", "48151623, not 9948151623", "[masked], not 9948151623"),
    ],
)
def test_a_secret_recurs_unless_it_is_an_ordinary_word(secret, text, expected):
    mask = Masker(f"password={secret}")
    assert mask.has_seen_any and mask(text) == expected


def test_a_redacted_copy_has_no_original_beside_it(world, tmp_path):
    CliRunner().invoke(app, ["redact", str(world.file), "-o", str(tmp_path / "share.jsonl")])
    files = {file.name: file.read_text(errors="replace") for file in tmp_path.iterdir()}
    assert "[secret-" in files["share.jsonl.rejected"]
    assert leaks(*files.values()) == []


FORMATS = [*dict.fromkeys([*(row.name for row in formats.FORMATS if row.writer), "html"])]


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_is_named_where_users_look(format):
    options = {option.name: option for option in get_command(app).commands["export"].params}
    manual = (ROOT / "docs" / "sharing.md").read_text("utf-8").lower()
    assert format in memkit.export.__doc__ and format in options["format"].help and format in manual


def exported_text(folder):
    def read(file):
        if file.suffix == ".parquet":
            return pd.read_parquet(file).to_csv()
        return file.read_text("utf-8")

    return "\n".join(f"{file.name} {read(file)}" for file in folder.rglob("*") if file.is_file())


@pytest.mark.parametrize("format", FORMATS)
def test_no_export_holds_a_secret_unless_it_is_asked_to(world, tmp_path, format):
    with pytest.warns(memkit.MemkitWarning, match=r"Masked the memory's \d+ likely secrets"):
        memkit.export(world.g, tmp_path / "masked" / "out", format)
    command = ["export", str(world.file), f"--format={format}"]
    CliRunner().invoke(app, [*command, str(tmp_path / "masked" / "cli")], catch_exceptions=False)
    assert leaks(exported_text(tmp_path / "masked")) == []
    memkit.export(world.g, tmp_path / "true" / "out", format, secrets="keep")
    CliRunner().invoke(app, [*command, str(tmp_path / "cli" / "out"), "--keep-secrets"])
    assert LABELLED in exported_text(tmp_path / "true")
    assert LABELLED in exported_text(tmp_path / "cli")


def test_no_page_holds_a_secret_whatever_is_on_view(world):
    views = [memkit.explore(world.g, f"vault {LABELLED}", by=by) for by in ("exact", "words")]
    assert leaks(*(explorer.to_html() for explorer in views)) == []
    assert leaks(*(explorer.to_html() for explorer in explorers(world))) == []


def test_a_migration_keeps_the_true_text(world, tmp_path):
    CliRunner().invoke(app, ["export", str(world.file), str(tmp_path / "copy.jsonl")])
    assert memkit.load(tmp_path / "copy.jsonl") == world.g


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_counts_secrets_and_warns_of_personal_data(tmp_path, format):
    g = graph(entity(KEY, "t", f"Use {KEY}", GIVEN[0]), entity("kim@acme.io", "t"))
    with pytest.warns(memkit.MemkitWarning, match=r"2 likely secrets.* personal data in 1 text"):
        memkit.export(g, tmp_path / "masked", format)
    with pytest.raises(memkit.UsageError, match='"mask" or "keep"'):
        memkit.export(g, tmp_path / "other", format, secrets="masked")
    clean = memkit.redact(g)
    with warnings.catch_warnings(action="error", category=memkit.MemkitWarning):
        memkit.export(clean, tmp_path / "clean", format)


@pytest.mark.parametrize("format", FORMATS)
def test_the_name_of_a_file_does_not_give_redacted_text_away(tmp_path, format):
    (note := tmp_path / "Globex.md").write_text("---\nname: Globex\n---\nPays late\n")
    memkit.export(memkit.redact(memkit.load(note), ["Globex"]), tmp_path / "share" / "out", format)
    assert "Globex" not in exported_text(tmp_path / "share")
