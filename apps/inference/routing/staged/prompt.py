"""The one prompt of a conversation. It only grows, so the server's cache holds all but its last lines."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from apps.inference.conversation import Exchange, Intent, Step
from apps.inference.routing.arguments import visible_arguments
from apps.inference.routing.catalogue import Listing
from apps.inference.routing.round import Round
from apps.inference.routing.shortlist import shortlist
from apps.inference.routing.staged.calls import write_call
from apps.inference.routing.staged.lookups import was_mistaken
from apps.inference.routing.staged.menu import describe_briefly, write_menu
from apps.inference.routing.staged.results import show_result
from apps.inference.routing.transcript import CLOCK_WORDS, fit_conversation, size_of, system_message
from apps.inference.servers.protocols.messages import Message
from apps.inference.text import neutralise
from apps.inference.values.language import detect_language
from apps.inference.values.reading import find_values

RULES = "Keep each reply to a sentence or two, and state only what a function's result or these instructions say."
# Close to the words that Hermes-style templates use, since models are trained on those.
TOOLS = """

### Tools

You may call one or more functions to assist with the user query.
You are provided with function signatures within <tools></tools> XML tags:

<tools>
{menu}
</tools>

For each function call, return a json object with function name and arguments within <tool_call></tool_call> XML tags:
<tool_call>
{{"name": <function-name>, "arguments": <args-json-object>}}
</tool_call>"""
MENU_BYTES = 7_000
# No function is described in fewer bytes, so a large catalogue is not even tried whole.
LEAST_FUNCTION_BYTES = 40
SHORTLIST_SIZE = 8
DESCRIBED_FULLY = 2


class Sheet:
    """What the model reads in one round, and the functions that it may call."""

    def __init__(self, round_: Round) -> None:
        self.round, self.conversation = round_, round_.conversation
        self.language = detect_language(self.conversation)
        names = [name for name in round_.catalogue.functions if name not in self.conversation.withheld]
        room_bytes = min(MENU_BYTES, round_.room_bytes // 3)
        is_few = len(names) * LEAST_FUNCTION_BYTES < room_bytes
        self._menu = write_menu(list(map(self.get_listing, names)), room_bytes) if is_few else None
        if self._menu is None:
            best = shortlist(round_.catalogue, self.conversation, SHORTLIST_SIZE, round_.stages)
            names = [listing.function.name for listing in best]
        self.listings = {listing.alias: listing for listing in map(self.get_listing, names)}

    def get_listing(self, name: str) -> Listing:
        """Without the parameters for paging, which is Callboard's job."""
        hidden = self.round.catalogue.functions[name].paging | self.conversation.fixed.get(name, frozenset())
        return self.round.catalogue.get_listing(name, hidden)

    @property
    def has_written(self) -> bool:
        functions = self.round.catalogue.functions
        return any(functions[step.name].is_write for step in self.conversation.current.steps if step.name in functions)

    @cached_property
    def system(self) -> Message:
        """The same all day, for every visitor who may use the same functions."""
        conversation = self.conversation
        today = f"Today is {conversation.now:%A %Y-%m-%d}."
        rules = RULES if self.listings and conversation.is_for_visitor and not conversation.may_generalise else ""
        system = system_message(self.round.model, conversation.instructions, rules, today)
        if self.listings:
            system["content"] += TOOLS.format(menu=neutralise(self._menu or "They come with the user's message."))
        return system

    def write(self, *, intents: Sequence[Intent] = (), note: str = "") -> list[Message]:
        """With `intents` that this round has added. `note` goes after the last thing said."""
        current = replace(self.conversation.current, intents=[*self.conversation.current.intents, *intents])
        conversation, room_bytes = (
            replace(self.conversation, current=current),
            self.round.room_bytes - size_of([self.system]),
        )
        *earlier, last = fit_conversation(
            conversation, room_bytes, lambda each, *_: self._render(each, each is current)
        )
        return [self.system, *earlier, _user(f"{last['content']}\n\n({note})") if note else last]

    def _render(self, exchange: Exchange, is_current: bool) -> list[Message]:
        """Plain turns alone, because small models' templates often drop calls and their results."""
        messages = [_user("\n".join([exchange.message, *self._annotate(exchange.message, is_current)]))]
        for call, result in self._list_calls(exchange):
            messages += [{"role": "assistant", "content": call}, _user(result)]
        return (
            messages
            if is_current
            else [*messages, {"role": "assistant", "content": neutralise(exchange.answer or "...")}]
        )

    def _annotate(self, message: str, is_current: bool) -> Iterator[str]:
        """Dates and times as code reads them, and in a large catalogue the functions that may be meant."""
        now = self.conversation.now
        values = find_values(message, now=now, language=self.language) if self.listings else ()
        if readings := [f"{v.text} = {v.value}" for v in values if v.kind in ("date", "time") and v.text != v.value]:
            yield f"({'; '.join(readings[:8])})"
        if is_current and CLOCK_WORDS.search(message):
            yield f"(It is {now:%H:%M}.)"
        if is_current and self._menu is None and (listings := list(self.listings.values())):
            best = [
                write_menu([each], MENU_BYTES // 6) or describe_briefly(each) for each in listings[:DESCRIBED_FULLY]
            ]
            yield "\n".join(["\nFunctions:", *best, *map(describe_briefly, listings[DESCRIBED_FULLY:])])

    def _list_calls(self, exchange: Exchange) -> Iterator[tuple[str, str]]:
        """Each call that was made or only wanted, with what the model is told of it."""
        catalogue, steps = self.round.catalogue, exchange.steps
        for position in range(len(steps) + 1):
            for intent in (each for each in exchange.intents if each.after == position):
                problem = intent.problem or f"Missing {' and '.join(intent.missing)}."
                yield write_call(catalogue.alias_of(intent.name), intent.arguments), f"Not run. {problem}"
            if position < len(steps) and not _is_superseded(position, steps):
                step, arguments = (
                    steps[position],
                    visible_arguments(steps[position].name, steps[position].arguments, self.conversation),
                )
                yield write_call(catalogue.alias_of(step.name), arguments), self._show(step, exchange)

    def get_request(self, exchange: Exchange) -> str:
        """Its message, after the one before if that was left waiting for a value."""
        waiting = (each for each in self._list_before(exchange) if find_open(each.intents, each.steps))
        return " ".join(each.message for each in (*waiting, exchange))

    def _list_before(self, exchange: Exchange) -> Sequence[Exchange]:
        history = self.conversation.history
        place = next((at for at, each in enumerate(history) if each is exchange), len(history))
        return history[max(place - 1, 0) : place]

    def _show(self, step: Step, exchange: Exchange) -> str:
        function, today = self.round.catalogue.functions.get(step.name), self.conversation.now.date()
        is_write = bool(function and function.is_write)
        text = show_result(step, self.get_request(exchange), today, is_write=is_write)
        # A follow-up often reads the same record again, and reading is what a CPU is slow at.
        for before in self._list_before(exchange) if not is_write else ():
            if step in before.steps and show_result(step, before.message, today, is_write=False) == text:
                return "The same result as above."
        return text


def find_open(intents: Sequence[Intent], steps: Sequence[Step]) -> Intent | None:
    """The newest that no later call has carried out."""
    return next((each for each in reversed(intents) if all(s.name != each.name for s in steps[each.after :])), None)


def _is_superseded(position: int, steps: Sequence[Step]) -> bool:
    """Whether it is the first page of a list that was then read whole, or a look in the wrong place."""
    step, later = steps[position], steps[position + 1 :]
    is_part = any((each.name, each.arguments, each.outcome) == (step.name, step.arguments, "done") for each in later)
    return is_part or was_mistaken(step, later)


def _user(text: str) -> Message:
    return {"role": "user", "content": neutralise(text)}
