"""Shows a model's answer a sentence at a time, each only once it is known to follow from the conversation."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from apps.core.concurrency.waiting import give_way
from apps.core.errors import Refused
from apps.inference.answers.checks.claims import ClaimCheck
from apps.inference.answers.checks.evidence import Evidence
from apps.inference.answers.checks.figures import FigureCheck
from apps.inference.answers.checks.people import find_stranger
from apps.inference.answers.checks.promises import find_empty_intention, find_promise
from apps.inference.answers.checks.statements import Problem, Statement
from apps.inference.answers.checks.subjects import Subjects
from apps.inference.answers.facts import state_facts
from apps.inference.answers.phrases import say
from apps.inference.answers.sentences import Splitter
from apps.inference.conversation import Conversation, Function, Stage
from apps.inference.values.language import follow_language

# Streams an answer, given "" or else a note on what was wrong with the first.
Writer = Callable[[str], Iterator[str]]

REASONS = {
    "unfounded": "Nothing in the conversation or the results gives “{}”.",
    "misplaced": "“{}” is not the value of the record that the sentence is about.",
    "partial": "“{}” takes a part of the list for the whole.",
    "undone": "No call has done what “{}” says.",
    "promised": "Nothing in the instructions or the results provides for “{}”.",
}
CORRECTION = (
    "This sentence of yours was not shown: “{sentence}” {reason} {request} "
    "State only what the results hold, and do not mention this note."
)
QUOTED_CHARACTERS = 300


def write_verified(
    write: Writer,
    *,
    conversation: Conversation,
    stages: list[Stage],
    computed: Iterable[Any] = (),
    functions: Sequence[Function] = (),
    may_propose: bool = True,
) -> Iterator[str]:
    """`computed` are further true values that code worked out, and `functions` those that the model was shown.

    Without `may_propose`, the model only words results, and what it says that it will do is never done.
    """
    verifier = Verifier(conversation, stages, computed=computed, functions=functions, may_propose=may_propose)
    yield from verifier.screen(write(""))
    yield from verifier.mend(write)


class Verifier:
    """Holds one answer to the conversation."""

    def __init__(
        self,
        conversation: Conversation,
        stages: list[Stage],
        *,
        computed: Iterable[Any] = (),
        functions: Sequence[Function] = (),
        may_propose: bool = True,
    ) -> None:
        self.conversation, self.stages, self._may_propose = conversation, stages, may_propose
        self.shown = ""
        self._evidence = Evidence(conversation, computed, functions)
        self._subjects = Subjects(self._evidence)
        self._claims = ClaimCheck(self._evidence, self._subjects)
        self._figures = FigureCheck(self._evidence, self._subjects)
        self._withheld: tuple[Statement, Problem] | None = None
        self._language = ""

    def screen(self, pieces: Iterator[str], *, reads_on: bool = False) -> Generator[str, None, Any]:
        """Yields the sentences up to the first that fails, and hangs up there.

        With `reads_on` it hears the model out, since calls may follow, and returns what `pieces` returns.
        """
        repeats = {each.text.strip() for each in self._subjects.earlier}
        splitter, self._withheld = Splitter(), None
        try:
            while reads_on or not self._withheld:
                try:
                    piece = next(pieces)
                except StopIteration as end:
                    yield from self._pass([splitter.rest], repeats)
                    return end.value
                if not self.conversation.is_for_visitor:
                    yield self._show(piece)
                elif not self._withheld and (sentences := splitter.feed(piece)):
                    yield from self._pass(sentences, repeats)
        finally:
            if isinstance(pieces, Generator):
                pieces.close()
        return None

    def mend(self, write: Writer) -> Iterator[str]:
        """After a sentence that failed, has the model go on once more. Failing that, says what the trace holds."""
        if first := self._withheld:
            before = self.shown
            # If the model fails now, the facts are still worth having.
            with suppress(Refused):
                yield from self.screen(write(self._write_correction(*first)))
            if self._withheld or self.shown == before:
                statement, problem = self._withheld or first
                facts = state_facts(problem, statement, self._evidence, self._subjects)
                if self.shown.strip().endswith(opening := say("found", self._evidence.language)):
                    facts = facts.removeprefix(opening).lstrip()
                self.stages.append(Stage(name="verify", ms=0, details={"instead": facts}))
                yield self._show(facts)
                return
        if self._ranks_a_part():
            yield self._show(f"\n\n{say('partial', self._evidence.language)}")

    def check(self, sentence: str) -> Problem | None:
        """Takes it as the answer's next sentence, unless it has a problem."""
        self._language = follow_language([sentence], self._language or self._evidence.language, may_guess=False)
        statement = Statement(sentence, self._language, self.conversation.now)
        problem = self._claims.find_problem(statement)
        if not (problem or self._may_propose):
            problem = find_empty_intention(statement, self._evidence)
        if not problem and not self.conversation.may_generalise:
            problem = find_promise(statement, self._evidence) or self._figures.find_problem(statement)
            problem = problem or find_stranger(statement, self._evidence)
        if not problem:
            self._subjects.earlier.append(statement)
        # An answer is whole without the promise that was added to it.
        elif not (problem.kind == "promised" and self._subjects.earlier):
            self._withheld = (statement, problem)
        return problem

    def _pass(self, sentences: list[str], repeats: set[str]) -> Iterator[str]:
        for sentence in sentences:
            if self._withheld or not sentence or sentence.strip() in repeats:
                continue
            give_way()
            started = time.perf_counter()
            if sentence.strip() and (problem := self.check(sentence)):
                details = {"withheld": sentence.strip(), "reason": REASONS[problem.kind].format(problem.text)}
                self.stages.append(
                    Stage(name="verify", ms=round((time.perf_counter() - started) * 1000), details=details)
                )
            else:
                yield self._show(sentence)

    def _show(self, text: str) -> str:
        self.shown += text
        return text

    def _write_correction(self, statement: Statement, problem: Problem) -> str:
        shown = self.shown.strip()[-QUOTED_CHARACTERS:]
        return CORRECTION.format(
            sentence=statement.text.strip()[:QUOTED_CHARACTERS],
            reason=REASONS[problem.kind].format(problem.text),
            request=f"The user has read up to “{shown}”. Go on from there." if shown else "Answer again.",
        )

    def _ranks_a_part(self) -> bool:
        """The cheapest of some rows may not be the cheapest, unless the API sorted them."""
        steps, said = self.conversation.current.steps, self._subjects.earlier
        if not (steps and steps[-1].page and steps[-1].page.has_more) or any(each.has("hedge") for each in said):
            return False
        is_sorted = any(name.lower().startswith(("sort", "order")) for name in steps[-1].arguments)
        return not is_sorted and any(each.has("extreme") for each in said)
