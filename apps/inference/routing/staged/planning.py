"""Turns a message into the calls that it is after, before any of their values is checked."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from apps.inference.conversation import Intent
from apps.inference.routing.catalogue import Listing
from apps.inference.routing.staged import verbs
from apps.inference.routing.staged.arguments.ids import list_unused
from apps.inference.routing.staged.intents import list_waiting
from apps.inference.routing.staged.prompts.sheet import Sheet
from apps.inference.routing.staged.prompts.wishes import Wish, has_several_parts, is_question, read_wishes
from apps.inference.routing.staged.things.kinds import find_kind, find_subject

MAX_CALLS = 6
UNUSED = "The user also mentioned {ids}."
HOW_TO = re.compile(r"\bhow (?:do|can|to|would|should)\b", re.IGNORECASE)
ONLY = "Now only this: {wish}"


@dataclass(frozen=True, slots=True)
class Goal:
    listing: Listing
    written: dict[str, Any]
    # The part of the message that it is for, in plain English, if that was worked out.
    request: str = ""
    # No part of the message is known to ask for it, so it is not worth a lookup or a question.
    is_extra: bool = False


@dataclass(slots=True)
class Plan:
    goals: list[Goal] = field(default_factory=list)
    # The visitor wants something done that no function does.
    is_unserved: bool = False
    # They only greet, thank or decline.
    is_chat: bool = False
    # Searches that the model wrote on the way to a goal, by function.
    searches: dict[str, dict[str, Any]] = field(default_factory=dict)


class Planner:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self._message = sheet, sheet.conversation.current.message
        self._reads = [each for each in sheet.listings if not each.function.is_write]
        self._writes = [each for each in sheet.listings if each.function.is_write]
        self._has_parts = has_several_parts(self._message)

    def plan(self) -> Plan:
        sheet = self._sheet
        if not (is_question(self._message) or self._holds_value or self._wishes):
            return Plan(is_chat=True)
        if sheet.language != "en":
            sheet.gloss = " ".join(wish.text for wish in self._wishes)
        most = MAX_CALLS if self._has_parts or "," in self._message else 1
        calls = sheet.pick([*sheet.listings, sheet.small_talk, sheet.other], most=most)
        goals = [Goal(*call) for call in calls if call[0] in sheet.listings]
        if plan := self._resume(goals):
            return plan
        if not goals:
            is_chat = not self._wishes or (any(each is sheet.small_talk for each, _ in calls) and not self._holds_value)
            return Plan(is_chat=is_chat, is_unserved=not is_chat and bool(self._requests))
        is_plain = is_question(self._message) and not self._has_parts and sheet.language == "en"
        if (
            not any(goal.listing.function.is_write for goal in goals)
            and (is_plain or not self._writes)
            and sheet.language == "en"
        ):
            return Plan(self._add_unused([replace(goal, is_extra=at > 0) for at, goal in enumerate(goals)]))
        return self._weigh(goals)

    def _resume(self, goals: list[Goal]) -> Plan | None:
        """The request that the last turn asked about, if the message may be the answer."""
        history = self._sheet.conversation.history
        intent = next(
            (each for exchange, each in list_waiting(self._sheet.conversation) if exchange is history[-1]), None
        )
        if not intent or intent.name not in self._sheet.functions or is_question(self._message) or len(goals) > 1:
            return None
        listing = self._sheet.get_listing(intent.name)
        if goals and goals[0].listing is listing:
            is_given = any(
                str(v).casefold() in self._message.casefold()
                for n, v in goals[0].written.items()
                if n in intent.missing
            )
            return Plan([replace(goals[0], request=intent.request)]) if is_given else None
        if goals and self._serves(goals[0], intent, listing):
            clues = {name: value for name, value in goals[0].written.items() if name in intent.missing}
            return Plan(
                [Goal(listing, clues, intent.request)], searches={goals[0].listing.function.name: goals[0].written}
            )
        if not goals and self._wishes and len(self._message.split()) <= 4:
            return Plan([Goal(*call, intent.request) for call in self._sheet.pick([listing])])
        return None

    def _serves(self, goal: Goal, intent: Intent, listing: Listing) -> bool:
        """Whether it only reads who or what the visitor has now named."""
        function = goal.listing.function
        kinds = {find_kind(listing, name, self._sheet.functions) for name in intent.missing}
        is_named = any(
            str(value).casefold().replace("_", " ") in self._message.casefold() for value in goal.written.values()
        )
        return (
            not function.is_write
            and is_named
            and (
                find_subject(function.name) in kinds
                or (not goal.written.keys() & intent.arguments.keys() and not self._has_parts and any(kinds))
            )
        )

    def _weigh(self, goals: list[Goal]) -> Plan:
        """Holds the calls against the wishes: a write needs a request, and each wish should have a call."""
        questions = [wish.text for wish in self._wishes if not wish.is_request]
        reads = [goal for goal in goals if not goal.listing.function.is_write]
        picked = [goal for goal in goals if goal.listing.function.is_write]
        writes = self._match_requests(picked)
        if self._wishes and not (reads or writes):
            if self._requests:
                return Plan(is_unserved=True)
            # It was only asked about, so its record may hold the answer.
            reads = self._pick(self._reads)
        elif questions and writes and not reads:
            reads = self._pick(self._reads, questions[0])
        if writes and not questions:
            return Plan(writes, searches={goal.listing.function.name: goal.written for goal in reads})
        request = " ".join(questions or self._requests)
        most = 0 if picked and HOW_TO.search(self._message + request) else max(len(questions), 1)
        reads = [replace(goal, request=request, is_extra=at >= most) for at, goal in enumerate(reads)]
        return Plan(self._add_unused([*reads, *writes]), is_chat=not (self._wishes or reads))

    def _match_requests(self, picked: list[Goal]) -> list[Goal]:
        requests, writes = self._requests, list[Goal]()
        for place, goal in enumerate(picked if requests else ()):
            goal = replace(goal, request=requests[min(place, len(requests) - 1)])
            if verbs.destroys_unasked(goal.listing.function, f"{self._message} {goal.request}"):
                others = [each for each in self._writes if not verbs.destroys_unasked(each.function, goal.request)]
                writes += self._pick(others, goal.request)
            elif place < len(requests) or goal.listing is picked[0].listing or self._is_asked_for(goal):
                writes.append(goal)
        for request in requests[len(picked) :]:
            offered = [each for each in self._writes if not verbs.destroys_unasked(each.function, request)]
            writes += filter(self._is_asked_for, self._pick(offered, request))
        return writes

    def _is_asked_for(self, goal: Goal) -> bool:
        return verbs.does(goal.listing.function, str(goal.written), goal.request)

    def _add_unused(self, goals: list[Goal]) -> list[Goal]:
        """An id that no call has taken is a part of the message that was passed over."""
        unused = list_unused(self._sheet, [goal.written for goal in goals])
        calls = (
            self._sheet.pick(self._reads, note=UNUSED.format(ids=" and ".join(unused)))
            if unused and self._reads
            else []
        )
        return [
            *goals,
            *(
                Goal(*call, is_extra=True)
                for call in calls
                if list_unused(self._sheet, [call[1]]) != list_unused(self._sheet, [])
            ),
        ]

    def _pick(self, listings: list[Listing], wish: str = "") -> list[Goal]:
        calls = (
            self._sheet.pick([*listings, self._sheet.other], note=wish and ONLY.format(wish=wish)) if listings else []
        )
        return [Goal(listing, written, wish) for listing, written in calls if listing in listings]

    @cached_property
    def _wishes(self) -> list[Wish]:
        return read_wishes(self._sheet.round, self._sheet.language)

    @property
    def _requests(self) -> list[str]:
        return [wish.text for wish in self._wishes if wish.is_request]

    @cached_property
    def _holds_value(self) -> bool:
        """Whether the message has an id, an address or a figure, which no mere courtesy has."""
        values = self._sheet.read(self._message)
        return any(
            each.kind in ("code", "email", "phone", "link") or any(map(str.isdigit, each.text)) for each in values
        )
