import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from tests.support.api_server import ApiServer

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


@pytest.fixture
def start_api(settings):
    """Starts a customer's API on loopback, which the operator has allowed unless the test says otherwise."""
    servers = []

    def start(*, is_allowed=True):
        servers.append(server := ApiServer())
        if is_allowed:
            settings.ALLOWED_NETWORKS = [*settings.ALLOWED_NETWORKS, server.address]
        return server

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def customer_api(start_api):
    return start_api()
