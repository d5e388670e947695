"""Has the validator look over a tool's document, in the background: it can take many seconds, and only advises."""

import msgspec
from celery import current_app
from django.db import transaction

from apps.tools.kinds import KINDS
from apps.tools.models import Tool


def request_findings(tool: Tool) -> None:
    if KINDS[tool.kind].validates_source and tool.source:
        # A broker that is down must not fail the save.
        transaction.on_commit(lambda: current_app.send_task("apps.tools.jobs.validate_source", [tool.pk]), robust=True)


def store_findings(tool: Tool) -> None:
    problems = KINDS[tool.kind].validate_source(tool.source, tool.base_url)
    # A document that was replaced in the meantime has a job of its own.
    Tool.objects.filter(pk=tool.pk, source=tool.source).update(findings=msgspec.to_builtins(problems))
