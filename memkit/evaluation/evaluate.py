"""`evaluate`: rerun the published checks, and write the run down in the record's schema."""

import platform
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date

from memkit.evaluation import own_checks, published, responses
from memkit.evaluation.own_checks import Checks
from memkit.evaluation.published import Checked, PublishedCheck, PublishedRun
from memkit.evaluation.report import LAUNCH, MODEL_PREFIX, PUBLISHED_ID, SCHEMA_VERSION, Report
from memkit.evaluation.sandbox import Sandbox, launch_of, name_of, sandbox
from memkit.graph.records import Json
from memkit.live.client import DEFAULT_TIMEOUT, HANDSHAKE, STATELESS
from memkit.live.targets import Target, TargetLike, resolve
from memkit.text.jsontext import to_json
from memkit.tools.releases import PACKAGE

_METHODS: dict[str, Json] = {
    "initialize": {
        "method": "initialize",
        "params": HANDSHAKE,
        "then": "notifications/initialized",
    },
    "tools-list": {"method": "tools/list", "params": {}},
    "plaintext-storage": {"operation": "Read the file at MEMORY_FILE_PATH"},
}

# By check and outcome: title, severity, detail, advice.
_FINDINGS = {
    ("plaintext-storage", "pass"): (
        "The memory is plain text on disk",
        "medium",
        "The stored observations could be read straight from the file.",
        "Restrict who can read the file, back it up, and keep secrets out of it.",
    ),
    ("duplicate-entity", "pass"): (
        "Creating an existing entity changes nothing",
        "informational",
        "The observation sent with the repeated name was dropped.",
        "Use add_observations to say more about an entity that exists.",
    ),
    ("deletion-cascade", "pass"): (
        "Deleting an entity deletes its relations",
        "informational",
        "After one end was deleted, the relation was gone as well.",
        "Preview a deletion with memkit.diff before making it.",
    ),
    ("missing-relation-target", "fail"): (
        "A relation to an absent entity is not refused",
        "medium",
        "The call that linked to a name which no entity has did not fail cleanly.",
        "Create both entities first; memkit.check lists relations that lead nowhere.",
    ),
}


def evaluate(
    target: TargetLike = "memkit",
    *,
    timeout: float = DEFAULT_TIMEOUT,
    env: Mapping[str, str] | None = None,
    protocol: str | None = None,
    checks: Checks | None = None,
) -> Report:
    """PublishedRun the eleven published checks, or your own, against a real process.

    The server runs in a scratch folder, with a fresh home folder and few environment variables.

    Parameters
    ----------
    target : str or list of str
        The process to run: "memkit", "memkit@RELEASE", "npm@RELEASE", or a command such as ["node",
        "server.js"]. (Elsewhere, `server` names a release that is only modelled.)
    timeout : float
        Seconds to wait for each reply.
    env : mapping of str to str, optional
        More environment variables for the process.
    protocol : str, optional
        The version of MCP to ask for, such as "2026-07-28". By default it is 2025-03-26, or
        2026-07-28 for a server that refuses the handshake of that one.
    checks : list of dict, dict, Report or path, optional
        Your own checks, which run in order on a new memory. Each has a `tool`, and may have a
        `name`, `arguments`, `expect` (a text or part of the data that the reply holds, or a
        function of the reply), `forbid` (a text), `error` (True if the call must be refused) and
        `restart` (True to restart the server first). Or a record in the published schema, whose
        calls are rerun and judged against what it observed. A JSON file may hold either.

    Returns
    -------
    Report
        Each check's outcome, and whether its output is identical to the published one.

    Examples
    --------
    >>> import memkit
    >>> memkit.evaluate("memkit").passed
    True
    >>> empty = {"tool": "read_graph", "expect": {"entities": []}}
    >>> memkit.evaluate("memkit", checks=[empty]).passed
    True
    """
    steps = [] if checks is None else own_checks.read_checks(checks)
    resolved = resolve(target)
    with sandbox(resolved, timeout, env, protocol) as box:
        if steps and not own_checks.are_published(steps):
            done = _hidden(own_checks.perform(steps, box), box)
            return _report("own-checks", resolved, done, _findings(done, {}), [])
        run = PublishedRun(box)
        run.perform()
    done = _hidden([_written(check, run) for check in published.checks().values()], box)
    found = _findings(done, _FINDINGS)
    if steps:
        done = list(map(own_checks.held_to_record, steps, done))
    remarks = [*map(box.hide, run.remarks), *_caveats(run.results)]
    return _report(PUBLISHED_ID, resolved, done, found, remarks)


def _hidden(checks: list[Json], box: Sandbox) -> list[Json]:
    """The calls stay as the user wrote them, so that the report can be rerun."""
    return [check | {"observed": box.hide(check["observed"])} for check in checks]


def _written(check: PublishedCheck, run: PublishedRun) -> Json:
    return {
        "id": check.id,
        "name": check.name,
        "method": to_json(_method(check, run.protocol)),
        "expected": check.expected,
        "observed": run.results[check.id].observed,
        "outcome": run.results[check.id].outcome,
    }


def _report(
    id_: str, target: Target, checks: list[Json], found: list[Json], remarks: list[str]
) -> Report:
    outcomes = Counter(check["outcome"] for check in checks)
    name = PACKAGE if target.package else name_of(target)
    tally = ", ".join(f"{number} {outcome}" for outcome, number in outcomes.items())
    if target.is_model:
        model = f"The target is {MODEL_PREFIX}release {target.version}, not the release itself."
        remarks = [model, *remarks]
    evaluation = {
        "id": id_,
        "testedOn": date.today().isoformat(),
        "coverage": "local-runtime",
        "summary": f"{name_of(target)}: {tally}.",
        "identity": {
            "version": target.version or "unknown",
            "target": MODEL_PREFIX + PACKAGE if target.is_model else name,
            "integrity": "not recorded",
        },
        "environment": [
            f"{platform.system()} {platform.machine()}; Python {platform.python_version()}.",
            f"{name_of(target)} over stdio, on a new file, with fresh home, config and temp "
            "folders.",
            LAUNCH + launch_of(target),
        ],
        "checks": checks,
        "findings": found,
        "caveats": remarks,
        "notTested": [
            "Parallel writes, crashes, backups, large graphs and odd text: see memkit.probe.",
            "Network file systems, encryption and access by several users.",
        ],
        "sources": [
            {
                "label": "The reference server",
                "url": "https://github.com/modelcontextprotocol/servers",
            }
        ],
        "reportUrl": "",
    }
    return Report({"schemaVersion": SCHEMA_VERSION, "evaluation": evaluation})


def _method(check: PublishedCheck, protocol: str | None) -> Json:
    if check.id == "initialize" and protocol == STATELESS:
        return {"method": "server/discover", "params": {}}
    if check.id == "initialize" and protocol:
        return _METHODS[check.id] | {"params": HANDSHAKE | {"protocolVersion": protocol}}
    call = {"method": "tools/call", "params": {"name": check.tool, "arguments": check.arguments}}
    if check.id == "restart-persistence":
        return call | {"sequence": "Stop the server, start another on the same file, then call."}
    return _METHODS.get(check.id, call)


def _findings(checks: list[Json], known: Mapping[tuple[str, str], tuple[str, ...]]) -> list[Json]:
    """Draw the conclusions that are known for these outcomes, and name every other failure."""
    findings = []
    for check in checks:
        outcome = check["outcome"]
        if (check["id"], outcome) in known:
            title, severity, detail, advice = known[check["id"], outcome]
        elif outcome in ("fail", "error"):
            title, severity = f"{check['name']}: {outcome}", "high"
            detail, advice = f"This did not hold: {check['expected']}", "Read the observed output."
        else:
            continue
        findings.append(
            {
                "title": title,
                "basis": "observed",
                "severity": severity,
                "detail": detail,
                "practicalAdvice": advice,
            }
        )
    return findings


def _caveats(results: Mapping[str, Checked]) -> Iterator[str]:
    search = results["search-observation"]
    reply = responses.leading_json(search.observed.partition(": ")[2])
    if search.outcome == "pass" and isinstance(reply, dict):
        if responses.objects(reply.get("relations")):
            yield "The search returned a relation to an entity that it did not return."
        else:
            yield "The search left out the hit's relation, because its other end was not a hit."
    if results["restart-persistence"].outcome == "pass":
        yield "A clean restart says nothing of crashes or parallel writes; see memkit.probe."
