"""What differs between small models: how far their odds can be trusted."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Profile:
    # That the model would start a call by itself: enough to go on after a result.
    next_call: float = 0.3
    # That a message asks for nothing: a few words; a longer one; one that may answer a question.
    least_chat: float = 0.45
    least_long_chat: float = 0.85
    least_chat_after_question: float = 0.94
    # That the message asks for something to be done, and that it does so clearly enough to follow a read with a write.
    least_action: float = 0.5
    sure_action: float = 0.75
    # That a read serves the request.
    least_fit: float = 0.25
    # The same for a read of what a search has found.
    least_further_fit: float = 0.45
    # That a write is wanted: by itself; in a message that asks for an action; in one that also has the write's verb;
    # where it deletes and the visitor has not said so; after the same write was dealt with.
    sure_wanted: float = 0.6
    least_wanted: float = 0.35
    least_wanted_named: float = 0.15
    least_wanted_unnamed_removal: float = 0.75
    least_wanted_again: float = 0.9
    # That a value which is nowhere written follows from what was said.
    least_required: float = 0.5
    least_optional: float = 0.6
    # The same for a write's switch that the visitor has not named.
    least_switch: float = 0.92
    # That an amount is meant as more or fewer than the record has.
    least_change: float = 0.6
    least_unsaid_change: float = 0.35


PROFILE = Profile()
