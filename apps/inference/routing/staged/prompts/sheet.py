"""The prompt in which a small model writes calls. It only grows, so the server's cache holds all but its last lines.

It has what was said and what was called, and no results: code finds the ids in those.
"""

import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property

from apps.core.names import find_free_name
from apps.inference.conversation import Choice, Exchange, Function, Step
from apps.inference.routing.arguments import visible_arguments
from apps.inference.routing.attachments import name_attachments
from apps.inference.routing.catalogue import Listing
from apps.inference.routing.round import Round
from apps.inference.routing.shortlist import shortlist
from apps.inference.routing.staged.intents import list_asked_for, list_open
from apps.inference.routing.staged.prompts.calls import read_calls, write_call, write_grammar
from apps.inference.routing.staged.prompts.menu import describe_briefly, write_menu
from apps.inference.routing.staged.prompts.results import OUTCOMES, show_result
from apps.inference.routing.staged.prompts.wishes import Wish, read_wishes
from apps.inference.routing.staged.things.records import list_stems
from apps.inference.routing.transcript import fit_conversation, size_of, system_message
from apps.inference.servers.client import stream_reply
from apps.inference.servers.protocols.messages import Message, Prompt, Reply
from apps.inference.text import neutralise
from apps.inference.values.language import detect_language
from apps.inference.values.reading import Value, find_values

# Close to the words that Hermes-style templates use. In any other form, a model that was trained on those picks badly.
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
# Offered words beside calls, a small model talks. So the ways not to call are functions too.
SMALL_TALK = Function("small_talk", "Replies when the user only greets, thanks, declines or says goodbye.", {})
OTHER = Function("other_request", "For a request that no other function serves.", {})
MENU_BYTES = 7_000
# No function is described in fewer bytes, so a large catalogue is not even tried whole.
LEAST_FUNCTION_BYTES = 40
SHORTLIST_SIZE = 8
DESCRIBED_FULLY = 2
MAX_CALL_TOKENS = 600
MAX_READINGS = 8
END_VALUES = 50
# Text that is to be passed on as it is.
QUOTING = re.compile(r"""[:"“„«]|(?<!\w)'""")
QUOTED = re.compile(r'"[^"]*"|“[^“”]*”')
# Told the time, a small model uses it for any time that it lacks.
FROM_NOW = re.compile(
    r"(?i)\b(?:right now|from now|time is it|the time\?|(?:in|dans|en) \w+ (?:h(?:ou|eu|o)r|min|stund))"
)


class Sheet:
    """What the model reads in one round, and the functions that it may call."""

    def __init__(self, round_: Round) -> None:
        self.round, self.conversation = round_, round_.conversation
        self.language = detect_language(self.conversation)
        self.functions = {n: f for n, f in round_.catalogue.functions.items() if n not in self.conversation.withheld}
        names, room_bytes = list(self.functions), min(MENU_BYTES, round_.room_bytes // 3)
        is_few = len(names) * LEAST_FUNCTION_BYTES < room_bytes
        self._menu = write_menu(list(map(self.get_listing, names)), room_bytes) if is_few else None
        if self._menu is None:
            best = shortlist(round_.catalogue, self.conversation, SHORTLIST_SIZE, round_.stages)
            names = [listing.function.name for listing in best]
        # What a message in another language asks for, once the model has said so.
        self.gloss = ""
        # How near the model came to saying that no function serves it.
        self.doubt = 0.0
        # A long message is in no other cache, and is read many times.
        self._values: dict[tuple[str, str], tuple[Value, ...]] = {}
        self.listings = list(map(self.get_listing, names))
        self.small_talk, self.other = (
            Listing(each, find_free_name(each.name, round_.catalogue.functions), frozenset())
            for each in (SMALL_TALK, OTHER)
        )

    def get_listing(self, name: str, without: Iterable[str] = ()) -> Listing:
        """Without the parameters for paging and for files, which are Callboard's job."""
        function = self.round.catalogue.functions[name]
        hidden = function.paging.union(function.files, self.conversation.fixed.get(name, ()), without)
        return self.round.catalogue.get_listing(name, hidden)

    def read(self, text: str, language: str = "") -> tuple[Value, ...]:
        """Of a pasted table, only the first and the last values, since rules compare each with the others."""
        if (key := (text, language or self.language)) not in self._values:
            found = find_values(text, now=self.conversation.now, language=key[1])
            self._values[key] = (*found[:END_VALUES], *found[END_VALUES:][-END_VALUES:])
        return self._values[key]

    def pick(self, listings: Sequence[Listing], *, most: int = 1, note: str = "") -> list[tuple[Listing, dict]]:
        """Has the model write calls. They are of these functions, also from a server that knows no grammar."""
        tokens = min(MAX_CALL_TOKENS, self.round.reply_tokens)
        exchanges = (*self.conversation.history[-1:], self.conversation.current)
        words = list_stems(" ".join([self.gloss, *(each.message for each in exchanges)]))
        # Quoting it says that there is a text.
        words |= list_stems("text") if any(QUOTING.search(each.message) for each in exchanges) else set()
        grammar, offered = write_grammar(listings, most, words), {each.alias: each for each in listings}
        prompt = Prompt(self.write(note), grammar=grammar, max_tokens=tokens, wants_odds=self.small_talk in listings)
        with closing(stream_reply(self.round.model, prompt, "choose", self.round.stages)) as pieces:
            calls, odds = _read(pieces)
        if prompt.wants_odds:
            shares = (share for place in odds for token, share in place if token == OTHER.name.partition("_")[0])
            self.round.stages[-1].details["doubt"] = self.doubt = round(max(shares, default=0), 4)
        return [(offered[call.name], call.arguments) for call in calls if call.name in offered][:most]

    def write(self, note: str = "") -> list[Message]:
        """`note` goes after the last thing said."""
        room_bytes = self.round.room_bytes - size_of([self.system])
        *earlier, last = fit_conversation(self.conversation, room_bytes, lambda each, *_: self._render(each))
        return [self.system, *earlier, _user(f"{last['content']}\n\n({note})") if note else last]

    @cached_property
    def wishes(self) -> list[Wish]:
        return read_wishes(self.round, self.language)

    @cached_property
    def system(self) -> Message:
        """The same all day, for every visitor who may use the same functions."""
        system = system_message(self.round.model, self.conversation.instructions, self.today)
        own = map(describe_briefly, (self.small_talk, self.other))
        menu = "\n".join([self._menu or "More come with the user's message.", *own])
        return system | {"content": system["content"] + TOOLS.format(menu=neutralise(menu))}

    @property
    def today(self) -> str:
        return f"Today is {self.conversation.now:%A %Y-%m-%d}."

    @property
    def clock(self) -> str:
        return f"It is {self.conversation.now:%H:%M}." if FROM_NOW.search(self.conversation.current.message) else ""

    def note_days(self, message: str) -> str:
        """Dates and times as code reads them."""
        values = (
            each
            for each in self.read(QUOTED.sub(" ", message))
            if each.kind in ("date", "time") and each.text != each.value
        )
        readings = [f"{each.text} = {each.value}" for each in values][:MAX_READINGS]
        return f"{message}\n({'; '.join(readings)})" if readings else message

    def _render(self, exchange: Exchange) -> list[Message]:
        """Plain turns alone, because small models' templates often drop calls and their results."""
        is_current = exchange is self.conversation.current
        notes = [*name_attachments(exchange.files), *(self._annotate() if is_current else ())]
        messages = [_user("\n".join([self.note_days(exchange.message), *notes]))]
        if calls := list(self._list_calls(exchange, is_current)):
            written, outcomes = ("\n".join(each) for each in zip(*calls, strict=True))
            messages += [{"role": "assistant", "content": written}, _user(outcomes)]
        answer = {"role": "assistant", "content": neutralise(exchange.answer or "...")}
        return messages if is_current else [*messages, answer]

    def _annotate(self) -> Iterator[str]:
        """The time if it may matter, and in a large catalogue the functions that may be meant."""
        if self.clock:
            yield f"({self.clock})"
        if self.gloss:
            yield f"(In English: {self.gloss})"
        if self._menu is None and (listings := self.listings):
            best = [
                write_menu([each], MENU_BYTES // 6) or describe_briefly(each) for each in listings[:DESCRIBED_FULLY]
            ]
            yield "\n".join(["\nFunctions:", *best, *map(describe_briefly, listings[DESCRIBED_FULLY:])])

    def _list_calls(self, exchange: Exchange, is_current: bool) -> Iterator[tuple[str, str]]:
        """Each call that was made or only wanted, with what the model is told of it."""
        alias_of = self.round.catalogue.alias_of
        for step in list_asked_for(exchange):
            arguments = visible_arguments(step.name, step.arguments, self.conversation)
            yield write_call(alias_of(step.name), arguments), self._tell(step)
        for intent in () if is_current else list_open(exchange.intents):
            problem = intent.problem or f"Missing {' and '.join(intent.missing)}."
            yield write_call(alias_of(intent.name), intent.arguments), f"Not run. {problem}"

    def _tell(self, step: Step) -> str:
        if self.conversation.is_for_visitor:
            return OUTCOMES[step.outcome]
        # A script's next call may need any part of a result.
        return show_result(step, self.conversation.instructions, self.conversation.now.date(), has_ids=True)


def _read(pieces: Generator[str, None, Reply]) -> tuple[list[Choice], list[list[tuple[str, float]]]]:
    text, calls = "", list[Choice]()
    # Once it has repeated a call, it goes on doing so.
    while not (calls and calls[-1] in calls[:-1]):
        try:
            calls = read_calls(text := text + next(pieces))
            calls = [Choice(c.name, {n: v for n, v in c.arguments.items() if v is not None}) for c in calls]
        except StopIteration as end:
            return calls, end.value.odds
    return calls[:-1], []


def _user(text: str) -> Message:
    return {"role": "user", "content": neutralise(text)}
