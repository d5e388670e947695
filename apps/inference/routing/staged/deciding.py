"""Decides a round's calls. The model picks, and code checks the pick and works out what is still missing."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property

from apps.core.embeddings.words import spell_out
from apps.inference.conversation import Choice, Intent, Step
from apps.inference.routing.arguments import drop_repeats
from apps.inference.routing.catalogue import Listing
from apps.inference.routing.staged.calls import OPEN, read_calls, write_grammar
from apps.inference.routing.staged.filling import Filler
from apps.inference.routing.staged.lookups import find_unknown_code, list_details, list_finders, search_for, takes_id
from apps.inference.routing.staged.profile import PROFILE
from apps.inference.routing.staged.prompt import Sheet, find_open
from apps.inference.routing.staged.questions import EARLIER, ask, read_odds
from apps.inference.routing.staged.records import list_stems
from apps.inference.servers.client import stream_reply
from apps.inference.servers.protocols.messages import Message, Prompt
from apps.inference.text import first_sentence

MAX_CALLS = 6
MAX_CALL_TOKENS = 600
MAX_PICKS = 3
MAX_ATTEMPTS = 3
MAX_USES = 3
SHORT_WORDS = 8
MAX_CLUES = 3
QUOTED_CHARACTERS = 240
PARTS = re.compile(r"[,;&\n\u3001\uff0c]|[.?!\u3002]\s*[^\W\d]|\s(?:and|or|also|both|each|y|e|et|und|en|i)\s")
DESTRUCTIVE = list_stems("delete remove destroy erase purge")
LOOK_UP = "Look it up."
UNUSED = "The user also mentioned {ids}."


@dataclass(slots=True)
class Decision:
    choices: list[Choice] = field(default_factory=list)
    intents: list[Intent] = field(default_factory=list)
    # The visitor wants something that no function does.
    is_unserved: bool = False
    # They ask something that no function answers.
    is_unanswered: bool = False
    # What a search could find a missing id by. A visitor knows their email address sooner than their customer id.
    clues: list[str] = field(default_factory=list)


class Decider:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self._round, self._conversation = sheet, sheet.round, sheet.conversation
        self._steps, self._intents = sheet.conversation.current.steps, sheet.conversation.current.intents
        uses = [step.name for step in self._steps]
        self._listings = [each for each in sheet.listings.values() if uses.count(each.function.name) < MAX_USES]
        self._reads = [each for each in self._listings if not each.function.is_write]
        self._filler = Filler(sheet)
        self._decision = Decision()
        self._wanted: dict[str, float] = {}

    def decide(self) -> Decision:
        last = self._steps[-1] if self._steps else None
        if last and last.page and last.page.has_more and not last.is_whole:
            return Decision([Choice(last.name, last.arguments, is_whole=True)])
        for call in (self._pick_next(last) if last else self._pick_first()) if self._listings else ():
            self._take(call)
        if not self._decision.choices and self._decision.intents:
            self._look_up(self._decision.intents[0])
        return self._decision

    def _pick_first(self) -> list[Choice]:
        """A small model would rather talk than call, so it is made to call, and its pick is then put to the test."""
        if self._is_chat():
            return []
        offered = self._listings
        fallback: list[Choice] = []
        for _ in range(MAX_PICKS):
            if not (offered and (calls := self._write(self._sheet.write(), offered, self._most_calls))):
                break
            listing = self._sheet.listings[calls[0].name]
            offered = [each for each in offered if each is not listing]
            # An id that the visitor named and no argument took points to another function.
            if (
                not fallback
                and self._list_unused(calls)
                and (takers := list(filter(takes_id, offered)))
                and not takes_id(listing)
            ):
                fallback, offered = calls, takers
            elif waiting := self._find_served_intent(listing):
                self._decision.intents.append(replace(waiting, after=0))
                return calls
            elif self._suits(listing, calls[0]):
                return calls
            elif not listing.function.is_write:
                break
            elif self._wanted.keys() - {listing.function.name} or self._act["action"] < PROFILE.least_action:
                offered = [each for each in offered if not each.function.is_write]
        if fallback and self._suits(self._sheet.listings[fallback[0].name], fallback[0]):
            return fallback
        self._decision.is_unserved = self._act["action"] >= PROFILE.least_action
        self._decision.is_unanswered = self._act["chat"] < PROFILE.least_chat
        return []

    def _find_served_intent(self, listing: Listing) -> Intent | None:
        """The last turn's, if this is a search for the id that it asked about."""
        intent = self._waiting
        if not (intent and (wanted := self._round.catalogue.functions.get(intent.name))) or takes_id(listing):
            return None
        reads = [each for each in self._reads if each.function is not wanted]
        is_offered = any(each.function is wanted for each in self._listings)
        return intent if is_offered and listing in list_finders(reads, intent, wanted) else None

    def _is_chat(self) -> bool:
        if re.search("[?\uff1f\u061f]", self._message) or self._filler.grounding.holds_value():
            return False
        is_asked = any(find_open(each.intents, each.steps) for each in self._conversation.history[-1:])
        least = PROFILE.least_chat if len(self._message.split()) <= SHORT_WORDS else PROFILE.least_long_chat
        return self._act["chat"] >= (PROFILE.least_chat_after_question if is_asked else least)

    def _pick_next(self, last: Step) -> list[Choice]:
        intent = find_open(self._intents, self._steps)
        if intent and intent.after < len(self._steps) and last.outcome == "done":
            attempts = sum(each.name == intent.name for each in self._intents)
            listings = [self._sheet.get_listing(intent.name)] if attempts < MAX_ATTEMPTS else []
            return self._write(self._sheet.write(), listings) if listings else []
        if len(self._steps) < MAX_USES and (unused := self._list_unused([*self._steps, *self._intents])):
            return self._write(self._sheet.write(note=UNUSED.format(ids=" and ".join(unused))), self._listings)
        if others := self._list_other_readers(self._reads):
            return self._write(self._sheet.write(), others)
        if last.outcome != "done":
            return []
        details, is_bare = ([], False) if last.is_write or len(self._steps) > 1 else list_details(last, self._reads)
        for call in details:
            if is_bare or self._rate_fit(self._sheet.listings[call.name]) >= PROFILE.least_further_fit:
                return [call]
        if self._call_odds >= PROFILE.next_call:
            return self._write(self._sheet.write(), self._listings, self._most_calls)
        writes = [each for each in self._listings if each.function.is_write]
        least = PROFILE.least_action if has_several_parts(self._message) else PROFILE.sure_action
        if not writes or self._sheet.has_written or self._act["action"] < least:
            return []
        calls, is_sure = self._write(self._sheet.write(), writes), self._act["action"] >= PROFILE.sure_action
        return [c for c in calls if is_sure or self._rate_wanted(self._sheet.listings[c.name]) >= PROFILE.sure_wanted]

    def _list_other_readers(self, reads: Sequence[Listing]) -> list[Listing]:
        """For an id that was not found, where the visitor did not say what it is the id of."""
        lost = [step for step in self._steps if find_unknown_code(step)]
        if len(lost) != 1 or list_stems(" ".join(lost[0].arguments)) & list_stems(self._message):
            return []
        if sum(find_unknown_code(lost[0]) in step.arguments.values() for step in self._steps) > 1:
            return []
        return [each for each in reads if takes_id(each) and not lost[0].arguments.keys() & each.outline["required"]]

    def _suits(self, listing: Listing, call: Choice) -> bool:
        if listing.function.is_write:
            return self._is_wanted(listing, call)
        # A read of what the visitor named, or of what the conversation is about, is worth making in any case.
        history = self._conversation.history
        earlier = [s.name for each in history for s in each.steps] + [i.name for each in history for i in each.intents]
        if listing.function.name in earlier or self._filler.grounding.names_known_id(call.arguments):
            return True
        return self._rate_fit(listing) >= PROFILE.least_fit

    def _rate_fit(self, listing: Listing) -> float:
        history = self._conversation.history
        text = f"Function: {_describe(listing)}\nRequest: {EARLIER}{self._message}"
        earlier_text = "".join(f"{each.message[:QUOTED_CHARACTERS]} " for each in history[-2:] if not history[-1].steps)
        return ask(self._round, "fit", text, earlier=earlier_text)["yes"]

    def _is_wanted(self, listing: Listing, call: Choice) -> bool:
        """Whether the visitor wants this write. Asked outright, a small model errs both ways, so more is weighed."""
        name = listing.function.name
        if any(intent.name == name for intent in self._intents) or self._answers_question(call, name):
            return True
        wanted = self._rate_wanted(listing)
        verb = list_stems((listing.function.description.split() or [spell_out(name).split()[0]])[0])
        is_named = bool(verb & list_stems(self._message))
        if verb & DESTRUCTIVE and not DESTRUCTIVE & list_stems(self._message):
            return wanted >= PROFILE.least_wanted_unnamed_removal
        if wanted >= PROFILE.sure_wanted:
            return True
        least = PROFILE.least_wanted_named if is_named else PROFILE.least_wanted
        return wanted >= least and self._act["action"] >= PROFILE.least_action

    def _answers_question(self, call: Choice, name: str) -> bool:
        """Whether the message gives a value for the write that the last turn had to ask about."""
        intent = self._waiting
        if not (intent and intent.name == name):
            return False
        values = (str(value).casefold() for key, value in call.arguments.items() if key not in intent.arguments)
        return any(value in self._message.casefold() for value in values) and "?" not in self._message

    def _rate_wanted(self, listing: Listing) -> float:
        name = listing.function.name
        if name not in self._wanted:
            text = f"Action: {_describe(listing)}\n{EARLIER}User: {self._message}"
            last = self._conversation.history[-1:]
            earlier = "".join(f"User: {each.message[:QUOTED_CHARACTERS]}\n" for each in last) + self._quote_answer()
            self._wanted[name] = ask(self._round, "wanted", text, earlier=earlier)["yes"]
        return self._wanted[name]

    def _take(self, call: Choice) -> None:
        decision, listing = self._decision, self._sheet.listings[call.name]
        is_write = listing.function.is_write
        if is_write and not self._is_wanted(listing, call):
            return
        filled = self._filler.fill(listing, call.arguments)
        if isinstance(filled, Intent):
            # A further call that lacks its values is padding, unless it is a write that the visitor asked for.
            is_first = not (decision.choices or decision.intents or self._steps)
            if is_write or is_first or any(intent.name == filled.name for intent in self._intents):
                decision.intents.append(filled)
        elif not (is_write and self._is_dealt_with(filled) and self._rate_wanted(listing) < PROFILE.least_wanted_again):
            decision.choices = drop_repeats([*decision.choices, filled], self._conversation)

    def _look_up(self, intent: Intent) -> None:
        """Before the visitor is asked for an id, or a record is changed by an amount, a read may give it."""
        reads = [each for each in self._reads if each.function.name != intent.name]
        if reader := self._filler.find_start(intent, reads):
            self._decision.choices = drop_repeats([reader], self._conversation)
            return
        if not (finders := list_finders(reads, intent, self._round.catalogue.functions[intent.name])):
            return
        search = search_for(*clue, finders) if (clue := self._filler.clues.get(intent.name)) else None
        intents = self._decision.intents
        for call in [search] if search else self._write(self._sheet.write(intents=intents, note=LOOK_UP), finders):
            listing = self._sheet.listings[call.name]
            required = listing.outline["required"]
            # What a write is to set, the record does not have yet.
            terms = {n: v for n, v in call.arguments.items() if n in required or intent.arguments.get(n) != v}
            filled = self._filler.fill(listing, terms)
            if isinstance(filled, Choice):
                # A search for nothing in particular would find somebody else's.
                is_blind = listing.outline["properties"] and not filled.arguments
                self._decision.clues = list(listing.outline["properties"])[:MAX_CLUES] if is_blind else []
                self._decision.choices = [] if is_blind else drop_repeats([filled], self._conversation)
            elif len(self._decision.intents) < MAX_ATTEMPTS - 1:
                self._decision.intents.append(filled)
                self._look_up(filled)
                if not self._decision.choices:
                    self._decision.intents.pop()

    def _write(self, messages: list[Message], listings: Sequence[Listing], most: int = 1) -> list[Choice]:
        """Only calls of these functions, also from a server that knows no grammar."""
        tokens = min(MAX_CALL_TOKENS, self._round.reply_tokens)
        prompt = Prompt(messages, grammar=write_grammar(listings, most), max_tokens=tokens)
        text = ""
        calls: list[Choice] = []
        with closing(stream_reply(self._round.model, prompt, "choose", self._round.stages)) as pieces:
            for piece in pieces:
                calls = read_calls(text := text + piece)
                # Once it has repeated a call, it goes on doing so.
                if calls and calls[-1] in calls[:-1]:
                    break
        return [call for call in calls if any(call.name == each.alias for each in listings)][:most]

    def _is_dealt_with(self, write: Choice) -> bool:
        steps = (step for exchange in self._conversation.history for step in exchange.steps if step.name == write.name)
        dealt = (step for step in steps if step.outcome not in ("failed", "expired", "dropped"))
        return any(write.arguments.items() <= step.arguments.items() for step in dealt)

    def _list_unused(self, calls: Sequence[Choice | Step | Intent]) -> list[str]:
        things = {stem for each in self._listings if takes_id(each) for stem in list_stems(each.function.name)}
        return self._filler.grounding.list_unused([call.arguments for call in calls], things)

    def _quote_answer(self) -> str:
        return "".join(f"Assistant: {each.answer[-QUOTED_CHARACTERS:]}\n" for each in self._conversation.history[-1:])

    @property
    def _waiting(self) -> Intent | None:
        """The request that the last turn had to ask about."""
        return next((find_open(each.intents[:1], each.steps) for each in self._conversation.history[-1:]), None)

    @property
    def _most_calls(self) -> int:
        return MAX_CALLS if has_several_parts(self._message) else 1

    @property
    def _message(self) -> str:
        return self._conversation.current.message[: 8 * QUOTED_CHARACTERS]

    @cached_property
    def _call_odds(self) -> float:
        odds = read_odds(self._round, "call or reply", self._sheet.write())
        return sum(share for token, share in odds if token.strip().startswith((OPEN[:5], "{")))

    @cached_property
    def _act(self) -> dict[str, float]:
        return ask(self._round, "act", f"{EARLIER}User: {self._message}", earlier=self._quote_answer())


def has_several_parts(message: str) -> bool:
    """Whether it could hold more than one request."""
    return bool(PARTS.search(message.strip())) or len(message.split()) > 2 * SHORT_WORDS


def _describe(listing: Listing) -> str:
    return f"{spell_out(listing.function.name)}. {first_sentence(listing.function.description, 200)}"
