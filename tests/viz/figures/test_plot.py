import io
import itertools

import matplotlib.pyplot as plt
import networkx as nx
import pytest
from matplotlib.text import Text
from support import MARKUP, WILD, entity, graph, relation, unavailable

import memkit
from memkit.viz.figures import fonts

TEAM = memkit.example()


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def texts_of(ax):
    legend = ax.get_legend()
    return [*ax.texts, ax.title, *(legend.get_texts() if legend else [])]


def words(ax):
    return [text.get_text() for text in texts_of(ax)]


def assert_legible(ax):
    ax.figure.canvas.draw()
    boxes = [(text.get_text(), Text.get_window_extent(text)) for text in texts_of(ax)]
    page = ax.figure.bbox
    assert [t for t, b in boxes if not (page.contains(*b.min) and page.contains(*b.max))] == []
    pairs = itertools.combinations(boxes, 2)
    assert [(t, u) for (t, a), (u, b) in pairs if a.overlaps(b)] == []


def shaped(network):
    return graph(
        *(entity(f"Entity {n}", f"type {n % 30}") for n in network),
        *(relation(f"Entity {a}", "uses", f"Entity {b}") for a, b in network.edges),
    )


def drawn(ax, gid):
    return next(c for c in ax.collections if c.get_gid() == gid)


@pytest.mark.parametrize("path", WILD)
def test_wild_files_are_legible_and_fully_named(path):
    g = memkit.load(path)
    ax = memkit.plot(g)
    assert_legible(ax)
    assert sum(text.get_fontsize() > 8.9 for text in ax.texts) > len(g.to_networkx())
    for query in ("test", "e"):
        assert_legible(memkit.plot(memkit.search(g, query)))


@pytest.mark.parametrize(
    "options",
    [{}, {"context": True}, {"versus": "2026.1.26"}, {"context": True, "versus": "0.6.2"}],
)
def test_results_are_legible(options):
    assert_legible(memkit.plot(memkit.search(TEAM, "refund"), **options))


@pytest.mark.parametrize(
    "network",
    [nx.star_graph(59), nx.path_graph(60), nx.complete_graph(25), nx.empty_graph(60)],
    ids=["star", "chain", "complete", "isolated"],
)
def test_up_to_sixty_nodes_all_are_named(network):
    ax = memkit.plot(shaped(network))
    assert_legible(ax)
    assert {f"Entity {n}" for n in network} <= set(words(ax))
    assert max(ax.figure.get_size_inches()) < 26
    assert len(ax.get_legend().get_texts()) == 9


def test_a_large_graph_shows_its_hubs_and_says_what_it_left_out():
    network = nx.barabasi_albert_graph(2000, 2, seed=1)
    ax = memkit.plot(shaped(network))
    assert_legible(ax)
    assert f"Entity {max(network, key=network.degree)}" in words(ax)
    assert sum(word.startswith("Entity ") for word in words(ax)) >= 40
    assert any("most connected part: 300 of 2,000" in word for word in words(ax))


def test_roles_differ_in_fill_and_line():
    result = memkit.search(TEAM, "refund")
    ax = memkit.plot(result)
    assert len(drawn(ax, "nodes-hit").get_paths()) == len(result.hits)
    assert (drawn(ax, "nodes-outside").get_facecolor() == 1).all()
    assert (drawn(ax, "nodes-hit").get_facecolor() < 1).any(axis=1).all()
    assert drawn(ax, "nodes-missing").get_linestyle()[0][1]
    assert drawn(ax, "edges-boundary").get_linestyle()[0][1]
    assert not drawn(ax, "edges-inside").get_linestyle()[0][1]
    assert {"replaces", "boundary relation"} <= set(words(ax))


def test_parallel_relations_and_loops_take_separate_paths():
    triples = ["ArB", "AsB", "BtA", "AuA", "AvA"]
    ax = memkit.plot(graph(entity("A"), entity("B"), *(relation(*t) for t in triples)))
    middles = [path[len(path) // 2] for path in drawn(ax, "edges-relation").get_segments()]
    assert min(abs(a - b).max() for a, b in itertools.combinations(middles, 2)) > 10
    assert set("rstuv") <= set(words(ax))
    assert_legible(ax)


def test_the_same_graph_gives_the_same_picture():
    def places(**options):
        return [t.get_position() for t in memkit.plot(memkit.search(TEAM, "INC"), **options).texts]

    assert places() == places() != places(seed=1)


def test_two_releases_share_positions():
    ax = memkit.plot(memkit.search(TEAM, "ledger"), versus="2026.1.26")
    shifts = set()
    for name in ("ledger", "ledger-db", "Payments Team"):
        (x1, y1), (x2, y2) = (t.get_position() for t in ax.texts if t.get_text() == name)
        shifts.add((round(x2 - x1), round(y2 - y1)))
    assert [y for _, y in shifts] == [0]


def test_given_axes_and_positions():
    _, ax = plt.subplots()
    g = shaped(nx.path_graph(3))
    pos = {"Entity 0": (0, 0), "Entity 1": (1, 0), "Entity 2": (1, 1)}
    assert memkit.plot(g, ax, pos=pos) is ax
    a, b, c = (
        ax.transData.transform(t.get_position()) for n in pos for t in ax.texts if t.get_text() == n
    )
    assert b[0] - a[0] == pytest.approx(c[1] - b[1])
    assert b[0] > a[0]
    assert_legible(ax)
    with pytest.raises(memkit.UsageError, match="Entity 1"):
        memkit.plot(g, pos={"Entity 0": (0, 0)})


@pytest.mark.parametrize("draw", [memkit.plot, memkit.plot_tokens])
def test_stored_text_is_drawn_as_text(draw):
    names = ["$HOME_$USER", MARKUP, "\ud83d\0", "", "x" * 5000]
    g = graph(*(entity(n, "_" + n) for n in names), relation(names[0], "$a_$", MARKUP))
    figure = draw(memkit.search(g, "")).figure
    figure.savefig(svg := io.StringIO(), format="svg")
    assert "$HOME_$USER" in svg.getvalue()
    assert "_$HOME_$USER" in svg.getvalue()


@pytest.mark.filterwarnings("error:Glyph")
def test_cjk_has_glyphs():
    if not any("CJK" in family for family in fonts.families()):
        unavailable("no CJK font is installed")
    assert_legible(
        memkit.plot(graph(entity("田中芽衣", "人物"), relation("田中芽衣", "担当", "서울")))
    )


def test_nothing_to_draw_is_said():
    assert "No entity matches" in words(memkit.plot(memkit.search(TEAM, "zzz")))[0]
    assert "empty" in words(memkit.plot(memkit.Graph()))[0]


def test_token_bars_add_up_to_the_graph_estimate():
    ax = memkit.plot_tokens(TEAM, top=100)
    assert len(ax.patches) == len(TEAM.entities)
    total = int(ax.get_legend().get_title().get_text().split()[1].replace(",", ""))
    assert total == TEAM.tokens == memkit.search(TEAM, "").tokens
