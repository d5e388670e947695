"""What one workspace's documents can take of the processes that all share."""

import json
import subprocess
import sys

from django.conf import settings

from apps.tools import jobs
from apps.tools.kinds.openapi import validator
from apps.tools.models import Tool
from tests.support.building import make_tool

# As in the web server, where a pooled connection belongs to the thread of the event loop.
IMPORT_UNDER_GEVENT = """
from gevent import monkey; monkey.patch_all()
import sys
from apps.tools.definitions.compiling import compile_entry
from apps.tools.kinds.openapi import compiler, files

get_thread = monkey.get_original("threading", "get_ident")
def watch(module, name, function):
    setattr(module, name, lambda *a, **k: print(name, get_thread() == loop) or function(*a, **k))
loop = get_thread()
watch(files.outbound, "send", files.outbound.send)
watch(compiler, "load_document", compiler.load_document)
compile_entry({"name": "shop", "openapi": {"document_url": sys.argv[1]}}, None)
"""


def test_a_document_is_fetched_on_the_event_loop_and_parsed_off_it(customer_api, monkeypatch):
    customer_api.answer("GET", "/", {"openapi": "3.0.3", "paths": {"/a": {"get": {}}}})
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "config.settings.base")
    monkeypatch.setenv("CALLBOARD_ALLOWED_NETWORKS", customer_api.address)
    command = [sys.executable, "-c", IMPORT_UNDER_GEVENT, customer_api.url]
    assert subprocess.check_output(command, cwd=settings.BASE_DIR, text=True) == "send True\nload_document False\n"


def test_the_validator_is_stopped_when_a_document_keeps_it_busy(workspace, monkeypatch):
    refer = "#/components/schemas/s{}".format
    schemas = {f"s{n}": {"allOf": [{"$ref": refer(n + 1)}] * 2, "default": 1} for n in range(40)} | {"s40": {}}
    document = {"openapi": "3.0.3", "paths": {}, "components": {"schemas": schemas}}
    tool = make_tool(workspace, {"name": "shop", "openapi": {"document": json.dumps(document)}})
    monkeypatch.setattr(validator, "VALIDATOR_SECONDS", 1)

    jobs.validate_source(tool.pk)

    assert "did not finish" in Tool.unscoped.get().findings[-1]["message"]
