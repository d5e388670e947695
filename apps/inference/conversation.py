"""What the router is told and what it reports, as plain values."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypedDict

from apps.core.pages import Page

# Members that hold the reply itself, in APIs that put an envelope around it.
WRAPPERS = ("data", "result", "payload", "response")


@dataclass(frozen=True, slots=True)
class Function:
    """A command as the model sees it."""

    name: str
    description: str
    parameters: dict[str, Any]
    examples: tuple[str, ...] = ()
    # The optional arguments that only pick a page of its list. A `Choice` that is whole needs none of them.
    paging: frozenset[str] = frozenset()
    is_write: bool = False
    # It searches the agent's help pages for its one argument, `question`.
    is_knowledge: bool = False
    # It starts a task, which asks for the values that it needs.
    is_task: bool = False
    # What a visitor knows it as.
    title: str = ""
    # The arguments that take the name of an attached file, or a list of those.
    files: tuple[str, ...] = ()
    # Its URL's path, if it has one, with its `{arguments}`.
    path: str = ""
    # The commands whose earlier calls its rules look at, such as the one that identifies the visitor.
    follows: tuple[str, ...] = ()


class Echo(TypedDict):
    """What a provider attached to a reply that made calls, and wants back with their results. All of them share one."""

    # The model that it is from. No other is sent it.
    source: str
    message: dict[str, Any]
    # For each call in order, its `id` and whatever else it had.
    calls: list[dict[str, Any]]


@dataclass(frozen=True, slots=True)
class Choice:
    """A call that the model wants, with arguments that passed the function's schema."""

    name: str
    arguments: dict[str, Any]
    # Asks for a read with all its pages, as one value.
    is_whole: bool = False
    echo: Echo | None = field(default=None, compare=False, repr=False)
    # The model had the text of an attachment before it.
    has_read_files: bool = field(default=False, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Step:
    """A call that was chosen, and what came of it."""

    name: str
    arguments: dict[str, Any]
    # "done", "failed", "pending" (on a teammate), "unknown" (a write that got no reply), or not sent: "declined" by
    # the visitor, "rejected" by the team, "expired" unanswered, "dropped" as the conversation moved on, or "refused"
    # by a rule, whose message for the visitor is the `error`.
    outcome: str
    # The reply as JSON or text; None if it was empty.
    value: Any = None
    error: str = ""
    # Those of the reply that carry meaning, by their names in lower case.
    headers: Mapping[str, str] = field(default_factory=dict)
    # None for a reply that is no paged list.
    page: Page | None = None
    # Whether all the pages were asked for. `page` says whether they came.
    is_whole: bool = False
    # The value was too long to hold, or to remember from an earlier turn. Notes in it say what is left out.
    is_cut: bool = False
    is_write: bool = False
    # Its choice's, for as long as its turn lasts.
    echo: Echo | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Intent:
    """A call that a message is after, as far as it has got. It is kept, so that the request outlasts a question."""

    name: str
    arguments: dict[str, Any]
    missing: Sequence[str] = ()
    # Which of its turn's requests it is. A later intent for the same part replaces it.
    part: int = 0
    # That part in plain English, where the model has said it.
    request: str = ""
    # What the model wrote for those of `missing` that code may still work out.
    clues: Mapping[str, Any] = field(default_factory=dict)
    # What was wrong with a value that was given.
    problem: str = ""

    @property
    def is_complete(self) -> bool:
        return not (self.missing or self.problem)


@dataclass(frozen=True, slots=True)
class Exchange:
    message: str
    steps: Sequence[Step] = ()
    answer: str = ""
    # Of its turn, by which a trace refers to it. Zero for what was said before the session began.
    number: int = 0
    intents: Sequence[Intent] = ()
    # The names of the files that came with the message.
    files: Sequence[str] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Conversation:
    # The agent's instructions, targets and constraints, as one text.
    instructions: str
    # Earlier turns, oldest first.
    history: Sequence[Exchange] = ()
    # This turn's message, with the calls made for it so far.
    current: Exchange
    # By name, what there is to read of the latest attachments.
    readings: Mapping[str, str] = field(default_factory=dict)
    # In the visitor's time zone.
    now: datetime
    # Functions that are switched off, or closed to this visitor.
    withheld: frozenset[str] = frozenset()
    # For each function, the arguments that the workspace fixes. The model neither sees nor fills them.
    fixed: Mapping[str, frozenset[str]] = field(default_factory=dict)
    # False once the turn has used its rounds: the model can then only answer.
    may_call: bool = True
    # True if an answer may hold values from general knowledge. What it says was done is verified all the same.
    may_generalise: bool = False
    # False for a script's prompt, whose text is a result like any other and is not verified.
    is_for_visitor: bool = True
    # Whether a visitor who asks for a person can have one. None where nobody could ask, as in a script.
    can_fetch_person: bool | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Stage:
    """One piece of the router's work, for the trace."""

    name: str
    ms: int
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    # JSON for "Why this call": the shortlist, the prompt, what the model wrote.
    details: dict[str, Any] = field(default_factory=dict)
    ended_at: float = field(default_factory=time.time, compare=False)
