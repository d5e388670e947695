import socket
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from filelock import FileLock

from tests.formats.released import Released
from tests.formats.upgraded import Upgraded
from tests.support.model_server import ModelServer, says
from tests.support.processes import Callboard, empty_database
from tests.tools.mcp.servers import ScriptedServer

# The releases hold it, and the secrets are bound to it.
ADDRESS = Released("sqlite").recorded["address"]


class StandIn(ModelServer):
    """The model, the shop's API and its MCP server."""

    def __init__(self):
        self.connections = []
        super().__init__()
        self.otherwise = lambda body: says("Erledigt.")
        ScriptedServer(self)

    def server_bind(self):
        host, port = ADDRESS.split(":")
        self.server_address = (host, int(port))
        super().server_bind()

    def process_request(self, request, client_address):
        self.connections.append(request)
        super().process_request(request, client_address)

    def stop(self):
        """Hangs up too, or the next test's requests would come here on Callboard's pooled connections."""
        super().stop()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    @property
    def writes(self):
        """The reason that each gave, which tells the generator's writes apart."""
        return [r.json["reason"] for r in self.received if r.path in ("/cancellations", "/refunds", "/notes")]


@pytest.fixture
def stand_in():
    # Test processes take turns at the one address.
    with FileLock(Path(tempfile.gettempdir(), f"callboard-tests-{ADDRESS}.lock")):
        yield (server := StandIn())
        server.stop()


@pytest.fixture(scope="module", params=["database", "sqlite backup", "postgresql backup"])
def upgraded(request, tmp_path_factory):
    """On SQLite, or on PostgreSQL when DATABASE_URL names one. Its tests share it, so each has its own conversation."""
    with empty_database() as url:
        callboard = Callboard(
            tmp_path_factory.mktemp("upgraded"),
            DATABASE_URL=url,
            CALLBOARD_MODEL_URL=f"http://{ADDRESS}/v1",
            CALLBOARD_ALLOWED_NETWORKS=ADDRESS,
            CALLBOARD_USE_EMBEDDINGS="false",
        )
        if request.param == "database":
            (released := Released("postgresql" if url else "sqlite")).lay_out(callboard)
            if url:
                callboard.run("migrate")
        else:
            released = Released(request.param.split()[0])
            # A backup leaves out the key that signs cookies and tokens. The encryption key is a new one.
            callboard.settings["CALLBOARD_SECRET_KEY"] = released.secret_key
            callboard.run("restore", released.copy_backup(callboard.folder / "backup.gz"))
        try:
            yield Upgraded(callboard, released)
        finally:
            callboard.stop()
