"""Short questions that a small model answers with one token, whose odds can be weighed.

In the conversation's own prompt it says yes to everything. So each has a prompt of its own, with worked cases.
"""

import tomllib
from pathlib import Path

from apps.inference.routing.round import Round
from apps.inference.routing.transcript import system_message
from apps.inference.servers.client import get_reply
from apps.inference.servers.protocols.messages import Message, Prompt, Recalled
from apps.inference.text import neutralise

ROLES = ("user", "assistant")
# Marks where a text takes what earlier turns said.
EARLIER = "\0"
TRACED_EARLIER = "[Earlier turns]\n"
# Added to each answer's odds, so that a model which says something else is taken as undecided.
DOUBT = 0.01
QUESTIONS = tomllib.loads(Path(__file__).with_name("questions.toml").read_text("utf-8"))


def ask(round_: Round, name: str, text: str, *, earlier: str = "") -> dict[str, float]:
    """The share of the model's belief that each answer has. What `earlier` turns said goes in place of EARLIER."""
    question = QUESTIONS[name]
    cases = [
        Recalled(role=role, content=said) for case in question["cases"] for role, said in zip(ROLES, case, strict=True)
    ]
    head, _, tail = text.partition(EARLIER)
    asked = Recalled(role="user", content=neutralise(f"{head}{earlier}{tail}"))
    asked.traced = {"role": "user", "content": neutralise(f"{head}{earlier and TRACED_EARLIER}{tail}")}
    odds = read_odds(round_, name, [system_message(round_.model, question["task"]), *cases, asked])
    answers = question["answers"]
    sums = {each: sum(share for token, share in odds if _starts(each, token)) for each in answers}
    total = sum(sums.values()) + DOUBT * len(answers)
    shares = {each: round((share + DOUBT) / total, 4) for each, share in sums.items()}
    round_.stages[-1].details["odds"] = shares
    return shares


def read_odds(round_: Round, name: str, messages: list[Message]) -> list[tuple[str, float]]:
    """Of the reply's first token. A server that gives none is taken at its word."""
    reply = get_reply(round_.model, Prompt(messages, max_tokens=1, wants_odds=True), name, round_.stages)
    return reply.odds or [(reply.text, 1.0)]


def _starts(answer: str, token: str) -> bool:
    return len(word := token.strip().lower()) > 1 and answer.startswith(word)
