"""A bar shows only for slow work, and only where a person sees it."""

import io
import itertools
import sys
from types import SimpleNamespace

import nbformat
import pytest
from nbclient import NotebookClient

import memkit
from memkit import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown_on(stream, work, monkeypatch, seconds_a_step):
    clock = itertools.count(1, seconds_a_step)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=clock.__next__))
    monkeypatch.setattr(sys, "stderr", stream)
    work()
    return stream.getvalue()


@pytest.mark.parametrize(
    ("stream", "seconds_a_step", "show", "has_bar"),
    [
        (Terminal, 0.2, True, True),
        (Terminal, 0.001, True, False),
        (Terminal, 0.2, False, False),
        (io.StringIO, 0.2, True, False),
    ],
)
def test_a_bar_takes_over_without_losing_an_item(
    stream, seconds_a_step, show, has_bar, monkeypatch
):
    def work():
        assert list(progress.with_progress(range(9), "Counting", show=show)) == list(range(9))

    shown = shown_on(stream(), work, monkeypatch, seconds_a_step)
    assert ("Counting" in shown and "3/9" in shown) if has_bar else not shown


def test_quick_steps_of_a_slow_task_have_a_bar(monkeypatch):
    def steps():
        for _ in range(5):
            list(progress.with_progress(range(2), "A step"))

    assert not shown_on(Terminal(), steps, monkeypatch, 0.1)
    assert "A step" in shown_on(Terminal(), progress.as_one_task()(steps), monkeypatch, 0.1)


@pytest.mark.parametrize(
    ("work", "label"),
    [
        (lambda graph: graph, "Reading notes"),
        (memkit.Graph._repr_html_, "Looking for secrets"),
        (memkit.check, "Looking for instructions"),
        (memkit.topics, "Naming topics"),
        (lambda graph: memkit.rank(graph, "tea"), "Indexing words"),
        (memkit.timeline, "Dating lines"),
        (lambda graph: memkit.related(graph, "tea", "All about tea"), "Comparing lines"),
        (memkit.redact, "Redacting"),
        (memkit.review, "Reviewing"),
        (lambda graph: memkit.explore(graph).to_html(), "Writing the page"),
    ],
)
def test_slow_work_on_notes_has_a_bar(work, label, tmp_path, monkeypatch):
    for name in ("MEMORY", "tea", "coffee"):
        (tmp_path / f"{name}.md").write_text(f"- All about {name}\n", "utf-8")
    assert label in shown_on(Terminal(), lambda: work(memkit.load(tmp_path)), monkeypatch, 1)


def test_a_bar_shows_in_a_cell_and_is_not_saved_with_it():
    source = "from memkit.progress import with_progress\n"
    source += "for _ in with_progress(range(3), 'Counting', delay=0): pass"
    client = NotebookClient(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)]))
    sent, process = [], client.process_message
    client.process_message = lambda message, *cell: sent.append(message) or process(message, *cell)
    book = client.execute()
    assert any("Counting" in str(message["content"].get("data")) for message in sent)
    assert [output.data for output in book.cells[0].outputs] == [{"text/plain": ""}]


def test_ranking_without_progress_shows_no_bar(monkeypatch):
    graph = memkit.loads(memkit.dumps(memkit.example()))
    assert not shown_on(
        Terminal(), lambda: memkit.rank(graph, "tea", progress=False), monkeypatch, 1
    )
