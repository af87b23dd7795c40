"""`probe`, and its report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from memkit.errors import FormatError, ServerError, UsageError
from memkit.evaluation.bench import Bench, survey
from memkit.evaluation.driver import UntestableError
from memkit.evaluation.labels import launch_of, name_of, options_of
from memkit.evaluation.privacy import Discretion
from memkit.evaluation.probes import PROBES, Measurement, unlocked_writer
from memkit.evaluation.report import TONES
from memkit.evaluation.sandbox import require_empty, sandbox
from memkit.large_inputs import with_progress
from memkit.live.client import DEFAULT_TIMEOUT
from memkit.live.targets import Target, TargetLike, resolve
from memkit.view import Badge, Result, Table, View

if TYPE_CHECKING:
    import pandas as pd

_OWN_SERVER = (
    "These results describe memkit serve, which locks and writes in its own way. They say nothing "
    "about any release: for that, probe a target such as npm@2026.8.31."
)
_NOT_TESTED = {
    "network-file-system": "Not tested: it needs a mounted share.",
    "encryption": "Not tested: it is up to the disk, not the server.",
    "several-users": "Not tested: it needs a second account.",
}


def probe(
    target: TargetLike = "memkit",
    *,
    only: Iterable[str] | None = None,
    beside: TargetLike | None = None,
    progress: bool = True,
    timeout: float = DEFAULT_TIMEOUT,
    env: Mapping[str, str] | None = None,
) -> ProbeReport:
    """Try parallel writes, crashes, backups, damage and odd text on a real process.

    Each probe runs in a scratch folder. Races need not come out the same way twice. A probe
    that does not apply to the server's way of storing, or that could not be judged, is skipped.

    Parameters
    ----------
    target : str or list of str
        The process to run: "memkit", "memkit@RELEASE", "npm@RELEASE", or a command such as ["node",
        "server.js"]. (Elsewhere, `server` names a release that is only modelled.)
    only : str or iterable of str, optional
        The probes to run, such as "two-processes". By default, all.
    beside : str or list of str, optional
        A second target, to be the other writer in the probe "unlocked-writer". By default that is a
        stand-in for an editor that saves in place.
    progress : bool
        Whether to show a progress bar.
    timeout : float
        Seconds to wait for each reply.
    env : mapping of str to str, optional
        More environment variables for the process.

    Returns
    -------
    ProbeReport
        What happened in each probe.

    Examples
    --------
    >>> import memkit
    >>> report = memkit.probe("memkit", only="file-mode", progress=False)
    >>> report.checks.summary[0]
    'Mode 0600 was 0600 after a write.'
    """
    chosen = list(PROBES if only is None else [only] if isinstance(only, str) else only)
    if unknown := [name for name in chosen if name not in PROBES]:
        raise UsageError(f"There is no probe {unknown[0]!r}. Choose from {', '.join(PROBES)}.")
    resolved = resolve(target)
    neighbour = None if beside is None else resolve(beside)
    probes = PROBES | {"unlocked-writer": partial(unlocked_writer, beside=neighbour)}
    fresh = partial(sandbox, resolved, timeout, env)
    results, caveats = {}, []
    try:
        with fresh() as box:
            found = survey(box, resolved)
    except UntestableError as error:
        results = dict.fromkeys(chosen, _skipped(error))
    else:
        caveats = [] if found.shares_jsonl else [str(found.storage)]
        if neighbour and "unlocked-writer" in chosen:
            with fresh() as box:
                require_empty(box.start(neighbour))
                if not box.reads_jsonl(neighbour):
                    reason = f"{name_of(neighbour)} does not read JSONL at MEMORY_FILE_PATH."
                    probes["unlocked-writer"] = lambda _: _skipped(reason)
        for name in with_progress(chosen, f"Probing {_label(resolved)}", show=progress, delay=0):
            with fresh() as box:
                results[name] = _run(probes[name], Bench(box, found))
    if only is None:
        results |= {name: Measurement("skipped", why, {}) for name, why in _NOT_TESTED.items()}
    hide = Discretion([*resolved.command, *(neighbour.command if neighbour else ())], env)
    results = {name: each._replace(summary=hide(each.summary)) for name, each in results.items()}
    report = ProbeReport(resolved, results)
    report.caveats += map(hide, caveats)
    return report


def _run(measure: Callable[[Bench], Measurement], bench: Bench) -> Measurement:
    try:
        return measure(bench)
    except UntestableError as error:
        return _skipped(error)
    except (ServerError, FormatError, OSError) as error:
        return Measurement("error", str(error), {})
    finally:
        bench.tidy_up()


def _skipped(reason: object) -> Measurement:
    return Measurement("skipped", f"Not tested: {reason}", {})


def _label(target: Target) -> str:
    if target.is_model:
        return f"memkit serve {options_of(launch_of(target))}".strip()
    return name_of(target)


class ProbeReport(Result):
    """What happened in each probe, as `probe` gives it.

    Attributes
    ----------
    target : str
        The process that was probed.
    is_model : bool
        Whether that was `memkit serve`, whose results say nothing about any release.
    caveats : list of str
        What to keep in mind when reading the results.

    Examples
    --------
    >>> import memkit
    >>> report = memkit.probe("memkit", only="file-mode", progress=False)
    >>> report.passed
    True
    """

    def __init__(self, target: Target, results: dict[str, Measurement]) -> None:
        # A release's model has its replies, but none of its locking or writing, which probes test.
        self.target = _label(target)
        self.is_model = target.is_model
        self.caveats = [_OWN_SERVER] if target.is_model else []
        self._results = results
        self._launch = self.target if target.is_model else launch_of(target)

    @property
    def passed(self) -> bool:
        """Whether a probe passed and none failed. Skipped probes count for neither."""
        return {result.outcome for result in self._results.values()} - {"skipped"} == {"pass"}

    @property
    def checks(self) -> pd.DataFrame:
        """One row a probe: id, outcome (pass, fail, error or skipped), summary, figures."""
        from memkit.graph.tables import TEXT, from_rows

        rows = (list(check.values()) for check in self.to_dict()["checks"])
        return from_rows(rows, id=TEXT, outcome=TEXT, summary=TEXT, figures=object)

    def to_dict(self) -> dict[str, Any]:
        """Return the report as plain data.

        Returns
        -------
        dict
            With the keys "target", "caveats" and "checks".

        Examples
        --------
        >>> import memkit
        >>> report = memkit.probe("memkit", only="file-mode", progress=False)
        >>> report.to_dict()["checks"][0]["outcome"]
        'pass'
        """
        checks = [
            {"id": name, **result._asdict(), "figures": dict(result.figures)}
            for name, result in self._results.items()
        ]
        return {"target": self.target, "caveats": list(self.caveats), "checks": checks}

    def __repr__(self) -> str:
        return f"<ProbeReport on {self.target}: {tally(self)}>"

    def _view(self) -> View:
        rows = [
            (name, Badge(result.outcome, TONES[result.outcome]), result.summary)
            for name, result in self._results.items()
        ]
        table = Table(["probe", "outcome", "what happened"], rows, most=None)
        return View(f"Probes of {self.target}: {tally(self)}.", [*self.caveats, table])


def launch_probed(report: ProbeReport) -> str:
    return report._launch


def tally(report: ProbeReport) -> str:
    outcomes = Counter(result.outcome for result in report._results.values())
    return ", ".join(f"{number} {outcome}" for outcome, number in outcomes.items())
