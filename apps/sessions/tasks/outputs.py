"""What a task's steps have given so far, and what the next one makes of that."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from apps.agents.drafts.task_validation import PLACEHOLDER, STEP_NAMES
from apps.agents.rules.expressions import Expression, compile_expression
from apps.agents.specs import TaskSpec
from apps.core.errors import Refused
from apps.inference.answers.fitting import fit_reply
from apps.inference.answers.writing import complete
from apps.inference.asking.options import Option
from apps.sessions.rules.context import describe_context
from apps.sessions.turns.choices import write_plainly
from apps.sessions.turns.run import Run
from apps.tools.calling.result_paths import search_path

PROMPT_DATA_BYTES = 6_000
MAX_OPTIONS = 50
EARLIER = re.compile(r'\bearlier\."?([\w-]+)')


class NextStep:
    """The step after `outputs`, which are by the index of their step. One that was skipped has none."""

    def __init__(self, run: Run, task: TaskSpec, index: int, given: Any, outputs: dict[int, Any]) -> None:
        self.run, self.number, self.spec = run, index + 1, task.steps[index]
        before: Sequence[Any] = task.steps[:index]
        named = dict.fromkeys(step.name for step in before if step.name)
        named |= {task.steps[at].name: output for at, output in outputs.items() if task.steps[at].name}
        steps = [outputs.get(at) for at in range(index)]
        self.data = named | {"input": given, "steps": steps, "last": outputs[max(outputs)] if outputs else None}

    def is_due(self) -> bool:
        with self._failing("when"):
            return not self.spec.when or (when := self._compile(self.spec.when)).holds(self._add_context(when))

    def fill_arguments(self) -> dict[str, Any]:
        paths = self.spec.arguments_from
        with self._failing("arguments_from"):
            context = describe_context(self.run, set(EARLIER.findall(" ".join(paths.values()))))
        data = self.data | context | {"now": self.run.now.isoformat(timespec="seconds")}
        try:
            found = {name: search_path(path, data) for name, path in paths.items()}
        except ValueError:
            raise self.fail("`arguments_from` does not fit the earlier results.") from None
        return self.spec.arguments | found

    def answer_prompt(self) -> str:
        facts = fit_reply(
            {"input": self.data["input"], "steps": self.data["steps"]}, PROMPT_DATA_BYTES, self.spec.prompt
        )
        with self.run.using_model() as model:
            return complete(model, facts, instructions=self.spec.prompt, stages=self.run.stages)

    def write_text(self) -> str:
        return PLACEHOLDER.sub(self._fill, self.spec.ask or self.spec.say)

    def list_subjects(self) -> tuple[str, ...]:
        return tuple(map(self._fill, PLACEHOLDER.finditer(self.spec.ask)))

    def list_options(self) -> tuple[Option, ...]:
        with self._failing("options"):
            expression = self._compile(self.spec.options)
            items = expression.evaluate_as_json(self._add_context(expression))
        if not isinstance(items, list) or len(items) > MAX_OPTIONS:
            raise self.fail(f"`options` has to give a list of up to {MAX_OPTIONS}.")
        options: dict[str, Option] = {}
        for item in items:
            if isinstance(item, dict) and not item.keys() >= {"value", "label"}:
                raise self.fail('An option is a plain value, or {"value": ..., "label": ...}.')
            shown, value = (item["label"], item["value"]) if isinstance(item, dict) else (item, item)
            # A tap sends the label, so no two may share one.
            if (label := write_plainly(shown)) in options:
                label = f"{label} ({len(options) + 1})"
            options[label] = Option(label, value)
        return tuple(options.values())

    def fail(self, problem: str) -> Refused:
        return Refused("step_failed", f"Step {self.number}: {problem}")

    def _fill(self, match: re.Match[str]) -> str:
        value = self.data.get(match[1])
        for name in match[2].split(".")[1:]:
            if not (isinstance(value, dict) and name in value):
                raise self.fail(f"{match[0]} has no value.")
            value = value[name]
        return write_plainly(value)

    def _compile(self, source: str) -> Expression:
        return compile_expression(source, STEP_NAMES.union(self.data))

    def _add_context(self, expression: Expression) -> dict[str, Any]:
        return self.data | describe_context(self.run, set(filter(None, expression.list_members("earlier"))))

    @contextmanager
    def _failing(self, field: str) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            raise self.fail(f"{field}: {refusal.message}") from None
