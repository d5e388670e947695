"""Calls that a script or a task makes, where nobody can approve a write or run a client's function."""

import time
from typing import Any

from apps.core.errors import Refused
from apps.sessions.calls.planning import Chooser, plan_call
from apps.sessions.calls.sending import send_calls
from apps.sessions.calls.states import give_up
from apps.sessions.models import Call, CallStatus
from apps.sessions.turns.run import Run

# One budget for all the scripts, or the task, of a turn.
MAX_NESTED_CALLS = 40
MAX_NESTED_DEPTH = 5
MAX_NESTED_SECONDS = 600


def call_unattended(
    run: Run, name: str, arguments: dict[str, Any], *, by: Chooser = "script", is_whole: bool = False
) -> Call:
    nested = [call for call in run.turn.call_list if call.is_nested and not call.lookup_for]
    depth = sum(call.status == CallStatus.SENDING for call in nested)
    is_late = time.monotonic() - run.started > MAX_NESTED_SECONDS
    if len(nested) >= MAX_NESTED_CALLS or depth >= MAX_NESTED_DEPTH or is_late:
        limits = f"{MAX_NESTED_CALLS} calls, {MAX_NESTED_DEPTH} levels and {MAX_NESTED_SECONDS} seconds"
        raise Refused("budget_spent", f"Scripts and tasks are limited to {limits} a turn.")
    if name not in run.access.runtime.offers:
        raise Refused("unknown_command", f"The agent has no command named {name}.")
    call = plan_call(run, name, arguments, by=by, is_whole=is_whole, is_nested=True)
    if call.status == CallStatus.READY:
        send_calls(run, [call])
    give_up(call, reason="Only read-only and pre-approved commands run unattended.")
    return call
