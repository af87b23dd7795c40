"""Edits by every route, saves, served calls and outside writes, in any order.

Every fact ever stored must be in the file, or in a backup or .rejected file that the user was told
of, unless it was deleted on purpose. Each fact is a unique word, so that it can be looked for.
"""

import io
import itertools
import os
import pickle
import re
import shutil
import tempfile
from contextlib import ExitStack, redirect_stderr, suppress
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from hypothesis import settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from support import entity, graph, jsonl, line

import memkit
from memkit import tools
from memkit.live.store import Store

FACT = re.compile(rb"fact\d+x")


def by_replace(g, fact):
    row = pd.DataFrame({"name": [fact], "entity_type": ["t"]})
    return g.replace(entities=pd.concat([g.entities, row], ignore_index=True))


def by_tool(g, fact):
    return tools.create_entities(g, [entity(fact)]).graph


def by_frames(g, fact):
    return by_tool(memkit.from_frames(g.entities, g.relations, g.observations), fact)


EDITS = [
    by_replace,
    by_tool,
    by_frames,
    lambda g, fact: by_tool(memkit.from_networkx(g.to_networkx()), fact),
    lambda g, fact: memkit.combine(graph(entity(fact)), g),
    lambda g, fact: by_tool(memkit.repair(g), fact),
    lambda g, fact: by_tool(pickle.loads(pickle.dumps(g)), fact),
    lambda g, fact: memkit.reword(
        memkit.combine(g, graph(entity("Notes", "t", "draft"))), "Notes", "draft", fact
    ),
]
# What an outside writer may add. Only the first is a record that every route carries along.
OUTSIDE_LINES = {
    "entity": lambda fact: line(entity(fact)),
    "foreign": lambda fact: line({"type": "_note", "text": fact}),
    "damaged": lambda fact: line(entity(fact))[:-20],
    "comment": lambda fact: f"/* {line(entity(fact))} */",
    "repeated key": lambda fact: line(entity("Twice")).replace('"name"', f'"name":"{fact}","name"'),
    "other dialect": lambda fact: f'{{"entity_name":"{fact}","entity_type":"t"}}',
}


def facts_in(data):
    return {fact.decode() for fact in FACT.findall(data)}


class Memory(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.path = Path(tempfile.mkdtemp(), "memory.jsonl")
        self.numbers = itertools.count()
        self.stored = {self.new_fact() for _ in range(4)}
        #: Entities that only the agent or an outside writer's damage may take out of the file.
        self.live = set(self.stored)
        self.path.write_text(jsonl(*map(entity, sorted(self.stored))))
        self.told = io.StringIO()
        self.store = Store(self.path, tools.RELEASES["1.0.0"])
        self.held = memkit.load(self.path)

    def teardown(self):
        shutil.rmtree(self.path.parent)

    def new_fact(self):
        return f"fact{next(self.numbers)}x"

    def call(self, name, arguments):
        with redirect_stderr(self.told):
            return self.store.call(name, arguments)

    def interruption(self, wanted):
        """An outside write that lands in the middle of ours."""
        pending, sync, stack = [wanted], os.fsync, ExitStack()

        def sync_and_append(descriptor):
            if pending and pending.pop():
                self.append("entity")
            sync(descriptor)

        stack.enter_context(patch("os.fsync", sync_and_append))
        return stack

    @rule()
    def load(self):
        with suppress(memkit.FormatError):
            self.held = memkit.load(self.path)

    @rule(edit=st.sampled_from(EDITS), interrupted=st.booleans(), reload=st.booleans())
    def edit_and_save(self, edit, interrupted, reload):
        if reload:
            self.load()
        edited = edit(self.held, fact := self.new_fact())
        with suppress(memkit.ConflictError), self.interruption(interrupted):
            self.told.write(repr(memkit.save(edited, self.path)))
            self.held = edited
            self.stored.add(fact)
            self.live.add(fact)

    @rule()
    def save_by_force(self):
        self.told.write(repr(memkit.save(self.held, self.path, force=True)))
        self.live = facts_in(repr(self.held.to_dict()).encode())

    @rule(interrupted=st.booleans())
    def agent_creates(self, interrupted):
        with self.interruption(interrupted):
            outcome = self.call("create_entities", {"entities": [entity(fact := self.new_fact())]})
        assert outcome.error is None
        self.stored.add(fact)
        self.live.add(fact)

    @rule(data=st.data())
    def agent_deletes(self, data):
        fact = data.draw(st.sampled_from(sorted(self.live) or ["nothing"]))
        assert self.call("delete_entities", {"entityNames": [fact]}).error is None
        self.stored.discard(fact)
        self.live.discard(fact)

    @rule(kind=st.sampled_from(list(OUTSIDE_LINES)))
    def append(self, kind):
        with self.path.open("a") as file:
            file.write(f"\n{OUTSIDE_LINES[kind](fact := self.new_fact())}\n")
        self.stored.add(fact)
        self.live |= {fact} if kind == "entity" else set()

    @rule(share=st.sampled_from([0, 0.3, 0.9]), then_writes=st.booleans())
    def an_editor_dies_while_saving(self, share, then_writes):
        self.call("read_graph", {})  # the server can only rescue what it has seen
        data = self.path.read_bytes()
        self.path.write_bytes(data[: int(len(data) * share)])
        self.live &= facts_in(self.path.read_bytes().rpartition(b"\n")[0])
        self.agent_creates(False) if then_writes else self.call("read_graph", {})

    @invariant()
    def nothing_is_lost(self):
        in_file = facts_in(self.path.read_bytes())
        beside = (file for file in self.path.parent.iterdir() if file.name in self.told.getvalue())
        assert self.stored <= in_file.union(*(facts_in(file.read_bytes()) for file in beside))
        assert self.live <= in_file
        assert list(self.path.parent.glob("*.lock*")) == []


def test_every_fact_is_in_the_file_or_somewhere_the_user_was_told_of(impatient):
    run_state_machine_as_test(Memory, settings=settings(stateful_step_count=25))
