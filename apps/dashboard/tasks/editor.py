"""The task editor. It holds what was typed as text, so that adding or moving a step loses and objects to nothing."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django import forms
from django.http import QueryDict
from msgspec.structs import asdict

from apps.agents.drafts.task_validation import MAX_STEPS
from apps.agents.releases.offers import Offer
from apps.agents.rules.compiling import placing
from apps.agents.specs import StepSpec, TaskSpec
from apps.core.errors import Refused
from apps.core.formats.documents import load_document
from apps.core.formats.yaml_writing import write_yaml
from apps.tools.definitions.entries import read_block
from apps.tools.definitions.shaping import list_arguments, list_required
from apps.tools.editing.forms.fields import LinesField, TextField

Typed = dict[str, Any]

KINDS = {"ask": "Ask", "command": "Run a command", "say": "Say", "prompt": "Have the model write"}
TYPES = {
    "text": "Text",
    "number": "A number",
    "code": "An id or code",
    "email": "An email address",
    "date": "A date",
    "yes_no": "Yes or no",
}
NO_INPUT = TaskSpec("", ()).input
# The fields that a step has beside its kind's own, `name`, `when` and `stop`.
EXTRAS = {"ask": ("type", "options", "many"), "command": ("arguments",)}


class TaskForm(forms.Form):
    name = forms.CharField(help_text="One word, such as return_items")
    description = forms.CharField(help_text="The model starts it by this, as in “Returns items of a delivered order.”")
    in_conversation = forms.BooleanField(label="Runs in the conversation, when a visitor asks for it")
    examples = LinesField(label="Example phrasings", rows=2, help_text="One a line.")
    replaces = LinesField(label="Replaces these commands", rows=2, help_text="The model is not offered them.")
    input = TextField(label="Input", help_text="A JSON Schema, in YAML, for what it is started with.")


class StepForm(forms.Form):
    kind = forms.CharField(widget=forms.HiddenInput)
    ask = TextField(label="Question", rows=1, help_text="{order.title} stands for that value of an earlier step.")
    say = TextField(label="Words", rows=2, help_text="{order.status} stands for that value of an earlier step.")
    prompt = TextField(rows=2)
    command = forms.ChoiceField()
    type = forms.ChoiceField(label="It takes", choices=TYPES)
    options = forms.CharField(label="Or one of these", help_text='CEL, such as ["Too big", "Damaged"]')
    many = forms.BooleanField(label="Several may be picked")
    arguments = TextField(label="Constant arguments", rows=1, help_text="YAML, such as status: pending")
    name = forms.CharField(label="Keep the outcome as")
    when = forms.CharField(label="Only when", help_text='CEL, such as order.status == "pending"')
    stop = forms.BooleanField(label="End the task after this step")

    def __init__(self, typed: Typed, number: int, offers: Mapping[str, Offer]) -> None:
        super().__init__(initial=typed, prefix=str(number), use_required_attribute=False)
        names = ["", *offers, *filter(None, [typed.get("command")])]
        self.fields["command"].choices = {name: name or "Choose one" for name in names}  # type: ignore[attr-defined]
        offer = offers.get(typed.get("command", ""))
        self.waits = bool(offer and offer.command.needs_approval)
        self.title, self.text = KINDS[typed["kind"]], typed.get(typed["kind"], "")
        self.sources, self.unfilled = [], []
        for name in _list_sources(typed, offers):
            is_required = offer is not None and name in list_required(offer.command)
            self.fields[f"from-{name}"] = forms.CharField(
                label=f"{name} comes from",
                widget=forms.TextInput({"list": "names", "placeholder": "Required" if is_required else ""}),
            )
            self.sources.append(self[f"from-{name}"])
            if is_required and not typed.get(f"from-{name}") and name not in _list_constants(typed):
                self.unfilled.append(name)


class Editor:
    def __init__(self, head: Typed, steps: list[Typed], offers: Mapping[str, Offer]) -> None:
        self.head, self.typed_steps, self.offers = head, steps, offers
        self.form = TaskForm(initial=head, use_required_attribute=False)
        self.steps = [StepForm(typed, number, offers) for number, typed in enumerate(steps)]
        self.names = list(dict.fromkeys(typed["name"] for typed in steps if typed.get("name")))

    @classmethod
    def showing(cls, task: TaskSpec, offers: Mapping[str, Offer]) -> "Editor":
        steps = [
            asdict(step)
            | {"kind": next((kind for kind in KINDS if getattr(step, kind)), "command")}
            | {"arguments": write_yaml(step.arguments) if step.arguments else ""}
            | {f"from-{name}": path for name, path in step.arguments_from.items()}
            for step in task.steps
        ]
        return cls(asdict(task) | {"input": "" if task.input == NO_INPUT else write_yaml(task.input)}, steps, offers)

    @classmethod
    def posted(cls, data: QueryDict, offers: Mapping[str, Offer]) -> "Editor":
        """With the step that the post adds, removes or moves up."""
        typed = {key: str(data[key]).replace("\r\n", "\n").strip() for key in data}
        steps = [
            {key.partition("-")[2]: text for key, text in typed.items() if key.startswith(f"{number}-")}
            for number in range(MAX_STEPS)
            if typed.get(f"{number}-kind") in KINDS
        ]
        positions = {str(position): position for position in range(len(steps))}
        # A button named "remove" would hide the form's own method of that name, which htmx calls.
        if (position := positions.get(typed.get("drop", ""))) is not None:
            del steps[position]
        elif position := positions.get(typed.get("up", "")):
            steps.insert(position - 1, steps.pop(position))
        elif typed.get("add") in KINDS and len(steps) < MAX_STEPS:
            steps.append({"kind": typed["add"]})
        return cls({name: typed.get(name, "") for name in TaskForm.base_fields}, steps, offers)

    def read_task(self) -> TaskSpec:
        head: Typed = self.head | {"in_conversation": bool(self.head["in_conversation"])}
        head |= {name: LinesField(required=False).clean(head[name]) for name in ("examples", "replaces")}
        with placing("Input"):
            head["input"] = load_document(head["input"]) if head["input"] else None
        steps = []
        for number, typed in enumerate(self.typed_steps, 1):
            with placing(f"Step {number}"):
                steps.append(self._read_step(typed))
        return read_block(
            {name: value for name, value in head.items() if value} | {"name": head["name"], "steps": steps},
            TaskSpec,
            "",
        )

    def _read_step(self, typed: Typed) -> StepSpec:
        kept = (typed["kind"], "name", "when", "stop", *EXTRAS.get(typed["kind"], ()))
        step: Typed = {name: name in ("stop", "many") or typed[name] for name in kept if typed.get(name)}
        if "arguments" in step:
            step["arguments"] = load_document(step["arguments"])
        if step.get("type") == "text":
            del step["type"]
        paths = {name: path for name in _list_sources(typed, self.offers) if (path := typed.get(f"from-{name}"))}
        return read_block(step | ({"arguments_from": paths} if paths else {}), StepSpec, "")


def _list_constants(typed: Typed) -> list[str]:
    with suppress(Refused):
        if isinstance(constants := load_document(typed.get("arguments") or "{}"), dict):
            return list(constants)
    return []


def _list_sources(typed: Typed, offers: Mapping[str, Offer]) -> list[str]:
    """The arguments that its command offers, and any other that the step fills."""
    if not (offer := offers.get(typed.get("command", ""))):
        return []
    offered = offer.command.arguments
    return [n for n in list_arguments(offer.command) if offered is None or n in offered or typed.get(f"from-{n}")]
