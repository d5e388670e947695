"""The API against its own OpenAPI document."""

import subprocess
import sys
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import call_command

from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.model_server import says

# Real names, so that generated requests get past the 404s.
CONFIG = """
[parameters]
"path.agent" = "support"
"path.tool" = "support"
"path.name" = "support"
"path.environment" = "production"
"path.number" = "1"
"path.session_id" = "{session}"

[checks]
# A request can fit the schema and still be refused: a name that is taken, a URL with no host.
positive_data_acceptance.enabled = false
"""


def test_the_document_is_valid_and_generated_without_a_warning():
    output = StringIO()
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=output)
    assert "/api/v1/sessions/{session_id}/turns/" in output.getvalue()


@pytest.mark.browser
def test_the_browsable_docs_list_the_operations(page):
    page.goto("/api/v1/docs/")
    page.get_by_text("/api/v1/sessions/{session_id}/turns/").first.wait_for()


def test_schemathesis_finds_no_fault(live_server, api, workspace, customer_api, model_server, tmp_path):
    deploy(make_agent(workspace, make_tool(workspace, function_entry("support", customer_api.url))))
    model_server.otherwise = lambda body: says("Hello.")
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(session=api.start().session["id"]))
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{live_server.url}/api/v1/schema/"]
    command += ["--header", f"Authorization: Bearer {api.key}", "--seed", "1", "--max-examples", "5", "--no-shrink"]
    # Deletions go last, or they would take the rows from under the rest.
    for selection in ("--exclude-method", "--include-method"):
        options = [selection, "DELETE", "--phases", "fuzzing"]
        run = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True, check=False)
        assert run.returncode == 0, run.stdout
