import os
import subprocess
import sys
from contextlib import suppress

import msgspec
from celery import shared_task
from django.conf import settings

from apps.core.errors import Refused
from apps.tenants.scoping import in_workspace_of
from apps.tools.kinds.openapi import compile_document
from apps.tools.models import Tool
from apps.tools.specs import Problem

VALIDATOR_SECONDS = 120


@shared_task
def validate_source(tool_id: int) -> None:
    with in_workspace_of(Tool, tool_id):
        if tool := Tool.objects.filter(pk=tool_id, findings__isnull=True).first():
            _store_findings(tool)


def _store_findings(tool: Tool) -> None:
    """What the importer and the validator find in its document."""
    problems = _run_validator(tool.source)
    with suppress(Refused):
        problems = [*compile_document(tool.source, base_url=tool.base_url).problems, *problems]
    # A document that was replaced in the meantime has a job of its own.
    Tool.objects.filter(pk=tool.pk, source=tool.source).update(findings=msgspec.to_builtins(problems))


def _run_validator(source: str) -> list[Problem]:
    """In a process of its own, since a small document can keep it busy for days and a thread cannot be stopped."""
    command = [sys.executable, "-P", "-m", "apps.tools.kinds.openapi.flaws"]
    import_path = os.pathsep.join(filter(None, [str(settings.BASE_DIR), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": import_path, "DJANGO_SETTINGS_MODULE": "config.settings.base"}
    try:
        found = subprocess.check_output(command, input=source.encode(), env=environment, timeout=VALIDATOR_SECONDS)
    except subprocess.SubprocessError:
        return [Problem("document", f"The validator did not finish within {VALIDATOR_SECONDS} seconds.")]
    return msgspec.json.decode(found, type=list[Problem])
