"""What the bot does in a turn."""

from collections.abc import Iterator
from dataclasses import asdict

from django.conf import settings

from apps.core.fields import storable
from apps.inference.conversation import Exchange, Intent
from apps.sessions.calls.planning import plan_call
from apps.sessions.calls.sending import send_calls
from apps.sessions.models import CallStatus, TurnStatus
from apps.sessions.turns.events import CallChanged, Event, Text
from apps.sessions.turns.history import read_history, to_step
from apps.sessions.turns.run import Run
from apps.sessions.turns.states import find_pause


def converse(run: Run) -> Iterator[Event]:
    """Asks the model, makes the calls that it chose, and asks again until it answers.

    It returns early when a call has to wait. Once that wait has ended, it is run again from the top.
    """
    turn, runtime, calls = run.turn, run.access.runtime, run.turn.call_list
    history = read_history(turn)
    while True:
        # While a write waits for the visitor, so do the reads beside it, so that a round's calls keep their order.
        if find_pause(turn) == TurnStatus.NEEDS_CONFIRMATION:
            return
        ready, known = [call for call in calls if call.status == CallStatus.READY], len(calls)
        if ready:
            send_calls(run, ready)
            yield from map(CallChanged, ready + calls[known:])
        if find_pause(turn):
            return

        # The model picks commands and fills their arguments, or writes the answer.
        current = Exchange(
            turn.message,
            [to_step(call) for call in turn.chosen_calls],
            intents=[Intent(**each) for each in turn.intents],
        )
        known, may_call = len(calls), turn.rounds < settings.MAX_ROUNDS
        for item in run.ask_model(runtime.catalogue, runtime.instructions, current, history=history, may_call=may_call):
            if isinstance(item, str):
                turn.answer += (text := storable(item))
                yield Text(text, len(turn.answer))
            elif isinstance(item, Intent):
                turn.intents.append(asdict(item))
            elif may_call:
                # Binds the fixed arguments, validates, and holds a write for approval.
                yield CallChanged(plan_call(run, item.name, item.arguments, is_whole=item.is_whole))
        if len(calls) == known:
            return
        turn.rounds += 1
