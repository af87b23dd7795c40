"""`evaluate`: rerun the published checks, and write the run down in the record's schema."""

import platform
from collections import Counter
from collections.abc import Mapping
from datetime import date

from memkit.evaluation import findings, fixture
from memkit.evaluation.checks import Run
from memkit.evaluation.fixture import Check
from memkit.evaluation.report import MODEL_PREFIX, SCHEMA_VERSION, Report, model_caveat
from memkit.evaluation.sandbox import sandbox
from memkit.graph.records import Json
from memkit.live.client import DEFAULT_TIMEOUT, HANDSHAKE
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


def evaluate(
    target: TargetLike = "memkit",
    *,
    timeout: float = DEFAULT_TIMEOUT,
    env: Mapping[str, str] | None = None,
) -> Report:
    """Run the eleven checks against a real process, in a scratch folder.

    The server gets fresh home, config and temp folders and few environment variables; `env`
    adds to them.
    """
    resolved = resolve(target)
    with sandbox(resolved, timeout, env) as box:
        run = Run(box)
        for check in fixture.checks().values():
            run.perform(check)
    return Report({"schemaVersion": SCHEMA_VERSION, "evaluation": _record(resolved, run)})


def _record(target: Target, run: Run) -> Json:
    outcomes = Counter(result.outcome for result in run.results.values())
    name = PACKAGE if target.package else target.label
    model = [model_caveat(target.version)] if target.is_model else []
    return {
        "id": "memory-reference-mcp",
        "testedOn": date.today().isoformat(),
        "coverage": "local-runtime",
        "summary": f"{target.label}: " + ", ".join(f"{n} {o}" for o, n in outcomes.items()) + ".",
        "identity": {
            "version": target.version or "unknown",
            "target": MODEL_PREFIX + PACKAGE if target.is_model else name,
            "integrity": "not recorded",
        },
        "environment": [
            f"{platform.system()} {platform.machine()}; Python {platform.python_version()}.",
            f"{target.label} over stdio, on a new file, with fresh home, config and temp folders.",
        ],
        "checks": [
            {
                "id": check.id,
                "name": check.name,
                "method": to_json(_method(check)),
                "expected": check.expected,
                "observed": run.results[check.id].observed,
                "outcome": run.results[check.id].outcome,
            }
            for check in fixture.checks().values()
        ],
        "findings": list(findings.findings(run.results)),
        "caveats": [*model, *run.remarks, *findings.caveats(run.results)],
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


def _method(check: Check) -> Json:
    call = {"method": "tools/call", "params": {"name": check.tool, "arguments": check.arguments}}
    if check.id == "restart-persistence":
        return call | {"sequence": "Stop the server, start another on the same file, then call."}
    return _METHODS.get(check.id, call)
