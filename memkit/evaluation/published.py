"""The published evaluation's calls and recorded outputs, from data/evaluation.json."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import msgspec

from memkit.errors import ServerError
from memkit.evaluation import published, responses as replies, sandbox as storage
from memkit.evaluation.driver import Driver, RefusedError, UntestableError
from memkit.evaluation.sandbox import ForeignMemoryError, Sandbox, Sandboxed, require_empty
from memkit.graph.records import Json
from memkit.live.client import STATELESS
from memkit.paths import bundled
from memkit.text.jsontext import to_json


class PublishedCheck(msgspec.Struct, frozen=True):
    id: str
    name: str
    expected: str
    recorded: str
    tool: str = ""
    arguments: Json = {}


class _File(msgspec.Struct):
    checks: list[PublishedCheck]


@cache
def checks() -> dict[str, PublishedCheck]:
    stored = msgspec.json.decode((bundled("data") / "evaluation.json").read_bytes(), type=_File)
    return {check.id: check for check in stored.checks}


def entities() -> list[Json]:
    return list(checks()["create-entities"].arguments["entities"])


def relations() -> list[Json]:
    return list(checks()["create-relation"].arguments["relations"])


def tool_names() -> list[str]:
    """List the nine tools that the record found. A server may have more, and so may memkit."""
    return checks()["tools-list"].recorded.rstrip(".").partition("names=")[2].split(", ")


# The eleven checks, run in order against one sandboxed server.
#
# A check fails only for what the server does. A call is fitted to the server's spelling, its effect
# is read back through the server's tools, and a check that cannot be judged so is skipped.


class Checked(NamedTuple):
    id: str
    outcome: str
    observed: str


class _Shown(NamedTuple):
    """What the server's tools show of the fixture, in a fixed order."""

    entities: list[Json]
    #: None if no tool shows relations.
    relations: list[Json] | None

    def shown_relations(self) -> list[Json]:
        if self.relations is None:
            raise UntestableError("No reply of the server lists relations in a known shape.")
        return self.relations


Verdict = tuple[bool, str]

# Unless one of these passes, the memory may not be what the later checks assume.
_CAN_DISTURB = {
    "create-entities",
    "create-relation",
    "duplicate-entity",
    "missing-relation-target",
    "restart-persistence",
}
# These mean nothing unless another check passed.
_NEEDS = {"missing-relation-target": "create-relation", "deletion-cascade": "delete-entity"}
_OTHER_SHAPE = "The reply has another shape than the reference's, so the memory was read back."


class PublishedRun:
    """One run of the checks. `remarks` says what had to be done between checks."""

    def __init__(self, box: Sandbox) -> None:
        self.results: dict[str, Checked] = {}
        self.remarks: list[str] = []
        #: The version of MCP that was asked for, if not the usual one.
        self.protocol = box.protocol
        self._box = box
        self._running: tuple[Sandboxed, Driver] | None = None
        self._given_up: str | None = None
        #: What the current check has to add to the reply that it observed.
        self._notes: list[str] = []
        #: Whether the fixture's relation was seen in the memory.
        self._related = False
        #: Whether the memory is known to be a new one.
        self._may_write = False

    def perform(self, check: PublishedCheck) -> None:
        needed = _NEEDS.get(check.id)
        self._notes = []
        if self._given_up:
            self._record(check, "skipped", f"Not run: {self._given_up}")
        elif needed and self.results[needed].outcome != "pass":
            self._record(check, "skipped", f"Not run: it depends on {needed}, which did not pass.")
        else:
            self._attempt(check)
            disturbed = check.id in _CAN_DISTURB and self.results[check.id].outcome != "pass"
            if disturbed and not self._given_up:
                self._recover(check)

    def tidy_up(self) -> None:
        """Remove the fixture from a memory that will outlive the scratch folder."""
        if self._may_write and not self._storage.place:
            with suppress(ServerError):
                self._driver.call("delete_entities", {"entityNames": _names()})

    def _attempt(self, check: PublishedCheck) -> None:
        judge: Callable[[PublishedCheck], Verdict] = getattr(self, "_" + check.id.replace("-", "_"))
        try:
            passed, observed = judge(check)
            self._record(check, "pass" if passed else "fail", observed)
        except ForeignMemoryError as error:
            self._given_up = str(error)
            self._record(check, "skipped", f"Not run: {error}")
        except (UntestableError, RefusedError) as error:
            self._record(check, "skipped", f"Not tested: {error}")
        except ServerError as error:
            self._running = None
            self._record(check, "error", str(error))
            if check.id == "initialize":
                self._given_up = "the server did not start."

    def _record(self, check: PublishedCheck, outcome: str, observed: str) -> None:
        notes = [] if outcome == "skipped" else self._notes
        self.results[check.id] = Checked(check.id, outcome, "\n".join([observed, *notes]))

    def _started(self) -> tuple[Sandboxed, Driver]:
        if not self._running:
            server = self._box.start()
            self._running = server, Driver(server)
        return self._running

    @property
    def _server(self) -> Sandboxed:
        return self._started()[0]

    @property
    def _driver(self) -> Driver:
        return self._started()[1]

    @property
    def _storage(self) -> storage.Storage:
        return self._box.storage(_names()[0])

    def _stop(self) -> None:
        if self._running:
            self._server.close()
        self._running = None

    def _call(self, check: PublishedCheck) -> tuple[Json, str]:
        fitted = self._driver.fitted(check.tool, check.arguments)
        if fitted != [(check.tool, check.arguments)]:
            calls = "; ".join(f"{tool} {to_json(arguments)}" for tool, arguments in fitted)
            self._notes.append(f"The call was fitted to the server's schema: {calls}")
        reply = self._driver.call(check.tool, check.arguments)
        return reply, replies.transcript(reply)

    def _memory(self) -> _Shown:
        """Join what read_graph and a look-up by name show, as either may be missing or capped."""
        entities: list[Json] = []
        listed: list[Json] | None = None
        with suppress(UntestableError, RefusedError):
            entities, listed, _ = self._driver.read("read_graph")
        found, linked, _ = self._driver.fetch(_names(), whole=True)
        # A listing may give only names, so it counts for doubles and for what else it has.
        names = [entity["name"] for entity in entities]
        doubled = {name for name in names if names.count(name) > 1}
        entities = [e for e in entities if e["name"] in doubled or e["name"] not in found]
        entities += [e for name, e in found.items() if name not in doubled]
        relations = {to_json(r): r for r in [*(listed or []), *(linked or [])]}
        # A listing that leaves an entity out is capped, and may leave its relations out too.
        shown = relations or (listed is not None and found.keys() <= {*names})
        return _Shown(_ordered(entities), _ordered(list(relations.values())) if shown else None)

    def _listing(self, check: PublishedCheck) -> tuple[_Shown, str]:
        """Judge a check whose call is read_graph, which not every server has."""
        if self._driver.has(check.tool):
            observed = self._call(check)[1]
            return self._memory(), observed
        memory = self._memory()
        found = to_json(memory._asdict())
        return memory, f"The server has no {check.tool}. A look-up by name gave: {found}"

    def _creation(self, check: PublishedCheck, kind: str, sent: list[Json]) -> Verdict:
        reply, observed = self._call(check)
        if replies.failed(reply):
            return False, observed
        echoed = replies.has_exactly(reply, **{kind: sent})
        try:
            memory = self._memory()
            stored = memory.entities if kind == "entities" else memory.shown_relations()
        except (UntestableError, RefusedError):
            if echoed:
                return True, observed
            raise
        if stored != _ordered(sent):
            self._notes.append(f"Afterwards the server showed these {kind}: {to_json(stored)}")
        elif not echoed:
            self._notes.append(_OTHER_SHAPE)
        return stored == _ordered(sent), observed

    # One method for each check, named after its id.

    def _initialize(self, check: PublishedCheck) -> Verdict:
        protocol, info = (self._server.info.get(k) for k in ("protocolVersion", "serverInfo"))
        self.protocol = protocol if protocol == STATELESS else self.protocol
        identified = isinstance(info, dict) and bool(info.get("name")) and "version" in info
        observed = f"JSON-RPC result: protocolVersion={protocol}; serverInfo={to_json(info)}."
        return bool(protocol) and identified, observed

    def _tools_list(self, check: PublishedCheck) -> Verdict:
        reply = self._server.request("tools/list", {})
        if "error" in reply:
            return False, replies.transcript(reply)
        names = [str(tool.get("name")) for tool in replies.objects(reply["result"].get("tools"))]
        observed = f"JSON-RPC result: {len(names)} tools; names={', '.join(names)}."
        return set(published.tool_names()) <= set(names), observed

    def _create_entities(self, check: PublishedCheck) -> Verdict:
        self._driver.fitted(check.tool, check.arguments)  # a missing tool is the better reason
        require_empty(self._server)
        self._may_write = True
        return self._creation(check, "entities", published.entities())

    def _create_relation(self, check: PublishedCheck) -> Verdict:
        return self._creation(check, "relations", published.relations())

    def _duplicate_entity(self, check: PublishedCheck) -> Verdict:
        # A silent merge shows only in the memory, not in the reply.
        before = self._memory().entities
        observed = self._call(check)[1]
        after = self._memory().entities
        if after != before:
            self._notes.append(f"Afterwards the server showed these entities: {to_json(after)}")
        return after == before, observed

    def _missing_relation_target(self, check: PublishedCheck) -> Verdict:
        before = self._memory().shown_relations()
        reply, observed = self._call(check)
        untouched = self._memory().relations == before
        if untouched and not replies.declined(reply):
            self._notes.append("The call did not fail, though no tool shows the relation.")
        elif not untouched and not replies.records(reply, "relations"):
            self._notes.append("The relation was stored.")
        elif untouched and not replies.is_flagged(reply):
            self._notes.append("The refusal is in the reply's text, and not marked as an error.")
        return replies.declined(reply) and untouched, observed

    def _search_observation(self, check: PublishedCheck) -> Verdict:
        reply, observed = self._call(check)
        if replies.failed(reply):
            return False, observed
        hits = [entity["name"] for entity in self._driver.answer(reply, check.tool).entities]
        return hits == _names()[:1], observed

    def _plaintext_storage(self, check: PublishedCheck) -> Verdict:
        kept = self._storage
        if not kept.uses_file or kept.form in (*storage.DATABASES, storage.FOLDER):
            raise UntestableError(f"{kept} This check is for a text file at that path.")
        body = self._box.path.read_bytes().decode("utf-8", "replace")
        texts = [text for e in published.entities() for text in (e["name"], *e["observations"])]
        return all(text in body for text in texts), f"Observed: {to_json({'body': body})}"

    def _restart_persistence(self, check: PublishedCheck) -> Verdict:
        before = self._memory()
        self._stop()
        if self.results["plaintext-storage"].outcome != "pass":
            # A server may write its file after a delay, or only when it stops.
            self._attempt(published.checks()["plaintext-storage"])
        try:
            after, observed = self._listing(check)
        except RefusedError as error:
            return False, str(error)
        if after == before and not after.relations:
            raise UntestableError("The entities were kept, but no relation could be shown.")
        return after == before, observed

    def _delete_entity(self, check: PublishedCheck) -> Verdict:
        with suppress(UntestableError, RefusedError):
            self._related = bool(self._memory().relations)
        reply, observed = self._call(check)
        with suppress(UntestableError, RefusedError):
            if self._driver.fetch(check.arguments["entityNames"]).entities:
                self._notes.append("Afterwards the server still showed the entity.")
                return False, observed
        return not replies.failed(reply), observed

    def _deletion_cascade(self, check: PublishedCheck) -> Verdict:
        memory, observed = self._listing(check)
        if memory.entities != published.entities()[:1] or memory.relations:
            return False, observed
        if not self._related:
            raise UntestableError("The entity is gone, but no relation to it could be shown.")
        # A server may only hide a relation while one of its ends is missing.
        self._driver.call("create_entities", {"entities": published.entities()[1:]})
        returned = self._memory().relations
        self._driver.call("delete_entities", published.checks()["delete-entity"].arguments)
        if returned:
            self._notes.append("The relation came back when the entity was created again.")
        return not returned, observed

    # Restore the fixture, trying the gentlest way first, so that one failure does not cascade.

    def _recover(self, check: PublishedCheck) -> None:
        relations = [] if check.id == "create-entities" else published.relations()
        if not self._may_write:
            self._given_up = "the fixture could not be created."
            return
        remedies: dict[str, Callable[[], None]] = {
            "": lambda: None,
            "the stored relation to the absent entity was removed": self._remove_stray,
            "the fixture was deleted and created again": lambda: self._recreate(relations),
            "the fixture was written straight to the file": lambda: self._seed(relations),
        }
        has_entities = False
        for done, remedy in remedies.items():
            try:
                with suppress(UntestableError):
                    remedy()
                memory = self._memory()
            except UntestableError:
                return  # nothing can be read back, so each later check decides for itself
            except RefusedError:
                continue
            except ServerError:
                self._running = None
                continue
            has_entities = memory.entities == _ordered(published.entities())
            if has_entities and memory.relations in (relations, None):
                if done:
                    self.remarks.append(f"After {check.id}, {done} before going on.")
                return
        self.remarks.append(f"After {check.id}, the fixture could not be restored.")
        if not has_entities:
            self._given_up = f"the fixture could not be restored after {check.id}."

    def _remove_stray(self) -> None:
        stray = published.checks()["missing-relation-target"].arguments
        self._driver.call("delete_relations", stray)

    def _recreate(self, relations: list[Json]) -> None:
        # One at a time, since a server may refuse the whole call for one absent name.
        for name in _names():
            self._driver.call("delete_entities", {"entityNames": [name]})
        self._driver.call("create_entities", {"entities": published.entities()})
        self._driver.call("create_relations", {"relations": relations})

    def _seed(self, relations: list[Json]) -> None:
        # Otherwise the planted file would pass for the server's work, or replace its database.
        if self._box.reads_jsonl(self._server.target):
            self._stop()
            lines = (bundled("data") / "fixture.jsonl").read_bytes().splitlines(keepends=True)
            self._box.path.write_bytes(b"".join(lines[: len(published.entities() + relations)]))


def _names() -> list[str]:
    """The fixture's entities, and the absent one that a server might create unasked."""
    absent = published.checks()["missing-relation-target"].arguments["relations"][0]["to"]
    return [*(entity["name"] for entity in published.entities()), absent]


def _ordered(records: list[Json]) -> list[Json]:
    return sorted(records, key=to_json)
