"""What the model is reminded of: the latest messages, and the calls that they led to as those now stand."""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any
from uuid import UUID

from apps.core.concurrency.waiting import give_way
from apps.core.database.statements import execute_together, fetch_rows, get_stored_id, plan_insert
from apps.inference.conversation import WRAPPERS, Exchange, Intent, Step
from apps.inference.values.language import follow_language
from apps.sessions.calls.long_results import SMALL_BYTES, share_out, shorten_to
from apps.sessions.models import Author, Call, CallStatus, Message, Session, Turn
from apps.sessions.models.calls import KNOWLEDGE_SKILL
from apps.sessions.models.turns import QUESTION

# These keep a turn's cost flat, however long the conversation grows and however large its results were.
REMEMBERED_TURNS = 12
REMEMBERED_MESSAGES = 3 * REMEMBERED_TURNS + 2
REMEMBERED_CHARACTERS = 100_000
FROM_TEAMMATE = "(A person on the team wrote:) {text}"

HISTORY = f"""
    SELECT message.id, turn.number, turn.intents, message.author, message.text, message.attachments,
        call.command, call.arguments, call.fixed_by, call.status, call.decisions, call.error,
        call.headers, call.page, call.is_whole, call.is_write, call.result_parts, call.short_result,
        CASE WHEN call.short_result IS NULL THEN substr(call.result, 1, {REMEMBERED_CHARACTERS + 1}) END
    FROM (SELECT * FROM chat_message WHERE session_id = %s ORDER BY id DESC LIMIT {REMEMBERED_MESSAGES}) message
    LEFT JOIN chat_turn turn ON turn.id = message.turn_id
    LEFT JOIN chat_call call ON call.turn_id = turn.id AND message.position = {QUESTION} AND NOT call.is_nested
        AND call.skill <> '{KNOWLEDGE_SKILL}'
    WHERE turn.id IS NULL OR turn.id <> %s
    ORDER BY message.id, call.position
"""


def read_history(turn: Turn) -> list[Exchange]:
    """What was said outside this turn, oldest first. Without passages, which must not lead to a later write."""
    exchanges: list[Exchange] = []
    for _, group in groupby(fetch_rows(HISTORY, get_stored_id(turn.session), get_stored_id(turn)), itemgetter(0)):
        rows = list(group)
        _, number, intents, author, text, attachments, *_ = rows[0]
        steps = [_read_step(*row[6:]) for row in rows if row[6]]
        if author == Author.VISITOR:
            wanted = [Intent(**each) for each in json.loads(intents or "[]")]
            files = [part["name"] for part in json.loads(attachments)]
            exchanges.append(Exchange(text, steps, number=number or 0, intents=wanted, files=files))
        elif exchanges or author == Author.TEAMMATE:
            last = exchanges.pop() if exchanges else Exchange("...")
            text = FROM_TEAMMATE.format(text=text) if author == Author.TEAMMATE else text
            exchanges.append(replace(last, steps=[*last.steps, *steps], answer=f"{last.answer}\n\n{text}".strip()))
    return exchanges[-REMEMBERED_TURNS:]


def find_language(turn: Turn) -> str:
    return find_session_language(turn.session_id)


def find_session_language(session_id: UUID) -> str:
    """The one that the visitor last wrote in."""
    said = Message.objects.filter(session=session_id, author=Author.VISITOR).order_by("-id")
    return follow_language(reversed(list(said.values_list("text", flat=True)[:REMEMBERED_TURNS])))


def add_history(session: Session, said: Sequence[tuple[Author, str]]) -> None:
    """Stores the latest of what was said elsewhere, before this session began."""
    ids = {"workspace_id": session.workspace_id, "session_id": session.pk}
    if messages := [Message(author=author, text=text, **ids) for author, text in said[-REMEMBERED_MESSAGES:]]:
        execute_together(plan_insert(messages))


def shorten_result(call: Call) -> Any:
    """What later turns read in the place of a very long result. None for any other."""
    room_bytes = share_out(REMEMBERED_CHARACTERS, call)
    return shorten_to(room_bytes, call.turn.message, call.result) if (call.result_bytes or 0) > room_bytes else None


def to_step(call: Call) -> Step:
    outcome = call.outcome if call.is_settled else "pending"
    if outcome == "done" and call.is_write and _says_no(call.result, call.arguments):
        outcome = "failed"
    headers, page = call.headers or {}, call.read_page()
    return Step(
        call.command,
        call.open_arguments,
        outcome,
        call.result,
        call.error,
        headers,
        page,
        call.is_whole,
        is_write=call.is_write,
        is_cut=bool(call.result_parts),
    )


def _says_no(reply: Any, arguments: dict[str, Any]) -> bool:
    """Some APIs, Slack's among them, refuse a write with a 200. The flag may be inside an envelope."""
    while isinstance(reply, dict):
        if any(reply.get(flag) is False and arguments.get(flag) is not False for flag in ("ok", "success")):
            return True
        inner = (value for name, value in reply.items() if name in WRAPPERS or len(reply) == 1)
        reply = next((value for value in inner if isinstance(value, dict)), None)
    return False


def _read_step(
    command: str, arguments: str, fixed_by: str, status: str, decisions: str, error: str, *reply: Any
) -> Step:
    headers, page, is_whole, is_write, result_parts, short_result, result = reply
    if len(short_result or result or "") > SMALL_BYTES:
        give_way()
    # One that was stored before long results were shortened has only its start to give.
    is_start = len(result or "") > REMEMBERED_CHARACTERS
    call = Call(
        id=None,
        command=command,
        arguments=json.loads(arguments),
        fixed_by=json.loads(fixed_by),
        status=CallStatus(status),
        decisions=json.loads(decisions),
        result=result if is_start else json.loads(short_result or result or "null"),
        error=error,
        headers=headers and json.loads(headers),
        page=page and json.loads(page),
        is_whole=bool(is_whole),
        is_write=bool(is_write),
        result_parts=result_parts,
    )
    return replace(to_step(call), is_cut=True) if is_start or short_result else to_step(call)
