"""Weighs a write against an agent's plain constraints. It is a model's opinion, where a rule is a guarantee."""

from collections.abc import Sequence
from typing import Any

from apps.inference.answers.fitting import cut_text, fit_reply
from apps.inference.asking.picking import pick
from apps.inference.conversation import Stage
from apps.inference.servers.endpoints import Model

RECORD_BYTES = 2_500
TEXT_BYTES = 600


def find_broken_constraint(
    model: Model, constraints: Sequence[str], action: str, arguments: Any, record: Any, stages: list[Stage]
) -> str:
    """Empty if the write breaks none. A small model picks too readily, so it has to stand by its pick."""
    facts = (
        f"An assistant is about to do this: {cut_text(action, TEXT_BYTES)}\nWith: {fit_reply(arguments, TEXT_BYTES)}"
    )
    if record is not None:
        facts += f"\nThe record, as it is now: {fit_reply(record, RECORD_BYTES, ' '.join(constraints))}"
    suspect = constraints[0]
    if constraints[1:]:
        question = f"{facts}\n\nWhich of the company's policies would that break?"
        if not (index := pick(model, question, ["None of them.", *constraints], "weigh", stages)):
            return ""
        suspect = constraints[index - 1]
    question = f"{facts}\n\nThe company's policy: “{cut_text(suspect, TEXT_BYTES)}”\nDoes the policy forbid this?"
    verdicts = ["No, it allows this, or is about something else.", "Yes, these facts show that it forbids this."]
    return suspect if pick(model, question, verdicts, "weigh", stages) == 1 else ""
