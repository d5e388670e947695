import pytest

from tests.support.building import function_entry, make_agent, make_tool
from tests.support.model_server import calls, says


@pytest.fixture
def tool(workspace, customer_api):
    entry = function_entry("get_weather", f"{customer_api.url}/weather", auth={"bearer": "token"}, city="string")
    return make_tool(workspace, entry, secrets={"token": "workspace-token"})


@pytest.fixture
def agent(workspace, tool):
    return make_agent(workspace, tool)


@pytest.fixture
def ask_weather(api, model_server):
    """Runs one turn that calls get_weather, in `chat` or a new session, and gives the turn."""

    def ask(chat=None, *, client=api, **session):
        model_server.script(calls("get_weather", city="Oslo"), says("Cold."))
        return (chat or client.start(**session)).send("Weather in Oslo?")

    return ask
