"""Makes of the arguments that a small model wrote a call that may run, or an intent that lacks something."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from apps.core.embeddings.words import spell_out
from apps.core.errors import Refused
from apps.inference.conversation import Choice, Intent, Stage
from apps.inference.routing.arguments import check_choice
from apps.inference.routing.catalogue import Listing
from apps.inference.routing.staged.grounding import WORKED_OUT, Grounded, Grounding
from apps.inference.routing.staged.lookups import find_reader
from apps.inference.routing.staged.profile import PROFILE
from apps.inference.routing.staged.prompt import Sheet
from apps.inference.routing.staged.questions import EARLIER, ask
from apps.inference.routing.staged.records import is_identifier
from apps.inference.text import first_sentence, to_json

QUOTED_TURNS = 3
QUOTED_CHARACTERS = 1200


class Filler:
    def __init__(self, sheet: Sheet) -> None:
        self._round, self._conversation = sheet.round, sheet.conversation
        self.grounding = Grounding(sheet.conversation, sheet.language)
        # The writes that change an amount of a record which has not been read.
        self._unread: set[str] = set()
        # By function, what the visitor said and the model took for an id, with its kind.
        self.clues: dict[str, tuple[str, str]] = {}

    def fill(self, listing: Listing, written: dict[str, Any]) -> Choice | Intent:
        outline, function = listing.outline, listing.function
        given = {name: value for name, value in written.items() if value is not None}
        if function.is_write:
            echoes = self.grounding.list_echoes(given).difference(outline["required"])
            given = {name: value for name, value in given.items() if name not in echoes}
        grounded = self.grounding.check(listing, self._recall(function.name) | given, partial(self._weigh, listing))
        missing = [name for name in outline["required"] if name not in grounded.arguments]
        if clue := self.grounding.find_clue(grounded.withheld):
            self.clues[function.name] = clue
        if function.is_write:
            # Leaving out what the write was to change would make another request of it.
            is_empty = grounded.arguments.keys() <= set(outline["required"])
            lost = (
                n for n, v in grounded.withheld.items() if is_identifier(n) or (is_empty and not isinstance(v, bool))
            )
            missing += [name for name in lost if name not in missing and (is_empty or name.endswith("id"))]
            missing += [] if missing else self._apply_changes(listing, grounded)
        if grounded.sources or grounded.withheld:
            details = {"command": function.name, "sources": grounded.sources, "unfounded": grounded.withheld}
            self._round.stages.append(Stage(name="arguments", ms=0, details=details))
        problem = ""
        if not missing:
            try:
                return check_choice(listing, grounded.arguments)
            except Refused as refusal:
                missing, problem = refusal.details.get("missing", []), refusal.message
        return Intent(function.name, grounded.arguments, missing, len(self._conversation.current.steps), problem)

    def find_start(self, intent: Intent, reads: Sequence[Listing]) -> Choice | None:
        """For a change by an amount, the read of the record that it starts from."""
        return find_reader(intent.arguments, reads) if intent.name in self._unread else None

    def _recall(self, name: str) -> dict[str, Any]:
        """What the visitor has already given for this function, while it lacked something else."""
        for exchange in reversed([*self._conversation.history[-QUOTED_TURNS:], self._conversation.current]):
            intent = next((each for each in reversed(exchange.intents) if each.name == name), None)
            if any(step.name == name for step in exchange.steps[intent.after if intent else 0 :]):
                break
            if intent:
                return intent.arguments
        return {}

    def _apply_changes(self, listing: Listing, grounded: Grounded) -> list[str]:
        """Adds "one more" to what the record has. Returns the arguments for which it has to be read first."""
        arguments, required, unread = grounded.arguments, listing.outline["required"], []
        amounts = [
            n for n, v in arguments.items() if type(v) in (int, float) and not is_identifier(n) and n not in required
        ]
        catalogue, message = self._round.catalogue, self._conversation.current.message[:QUOTED_CHARACTERS]
        names = [name for name, each in catalogue.functions.items() if not each.is_write] if amounts else []
        reader = find_reader(arguments, list(map(catalogue.get_listing, names)))
        has_read = reader and any(step.name == reader.name for step in self._conversation.current.steps)
        for name in amounts if reader else ():
            source = grounded.sources[name]
            if source.startswith("a change"):
                continue
            odds, is_said = ask(self._round, "change", f"{spell_out(name)}: {message}"), source != WORKED_OUT
            if odds["more"] + odds["fewer"] < (PROFILE.least_change if is_said else PROFILE.least_unsaid_change):
                continue
            if (before := self.grounding.find_amount(arguments, name)) is not None:
                amount = abs(arguments[name]) if is_said else min(self.grounding.list_numbers(), default=1)
                arguments[name] = before + amount * (1 if odds["more"] > odds["fewer"] else -1)
                grounded.sources[name] = f"a change from {before}"
            elif not has_read:
                del arguments[name]
                unread.append(name)
                self._unread.add(listing.function.name)
        return unread

    def _weigh(self, listing: Listing, name: str, value: Any) -> float:
        history = self._conversation.history[-QUOTED_TURNS:]
        earlier = "".join(f"User: {each.message[:300]}\nAssistant: {each.answer[-150:]}\n" for each in history)
        note = first_sentence(listing.outline["properties"][name].get("description", ""), 120)
        label = spell_out(name).removesuffix(" id").removesuffix(" ids") + (note and f" ({note})")
        text = (
            f"{EARLIER}User: {self._conversation.current.message[:QUOTED_CHARACTERS]}\n{label}: {to_json(value)[:300]}"
        )
        return ask(self._round, "given", text, earlier=earlier)["yes"]
