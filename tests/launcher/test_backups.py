import gzip
import json

import pytest
from cryptography.fernet import Fernet

from tests.support.model_server import calls, says
from tests.support.processes import Callboard

WORKSPACE_FILE = """
workspace: acme
secrets:
  token: {env: TOKEN}
tools:
  - name: lookup
    description: Looks up an order.
    type: api_call
    api_call: {method: GET, url: "%s/orders"}
    auth: {bearer: token}
agents:
  - {name: support, instructions: "Hilf unseren Kunden, höflich.", skills: [lookup]}
"""
CHANGE_A_RELEASE = """
from apps.agents.models import AgentRelease
from django.db import IntegrityError
try: AgentRelease.unscoped.update(content="")
except IntegrityError as error: print(error)
"""


def read_rows(path):
    """Without ciphertexts, which differ with the key."""
    _, *rows = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    return sorted(str([label, [v for v in values if not str(v).startswith("gAAAA")]]) for label, values in rows)


@pytest.fixture(params=["sqlite", "postgresql"])
def target(request, tmp_path):
    """Another installation, with other keys."""
    if request.param == "sqlite":
        return Callboard(tmp_path / "target")
    url, key = request.getfixturevalue("postgres_url"), Fernet.generate_key().decode()
    return Callboard(tmp_path / "target", DATABASE_URL=url, CALLBOARD_ENCRYPTION_KEYS=key)


def test_a_restored_installation_has_every_row_and_carries_on(target, callboard, model_server, customer_api):
    for installation in (callboard, target):
        installation.settings["CALLBOARD_MODEL_URL"] = model_server.url
        installation.settings["CALLBOARD_ALLOWED_NETWORKS"] = customer_api.address
    model_server.script(*[calls("lookup"), says("Unterwegs.")] * 2)
    (callboard.folder / "acme.yaml").write_text(WORKSPACE_FILE % customer_api.url)
    callboard.run("apply", "acme.yaml", "--deploy", "production", TOKEN="s3cret")
    callboard.run("chat", "acme/support", "Wo ist meine Bestellung? 📦")
    callboard.run("backup", backup := callboard.folder / "backup.gz")
    assert backup.stat().st_mode & 0o777 == 0o600

    (cut := target.folder / "cut.gz").write_bytes(backup.read_bytes()[:-40])
    assert "damaged" in target.run("restore", cut, check=False).stderr
    target.run("restore", backup)
    assert "has data" in target.run("restore", backup, check=False).stderr

    target.run("backup", second := target.folder / "second.gz")
    assert read_rows(second) == read_rows(backup)
    assert "cannot be changed" in target.run("shell", "--command", CHANGE_A_RELEASE).stdout
    target.run("chat", "acme/support", "Und jetzt?")
    assert [request.headers["Authorization"] for request in customer_api.received] == ["Bearer s3cret"] * 2
