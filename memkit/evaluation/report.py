"""`Report`: a run of checks, held in the published record's schema."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from memkit.errors import FormatError
from memkit.evaluation import published
from memkit.evaluation.measures import Grid, Measurement, Tabulated, Tested, Verdict
from memkit.evaluation.sandbox import options_of
from memkit.files.exports import write_export
from memkit.graph.records import Json
from memkit.paths import DEFAULT_LIMITS, PathLike, as_path, read_file
from memkit.text.jsontext import to_json
from memkit.text.wording import difference, shorten
from memkit.tools.releases import PACKAGE
from memkit.view import Folded, Lines, Part, Table, View

if TYPE_CHECKING:
    import pandas as pd

SCHEMA_VERSION = 1
PUBLISHED_ID = "memory-reference-mcp"
LAUNCH = "Launch: "
MODEL_PREFIX = "memkit's model of "


class _Check(msgspec.Struct):
    id: str
    expected: str
    observed: str
    outcome: Verdict
    method: Any = ""

    def measured(self, target: str) -> Measurement:
        seen = shorten(" ".join(self.observed.split()), 300)
        notes = {"pass": self.expected, "fail": f"Expected: {self.expected} Observed: {seen}"}
        value, note = {"pass": 1.0, "fail": 0.0}.get(self.outcome), notes.get(self.outcome, seen)
        return Measurement(target, self.id, value, outcome=self.outcome, note=note)


class _Identity(msgspec.Struct):
    version: str
    target: str


class _Conclusion(msgspec.Struct, rename="camel"):
    title: str
    detail: str
    practical_advice: str = ""


class _Evaluation(msgspec.Struct):
    identity: _Identity
    checks: list[_Check]
    findings: list[_Conclusion] = []
    caveats: list[str] = []
    id: Any = PUBLISHED_ID
    environment: Any = ()


class Report(Tabulated):
    """One run of some checks, as `evaluate` and `Report.from_json` give it.

    Examples
    --------
    >>> import memkit
    >>> report = memkit.evaluate("memkit")
    >>> report.checks.outcome.unique().tolist(), report.is_model
    (['pass'], True)
    """

    def __init__(self, record: Mapping[str, Any]) -> None:
        version = record.get("schemaVersion") if isinstance(record, Mapping) else None
        if version != SCHEMA_VERSION:
            raise FormatError(
                f"The record's schemaVersion is {version!r}; this memkit reads {SCHEMA_VERSION}. "
                "Check that it is an evaluation record, or upgrade memkit."
            )
        try:
            self._evaluation = msgspec.convert(record.get("evaluation"), _Evaluation)
        except msgspec.ValidationError as error:
            raise FormatError(f"Not an evaluation record. In `evaluation`: {error}.") from None
        self._record: Json = deepcopy(dict(record))

    @classmethod
    def from_json(cls, source: PathLike) -> Report:
        """Read a report that was saved, or the published record itself.

        Parameters
        ----------
        source : path or str
            A file, or the text that `to_json` gives.

        Returns
        -------
        Report
            The report.

        Examples
        --------
        >>> import memkit
        >>> memkit.Report.from_json(memkit.evaluate("memkit").to_json()).passed
        True
        """
        is_text = isinstance(source, str) and source.lstrip().startswith("{")
        data = str(source) if is_text else read_file(as_path(source), DEFAULT_LIMITS)
        try:
            record = json.loads(data)
        except ValueError as error:
            raise FormatError(f"The evaluation record is not JSON: {error}.") from None
        return cls(record)

    def to_dict(self) -> dict[str, Any]:
        """Return the report in the published record's schema.

        Returns
        -------
        dict
            A copy, with the keys "schemaVersion" and "evaluation".

        Examples
        --------
        >>> import memkit
        >>> memkit.evaluate("memkit").to_dict()["schemaVersion"]
        1
        """
        return deepcopy(self._record)

    def to_json(self, path: PathLike | None = None) -> str:
        """Return the report as JSON text.

        Parameters
        ----------
        path : path, optional
            A file to write it to as well.

        Returns
        -------
        str
            The text.

        Examples
        --------
        >>> import memkit
        >>> _ = memkit.evaluate("memkit").to_json("report.json")
        """
        text = to_json(self._record, indent=True) + "\n"
        if path is not None:
            write_export(path, text.encode("utf-8"))
        return text

    @property
    def target(self) -> str:
        """What was tested, with its version, and any options of `memkit serve`."""
        identity = self._evaluation.identity
        name = f"{identity.target} {identity.version}".removesuffix(" unknown")
        options = options_of(self._launch) if self.is_model else ""
        return f"{name} with {options}" if options else name

    @property
    def is_model(self) -> bool:
        """Whether memkit's model of a release was tested, and not the release itself."""
        return self._evaluation.identity.target.startswith(MODEL_PREFIX)

    @property
    def passed(self) -> bool:
        """Whether every check passed. One that was skipped did not."""
        return all(check.outcome == "pass" for check in self._evaluation.checks)

    @property
    def checks(self) -> pd.DataFrame:
        """One row for each check: id, outcome, matches_record, expected, observed.

        `outcome` says whether the expectation holds, and `matches_record` whether the output is
        identical to the recorded one. Your own checks have no record to match.
        """
        from memkit.graph.tables import TEXT, from_rows

        rows = (
            (check.id, check.outcome, check.id in self._identical, check.expected, check.observed)
            for check in self._evaluation.checks
        )
        return from_rows(
            rows, id=TEXT, outcome=TEXT, matches_record=bool, expected=TEXT, observed=TEXT
        )

    @property
    def findings(self) -> list[dict[str, str]]:
        """The conclusions that the run supports, each with a title, a detail and advice."""
        return list(self.to_dict()["evaluation"].get("findings", []))

    @property
    def caveats(self) -> list[str]:
        """What the run does not show, and what had to be done between checks."""
        return list(self._evaluation.caveats)

    def __repr__(self) -> str:
        return f"<Report on {shorten(self.target, 160)}: {self._tally()}>"

    def _view(self) -> View:
        rows, details = [], []
        for check in self._evaluation.checks:
            if check.id in self._identical:
                likeness, what, lines = "identical", "", []
            elif check.id in self._recorded:
                likeness, what = "differs", "how the output differs from the record"
                lines = difference(self._recorded[check.id], check.observed, "recorded", "observed")
            else:
                likeness, what, lines = "", "the reply", check.observed.split("\n")
            rows.append((check.id, check.measured(self.target).cell(), likeness, check.expected))
            if what:
                is_open = check.outcome != "pass"
                details.append(Folded(f"{check.id}: {what}", [Lines(lines[:60])], is_open))
        findings = [
            f"{f.title}. {f.detail} {f.practical_advice}" for f in self._evaluation.findings
        ]
        table = Table(["check", "outcome", "record", "expectation"], rows, most=50)
        parts: list[Part] = [*self.caveats, table, *details, Folded("Findings", findings)]
        return View(f"{self.target}: {self._tally()}.", parts)

    def _grid(self) -> Grid:
        # The reference server goes by its release alone.
        name = self.target.replace(f"{PACKAGE} ", "").removeprefix("memkit's ")
        rows = [check.measured(name) for check in self._evaluation.checks]
        key = []
        if self._identical:
            key.append("Solid, with =: the output is identical to the record.")
        if self.is_model:
            key.append("A model is memkit acting as that release, not the release itself.")
        return Grid("Checks, by server", [Tested(name, rows, self._launch, self._identical)], key)

    def _tally(self) -> str:
        outcomes = [check.outcome for check in self._evaluation.checks]
        parts = [f"{outcomes.count('pass')} of {len(outcomes)} pass"]
        if "skipped" in outcomes:
            parts.append(f"{outcomes.count('skipped')} skipped")
        if self._recorded:
            parts.append(f"{len(self._identical)} identical to the record")
        return ", ".join(parts)

    @cached_property
    def _recorded(self) -> dict[str, str]:
        """The output that each check is compared with, if it has one."""
        known = published.checks() if self._evaluation.id == PUBLISHED_ID else {}
        recorded = {c.id: known[c.id].recorded for c in self._evaluation.checks if c.id in known}
        for check in self._evaluation.checks:
            # A rerun of another record keeps that record's output with its method.
            with suppress(ValueError, TypeError, KeyError):
                recorded[check.id] = str(json.loads(check.method)["recorded"])
        return recorded

    @cached_property
    def _identical(self) -> set[str]:
        return {c.id for c in self._evaluation.checks if c.observed == self._recorded.get(c.id)}

    @property
    def _launch(self) -> str:
        lines = map(str, self._evaluation.environment or ())
        return next((line.removeprefix(LAUNCH) for line in lines if line.startswith(LAUNCH)), "")
