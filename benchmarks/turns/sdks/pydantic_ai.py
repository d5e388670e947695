from typing import Any

import pydantic_ai
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from benchmarks.turns.scenario import INSTRUCTIONS, MODEL, PARAMETERS, Converse, Tool
from benchmarks.turns.sdks.driving import CallApi, drive


def build(model_url: str, functions: dict[Tool, CallApi]) -> Converse:
    model = OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=model_url, api_key="none"))
    tools = [
        pydantic_ai.Tool.from_schema(function, tool.name, tool.description, PARAMETERS)
        for tool, function in functions.items()
    ]
    agent = pydantic_ai.Agent(model, instructions=INSTRUCTIONS, tools=tools)

    async def converse(messages: list[str]) -> list[str]:
        history: list[Any] = []
        answers = []
        for message in messages:
            async with agent.run_stream(message, message_history=history) as result:
                answers.append("".join([text async for text in result.stream_text(delta=True, debounce_by=None)]))
            history = result.all_messages()
        return answers

    return converse


drive(build)
