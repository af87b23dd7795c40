import io
import itertools
import json

import matplotlib.pyplot as plt
import networkx as nx
import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Text
from shapes import SHAPES
from support import MARKUP, WILD, entity, graph, relation, unavailable

import memkit
from memkit.text.tokens import count_tokens
from memkit.viz import fonts, scene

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
    boxes = [(text, box) for text, box in boxes if text]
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
    assert len(ax.get_legend().get_texts()) == 9 + bool(network.edges)  # the usual relation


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
    assert "empty" in words(memkit.plot(memkit.Graph(), color="tokens", size="relations"))[0]


def test_token_bars_add_up_to_the_graph_estimate():
    ax = memkit.plot_tokens(TEAM, top=100)
    assert len(ax.patches) == len(TEAM.entities)
    total = int(ax.get_legend().get_title().get_text().split()[1].replace(",", ""))
    assert total == TEAM.tokens == memkit.search(TEAM, "").tokens


def test_token_figures_give_both_forms_of_a_reply():
    data = memkit.tools.read_graph(TEAM).reply["result"]["structuredContent"]
    compact = count_tokens(json.dumps(data, separators=(",", ":"), ensure_ascii=False))
    assert compact < TEAM.tokens
    for view in (memkit.plot_tokens(TEAM).get_legend().get_title().get_text(), TEAM._repr_html_()):
        assert f"{compact:,} as structuredContent" in view and f"{TEAM.tokens:,}" in view


def test_the_token_bars_of_a_ranking_count_its_compact_text():
    found = memkit.rank(TEAM, "refund", budget=400)
    assert sum(bar.get_width() for bar in memkit.plot_tokens(found, top=99).patches) <= found.tokens


def smallest_text_in_px(ax):
    """How high the smallest text is when the figure is shown 850 px wide, or at its own size."""
    inches = ax.figure.get_size_inches()[0]
    sizes = [text.get_fontsize() for text in ax.figure.findobj(Text) if text.get_text()]
    return min(sizes) / 72 * min(850 / inches, 100)


def border_colours(ax):
    """Give the border colour of each node that has text, by that text."""
    found = {}
    for shapes in (c for c in ax.collections if str(c.get_gid()).startswith("nodes-")):
        for path, colour in zip(shapes.get_paths(), shapes.get_edgecolor(), strict=True):
            inside = (t for t in ax.texts if path.contains_point(t.get_position()))
            found |= {text.get_text(): to_hex(colour) for text in inside}
    return found


@pytest.mark.parametrize("source", [*SHAPES, *WILD])
def test_a_real_memory_can_be_read_in_a_notebook(source):
    g = SHAPES[source]() if source in SHAPES else memkit.load(source)
    ax = memkit.plot(g)
    assert_legible(ax)
    assert smallest_text_in_px(ax) >= 8
    assert len(border_colours(ax)) >= min(40, len(g.entities))
    everything = memkit.search(g, "e")
    for other in (memkit.plot(everything, versus="0.6.2"), memkit.plot_tokens(g)):
        assert smallest_text_in_px(other) >= 8


def test_a_large_memory_is_drawn_by_topic_with_its_hubs_named():
    g = SHAPES["code_map"]()
    ax, degree = memkit.plot(g), dict(g.to_networkx().degree)
    assert set(memkit.topics(g).topic) <= set(words(ax))
    bold = {t.get_text().replace("\n", "") for t in ax.texts if t.get_weight() == "bold"}
    assert set(sorted(degree, key=degree.get)[-3:]) <= bold


def test_a_type_has_one_colour_in_a_graph_and_in_its_results():
    whole = border_colours(memkit.plot(TEAM))
    part = border_colours(memkit.plot(memkit.search(TEAM, "refund")))
    shared = part.keys() & whole.keys()
    assert len(shared) > 8
    assert {text: part[text] for text in shared} == {text: whole[text] for text in shared}


def test_colour_size_and_labels_take_a_column_a_series_or_a_mapping():
    g = graph(*(entity(name, "t", weight=n, side="ab"[n % 2]) for n, name in enumerate("wxyz")))
    column = g.entities.set_index("name").side
    ways = ["side", column, g.entities.side, column.to_dict()]
    colours = [border_colours(ax := memkit.plot(g, color=way)) for way in ways]
    assert all(found == colours[0] for found in colours)
    assert colours[0]["w"] == colours[0]["y"] != colours[0]["x"]
    assert {"a", "b"} <= set(words(ax))

    ax = memkit.plot(g, color="weight", size="weight", labels=["w", "z"], title="Mine")
    assert set(border_colours(ax)) == {"w", "z"}
    sizes = {text.get_text(): text.get_fontsize() for text in ax.texts}
    assert sizes["z"] > 1.5 * sizes["w"]
    assert "Mine" in words(ax) and len(ax.child_axes) == 1
    assert list(border_colours(memkit.plot(g, labels={"x": "the one"}))) == ["the one"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"color": "nope"}, "no column"),
        ({"size": "entity_type"}, "needs numbers"),
        ({"color": {"Nobody": 1}}, "keyed by"),
        ({"labels": ["Nobody"]}, "Nobody"),
    ],
)
def test_wrong_options_are_explained(options, message):
    with pytest.raises(memkit.MemkitError, match=message):
        memkit.plot(TEAM, **options)


@pytest.mark.parametrize("font_size", [None, 7])
def test_a_figure_for_a_paper(font_size):
    _, ax = plt.subplots(figsize=(3.5, 3.5))
    result = memkit.search(TEAM, "refund")
    memkit.plot(result, ax, title="", font_size=font_size)
    assert_legible(ax)
    assert min(text.get_fontsize() for text in texts_of(ax) if text.get_text()) >= 5
    assert len(border_colours(ax)) >= len(result.hits)
    assert not any("No room" in word for word in words(ax))


def test_a_small_results_relations_are_not_paled_between_topics():
    def opacities(query, role):
        ax = memkit.plot(memkit.search(TEAM, query), context=True)
        (lines,) = (each for each in ax.collections if each.get_gid() == f"edges-{role}")
        return set(lines.get_colors()[:, 3])

    assert opacities("idempotency", "boundary") == {1}
    assert min(opacities("idempotency", "faded")) < 1
    assert min(opacities("e", "inside")) < 1


def test_only_a_tall_figure_has_its_legend_on_top():
    for size, is_on_top in (3, False), (30, True):
        ax = memkit.plot(shaped(nx.path_graph(size)), pos=tower(size))
        assert_legible(ax)
        legend = ax.get_legend().get_window_extent()
        names = [t.get_window_extent() for t in ax.texts if t.get_text().startswith("Entity")]
        assert {legend.y0 > name.y1 for name in names} == {is_on_top}


def tower(size):
    return {f"Entity {n}": (n % 2 * 5 if n < 3 else 0, n / 2) for n in range(size)}


def renamed_in_a_diff(old, new, *relations):
    facts = "t", "Works out the tax on each line of an invoice"
    before = graph(entity(old, *facts), entity("Shop"), relation("Shop", "uses", old))
    return memkit.diff(before, graph(entity(new, *facts), entity("Shop"), *relations))


def test_a_diff_splices_no_name_from_an_old_and_a_new_one():
    old, new = (
        f"packages/storefront/src/{part}/services/calculation/regional/tax_rates_table.py"
        for part in ("legacy", "billing")
    )
    (label,) = (w for w in words(memkit.plot(renamed_in_a_diff(old, new))) if "(was" in w)
    now, was = label.replace("\n", "").removesuffix(")").split("(was ")
    assert all(piece in new for piece in now.split("…")) and now.endswith("table.py")
    assert was == "…src/legacy/services/…"


def test_a_relation_that_a_rename_left_behind_is_not_drawn_to_the_new_name():
    stale = relation("Shop", "uses", "tax rates")
    drawing = scene.of_diff(renamed_in_a_diff("tax rates", "Tax Rates", stale))
    assert list(drawing.edges) == [("Shop", "tax rates", "uses")]
    assert drawing.nodes["tax rates"].role == "missing"
    assert drawing.nodes["Tax Rates"].former_name == "tax rates"


def test_a_masked_type_has_one_colour_in_the_bars_and_the_legend_of_tokens():
    ax = memkit.plot_tokens(graph(entity("A", "ghp_" + "a1B2c3D4e5F6" * 3)))
    (bar,), (swatch,) = ax.patches, ax.get_legend().get_patches()
    assert bar.get_facecolor() == swatch.get_facecolor()
    assert ax.get_legend().get_texts()[0].get_text().startswith("[masked]: ")


def test_one_entity_is_drawn_with_its_neighbours():
    team = memkit.example()
    assert words(memkit.plot(team["ledger"])) == words(memkit.plot(memkit.lookup(team, "ledger")))
