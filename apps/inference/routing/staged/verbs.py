"""What a function does, going by its verb, and whether a request in plain English asks for that."""

import re

from apps.core.embeddings.words import spell_out
from apps.inference.conversation import Function
from apps.inference.routing.staged.things.records import list_stems

CREATING = list_stems(
    "create add new open post make book reserve schedule buy purchase order rent hire issue send place register enrol"
)
CHANGING = list_stems("change update edit modify patch set put move switch swap extend adjust reschedule rename make")
# Which no API names a function for.
SHIFTING = list_stems("reduce shorten cut lower raise increase lengthen prolong postpone delay push bring correct fix")
ALTERING = list_stems("change update edit extend reschedule rename retitle close reopen assign reassign")
DESTROYING = list_stems("delete remove destroy erase purge")
# People have more words for it than APIs do.
DISCARDING = DESTROYING | list_stems("cancel drop clear discard bin trash rid off scrap wipe revoke unassign")
CANCELLING, KEEPING = list_stems("cancel"), list_stems("update edit extend reschedule send move swap add pay")
MAKE, MAKING = list_stems("make"), list_stems("create new")
ADDING = MAKING | list_stems("add comment")
PROSE = list_stems("body comment text message note notes description content title subject")
RENAMING = list_stems("rename retitle call title subject name heading")
REWORDING = PROSE | list_stems("rename retitle call")
REQUESTING = ALTERING | DESTROYING | list_stems("add create cancel book comment return send")
REMARKS = list_stems("comment note")
SAYING = REMARKS | list_stems("reply say write tell post mention message remark respond answer ask let inform record")
RELAYING = list_stems("ping notify email phone text contact send message callback ticket request invite")
# With their objects, since a message may also open with "Email is" or "Mark here".
CONTACTS = re.compile(r"(?i)(?:ping|notify|e-?mail|phone|text|contact) (?:me|us|him|her|them|the|my|our)\b")
TAKES_OBJECT = re.compile(r"(?!(?:use|keep|leave|with|from|for|into|then|also|both|all)\b)[a-z]{4,} (?:the|my) ")
ADDS_REMARK = re.compile(r"(?i)(?:add|leave|post|write|put) (?:\w+ ){0,2}(?:note|comment|remark)\b")
SETS = re.compile(r"(?i)(?:set|move|mark) (?:it|that|this|the|my|our)\b")


def is_update(function: Function) -> bool:
    """Whether its arguments are a record's new values, which a task's are not."""
    return function.is_write and not function.is_task and bool(_list_verbs(function) & CHANGING - MAKE)


def is_creation(function: Function) -> bool:
    return function.is_write and bool(
        _find_verb(spell_out(function.name)) & CREATING or list_stems(function.name) & MAKING
    )


def contradicts(function: Function, request: str) -> bool:
    """Told to close or assign something, a small model reaches for the function that deletes it, or makes another."""
    own, words = list_stems(function.name), list_stems(request)
    is_altering = (words & ALTERING or SETS.match(request)) and not words & ADDING
    if own & REMARKS and own & ADDING - REMARKS and not (words & SAYING or re.search('[:"“]', request)):
        return True
    if CONTACTS.match(request) and not (words & REQUESTING or _list_verbs(function) & RELAYING):
        return True
    is_ending = own & DESTROYING or (own & CANCELLING and words & KEEPING)
    return bool((is_ending and not words & DISCARDING) or (own & MAKING and is_altering))


def asks_for_change(request: str) -> bool:
    return bool(_find_verb(request) & (CHANGING - MAKE | SHIFTING))


def asks_for_new(request: str) -> bool:
    return bool(_find_verb(request) & CREATING - MAKE)


def is_order(text: str) -> bool:
    """Whether it starts with a verb, or with a word that is followed as a verb would be."""
    return bool(_find_verb(text) & REQUESTING or TAKES_OBJECT.match(text))


def does(function: Function, written: str, request: str) -> bool:
    """Whether the request's own verb is the function's, one like it, or among the arguments that were `written`."""
    verb, own = _find_verb(request), _list_verbs(function)
    is_alike = any(verb & each and own & each for each in (CREATING, CHANGING | SHIFTING, DISCARDING))
    return is_alike or bool(verb & list_stems(f"{function.name} {function.description[:200]} {written}"))


def is_named_for(function: Function, request: str) -> bool:
    return bool(_find_verb(request) & _find_verb(spell_out(function.name)))


def outdoes(function: Function, picked: Function, message: str) -> bool:
    """Whether the message spells out its name, and not the rest of the picked one's, which has the same verb."""
    (verb, _, rest), theirs = spell_out(function.name).partition(" "), list_stems(picked.name)
    is_spelt = bool(rest) and re.search(rf"(?i)\b{re.escape(verb)} (?:the |my )?{re.escape(rest)}\b", message)
    is_rival = is_named_for(picked, verb) and not list_stems(rest) <= theirs
    return bool(is_spelt) and is_rival and not theirs <= list_stems(message)


def has_field_for(function: Function, request: str) -> bool:
    """As an edit has `assignee` for "assign it"."""
    fields = list_stems(" ".join(function.parameters.get("properties", ())))
    verb = _find_verb(request)
    return is_update(function) and bool(verb & fields or (verb & list_stems("close reopen") and "stat" in fields))


def is_remark(function: Function, request: str) -> bool:
    """Whether it adds a comment, and the request is to add one or a note."""
    return is_creation(function) and bool(list_stems(function.name) & REMARKS and ADDS_REMARK.match(request))


def describes(function: Function, request: str) -> bool:
    return bool(_find_verb(request) & list_stems(function.description[:200]))


def _find_verb(request: str) -> set[str]:
    return list_stems(" ".join(request.split()[:1]))


def _list_verbs(function: Function) -> set[str]:
    """The name has it at any place, and the description first."""
    return list_stems(" ".join([spell_out(function.name), *function.description.split()[:1]]))
