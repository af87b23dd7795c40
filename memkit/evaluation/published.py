"""The eleven checks of the published evaluation, and running them against one server.

Their calls and recorded outputs are in data/evaluation.json. A check fails only for what the server
does. A call is fitted to the server's spelling, its effect is read back through the server's tools,
and a check that cannot be judged so is skipped.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import msgspec

from memkit.errors import ServerError
from memkit.evaluation import responses
from memkit.evaluation.driver import Driver, RefusedError, UntestableError
from memkit.evaluation.measures import Verdict
from memkit.evaluation.sandbox import DATABASES, FOLDER, ForeignMemoryError, Sandbox, Storage
from memkit.graph.records import Json
from memkit.live.client import STATELESS, Connection
from memkit.paths import bundled
from memkit.text.jsontext import to_json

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
#: Whether a check passed, and what it observed.
_Judgement = tuple[bool, str]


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


def tool_names() -> list[str]:
    """List the nine tools that the record found. A server may have more, and so may memkit."""
    return checks()["tools-list"].recorded.rstrip(".").partition("names=")[2].split(", ")


class Checked(NamedTuple):
    outcome: Verdict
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


class PublishedRun:
    """One run of the checks, in order. Each is judged by the method that is named after its id."""

    def __init__(self, box: Sandbox) -> None:
        self.results: dict[str, Checked] = {}
        #: What had to be done between checks.
        self.remarks: list[str] = []
        #: The version of MCP that was asked for, if not the usual one.
        self.protocol = box.protocol
        self._box = box
        self._running: tuple[Connection, Driver] | None = None
        self._given_up: str | None = None
        #: What the current check has to add to the reply that it observed.
        self._notes: list[str] = []
        #: Whether the fixture's relation was seen in the memory.
        self._related = False
        #: Whether the memory is known to be a new one.
        self._may_write = False

    def perform(self) -> None:
        for check in checks().values():
            self._perform(check)
        # A memory outside the scratch folder would keep the fixture.
        if self._may_write and not self._storage.place:
            with suppress(ServerError):
                self._driver.call("delete_entities", {"entityNames": _names()})

    def _perform(self, check: PublishedCheck) -> None:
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

    def _attempt(self, check: PublishedCheck) -> None:
        judge: Callable[[PublishedCheck], _Judgement] = getattr(
            self, "_" + check.id.replace("-", "_")
        )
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

    def _record(self, check: PublishedCheck, outcome: Verdict, observed: str) -> None:
        notes = [] if outcome == "skipped" else self._notes
        self.results[check.id] = Checked(outcome, "\n".join([observed, *notes]))

    def _initialize(self, check: PublishedCheck) -> _Judgement:
        info = self._server.info
        protocol, who = info.get("protocolVersion"), info.get("serverInfo")
        if protocol == STATELESS:
            self.protocol = protocol
        is_identified = isinstance(who, dict) and bool(who.get("name")) and "version" in who
        return bool(protocol) and is_identified, responses.handshake_transcript(info)

    def _tools_list(self, check: PublishedCheck) -> _Judgement:
        reply = self._server.request("tools/list", {})
        if "error" in reply:
            return False, responses.transcript(reply)
        names = list(responses.tool_schemas(reply))
        return set(tool_names()) <= set(names), responses.tools_transcript(names)

    def _create_entities(self, check: PublishedCheck) -> _Judgement:
        self._driver.fitted(check.tool, check.arguments)  # a missing tool is the better reason
        self._box.require_empty(self._server)
        self._may_write = True
        return self._creation(check, "entities", _fixture_entities())

    def _create_relation(self, check: PublishedCheck) -> _Judgement:
        return self._creation(check, "relations", _fixture_relations())

    def _duplicate_entity(self, check: PublishedCheck) -> _Judgement:
        # A silent merge shows only in the memory, not in the reply.
        before = self._memory().entities
        observed = self._call(check)[1]
        after = self._memory().entities
        if after != before:
            self._notes.append(f"Afterwards the server showed these entities: {to_json(after)}")
        return after == before, observed

    def _missing_relation_target(self, check: PublishedCheck) -> _Judgement:
        before = self._memory().shown_relations()
        reply, observed = self._call(check)
        untouched = self._memory().relations == before
        if untouched and not responses.declined(reply):
            self._notes.append("The call did not fail, though no tool shows the relation.")
        elif not untouched and not responses.records(reply, "relations"):
            self._notes.append("The relation was stored.")
        elif untouched and not responses.is_flagged(reply):
            self._notes.append("The refusal is in the reply's text, and not marked as an error.")
        return responses.declined(reply) and untouched, observed

    def _search_observation(self, check: PublishedCheck) -> _Judgement:
        reply, observed = self._call(check)
        if responses.failed(reply):
            return False, observed
        hits = [entity["name"] for entity in self._driver.records(reply, check.tool).entities]
        return hits == _names()[:1], observed

    def _plaintext_storage(self, check: PublishedCheck) -> _Judgement:
        kept = self._storage
        if not kept.uses_file or kept.form in (*DATABASES, FOLDER):
            raise UntestableError(f"{kept} This check is for a text file at that path.")
        body = self._box.path.read_bytes().decode("utf-8", "replace")
        texts = [text for e in _fixture_entities() for text in (e["name"], *e["observations"])]
        return all(text in body for text in texts), responses.file_transcript(body)

    def _restart_persistence(self, check: PublishedCheck) -> _Judgement:
        before = self._memory()
        self._stop()
        if self.results["plaintext-storage"].outcome != "pass":
            # A server may write its file after a delay, or only when it stops.
            self._attempt(checks()["plaintext-storage"])
        try:
            after, observed = self._listing(check)
        except RefusedError as error:
            return False, str(error)
        if after == before and not after.relations:
            raise UntestableError("The entities were kept, but no relation could be shown.")
        return after == before, observed

    def _delete_entity(self, check: PublishedCheck) -> _Judgement:
        with suppress(UntestableError, RefusedError):
            self._related = bool(self._memory().relations)
        reply, observed = self._call(check)
        with suppress(UntestableError, RefusedError):
            if self._driver.fetch(check.arguments["entityNames"]).entities:
                self._notes.append("Afterwards the server still showed the entity.")
                return False, observed
        return not responses.failed(reply), observed

    def _deletion_cascade(self, check: PublishedCheck) -> _Judgement:
        memory, observed = self._listing(check)
        if memory.entities != _fixture_entities()[:1] or memory.relations:
            return False, observed
        if not self._related:
            raise UntestableError("The entity is gone, but no relation to it could be shown.")
        # A server may only hide a relation while one of its ends is missing.
        self._driver.call("create_entities", {"entities": _fixture_entities()[1:]})
        returned = self._memory().relations
        self._driver.call("delete_entities", checks()["delete-entity"].arguments)
        if returned:
            self._notes.append("The relation came back when the entity was created again.")
        return not returned, observed

    def _call(self, check: PublishedCheck) -> tuple[Json, str]:
        fitted = self._driver.fitted(check.tool, check.arguments)
        if fitted != [(check.tool, check.arguments)]:
            calls = "; ".join(f"{tool} {to_json(arguments)}" for tool, arguments in fitted)
            self._notes.append(f"The call was fitted to the server's schema: {calls}")
        reply = self._driver.call(check.tool, check.arguments)
        return reply, responses.transcript(reply)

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

    def _creation(self, check: PublishedCheck, kind: str, sent: list[Json]) -> _Judgement:
        reply, observed = self._call(check)
        if responses.failed(reply):
            return False, observed
        echoed = responses.has_exactly(reply, **{kind: sent})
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

    def _recover(self, check: PublishedCheck) -> None:
        """Restore the fixture, by the gentlest way first, so that no failure cascades."""
        relations = [] if check.id == "create-entities" else _fixture_relations()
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
            has_entities = memory.entities == _ordered(_fixture_entities())
            if has_entities and memory.relations in (relations, None):
                if done:
                    self.remarks.append(f"After {check.id}, {done} before going on.")
                return
        self.remarks.append(f"After {check.id}, the fixture could not be restored.")
        if not has_entities:
            self._given_up = f"the fixture could not be restored after {check.id}."

    def _remove_stray(self) -> None:
        stray = checks()["missing-relation-target"].arguments
        self._driver.call("delete_relations", stray)

    def _recreate(self, relations: list[Json]) -> None:
        # One at a time, since a server may refuse the whole call for one absent name.
        for name in _names():
            self._driver.call("delete_entities", {"entityNames": [name]})
        self._driver.call("create_entities", {"entities": _fixture_entities()})
        self._driver.call("create_relations", {"relations": relations})

    def _seed(self, relations: list[Json]) -> None:
        # Otherwise the planted file would pass for the server's work, or replace its database.
        if self._box.reads_jsonl():
            self._stop()
            lines = (bundled("data") / "fixture.jsonl").read_bytes().splitlines(keepends=True)
            self._box.path.write_bytes(b"".join(lines[: len(_fixture_entities() + relations)]))

    def _started(self) -> tuple[Connection, Driver]:
        if not self._running:
            server = self._box.start()
            self._running = server, Driver(server)
        return self._running

    @property
    def _server(self) -> Connection:
        return self._started()[0]

    @property
    def _driver(self) -> Driver:
        return self._started()[1]

    @property
    def _storage(self) -> Storage:
        return self._box.storage(_names()[0])

    def _stop(self) -> None:
        if self._running:
            self._server.close()
        self._running = None


def _fixture_entities() -> list[Json]:
    return list(checks()["create-entities"].arguments["entities"])


def _fixture_relations() -> list[Json]:
    return list(checks()["create-relation"].arguments["relations"])


def _names() -> list[str]:
    """The fixture's entities, and the absent one that a server might create unasked."""
    absent = checks()["missing-relation-target"].arguments["relations"][0]["to"]
    return [*(entity["name"] for entity in _fixture_entities()), absent]


def _ordered(records: list[Json]) -> list[Json]:
    return sorted(records, key=to_json)
