"""What an expression knows of the conversation. None of it is anything that a model can write."""

from collections.abc import Collection
from typing import Any

from django.utils import timezone

from apps.core.errors import Refused
from apps.sessions.calls.long_results import HELD_BYTES, load_result
from apps.sessions.models import Call, CallStatus, Channel
from apps.sessions.turns.run import Run

MAX_EARLIER_CALLS = 100


def describe_context(run: Run, earlier: Collection[str]) -> dict[str, Any]:
    """`earlier` names the commands whose calls are wanted."""
    session = run.turn.session
    # An anonymous visitor has no id, which could otherwise equal an empty field.
    visitor = {"claims": session.claims} | ({"id": session.visitor.external_id} if session.visitor else {})
    # A teammate may approve days after the turn. A check or a replay keeps to the time that was recorded.
    now = run.now if run.replay else timezone.now()
    return {"visitor": visitor, "now": now, "earlier": _list_earlier(run, earlier) if earlier else {}}


def read_whole(call: Call) -> Any:
    """Nothing is judged by a part of a reply."""
    if (call.result_bytes or 0) > HELD_BYTES:
        raise Refused("too_long", f"The reply of {call.command} is over {HELD_BYTES // 1024} KB. Filter it.")
    return load_result(call)


def _list_earlier(run: Run, commands: Collection[str]) -> dict[str, list[dict[str, Any]]]:
    """The calls that succeeded, oldest first. A background task counts those of the conversation that started it."""
    turn, session = run.turn, run.turn.session
    sessions = [session.pk, *([session.origin_id] if session.channel == Channel.TASK else [])]
    rows = Call.objects.filter(turn__session__in=sessions).exclude(turn=turn.pk)
    rows = rows.only(
        "workspace",
        "turn",
        "command",
        "arguments",
        "status",
        "lookup_for",
        "created_at",
        "result_bytes",
        "result_parts",
        "result",
    )
    # Given a status or an order, SQLite would start from every call in place of this conversation's.
    rows = rows.filter(command__in=commands, lookup_for="").order_by()
    if len(stored := list(rows[: MAX_EARLIER_CALLS + 1])) > MAX_EARLIER_CALLS:
        raise Refused("too_long", f"The conversation has over {MAX_EARLIER_CALLS} earlier calls to go through.")
    found: dict[str, list[dict[str, Any]]] = {command: [] for command in commands}
    for call in sorted([*stored, *turn.call_list], key=lambda call: call.created_at):
        if call.command in found and call.status == CallStatus.DONE and not call.lookup_for:
            found[call.command].append({"args": call.arguments, "result": read_whole(call)})
    return found
