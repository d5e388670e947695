"""Holds the writes that the model has picked against what the visitor has asked to have done."""

import re
from dataclasses import replace

from apps.inference.routing.catalogue import Listing
from apps.inference.routing.staged import verbs
from apps.inference.routing.staged.arguments.ids import list_named_ids
from apps.inference.routing.staged.goals import Goal, Picker
from apps.inference.routing.staged.intents import list_waiting
from apps.inference.routing.staged.profile import PROFILE
from apps.inference.routing.staged.prompts.wishes import (
    SUPPOSES,
    may_only_ask,
)
from apps.inference.routing.staged.things.kinds import find_kind, find_subject, list_topics
from apps.inference.routing.staged.things.records import is_identifier, is_label, list_stems

IDENTIFIES = re.compile(r"(?i)\b(?:(?:my|account) e-?mail(?: address)?(?: is|:)|i.?m|i am|this is|under) (\S+@\S+)")
CORRECTS = re.compile(r"(?i)\b(?:instead|i meant|make (?:that|it)|actually,? it.?s)\b")


def match_requests(picker: Picker, picked: list[Goal]) -> list[Goal]:
    """Each write with the request that is most like it, and a write for each request that is left."""
    requests, writes = picker.requests, list[Goal]()
    # The model makes up a wish for a bare "sorry, typo".
    if corrected := [goal for goal in picked if goal.listing in picker.list_corrected()]:
        return corrected[:1]
    if shared := _share_out(picker, picked):
        return shared
    left = list(requests)
    for goal in picked:
        words = list_stems(f"{goal.listing.function.name} {goal.written}")
        goal = replace(goal, request=max(left or requests, key=lambda each: len(list_stems(each) & words), default=""))
        if not (left or _is_further(picker, goal, writes)):
            continue
        left = [each for each in left if each != goal.request] if goal.request else left[1:]
        if verbs.contradicts(goal.listing.function, goal.request or picker.message):
            writes += picker.pick_write(goal.request)
        elif (remarks := _list_remarks(picker, goal)) and goal.listing not in remarks:
            writes += picker.pick(remarks, goal.request)
        elif updates := _list_corrections(picker, goal):
            writes += picker.pick(updates, goal.request)
        elif takers := _list_takers(picker, goal):
            writes += picker.pick(takers, goal.request)
        elif _only_identifies(picker, goal):
            writes += picker.pick([each for each in picker.writes if each is not goal.listing], goal.request) or [goal]
        elif namesakes := _list_namesakes(picker, goal):
            writes += picker.pick(namesakes, goal.request) or [goal]
        elif _is_asked_for(picker, goal):
            writes.append(goal)
    for request in left:
        for goal in picker.pick_write(request or picker.message):
            function, topics = goal.listing.function, list_stems(f"{request} {picker.message}") - verbs.CREATING
            ids = goal.ids.values()
            is_named = find_subject(function.name) in list_stems(request) or any(each in request for each in ids)
            is_named |= verbs.has_field_for(function, request) or verbs.is_remark(function, request)
            is_related = is_named or topics & list_topics(function) or picker.is_said(*ids)
            is_asked = bool(is_related) and verbs.does(function, str(goal.written), request)
            writes += [goal] * (is_asked and not any(_is_variant(goal, each) for each in writes))
    return writes


def _share_out(picker: Picker, picked: list[Goal]) -> list[Goal]:
    """For "two pizzas and a salad", each call gets its own words, since the model has made up their ids."""
    ids = [value for goal in picked for value in goal.ids.values()]
    is_repeated = len(picked) > 1 and len({goal.listing for goal in picked}) == 1 and len(ids) == len(picked)
    if not is_repeated or len(picker.requests) != 1 or picker.is_said(*ids) or not all(map(str.isdigit, ids)):
        return []
    parts = re.split(r",? and |, ", picker.requests[0].rstrip("."))
    is_sound = 1 < len(parts) <= len(picked) and not verbs.contradicts(picked[0].listing.function, parts[0])
    return [replace(goal, request=part) for goal, part in zip(picked, parts, strict=False)] if is_sound else []


def _list_remarks(picker: Picker, goal: Goal) -> list[Listing]:
    """The writes that add a comment, if one is asked for and the picked write has no place for it."""
    has_place = list_stems(" ".join(goal.written)) & verbs.REMARKS
    return [each for each in picker.writes if not has_place and verbs.is_remark(each.function, goal.request)]


def _list_corrections(picker: Picker, goal: Goal) -> list[Listing]:
    """The writes that change what was just made. Told "make that five", a small model makes it a second time."""
    function = goal.listing.function
    steps = (step for each in picker.sheet.conversation.history[-2:] for step in each.steps)
    made = [s for s in steps if verbs.is_creation(function) and (s.name, s.outcome) == (function.name, "done")]
    is_namesake = any(is_label(n) and s.arguments.get(n) == v for s in made for n, v in goal.written.items() if v)
    is_same = is_namesake and not verbs.asks_for_new(goal.request)
    if not (made and (is_same or CORRECTS.search(picker.message) or verbs.asks_for_change(goal.request))):
        return []
    updates = [each for each in picker.writes if verbs.is_update(each.function)]
    options = goal.listing.outline["properties"].keys()
    return [
        each
        for each in updates
        if find_subject(each.function.name) == find_subject(function.name)
        or len(options & each.outline["properties"].keys()) > 1
    ]


def _list_takers(picker: Picker, goal: Goal) -> list[Listing]:
    """The writes that set the same values on the thing that the request names, if the picked one is for another."""
    named = {kind for code, kind in list_named_ids(picker.sheet).items() if kind and code in goal.request}
    values = {name for name in goal.written if not is_identifier(name)}

    def takes(listing: Listing) -> bool:
        return any(find_kind(listing, name, picker.sheet.functions) in named for name in listing.outline["properties"])

    if not (named and values) or takes(goal.listing):
        return []
    return [each for each in picker.writes if takes(each) and values <= each.outline["properties"].keys()]


def _only_identifies(picker: Picker, goal: Goal) -> bool:
    """Whether all that it would set is the email address by which the visitor says who they are."""
    values = [str(value) for name, value in goal.written.items() if not is_identifier(name) and value]
    given = IDENTIFIES.search(picker.message) if verbs.is_update(goal.listing.function) else None
    return given is not None and values == [given[1].rstrip(".,")] and picker.message.count("@") == 1


def _list_namesakes(picker: Picker, goal: Goal) -> list[Listing]:
    """The writes that are named for the request's verb, if the one that was picked has nothing of it."""
    if spelt := [each for each in picker.writes if verbs.outdoes(each.function, goal.listing.function, picker.message)]:
        return [] if picker.requests[1:] and not verbs.is_named_for(spelt[0].function, goal.request) else spelt
    is_correction = verbs.is_update(goal.listing.function) and CORRECTS.search(picker.message)
    if is_correction or verbs.does(goal.listing.function, str(goal.written), goal.request):
        return []
    named = [each for each in picker.writes if verbs.is_named_for(each.function, goal.request)]
    named = named or [each for each in picker.writes if verbs.has_field_for(each.function, goal.request)]
    return named or [each for each in picker.writes if verbs.describes(each.function, goal.request)]


def _is_asked_for(picker: Picker, goal: Goal) -> bool:
    """If nothing serves a request, a small model takes the nearest write: to send a new SIM, it blocks the old."""
    function, waiting = goal.listing.function, list_waiting(picker.sheet.conversation)
    if not goal.request or function.is_task or any(each.name == function.name for _, each in waiting):
        return True
    is_named = list_stems(function.name) <= list_stems(f"{goal.request} {picker.message}")
    was_offered = any(s.name == function.name for each in picker.sheet.conversation.history[-1:] for s in each.steps)
    is_named |= (was_offered or verbs.is_update(function)) and bool(CORRECTS.search(picker.message))
    if is_named or verbs.does(function, str(goal.written), goal.request) or verbs.has_field_for(function, goal.request):
        return True
    # Its values are what the talk has just been about.
    told = " ".join([picker.message, *(each.answer for each in picker.sheet.conversation.history[-1:])]).casefold()
    values = (str(value).casefold() for name, value in goal.written.items() if not is_identifier(name))
    if sum(bool(re.search(rf"\b{re.escape(each)}\b", told)) for each in values if each) > 1:
        return True
    return picker.weigh_fit(function, goal.request) >= PROFILE.least_write_fit


def _is_further(picker: Picker, goal: Goal, writes: list[Goal]) -> bool:
    """Whether the message asks for a write that has no wish to itself. Wishes get run together, or lost."""
    if writes:
        is_named = list_stems(goal.listing.function.name) <= list_stems(picker.message) | {
            find_subject(goal.listing.function.name)
        }
        return not any(_is_variant(goal, each) for each in writes) and (goal.listing is writes[0].listing or is_named)
    if picker.sheet.wishes and picker.sheet.language == "en" and not may_only_ask(picker.message):
        return True
    told = " ".join(wish.text for wish in picker.sheet.wishes).casefold()
    ids = list(filter(picker.is_said, goal.ids.values()))
    is_lost = told and any(value.casefold() not in told for value in ids) and picker.has_parts
    return bool(is_lost) and not SUPPOSES.search(f"{picker.message} {told}")


def _is_variant(goal: Goal, other: Goal) -> bool:
    """Whether it is the same write to the same things, with some other value."""
    return goal.listing is other.listing and bool(goal.ids) and goal.ids == other.ids
