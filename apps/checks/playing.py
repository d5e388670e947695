"""Plays one check to an agent, on the same path as a visitor's turn, with recorded replies in place of requests."""

from collections.abc import Sequence

from apps.agents.models import Agent
from apps.checks.comparing import find_problems, pair_calls
from apps.checks.models import CheckResult, Status
from apps.checks.specs import ExpectedCall
from apps.core.database.versions import DRAFT
from apps.core.errors import Refused
from apps.sessions.models import Call, Channel, TurnStatus
from apps.sessions.starting import start_session
from apps.sessions.turns.accepting import accept_message
from apps.sessions.turns.loop import finish_turn
from apps.tools.calling.results import Result


class Replayer:
    def __init__(self, expected: Sequence[ExpectedCall]) -> None:
        self.expected = expected
        self.sent: list[Call] = []

    def __call__(self, call: Call) -> Result:
        self.sent.append(call)
        for index, paired in pair_calls(self.expected, call.turn.call_list).items():
            if paired == call:
                recorded = self.expected[index]
                return Result(
                    outcome="failed" if recorded.error else "done",
                    value=recorded.reply,
                    error=recorded.error,
                    headers=recorded.headers,
                    page=recorded.page,
                )
        return Result(outcome="failed", error="The check has no recorded reply for this call.")


def play_check(result: CheckResult) -> Status:
    """Fills in the result's session, problems and actual turns. It stops at the first turn that goes wrong."""
    try:
        return _play(result)
    except Refused as refusal:
        result.problems = [refusal.message]
        return Status.FAILED


def _play(result: CheckResult) -> Status:
    check, run = result.read_spec(), result.run
    agent = Agent.objects.get(pk=run.agent_id)
    # A check judges a version's content. Otherwise a command that is off for an incident would block its own fix.
    agent.switched_off = []
    result.session = session = start_session(
        agent=agent,
        channel=Channel.CHECK,
        audience=check.audience,
        environment=DRAFT,
        release=run.release,
        metadata=check.metadata,
        time_zone=check.time_zone,
    )
    CheckResult.objects.filter(pk=result.pk).update(session=session)
    for number, expected in enumerate(check.turns, 1):
        turn, _ = accept_message(session=session, message=expected.message)
        turn.now = check.read_now()
        replayer = Replayer(expected.calls)
        finish_turn(turn, replay=replayer)
        calls = [{"command": call.command, "arguments": call.arguments} for call in turn.call_list]
        result.actual.append({"calls": calls, "answer": turn.answer})
        result.ms += turn.ms
        if turn.status != TurnStatus.COMPLETED:
            result.problems = [turn.error]
            return Status.ERROR
        if problems := find_problems(expected, turn.call_list, replayer.sent, turn.answer):
            result.problems = [f"Message {number}: {p}" for p in problems] if len(check.turns) > 1 else problems
            return Status.FAILED
    return Status.PASSED
