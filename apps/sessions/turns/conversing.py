"""What the bot does in a turn."""

from collections.abc import Iterator
from dataclasses import asdict

from django.conf import settings

from apps.inference.answers.phrases import list_wordings
from apps.inference.conversation import Exchange, Intent
from apps.inference.routing.people import WANTS_PERSON
from apps.sessions.calls.planning import plan_call
from apps.sessions.calls.sending import send_ready
from apps.sessions.handoffs.offering import ask_for_person, is_tap_for_person, offer_person, say_handing_off
from apps.sessions.tasks.guiding import Guide
from apps.sessions.turns.choices import find_choices
from apps.sessions.turns.consulting import ask_with_knowledge, judge_answer, search_help_pages
from apps.sessions.turns.echoes import keep_echo, list_steps
from apps.sessions.turns.events import CallChanged, Event, add_text
from apps.sessions.turns.history import read_history
from apps.sessions.turns.run import Run
from apps.sessions.turns.states import find_pause


def converse(run: Run) -> Iterator[Event]:
    """An open task hears the message first. If it is not for the task, the model answers, and the task then goes on.

    It returns early when a call has to wait. Once that wait has ended, it is run again from the top.
    """
    turn = run.turn
    guide = Guide(run) if run.access.runtime.conversation_tasks else None
    if not (turn.is_asked or (guide and guide.has_turn)):
        # A teammate's command, which the visitor has approved or declined.
        yield from send_ready(run)
        return
    if turn.is_asked and not turn.rounds and is_tap_for_person(run):
        yield from ask_for_person(run)
    else:
        if guide and not (guide.has_turn or turn.rounds):
            yield from guide.hear()
        if not (guide and guide.has_turn):
            yield from _follow_model(run, guide)
        if guide and not turn.handoff_reason:
            yield from guide.go_on()
    if turn.handoff_reason:
        yield from say_handing_off(run)


def _follow_model(run: Run, guide: Guide | None) -> Iterator[Event]:
    """Asks the model, makes the calls that it chose, and asks again until it answers or starts a task."""
    turn, runtime, calls = run.turn, run.access.runtime, run.turn.call_list
    history = read_history(turn)
    while True:
        yield from send_ready(run)
        if turn.handoff_reason or find_pause(turn):
            return

        # The model picks commands and fills their arguments, or writes the answer.
        current = Exchange(
            turn.message,
            list_steps(turn),
            intents=[Intent(**each) for each in turn.intents],
            files=[part.name for part in turn.files],
        )
        choices, may_call = [], turn.rounds < settings.MAX_ROUNDS
        for item in ask_with_knowledge(run, current, history, may_call):
            if isinstance(item, str):
                # A task is about to ask again, so it is no time for a goodbye.
                if not (guide and guide.is_asking and item in list_wordings("welcome")):
                    yield add_text(turn, item)
            elif isinstance(item, Intent):
                turn.intents.append(asdict(item))
            elif may_call:
                choices.append(item)
        if not choices:
            turn.choices = find_choices(run)
            judge_answer(turn)
            yield from offer_person(run, history)
            return
        if WANTS_PERSON in choices:
            yield from ask_for_person(run)
            return
        turn.rounds += 1
        if guide and (task := next((choice for choice in choices if choice.name in guide.tasks), None)):
            guide.start(task.name, task.arguments)
            return
        keep_echo(turn, choices)
        for choice in choices:
            known = len(calls)
            if choice.name in runtime.offers:
                # Binds the fixed arguments, validates, asks the rules, and holds a write for approval.
                plan_call(run, choice.name, choice.arguments, by="model", is_whole=choice.is_whole)
            else:
                search_help_pages(run, choice, history)
            yield from map(CallChanged, calls[known:])
