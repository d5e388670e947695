"""Has the validator look over a tool's document, in the background: it can take many seconds, and only advises."""

from celery import current_app
from django.db import transaction

from apps.tools.models import Tool


def request_findings(tool: Tool) -> None:
    if tool.kind == "openapi" and tool.source:
        # By name, so that the web process never loads the validator. A broker that is down must not fail the save.
        transaction.on_commit(lambda: current_app.send_task("apps.tools.jobs.validate_source", [tool.pk]), robust=True)
