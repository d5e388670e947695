import json
from typing import Any

from agents import Agent, FunctionTool, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
from openai import AsyncOpenAI

from benchmarks.turns.scenario import INSTRUCTIONS, MODEL, PARAMETERS, Converse, Tool
from benchmarks.turns.sdks.driving import CallApi, drive


def make_tool(tool: Tool, function: CallApi) -> FunctionTool:
    async def invoke(context: Any, arguments: str) -> str:
        return await function(**json.loads(arguments))

    return FunctionTool(tool.name, tool.description, PARAMETERS, invoke, strict_json_schema=False)


def build(model_url: str, functions: dict[Tool, CallApi]) -> Converse:
    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel(MODEL, AsyncOpenAI(base_url=model_url, api_key="none"))
    tools = [make_tool(tool, function) for tool, function in functions.items()]
    agent = Agent(name="support", instructions=INSTRUCTIONS, model=model, tools=tools)

    async def converse(messages: list[str]) -> list[str]:
        history: list[Any] = []
        answers = []
        for message in messages:
            result, answer = Runner.run_streamed(agent, [*history, {"role": "user", "content": message}]), ""
            async for event in result.stream_events():
                if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
                    answer += event.data.delta
            history = result.to_input_list()
            answers.append(answer)
        return answers

    return converse


drive(build)
