"""Keeps a long result out of its call's row, so that whoever reads calls takes little time and memory.

The row holds it shortened, as the model is given it. The whole is stored in parts, which are only ever copied.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import IO, Any

from django.db.models import Case, F, Prefetch, QuerySet, TextField, When
from django.db.models.functions import Cast

from apps.core.concurrency.aside import run_aside
from apps.core.concurrency.spools import read_spool, spool
from apps.core.concurrency.waiting import give_way, release_connection
from apps.core.database.outages import outlast_outage
from apps.core.database.statements import execute_together, plan_insert
from apps.core.fields import write_json
from apps.core.formats.json_pieces import Later
from apps.inference.answers.fitting import shorten
from apps.inference.text import byte_size, to_json
from apps.sessions.models import Call, ResultPart
from apps.tenants.scoping import in_workspace
from apps.tools.calling.context import Room
from apps.tools.calling.results import Result

# Of JSON as it is stored. Each step that a turn takes over so much lasts a few milliseconds.
HELD_BYTES = 2**19
# Up to this, a result is held in any call, and is read along with a list of calls.
SMALL_BYTES = 16_000


def share_out(room_bytes: int, call: Call) -> int:
    """The first two calls of a turn get all of it and later ones ever less, which bounds the whole turn."""
    return max(2 * room_bytes // max(call.position + 1, 2), SMALL_BYTES)


def find_room(call: Call) -> Room:
    size = share_out(HELD_BYTES, call)
    return Room(size, partial(shorten_to, size * 3 // 4, call.turn.message))


def shorten_to(stored_bytes: int, question: str, value: Any) -> Any:
    # It is stored in ASCII, where other scripts take more room.
    return shorten(value, stored_bytes * byte_size(to_json(value)) // len(write_json(value)), question)


def hold_to_room(call: Call, result: Result) -> Result:
    """For one that did not come through `call_command`. It may wait, so call it outside a transaction."""
    room = find_room(call)
    if result.whole or len(text := write_json(result.value)) <= room.size:
        return result
    whole = spool([text.encode()])
    return replace(result, value=run_aside(call.workspace_id, _shorten_file, room, whole), whole=whole)


def store_parts(call: Call, whole: IO[bytes]) -> None:
    """Each in a statement of its own, between which others can write. The call need not be stored yet."""
    ids = {"workspace_id": call.workspace_id, "turn_id": call.turn_id, "call": call.pk}
    call.result_parts = call.result_bytes = 0
    for chunk in read_spool(whole):
        part = ResultPart(position=call.result_parts, text=chunk.decode(), **ids)
        outlast_outage(execute_together, plan_insert([part], unique=("turn", "call", "position"), update=("text",)))
        call.result_parts, call.result_bytes = call.result_parts + 1, call.result_bytes + len(chunk)


def read_result(call: Call) -> Iterator[str]:
    """The whole of a stored result, as pieces of JSON text."""
    for position in range(call.result_parts or 1):
        with in_workspace(call.workspace_id):
            if call.result_parts:
                texts = ResultPart.objects.values_list("text", flat=True)
                text = outlast_outage(texts.get, turn=call.turn_id, call=call.pk, position=position)
            else:
                results = Call.objects.values_list(Cast("result", TextField()), flat=True)
                text = outlast_outage(results.get, pk=call.pk) or "null"
        # Whoever asked for it may be slow to take it.
        release_connection()
        yield text
        give_way()


def load_result(call: Call) -> Any:
    """The whole, as a value. Not for a web process."""
    return json.loads("".join(read_result(call))) if call.result_parts else call.result


def present_result(call: Call) -> Any:
    """The whole, for `write_pieces`."""
    is_listed = hasattr(call, "small_result")
    if call.result_parts or (is_listed and (call.result_bytes or 0) > SMALL_BYTES):
        return Later(read_result(call))
    return call.small_result if is_listed else call.result  # type: ignore[attr-defined]


def list_calls(calls: QuerySet[Call]) -> Prefetch:
    """For many turns at once. Only small results come with their calls: `present_result` reads the others."""
    small = Case(When(result_bytes__gt=SMALL_BYTES, then=None), default=F("result"))
    return Prefetch("calls", calls.defer("result", "short_result").annotate(small_result=small))


def _shorten_file(room: Room, whole: IO[bytes]) -> Any:
    return room.shorten(json.load(whole))
