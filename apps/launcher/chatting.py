"""A conversation in the terminal: answers on standard output, and everything else on standard error."""

import json
import sys
from contextlib import closing

from apps.core.errors import Refused
from apps.launcher.terminal import plain, say
from apps.sessions.models import Call, Session, Turn, TurnStatus
from apps.sessions.turns.accepting import accept_message, confirm_calls, give_client_result
from apps.sessions.turns.ending import end_unfinished
from apps.sessions.turns.events import CallChanged, Text
from apps.sessions.turns.loop import run_turn


def converse(session: Session) -> None:
    """Answers each line of standard input. A turn that fails does not end the conversation."""
    failures = 0
    while line := _ask("> " if sys.stdin.isatty() else ""):
        try:
            if line.strip():
                answer(session, line.strip())
        except Refused as refusal:
            say(refusal.message)
            failures += 1
    if failures:
        raise Refused("turn_failed", f"Messages left without an answer: {failures}.")


def answer(session: Session, message: str) -> None:
    turn, _ = accept_message(session=session, message=message)
    _show_turn(turn)
    while turn.is_paused:
        waiting = [call for call in turn.call_list if call.status == turn.status]
        if turn.status == TurnStatus.NEEDS_CONFIRMATION:
            confirm_calls(turn=turn, approve=_ask_approval(waiting))
        else:
            give_client_result(turn=turn, call_id=waiting[0].id, error="A terminal cannot run this function.")
        _show_turn(turn)
    if turn.status == TurnStatus.FAILED:
        raise Refused(turn.error_code, turn.error)


def _show_turn(turn: Turn) -> None:
    is_line_open = False
    with closing(run_turn(turn)) as events:
        try:
            for event in events:
                if isinstance(event, Text):
                    print(plain(event.text), end="", flush=True)
                    is_line_open = True
                    continue
                if is_line_open:
                    print(flush=True)
                    is_line_open = False
                if isinstance(event, CallChanged):
                    _show_call(event.call)
        except KeyboardInterrupt:
            turn.is_stop_requested = True
            _end_interrupted(turn)
            raise


def _show_call(call: Call) -> None:
    if call.is_settled:
        outcome = [call.method, call.url, call.status_code, f"{call.ms} ms"] if call.url else [call.command]
        say(f"  {call.get_status_display()}: {' '.join(str(part) for part in [*outcome, call.error] if part)}")
    else:
        say(f"* {_describe(call)}")


def _describe(call: Call) -> str:
    return f"{call.command} {json.dumps(call.arguments, ensure_ascii=False)}"


def _ask_approval(calls: list[Call]) -> bool:
    reply = _ask(f"Run {' and '.join(call.command for call in calls)} as shown? [y/N] ")
    if not reply:
        raise Refused("not_approved", "\nNobody approved this, so nothing was sent.")
    is_approved = reply.strip().lower() in ("y", "yes")
    if not is_approved:
        say("  Declined, so nothing was sent.")
    return is_approved


def _ask(prompt: str) -> str:
    """A line, or nothing once the input has ended."""
    say(prompt, end="")
    return sys.stdin.readline()


def _end_interrupted(turn: Turn) -> None:
    if stored := Turn.unscoped.filter(pk=turn.pk, status=TurnStatus.RUNNING).first():
        end_unfinished(stored, status=TurnStatus.FAILED, error_code="stopped", error="The answer was stopped.")
