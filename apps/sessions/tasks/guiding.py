"""Leads a visitor through a task. Code holds the order of the steps, and the model only reads what they write."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from uuid import UUID

from msgspec.structs import replace

from apps.agents.specs import TaskSpec
from apps.core.errors import Refused
from apps.inference.answers.phrases import say
from apps.inference.asking.choosing import Question
from apps.inference.asking.options import Wording, may_correct
from apps.inference.asking.replies import Reader, list_yes_and_no
from apps.sessions.calls.planning import plan_call
from apps.sessions.calls.sending import send_ready
from apps.sessions.models import Call, CallStatus, Channel
from apps.sessions.rules.context import read_whole
from apps.sessions.tasks.outputs import NextStep
from apps.sessions.tasks.places import Place, read_places, write_places
from apps.sessions.turns.choices import MAX_CHOICES
from apps.sessions.turns.events import CallChanged, Event, add_text
from apps.sessions.turns.history import find_language
from apps.sessions.turns.run import Run
from apps.sessions.turns.states import find_pause

MAX_OPEN_TASKS = 3


class Guide:
    def __init__(self, run: Run) -> None:
        self.run, self.turn = run, run.turn
        self.tasks = run.access.runtime.conversation_tasks
        self._calls: dict[UUID, Call | None] = {}
        # A draft can change in the middle of a preview.
        places = read_places(run.turn)
        self.places = [each for each in places if each.task in self.tasks and each.step < len(self._task(each).steps)]

    @property
    def has_turn(self) -> bool:
        """Whether the turn is a task's by now, and no longer the model's."""
        return self.turn.places is not None

    @property
    def is_asking(self) -> bool:
        return bool(self.places) and self.places[-1].is_asked

    def hear(self) -> Iterator[Event]:
        """Takes the turn if the visitor's message answers the open task, or calls it off."""
        if not self.places:
            return
        place, message = self.places[-1], self.turn.message
        call = self._find_call(place.call)
        is_at_card = call is not None and call.outcome == "dropped"
        if (place.is_asked or is_at_card) and self._take_correction(place):
            is_over = False
        elif place.is_asked:
            with self._ending_on_failure():
                question = self._make_question(self._get_step(place))
            with self._reading() as reader:
                reading = reader.read_reply(question, message)
            if reading.kind == "answer":
                self._finish_step(place, reading.value)
            elif reading.kind == "unlisted":
                self._keep()
                yield from self._say(say("not_found", self._language))
            is_over = reading.kind == "stop"
        elif call and is_at_card:
            with self._reading() as reader:
                is_over = reader.wants_to_stop(call.description or call.command, message)
        else:
            return
        if is_over:
            self._close()
            yield from self._say(say("declined", self._language))
        # Or the message would count among those that the bot could do nothing with.
        self.turn.rounds += self.has_turn

    def start(self, name: str, arguments: dict[str, Any]) -> None:
        # A reply that fits no option still sounds like the task, which must not lose its answers for that.
        if self.is_asking and self.places[-1].task == name and self.places[-1].values:
            self.places[-1].input |= arguments
        else:
            others = [place for place in self.places if place.task != name]
            self.places = [*others, Place(name, self.turn.message, arguments)][-MAX_OPEN_TASKS:]
        self._keep()

    def go_on(self) -> Iterator[Event]:
        """Takes steps until one needs the visitor or the team. After a digression, that asks the question again."""
        while True:
            yield from send_ready(self.run)
            if self.turn.handoff_reason and self.places:
                self._close()
            if self.turn.handoff_reason or find_pause(self.turn) or not self.places:
                return
            with self._ending_on_failure():
                if not (yield from self._take_step(self.places[-1])):
                    return

    def _take_correction(self, place: Place) -> bool:
        """Goes back to the question whose answer the message puts right, unless a write has been made since."""
        message, steps = self.turn.message, self._task(place).steps
        if not may_correct(message, self._language):
            return False
        writes = (at for at, pk in place.calls.items() if (call := self._find_call(pk)) and call.is_write)
        asked = [at for at in range(max(writes, default=0), place.step) if steps[at].options and at in place.values]
        named = {}
        for at in [*asked, *[place.step] * place.is_asked]:
            with self._ending_on_failure():
                options = self._make_question(self._get_step(replace(place, step=at))).options
            if values := Wording(options, message, self._language).list_meant_instead():
                named[at] = values
        # One that names an option of the open question is an answer to that.
        if len(named) != 1 or place.step in named:
            return False
        [(at, values)] = named.items()
        if steps[at].many or len(values) > 1 or values[0] == place.values[at]:
            return False
        place.step = at
        place.values, place.calls = ({k: v for k, v in each.items() if k < at} for each in (place.values, place.calls))
        self._finish_step(place, values[0])
        return True

    def _take_step(self, place: Place) -> Generator[Event, None, bool]:
        """False if the task has to wait."""
        if place.call:
            return (yield from self._follow_call(place))
        step = self._get_step(place)
        if not step.is_due():
            self._move_on(place)
        elif step.spec.ask:
            return (yield from self._ask(place, step))
        elif step.spec.say:
            yield from self._say(text := step.write_text())
            self._finish_step(place, text)
        elif step.spec.prompt:
            self._finish_step(place, step.answer_prompt())
        elif step.spec.command not in self.run.access.runtime.offers:
            raise step.fail(f"The agent has no command named {step.spec.command}.")
        else:
            # What was skipped or not found is left out, so that an optional argument can come from a branch.
            arguments = {name: value for name, value in step.fill_arguments().items() if value is not None}
            call = plan_call(self.run, step.spec.command, arguments, by="task", is_whole=True)
            place.call = call.pk
            self._keep()
            yield CallChanged(call)
        return True

    def _follow_call(self, place: Place) -> Generator[Event, None, bool]:
        call = self._find_call(place.call)
        is_new = call is not None and call.turn_id == self.turn.pk
        if call and call.ok:
            is_last = self._task(place).steps[place.step].stop or place.step + 1 == len(self._task(place).steps)
            if is_last and is_new:
                yield from self._say(say("done", self._language))
            place.calls[place.step] = call.pk
            self._finish_step(place)
        elif call and not call.is_settled:
            if is_new:
                yield from self._say(say("pending", self._language))
            return False
        elif call and call.outcome == "dropped" and not is_new:
            # The visitor spoke of something else while its card was open, so it is offered again.
            place.call = None
        else:
            self._close()
            if call and is_new:
                is_refused = call.status == CallStatus.REFUSED
                yield from self._say(call.error if is_refused else say(call.outcome, self._language))
        return True

    def _ask(self, place: Place, step: NextStep) -> Generator[Event, None, bool]:
        question, name = self._make_question(step), step.spec.name
        if step.spec.options and not question.options:
            self._close()
            yield from self._say(say("not_found", self._language))
            return True
        if name in place.input and not question.options:
            self._finish_step(place, place.input[name])
            return True
        # A yes has to be given to the question itself.
        if not place.is_asked and step.spec.type != "yes_no":
            # Asked how to be found or reached, people give the address itself.
            said = dict.fromkeys([place.request, *[self.turn.message] * (question.kind == "email")])
            with self._reading() as reader:
                reading = reader.read_request(question, " ".join(said), list(place.values.values()))
            if reading.kind == "answer":
                self._finish_step(place, reading.value)
                return True
        if place.is_asked and question.options and not self.turn.answer:
            yield from self._say(say("pick_option", self._language))
        place.is_asked = True
        self._keep()
        labels = [option.label for option in question.options]
        has_buttons = len(labels) <= MAX_CHOICES and self.turn.session.channel in (Channel.WIDGET, Channel.PREVIEW)
        listed = "" if has_buttons or not step.spec.options else "\n".join(f"- {label}" for label in labels)
        self.turn.choices = labels if 0 < len(labels) <= MAX_CHOICES else None
        yield from self._say(f"{question.text}\n\n{listed}".strip())
        return False

    def _make_question(self, step: NextStep) -> Question:
        if step.spec.options:
            return Question(step.write_text(), "options", step.list_options(), step.spec.many, step.list_subjects())
        if step.spec.type == "yes_no":
            return Question(step.write_text(), "options", list_yes_and_no(self._language))
        return Question(step.write_text(), step.spec.type)

    def _finish_step(self, place: Place, value: Any = None) -> None:
        if place.step not in place.calls:
            place.values[place.step] = value
        if self._task(place).steps[place.step].stop:
            self._close()
        else:
            self._move_on(place)

    def _move_on(self, place: Place) -> None:
        place.step, place.call, place.is_asked = place.step + 1, None, False
        if place.step == len(self._task(place).steps):
            self.places.pop()
        self._keep()

    def _close(self) -> None:
        self.places.pop()
        self._keep()

    def _keep(self) -> None:
        write_places(self.turn, self.places)

    def _get_step(self, place: Place) -> NextStep:
        outputs = {index: value for index, value in place.values.items() if index < place.step}
        for index, pk in (each for each in place.calls.items() if each[0] < place.step):
            if not (call := self._find_call(pk)):
                raise Refused("step_failed", f"The result of step {index + 1} has been deleted.")
            try:
                outputs[index] = read_whole(call)
            except Refused as refusal:
                raise Refused("step_failed", f"Step {index + 1}: {refusal.message}") from None
        return NextStep(self.run, self._task(place), place.step, place.input, outputs)

    def _find_call(self, pk: UUID | None) -> Call | None:
        if pk and pk not in self._calls:
            own = next((call for call in self.turn.call_list if call.pk == pk), None)
            self._calls[pk] = own or Call.objects.filter(pk=pk).first()
        return self._calls[pk] if pk else None

    def _task(self, place: Place) -> TaskSpec:
        return self.tasks[place.task]

    def _say(self, text: str) -> Iterator[Event]:
        yield add_text(self.turn, f"\n\n{text}" if self.turn.answer else text)

    @contextmanager
    def _reading(self) -> Iterator[Reader]:
        language = self._language
        with self.run.using_model() as model:
            yield Reader(model, self.run.now, language, self.run.stages)

    @contextmanager
    def _ending_on_failure(self) -> Iterator[None]:
        """A step that cannot run would fail each later turn too. After an outage or Stop, the task goes on."""
        place = self.places[-1]
        try:
            yield
        except Refused as refusal:
            if refusal.code != "step_failed":
                raise
            self._close()
            raise Refused(refusal.code, f"The task {place.task} stopped. {refusal.message}") from None

    @cached_property
    def _language(self) -> str:
        return find_language(self.turn)
