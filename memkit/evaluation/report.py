"""The report of an evaluation, held in the published record's schema."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import msgspec

from memkit.errors import FormatError
from memkit.evaluation import published
from memkit.evaluation.sandbox import options_of
from memkit.files.exports import write_export
from memkit.graph.records import Json
from memkit.paths import DEFAULT_LIMITS, PathLike, as_path, read_file
from memkit.text.jsontext import to_json
from memkit.text.wording import difference, shorten
from memkit.tools.releases import PACKAGE
from memkit.view import Badge, Folded, Lines, Part, Result, Table, View

if TYPE_CHECKING:
    import pandas as pd

SCHEMA_VERSION = 1
PUBLISHED_ID = "memory-reference-mcp"
LAUNCH = "Launch: "
MODEL_PREFIX = "memkit's model of "
TONES = {"pass": "good", "fail": "bad", "error": "bad", "skipped": "plain"}


def model_caveat(version: str | None) -> str:
    return f"The target is {MODEL_PREFIX}release {version}, not the release itself."


class _Check(msgspec.Struct):
    id: str
    expected: str
    observed: str
    outcome: Literal["pass", "fail", "error", "skipped"]
    method: Any = ""


class _Identity(msgspec.Struct):
    version: str
    target: str


class _Finding(msgspec.Struct, rename="camel"):
    title: str
    detail: str
    practical_advice: str = ""


class _Evaluation(msgspec.Struct):
    identity: _Identity
    checks: list[_Check]
    findings: list[_Finding] = []
    caveats: list[str] = []
    id: Any = PUBLISHED_ID
    environment: Any = ()


class Report(Result):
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
        options = options_of(launch_in(self)) if self.is_model else ""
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

        return from_rows(
            rows_of(self), id=TEXT, outcome=TEXT, matches_record=bool, expected=TEXT, observed=TEXT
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
        return f"<Report on {shorten(self.target, 160)}: {score(self)}>"

    def _view(self) -> View:
        recorded, likeness = recorded_in(self), likeness_of(self)
        rows, mismatches = [], []
        for id_, outcome, is_same, expected, observed in rows_of(self):
            rows.append((id_, Badge(outcome, TONES[outcome]), likeness[id_], expected))
            what, lines = "the reply", observed.split("\n")
            if id_ in recorded:
                what = "how the output differs from the record"
                lines = difference(recorded[id_], observed, "recorded", "observed")
            if not is_same:
                mismatches.append(Folded(f"{id_}: {what}", [Lines(lines[:60])], outcome != "pass"))
        findings = [
            f"{f.title}. {f.detail} {f.practical_advice}" for f in self._evaluation.findings
        ]
        table = Table(["check", "outcome", "record", "expectation"], rows, most=50)
        parts: list[Part] = [*self.caveats, table, *mismatches, Folded("Findings", findings)]
        return View(f"{self.target}: {score(self)}.", parts)


class CheckRow(NamedTuple):
    """One row of `Report.checks`."""

    id: str
    outcome: str
    matches_record: bool
    expected: str
    observed: str


def rows_of(report: Report) -> list[CheckRow]:
    recorded = recorded_in(report)
    return [
        CheckRow(c.id, c.outcome, c.observed == recorded.get(c.id), c.expected, c.observed)
        for c in report._evaluation.checks
    ]


def score(report: Report) -> str:
    rows = rows_of(report)
    passes = sum(row.outcome == "pass" for row in rows)
    identical = sum(row.matches_record for row in rows)
    skipped = sum(row.outcome == "skipped" for row in rows)
    tally = f"{passes} of {len(rows)} pass" + (f", {skipped} skipped" if skipped else "")
    return f"{tally}, {identical} identical to the record" if recorded_in(report) else tally


def recorded_in(report: Report) -> dict[str, str]:
    """Give the output that each check is compared with, if it has one."""
    known = published.checks() if report._evaluation.id == PUBLISHED_ID else {}
    recorded = {c.id: known[c.id].recorded for c in report._evaluation.checks if c.id in known}
    for check in report._evaluation.checks:
        # A rerun of another record keeps that record's output with its method.
        with suppress(ValueError, TypeError, KeyError):
            recorded[check.id] = str(json.loads(check.method)["recorded"])
    return recorded


def likeness_of(report: Report) -> dict[str, str]:
    """Say in a word how each check's output compares with the record."""
    recorded = recorded_in(report)
    return {
        row.id: "identical" if row.matches_record else "differs" if row.id in recorded else ""
        for row in rows_of(report)
    }


def launch_in(report: Report) -> str:
    lines = map(str, report._evaluation.environment or ())
    return next((line.removeprefix(LAUNCH) for line in lines if line.startswith(LAUNCH)), "")


def short_name(report: Report) -> str:
    """Name the target for a figure, where the reference server goes by its release alone."""
    return report.target.replace(f"{PACKAGE} ", "").removeprefix("memkit's ")
