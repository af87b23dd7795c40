"""The eleven checks, run in order against one sandboxed server."""

from collections.abc import Callable
from typing import NamedTuple

from memkit.errors import ServerError
from memkit.evaluation import published, replies
from memkit.evaluation.published import Check
from memkit.evaluation.sandbox import ForeignMemoryError, Sandbox, require_empty
from memkit.graph.records import Json
from memkit.live.client import STATELESS, Connection
from memkit.paths import bundled, read_if_present
from memkit.text.jsontext import to_json


class Result(NamedTuple):
    id: str
    outcome: str
    observed: str


Verdict = tuple[bool, str]

# After one of these fails, the memory may not be what the later checks assume.
_CAN_DISTURB = {
    "create-entities",
    "create-relation",
    "duplicate-entity",
    "missing-relation-target",
    "restart-persistence",
}
# These mean nothing unless another check passed.
_NEEDS = {"missing-relation-target": "create-relation", "deletion-cascade": "delete-entity"}


class Run:
    """One run of the checks. `remarks` says what had to be done between checks."""

    def __init__(self, box: Sandbox) -> None:
        self.results: dict[str, Result] = {}
        self.remarks: list[str] = []
        #: The version of MCP that was asked for, if not the usual one.
        self.protocol = box.protocol
        self._box = box
        self._running: Connection | None = None
        self._given_up: str | None = None

    def perform(self, check: Check) -> None:
        needed = _NEEDS.get(check.id)
        if self._given_up:
            self._record(check, "skipped", f"Not run: {self._given_up}")
        elif needed and self.results[needed].outcome != "pass":
            self._record(check, "skipped", f"Not run: it depends on {needed}, which did not pass.")
        else:
            self._attempt(check)
            if check.id in _CAN_DISTURB and self.results[check.id].outcome in ("fail", "error"):
                self._recover(check)

    def _attempt(self, check: Check) -> None:
        judge: Callable[[Check], Verdict] = getattr(self, "_" + check.id.replace("-", "_"))
        try:
            passed, observed = judge(check)
            self._record(check, "pass" if passed else "fail", observed)
        except ForeignMemoryError as error:
            self._given_up = str(error)
            self._record(check, "skipped", f"Not run: {error}")
        except ServerError as error:
            self._running = None
            self._record(check, "error", str(error))
            if check.id == "initialize":
                self._given_up = "the server did not start."

    def _record(self, check: Check, outcome: str, observed: str) -> None:
        self.results[check.id] = Result(check.id, outcome, observed)

    @property
    def _server(self) -> Connection:
        self._running = self._running or self._box.start()
        return self._running

    def _stop(self) -> None:
        if self._running:
            self._running.close()
        self._running = None

    def _call(self, check: Check) -> tuple[Json, str]:
        reply = self._server.call(check.tool, check.arguments)
        return reply, replies.transcript(reply)

    def _stored(self, key: str) -> list[Json] | None:
        return replies.records(self._server.call("read_graph"), key)

    # One method for each check, named after its id.

    def _initialize(self, check: Check) -> Verdict:
        protocol, info = (self._server.info.get(k) for k in ("protocolVersion", "serverInfo"))
        self.protocol = protocol if protocol == STATELESS else self.protocol
        identified = isinstance(info, dict) and bool(info.get("name")) and "version" in info
        observed = f"JSON-RPC result: protocolVersion={protocol}; serverInfo={to_json(info)}."
        return bool(protocol) and identified, observed

    def _tools_list(self, check: Check) -> Verdict:
        reply = self._server.request("tools/list", {})
        if "error" in reply:
            return False, replies.transcript(reply)
        names = [str(tool.get("name")) for tool in replies.objects(reply["result"].get("tools"))]
        observed = f"JSON-RPC result: {len(names)} tools; names={', '.join(names)}."
        return set(published.tool_names()) <= set(names), observed

    def _create_entities(self, check: Check) -> Verdict:
        require_empty(self._server)
        reply, observed = self._call(check)
        return replies.has_exactly(reply, entities=published.entities()), observed

    def _create_relation(self, check: Check) -> Verdict:
        reply, observed = self._call(check)
        return replies.has_exactly(reply, relations=published.relations()), observed

    def _duplicate_entity(self, check: Check) -> Verdict:
        # A silent merge shows only in the memory, not in the reply.
        before = self._stored("entities")
        reply, observed = self._call(check)
        untouched = self._stored("entities") == before
        return untouched and not replies.records(reply, "entities"), observed

    def _missing_relation_target(self, check: Check) -> Verdict:
        before = self._stored("relations")
        reply, observed = self._call(check)
        return replies.failed(reply) and self._stored("relations") == before, observed

    def _search_observation(self, check: Check) -> Verdict:
        reply, observed = self._call(check)
        return replies.has_exactly(reply, entities=published.entities()[:1]), observed

    def _plaintext_storage(self, check: Check) -> Verdict:
        data = read_if_present(self._box.path)
        if data is None:
            return False, "Observed: there is no file at MEMORY_FILE_PATH."
        body = data.decode("utf-8", "replace")
        texts = [text for e in published.entities() for text in (e["name"], *e["observations"])]
        return all(text in body for text in texts), f"Observed: {to_json({'body': body})}"

    def _restart_persistence(self, check: Check) -> Verdict:
        self._stop()
        reply, observed = self._call(check)
        whole = replies.has_exactly(
            reply, entities=published.entities(), relations=published.relations()
        )
        return whole, observed

    def _delete_entity(self, check: Check) -> Verdict:
        reply, observed = self._call(check)
        return not replies.failed(reply), observed

    def _deletion_cascade(self, check: Check) -> Verdict:
        reply, observed = self._call(check)
        return replies.has_exactly(reply, entities=published.entities()[:1], relations=[]), observed

    # Restore the fixture, trying the gentlest way first, so that one failure does not cascade.

    def _recover(self, check: Check) -> None:
        relations = [] if check.id == "create-entities" else published.relations()

        def is_right() -> bool:
            reply = self._server.call("read_graph")
            return replies.has_exactly(reply, entities=published.entities(), relations=relations)

        remedies: dict[str, Callable[[], None]] = {
            "": lambda: None,
            "the stored relation to the absent entity was removed": self._remove_stray,
            "the fixture was deleted and created again": lambda: self._recreate(relations),
            "the fixture was written straight to the file": lambda: self._seed(relations),
        }
        for done, remedy in remedies.items():
            try:
                remedy()
                if is_right():
                    if done:
                        self.remarks.append(f"After {check.id}, {done} before going on.")
                    return
            except ServerError:
                self._running = None
        self.remarks.append(
            f"After {check.id}, the fixture could not be restored; later checks may fail for that."
        )

    def _remove_stray(self) -> None:
        self._server.call(
            "delete_relations", published.checks()["missing-relation-target"].arguments
        )

    def _recreate(self, relations: list[Json]) -> None:
        absent = published.checks()["missing-relation-target"].arguments["relations"][0]["to"]
        names = [entity["name"] for entity in published.entities()]
        self._server.call("delete_entities", {"entityNames": [*names, absent]})
        self._server.call("create_entities", {"entities": published.entities()})
        self._server.call("create_relations", {"relations": relations})

    def _seed(self, relations: list[Json]) -> None:
        if self.results["create-entities"].outcome == "pass" and not self._box.path.exists():
            return  # it keeps its memory elsewhere, and a planted file would pass for its work
        self._stop()
        lines = (bundled("data") / "fixture.jsonl").read_bytes().splitlines(keepends=True)
        self._box.path.write_bytes(b"".join(lines[: len(published.entities()) + len(relations)]))
