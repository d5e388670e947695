from celery import shared_task

from apps.agents.drafts.phrasings import add_phrasings
from apps.tenants.scoping import in_workspace_of
from apps.tools.models import Tool


@shared_task
def write_phrasings(tool_id: int) -> None:
    with in_workspace_of(Tool, tool_id):
        if tool := Tool.objects.filter(pk=tool_id).first():
            add_phrasings(tool)
