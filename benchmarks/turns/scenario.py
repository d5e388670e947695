"""What every contender is asked to do. Peers import this too, so it uses the standard library alone."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, NamedTuple

AT_A_TIME = 32
MODEL = "scripted"
API_TOKEN = "shop_4f9Kq2LmZ7xR1vB8nW3cT6yH0dJ5sA"
INSTRUCTIONS = "You help the customers of a shop. Look things up before you answer, and keep it short."
SUBJECTS = (
    *("order", "invoice", "parcel", "refund", "ticket", "subscription", "booking", "voucher", "repair", "quote"),
    *("warranty", "rental", "payment", "complaint", "membership", "appointment", "contract", "review", "loan", "claim"),
)
ASPECTS = ("status", "price", "history", "owner", "deadline", "address", "documents", "notes", "discount", "tax")
WORDINGS = (
    "What is the {aspect} of {subject} {id}?",
    "Could you check the {aspect} for my {subject}, number {id}?",
    "Hi, I need the {aspect} on {subject} {id} please",
    "My {subject} is {id}. Tell me its {aspect}.",
)
PARAMETERS: dict[str, Any] = {
    "type": "object",
    "properties": {
        "id": {"type": "string", "description": "The reference that the customer was given."},
        "detail": {"type": "string", "enum": ["brief", "full"], "description": "How much to return."},
        "language": {"type": "string", "description": "A two-letter code for the reply's language."},
    },
    "required": ["id"],
}

# Holds one conversation, given its messages, and returns the answers.
Converse = Callable[[list[str]], Awaitable[list[str]]]


class Tool(NamedTuple):
    subject: str
    aspect: str

    @property
    def name(self) -> str:
        return f"get_{self.subject}_{self.aspect}"

    @property
    def description(self) -> str:
        return f"Looks up the {self.aspect} of one {self.subject}, given its reference."

    @property
    def path(self) -> str:
        return f"/{self.subject}/{self.aspect}"


def list_tools(count: int) -> list[Tool]:
    return [Tool(subject, aspect) for subject in SUBJECTS for aspect in ASPECTS][:count]


def choose_tool(tools: list[Tool], number: int) -> Tool:
    return tools[number * 37 % len(tools)]


def write_message(tools: list[Tool], number: int) -> str:
    """No two are the same, so no contender can answer from a cache."""
    return WORDINGS[number // 3 % len(WORDINGS)].format(id=f"A{number}", **choose_tool(tools, number)._asdict())


def read_number(text: str) -> int:
    return int(re.findall(r"\bA(\d+)", text)[-1])


def write_openapi(tools: list[Tool], api_url: str) -> dict[str, Any]:
    parameters = [
        {"name": name, "in": "query", "required": name == "id", "description": each["description"], "schema": each}
        for name, each in PARAMETERS["properties"].items()
    ]
    shared = {"parameters": parameters, "responses": {"200": {"description": "What was found."}}}
    paths = {tool.path: {"get": {"operationId": tool.name, "summary": tool.description, **shared}} for tool in tools}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Shop", "version": "1"},
        "servers": [{"url": api_url}],
        "paths": paths,
    }


async def hold_all(converse: Converse, conversations: Iterable[list[str]]) -> dict[str, str]:
    """The answer to each message."""
    waiting, answers = iter(conversations), {}

    async def work() -> None:
        for messages in waiting:
            answers.update(zip(messages, await converse(messages), strict=True))

    await asyncio.gather(*(work() for _ in range(AT_A_TIME)))
    return answers
