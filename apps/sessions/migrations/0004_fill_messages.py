"""Moves what format 1 kept on a turn into messages, and works out the states that it did not store.

It goes a batch at a time, each in a transaction of its own, and can be run again after an interruption.
"""

import json
import re
import sys
import time
from datetime import timedelta
from itertools import islice
from typing import Any

from django.db import migrations, transaction
from django.db.models import Q
from django.utils import timezone

BATCH_TURNS = 5_000
# Traces can be large, so fewer of them are held at once.
BATCH_TRACES = 100
REPORT_SECONDS = 2
EARLIER = "[Earlier turns]"
IN_BATCH = "(session_id, number) > (%s, %s) AND (session_id, number) <= (%s, %s)"
COPY_TEXTS = f"""
    INSERT INTO chat_message (workspace_id, session_id, turn_id, position, author, text, attachments, created_at)
    SELECT workspace_id, session_id, id, position, author, CASE position WHEN 0 THEN message ELSE answer END, '[]', created_at
    FROM chat_turn, (SELECT 0 AS position, 'visitor' AS author UNION ALL SELECT 1, 'bot') authors
    WHERE {IN_BATCH} AND (position = 0 OR answer <> '')
    ORDER BY session_id, number, position
    ON CONFLICT DO NOTHING
"""
# Format 1 told how a wait had ended only in these words.
DECISIONS = {
    "The visitor declined, so nothing was sent.": ("visitor", "declined"),
    "The approval came too late, so nothing was sent.": ("visitor", "expired"),
    "It was not approved, so nothing was sent.": ("visitor", "withdrawn"),
    "The team declined, so nothing was sent.": ("teammate", "declined"),
    "Nobody on the team approved it in time, so nothing was sent.": ("teammate", "expired"),
}


def move_turns(apps: Any, schema_editor: Any) -> None:
    connection = schema_editor.connection
    total, done, reported_at = apps.get_model("chat", "Turn")._base_manager.count(), 0, 0.0
    last = ("0" * 32, -1)
    while done < total:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(
                "SELECT session_id, number FROM chat_turn WHERE (session_id, number) > (%s, %s) "
                f"ORDER BY session_id, number LIMIT {BATCH_TURNS}",
                last,
            )
            if not (keys := cursor.fetchall()):
                break
            cursor.execute(COPY_TEXTS, [*last, *keys[-1]])
            later = (key for key in keys if key[1] > 1)
            while some := list(islice(later, BATCH_TRACES)):
                cut_copies(cursor, [some[0][0], some[0][1] - 1, *some[-1]])
        last, done = keys[-1], done + len(keys)
        if total > BATCH_TURNS and (done >= total or time.monotonic() - reported_at > REPORT_SECONDS):
            print(f"Moving conversations into messages: {done:,} of {total:,} turns.", file=sys.stderr, flush=True)
            reported_at = time.monotonic()


def cut_copies(cursor: Any, bounds: list[Any]) -> None:
    """A prompt held the turns before it word for word, and so kept them past their deletion."""
    cursor.execute(f"SELECT id, stages FROM chat_turn WHERE {IN_BATCH} AND number > 1", bounds)
    changes = []
    for pk, text in cursor.fetchall():
        stages = json.loads(text)
        for stage in stages:
            if prompt := stage.get("details", {}).get("prompt"):
                stage["details"]["prompt"] = refer_to_earlier(prompt)
        if (cut := json.dumps(stages, separators=(",", ":"))) != text:
            changes.append((cut, pk))
    cursor.executemany("UPDATE chat_turn SET stages = %s WHERE id = %s", changes)


def refer_to_earlier(prompt: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The turn's own part starts at the last message of the user's. A small model got the earlier ones inside that."""
    own = max((at for at, message in enumerate(prompt) if message["role"] == "user"), default=0)
    if own > 1:
        return [prompt[0], {"role": "history", "content": EARLIER}, *prompt[own:]]
    if quoted := re.match(
        r"Earlier:\n.*\nAssistant: .*?\n\n(?=Request: |Data from )", prompt[own]["content"], re.DOTALL
    ):
        prompt[own]["content"] = f"Earlier:\n{EARLIER}\n\n{prompt[own]['content'][quoted.end() :]}"
    return prompt


@transaction.atomic
def record_decisions(apps: Any, schema_editor: Any) -> None:
    calls = apps.get_model("chat", "Call")._base_manager

    def record(party: str, verdict: str, by: str = "", at: Any = None) -> list[dict[str, Any]]:
        return [{"party": party, "verdict": verdict, "by": by, "reason": "", "at": at and at.isoformat()}]

    for error, decision in DECISIONS.items():
        calls.filter(status="declined", error=error).update(decisions=record(*decision))
    events = apps.get_model("tenants", "AuditEvent")._base_manager.filter(action__in=("call.approved", "call.declined"))
    for event in events.iterator(500):
        decisions = record("teammate", event.action.removeprefix("call."), event.actor, event.created_at)
        calls.filter(pk=event.details.get("call")).update(decisions=decisions)
    # The time stayed after the wait had ended. It now says that a call is still held for someone.
    is_held = Q(status__in=("needs_confirmation", "needs_teammate")) | Q(status="sending") & ~Q(turn__status="running")
    calls.filter(expires_at__isnull=False).exclude(is_held).update(expires_at=None)
    calls.filter(status="needs_client_result").update(expires_at=timezone.now() + timedelta(hours=1))


def record_executions(apps: Any, schema_editor: Any) -> None:
    executions, turns = (apps.get_model("chat", name)._base_manager for name in ("Execution", "Turn"))
    last = 0
    while batch := list(
        executions.filter(pk__gt=last).select_related("workspace", "session__release").order_by("pk")[:50]
    ):
        for execution in batch:
            turn = (
                turns.filter(session=execution.session_id, idempotency_key="execution").only("status", "error").first()
            )
            days = execution.workspace.retention_days
            if turn:
                execution.turn, execution.step = turn, find_step(execution, turn)
                execution.status = turn.status if turn.status in ("completed", "failed") else "running"
            elif days and (timezone.now() - execution.created_at).days >= days:
                # Retention may have taken its turn, so it may have run already.
                execution.status = "failed"
        executions.bulk_update(batch, ["turn", "status", "step"])
        last = batch[-1].pk


def find_step(execution: Any, turn: Any) -> int:
    if failed := re.match(r"Step (\d+)", turn.error):
        return int(failed[1])
    release = execution.session.release
    tasks = json.loads(release.content).get("tasks", []) if release and turn.status == "completed" else []
    return next((len(task["steps"]) for task in tasks if task["name"] == execution.task), 0)


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("chat", "0003_add_messages")]
    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (move_turns, record_decisions, record_executions)
    ]
