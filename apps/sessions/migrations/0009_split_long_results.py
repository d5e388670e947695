"""Moves each long result out of its call's row, which keeps its start. It carries on if it is run again."""

import json
from typing import Any

from django.db import migrations, transaction

SMALL_BYTES = 16_000
HELD_BYTES = 2**19
PART_BYTES = 2**18
KEPT_CHARACTERS = 50_000


def split_long_results(apps: Any, schema_editor: Any) -> None:
    connection = schema_editor.connection
    with connection.cursor() as cursor:
        cursor.execute("SELECT id FROM chat_call WHERE result_bytes IS NULL AND length(result) > %s", [SMALL_BYTES])
        for (call_id,) in cursor.fetchall():
            with transaction.atomic(connection.alias):
                split_result(cursor, call_id)


def split_result(cursor: Any, call_id: Any) -> None:
    cursor.execute("SELECT workspace_id, turn_id, result FROM chat_call WHERE id = %s", [call_id])
    workspace_id, turn_id, text = cursor.fetchone()
    if len(text) <= HELD_BYTES:
        cursor.execute("UPDATE chat_call SET result_bytes = %s WHERE id = %s", [len(text), call_id])
        return
    parts = [text[start : start + PART_BYTES] for start in range(0, len(text), PART_BYTES)]
    cursor.executemany(
        'INSERT INTO chat_resultpart (workspace_id, turn_id, "call", position, text) VALUES (%s, %s, %s, %s, %s)',
        [(workspace_id, turn_id, call_id, position, part) for position, part in enumerate(parts)],
    )
    cursor.execute(
        "UPDATE chat_call SET result = %s, result_bytes = %s, result_parts = %s WHERE id = %s",
        [json.dumps(text[:KEPT_CHARACTERS]), len(text), len(parts), call_id],
    )


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("chat", "0008_add_result_parts")]
    operations = [migrations.RunPython(split_long_results)]
