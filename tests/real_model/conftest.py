"""The demo on a real model: the default one, or whichever CALLBOARD_MODEL or CALLBOARD_MODEL_URL names."""

import pytest
import requests

from tests.support.api_server import ApiServer
from tests.support.processes import Callboard
from tests.support.shell import read_model_settings

# Enough for the first download, and for a turn on a slow CPU.
PATIENCE_SECONDS = 900


class Demo:
    def __init__(self, folder):
        self.own_api = ApiServer()
        self.callboard = Callboard(folder, CALLBOARD_ALLOWED_NETWORKS=self.own_api.address, **read_model_settings())

    def start(self):
        self.server = self.callboard.serve("demo", seconds=PATIENCE_SECONDS)
        self.sample_api = self.server.wait_for_output(r"(http://\S+)/openapi\.yaml")[1]
        self.key = self.callboard.run("key", "create", "demo").stdout.strip()

    def post(self, path, **body):
        headers = {"Authorization": f"Bearer {self.key}"}
        reply = requests.post(f"{self.server.url}/api/v1/{path}", json=body, headers=headers, timeout=PATIENCE_SECONDS)
        assert reply.ok, reply.text
        return reply.json()

    def start_chat(self, agent="assistant", **fields):
        session = self.post("sessions/", agent=agent, **fields)
        return lambda message: self.post(f"sessions/{session['id']}/turns/", message=message)

    def read_weather(self, place):
        return requests.get(f"{self.sample_api}/weather", params={"cityName": place}).json()


@pytest.fixture(scope="package")
def demo(tmp_path_factory):
    demo = Demo(tmp_path_factory.mktemp("demo"))
    try:
        demo.start()
        yield demo
    finally:
        demo.callboard.stop()
        demo.own_api.stop()
