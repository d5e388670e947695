import pytest

from tests.tools.mcp.servers import ScriptedServer, run_warehouse

STYLES = {
    "stateless, events": {},
    "stateless, JSON": {"json_response": True},
    "sessions, events": {"is_stateless_known": False},
    "sessions, JSON": {"is_stateless_known": False, "json_response": True},
}


@pytest.fixture(scope="module", params=STYLES)
def running_warehouse(request):
    with run_warehouse(**STYLES[request.param]) as state:
        yield state | {"has_sessions": request.param.startswith("sessions")}


@pytest.fixture
def warehouse(running_warehouse, settings):
    settings.ALLOWED_NETWORKS = [*settings.ALLOWED_NETWORKS, running_warehouse["address"]]
    running_warehouse["requests"].clear()
    running_warehouse["reservations"].clear()
    return running_warehouse | {"url": f"http://{running_warehouse['address']}/mcp"}


@pytest.fixture
def scripted(customer_api):
    return ScriptedServer(customer_api)
