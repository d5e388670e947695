"""Decides a round's calls: those that the message is after, or the reads that they need first."""

import re
from dataclasses import dataclass, field

from apps.inference.conversation import Choice, Intent
from apps.inference.routing.arguments import drop_repeats
from apps.inference.routing.staged.arguments.filling import Filler, Progress
from apps.inference.routing.staged.arguments.grounding import Grounding
from apps.inference.routing.staged.arguments.starting import Starter
from apps.inference.routing.staged.following import follow
from apps.inference.routing.staged.intents import list_final, list_latest, list_open
from apps.inference.routing.staged.planning import Plan, Planner
from apps.inference.routing.staged.prompts.sheet import Sheet
from apps.inference.routing.staged.things.lookups import to_choice
from apps.inference.routing.staged.things.wants import Unknown

AGAIN = re.compile(r"\b(?:again|another|more|second|after all|anyway|go ahead)\b", re.IGNORECASE)


@dataclass(slots=True)
class Decision:
    choices: list[Choice] = field(default_factory=list)
    # Those that are new, or have changed.
    intents: list[Intent] = field(default_factory=list)
    plan: Plan = field(default_factory=Plan)
    # What is known of the first value that the visitor has to be asked for.
    unknown: Unknown = field(default_factory=Unknown)


def decide(sheet: Sheet) -> Decision:
    conversation, grounding, decision = sheet.conversation, Grounding(sheet), Decision()
    starter, filler = Starter(sheet, grounding), Filler(sheet, grounding)
    current = conversation.current
    parts = [step for step in list_final(current.steps) if step.page and step.page.has_more and not step.is_whole]
    if wholes := drop_repeats([Choice(step.name, step.arguments, is_whole=True) for step in parts], conversation):
        return Decision(wholes)
    waiting = [intent for intent in list_open(current.intents) if intent.name in sheet.functions]
    for intent in waiting:
        _take(sheet, filler.advance(intent), decision)
    if not waiting:
        is_first = conversation.is_for_visitor and not (current.steps or current.intents)
        decision.plan = Planner(sheet).plan() if is_first else Plan(follow(sheet))
        filler.searches |= decision.plan.searches
    for part, goal in enumerate(decision.plan.goals, len(list_latest(current.intents))):
        intent = starter.start(goal.listing, goal.written, goal.request, part)
        if not (goal.is_extra and set(intent.missing) & set(goal.listing.outline["required"])):
            _take(sheet, filler.advance(intent), decision)
    return decision


def _take(sheet: Sheet, progress: Progress, decision: Decision) -> None:
    intent, current = progress.intent, sheet.conversation.current
    choices = [to_choice(sheet.get_listing(intent.name), intent.arguments)] if intent.is_complete else progress.lookups
    if intent.is_complete and _is_dealt_with(sheet, intent, decision):
        # A request that a lookup has shown to be an old one is no longer open.
        choices = []
    decision.choices = drop_repeats([*decision.choices, *choices], sheet.conversation)
    if intent not in current.intents:
        decision.intents.append(intent)
    if decision.unknown == Unknown():
        decision.unknown = progress.unknown


def _is_dealt_with(sheet: Sheet, intent: Intent, decision: Decision) -> bool:
    """With the last turn's write in view, a small model writes it again."""
    conversation = sheet.conversation
    if not sheet.functions[intent.name].is_write or AGAIN.search(f"{conversation.current.message} {intent.request}"):
        return False
    outcomes = {
        step.outcome
        for exchange in conversation.history
        for step in exchange.steps
        if step.name == intent.name and intent.arguments.items() <= step.arguments.items()
    }
    is_alone = len(decision.plan.goals) == 1
    return bool(outcomes & {"done", "pending", "unknown"}) or ("declined" in outcomes and not is_alone)
