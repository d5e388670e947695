"""Tells an English visitor what a write did. A small model gets it wrong too often, and takes seconds over it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Any

from django.utils.text import capfirst

from apps.core.embeddings.words import spell_out
from apps.inference.answers.facts import MARKUP, PRIVATE
from apps.inference.answers.phrases import say
from apps.inference.conversation import Function, Step
from apps.inference.routing.arguments import visible_arguments
from apps.inference.routing.staged.prompts import receipts
from apps.inference.routing.staged.prompts.results import find_twin, show_value
from apps.inference.routing.staged.prompts.sheet import Sheet
from apps.inference.routing.staged.things.kinds import (
    PEOPLE,
    PLURAL,
    find_field_kind,
    find_kind,
    find_subject,
    name_collection,
)
from apps.inference.routing.staged.things.records import (
    BARE_FIELDS,
    Record,
    is_identifier,
    is_label,
    list_stems,
    read_reply,
)
from apps.inference.routing.staged.things.things import list_things
from apps.inference.routing.staged.verbs import CHANGING, MAKE, is_creation, is_update
from apps.inference.values.known import to_key

MAX_SET, MAX_NEWS = 8, 3
CHARACTERS = 80
# A longer message in a reply may say that something else happened.
MAX_REMARK = 20
REGULAR = (
    "activate add archive assign block book change close confirm create deactivate delete disable edit enable extend "
    "invite join lock move open order pause place redirect refill refund register remove rename renew reopen replace "
    "report request reschedule reserve resume schedule switch unblock unlock update upgrade"
)
PAST = {verb: f"{verb.removesuffix('e')}ed" for verb in REGULAR.split()} | {
    **dict.fromkeys(("modify", "patch"), "changed"),
    **{"cancel": "cancelled", "submit": "submitted", "transfer": "transferred", "destroy": "deleted"},
    **{"buy": "bought", "freeze": "frozen", "unfreeze": "unfrozen", "make": "made", "pay": "paid"},
    **{"send": "sent", "resend": "resent", "set": "set", "reset": "reset", "withdraw": "withdrawn"},
    **{"return": "requested the return of", "exchange": "requested the exchange of"},
}
# Verbs that are as often an API's nouns.
NOUNS = ("order", "book", "report", "request", "schedule", "transfer", "refund", "place", "open", "return", "invite")
NO_OBJECT = re.compile(r"\b(?:by|for|from|to|with|v\d+)\b.*|\b(?:an?|the|my|new|api)\b")
SECRET = re.compile(r"\b(?:cvv|cvc|pin|otp|card number|iban|ssn)\b")
AWAITED = re.compile(r"(?i)scheduled|requested|queued|processing|awaiting|pending")
OWN_NAMES = list_stems("name full display title subject summary label login username")
STATE = re.compile("status|state")
TOTAL = re.compile(r"(?:\w+ )?total(?: \w+)?|(?:new )?balance")
# These tell the visitor nothing that the receipt does not.
PLAIN_STATES = ("ok", "success", "active", "open", "confirmed", "cancelled", "canceled", "deleted")


def write_receipt(sheet: Sheet, step: Step) -> str:
    """Empty if it is better left to the model."""
    function, record = sheet.functions.get(step.name), read_reply(step.value).record
    if sheet.language == "en" and (state := _show(receipts.find_bad_state(step))):
        return f"The system gives the status as “{spell_out(state)}”, so it may not have worked."
    if not (function and sheet.language == "en" and receipts.is_deed(step)) or function.is_task:
        return ""
    if len(str(record.get("") or record.get("message"))) > MAX_REMARK:
        return ""
    given = visible_arguments(step.name, step.arguments, sheet.conversation)
    deed, (own, thing) = _word_deed(function), _name_own(sheet, step, given)
    if into := receipts.INTO.search(spell_out(step.name)):
        own, noun = _name_first(sheet, step, given)
        deed, thing = f"{PAST[into[0].split()[0]]} {noun} {into[1]} the {into[2]}", thing * (not own)
    done = [*_list_set(sheet, step, {name: value for name, value in given.items() if not (deed and name == own)})]
    news = _list_news(step, record)
    is_change = receipts.changes_record(step)
    totals = {name: news.pop(name) for name in list(news) if is_change and TOTAL.fullmatch(spell_out(name))}
    facts = ", ".join([*done[:MAX_SET], *(_tell(name, value) for name, value in list(news.items())[:MAX_NEWS])])
    if deed:
        sentences = [f"I have {deed} {thing}".strip() + (f" ({facts})." if facts else ".")]
    else:
        sentences = [say("did", "en", title=function.title or capfirst(spell_out(step.name)))]
        sentences += [f"{capfirst(facts)}."] if facts else []
    sentences += [
        f"The {spell_out(name)} is now {value}." for name, value in totals.items() if not _was(sheet, step, name)
    ]
    if reference := receipts.find_new_reference(step, sheet):
        sentences.append(say("reference", "en", reference=reference))
    return " ".join(sentences)


def _word_deed(function: Function) -> str:
    """Such as "edited the issue", for `issueEditIssue` and for `issues_edit`. Empty if its name has no known verb."""
    words = [word for word in spell_out(function.name).split() if word not in ("partial", "controller")] or [""]
    places = [at for at, word in enumerate(words) if word in PAST and word not in NOUNS] or [0] * (words[0] in PAST)
    # `requestCancel` and `cancelRequest` may both only ask for it.
    if not places or ("request" in words and places[0]):
        return ""
    before, (verb, *after) = words[: places[0]], words[places[0] :]
    if not after and before and PLURAL.fullmatch(before[-1]):
        before[-1] = re.sub("ies$", "y", before[-1]).removesuffix("s")
    noun = " ".join(NO_OBJECT.sub("", " ".join(after or before[-2:])).split())
    return f"{PAST[verb]} the {noun}" if noun and noun not in ("request", "up", "in", "out", "on", "off") else ""


def _name_own(sheet: Sheet, step: Step, given: dict[str, Any]) -> tuple[str, str]:
    """The parameter for the thing that the function is named after, and what the visitor knows that thing by."""
    listing, subject = sheet.get_listing(step.name), find_subject(step.name)
    names = (each for each in listing.outline["properties"] if isinstance(given.get(each), str | int))
    for name in sorted(names, key=lambda each: find_field_kind(each) != subject):
        if find_kind(listing, name, sheet.functions) == subject:
            things = list_things(sheet.conversation, subject, name, given)
            own = next((each.record for each in things if to_key(each.id) == to_key(given[name])), {})
            # An appointment does not go by its `pet_name`.
            names = (key for key in own if is_label(key) and list_stems(key) <= OWN_NAMES | {subject})
            label = next((str(own[key]) for key in names), "")
            if _show(label) and not _was_said(sheet, given[name]):
                thing = label if subject in PEOPLE else f"“{label}”"
            else:
                thing = "" if subject in PEOPLE else _show(given[name])
            # What is changed is the booking that came back, and this is its new flight.
            is_new = is_update(listing.function) and to_key(receipts.find_own_id(step)) not in ("", to_key(given[name]))
            return name, f"to {thing}" if is_new and thing and len(list(filter(is_identifier, given))) > 1 else thing
    return "", ""


def _name_first(sheet: Sheet, step: Step, given: dict[str, Any]) -> tuple[str, str]:
    """The parameter for what goes into a cart or comes out of it, and its name."""
    for name in (each for each in given if is_identifier(each) and find_field_kind(each) != find_subject(step.name)):
        [label] = receipts.name_things(sheet, step, {name: given[name]}).values()
        if label != given[name] and _show(label):
            return name, _show(label)
    return "", "it"


def _list_set(sheet: Sheet, step: Step, given: dict[str, Any]) -> Iterator[str]:
    """As the reply has them, since an API may round a value or pass over it."""
    function, record = sheet.functions[step.name], read_reply(step.value).record
    for name, value in given.items():
        [(label, shown)] = receipts.name_things(sheet, step, {name: value}).items()
        if twin := find_twin(name, record):
            label, shown = spell_out(twin).removesuffix(" name"), record[twin]
        elif shown == value and is_identifier(name):
            label, shown = name_collection(function, name) or name, value if _was_said(sheet, value) else None
        elif shown == value and f"{{{name}}}" in function.path:
            continue
        elif shown == value and (is_update(function) or is_creation(function)):
            shown = record.get(name, value)
        if not (PRIVATE.search(spell_out(name)) or SECRET.search(spell_out(name))) and _show(shown):
            yield _tell(label, shown)


def _list_news(step: Step, record: Record) -> dict[str, str]:
    """What the reply adds: the state that a thing is now in, and any money."""
    is_change, news = receipts.changes_record(step), {}
    currency = _show(record.get("currency")).upper()
    for name, value in record.items():
        words = spell_out(name)
        if name in step.arguments or "." in name or not _show(value) or PRIVATE.search(words):
            continue
        is_total = TOTAL.fullmatch(words) and (not is_change or ("total" in words and _may_cost(step)))
        is_price = words in ("amount", "price") and not is_change
        if is_total or is_price or receipts.MOVED_MONEY.search(words) or (words.endswith("fee") and value):
            is_amount = re.fullmatch(r"-?[\d.]+", str(value))
            news[name] = _show(value) + (f" {currency}" if currency and is_amount else "")
        elif STATE.fullmatch(words) and (not list_stems(step.name) & CHANGING - MAKE or AWAITED.search(str(value))):
            news |= (
                {}
                if str(value).lower() in (*PLAIN_STATES, *map(PAST.get, spell_out(step.name).split()))
                else {name: spell_out(str(value))}
            )
        elif not is_change and len(record) <= BARE_FIELDS and not (is_identifier(name) or isinstance(value, bool)):
            news |= {name: _show(value)} if name and not (is_label(name) and value in step.arguments.values()) else {}
    return news


def _may_cost(step: Step) -> bool:
    """Whether a change is of a count or of another thing, which a total may depend on."""
    ids = [name for name in step.arguments if is_identifier(name)]
    if len(ids) > 1 or receipts.INTO.search(spell_out(step.name)):
        return True
    return any(type(value) in (int, float) for name, value in step.arguments.items() if name not in ids)


def _was(sheet: Sheet, step: Step, name: str) -> bool:
    """Whether a read before the write had this field as it is now."""
    exchanges = (*sheet.conversation.history[-2:], sheet.conversation.current)
    reads = (each for exchange in exchanges for each in exchange.steps if not each.is_write)
    return any(read_reply(each.value).record.get(name) == read_reply(step.value).record[name] for each in reads)


def _was_said(sheet: Sheet, value: Any) -> bool:
    exchanges = (*sheet.conversation.history, sheet.conversation.current)
    said = " ".join(f"{each.message} {each.answer}" for each in exchanges)
    return bool(re.search(rf"(?i)(?<!\w){re.escape(str(value).removeprefix('#'))}(?!\w)", said))


def _tell(name: str, value: Any) -> str:
    return f"{spell_out(name)}: {_show(value)}"


def _show(value: Any) -> str:
    """Empty for what is too long for a receipt, or could pass for markup."""
    members = value if isinstance(value, list) else [value]
    text = "" if value is None or any(isinstance(each, dict) for each in members) else show_value(value, 2 * CHARACTERS)
    with suppress(ValueError):
        if re.match(r"\d{4}-\d\d-\d\d(?: \d\d:\d\d)?$", text):
            day = date.fromisoformat(text[:10])
            return f"{day.day} {day:%B %Y}{text[10:]}"
    return "" if len(text) > CHARACTERS or MARKUP.search(text) else text
