"""The benchmark leaves out nothing that users can call, and its calls work. Nothing is timed."""

import importlib
import inspect
from pathlib import Path

import pytest
import typer

import memkit
from memkit.cli.commands import app


@pytest.fixture
def calls(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    return importlib.import_module("benchmarks.calls")


def test_every_function_and_command_is_timed_or_has_a_reason(calls):
    functions = {name for name in memkit.__all__ if inspect.isfunction(getattr(memkit, name))}
    commands = set(typer.main.get_command(app).commands)
    excused = {name for names in calls.NOT_TIMED_HERE for name in names.split()}
    assert functions - excused == {call.partition(",")[0] for call in calls.FUNCTIONS} - {"Graph"}
    assert commands - excused == {command.split()[0] for command in calls.COMMANDS} - {"--help"}
    assert excused <= functions | commands


def test_the_functions_run(calls, tmp_path):
    memory = calls.Memory("The example", memkit.example_path(), tmp_path / "files")
    for call, function in calls.FUNCTIONS.items():
        if calls.suits(call, memory):
            function(memory.graph, memory)


def test_a_first_call_finds_no_text_remembered(calls):
    from memkit.text.dates import date_in_text

    date_in_text("Noted on 2026-03-01")
    calls.forget_texts()
    assert date_in_text.cache_info().currsize == 0
