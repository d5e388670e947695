"""A check run as the API and the command line give it."""

from datetime import datetime
from typing import Any
from uuid import UUID
from xml.etree import ElementTree

import msgspec

from apps.checks.models import CheckResult, CheckRun, Status
from apps.checks.specs import ExpectedTurn


class ResultView(msgspec.Struct):
    name: str
    status: Status
    problems: list[str]
    expected: tuple[ExpectedTurn, ...]
    actual: list[dict[str, Any]]
    session: UUID | None
    ms: int
    plays: int
    passes: int


class RunSummary(msgspec.Struct):
    id: int
    version: str
    sha256: str
    status: Status
    error: str
    counts: dict[str, int]
    started_by: str
    created_at: datetime


class RunView(RunSummary):
    results: list[ResultView]


def present_result(result: CheckResult) -> ResultView:
    outcome = (Status(result.status), result.problems, result.read_spec().turns, result.actual)
    return ResultView(result.name, *outcome, result.session_id, result.ms, result.plays, result.passes)


def present_run(run: CheckRun) -> RunView:
    summary = {name: getattr(run, name) for name in RunSummary.__struct_fields__}
    return RunView(**summary, results=[present_result(result) for result in run.results.all()])


def write_result(result: ResultView) -> str:
    rate = f"{result.passes} of {result.plays} passed, " if result.plays > 1 else ""
    head = f"{Status(result.status).label}: {result.name} ({rate}{result.ms / 1000:.1f} s)"
    return "\n    ".join(map(_printable, [head, *result.problems]))


def write_junit(run: RunView, agent: str) -> bytes:
    statuses = [result.status for result in run.results]
    counts = {"tests": len(statuses), "failures": statuses.count(Status.FAILED), "errors": statuses.count(Status.ERROR)}
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", {key: str(n) for key, n in counts.items()}, name=agent)
    for result in run.results:
        case = ElementTree.SubElement(suite, "testcase", name=result.name, classname=agent, time=str(result.ms / 1000))
        if result.status != Status.PASSED:
            problems = [_printable(problem) for problem in result.problems or [run.error]]
            tag = "failure" if result.status == Status.FAILED else "error"
            ElementTree.SubElement(case, tag, message=problems[0]).text = "\n".join(problems)
    ElementTree.indent(suites)
    return ElementTree.tostring(suites, "utf-8", xml_declaration=True)


def _printable(text: str) -> str:
    """A model's words can hold characters that XML forbids and terminals obey."""
    return "".join(character if character.isprintable() else " " for character in text)
