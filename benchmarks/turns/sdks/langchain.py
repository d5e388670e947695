from typing import Any

from langchain.agents import create_agent
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI

from benchmarks.turns.scenario import INSTRUCTIONS, MODEL, PARAMETERS, Converse, Tool
from benchmarks.turns.sdks.driving import CallApi, drive


def build(model_url: str, functions: dict[Tool, CallApi]) -> Converse:
    tools = [
        StructuredTool(name=tool.name, description=tool.description, args_schema=PARAMETERS, coroutine=function)
        for tool, function in functions.items()
    ]
    agent = create_agent(ChatOpenAI(model=MODEL, base_url=model_url, api_key="none"), tools, system_prompt=INSTRUCTIONS)

    async def converse(messages: list[str]) -> list[str]:
        history: list[Any] = []
        answers = []
        for message in messages:
            state, answer = {"messages": [*history, {"role": "user", "content": message}]}, ""
            async for mode, item in agent.astream(state, stream_mode=["messages", "values"]):
                if mode == "values":
                    history = item["messages"]
                elif item[1]["langgraph_node"] == "model":
                    answer += item[0].content
            answers.append(answer)
        return answers

    return converse


drive(build)
