from contextlib import suppress

import msgspec
from celery import shared_task

from apps.core.errors import Refused
from apps.tools.kinds.openapi import compile_document
from apps.tools.kinds.openapi.flaws import find_flaws
from apps.tools.models import Tool


@shared_task
def validate_source(tool_id: int) -> None:
    """Stores what the importer and the validator find in a tool's document."""
    tool = Tool.unscoped.filter(pk=tool_id, findings__isnull=True).first()
    if tool is None:
        return
    problems = find_flaws(tool.source)
    with suppress(Refused):
        problems = [*compile_document(tool.source, base_url=tool.base_url).problems, *problems]
    # A document that was replaced in the meantime has a job of its own.
    Tool.unscoped.filter(pk=tool_id, source=tool.source).update(findings=msgspec.to_builtins(problems))
